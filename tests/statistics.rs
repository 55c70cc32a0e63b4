//! `rdnac stats` on other compilers' code. `assembly.rs` tries it on our own.

mod common;

use common::{Folder, Run, statistic};

fn stats(listing: &str, options: &[&str]) -> Run {
    let folder = Folder::new();
    folder.write("a.s", listing);
    folder.rdnac(&[&["stats", "a.s"], options].concat())
}

fn values<const N: usize>(report: &str, names: [&str; N]) -> [u64; N] {
    names.map(|name| statistic(report, name))
}

const SAXPY: &str = "
    s_mov_b32 s4, s0
    s_movk_i32 s5, 0x8000
    s_load_b256 s[4:11], s[4:5], 0x0
    v_lshl_add_u32 v0, ttmp9, 6, v0
    s_delay_alu instid0(VALU_DEP_1)
    v_lshlrev_b32 v0, 2, v0
    s_wait_kmcnt 0
    buffer_load_b32 v1, v0, s[4:7], null offen
    buffer_load_b32 v2, v0, s[8:11], null offen
    s_wait_loadcnt 0
    v_fmac_f32 v2, s1, v1
    buffer_store_b32 v2, v0, s[8:11], null offen
    s_endpgm
";

/// The figures are RADV's for such a shader.
#[test]
fn a_bare_listing_gets_mesas_numbers_however_it_was_saved() {
    let report = stats(SAXPY, &["--wave", "64"]).ok();
    let names = ["Latency", "InvThroughput", "Instrs", "CodeSize", "VALU", "SALU", "VMEM", "VClause", "MaxWaves"];
    assert_eq!(values(&report, names), [688, 43, 13, 84, 3, 2, 3, 3, 32]);
    assert!(!report.contains("Copies") && !report.contains("Hash"), "{report}");

    let folder = Folder::new();
    let windows = format!("\u{feff}{}", SAXPY.replace('\n', "\r\n"));
    folder.write("a.s", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(folder.rdnac(&["stats", "a.s", "--wave", "64"]).ok(), report);
}

/// RADV's dump of a shader with these blocks: the logical and linear predecessors, the kinds, and the code.
fn radv_dump(header: &str, blocks: &[(&str, &str, &str, &str)]) -> String {
    let mut text = format!("== NIR Shader(s)\n{header}\nmax_subgroup_size: 64\nimpl main {{\n}}\n== ACO IR\n");
    for (index, (logical, linear, kinds, _)) in blocks.iter().enumerate() {
        text += &format!("BB{index}\n/* logical preds: {logical}, / linear preds: {linear}, / kind: {kinds}, */\n");
    }
    text += "== Assembly\n";
    blocks.iter().enumerate().for_each(|(index, block)| text += &format!("BB{index}:\n{}\n", block.3));
    text
}

#[test]
fn acos_blocks_are_weighed_by_its_ir() {
    let cycles = "\ts_nop 1 ; bf800001\n\t(then repeated 15 times)";
    let shape = [
        ("", "", "uniform, top-level, loop-preheader", 1.0),
        ("BB0, BB9", "BB0, BB9", "uniform, loop-header", 8.0),
        ("BB1", "BB1", "uniform, break", 4.0),
        ("BB1", "BB1", "branch", 8.0),
        ("BB3", "BB3", "uniform", 6.0),
        ("", "BB3", "uniform", 2.0),
        ("", "BB4, BB5", "invert", 8.0),
        ("BB3", "BB6", "uniform", 6.0),
        ("", "BB6", "uniform", 2.0),
        ("BB4, BB7", "BB7, BB8", "uniform, merge", 8.0),
        ("BB2", "BB2", "uniform, top-level, loop-exit", 1.0),
        ("BB10", "BB10", "uniform", 0.5),
        ("BB10", "BB10", "uniform", 0.5),
        ("BB11, BB12", "BB11, BB12", "uniform, top-level", 1.0),
    ];
    for (index, &(.., weight)) in shape.iter().enumerate() {
        let mut blocks = shape.map(|(logical, linear, kinds, _)| (logical, linear, kinds, ""));
        blocks[index].3 = cycles;
        let report = stats(&radv_dump("", &blocks), &[]).ok();
        assert_eq!(values(&report, ["Latency", "Instrs"]), [(16.0 * weight) as u64, 16], "block {index}");
    }
}

#[test]
fn a_barrier_waits_for_the_other_waves_of_a_simd() {
    let code = "v_mov_b32 v0, 0\n".repeat(9) + "s_barrier_signal -1\ns_barrier_wait -1";
    let latency = |size| {
        let header = format!("workgroup_size: {size}, 1, 1\nshared_size: 4");
        statistic(&stats(&radv_dump(&header, &[("", "", "uniform", &code)]), &[]).ok(), "Latency")
    };
    // Eight waves need the VALU for 72 cycles. This one has signalled after 10, and takes one more to wait.
    assert_eq!((latency(64), latency(1024)), (11, 72));
}

#[test]
fn weights_are_guessed_from_branches_and_padding_is_only_size() {
    let work = "s_nop 1\n".repeat(16);
    let latency = |listing: String| statistic(&stats(&listing, &[]).ok(), "Latency");
    assert_eq!(latency(format!("s_cbranch_execz end\n{work}end: s_endpgm")), 1 + 12 + 1);
    assert_eq!(latency(format!("s_cbranch_scc0 end\n{work}end: s_endpgm")), 1 + 8 + 1);
    assert_eq!(latency(format!("a: s_nop 1\nb: {work}s_cbranch_scc0 b\ns_cbranch_scc0 a")), 8 + 32 * 17 + 8 * 3);
    let report = stats("s_nop 1\n.p2align 6\nagain: s_cbranch_scc0 again\ns_endpgm", &[]).ok();
    assert_eq!(values(&report, ["Instrs", "CodeSize"]), [3, 72]);
}

const KERNELS: &str = r#"
@tile = addrspace(3) global [512 x float] poison
define amdgpu_kernel void @sum(ptr addrspace(1) %data, i32 %count, half %scale) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(3) @tile, i32 %id
  br label %loop
loop:
  %i = phi i32 [ %id, %entry ], [ %next, %loop ]
  %sum = phi double [ 0.0, %entry ], [ %more, %loop ]
  %at = getelementptr half, ptr addrspace(1) %data, i32 %i
  %x = load half, ptr addrspace(1) %at
  %scaled = fdiv half %x, %scale
  %wide = fpext half %scaled to double
  %more = call double @llvm.fma.f64(double %wide, double 1.5, double %sum)
  %next = add i32 %i, 64
  %again = icmp slt i32 %next, %count
  br i1 %again, label %loop, label %end
end:
  %narrow = fptrunc double %more to float
  %old = atomicrmw fadd ptr addrspace(3) %slot, float %narrow seq_cst
  %ratio = fdiv float %old, %narrow
  store float %ratio, ptr addrspace(1) %data
  ret void
}
define amdgpu_kernel void @nothing() {
  ret void
}
"#;

#[test]
fn llvms_listing_object_and_disassembly_agree() {
    let folder = Folder::new();
    folder.write("k.ll", KERNELS);
    for wave in ["32", "64"] {
        let llc = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1201", &format!("-mattr=+wavefrontsize{wave}"), "k.ll"];
        folder.run("llc-22", &llc).ok();
        folder.run("llc-22", &[&llc[..], &["-filetype=obj"]].concat()).ok();
        folder.write("k.txt", folder.run("llvm-objdump-22", &["-d", "k.o"]).ok());
        let [listing, object, disassembly] = ["k.s", "k.o", "k.txt"].map(|file| folder.rdnac(&["stats", file]).ok());
        let names = ["Instrs", "CodeSize", "VALU", "SALU", "VMEM", "Branches", "VGPRs", "Latency", "InvThroughput"];
        for report in [&listing, &object, &disassembly] {
            assert!(report.contains(&format!(": sum, wave{wave}")) && report.contains(": nothing, "), "{report}");
            assert_eq!(values(report, names), values(&listing, names), "{report}");
        }
        let text = String::from_utf8(folder.read("k.s")).expect("text");
        assert!(text.contains(&format!("codeLenInByte = {}", statistic(&listing, "CodeSize"))), "{text}");
        assert_eq!(text.matches("\n\tv_").count() as u64, statistic(&listing, "VALU"));
        assert_eq!([&listing, &object].map(|report| statistic(report, "LDS")), [2048; 2]);
    }
}

#[test]
fn bad_input_is_named() {
    stats("s_nop 0\nv_nonsense v0", &[]).refused(1, &["a.s", "line 2", "v_nonsense"]);
    stats("v_add_f32 v0, v1", &[]).refused(1, &["line 1", "operand is missing"]);
    stats("s_branch nowhere", &[]).refused(1, &["line 1", "`nowhere`"]);
    stats("s_branch 7", &[]).refused(1, &["leads to no instruction"]);
    stats("; a comment", &[]).refused(1, &["no gfx12 code"]);
    stats(".amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"\ns_endpgm", &[]).refused(1, &["gfx1100"]);
    stats("; workgroup_size: 4096, 4096, 4096\ns_endpgm", &[]).refused(1, &["workgroup size"]);
    stats("\x7fELF", &[]).refused(1, &["ELF"]);
    Folder::new().rdnac(&["stats", env!("CARGO_BIN_EXE_rdnac")]).refused(1, &[]);
}

#[test]
fn each_hint_that_the_model_calls_for_is_missed_when_it_goes() {
    let check = |listing: &str| stats(listing, &["--check-hints", "--wave", "32"]);
    let cases = [
        "v_mov_b32 v0, 0\n{s_delay_alu instid0(VALU_DEP_1)|s_delay_alu instid0(VALU_DEP_2)}\nv_not_b32 v1, v0",
        "v_rcp_f32 v0, v0\n{s_delay_alu instid0(TRANS32_DEP_1)|s_delay_alu instid0(VALU_DEP_1)}\nv_not_b32 v1, v0",
        "s_add_f32 s0, s1, s2\n{s_delay_alu instid0(SALU_CYCLE_3)|s_delay_alu instid0(SALU_CYCLE_2)}\ns_not_b32 s1, s0",
        "s_cmp_eq_u32 s0, 0\n{s_delay_alu instid0(SALU_CYCLE_1)|s_delay_alu 0}\ns_cselect_b32 s1, 1, 2",
        "v_mov_b32 v0, 0\n{s_delay_alu 0x91|s_delay_alu 0xa1}\nv_not_b32 v1, v0\nv_not_b32 v2, v1",
        "v_mov_b32 v0, 0\ns_cbranch_scc0 0\n{s_delay_alu instid0(VALU_DEP_1)|s_nop 0}\nv_not_b32 v1, v0",
        "{s_clause 1|s_nop 0}\ns_load_b32 s0, s[2:3], 0\ns_load_b32 s1, s[4:5], 0",
        "{s_clause 2|s_clause 1}\nglobal_load_b32 v1, v0, s[0:1]\nglobal_load_b32 v2, v0, s[2:3]\nglobal_load_b32 v3, v0, s[4:5]",
    ];
    for case in cases {
        let [before, right, wrong, after] = case.split(['{', '|', '}']).collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        check(&[before, right, after].concat()).ok();
        let hint = right.split(' ').next().expect("a mnemonic");
        [wrong, ""].into_iter().for_each(|instead| check(&[before, instead, after].concat()).refused(1, &[hint]));
    }
    for needs_none in [
        "v_cmp_eq_u32 vcc_lo, 0, v0\nv_cndmask_b32 v1, 0, v2, vcc_lo",
        "v_readfirstlane_b32 s0, v0\ns_not_b32 s1, s0",
        "v_mov_b32 v0, 0\nds_store_b32 v3, v4\nv_not_b32 v1, v0",
        "s_buffer_load_b32 s0, s[4:7], 0\ns_buffer_load_b32 s1, s[8:11], 0",
    ] {
        check(needs_none).ok();
    }
}
