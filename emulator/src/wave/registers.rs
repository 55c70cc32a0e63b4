//! A wave's registers. Beside each bit of a value lies a bit that says whether it is undefined.

use rdnac_isa::{Operand, Reg};

use crate::memory::mask;

pub(crate) const MAX_LANES: usize = 64;

/// Up to 64 bits, of which some may come from storage that was never written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Value {
    pub bits: u64,
    pub undefined: u64,
}

impl Value {
    /// What storage holds at first: as an address it is wild, and as a float it is large.
    pub const JUNK: u32 = 0xdead_beef;

    #[inline]
    pub fn known(bits: impl Into<u64>) -> Value {
        Value { bits: bits.into(), undefined: 0 }
    }

    /// Moves the bits and their marks alike.
    #[inline]
    pub fn map(self, shuffle: impl Fn(u64) -> u64) -> Value {
        Value { bits: shuffle(self.bits), undefined: shuffle(self.undefined) }
    }

    #[inline]
    pub fn field(self, position: u32, width: u32) -> Value {
        self.map(|bits| bits >> position & mask(width))
    }

    #[inline]
    pub fn with_field(self, position: u32, width: u32, field: Value) -> Value {
        let insert = |old: u64, new: u64| old & !(mask(width) << position) | (new & mask(width)) << position;
        Value { bits: insert(self.bits, field.bits), undefined: insert(self.undefined, field.undefined) }
    }

    /// Wholly undefined if `is_undefined`.
    #[inline]
    pub fn tainted_if(self, is_undefined: bool) -> Value {
        Value { undefined: if is_undefined { u64::MAX } else { self.undefined }, ..self }
    }

    /// The bits of a dword, unless neither half of it is defined.
    pub fn if_defined(dword: Option<Value>) -> Option<u32> {
        dword
            .filter(|value| [0, 16].iter().any(|&at| value.field(at, 16).undefined == 0))
            .map(|value| value.bits as u32)
    }

    /// One bit, which a single defined 1 makes defined.
    #[inline]
    pub fn is_nonzero(self) -> Value {
        Value {
            bits: (self.bits != 0).into(),
            undefined: (self.undefined != 0 && self.bits & !self.undefined == 0).into(),
        }
    }
}

/// A value for each lane.
pub(crate) type Column = [Value; MAX_LANES];

#[derive(Clone, Copy)]
struct Dword {
    bits: u32,
    undefined: u32,
}

impl Dword {
    const NEVER_WRITTEN: Dword = Dword { bits: Value::JUNK, undefined: u32::MAX };

    #[inline]
    fn of(value: Value) -> Dword {
        Dword { bits: value.bits as u32, undefined: value.undefined as u32 }
    }

    #[inline]
    fn value(self) -> Value {
        Value { bits: self.bits.into(), undefined: self.undefined.into() }
    }
}

pub(crate) struct Registers {
    /// Indexed as source fields are, so SCC has its place too.
    scalars: [Dword; 256],
    vectors: Vec<[Dword; MAX_LANES]>,
}

impl Registers {
    pub fn new(vgprs: u32) -> Registers {
        let mut scalars = [Dword::NEVER_WRITTEN; 256];
        scalars[Reg::SCC.index()] = Dword { bits: 1, undefined: 1 };
        Registers { scalars, vectors: vec![[Dword::NEVER_WRITTEN; MAX_LANES]; vgprs as usize] }
    }

    pub fn vgprs(&self) -> usize {
        self.vectors.len()
    }

    #[inline]
    pub fn sgpr(&self, reg: Reg) -> Value {
        self.scalars[reg.index()].value()
    }

    #[inline]
    pub fn set_sgpr(&mut self, reg: Reg, value: Value) {
        self.scalars[reg.index()] = Dword::of(value);
    }

    /// A scalar operand of one or two dwords. An absent one is 0.
    #[inline]
    pub fn scalar(&self, operand: Operand) -> Value {
        match operand {
            Operand::None | Operand::Reg(Reg::NULL, _) => Value::default(),
            Operand::Const(bits) => Value::known(bits),
            Operand::Reg(reg @ Reg::SCC, _) | Operand::Reg(reg, 1) => self.sgpr(reg),
            Operand::Reg(reg, _) => self.sgpr(reg).with_field(32, 32, self.sgpr(Reg(reg.0 + 1))),
        }
    }

    #[inline]
    pub fn set_scalar(&mut self, operand: Operand, value: Value) {
        if operand.reg() != Some(Reg::NULL) {
            operand.regs().zip([0, 32]).for_each(|(reg, position)| self.set_sgpr(reg, value.field(position, 32)));
        }
    }

    #[inline]
    pub fn lane(&self, vgpr: usize, lane: usize) -> Value {
        self.vectors[vgpr][lane].value()
    }

    #[inline]
    pub fn set_lane(&mut self, vgpr: usize, lane: usize, value: Value) {
        self.vectors[vgpr][lane] = Dword::of(value);
    }

    /// Up to 64 bits of one lane, from a bit position in the VGPRs of an operand. Narrow fields do not cross dwords.
    #[inline]
    pub fn field(&self, operand: Operand, lane: usize, position: u32, width: u32) -> Value {
        let Some(reg) = operand.reg() else { return Value::default() };
        let vgpr = reg.index() + position as usize / 32;
        match width {
            64 => self.lane(vgpr, lane).with_field(32, 32, self.lane(vgpr + 1, lane)),
            32 => self.lane(vgpr, lane),
            _ => self.lane(vgpr, lane).field(position % 32, width),
        }
    }

    #[inline]
    pub fn set_field(&mut self, operand: Operand, lane: usize, position: u32, width: u32, value: Value) {
        let Some(reg) = operand.reg() else { return };
        let vgpr = reg.index() + position as usize / 32;
        match width {
            64 => {
                self.set_lane(vgpr, lane, value);
                self.set_lane(vgpr + 1, lane, value.field(32, 32));
            }
            32 => self.set_lane(vgpr, lane, value),
            _ => self.set_lane(vgpr, lane, self.lane(vgpr, lane).with_field(position % 32, width, value)),
        }
    }
}

/// The positions of the set bits, lowest first.
#[inline]
pub(crate) fn lanes(mut active: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (active != 0).then(|| active.trailing_zeros() as usize);
        active &= active.wrapping_sub(1);
        lane
    })
}
