//! Reads Vulkan pipelines from Fossilize archives (`.foz`).
//!
//! Opening an [`Archive`] reads only where its entries are. A [`Collection`] of archives then gathers one
//! [`Pipeline`] at a time from the objects that it refers to. This crate knows Vulkan, but nothing of the compiler.

mod archive;
mod cache;
mod collection;
mod error;
mod json;
mod pipeline;
mod resolve;
mod state;
mod writer;

pub use archive::{Archive, Key, Tag};
pub use collection::Collection;
pub use error::{Error, OpenError, Problem};
pub use pipeline::*;
pub use writer::Writer;
