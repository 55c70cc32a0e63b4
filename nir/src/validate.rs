//! Checks that a shader is well formed.
//!
//! Checked: markers nest; nothing follows a point that cannot be reached; breaks name an enclosing construct and
//! distinct edges; phis follow a merge and have an operand for each edge; definitions dominate uses; lanes exist;
//! ALU operands have the opcode's types. The operands of intrinsics are checked only for lanes and dominance.

use crate::op::Props;
use crate::{Op, Shader, Src, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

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
        validate_types(shader, value)?;
    }
    validate_flow(shader)
}

/// The half of [`validate`] that is about nesting, edges and dominance.
pub fn validate_flow(shader: &Shader) -> Result<(), ValidationError> {
    Flow::new(shader)?.check_dominance()
}

/// The half of [`validate`] that looks at one instruction.
#[inline]
pub fn validate_types(shader: &Shader, value: Value) -> Result<(), ValidationError> {
    let (instr, srcs, info) = (&shader[value], shader.srcs(value), shader[value].op.info());
    let check = |holds, problem| require(holds, value, problem);
    check(!matches!(instr.op, Op::Const | Op::Undef), "constants do not belong in the body")?;
    for src in srcs {
        check(u32::from(src.lanes_read()) >> shader[src.value()].lanes == 0, "reads a missing lane")?;
    }
    check(instr.lanes > 0 || !(instr.op.is(Props::ALU) || instr.op == Op::Vec), "has no result")?;
    let is_lane = |src: &Src| src.lanes() == 1 && shader.bits(*src) == instr.bits;
    match instr.op {
        Op::Vec => check(srcs.len() == instr.lanes() && srcs.iter().all(is_lane), "needs a scalar for each lane"),
        Op::Phi => check(instr.lanes == 1 && srcs.iter().all(is_lane), "operands must be scalars of its width"),
        Op::CloseLoop => check(shader[instr.break_target()].op == Op::Loop, "names no loop"),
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

/// Basic blocks are numbered in the order of the body, from 1. So each comes after its dominators.
type Block = u32;

/// It dominates every other. Constants count as part of it.
const ENTRY: Block = 1;

/// The dominator tree that the markers describe. Back edges add nothing to it.
struct Flow {
    parents: Vec<Block>,
    /// The block of each instruction so far, or 0.
    homes: SecondaryMap<Value, Block>,
    /// Each read from another block: the reader, the block of what it reads, and where.
    reads: Vec<(Value, Block, Block)>,
}

struct Open {
    marker: Value,
    start: Block,
    /// The blocks that reach the construct's end, by edge.
    arrivals: SmallVec<[Option<Block>; 2]>,
    header_phis: Vec<Value>,
}

const NOT_DOMINATED: &str = "an operand does not dominate it";

impl Flow {
    fn follow(&mut self, predecessors: &[Block]) -> Option<Block> {
        let common_dominator = |mut a: Block, mut b: Block| {
            while a != b {
                (a, b) = (a.min(b), self.parents[a.max(b) as usize]);
            }
            a
        };
        // Neighbours meet soon, however many there are, and the earliest meeting is that of all.
        let meetings = predecessors.windows(2).map(|pair| common_dominator(pair[0], pair[1]));
        self.parents.push(meetings.fold(*predecessors.first()?, Block::min));
        Some(self.parents.len() as Block - 1)
    }

    #[inline]
    fn read(&mut self, shader: &Shader, user: Value, src: Src, block: Block) -> Result<(), ValidationError> {
        match self.homes[src.value()] {
            0 => {
                require(matches!(shader.op(src), Op::Const | Op::Undef), user, NOT_DOMINATED)?;
                self.homes[src.value()] = ENTRY;
            }
            home if (home != block) & (home != ENTRY) => self.reads.push((user, home, block)),
            _ => {}
        }
        Ok(())
    }

    fn new(shader: &Shader) -> Result<Flow, ValidationError> {
        let mut flow = Flow { parents: vec![0; 2], homes: shader.side_table(), reads: vec![] };
        let mut current = Some(ENTRY);
        let mut open: Vec<Open> = vec![];
        // The predecessors of the current block, while phis are still allowed.
        let mut edges: Vec<Block> = vec![];
        let mut in_header = false;
        for (value, instr) in shader.iter() {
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
                            for &phi in &closed.header_phis {
                                flow.read(shader, phi, shader.src(phi, 1), latch)?;
                            }
                        }
                        (Op::EndLoop, None) => check(false, "the loop never repeats")?,
                        _ => check(current.is_none(), "a block must end in a break")?,
                    }
                    check(instr.op == Op::EndIf || !closed.arrivals.contains(&None), "an edge has no break")?;
                    edges.clear();
                    edges.extend(closed.arrivals.into_iter().flatten());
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
            check(flow.homes[value] == 0, "is in the body twice")?;
            let srcs = shader.srcs(value);
            if instr.op == Op::Phi {
                let expected = edges.len() + usize::from(in_header);
                check(!edges.is_empty() && srcs.len() == expected, "needs a merge, and an operand for each edge")?;
                for (&src, &edge) in srcs.iter().zip(&edges) {
                    flow.read(shader, value, src, edge)?;
                }
                flow.homes[value] = block;
                if let Some(top) = open.last_mut().filter(|_| in_header) {
                    top.header_phis.push(value);
                }
                continue;
            }
            for &src in srcs {
                flow.read(shader, value, src, block)?;
            }
            flow.homes[value] = block;
            edges.clear();
            in_header = instr.op == Op::Loop;
            match instr.op {
                Op::If | Op::Loop | Op::Block => {
                    current = flow.follow(&[block]);
                    open.push(Open { marker: value, start: block, arrivals: SmallVec::new(), header_phis: vec![] });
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

    fn check_dominance(&self) -> Result<(), ValidationError> {
        // A block dominates those whose visit, in a walk of the dominator tree, falls inside its own.
        let count = self.parents.len();
        let children = (1..count).map(|block| (block, self.parents[block] as usize));
        let (mut size, mut first, mut next_child) = (vec![1u32; count], vec![0; count], vec![1; count]);
        for (block, parent) in children.clone().rev() {
            size[parent] += size[block];
        }
        for (block, parent) in children {
            first[block] = next_child[parent];
            next_child[parent] += size[block];
            next_child[block] = first[block] + 1;
        }
        self.reads.iter().try_for_each(|&(user, home, block)| {
            let visits = first[home as usize]..first[home as usize] + size[home as usize];
            require(visits.contains(&first[block as usize]), user, NOT_DOMINATED)
        })
    }
}
