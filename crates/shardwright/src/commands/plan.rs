//! `shardwright plan`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use clap::builder::Resettable;
use shardwright_engine::planning::{Goal, Outcome, Progress};
use shardwright_engine::{Machine, Plan};

use super::model::{ModelArguments, beside};
use crate::Context;
use crate::context::is_standard;
use crate::report;

/// A search says how far it is after this long, and then as often.
const QUIET: Duration = Duration::from_secs(2);

/// Find the grid and the layouts with the least step time that fit in memory.
#[derive(Args)]
#[command(
    mut_arg("plan", |it| it.help("Keep what this plan fixes, and complete it")),
    mut_arg("grid", |it| it.help("Use a grid of this shape, such as 4x16, instead of choosing one").requires(Resettable::Reset)),
    after_help = "\
Examples:
  shardwright plan model.mlir --machine h100 --devices 64 --memory 70GiB -o plan.toml
  shardwright plan model.mlir --machine h100 --grid 8x8 --plan partial.toml -o plan.toml
  shardwright plan model.mlir --machine tpu-v5p --devices 8,16,64"
)]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// The number of devices, or several to see how the model scales [default: those of the grid].
    #[arg(long, value_name = "N[,N...]", value_delimiter = ',', value_parser = devices)]
    devices: Vec<u64>,
    /// Choose only what PyTorch's DTensor can be told: even splits, and no inner values.
    #[arg(long)]
    dtensor: bool,
    /// Write the plan to this file instead of standard output. Of several, it is the quickest.
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

fn devices(text: &str) -> Result<u64, &'static str> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or("expected a positive number of devices, or several as in 8,16,64")
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    let output = arguments.output.as_deref().filter(|path| !is_standard(path));
    let (mut machine, mut grid) = (None, arguments.model.grid());
    let model = arguments.model.load_with(context, (None, None), |plan, given| {
        machine = given.or(plan.as_ref().and_then(Plan::machine)).cloned();
        grid.take_if(|_| plan.is_some());
        let path = arguments.model.plan.as_deref();
        plan.zip(path).map(|(plan, path)| moved(context, plan, path, output)).transpose()
    })?;
    let names = Machine::NAMES.join(", ");
    let mut goal = Goal::new(
        machine.with_context(|| format!("`--machine` is needed: one of {names}, or a file"))?,
    );
    (goal.grid, goal.dtensor) = (grid, arguments.dtensor);
    let progress = progress(context);
    let (text, table) = if let [] | [_] = arguments.devices[..] {
        goal.devices = arguments.devices.first().copied();
        let found = model.snapshot.find_plan(&goal, &progress)?;
        let table = report::choices(&found);
        (Some(found.text), table)
    } else {
        let outcomes = model.snapshot.find_plans(&goal, &arguments.devices, &progress)?;
        let table = report::scaling(&arguments.devices, &outcomes);
        let fitting = outcomes
            .into_iter()
            .filter_map(|it| if let Outcome::Fits(it) = it { Some(it) } else { None });
        let quickest =
            fitting.min_by(|a, b| a.choices[0].step_seconds.total_cmp(&b.choices[0].step_seconds));
        ensure!(
            quickest.is_some(),
            "no plan fits on any of these numbers of devices\n{}",
            table.trim_end()
        );
        (quickest.map(|found| found.text).filter(|_| arguments.output.is_some()), table)
    };
    let Some(text) = text else {
        return context.write(None, |out| out.write_all(table.as_bytes()));
    };
    context.write(output, |out| out.write_all(text.as_bytes()))?;
    if output.is_none_or(|path| context.stream_to(path).is_some()) {
        context.say(table.trim_end());
        return Ok(());
    }
    context.write(None, |out| out.write_all(table.as_bytes()))
}

/// The plan at `path`, with a way to its names file that holds from where its completion goes.
fn moved(context: &Context, plan: Plan, path: &Path, output: Option<&Path>) -> Result<Plan> {
    let Some(names) = plan.names_file() else { return Ok(plan) };
    let find = |plan: &Path| context.resolve(&beside(plan, names)).canonicalize().ok();
    match find(path).filter(|found| find(output.unwrap_or(Path::new("-"))).as_ref() != Some(found))
    {
        Some(found) => {
            Ok(plan.with_names_file(found.to_str().context("the names file's path is not UTF-8")?))
        }
        None => Ok(plan),
    }
}

/// Reports on standard error now and then. A worker's request has no use for that, as it is read at the end.
fn progress(context: &Context) -> impl Fn(Progress) + Sync + use<> {
    let (last, is_wanted) = (Mutex::new(Instant::now()), !context.is_request);
    let quiet = if std::io::stderr().is_terminal() { QUIET / 2 } else { QUIET };
    move |Progress { devices, grids, trials, .. }| {
        if is_wanted
            && let Ok(mut last) = last.try_lock()
            && last.elapsed() > quiet
        {
            *last = Instant::now();
            let line = format!(
                "planning for {devices} devices: {grids} grids laid out, {trials} partitions measured\n"
            );
            _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
        }
    }
}
