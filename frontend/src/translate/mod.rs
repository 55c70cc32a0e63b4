//! Translates one entry point. Each submodule handles one family of instructions.

mod address;
mod alu;
mod amd;
mod built_ins;
mod composite;
mod control_flow;
mod cooperative;
mod dot_product;
mod exchange;
mod globals;
mod glsl;
mod image;
mod interface;
mod locals;
mod matrix;
mod memory;
mod minifloat;
mod paths;
mod pointer;
mod subgroup;
mod switch;
mod synchronization;
mod trinary;
mod untyped;
mod value;
mod verify;

use crate::decorations::Decorations;
use crate::error::{Result, invalid, unsupported};
use crate::inst::{Id, Inst, debug_info};
use crate::module::{EntryPoint, Module};
use bumpalo::Bump;
use rdnac_nir::op::Bits;
use rdnac_nir::pipeline::State;
use rdnac_nir::{Builder, Flags, Info, Op, Shader, SourceLine, Src, Stage};
use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use value::{Def, Defs};

/// A specialization constant's value.
#[derive(Clone, Debug, PartialEq)]
pub enum SpecValue {
    /// Raw bits, as in a `VkSpecializationInfo`.
    Bits(u64),
    /// A number or Boolean, read according to the constant's type.
    Text(String),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By constant id.
    pub specialization: BTreeMap<u32, SpecValue>,
    /// The required subgroup size.
    pub wave_size: Option<u32>,
}

pub struct Translated {
    pub shader: Shader,
    /// The state that the module's declarations imply, for a shader that is compiled alone.
    pub state: State,
    /// The ids of the module's specialization constants.
    pub spec_ids: Vec<u32>,
}

struct Translator<'b> {
    module: &'b Module<'b>,
    entry: &'b EntryPoint,
    options: &'b Options,
    arena: &'b Bump,
    b: Builder<'b>,
    defs: Defs<'b>,
    decorations: Decorations,
    state: State,
    spec_ids: Vec<u32>,
    flow: control_flow::Flow<'b>,
    locals: locals::Locals,
    /// The index of every access that has no dynamic one.
    zero: Src,
    outputs: Vec<interface::Output<'b>>,
    /// The local that stands for each phi.
    phis: FxHashMap<Id, pointer::Pointer<'b>>,
    /// The operands of phis that have too many to search, by phi and predecessor.
    phi_operands: FxHashMap<(Id, Id), Id>,
    /// How many values have been verified, and how many words have been spent.
    verified: usize,
    words: u64,
    /// Float restrictions that execution modes set, for 16, 32 and 64 bits.
    float_defaults: [Flags; 3],
    /// Given to each access through a descriptor.
    descriptor_flags: Flags,
    /// Coherence of any image, for handles whose variable is not known.
    any_image_flags: Flags,
    uses_subgroups: bool,
    has_minifloats: bool,
    has_untyped_pointers: bool,
    uses_cooperative_matrices: bool,
    /// Workgroup variables are blocks with offsets, and all start at the same address.
    shared_is_laid_out: bool,
    /// Each four invocations of a compute shader are a square, for derivatives.
    groups_quads: bool,
    has_derivatives: bool,
    interlocks_samples: bool,
    rounds_to_even: bool,
}

impl Module<'_> {
    pub fn translate(&self, entry: &EntryPoint, options: &Options) -> Result<Translated> {
        self.attempt(entry, options, false)
    }

    fn attempt(&self, entry: &EntryPoint, options: &Options, looks_for_joins: bool) -> Result<Translated> {
        let stage = entry.stage()?;
        let info = Info { stage, wave_size: options.wave_size.unwrap_or(64), ..Info::default() };
        let mut shader = Shader::with_capacity(info, self.word_count / 2);
        let arena = Bump::with_capacity(self.word_count * 4);
        let mut translator = Translator {
            module: self,
            entry,
            options,
            arena: &arena,
            zero: shader.constant(Bits::new(32, 0)),
            b: Builder::new(&mut shader),
            defs: Defs::new(self.bound, self.word_count),
            decorations: Decorations::new(self.bound),
            state: State::default(),
            spec_ids: vec![],
            flow: control_flow::Flow::new(self.blocks.len(), looks_for_joins),
            locals: Default::default(),
            outputs: vec![],
            phis: FxHashMap::default(),
            phi_operands: FxHashMap::default(),
            verified: 0,
            words: 0,
            float_defaults: Default::default(),
            descriptor_flags: Flags::empty(),
            any_image_flags: Flags::empty(),
            uses_subgroups: false,
            has_minifloats: false,
            has_untyped_pointers: false,
            uses_cooperative_matrices: false,
            shared_is_laid_out: false,
            groups_quads: false,
            has_derivatives: stage == Stage::Fragment,
            interlocks_samples: false,
            rounds_to_even: false,
        };
        translator.globals()?;
        // The types of cooperative matrices depend on the wave size, which is known only after them.
        if translator.uses_cooperative_matrices && options.wave_size.is_none() && translator.b.info.wave_size == 32 {
            return self.translate(entry, &Options { wave_size: Some(32), ..options.clone() });
        }
        translator.zero_shared_memory();
        match translator.entry_function() {
            Ok(true) => translator.store_outputs()?,
            Ok(false) => {}
            Err(_) if translator.flow.has_entered_twice && !looks_for_joins => {
                return self.attempt(entry, options, true);
            }
            Err(error) => return Err(error),
        }
        let Translator { state, spec_ids, locals, .. } = translator;
        // Most blocks are opened in case something breaks out of them, and nothing does. Their markers are blanked.
        let mut body = std::mem::take(&mut shader.body);
        body.retain(|&value| shader[value].op != Op::Undef && !locals.is_dead_store(&shader[value]));
        shader.body = body;
        rdnac_nir::validate_flow(&shader).map_err(|error| {
            invalid!("control flow is not structured, or an id is used where it may be undefined ({})", error.problem)
        })?;
        Ok(Translated { shader, state, spec_ids })
    }
}

impl<'b> Translator<'b> {
    /// An instruction inside a block, or the operation of an `OpSpecConstantOp`.
    fn instruction(&mut self, inst: Inst<'b>) -> Result<()> {
        let Some(op) = inst.known_op() else { return self.mixed_float_dot_product(inst) };
        if self.has_untyped_pointers && self.untyped(op, inst)? {
            return Ok(());
        }
        match op {
            Spv::Load | Spv::Store | Spv::CopyMemory | Spv::ArrayLength => self.memory(op, inst),
            Spv::AccessChain | Spv::InBoundsAccessChain => self.access_chain(inst, false),
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => self.access_chain(inst, true),
            Spv::Variable => self.variable(inst),
            Spv::Phi => self.phi(inst),
            Spv::FunctionCall => self.call(inst),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.extended(inst),
            Spv::Line => self.set_line(inst.word(0)?, inst.word(1)?),
            Spv::NoLine => {
                self.b.line = 0;
                Ok(())
            }
            Spv::Nop | Spv::AssumeTrueKHR => Ok(()),
            Spv::CompositeExtract | Spv::CompositeConstruct | Spv::VectorShuffle => {
                self.composite(op, inst).map(|_| self.trust())
            }
            _ => {
                // Each family says whether the instruction was its own.
                let families = [
                    Self::minifloat,
                    Self::alu,
                    Self::composite,
                    Self::matrix,
                    Self::image,
                    Self::synchronization,
                    Self::subgroup,
                    Self::exchange,
                    Self::dot_product,
                    Self::address,
                    Self::cooperative_matrix,
                    Self::group,
                ];
                for family in families {
                    if family(self, op, inst)? {
                        return Ok(());
                    }
                }
                Err(unsupported!("instruction Op{op:?}"))
            }
        }
    }

    fn extended(&mut self, inst: Inst<'b>) -> Result<()> {
        match (self.def(inst.word(2)?)?, inst.word(3)?) {
            (Def::GlslSet, _) => self.glsl(inst),
            (Def::TrinarySet, _) => self.trinary(inst),
            (Def::DebugInfoSet, debug_info::SOURCE) => self.define(inst.word(1)?, self.def(inst.word(4)?)?),
            (Def::DebugInfoSet, debug_info::LINE) => self.set_line(inst.word(4)?, self.constant(inst.word(5)?)?),
            (Def::AmdSet(set), _) => self.amd(set, inst),
            (Def::DebugInfoSet | Def::IgnoredSet, _) => Ok(()),
            _ => Err(invalid!("OpExtInst names no instruction set")),
        }
    }

    fn set_line(&mut self, file: Id, number: u32) -> Result<()> {
        let index = match self.def(file)? {
            Def::File(index) => index,
            Def::String(inst) => {
                let index = self.b.files.len() as u32;
                self.b.files.push(inst.string(1).0);
                self.define(file, Def::File(index))?;
                index
            }
            _ => return Ok(()),
        };
        self.b.line = self.b.lines.len() as u32;
        self.b.lines.push(SourceLine { file: index, number });
        Ok(())
    }
}
