//! How a shader uses each value. NIR's loads have no types, so this decides what each input should look like.

use super::inputs::Role;
use cranelift_entity::SecondaryMap;
use rdnac_nir::op::index::{Product, memory, tex};
use rdnac_nir::op::{Kind, Props};
use rdnac_nir::{Op, Shader, Value};

pub struct Usage {
    is_read: SecondaryMap<Value, bool>,
    /// By lane. Of several uses, the greatest role wins.
    roles: SecondaryMap<Value, [Role; 16]>,
}

impl Usage {
    pub fn new(shader: &Shader) -> Usage {
        let mut usage = Usage { is_read: SecondaryMap::new(), roles: SecondaryMap::new() };
        // The second round carries uses around loops.
        for (value, instr) in shader.iter().rev().chain(shader.iter().rev()) {
            for (i, &src) in shader.srcs(value).iter().enumerate().filter(|(_, src)| src.is_some()) {
                usage.is_read[src.value()] = true;
                for lane in 0..src.lanes() {
                    let result = usage.roles[value][if instr.op == Op::Vec { i } else { lane }];
                    let role = &mut usage.roles[src.value()][src.swizzle(lane)];
                    *role = operand_role(shader, value, [i, lane], result).max(*role);
                }
            }
        }
        usage
    }

    pub fn is_read(&self, value: Value) -> bool {
        self.is_read[value]
    }

    pub(super) fn role(&self, value: Value, lane: usize) -> Role {
        self.roles[value][lane]
    }

    pub fn is_integer(&self, value: Value, lane: usize) -> bool {
        self.role(value, lane) >= Role::Integer
    }
}

/// What one lane of operand `i` is used as, given what the `result` is.
fn operand_role(shader: &Shader, value: Value, [i, lane]: [usize; 2], result: Role) -> Role {
    let instr = &shader[value];
    let integer_or = |other| if result >= Role::Integer { Role::Integer } else { other };
    match instr.op {
        Op::Vec | Op::Phi | Op::CloseLoop | Op::ReadFirstInvocation | Op::Unpack64X => result,
        Op::Pack64 if i == 0 => result,
        Op::Pack64 | Op::Unpack64Y | Op::Pack32 => integer_or(Role::Float),
        Op::Unpack32X | Op::Unpack32Y => integer_or(Role::Halves),
        Op::UnpackHalfX | Op::UnpackHalfY => Role::Halves,
        Op::Fdot2x16 if i < 2 => Role::Halves,
        Op::MatrixMultiplyAdd => match (Product::from(instr.imm[0]), i) {
            (Product::I32I8, _) => Role::Integer,
            (product, 2) if product.elements()[2].0 == 32 => Role::Float,
            _ => Role::Halves,
        },
        Op::Iadd if result == Role::Pointer => {
            let is_offset = |&src| matches!(shader.op(src), Op::Const | Op::U2u | Op::I2i | Op::Imul | Op::Ishl);
            let base = shader.srcs(value).iter().position(|src| !is_offset(src));
            if base == Some(i) { Role::Pointer } else { Role::Integer }
        }
        op if op.is(Props::ALU) => match op.info().inputs[i].kind {
            Kind::Any => result,
            Kind::Int => Role::Integer,
            Kind::Float | Kind::Bool => Role::Float,
        },
        Op::LoadGlobal | Op::StoreGlobal | Op::GlobalAtomic if [i, lane] == [memory::RESOURCE, 0] => Role::Pointer,
        op if is_index(op, i) => Role::Integer,
        _ => Role::Float,
    }
}

fn is_index(op: Op, operand: usize) -> bool {
    match op {
        Op::Descriptor | Op::LoadLocal | Op::StoreLocal => operand == 0,
        Op::ImageLoad | Op::ImageStore | Op::ImageAtomic | Op::ImageSize => matches!(operand, tex::COORD | tex::LOD),
        _ => op.is(Props::ADDRESSED) && operand == memory::OFFSET,
    }
}
