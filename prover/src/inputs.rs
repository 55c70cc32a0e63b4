//! The inputs on which a rule is tested.

use crate::program::{Action, Program};
use crate::tolerance::moderate_exponent;
use fastrand::Rng;
use itertools::Itertools;
use rdnac_nir::op::{Bits, Scalar};

/// How often a value is drawn again when it fails its variable's conditions.
const RETRIES: usize = 24;

/// The values worth trying for one input.
struct Pool {
    width: u8,
    is_float: bool,
    /// Where most wrong rules fail.
    corners: Vec<Bits>,
    /// The corners, other edge values, and values near the rule's literals.
    edges: Vec<Bits>,
}

pub struct Inputs<'a> {
    program: &'a Program,
    pools: Vec<Pool>,
    random: Rng,
    /// An input that met the rule's conditions. Changing one value of it is the likeliest way to meet them again.
    accepted: Vec<Bits>,
}

/// Each input with a list of choices takes one digit of `index`.
fn nth_combination<'a>(mut index: u64, lists: impl Iterator<Item = &'a Vec<Bits>>, values: &mut Vec<Bits>) {
    values.extend(lists.map(|list| {
        let value = list[(index % list.len() as u64) as usize];
        index /= list.len() as u64;
        value
    }));
}

/// How many inputs there are in all.
pub fn count(program: &Program) -> Option<u64> {
    1u64.checked_shl((0..program.inputs.len()).map(|input| u32::from(program.input_width(input))).sum())
}

/// The input with this number, of all [`count`].
pub fn nth(program: &Program, mut index: u64, values: &mut Vec<Bits>) {
    values.clear();
    for input in 0..program.inputs.len() {
        values.push(Bits::new(program.input_width(input), index));
        index >>= program.input_width(input);
    }
}

fn meets_conditions(program: &Program, input: usize, value: Bits) -> bool {
    program.assumptions_on(input).all(|assumption| assumption.holds_of(value).value != 0)
}

impl Pool {
    fn new(program: &Program, input: usize) -> Pool {
        let step = &program.steps[program.inputs[input].step];
        let (width, is_float) = (step.width, step.is_float);
        let int = |value: i64| Bits::new(width, value as u64);
        let float = |value: f64| Bits::from_f64(width, value);
        let (one, sign) = (int(1), int(0).sign_bit());
        let mut literals = vec![];
        for other in &program.steps {
            match other.action {
                Action::Constant(bits) if other.is_float && width >= 16 => literals.push(float(bits.to_f64())),
                Action::Constant(bits) => {
                    let power = one.shift_left(bits);
                    literals.extend([
                        bits.resize(width, false),
                        bits.resize(width, true),
                        power,
                        !bits.resize(width, false),
                    ]);
                }
                _ => {}
            }
        }
        let (corners, mut edges);
        if is_float {
            corners = [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.5, -2.5].map(float).to_vec();
            let powers =
                [-1022, -126, -25, -14, 8, 10, 15, 16, 23, 24, 31, 32, 52, 63, 64].map(|power| 2f64.powi(power));
            edges = [0.1, 1.5, 2.0, 3.0, 255.0, 65504.0].into_iter().chain(powers).map(float).collect_vec();
        } else {
            corners = vec![int(0), one, int(-1), sign, !sign, int(2), int(width.into()), int(i64::from(width) - 1)];
            edges = [4, 5, 8, 16, 24, 32, 64, 1 << 7, 1 << 8, 1 << 15, 1 << 16, 1 << 24, 1 << 31, 1 << 32]
                .map(int)
                .to_vec();
        }
        let around =
            |value: Bits| [value, value + one, value - one, if is_float { value.fneg() } else { int(0) - value }];
        edges = corners.iter().chain(&edges).chain(&literals).copied().flat_map(around).collect();
        let allowed = |values: Vec<Bits>| {
            let mut values =
                values.into_iter().unique().filter(|&it| meets_conditions(program, input, it)).collect_vec();
            values.resize(values.len().max(1), int(0));
            values
        };
        Pool { width, is_float, corners: allowed(corners), edges: allowed(edges) }
    }

    fn draw(&self, random: &mut Rng, earlier: &[Bits]) -> Bits {
        let width = self.width;
        let int = |value: u64| Bits::new(width, value);
        let (any, shift, other_shift) = (random.u64(..), random.u8(..width), random.u8(..width));
        let pick = |values: &[Bits]| values[any as usize % values.len()];
        let value = match random.u8(..16) {
            0..4 => return pick(&self.corners),
            4..7 => return pick(&self.edges),
            7 => int(any),
            8 if !earlier.is_empty() => int(pick(earlier).value.wrapping_add_signed(random.i64(-2..=2) / 2)),
            8..10 if self.is_float => Bits::from_f64(width, f64::from(random.u8(..32)) / 4.0),
            10..13 if self.is_float => Bits::from_f64(width, 4.0 * random.f64()),
            _ if self.is_float => {
                Bits::from_f64(width, (f64::from(moderate_exponent(width)) * (2.0 * random.f64() - 1.0)).exp2())
            }
            8..10 => return int(any % (u64::from(width) + 2)),
            10..12 => int(1 << shift),
            12 => int(1 << shift | 1 << other_shift),
            13 => return int(Bits::mask(width) >> shift << if random.bool() { 0 } else { other_shift }),
            14 => int(int(any).value >> shift),
            _ => int(any << shift),
        };
        match random.u8(..3) {
            0 if self.is_float => value.fneg(),
            0 => int(0) - value,
            _ => value,
        }
    }
}

impl<'a> Inputs<'a> {
    pub fn new(program: &'a Program, seed: u64) -> Self {
        let pools = (0..program.inputs.len()).map(|input| Pool::new(program, input)).collect();
        Inputs { program, pools, random: Rng::with_seed(seed), accepted: vec![] }
    }

    /// Input number `index` of `budget`: combinations of edge values, as far as half of it allows, then random ones.
    pub fn next(&mut self, index: u64, budget: u64, values: &mut Vec<Bits>) {
        values.clear();
        let lists: [fn(&Pool) -> &Vec<Bits>; 2] = [|pool| &pool.edges, |pool| &pool.corners];
        for list in lists {
            let count = self.pools.iter().fold(1u64, |count, pool| count.saturating_mul(list(pool).len() as u64));
            if index < count && count <= budget / 2 {
                return nth_combination(index, self.pools.iter().map(list), values);
            }
        }
        let changed = (!self.accepted.is_empty() && self.random.bool()).then(|| self.random.usize(..self.pools.len()));
        for (input, pool) in self.pools.iter().enumerate() {
            let value = if changed.is_some_and(|changed| changed != input) {
                self.accepted[input]
            } else {
                let mut draws = (0..RETRIES).map(|_| pool.draw(&mut self.random, values));
                draws.find(|&value| meets_conditions(self.program, input, value)).unwrap_or(pool.edges[0])
            };
            values.push(value);
        }
    }

    pub fn accept(&mut self, values: &[Bits]) {
        values.clone_into(&mut self.accepted);
    }
}
