//! LLVM agrees with our listings and our ELF files, and the statistics agree with the listings.

mod common;

use common::{Folder, in_repository, statistic};
use object::{Object, ObjectSection};

fn section(elf: &[u8], name: &str) -> Vec<u8> {
    let file = object::File::parse(elf).expect("an ELF");
    file.section_by_name(name).and_then(|section| section.data().ok()).expect("the section").to_vec()
}

/// Compiles a shader, checks that its listing assembles to its ELF's code and that `stats` finds the same statistics
/// in both, and returns the listing.
fn listing(folder: &Folder, shader: &str, options: &[&str]) -> String {
    let listing = folder.rdnac(&[&["compile", shader], options].concat()).ok();
    folder.rdnac(&[&["compile", shader, "--emit", "elf", "-o", "ours.elf"], options].concat()).ok();
    folder.write("listing.s", &listing);
    let flags = listing.lines().next().and_then(|line| line.strip_prefix("; ")).expect("the flags").split(' ');
    folder.run("llvm-mc-22", &flags.chain(["-filetype=obj", "-o", "theirs.elf", "listing.s"]).collect::<Vec<_>>()).ok();
    assert!(
        section(&folder.read("ours.elf"), ".text") == section(&folder.read("theirs.elf"), ".text"),
        "{shader} {options:?}"
    );
    for report in ["listing.s", "ours.elf"].map(|file| folder.rdnac(&["stats", file]).ok()) {
        let (_, statistics) = report.split_once('\n').expect("a heading");
        assert!(
            listing.ends_with(statistics) && statistics.starts_with("; MaxWaves"),
            "{shader} {options:?}: {report}"
        );
    }
    listing
}

fn instructions(listing: &str) -> impl Iterator<Item = &str> {
    listing
        .lines()
        .filter_map(|line| line.strip_prefix('\t'))
        .filter(|line| !line.starts_with("s_nop"))
        .take_while(|line| !line.starts_with(".fill"))
}

#[test]
fn every_shader_assembles_to_our_bytes_and_counts_as_listed() {
    let folder = Folder::new();
    let shaders = ["tests/shaders", "examples/shaders"]
        .into_iter()
        .flat_map(|path| std::fs::read_dir(in_repository(path)).expect("a folder"));
    let shaders: Vec<String> = shaders.map(|entry| entry.expect("a file").path().display().to_string()).collect();
    let variants = [&[][..], &["--wave", "32"], &["--no-opt", "--robust", "--target", "gfx1200"], &["--exact"]];
    for (shader, options) in itertools::iproduct!(&shaders, variants) {
        let listing = listing(&folder, shader, options);
        let count = |prefixes: &[&str]| {
            instructions(&listing).filter(|line| prefixes.iter().any(|prefix| line.starts_with(prefix))).count() as u64
        };
        assert_eq!(count(&[""]), statistic(&listing, "Instrs"), "{shader}");
        assert_eq!(count(&["v_", ".long"]), statistic(&listing, "VALU"), "{shader}");
        assert_eq!(count(&["v_dual", ".long"]), statistic(&listing, "VOPD"), "{shader}");
        let accesses = ["buffer_", "image_", "global_load", "global_store", "global_atomic", "scratch_"];
        assert_eq!(count(&accesses), statistic(&listing, "VMEM"), "{shader}");
        assert_eq!(count(&["s_load", "s_buffer_load"]), statistic(&listing, "SMEM"), "{shader}");
        assert_eq!(count(&["s_branch", "s_cbranch"]), statistic(&listing, "Branches"), "{shader}");
    }
}

#[test]
fn objdump_reads_the_elf_and_the_note_says_how_to_launch_it() {
    let folder = Folder::new();
    folder
        .rdnac(&[
            "compile",
            &in_repository("examples/shaders/blur.comp.spv"),
            "--wave=32",
            "--emit=elf",
            "-o",
            "blur.elf",
        ])
        .ok();
    let disassembly = folder.run("llvm-objdump-22", &["-d", "blur.elf"]).ok();
    assert!(
        disassembly.contains("elf64-amdgpu")
            && disassembly.contains("s_barrier_signal")
            && !disassembly.contains(".long"),
        "{disassembly}"
    );

    let note = section(&folder.read("blur.elf"), ".note.rdnac");
    let length = u32::from_le_bytes(note[4..8].try_into().expect("a word")) as usize;
    let launch: rdnac::Launch = serde_json::from_slice(&note[20..20 + length]).expect("a launch description");
    assert_eq!(
        (launch.wave_size, launch.workgroup_size, launch.lds_bytes, launch.bindings.len()),
        (32, [64, 1, 1], 68 * 16, 2)
    );
}

#[test]
fn branches_reach_across_more_code_than_their_field_spans() {
    let folder = Folder::new();
    let steps: String = (0..12_000u32).map(|i| format!("x = x * x + {}u;\n", 1000 + i)).collect();
    let body = format!(
        "uint x = v[gl_LocalInvocationIndex]; for (uint i = 0u; i < v[64]; i++) {{ {steps} }} v[gl_LocalInvocationIndex] = x;"
    );
    folder.write("long.comp", format!("#version 450\nlayout(local_size_x = 64) in; layout(binding = 0) buffer B {{ uint v[]; }};\nvoid main() {{ {body} }}"));
    let listing = listing(&folder, "long.comp", &[]);
    assert!(statistic(&listing, "CodeSize") > 4 << 15 && listing.matches("branch").count() > 4);
}

#[test]
fn wave32_pairs_instructions_unless_that_is_disabled() {
    let (folder, shader) = (Folder::new(), in_repository("tests/shaders/library.comp"));
    assert!(statistic(&listing(&folder, &shader, &[]), "VOPD") > 20);
    assert_eq!(statistic(&listing(&folder, &shader, &["--disable", "isel_vopd"]), "VOPD"), 0);
}

#[test]
fn byte_addressed_words_are_loaded_together() {
    let (folder, shader) = (Folder::new(), in_repository("tests/shaders/records.comp"));
    let loads = |options: &[&str]| statistic(&listing(&folder, &shader, options), "VMEM");
    assert_eq!((loads(&[]), loads(&["--robust"])), (3, 3));
    assert!(loads(&["--disable", "multiple_of_*"]) > 3);
}
