//! Archives that complete each other.

use crate::archive::Entry;
use crate::cache::Shared;
use crate::resolve::Resolver;
use crate::{Archive, Error, Key, Pipeline, Problem, Tag, json};
use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

/// Reads pipelines, from any number of threads.
pub struct Collection {
    archives: Vec<Archive>,
    /// For each archive, whether its application asked for robust buffer access.
    robust: Vec<bool>,
    /// The first archive that has each object. Made only if some archive is incomplete.
    owners: OnceLock<HashMap<Key, usize>>,
    pub(crate) shared: LazyLock<Shared>,
}

impl Collection {
    pub fn new(mut archives: Vec<Archive>) -> Collection {
        let robust = archives.iter_mut().map(asks_for_robustness).collect();
        Collection { archives, robust, owners: OnceLock::new(), shared: LazyLock::new(Shared::new) }
    }

    pub fn archives(&self) -> &[Archive] {
        &self.archives
    }

    /// One of the [`Archive::pipelines`] of the archive with this index.
    pub fn pipeline(&self, archive: usize, key: Key) -> Result<Pipeline, Error> {
        Resolver { collection: self, archive, robust: self.robust[archive] }.pipeline(key)
    }

    /// Looks in the other archives for what this one lacks.
    pub(crate) fn read(&self, archive: usize, key: Key) -> Result<Vec<u8>, Error> {
        let find = |index: usize| self.archives[index].find(key).map(|entry| (&self.archives[index], entry));
        let payload = match find(archive).or_else(|| find(*self.owners().get(&key)?)) {
            Some((owner, entry)) => owner.read(entry),
            None if self.archives[archive].is_cut_off => Err(Problem::Damaged("the archive is cut off before it")),
            None => Err(Problem::Missing),
        };
        payload.map_err(|problem| problem.of(key))
    }

    fn owners(&self) -> &HashMap<Key, usize> {
        self.owners.get_or_init(|| {
            let archives = self.archives.iter().enumerate().rev();
            archives.flat_map(|(index, archive)| archive.entries.iter().map(move |entry| (entry.key, index))).collect()
        })
    }
}

fn asks_for_robustness(archive: &mut Archive) -> bool {
    let read = |entry: &Entry| -> Result<bool, Problem> {
        let application: json::Application =
            serde_json::from_slice(json::split(&archive.read(entry)?).0).map_err(Problem::malformed)?;
        let features = application.physical_device_features;
        let newer = features.p_next.find::<json::Robustness2>()?.unwrap_or_default();
        Ok(features.robust_buffer_access != 0 || newer.robust_buffer_access2 != 0)
    };
    let (mut robust, mut warnings) = (false, vec![]);
    for entry in archive.entries.iter().take_while(|entry| entry.key.tag == Tag::Application) {
        match read(entry) {
            Ok(asks) => robust |= asks,
            Err(problem) => warnings.push(format!("{}; its device features are lost", problem.of(entry.key))),
        }
    }
    archive.warnings.append(&mut warnings);
    robust
}
