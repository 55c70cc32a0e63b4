//! The pass manager, the search-and-replace engine, and the passes that know nothing of a target.

mod blocks_to_ifs;
mod close_loops;
mod dead_code;
mod engine;
mod float_flags;
mod hoist;
mod link;
mod locals;
mod manager;
mod non_uniform;
mod pack_halves;
mod scalarize;
mod simplify;
mod sink;
mod split_widths;
mod unroll;
mod vectorize;

pub use blocks_to_ifs::blocks_to_ifs;
pub use close_loops::close_loops;
pub use dead_code::remove_dead_code;
pub use engine::{BUILT_IN, Firings, RuleError, RuleOptions, Rules};
pub use float_flags::{forbid_inexact, propagate_invariance};
pub use hoist::hoist_inputs;
pub use link::{
    apply_state, consumed_slots, forward_constants, move_to_vertex_shader, pack_inputs, pack_varyings, reads_vertices,
};
pub use locals::{lower_locals, promote_locals};
pub use manager::{Observer, PassManager};
pub use non_uniform::lower_non_uniform;
pub use pack_halves::pack_halves;
pub use scalarize::scalarize;
pub use simplify::simplify;
pub use sink::sink;
pub use split_widths::split_widths;
pub use unroll::unroll_loops;
pub use vectorize::vectorize_memory;
