//! A shader compiler for AMD RDNA GPUs: SPIR-V in; machine code and Mesa's statistics out.
//!
//! A [`Compiler`] is made once from [`Options`], and can be shared between threads. It compiles an [`EntryPoint`] of a
//! [`Module`], with whatever a [`Request`] says of its pipeline. The result holds the [`Binary`] and its [`Statistics`].
//!
//! ```no_run
#![doc = include_str!("../examples/statistics.rs")]
//! ```
//!
//! Nothing here prints or reads files. Bad input gives an [`Error`], and the same input always gives the same bytes.
//! Without the default feature `cli`, the command line's dependencies are left out.

mod compiler;
mod effect;
mod error;
mod examples;
mod link;
mod options;
mod pipeline;
#[cfg(feature = "cli")]
pub mod subject;

pub use compiler::{Compiled, Compiler, Request};
pub use effect::{Effect, Effects, Measurement};
pub use error::{Error, OptionsError};
pub use examples::{Example, Examples};
pub use options::{Options, RuleFile};
pub use pipeline::PASS_NAMES;
pub use rdnac_backend_rdna::{Binary, Launch, Target};
pub use rdnac_fossil::{Statistic, Statistics};
pub use rdnac_frontend::{EntryPoint, Module, SpecValue, limits, words_from_bytes};
pub use rdnac_nir::{Stage, pipeline as state};
pub use rdnac_passes::Observer;
