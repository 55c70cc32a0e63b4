//! Follows a pipeline's references to its modules, layouts, render pass and libraries.

use crate::json::{self, Chain};
use crate::state::part;
use crate::*;
use serde::de::DeserializeOwned;
use std::sync::Arc;

/// `VkPipelineCreateFlagBits`.
const LINK_TIME_OPTIMIZATION: u64 = 0x400;
const LIBRARY: u64 = 0x800;
/// `VkPipelineShaderStageCreateFlagBits`.
const VARYING_SUBGROUP_SIZE: u32 = 1;
const FULL_SUBGROUPS: u32 = 2;
/// `VkDescriptorSetLayoutCreateFlagBits`.
const PUSH_DESCRIPTORS: u32 = 1;
/// `VkDescriptorType`: the last of Vulkan 1.0, and those added since.
const INPUT_ATTACHMENT: u32 = 10;
const INLINE_UNIFORM_BLOCK: u32 = 1000138000;
const ACCELERATION_STRUCTURE: u32 = 1000150000;
const MUTABLE: u32 = 1000351000;

/// Libraries may be made of libraries. There are only four parts to share out, so this many must be a cycle.
const MAX_LIBRARIES: u32 = 32;
const MAX_SETS: usize = 32;
const MAX_STAGES: usize = 5;

pub(crate) struct Resolver<'a> {
    pub collection: &'a Collection,
    pub archive: usize,
    /// What the device does unless a pipeline says otherwise.
    pub robust: bool,
}

/// A pipeline or a library, with the libraries that it links.
#[derive(Default)]
struct Linked {
    parts: u32,
    /// Everything, as link-time optimization sees it.
    whole: Program,
    /// What has been compiled on the way here.
    programs: Vec<Program>,
}

impl Resolver<'_> {
    pub fn pipeline(&self, key: Key) -> Result<Pipeline, Error> {
        if key.tag == Tag::RayTracing {
            return Err(Problem::Unsupported("ray tracing").of(key));
        }
        Ok(Pipeline { programs: self.link(key, &mut 0)?.programs })
    }

    fn object<T: DeserializeOwned>(&self, key: Key) -> Result<T, Error> {
        json::object(&self.collection.read(self.archive, key)?, key.hash).map_err(|problem| problem.of(key))
    }

    fn link(&self, key: Key, libraries_seen: &mut u32) -> Result<Linked, Error> {
        let pipeline: json::Pipeline = self.object(key)?;
        let here = |problem: Problem| problem.of(key);
        let chain = &pipeline.p_next;
        let flags = chain.find::<json::Flags2>().map_err(here)?.map_or(pipeline.flags, |wide| wide.flags);
        let libraries = chain.find::<json::Libraries>().map_err(here)?.unwrap_or_default().libraries;
        let default_parts = if flags & LIBRARY != 0 || !libraries.is_empty() { 0 } else { part::ALL };
        let parts = chain.find::<json::LibraryParts>().map_err(here)?.map_or(default_parts, |parts| parts.flags);

        let mut linked = Linked { parts, ..Linked::default() };
        let mut graphics = Graphics::default();
        if key.tag == Tag::Graphics && parts != 0 {
            let pass = pipeline.render_pass.non_null().map(|hash| self.object(Key { tag: Tag::RenderPass, hash }));
            graphics.merge(pipeline.graphics(pass.transpose()?).map_err(here)?, parts);
        }
        if let Some(hash) = pipeline.layout.non_null() {
            let layouts = &self.collection.shared.layouts;
            linked.whole.layout = layouts.get_or_insert_with(&(self.archive, hash), || self.layout(hash))?;
        }
        for library in libraries {
            *libraries_seen += 1;
            if *libraries_seen > MAX_LIBRARIES {
                return Err(here(Problem::Malformed(format!("it links itself, or over {MAX_LIBRARIES} libraries"))));
            }
            let Linked { parts, whole, programs } = self.link(Key { hash: library.0, ..key }, libraries_seen)?;
            linked.parts |= parts;
            linked.programs.extend(programs);
            linked.whole.stages.extend(whole.stages);
            linked.whole.layout.complete(whole.layout);
            graphics.merge(whole.graphics.unwrap_or_default(), parts);
        }

        let own = self.stages(key, &pipeline)?;
        linked.whole.stages.extend(own.iter().cloned());
        let is_optimized = flags & LINK_TIME_OPTIMIZATION != 0;
        let (mut stages, compiled_parts) = if is_optimized {
            linked.programs.clear();
            (linked.whole.stages.clone(), linked.parts)
        } else {
            (own, parts)
        };
        // Vulkan ignores the fragment shader of a pipeline that never rasterizes.
        stages.retain(|stage| !(graphics.discards_primitives && stage.kind == StageKind::Fragment));
        stages.sort_by_key(|stage| stage.kind);
        graphics.has_all_stages = compiled_parts & part::SHADERS == part::SHADERS || graphics.discards_primitives;
        linked.whole.graphics = (key.tag == Tag::Graphics).then_some(graphics);
        if !stages.is_empty() {
            let Program { layout, graphics, .. } = &linked.whole;
            linked.programs.push(Program { stages, layout: layout.clone(), graphics: graphics.clone() });
        }
        linked.programs.sort_by_key(|program| program.stages[0].kind);
        let kinds = linked.programs.iter().flat_map(|program| &program.stages).map(|stage| stage.kind);
        if !kinds.is_sorted_by(|a, b| a < b) {
            return Err(here(Problem::malformed("it has a stage twice")));
        }
        if linked.programs.is_empty() && flags & LIBRARY == 0 {
            return Err(here(Problem::malformed("it has no shader")));
        }
        Ok(linked)
    }

    fn stages(&self, key: Key, pipeline: &json::Pipeline) -> Result<Vec<Stage>, Error> {
        if pipeline.stages.len() > MAX_STAGES {
            return Err(Problem::malformed("it has too many stages").of(key));
        }
        let stage = |stage: &json::Stage| {
            let hash = stage.module.0;
            let code = self.collection.shared.modules.get_or_insert_with(&(self.archive, hash), || self.code(hash))?;
            self.stage(stage, code, key.tag, &pipeline.p_next).map_err(|problem| problem.of(key))
        };
        pipeline.stage.iter().chain(&pipeline.stages).map(stage).collect()
    }

    fn code(&self, hash: u64) -> Result<Arc<[u32]>, Error> {
        let key = Key { tag: Tag::Module, hash };
        let payload = self.collection.read(self.archive, key)?;
        let words = json::object(&payload, hash).and_then(|module: json::Module| module.words(json::split(&payload).1));
        words.map(Arc::from).map_err(|problem| problem.of(key))
    }

    fn stage(&self, stage: &json::Stage, code: Arc<[u32]>, tag: Tag, pipeline_chain: &Chain) -> Result<Stage, Problem> {
        let kind = match (tag, stage.stage) {
            (Tag::Graphics, 1) => StageKind::Vertex,
            (Tag::Graphics, 2) => StageKind::TessellationControl,
            (Tag::Graphics, 4) => StageKind::TessellationEvaluation,
            (Tag::Graphics, 8) => StageKind::Geometry,
            (Tag::Graphics, 16) => StageKind::Fragment,
            (Tag::Compute, 32) => StageKind::Compute,
            (Tag::Graphics, 64) => StageKind::Task,
            (Tag::Graphics, 128) => StageKind::Mesh,
            (_, bit) => return Err(Problem::Malformed(format!("it cannot have stage {bit:#x}"))),
        };
        if stage.p_next.find::<json::DescriptorHeapMappings>()?.is_some() {
            return Err(Problem::Unsupported("a descriptor heap"));
        }
        let robustness: json::PipelineRobustness = stage.p_next.find()?.or(pipeline_chain.find()?).unwrap_or_default();
        // `VkPipelineRobustnessBufferBehavior`: the device's default, disabled, then two kinds of robustness.
        let is_robust = |behavior| if behavior == 0 { self.robust } else { behavior > 1 };
        let size = stage.p_next.find::<json::RequiredSubgroupSize>()?;
        Ok(Stage {
            kind,
            code,
            entry_point: stage.name.clone(),
            specialization: stage.specialization_info.constants()?,
            required_subgroup_size: size.map(|size| size.required_subgroup_size),
            has_default_subgroup_size: stage.flags & (FULL_SUBGROUPS | VARYING_SUBGROUP_SIZE) == FULL_SUBGROUPS,
            robust: is_robust(robustness.storage_buffers) || is_robust(robustness.uniform_buffers),
        })
    }

    fn layout(&self, hash: u64) -> Result<Layout, Error> {
        let key = Key { tag: Tag::PipelineLayout, hash };
        let layout: json::PipelineLayout = self.object(key)?;
        if layout.set_layouts.len() > MAX_SETS {
            return Err(Problem::Malformed(format!("it has over {MAX_SETS} descriptor sets")).of(key));
        }
        let sets = (0..).zip(layout.set_layouts).filter_map(|(number, set)| Some((number, set.non_null()?)));
        let sets = sets.map(|(number, hash)| Ok((number, self.set_layout(hash)?)));
        Ok(Layout { sets: sets.collect::<Result<_, Error>>()?, push_constants: layout.push_constant_ranges })
    }

    fn set_layout(&self, hash: u64) -> Result<SetLayout, Error> {
        let key = Key { tag: Tag::SetLayout, hash };
        let set: json::SetLayout = self.object(key)?;
        let samplers = set.bindings.iter().flat_map(|binding| &binding.immutable_samplers);
        for hash in samplers.filter_map(|sampler| sampler.non_null()).collect::<std::collections::BTreeSet<_>>() {
            let key = Key { tag: Tag::Sampler, hash };
            if !matches!(self.object::<json::Sampler>(key)?.p_next.find::<json::YcbcrConversion>(), Ok(None)) {
                return Err(Problem::Unsupported("a YCbCr conversion").of(key));
            }
        }
        let binding = |binding: &json::SetBinding| {
            let json::SetBinding { descriptor_type, descriptor_count: count, .. } = *binding;
            if !matches!(
                descriptor_type,
                0..=INPUT_ATTACHMENT | INLINE_UNIFORM_BLOCK | ACCELERATION_STRUCTURE | MUTABLE
            ) {
                return Err(Problem::Unsupported("a vendor's descriptor type").of(key));
            }
            let has_immutable_samplers = binding.immutable_samplers.iter().any(|sampler| sampler.0 != 0);
            Ok((binding.binding, Binding { descriptor_type, count, has_immutable_samplers }))
        };
        let bindings = set.bindings.iter().filter(|binding| binding.descriptor_count > 0).map(binding);
        Ok(SetLayout { is_push: set.flags & PUSH_DESCRIPTORS != 0, bindings: bindings.collect::<Result<_, Error>>()? })
    }
}

impl Layout {
    /// Adds what only a library's layout has.
    fn complete(&mut self, library: Layout) {
        for (number, set) in library.sets {
            self.sets.entry(number).or_insert(set);
        }
        if self.push_constants.is_empty() {
            self.push_constants = library.push_constants;
        }
    }
}
