//! Starts blocks, and links them with labels that may be placed later.

use super::Selector;
use crate::mir::{Block, Operand, Program, Role};
use rdnac_isa::Opcode;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq)]
pub struct Label(u32);

#[derive(Default)]
struct Place {
    block: Option<u32>,
    logical_preds: SmallVec<[u32; 2]>,
    linear_preds: SmallVec<[u32; 2]>,
}

#[derive(Default)]
pub struct Layout {
    labels: Vec<Place>,
    /// Whether the wave, and whether a lane, can run on from the current block into the next.
    wave_falls: bool,
    pub lane_falls: bool,
    pub weight: f32,
    /// The innermost entry of [`Program::waiting`], which names labels until the end.
    pub waiting: Option<u32>,
    /// The position in the NIR up to which the current block has room.
    reserved_until: usize,
}

impl Selector<'_> {
    pub(super) fn new_label(&mut self) -> Label {
        self.layout.labels.push(Place::default());
        Label(self.layout.labels.len() as u32 - 1)
    }

    fn current_block(&self) -> u32 {
        self.program.blocks.len() as u32 - 1
    }

    fn edges_to(&mut self, label: Label) -> (&mut SmallVec<[u32; 2]>, &mut SmallVec<[u32; 2]>) {
        let place = &mut self.layout.labels[label.0 as usize];
        match place.block.map(|block| &mut self.program.blocks[block as usize]) {
            Some(block) => (&mut block.logical_preds, &mut block.linear_preds),
            None => (&mut place.logical_preds, &mut place.linear_preds),
        }
    }

    pub(super) fn start_entry_block(&mut self) {
        self.layout.weight = 1.0;
        self.start_block();
        (self.layout.wave_falls, self.layout.lane_falls) = (true, true);
    }

    pub(super) fn start_block(&mut self) {
        let label = self.new_label();
        self.place(label);
    }

    /// Starts a block at `label`.
    pub(super) fn place(&mut self, label: Label) {
        let (layout, index) = (&mut self.layout, self.program.blocks.len() as u32);
        let Place { mut logical_preds, mut linear_preds, .. } =
            std::mem::replace(&mut layout.labels[label.0 as usize], Place { block: Some(index), ..Default::default() });
        logical_preds.extend(layout.lane_falls.then(|| index - 1));
        linear_preds.extend(layout.wave_falls.then(|| index - 1));
        (layout.lane_falls, layout.wave_falls) = (!logical_preds.is_empty(), !linear_preds.is_empty());
        let block =
            Block { insts: vec![], logical_preds, linear_preds, weight: layout.weight, waiting: layout.waiting };
        self.program.blocks.push(block);
        self.in_scc = None;
        self.forget_lane_copies();
    }

    /// Makes room in a new block for the straight-line code that starts at `at`.
    #[inline]
    pub(super) fn reserve_block(&mut self, at: usize) {
        if at > self.layout.reserved_until || at == 0 {
            let count = self.structure.next_control(at).unwrap_or(self.shader.body.len()) - at;
            self.layout.reserved_until = at + count;
            self.program.blocks.last_mut().into_iter().for_each(|block| block.insts.reserve(count + count / 4 + 2));
        }
    }

    /// Some of the lanes that are here will go on at `label`.
    pub(super) fn lanes_may_go_to(&mut self, label: Label) {
        if self.layout.lane_falls {
            let block = self.current_block();
            self.edges_to(label).0.push(block);
        }
    }

    /// All the lanes that are here will go on at `label`.
    pub(super) fn lanes_go_to(&mut self, label: Label) {
        self.lanes_may_go_to(label);
        self.layout.lane_falls = false;
    }

    /// Ends the block with a branch. The caller starts the next one.
    pub(super) fn branch(&mut self, opcode: Opcode, label: Label) {
        if self.layout.wave_falls {
            let block = self.current_block();
            self.edges_to(label).1.push(block);
            let branch = self.emit(opcode, Operand::None, &[]);
            branch.target = label.0;
            branch.role = if opcode == Opcode::s_cbranch_execz { Role::SkipIfIdle } else { Role::Plain };
            self.layout.wave_falls = opcode != Opcode::s_branch;
        }
    }

    /// Nothing runs after the current block.
    pub(super) fn end_of_program(&mut self) {
        (self.layout.wave_falls, self.layout.lane_falls) = (false, false);
    }

    /// Until further notice, some lanes are inactive and will resume at `label`.
    pub(super) fn lanes_wait_at(&mut self, label: Label) {
        self.program.waiting.push((label.0, self.layout.waiting));
        self.layout.waiting = Some(self.program.waiting.len() as u32 - 1);
    }

    pub(super) fn finish(mut self) -> Program {
        let block_of = |label: u32| self.layout.labels[label as usize].block.expect("every label is placed");
        let branches = self
            .program
            .blocks
            .iter_mut()
            .filter_map(|block| block.insts.last_mut())
            .filter(|inst| inst.opcode.is_branch());
        branches.for_each(|branch| branch.target = block_of(branch.target));
        self.program.waiting.iter_mut().for_each(|(label, _)| *label = block_of(*label));
        self.program
    }
}
