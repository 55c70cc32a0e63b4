//! Why a dispatch stopped.

use rdnac_isa::{DecodeError, Reg};

use crate::Counter;

pub(crate) type Result<T = ()> = std::result::Result<T, FaultKind>;

/// What went wrong, and at which instruction of which wave.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("at {offset:#x}, `{instruction}`: {kind} (workgroup {group:?}, wave {wave})")]
pub struct Fault {
    pub kind: FaultKind,
    /// Bytes from the kernel's entry.
    pub offset: u64,
    /// Empty if there is none that decodes.
    pub instruction: String,
    pub group: [u32; 3],
    pub wave: u32,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FaultKind {
    #[error("the launch is invalid: {0}")]
    Launch(&'static str),
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error(transparent)]
    Illegal(#[from] rdnac_isa::Error),
    #[error("the emulator does not implement {0}")]
    Unimplemented(&'static str),
    #[error(
        "{0} depends on a register, attribute or scratch slot that was never written, a lane that was not computed, or a stale scalar load"
    )]
    Undefined(Use),
    #[error("{reg} is used or overwritten before the wait on {counter:?}")]
    MissingWait { reg: Reg, counter: Counter },
    #[error("LDS byte {0:#x} is read although the wave that stored it did not wait before the barrier")]
    UnreleasedLds(u32),
    #[error(transparent)]
    Hazard(#[from] Hazard),
    #[error("the clause is invalid: {0}")]
    Clause(&'static str),
    #[error("the barrier is misused: {0}")]
    Barrier(&'static str),
    #[error("{0} is beyond the registers that the kernel may use")]
    RegisterBounds(Reg),
    #[error("LDS address {0:#x} is beyond the declared size")]
    LdsBounds(u32),
    #[error("scratch address {0:#x} is beyond the declared size")]
    ScratchBounds(u32),
    #[error("address {address:#x} is wild ({place})")]
    WildAddress { address: u64, place: String },
    #[error("the atomic's address {0:#x} is misaligned")]
    Misaligned(u64),
    #[error("the descriptor is invalid: {0}")]
    Descriptor(&'static str),
    #[error("the exports are invalid: {0}")]
    Export(&'static str),
    #[error("the parameter load is invalid: {0}")]
    Parameter(&'static str),
    #[error("lane {0} stores to memory although it is a helper")]
    HelperStore(u32),
    #[error("the step budget ran out")]
    StepBudget,
}

impl FaultKind {
    /// Takes rules as whether each holds, and what to say if it does not.
    pub(crate) fn first_broken(
        rules: impl IntoIterator<Item = (bool, &'static str)>,
        kind: fn(&'static str) -> FaultKind,
    ) -> Result {
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, broken)| Err(kind(broken)))
    }
}

/// A fault that belongs to no instruction.
impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Fault {
        Fault { kind, offset: 0, instruction: String::new(), group: [0; 3], wave: 0 }
    }
}

/// The uses at which an undefined value becomes a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Use {
    #[error("a branch")]
    Branch,
    #[error("EXEC")]
    Exec,
    #[error("an address")]
    Address,
    #[error("stored data")]
    Data,
    #[error("an export")]
    Export,
}

/// A sequence that the hardware does not interlock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("{0} was read by a VALU, rewritten by a SALU, and is read without s_wait_alu on sa_sdst")]
    ScalarRewrite(Reg),
    #[error("{0} was read by a VALU, rewritten by a VALU, and is read without s_wait_alu on va_sdst or va_vcc")]
    VectorRewrite(Reg),
    #[error("v_permlane follows v_cmpx with no VALU between")]
    PermlaneAfterCmpx,
    #[error("a WMMA multiplies the result of the one before it with no VALU between")]
    WmmaChain,
    #[error("the VGPR dealloc message needs s_nop before it, s_endpgm after it, and no scratch store outstanding")]
    Dealloc,
    #[error("s_getreg directly follows the instruction that sets its state")]
    GetregAfterSet,
    #[error("the first half of a wave64 VALU overwrites {0}, which its second half reads")]
    SecondHalf(Reg),
    #[error("a parameter load overwrites {0}, which a recent VALU uses, without a low enough wait_va_vdst")]
    LoadOvertakesValu(Reg),
    #[error("a parameter load overwrites {0}, which a memory instruction may not have read, without wait_vm_vsrc:0")]
    LoadOvertakesMemory(Reg),
}
