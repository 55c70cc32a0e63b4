use crate::commands::batch::Jobs;
use crate::commands::options::read_rule_file;
use crate::commands::{Status, output, usage};
use anyhow::Result;
use indicatif::ProgressBar;
use rdnac_passes::BUILT_IN;
use rdnac_prover::{Mode, Options, Verdict, prove_all, solver_is_installed};
use rdnac_rules::{Rule, RuleSet};
use std::path::PathBuf;

/// Prove rules at every width that they can match: with z3 if it is on PATH, and otherwise by testing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rdnac rules prove mine.rules")]
pub struct Args {
    /// The rules to prove [default: the built-in ones]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only test, even if z3 is installed
    #[arg(long)]
    no_solver: bool,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(args: Args) -> Result<Status> {
    args.jobs.start()?;
    let mut own = RuleSet::default();
    for path in args.files.iter().rev() {
        let file = read_rule_file(path)?;
        own.prepend(&file.name, &file.text).map_err(usage)?;
    }
    let set = if args.files.is_empty() { &BUILT_IN } else { &own };
    prove_and_print(set, &set.rules, if args.no_solver { Mode::Thorough } else { Mode::Prove })
}

/// Fails if a rule is refuted, or if no input could be found for it.
pub fn prove_and_print(set: &RuleSet, rules: &[Rule], mode: Mode) -> Result<Status> {
    if rules.is_empty() {
        return Err(usage(anyhow::anyhow!("there is no rule in the file")));
    }
    if mode == Mode::Prove && !solver_is_installed() {
        eprintln!("note: z3 is not on PATH, so rules with too many inputs to try are only tested");
    }
    let bar = ProgressBar::new(rules.len() as u64);
    let reports = prove_all(set, rules, &Options::new(mode), |_, _| bar.inc(1));
    bar.finish_and_clear();
    let count = |wanted: fn(&Verdict) -> bool| reports.iter().filter(|report| wanted(&report.verdict)).count();
    let (refuted, vacuous) =
        (count(|verdict| matches!(verdict, Verdict::Refuted(_))), count(|verdict| matches!(verdict, Verdict::Vacuous)));
    output::write(None, |out| {
        for (rule, report) in rules.iter().zip(&reports) {
            writeln!(out, "{}: {report}", set.name(rule))?;
        }
        let (proved, tested) =
            (count(|verdict| matches!(verdict, Verdict::Proved)), count(|verdict| matches!(verdict, Verdict::Tested)));
        let never = if vacuous > 0 { format!(", {vacuous} with conditions that nothing met") } else { String::new() };
        Ok(writeln!(out, "{proved} proved, {tested} tested, {refuted} refuted{never}")?)
    })?;
    Ok(Status::success_if(refuted + vacuous == 0))
}
