//! The options of every command that compiles.

use super::{inputs, usage};
use anyhow::{Context, Result, anyhow};
use rdnac::{Compiler, Options, RuleFile};
use rdnac_passes::BUILT_IN;
use rdnac_prover::{Mode, Verdict};
use std::path::{Path, PathBuf};

const MAX_RULE_FILE_BYTES: u64 = 16 << 20;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Compilation")]
pub struct CompileOptions {
    /// gfx1201 or gfx1200
    #[arg(long, default_value = "gfx1201")]
    target: String,
    /// Require this wave size, in place of RADV's choice
    #[arg(long, value_name = "32|64")]
    wave: Option<u32>,
    /// Make accesses beyond a buffer's end read zero and write nothing
    #[arg(long)]
    robust: bool,
    /// Try this file's rules before the built-in ones
    #[arg(long = "rules", value_name = "FILE")]
    rule_files: Vec<PathBuf>,
    /// Switch off the rules and fusions whose names match
    #[arg(long = "disable", value_name = "GLOB")]
    disabled: Vec<String>,
    /// Set a target option, such as lower_bitfield_insert=true
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = target_option)]
    target_options: Vec<(String, bool)>,
    /// Make no rewrite that can change a float result
    #[arg(long)]
    exact: bool,
    /// Do only what the target requires
    #[arg(long)]
    no_opt: bool,
}

fn target_option(text: &str) -> Result<(String, bool)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "true"));
    match value.trim().to_lowercase().as_str() {
        "true" | "1" | "on" | "yes" => Ok((name.trim().into(), true)),
        "false" | "0" | "off" | "no" => Ok((name.trim().into(), false)),
        _ => Err(anyhow!("the value must be true or false")),
    }
}

pub fn read_rule_file(path: &Path) -> Result<RuleFile> {
    let name = path.display().to_string();
    let bytes = inputs::read_limited(path, "a rule file", MAX_RULE_FILE_BYTES).context(name.clone()).map_err(usage)?;
    Ok(RuleFile { text: encoding_rs::UTF_8.decode(&bytes).0.into_owned(), name })
}

impl CompileOptions {
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            target: self.target.clone(),
            wave_size: self.wave,
            robust: self.robust,
            exact: self.exact,
            optimize: !self.no_opt,
            rule_files: self.rule_files.iter().map(|path| read_rule_file(path)).collect::<Result<_>>()?,
            disabled: self.disabled.clone(),
            target_options: self.target_options.clone(),
        })
    }

    /// The command-line arguments that give these options.
    pub fn arguments(&self) -> Vec<String> {
        let CompileOptions { target, wave, robust, rule_files, disabled, target_options, exact, no_opt } = self;
        let mut arguments = vec![format!("--target={target}")];
        arguments.extend(wave.map(|size| format!("--wave={size}")));
        arguments.extend(rule_files.iter().map(|path| format!("--rules={}", path.display())));
        arguments.extend(disabled.iter().map(|glob| format!("--disable={glob}")));
        arguments.extend(target_options.iter().map(|(name, value)| format!("--option={name}={value}")));
        let switches = [("--robust", robust), ("--exact", exact), ("--no-opt", no_opt)];
        arguments.extend(switches.into_iter().filter(|(_, is_on)| **is_on).map(|(switch, _)| switch.into()));
        arguments
    }

    /// Refuses a rule that a quick test shows to be wrong.
    pub fn compiler(&self) -> Result<Compiler> {
        let compiler = Compiler::new(self.options()?).map_err(usage)?;
        let set = compiler.rules();
        for rule in &set.rules[..set.rules.len() - BUILT_IN.rules.len()] {
            let report = rdnac_prover::prove(set, rule, &rdnac_prover::Options::new(Mode::Quick));
            let place = format!("{}:{}: rule `{}`", set.string(&rule.file), rule.line, set.name(rule));
            match report.verdict {
                Verdict::Refuted(_) => return Err(anyhow!("{place} is {report}")),
                Verdict::Vacuous => {
                    eprintln!("warning: {place} is untested, because no input that was tried meets its conditions")
                }
                Verdict::Proved | Verdict::Tested => {}
            }
        }
        Ok(compiler)
    }
}
