//! Descriptor sets, push constants and constant data.

use super::{ADDRESS_HIGH, BindingLayout, UserData, user_data};
use crate::Error;
use rdnac_nir::analysis::Divergence;
use rdnac_nir::op::index::Part;
use rdnac_nir::op::index::memory::{OFFSET, RESOURCE};
use rdnac_nir::pipeline::{DescriptorType, Layout, PUSH_CONSTANT_BYTES};
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Stage, Value};
use rustc_hash::FxHashMap;

/// A set must be within reach of a load's offset field.
const MAX_SET_BYTES: u64 = 1 << 30;

pub fn lay_out(layout: &Layout) -> Result<Vec<BindingLayout>, Error> {
    let mut bindings: Vec<BindingLayout> = vec![];
    let (mut set_end, mut dynamic_end) = (0u32, 0u32);
    for (&(set, binding), declared) in layout {
        let (stride, sampler_offset) = match declared.kind {
            DescriptorType::CombinedImageSampler => (64, 48),
            DescriptorType::SampledImage | DescriptorType::StorageImage | DescriptorType::InputAttachment => (32, 0),
            DescriptorType::InlineUniformBlock => (1, 0),
            _ => (16, 0),
        };
        if bindings.last().is_some_and(|last| last.set != set) {
            set_end = 0;
        }
        let end = if declared.kind.is_dynamic() { &mut dynamic_end } else { &mut set_end };
        let offset = end.next_multiple_of(stride.clamp(16, 32));
        if u64::from(offset) + u64::from(declared.count) * u64::from(stride) > MAX_SET_BYTES {
            return Err(Error::Limit { what: "a descriptor set's size in bytes", limit: MAX_SET_BYTES });
        }
        *end = offset + declared.count * stride;
        bindings.push(BindingLayout {
            set,
            binding,
            kind: declared.kind,
            count: declared.count,
            offset,
            stride,
            sampler_offset,
        });
    }
    Ok(bindings)
}

pub struct Descriptors {
    bindings: Vec<BindingLayout>,
    pub robust: bool,
    uses_set_table: bool,
    /// A bit for each word of the push constants that arrives in a user SGPR.
    inline_words: u64,
    /// Present if some descriptor has a variable index.
    divergence: Option<Divergence>,
    /// The words of each buffer descriptor that is loaded once for all its accesses.
    buffers: FxHashMap<Value, Src>,
}

/// Loads words that the shader never writes, through a 32-bit pointer.
pub fn load_through(b: &mut Builder, pointer: Src, offset: Src, base: u32, words: usize) -> Src {
    let high = b.u32(ADDRESS_HIGH);
    let address = b.vec(&[pointer, high]);
    let mut flags = Flags::CAN_REORDER;
    flags.set(Flags::CAN_SPECULATE, b.op(pointer) == Op::ScalarArg && b.op(offset) == Op::Const);
    b.emit(Instr::new(Op::LoadGlobal, 32, words).with_imm([base, 4]).with_flags(flags), &[address, offset])
}

/// The words that a push-constant load reads, as bits, if its offset is constant.
fn pushed_words(shader: &Shader, load: Value) -> Option<u64> {
    let first = shader.as_u32(shader.src(load, OFFSET))?.checked_add(shader[load].base())? / 4;
    let lanes = u32::from(shader[load].lanes);
    (first + lanes <= PUSH_CONSTANT_BYTES / 4).then(|| ((1 << lanes) - 1) << first)
}

fn layout_of(bindings: &[BindingLayout], descriptor: &Instr) -> BindingLayout {
    let [set, binding, ..] = descriptor.imm;
    let found = bindings.binary_search_by_key(&(set, binding), |layout| (layout.set, layout.binding));
    bindings[found.expect("the layout has every binding that the shader uses")]
}

impl Descriptors {
    pub fn new(shader: &Shader, bindings: &[BindingLayout], robust: bool) -> Descriptors {
        let (mut sets, mut wanted_words, mut others, mut has_dynamic) = (0u32, 0u64, 0u32, false);
        let mut is_indexed = false;
        for (value, instr) in shader.iter() {
            is_indexed |= instr.op == Op::Descriptor && shader.op(shader.src(value, 0)) != Op::Const;
            match instr.op {
                Op::Descriptor if layout_of(bindings, instr).kind.is_dynamic() => has_dynamic = true,
                Op::Descriptor => sets |= 1 << instr.imm[0],
                Op::LoadPushConstant => wanted_words |= pushed_words(shader, value).unwrap_or(0),
                Op::NumWorkgroups => others |= 1 << instr.imm[0],
                _ => {}
            }
        }
        // Set aside: the pointer to the push constants, and every draw parameter.
        let available = if shader.info.stage == Stage::Compute { 15 - others.count_ones() } else { 26 };
        let available = available - u32::from(has_dynamic);
        let uses_set_table = sets.count_ones() > available;
        let room = available - if uses_set_table { 1 } else { sets.count_ones() };
        // Once some words must be loaded, wide loads get the rest as cheaply, and keep fewer registers busy.
        let inline_words = if wanted_words.count_ones() <= room { wanted_words } else { 0 };
        Descriptors {
            bindings: bindings.to_vec(),
            robust,
            uses_set_table,
            inline_words,
            divergence: is_indexed.then(|| Divergence::new(shader)),
            buffers: FxHashMap::default(),
        }
    }

    /// A `descriptor` instruction's set pointer, and its variable and constant offsets from that.
    fn locate(&self, b: &mut Builder, descriptor: Value) -> (Src, Src, u32) {
        let ([set, _, part, _], layout) = (b[descriptor].imm, layout_of(&self.bindings, &b[descriptor]));
        let pointer = if layout.kind.is_dynamic() {
            user_data(b, UserData::DynamicBuffers)
        } else if self.uses_set_table {
            let (table, zero) = (user_data(b, UserData::SetTable), b.u32(0));
            load_through(b, table, zero, 4 * set, 1)
        } else {
            user_data(b, UserData::Set(set))
        };
        let offset = b.alu_imm(Op::Imul, b.src(descriptor, 0), layout.stride.into());
        (pointer, offset, layout.offset + if Part::from(part) == Part::Sampler { layout.sampler_offset } else { 0 })
    }

    /// The words of the descriptor that a handle stands for.
    pub fn load(&self, b: &mut Builder, handle: Src, words: usize) -> Src {
        let (pointer, mut offset, base) = match b.op(handle) {
            Op::Descriptor => self.locate(b, handle.value()),
            _ => (handle, b.u32(0), 0),
        };
        // Without `NonUniform`, all lanes that use a descriptor agree on it.
        if b.op(handle) == Op::Descriptor && self.divergence.as_ref().is_some_and(|it| it.is_divergent(handle.value()))
        {
            offset = b.emit(Instr::new(Op::ReadFirstInvocation, 32, 1), &[offset]);
        }
        load_through(b, pointer, offset, base, words)
    }

    fn is_inline_block(&self, shader: &Shader, handle: Src) -> bool {
        let instr = &shader[handle.value()];
        instr.op == Op::Descriptor && layout_of(&self.bindings, instr).kind == DescriptorType::InlineUniformBlock
    }

    /// Lowers a buffer access in place, or returns what replaces the instruction.
    pub fn lower(&mut self, b: &mut Builder, value: Value) -> Option<Src> {
        let instr = b[value];
        match instr.op {
            // An inline block's data lies in the set itself, and Vulkan asks for no check of its bounds.
            Op::LoadUbo if self.is_inline_block(b, b.src(value, RESOURCE)) => {
                let (pointer, _, base) = self.locate(b, b.src(value, RESOURCE).value());
                let loaded =
                    load_through(b, pointer, b.src(value, OFFSET), base.wrapping_add(instr.base()), instr.lanes());
                b[loaded.value()].flags |= instr.flags & Flags::OFFSET_MAY_WRAP;
                Some(loaded)
            }
            Op::LoadUbo | Op::LoadSsbo | Op::StoreSsbo | Op::SsboAtomic => {
                let handle = b.src(value, RESOURCE);
                b.srcs_mut(value)[RESOURCE] =
                    self.buffers.get(&handle.value()).copied().unwrap_or_else(|| self.load(b, handle, 4));
                b[value].flags -= Flags::NON_UNIFORM;
                None
            }
            // Value numbering would merge a load for each access too, but making them takes time.
            Op::Descriptor if Part::from(instr.imm[2]) == Part::Buffer && b.op(b.src(value, 0)) == Op::Const => {
                let words = self.load(b, value.into(), 4);
                self.buffers.insert(value, words);
                None
            }
            Op::SsboSize => Some(self.load(b, b.src(value, 0), 4).lane(2)),
            Op::LoadPushConstant => {
                Some(match pushed_words(b, value).filter(|words| words & !self.inline_words == 0) {
                    Some(words) => b.vec_of(instr.lanes(), |b, i| {
                        user_data(b, UserData::PushConstantWord(words.trailing_zeros() + i as u32))
                    }),
                    None => {
                        let pointer = user_data(b, UserData::PushConstants);
                        let loaded = load_through(b, pointer, b.src(value, OFFSET), instr.base(), instr.lanes());
                        b[loaded.value()].flags |= instr.flags;
                        loaded
                    }
                })
            }
            Op::LoadConstant => {
                b.srcs_mut(value)[RESOURCE] = b.emit(Instr::new(Op::ConstantDataAddress, 32, 2), &[]);
                (b[value].op, b[value].flags) = (Op::LoadGlobal, instr.flags | Flags::CAN_REORDER);
                None
            }
            _ => None,
        }
    }

    /// A handle that is still used went through a phi or a select. It becomes the descriptor's 32-bit address.
    pub fn lower_handles(&self, shader: &mut Shader) {
        shader.rewrite(|b, value| {
            if b[value].op == Op::Descriptor {
                let (pointer, offset, base) = self.locate(b, value);
                let offset = b.alu_imm(Op::Iadd, offset, base.into());
                let address = b.iadd(pointer, offset);
                b.replace(value, address);
            }
            true
        });
    }
}
