//! Finds and reads shaders.

use super::usage;
use anyhow::{Context, Result, anyhow, ensure};
use rdnac_amber::toolchain::{self, Language};
use rdnac_frontend::limits::MODULE_BYTES;
use std::io::Read;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

fn is_spirv(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
}

pub fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("foz"))
}

/// The shaders and archives under these paths, in a fixed order. In a folder, source files count only if it has no
/// `.spv` file, so that a shader and what was built from it do not count twice.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = vec![];
    for path in paths {
        let mut files = files_under(path)?;
        if path.is_dir() {
            let has_spirv = files.iter().any(|file| is_spirv(file));
            let is_shader =
                |file: &Path| if has_spirv { is_spirv(file) } else { Language::of_source_file(file).is_some() };
            files.retain(|file| is_archive(file) || is_shader(file));
        }
        if files.is_empty() {
            return Err(usage(anyhow!("{}: there is no shader or archive in this folder", path.display())));
        }
        found.append(&mut files);
    }
    Ok(itertools::Itertools::unique(found.into_iter()).collect())
}

/// Every file under a path, sorted by name. A link that leads nowhere is listed, and fails when it is read.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = vec![];
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) => files.extend((!entry.file_type().is_dir()).then(|| entry.into_path())),
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().filter(|path| error.depth() > 0 && path.is_symlink()) {
                Some(link) => files.push(link.into()),
                None => return Err(usage(anyhow!("{error}"))),
            },
        }
    }
    Ok(files)
}

/// A module's words. GLSL and SPIR-V assembly are built first.
pub fn read(path: &Path) -> Result<Vec<u32>> {
    if Language::of_source_file(path).is_some() {
        return Ok(toolchain::build_file(path)?);
    }
    Ok(rdnac::words_from_bytes(&read_limited(path, "a module", MODULE_BYTES)?)?)
}

/// The limit holds for a pipe too, whose size is not known beforehand.
pub fn read_limited(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    let (size, mut bytes) = (file.metadata()?.len(), vec![]);
    if size <= limit {
        bytes.reserve(size as usize);
        file.take(limit + 1).read_to_end(&mut bytes).context("cannot read it")?;
    }
    ensure!(size.max(bytes.len() as u64) <= limit, "too large: {what} is limited to {limit} bytes");
    Ok(bytes)
}
