//! The text form. A [`Shader`](crate::Shader) prints through `Display`, and [`parse`] reads that back.
//!
//! ```text
//! shader compute workgroup=64,1,1 wave=64 subgroup=64
//! 32    %1 = @load_local_invocation_index
//! 1     %2 = ult %1, 0x10:32
//! if %2 {
//!     32    %3 = iadd %1, 1:32 [no_unsigned_wrap]
//! } else {
//! }
//! 32    %4 = phi %3, undef:32
//! @store_shared _, %1, %4 (base=0, align=4)
//! ```
//!
//! A constant is its value and width, `_` is an absent operand, and `//` starts a comment.

mod parse;
mod print;

pub use parse::{ParseError, parse};

/// Swizzle letters, for vectors of up to four lanes and for wider ones.
fn lane_letters(lanes: usize) -> &'static str {
    if lanes <= 4 { "xyzw" } else { "abcdefghijklmnop" }
}
