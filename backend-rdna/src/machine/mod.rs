//! Passes over real instructions, after register allocation.

mod branches;
mod check;
mod check_hints;
mod clauses;
mod delays;
mod hazards;
mod lower;
mod shrink;
mod vopd;
mod waits;

pub use branches::simplify_branches;
pub use check::check;
pub use check_hints::check_hints;
pub use clauses::{form_clauses, share_clause};
pub use delays::insert_delays;
pub use hazards::fix_hazards;
pub use lower::lower;
pub use vopd::{could_pair, pair_vopd};
pub use waits::{Counter, insert_waits};

use crate::mir::{Role, depends_on_exec};
use rdnac_isa::{Instruction, Modifiers, Opcode, Operand, Reg};

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub instruction: Instruction,
    pub role: Role,
    /// The block that a branch goes to.
    pub target: u32,
    /// Index into the shader's source lines.
    pub source: u32,
    /// How often the statistics take it to run. A block keeps the weights of the blocks that it was made of.
    pub weight: f32,
}

impl Line {
    /// Only the jumps of an island weigh nothing, however deeply `if`s nest.
    pub const LEAST_WEIGHT: f32 = 1e-12;

    const BLANK: Line = Line {
        instruction: Instruction {
            opcode: Opcode::s_nop,
            dual: None,
            defs: [Operand::None; 2],
            srcs: [Operand::None; 8],
            mods: Modifiers::NONE,
        },
        role: Role::Plain,
        target: 0,
        source: 0,
        weight: 0.0,
    };

    /// An instruction that is inserted for this one's sake.
    pub fn helper(&self, opcode: Opcode, imm: u16) -> Line {
        Line { instruction: Instruction::immediate(opcode, imm), role: Role::Plain, target: 0, ..*self }
    }

    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.instruction.opcode
    }

    /// The registers that it names as sources, each run as its first and its end.
    #[inline]
    pub fn reads(&self) -> impl Iterator<Item = (u16, u16)> + Clone {
        runs(&self.instruction.srcs)
    }

    #[inline]
    pub fn writes(&self) -> impl Iterator<Item = (u16, u16)> + Clone {
        runs(&self.instruction.defs)
    }

    pub fn writes_exec(&self) -> bool {
        self.opcode().writes_exec() || self.instruction.defs[0].reg() == Some(Reg::EXEC)
    }

    pub fn reads_exec(&self) -> bool {
        depends_on_exec(self.opcode()) || self.reads().any(|(first, _)| first == Reg::EXEC.0)
    }
}

#[inline]
fn runs(operands: &[Operand]) -> impl Iterator<Item = (u16, u16)> + Clone {
    operands.iter().filter_map(|operand| match *operand {
        Operand::Reg(first, count) => Some((first.0, first.0 + u16::from(count))),
        _ => None,
    })
}

pub struct Block {
    /// Only the last may be a branch.
    pub lines: Vec<Line>,
    pub is_target: bool,
}

pub struct Code {
    pub blocks: Vec<Block>,
    pub has_two_halves: bool,
    /// Instructions that only move a value, counted before any are paired.
    pub copies: u32,
}

impl Code {
    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> + use<> {
        let last = self.blocks[block].lines.last();
        let falls = last.is_none_or(|line| !matches!(line.opcode(), Opcode::s_branch | Opcode::s_endpgm))
            && block + 1 < self.blocks.len();
        let target = last.filter(|line| line.opcode().is_branch()).map(|line| line.target as usize);
        falls.then_some(block + 1).into_iter().chain(target)
    }

    /// Inserts instructions whose need depends on what came before, on any path.
    ///
    /// `visit` turns a block's entry state into its exit state, and lists what goes before which line. `join` adds
    /// one state to another, and says whether that grew. A block is visited again whenever its entry state grows.
    fn insert_by_flow<S: Clone + Default>(
        &mut self,
        mut visit: impl FnMut(&mut S, &mut [Line], &mut Vec<(usize, Line)>),
        join: impl Fn(&mut S, &S) -> bool,
    ) {
        let count = self.blocks.len();
        let (mut entries, mut is_stale) = (vec![S::default(); count], vec![true; count]);
        let mut insertions: Vec<Vec<(usize, Line)>> = vec![vec![]; count];
        let mut block = 0;
        while block < count {
            let mut next = block + 1;
            if std::mem::take(&mut is_stale[block]) {
                let mut state = entries[block].clone();
                insertions[block].clear();
                visit(&mut state, &mut self.blocks[block].lines, &mut insertions[block]);
                for successor in self.successors(block).filter(|&successor| join(&mut entries[successor], &state)) {
                    is_stale[successor] = true;
                    next = next.min(successor);
                }
            }
            block = next;
        }
        self.blocks.iter_mut().zip(&insertions).for_each(|(block, insertions)| block.insert(insertions));
    }
}

impl Block {
    /// Puts each new line before the one at its index. The indices do not decrease.
    fn insert(&mut self, insertions: &[(usize, Line)]) {
        let mut end = self.lines.len();
        self.lines.extend(insertions.iter().map(|&(_, line)| line));
        for (earlier, &(at, line)) in insertions.iter().enumerate().rev() {
            self.lines.copy_within(at..end, at + earlier + 1);
            self.lines[at + earlier] = line;
            end = at;
        }
    }
}
