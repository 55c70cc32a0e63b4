//! `rdnac rules`.

mod effect;
mod list;
pub mod prove;

use super::Status;

/// List, prove and measure the rewrite rules
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rdnac rules list 'fuse_*'
  rdnac rules prove mine.rules
  rdnac rules effect shaders/")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    List(list::Args),
    /// List the conditions that a rule can use, with their meanings
    Conditions,
    Prove(prove::Args),
    Effect(effect::Args),
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    match args.command {
        Command::List(args) => list::rules(args),
        Command::Conditions => list::conditions(),
        Command::Prove(args) => prove::run(args),
        Command::Effect(args) => effect::run(args),
    }
}
