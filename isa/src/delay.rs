//! The immediate of `s_delay_alu`.

use std::fmt;

/// What an instruction has to wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dependency {
    #[default]
    None,
    /// The VALU instruction that many back, 1 to 4.
    Valu(u8),
    /// The transcendental that many back, 1 to 3.
    Transcendental(u8),
    FmaAccumulator,
    /// That many cycles of a SALU result, 1 to 3.
    SaluCycles(u8),
}

impl Dependency {
    fn pack(self) -> u16 {
        u16::from(match self {
            Dependency::None => 0,
            Dependency::Valu(n) => n,
            Dependency::Transcendental(n) => 4 + n,
            Dependency::FmaAccumulator => 8,
            Dependency::SaluCycles(n) => 8 + n,
        })
    }

    pub(crate) fn unpack(bits: u16) -> Option<Dependency> {
        Some(match bits as u8 & 15 {
            0 => Dependency::None,
            n @ 1..=4 => Dependency::Valu(n),
            n @ 5..=7 => Dependency::Transcendental(n - 4),
            8 => Dependency::FmaAccumulator,
            n @ 9..=11 => Dependency::SaluCycles(n - 8),
            _ => return None,
        })
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Dependency::None => write!(f, "NO_DEP"),
            Dependency::Valu(n) => write!(f, "VALU_DEP_{n}"),
            Dependency::Transcendental(n) => write!(f, "TRANS32_DEP_{n}"),
            Dependency::FmaAccumulator => write!(f, "FMA_ACCUM_CYCLE_1"),
            Dependency::SaluCycles(n) => write!(f, "SALU_CYCLE_{n}"),
        }
    }
}

/// `first` applies to the next instruction, and `second` to the one `skip` (0 to 5) instructions after that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delay {
    pub first: Dependency,
    pub skip: u8,
    pub second: Dependency,
}

impl Delay {
    pub const MAX_SKIP: u8 = 5;

    pub fn pack(self) -> u16 {
        self.first.pack() | u16::from(self.skip) << 4 | self.second.pack() << 7
    }

    /// `None` if a field holds a reserved value.
    pub fn unpack(imm: u16) -> Option<Delay> {
        let skip = (imm >> 4) as u8 & 7;
        let delay = Delay { first: Dependency::unpack(imm)?, skip, second: Dependency::unpack(imm >> 7)? };
        (skip <= Delay::MAX_SKIP && delay.pack() == imm).then_some(delay)
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "instid0({})", self.first)?;
        match self.skip {
            0 => {}
            1 => write!(f, " | instskip(NEXT)")?,
            n => write!(f, " | instskip(SKIP_{})", n - 1)?,
        }
        match self.second {
            Dependency::None => Ok(()),
            second => write!(f, " | instid1({second})"),
        }
    }
}
