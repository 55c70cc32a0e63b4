use crate::pipeline::Unit;
use crate::{Binary, EntryPoint, Error, Module, Options, OptionsError, SpecValue, Target};
use rdnac_backend_rdna::FUSIONS;
use rdnac_nir::Shader;
use rdnac_nir::pipeline::{Graphics, Layout, State};
use rdnac_passes::{BUILT_IN, Observer, RuleOptions, Rules};
use rdnac_rules::{RuleSet, TargetOptions};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use wildmatch::WildMatch;

/// What every RDNA chip has.
const RDNA_OPTIONS: TargetOptions = TargetOptions::HAS_BFE
    .union(TargetOptions::HAS_BFM)
    .union(TargetOptions::HAS_BITFIELD_SELECT)
    .union(TargetOptions::HAS_FMULZ)
    .union(TargetOptions::FUSE_FFMA);

/// Compiles any number of shaders, from any number of threads.
pub struct Compiler {
    pub(crate) options: Options,
    pub(crate) target: &'static Target,
    pub(crate) rules: Rules,
    pub(crate) disabled_fusions: u64,
}

/// What a pipeline says of one shader. The default is a shader compiled alone.
#[derive(Default)]
pub struct Request<'a> {
    /// By constant id. The others keep their defaults.
    pub specialization: BTreeMap<u32, SpecValue>,
    /// Takes precedence over the compiler's.
    pub wave_size: Option<u32>,
    /// Takes precedence over the bindings that the module declares.
    pub layout: Option<Layout>,
    /// Robust buffer access, even if the compiler's options do not ask for it.
    pub robust: bool,
    /// Vertex formats, colour targets and the like.
    pub graphics: Option<Graphics>,
    /// After this many rules have fired, only required ones do.
    pub rule_limit: Option<usize>,
    /// Also find each instruction's source line and live VGPRs, the loops, and what limits occupancy.
    pub annotate: bool,
    /// Called after each pass.
    pub observer: Option<Observer<'a>>,
}

/// One shader's result.
pub struct Compiled {
    /// The code, how to launch it, and its statistics.
    pub binary: Binary,
    /// The NIR that the backend was given.
    pub shader: Shader,
    /// The pipeline state that the code is for, whether given or assumed.
    pub state: State,
    /// The rules that fired, in order. See [`Compiler::rule_name`].
    pub firings: Vec<u32>,
    /// The ids of the module's specialization constants.
    pub spec_ids: Vec<u32>,
}

impl Compiler {
    /// Parses any rule files, but does not prove them.
    pub fn new(options: Options) -> Result<Compiler, OptionsError> {
        let mut set = Cow::Borrowed(&BUILT_IN);
        for file in options.rule_files.iter().rev() {
            set.to_mut().prepend(&file.name, &file.text)?;
        }
        Compiler::with_rules(options, set)
    }

    /// The same compiler with one more rule or fusion switched off.
    pub fn without(&self, name: &str) -> Result<Compiler, OptionsError> {
        let mut options = self.options.clone();
        options.disabled.push(name.into());
        Compiler::with_rules(options, self.rules.set.clone())
    }

    fn with_rules(options: Options, set: Cow<'static, RuleSet>) -> Result<Compiler, OptionsError> {
        let target = Target::named(&options.target).ok_or_else(|| OptionsError::Target(options.target.clone()))?;
        if let Some(size) = options.wave_size.filter(|size| !matches!(size, 32 | 64)) {
            return Err(OptionsError::WaveSize(size));
        }
        let mut rule_options = RuleOptions { target: RDNA_OPTIONS, disabled: vec![], only_required: !options.optimize };
        for (name, value) in &options.target_options {
            rule_options.target.set(TargetOptions::named(name).map_err(OptionsError::TargetOption)?, *value);
        }
        let mut disabled_fusions = 0;
        for pattern in &options.disabled {
            let glob = WildMatch::new(pattern);
            let fusions = FUSIONS.iter().rev().fold(0, |mask, fusion| mask << 1 | u64::from(glob.matches(fusion.name)));
            disabled_fusions |= fusions;
            if fusions == 0 || set.rules.iter().any(|rule| glob.matches(set.name(rule))) {
                rule_options.disabled.push(pattern.clone());
            }
        }
        Ok(Compiler { rules: Rules::new(set, &rule_options)?, options, target, disabled_fusions })
    }

    /// What it was made from.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The rules of the [`Options::rule_files`], then the built-in ones.
    pub fn rules(&self) -> &RuleSet {
        &self.rules.set
    }

    /// The name of one of [`Compiled::firings`].
    pub fn rule_name(&self, rule: u32) -> &str {
        self.rules.name(rule)
    }

    /// Compiles one of the module's entry points, without seeing the other stages of its pipeline.
    pub fn compile(&self, module: &Module, entry: &EntryPoint, request: Request) -> Result<Compiled, Error> {
        catching_panics(|| Unit::optimized(self, module, entry, request)?.finish())
    }
}

/// A fault of ours in one shader is an error like any other, so that it cannot end a run over many.
pub(crate) fn catching_panics<T>(compile: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Internal(message.unwrap_or("a panic").into()))
    })
}
