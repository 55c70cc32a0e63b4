//! Regroups float sums and products, so that the scalar unit gets the uniform terms, and so that factors which
//! several products share are multiplied once. Value numbering then merges the equal parts.

use cranelift_entity::EntitySet;
use itertools::Itertools;
use rdnac_nir::analysis::Analyses;
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MAX_TERMS: usize = 8;

type Terms = SmallVec<[Src; MAX_TERMS]>;

/// A tree of one operation, whose inner results nothing else uses.
struct Chain {
    root: Value,
    /// Constants come last, and the others in the order in which they are computed.
    uniform: Terms,
    divergent: Terms,
}

impl Chain {
    /// The uniform terms count as one, which their first stands for.
    fn pairs(&self) -> impl Iterator<Item = (Src, Src)> {
        self.uniform.first().into_iter().chain(&self.divergent).copied().tuple_combinations()
    }
}

fn may_regroup(instr: &Instr) -> bool {
    matches!(instr.op, Op::Fadd | Op::Fmul) && instr.bits == 32 && !instr.flags.intersects(Flags::FLOAT)
}

pub fn reassociate(shader: &mut Shader, Analyses { uses, divergence }: &Analyses) {
    let (mut chains, mut inner) = (vec![], EntitySet::<Value>::with_capacity(shader.value_count()));
    let mut products = vec![];
    for (root, instr) in
        shader.iter().rev().filter(|&(root, instr)| may_regroup(instr) && divergence.is_divergent(root))
    {
        if inner.contains(root) {
            continue;
        }

        let continues = |term: &Src| {
            shader.op(*term) == instr.op && uses[term.value()].count() == 1 && may_regroup(&shader[term.value()])
        };
        let [a, b] = [0, 1].map(|i| shader.src(root, i));
        if !continues(&a) && !continues(&b) {
            products.extend((instr.op == Op::Fmul).then_some((a, b)));
            continue;
        }
        let mut terms = Terms::from_slice(&[a, b]);
        while let Some(at) = terms.iter().position(continues).filter(|_| terms.len() < MAX_TERMS) {
            let term = terms.swap_remove(at).value();
            inner.insert(term);
            terms.extend_from_slice(shader.srcs(term));
        }
        terms.sort_unstable_by_key(|&term| (shader.op(term) == Op::Const, term.value(), term));

        let (divergent, uniform) = terms.into_iter().partition(|term| divergence.is_divergent(term.value()));
        chains.push(Chain { root, uniform, divergent });
    }

    let mut counts = FxHashMap::<(Src, Src), u32>::default();
    for chain in chains.iter().filter(|chain| shader[chain.root].op == Op::Fmul) {
        chain.pairs().for_each(|pair| *counts.entry(pair).or_default() += 1);
    }
    for (a, b) in products.into_iter().filter(|_| !chains.is_empty()) {
        [(a, b), (b, a)].iter().for_each(|pair| _ = counts.get_mut(pair).map(|count| *count += 1));
    }
    let shared_pair = |shader: &Shader, chain: &Chain| {
        let pairs = chain.pairs().filter(|_| shader[chain.root].op == Op::Fmul);
        pairs
            .map(|pair| (counts[&pair], std::cmp::Reverse(pair)))
            .max()
            .filter(|&(count, _)| count > 1)
            .map(|(_, pair)| pair.0)
    };
    chains.retain(|chain| chain.uniform.len() > 1 || shared_pair(shader, chain).is_some());
    if chains.is_empty() {
        return;
    }
    shader.rewrite(|b, value| {
        if let Some(chain) = chains.pop_if(|chain| chain.root == value) {
            let first = shared_pair(b, &chain);
            rebuild(b, &chain, first);
        }
        true
    });
}

fn rebuild(b: &mut Builder, chain: &Chain, first: Option<(Src, Src)>) {
    let op = b[chain.root].op;
    let uniform = chain.uniform.iter().copied().reduce(|all, term| b.alu(op, &[all, term]));
    let mut terms: Terms = chain.uniform.first().into_iter().chain(&chain.divergent).copied().collect();
    for term in first.into_iter().flat_map(|(x, y)| [y, x]) {
        let at = terms.iter().rposition(|&other| other == term).expect("it is one of the terms");
        terms[..=at].rotate_right(1);
    }
    for term in terms.iter_mut().filter(|term| chain.uniform.first() == Some(term)) {
        *term = uniform.expect("there is a uniform term");
    }
    let last = terms.pop().expect("a chain has terms");
    let rest = terms.into_iter().reduce(|all, term| b.alu(op, &[all, term])).expect("one term is divergent");
    b.set_srcs(chain.root, &[rest, last]);
}
