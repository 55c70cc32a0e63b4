use super::{CompileOptions, Status, inputs, output, usage};
use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use itertools::Itertools;
use rdnac::{Compiled, Compiler, EntryPoint, Module, PASS_NAMES, Request, SpecValue, Statistic};
use rdnac_backend_rdna::FUSIONS;
use rdnac_nir::Shader;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

/// Compile one shader
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rdnac compile shader.spv --target gfx1201\n  rdnac compile blur.comp --wave 32 --spec 0=8 --emit elf -o blur.elf"
)]
pub struct Args {
    /// SPIR-V, SPIR-V assembly (.spvasm) or GLSL (.vert, .frag, .comp)
    file: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The entry point's name or index, if the module has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Set a specialization constant
    #[arg(long, value_name = "ID=VALUE", value_parser = specialization)]
    spec: Vec<(u32, SpecValue)>,
    /// Show source lines, live VGPRs, counts for each loop and what limits occupancy
    #[arg(long)]
    annotate: bool,
    /// Print the NIR to standard error after this pass, or after all
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = PossibleValuesParser::new([PASS_NAMES, &["all"]].concat()))]
    dump_after: Vec<String>,
    /// Print each pass's time to standard error
    #[arg(long)]
    time_passes: bool,
    #[command(flatten)]
    compile: CompileOptions,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Emit {
    /// Assembly, with the statistics as comments
    #[default]
    Asm,
    /// The NIR that the backend is given
    Nir,
    /// The code, with a note on how to launch it
    Elf,
    /// The statistics, the launch description and the rules that fired
    Json,
}

fn specialization(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    Ok((id.trim().parse().context("the id must be a number")?, SpecValue::Text(value.into())))
}

pub fn run(args: Args) -> Result<Status> {
    if args.emit == Emit::Elf && args.output.is_none() && std::io::stdout().is_terminal() {
        return Err(usage(anyhow!("an ELF is not text; name a file with -o")));
    }
    if args
        .output
        .as_ref()
        .is_some_and(|output| output.canonicalize().is_ok_and(|output| Some(output) == args.file.canonicalize().ok()))
    {
        return Err(usage(anyhow!("{}: the output would replace the input", args.file.display())));
    }
    let compiler = args.compile.compiler()?;
    let compiled = compile(&compiler, &args).with_context(|| args.file.display().to_string())?;
    output::write(args.output.as_deref(), |out| {
        Ok(match args.emit {
            Emit::Asm => write!(out, "{}", compiled.binary.listing()),
            Emit::Nir => write!(out, "{}", compiled.shader),
            Emit::Elf => out.write_all(&compiled.binary.to_elf()),
            Emit::Json => writeln!(out, "{:#}", to_json(&compiler, &compiled)),
        }?)
    })?;
    Ok(Status::Success)
}

fn compile(compiler: &Compiler, args: &Args) -> Result<Compiled> {
    let words = inputs::read(&args.file)?;
    let module = Module::parse(&words)?;
    let mut times: Vec<(&str, Duration)> = vec![];
    let mut observer = |pass: &'static str, shader: Option<&Shader>, took: Duration| {
        times.push((pass, took));
        if let Some(shader) = shader.filter(|_| args.dump_after.iter().any(|wanted| wanted == pass || wanted == "all"))
        {
            _ = std::io::stderr().write_all(format!("// after {pass}\n{shader}\n").as_bytes());
        }
    };
    let request = Request {
        specialization: args.spec.iter().cloned().collect(),
        annotate: args.annotate,
        observer: Some(&mut observer),
        ..Request::default()
    };
    let compiled = compiler.compile(&module, choose_entry(&module, args.entry.as_deref())?, request).map_err(
        |error| match error {
            rdnac::Error::Frontend(rdnac_frontend::Error::Specialization { .. }) => usage(error),
            error => error.into(),
        },
    )?;
    if let Some((id, _)) = args.spec.iter().find(|(id, _)| !compiled.spec_ids.contains(id)) {
        let known =
            if compiled.spec_ids.is_empty() { "none".into() } else { compiled.spec_ids.iter().sorted().join(", ") };
        return Err(usage(anyhow!("there is no specialization constant {id}; the module has {known}")));
    }
    if args.time_passes {
        times.push(("total", times.iter().map(|&(_, took)| took).sum()));
        times.iter().for_each(|(pass, took)| eprintln!("{:10.1} µs  {pass}", took.as_secs_f64() * 1e6));
    }
    Ok(compiled)
}

fn choose_entry<'m>(module: &'m Module, wanted: Option<&str>) -> Result<&'m EntryPoint> {
    let entries = &module.entry_points;
    let by_name = entries.iter().filter(|entry| wanted.is_none_or(|name| entry.name == name)).exactly_one().ok();
    by_name.or_else(|| entries.get(wanted?.parse::<usize>().ok()?)).ok_or_else(|| {
        let stage = |entry: &EntryPoint| entry.stage().map_or("unsupported".into(), |stage| stage.to_string());
        let list = entries
            .iter()
            .enumerate()
            .map(|(index, entry)| format!("{index} `{}` ({})", entry.name.escape_debug(), stage(entry)))
            .join(", ");
        let problem = wanted
            .map_or("there are several entry points".into(), |name| format!("`{name}` does not name one entry point"));
        usage(anyhow!("{problem}; give --entry a name or an index: {list}"))
    })
}

fn to_json(compiler: &Compiler, compiled: &Compiled) -> serde_json::Value {
    let binary = &compiled.binary;
    let statistics =
        Statistic::CSV_ORDER.iter().map(|&statistic| (statistic.short_name(), binary.statistics[statistic]));
    let rules = compiled.firings.iter().counts().into_iter().map(|(&rule, count)| (compiler.rule_name(rule), count));
    let fusions = FUSIONS
        .iter()
        .zip(binary.fusions.counts)
        .filter(|&(_, count)| count > 0)
        .map(|(fusion, count)| (fusion.name, count as usize));
    serde_json::json!({
        "version": 1,
        "statistics": statistics.collect::<serde_json::Value>(),
        "launch": binary.launch,
        "rules": rules.chain(fusions).collect::<serde_json::Value>(),
        "annotations": binary.annotations,
        "assembly": binary.listing().to_string(),
    })
}
