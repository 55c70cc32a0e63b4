//! Prepares 8-, 16- and 64-bit values for a machine of 32-bit registers.
//!
//! This handles what rules cannot name: memory accesses, 64-bit phis, and a division that needs a loop. It then
//! switches on the rules that lower the arithmetic.

use rdnac_nir::analysis::known_bits;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{DATA, OFFSET, RESOURCE};
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Value};
use rustc_hash::FxHashMap;

pub fn split_widths(shader: &mut Shader) {
    let is_unusual = |bits: u8| matches!(bits, 8 | 16 | 64);
    // A stored constant is not in the body.
    let moves_unusual = |shader: &Shader, value: Value| {
        shader[value].op.is(Props::ADDRESSED) && is_unusual(shader.accessed_bits(value))
    };
    if !shader.iter().any(|(value, instr)| is_unusual(instr.bits) || moves_unusual(shader, value)) {
        return;
    }
    shader.info.splits_widths = true;
    shader.rewrite(|b, value| {
        let result = match b[value].op {
            Op::Udiv if b[value].bits == 64 => divide(b, b.src(value, 0), b.src(value, 1)),
            Op::SsboAtomic | Op::GlobalAtomic | Op::SharedAtomic => return true,
            _ if !moves_unusual(b, value) => return true,
            _ if b[value].lanes > 0 => load(b, value),
            _ => {
                store(b, value);
                return false;
            }
        };
        b.replace(value, result);
        true
    });
    split_phis(shader);
}

/// Long division, one bit in each round. The quotient's bits enter the dividend as its own leave.
fn divide(b: &mut Builder, dividend: Src, divisor: Src) -> Src {
    let (zero, all_rounds) = (b.int(64, 0), b.u32(64));
    let repeat = b.marker(Op::Loop);
    let phis @ [bits, rest, rounds] = [dividend, zero, all_rounds].map(|first| b.phi(&[first, first]));
    let (doubled, next_bit) = (b.alu_imm(Op::Ishl, rest, 1), b.alu_imm(Op::Ushr, bits, 63));
    let grown = b.ior(doubled, next_bit);
    // The rest is below 2^63 until the last round has doubled it, so this cannot have overflowed.
    let fits = b.alu(Op::Uge, &[grown, divisor]);
    let (reduced, shifted) = (b.isub(grown, divisor), b.alu_imm(Op::Ishl, bits, 1));
    let digit = b.convert(Op::B2i, 64, fits);
    let next = [b.ior(shifted, digit), b.bcsel(fits, reduced, grown), b.alu_imm(Op::Iadd, rounds, u32::MAX.into())];
    phis.iter().zip(next).for_each(|(phi, next)| b.srcs_mut(phi.value())[1] = next);
    let is_done = b.alu_imm(Op::Ieq, next[2], 0);
    b.if_then(is_done, |b| b.break_to(repeat, 0));
    b.marker(Op::EndLoop);
    next[0]
}

/// The low bits that are zero in an access's address, apart from its base. A device address can be anything.
fn offset_alignment(b: &Builder, access: Value) -> u32 {
    let has_address = matches!(b[access].op, Op::LoadGlobal | Op::StoreGlobal);
    if has_address { 0 } else { known_bits(b, b.src(access, OFFSET)).low_zeros.into() }
}

/// The alignment of an access's address, and the widest unit, up to a word, that its `bytes` can be moved in.
fn alignment_and_unit(b: &Builder, access: Value, bytes: u32) -> (u32, u32) {
    let low_zeros = offset_alignment(b, access).min(b[access].base().trailing_zeros());
    let alignment = b[access].imm[1].max(1 << low_zeros.min(4));
    (alignment, 1 << (alignment | bytes | 4).trailing_zeros())
}

fn load(b: &mut Builder, access: Value) -> Src {
    let (instr, srcs) = (b[access], [b.src(access, RESOURCE), b.src(access, OFFSET)]);
    let bytes = u32::from(instr.bits / 8 * instr.lanes);
    let (alignment, unit) = alignment_and_unit(b, access, bytes);
    let part = |bits: u32, lanes: u32, base: u32, alignment: u32| {
        Instr::new(instr.op, bits as u8, lanes as usize)
            .with_imm(instr.imm)
            .with_imm([base, alignment])
            .with_flags(instr.flags)
    };
    if unit == 4 {
        let words = b.emit(part(32, bytes / 4, instr.base(), alignment), &srcs);
        return b.bitcast(words, instr.bits);
    }
    // The scalar unit reads only words. Reading whole words lets neighbours share a load, too.
    let has_known_place = offset_alignment(b, access) >= 2;
    let reads_words = matches!(instr.op, Op::LoadUbo | Op::LoadPushConstant | Op::LoadConstant);
    let units = b.vec_of((bytes / unit) as usize, |b, i| {
        let base = instr.base().wrapping_add(unit * i as u32);
        let shifted = if has_known_place && instr.is_pure() {
            let word = b.emit(part(32, 1, base & !3, 4), &srcs);
            b.alu_imm(Op::Ushr, word, u64::from(base % 4 * 8))
        } else if reads_words {
            let address = b.alu_imm(Op::Iadd, srcs[OFFSET], base.into());
            let (aligned, shift) = (b.alu_imm(Op::Iand, address, !3), b.alu_imm(Op::Ishl, address, 3));
            let word = part(32, 1, 0, 4).with_flags(instr.flags - Flags::OFFSET_MAY_WRAP);
            let word = b.emit(word, &[srcs[RESOURCE], aligned]);
            b.alu(Op::Ushr, &[word, shift])
        } else {
            b.emit(part(8 * unit, 1, base, unit), &srcs)
        };
        b.convert(Op::U2u, 8 * unit as u8, shifted)
    });
    b.bitcast(units, instr.bits)
}

fn store(b: &mut Builder, access: Value) {
    let (instr, [resource, offset, data]) = (b[access], [RESOURCE, OFFSET, DATA].map(|i| b.src(access, i)));
    let (alignment, unit) = alignment_and_unit(b, access, u32::from(b.bits(data) / 8) * data.lanes() as u32);
    let units = b.bitcast(data, 8 * unit as u8);
    if unit == 4 {
        b.push(instr.with_imm([instr.base(), alignment]), &[resource, offset, units]);
        return;
    }
    for (i, lane) in (0..).zip(units.scalars()) {
        b.push(instr.with_imm([instr.base().wrapping_add(unit * i), unit]), &[resource, offset, lane]);
    }
}

/// Each operand is taken apart where it is defined, which dominates the edge that it arrives by.
fn split_phis(shader: &mut Shader) {
    let phis: Vec<Value> = shader.iter().filter(|(_, i)| i.op == Op::Phi && i.bits == 64).map(|(phi, _)| phi).collect();
    // What goes after each instruction, once the phis that it may be among are over.
    let mut after = FxHashMap::<Value, Vec<Value>>::default();
    let mut halves = FxHashMap::<Value, [Value; 2]>::default();
    for &phi in &phis {
        let operands: Vec<Src> = shader.srcs(phi).iter().map(|&src| shader.resolve(src)).collect();
        let words = [Op::Unpack64X, Op::Unpack64Y].map(|op| {
            let mut word_of = |src: Src| match shader.fold(op, 32, &[src]) {
                Some(constant) => shader.constant(constant),
                None if shader.op(src) == Op::Undef => shader.undef(32),
                None => {
                    (*after.entry(src.value()).or_default().push_mut(shader.add(Instr::new(op, 32, 1), &[src]))).into()
                }
            };
            let words: Vec<Src> = operands.iter().map(|&src| word_of(src)).collect();
            shader.add(Instr::new(Op::Phi, 32, 1), &words)
        });
        halves.insert(phi, words);
    }
    let mut waiting = vec![];
    shader.rewrite(|b, value| {
        if b[value].op != Op::Phi {
            b.body.append(&mut waiting);
        }
        let words = halves.get(&value);
        if let Some(words) = words {
            b.body.extend(words);
            b[value].op = Op::Pack64;
            b.set_srcs(value, &words.map(Src::from));
            waiting.push(value);
        }
        waiting.extend(after.remove(&value).into_iter().flatten());
        words.is_none()
    });
    shader.body.append(&mut waiting);
}
