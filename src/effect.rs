//! What each rule is worth. A rule that did not fire changed nothing, so a shader is compiled again only for the
//! rules that did.

use crate::{Compiled, Compiler, EntryPoint, Error, Example, Examples, Module, Request, Statistic, Statistics};
use itertools::Itertools;
use rdnac_backend_rdna::FUSIONS;
use rdnac_nir::Op;
use std::sync::{Mutex, OnceLock};
use wildmatch::WildMatch;

/// One rule's or fusion's totals, over the shaders in which it fired.
#[derive(Clone, Default)]
pub struct Effect {
    pub name: String,
    /// It cannot be switched off, so only its firings are counted.
    pub is_required: bool,
    pub fired: u64,
    pub shaders: u64,
    pub with: Statistics,
    pub without: Statistics,
    /// The shader that it changes most, if examples were asked for.
    pub example: Option<Example>,
    nir_change: i64,
}

impl Effect {
    /// With the rule, minus without it.
    pub fn change(&self, statistic: Statistic) -> i64 {
        self.with[statistic] as i64 - self.without[statistic] as i64
    }

    /// The same for NIR instructions, which luck in register allocation cannot blur.
    pub fn nir_change(&self) -> i64 {
        self.nir_change
    }
}

struct Entry {
    effect: Mutex<Effect>,
    without: OnceLock<Compiler>,
    examples: Examples,
}

/// Collects effects, from any number of threads.
pub struct Effects<'a> {
    compiler: &'a Compiler,
    /// For each rule and then each fusion, if it is being measured.
    entries: Vec<Option<Entry>>,
}

fn nir_size(compiled: &Compiled) -> i64 {
    compiled.shader.iter().filter(|(_, instr)| instr.op != Op::Vec).count() as i64
}

impl<'a> Effects<'a> {
    /// Measures the rules and fusions whose names match a glob.
    pub fn new(compiler: &'a Compiler, names: &str) -> Self {
        let (set, glob) = (compiler.rules(), WildMatch::new(names));
        let all = set
            .rules
            .iter()
            .map(|rule| (set.name(rule), rule.required))
            .chain(FUSIONS.iter().map(|fusion| (fusion.name, false)));
        let entry = |(name, is_required): (&str, bool)| {
            let effect = Effect { name: name.into(), is_required, ..Effect::default() };
            glob.matches(name).then(|| Entry {
                effect: Mutex::new(effect),
                without: OnceLock::new(),
                examples: Examples::new(0),
            })
        };
        Effects { compiler, entries: all.map(entry).collect() }
    }

    /// Also keeps an [`Effect::example`] for each rule.
    pub fn keep_examples(&mut self) {
        self.entries.iter_mut().flatten().for_each(|entry| entry.examples = Examples::new(1));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.iter().all(Option::is_none)
    }

    /// `compiled` is what the compiler made of this entry point.
    pub fn add(&self, module: &Module, entry_point: &EntryPoint, compiled: &Compiled) -> Result<(), Error> {
        let rules =
            compiled.firings.iter().sorted().dedup_with_count().map(|(count, &rule)| (rule as usize, count as u64));
        let fusions = (self.compiler.rules().rules.len()..).zip(compiled.binary.fusions.counts.map(u64::from));
        for (index, count) in rules.chain(fusions).filter(|&(_, count)| count > 0) {
            let Some(entry) = &self.entries[index] else { continue };
            let lock = || entry.effect.lock().expect("nothing panics while it is held");
            let mut other = None;
            if !lock().is_required {
                let without = entry
                    .without
                    .get_or_init(|| self.compiler.without(&lock().name).expect("it is a rule that may be disabled"));
                other = Some(without.compile(module, entry_point, Request::default())?);
            }
            let (other, mut effect) = (other.as_ref().unwrap_or(compiled), lock());
            entry.examples.offer(&other.binary, &compiled.binary);
            effect.fired += count;
            effect.shaders += 1;
            effect.nir_change += nir_size(compiled) - nir_size(other);
            for &statistic in Statistic::CSV_ORDER {
                effect.with[statistic] += compiled.binary.statistics[statistic];
                effect.without[statistic] += other.binary.statistics[statistic];
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<Effect> {
        self.entries
            .into_iter()
            .flatten()
            .map(|entry| Effect {
                example: entry.examples.finish().pop(),
                ..entry.effect.into_inner().expect("nothing panics while it is held")
            })
            .collect()
    }
}
