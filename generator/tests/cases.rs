//! Generated cases are valid, repeatable and varied.

use rdnac_amber::toolchain::{self, Language, ShaderStage, SpirvVersion};
use rdnac_generator::{Reference, generate};

#[test]
fn a_seed_decides_its_case() {
    assert_eq!(generate(7), generate(7));
    assert_ne!(generate(7).glsl, generate(8).glsl);
}

#[test]
fn cases_compile() {
    for seed in 0..24 {
        let built = toolchain::build(
            generate(seed).glsl.as_bytes(),
            Language::Glsl(ShaderStage::Compute),
            Some(SpirvVersion::V1_3),
        );
        assert!(built.is_ok(), "seed {seed}: {}", built.unwrap_err());
    }
}

#[test]
fn cases_are_small_and_cover_the_hard_shapes() {
    let shaders: Vec<_> = (0..400).map(|seed| generate(seed).glsl).collect();
    let count = |text| shaders.iter().filter(|glsl| glsl.contains(text)).count();
    let shapes = [
        "continue;",
        "default:",
        "} while",
        "return;",
        "inout ",
        "held",
        "barrier()",
        "atomic",
        "Extended",
        "Record r",
        "int8_t",
        "i16vec",
        "uint64_t",
        "float16_t",
        "float64_t",
        "subgroupClustered",
        "subgroupExclusive",
        "subgroupShuffle",
        "subgroupQuad",
        "subgroupBallotBitCount",
        "rotate",
    ];
    for shape in shapes {
        assert!(count(shape) >= 20, "only {} shaders have '{shape}'", count(shape));
    }
    let with_driver = (0..400).filter(|&seed| generate(seed).reference != Reference::Lockstep).count();
    assert!((320..380).contains(&with_driver), "{with_driver} shaders can be compared with a driver");
    assert!((30..=70).contains(&count("live")), "{} shaders force spills", count("live"));
    assert!(shaders.iter().filter(|glsl| (50..=500).contains(&glsl.lines().count())).count() >= 360);
}
