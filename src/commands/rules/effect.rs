use crate::commands::batch;
use crate::commands::report::Html;
use crate::commands::{Corpus, Status, output};
use anyhow::Result;
use itertools::{Itertools, chain};
use rdnac::{Effect, Effects, Statistic};
use rdnac_fossil::{Cell, Change, Diff, Direction, Listings, Page, Sheet, Table};
use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

/// The columns of the text table. The other formats have every statistic.
const SHOWN: [Statistic; 6] =
    [Statistic::Instrs, Statistic::Vgprs, Statistic::Vmem, Statistic::Vopd, Statistic::Latency, Statistic::MaxWaves];

/// Show what each rule does for some shaders, by compiling them again without it
#[derive(clap::Args)]
#[command(
    after_help = "Each figure is the total with the rule minus the total without it.\n\nExample:\n  rdnac rules effect shaders/ --only 'multiple_of_*'"
)]
pub struct Args {
    /// Only the rules and fusions whose names match
    #[arg(long, value_name = "GLOB", default_value = "*")]
    only: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    html: Html,
    #[command(flatten)]
    corpus: Corpus,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Csv,
    Json,
}

pub fn run(args: Args) -> Result<Status> {
    let (compiler, files) = args.corpus.open(&[&args.output, &args.html.path])?;
    let mut effects = Effects::new(&compiler, &args.only);
    if args.html.path.is_some() {
        effects.keep_examples();
    }
    if effects.is_empty() {
        return Err(crate::commands::usage(anyhow::anyhow!("no rule is named `{}`", args.only)));
    }
    let (successes, failures) = batch::compile_all(&compiler, &files, |shader| {
        // Linked shaders are measured together, so once is enough.
        (shader.index == 0).then(|| effects.measure(shader.linked, |other| shader.work.compile(other))).transpose()
    });
    successes.iter().flat_map(|success| &success.extra).for_each(|measurement| effects.add(measurement));
    let mut effects = effects.finish();
    effects.sort_by_key(|effect| {
        (effect.fired == 0, effect.is_required, effect.change(Statistic::Instrs), effect.nir_change())
    });
    args.html.write(|| page(&effects, &Table::from_rows(successes.iter().map(|success| &success.row))))?;
    output::write(args.output.as_deref(), |out| match args.format {
        Format::Text => write_text(&effects, out),
        Format::Csv => write_csv(&effects, out),
        Format::Json => Ok(writeln!(
            out,
            "{:#}",
            serde_json::json!({ "version": 1, "rules": effects.iter().map(to_json).collect_vec() })
        )?),
    })?;
    Ok(Status::success_if(failures == 0))
}

fn note(effect: &Effect) -> String {
    let is_worse = |statistic: &Statistic| {
        let sign = if statistic.direction() == Direction::LowerIsBetter { 1 } else { -1 };
        sign * effect.change(*statistic) > 0
    };
    let worse = [Statistic::Instrs, Statistic::Vgprs, Statistic::Vmem, Statistic::MaxWaves]
        .into_iter()
        .filter(is_worse)
        .join(" ");
    match effect {
        Effect { fired: 0, .. } => "never fires".into(),
        Effect { is_required: true, .. } => "required".into(),
        _ if worse.is_empty() => worse,
        _ => format!("worse: {worse}"),
    }
}

fn write_text(effects: &[Effect], out: &mut dyn Write) -> Result<()> {
    let (fired, idle): (Vec<_>, Vec<_>) = effects.iter().partition(|effect| effect.fired > 0);
    let width = fired.iter().map(|effect| effect.name.len()).max().unwrap_or(0).max(4);
    let headings = SHOWN.iter().format_with("", |statistic, f| f(&format_args!("{statistic:>9}")));
    writeln!(out, "{:width$}{:>8}{:>8}{:>8}{headings}{:>9}", "Rule", "Fired", "Shaders", "NIR", "Instrs%")?;
    for effect in fired {
        let cell = |change: i64| if change == 0 { ".".into() } else { format!("{change:+}") };
        let cells =
            SHOWN.iter().format_with("", |&statistic, f| f(&format_args!("{:>9}", cell(effect.change(statistic)))));
        let share = totals(effect, Statistic::Instrs);
        let share = if share.is_none() { ".".into() } else { share.to_string() };
        let line = format!(
            "{:width$}{:>8}{:>8}{:>8}{cells}{share:>9}  {}",
            effect.name,
            effect.fired,
            effect.shaders,
            cell(effect.nir_change()),
            note(effect)
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    if !idle.is_empty() {
        writeln!(out, "\n{} never fire:", idle.len())?;
        idle.chunks(4).try_for_each(|row| writeln!(out, "  {}", row.iter().map(|effect| &effect.name).format(" ")))?;
    }
    Ok(())
}

fn page(effects: &[Effect], shaders: &Table) -> Page {
    let (fired, idle): (Vec<_>, Vec<_>) = effects.iter().partition(|effect| effect.fired > 0);
    let has_moved = |&statistic: &Statistic| fired.iter().any(|effect| effect.change(statistic) != 0);
    let columns = Statistic::PRINT_ORDER.iter().copied().filter(has_moved).collect_vec();
    let rows = fired.iter().map(|effect| {
        let counts = [effect.fired.into(), effect.shaders.into(), effect.nir_change().into()].map(Cell::Number);
        let changes = columns.iter().map(|&statistic| Cell::Change(statistic, totals(effect, statistic)));
        chain!([Cell::Name(effect.name.clone()), Cell::Text(note(effect))], counts, changes).collect()
    });
    let headings = chain(["Rule", "Note", "Fired", "Shaders", "NIR"], columns.iter().map(|column| column.short_name()));
    let idle = idle.iter().map(|effect| vec![Cell::Name(effect.name.clone())]);

    let names = Diff::new(shaders, shaders);
    let by_hash: HashMap<u128, _> =
        shaders.shaders().iter().rev().map(|shader| (shader.statistics[Statistic::Hash].into(), shader)).collect();
    let listings = fired.iter().filter_map(|effect| {
        let example = effect.example.clone()?;
        let name = format!("{} in {}", effect.name, names.name(by_hash.get(&example.hashes.after)?));
        Some(Listings { name, before: example.before, after: example.after })
    });
    Page {
        title: "What each rule does".into(),
        summary: format!(
            "{} of {} rules fire in {} shaders. Before is without a rule and after is with it, over the shaders in which it fires.",
            fired.len(),
            effects.len(),
            shaders.shaders().len()
        ),
        update_command: None,
        plotted: Sheet::new("Rules", headings, rows, usize::MAX),
        sheets: vec![Sheet::new("Rules that never fire", ["Rule"], idle, usize::MAX)],
        listings: listings.collect(),
    }
}

fn totals(effect: &Effect, statistic: Statistic) -> Change {
    Change { before: effect.without[statistic].into(), after: effect.with[statistic].into() }
}

fn write_csv(effects: &[Effect], out: &mut dyn Write) -> Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    let statistics = || Statistic::CSV_ORDER.iter().filter(|&&statistic| statistic != Statistic::Hash);
    csv.write_record(
        ["Rule", "Fired", "Shaders", "NIR"]
            .into_iter()
            .chain(statistics().map(|statistic| statistic.short_name()))
            .chain(["Note"]),
    )?;
    for effect in effects {
        let counts = [effect.fired as i64, effect.shaders as i64, effect.nir_change()];
        let numbers = counts
            .into_iter()
            .chain(statistics().map(|&statistic| effect.change(statistic)))
            .map(|number| number.to_string());
        csv.write_record(
            [rdnac_fossil::as_text(&effect.name).into_owned()].into_iter().chain(numbers).chain([note(effect)]),
        )?;
    }
    Ok(csv.flush()?)
}

fn to_json(effect: &Effect) -> serde_json::Value {
    let statistics = Statistic::CSV_ORDER.iter().filter(|&&statistic| statistic != Statistic::Hash);
    let changes: serde_json::Value =
        statistics.map(|&statistic| (statistic.short_name(), effect.change(statistic))).collect();
    serde_json::json!({
        "name": effect.name,
        "required": effect.is_required,
        "fired": effect.fired,
        "shaders": effect.shaders,
        "nir": effect.nir_change(),
        "changes": changes,
        "note": note(effect),
    })
}
