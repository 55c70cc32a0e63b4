//! Coalescing: puts the two sides of a copy in one register, along with the groups that they are part of.

use crate::liveness::{Liveness, Range};
use crate::mir::{Bank, Life, Operand, Program, Role, Temp, scalar_alignment};
use cranelift_entity::{EntityRef, SecondaryMap};
use rdnac_isa::Reg;
use smallvec::SmallVec;

/// Two vectors that overlap only in part make a wider bundle, which is harder to place.
const MAX_GROWN_WIDTH: i32 = 8;

pub struct Bundle {
    /// Each temp, and its distance from the bundle's first register. There is none once it is part of another.
    pub members: SmallVec<[(Temp, u8); 4]>,
    pub width: u8,
    /// The first register must be `misalignment` more than a multiple of `alignment`.
    pub alignment: u8,
    pub misalignment: u8,
    pub bank: Bank,
    pub life: Life,
    pub fixed: Option<Reg>,
    pub start: u32,
    /// Its members' ranges by offset and start, once it has been part of a merge.
    ranges: Vec<(u8, Range)>,
}

pub struct Bundles {
    all: Vec<Bundle>,
    /// Each temp's bundle, and its offset there.
    places: SecondaryMap<Temp, (u32, u8)>,
}

impl std::ops::Deref for Bundles {
    type Target = [Bundle];

    fn deref(&self) -> &[Bundle] {
        &self.all
    }
}

pub fn coalesce(program: &Program, liveness: &Liveness) -> Bundles {
    let mut bundles = Bundles { all: Vec::with_capacity(program.temps.len()), places: SecondaryMap::new() };
    bundles.places.resize(program.temps.len());
    for (first, info) in program.temps.iter().filter(|(_, info)| info.offset == 0) {
        let temps = Operand::Temps(first, info.group_size).temps();
        let Some(start) = temps.clone().filter_map(|temp| Some(liveness.ranges_of(temp).first()?.start)).min() else {
            continue;
        };
        let alignment = if info.bank == Bank::Scalar { scalar_alignment(info.group_size.into()) as u8 } else { 1 };
        let index = bundles.all.len() as u32;
        let (bank, life, fixed) = (info.bank, info.life, info.fixed);
        let bundle = bundles.all.push_mut(Bundle {
            members: SmallVec::new(),
            width: info.group_size,
            alignment,
            misalignment: 0,
            bank,
            life,
            fixed,
            start,
            ranges: vec![],
        });
        for (temp, offset) in temps.zip(0..) {
            bundle.members.push((temp, offset));
            bundles.places[temp] = (index, offset);
        }
    }

    // The copies that run most often get the first chance.
    let mut copies: Vec<(f32, Temp, Temp)> = vec![];
    for block in &program.blocks {
        for inst in block.insts.iter().filter(|inst| inst.role == Role::Copy) {
            copies.extend(
                inst.def.temps().zip(inst.srcs()[0].temps()).take(1).map(|(to, from)| (block.weight, to, from)),
            );
        }
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    copies.into_iter().for_each(|(_, to, from)| bundles.merge(to, from, liveness));

    bundles
}

impl Bundle {
    fn collect_ranges(&mut self, liveness: &Liveness) {
        if self.ranges.is_empty() {
            self.ranges.reserve(2 * self.members.len() + 2);
            self.ranges.extend(
                self.members
                    .iter()
                    .flat_map(|&(temp, offset)| liveness.ranges_of(temp).iter().map(move |&range| (offset, range))),
            );
        }
    }

    /// Where a range at this offset belongs among `ranges`, unless it overlaps one.
    fn slot_for(&self, offset: u8, range: Range) -> Option<usize> {
        let slot = self.ranges.partition_point(|&(at, other)| (at, other.end) <= (offset, range.start));
        self.ranges.get(slot).is_none_or(|&(at, other)| at != offset || range.end <= other.start).then_some(slot)
    }
}

impl Bundles {
    pub fn place(&self, temp: Temp) -> (usize, u8) {
        (self.places[temp].0 as usize, self.places[temp].1)
    }

    fn merge(&mut self, a: Temp, b: Temp, liveness: &Liveness) {
        let size = |temp: Temp| self.all[self.place(temp).0].members.len();
        let (a, b) = if (size(a), a.index()) > (size(b), b.index()) { (a, b) } else { (b, a) };
        let ((kept, kept_offset), (gone, gone_offset)) = (self.place(a), self.place(b));
        let Ok([large, small]) = self.all.get_disjoint_mut([kept, gone]) else { return };
        // The small bundle's first register, counted from the large one's.
        let shift = i32::from(kept_offset) - i32::from(gone_offset);
        let (low, high) = (shift.min(0), i32::from(large.width).max(shift + i32::from(small.width)));
        let step = i32::from(large.alignment.min(small.alignment));
        let is_special =
            |bundle: &Bundle| bundle.fixed.is_some() || matches!(bundle.life, Life::WholeQuad | Life::Forever);
        if large.bank != small.bank
            || is_special(large)
            || is_special(small)
            || high - low > MAX_GROWN_WIDTH.max(large.width.max(small.width).into())
            || (i32::from(large.misalignment) + shift - i32::from(small.misalignment)) % step != 0
        {
            return;
        }
        large.collect_ranges(liveness);
        small.collect_ranges(liveness);
        let collides = |&(offset, range): &(u8, Range)| {
            u8::try_from(i32::from(offset) + shift).is_ok_and(|at| large.slot_for(at, range).is_none())
        };
        if small.ranges.iter().any(collides) {
            return;
        }

        let (alignment, misalignment) = match large.alignment >= small.alignment {
            true => (large.alignment, i32::from(large.misalignment) + low),
            false => (small.alignment, i32::from(small.misalignment) - shift + low),
        };
        (large.alignment, large.misalignment) = (alignment, misalignment.rem_euclid(alignment.into()) as u8);
        (large.width, large.start) = ((high - low) as u8, large.start.min(small.start));
        if low < 0 {
            large.ranges.iter_mut().for_each(|(offset, _)| *offset += -low as u8);
            for (temp, offset) in &mut large.members {
                *offset += -low as u8;
                self.places[*temp].1 = *offset;
            }
        }
        let moved = |offset: u8| (i32::from(offset) + shift - low) as u8;
        for (offset, range) in std::mem::take(&mut small.ranges) {
            let slot = large.slot_for(moved(offset), range).expect("nothing collides");
            large.ranges.insert(slot, (moved(offset), range));
        }
        for (temp, offset) in std::mem::take(&mut small.members) {
            large.members.push((temp, moved(offset)));
            self.places[temp] = (kept as u32, moved(offset));
        }
    }
}
