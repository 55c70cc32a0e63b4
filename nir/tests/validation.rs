//! Malformed shaders are refused, with the line and the reason.

use rdnac_nir::analysis::Divergence;
use rdnac_nir::{Op, text};

#[test]
fn each_kind_of_fault_is_found() {
    for (body, problem) in [
        ("32 %a = iadd 1:32, 1:16", "widths do not agree"),
        ("32 %a = iadd 1:32", "wrong number of operands"),
        ("32 %a = @load_draw_id\n32 %b = ineg %a.y", "missing lane"),
        ("32 %b = ineg %a\n32 %a = @load_draw_id", "does not dominate"),
        ("if true {\n32 %a = @load_draw_id\n} else {\n}\n32 %b = ineg %a", "does not dominate"),
        ("32 %a = phi 1:32, 2:32", "needs a merge"),
        ("block %b {\n}", "must end in a break"),
        ("block %b {\nbreak %b (edge=1)\n}", "an edge has no break"),
        ("block %b {\nbreak %b\n32 %a = @load_draw_id\n}", "cannot be reached"),
        ("block %b {\nbreak %b\n}\nbreak %b", "outside its target"),
        ("loop %l {", "never closed"),
        ("@close_loop", "names no loop"),
        ("@close_loop (loop=7)", "not defined"),
        ("f2u32 _", "has no result"),
        ("%a = ineg 1:32", "a width and a name"),
        ("@break", "written with braces"),
        ("32 %a = frobnicate 1:32", "unknown opcode"),
    ] {
        let error = text::parse(body).expect_err(body);
        assert!(error.problem.contains(problem) && error.line > 0, "{body}: {error}");
    }
}

#[test]
fn a_uniform_counter_is_divergent_after_a_loop_that_lanes_leave_at_different_times() {
    for (bound, is_divergent) in [("@load_subgroup_invocation", true), ("@load_draw_id", false)] {
        let shader = text::parse(&format!(
            "32 %bound = {bound}
             loop %l {{
                 32 %i = phi 0:32, %next
                 32 %last = @close_loop %i (loop=%l)
                 1 %done = uge %i, %bound
                 if %done {{
                     break %l
                 }} else {{
                 }}
                 32 %next = iadd %i, 1:32
             }}
             32 %after = ineg %last"
        ))
        .expect("it is valid");
        let divergence = Divergence::new(&shader);
        let diverges = |op: Op| shader.iter().any(|(value, instr)| instr.op == op && divergence.is_divergent(value));
        assert_eq!([Op::Phi, Op::Break, Op::Ineg].map(diverges), [false, is_divergent, is_divergent]);
    }
}
