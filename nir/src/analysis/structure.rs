//! Where each construct ends, so that a pass can step over one or look inside it.

use crate::op::Props;
use crate::{Op, Shader, Value};
use smallvec::SmallVec;
use std::ops::Range;

/// Positions in [`Shader::body`].
pub struct Structure {
    /// For `if` its `else`; for `else`, `loop` and `block` their end marker; for an end marker its start.
    partner: Vec<u32>,
    /// Markers and breaks.
    control: Vec<u32>,
}

impl Structure {
    pub fn new(shader: &Shader) -> Structure {
        let mut partner = vec![0; shader.body.len()];
        let mut open = SmallVec::<[(usize, usize); 16]>::new();
        let mut control = Vec::with_capacity(shader.body.len() / 4);
        for (at, (_, instr)) in shader.iter().enumerate().filter(|(_, (_, instr))| instr.op.is(Props::CONTROL)) {
            control.push(at as u32);
            match instr.op {
                Op::If | Op::Loop | Op::Block => open.push((at, at)),
                Op::Else | Op::EndIf | Op::EndLoop | Op::EndBlock => {
                    let (start, previous) = open.pop().expect("markers nest");
                    partner[previous] = at as u32;
                    partner[at] = start as u32;
                    if instr.op == Op::Else {
                        open.push((start, at));
                    }
                }
                _ => {}
            }
        }
        Structure { partner, control }
    }

    pub fn partner(&self, at: usize) -> usize {
        self.partner[at] as usize
    }

    /// The first marker or break from `at` on.
    pub fn next_control(&self, at: usize) -> Option<usize> {
        self.control.get(self.control.partition_point(|&other| (other as usize) < at)).map(|&next| next as usize)
    }

    /// The contents of the arm, loop or block that the marker at `at` opens.
    pub fn contents(&self, at: usize) -> Range<usize> {
        at + 1..self.partner(at)
    }

    /// The two arms of the `if` at `at`.
    pub fn arms(&self, at: usize) -> (Range<usize>, Range<usize>) {
        (self.contents(at), self.contents(self.partner(at)))
    }

    /// Visits each edge that leads to phis: the position of the marker or break that takes it, the phis, and which of
    /// their operands it selects.
    pub fn for_each_edge(&self, shader: &Shader, mut visit: impl FnMut(usize, &[Value], usize)) {
        let mut starts = shader.side_table::<u32>();
        for at in self.control.iter().map(|&at| at as usize) {
            let (value, instr) = (shader.body[at], &shader[shader.body[at]]);
            let (merge, edge) = match instr.op {
                Op::Loop | Op::Block => {
                    starts[value] = at as u32;
                    (at, 0)
                }
                Op::Else => (self.partner(at), 0),
                Op::EndIf => (at, 1),
                Op::EndLoop => (self.partner(at), 1),
                Op::Break => (self.partner(starts[instr.break_target()] as usize), instr.break_edge()),
                _ => continue,
            };
            visit(at, shader.leading_phis(&shader.body[merge + 1..]), edge);
        }
    }

    /// The position after the instruction or the whole construct at `at`.
    pub fn after(&self, shader: &Shader, at: usize) -> usize {
        1 + match shader[shader.body[at]].op {
            Op::If => self.partner(self.partner(at)),
            Op::Loop | Op::Block => self.partner(at),
            _ => at,
        }
    }
}
