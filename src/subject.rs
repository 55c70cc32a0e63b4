//! Puts the compiler under [the checker](rdnac_harness::check).

use crate::{Compiled, Compiler, EntryPoint, Error, Module, Options, OptionsError, Request};
use rdnac_harness::check::{Build, BuiltShader, CompileError, Mode, Observer, RuleLimit, Subject};
use rdnac_nir::Shader;
use std::cell::RefCell;

/// A compiler for each [`Mode`].
pub struct Compilers {
    reference: Compiler,
    exact: Compiler,
    as_given: Compiler,
}

impl Compilers {
    pub fn new(as_given: Compiler) -> Result<Compilers, OptionsError> {
        let exact = Options { exact: true, ..as_given.options().clone() };
        let reference = Options { optimize: false, rule_files: vec![], disabled: vec![], ..exact.clone() };
        Ok(Compilers { reference: Compiler::new(reference)?, exact: Compiler::new(exact)?, as_given })
    }
}

/// One shader, or a vertex shader and the fragment shader that it is linked with.
pub trait Pipeline {
    /// One for each shader.
    fn requests<'o>(&self, compiler: &Compiler) -> Vec<Request<'o>>;

    /// Compiles with [`Pipeline::requests`] that the caller has changed.
    fn compile_as(&self, compiler: &Compiler, requests: Vec<Request>) -> Result<Vec<Compiled>, Error>;
}

/// A shader compiled alone.
impl Pipeline for (&Module<'_>, &EntryPoint) {
    fn requests<'o>(&self, _: &Compiler) -> Vec<Request<'o>> {
        vec![Request::default()]
    }

    fn compile_as(&self, compiler: &Compiler, requests: Vec<Request>) -> Result<Vec<Compiled>, Error> {
        requests.into_iter().map(|request| compiler.compile(self.0, self.1, request)).collect()
    }
}

pub struct UnderTest<'a> {
    pub compilers: &'a Compilers,
    pub pipeline: &'a dyn Pipeline,
}

impl Subject for UnderTest<'_> {
    fn compile(&self, mode: Mode, limit: Option<RuleLimit>, observer: Observer) -> Result<Build, CompileError> {
        let compiler = match mode {
            Mode::Reference => &self.compilers.reference,
            Mode::Exact => &self.compilers.exact,
            Mode::AsGiven => &self.compilers.as_given,
        };
        let observer = RefCell::new(observer);
        let observe = |pass, shader: Option<&Shader>, _| {
            shader.into_iter().for_each(|shader| observer.borrow_mut()(pass, shader))
        };
        let mut observers = [observe; 2];
        let mut requests = self.pipeline.requests(compiler);
        for (index, (request, observe)) in requests.iter_mut().zip(&mut observers).enumerate() {
            request.rule_limit = limit.filter(|limit| limit.shader == index).map(|limit| limit.firings);
            request.observer = Some(observe);
        }
        let compiled = (self.pipeline.compile_as(compiler, requests))
            .map_err(|error| CompileError { message: error.to_string(), is_unsupported: error.is_unsupported() })?;
        let built = |Compiled { binary, shader, state, firings, .. }| {
            let firings = firings.into_iter().map(|rule| compiler.rule_name(rule).into()).collect();
            BuiltShader { binary, shader, state, firings }
        };
        Ok(compiled.into_iter().map(built).collect())
    }
}
