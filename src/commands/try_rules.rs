use super::batch;
use super::options::read_rule_file;
use super::report::{self, Html, Layout, as_argument};
use super::rules::prove::prove_and_print;
use super::{Corpus, Status, inputs, output, usage};
use anyhow::Result;
use itertools::Itertools;
use rdnac::{Compiler, Examples, Statistic};
use rdnac_fossil::{Diff, Findings, Listings, Row, Table};
use rdnac_prover::Mode;
use std::path::{Path, PathBuf};

/// How many shaders the HTML report lists on both sides.
const LISTED: usize = 40;

/// Prove new rules, then report what adding them changes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rdnac try mine.rules shaders/
  rdnac try mine.rules game.foz --rank Instrs,VGPRs --html report.html")]
pub struct Args {
    #[arg(value_name = "FILE.rules")]
    file: PathBuf,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    html: Html,
    #[command(flatten)]
    corpus: Corpus,
}

pub fn run(args: Args) -> Result<Status> {
    let (without, files) = args.corpus.open(&[&args.html.path])?;
    report::keep_inputs(&[&args.html.path], [&args.file])?;
    let mut options = without.options().clone();
    options.rule_files.insert(0, read_rule_file(&args.file)?);
    let with = Compiler::new(options).map_err(usage)?;
    let new_rules = &with.rules().rules[..with.rules().rules.len() - without.rules().rules.len()];
    if prove_and_print(with.rules(), new_rules, Mode::Prove)? == Status::Failure {
        return Ok(Status::Failure);
    }

    let examples = Examples::new(if args.html.path.is_some() { LISTED } else { 0 });
    // Where no new rule fires, in a shader or the one that it is linked with, it is the same without them.
    let (successes, failures) = batch::compile_all(&with, &files, |shader| {
        let is_new = |rule: &u32| (*rule as usize) < new_rules.len();
        let fired = shader.compiled.firings.iter().copied().filter(is_new).collect_vec();
        let may_differ = shader.linked.iter().flat_map(|compiled| &compiled.firings).any(is_new);
        let before = may_differ.then(|| shader.compile_with(&without)).transpose()?;
        before.iter().for_each(|before| examples.offer(&before.binary, &shader.compiled.binary));
        Ok((fired, before.as_ref().unwrap_or(shader.compiled).binary.statistics))
    });
    let before =
        successes.iter().map(|success| Row { statistics: success.extra.1, ..success.row.clone() }).collect_vec();
    let (before, after) = (Table::from_rows(&before), Table::from_rows(successes.iter().map(|success| &success.row)));
    let diff = Diff::new(&before, &after);

    output::write(None, |out| {
        writeln!(out)?;
        for rule in 0..new_rules.len() as u32 {
            let counts = successes
                .iter()
                .map(|success| success.extra.0.iter().filter(|&&fired| fired == rule).count())
                .filter(|&count| count > 0);
            writeln!(
                out,
                "{}: fired {} times in {} shaders",
                with.rule_name(rule),
                counts.clone().sum::<usize>(),
                counts.count()
            )?;
        }
        Ok(writeln!(out)?)
    })?;
    let findings = args.layout.findings(&diff);
    args.html.write(|| {
        let mut page = findings.page(format!("Without and with {}", args.file.display()));
        let name = |hashes| {
            diff.affected().find(|pair| pair.change(Statistic::Hash) == Some(hashes)).map(|pair| diff.name(pair.before))
        };
        page.listings = examples
            .finish()
            .into_iter()
            .filter_map(|example| {
                Some(Listings { name: name(example.hashes)?, before: example.before, after: example.after })
            })
            .collect();
        page
    })?;
    output::write(None, |out| {
        args.layout.write_text(&diff, true, out)?;
        write!(out, "{}", findings.ranking_text())?;
        let Findings { ranked, top, .. } = findings;
        for (title, shaders) in [("best", diff.best(ranked[0], top)), ("worst", diff.worst(ranked[0], top))] {
            let Some((first, _)) = shaders.first() else { continue };
            writeln!(out, "To see the {title}:")?;
            let words = [
                "rdnac".into(),
                "compile".into(),
                as_argument(Path::new(&first.before.database)),
                if inputs::is_archive(Path::new(&first.before.database)) {
                    format!("--pipeline={:016x}", first.before.pipeline_hash)
                } else {
                    format!("--entry={}", first.before.pipeline_hash)
                },
            ];
            let compile = shell_words::join(words.into_iter().chain(args.corpus.compile.arguments()));
            writeln!(
                out,
                "  diff <({compile}) <({compile} --rules {})\n",
                shell_words::quote(&as_argument(&args.file))
            )?;
        }
        Ok(())
    })?;
    Ok(Status::success_if(failures == 0))
}
