//! Which values can differ between the invocations of a subgroup, and which jumps can split it.

use crate::op::Props;
use crate::{Op, Shader, Src, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// Needs loop-closed form: a value that is used after its loop goes through `close_loop`.
///
/// Control-flow instructions are divergent too:
/// - an `if`, when its condition is;
/// - a `break`, when other invocations may be waiting inside its target, so that it cannot be a plain jump;
/// - a `loop` or `block`, when a divergent `break` targets it.
pub struct Divergence {
    divergent: SecondaryMap<Value, bool>,
    /// Constructs that a divergent `break` leaves for an outer target.
    escaped: EntitySet<Value>,
}

struct Open {
    marker: Value,
    /// Depth of the innermost divergent construct so far, this one included. Depths start at 1.
    divergent_depth: usize,
    /// Likewise for loops that invocations leave in different iterations.
    uneven_loop_depth: usize,
    /// Depth of the outermost target of a divergent `break` in here.
    outermost_target: usize,
}

impl Divergence {
    pub fn new(shader: &Shader) -> Divergence {
        let mut divergence = Divergence { divergent: shader.side_table(), escaped: EntitySet::new() };
        let mut depths = shader.side_table();
        while divergence.propagate(shader, &mut depths) {}
        divergence
    }

    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.divergent[value]
    }

    /// Whether invocations can leave this `if`, `loop` or `block` while others stay, and not arrive at its end.
    pub fn is_escaped(&self, construct: Value) -> bool {
        self.escaped.contains(construct)
    }

    /// One walk in program order. Says whether it learnt something that an earlier instruction depends on.
    fn propagate(&mut self, shader: &Shader, depths: &mut SecondaryMap<Value, u32>) -> bool {
        let mut open: Vec<Open> = vec![];
        let mut header_phis = vec![];
        let mut again = false;
        // The marker that the next phis belong to, and its construct.
        let mut merge = (Op::Block, Value::default());
        for (value, instr) in shader.iter() {
            let any_src = shader.any_src(value, |src| self.is_divergent(src.value()));
            if instr.op.is(Props::ALU) {
                self.divergent[value] = any_src;
                continue;
            }
            let depths_so_far = || open.last().map_or((0, 0), |top| (top.divergent_depth, top.uneven_loop_depth));
            let divergent = match instr.op {
                Op::If | Op::Loop | Op::Block => {
                    let (mut divergent_depth, mut uneven_loop_depth) = depths_so_far();
                    let depth = open.len() + 1;
                    if any_src || self.is_divergent(value) {
                        divergent_depth = depth;
                    }
                    if instr.op == Op::Loop && (self.is_divergent(value) || self.is_escaped(value)) {
                        uneven_loop_depth = depth;
                    }
                    depths[value] = depth as u32;
                    open.push(Open { marker: value, divergent_depth, uneven_loop_depth, outermost_target: usize::MAX });
                    merge = (instr.op, value);
                    any_src
                }
                Op::EndIf | Op::EndLoop | Op::EndBlock => {
                    let closed = open.pop().expect("markers nest");
                    if let Some(outer) = open.last_mut() {
                        outer.outermost_target = outer.outermost_target.min(closed.outermost_target);
                    }
                    if closed.outermost_target <= open.len() {
                        again |= self.escaped.insert(closed.marker) && instr.op == Op::EndLoop;
                    }
                    merge = (instr.op, closed.marker);
                    false
                }
                Op::Break => {
                    let target_depth = depths[instr.break_target()] as usize;
                    let masked = depths_so_far().0 > target_depth;
                    if let Some(top) = open.last_mut().filter(|_| masked) {
                        top.outermost_target = top.outermost_target.min(target_depth);
                        again |= !std::mem::replace(&mut self.divergent[instr.break_target()], true);
                    }
                    masked
                }
                Op::Phi if merge.0 == Op::Loop => {
                    header_phis.push(value);
                    any_src
                }
                Op::Phi => {
                    let mut defined = shader.srcs(value).iter().filter(|&&src| shader.op(src) != Op::Undef);
                    let chooses = defined.nth(1).is_some() || merge.0 != Op::EndIf;
                    any_src || (chooses && self.is_divergent(merge.1))
                }
                Op::CloseLoop => any_src || depths_so_far().1 >= depths[Value::from_u32(instr.imm[0])] as usize,
                op => op.is(Props::DIVERGENT) || (any_src && !op.is(Props::UNIFORM)) || is_atomic_image(shader, value),
            };
            self.divergent[value] |= divergent;
        }
        let back_edge = |phi: Value| -> Src { shader.src(phi, 1) };
        again || header_phis.iter().any(|&phi| !self.is_divergent(phi) && self.is_divergent(back_edge(phi).value()))
    }
}

fn is_atomic_image(shader: &Shader, value: Value) -> bool {
    shader[value].op == Op::ImageAmd && shader[value].has_side_effects()
}
