use crate::Key;
use crate::archive::MAX_ENTRY_BYTES;

/// Why a whole file is refused.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("not a Fossilize archive")]
    NotAnArchive,
    #[error("the archive has format version {0}; only 5 and 6 can be read")]
    Version(u8),
}

/// Why an object cannot be used. The rest of its archive still can.
#[derive(Debug, thiserror::Error)]
#[error("{key} {problem}")]
pub struct Error {
    pub key: Key,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("is missing")]
    Missing,
    #[error("is damaged: {0}")]
    Damaged(&'static str),
    #[error("is malformed: {0}")]
    Malformed(String),
    #[error("is too large: an entry is limited to {MAX_ENTRY_BYTES} bytes")]
    TooLarge,
    #[error("uses {0}, which is unsupported")]
    Unsupported(&'static str),
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
}

impl Problem {
    pub(crate) fn malformed(reason: impl ToString) -> Problem {
        Problem::Malformed(reason.to_string())
    }

    pub(crate) fn of(self, key: Key) -> Error {
        Error { key, problem: self }
    }
}
