//! What is settled before anything runs: the entry function, the grid, the inputs, and the memory.

use shardwright_diagnostics::{Diagnostic, Error};
use shardwright_interpreter::{Contract, Input, Program, Tolerance, available_memory};
use shardwright_ir::Problem;
use shardwright_runnable::Module;

use super::Options;
use super::inputs::{Arguments, comments};

/// The least size of a dynamic dimension that nothing else gives one.
const DYNAMIC_SIZE: usize = 8;

pub(super) struct Setup {
    pub(super) entry: String,
    pub(super) grid: Vec<usize>,
    pub(super) inputs: Vec<Input>,
    /// The inputs whose range is a guess at valid indices.
    pub(super) indices: Vec<usize>,
    pub(super) tolerance: Tolerance,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Setup {
    pub(super) fn new(
        whole: &Module,
        partitioned: &Module,
        options: &Options,
    ) -> Result<Setup, Error> {
        options.validate()?;
        whole.with_program(options.entry.as_deref(), &options.grids, |ours| {
            let (entry, names) = (ours.entry_name(), whole.argument_names(ours));
            partitioned.with_program(Some(entry), &options.grids, |theirs| {
                let mut grids = options.grids.iter().map(|(name, _)| name);
                if let Some(name) =
                    grids.find(|name| !ours.has_grid(name) && !theirs.has_grid(name))
                {
                    return Err(Error::Request(format!("{} declares no grid @{name}", whole.name)));
                }
                let contract =
                    whole.contract(ours, theirs).map_err(|error| partitioned.error(error))?;
                let size = options.dynamic_size.unwrap_or_else(|| contract.even_size(DYNAMIC_SIZE));
                let mut arguments = Arguments::new(whole, ours, names, size)?;
                let mut warnings = arguments.follow(options)?;
                let needed = needed_memory(&arguments, ours, theirs, contract.device_count());
                check_memory(whole, needed, options.memory.unwrap_or_else(available_memory))?;
                let indices = arguments.bound_indices(ours);
                let inputs = arguments.finish();
                let relative = options.relative_tolerance.or(stated_tolerance(whole)?);
                let tolerance = Tolerance { relative, absolute: options.absolute_tolerance };
                warnings
                    .extend(uneven_size(ours, &contract, &inputs).map(|it| whole.diagnostic(it)));
                Ok(Setup {
                    entry: entry.into(),
                    grid: contract.grid().into(),
                    inputs,
                    indices,
                    tolerance,
                    warnings,
                })
            })
        })
    }
}

/// The number of a comment `// tolerance: T`.
fn stated_tolerance(model: &Module) -> Result<Option<f64>, Error> {
    let number = |comment: &str| comment.strip_prefix("tolerance:")?.trim().parse::<f64>().ok();
    let stated = comments(&model.text).find_map(|(span, comment)| Some((span, number(comment)?)));
    let checked = |(span, tolerance)| {
        Options::check_tolerance(tolerance)
            .map_err(|message| model.error_at(Some(span), message, None))
    };
    stated.map(checked).transpose()
}

/// A device takes a dynamic size to be its shard's times their number, so it would count the padding.
fn uneven_size(whole: &Program<'_>, contract: &Contract<'_>, inputs: &[Input]) -> Option<Problem> {
    contract.dynamic_splits().into_iter().find_map(|split| {
        let size = *inputs.get(split.argument)?.shape().get(split.dimension)?;
        let message = format!(
            "dynamic dimension {} of argument {} has size {size}, which its {} shards do not divide",
            split.dimension, split.argument, split.shards
        );
        let help = "a partitioned program is right only for a multiple of the number of shards";
        (!size.is_multiple_of(split.shards)).then(|| Problem::warning(whole.entry_op(), message).with_help(help))
    })
}

/// Dynamic sizes are taken at their least, so that no model is refused for a guess.
fn needed_memory(
    arguments: &Arguments<'_>,
    whole: &Program<'_>,
    partitioned: &Program<'_>,
    devices: usize,
) -> u64 {
    let (size, devices) = (arguments.least_dynamic_size(), devices as u64);
    let on_devices = partitioned.peak_memory(size.div_ceil(devices)).saturating_mul(devices);
    whole.peak_memory(size).max(arguments.bytes()).saturating_add(on_devices)
}

fn check_memory(model: &Module, needed: u64, available: u64) -> Result<(), Error> {
    let size = |bytes: u64| match bytes as f64 / f64::from(1 << 20) {
        mebibytes if mebibytes < 1024.0 => format!("{mebibytes:.1} MiB"),
        mebibytes => format!("{:.1} GiB", mebibytes / 1024.0),
    };
    if needed <= available {
        return Ok(());
    }
    let message = format!(
        "the check needs about {} of memory, and {} are available",
        size(needed),
        size(available)
    );
    let help =
        "export the model with smaller sizes or fewer layers, and check that with the same layouts";
    Err(model.error_at(None, message, Some(help.into())))
}
