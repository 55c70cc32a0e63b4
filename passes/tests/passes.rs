//! Each pass does its job, and the interpreter gives the same results before and after it.

mod common;

use common::{count, optimize, transformed};
use rdnac_nir::analysis::Analyses;
use rdnac_passes::*;
use rdnac_rules::{Phase, TargetOptions};

#[test]
fn constants_fold_and_equal_values_merge() {
    let text = transformed(
        "32 %a = imul 6:32, 7:32
         32 %b = ixor %id, %a
         32 %c = ixor %a, %id
         32 %d = imul %b, %c
         @store_ssbo _, %at, %d",
        optimize,
    );
    assert_eq!((count(&text, "ixor"), count(&text, "imul")), (1, 1), "{text}");
    assert!(text.contains("42:32"), "{text}");
}

#[test]
fn equal_phis_merge_only_at_one_merge() {
    let choice = |n: u32| {
        format!(
            "1 %c{n} = ult %id, {n}:32
             if %c{n} {{
                 @store_ssbo _, %at, %id (base=16)
             }} else {{
             }}
             32 %a{n} = phi %id, 9:32
             32 %b{n} = phi %id, 9:32
             32 %sum{n} = imul %a{n}, %b{n}
             @store_ssbo _, %at, %sum{n} (base={})\n",
            4 * n
        )
    };
    let text = transformed(&(choice(2) + &choice(5)), optimize);
    assert_eq!(count(&text, "phi"), 2, "{text}");
}

#[test]
fn a_value_from_one_arm_is_not_reused_after_it() {
    let text = transformed(
        "1 %c = ult %id, 3:32
         if %c {
             32 %a = imul %id, %id
             @store_ssbo _, %at, %a
         } else {
         }
         32 %b = imul %id, %id
         @store_ssbo _, %at, %b (base=4)",
        optimize,
    );
    assert_eq!(count(&text, "imul"), 2, "{text}");
}

#[test]
fn dead_values_and_dead_loops_go() {
    let text = transformed(
        "loop %l {
             32 %i = phi 0:32, %next
             32 %next = iadd %i, 1:32
             1 %done = uge %i, %id
             if %done {
                 break %l (edge=0)
             } else {
             }
         }
         @store_ssbo _, %at, %id",
        remove_dead_code,
    );
    assert_eq!(count(&text, "loop") + count(&text, "iadd"), 0, "{text}");
}

#[test]
fn what_only_a_back_edge_reads_stays_if_its_phi_does() {
    let text = transformed(
        "loop %l {
             32 %i = phi 0:32, %next
             32 %oldest = phi 0:32, %older
             32 %older = phi 1:32, %chosen
             32 %unread = phi 2:32, %doubled
             1 %done = uge %i, %id
             if %done {
                 break %l (edge=0)
             } else {
             }
             1 %is_early = ult %i, 2:32
             if %is_early {
                 32 %square = imul %older, %older
             } else {
             }
             32 %chosen = phi %square, %i
             32 %doubled = ishl %unread, 1:32
             32 %next = iadd %i, 1:32
         }
         @store_ssbo _, %at, %oldest",
        remove_dead_code,
    );
    assert_eq!(["phi", "imul", "if ", "ishl"].map(|word| count(&text, word)), [4, 1, 2, 1], "{text}");
}

#[test]
fn a_cheap_branch_becomes_a_select_and_a_store_keeps_its_branch() {
    let body = |extra: &str| {
        format!(
            "1 %c = ult %id, 3:32
             if %c {{
                 32 %a = imul %id, %id
                 {extra}
             }} else {{
                 32 %b = ixor %id, 5:32
             }}
             32 %r = phi %a, %b
             @store_ssbo _, %at, %r"
        )
    };
    let text = transformed(&body(""), optimize);
    assert_eq!((count(&text, "if "), count(&text, "bcsel")), (0, 1), "{text}");
    assert_eq!(count(&transformed(&body("@store_ssbo _, %at, %a (base=4)"), optimize), "if "), 1);
}

#[test]
fn a_constant_branch_takes_its_break_and_its_phi_operand_with_it() {
    let text = transformed(
        "block %b {
             if false {
                 break %b (edge=0)
             } else {
             }
             break %b (edge=1)
         }
         32 %r = phi 1:32, %id
         @store_ssbo _, %at, %r",
        optimize,
    );
    assert_eq!(count(&text, "block") + count(&text, "phi") + count(&text, "if "), 0, "{text}");
}

#[test]
fn vectors_become_scalars() {
    let text = transformed(
        "32x3 %v = @load_ssbo _, %at
         32x3 %w = iadd %v.zyx, %id.xxx
         @store_ssbo _, %at, %w",
        scalarize,
    );
    assert_eq!(count(&text, "iadd"), 3, "{text}");
}

#[test]
fn early_exits_become_nesting() {
    let text = transformed(
        "block %b {
             1 %c = ult %id, 2:32
             if %c {
                 @store_ssbo _, %at, 1:32
                 break %b (edge=0)
             } else {
             }
             1 %d = ult %id, 5:32
             if %d {
             } else {
                 break %b (edge=1)
             }
             @store_ssbo _, %at, 2:32
             break %b (edge=2)
         }
         @store_ssbo _, %at, 3:32 (base=4)",
        blocks_to_ifs,
    );
    assert_eq!(count(&text, "block") + count(&text, "break"), 0, "{text}");
}

const SUM_IN_A_LOCAL: &str = "local 1 x 32
    @store_local 0:32, 0:32 (local=0)
    loop %l {
        32 %i = phi 0:32, %next
        1 %done = uge %i, BOUND
        if %done {
            break %l (edge=0)
        } else {
        }
        32 %old = @load_local 0:32 (local=0)
        32 %term = imul %i, %id
        32 %new = iadd %old, %term
        @store_local 0:32, %new (local=0)
        32 %next = iadd %i, 1:32
    }
    32 %sum = @load_local 0:32 (local=0)
    @store_ssbo _, %at, %sum
    @store_ssbo _, %at, %i (base=4)";

#[test]
fn locals_become_phis() {
    let text = transformed(&SUM_IN_A_LOCAL.replace("BOUND", "%id"), |shader| assert!(promote_locals(shader)));
    assert_eq!((count(&text, "_local "), count(&text, "phi")), (0, 2), "{text}");
}

#[test]
fn a_counted_loop_is_unrolled_and_another_is_not() {
    for (bound, loops) in [("5:32", 0), ("0:32", 0), ("%id", 1), ("1000:32", 1)] {
        let text = transformed(&SUM_IN_A_LOCAL.replace("BOUND", bound), |shader| {
            promote_locals(shader);
            optimize(shader);
            unroll_loops(shader);
            optimize(shader);
        });
        assert_eq!(count(&text, "loop"), loops, "{bound}: {text}");
    }
}

#[test]
fn a_value_that_outlives_its_loop_is_closed() {
    let text = transformed(&SUM_IN_A_LOCAL.replace("BOUND", "%id"), |shader| assert!(close_loops(shader)));
    assert_eq!(count(&text, "close_loop"), 1, "{text}");
}

#[test]
fn an_indexed_local_goes_to_selects_scratch_or_a_table() {
    for (elements, first, expected) in
        [(8, "%id", "bcsel"), (100, "%id", "load_scratch"), (100, "9:32", "load_constant")]
    {
        let stores: String = (1..8).map(|i| format!("@store_local 0:32, {}:32 (local=0, base={i})\n", i * i)).collect();
        let body = format!(
            "local {elements} x 32
             @store_local 0:32, {first} (local=0)
             {stores}
             32 %v = @load_local %id (local=0, stride=1, count={elements})
             @store_ssbo _, %at, %v"
        );
        let text = transformed(&body, |shader| {
            lower_locals(shader);
            promote_locals(shader);
        });
        assert!(text.contains(expected) && !text.contains("_local "), "{text}");
    }
}

#[test]
fn work_sinks_into_the_arm_that_needs_it_but_not_into_a_loop() {
    let text = transformed(
        "32 %once = imul %id, 3:32
         32 %often = ixor %id, 9:32
         1 %c = ult %id, 4:32
         if %c {
             @store_ssbo _, %at, %once
         } else {
         }
         loop %l {
             @store_ssbo _, %at, %often (base=4)
             if true {
                 break %l (edge=0)
             } else {
             }
         }",
        |shader| move_code(shader, &mut Analyses::new(shader)),
    );
    assert!(text.find("if ") < text.find("imul") && text.find("ixor") < text.find("loop"), "{text}");
}

#[test]
fn reads_of_one_input_meet_at_the_top() {
    let body = "1 %c = ult %id, 4:32
         if %c {
             32 %a = @load_subgroup_invocation
             @store_ssbo _, %at, %a
         } else {
             32 %b = @load_subgroup_invocation
             @store_ssbo _, %at, %b (base=4)
         }";
    let text = transformed(body, |shader| {
        hoist_inputs(shader, true);
        optimize(shader);
    });
    assert_eq!(count(&text, "load_subgroup_invocation"), 1, "{text}");
}

#[test]
fn a_varying_descriptor_gets_a_loop_and_a_uniform_one_does_not() {
    for (index, loops) in [("%id", 1), ("2:32", 0)] {
        let body = format!(
            "32 %buffer = @descriptor {index}
             32 %v = @load_ssbo %buffer, %at [non_uniform]
             @store_ssbo _, %at, %v"
        );
        assert_eq!(count(&transformed(&body, lower_non_uniform), "loop %"), loops);
    }
}

#[test]
fn invariance_spreads_to_what_an_invariant_output_is_made_from() {
    let mut shader = common::shader(
        "32 %a = u2f32 %id
         32 %b = fmul %a, %a
         32 %c = fadd %a, %a
         @store_output %b (slot=32) [invariant]
         @store_output %c (slot=0)",
    );
    propagate_invariance(&mut shader);
    let marked = |op: &str| shader.to_string().lines().any(|line| line.contains(op) && line.contains("invariant"));
    assert!(marked("fmul") && marked("u2f") && !marked("fadd"), "{shader}");
}

#[test]
fn work_that_no_iteration_changes_leaves_its_loop() {
    let text = transformed(
        "loop %l {
             32 %i = phi 0:32, %next
             32 %same = imul %id, %id
             32 %sum = iadd %same, %i
             @store_ssbo _, %at, %sum
             32 %next = iadd %i, 1:32
             1 %done = ult %id, %next
             if %done {
                 break %l (edge=0)
             } else {
             }
         }",
        |shader| move_code(shader, &mut Analyses::new(shader)),
    );
    assert!(text.find("imul") < text.find("loop") && text.find("loop") < text.find("iadd"), "{text}");
}

#[test]
fn equal_work_from_two_arms_leaves_a_loop_once() {
    let arm = |n: u32| {
        format!(
            "32 %a{n} = imul %id, %id\n32 %b{n} = ixor %a{n}, %at\n32 %c{n} = iadd %b{n}, %i\n@store_ssbo _, %at, %c{n} (base={n})"
        )
    };
    let body = format!(
        "loop %l {{
             32 %i = phi 0:32, %next
             1 %done = uge %i, %id
             if %done {{
                 break %l (edge=0)
             }} else {{
             }}
             1 %is_early = ult %i, 2:32
             if %is_early {{\n{}\n}} else {{\n{}\n}}
             32 %next = iadd %i, 1:32
         }}",
        arm(0),
        arm(4)
    );
    let text = transformed(&body, |shader| move_code(shader, &mut Analyses::new(shader)));
    assert_eq!((count(&text, "imul"), count(&text, "ixor")), (1, 1), "{text}");
}

#[test]
fn what_two_arms_compute_alike_is_computed_before_both() {
    let arm = |n: u32| {
        format!(
            "1 %c{n} = ult %id, {n}:32\nif %c{n} {{\n32 %a{n} = imul %id, %id\n@store_ssbo _, %at, %a{n} (base={n})\n}} else {{\n}}\n"
        )
    };
    let text = transformed(&(arm(4) + &arm(8)), |shader| move_code(shader, &mut Analyses::new(shader)));
    assert!(count(&text, "imul") == 1 && text.find("imul") < text.find("if "), "{text}");
}

#[test]
fn products_share_their_common_factors_unless_they_are_exact() {
    for (flags, products) in [("", 4), ("[no_transform]", 6)] {
        let mut body = String::from("32 %s = u2f %id\n32 %t = u2f %at\n");
        for n in 0..3 {
            body += &format!(
                "32 %word{n} = iadd %id, {}:32
                 32 %x{n} = u2f %word{n}
                 32 %a{n} = fmul %x{n}, %s {flags}
                 32 %b{n} = fmul %a{n}, %t {flags}
                 @store_ssbo _, %at, %b{n} (base={})\n",
                n + 1,
                4 * n
            );
        }
        let text = transformed(&body, |shader| {
            reassociate(shader, &Analyses::new(shader));
            optimize(shader);
        });
        assert_eq!(count(&text, "fmul"), products, "{text}");
    }
}

#[test]
fn negating_a_long_sum_does_not_rewrite_all_of_it() {
    let sums: String = (0..200).map(|n| format!("32 %s{} = fadd %s{n}, %s0\n", n + 1)).collect();
    let mut shader = common::shader(&format!("32 %s0 = u2f %id\n{sums}32 %v = fneg %s200\n@store_ssbo _, %at, %v"));
    let fired = common::apply(&mut shader, &common::built_in(TargetOptions::all()), Phase::Late);
    assert_eq!(fired, ["fneg_into_fadd"]);
}

#[test]
fn an_if_that_holds_only_another_joins_it() {
    let text = transformed(
        "1 %a = ult %id, 6:32
         if %a {
             32 %bit = iand %id, 1:32
             1 %b = ieq %bit, 0:32
             if %b {
                 @store_ssbo _, %at, %id
             } else {
             }
         } else {
         }",
        optimize,
    );
    assert_eq!(count(&text, "if "), 1, "{text}");
}
