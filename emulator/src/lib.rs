//! A strict emulator of gfx12 machine code.
//!
//! It runs the bytes that a GPU would get, and stops with a [`Fault`] at the first instruction that hardware might get
//! wrong: a missing wait, a hazard, an undeclared register, a wild address, or a decision made on a register that was
//! never written. Its semantics come from AMD's ISA guide, and it knows nothing of the compiler.
//!
//! - `compute` launches workgroups and runs their barriers; `program` decodes each instruction once.
//! - `wave` holds one wave's registers and checks its waits, hazards and clauses.
//! - `alu` and `access` are what instructions compute and how they reach memory.
//! - [`graphics`] launches vertex and fragment shaders, alone or in a draw.
//! - [`texture`] is the texture unit, which also serves interpreters that have no machine code.

mod access;
mod alu;
mod compute;
mod fault;
mod float;
pub mod graphics;
mod memory;
mod mnemonic;
mod program;
pub mod texture;
mod wave;

pub use access::atomic::Atomic;
pub use compute::{Counts, Denormals, Kernel, dispatch};
pub use fault::{Fault, FaultKind, Hazard, Use};
pub use memory::Memory;
pub use texture::descriptor::{BufferDescriptor, ImageDescriptor, SamplerDescriptor};
pub use texture::format::TexelFormat;
pub use wave::waits::Counter;
