//! Compiles the shaders of one graphics pipeline together.

use crate::pipeline::Unit;
use crate::{Compiled, Compiler, EntryPoint, Error, Module, Request};

impl Compiler {
    /// Compiles a vertex shader and the fragment shader that it feeds, if the pipeline has one.
    ///
    /// The two results fit only each other: the slots in their [`Launch`](crate::Launch)es are not locations.
    pub fn compile_linked(
        &self,
        vertex: (&Module, &EntryPoint, Request),
        fragment: Option<(&Module, &EntryPoint, Request)>,
    ) -> Result<(Compiled, Option<Compiled>), Error> {
        let mut sources = vec![(vertex.0, vertex.1, vertex.2.specialization.clone())];
        sources.extend(
            fragment.as_ref().map(|(module, entry, request)| (*module, *entry, request.specialization.clone())),
        );
        self.catching_panics(&sources, || {
            let vertex = Unit::optimized(self, vertex.0, vertex.1, vertex.2)?;
            let fragment =
                fragment.map(|(module, entry, request)| Unit::optimized(self, module, entry, request)).transpose()?;
            Ok((vertex.finish()?, fragment.map(Unit::finish).transpose()?))
        })
    }
}
