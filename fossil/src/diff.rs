//! Pairs the shaders of two runs and sums their statistics.

use crate::apps::{AppNames, is_loose_shader};
use crate::table::positions;
use crate::{Direction, Shader, Statistic, Table};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;

/// A move from one value to another. It prints as fossil-db's percentage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub before: u128,
    pub after: u128,
}

impl Change {
    /// A move from zero or to zero is infinite, as in Mesa's reports.
    pub fn percent(self) -> f64 {
        match self {
            _ if self.is_none() => 0.0,
            Self { after: 0, .. } => f64::NEG_INFINITY,
            Self { before, after } => (after as f64 / before as f64 - 1.0) * 100.0,
        }
    }

    pub fn difference(self) -> i128 {
        self.after as i128 - self.before as i128
    }

    pub fn is_none(self) -> bool {
        self.before == self.after
    }

    pub fn is_better(self, statistic: Statistic) -> bool {
        match statistic.direction() {
            Direction::LowerIsBetter => self.after < self.before,
            Direction::HigherIsBetter => self.after > self.before,
        }
    }

    /// Orders by the size of the relative move, then of the absolute one.
    fn compare_size(self, other: Self) -> Ordering {
        let distance = |change: Self| change.after.abs_diff(change.before);
        self.percent().abs().total_cmp(&other.percent().abs()).then(distance(self).cmp(&distance(other)))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{:+.2}%", self.percent()))
    }
}

/// One shader in both runs.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    pub before: &'a Shader,
    pub after: &'a Shader,
}

impl Pair<'_> {
    /// `None` unless both runs have a value.
    pub fn change(&self, statistic: Statistic) -> Option<Change> {
        let (before, after) = (self.before.statistics.get(statistic)?, self.after.statistics.get(statistic)?);
        Some(Change { before: before.into(), after: after.into() })
    }

    /// Whether any statistic differs, or the hash of the code.
    pub fn is_affected(&self) -> bool {
        Statistic::ALL.iter().any(|&statistic| self.change(statistic).is_some_and(|change| !change.is_none()))
    }
}

/// One statistic, summed over shaders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    pub change: Change,
    /// By how much the shaders that rose did so, together.
    pub rise: u128,
    /// By how much the shaders that fell did so, together.
    pub fall: u128,
}

impl Total {
    /// What the shaders that got better, and those that got worse, each did to the total, if there are both.
    pub fn split(&self, statistic: Statistic) -> Option<[Change; 2]> {
        (self.rise > 0 && self.fall > 0).then(|| self.parts(statistic))
    }

    pub(crate) fn parts(&self, statistic: Statistic) -> [Change; 2] {
        let before = self.change.before;
        let mut parts = [before - self.fall, before + self.rise].map(|after| Change { before, after });
        if statistic.direction() == Direction::HigherIsBetter {
            parts.reverse();
        }
        parts
    }
}

/// Every statistic but `Hash`, summed over a set of pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub shaders: usize,
    totals: [Total; Statistic::COUNT],
}

impl Totals {
    pub fn add(&mut self, pair: &Pair) {
        self.shaders += 1;
        for &statistic in Statistic::PRINT_ORDER {
            if let Some(Change { before, after }) = pair.change(statistic) {
                let total = &mut self.totals[statistic as usize];
                total.change.before += before;
                total.change.after += after;
                total.rise += after.saturating_sub(before);
                total.fall += before.saturating_sub(after);
            }
        }
    }

    /// The statistics whose sums differ, in the report's order.
    pub fn changed(&self) -> impl Iterator<Item = Statistic> {
        Statistic::PRINT_ORDER.iter().copied().filter(|&statistic| !self[statistic].change.is_none())
    }
}

impl Index<Statistic> for Totals {
    type Output = Total;

    fn index(&self, statistic: Statistic) -> &Total {
        &self.totals[statistic as usize]
    }
}

impl<'a> FromIterator<&'a Pair<'a>> for Totals {
    fn from_iter<I: IntoIterator<Item = &'a Pair<'a>>>(pairs: I) -> Self {
        let mut totals = Self::default();
        pairs.into_iter().for_each(|pair| totals.add(pair));
        totals
    }
}

/// Why only one run has a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Its file is still there. A shader that does not compile has no row, so nothing else shows the failure.
    Failing,
    Removed,
    Added,
}

impl Fate {
    pub const ALL: [Self; 3] = [Self::Failing, Self::Removed, Self::Added];

    pub fn name(self) -> &'static str {
        ["failing", "removed", "added"][self as usize]
    }

    pub(crate) fn title(self) -> &'static str {
        ["Newly failing", "Removed", "Added"][self as usize]
    }
}

/// Two runs side by side. Shaders that only one of them has are in no total.
pub struct Diff<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub only_before: Vec<&'a Shader>,
    pub only_after: Vec<&'a Shader>,
    /// The files that are still there.
    surviving: FxHashSet<&'a str>,
    apps: AppNames<'a>,
    hash_digits: usize,
}

impl<'a> Diff<'a> {
    pub fn new(before: &'a Table, after: &'a Table) -> Self {
        let hash_digits = before.hash_digits.max(after.hash_digits);
        let (before, after) = (before.shaders(), after.shaders());
        let apps = AppNames::new(before.iter().chain(after).map(|shader| shader.database.as_str()));
        let mut unpaired = positions(after);
        let (pairs, only_before) = before.iter().partition_map(|before| match unpaired.remove(&before.key()) {
            Some(position) => itertools::Either::Left(Pair { before, after: &after[position] }),
            None => itertools::Either::Right(before),
        });
        let only_after = unpaired.into_values().sorted_unstable().map(|position| &after[position]).collect();
        let surviving = after.iter().map(|shader| shader.database.as_str()).dedup().collect();
        Self { pairs, only_before, only_after, surviving, apps, hash_digits }
    }

    /// Tells failing shaders from removed ones in files of which the second run has no row at all.
    pub fn with_surviving_files(mut self, exists: impl Fn(&str) -> bool) -> Self {
        let files = self.only_before.iter().map(|shader| shader.database.as_str()).dedup();
        self.surviving.extend(files.filter(|file| exists(file)));
        self
    }

    pub fn unpaired(&self, fate: Fate) -> impl Iterator<Item = &'a Shader> {
        let side = if fate == Fate::Added { &self.only_after } else { &self.only_before };
        let survives = |shader: &Shader| self.surviving.contains(shader.database.as_str());
        side.iter().copied().filter(move |shader| survives(shader) != (fate == Fate::Removed))
    }

    pub fn affected(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.pairs.iter().filter(|pair| pair.is_affected())
    }

    pub fn totals(&self) -> Totals {
        self.pairs.iter().collect()
    }

    pub fn affected_totals(&self) -> Totals {
        self.affected().collect()
    }

    pub fn totals_by_app(&self) -> BTreeMap<&'a str, Totals> {
        let mut apps = BTreeMap::<_, Totals>::new();
        for run in self.pairs.chunk_by(|a, b| a.before.database == b.before.database) {
            let totals = apps.entry(self.app(run[0].before)).or_default();
            run.iter().for_each(|pair| totals.add(pair));
        }
        apps
    }

    /// Up to `count` shaders that got better in a statistic, by the largest percentage first.
    pub fn best(&self, statistic: Statistic, count: usize) -> Vec<(Pair<'a>, Change)> {
        self.largest_moves(statistic, count, |change| change.is_better(statistic))
    }

    /// Up to `count` shaders that got worse in a statistic, by the largest percentage first.
    pub fn worst(&self, statistic: Statistic, count: usize) -> Vec<(Pair<'a>, Change)> {
        self.largest_moves(statistic, count, |change| !change.is_none() && !change.is_better(statistic))
    }

    pub(crate) fn largest_moves(
        &self,
        statistic: Statistic,
        count: usize,
        keep: impl Fn(Change) -> bool,
    ) -> Vec<(Pair<'a>, Change)> {
        let moves =
            self.pairs.iter().filter_map(|&pair| Some((pair, pair.change(statistic).filter(|&change| keep(change))?)));
        moves
            .sorted_by(|(p, a), (q, b)| b.compare_size(*a).then_with(|| p.before.key().cmp(&q.before.key())))
            .take(count)
            .collect()
    }

    /// The short name of the shader's archive, or of a loose shader's folder.
    pub fn app(&self, shader: &'a Shader) -> &'a str {
        self.apps.get(&shader.database)
    }

    /// `app/hash/stage`, or for a loose shader its path and stage.
    pub fn name(&self, shader: &'a Shader) -> String {
        let Shader { database, pipeline_hash, stage, .. } = shader;
        match (is_loose_shader(database), pipeline_hash) {
            (true, 0) => format!("{database} ({stage})"),
            (true, index) => format!("{database} ({stage}, entry point {index})"),
            (false, hash) => format!("{}/{hash:0digits$x}/{stage}", self.app(shader), digits = self.hash_digits),
        }
    }
}
