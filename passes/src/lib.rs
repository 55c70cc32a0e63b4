//! The pass manager, the search-and-replace engine, and the passes that know nothing of a target.

mod blocks_to_ifs;
mod close_loops;
mod dead_code;
mod engine;
mod float_flags;
mod link;
mod locals;
mod manager;
mod memory;
mod motion;
mod non_uniform;
mod numbering;
mod pack_halves;
mod reassociate;
mod scalarize;
mod simplify;
mod split_widths;
mod unroll;

pub use blocks_to_ifs::blocks_to_ifs;
pub use close_loops::close_loops;
pub use dead_code::remove_dead_code;
pub use engine::{BUILT_IN, Firings, RuleError, RuleOptions, Rules};
pub use float_flags::{forbid_inexact, propagate_invariance};
pub use link::{
    apply_state, consumed_slots, forward_constants, move_to_vertex_shader, pack_inputs, pack_varyings, reads_vertices,
};
pub use locals::{lower_locals, promote_locals};
pub use manager::{Observer, PassManager};
pub use memory::{
    forward_memory, infer_read_only, join_narrow_accesses, prune_shared, remove_overwritten_stores, vectorize_memory,
};
pub use motion::{hoist_inputs, move_code};
pub use non_uniform::lower_non_uniform;
pub use pack_halves::pack_halves;
pub use reassociate::reassociate;
pub use scalarize::scalarize;
pub use simplify::simplify;
pub use split_widths::split_widths;
pub use unroll::unroll_loops;
