//! What only the reference's run does: it makes up the inputs, watches for races, and notes which code it reaches.

use super::inputs::{DEVICE_BUFFERS, Role, Source};
use super::races::Races;
use super::usage::Usage;
use crate::Resources;
use rdnac_nir::interpreter::Call;
use rdnac_nir::{Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Exploration<'a> {
    source: Source,
    /// One for each shader.
    usages: &'a [Usage],
    /// The index of the shader that is running.
    pub shader: usize,
    /// The words that it made up, by address.
    pub inputs: FxHashMap<u64, u32>,
    pointers: u64,
    /// The accesses that have run, by shader.
    pub reached: FxHashSet<(usize, Value)>,
    pub global_races: Races,
    pub shared_races: Races,
}

impl<'a> Exploration<'a> {
    pub fn new(source: Source, usages: &'a [Usage]) -> Self {
        let (shader, inputs, pointers, reached, global_races, shared_races) = Default::default();
        Exploration { source, usages, shader, inputs, pointers, reached, global_races, shared_races }
    }

    pub fn usage(&self) -> &Usage {
        &self.usages[self.shader]
    }

    /// Gives a value to the word at an address, unless it has one. The word is in this lane of what `call` loads.
    pub fn make_up(&mut self, call: &Call, lane: usize, address: u64, resources: &mut Resources) {
        if self.inputs.contains_key(&address) {
            return;
        }
        let (op, bits) = (call.instr.op, call.instr.bits);
        let is_parameter = matches!(op, Op::LoadUbo | Op::LoadPushConstant);
        let role = match self.usage().role(call.value, lane) {
            _ if matches!(op, Op::SsboAtomic | Op::GlobalAtomic) => Role::Integer,
            Role::Integer if is_parameter => Role::Parameter,
            Role::Float if bits == 16 => Role::Halves,
            role => role,
        };
        let (value, words) = match role {
            // Null ends a list.
            Role::Pointer if !is_parameter && self.source.word(address, Role::Integer) == 0 => (0, 2),
            Role::Pointer => {
                self.pointers += 1;
                let buffer = self.pointers % DEVICE_BUFFERS * self.source.buffer_bytes() as u64;
                (resources.device_memory.unwrap_or(0) + buffer, 2)
            }
            // A size or an index.
            Role::Parameter if bits == 64 => (self.source.word(address, role).into(), 2),
            _ => (self.source.word(address, role).into(), 1),
        };
        for (address, word) in [(address, value as u32), (address + 4, (value >> 32) as u32)].into_iter().take(words) {
            if !self.inputs.contains_key(&address) && resources.memory.write_number(address, 4, word.into()).is_ok() {
                self.inputs.insert(address, word);
            }
        }
    }
}
