//! Random GLSL compute shaders that stress a SIMD compiler, and whose results are defined.
//!
//! They are so by construction:
//! - Divisors, shifts, bit ranges and indices are brought into range where they are used.
//! - Every float holds an integer of at most 1024, so arithmetic is exact in any order. Floats reach memory only as
//!   integers, which hides the sign of zero.
//! - Every loop has a counter that its body cannot change.
//! - An invocation writes only its own words. Each shared counter sees one commutative operation, and barriers
//!   separate the writes of shared memory from its reads.
//! - What a subgroup operation reads from an inactive invocation is thrown away.
//!
//! Variables are folded into a hash as they go out of scope, so that a wrong value shows in the output.

mod control_flow;
mod expression;
mod generator;
mod operations;
mod program;
mod statement;
mod subgroup;
mod types;

/// A shader with its inputs. After the dispatch, the buffers hold the results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub glsl: String,
    pub workgroups: [u32; 3],
    pub reference: Reference,
    buffers: Vec<Vec<u8>>,
}

/// How to find the right results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// Run the shader on any driver.
    Same,
    /// Run this one on any driver. It does the subgroup operations through shared memory.
    Emulated(String),
    /// Subgroup operations stand anywhere, so only something with the same subgroup size and with maximal
    /// reconvergence can tell.
    Lockstep,
}

impl Case {
    /// The storage buffers at set 0, by binding.
    pub fn buffers(&self, subgroup_size: u32) -> Vec<Vec<u8>> {
        let mut buffers = self.buffers.clone();
        buffers[program::SIZED_BINDING][..4].copy_from_slice(&subgroup_size.to_le_bytes());
        buffers
    }
}

/// The same seed always gives the same case.
pub fn generate(seed: u64) -> Case {
    generator::Generator::new(seed).case()
}
