//! What the analyses claim of random expressions is true of their values, and the text form reads back.

use proptest::prelude::*;
use rdnac_nir::analysis::{float_range, known_bits};
use rdnac_nir::op::{Bits, Kind, Props, evaluate, is_defined};
use rdnac_nir::{Builder, Info, Instr, Op, Shader, Src, text, validate};

/// An opcode, and a choice for each operand among the values so far.
type Step = (prop::sample::Index, [prop::sample::Index; 4]);

fn word() -> impl Strategy<Value = u32> {
    let floats = prop::sample::select(
        &[0.0, -0.0, 0.5, 1.0, -1.0, 2.5, 1e-40, 1e-20, 3e38, -3e38, f32::INFINITY, f32::NEG_INFINITY, f32::NAN][..],
    );
    prop_oneof![any::<u32>(), 0..40u32, (0..32u32).prop_map(|shift| 3 << shift), floats.prop_map(f32::to_bits)]
}

/// A shader of 32-bit operations on unknown inputs and constants, and what each value is for these inputs.
fn build(inputs: &[u32], constants: &[u32], steps: &[Step], floats: bool) -> (Shader, Vec<(Src, Bits)>) {
    let is_word = |ty: &rdnac_nir::op::Type| ty.bits.is_none_or(|bits| bits == 32) && ty.kind != Kind::Bool;
    let fits = |op: &Op| {
        op.is(Props::ALU)
            && !op.is(Props::REDUCTION)
            && op.info().is_float() == floats
            && op.info().inputs.iter().all(is_word)
            && is_word(&op.info().output)
    };
    let ops: Vec<Op> = Op::ALL.iter().copied().filter(fits).collect();
    let mut shader = Shader::new(Info::default());
    let mut b = Builder::new(&mut shader);
    let mut values = vec![];
    for &input in inputs {
        values.push((b.emit(Instr::new(Op::BaseVertex, 32, 1), &[]), Bits::new(32, input.into())));
    }
    values.extend(constants.iter().map(|&constant| (b.u32(constant), Bits::new(32, constant.into()))));
    for (op, choices) in steps {
        let op = *op.get(&ops);
        let (srcs, operands): (Vec<Src>, Vec<Bits>) =
            choices[..op.info().inputs.len()].iter().map(|choice| *choice.get(&values)).unzip();
        if is_defined(op, &operands).is_none_or(|defined| defined.value != 0) {
            values.push((b.emit(Instr::new(op, 32, 1), &srcs), evaluate(op, 32, &operands, &Info::default())));
        }
    }
    (shader, values)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn known_bits_hold(inputs in [word(), word()], constants in [word(), word(), word()], steps in prop::collection::vec(any::<Step>(), 1..16)) {
        let (shader, values) = build(&inputs, &constants, &steps, false);
        for (src, actual) in values {
            let facts = known_bits(&shader, src);
            prop_assert!(actual.value <= facts.max && actual.value.trailing_zeros() >= facts.low_zeros.into(), "{src:?} is {actual:?}, not {facts:?}\n{shader}");
        }
    }

    #[test]
    fn float_ranges_hold(inputs in [word(), word()], constants in [word(), word(), word()], steps in prop::collection::vec(any::<Step>(), 1..16)) {
        let (shader, values) = build(&inputs, &constants, &steps, true);
        for (src, actual) in values {
            let (range, number) = (float_range(&shader, src), actual.to_f64());
            let holds = if number.is_nan() { range.maybe_nan } else { (range.min..=range.max).contains(&number) && (!range.integral || number.floor() == number) };
            prop_assert!(holds, "{src:?} is {number}, not {range:?}\n{shader}");
        }
    }

    #[test]
    fn text_reads_back(constants in [word(), word(), word()], steps in prop::collection::vec(any::<Step>(), 1..8), floats: bool) {
        let (shader, _) = build(&[0], &constants, &steps, floats);
        prop_assert!(validate(&shader).is_ok());
        let printed = shader.to_string();
        prop_assert_eq!(text::parse(&printed).map(|parsed| parsed.to_string()).map_err(|error| error.to_string()), Ok(printed));
    }
}
