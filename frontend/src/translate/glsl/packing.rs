//! Packing vectors into a word, and back.

use super::{Glsl, clamp};
use rdnac_nir::{Builder, Op, Src};

pub fn translate(b: &mut Builder, op: Glsl, srcs: &[Src]) -> Option<Src> {
    let x = *srcs.first()?;
    Some(match (op, x.lanes()) {
        // Vulkan leaves the rounding open. Toward zero is one instruction, and what Direct3D asks for.
        (Glsl::PackHalf2x16, 2) => b.alu(Op::PackHalfRtz, &[x.lane(0), x.lane(1)]),
        (Glsl::UnpackHalf2x16, 1) => b.vec_of(2, |b, i| b.alu([Op::UnpackHalfX, Op::UnpackHalfY][i], &[x])),
        (Glsl::PackDouble2x32, 2) if b.bits(x) == 32 => b.bitcast(x, 64),
        (Glsl::UnpackDouble2x32, 1) if b.bits(x) == 64 => b.bitcast(x, 32),
        (Glsl::PackSnorm4x8, 4) | (Glsl::PackSnorm2x16, 2) => pack_normalized(b, x, true),
        (Glsl::PackUnorm4x8, 4) | (Glsl::PackUnorm2x16, 2) => pack_normalized(b, x, false),
        (Glsl::UnpackSnorm4x8, 1) => unpack_normalized(b, x, 4, true),
        (Glsl::UnpackSnorm2x16, 1) => unpack_normalized(b, x, 2, true),
        (Glsl::UnpackUnorm4x8, 1) => unpack_normalized(b, x, 4, false),
        (Glsl::UnpackUnorm2x16, 1) => unpack_normalized(b, x, 2, false),
        _ => return None,
    })
}

/// The integer that stands for 1.0.
fn scale(bits: u64, signed: bool) -> f64 {
    f64::from((1u32 << (bits - u64::from(signed))) - 1)
}

fn pack_normalized(b: &mut Builder, x: Src, signed: bool) -> Src {
    let bits = 32 / x.lanes() as u64;
    let (low, high) = (b.float_like(x, if signed { -1.0 } else { 0.0 }), b.float_like(x, 1.0));
    let clamped = clamp(b, [Op::Fmax, Op::Fmin], x, low, high);
    let scaled = b.alu_float(Op::Fmul, clamped, scale(bits, signed));
    let rounded = b.alu(Op::FroundEven, &[scaled]);
    let mut fields = b.convert(if signed { Op::F2i } else { Op::F2u }, 32, rounded);
    if signed {
        fields = b.alu_imm(Op::Iand, fields, (1 << bits) - 1);
    }
    (1..x.lanes()).fold(fields.lane(0), |word, i| {
        let field = b.alu_imm(Op::Ishl, fields.lane(i), bits * i as u64);
        b.ior(word, field)
    })
}

fn unpack_normalized(b: &mut Builder, word: Src, lanes: usize, signed: bool) -> Src {
    let bits = 32 / lanes as u32;
    let fields = b.vec_of(lanes, |b, i| {
        let (offset, count) = (b.u32(bits * i as u32), b.u32(bits));
        b.alu(if signed { Op::Ibfe } else { Op::Ubfe }, &[word, offset, count])
    });
    let numbers = b.convert(if signed { Op::I2f } else { Op::U2f }, 32, fields);
    let scaled = b.alu_float(Op::Fmul, numbers, scale(bits.into(), signed).recip());
    if signed { b.alu_float(Op::Fmax, scaled, -1.0) } else { scaled }
}
