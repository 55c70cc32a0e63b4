//! One cheap test for each variant of a rule, which turns away most instructions that only have the right opcodes.

use crate::{Node, Term};
use itertools::Itertools;
use rdnac_nir::op::Bits;
use rdnac_nir::{Op, Shader, Src, Value};

/// An operand of the root, or an operand of that.
pub type Path = (u8, Option<u8>);

/// Something that holds wherever the variant matches.
#[derive(Clone, Copy, Debug)]
pub enum Telltale {
    Nothing,
    /// A variable appears twice.
    Same(Path, Path),
    /// A literal, which is this if it has 32 bits.
    Word(Path, u32),
    Opcode(Path, Op),
}

impl Telltale {
    /// The test that is most likely to fail. `root` is the last node of a scalar search.
    pub(crate) fn new(nodes: &[Node], root: &Node, swaps: u8) -> Telltale {
        let operands = |node: &Node| (0..).zip(node.operands(swaps).map(|at| &nodes[usize::from(at)]));
        let near = operands(root).map(|(i, node)| ((i, None), node));
        let far = operands(root).flat_map(|(i, node)| operands(node).map(move |(j, node)| ((i, Some(j)), node)));
        let all = near.chain(far).collect_vec();
        let same = all.iter().tuple_combinations().find_map(|(a, b)| match (a.1.term, b.1.term) {
            (Term::Variable { index, .. }, Term::Variable { index: other, .. }) if index == other => {
                Some(Telltale::Same(a.0, b.0))
            }
            _ => None,
        });
        let word = all.iter().find_map(|(path, node)| Some(Telltale::Word(*path, node.literal(32)?.value as u32)));
        // The index has already seen the opcodes of the root's operands.
        let opcode = all.iter().filter(|(path, _)| path.1.is_some()).find_map(|&(path, node)| match node.term {
            Term::Operation { op, .. } => Some(Telltale::Opcode(path, op)),
            Term::Variable { constant: true, .. } => Some(Telltale::Opcode(path, Op::Const)),
            _ => None,
        });
        same.or(word).or(opcode).unwrap_or(Telltale::Nothing)
    }

    #[inline]
    pub fn holds(self, shader: &Shader, root: Value) -> bool {
        let at = |(first, second): Path| -> Src {
            let operand = shader.src(root, first.into());
            second.map_or(operand, |second| shader.src(operand.value(), second.into()))
        };
        match self {
            Telltale::Nothing => true,
            Telltale::Same(a, b) => at(a) == at(b),
            Telltale::Word(path, word) => {
                shader.as_constant(at(path)).is_some_and(|Bits { value, width }| width != 32 || value == word.into())
            }
            Telltale::Opcode(path, op) => shader.op(at(path)) == op,
        }
    }
}
