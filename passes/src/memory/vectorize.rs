//! Joins neighbouring loads and stores, and drops the lanes of a load that nothing reads.
//!
//! Accesses are neighbours when they differ only in their constant base. Within straight-line code they collect in
//! groups, until something that may alias closes the group. A joined load takes the place of the first one that it
//! serves, and a joined store that of the last.

use itertools::Itertools;
use rdnac_nir::analysis::{Analyses, Divergence, IntFacts, known_bits};
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{DATA, OFFSET, RESOURCE};
use rdnac_nir::{Flags, Instr, Op, Shader, Src, Value};
use smallvec::SmallVec;

/// Open groups. Bounds the search for a neighbour, and how far an access moves.
const MAX_GROUPS: usize = 32;
/// How many instructions earlier a load may happen for the sake of joining another.
const MAX_DISTANCE: usize = 400;

#[derive(Clone, Copy, PartialEq)]
enum Memory {
    ReadOnly,
    /// Storage buffers and images, which may all alias.
    Global,
    Shared,
    Scratch,
}

fn memory_of(instr: &Instr) -> Option<Memory> {
    Some(match instr.op {
        _ if instr.is_pure() => Memory::ReadOnly,
        Op::LoadShared | Op::StoreShared | Op::SharedAtomic => Memory::Shared,
        Op::LoadScratch | Op::StoreScratch => Memory::Scratch,
        Op::ImageAmd | Op::ImageLoad | Op::ImageStore | Op::ImageAtomic => Memory::Global,
        op if op.is(Props::ADDRESSED) => Memory::Global,
        _ => return None,
    })
}

/// Whether two accesses to shared memory are known to touch different variables.
fn are_apart(a: &Instr, b: &Instr) -> bool {
    a.shared_variable().zip(b.shared_variable()).is_some_and(|(a, b)| a != b)
}

/// One 32-bit lane of one access.
#[derive(Clone, Copy)]
struct Word {
    base: u32,
    at: usize,
    lane: usize,
}

struct Group {
    first: Value,
    memory: Memory,
    is_store: bool,
    words: SmallVec<[Word; 8]>,
}

struct Vectorizer<'a> {
    shader: &'a mut Shader,
    robust: bool,

    divergence: &'a Divergence,
    /// New instructions, each with the position that it goes before.
    joined: Vec<(usize, Value)>,
}

/// With `robust`, an access whose address wraps past 2^32 must stay separate from one whose address does not.
pub fn vectorize_memory(shader: &mut Shader, Analyses { uses, divergence }: &Analyses, robust: bool) {
    let mut vectorizer = Vectorizer { shader, robust, divergence, joined: vec![] };
    let (mut groups, mut ended): (Vec<Group>, _) = (vec![], vec![]);
    for at in 0..vectorizer.shader.body.len() {
        let shader = &*vectorizer.shader;
        let value = shader.body[at];
        if shader[value].op.is(Props::ALU) {
            continue;
        }
        let (instr, data) = (shader[value], shader.src(value, DATA));
        let is_fence = instr.op.is(Props::CONTROL) || matches!(instr.op, Op::Barrier | Op::DemoteIf);
        let memory = memory_of(&instr).filter(|&memory| memory != Memory::ReadOnly || instr.op.is(Props::ADDRESSED));
        if !is_fence && memory.is_none() {
            continue;
        }
        let writes = instr.has_side_effects();
        let is_plain =
            instr.op.is(Props::ADDRESSED) && !instr.flags.contains(Flags::VOLATILE) && !(writes && instr.lanes > 0);
        let can_join = is_plain && instr.base() % 4 == 0 && 32 == if writes { shader.bits(data) } else { instr.bits };
        let key = |value: Value| {
            (
                shader[value].op,
                shader[value].imm[3],
                shader[value].flags - Flags::OFFSET_MAY_WRAP,
                shader.src(value, RESOURCE),
                shader.src(value, OFFSET),
            )
        };
        let is_neighbour = |group: &Group| can_join && key(group.first) == key(value);
        let full = groups.len() == MAX_GROUPS;
        let ends = |group: &mut Group| match group.memory {
            _ if full || at - group.words[0].at > MAX_DISTANCE || instr.op.is(Props::CONTROL) => true,
            Memory::ReadOnly => false,
            Memory::Shared if !is_fence && are_apart(&shader[group.first], &instr) => false,
            _ => is_fence || (memory == Some(group.memory) && (writes || group.is_store) && !is_neighbour(group)),
        };
        ended.extend(groups.extract_if(.., ends));
        if let Some(memory) = memory.filter(|_| can_join) {
            let index = groups.iter().position(is_neighbour).unwrap_or_else(|| {
                groups.push(Group { first: value, memory, is_store: writes, words: SmallVec::new() });
                groups.len() - 1
            });
            let lanes =
                (0..instr.lanes().max(data.lanes())).filter(|lane| writes || uses[value].lanes() >> lane & 1 != 0);
            groups[index].words.extend(lanes.map(|lane| Word {
                base: instr.base().wrapping_add(4 * lane as u32),
                at,
                lane,
            }));
            groups.retain(|group| !group.words.is_empty());
        }
        ended.drain(..).for_each(|group| vectorizer.join(group));
    }
    groups.into_iter().for_each(|group| vectorizer.join(group));

    vectorizer.joined.sort_by_key(|&(at, _)| at);
    let (mut joined, mut positions) = (vectorizer.joined.into_iter().peekable(), 0..);
    shader.rewrite(|b, value| {
        let here = positions.next();
        b.body.extend(joined.peeking_take_while(|&(at, _)| Some(at) == here).map(|(_, new)| new));
        b[value].op != Op::Undef
    });
}

impl Vectorizer<'_> {
    /// Whether the addresses at these two bases are sure to wrap together or not at all.
    fn wrap_together(offset: IntFacts, low: u32, high: u32) -> bool {
        let same_block = u64::from(low) >> offset.low_zeros == u64::from(high) >> offset.low_zeros;
        same_block || offset.max + u64::from(high) <= u32::MAX.into()
    }

    fn join(&mut self, mut group: Group) {
        let template = self.shader[group.first];
        let (resource, offset) = (self.shader.src(group.first, RESOURCE), self.shader.src(group.first, OFFSET));
        let facts = known_bits(self.shader, offset);
        let body = |shader: &Shader, word: &Word| shader.body[word.at];
        let flags =
            group.words.iter().fold(template.flags, |flags, word| flags | self.shader[body(self.shader, word)].flags);
        // The scalar unit reads 16 words at once, and skipping a few costs it nothing.
        let is_scalar = group.memory == Memory::ReadOnly && !self.divergence.is_divergent(group.first);
        let (max_bytes, max_step) = match (is_scalar, group.is_store) {
            (true, _) => (64, 20),
            (_, false) if group.memory == Memory::ReadOnly => (16, 8),
            _ => (16, 4),
        };
        let checks_bounds = self.robust && matches!(template.op, Op::LoadUbo | Op::LoadSsbo | Op::StoreSsbo);

        // The sort is stable, so the later of two stores to one word comes later.
        group.words.sort_by_key(|word| word.base);
        let mut loaded = Vec::with_capacity(group.words.len());
        let mut rest = &group.words[..];
        while let Some(first) = rest.first() {
            let mut count = 1;
            while rest.get(count).is_some_and(|word| {
                // A descriptor must not be split, nor start off its alignment in the registers.
                let own_end = self.shader[body(self.shader, word)].lanes().saturating_sub(word.lane);
                let reach = if template.op == Op::LoadGlobal { 4 * own_end as u32 } else { 4 };
                // The step is tested first: it keeps the sum from overflowing.
                word.base - rest[count - 1].base <= max_step
                    && word.base - first.base + reach <= max_bytes
                    && (!checks_bounds || word.at == first.at || Self::wrap_together(facts, first.base, word.base))
            }) {
                count += 1;
            }
            let run = rest.split_off(..count).expect("it was counted");
            let lane_of = |word: &Word| (word.base - first.base) as usize / 4;
            let (earliest, latest) = run.iter().map(|word| word.at).minmax().into_option().expect("a run has a word");
            let align = 1 << first.base.trailing_zeros().min(facts.low_zeros.into()).clamp(2, 4);
            let mut instr = template.with_imm([first.base, align]).with_flags(flags);
            if group.is_store {
                let mut data = SmallVec::<[Src; 4]>::from_elem(Src::NONE, lane_of(&run[count - 1]) + 1);
                run.iter().for_each(|word| {
                    data[lane_of(word)] = self.shader.src(body(self.shader, word), DATA).lane(word.lane)
                });
                let vector = self.shader.add(Instr::new(Op::Vec, 32, data.len()), &data);
                let store = self.shader.add(instr, &[resource, offset, self.shader.whole(vector)]);
                self.joined.extend([(latest, vector), (latest, store)]);
            } else {
                instr.lanes = lane_of(&run[count - 1]) as u8 + 1;
                let load = self.shader.add(instr, &[resource, offset]);
                self.joined.push((earliest, load));
                loaded.extend(run.iter().map(|word| (word.at, word.lane, Src::scalar(load, lane_of(word)))));
            }
        }

        for word in group.words.iter().filter(|_| group.is_store) {
            let store = body(self.shader, word);
            self.shader[store].op = Op::Undef;
        }
        loaded.sort_unstable_by_key(|&(at, ..)| at);
        for words in loaded.chunk_by(|a, b| a.0 == b.0) {
            let load = self.shader.body[words[0].0];
            let mut lanes = SmallVec::<[Src; 8]>::from_elem(self.shader.undef(32), self.shader[load].lanes());
            words.iter().for_each(|&(_, lane, src)| lanes[lane] = src);
            self.shader.replace_lanes(load, &lanes);
        }
    }
}
