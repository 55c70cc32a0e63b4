//! Passes over loads and stores do their job, and the interpreter gives the same results before and after them.

mod common;

use common::{count, optimize, shader, transformed};
use proptest::prelude::*;
use rdnac_nir::analysis::Analyses;
use rdnac_nir::{Op, Shader};
use rdnac_passes::*;

fn vectorize(shader: &mut Shader, robust: bool) {
    vectorize_memory(shader, &Analyses::new(shader), robust);
}

#[test]
fn neighbouring_accesses_join() {
    let text = transformed(
        "32 %a = @load_ssbo _, %at (base=4)
         32 %b = @load_ssbo _, %at (base=0)
         32x2 %c = @load_ssbo _, %at (base=8)
         @store_ssbo _, %at, %a (base=16)
         @store_ssbo _, %at, %c (base=20)
         @store_ssbo _, %at, %b (base=16)",
        |shader| vectorize(shader, false),
    );
    assert_eq!((count(&text, "load_ssbo"), count(&text, "store_ssbo")), (1, 1), "{text}");
}

#[test]
fn accesses_at_opposite_ends_of_the_address_space_do_not_join() {
    let text = transformed(
        "32 %a = @load_ssbo _, %at
         32 %b = @load_ssbo _, %at (base=4294967292)
         32 %sum = iadd %a, %b
         @store_ssbo _, %at, %sum",
        |shader| vectorize(shader, false),
    );
    assert_eq!(count(&text, "load_ssbo"), 2, "{text}");
}

#[test]
fn accesses_do_not_join_across_a_store_that_may_alias() {
    let text = transformed(
        "32 %a = @load_ssbo _, %at
         32 %other = ior %at, 4:32
         @store_ssbo _, %other, 99:32
         32 %b = @load_ssbo _, %at (base=4)
         32 %sum = iadd %a, %b
         @store_ssbo _, %at, %sum (base=32)",
        |shader| vectorize(shader, false),
    );
    assert_eq!(count(&text, "load_ssbo"), 2, "{text}");
}

#[test]
fn robust_accesses_join_only_if_they_cannot_wrap_apart() {
    for (shift, robust, loads) in [(2, false, 1), (2, true, 2), (3, true, 1)] {
        let body = format!(
            "32 %index = @load_shared _, %at
             32 %offset = ishl %index, {shift}:32
             32 %a = @load_ssbo _, %offset
             32 %b = @load_ssbo _, %offset (base=4)
             32 %sum = iadd %a, %b
             @store_ssbo _, %at, %sum (base=4096)"
        );
        assert_eq!(count(&transformed(&body, |shader| vectorize(shader, robust)), "load_ssbo"), loads);
    }
}

#[test]
fn a_load_is_read_only_if_nothing_writes_its_kind_of_memory() {
    for (store, is_pure) in [("store_shared", true), ("store_ssbo", false)] {
        let mut shader = shader(&format!("32 %v = @load_ssbo _, %at\n@{store} _, %at, %v"));
        infer_read_only(&mut shader);
        let (_, load) = shader.iter().find(|(_, instr)| instr.op == Op::LoadSsbo).expect("the load stays");
        assert_eq!(load.is_pure(), is_pure, "{shader}");
    }
}

#[test]
fn bytes_at_an_unknown_place_in_their_word_are_loaded_as_words_unless_robust() {
    for (robust, loads) in [(false, 1), (true, 4)] {
        let mut body = String::new();
        for n in 0..4 {
            body += &format!("8 %b{n} = @load_ssbo _, %id (base={n}, align=1) [can_reorder]\n");
            body += &format!("@store_shared _, %at, %b{n} (base={})\n", 8 * n);
        }
        let mut shader = shader(&body);
        join_narrow_accesses(&mut shader, robust);
        optimize(&mut shader);
        assert_eq!(count(&shader.to_string(), "load_ssbo"), loads, "{shader}");
    }
}

#[test]
fn a_load_is_answered_by_an_earlier_access_unless_a_store_may_come_between() {
    const IN_AN_ARM: &str = "1 %c = ult %id, 4:32\nif %c {\n@store_ssbo _, %at, %id (base=4)\n} else {\n}";
    for (between, loads) in [
        ("", 1),
        ("@store_ssbo _, %at, %id (base=4)", 1),
        ("@store_ssbo _, %at, %id (base=8)", 1),
        ("@store_shared _, %id, %id", 1),
        ("32 %near = ior %at, 4:32\n@store_ssbo _, %near, %id", 2),
        (IN_AN_ARM, 2),
    ] {
        let body = format!(
            "32x2 %a = @load_ssbo _, %at
             {between}
             32 %b = @load_ssbo _, %at (base=4)
             32 %sum = iadd %a.x, %b
             @store_ssbo _, %at, %sum (base=32)"
        );
        let text = transformed(&body, |shader| forward_memory(shader, false));
        assert_eq!(count(&text, "load_ssbo"), loads, "{text}");
    }
}

#[test]
fn a_store_goes_if_it_is_overwritten_unseen() {
    for (between, stores) in [
        ("", 1),
        ("@store_ssbo _, %at, %id (base=8)", 2),
        ("32 %near = ior %at, 4:32\n32 %x = @load_ssbo _, %near\n@store_ssbo _, %at, %x (base=12)", 3),
        ("@barrier (execution=workgroup, scope=workgroup, semantics=0)", 2),
        ("1 %c = ult %id, 4:32\nif %c {\n@store_ssbo _, %at, 0:32 (base=4)\n} else {\n}", 3),
    ] {
        let body = format!("@store_ssbo _, %at, %id (base=4)\n{between}\n@store_ssbo _, %at, %at (base=4)");
        let text = transformed(&body, |shader| remove_overwritten_stores(shader, false));
        assert_eq!(count(&text, "store_ssbo"), stores, "{text}");
    }
}

#[test]
fn a_store_goes_if_memory_is_known_to_hold_its_value() {
    for (stored, stores) in [("%x (base=4)", 1), ("%x (base=8)", 2), ("%at (base=4)", 2), ("%x (base=4) [coherent]", 2)]
    {
        let body = format!(
            "@store_ssbo _, %at, %id (base=4)\n32 %x = @load_ssbo _, %at (base=4)\n@store_ssbo _, %at, {stored}"
        );
        let text = transformed(&body, |shader| forward_memory(shader, false));
        assert_eq!(count(&text, "store_ssbo"), stores, "{text}");
    }
}

#[derive(Clone, Debug)]
enum Step {
    /// Of `lanes` words. `address` names one of three that overlap in some invocations.
    Access {
        is_store: bool,
        space: &'static str,
        address: &'static str,
        word: u32,
        lanes: usize,
        pick: prop::sample::Index,
    },
    If(Vec<Step>),
    Twice(Vec<Step>),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (space, address) = (
        prop::sample::select(&["ssbo", "ssbo", "shared"][..]),
        prop::sample::select(&["%at", "%at", "%at", "%near", "%varied"][..]),
    );
    let access = (any::<bool>(), space, address, 0..4u32, 1..4usize, any::<prop::sample::Index>()).prop_map(
        |(is_store, space, address, word, lanes, pick)| Step::Access { is_store, space, address, word, lanes, pick },
    );
    let step = access.prop_recursive(2, 8, 4, |inner| {
        let body = prop::collection::vec(inner.clone(), 1..5);
        prop_oneof![6 => inner, 1 => body.clone().prop_map(Step::If), 1 => body.prop_map(Step::Twice)]
    });
    prop::collection::vec(step, 1..12)
}

/// `values` are those that a store may take.
fn write_steps(steps: &[Step], mut values: Vec<String>, body: &mut Vec<String>) {
    let first_loaded = values.len();
    for step in steps {
        let n = body.len();
        match step {
            Step::Access { is_store: true, space, address, word, lanes, pick } => {
                let data: Vec<_> = values.iter().cycle().skip(pick.index(values.len())).take(*lanes).cloned().collect();
                body.push(format!(
                    "32x{lanes} %d{n} = vec {}\n@store_{space} _, {address}, %d{n} (base={})",
                    data.join(", "),
                    4 * word
                ));
            }
            Step::Access { space, address, word, lanes, .. } => {
                body.push(format!("32x{lanes} %l{n} = @load_{space} _, {address} (base={})", 4 * word));
                values.extend("xyz".chars().take(*lanes).map(|lane| format!("%l{n}.{lane}")));
            }
            Step::If(inside) => {
                body.push(format!("1 %c{n} = ult %id, {}:32\nif %c{n} {{", n % 7 + 1));
                write_steps(inside, values.clone(), body);
                body.push("} else {\n}".into());
            }
            Step::Twice(inside) => {
                body.push(format!("loop %loop{n} {{\n1 %again{n} = phi false, true"));
                write_steps(inside, values.clone(), body);
                body.push(format!("if %again{n} {{\nbreak %loop{n} (edge=0)\n}} else {{\n}}\n}}"));
            }
        }
    }
    // Each loaded word is shown in a place of its own.
    for value in &values[first_loaded..] {
        body.push(format!("@store_ssbo _, %at, {value} (base={})", 1024 * body.len()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_accesses_give_the_same_results_after_every_pass(steps in steps()) {
        let mut body = vec!["32 %near = ior %at, 4:32\n32 %low = iand %id, 4:32\n32 %varied = ixor %at, %low".into()];
        // Every word counts as written, even if the only other store to it goes.
        body.extend((0..8).map(|word| format!("@store_ssbo _, %at, {}:32 (base={}) [volatile]", 100 + word, 4 * word)));
        write_steps(&steps, vec!["%id".into(), "%varied".into()], &mut body);
        transformed(&body.join("\n"), |shader| {
            forward_memory(shader, false);
            remove_overwritten_stores(shader, false);
            optimize(shader);
            vectorize(shader, false);
        });
    }
}
