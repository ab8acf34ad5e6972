//! `shardwright explain`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::{Args, ValueEnum};
use shardwright_engine::Snapshot;
use shardwright_engine::explain::Settings;

use super::model::ModelArguments;
use crate::Context;
use crate::context::{is_colour_wanted, is_standard};
use crate::report::{self, Terminal};

/// The width of text that goes to no terminal.
const FILE_WIDTH: usize = 100;
const NARROWEST: usize = 40;

/// Say what a partition costs and why, without running it.
#[derive(Args)]
#[command(after_help = "\
Examples:
  shardwright explain model.mlir --plan plan.toml
  shardwright explain model.mlir --value %12
  shardwright explain model.mlir --format json | jq .bytes_per_device
  shardwright explain model.mlir --format html -o report.html")]
pub(super) struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    /// Write to this file instead of standard output.
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The form of the report [default: by the extension of OUT, or else text].
    #[arg(long)]
    format: Option<Format>,
    /// Explain this function [default: the plan's, or `main`, or the first public one].
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Show this tensor's layout, the rule of its op, and where the layout comes from.
    #[arg(long, value_name = "%NAME")]
    value: Option<String>,
    /// Count each dynamic dimension of an argument as this size.
    #[arg(long, value_name = "N", default_value_t = Settings::default().dynamic_size)]
    dynamic_size: u32,
    /// Shorten no list of the text.
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// For a terminal.
    Text,
    /// For programs.
    Json,
    /// One page that needs no other file.
    Html,
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    let output = arguments.output.as_deref();
    let by_extension = || Format::from_str(output?.extension()?.to_str()?, true).ok();
    let format = arguments.format.or_else(by_extension).unwrap_or(Format::Text);
    let model = arguments.model.load(context)?;
    // A partition that does not fit in memory is explained all the same, and fails afterwards.
    let partitioned = model.snapshot.output();
    partitioned.iter().for_each(|output| context.report(output.warnings()));
    let function = match &arguments.function {
        Some(name) => name.strip_prefix('@').unwrap_or(name).to_owned(),
        None => (model.snapshot.entry_points()?.into_iter().next())
            .context("the module has no public function; name one with --function")?,
    };
    let mut settings = Settings::default();
    settings.dynamic_size = arguments.dynamic_size;
    settings.value = arguments.value.clone();
    settings.listing = format == Format::Html;
    let report = model.snapshot.explain(&function, &settings)?;
    let text = match format {
        Format::Text => report::text(&report, terminal(context, output), arguments.all),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        Format::Html => report::page(&report),
    };
    context.write(output, |out| out.write_all(text.as_bytes()))?;
    Ok(partitioned.map(drop)?)
}

/// Fails if a device sends more than `most` bytes in a call of some entry point.
pub(super) fn limit_bytes(context: &mut Context, snapshot: &Snapshot, most: u64) -> Result<()> {
    for function in snapshot.entry_points()? {
        let report = snapshot.explain(&function, &Settings::default())?;
        for assumption in &report.assumptions {
            context.say(&format!("note: for --max-bytes, {}", assumption.message));
        }
        if report.bytes_per_device > most {
            bail!(
                "--max-bytes: a device sends {} bytes ({}) in @{function}, which is more than {most}\n{}\n\
                 `shardwright explain` says why",
                report.bytes_per_device,
                report::bytes(report.bytes_per_device),
                report::costliest(&report).collect::<Vec<_>>().join("\n"),
            );
        }
    }
    Ok(())
}

fn terminal(context: &Context, output: Option<&Path>) -> Terminal {
    let is_stdout = !context.is_request && output.is_none_or(is_standard);
    let is_shown = is_stdout && io::stdout().is_terminal();
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    let width = stated.or_else(measured).filter(|_| is_stdout).map_or(FILE_WIDTH, usize::from);
    Terminal { width: width.max(NARROWEST), has_colour: is_shown && is_colour_wanted() }
}
