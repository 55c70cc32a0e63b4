//! Chooses among the free registers: those that make a copy vanish, an encoding short, a VOPD pair legal or an SGPR
//! hazard absent.

use super::Allocation;
use super::bundles::{Bundle, Bundles};
use super::occupancy::RegSet;
use crate::liveness::Liveness;
use crate::mir::{Bank, Inst, Life, Operand, Program, Role, Temp};
use crate::target::{MAX_SGPRS, MAX_VGPRS};
use cranelift_entity::SecondaryMap;
use rdnac_isa::{Format, Kind, Opcode, Reg};

/// How many free SGPRs are compared.
const SGPR_CANDIDATES: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wish {
    /// The two are copies of each other.
    Copy,
    /// Sharing a register turns `v_fma` into `v_fmac`.
    Accumulator,
    OtherParity,
    OtherBank,
}

/// When a scalar is first read by a VALU and last written by an ALU.
#[derive(Clone, Copy)]
struct ScalarUse {
    first_read: u32,
    last_write: u32,
}

impl Default for ScalarUse {
    fn default() -> Self {
        ScalarUse { first_read: u32::MAX, last_write: 0 }
    }
}

impl ScalarUse {
    fn with(self, other: ScalarUse) -> ScalarUse {
        ScalarUse {
            first_read: self.first_read.min(other.first_read),
            last_write: self.last_write.max(other.last_write),
        }
    }
}

pub struct Preferences {
    /// By bundle: the wish, the offset in the bundle that it concerns, and the other temp.
    wishes: Vec<(usize, Wish, u8, Temp)>,
    scalar_uses: SecondaryMap<Temp, ScalarUse>,
    /// The same for each pair of SGPRs, over the temps that are there so far.
    pair_uses: [ScalarUse; 54],
    /// Masks that some instruction could take in a short encoding if they were in VCC.
    wants_vcc: SecondaryMap<Temp, bool>,
    /// A scalar transcendental must not write VCC.
    avoids_vcc: SecondaryMap<Temp, bool>,
    mask_size: u8,
    vgpr_budget: usize,
}

impl Preferences {
    pub fn new(program: &Program, liveness: &Liveness, bundles: &Bundles, vgpr_budget: u32) -> Preferences {
        let mut preferences = Preferences {
            wishes: vec![],
            scalar_uses: SecondaryMap::with_capacity(program.temps.len()),
            pair_uses: [ScalarUse::default(); 54],
            wants_vcc: SecondaryMap::new(),
            avoids_vcc: SecondaryMap::new(),
            mask_size: (program.wave_size / 32) as u8,
            vgpr_budget: vgpr_budget as usize,
        };
        for (block, &start) in program.blocks.iter().zip(&liveness.block_starts) {
            let mut previous: Option<&Inst> = None;
            for (at, inst) in (start + 1..).zip(&block.insts) {
                preferences.note_scalars(program, inst, at);
                let mut wish = |wish: Wish, a: Operand, b: Operand| {
                    let (Operand::Temps(a, _), Operand::Temps(b, _)) = (a, b) else { return };
                    let ((a_bundle, a_offset), (b_bundle, b_offset)) = (bundles.place(a), bundles.place(b));
                    if a_bundle != b_bundle && program.temps[a].bank == program.temps[b].bank {
                        preferences.wishes.extend([(a_bundle, wish, a_offset, b), (b_bundle, wish, b_offset, a)]);
                    }
                };
                if inst.role == Role::Copy {
                    wish(Wish::Copy, inst.def, inst.srcs()[0]);
                } else if inst.opcode == Opcode::v_fma_f32 && inst.mods == Default::default() {
                    wish(Wish::Accumulator, inst.def, inst.srcs()[2]);
                }
                if let Some(partner) = previous.filter(|_| inst.pairs) {
                    wish(Wish::OtherParity, inst.def, partner.def);
                    let vgprs = inst
                        .srcs()
                        .iter()
                        .zip(partner.srcs())
                        .take(2)
                        .filter(|&(a, b)| a != b && program.is_vector(*a));
                    vgprs.for_each(|(&a, &b)| wish(Wish::OtherBank, a, b));
                }
                if crate::machine::could_pair(inst, program)
                    && !(inst.role == Role::Copy && program.is_vector(inst.srcs()[0]))
                {
                    previous = Some(inst);
                }
            }
        }
        preferences.wishes.sort_unstable();
        preferences
    }

    fn note_scalars(&mut self, program: &Program, inst: &Inst, at: u32) {
        let is_valu = inst.opcode.is_valu();
        let is_scalar = |temp: &Temp| program.temps[*temp].bank == Bank::Scalar;
        if is_valu || inst.opcode.is_salu() {
            for temp in inst.def.temps().chain(inst.second_def.temps()).filter(is_scalar) {
                self.scalar_uses[temp].last_write = at;
                self.wants_vcc[temp] |= inst.opcode.format() == Format::Vopc;
                self.avoids_vcc[temp] |= inst.opcode.is_transcendental();
            }
        }
        for (src, kind) in inst.srcs().iter().zip(inst.opcode.info().srcs).filter(|_| is_valu) {
            for temp in src.temps().filter(is_scalar) {
                self.scalar_uses[temp].first_read = self.scalar_uses[temp].first_read.min(at);
                self.wants_vcc[temp] |= *kind == Kind::Mask;
            }
        }
    }

    /// Records that a temp has been given a register.
    #[inline]
    pub fn note(&mut self, temp: Temp, bank: Bank, register: usize) {
        if bank == Bank::Scalar {
            self.pair_uses[register / 2] = self.pair_uses[register / 2].with(self.scalar_uses[temp]);
        }
    }

    /// The bundle's first register, which must not be one of `taken`. From `sgpr_reach` up, SGPRs are packed tightly.
    pub fn choose(
        &self,
        index: usize,
        bundle: &Bundle,
        taken: RegSet,
        allocation: &Allocation,
        sgpr_reach: u32,
    ) -> Option<usize> {
        let width = usize::from(bundle.width);
        let starts_below = |end: usize| RegSet::below((end + 1).saturating_sub(width));
        let free = !taken & RegSet::every(bundle.alignment.into(), bundle.misalignment.into());
        let all = free & starts_below(if bundle.bank == Bank::Vector { MAX_VGPRS } else { MAX_SGPRS } as usize);
        // A wish is not worth a register that is otherwise unneeded.
        let mut wanted = match bundle.bank {
            Bank::Vector => all & starts_below(self.vgpr_budget.max(allocation.vgprs as usize)),
            Bank::Scalar => all,
        };
        let first = self.wishes.partition_point(|wish| wish.0 < index);
        for &(_, wish, offset, other) in self.wishes[first..].iter().take_while(|wish| wish.0 == index).take(16) {
            let Some(other) = allocation.registers[other].map(Reg::index) else { continue };
            let start = other.wrapping_sub(offset.into());
            let narrowed = match wish {
                Wish::Copy | Wish::Accumulator if wanted.contains(start) => return Some(start),
                Wish::Copy | Wish::Accumulator => continue,
                Wish::OtherParity => wanted & !RegSet::every(2, start % 2),
                Wish::OtherBank => wanted & !RegSet::every(4, start % 4),
            };
            if narrowed != RegSet::default() {
                wanted = narrowed;
            }
        }
        match bundle.bank {
            Bank::Vector if bundle.life == Life::Forever => all.lowest(),
            Bank::Vector => wanted.lowest().or(all.lowest()),
            Bank::Scalar => self
                .choose_scalar(bundle, all & starts_below(sgpr_reach as usize), free.contains(Reg::VCC.index()))
                .or(all.lowest()),
        }
    }

    /// An ALU's write to a pair that a VALU has read costs a wait, so those two kinds of use are kept apart.
    fn choose_scalar(&self, bundle: &Bundle, free: RegSet, vcc_is_free: bool) -> Option<usize> {
        let temps = || bundle.members.iter().map(|&(temp, _)| temp);
        let own = temps().fold(ScalarUse::default(), |all, temp| all.with(self.scalar_uses[temp]));
        let waits = |&first: &usize| {
            let pairs = self.pair_uses[first / 2..(first + usize::from(bundle.width)).div_ceil(2)].iter();
            pairs
                .map(|pair| u32::from(pair.first_read < own.last_write) + u32::from(own.first_read < pair.last_write))
                .sum::<u32>()
        };
        let fits_vcc = vcc_is_free && bundle.width == self.mask_size && !temps().any(|temp| self.avoids_vcc[temp]);
        let vcc = Some(Reg::VCC.index()).filter(|_| fits_vcc && temps().any(|temp| self.wants_vcc[temp]));
        let candidates = || vcc.into_iter().chain(free.iter().take(SGPR_CANDIDATES));
        candidates().find(|first| waits(first) == 0).or_else(|| candidates().min_by_key(waits))
    }
}
