//! Checks waits and hazards on every path, in debug builds.
//!
//! The passes that insert them merge all that is outstanding into one state. This follows one cause at a time.

use super::{Code, Counter, Line};
use rdnac_isa::{Format, Opcode, Reg, flag};
use rustc_hash::FxHashSet;
use std::hash::Hash;

enum Next<S> {
    Continue(S),
    Safe,
    Fault(&'static str),
}

/// A block, and a line in it.
type Place = (usize, usize);

pub fn check(code: &Code) -> Result<(), String> {
    let lines = || {
        let blocks = code.blocks.iter().enumerate();
        blocks.flat_map(|(block, own)| own.lines.iter().enumerate().map(move |(at, line)| ((block, at + 1), line)))
    };
    let loads_parameters = lines().any(|(_, line)| line.opcode().format() == Format::Dsdir);
    for (after, cause) in lines() {
        if let Some(counter) = Counter::of(&cause.instruction) {
            follow(code, after, 0, |later, line| unfinished(cause, counter, later, line))?;
        }
        if cause.opcode().is_valu() && cause.opcode().writes_exec() {
            follow(code, after, (), |(), line| after_cmpx(line))?;
        }
        if loads_parameters && cause.opcode().is_valu() {
            let start = (0, cause.opcode().is_transcendental());
            follow(code, after, start, |since, line| in_use_by_valu(cause, since, line))?;
        }
        if loads_parameters && (cause.opcode().is_vmem() || cause.opcode().format() == Format::Ds) {
            follow(code, after, (), |(), line| in_use_by_memory(cause, line))?;
        }
    }
    let written = lines().flat_map(|(_, line)| line.writes()).flat_map(|(first, end)| first..end);
    let sgprs: FxHashSet<u16> = written.filter(|&register| register < Reg::NULL.0).collect();
    sgprs.into_iter().try_for_each(|sgpr| follow(code, (0, 0), Sgpr::Unread, |state, line| state.step(sgpr, line)))
}

/// Runs a state machine down every path from a place.
fn follow<S: Copy + Eq + Hash>(
    code: &Code,
    from: Place,
    state: S,
    step: impl Fn(S, &Line) -> Next<S>,
) -> Result<(), String> {
    let (mut paths, mut seen) = (vec![(from, state)], FxHashSet::default());
    'paths: while let Some(((block, at), mut state)) = paths.pop() {
        for line in &code.blocks[block].lines[at..] {
            match step(state, line) {
                Next::Continue(next) => state = next,
                Next::Safe => continue 'paths,
                Next::Fault(problem) => return Err(format!("block {block}: {problem}: {:?}", line.instruction)),
            }
        }
        paths.extend(code.successors(block).map(|next| ((next, 0), state)).filter(|&path| seen.insert(path)));
    }
    Ok(())
}

fn overlap(a: impl Iterator<Item = (u16, u16)>, b: impl Iterator<Item = (u16, u16)> + Clone) -> bool {
    a.into_iter().any(|a| b.clone().any(|b| a.0 < b.1 && b.0 < a.1))
}

fn touched(line: &Line) -> impl Iterator<Item = (u16, u16)> + Clone {
    line.reads().chain(line.writes())
}

/// `later` operations that finish after the cause have been issued since.
fn unfinished(cause: &Line, counter: Counter, later: u8, line: &Line) -> Next<u8> {
    let is_export = cause.opcode().format() == Format::Export;
    let is_awaited = |(own, count): (Counter, u8)| own == counter && count <= later;
    if (!is_export && cause.writes().next().is_none()) || Counter::awaited_by(&line.instruction).any(is_awaited) {
        Next::Safe
    } else if is_export && (line.writes_exec() || overlap(cause.reads(), line.writes())) {
        Next::Fault("an export has yet to read what this writes")
    } else if overlap(cause.writes(), touched(line)) {
        Next::Fault("a load has yet to write this register")
    } else {
        let is_ordered = counter != Counter::Scalar
            && Counter::of(&line.instruction) == Some(counter)
            && super::waits::queue(line) == super::waits::queue(cause);
        Next::Continue((later + u8::from(is_ordered)).min(counter.max() - 1))
    }
}

fn after_cmpx(line: &Line) -> Next<()> {
    match line.opcode() {
        opcode if opcode.info().has(flag::PERMLANE) => Next::Fault("a permutation follows v_cmpx"),
        opcode if opcode.is_valu() => Next::Safe,
        _ => Next::Continue(()),
    }
}

/// `since` VALUs have been issued after the cause, and the flag says whether they may finish out of order.
fn in_use_by_valu(cause: &Line, (since, unordered): (u8, bool), line: &Line) -> Next<(u8, bool)> {
    if line.opcode().format() == Format::Dsdir {
        if line.instruction.mods.wait_va_vdst <= if unordered { 0 } else { since } {
            return Next::Safe;
        } else if overlap(line.writes(), touched(cause)) {
            return Next::Fault("a parameter load overwrites what a VALU is using");
        }
    }
    match since + u8::from(line.opcode().is_valu()) {
        super::hazards::MAX_WAIT_VA_VDST => Next::Safe,
        since => Next::Continue((since, unordered || line.opcode().is_transcendental())),
    }
}

fn in_use_by_memory(cause: &Line, line: &Line) -> Next<()> {
    match line.opcode() {
        opcode if opcode.is_valu() || opcode == Opcode::export => Next::Safe,
        opcode if opcode.format() != Format::Dsdir => Next::Continue(()),
        _ if line.instruction.mods.wait_vm_vsrc == 0 => Next::Safe,
        _ if overlap(line.writes(), touched(cause)) => Next::Fault("a parameter load overwrites what memory is using"),
        _ => Next::Continue(()),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sgpr {
    /// No VALU has read its pair.
    Unread,
    Settled,
    WrittenBySalu,
    WrittenByValu,
}

impl Sgpr {
    fn step(self, sgpr: u16, line: &Line) -> Next<Sgpr> {
        use super::hazards::{WAIT_FOR_SALU, WAIT_FOR_VALU_SGPR, WAIT_FOR_VALU_VCC};
        let opcode = line.opcode();
        let field = match self {
            Sgpr::WrittenBySalu => WAIT_FOR_SALU,
            _ if sgpr >> 1 == Reg::VCC.0 >> 1 => WAIT_FOR_VALU_VCC,
            _ => WAIT_FOR_VALU_SGPR,
        };
        let settles = matches!(opcode.format(), Format::Smem | Format::Buffer | Format::Image | Format::Sample)
            || (opcode == Opcode::s_wait_alu && line.instruction.mods.imm & field == 0);
        if !opcode.is_valu() && !opcode.is_salu() {
            return Next::Continue(if settles && self != Sgpr::Unread { Sgpr::Settled } else { self });
        }
        let (own, pair) = ([(sgpr, sgpr + 1)].into_iter(), [(sgpr & !1, (sgpr | 1) + 1)].into_iter());
        let is_unsettled = self == Sgpr::WrittenBySalu || (self == Sgpr::WrittenByValu && opcode.is_valu());
        if is_unsettled && overlap(line.reads(), own.clone()) {
            return Next::Fault("this reads an SGPR that was rewritten after a VALU read it");
        }
        let is_marked = self != Sgpr::Unread || (opcode.is_valu() && overlap(line.reads(), pair));
        Next::Continue(match self {
            _ if is_marked && overlap(line.writes(), own) && opcode.is_valu() => Sgpr::WrittenByValu,
            _ if is_marked && overlap(line.writes(), [(sgpr, sgpr + 1)].into_iter()) => Sgpr::WrittenBySalu,
            Sgpr::Unread if is_marked => Sgpr::Settled,
            _ => self,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Block, fix_hazards, insert_waits};
    use super::*;
    use crate::mir::Role;
    use proptest::prelude::*;
    use rdnac_isa::{Instruction, Operand};

    const SGPR: Operand = Operand::Reg(Reg(4), 1);

    fn vgpr(number: u16) -> Operand {
        Operand::Reg(Reg(256 + number), 1)
    }

    fn line(opcode: Opcode, defs: &[Operand], srcs: &[Operand]) -> Line {
        Line { instruction: Instruction::new(opcode, defs, srcs), role: Role::Plain, target: 0, source: 0, weight: 1.0 }
    }

    fn branch(target: u32) -> Line {
        Line { target, ..line(Opcode::s_cbranch_scc0, &[], &[]) }
    }

    fn code(blocks: Vec<Vec<Line>>) -> Code {
        let blocks = blocks.into_iter().map(|lines| Block { lines, is_target: true }).collect();
        Code { blocks, has_two_halves: false, copies: 0 }
    }

    #[test]
    fn a_wait_that_one_path_skips_is_missed() {
        let load = line(Opcode::ds_load_b32, &[vgpr(1)], &[vgpr(0)]);
        let (wait, read) = (load.helper(Opcode::s_wait_dscnt, 0), line(Opcode::v_mov_b32, &[vgpr(2)], &[vgpr(1)]));
        assert_eq!(check(&code(vec![vec![load], vec![wait], vec![read]])), Ok(()));
        assert!(check(&code(vec![vec![load, branch(2)], vec![wait], vec![read]])).unwrap_err().contains("a load"));
    }

    #[test]
    fn a_rewritten_sgpr_is_followed_round_a_loop() {
        let (read, write) = (line(Opcode::v_mov_b32, &[vgpr(0)], &[SGPR]), line(Opcode::s_not_b32, &[SGPR], &[SGPR]));
        assert_eq!(check(&code(vec![vec![read, write]])), Ok(()));
        assert!(check(&code(vec![vec![read, write, branch(0)]])).unwrap_err().contains("rewritten"));
    }

    fn any_line() -> impl Strategy<Value = Line> {
        (0..8, 0..3u16, 0..3u16).prop_map(|(kind, a, b)| {
            let sgpr = |number| Operand::Reg(Reg(number), 1);
            match kind {
                0 => line(Opcode::ds_load_b32, &[vgpr(a)], &[vgpr(b)]),
                1 => line(Opcode::buffer_load_b32, &[vgpr(a)], &[vgpr(b)]),
                2 => line(Opcode::s_load_b32, &[sgpr(a)], &[sgpr(b)]),
                3 => line(Opcode::ds_param_load, &[vgpr(a)], &[]),
                4 => line(Opcode::v_mov_b32, &[vgpr(a)], &[sgpr(b)]),
                5 => line(Opcode::v_rcp_f32, &[vgpr(a)], &[vgpr(b)]),
                6 => line(Opcode::v_readfirstlane_b32, &[sgpr(a)], &[vgpr(b)]),
                _ => line(Opcode::s_not_b32, &[sgpr(a)], &[sgpr(b)]),
            }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_flow_graph_gets_what_it_needs(
            blocks in prop::collection::vec((prop::collection::vec(any_line(), 0..6), prop::option::of(0..4u32)), 4),
        ) {
            let with_branch = |(lines, target): (Vec<Line>, Option<u32>)| lines.into_iter().chain(target.map(branch));
            let mut code = code(blocks.into_iter().map(|block| with_branch(block).collect()).collect());
            insert_waits(&mut code);
            fix_hazards(&mut code);
            prop_assert_eq!(check(&code), Ok(()));
        }
    }
}
