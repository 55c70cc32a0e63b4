//! Machine instructions on virtual registers.
//!
//! A [`Temp`] is one 32-bit register. Temps that are created together form a group, which gets adjacent registers, so
//! each word of a vector lives and dies on its own. A temp may be written more than once: phis are plain copies.
//!
//! Blocks have two sets of edges. A lane follows the *logical* ones, which decide what its VGPRs hold. The wave
//! follows the *linear* ones, running both arms of a divergent `if` in turn, and they decide what SGPRs hold.

use cranelift_entity::{PrimaryMap, entity_impl};
use rdnac_isa::{Format, Modifiers, Opcode, Reg};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct Temp(u32);
entity_impl!(Temp, "t");

impl Temp {
    #[inline]
    pub fn plus(self, offset: usize) -> Temp {
        Temp(self.0 + offset as u32)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Bank {
    Scalar,
    Vector,
}

#[derive(Clone, Copy)]
pub struct TempInfo {
    pub bank: Bank,
    /// Its place in its group, and the group's size.
    pub offset: u8,
    pub group_size: u8,
    /// Where it is when the wave starts.
    pub fixed: Option<Reg>,
    pub life: Life,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Ordinary,
    /// Spilling it would not help.
    Brief,
    /// Written in inactive lanes too, so it must avoid what those hold. It cannot be copied or spilled.
    WholeQuad,
    /// Holds spilled SGPRs in its lanes, from start to end.
    Forever,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Operand {
    #[default]
    None,
    /// The first temp of a run, and their number.
    Temps(Temp, u8),
    Fixed(Reg, u8),
    Const(u32),
}

impl Operand {
    #[inline]
    pub fn temps(self) -> impl ExactSizeIterator<Item = Temp> + Clone {
        let (first, count) = if let Operand::Temps(first, count) = self { (first.0, count.into()) } else { (0, 0) };
        (first..first + count).map(Temp)
    }

    /// Most operands are one temp, which this loop is quickest for.
    #[inline(always)]
    pub fn for_each_temp(self, visit: &mut impl FnMut(Temp)) {
        let Operand::Temps(mut temp, mut left @ 1..) = self else { return };
        loop {
            visit(temp);
            (temp, left) = (temp.plus(1), left - 1);
            if left == 0 {
                return;
            }
        }
    }

    #[inline]
    pub fn slice(self, offset: usize, count: usize) -> Operand {
        match self {
            Operand::Temps(first, _) => Operand::Temps(first.plus(offset), count as u8),
            Operand::Fixed(first, _) => Operand::Fixed(Reg(first.0 + offset as u16), count as u8),
            other => other,
        }
    }

    #[inline]
    pub fn word(self, offset: usize) -> Operand {
        self.slice(offset, 1)
    }

    pub fn is_literal(self) -> bool {
        matches!(self, Operand::Const(bits) if !rdnac_isa::is_inline(bits))
    }

    #[inline]
    pub fn is_exec(self) -> bool {
        matches!(self, Operand::Fixed(Reg::EXEC | Reg::EXEC_HI, _))
    }
}

/// What an instruction is for, where later passes need to know.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    Plain,
    /// A move, which the allocator tries to make unnecessary.
    Copy,
    /// Defines a temp without emitting anything: an argument, or a value that does not matter.
    Placeholder,
    /// Its result's register must be the address of the constant data.
    ConstantDataAddress,
    /// Keeps EXEC for no other purpose than the [`Role::FlipExec`] after an arm that only leaves.
    SaveForFlip,
    /// Enters the first arm of a divergent `if`, saving EXEC only for the flip if `saves_for_flip`.
    NarrowExec {
        saves_for_flip: bool,
    },
    /// Switches to the lanes that the narrowing left out.
    FlipExec,
    /// A branch that only saves time while no lane is active.
    SkipIfIdle,
}

/// The memory that an instruction must not be reordered against.
pub mod storage {
    pub const GLOBAL: u8 = 1;
    pub const SHARED: u8 = 2;
    pub const SCRATCH: u8 = 4;
    pub const EXPORT: u8 = 8;
    pub const KINDS: usize = 4;
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    pub role: Role,
    pub def: Operand,
    /// A carry-out.
    pub second_def: Operand,
    srcs: [Operand; 8],
    src_count: u8,
    pub mods: Modifiers,
    /// Bits of [`storage`].
    pub reads: u8,
    pub writes: u8,
    /// It writes only part of its result, and keeps the rest.
    pub keeps_def: bool,
    /// Its result may not share a register with a source.
    pub early_clobber: bool,
    /// The scheduler means it to share a VOPD pair with the instruction before it.
    pub pairs: bool,
    /// Its place in its block before scheduling.
    pub given_order: u32,
    /// The block that a branch goes to.
    pub target: u32,
    pub line: u32,
}

impl Inst {
    pub const BLANK: Inst = Inst {
        opcode: Opcode::s_nop,
        role: Role::Plain,
        def: Operand::None,
        second_def: Operand::None,
        srcs: [Operand::None; 8],
        src_count: 0,
        mods: Modifiers::NONE,
        reads: 0,
        writes: 0,
        keeps_def: false,
        early_clobber: false,
        pairs: false,
        given_order: 0,
        target: 0,
        line: 0,
    };

    #[inline]
    pub fn new(opcode: Opcode, def: Operand, operands: &[Operand]) -> Inst {
        let mut inst = Inst::BLANK;
        inst.fill(opcode, def, operands);
        inst
    }

    #[inline]
    pub fn fill(&mut self, opcode: Opcode, def: Operand, operands: &[Operand]) {
        (self.opcode, self.def, self.src_count) = (opcode, def, operands.len() as u8);
        match *operands {
            [] => {}
            [a] => self.srcs[0] = a,
            [a, b] => (self.srcs[0], self.srcs[1]) = (a, b),
            [a, b, c] => (self.srcs[0], self.srcs[1], self.srcs[2]) = (a, b, c),
            _ => self.srcs[..operands.len()].copy_from_slice(operands),
        }
    }

    pub fn with_role(self, role: Role) -> Inst {
        Inst { role, ..self }
    }

    #[inline]
    pub fn srcs(&self) -> &[Operand] {
        &self.srcs[..self.src_count.into()]
    }

    pub fn srcs_mut(&mut self) -> &mut [Operand] {
        &mut self.srcs[..self.src_count.into()]
    }

    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Temp)) {
        for src in self.srcs() {
            src.for_each_temp(&mut visit);
        }
        if self.keeps_def {
            self.def.temps().for_each(visit);
        }
    }

    #[inline]
    pub fn for_each_def(&self, mut visit: impl FnMut(Temp)) {
        self.def.for_each_temp(&mut visit);
        self.second_def.for_each_temp(&mut visit);
    }

    #[inline]
    pub fn writes_exec(&self) -> bool {
        self.def.is_exec() || self.opcode.writes_exec()
    }

    #[inline]
    pub fn reads_exec(&self) -> bool {
        self.role != Role::Placeholder && (depends_on_exec(self.opcode) || self.srcs().iter().any(|src| src.is_exec()))
    }
}

/// Whether an opcode reads EXEC without naming it.
#[inline]
pub fn depends_on_exec(opcode: Opcode) -> bool {
    match opcode.format() {
        Format::Sop1 => opcode.writes_exec(),
        Format::Sopp => matches!(opcode, Opcode::s_cbranch_execz | Opcode::s_cbranch_execnz),
        Format::Sop2 | Format::Sopk | Format::Sopc | Format::Smem => false,
        _ => true,
    }
}

#[derive(Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub logical_preds: SmallVec<[u32; 2]>,
    pub linear_preds: SmallVec<[u32; 2]>,
    /// How often it runs, in the cost model.
    pub weight: f32,
    /// Index into [`Program::waiting`], if some lanes are waiting elsewhere while it runs.
    pub waiting: Option<u32>,
}

pub struct Program {
    /// In the order of the code.
    pub blocks: Vec<Block>,
    pub temps: PrimaryMap<Temp, TempInfo>,
    /// Linked lists of the blocks at which inactive lanes will resume.
    pub waiting: Vec<(u32, Option<u32>)>,
    pub wave_size: u32,
    /// Whether a vector instruction may need two passes.
    pub has_two_halves: bool,
    /// Per invocation.
    pub scratch_bytes: u32,
}

impl Program {
    #[inline]
    pub fn new_temps(&mut self, bank: Bank, count: usize) -> Operand {
        let first = self.temps.next_key();
        for offset in 0..count as u8 {
            self.temps.push(TempInfo { bank, offset, group_size: count as u8, fixed: None, life: Life::Ordinary });
        }
        Operand::Temps(first, count as u8)
    }

    #[inline]
    pub fn is_vector(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Temps(first, _) if self.temps[first].bank == Bank::Vector)
    }

    pub fn set_life(&mut self, operand: Operand, life: Life) {
        operand.temps().for_each(|temp| self.temps[temp].life = life);
    }

    /// A move of one word, or of a scalar pair.
    pub fn copy(&self, to: Operand, from: Operand) -> Inst {
        let (opcode, role) = self.way_to_copy(to, from);
        Inst::new(opcode, to, &[from]).with_role(role)
    }

    #[inline]
    pub fn way_to_copy(&self, to: Operand, from: Operand) -> (Opcode, Role) {
        match to {
            _ if self.is_vector(to) => (Opcode::v_mov_b32, Role::Copy),
            _ if self.is_vector(from) => (Opcode::v_readfirstlane_b32, Role::Plain),
            Operand::Temps(_, 2) | Operand::Fixed(_, 2) => (Opcode::s_mov_b64, Role::Copy),
            _ => (Opcode::s_mov_b32, Role::Copy),
        }
    }
}

/// The multiple of registers at which a scalar operand of this size must start.
pub fn scalar_alignment(size: usize) -> usize {
    size.next_power_of_two().min(4)
}

/// A mask with a bit for each source, once the first two sources have changed places.
#[inline]
pub fn swap_first_two(mask: u8) -> u8 {
    mask & !3 | (mask & 1) << 1 | mask >> 1 & 1
}
