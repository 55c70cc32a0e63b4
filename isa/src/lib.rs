//! The gfx12 (RDNA4) instruction set.
//!
//! One table, split by family under `table/`, gives each [`Opcode`] its encoding, operands and cost. From it work
//! [`encode`], [`decode`], [`Instruction::check`] and the printer, whose text LLVM's assembler turns into the very
//! bytes that [`encode`] gives. [`assemble`] reads that text.
//!
//! ```
//! use rdnac_isa::{Instruction, Opcode, Operand, decode, encode};
//!
//! let add = Instruction::new(Opcode::v_add_f32, &[Operand::vgpr(0)], &[Operand::sgpr(4), Operand::vgpr(1)]);
//! assert_eq!(add.to_string(), "v_add_f32_e32 v0, s4, v1");
//! let mut words = Vec::new();
//! encode(&add, &mut words);
//! assert_eq!(decode(&words, 64), Ok((add, 1)));
//! ```

mod check;
mod constant;
mod cost;
mod decode;
mod delay;
mod dual;
mod encode;
mod image;
mod instruction;
mod opcode;
mod parse;
mod print;
mod table;

pub use check::Error;
pub use constant::is_inline;
pub use cost::{Class, Cost, Unit};
pub use decode::{DecodeError, decode};
pub use delay::{Delay, Dependency};
pub use dual::Dual;
pub use encode::encode;
pub use image::{AddressLayout, dim};
pub use instruction::{Dpp, Instruction, Modifiers, Operand, Reg, Scope};
pub use opcode::{Format, Kind, OpcodeInfo, flag};
pub use parse::{ParseError, assemble};
pub use table::Opcode;
