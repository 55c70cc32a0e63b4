//! Objects that many pipelines share, kept so that they are not decompressed and parsed for each.

use crate::Layout;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use std::sync::Arc;

/// Of each kind of object.
const KEPT_BYTES: u64 = 128 << 20;
const EXPECTED_OBJECTS: usize = 1024;

/// By the archive that asked, and the object's hash.
type Kept<T> = Cache<(usize, u64), T, Size>;

pub struct Shared {
    pub modules: Kept<Arc<[u32]>>,
    pub layouts: Kept<Layout>,
}

impl Shared {
    pub fn new() -> Shared {
        Shared {
            modules: Cache::with_weighter(EXPECTED_OBJECTS, KEPT_BYTES, Size),
            layouts: Cache::with_weighter(EXPECTED_OBJECTS, KEPT_BYTES, Size),
        }
    }
}

/// Roughly, in bytes.
#[derive(Clone)]
pub struct Size;

impl<K> Weighter<K, Arc<[u32]>> for Size {
    fn weight(&self, _: &K, code: &Arc<[u32]>) -> u64 {
        64 + size_of_val(&**code) as u64
    }
}

impl<K> Weighter<K, Layout> for Size {
    fn weight(&self, _: &K, layout: &Layout) -> u64 {
        let bindings: usize = layout.sets.values().map(|set| set.bindings.len()).sum();
        1024 + 32 * (bindings + layout.push_constants.len()) as u64
    }
}
