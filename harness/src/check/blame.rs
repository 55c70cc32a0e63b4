//! Finds the step of the compiler that first makes a shader wrong.

use super::compare::Precision;
use super::{CompileError, Mode, Subject, Trial};
use rdnac_backend_rdna::Launch;

/// From this pass on, the NIR has the same float lowerings as the reference.
pub(super) const FIRST_LOWERED: &str = "simplify";
const RULE_PASSES: [&str; 2] = [FIRST_LOWERED, "late_rules"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Culprit {
    /// `run` counts the runs of that pass from 1.
    #[error("run {run} of the pass `{name}`")]
    Pass { name: &'static str, run: usize },
    #[error("the rule `{0}`")]
    Rule(String),
    #[error("the backend")]
    Backend,
}

impl Trial<'_> {
    /// The first pass after which the NIR is wrong, and the rules that fired.
    fn first_wrong_pass(
        &self,
        subject: &dyn Subject,
        mode: Mode,
        launch: &Launch,
        precision: Precision,
    ) -> Result<(Culprit, Vec<String>), CompileError> {
        let (mut passes, mut culprit) = (vec![], Culprit::Backend);
        let build = subject.compile(mode, None, &mut |name, shader| {
            passes.push(name);
            if culprit == Culprit::Backend
                && passes.contains(&FIRST_LOWERED)
                && !self.accepts(shader, launch, precision)
            {
                culprit = Culprit::Pass { name, run: passes.iter().filter(|&&pass| pass == name).count() };
            }
        })?;
        Ok((culprit, build.firings))
    }

    pub(super) fn blame(
        &self,
        subject: &dyn Subject,
        mode: Mode,
        launch: &Launch,
        precision: Precision,
    ) -> Result<Culprit, CompileError> {
        let (culprit, firings) = self.first_wrong_pass(subject, mode, launch, precision)?;
        let is_right_with = |limit| {
            let build = subject.compile(mode, Some(limit), &mut |_, _| {})?;
            Ok(self.accepts(&build.shader, &build.binary.launch, precision))
        };
        if !matches!(culprit, Culprit::Pass { name, .. } if RULE_PASSES.contains(&name)) || !is_right_with(0)? {
            return Ok(culprit);
        }
        let (mut right, mut wrong) = (0, firings.len());
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            *(if is_right_with(middle)? { &mut right } else { &mut wrong }) = middle;
        }
        Ok(firings.into_iter().nth(right).map_or(culprit, Culprit::Rule))
    }
}
