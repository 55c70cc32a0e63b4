//! Each kind of fault, shown by a program that runs until its line marked `!` is removed.

mod common;

use common::{assemble, bytes, halves, words};
use rdnac_emulator::{BufferDescriptor, Counter, Fault, FaultKind, Hazard, Kernel, Memory, Use, dispatch};
use rdnac_isa::Reg;

/// Lines are parted by `;`. `s[0:3]` describes a buffer of the numbers 0 to 63, and `s[4:5]` points at it.
fn run_with(source: &str, adjust: impl Fn(&mut Kernel)) -> Result<Vec<u32>, Fault> {
    let mut memory = Memory::new();
    let data = memory.allocate("data", bytes(&Vec::from_iter(0..64)));
    let mut kernel = Kernel {
        vgprs: 32,
        sgprs: 32,
        lds_bytes: 512,
        scratch_bytes: 16,
        user_sgprs: [&BufferDescriptor::raw(data, 256).words()[..], &halves(data)].concat(),
        workgroup_size: [128, 1, 1],
        step_budget: 100_000,
        ..Kernel::default()
    };
    adjust(&mut kernel);
    let text = format!("start: {}\ns_endpgm\n", source.replace(';', "\n").replace('!', ""));
    kernel.code = memory.allocate_in_window("code", assemble(&text, kernel.wave_size, &["start"]).remove(0));
    dispatch(&kernel, &mut memory)?;
    Ok(words(memory.read(data, 256).unwrap()))
}

fn run(source: &str) -> Result<Vec<u32>, Fault> {
    run_with(source, |_| {})
}

#[track_caller]
fn without_the_fix(source: &str) -> FaultKind {
    run(source).unwrap();
    let broken: Vec<&str> = source.split([';', '\n']).filter(|line| !line.contains('!')).collect();
    run(&broken.join(";")).unwrap_err().kind
}

/// What a program that runs in one wave leaves in `v1` of each lane.
#[track_caller]
fn result(source: &str) -> Vec<u32> {
    let program = format!("{source}; v_lshlrev_b32 v31, 2, v0; buffer_store_b32 v1, v31, s[0:3], null offen");
    run_with(&program, |kernel| kernel.workgroup_size[0] = 64).unwrap()
}

#[test]
fn missing_waits() {
    let missing = |reg, counter| FaultKind::MissingWait { reg, counter };
    let (v1, load) = (Reg::vgpr(1), "buffer_load_b32 v1, off, s[0:3], null");
    assert_eq!(without_the_fix(&format!("{load}; !s_wait_loadcnt 0; v_mov_b32 v2, v1")), missing(v1, Counter::Load));
    assert_eq!(without_the_fix(&format!("{load}; !s_wait_loadcnt 0; v_mov_b32 v1, 0")), missing(v1, Counter::Load));
    assert_eq!(without_the_fix(&format!("{load}; !s_wait_loadcnt 0; {load}")), missing(v1, Counter::Load));
    let in_order = format!("{load}; !global_inv; s_wait_loadcnt 1; v_mov_b32 v2, v1");
    assert_eq!(without_the_fix(&in_order), missing(v1, Counter::Load));
    let lds = "ds_load_b32 v1, v0; s_wait_loadcnt 0; !s_wait_storecnt_dscnt 0; v_mov_b32 v2, v1";
    assert_eq!(without_the_fix(lds), missing(v1, Counter::Ds));
    let unordered =
        "s_load_b32 s8, s[4:5], 0; s_load_b32 s9, s[4:5], 4; s_wait_kmcnt 1; !s_wait_kmcnt 0; s_mov_b32 s10, s8";
    assert_eq!(without_the_fix(unordered), missing(Reg::sgpr(8), Counter::Km));
    let sample = "image_sample_lz v1, v0, s[0:7], s[0:3] dmask:1 dim:1D; s_wait_loadcnt 0; !s_wait_samplecnt 0
            v_mov_b32 v2, v1";
    assert_eq!(without_the_fix(&format!("s_mov_b64 s[6:7], 0; {sample}")), missing(v1, Counter::Sample));
}

#[test]
fn hazards() {
    let marked = "v_mov_b32 v1, s5";
    let cases = [
        (format!("{marked}; s_mov_b32 s4, 1; !s_wait_alu 0xfffe; s_mov_b32 s8, s4"), Hazard::ScalarRewrite(Reg(4))),
        (
            format!("{marked}; s_mov_b32 s4, 1; {} !s_mov_b32 s9, 0; v_mov_b32 v1, s4", "s_mov_b32 s8, 0;".repeat(10)),
            Hazard::ScalarRewrite(Reg(4)),
        ),
        (
            format!(
                "{marked}; v_readlane_b32 s4, v0, 0; !s_wait_alu 0xf1ff
            v_mov_b32 v1, s4"
            ),
            Hazard::VectorRewrite(Reg(4)),
        ),
        (
            "v_mov_b32 v1, vcc_hi; v_cmp_eq_u32 vcc, 0, v0; s_wait_alu 0xf1ff; !s_wait_alu 0xfffd
            v_cndmask_b32 v1, 0, v0, vcc"
                .into(),
            Hazard::VectorRewrite(Reg::VCC),
        ),
        ("v_cmpx_ne_u32 0, v0; s_nop 0; !v_nop; v_permlane64_b32 v1, v0".into(), Hazard::PermlaneAfterCmpx),
        (
            "v_wmma_f16_16x16x16_f16 v[2:3], v[4:5], v[4:5], 0; !v_nop
            v_wmma_f16_16x16x16_f16 v[6:7], v[2:3], v[4:5], 0"
                .into(),
            Hazard::WmmaChain,
        ),
        ("!s_nop 0; s_sendmsg 3".into(), Hazard::Dealloc),
        ("scratch_store_b32 off, v0, off; !s_wait_storecnt 0; s_nop 0; s_sendmsg 3".into(), Hazard::Dealloc),
        ("s_setprio 1; !s_nop 0; s_getreg_b32 s8, hwreg(1)".into(), Hazard::GetregAfterSet),
        ("!s_branch 2; v_cmp_eq_u32 s[4:5], s4, v0".into(), Hazard::SecondHalf(Reg(4))),
    ];
    for wait in ["v_cmp_eq_u32 vcc, 0, v0", "s_cmp_eq_u32 0, 0; s_cbranch_scc0 0", "s_load_b32 s9, s[4:5], 0"] {
        assert!(
            run(&format!("v_mov_b32 v1, s0; s_mov_b32 s0, 1; {wait}; s_mov_b32 s8, s0")).is_ok(),
            "{wait} waits by itself"
        );
    }
    for (source, hazard) in cases {
        assert_eq!(without_the_fix(&source), hazard.into(), "{source}");
    }
}

#[test]
fn undefined_values() {
    let store = "buffer_store_b32 v1, off, s[0:3], null";
    let cases = [
        (format!("!v_mov_b32 v1, 0; v_add_f32 v1, v1, v0; {store}"), Use::Data),
        (
            format!(
                "!v_mov_b32 v1, 0; s_mov_b32 exec_lo, -2; v_mov_b32 v1, 0; s_mov_b32 exec_lo, -1
            {store}"
            ),
            Use::Data,
        ),
        (format!("v_mov_b16 v1.l, 0; !v_and_b32 v1, 0xffff, v1; {store}"), Use::Data),
        (format!("v_mov_b16 v1.l, 0; v_add_nc_u32 v1, 1, v1; !v_lshlrev_b32 v1, 16, v1; {store}"), Use::Data),
        (
            format!(
                "!scratch_store_b32 off, v0, off; scratch_load_b32 v1, off, off; s_wait_loadcnt 0
            {store}"
            ),
            Use::Data,
        ),
        (format!("s_mov_b64 vcc, 1; !s_mov_b64 vcc, -1; v_cndmask_b32 v1, v2, v0, vcc; {store}"), Use::Data),
        ("!v_mov_b32 v1, 0; global_load_b32 v2, v1, s[4:5]".into(), Use::Address),
        ("!s_or_b32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 0".into(), Use::Branch),
        ("!s_and_b64 s[8:9], s[8:9], 0; s_and_saveexec_b64 s[10:11], s[8:9]".into(), Use::Exec),
        // A spill keeps track of each bit.
        (
            "s_bitset1_b32 s8, 0; v_writelane_b32 v1, s8, 3; v_readlane_b32 s10, v1, 3; !s_and_b32 s10, s10, 1
            s_mov_b32 exec_lo, s10"
                .into(),
            Use::Exec,
        ),
        (
            format!(
                "!s_branch 3; global_store_b32 v0, v0, s[4:5] offset:0; s_load_b32 s8, s[4:5], 8; s_wait_kmcnt 0
            v_mov_b32 v1, s8; {store}"
            ),
            Use::Data,
        ),
    ];
    for (source, purpose) in cases {
        assert_eq!(without_the_fix(&source), FaultKind::Undefined(purpose), "{source}");
    }
    assert!(run_with(store, |kernel| kernel.allow_undefined = true).is_ok());
    assert!(run(&format!("ds_load_b32 v1, v0; s_wait_dscnt 0; {store}")).is_ok(), "LDS holds junk, which is no fault");
}

#[test]
fn bounds() {
    let fault = |source| run(source).unwrap_err().kind;
    assert!(run("v_mov_b32 v31, s31; ds_load_b32 v1, v0 offset:381; scratch_load_b32 v2, off, off offset:12").is_ok());
    assert_eq!(fault("v_mov_b32 v32, 0"), FaultKind::RegisterBounds(Reg::vgpr(32)));
    assert_eq!(fault("s_mov_b32 m0, 32; s_movrels_b32 s8, s0"), FaultKind::RegisterBounds(Reg::sgpr(32)));
    assert_eq!(fault("ds_load_b32 v1, v0 offset:382"), FaultKind::LdsBounds(509));
    assert_eq!(fault("scratch_load_b64 v[1:2], off, off offset:12"), FaultKind::ScratchBounds(12));
    assert_eq!(fault("ds_add_u32 v0, v0"), FaultKind::Misaligned(1));
    assert_eq!(fault("s_branch -1"), FaultKind::StepBudget);
    assert!(matches!(fault("s_branch -9"), FaultKind::WildAddress { .. }));
    assert!(matches!(fault(".long 0xffffffff"), FaultKind::Decode(_)));
    assert!(matches!(fault("v_cvt_pk_u8_f32 v1, v0, 0, 0"), FaultKind::Unimplemented(_)));
    assert!(matches!(run_with("", |kernel| kernel.workgroup_size[1] = 9).unwrap_err().kind, FaultKind::Launch(_)));
    let constant_data = "s_getpc_b64 s[8:9]; !s_sext_i32_i16 s9, s9; s_load_b32 s10, s[8:9], 0";
    assert!(matches!(without_the_fix(constant_data), FaultKind::WildAddress { .. }));
}

#[test]
fn a_fault_names_its_instruction() {
    assert_eq!(
        run("s_nop 0; s_load_b64 s[8:9], s[4:5], 252").unwrap_err().to_string(),
        "at 0x4, `s_load_b64 s[8:9], s[4:5], 0xfc`: address 0x1200000100 is wild (offset 256 of data, which has 256 bytes) \
         (workgroup [0, 0, 0], wave 0)"
    );
}

#[test]
fn clauses_and_barriers() {
    let load = |vgpr| format!("buffer_load_b32 v{vgpr}, off, s[0:3], null");
    let mixed = format!("s_clause 1; {}; !{}; buffer_store_b32 v0, off, s[0:3], null", load(1), load(2));
    assert!(matches!(without_the_fix(&mixed), FaultKind::Clause(_)));
    assert!(matches!(
        without_the_fix(&format!("s_clause 1; !{}; s_delay_alu 1; {}", load(1), load(2))),
        FaultKind::Clause(_)
    ));
    assert!(matches!(without_the_fix("!s_barrier_signal -1; s_barrier_wait -1"), FaultKind::Barrier(_)));
    assert!(matches!(without_the_fix("s_barrier_signal -1; !s_barrier_wait -1"), FaultKind::Barrier(_)));
    let exchange =
        "v_lshlrev_b32 v1, 2, v0; ds_store_b32 v1, v0; !s_wait_dscnt 0; s_barrier_signal -1; s_barrier_wait -1
        v_xor_b32 v1, 256, v1; ds_load_b32 v2, v1";
    assert!(matches!(without_the_fix(exchange), FaultKind::UnreleasedLds(_)));
    assert!(run(&exchange.replace("s_wait_dscnt 0", "s_wait_alu 0xffe3")).is_ok());
    let early_end = "s_bitcmp1_b32 ttmp8, 25; s_cbranch_scc1 2; s_barrier_signal -1; s_barrier_wait -1";
    assert!(run(early_end).is_ok());
}

#[test]
fn x_must_not_write_a_source_of_y() {
    let fault = run_with("v_dual_mov_b32 v0, 1 :: v_dual_mov_b32 v1, v0", |kernel| kernel.wave_size = 32).unwrap_err();
    assert_eq!(fault.kind, rdnac_isa::Error::DualDependence.into());
}

#[test]
fn modes_and_modifiers() {
    let cases = [
        ("v_mul_f32_e64 v1, 1, 1.0", 0),
        ("s_denorm_mode 15; v_mul_f32_e64 v1, 1, 1.0", 1),
        ("s_denorm_mode 15; v_mul_f32_e64 v1, 1, 1.0 mul:2", 0),
        ("s_denorm_mode 15; v_rcp_f32 v1, 0x7f000000", 0),
        ("s_round_mode 3; v_add_f32_e64 v1, 1.0, -1e-30", 0x3f7f_ffff),
        ("v_add_f32_e64 v1, neg(0), neg(0) div:2", 0),
        ("v_sqrt_f32 v1, -1.0", 0x7fc0_0000),
        ("v_sqrt_f32_e64 v1, -1.0 clamp", 0),
        ("v_sin_f32 v1, 1000.25", 1f32.to_bits()),
        ("v_fract_f32 v1, -1e-30", 0x3f7f_ffff),
        ("v_cvt_pk_rtz_f16_f32_e64 v1, 1e9, -1.0", 0xbc00_7bff),
        ("v_cvt_pk_norm_i16_f32 v1, -2.0, 0.5", 0x4000_8001),
        ("v_mov_b32 v2, 7; v_swap_b32 v2, v1", 7),
        ("v_mov_b32 v1, 0x10002; v_swap_b16 v1.h, v1.l", 0x2_0001),
        // The offset wraps at 32 bits.
        ("v_mov_b32 v1, -4; buffer_load_b32 v1, v1, s[0:3], null offen offset:12; s_wait_loadcnt 0", 2),
    ];
    for (source, expected) in cases {
        assert_eq!(result(source), [expected; 64], "{source}");
    }
}
