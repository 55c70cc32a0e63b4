//! Compiles the shaders of one graphics pipeline together.

use crate::compiler::catching_panics;
use crate::pipeline::Unit;
use crate::{Compiled, Compiler, EntryPoint, Error, Module, Request};
use rdnac_nir::Stage;
use rdnac_passes::{
    consumed_slots, forward_constants, move_to_vertex_shader, pack_inputs, pack_varyings, reads_vertices,
    remove_dead_code,
};

impl Compiler {
    /// Compiles a vertex shader and the fragment shader that it feeds, if the pipeline has one.
    ///
    /// The two results fit only each other: the slots in their [`Launch`](crate::Launch)es are not locations.
    pub fn compile_linked(
        &self,
        vertex: (&Module, &EntryPoint, Request),
        fragment: Option<(&Module, &EntryPoint, Request)>,
    ) -> Result<(Compiled, Option<Compiled>), Error> {
        catching_panics(|| {
            let mut vertex = self.stage(Stage::Vertex, vertex)?;
            let mut fragment = fragment.map(|fragment| self.stage(Stage::Fragment, fragment)).transpose()?;
            if let Some(fragment) = &mut fragment
                && fragment.passes.run("link", |shader| forward_constants(&vertex.passes.shader, shader))
            {
                // A constant can make other inputs dead.
                fragment.simplify()?;
            }
            let packs = !fragment.as_ref().is_some_and(|fragment| reads_vertices(&fragment.passes.shader));
            if let Some(fragment) = fragment.as_mut().filter(|_| packs && self.options.optimize)
                && fragment.passes.run("link", |shader| move_to_vertex_shader(&mut vertex.passes.shader, shader))
            {
                fragment.passes.run("dead_code", remove_dead_code);
            }
            let consumer = fragment.as_mut().map(|fragment| &mut fragment.passes.shader);
            if packs {
                vertex.passes.run("link", |shader| pack_varyings(shader, consumer));
            }
            vertex.state.consumed_slots =
                Some(fragment.as_ref().map_or(0, |fragment| consumed_slots(&fragment.passes.shader)));
            Ok((vertex.finish()?, fragment.map(Unit::finish).transpose()?))
        })
    }

    /// Compiles the fragment shader of a pipeline whose earlier stages are compiled elsewhere, with its inputs packed.
    /// They must write them where [`Launch::input_sources`](crate::Launch::input_sources) says.
    pub fn compile_packed(&self, module: &Module, entry: &EntryPoint, request: Request) -> Result<Compiled, Error> {
        catching_panics(|| {
            let mut fragment = self.stage(Stage::Fragment, (module, entry, request))?;
            let packs = !reads_vertices(&fragment.passes.shader);
            let sources = if packs { fragment.passes.run("link", pack_inputs) } else { vec![] };
            let mut compiled = fragment.finish()?;
            compiled.binary.launch.input_sources = sources;
            Ok(compiled)
        })
    }

    fn stage<'o>(&self, stage: Stage, source: (&Module, &EntryPoint, Request<'o>)) -> Result<Unit<'_, 'o>, Error> {
        let unit = Unit::optimized(self, source.0, source.1, source.2)?;
        let found = unit.passes.shader.info.stage;
        if found != stage {
            let problem = format!("a {found} shader is in the place of the pipeline's {stage} shader");
            return Err(rdnac_frontend::Error::Invalid(problem).into());
        }
        Ok(unit)
    }
}
