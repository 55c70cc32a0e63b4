//! Puts the compiler under the checker. The tests include this file too, so it uses only the libraries.

use rdnac::{Compiler, EntryPoint, Module, Options, OptionsError, Request};
use rdnac_harness::check::{Build, CompileError, Mode, Observer, Subject};
use rdnac_nir::Shader;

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

pub struct Entry<'a> {
    pub compilers: &'a Compilers,
    pub module: &'a Module<'a>,
    pub entry: &'a EntryPoint,
    /// What the shader's pipeline says of it.
    pub request: &'a dyn Fn(&Compiler) -> Request<'_>,
}

fn refusal(error: impl Into<rdnac::Error>) -> CompileError {
    let error = error.into();
    CompileError { message: error.to_string(), is_unsupported: error.is_unsupported() }
}

impl Subject for Entry<'_> {
    fn compile(&self, mode: Mode, rule_limit: Option<usize>, observer: Observer) -> Result<Build, CompileError> {
        let compiler = match mode {
            Mode::Reference => &self.compilers.reference,
            Mode::Exact => &self.compilers.exact,
            Mode::AsGiven => &self.compilers.as_given,
        };
        let mut observe =
            |pass, shader: Option<&Shader>, _| shader.into_iter().for_each(|shader| observer(pass, shader));
        // The checker draws with vertex buffers and colour targets of its own.
        let request = Request { graphics: None, rule_limit, observer: Some(&mut observe), ..(self.request)(compiler) };
        let compiled = compiler.compile(self.module, self.entry, request).map_err(refusal)?;
        let firings = compiled.firings.iter().map(|&rule| compiler.rule_name(rule).into()).collect();
        Ok(Build { binary: compiled.binary, shader: compiled.shader, robust: compiled.state.robust, firings })
    }
}
