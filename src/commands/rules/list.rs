use crate::commands::{CompileOptions, Status, output};
use anyhow::Result;
use rdnac_backend_rdna::FUSIONS;
use rdnac_rules::Condition;
use strum::IntoEnumIterator;
use wildmatch::WildMatch;

/// List the rules in the order in which they are tried, then the backend's fusions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rdnac rules list 'fuse_*'")]
pub struct Args {
    /// Only those whose names match
    #[arg(value_name = "GLOB", default_value = "*")]
    names: String,
    #[command(flatten)]
    compile: CompileOptions,
}

pub fn rules(args: Args) -> Result<Status> {
    let (compiler, glob) = (args.compile.compiler()?, WildMatch::new(&args.names));
    let set = compiler.rules();
    let rules = set.rules.iter().map(|rule| {
        let kind = format!("{}{}", rule.phase, if rule.required { ", required" } else { "" });
        (set.name(rule), kind, set.string(&rule.source))
    });
    let fusions = FUSIONS.iter().map(|fusion| (fusion.name, "fusion".into(), fusion.meaning));
    let mut listed = rules.chain(fusions).filter(|(name, ..)| glob.matches(name)).peekable();
    anyhow::ensure!(listed.peek().is_some(), "no rule is named `{}`", args.names);
    output::write(None, |out| {
        Ok(listed.try_for_each(|(name, kind, text)| writeln!(out, "{name:34} {kind:16} {text}"))?)
    })?;
    Ok(Status::Success)
}

pub fn conditions() -> Result<Status> {
    output::write(None, |out| {
        Ok(Condition::iter()
            .try_for_each(|condition| writeln!(out, "{condition:28} {:9} {}", condition.role(), condition.meaning()))?)
    })?;
    Ok(Status::Success)
}
