//! What a driver does between a compiled shader and the GPU: descriptor sets, push constants and user SGPRs.

use crate::graphics::DrawParameters;
use rdnac_backend_rdna::Binary;
use rdnac_backend_rdna::abi::{BindingLayout, UserData};
use rdnac_emulator::{BufferDescriptor, Denormals, Fault, Kernel, Memory};
use rdnac_nir::pipeline::{DescriptorType, MAX_SETS, PUSH_CONSTANT_BYTES};
use std::collections::BTreeMap;

pub(crate) fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// One element of a binding. A part that it lacks is zero, which is the null descriptor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Descriptor {
    /// An image's eight words, or a buffer's four.
    pub resource: [u32; 8],
    pub sampler: [u32; 4],
}

impl From<BufferDescriptor> for Descriptor {
    fn from(buffer: BufferDescriptor) -> Descriptor {
        let mut descriptor = Descriptor::default();
        descriptor.resource[..4].copy_from_slice(&buffer.words());
        descriptor
    }
}

/// Memory, and what is bound for one dispatch or draw.
#[derive(Clone, Debug)]
pub struct Resources {
    pub memory: Memory,
    pub groups: [u32; 3],
    /// By set and binding. The elements repeat to fill a longer array.
    pub descriptors: BTreeMap<(u32, u32), Vec<Descriptor>>,
    /// The words of inline uniform blocks, by set and binding.
    pub inline_blocks: BTreeMap<(u32, u32), Vec<u32>>,
    /// The address of the push constants.
    pub(crate) push_constants: u64,
    pub(crate) draw: DrawParameters,
    /// The start of the region that generated device addresses point into.
    pub(crate) device_memory: Option<u64>,
}

impl Resources {
    pub fn new(groups: [u32; 3], push_constants: &[u8]) -> Resources {
        let (mut memory, mut bytes) = (Memory::new(), push_constants.to_vec());
        bytes.resize(PUSH_CONSTANT_BYTES as usize, 0);
        let push_constants = memory.allocate_in_window("the push constants", bytes);
        Resources {
            memory,
            groups,
            descriptors: BTreeMap::new(),
            inline_blocks: BTreeMap::new(),
            push_constants,
            draw: DrawParameters::default(),
            device_memory: None,
        }
    }

    /// Adds a uniform or storage buffer to a binding, and returns its address.
    pub fn bind_buffer(&mut self, set: u32, binding: u32, bytes: Vec<u8>) -> u64 {
        let size = bytes.len() as u32;
        let address = self.memory.allocate(&format!("set {set}, binding {binding}"), bytes);
        self.descriptors.entry((set, binding)).or_default().push(BufferDescriptor::raw(address, size).into());
        address
    }

    /// Writes the descriptor sets to memory. Returns the address of the table of their 32-bit pointers, which ends
    /// with that of the dynamic buffers.
    pub(crate) fn write_sets(&mut self, layouts: &[BindingLayout]) -> u64 {
        let mut sets: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        for layout in layouts {
            let words = sets.entry(if layout.kind.is_dynamic() { MAX_SETS } else { layout.set }).or_default();
            let (first, key) = (layout.offset as usize / 4, (layout.set, layout.binding));
            words.resize(first + (layout.count * layout.stride) as usize / 4, 0);
            if layout.kind == DescriptorType::InlineUniformBlock {
                let block = self.inline_blocks.get(&key).into_iter().flatten();
                words[first..].iter_mut().zip(block).for_each(|(to, &word)| *to = word);
                continue;
            }
            let bound = self.descriptors.get(&key).into_iter().flatten();
            for (element, descriptor) in words[first..].chunks_mut(layout.stride as usize / 4).zip(bound.cycle()) {
                element.iter_mut().zip(descriptor.resource).for_each(|(to, word)| *to = word);
                if matches!(layout.kind, DescriptorType::Sampler | DescriptorType::CombinedImageSampler) {
                    element[layout.sampler_offset as usize / 4..][..4].copy_from_slice(&descriptor.sampler);
                }
            }
        }
        let mut pointers = [0; MAX_SETS as usize + 1];
        for (set, words) in sets {
            pointers[set as usize] = self.memory.allocate_in_window(&format!("set {set}"), bytes_of(&words)) as u32;
        }
        self.memory.allocate_in_window("the table of sets", bytes_of(&pointers))
    }

    /// A word of memory that the harness allocated itself.
    pub(crate) fn word(&self, address: u64) -> u32 {
        self.memory.read_number(address, 4).expect("the address was allocated") as u32
    }

    pub(crate) fn user_data(&self, data: UserData, set_table: u64) -> u32 {
        match data {
            UserData::PushConstantWord(word) => self.word(self.push_constants + 4 * u64::from(word)),
            UserData::PushConstants => self.push_constants as u32,
            UserData::NumWorkgroups(axis) => self.groups[axis as usize],
            UserData::SetTable => set_table as u32,
            UserData::Set(set) => self.word(set_table + 4 * u64::from(set)),
            UserData::BaseVertex => self.draw.base_vertex,
            UserData::BaseInstance => self.draw.base_instance,
            UserData::VertexBuffers => self.draw.vertex_buffers,
            // Each draw stands alone, and has one view.
            UserData::DrawIndex | UserData::ViewIndex => 0,
            UserData::DynamicBuffers => self.word(set_table + 4 * u64::from(MAX_SETS)),
        }
    }

    /// Loads a shader and its descriptor sets.
    pub(crate) fn load(&mut self, binary: &Binary) -> Kernel {
        let launch = &binary.launch;
        let set_table = self.write_sets(&launch.bindings);
        let [denormals_f32, denormals_f16_f64] =
            launch.flush_denorms.map(|flush| if flush { Denormals::Flush } else { Denormals::Keep });
        Kernel {
            code: self.memory.allocate("the code", binary.bytes()),
            wave_size: launch.wave_size,
            vgprs: launch.vgprs.min(256),
            sgprs: launch.sgprs - 2,
            lds_bytes: launch.lds_bytes,
            scratch_bytes: launch.scratch_bytes_per_invocation,
            denormals_f32,
            denormals_f16_f64,
            rounds_toward_zero: launch.round_toward_zero,
            user_sgprs: launch.user_sgprs.iter().map(|&data| self.user_data(data, set_table)).collect(),
            workgroup_size: launch.workgroup_size,
            groups: self.groups,
            ..Kernel::default()
        }
    }

    /// Runs a compute shader, which leaves its results in memory.
    pub fn dispatch(&mut self, binary: &Binary) -> Result<(), Fault> {
        rdnac_emulator::dispatch(&self.load(binary), &mut self.memory).map(drop)
    }
}
