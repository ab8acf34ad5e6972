//! `shardwright opt`.

mod spelling;

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{ArgAction, Args, ValueEnum};
use shardwright_engine::Error;
use shardwright_engine::opt::{Expectations, Options, Pass};

pub(super) use spelling::respell;

use super::model::Release;
use crate::Context;

/// Run sharding passes one at a time, in place of mlir-opt.
#[derive(Args)]
#[command(after_help = after_help(), args_override_self = true)]
pub(super) struct Arguments {
    /// The module, as MLIR text; `-` is standard input.
    #[arg(value_name = "INPUT.mlir", default_value = "-")]
    input: PathBuf,
    /// Write to this file instead of standard output.
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Run these passes, as in `builtin.module(func.func(sharding-propagation,cse))`.
    #[arg(short, long, value_name = "PIPELINE")]
    pass_pipeline: Vec<String>,
    /// Spell the sharding dialect as this LLVM release does [default: as the input does].
    #[arg(long, value_name = "RELEASE")]
    llvm: Option<Release>,
    /// Cut the input into modules of their own at each `// -----`, or at MARKER.
    #[arg(long, value_name = "MARKER", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "// -----")]
    split_input_file: Option<String>,
    /// Succeed if the diagnostics are those that `// expected-error {{text}}` comments announce.
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all")]
    verify_diagnostics: Option<Verified>,
    /// Verify the result of each pass.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(action = ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(default_value = "true", default_missing_value = "true", hide_possible_values = true)]
    verify_each: bool,
    /// Has no effect: an unknown op in generic form is always carried along.
    #[arg(long)]
    allow_unregistered_dialect: bool,
    /// Print every op in generic form.
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations.
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Report the time of each step on standard error.
    #[arg(long)]
    mlir_timing: bool,
}

/// A value of `--verify-diagnostics`.
#[derive(Clone, Copy, ValueEnum)]
enum Verified {
    All,
    OnlyExpected,
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    let mut options = Options::default();
    for pipeline in &arguments.pass_pipeline {
        options.passes.extend(Pass::pipeline(pipeline)?);
    }
    options.llvm = arguments.llvm.map(Into::into);
    options.split_marker = arguments.split_input_file.clone();
    options.expectations = match arguments.verify_diagnostics {
        None => Expectations::Ignored,
        Some(Verified::All) => Expectations::Exact,
        Some(Verified::OnlyExpected) => Expectations::AtLeast,
    };
    options.verify_each = arguments.verify_each;
    options.generic = arguments.mlir_print_op_generic;
    options.locations = arguments.mlir_print_debuginfo;

    let text = context.read(&arguments.input)?;
    let model = context.workspace.load(&Context::name(&arguments.input), text, |_, _| Ok(()))?;
    let outcome = model.snapshot.opt(&options)?;
    if arguments.mlir_timing {
        context.say(&timing_report(&outcome.timings));
    }
    // A pipe gets the modules that had no error, but a file gets all or nothing.
    if outcome.is_success() || arguments.output.is_none() {
        context.write(arguments.output.as_deref(), |out| out.write_all(outcome.text.as_bytes()))?;
    }
    if !outcome.is_success() {
        return Err(Error::Invalid(outcome.diagnostics).into());
    }
    context.report(&outcome.diagnostics);
    Ok(())
}

fn timing_report(timings: &[(&str, Duration)]) -> String {
    let total: Duration = timings.iter().map(|timing| timing.1).sum();
    let mut report = String::from("Execution time report\n  ----Wall Time----  ----Name----");
    for (name, time) in timings.iter().chain([&("Total", total)]) {
        let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
        let _ = write!(report, "\n  {:8.4} ({share:5.1}%)  {name}", time.as_secs_f64());
    }
    report
}

fn after_help() -> String {
    let mut help = String::from("Passes, which run in the order of their flags:\n");
    for pass in Pass::all() {
        let _ = writeln!(help, "  --{}\n          {}", pass.name, pass.summary);
        if !pass.aliases.is_empty() {
            let _ = writeln!(help, "          [also: {}]", pass.aliases.join(", "));
        }
    }
    help + "
A long flag takes one dash or two.

Examples:
  shardwright opt --sharding-propagation --shard-partition model.mlir
  shardwright opt --sharding-propagation=traversal=forward --cse model.mlir
  shardwright opt --llvm 19 model.mlir -o model.llvm19.mlir"
}
