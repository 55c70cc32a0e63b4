use super::{Status, output};
use anyhow::Result;
use clap::CommandFactory;

/// Print a script that lets a shell complete rdnac's commands and options
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rdnac completions bash > ~/.local/share/bash-completion/completions/rdnac
  rdnac completions fish > ~/.config/fish/completions/rdnac.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<Status> {
    // `generate` panics if it cannot write.
    let mut script = vec![];
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "rdnac", &mut script);
    output::write(None, |out| Ok(out.write_all(&script)?))?;
    Ok(Status::Success)
}
