//! Checks that a shader is well formed.
//!
//! Checked: markers nest; nothing follows a point that cannot be reached; breaks name an enclosing construct and
//! distinct edges; phis follow a merge and have an operand for each edge; definitions dominate uses; lanes exist;
//! ALU operands have the opcode's types. The operands of intrinsics are checked only for lanes and dominance.

use crate::op::{Props, index};
use crate::{Op, Shader, Src, Value};
use cranelift_entity::SecondaryMap;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

#[derive(Debug, thiserror::Error)]
#[error("{value}: {problem}")]
pub struct ValidationError {
    pub value: Value,
    pub problem: &'static str,
}

fn require(holds: bool, value: Value, problem: &'static str) -> Result<(), ValidationError> {
    if holds { Ok(()) } else { Err(ValidationError { value, problem }) }
}

pub fn validate(shader: &Shader) -> Result<(), ValidationError> {
    for &value in &shader.body {
        check_types(shader, value)?;
    }
    Flow::new(shader)?.check_dominance(shader)
}

fn check_types(shader: &Shader, value: Value) -> Result<(), ValidationError> {
    let (instr, srcs, info) = (&shader[value], shader.srcs(value), shader[value].op.info());
    let check = |holds, problem| require(holds, value, problem);
    check(!matches!(instr.op, Op::Const | Op::Undef), "constants do not belong in the body")?;
    for src in srcs {
        check(src.scalars().all(|lane| lane.swizzle(0) < shader[src.value()].lanes()), "reads a missing lane")?;
    }
    for (name, &imm) in info.indices.iter().zip(&instr.imm) {
        let names = index::value_names(name);
        check(names.is_empty() || (imm as usize) < names.len(), "an index is out of range")?;
    }
    let is_lane = |src: &Src| src.lanes() == 1 && shader.bits(*src) == instr.bits;
    match instr.op {
        Op::Vec => check(srcs.len() == instr.lanes() && srcs.iter().all(is_lane), "needs a scalar for each lane"),
        Op::Phi => check(instr.lanes == 1 && srcs.iter().all(is_lane), "operands must be scalars of its width"),
        Op::If => check(matches!(srcs, [src] if src.lanes() == 1 && shader.bits(*src) == 1), "needs a Boolean"),
        op if op.is(Props::ALU) => {
            check(srcs.len() == info.inputs.len(), "has the wrong number of operands")?;
            let lanes = op.reduction().map_or(instr.lanes(), |(lanes, ..)| lanes);
            check(srcs.iter().all(|src| src.lanes() == lanes), "an operand has the wrong number of lanes")?;
            let mut shared = None;
            let result = (!op.is(Props::CONVERSION)).then_some((instr.bits, &info.output));
            for (bits, ty) in srcs.iter().map(|&src| shader.bits(src)).zip(info.inputs).chain(result) {
                check(bits == ty.bits.unwrap_or_else(|| *shared.get_or_insert(bits)), "widths do not agree")?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The control-flow graph that the markers describe.
#[derive(Default)]
struct Flow {
    graph: DiGraph<(), ()>,
    /// Block and position of each instruction.
    places: SecondaryMap<Value, Option<(NodeIndex, usize)>>,
    /// Each read: the reader, what it reads, and where.
    reads: Vec<(Value, Src, NodeIndex, usize)>,
}

struct Open {
    marker: Value,
    start: NodeIndex,
    /// The blocks that reach the construct's end, by edge.
    arrivals: Vec<Option<NodeIndex>>,
    header_phis: Vec<Value>,
}

impl Flow {
    fn follow(&mut self, predecessors: &[NodeIndex]) -> Option<NodeIndex> {
        let block = (!predecessors.is_empty()).then(|| self.graph.add_node(()))?;
        self.graph.extend_with_edges(predecessors.iter().map(|&predecessor| (predecessor, block)));
        Some(block)
    }

    fn new(shader: &Shader) -> Result<Flow, ValidationError> {
        let mut flow = Flow::default();
        let mut current = Some(flow.graph.add_node(()));
        let mut open: Vec<Open> = vec![];
        // The predecessors of the current block, while phis are still allowed.
        let mut edges: Vec<NodeIndex> = vec![];
        let mut in_header = false;
        for (at, (value, instr)) in shader.iter().enumerate() {
            let check = |holds, problem| require(holds, value, problem);
            let closes = |expected: Op| open.last().is_some_and(|top| shader[top.marker].op == expected);
            match instr.op {
                Op::Else => {
                    check(closes(Op::If) && open[open.len() - 1].arrivals.is_empty(), "closes no `if`")?;
                    let top = open.last_mut().expect("checked");
                    top.arrivals.push(current);
                    current = flow.follow(&[top.start]);
                    edges.clear();
                    continue;
                }
                Op::EndIf | Op::EndLoop | Op::EndBlock => {
                    let opener = if instr.op == Op::EndIf {
                        Op::If
                    } else if instr.op == Op::EndLoop {
                        Op::Loop
                    } else {
                        Op::Block
                    };
                    check(closes(opener), "closes another construct")?;
                    let mut closed = open.pop().expect("checked");
                    match (instr.op, current) {
                        (Op::EndIf, _) => {
                            check(closed.arrivals.len() == 1, "has no `else`")?;
                            closed.arrivals.push(current);
                        }
                        (Op::EndLoop, Some(latch)) => {
                            flow.graph.add_edge(latch, closed.start, ());
                            let reads = closed.header_phis.iter().map(|&phi| (phi, shader.src(phi, 1), latch, at));
                            flow.reads.extend(reads);
                        }
                        (Op::EndLoop, None) => check(false, "the loop never repeats")?,
                        _ => check(current.is_none(), "a block must end in a break")?,
                    }
                    check(instr.op == Op::EndIf || !closed.arrivals.contains(&None), "an edge has no break")?;
                    edges = closed.arrivals.into_iter().flatten().collect();
                    current = flow.follow(&edges);
                    if instr.op == Op::EndIf && edges.len() == 1 {
                        edges.clear();
                    }
                    in_header = false;
                    continue;
                }
                _ => {}
            }
            let block = current.ok_or(ValidationError { value, problem: "cannot be reached" })?;
            check(flow.places[value].replace((block, at)).is_none(), "is in the body twice")?;
            let srcs = shader.srcs(value);
            if instr.op == Op::Phi {
                let expected = edges.len() + usize::from(in_header);
                check(!edges.is_empty() && srcs.len() == expected, "needs a merge, and an operand for each edge")?;
                flow.reads.extend(srcs.iter().zip(&edges).map(|(&src, &edge)| (value, src, edge, at)));
                if let Some(top) = open.last_mut().filter(|_| in_header) {
                    top.header_phis.push(value);
                }
                continue;
            }
            flow.reads.extend(srcs.iter().map(|&src| (value, src, block, at)));
            edges.clear();
            in_header = instr.op == Op::Loop;
            match instr.op {
                Op::If | Op::Loop | Op::Block => {
                    current = flow.follow(&[block]);
                    let start = if in_header { current.expect("it has a predecessor") } else { block };
                    open.push(Open { marker: value, start, arrivals: vec![], header_phis: vec![] });
                    edges.extend(in_header.then_some(block));
                }
                Op::Break => {
                    let target = open.iter_mut().rfind(|open| open.marker == instr.break_target());
                    let target = target.filter(|target| shader[target.marker].op != Op::If);
                    let target = target.ok_or(ValidationError { value, problem: "is outside its target" })?;
                    target.arrivals.resize(target.arrivals.len().max(instr.break_edge() + 1), None);
                    check(target.arrivals[instr.break_edge()].replace(block).is_none(), "shares its edge")?;
                    current = None;
                }
                _ => {}
            }
        }
        open.last().map_or(Ok(flow), |top| Err(ValidationError { value: top.marker, problem: "is never closed" }))
    }

    fn check_dominance(&self, shader: &Shader) -> Result<(), ValidationError> {
        // A block dominates those whose visit, in a walk of the dominator tree, falls inside its own.
        let dominators = simple_fast(&self.graph, NodeIndex::new(0));
        let parent = |block: usize| dominators.immediate_dominator(NodeIndex::new(block)).map(NodeIndex::index);
        let count = self.graph.node_count();
        let (mut size, mut first, mut next_child) = (vec![1; count], vec![0; count], vec![1; count]);
        for (block, parent) in (1..count).rev().filter_map(|block| Some((block, parent(block)?))) {
            size[parent] += size[block];
        }
        for (block, parent) in (1..count).filter_map(|block| Some((block, parent(block)?))) {
            first[block] = next_child[parent];
            next_child[parent] += size[block];
            next_child[block] = first[block] + 1;
        }
        for &(user, src, block, at) in &self.reads {
            let dominates = |(home, position): (NodeIndex, usize)| {
                let visits = first[home.index()]..first[home.index()] + size[home.index()];
                position < at && visits.contains(&first[block.index()])
            };
            let floats = matches!(shader.op(src), Op::Const | Op::Undef);
            require(
                floats || self.places[src.value()].is_some_and(dominates),
                user,
                "an operand does not dominate it",
            )?;
        }
        Ok(())
    }
}
