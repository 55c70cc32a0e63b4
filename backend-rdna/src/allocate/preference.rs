//! Chooses among the free registers: those that make a copy vanish, an encoding short, a VOPD pair legal or an SGPR
//! hazard absent.

use super::Allocation;
use super::bundles::{Bundle, Bundles};
use super::occupancy::RegSet;
use crate::liveness::Liveness;
use crate::mir::{Bank, Inst, Life, Operand, Program, Role, Temp};
use crate::target::{MAX_SGPRS, MAX_VGPRS};
use cranelift_entity::EntityRef;
use rdnac_isa::{Format, Kind, Opcode, Reg};
use smallvec::SmallVec;

/// How many free SGPRs are compared.
const SGPR_CANDIDATES: usize = 48;
const MAX_WISHES: usize = 16;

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
    /// Some instruction could take it in a short encoding if it were in VCC.
    wants_vcc: bool,
    /// A scalar transcendental must not write VCC.
    avoids_vcc: bool,
}

impl Default for ScalarUse {
    fn default() -> Self {
        ScalarUse { first_read: u32::MAX, last_write: 0, wants_vcc: false, avoids_vcc: false }
    }
}

impl ScalarUse {
    fn with(self, other: ScalarUse) -> ScalarUse {
        ScalarUse {
            first_read: self.first_read.min(other.first_read),
            last_write: self.last_write.max(other.last_write),
            wants_vcc: self.wants_vcc || other.wants_vcc,
            avoids_vcc: self.avoids_vcc || other.avoids_vcc,
        }
    }
}

pub struct Preferences {
    /// The wish, the offset in its bundle that it concerns, the other temp, and the bundle's wish before it.
    wishes: Vec<(Wish, u8, Temp, u32)>,
    /// For each bundle.
    last_wishes: Vec<u32>,
    scalar_uses: Vec<ScalarUse>,
    /// The same for each pair of SGPRs, over the temps that are there so far.
    pair_uses: [ScalarUse; 54],
    mask_size: u8,
    vgpr_budget: usize,
}

impl Preferences {
    pub fn new(program: &Program, liveness: &Liveness, bundles: &Bundles, vgpr_budget: u32) -> Preferences {
        let mut preferences = Preferences {
            wishes: Vec::with_capacity(bundles.len()),
            last_wishes: vec![u32::MAX; bundles.len()],
            scalar_uses: vec![ScalarUse::default(); program.temps.len()],
            pair_uses: [ScalarUse::default(); 54],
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
                        for (bundle, offset, other) in [(a_bundle, a_offset, b), (b_bundle, b_offset, a)] {
                            let earlier = std::mem::replace(
                                &mut preferences.last_wishes[bundle],
                                preferences.wishes.len() as u32,
                            );
                            preferences.wishes.push((wish, offset, other, earlier));
                        }
                    }
                };
                if inst.role == Role::Copy {
                    wish(Wish::Copy, inst.def, inst.srcs()[0]);
                } else if inst.opcode == Opcode::v_fma_f32 && inst.mods.is_plain_alu() {
                    wish(Wish::Accumulator, inst.def, inst.srcs()[2]);
                }
                let could_pair = program.wave_size == 32 && crate::machine::could_pair(inst, program);
                let is_available = |earlier: &Inst| could_pair && !earlier.pairs && !inst.srcs().contains(&earlier.def);
                if let Some(partner) = previous.filter(|earlier| inst.pairs || is_available(earlier)) {
                    wish(Wish::OtherParity, inst.def, partner.def);
                    let vgprs = inst
                        .srcs()
                        .iter()
                        .zip(partner.srcs())
                        .take(2)
                        .filter(|&(a, b)| a != b && program.is_vector(*a));
                    vgprs.for_each(|(&a, &b)| wish(Wish::OtherBank, a, b));
                }
                if could_pair && !(inst.role == Role::Copy && program.is_vector(inst.srcs()[0])) {
                    previous = Some(inst);
                }
            }
        }

        preferences
    }

    fn note_scalars(&mut self, program: &Program, inst: &Inst, at: u32) {
        let is_valu = inst.opcode.is_valu();
        let scalars = |operand: Operand| operand.temps().take(if program.is_vector(operand) { 0 } else { usize::MAX });
        for def in [inst.def, inst.second_def].into_iter().filter(|_| is_valu || inst.opcode.is_salu()) {
            for temp in scalars(def) {
                let known = &mut self.scalar_uses[temp.index()];
                known.last_write = at;
                known.wants_vcc |= inst.opcode.format() == Format::Vopc;
                known.avoids_vcc |= inst.opcode.is_transcendental();
            }
        }
        for (&src, &kind) in inst.srcs().iter().zip(if is_valu { inst.opcode.info().srcs } else { &[] }) {
            for temp in scalars(src) {
                let known = &mut self.scalar_uses[temp.index()];
                known.first_read = known.first_read.min(at);
                known.wants_vcc |= kind == Kind::Mask;
            }
        }
    }

    /// Records that a temp has been given a register.
    #[inline]
    pub fn note(&mut self, temp: Temp, bank: Bank, register: usize) {
        if bank == Bank::Scalar {
            self.pair_uses[register / 2] = self.pair_uses[register / 2].with(self.scalar_uses[temp.index()]);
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
        let wish_at = |at: u32| self.wishes.get(at as usize);
        let mut wishes = SmallVec::<[(Wish, usize); MAX_WISHES]>::new();
        for &(wish, offset, other, _) in
            std::iter::successors(wish_at(self.last_wishes[index]), |wish| wish_at(wish.3)).take(MAX_WISHES)
        {
            wishes.extend(allocation.registers[other].map(|other| (wish, other.index().wrapping_sub(offset.into()))));
        }
        wishes.sort_unstable_by_key(|&(wish, _)| wish);
        for &(wish, start) in &wishes {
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
        let own = temps().fold(ScalarUse::default(), |all, temp| all.with(self.scalar_uses[temp.index()]));
        let waits = |&first: &usize| {
            let pairs = self.pair_uses[first / 2..(first + usize::from(bundle.width)).div_ceil(2)].iter();
            pairs
                .map(|pair| u32::from(pair.first_read < own.last_write) + u32::from(own.first_read < pair.last_write))
                .sum::<u32>()
        };
        let fits_vcc = vcc_is_free && bundle.width == self.mask_size && !own.avoids_vcc;
        let vcc = Some(Reg::VCC.index()).filter(|_| fits_vcc && own.wants_vcc);
        let candidates = || vcc.into_iter().chain(free.iter().take(SGPR_CANDIDATES));
        candidates().find(|first| waits(first) == 0).or_else(|| candidates().min_by_key(waits))
    }
}
