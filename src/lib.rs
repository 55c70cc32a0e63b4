//! A shader compiler for AMD RDNA GPUs: SPIR-V in; machine code and Mesa's statistics out.
//!
//! ```no_run
//! use rdnac::{Compiler, Module, Options, Request, Statistic, words_from_bytes};
//!
//! let words = words_from_bytes(&std::fs::read("shader.spv")?)?;
//! let module = Module::parse(&words)?;
//! let compiler = Compiler::new(Options::default())?;
//! let compiled = compiler.compile(&module, &module.entry_points[0], Request::default())?;
//! println!("{} VGPRs", compiled.binary.statistics[Statistic::Vgprs]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compiler;
mod effect;
mod error;
mod examples;
mod link;
mod options;
mod pipeline;
pub mod subject;

pub use compiler::{Compiled, Compiler, Request};
pub use effect::{Effect, Effects, Measurement};
pub use error::{Error, OptionsError};
pub use examples::{Example, Examples};
pub use options::{Options, RuleFile};
pub use pipeline::PASS_NAMES;
pub use rdnac_backend_rdna::{Binary, Launch, Target};
pub use rdnac_fossil::{Statistic, Statistics};
pub use rdnac_frontend::{EntryPoint, Module, SpecValue, words_from_bytes};
pub use rdnac_passes::Observer;
