/// Why a shader was not compiled.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The module is damaged, invalid, unsupported or past a limit.
    #[error(transparent)]
    Frontend(#[from] rdnac_frontend::Error),
    /// The rules never stop rewriting it.
    #[error(transparent)]
    Rules(#[from] rdnac_passes::RuleError),
    /// It does not fit the target.
    #[error(transparent)]
    Backend(#[from] rdnac_backend_rdna::Error),
    /// A fault of the compiler's own.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    /// Whether the shader is valid as far as we know, but needs something that we lack.
    pub fn is_unsupported(&self) -> bool {
        matches!(
            self,
            Error::Frontend(rdnac_frontend::Error::Unsupported(_))
                | Error::Backend(rdnac_backend_rdna::Error::Unsupported(_))
        )
    }
}

/// Why [`Options`](crate::Options) make no compiler.
#[derive(Debug, thiserror::Error)]
pub enum OptionsError {
    #[error("unknown target `{0}`; the targets are {targets}", targets = target_names())]
    Target(String),
    #[error("the wave size must be 32 or 64, not {0}")]
    WaveSize(u32),
    #[error("{0}")]
    TargetOption(String),
    #[error(transparent)]
    RuleFile(#[from] rdnac_rules::Error),
    #[error(transparent)]
    Rules(#[from] rdnac_passes::RuleError),
}

fn target_names() -> String {
    itertools::join(crate::Target::ALL.iter().map(|target| target.name), ", ")
}
