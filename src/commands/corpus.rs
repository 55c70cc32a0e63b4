//! The arguments of every command that compiles many shaders.

use super::batch::Jobs;
use super::{CompileOptions, inputs, report};
use anyhow::Result;
use rdnac::Compiler;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Corpus {
    /// Shaders, Fossilize archives (.foz), or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    pub compile: CompileOptions,
}

impl Corpus {
    /// Starts the threads and finds the files, which must not be among the command's `outputs`.
    pub fn open(&self, outputs: &[&Option<PathBuf>]) -> Result<(Compiler, Vec<PathBuf>)> {
        self.jobs.start()?;
        let (compiler, files) = (self.compile.compiler()?, inputs::find(&self.paths)?);
        report::keep_inputs(outputs, &files)?;
        Ok((compiler, files))
    }
}
