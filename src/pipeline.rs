//! The passes, in order.

use crate::{Compiled, Compiler, EntryPoint, Error, Module, Request};
use rdnac_backend_rdna as backend;
use rdnac_frontend::Translated;
use rdnac_nir::Shader;
use rdnac_passes::*;
use rdnac_rules::Phase;
use std::time::{Duration, Instant};

/// Unrolling an inner loop can make the loop around it worth unrolling.
const MAX_UNROLL_ROUNDS: usize = 4;

/// The steps after which the NIR can be seen. Some run more than once, and some only when needed.
pub const PASS_NAMES: &[&str] = &[
    "frontend",
    "blocks_to_ifs",
    "promote_locals",
    "float_flags",
    "vector_rules",
    "scalarize",
    "hoist_inputs",
    "simplify",
    "unroll_loops",
    "lower_locals",
    "dead_code",
    "lower_non_uniform",
    "lower_abi",
    "vectorize_memory",
    "late_rules",
    "sink",
    "close_loops",
];

impl Compiler {
    pub(crate) fn run_pipeline(
        &self,
        module: &Module,
        entry: &EntryPoint,
        request: Request,
    ) -> Result<Compiled, Error> {
        let Request { specialization, wave_size, layout, robust, rule_limit, mut observer } = request;
        let (options, rules, started) = (&self.options, &self.rules, Instant::now());
        let frontend_options = rdnac_frontend::Options { specialization, wave_size: wave_size.or(options.wave_size) };
        let Translated { shader, mut state, spec_ids } = module.translate(entry, &frontend_options)?;
        state.layout.extend(layout.into_iter().flatten());
        state.robust = robust || options.robust;

        let mut firings = Firings { rules: vec![], limit: rule_limit };
        let mut simplify = |shader: &mut Shader, phase| simplify(shader, rules, phase, &mut firings);
        let mut observe_nir = observer
            .as_mut()
            .map(|observer| |name, shader: &Shader, took: Duration| observer(name, Some(shader), took));
        let mut passes = PassManager::new(shader, observe_nir.as_mut().map(|observe| observe as _));
        passes.finished("frontend", started.elapsed());

        passes.run("blocks_to_ifs", blocks_to_ifs);
        passes.run("promote_locals", promote_locals);
        passes.run("float_flags", |shader| {
            propagate_invariance(shader);
            if options.exact {
                forbid_inexact(shader);
            }
        });
        passes.run("vector_rules", |shader| simplify(shader, Phase::Vector))?;
        passes.run("scalarize", |shader| {
            shader.compact();
            scalarize(shader);
        });
        passes.run("hoist_inputs", hoist_inputs);
        passes.run("simplify", |shader| simplify(shader, Phase::Main))?;
        for _ in 0..if options.optimize { MAX_UNROLL_ROUNDS } else { 0 } {
            let unrolled = passes.run("unroll_loops", unroll_loops);
            if unrolled {
                passes.run("simplify", |shader| simplify(shader, Phase::Main))?;
            }
            if passes.run("promote_locals", promote_locals) {
                passes.run("simplify", |shader| simplify(shader, Phase::Main))?;
            } else if !unrolled {
                break;
            }
        }
        if passes.run("lower_locals", lower_locals) {
            passes.run("promote_locals", promote_locals);
            passes.run("dead_code", remove_dead_code);
        }
        passes.run("lower_non_uniform", lower_non_uniform);
        let launch = passes.run("lower_abi", |shader| backend::lower_abi(shader, &state, self.target))?;
        passes.run("hoist_inputs", hoist_inputs);
        passes.run("simplify", |shader| simplify(shader, Phase::Main))?;
        passes.shader.compact();
        if options.optimize {
            passes.run("vectorize_memory", |shader| vectorize_memory(shader, state.robust));
        }
        passes.run("late_rules", |shader| simplify(shader, Phase::Late))?;
        if options.optimize {
            passes.run("sink", sink);
        }
        passes.run("close_loops", close_loops);

        let shader = passes.shader;
        let mut observe_backend = observer.map(|observer| move |name, took| observer(name, None, took));
        let backend_options = backend::Options {
            target: self.target,
            robust: state.robust,
            optimize: options.optimize,
            disabled_fusions: self.disabled_fusions,
            observer: observe_backend.as_mut().map(|observe| observe as _),
        };
        let binary = backend::compile(&shader, launch, backend_options)?;
        Ok(Compiled { binary, shader, state, firings: firings.rules, spec_ids })
    }
}
