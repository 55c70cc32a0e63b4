//! Passes over loads and stores.

mod forward;
mod narrow;
mod overwritten;
mod place;
mod read_only;
mod shared;
mod vectorize;

pub use forward::forward_memory;
pub use narrow::join_narrow_accesses;
pub use overwritten::remove_overwritten_stores;
pub use read_only::infer_read_only;
pub use shared::prune_shared;
pub use vectorize::vectorize_memory;
