//! Whether a partitioned module computes what the whole one does.
//!
//! A [`Check`] interprets the whole program once and the partitioned one on every simulated device.
//! It reads the partitioned module from its text, so it covers printing too.

mod checkpoint;
mod inputs;
mod options;
mod report;
mod setup;
mod trial;

use std::sync::atomic::{AtomicU64, Ordering};

use shardwright_diagnostics::{Diagnostic, Error};
use shardwright_interpreter::{Fault, Input, RunError, Spread};
use shardwright_ir::Problem;
use shardwright_queries::Reader;
use shardwright_runnable::{Module, mpi};

pub use options::{Options, TensorFile, Values};
pub use report::{Device, Report, Verdict};
use setup::Setup;
pub use trial::Trial;

/// A model, its partitioned form, and the inputs to compare them on.
pub struct Check {
    whole: Module,
    partitioned: Module,
    /// Whether the partitioned text is Shardwright's, which keeps the model's names and which the
    /// user has not seen.
    is_ours: bool,
    options: Options,
    setup: Setup,
    /// The bits of an `f64`.
    progress: AtomicU64,
}

impl Check {
    /// A check of what Shardwright makes of `model`.
    pub fn new(model: &impl AsRef<Reader>, options: Options) -> Result<Check, Error> {
        let model = model.as_ref();
        let output = model.output()?;
        let (whole, partitioned) = (Module::of(model)?, Module::of_output(model, &output)?);
        let mut check = Check::prepare(whole, partitioned, options)?;
        check.is_ours = true;
        check.setup.warnings.splice(..0, output.warnings().to_vec());
        Ok(check)
    }

    /// A check of the module `text`, which any tool may have made of `model`. Diagnostics call it `name`.
    pub fn against(
        model: &impl AsRef<Reader>,
        name: &str,
        text: String,
        options: Options,
    ) -> Result<Check, Error> {
        Check::prepare(Module::of(model.as_ref())?, Module::read(name.into(), text)?, options)
    }

    /// The warnings of partitioning and of reading the inputs.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.setup.warnings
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
    ///
    /// If a result has no finite value in any, a set of positive inputs follows, and then an error.
    pub fn trials(&self) -> impl Iterator<Item = Result<Trial<'_>, Error>> {
        let spreads = self.spreads();
        let last_resort = (spreads.len() > 1).then_some(Spread::Positive);
        let mut spreads = spreads.iter().copied().chain(last_resort).enumerate();
        let mut unproven: Option<Vec<Problem>> = None;
        std::iter::from_fn(move || match spreads.next() {
            Some((_, Spread::Positive)) if unproven.as_ref().is_none_or(Vec::is_empty) => None,
            Some((number, spread)) => Some(Trial::new(self, number, spread).inspect(|trial| {
                let own = &trial.unproven;
                unproven.get_or_insert_with(|| own.clone()).retain(|result| own.contains(result));
            })),
            None => unproven.take()?.into_iter().next().map(|it| Err(self.whole.error(it))),
        })
    }

    /// The shape of the grid that the partitioned program runs on.
    pub fn grid(&self) -> &[usize] {
        &self.setup.grid
    }

    /// The partitioned program for MPI. It reads [`Trial::inputs`], and writes what
    /// [`Trial::compare`] takes.
    pub fn mpi_program(&self) -> Result<mpi::Program, Error> {
        mpi::Program::new(
            &self.partitioned,
            self.is_ours.then_some(&self.whole),
            Some(&self.setup.entry),
        )
    }

    /// Makes what another thread is running of this check fail at its next op.
    pub fn cancel(&self) {
        for module in [&self.whole, &self.partitioned] {
            module.cancelled.store(true, Ordering::Relaxed);
        }
    }

    /// Which share of the work is done, from 0 to 1. Another thread can ask while it goes on.
    pub fn progress(&self) -> f64 {
        f64::from_bits(self.progress.load(Ordering::Relaxed))
    }

    fn prepare(whole: Module, partitioned: Module, mut options: Options) -> Result<Check, Error> {
        let setup = Setup::new(&whole, &partitioned, &options)?;
        // Their tensors are in the setup now.
        (options.files, options.inputs) = Default::default();
        Ok(Check {
            whole,
            partitioned,
            is_ours: false,
            options,
            setup,
            progress: AtomicU64::default(),
        })
    }

    fn spreads(&self) -> &'static [Spread] {
        match self.setup.inputs.iter().any(|input| matches!(input, Input::Random { .. })) {
            true => &[Spread::Uniform, Spread::Scaled],
            false => &[Spread::Uniform],
        }
    }

    /// Notes that `share` of a run is done. Each trial has two runs.
    fn advance(&self, run: usize, share: f64) {
        let done = (run as f64 + share) / (2 * self.spreads().len()) as f64;
        self.progress.store(done.min(1.0).to_bits(), Ordering::Relaxed);
    }

    /// The verdict on a partitioned program that stopped, unless the interpreter is to blame.
    fn stopped(&self, error: RunError) -> Result<Verdict, Error> {
        let is_our_limit = matches!(
            error.fault,
            Fault::Unsupported(_) | Fault::TooLarge(_) | Fault::TooDeep(_) | Fault::Cancelled
        );
        let source =
            self.is_ours.then(|| self.whole.namesake(&self.partitioned, error.op)).flatten();
        let mut diagnostic = self.partitioned.diagnostic(error.into());
        if let (Some(op), Some(place)) = (source, &diagnostic.place) {
            let help = format!(
                "line {} of the partitioned module is `{}`",
                place.line,
                place.excerpt.trim()
            );
            diagnostic =
                self.whole.diagnostic(Problem::error(op, diagnostic.message).with_help(help));
        }
        if is_our_limit {
            Err(Error::Invalid(vec![diagnostic]))
        } else {
            Ok(Verdict::Wrong(diagnostic))
        }
    }
}
