//! The solver's terms and `Bits` must give every opcode the same meaning.

use super::terms::{Precision, Terms};
use super::{Answer, Solver};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rayon::prelude::*;
use rdnac_nir::Op;
use rdnac_nir::op::{Bits, Kind, Props, Scalar, Type, meaning};
use std::time::Duration;

const CASES: usize = 6;

fn widths(of: Type) -> Vec<u8> {
    match of.bits {
        Some(bits) => vec![bits],
        None if of.kind == Kind::Float => vec![16, 32, 64],
        None => vec![8, 16, 32, 64],
    }
}

fn value(kind: Kind, width: u8) -> BoxedStrategy<Bits> {
    let bits = move |value: u64| Bits::new(width, value);
    let any_bits = any::<u64>().prop_map(bits);
    if kind != Kind::Float {
        let near_top = (0..2u64).prop_map(move |below| bits((1 << (width - 1)) - below));
        return prop_oneof![any_bits, (-2..34i64).prop_map(move |small| bits(small as u64)), near_top].boxed();
    }
    let float = move |value: f64| Bits::from_f64(width, value);
    let edges =
        vec![0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 128.0, -128.0, 65520.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    prop_oneof![
        2 => any_bits,
        3 => prop::sample::select(edges).prop_map(float),
        2 => (-300.0..300.0).prop_map(float),
        1 => (0..1024u64).prop_map(bits),
    ]
    .boxed()
}

/// Asks whether the terms could give another result than `Bits`, or a fact about them could be false.
fn check(solver: &mut Solver, op: Op, bits: u8, cases: &[Vec<Bits>], precision: Precision) {
    use Op::*;
    // The solver does not know these functions, so all it can say is that the right result is possible.
    let is_unknown = matches!(op, Frsq | Fexp2 | Flog2 | Fpow | Fsin | Fcos | FsinAmd | FcosAmd | FrexpSig | FrexpExp);
    let terms = Terms::new(if is_unknown { Precision::Abstract } else { precision }, true);
    let inputs = cases.iter().map(|srcs| srcs.iter().map(|src| terms.input(src.width)).collect_vec()).collect_vec();
    let truth = terms.constant(Bits::new(1, 1));
    let (mut given, mut agrees) = (truth, truth);
    for (srcs, inputs) in cases.iter().zip(&inputs) {
        given = inputs.iter().zip(srcs).fold(given, |all, (input, &src)| all & input.equals(terms.constant(src)));
        agrees = agrees & meaning(op, bits, inputs).equals(terms.constant(meaning(op, bits, srcs)));
    }
    agrees = agrees & terms.take_facts();
    let answer = solver.check(&terms, given & if is_unknown { agrees } else { !agrees });
    let expected = if is_unknown { Answer::Found(cases.concat()) } else { Answer::Impossible };
    assert_eq!(answer, expected, "{op:?}@{bits} ({precision:?}) on {cases:x?}; {:?}", solver.error);
}

#[test]
fn terms_and_numbers_agree_on_every_opcode() {
    Op::ALL.par_iter().filter(|op| op.is(Props::ALU) && !op.is(Props::REDUCTION)).for_each(|&op| {
        let (mut solver, mut runner) = (Solver::new(Duration::from_secs(120)), TestRunner::deterministic());
        let info = op.info();
        for width in widths(*info.inputs.iter().find(|input| input.bits.is_none()).unwrap_or(&info.output)) {
            let operands = info.inputs.iter().map(|input| value(input.kind, input.bits.unwrap_or(width))).collect_vec();
            let is_free = op.is(Props::CONVERSION) && op.info().inputs[0].bits.is_none();
            for bits in if is_free { widths(info.output) } else { vec![info.output.bits.unwrap_or(width)] } {
                for precision in [Precision::Exact, Precision::Interpreted] {
                    let cases = (0..CASES).map(|_| operands.new_tree(&mut runner).unwrap().current()).collect_vec();
                    check(&mut solver, op, bits, &cases, precision);
                }
            }
        }
    });
}
