//! What each rule is worth. A rule that did not fire changed nothing, so a shader is compiled again only for the
//! rules that did.

use crate::{Compiled, Compiler, Error, Example, Examples, Statistic, Statistics};
use itertools::Itertools;
use rdnac_backend_rdna::FUSIONS;
use rdnac_nir::Op;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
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

impl Entry {
    fn lock(&self) -> MutexGuard<'_, Effect> {
        self.effect.lock().expect("nothing panics while it is held")
    }
}

/// What the rules did for shaders that were compiled together. Cheap to clone.
#[derive(Clone)]
pub struct Measurement {
    with: Arc<[Statistics]>,
    samples: Arc<[Sample]>,
}

/// One rule's effect on one shader.
struct Sample {
    rule: usize,
    shader: usize,
    fired: u64,
    nir_change: i64,
    /// The statistics that are different without the rule.
    changed: Box<[(Statistic, u64)]>,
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

    /// `linked` is what the compiler made of one shader, or of several that it compiled together. A rule that fires in
    /// one of those can change the others. `compile` does the same work with another compiler.
    pub fn measure(
        &self,
        linked: &[Compiled],
        compile: impl Fn(&Compiler) -> Result<Vec<Compiled>, Error>,
    ) -> Result<Measurement, Error> {
        let firings = linked.iter().map(|compiled| self.firings(compiled)).collect_vec();
        let mut samples = vec![];
        for &rule in firings.iter().flat_map(BTreeMap::keys).sorted().dedup() {
            let Some(entry) = &self.entries[rule] else { continue };
            let without = || self.compiler.without(&entry.lock().name).expect("it is a rule that may be disabled");
            let is_required = entry.lock().is_required;
            let others = (!is_required).then(|| compile(entry.without.get_or_init(without))).transpose()?;
            for (shader, (with, without)) in linked.iter().zip(others.as_deref().unwrap_or(linked)).enumerate() {
                let all =
                    Statistic::CSV_ORDER.iter().map(|&statistic| (statistic, without.binary.statistics[statistic]));
                let changed: Box<[_]> =
                    all.filter(|&(statistic, old)| with.binary.statistics[statistic] != old).collect();
                let fired = firings[shader].get(&rule).copied().unwrap_or(0);
                if fired > 0 || !changed.is_empty() {
                    entry.examples.offer(&without.binary, &with.binary);
                    samples.push(Sample {
                        rule,
                        shader,
                        fired,
                        nir_change: nir_size(with) - nir_size(without),
                        changed,
                    });
                }
            }
        }
        let with = linked.iter().map(|compiled| compiled.binary.statistics).collect();
        Ok(Measurement { with, samples: samples.into() })
    }

    /// Counts by index into `entries`.
    fn firings(&self, compiled: &Compiled) -> BTreeMap<usize, u64> {
        let rules =
            compiled.firings.iter().sorted().dedup_with_count().map(|(count, &rule)| (rule as usize, count as u64));
        let fusions = (self.compiler.rules().rules.len()..).zip(compiled.binary.fusions.counts.map(u64::from));
        rules.chain(fusions).filter(|&(_, count)| count > 0).collect()
    }

    /// Shaders that occur many times are measured once, and added as often as they occur.
    pub fn add(&self, measurement: &Measurement) {
        for sample in measurement.samples.iter() {
            let Some(entry) = &self.entries[sample.rule] else { continue };
            let (mut effect, with) = (entry.lock(), &measurement.with[sample.shader]);
            let mut without = *with;
            sample.changed.iter().for_each(|&(statistic, value)| without[statistic] = value);
            effect.fired += sample.fired;
            effect.shaders += 1;
            effect.nir_change += sample.nir_change;
            for &statistic in Statistic::CSV_ORDER {
                effect.with[statistic] += with[statistic];
                effect.without[statistic] += without[statistic];
            }
        }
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
