//! How a shader uses each value. NIR's loads have no types, so this decides which inputs should be floats.

use cranelift_entity::SecondaryMap;
use rdnac_nir::op::index::{memory, tex};
use rdnac_nir::op::{Kind, Props};
use rdnac_nir::{Op, Shader, Src, Value};

pub(super) struct Usage {
    is_read: SecondaryMap<Value, bool>,
    /// A bit for each lane that reaches integer arithmetic or an address.
    integers: SecondaryMap<Value, u16>,
}

impl Usage {
    pub fn new(shader: &Shader) -> Usage {
        let mut usage = Usage { is_read: SecondaryMap::new(), integers: SecondaryMap::new() };
        // The second round carries uses around loops.
        for (value, instr) in shader.iter().rev().chain(shader.iter().rev()) {
            for (i, &src) in shader.srcs(value).iter().enumerate().filter(|(_, src)| src.is_some()) {
                usage.is_read[src.value()] = true;
                let own = usage.integers[value];
                let lanes = match instr.op {
                    Op::Vec => own >> i & 1,
                    Op::Phi | Op::CloseLoop | Op::ReadFirstInvocation => own,
                    op if op.is(Props::ALU) => match op.info().inputs[i].kind {
                        Kind::Any => own,
                        Kind::Int => u16::MAX,
                        Kind::Float | Kind::Bool => 0,
                    },
                    op if is_address(op, i) => u16::MAX,
                    _ => 0,
                };
                usage.mark(src, lanes);
            }
        }
        usage
    }

    fn mark(&mut self, src: Src, lanes: u16) {
        for lane in (0..src.lanes()).filter(|lane| lanes >> lane & 1 != 0) {
            self.integers[src.value()] |= 1 << src.swizzle(lane);
        }
    }

    pub fn is_read(&self, value: Value) -> bool {
        self.is_read[value]
    }

    pub fn is_integer(&self, value: Value, lane: usize) -> bool {
        self.integers[value] >> lane & 1 != 0
    }
}

fn is_address(op: Op, operand: usize) -> bool {
    match op {
        Op::Descriptor | Op::LoadLocal | Op::StoreLocal => operand == 0,
        Op::ImageLoad | Op::ImageStore | Op::ImageAtomic | Op::ImageSize => matches!(operand, tex::COORD | tex::LOD),
        _ => op.is(Props::ADDRESSED) && operand == memory::OFFSET,
    }
}
