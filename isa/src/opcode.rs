//! What the table says of an opcode, and how opcodes relate to each other.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::table::INFO;
use crate::{Class, Cost, Opcode};

/// An encoding. `Vop1`, `Vop2` and `Vopc` mean that the opcode has that short form, usually beside a long one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3sd,
    Vop3p,
    Vinterp,
    Dsdir,
    Ds,
    Buffer,
    Global,
    Scratch,
    Image,
    Sample,
    Export,
}

/// What an operand holds. This fixes its size, and what a constant means there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unused,
    /// Half of a register, chosen by `opsel`.
    B16,
    F16,
    B32,
    F32,
    F16x2,
    /// A source of `v_fma_mix*`: f16 if its bit of `opsel_hi` is set, else f32.
    Mix,
    B64,
    I64,
    F64,
    B96,
    B128,
    B256,
    B512,
    /// One bit per lane, in one or two SGPRs.
    Mask,
    /// A constant that is always encoded as a literal.
    K16,
    K32,
    /// The old value of the result, which has no field of its own.
    Tied,
    /// A WMMA matrix of that many VGPRs in wave32, and half as many in wave64.
    Matrix2,
    Matrix4,
    Matrix8,
    /// Sized by the modifiers or the addressing mode.
    Varies,
}

impl Kind {
    /// The number of registers, or 0 if the kind alone does not tell.
    pub const fn dwords(self, wave_size: u32) -> u8 {
        let passes = (wave_size / 32) as u8;
        match self {
            Kind::Unused | Kind::Tied | Kind::Varies => 0,
            Kind::B16 | Kind::F16 | Kind::B32 | Kind::F32 | Kind::F16x2 | Kind::Mix | Kind::K16 | Kind::K32 => 1,
            Kind::B64 | Kind::I64 | Kind::F64 => 2,
            Kind::B96 => 3,
            Kind::B128 => 4,
            Kind::B256 => 8,
            Kind::B512 => 16,
            Kind::Mask => passes,
            Kind::Matrix2 => 2 / passes,
            Kind::Matrix4 => 4 / passes,
            Kind::Matrix8 => 8 / passes,
        }
    }

    pub const fn is_half(self) -> bool {
        matches!(self, Kind::B16 | Kind::F16)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Kind::F16 | Kind::F32 | Kind::F64 | Kind::F16x2 | Kind::Mix)
    }
}

/// The bits of [`OpcodeInfo::flags`].
pub mod flag {
    pub const READS_SCC: u64 = 1 << 0;
    pub const WRITES_SCC: u64 = 1 << 1;
    /// Writes EXEC without naming it.
    pub const WRITES_EXEC: u64 = 1 << 2;
    pub const BRANCH: u64 = 1 << 3;
    pub const NO_IMMEDIATE: u64 = 1 << 4;
    /// The first two sources may be exchanged.
    pub const COMMUTES: u64 = 1 << 5;
    /// Issued once, not twice, in wave64.
    pub const SINGLE_PASS: u64 = 1 << 6;

    // The modifiers that a VALU opcode takes.
    pub const CLAMP: u64 = 1 << 7;
    pub const OMOD: u64 = 1 << 8;
    pub const DPP: u64 = 1 << 9;
    /// `v_cndmask`, which takes `neg` and `abs` although its sources are just bits.
    pub const SELECT: u64 = 1 << 10;
    /// Two 16-bit operations, whose inputs `opsel` and `opsel_hi` choose.
    pub const PACKED: u64 = 1 << 11;

    // Limits on a VALU opcode's form and operands.
    pub const SHORT_ONLY: u64 = 1 << 12;
    pub const SCALAR_RESULT: u64 = 1 << 13;
    pub const SCALAR_SOURCES: u64 = 1 << 14;
    pub const VECTOR_SOURCES: u64 = 1 << 15;
    /// The first source is a VGPR, and the others are scalars that choose lanes of it.
    pub const READS_LANES: u64 = 1 << 16;
    /// `v_permlane*`. In the 16-lane forms, `opsel` holds `fi` (bit 0) and `bound_ctrl` (bit 1).
    pub const PERMLANE: u64 = 1 << 17;
    /// The constant bus carries one scalar value, not two.
    pub const ONE_SCALAR: u64 = 1 << 18;

    // Memory operations.
    pub const LOAD: u64 = 1 << 19;
    pub const STORE: u64 = 1 << 20;
    pub const ATOMIC: u64 = 1 << 21;
    /// The data format is in the instruction, not the descriptor.
    pub const TYPED: u64 = 1 << 22;
    pub const TWO_ADDRESSES: u64 = 1 << 23;

    // What an image address holds beside the coordinates.
    pub const OFFSET: u64 = 1 << 24;
    pub const BIAS: u64 = 1 << 25;
    pub const COMPARE: u64 = 1 << 26;
    pub const GRADIENTS: u64 = 1 << 27;
    /// The gradients are f16.
    pub const G16: u64 = 1 << 28;
    pub const LOD: u64 = 1 << 29;
    pub const LOD_CLAMP: u64 = 1 << 30;
    /// Returns one channel of four texels or samples.
    pub const GATHER: u64 = 1 << 31;
}

/// A row of the table.
#[derive(Debug)]
pub struct OpcodeInfo {
    pub name: &'static str,
    pub format: Format,
    /// The opcode field of `format`.
    pub code: u16,
    pub defs: &'static [Kind],
    pub srcs: &'static [Kind],
    pub flags: u64,
    pub cost: Cost,
}

impl OpcodeInfo {
    /// Whether any of these [`flag`]s is set.
    #[inline]
    pub const fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    /// Whether `neg` and `abs` apply to that source.
    pub fn takes_sign_modifiers(&self, source: usize) -> bool {
        self.srcs.get(source).is_some_and(|kind| kind.is_float()) || self.has(flag::SELECT) && source < 2
    }
}

/// Where the short forms lie among the codes of VOP3.
pub(crate) const VOP2_IN_VOP3: u16 = 256;
pub(crate) const VOP1_IN_VOP3: u16 = 384;
pub(crate) const VOP3_ONLY: u16 = 512;

const FORMATS: usize = Format::Export as usize + 1;

static BY_CODE: [[Option<Opcode>; 1024]; FORMATS] = {
    let mut table = [[None; 1024]; FORMATS];
    let mut i = 0;
    while i < INFO.len() {
        table[INFO[i].format as usize][INFO[i].code as usize] = Some(Opcode::ALL[i]);
        i += 1;
    }
    table
};

/// A comparison's code with its "less" and "greater" bits exchanged.
fn mirror(code: u16) -> u16 {
    code & !5 | (code & 1) << 2 | (code >> 2) & 1
}

impl Opcode {
    #[inline]
    pub fn info(self) -> &'static OpcodeInfo {
        &INFO[self as usize]
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.info().name
    }

    #[inline]
    pub fn format(self) -> Format {
        self.info().format
    }

    #[inline]
    pub fn cost(self) -> Cost {
        self.info().cost
    }

    pub fn from_name(name: &str) -> Option<Opcode> {
        static BY_NAME: LazyLock<HashMap<&str, Opcode>> =
            LazyLock::new(|| Opcode::ALL.iter().map(|&opcode| (opcode.name(), opcode)).collect());
        BY_NAME.get(name).copied()
    }

    pub fn from_code(format: Format, code: u16) -> Option<Opcode> {
        *BY_CODE[format as usize].get(usize::from(code))?
    }

    #[inline]
    pub fn is_valu(self) -> bool {
        use Format::*;
        matches!(self.format(), Vop1 | Vop2 | Vopc | Vop3 | Vop3sd | Vop3p | Vinterp)
    }

    /// SOP1, SOP2, SOPK and SOPC, but not SOPP.
    #[inline]
    pub fn is_salu(self) -> bool {
        matches!(self.format(), Format::Sop1 | Format::Sop2 | Format::Sopk | Format::Sopc)
    }

    #[inline]
    pub fn is_vmem(self) -> bool {
        self.info().cost.class == Class::Vmem
    }

    #[inline]
    pub fn is_branch(self) -> bool {
        self.info().has(flag::BRANCH)
    }

    /// Whether it runs on the transcendental unit, as the `v_s_*` and f64 forms do too.
    #[inline]
    pub fn is_transcendental(self) -> bool {
        use Class::*;
        matches!(self.info().cost.class, Transcendental | ScalarTranscendental | DoubleTranscendental)
    }

    /// `v_swap`, whose results are its sources in the other order. The 16-bit form's halves are `opsel` bits 0 and 3.
    #[inline]
    pub fn is_swap(self) -> bool {
        matches!(self, Opcode::v_swap_b32 | Opcode::v_swap_b16)
    }

    #[inline]
    pub fn is_wmma(self) -> bool {
        matches!(self.info().cost.class, Class::Wmma | Class::WmmaInteger)
    }

    #[inline]
    pub fn writes_scc(self) -> bool {
        self.info().has(flag::WRITES_SCC)
    }

    #[inline]
    pub fn reads_scc(self) -> bool {
        self.info().has(flag::READS_SCC)
    }

    /// Whether it writes EXEC without naming it: saveexec, wrexec and `v_cmpx`.
    #[inline]
    pub fn writes_exec(self) -> bool {
        self.info().has(flag::WRITES_EXEC)
    }

    /// The opcode that gives the same result with the first two sources exchanged.
    pub fn swapped(self) -> Option<Opcode> {
        use Opcode::*;
        if self.info().has(flag::COMMUTES) {
            return Some(self);
        }
        let code = self.info().code;
        let sibling = |code| Opcode::from_code(self.format(), code);
        match self {
            v_sub_f32 | v_sub_f16 | v_sub_nc_u32 | v_sub_co_u32 | v_sub_co_ci_u32 => sibling(code + 1),
            v_subrev_f32 | v_subrev_f16 | v_subrev_nc_u32 | v_subrev_co_u32 | v_subrev_co_ci_u32 => sibling(code - 1),
            s_cmp_eq_i32 | s_cmp_lg_i32 | s_cmp_eq_u32 | s_cmp_lg_u32 | s_cmp_eq_u64 | s_cmp_lg_u64 => Some(self),
            s_cmp_gt_i32 | s_cmp_ge_i32 | s_cmp_gt_u32 | s_cmp_ge_u32 => sibling(code + 2),
            s_cmp_lt_i32 | s_cmp_le_i32 | s_cmp_lt_u32 | s_cmp_le_u32 => sibling(code - 2),
            _ => self.outcomes().and_then(|_| sibling(mirror(code))),
        }
    }

    /// The comparison that gives the opposite answer, for NaN too.
    pub fn inverted(self) -> Option<Opcode> {
        use Opcode::*;
        let code = self.info().code;
        let inverse = match self {
            _ if self.outcomes().is_some() => code ^ if self.info().srcs[0].is_float() { 15 } else { 7 },
            s_cmp_gt_i32 | s_cmp_gt_u32 => code + 3,
            s_cmp_le_i32 | s_cmp_le_u32 => code - 3,
            s_cmp_ge_i32 | s_cmp_ge_u32 => code + 1,
            s_cmp_lt_i32 | s_cmp_lt_u32 => code - 1,
            _ if self.format() == Format::Sopc => code ^ 1,
            _ => return None,
        };
        Opcode::from_code(self.format(), inverse)
    }

    /// The `v_cmpx` form of a `v_cmp`.
    pub fn cmpx(self) -> Option<Opcode> {
        let is_plain = self.format() == Format::Vopc && !self.writes_exec();
        is_plain.then(|| Opcode::from_code(Format::Vopc, self.info().code | 128))?
    }

    /// For a vector or scalar float comparison, the outcomes that give true: 1 less, 2 equal, 4 greater, 8 unordered.
    pub fn outcomes(self) -> Option<u8> {
        const FIRST_CLASS_TEST: u16 = 125;
        let info = self.info();
        match info.format {
            Format::Vopc if info.code & 127 >= FIRST_CLASS_TEST => None,
            Format::Vopc | Format::Sopc if info.srcs[0].is_float() => Some(info.code as u8 & 15),
            Format::Vopc => Some(info.code as u8 & 7),
            _ => None,
        }
    }
}
