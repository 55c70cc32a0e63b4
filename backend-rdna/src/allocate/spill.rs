//! Spilling. A spilled temp is stored after each write and loaded before each read: an SGPR in a lane of a reserved
//! VGPR, a VGPR in scratch. A constant is simply made again.

use crate::liveness::Liveness;
use crate::mir::{Bank, Inst, Life, Operand, Program, Role, Temp};
use cranelift_entity::SecondaryMap;
use rdnac_isa::Opcode;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Registers to keep free for the temps that spilled values pass through.
pub const ROOM_FOR_RELOADS: u32 = 8;
/// VGPRs that may hold spilled SGPRs.
const MAX_LANE_REGISTERS: usize = 128;

#[derive(Clone, Copy)]
enum Home {
    Constant(u32),
    Lane(Operand, u32),
    Scratch(u32),
}

#[derive(Default)]
pub struct Spiller {
    /// Words stored, for each bank.
    pub stores: [u32; 2],
    lane_registers: Vec<Operand>,
    lanes_taken: u32,
}

/// What the accesses to a temp cost, and the constant that it always holds, if any.
#[derive(Clone, Copy, Default)]
struct Usage {
    weight: f32,
    writes: u32,
    constant: Option<u32>,
}

impl Spiller {
    /// Spills until no more than `limit` registers of `bank` are live. Says whether there was anything to spill.
    pub fn spill(&mut self, program: &mut Program, liveness: &Liveness, bank: Bank, limit: u32) -> bool {
        let usages = usages(program);
        let mut victims = choose(program, liveness, &usages, bank, limit);
        let hull = |temp: Temp| {
            let ranges = liveness.ranges_of(temp);
            (ranges[0].start, ranges[ranges.len() - 1].end)
        };
        victims.sort_by_key(|&temp| hull(temp));

        // Temps whose lives do not overlap share a slot.
        let mut homes = SecondaryMap::<Temp, Option<Home>>::new();
        let mut busy: BinaryHeap<Reverse<(u32, u32)>> = BinaryHeap::new();
        for &temp in &victims {
            if let (1, Some(constant)) = (usages[temp].writes, usages[temp].constant) {
                homes[temp] = Some(Home::Constant(constant));
                continue;
            }
            let (start, end) = hull(temp);
            let reused =
                busy.peek().is_some_and(|&Reverse((free_at, _))| free_at < start).then(|| busy.pop()).flatten();
            let slot = reused.map_or_else(|| self.new_slot(program, bank), |Reverse((_, slot))| slot);
            busy.push(Reverse((end, slot)));
            homes[temp] = match bank {
                Bank::Vector => Some(Home::Scratch(slot)),
                Bank::Scalar => self
                    .lane_registers
                    .get((slot / program.wave_size) as usize)
                    .map(|&register| Home::Lane(register, slot % program.wave_size)),
            };
        }
        for block in 0..program.blocks.len() {
            let mut rewritten = vec![];
            for inst in std::mem::take(&mut program.blocks[block].insts) {
                self.rewrite(program, inst, &homes, &mut rewritten);
            }
            program.blocks[block].insts = rewritten;
        }
        !victims.is_empty()
    }

    fn new_slot(&mut self, program: &mut Program, bank: Bank) -> u32 {
        if bank == Bank::Vector {
            program.scratch_bytes += 4;
            return program.scratch_bytes - 4;
        }
        let slot = self.lanes_taken;
        self.lanes_taken += 1;
        if slot.is_multiple_of(program.wave_size) && self.lane_registers.len() < MAX_LANE_REGISTERS {
            let register = program.new_temps(Bank::Vector, 1);
            program.set_life(register, Life::Forever);
            self.lane_registers.push(register);
        }
        slot
    }

    fn rewrite(
        &mut self,
        program: &mut Program,
        mut inst: Inst,
        homes: &SecondaryMap<Temp, Option<Home>>,
        out: &mut Vec<Inst>,
    ) {
        let is_spilled = |operand: Operand| operand.temps().any(|temp| homes[temp].is_some());
        let line = inst.line;
        let mut stand_in = |operand: Operand| {
            let bank = if program.is_vector(operand) { Bank::Vector } else { Bank::Scalar };
            let brief = program.new_temps(bank, operand.temps().len());
            program.set_life(brief, Life::Brief);
            brief
        };
        let mut loads: Vec<(Operand, Operand)> = vec![];
        let kept = inst.keeps_def.then_some(inst.def);
        for src in inst.srcs().iter().copied().chain(kept).filter(|&src| is_spilled(src)) {
            if loads.iter().all(|&(loaded, _)| loaded != src) {
                loads.push((src, stand_in(src)));
            }
        }
        let mut stores: Vec<(Operand, Operand)> = vec![];
        for def in [&mut inst.def, &mut inst.second_def].into_iter().filter(|def| is_spilled(**def)) {
            // An instruction that works in place must go on doing so.
            let in_place = loads
                .iter()
                .find(|(src, _)| src.word(0) == def.word(0))
                .map(|(_, brief)| brief.slice(0, def.temps().len()));
            let brief = in_place.unwrap_or_else(|| stand_in(*def));
            stores.push((std::mem::replace(def, brief), brief));
        }
        for src in inst.srcs_mut() {
            *src = loads.iter().find(|(loaded, _)| loaded == src).map_or(*src, |&(_, brief)| brief);
        }
        // An atomic's result is the start of its data, even if only a later word is spilled.
        if let Some(&(data, brief)) = loads
            .iter()
            .find(|(src, _)| inst.opcode.info().has(rdnac_isa::flag::ATOMIC) && src.word(0) == inst.def.word(0))
        {
            let size = inst.def.temps().len();
            inst.def = brief.slice(0, size);
            stores.push((data.slice(0, size), inst.def));
        }

        for (temp, brief) in loads.iter().flat_map(|(src, brief)| src.temps().zip(brief.temps())) {
            let (own, brief) = (Operand::Temps(temp, 1), Operand::Temps(brief, 1));
            let mut load = match homes[temp] {
                None => program.copy(brief, own),
                Some(Home::Constant(bits)) => program.copy(brief, Operand::Const(bits)),
                Some(Home::Lane(register, lane)) => {
                    Inst::new(Opcode::v_readlane_b32, brief, &[register, Operand::Const(lane)])
                }
                Some(Home::Scratch(offset)) => at_offset(Inst::new(Opcode::scratch_load_b32, brief, &[]), offset),
            };
            load.line = line;
            out.push(load);
        }
        let is_remade = inst.role == Role::Copy
            && stores.iter().any(|(def, _)| def.temps().all(|temp| matches!(homes[temp], Some(Home::Constant(_)))));
        if !is_remade {
            out.push(inst);
        }
        for (temp, brief) in stores.iter().flat_map(|(def, brief)| def.temps().zip(brief.temps())) {
            // An argument stays where the hardware puts it until it has been stored.
            program.temps[brief].fixed = program.temps[temp].fixed.take();
            let (own, source) = (Operand::Temps(temp, 1), Operand::Temps(brief, 1));
            let mut store = match homes[temp] {
                Some(Home::Constant(_)) => continue,
                _ if inst.role == Role::Placeholder && program.temps[brief].fixed.is_none() => continue,
                None => program.copy(own, source),
                Some(Home::Lane(register, lane)) => {
                    Inst::new(Opcode::v_writelane_b32, register, &[source, Operand::Const(lane), register])
                }
                Some(Home::Scratch(offset)) => at_offset(
                    Inst::new(
                        Opcode::scratch_store_b32,
                        Operand::None,
                        &[Operand::None, Operand::None, Operand::None, source],
                    ),
                    offset,
                ),
            };
            self.stores[program.temps[temp].bank as usize] += u32::from(homes[temp].is_some());
            store.line = line;
            out.push(store);
        }
    }
}

fn at_offset(mut inst: Inst, offset: u32) -> Inst {
    inst.mods.offset = offset as i32;
    inst
}

fn usages(program: &Program) -> SecondaryMap<Temp, Usage> {
    let mut usages = SecondaryMap::<Temp, Usage>::with_capacity(program.temps.len());
    for (block, inst) in program.blocks.iter().flat_map(|block| block.insts.iter().map(move |inst| (block, inst))) {
        inst.for_each_use(|temp| usages[temp].weight += block.weight);
        let constant = match (inst.role, inst.def, inst.srcs()) {
            (Role::Copy, Operand::Temps(_, 1), &[Operand::Const(bits)]) => Some(bits),
            _ => None,
        };
        inst.for_each_def(|temp| {
            usages[temp] =
                Usage { weight: usages[temp].weight + block.weight, writes: usages[temp].writes + 1, constant }
        });
    }
    usages
}

/// Walks the positions, and wherever too much is live, evicts what frees a register for longest at the least cost.
fn choose(
    program: &Program,
    liveness: &Liveness,
    usages: &SecondaryMap<Temp, Usage>,
    bank: Bank,
    limit: u32,
) -> Vec<Temp> {
    // A vector argument could not be stored before EXEC is set up.
    let can_spill = |info: &crate::mir::TempInfo| {
        info.bank == bank && info.life == Life::Ordinary && !info.fixed.is_some_and(|reg| reg.is_vgpr())
    };
    let mut starts = vec![];
    for (temp, _) in program.temps.iter().filter(|(_, info)| can_spill(info)) {
        let (ranges, usage) = (liveness.ranges_of(temp), usages[temp]);
        let length: u32 = ranges.iter().map(|range| range.end - range.start).sum();
        let cost = if usage.writes == 1 && usage.constant.is_some() { usage.weight / 8.0 } else { usage.weight };
        // Positive floats sort like their bits.
        let benefit = (length as f32 / (cost + 0.01)).to_bits();
        starts
            .extend(ranges.iter().filter(|_| length > 2).map(|range| (Reverse(range.start), benefit, temp, range.end)));
    }
    starts.sort_unstable();

    let mut victims = vec![];
    let mut is_spilled = cranelift_entity::EntitySet::<Temp>::new();
    let mut live = BinaryHeap::new();
    // The ends of the ranges that have been taken out.
    let mut relief: BinaryHeap<Reverse<u32>> = BinaryHeap::new();
    for (position, demand) in (0..).zip(&liveness.demand) {
        while let Some((_, benefit, temp, end)) = starts.pop_if(|start| start.0.0 == position) {
            if is_spilled.contains(temp) { relief.push(Reverse(end)) } else { live.push((benefit, temp, end)) }
        }
        while relief.peek().is_some_and(|end| end.0 <= position) {
            relief.pop();
        }
        while demand.of(bank) - relief.len() as u32 > limit
            && let Some((_, temp, end)) = live.pop()
        {
            if end > position && is_spilled.insert(temp) {
                victims.push(temp);
                relief.push(Reverse(end));
            }
        }
    }
    victims
}
