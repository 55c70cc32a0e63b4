//! The passes, in order.

use crate::{Compiled, Compiler, EntryPoint, Error, Module, Request};
use rdnac_backend_rdna as backend;
use rdnac_frontend::{SourceText, Translated};
use rdnac_nir::analysis::{Analyses, Divergence, Uses};
use rdnac_nir::pipeline::State;
use rdnac_passes::*;
use rdnac_rules::Phase;
use std::time::Instant;

/// Unrolling an inner loop can make the loop around it worth unrolling.
const MAX_UNROLL_ROUNDS: usize = 8;

/// The steps after which the NIR can be seen. Some run more than once, and some only when needed.
pub const PASS_NAMES: &[&str] = &[
    "frontend",
    "blocks_to_ifs",
    "promote_locals",
    "float_flags",
    "vector_rules",
    "scalarize",
    "apply_state",
    "hoist_inputs",
    "infer_read_only",
    "simplify",
    "unroll_loops",
    "prune_shared",
    "lower_locals",
    "dead_code",
    "link",
    "forward_memory",
    "overwritten_stores",
    "join_narrow",
    "split_widths",
    "lower_non_uniform",
    "lower_abi",
    "reassociate",
    "vectorize_memory",
    "late_rules",
    "pack_halves",
    "move_code",
    "close_loops",
];

/// A shader on its way through the passes. Linking happens between [`Unit::optimized`] and [`Unit::finish`].
pub(crate) struct Unit<'a, 'o> {
    compiler: &'a Compiler,
    pub passes: PassManager<'o>,
    pub state: State,
    firings: Firings,
    spec_ids: Vec<u32>,
    /// Present if annotations are wanted.
    source_text: Option<SourceText>,
}

impl<'a, 'o> Unit<'a, 'o> {
    pub fn optimized(
        compiler: &'a Compiler,
        module: &Module,
        entry: &EntryPoint,
        request: Request<'o>,
    ) -> Result<Self, Error> {
        let Request { specialization, wave_size, layout, robust, graphics, rule_limit, annotate, observer } = request;
        let (options, started) = (&compiler.options, Instant::now());
        let frontend_options = rdnac_frontend::Options { specialization, wave_size: wave_size.or(options.wave_size) };
        let Translated { shader, mut state, spec_ids } = module.translate(entry, &frontend_options)?;
        state.layout.extend(layout.into_iter().flatten());
        state.robust = robust || options.robust;
        if let Some(attributes) = graphics.as_ref().and_then(|graphics| graphics.vertex_attributes.clone()) {
            state.vertex_attributes = attributes;
        }
        state.graphics = graphics;

        let (passes, firings) = (PassManager::new(shader, observer), Firings { rules: vec![], limit: rule_limit });
        let source_text = annotate.then(|| module.source_text());
        let mut unit = Unit { compiler, passes, state, firings, spec_ids, source_text };
        unit.passes.finished("frontend", started.elapsed());
        unit.passes.run("blocks_to_ifs", blocks_to_ifs);
        unit.passes.run("promote_locals", promote_locals);
        unit.passes.run("float_flags", |shader| {
            propagate_invariance(shader);
            if options.exact {
                forbid_inexact(shader);
            }
        });
        unit.apply_rules("vector_rules", Phase::Vector)?;
        unit.passes.run("scalarize", |shader| {
            shader.compact();
            scalarize(shader);
        });
        if let Some(graphics) = &unit.state.graphics {
            unit.passes.run("apply_state", |shader| apply_state(shader, graphics));
        }
        unit.passes.run("hoist_inputs", |shader| hoist_inputs(shader, options.optimize));
        if options.optimize {
            unit.passes.run("infer_read_only", infer_read_only);
        }
        unit.simplify()?;
        if options.optimize {
            unit.unroll_and_promote()?;
        }
        if unit.passes.run("lower_locals", lower_locals) {
            unit.passes.run("promote_locals", promote_locals);
            unit.passes.run("dead_code", remove_dead_code);
        }
        Ok(unit)
    }

    /// Unrolling makes indices constant, and promoting a local can make a trip count constant.
    fn unroll_and_promote(&mut self) -> Result<(), RuleError> {
        for _ in 0..MAX_UNROLL_ROUNDS {
            let promoted =
                self.passes.run("promote_locals", promote_locals) | self.passes.run("prune_shared", prune_shared);
            if promoted {
                self.passes.run("dead_code", remove_dead_code);
            }
            let unrolled = self.passes.run("unroll_loops", unroll_loops);
            if !unrolled && (!promoted || self.passes.shader.locals.is_empty()) {
                break;
            }
            self.simplify()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Compiled, Error> {
        let Compiler { options, target, disabled_fusions, .. } = self.compiler;
        if options.optimize {
            self.passes.run("forward_memory", |shader| forward_memory(shader, self.state.robust));
            self.passes.run("overwritten_stores", |shader| remove_overwritten_stores(shader, self.state.robust));
            self.passes.run("join_narrow", |shader| join_narrow_accesses(shader, self.state.robust));
        }
        self.passes.run("split_widths", split_widths);
        self.passes.run("lower_non_uniform", lower_non_uniform);
        let launch = self.passes.run("lower_abi", |shader| backend::lower_abi(shader, &self.state, target))?;
        self.passes.run("hoist_inputs", |shader| hoist_inputs(shader, options.optimize));
        self.simplify()?;
        self.passes.shader.compact();
        if options.optimize {
            // Neither pass changes what the other asks of these.
            let analyses = Analyses::new(&self.passes.shader);
            self.passes.run("reassociate", |shader| reassociate(shader, &analyses));
            self.passes.run("vectorize_memory", |shader| vectorize_memory(shader, &analyses, self.state.robust));
        }
        let uses = self.apply_rules("late_rules", Phase::Late)?;
        let is_packed = options.optimize && self.passes.run("pack_halves", pack_halves);
        let uses = if is_packed { Uses::new(&self.passes.shader) } else { uses };
        let mut analyses = Analyses { uses, divergence: Divergence::new(&self.passes.shader) };
        if options.optimize {
            self.passes.run("move_code", |shader| move_code(shader, &mut analyses));
        }
        if self.passes.run("close_loops", close_loops) {
            analyses = Analyses::new(&self.passes.shader);
        }

        let Unit { passes: PassManager { shader, observer }, state, firings, spec_ids, source_text, .. } = self;
        let mut observe_backend = observer.map(|observer| move |name, took| observer(name, None, took));
        let backend_options = backend::Options {
            target,
            robust: state.robust,
            optimize: options.optimize,
            disabled_fusions: *disabled_fusions,
            annotate: source_text.is_some(),
            observer: observe_backend.as_mut().map(|observe| observe as _),
        };
        let mut binary = backend::compile(&shader, &analyses, launch, backend_options)?;
        if let Some((annotations, text)) = binary.annotations.as_mut().zip(source_text) {
            annotations.quote(|file, line| text.line(file, line));
        }
        Ok(Compiled { binary, shader, state, firings: firings.rules, spec_ids })
    }

    pub fn simplify(&mut self) -> Result<(), RuleError> {
        self.apply_rules("simplify", Phase::Main).map(drop)
    }

    fn apply_rules(&mut self, name: &'static str, phase: Phase) -> Result<Uses, RuleError> {
        self.passes.run(name, |shader| simplify(shader, &self.compiler.rules, phase, &mut self.firings))
    }
}
