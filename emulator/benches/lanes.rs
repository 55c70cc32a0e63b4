//! Prints how many lane operations the emulator does in a second, on a loop of integer and float arithmetic.
#![allow(clippy::print_stdout)]

use std::time::Instant;

use rdnac_emulator::{Kernel, Memory, dispatch};
use rdnac_isa::Opcode::*;
use rdnac_isa::{Instruction, Operand, Reg, encode};

fn main() {
    let (v, counter, vcc) = (Operand::vgpr, Operand::sgpr(0), Operand::Reg(Reg::VCC, 2));
    let body = [
        Instruction::new(v_add_nc_u32, &[v(0)], &[Operand::Const(3), v(0)]),
        Instruction::new(v_cvt_f32_u32, &[v(1)], &[v(0)]),
        Instruction::new(v_fma_f32, &[v(2)], &[v(1), v(1), v(1)]),
        Instruction::new(v_cmp_lt_f32, &[vcc], &[v(1), v(2)]),
        Instruction::new(v_xor_b32, &[v(3)], &[v(0), v(2)]),
        Instruction::new(s_sub_co_u32, &[counter], &[counter, Operand::Const(1)]),
    ];
    let mut words = Vec::new();
    body.iter().for_each(|instruction| encode(instruction, &mut words));
    encode(&Instruction::immediate(s_cbranch_scc0, !(words.len() as u16)), &mut words);
    encode(&Instruction::immediate(s_endpgm, 0), &mut words);

    let mut memory = Memory::new();
    let code = memory.allocate("code", words.iter().flat_map(|word| word.to_le_bytes()).collect());
    let kernel = Kernel { code, user_sgprs: vec![200_000], workgroup_size: [64, 1, 1], ..Kernel::default() };
    let start = Instant::now();
    let counts = dispatch(&kernel, &mut memory).unwrap();
    println!(
        "{:.0} million lane operations a second",
        counts.lane_operations as f64 / start.elapsed().as_secs_f64() / 1e6
    );
}
