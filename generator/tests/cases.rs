//! Generated cases are valid, repeatable and varied.

use rdnac_amber::toolchain::{self, Language, ShaderStage, SpirvVersion};
use rdnac_generator::generate;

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
            Some(SpirvVersion::V1_0),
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
    ];
    for shape in shapes {
        assert!(count(shape) >= 40, "only {} shaders have '{shape}'", count(shape));
    }
    assert!((30..=70).contains(&count("live")), "{} shaders force spills", count("live"));
    assert!(shaders.iter().filter(|glsl| (50..=400).contains(&glsl.lines().count())).count() >= 360);
}
