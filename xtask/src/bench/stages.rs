//! Each stage on one thread, in nanoseconds per op.
//!
//! The stages are called as the engine's queries call them, one function after another. The engine's own
//! row is a whole cold run, so it shows what the queries add.

use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;
use shardwright_dialects::{CustomRules, Setting};
use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, verify, views};
use shardwright_partition::{self as partition, Segment, Style};
use shardwright_propagation::{Callees, Estimate, Offer, Request, propagate};
use shardwright_sharding::{Graph, Signature, Source};
use shardwright_syntax::scan::{self, Kind};
use shardwright_syntax::{Names, PrintOptions, Release, parse_aliases, parse_ops, print_ops};

use super::cold_run;
use super::modules::{layered, prelude};

const RUNS: usize = 5;
const GRID: &str = "2x4";
const PIPELINE: &str =
    "--pass-pipeline=builtin.module(func.func(sharding-propagation,shard-partition))";

pub(super) fn run() -> Result<()> {
    let text = layered(1000, 8, GRID);
    let runs = (0..RUNS).map(|_| stages(&text)).collect::<Result<Vec<_>>>()?;
    let ops = runs[0].ops;
    let row = |name: &str, time: Duration| {
        println!("  {name:<28}{:8.0}", time.as_secs_f64() * 1e9 / ops as f64);
    };
    println!("Stages, in ns per op, on {ops} ops in 1,000 functions");
    for &stage in runs[0].stages.keys() {
        row(stage, runs.iter().map(|run| run.stages[stage]).min().unwrap_or_default());
    }
    let alone = fastest_run(&text, 1)?;
    row("the engine, on one thread", alone);
    row("the engine, on all cores", fastest_run(&text, 0)?);

    let Some(upstream) = upstream(&text)? else {
        println!("mlir-opt 22 is not installed");
        return Ok(());
    };
    println!("mlir-opt, on one thread");
    upstream.iter().for_each(|(stage, time)| row(stage, *time));
    let total = upstream.get("Total").context("mlir-opt has reported no total")?;
    println!("  the engine is {:.1} times as fast", total.div_duration_f64(alone));
    Ok(())
}

struct Laps {
    last: Instant,
    stages: IndexMap<&'static str, Duration>,
    ops: usize,
}

impl Laps {
    /// Counts the time since the last lap for `stage`.
    fn lap(&mut self, stage: &'static str) {
        let now = Instant::now();
        *self.stages.entry(stage).or_default() += now - std::mem::replace(&mut self.last, now);
    }
}

struct NoCallees;

impl Callees for NoCallees {
    fn estimate(&self, _: &str, _: &Offer) -> Arc<Estimate> {
        Arc::default()
    }

    fn poll(&self) {}
}

fn stages(text: &str) -> Result<Laps> {
    let prelude = prelude(GRID);
    let (definitions, grid) = prelude.split_once('\n').context("the prelude has two lines")?;
    let aliases = parse_aliases(&definitions.into()).map_err(|error| anyhow!(error.message))?;
    let parse = |text: &str| match parse_ops(&text.into(), &aliases) {
        Ok(parsed) => Ok(parsed.body),
        Err(error) => Err(anyhow!(error.message)),
    };
    let declaration = parse(grid)?;
    let grid = Grid::of(&declaration, declaration.ops(declaration.entry())[0]).map(Arc::new);
    let options = PrintOptions {
        release: Release::default(),
        generic: false,
        locations: true,
        names: Names::Source,
        aliases: &aliases,
    };

    let mut laps = Laps { last: Instant::now(), stages: IndexMap::new(), ops: 0 };
    let pieces =
        Vec::from_iter(scan::pieces(text, scan::State::default(), scan::Cuts::Steady(1 << 30)));
    laps.lap("scan");
    for pair in pieces.windows(2).filter(|pair| pair[0].kind == Kind::FunctionHead) {
        let header = parse(&[&text[pair[0].range.clone()], "}"].concat())?;
        let body = &parse(&text[pair[1].range.clone()])?;
        laps.ops += body.op_count();
        laps.lap("parse");
        ensure!(verify::ops(body, verify::Around::Function).is_empty(), "the module is not valid");
        laps.lap("verify");
        let facts =
            &shardwright_dialects::facts(body, &vec![None; body.arguments(body.entry()).len()]);
        let (outline, map) = shardwright_dialects::outline(
            body,
            facts,
            &Setting::shard(&CustomRules::default(), &|_| grid.clone()),
        );
        let outline = &Arc::new(outline);
        laps.lap("rules");
        let (signature, sources) = arguments(&header, body).context("an import is no argument")?;
        let graph = Graph::link(&signature, [(outline, &sources[..])]);
        laps.lap("link");
        let solution = propagate(&graph, &Request::Entry(Offer::default()), &NoCallees);
        laps.lap("propagate");
        let decisions = shardwright_spmd::decide(&graph, &solution, Default::default());
        let steps = shardwright_spmd::steps(body, outline, &map, decisions[0].clone());
        laps.lap("decide");
        let segment = Segment { body, facts, outline, map: &map, meshes: &|_| None };
        let written = partition::write(segment, &steps, None, &[], Style::Native);
        laps.lap("partition");
        print_ops(&mut String::new(), &written.body, 2, &options)
            .map_err(|problem| anyhow!(problem.message))?;
        laps.lap("print");
    }
    Ok(laps)
}

/// The signature of the function in `header`, and which argument each import of `body` is.
fn arguments(header: &Body, body: &Body) -> Option<(Signature, Vec<Source>)> {
    let function = views::Function::of(header, header.ops(header.entry())[0])?;
    let parameters = header.arguments(function.entry?);
    let source = |&import| {
        let name = &body.table()[body.name(import).base];
        let is_named = |&value| &header.table()[header.name(value).base] == name;
        Some(Source::Argument(parameters.iter().position(is_named)? as u32))
    };
    let sources = body.arguments(body.entry()).iter().map(source).collect::<Option<_>>()?;
    Some((Signature::new(header.table(), function.inputs.iter().copied()), sources))
}

fn fastest_run(text: &str, threads: usize) -> Result<Duration> {
    (0..RUNS).try_fold(Duration::MAX, |least, _| Ok(least.min(cold_run(text, threads)?.1)))
}

/// The time of each stage of mlir-opt, as it reports them.
fn upstream(text: &str) -> Result<Option<IndexMap<String, Duration>>> {
    let is_current = |name: &&str| {
        let version = Command::new(name).arg("--version").output();
        version.is_ok_and(|version| String::from_utf8_lossy(&version.stdout).contains("version 22"))
    };
    let Some(program) = ["mlir-opt-22", "mlir-opt"].into_iter().find(is_current) else {
        return Ok(None);
    };
    let input = tempfile::NamedTempFile::new()?;
    std::fs::write(&input, text)?;
    let flags =
        [PIPELINE, "--mlir-disable-threading", "--mlir-timing", "--mlir-timing-display=list"];
    let run = Command::new(program).args(flags).arg(input.path()).output()?;
    let report = String::from_utf8_lossy(&run.stderr);
    ensure!(run.status.success(), "{program} has failed: {report}");
    // A line reads `0.1234 ( 12.3%)  Name`.
    let stage = |line: &str| {
        let seconds = line.split_whitespace().next()?.parse().ok()?;
        let name = line.rsplit_once("%)")?.1.trim();
        (name != "root" && !name.contains("Pipeline"))
            .then(|| (name.to_owned(), Duration::from_secs_f64(seconds)))
    };
    Ok(Some(report.lines().filter_map(stage).collect()))
}
