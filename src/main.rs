//! The `rdnac` command.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "only the commands print")]

mod commands;

use clap::Parser;
use commands::{Command, Status, Usage};
use std::process::ExitCode;

/// A compiler makes many short-lived allocations, which this serves much faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A SPIR-V compiler for AMD RDNA GPUs, with Mesa's statistics.
///
/// Exit status: 0 success; 1 a shader, check or proof failed or is unsupported; 2 bad usage, or a rule, script or
/// CSV file that cannot be read.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
#[command(after_help = "Examples:
  rdnac compile shader.spv                 one shader's listing and statistics
  rdnac replay shaders/ -o before.csv      the statistics of many
  rdnac diff before.csv after.csv          what has changed
  rdnac try mine.rules shaders/            whether a new rule is right, and what it is worth")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    // A panic while compiling is reported once, as that shader's error.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    match commands::catching_panics(|| Cli::parse().command.run()) {
        Ok(Status::Success) => ExitCode::SUCCESS,
        Ok(Status::Failure) => ExitCode::FAILURE,
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}
