//! The intermediate representation: SSA values in an arena, ordered by one flat list with structured control flow.
//!
//! [`Shader`] explains the representation, and [`op`] holds the opcode table.

pub mod analysis;
mod builder;
mod copies;
mod instr;
pub mod interpreter;
pub mod op;
pub mod pipeline;
mod shader;
pub mod text;
mod validate;

pub use builder::Builder;
pub use instr::{Flags, Instr, Progress, Src, Value};
pub use op::Op;
pub use rdnac_format as format;
pub use shader::{DenormMode, Info, Local, Shader, SourceLine, Stage};
pub use validate::{ValidationError, validate, validate_flow, validate_types};
