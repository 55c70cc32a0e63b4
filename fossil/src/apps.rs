//! Names the app that a shader belongs to: its archive, or the folder of a loose shader file.

use itertools::Itertools;
use rustc_hash::FxHashMap;

const SHADER_EXTENSIONS: [&str; 6] = ["spv", "spvasm", "comp", "vert", "frag", "glsl"];
const SLASHES: [char; 2] = ['/', '\\'];

pub(crate) fn is_loose_shader(database: &str) -> bool {
    let extension = database.rsplit_once('.').map_or("", |(_, extension)| extension);
    SHADER_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

fn app_path(database: &str) -> &str {
    if !is_loose_shader(database) {
        return database;
    }
    database.rsplit_once(SLASHES).map_or(".", |(folder, _)| folder)
}

/// The shortest names that keep the apps apart.
pub(crate) struct AppNames<'a>(FxHashMap<&'a str, &'a str>);

impl<'a> AppNames<'a> {
    pub(crate) fn new(databases: impl Iterator<Item = &'a str>) -> Self {
        let is_folder: FxHashMap<_, _> =
            databases.dedup().map(|path| (app_path(path), is_loose_shader(path))).collect();
        let mut names: FxHashMap<_, _> = is_folder.keys().map(|&path| (path, path)).collect();
        loop {
            let shorter = |path, name| without_suffix(name).filter(|_| !is_folder[path]);
            let claims = names.iter().flat_map(|(path, &name)| [Some(name), shorter(*path, name)]).flatten().counts();
            let mut progress = false;
            for (path, name) in &mut names {
                if let Some(shorter) = shorter(*path, name).filter(|shorter| claims[shorter] == 1) {
                    (*name, progress) = (shorter, true);
                }
            }
            if !progress {
                break;
            }
        }
        let shared = names.values().map(|name| folder_of(name)).reduce(shared_folder).map_or(0, str::len);
        names.values_mut().for_each(|name| *name = &name[shared..]);
        Self(names)
    }

    pub(crate) fn get(&self, database: &'a str) -> &'a str {
        self.0.get(app_path(database)).copied().unwrap_or(database)
    }
}

/// Everything up to and including the last slash.
fn folder_of(path: &str) -> &str {
    path.trim_end_matches(|c| !SLASHES.contains(&c))
}

fn shared_folder<'a>(a: &'a str, b: &'a str) -> &'a str {
    let parts = a.split_inclusive(SLASHES).zip(b.split_inclusive(SLASHES));
    &a[..parts.take_while(|(a, b)| a == b).map(|(part, _)| part.len()).sum()]
}

fn without_suffix(path: &str) -> Option<&str> {
    path.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| stem.len() > folder_of(path).len())
}

#[cfg(test)]
mod tests {
    use super::AppNames;

    fn names<const N: usize>(databases: [&str; N]) -> [&str; N] {
        let names = AppNames::new(databases.into_iter());
        databases.map(|database| names.get(database))
    }

    #[test]
    fn archives_lose_suffixes_until_they_would_clash() {
        assert_eq!(names(["v1.2/game.ab12.1.foz"]), ["game"]);
        assert_eq!(names(["d/x/a.1.foz", "d/x/a.2.foz", "d/xy/b.1.foz"]), ["x/a.1", "x/a.2", "xy/b"]);
        assert_eq!(names(["a.foz", "a.1.foz"]), ["a", "a.1"]);
    }

    #[test]
    fn loose_shaders_are_grouped_by_folder() {
        assert_eq!(names(["c/ui/a.spv", "c/ui/b.frag", "c/v1.2/a.spv"]), ["ui", "ui", "v1.2"]);
        assert_eq!(names(["c/ui/a.spv"]), ["ui"]);
        assert_eq!(names(["a.spv"]), ["."]);
    }
}
