#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("not SPIR-V: {0}")]
    NotSpirv(&'static str),
    #[error("the SPIR-V is cut off: {0}")]
    CutOff(String),
    #[error("invalid SPIR-V: {0}")]
    Invalid(String),
    /// Valid SPIR-V that needs something we lack.
    #[error("unsupported: {0}")]
    Unsupported(String),
    #[error("too large: {what} is limited to {limit}")]
    Limit { what: &'static str, limit: u64 },
    #[error("specialization constant {id}: {problem}")]
    Specialization { id: u32, problem: String },
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}

macro_rules! unsupported {
    ($($message:tt)*) => { $crate::Error::Unsupported(format!($($message)*)) };
}

pub(crate) use {invalid, unsupported};

pub(crate) fn within_limit(what: &'static str, amount: u64, limit: u64) -> Result<()> {
    if amount > limit { Err(Error::Limit { what, limit }) } else { Ok(()) }
}
