//! Does two operations on half floats at once, where each pair of operands already shares a word.
//!
//! Words come from memory, from earlier pairs, and from pairs of phis. Neighbouring phis are assumed to pair, until
//! their operands turn out not to.

use cranelift_entity::{EntitySet, SecondaryMap};
use rdnac_nir::analysis::Structure;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::Packed;
use rdnac_nir::{Builder, Instr, Op, Shader, Src, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// After this many guesses, the phis that still pair are kept, at the price of packing their operands.
const MAX_ROUNDS: usize = 3;

/// Where a half float is.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    /// A word, the low member of a pair, or a half float on its own. Absent for a constant.
    word: Src,
    is_high: bool,
    is_negated: bool,
}

/// For each member of a pair: its low and its high member.
type Pairs = SecondaryMap<Value, Option<[Value; 2]>>;

/// Says whether it found any pair.
pub fn pack_halves(shader: &mut Shader) -> bool {
    if !shader.info.splits_widths {
        return false;
    }
    let mut loners = EntitySet::new();
    let mut pairs = find_pairs(shader, &loners);
    for _ in 0..MAX_ROUNDS {
        let phis = shader.iter().filter(|(_, instr)| instr.op == Op::Phi).filter_map(|(phi, _)| pairs[phi]);
        if phis.filter(|&pair| !arrives_packed(shader, &pairs, pair)).filter(|pair| loners.insert(pair[0])).count() == 0
        {
            break;
        }
        pairs = find_pairs(shader, &loners);
    }
    let has_pairs = pairs.values().any(Option::is_some);
    if has_pairs {
        join_pairs(shader, &pairs);
        crate::remove_dead_code(shader);
    }
    has_pairs
}

fn place(shader: &Shader, pairs: &Pairs, src: Src) -> Place {
    let (value, is_negated) = (src.value(), false);
    match (pairs[value], shader.op(src)) {
        (Some([low, high]), _) => Place { word: low.into(), is_high: value == high, is_negated },
        (_, Op::Const | Op::Undef) => Place { word: Src::NONE, is_high: false, is_negated },
        (_, Op::Fneg) if shader.op(shader.src(value, 0)) != Op::Const => {
            let inner = place(shader, pairs, shader.src(value, 0));
            Place { is_negated: !inner.is_negated, ..inner }
        }
        (_, op @ (Op::U2u | Op::Unpack32Y)) if shader.bits(shader.src(value, 0)) == 32 => {
            Place { word: shader.src(value, 0), is_high: op == Op::Unpack32Y, is_negated }
        }
        _ => Place { word: src, is_high: false, is_negated },
    }
}

/// An operation's operands, in an order that does not depend on how a commutative one was written.
fn operands(shader: &Shader, pairs: &Pairs, value: Value) -> SmallVec<[(Src, Place); 3]> {
    let mut operands: SmallVec<[_; 3]> =
        shader.srcs(value).iter().map(|&src| (src, place(shader, pairs, src))).collect();
    if matches!(&operands[..], [(_, a), (_, b), ..] if (a.word, a.is_high) > (b.word, b.is_high)) {
        operands.swap(0, 1);
    }
    operands
}

/// `loners` are the phis that are known not to pair with the next one.
fn find_pairs(shader: &Shader, loners: &EntitySet<Value>) -> Pairs {
    let mut pairs = Pairs::new();
    let mut unpaired = FxHashMap::<(Op, [Src; 3]), Value>::default();
    let mut open_phi = None;
    for (value, instr) in shader.iter() {
        let pair = match instr.op {
            op if op.is(Props::CONTROL) => {
                unpaired.clear();
                open_phi = None;
                continue;
            }
            _ if instr.bits != 16 => continue,
            Op::Phi => match open_phi.take() {
                Some(low) => [low, value],
                None => {
                    open_phi = (!loners.contains(value)).then_some(value);
                    continue;
                }
            },
            op if Packed::OPS.contains(&op) => {
                let own = operands(shader, &pairs, value);
                let key = (op, std::array::from_fn(|i| own.get(i).map_or(Src::NONE, |(_, place)| place.word)));
                let Some(earlier) = unpaired.remove(&key) else {
                    unpaired.insert(key, value);
                    continue;
                };
                // Results stay in the halves that their operands came from.
                let halves = own.iter().zip(operands(shader, &pairs, earlier));
                let mut halves = halves.map(|((_, own), (_, other))| (own.is_high, other.is_high));
                if halves.rfind(|(own, other)| own != other) == Some((false, true)) {
                    [value, earlier]
                } else {
                    [earlier, value]
                }
            }
            _ => continue,
        };
        pair.into_iter().for_each(|member| pairs[member] = Some(pair));
    }
    pairs
}

/// Whether a pair of phis needs packing on at most its first edge, which for a loop is the entry.
fn arrives_packed(shader: &Shader, pairs: &Pairs, [low, high]: [Value; 2]) -> bool {
    let is_packed = |(&low, &high): (&Src, &Src)| {
        let (low, high) = (place(shader, pairs, low), place(shader, pairs, high));
        low.word == high.word && (!low.word.is_some() || (!low.is_high && high.is_high))
    };
    shader.srcs(low).iter().zip(shader.srcs(high)).skip(1).all(is_packed)
}

fn join_pairs(shader: &mut Shader, pairs: &Pairs) {
    // Operands are worked out first, since joining changes the instructions that they are found through.
    let mut words = SecondaryMap::<Value, Src>::new();
    let mut joined = FxHashMap::<Value, Value>::default();
    for value in shader.body.clone() {
        let Some(pair) = pairs[value].filter(|pair| !words[pair[0]].is_some()) else { continue };
        let word = match shader[value].op {
            Op::Phi => shader.add(Instr::new(Op::Phi, 32, 1), &Vec::from(shader.srcs(value))),
            _ => packed_operation(shader, pairs, &words, pair),
        };
        words[pair[0]] = word.into();
        joined.insert(value, word);
    }
    let mut on_edges = FxHashMap::<usize, Vec<(Value, usize, [Src; 2])>>::default();
    Structure::new(shader).for_each_edge(shader, |at, phis, edge| {
        for [low, high] in phis.iter().filter_map(|&phi| pairs[phi].filter(|pair| pair[0] == phi)) {
            on_edges.entry(at).or_default().push((
                words[low].value(),
                edge,
                [low, high].map(|phi| shader.src(phi, edge)),
            ));
        }
    });

    let (mut positions, mut after_phis) = (0.., vec![]);
    shader.rewrite(|b: &mut Builder, value| {
        let is_phi = b[value].op == Op::Phi;
        if !is_phi {
            b.body.append(&mut after_phis);
        }
        for (phi, edge, halves) in positions.next().and_then(|at| on_edges.remove(&at)).into_iter().flatten() {
            let is_undefined = halves.iter().all(|&half| b.op(half) == Op::Undef);
            b.srcs_mut(phi)[edge] = if is_undefined { b.undef(32) } else { b.alu(Op::Pack32, &halves) };
        }
        let Some([low, _]) = pairs[value] else { return true };
        b.body.extend(joined.get(&value));
        b[value].op = if value == low { Op::U2u } else { Op::Unpack32Y };
        b.set_srcs(value, &[words[low]]);
        after_phis.extend(is_phi.then_some(value));
        !is_phi
    });
}

fn packed_operation(shader: &mut Shader, pairs: &Pairs, words: &SecondaryMap<Value, Src>, pair: [Value; 2]) -> Value {
    let [low, high] = pair.map(|member| operands(shader, pairs, member));
    let (mut srcs, mut halves, mut negations) = (SmallVec::<[Src; 3]>::new(), 0, 0);
    for (i, ((low_src, low), (high_src, mut high))) in low.into_iter().zip(high).enumerate() {
        let [low_bits, high_bits] = [low_src, high_src].map(|src| shader.as_u32(src).unwrap_or(0));
        srcs.push(match low.word.get() {
            Some(word) => words[word.value()].get().unwrap_or(word),
            None => {
                high.is_high = high_bits != low_bits;
                Builder::new(shader).u32(low_bits | if high.is_high { high_bits << 16 } else { 0 })
            }
        });
        halves |= (u32::from(low.is_high) | u32::from(high.is_high) << 4) << i;
        negations |= (u32::from(low.is_negated) | u32::from(high.is_negated) << 4) << i;
    }
    let packed = Packed::OPS.iter().position(|&op| op == shader[pair[0]].op).expect("only these pair") as u32;
    let mut instr = Instr::new(Op::PackedHalves, 32, 1).with_imm([packed, halves, negations]);
    instr.line = shader[pair[0]].line;
    shader.add(instr, &srcs)
}
