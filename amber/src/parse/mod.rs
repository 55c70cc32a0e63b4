//! From text to [`Script`]. Parsing stops at the first thing that is malformed or that we do not support.

mod amber_script;
mod drawing;
mod lexer;
mod vk_script;

use crate::Script;
use lexer::Lexer;
use std::io;
use std::path::{Path, PathBuf};
use thiserror::Error;

/// The most memory that a script's buffers may take together.
const MEMORY_LIMIT: usize = 1 << 30;

#[derive(Debug, Error)]
pub enum ScriptError {
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("{}:{line}: {message}", path.display())]
    Malformed { path: PathBuf, line: usize, message: String },
    #[error("{}:{line}: unsupported: {what}", path.display())]
    Unsupported { path: PathBuf, line: usize, what: String },
}

type Result<T = ()> = std::result::Result<T, ScriptError>;

impl Script {
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| ScriptError::Io { path: path.into(), error })?;
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, path)
    }

    /// `path` names the script in errors, and the files that it mentions are found beside it.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        let mut lexer = Lexer::new(text, path.as_ref());
        lexer.skip_blank_lines();
        let mut script = if text.trim_start().starts_with("#!amber") {
            amber_script::parse(lexer)?
        } else if lexer.peek().is_some_and(|word| word.starts_with('[')) {
            vk_script::parse(lexer)?
        } else {
            return lexer.fail("not an Amber script: it starts with neither '#!amber' nor a [section]");
        };
        let robust = script.requires("robustBufferAccess");
        script.pipelines.iter_mut().for_each(|pipeline| pipeline.robust_buffer_access = robust);
        script.graphics_pipelines.iter_mut().for_each(|pipeline| pipeline.robust_buffer_access = robust);
        Ok(script)
    }
}

/// Hands out zeroed memory, up to the limit.
#[derive(Default)]
struct Budget {
    used: usize,
}

impl Budget {
    fn allocate(&mut self, size: usize, lexer: &Lexer) -> Result<Vec<u8>> {
        self.used = self.used.saturating_add(size);
        if self.used > MEMORY_LIMIT {
            return lexer
                .fail(format_args!("the script's buffers take more than the limit of {} MiB", MEMORY_LIMIT >> 20));
        }
        Ok(vec![0; size])
    }
}
