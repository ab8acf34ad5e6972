//! Whether a partitioned module computes what the whole one does.
//!
//! A [`Check`] interprets the whole program once and the partitioned one on every simulated device.
//! It reads the partitioned module from its text, so it covers printing too.
//!
//! ```
//! use shardwright_engine::Engine;
//! use shardwright_engine::check::{Options, Verdict};
//!
//! let text = "
//!     shard.grid @grid(shape = 2)
//!     func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
//!       %halves = shard.sharding @grid split_axes = [[0]] : !shard.sharding
//!       %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
//!       %a = shard.shard %x to %halves : tensor<8xf32>
//!       %b = shard.shard %a to %whole annotate_for_users : tensor<8xf32>
//!       return %b : tensor<8xf32>
//!     }";
//! let mut engine = Engine::new();
//! let file = engine.open("model.mlir", text);
//! let Verdict::Right(report) = engine.snapshot(file)?.check(Options::default())? else { panic!() };
//! assert_eq!(report.bytes(), 16);
//! # Ok::<(), shardwright_engine::Error>(())
//! ```

mod inputs;
mod module;
mod options;
mod report;
mod trial;

use std::sync::atomic::{AtomicU64, Ordering};

use shardwright_interpreter::{Fault, Input, RunError, Spread, Tolerance, available_memory};

use crate::{Diagnostic, Error, Snapshot, mpi};
pub(crate) use module::Module;
pub use options::{Options, TensorFile, Values};
pub use report::{Device, Report, Verdict};
pub use trial::Trial;

/// The least size of a dynamic dimension that nothing else gives one.
const DYNAMIC_SIZE: usize = 8;

/// A model, its partitioned form, and the inputs to compare them on.
pub struct Check {
    whole: Module,
    partitioned: Module,
    /// Whether the partitioned text is Shardwright's, which keeps the model's names and which the
    /// user has not seen.
    is_ours: bool,
    options: Options,
    entry: String,
    grid: Vec<usize>,
    inputs: Vec<Input>,
    warnings: Vec<Diagnostic>,
    /// The bits of an `f64`.
    progress: AtomicU64,
}

impl Snapshot {
    /// Partitions the module, and checks the result on simulated devices.
    pub fn check(&self, options: Options) -> Result<Verdict, Error> {
        Check::new(self, options)?.simulate()
    }
}

impl Check {
    /// A check of what Shardwright makes of `model`.
    pub fn new(model: &Snapshot, options: Options) -> Result<Check, Error> {
        let output = model.output()?;
        let (whole, partitioned) = (Module::of(model)?, Module::of_output(model, &output)?);
        let mut check = Check::prepare(whole, partitioned, options)?;
        check.is_ours = true;
        check.warnings.splice(..0, output.warnings);
        Ok(check)
    }

    /// A check of the module `text`, which any tool may have made of `model`. Diagnostics call it `name`.
    pub fn against(
        model: &Snapshot,
        name: &str,
        text: String,
        options: Options,
    ) -> Result<Check, Error> {
        Check::prepare(Module::of(model)?, Module::read(name.into(), text)?, options)
    }

    /// The warnings of partitioning and of reading the inputs.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Runs every [trial](Check::trials) on simulated devices, until one is wrong.
    pub fn simulate(&self) -> Result<Verdict, Error> {
        let mut report = Report::default();
        for trial in self.trials() {
            match trial?.simulate()? {
                Verdict::Right(later) => report = report.followed_by(later),
                wrong => return Ok(wrong),
            }
        }
        Ok(Verdict::Right(report))
    }

    /// Runs the whole program on each set of inputs: two random ones, or the one that files give.
    /// This is for a caller that runs the partitioned program itself.
    pub fn trials(&self) -> impl Iterator<Item = Result<Trial<'_>, Error>> {
        self.spreads().iter().enumerate().map(|(number, &spread)| Trial::new(self, number, spread))
    }

    /// The shape of the grid that the partitioned program runs on.
    pub fn grid(&self) -> &[usize] {
        &self.grid
    }

    /// The partitioned program for MPI. It reads [`Trial::inputs`], and writes what
    /// [`Trial::compare`] takes.
    pub fn mpi_program(&self) -> Result<mpi::Program, Error> {
        mpi::Program::new(&self.partitioned, Some(&self.entry), |_, _| Ok(Vec::new()))
    }

    /// Which share of the work is done, from 0 to 1. Another thread can ask while it goes on.
    pub fn progress(&self) -> f64 {
        f64::from_bits(self.progress.load(Ordering::Relaxed))
    }

    fn prepare(whole: Module, partitioned: Module, mut options: Options) -> Result<Check, Error> {
        options.validate()?;
        let (files, values) =
            (std::mem::take(&mut options.files), std::mem::take(&mut options.inputs));
        let mut warnings = Vec::new();
        let planned = whole.plan.as_ref().map(|plan| &*plan.function);
        let (entry, grid, inputs) =
            whole.with_program(options.entry.as_deref().or(planned), &options, |ours| {
                partitioned.with_program(Some(ours.entry_name()), &options, |theirs| {
                    let mut names = options.grids.iter().map(|(name, _)| name);
                    if let Some(name) =
                        names.find(|name| !ours.has_grid(name) && !theirs.has_grid(name))
                    {
                        return Err(Error::Request(format!(
                            "{} declares no grid @{name}",
                            whole.name
                        )));
                    }
                    let contract =
                        whole.contract(ours, theirs).map_err(|error| partitioned.error(error))?;
                    let size =
                        options.dynamic_size.unwrap_or_else(|| contract.even_size(DYNAMIC_SIZE));
                    let mut arguments = inputs::Arguments::new(&whole, ours, size)?;
                    arguments.follow_comments()?;
                    values
                        .iter()
                        .try_for_each(|(argument, values)| arguments.set(argument, values))?;
                    for file in &files {
                        warnings.extend(arguments.read_safetensors(file)?);
                    }
                    let (size, devices) =
                        (arguments.least_dynamic_size(), contract.device_count() as u64);
                    let on_devices =
                        theirs.peak_memory(size.div_ceil(devices)).saturating_mul(devices);
                    let needed =
                        ours.peak_memory(size).max(arguments.bytes()).saturating_add(on_devices);
                    check_memory(&whole, needed, options.memory.unwrap_or_else(available_memory))?;
                    Ok((ours.entry_name().to_owned(), contract.grid().into(), arguments.finish()))
                })
            })?;
        let progress = AtomicU64::default();
        Ok(Check {
            whole,
            partitioned,
            is_ours: false,
            options,
            entry,
            grid,
            inputs,
            warnings,
            progress,
        })
    }

    fn spreads(&self) -> &'static [Spread] {
        match self.inputs.iter().any(|input| matches!(input, Input::Random { .. })) {
            true => &[Spread::Uniform, Spread::Scaled],
            false => &[Spread::Uniform],
        }
    }

    /// Notes that `share` of a run is done. Each trial has two runs.
    fn advance(&self, run: usize, share: f64) {
        let done = (run as f64 + share) / (2 * self.spreads().len()) as f64;
        self.progress.store(done.to_bits(), Ordering::Relaxed);
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance {
            relative: self.options.relative_tolerance,
            absolute: self.options.absolute_tolerance,
        }
    }

    /// The verdict on a partitioned program that stopped, unless the interpreter is to blame.
    fn stopped(&self, error: RunError) -> Result<Verdict, Error> {
        let is_our_limit =
            matches!(error.fault, Fault::Unsupported(_) | Fault::TooLarge(_) | Fault::TooDeep(_));
        let source =
            self.is_ours.then(|| self.whole.namesake(&self.partitioned, error.op)).flatten();
        let mut diagnostic = self.partitioned.diagnostic(error.into());
        if let (Some(op), Some(place)) = (source, &diagnostic.place) {
            let help = format!(
                "line {} of the partitioned module is `{}`",
                place.line,
                place.excerpt.trim()
            );
            diagnostic = self
                .whole
                .diagnostic(shardwright_ir::Problem::error(op, diagnostic.message).with_help(help));
        }
        if is_our_limit {
            Err(Error::Invalid(vec![diagnostic]))
        } else {
            Ok(Verdict::Wrong(diagnostic))
        }
    }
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
