//! The decorations of each id and struct member.

use crate::error::{Result, invalid, within_limit};
use crate::inst::{Id, Inst};
use crate::limits;
use rspirv::spirv::{Decoration, Op};

/// A list for each id, linked through one vector.
pub struct Decorations {
    newest: Vec<u32>,
    entries: Vec<Entry>,
    /// Whether anything is `Coherent` or `Volatile`.
    pub any_coherent: bool,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    older: u32,
    member: Option<u32>,
    decoration: u32,
    operand: u32,
}

impl Decorations {
    pub fn new(bound: usize) -> Decorations {
        // Entry 0 ends every list.
        Decorations { newest: vec![0; bound], entries: vec![Entry::default()], any_coherent: false }
    }

    pub fn record(&mut self, op: Op, inst: Inst) -> Result<()> {
        let entry = |member: Option<u32>, at: usize| -> Result<Entry> {
            Ok(Entry { older: 0, member, decoration: inst.word(at)?, operand: inst.word(at + 1).unwrap_or(0) })
        };
        match op {
            Op::Decorate => self.add(inst.word(0)?, entry(None, 1)?),
            Op::MemberDecorate => self.add(inst.word(0)?, entry(Some(inst.word(1)?), 2)?),
            _ => {
                let group: Vec<Entry> = self.entries_of(inst.word(0)?).collect();
                let width = if op == Op::GroupMemberDecorate { 2 } else { 1 };
                for target in inst.rest(1).chunks_exact(width) {
                    for &entry in &group {
                        self.add(target[0], Entry { member: target.get(1).copied(), ..entry })?;
                    }
                }
                Ok(())
            }
        }
    }

    fn add(&mut self, id: Id, entry: Entry) -> Result<()> {
        within_limit("the number of decorations", self.entries.len() as u64, limits::DECORATIONS)?;
        let newest = self.newest.get_mut(id as usize).ok_or_else(|| invalid!("%{id} is beyond the id bound"))?;
        self.any_coherent |= [Decoration::Coherent as u32, Decoration::Volatile as u32].contains(&entry.decoration);
        let older = std::mem::replace(newest, self.entries.len() as u32);
        self.entries.push(Entry { older, ..entry });
        Ok(())
    }

    fn entries_of(&self, id: Id) -> impl Iterator<Item = Entry> {
        let entry = |index: u32| (index != 0).then(|| self.entries[index as usize]);
        std::iter::successors(self.newest.get(id as usize).copied().and_then(entry), move |newer| entry(newer.older))
    }

    /// What the decorations of `id` itself say.
    #[inline]
    pub fn of(&self, id: Id) -> Decorated {
        let mut decorated = Decorated::default();
        self.entries_of(id).filter(|entry| entry.member.is_none()).for_each(|entry| decorated.apply(entry));
        decorated
    }

    pub fn of_members(&self, id: Id, count: usize) -> Vec<Decorated> {
        let mut members = vec![Decorated::default(); count];
        for entry in self.entries_of(id) {
            if let Some(member) = entry.member.and_then(|member| members.get_mut(member as usize)) {
                member.apply(entry);
            }
        }
        members
    }
}

/// The decorations that change the code.
#[derive(Clone, Copy, Default)]
pub struct Decorated {
    pub built_in: Option<u32>,
    pub location: Option<u32>,
    pub component: u32,
    pub blend_index: u32,
    pub set: u32,
    pub binding: Option<u32>,
    pub spec_id: Option<u32>,
    pub fast_math: Option<u32>,
    pub rounding: Option<u32>,
    pub offset: Option<u32>,
    pub array_stride: Option<u32>,
    pub matrix_stride: Option<u32>,
    pub row_major: bool,
    pub block: bool,
    pub buffer_block: bool,
    pub flat: bool,
    pub no_perspective: bool,
    pub per_vertex: bool,
    pub centroid: bool,
    pub sample: bool,
    pub invariant: bool,
    pub no_contraction: bool,
    pub saturates: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub non_writable: bool,
    pub aliased: bool,
    pub coherent: bool,
    pub volatile: bool,
}

impl Decorated {
    fn apply(&mut self, Entry { decoration, operand, .. }: Entry) {
        match Decoration::from_u32(decoration) {
            Some(Decoration::BuiltIn) => self.built_in = Some(operand),
            Some(Decoration::Location) => self.location = Some(operand),
            Some(Decoration::Component) => self.component = operand,
            Some(Decoration::Index) => self.blend_index = operand,
            Some(Decoration::DescriptorSet) => self.set = operand,
            Some(Decoration::Binding) => self.binding = Some(operand),
            Some(Decoration::SpecId) => self.spec_id = Some(operand),
            Some(Decoration::FPFastMathMode) => self.fast_math = Some(operand),
            Some(Decoration::FPRoundingMode) => self.rounding = Some(operand),
            Some(Decoration::Offset) => self.offset = Some(operand),
            Some(Decoration::ArrayStride) => self.array_stride = Some(operand),
            Some(Decoration::MatrixStride) => self.matrix_stride = Some(operand),
            Some(Decoration::RowMajor) => self.row_major = true,
            Some(Decoration::Block) => self.block = true,
            Some(Decoration::PerVertexKHR) => self.per_vertex = true,
            Some(Decoration::BufferBlock) => self.buffer_block = true,
            Some(Decoration::Flat) => self.flat = true,
            Some(Decoration::NoPerspective) => self.no_perspective = true,
            Some(Decoration::Centroid) => self.centroid = true,
            Some(Decoration::Sample) => self.sample = true,
            Some(Decoration::Invariant) => self.invariant = true,
            Some(Decoration::NoContraction) => self.no_contraction = true,
            Some(Decoration::SaturatedToLargestFloat8NormalConversionEXT) => self.saturates = true,
            Some(Decoration::NoSignedWrap) => self.no_signed_wrap = true,
            Some(Decoration::NoUnsignedWrap) => self.no_unsigned_wrap = true,
            Some(Decoration::NonWritable) => self.non_writable = true,
            Some(Decoration::Aliased) => self.aliased = true,
            Some(Decoration::Coherent) => self.coherent = true,
            Some(Decoration::Volatile) => self.volatile = true,
            _ => {}
        }
    }
}
