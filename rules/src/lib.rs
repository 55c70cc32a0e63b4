//! The rule language: its parser, its type checker, and the index that finds the rules worth trying.
//!
//! A [`RuleSet`] is plain tables, so a build script can write the built-in one out as Rust statics.

mod compile;
mod condition;
mod error;
mod index;
mod options;
mod rule;
mod set;
mod syntax;
mod telltale;
mod widths;

pub use condition::{Condition, Role};
pub use error::{Error, suggestion};
pub use index::{Index, Variant};
pub use options::TargetOptions;
pub use rule::{MAX_CLASSES, MAX_VARIABLES, Node, Phase, Rule, Term, Width};
pub use set::RuleSet;

pub use telltale::Telltale;
