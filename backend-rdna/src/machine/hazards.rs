//! Sequences that the hardware does not interlock.
//!
//! They are: rewriting an SGPR that a VALU has read; a parameter load overwriting a VGPR that is still being read;
//! `v_permlane` right after `v_cmpx`; and a matrix product right after the one that made its factor.
//! The allocator rules out those that concern a single instruction's registers.

use super::{Code, Line};
use rdnac_isa::{Format, Instruction, Opcode, Operand, Reg, flag};

/// Fields of `s_wait_alu`, each of which waits when it is zero.
pub const WAIT_FOR_SALU: u16 = 0x0001;
pub const WAIT_FOR_VALU_VCC: u16 = 0x0002;
pub const WAIT_FOR_VALU_SGPR: u16 = 0x0e00;
const VCC: u128 = 3 << Reg::VCC.0;
pub const MAX_WAIT_VA_VDST: u8 = 15;

/// Sets of SGPRs, with VCC and the trap temporaries.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// Pairs of which a VALU has read either half, ever.
    marked: u128,
    /// Marked registers with a write that may not have landed.
    written_by_salu: u128,
    written_by_valu: u128,
    after_cmpx: bool,
    /// The first and the end of what the last VALU wrote, if it was a matrix product.
    product: Option<(u16, u16)>,
}

pub fn fix_hazards(code: &mut Code) {
    code.insert_by_flow(State::visit, State::join);
    for (index, block) in code.blocks.iter_mut().enumerate() {
        for at in 0..block.lines.len() {
            if block.lines[at].opcode().format() == Format::Dsdir {
                let (before, rest) = block.lines.split_at_mut(at);
                guard_parameter_load(&mut rest[0].instruction, before, index == 0 && !block.is_target);
            }
        }
    }
}

fn sgprs(runs: impl Iterator<Item = (u16, u16)>) -> u128 {
    runs.filter(|run| run.0 < Reg::NULL.0).fold(0, |set, (first, end)| set | ((1 << (end - first)) - 1) << first)
}

impl State {
    fn join(&mut self, other: &State) -> bool {
        let joined = State {
            marked: self.marked | other.marked,
            written_by_salu: self.written_by_salu | other.written_by_salu,
            written_by_valu: self.written_by_valu | other.written_by_valu,
            after_cmpx: self.after_cmpx || other.after_cmpx,
            product: self.product.into_iter().chain(other.product).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
        };
        std::mem::replace(self, joined) != *self
    }

    fn visit(&mut self, lines: &mut [Line], insertions: &mut Vec<(usize, Line)>) {
        for (at, line) in lines.iter().enumerate() {
            let opcode = line.opcode();
            // A scalar, buffer or image access waits for all earlier writes.
            if matches!(opcode.format(), Format::Smem | Format::Buffer | Format::Image | Format::Sample) {
                (self.written_by_salu, self.written_by_valu) = (0, 0);
            }
            if !opcode.is_valu() && !opcode.is_salu() {
                continue;
            }
            let (reads, writes) = (sgprs(line.reads()), sgprs(line.writes()));
            let mut waits = 0;
            if reads & self.written_by_salu != 0 {
                (waits, self.written_by_salu) = (WAIT_FOR_SALU, 0);
            }
            if opcode.is_salu() {
                self.written_by_salu |= writes & self.marked;
            } else {
                for (registers, field) in [(VCC, WAIT_FOR_VALU_VCC), (!VCC, WAIT_FOR_VALU_SGPR)] {
                    if reads & self.written_by_valu & registers != 0 {
                        waits |= field;
                        self.written_by_valu &= !registers;
                    }
                }
                const EVEN: u128 = u128::MAX / 3;
                self.marked |= reads | (reads & EVEN) << 1 | (reads >> 1) & EVEN;
                self.written_by_valu |= writes & self.marked;
                let product = std::mem::replace(&mut self.product, line.writes().next().filter(|_| opcode.is_wmma()));
                if opcode.is_wmma()
                    && product.is_some_and(|(first, end)| {
                        line.reads().take(2).any(|factor| factor.0 < end && first < factor.1)
                    })
                {
                    insertions.push((at, line.helper(Opcode::v_nop, 0)));
                }
                if std::mem::replace(&mut self.after_cmpx, opcode.writes_exec()) && opcode.info().has(flag::PERMLANE) {
                    let source = [line.instruction.srcs[0]];
                    insertions.push((
                        at,
                        Line { instruction: Instruction::new(Opcode::v_mov_b32, &source, &source), ..*line },
                    ));
                }
            }
            if waits != 0 {
                insertions.push((at, line.helper(Opcode::s_wait_alu, !waits)));
            }
        }
    }
}

/// Sets the load's own wait fields. What came before its block is not known, unless that is the entry.
fn guard_parameter_load(load: &mut Instruction, before: &[Line], is_entry: bool) {
    let def = load.defs[0];
    let touches = |line: &Line| {
        line.instruction.srcs.iter().chain(&line.instruction.defs).any(|&operand: &Operand| operand.overlaps(def))
    };
    let recent = || before.iter().rev().filter(|line| line.opcode().is_valu()).take(MAX_WAIT_VA_VDST.into());
    let is_known = is_entry || recent().count() == usize::from(MAX_WAIT_VA_VDST);
    load.mods.wait_va_vdst = match recent().position(touches) {
        None if is_known => MAX_WAIT_VA_VDST,
        // Transcendentals finish out of order, so they make the count meaningless.
        Some(since) if is_known && !recent().any(|line| line.opcode().is_transcendental()) => since as u8,
        _ => 0,
    };

    let mut recent = before.iter().rev().take(64);
    let settles = |line: &Line| line.opcode().is_valu() || line.opcode() == Opcode::export;
    let last = recent.find(|line| settles(line) || (line.opcode().format() != Format::Dsdir && touches(line)));
    load.mods.wait_vm_vsrc = last.map_or(is_entry && before.len() <= 64, settles).into();
}
