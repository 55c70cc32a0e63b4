//! Writes results, to standard output or to a file that is never left half written.

use anyhow::{Context, Result};
use std::io::{BufWriter, Write};
use std::path::Path;

pub fn write(path: Option<&Path>, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |out: &mut dyn Write| -> Result<()> {
        let mut out = BufWriter::new(out);
        contents(&mut out)?;
        Ok(out.flush()?)
    };
    match path.filter(|path| path.as_os_str() != "-") {
        None => fill(&mut std::io::stdout().lock()),
        Some(path) => replace(path, fill).with_context(|| format!("cannot write {}", path.display())),
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    // A device or a pipe cannot be replaced, and a link should stay one.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fill(&mut std::fs::File::create(path)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    // Created like any other file, so that it gets the usual permissions.
    let mut file = tempfile::Builder::new()
        .prefix(".rdnac")
        .make_in(path.parent().unwrap_or(&path), |path| std::fs::File::create_new(path))?;
    fill(&mut file)?;
    file.persist(&path)?;
    Ok(())
}
