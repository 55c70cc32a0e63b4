//! WMMA: the product of two 16x16 matrices that are spread over a wave, added to a third.

use half::bf16;
use rdnac_isa::{Instruction, Opcode, Operand};

use crate::fault::Result;
use crate::memory::sign_extend;
use crate::wave::Wave;
use crate::wave::registers::Value;
use crate::{FaultKind, float};

#[derive(Clone, Copy)]
enum Element {
    Float(u32),
    Brain,
    /// Four bits of exponent, with no infinity and one NaN.
    Fp8,
    /// The top of a half float.
    Bf8,
    Integer {
        bits: u32,
        is_signed: bool,
    },
}

impl Element {
    fn bits(self) -> u32 {
        match self {
            Element::Float(bits) | Element::Integer { bits, .. } => bits,
            Element::Brain => 16,
            Element::Fp8 | Element::Bf8 => 8,
        }
    }

    fn value(self, raw: u64) -> f64 {
        match self {
            Element::Float(bits) => float::value(raw, bits),
            Element::Brain => float::value(raw << 16, 32),
            Element::Bf8 => float::value(raw << 8, 16),
            Element::Fp8 => {
                let magnitude = match (raw >> 3 & 15, raw & 7) {
                    (15, 7) => f64::NAN,
                    (0, fraction) => fraction as f64 / 512.0,
                    (exponent, fraction) => ((8 + fraction) << exponent) as f64 / 1024.0,
                };
                if raw & 0x80 == 0 { magnitude } else { -magnitude }
            }
            Element::Integer { bits, is_signed: true } => sign_extend(raw, bits) as f64,
            Element::Integer { .. } => raw as f64,
        }
    }

    fn raw(self, value: f64, clamp: bool) -> u64 {
        match self {
            Element::Float(bits) => float::nearest(value, bits),
            Element::Brain => bf16::from_f64(value).to_bits().into(),
            Element::Fp8 | Element::Bf8 => unreachable!("no sum has 8 bits"),
            Element::Integer { .. } if clamp => value as i32 as u64,
            Element::Integer { .. } => value as i64 as u64,
        }
    }
}

impl Wave {
    pub fn multiply_matrices(&mut self, instruction: &Instruction) -> Result {
        let Instruction { opcode, defs: [def, _], srcs: [a, b, c, ..], mods, .. } = *instruction;
        let byte = |source: u8| Element::Integer { bits: 8, is_signed: mods.neg >> source & 1 != 0 };
        let (factors, sum) = match opcode {
            Opcode::v_wmma_i32_16x16x16_iu8 => ([byte(0), byte(1)], Element::Integer { bits: 32, is_signed: true }),
            _ if mods.neg | mods.neg_hi != 0 => return Err(FaultKind::Unimplemented("sign modifiers on WMMA")),
            Opcode::v_wmma_f32_16x16x16_f16 => ([Element::Float(16); 2], Element::Float(32)),
            Opcode::v_wmma_f16_16x16x16_f16 => ([Element::Float(16); 2], Element::Float(16)),
            Opcode::v_wmma_f32_16x16x16_bf16 => ([Element::Brain; 2], Element::Float(32)),
            Opcode::v_wmma_f32_16x16x16_fp8_fp8 => ([Element::Fp8; 2], Element::Float(32)),
            Opcode::v_wmma_f32_16x16x16_fp8_bf8 => ([Element::Fp8, Element::Bf8], Element::Float(32)),
            Opcode::v_wmma_f32_16x16x16_bf8_fp8 => ([Element::Bf8, Element::Fp8], Element::Float(32)),
            Opcode::v_wmma_f32_16x16x16_bf8_bf8 => ([Element::Bf8; 2], Element::Float(32)),
            _ => ([Element::Brain; 2], Element::Brain),
        };
        if sum.bits() == 16 && !matches!(c, Operand::Reg(..) | Operand::Const(0)) {
            return Err(FaultKind::Unimplemented("a constant other than 0 as a 16-bit WMMA addend"));
        }
        let per_lane = 256 / self.size;
        for (row, column) in (0..16).flat_map(|row| (0..16).map(move |column| (row, column))) {
            let lane = (row / 8 * 16 + if self.size == 64 { row / 4 % 2 * 32 } else { 0 } + column) as usize;
            let position = row % per_lane * sum.bits();
            let addend = if c.is_vgpr() {
                self.registers.field(c, lane, position, sum.bits())
            } else {
                self.registers.scalar(c)
            };
            let (mut total, mut undefined) = (sum.value(addend.bits), addend.undefined);
            // A's row and B's column order their 16 elements alike, and the order does not matter to the sum.
            for k in 0..16 {
                let [x, y] = [(a, row, factors[0]), (b, column, factors[1])].map(|(matrix, line, element)| {
                    let raw = self.registers.field(
                        matrix,
                        (k / per_lane * 16 + line) as usize,
                        k % per_lane * element.bits(),
                        element.bits(),
                    );
                    undefined |= raw.undefined;
                    element.value(raw.bits)
                });
                total += x * y;
            }
            self.registers.set_field(
                def,
                lane,
                position,
                sum.bits(),
                Value::known(sum.raw(total, mods.clamp)).tainted_if(undefined != 0),
            );
        }
        Ok(())
    }
}
