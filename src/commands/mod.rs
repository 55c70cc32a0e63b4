//! One file for each command, and what they share.

mod batch;
mod check;
mod compile;
mod completions;
mod corpus;
mod diff;
mod inputs;
mod options;
mod output;
mod replay;
mod report;
mod rules;
mod run;
mod shard;
mod state;
mod stats;
mod survey;
mod try_rules;
mod work;

pub use corpus::Corpus;
pub use options::CompileOptions;

#[derive(clap::Subcommand)]
pub enum Command {
    Compile(compile::Args),
    Replay(replay::Args),
    Diff(diff::Args),
    Stats(stats::Args),
    Run(run::Args),
    Check(check::Args),
    Rules(rules::Args),
    Try(try_rules::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Command::Compile(args) => compile::run(args),
            Command::Replay(args) => replay::run(args),
            Command::Diff(args) => diff::run(args),
            Command::Stats(args) => stats::run(args),
            Command::Run(args) => run::run(args),
            Command::Check(args) => check::run(args),
            Command::Rules(args) => rules::run(args),
            Command::Try(args) => try_rules::run(args),
            Command::Completions(args) => completions::run(args),
        }
    }
}

/// How a command ended, when it has said all that there is to say.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Success,
    Failure,
}

impl Status {
    pub fn success_if(succeeded: bool) -> Status {
        if succeeded { Status::Success } else { Status::Failure }
    }
}

/// An error that gets exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Usage(pub anyhow::Error);

pub fn usage(error: impl Into<anyhow::Error>) -> anyhow::Error {
    Usage(error.into()).into()
}

pub fn catching_panics<T>(run: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(anyhow::anyhow!("internal error; set RUST_BACKTRACE=1 to see where")))
}
