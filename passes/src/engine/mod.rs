//! Search and replace: which rules are on, and how one is matched.

mod conditions;
mod search;

pub(crate) use conditions::holds_of_uses;
pub(crate) use search::{Match, Matcher};

use rdnac_rules::{Phase, Role, RuleSet, TargetOptions};
use std::borrow::Cow;
use wildmatch::WildMatch;

pub static BUILT_IN: RuleSet = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// The combinations of the options that a shader sets for itself.
const SHADER_OPTIONS: [TargetOptions; 4] = [
    TargetOptions::empty(),
    TargetOptions::FLUSH_DENORMS,
    TargetOptions::SPLIT_WIDTHS,
    TargetOptions::FLUSH_DENORMS.union(TargetOptions::SPLIT_WIDTHS),
];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error("no rule is named `{pattern}`{hint}")]
    NoSuchRule { pattern: String, hint: String },
    #[error("`{pattern}` would disable `{rule}`, a lowering that the target requires")]
    Required { pattern: String, rule: String },
    #[error("rewriting does not end, because these rules undo or feed each other: {}", .0.join(", "))]
    Cycle(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct RuleOptions {
    pub target: TargetOptions,
    /// Globs over rule names.
    pub disabled: Vec<String>,
    /// Runs the required lowerings and no other rule.
    pub only_required: bool,
}

/// A set of rules, with the choice of which ones run. One value serves any number of shaders and threads.
#[derive(Clone)]
pub struct Rules {
    pub set: Cow<'static, RuleSet>,
    pub(crate) optimizes: bool,
    /// For each of [`SHADER_OPTIONS`] and each phase: a bit for each variant in the set's index.
    enabled: [[Vec<u64>; 3]; 4],
    /// By rule. A disabled rule is matched like any other and then ignored, so that disabling one that never fires
    /// cannot change anything.
    is_disabled: Vec<bool>,
    /// For each phase, whether any rule looks at how values are used.
    reads_uses: [bool; 3],
}

impl Rules {
    pub fn new(set: Cow<'static, RuleSet>, options: &RuleOptions) -> Result<Rules, RuleError> {
        let mut is_disabled = vec![false; set.rules.len()];
        for pattern in &options.disabled {
            let glob = WildMatch::new(pattern);
            let mut matched =
                set.rules.iter().zip(&mut is_disabled).filter(|(rule, _)| glob.matches(set.name(rule))).peekable();
            if matched.peek().is_none() {
                let hint = rdnac_rules::suggestion(pattern, set.rules.iter().map(|rule| set.name(rule)));
                return Err(RuleError::NoSuchRule { pattern: pattern.clone(), hint });
            }
            for (rule, is_disabled) in matched {
                *is_disabled = true;
                if rule.required && set.applies(rule, options.target | TargetOptions::SPLIT_WIDTHS) {
                    return Err(RuleError::Required { pattern: pattern.clone(), rule: set.name(rule).into() });
                }
            }
        }
        let mut enabled = [[(); 3]; 4].map(|phases| phases.map(|()| vec![0; set.index.variants.len().div_ceil(64)]));
        let mut reads_uses = [false; 3];
        for (i, variant) in set
            .index
            .variants
            .iter()
            .enumerate()
            .filter(|(_, variant)| set.rules[variant.rule as usize].required || !options.only_required)
        {
            let rule = &set.rules[variant.rule as usize];
            for (enabled, mode) in enabled.iter_mut().zip(SHADER_OPTIONS) {
                enabled[rule.phase as usize][i / 64] |= u64::from(set.applies(rule, options.target | mode)) << (i % 64);
            }
            let mut roles = set.nodes_of(rule).iter().filter_map(|node| Some(node.condition?.role()));
            reads_uses[rule.phase as usize] |= roles.any(|role| matches!(role, Role::Context | Role::Profit));
        }
        Ok(Rules { set, optimizes: !options.only_required, enabled, is_disabled, reads_uses })
    }

    pub(crate) fn reads_uses(&self, phase: Phase) -> bool {
        self.reads_uses[phase as usize]
    }

    /// The built-in rules are tested to end. If they keep firing, they are working along a long chain.
    pub(crate) fn may_cycle(&self) -> bool {
        matches!(self.set, Cow::Owned(_)) || cfg!(debug_assertions)
    }

    pub fn name(&self, rule: u32) -> &str {
        self.set.name(&self.set.rules[rule as usize])
    }
}

/// The rules that fired in one shader, in order.
#[derive(Clone, Debug, Default)]
pub struct Firings {
    pub rules: Vec<u32>,
    /// After this many, only required rules fire. Bisecting on it finds the rewrite that breaks a shader.
    pub limit: Option<usize>,
}
