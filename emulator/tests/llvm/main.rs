//! Kernels compiled by LLVM, run in both wave sizes and compared with plain Rust. None may raise a fault.

mod arithmetic;
#[path = "../common/mod.rs"]
mod common;
mod programs;

use common::{assemble, bytes, halves, llvm, words};
use rdnac_emulator::texture::descriptor::Filter;
use rdnac_emulator::{
    BufferDescriptor, Denormals, Fault, FaultKind, ImageDescriptor, Kernel, Memory, SamplerDescriptor, TexelFormat,
    dispatch,
};
use rdnac_isa::dim;

const GROUP: usize = 128;
const COUNT: usize = 256;

/// One invocation's view of the inputs.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub a: u32,
    pub b: u32,
    pub c: u32,
    pub id: usize,
    pub wave_size: usize,
    /// Every invocation's `a`, then `b`, then `c`.
    pub inputs: &'a [u32],
}

/// A name, LLVM IR that computes `%r` (with `|` for a new line), and the same in Rust.
pub type Case = (&'static str, &'static str, fn(Lane) -> u32);

/// Pairs of awkward values first, then random bits and floats of ordinary size.
fn inputs() -> Vec<u32> {
    const AWKWARD: [u32; 10] =
        [0, 1, !0, 1 << 31, !0 >> 1, 0x7f80_0000, 0x3f80_3c00, 0x0040_8000, 0x7f7f_7bff, 0x0c80_0001];
    let mut state = 1u64;
    let value = |i: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        match (i / COUNT, i % COUNT, (state >> 32) as u32) {
            (0, id @ ..100, _) => AWKWARD[id % 10],
            (1, id @ ..100, _) => AWKWARD[id / 10],
            (_, id, random) if id % 2 == 0 => random,
            (.., random) => (random as i32 as f32 / 1e7).to_bits(),
        }
    };
    (0..3 * COUNT).map(value).collect()
}

/// With `uniform`, each workgroup is one invocation, so that LLVM uses the scalar unit.
fn function(&(name, body, _): &Case, uniform: bool) -> String {
    let id = if uniform { "add i32 %group, 0" } else { "add i32 %first, %local" };
    let mut text = format!(
        "define amdgpu_cs void @{name}(ptr addrspace(4) inreg %in, ptr addrspace(1) inreg %out, <4 x i32> inreg %buffer,
             <8 x i32> inreg %image, <4 x i32> inreg %sampler, <8 x i32> inreg %target, i32 %local) #0 {{
         entry:
         %group = call i32 @llvm.amdgcn.workgroup.id.x()
         %first = mul i32 %group, {GROUP}
         %id = {id}\n"
    );
    for (i, input) in ["a", "b", "c"].into_iter().enumerate() {
        text += &format!(
            "%{input}.index = add i32 %id, {}
             %{input}.at = getelementptr i32, ptr addrspace(4) %in, i32 %{input}.index
             %{input} = load i32, ptr addrspace(4) %{input}.at
             %f{input} = bitcast i32 %{input} to float
             %s{input} = trunc i32 %{input} to i16
             %h{input} = bitcast i16 %s{input} to half
             %p{input} = bitcast i32 %{input} to <2 x i16>
             %l{input} = sext i32 %{input} to i64\n",
            i * COUNT
        );
    }
    // A float result is called %f, and every NaN counts as one.
    let float_result = "%nan = fcmp uno float %f, 0.0 | %bits = bitcast float %f to i32 | %r = select i1 %nan, i32 2143289344, i32 %bits";
    let ending = if body.contains("%f =") { float_result } else { "" };
    text += &format!(
        "{body} | {ending} | %at = getelementptr i32, ptr addrspace(1) %out, i32 %id | store i32 %r, ptr addrspace(1) %at"
    );
    text.replace('|', "\n") + "\nret void\n}\n"
}

fn compile(cases: &[Case], wave_size: u32, uniform: bool) -> String {
    let functions: String = cases.iter().map(|case| function(case, uniform)).collect();
    let module = format!("{functions} attributes #0 = {{ \"amdgpu-flat-work-group-size\"=\"{GROUP},{GROUP}\" }}");
    String::from_utf8(llvm("llc-22", &["-mtriple=amdgcn-amd-amdpal"], wave_size, &module)).unwrap()
}

/// The inputs are also a raw buffer and a 16x16 RGBA8 image. `%target` is a cleared 16x16 R32_UINT image.
fn run(name: &str, listing: &str, code: Vec<u8>, wave_size: u32, uniform: bool) -> Result<Vec<u32>, Fault> {
    let reported = |what: &str| {
        let rest = listing.split_once(&format!("\n{name}:")).unwrap().1.split_once(&format!("; {what}: ")).unwrap().1;
        rest.lines().next().unwrap().parse::<u32>().unwrap()
    };
    let mut memory = Memory::new();
    let input = memory.allocate_in_window("inputs", bytes(&inputs()));
    let [output, target] = ["results", "target"].map(|name| memory.allocate(name, vec![0; 4 * COUNT]));
    let image =
        |address, format| ImageDescriptor { address, ..ImageDescriptor::new(dim::D2, format, [16, 16, 1], 1) }.words();
    let sampler = SamplerDescriptor { mag_filter: Filter::Nearest, ..SamplerDescriptor::default() };
    let user_sgprs = [
        &halves(input)[..],
        &halves(output),
        &BufferDescriptor::raw(input, 12 * COUNT as u32).words(),
        &image(input, TexelFormat::RGBA8_UNORM),
        &sampler.words(),
        &image(target, TexelFormat::R32_UINT),
    ];
    let size = if uniform { 1 } else { GROUP as u32 };
    let kernel = Kernel {
        code: memory.allocate("code", code),
        wave_size,
        vgprs: reported("NumVgprs").max(1),
        sgprs: reported("TotalNumSgprs"),
        scratch_bytes: reported("ScratchSize"),
        lds_bytes: 2048,
        allow_llvm_overlaps: true,
        denormals_f32: Denormals::Keep,
        user_sgprs: user_sgprs.concat(),
        workgroup_size: [size, 1, 1],
        groups: [COUNT as u32 / size, 1, 1],
        ..Kernel::default()
    };
    dispatch(&kernel, &mut memory)?;
    Ok(words(memory.read(output, 4 * COUNT).unwrap()))
}

fn check(cases: &[Case], wave_sizes: &[u32], uniform: bool) {
    let (inputs, mut failures) = (&inputs(), String::new());
    let names: Vec<&str> = cases.iter().map(|case| case.0).collect();
    for &wave_size in wave_sizes {
        let listing = compile(cases, wave_size, uniform);
        for ((name, _, expected), code) in cases.iter().zip(assemble(&listing, wave_size, &names)) {
            let difference = |(id, actual): (usize, u32)| {
                let [a, b, c] = [0, 1, 2].map(|i| inputs[i * COUNT + id]);
                let expected = expected(Lane { a, b, c, id, wave_size: wave_size as usize, inputs });
                (actual != expected)
                    .then(|| format!("{id}: ({a:#x}, {b:#x}, {c:#x}) gave {actual:#x}, not {expected:#x}"))
            };
            let failure = match run(name, &listing, code, wave_size, uniform) {
                Ok(results) => results.into_iter().enumerate().find_map(difference),
                Err(fault) => Some(fault.to_string()),
            };
            failures.extend(failure.map(|failure| format!("{name}, wave{wave_size}: {failure}\n")));
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn vector_arithmetic() {
    check(arithmetic::CASES, &[32, 64], false);
}

#[test]
fn scalar_arithmetic() {
    check(arithmetic::CASES, &[32, 64], true);
}

#[test]
fn control_flow_lanes_and_memory() {
    check(programs::CASES, &[32, 64], false);
}

#[test]
fn matrices() {
    check(&[programs::MATRIX_32], &[32], false);
    check(&[programs::MATRIX_64], &[64], false);
}

#[test]
fn code_without_its_waits_is_caught() {
    let names: Vec<&str> = programs::CASES.iter().map(|case| case.0).collect();
    let listing = compile(programs::CASES, 32, false);
    let caught = |removed: &str, is_expected: fn(&FaultKind) -> bool| {
        let broken: Vec<&str> = listing.lines().filter(|line| !line.contains(removed)).collect();
        let codes = assemble(&broken.join("\n"), 32, &names);
        let faults = names.iter().zip(codes).filter_map(|(name, code)| run(name, &listing, code, 32, false).err());
        faults.filter(|fault| is_expected(&fault.kind)).count()
    };
    assert_eq!(caught("s_wait_loadcnt", |kind| matches!(kind, FaultKind::MissingWait { .. })), names.len());
    assert!(caught("s_wait_alu", |kind| matches!(kind, FaultKind::Hazard(_))) > 0);
    assert_eq!(caught("s_delay_alu", |_| true), 0);
}
