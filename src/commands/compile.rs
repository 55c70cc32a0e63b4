use super::work::{self, Work};
use super::{CompileOptions, Status, inputs, output, report, survey, usage};
use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use itertools::Itertools;
use rdnac::subject::Pipeline;
use rdnac::{Compiled, Compiler, EntryPoint, Module, PASS_NAMES, Request, SpecValue, Statistic};
use rdnac_backend_rdna::FUSIONS;
use rdnac_fossilize::{Archive, Key, Program, StageKind};
use rdnac_nir::Shader;
use std::cell::RefCell;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

/// Compile one shader, or one pipeline of an archive
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rdnac compile shader.spv --target gfx1201\n  rdnac compile blur.comp --wave 32 --spec 0=8 --emit elf -o blur.elf\n  rdnac compile game.foz --pipeline 44517d93e149b398 --stage fragment"
)]
pub struct Args {
    /// SPIR-V, SPIR-V assembly (.spvasm), GLSL (.vert, .frag, .comp) or a Fossilize archive (.foz)
    file: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    emit: Emit,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The entry point's name or index, if the module has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The archive's pipeline, as a report or a CSV names it
    #[arg(long, value_name = "HASH", value_parser = pipeline_hash, conflicts_with = "entry")]
    pipeline: Option<u64>,
    /// Only this shader of the pipeline
    #[arg(long, value_enum)]
    stage: Option<Stage>,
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Stage {
    #[value(alias = "vs")]
    Vertex,
    #[value(alias = "fs")]
    Fragment,
    #[value(alias = "cs")]
    Compute,
}

impl Args {
    fn wants(&self, kind: StageKind) -> bool {
        self.stage.is_none_or(|stage| match stage {
            Stage::Vertex => kind == StageKind::Vertex,
            Stage::Fragment => kind == StageKind::Fragment,
            Stage::Compute => kind == StageKind::Compute,
        })
    }
}

fn pipeline_hash(text: &str) -> Result<u64> {
    u64::from_str_radix(text.trim().to_lowercase().trim_start_matches("0x"), 16).context("expected 16 hex digits")
}

fn specialization(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    Ok((id.trim().parse().context("the id must be a number")?, SpecValue::Text(value.into())))
}

pub fn run(args: Args) -> Result<Status> {
    if args.emit == Emit::Elf && args.output.is_none() && std::io::stdout().is_terminal() {
        return Err(usage(anyhow!("an ELF is not text; name a file with -o")));
    }
    report::keep_inputs(&[&args.output], [&args.file])?;
    let compiler = args.compile.compiler()?;
    let compile = if inputs::is_archive(&args.file) { compile_pipeline } else { compile_file };
    let (shaders, status) = compile(&compiler, &args).with_context(|| args.file.display().to_string())?;
    let spec_ids = || shaders.iter().flat_map(|shader| &shader.spec_ids);
    if let Some((id, _)) = args.spec.iter().find(|(id, _)| !spec_ids().contains(id)) {
        let known = if spec_ids().count() == 0 { "none".into() } else { spec_ids().sorted().dedup().join(", ") };
        let file = args.file.display();
        return Err(usage(anyhow!("{file}: there is no specialization constant {id}; the module has {known}")));
    }
    if shaders.len() > 1 && args.emit == Emit::Elf {
        return Err(usage(anyhow!("an ELF holds one shader; choose it with --stage")));
    }
    output::write(args.output.as_deref(), |out| {
        if args.emit == Emit::Json {
            let mut all = shaders.iter().map(|compiled| to_json(&compiler, compiled)).collect_vec();
            return Ok(writeln!(out, "{:#}", if all.len() == 1 { all.remove(0) } else { all.into() })?);
        }
        for (index, compiled) in shaders.iter().enumerate() {
            if shaders.len() > 1 {
                writeln!(out, "{}// {} shader", if index > 0 { "\n" } else { "" }, compiled.binary.launch.stage)?;
            }
            match args.emit {
                Emit::Nir => write!(out, "{}", compiled.shader),
                Emit::Elf => out.write_all(&compiled.binary.to_elf()),
                _ => write!(out, "{}", compiled.binary.listing()),
            }?;
        }
        Ok(())
    })?;
    Ok(status)
}

fn compile_file(compiler: &Compiler, args: &Args) -> Result<(Vec<Compiled>, Status)> {
    if args.pipeline.is_some() || args.stage.is_some() {
        return Err(usage(anyhow!("--pipeline and --stage are for archives (.foz); a module takes --entry")));
    }
    let words = inputs::read(&args.file)?;
    let module = Module::parse(&words)?;
    let work = Work::loose(&module, choose_entry(&module, args.entry.as_deref())?);
    Ok((compile(compiler, &work, args)?, Status::Success))
}

/// Gives the code that `replay` measures: both shaders are compiled even if only one is wanted.
fn compile_pipeline(compiler: &Compiler, args: &Args) -> Result<(Vec<Compiled>, Status)> {
    let archives = survey::collect_archives(vec![Archive::open(&args.file)?]);
    let pipeline = archives.pipeline(0, choose_pipeline(&archives.archives()[0], args.pipeline)?)?;
    let (mut shaders, mut errors) = (vec![], vec![]);
    let is_wanted = |program: &&Program| program.stages.iter().any(|stage| args.wants(stage.kind));
    for program in pipeline.programs.iter().filter(is_wanted) {
        let (stages, lacking) = work::supported_stages(program);
        let is_enough = args.stage.is_some() && stages.iter().any(|stage| args.wants(stage.kind));
        errors.extend(lacking.filter(|_| !is_enough).map(anyhow::Error::from));
        let compile =
            |stages: &[_]| compile(compiler, &Work::of_program(program, stages, &work::parse(stages)?)?, args);
        for (stage, outcome) in work::compile_or_split(stages, compile).into_iter().filter(|it| args.wants(it.0)) {
            match outcome {
                Ok(compiled) => shaders.push(compiled),
                Err(error) => errors.push(error.context(format!("the {stage} shader"))),
            }
        }
    }
    if shaders.is_empty() {
        return Err(errors.into_iter().next().unwrap_or_else(|| usage(anyhow!("the pipeline has no such shader"))));
    }
    errors.iter().for_each(|error| eprintln!("error: {}: {error:#}", args.file.display()));
    Ok((shaders, Status::success_if(errors.is_empty())))
}

fn choose_pipeline(archive: &Archive, wanted: Option<u64>) -> Result<Key> {
    const LISTED: usize = 10;
    let found = match wanted {
        Some(hash) => archive.pipelines().find(|key| key.hash == hash),
        None => archive.pipelines().exactly_one().ok(),
    };
    found.ok_or_else(|| {
        let problem =
            wanted.map_or("choose a pipeline with --pipeline".into(), |hash| format!("no pipeline {hash:016x}"));
        let count = archive.pipelines().count();
        let list = archive.pipelines().take(LISTED).map(|key| format!(" {:016x}", key.hash)).join("");
        usage(anyhow!("{problem}; the archive has {count}:{list}{}", if count > LISTED { " ..." } else { "" }))
    })
}

fn compile(compiler: &Compiler, work: &Work, args: &Args) -> Result<Vec<Compiled>> {
    let times: RefCell<Vec<(&str, Duration)>> = RefCell::default();
    let observer = |pass: &'static str, shader: Option<&Shader>, took: Duration| {
        times.borrow_mut().push((pass, took));
        if let Some(shader) = shader.filter(|_| args.dump_after.iter().any(|wanted| wanted == pass || wanted == "all"))
        {
            _ = std::io::stderr().write_all(format!("// after {pass}\n{shader}\n").as_bytes());
        }
    };
    let mut observers = [observer; 2];
    let requests = work.requests(compiler).into_iter().zip(&mut observers).map(|(mut request, observer)| {
        request.specialization.extend(args.spec.iter().cloned());
        Request { annotate: args.annotate, observer: Some(observer), ..request }
    });
    let compiled = work.compile_as(compiler, requests.collect()).map_err(|error| match error {
        rdnac::Error::Frontend(rdnac_frontend::Error::Specialization { .. }) => usage(error),
        error => error.into(),
    })?;
    if args.time_passes {
        let mut times = times.take();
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
