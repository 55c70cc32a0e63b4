//! Khronos's Amber test scripts, in AmberScript and VkScript, for compute, vertex and fragment shaders.
//!
//! Both languages parse into one [`Script`], which runs on any [`Device`]. Shaders are built by the [`toolchain`].
//! Where Amber's manual and its program differ, we follow the program: conformance tests were written against it.

mod check;
mod device;
mod format;
mod graphics;
mod layout;
mod parse;
mod run;
mod script;
pub mod toolchain;

pub use device::{Descriptor, DescriptorBinding, Device, DeviceError, Dispatch, Draw};
pub use format::{Channel, Component, Format};
pub use graphics::*;
pub use layout::{Field, Layout, Number, Scalar};
pub use parse::ScriptError;
pub use rdnac_format::Encoding;
pub use run::{Failure, FailureKind, Outcome, run_file};
pub use script::*;
