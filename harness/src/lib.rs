//! Runs what the compiler made.
//!
//! - [`Resources`] does a driver's work: it lays out descriptor sets and launches a binary on the emulator.
//! - [`Emulated`] is a device for Amber scripts.
//! - [`check`] compares machine code with the unoptimized NIR, on inputs that it makes up.

pub mod check;
mod device;
mod driver;
mod graphics;

pub use device::{Emulated, Pipeline, Program, Source};
pub use driver::{Descriptor, Resources};
