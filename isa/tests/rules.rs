//! The relations between opcodes, and what `check` and `pair` refuse.

use rdnac_isa::Opcode::*;
use rdnac_isa::{Delay, Dependency, Error, Instruction, Opcode, Operand, Reg, decode, is_inline};

const V: fn(u16) -> Operand = Operand::vgpr;
const S: fn(u16) -> Operand = Operand::sgpr;

#[test]
fn related_opcodes() {
    assert_eq!(v_cmp_lt_f32.inverted(), Some(v_cmp_nlt_f32));
    assert_eq!(v_cmp_lt_i32.inverted(), Some(v_cmp_ge_i32));
    assert_eq!(s_cmp_gt_u32.inverted(), Some(s_cmp_le_u32));
    assert_eq!(s_cmp_eq_f16.inverted(), Some(s_cmp_neq_f16));
    assert_eq!(v_cmp_class_f32.inverted(), None);
    assert_eq!(v_cmpx_nge_f64.swapped(), Some(v_cmpx_nle_f64));
    assert_eq!(s_cmp_ge_i32.swapped(), Some(s_cmp_le_i32));
    assert_eq!(v_sub_co_u32.swapped(), Some(v_subrev_co_u32));
    assert_eq!(v_lshlrev_b32.swapped(), None);
    assert_eq!(v_cmp_class_f32.cmpx(), Some(v_cmpx_class_f32));
    for &opcode in Opcode::ALL {
        assert_eq!(Opcode::from_name(opcode.name()), Some(opcode));
        assert!(opcode.swapped().is_none_or(|other| other.swapped() == Some(opcode)), "{opcode}");
        assert!(opcode.inverted().is_none_or(|other| other != opcode && other.inverted() == Some(opcode)), "{opcode}");
    }
}

#[test]
fn implicit_registers() {
    assert!(
        [s_add_co_i32, s_and_b64, s_cmp_lt_f32, s_addk_co_i32, s_bcnt1_i32_b64, s_wqm_b32]
            .iter()
            .all(|op| op.writes_scc())
    );
    assert!(![s_mul_i32, s_add_f32, s_cselect_b32, s_add_nc_u64, s_ctz_i32_b32].iter().any(|op| op.writes_scc()));
    assert!(s_and_saveexec_b64.writes_exec() && v_cmpx_eq_u32.writes_exec() && s_cbranch_scc0.reads_scc());
}

#[test]
fn constant_bus_and_literals() {
    let fma = |srcs: [Operand; 3]| Instruction::new(v_fma_f32, &[V(0)], &srcs).check();
    assert_eq!(fma([S(0), S(1), S(0)]), Ok(()));
    assert_eq!(fma([S(0), S(1), S(2)]), Err(Error::ConstantBus));
    assert_eq!(fma([S(0), S(1), Operand::Const(65)]), Err(Error::ConstantBus));
    assert_eq!(fma([V(0), Operand::Const(65), Operand::Const(66)]), Err(Error::Literals));
    assert!(is_inline(64) && is_inline((-4.0f32).to_bits()) && !is_inline((-0.0f32).to_bits()));
    let misaligned = Instruction::new(s_mov_b64, &[Operand::Reg(Reg::sgpr(1), 2)], &[Operand::Const(0)]);
    assert_eq!(misaligned.check(), Err(Error::Result(0)));
}

#[test]
fn a_wide_literal_is_not_mistaken_for_an_inline_constant() {
    let (all_ones_low, _) = decode(&[0xbe80_01ff, 0xffff_ffff], 64).unwrap();
    assert_eq!(all_ones_low.wide_constant(0), Some(0xffff_ffff));
    let (minus_one, _) = decode(&[0xbe80_01c1], 64).unwrap();
    assert_eq!(minus_one.wide_constant(0), Some(u64::MAX));
}

#[test]
fn pairs() {
    let add = |[d, a, b]: [u16; 3]| Instruction::new(v_add_f32, &[V(d)], &[V(a), V(b)]);
    let pair = |x, y| Instruction::pair(&add(x), &add(y));
    assert!(pair([0, 2, 4], [1, 3, 5]).is_some());
    assert!(pair([0, 1, 4], [1, 2, 5]).is_some(), "Y may write a source of X");
    assert!(pair([0, 1, 4], [1, 0, 5]).is_none(), "X must not write a source of Y");
    assert!(pair([0, 2, 4], [2, 3, 5]).is_none(), "both results are even");
    assert!(pair([0, 2, 4], [1, 6, 5]).is_none(), "v2 and v6 share a bank");
    let same_source = pair([0, 2, 4], [1, 2, 5]).unwrap().to_string();
    assert_eq!(same_source, ".long 0xc9080902, 0x00000b02 ; v_dual_add_f32 v0, v2, v4 :: v_dual_add_f32 v1, v2, v5");
}

#[test]
fn delay() {
    let delay = Delay { first: Dependency::Valu(2), skip: 1, second: Dependency::Valu(2) };
    assert_eq!((delay.pack(), Delay::unpack(0x112), Delay::unpack(15)), (0x112, Some(delay), None));
}
