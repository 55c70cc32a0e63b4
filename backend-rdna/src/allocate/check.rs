//! Checks an allocation in debug builds, without the live ranges that produced it.
//!
//! Each register holds, at each point, one temp's latest value, or nothing yet, or something that depends on the
//! path. VGPRs follow the logical edges and SGPRs the linear ones. A read must find its own temp, unless some path
//! reaches it without writing that temp, in which case only the other paths count.

use super::Allocation;
use crate::mir::{Bank, Life, Operand, Program, Role, Temp, scalar_alignment};
use cranelift_entity::EntitySet;

pub fn check(program: &Program, allocation: &Allocation) -> Result<(), String> {
    for inst in program.blocks.iter().flat_map(|block| &block.insts) {
        for &operand in inst.srcs().iter().chain([&inst.def, &inst.second_def]) {
            check_run(program, allocation, operand).map_err(|problem| format!("{problem}: {inst:?}"))?;
        }
    }
    check_bank(program, allocation, Bank::Scalar)?;
    check_bank(program, allocation, Bank::Vector)
}

fn check_run(program: &Program, allocation: &Allocation, operand: Operand) -> Result<(), &'static str> {
    let registers: Option<Vec<u16>> = operand.temps().map(|temp| Some(allocation.registers[temp]?.0)).collect();
    match &registers.ok_or("a temp has no register")?[..] {
        run if run.windows(2).any(|pair| pair[1] != pair[0] + 1) => Err("a vector's registers are not adjacent"),
        run @ [first, ..] if !program.is_vector(operand) && usize::from(*first) % scalar_alignment(run.len()) != 0 => {
            Err("SGPRs are misaligned")
        }
        _ => Ok(()),
    }
}

/// For each register, the temps whose values may be there and are intact. A temp that has been overwritten on some
/// path is *lost* until it is written again.
#[derive(Clone, PartialEq)]
struct State {
    holders: Vec<Vec<Temp>>,
    lost: Vec<Temp>,
}

impl State {
    /// Says whether anything was new.
    fn join(&mut self, other: &State) -> bool {
        let mut changed = false;
        for (own, theirs) in self.holders.iter_mut().zip(&other.holders).chain([(&mut self.lost, &other.lost)]) {
            let before = own.len();
            own.extend(theirs);
            own.sort_unstable();
            own.dedup();
            changed |= own.len() != before;
        }
        changed
    }
}

fn check_bank(program: &Program, allocation: &Allocation, bank: Bank) -> Result<(), String> {
    let is_tracked = |temp: Temp| program.temps[temp].bank == bank && program.temps[temp].life != Life::Forever;
    let needed_later = last_blocks(program);
    let mut exits: Vec<Option<State>> = vec![None; program.blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in program.blocks.iter().enumerate() {
            let mut state = State { holders: vec![vec![]; 256], lost: vec![] };
            let preds = if bank == Bank::Vector { &block.logical_preds } else { &block.linear_preds };
            preds.iter().filter_map(|&pred| exits[pred as usize].as_ref()).for_each(|exit| _ = state.join(exit));
            // What is first written later belongs to an earlier iteration, and is never read.
            let is_current = |temp: &Temp| needed_later[temp.as_u32() as usize].0 < index;
            state.holders.iter_mut().for_each(|holders| holders.retain(is_current));
            let mut lost: EntitySet<Temp> = EntitySet::new();
            state.lost.retain(is_current);
            state.lost.iter().for_each(|&temp| _ = lost.insert(temp));
            for inst in &block.insts {
                let mut stale = None;
                inst.for_each_use(|temp| stale = stale.or(lost.contains(temp).then_some(temp)));
                if let Some(temp) = stale {
                    return Err(format!("block {index} reads {temp} after its register was reused: {inst:?}"));
                }
                inst.for_each_def(|temp| {
                    let Some(register) = allocation.registers[temp].filter(|_| is_tracked(temp)) else { return };
                    let is_source =
                        |other: &Temp| inst.role == Role::Copy && inst.srcs()[0].temps().any(|src| src == *other);
                    let holders = &mut state.holders[register.index()];
                    for other in holders.extract_if(.., |other| !is_source(other)) {
                        lost.insert(other);
                        state.lost.push(other);
                    }
                    holders.push(temp);
                    lost.remove(temp);
                });
            }
            state.lost.retain(|&temp| lost.contains(temp) && needed_later[temp.as_u32() as usize].1 > index);
            changed |=
                exits[index].get_or_insert_with(|| State { holders: vec![vec![]; 256], lost: vec![] }).join(&state);
        }
    }
    Ok(())
}

/// For each temp: the block of its first access, and a bound on the blocks in which it may be read.
fn last_blocks(program: &Program) -> Vec<(usize, usize)> {
    let mut blocks = vec![(usize::MAX, 0); program.temps.len()];
    for (index, block) in program.blocks.iter().enumerate() {
        let mut note = |temp: Temp| {
            let (first, last) = &mut blocks[temp.as_u32() as usize];
            *first = index.min(*first);
            *last = if *first == index { index } else { usize::MAX };
        };
        for inst in &block.insts {
            inst.for_each_use(&mut note);
            inst.for_each_def(&mut note);
        }
    }
    blocks
}
