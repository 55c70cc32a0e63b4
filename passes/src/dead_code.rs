//! Removes everything that no side effect depends on: values, copies and whole constructs.
//!
//! One walk from the end meets each instruction after its users. What looks dead is set aside, since a loop's back
//! edge or a construct that turns out to matter may yet need it.

use cranelift_entity::EntityRef;
use rdnac_nir::analysis::Uses;
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Value};
use smallvec::SmallVec;

/// What an instruction that was set aside would need, besides its operands. Value 0 stands for nothing.
#[derive(Clone, Copy, Default)]
struct Needs {
    /// The marker that ends the construct around it. For a phi, the marker before it.
    construct: Value,
    /// An end marker needs its opening marker, and that needs its `else` or its breaks, which are chained through this.
    next_part: Value,
    is_aside: bool,
}

struct Walk<'a> {
    shader: &'a mut Shader,
    uses: &'a mut Uses,
    needs: Vec<Needs>,
    pending: Vec<Value>,
    /// The phis that have been passed, and wait for their marker.
    phis: SmallVec<[Value; 32]>,
    ifs_aside: usize,
    /// The end marker and any `else` of each construct around the current point.
    open: SmallVec<[(Value, Option<Value>); 16]>,
}

pub fn remove_dead_code(shader: &mut Shader) {
    remove_dead_code_and_count(shader, &mut Uses::default());
}

/// Also counts the uses that remain, and says whether an `if` went, which may simplify the constructs around it.
pub(crate) fn remove_dead_code_and_count(shader: &mut Shader, uses: &mut Uses) -> bool {
    uses.clear(shader);
    let (mut body, needs) = (std::mem::take(&mut shader.body), vec![Needs::default(); shader.value_count()]);
    let mut walk = Walk {
        shader,
        uses,
        needs,
        pending: Vec::with_capacity(64),
        phis: SmallVec::new(),
        open: SmallVec::new(),
        ifs_aside: 0,
    };
    let mut end = body.len();
    while let Some(marker) = walk.straight_code(&body[..end]) {
        walk.marker(body[marker]);
        end = marker;
    }

    let (needs, mut kept) = (&walk.needs, 0);
    // Which instructions stay is too hard to predict for `retain`, which branches on it.
    for at in 0..body.len() {
        let value = body[at];
        body[kept] = value;
        kept += usize::from(!needs[value.index()].is_aside);
    }
    body.truncate(kept);
    walk.shader.body = body;
    walk.ifs_aside > 0
}

impl Walk<'_> {
    fn construct(&self) -> Value {
        self.open.last().map_or(Value::default(), |&(end, _)| end)
    }

    /// Walks back to the last marker, and returns its position.
    fn straight_code(&mut self, body: &[Value]) -> Option<usize> {
        let (construct, mut keeps_any) = (self.construct(), false);
        let (shader, uses, needs) = (&mut *self.shader, &mut *self.uses, &mut self.needs[..]);
        let marker = body.iter().rposition(|&value| {
            let instr = &shader[value];
            if instr.op.is(Props::CONTROL) {
                return true;
            }
            if instr.op == Op::Phi {
                self.phis.push(value);
            } else if uses[value].count() > 0 || instr.has_side_effects() {
                shader.resolve_srcs(value);
                uses.count(shader, value);
                keeps_any = true;
            } else {
                needs[value.index()] = Needs { construct, next_part: Value::default(), is_aside: true };
            }
            false
        });
        if keeps_any {
            self.keep(construct);
        }
        marker
    }

    fn marker(&mut self, marker: Value) {
        let (instr, construct) = (self.shader[marker], self.construct());
        self.set_aside(marker, construct);
        self.ifs_aside += usize::from(instr.op == Op::If);
        while let Some(phi) = self.phis.pop() {
            self.set_aside(phi, marker);
            if self.uses[phi].count() > 0 {
                self.keep(phi);
            }
        }
        match instr.op {
            Op::EndIf | Op::EndLoop | Op::EndBlock => self.open.push((marker, None)),
            Op::Else => self.open.last_mut().expect("markers nest").1 = Some(marker),
            Op::Break => self.add_part(instr.break_target(), marker),
            _ => {
                let (end, otherwise) = self.open.pop().expect("markers nest");
                otherwise.into_iter().for_each(|otherwise| self.add_part(marker, otherwise));
                self.needs[end.index()].next_part = marker;
                // Without a way out, a loop or block decides what can be reached.
                if !self.needs[end.index()].is_aside || self.needs[marker.index()].next_part == Value::default() {
                    self.keep(marker);
                }
            }
        }
    }

    fn set_aside(&mut self, value: Value, construct: Value) {
        let needs = &mut self.needs[value.index()];
        (needs.construct, needs.is_aside) = (construct, true);
    }

    fn add_part(&mut self, owner: Value, part: Value) {
        self.needs[part.index()].next_part = std::mem::replace(&mut self.needs[owner.index()].next_part, part);
    }

    /// Takes back an instruction if it was set aside, and all that it needs.
    fn keep(&mut self, value: Value) {
        let take_back = |value: Value, needs: &mut [Needs], pending: &mut Vec<Value>| {
            if std::mem::take(&mut needs[value.index()].is_aside) {
                pending.push(value);
            }
        };
        take_back(value, &mut self.needs, &mut self.pending);
        while let Some(value) = self.pending.pop() {
            self.shader.resolve_srcs(value);
            self.uses.count(self.shader, value);
            self.ifs_aside -= usize::from(self.shader[value].op == Op::If);
            let Needs { construct, next_part, .. } = self.needs[value.index()];
            take_back(construct, &mut self.needs, &mut self.pending);
            take_back(next_part, &mut self.needs, &mut self.pending);
            for src in self.shader.srcs(value) {
                take_back(src.value(), &mut self.needs, &mut self.pending);
            }
        }
    }
}
