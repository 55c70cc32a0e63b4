//! Finds the step of the compiler that first makes a shader wrong.

use super::compare::Precision;
use super::world::Code;
use super::{Build, CompileError, Mode, RuleLimit, Subject, Trial, codes};
use rdnac_nir::Shader;

/// From this pass on, the NIR has the same float lowerings as the reference.
pub(super) const FIRST_LOWERED: &str = "simplify";
const RULE_PASSES: [&str; 2] = [FIRST_LOWERED, "late_rules"];
/// It changes both shaders, but each run shows only one.
const LINK: &str = "link";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Culprit {
    /// `run` counts the runs of that pass on one shader from 1.
    #[error("run {run} of the pass `{name}`")]
    Pass { name: &'static str, run: usize },
    #[error("the rule `{0}`")]
    Rule(String),
    #[error("linking")]
    Linking,
    #[error("the backend")]
    Backend,
}

/// One shader after one pass.
struct Snapshot {
    name: &'static str,
    run: usize,
    /// The shader's place in its pipeline.
    index: usize,
    shader: Shader,
}

/// The snapshots of lowered NIR from before linking, and from after it.
fn snapshots(subject: &dyn Subject, mode: Mode, build: &Build) -> Result<[Vec<Snapshot>; 2], CompileError> {
    let (mut passes, mut before, mut after, mut is_linked) = (vec![], vec![], vec![], false);
    subject.compile(mode, None, &mut |name, shader| {
        let index = build.iter().position(|built| built.shader.info.stage == shader.info.stage).unwrap_or(0);
        passes.push((index, name));
        if name == LINK {
            after.clear();
            is_linked = true;
        } else if passes.contains(&(index, FIRST_LOWERED)) {
            let run = passes.iter().filter(|&&pass| pass == (index, name)).count();
            if is_linked { &mut after } else { &mut before }.push(Snapshot {
                name,
                run,
                index,
                shader: shader.clone(),
            });
        }
    })?;
    Ok([before, after])
}

impl Trial<'_> {
    pub(super) fn blame(
        &self,
        subject: &dyn Subject,
        mode: Mode,
        build: &Build,
        precision: Precision,
    ) -> Result<Culprit, CompileError> {
        let [before, after] = snapshots(subject, mode, build)?;
        let first_wrong = |snapshots, mut codes: Vec<_>| {
            <[Snapshot]>::iter(snapshots).find(|snapshot| {
                let code: &mut Code = &mut codes[snapshot.index];
                (code.shader, code.launch) = (&snapshot.shader, &build[snapshot.index].binary.launch);
                !self.accepts(&codes, precision)
            })
        };
        let mut wrong = first_wrong(&before, self.reference.codes());
        if wrong.is_none() {
            let mut linked = codes(build);
            after.iter().rev().for_each(|snapshot| linked[snapshot.index].shader = &snapshot.shader);
            if !after.is_empty() && !self.accepts(&linked, precision) {
                return Ok(Culprit::Linking);
            }
            wrong = first_wrong(&after, linked);
        }
        let Some(&Snapshot { name, run, index, .. }) = wrong else { return Ok(Culprit::Backend) };

        let is_right_with = |firings| {
            let build = subject.compile(mode, Some(RuleLimit { shader: index, firings }), &mut |_, _| {})?;
            Ok(self.accepts(&codes(&build), precision))
        };
        let (pass, firings) = (Culprit::Pass { name, run }, &build[index].firings);
        if !RULE_PASSES.contains(&name) || !is_right_with(0)? {
            return Ok(pass);
        }
        let (mut right, mut wrong) = (0, firings.len());
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            *(if is_right_with(middle)? { &mut right } else { &mut wrong }) = middle;
        }
        Ok(firings.get(right).cloned().map_or(pass, Culprit::Rule))
    }
}
