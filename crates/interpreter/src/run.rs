//! Running a program, whole or with a thread for each device.

use std::sync::OnceLock;

use shardwright_ir::TypeId;

use crate::devices::{Device, Network};
use crate::error::{Fault, Result, RunError, unsupported};
use crate::machine::{Machine, Outcome, Progress};
use crate::program::Program;
use crate::scalar::Rounding;
use crate::tensor::{Tensor, shape_fits, shape_text};
use crate::value::{Value, scalar_of};

/// Each device is a thread.
const MOST_DEVICES: usize = 4096;
/// Room for the deepest nesting that the machine allows.
const STACK_BYTES: usize = 8 << 20;

impl Program<'_> {
    /// Runs the entry function once, with annotations as the identity.
    pub fn run(&self, inputs: Vec<Tensor>, progress: Progress<'_>) -> Result<Outcome, RunError> {
        self.run_rounded(inputs, Rounding::Once, progress)
    }

    /// Like [`Program::run`], with sums that are rounded in this way.
    pub fn run_rounded(
        &self,
        inputs: Vec<Tensor>,
        rounding: Rounding,
        progress: Progress<'_>,
    ) -> Result<Outcome, RunError> {
        let mut outcomes =
            self.spawn(vec![inputs], |_, inputs| self.run_one(inputs, None, rounding, progress))?;
        self.at_entry(outcomes.swap_remove(0))
    }

    /// Runs the entry function on one device for each list of inputs, all at once.
    pub fn run_on_devices(
        &self,
        inputs: Vec<Vec<Tensor>>,
        progress: Progress<'_>,
    ) -> Result<Vec<Outcome>, RunError> {
        let network = Network::new(inputs.len());
        let outcomes = self.spawn(inputs, |rank, inputs| {
            let progress: Progress<'_> = if rank == 0 { progress } else { &|_| {} };
            self.run_one(inputs, Some(Device::new(rank, &network)), Rounding::Once, progress)
        })?;
        let located = |(rank, outcome): (usize, Result<Outcome>)| {
            outcome.map_err(|stop| stop.located(self.entry_op(), Some(rank)))
        };
        let (outcomes, errors): (Vec<_>, Vec<_>) =
            outcomes.into_iter().enumerate().map(located).partition(Result::is_ok);
        // A device that stops leaves its peers waiting, so a deadlock is the last thing to blame.
        let errors = errors.into_iter().filter_map(Result::err);
        match errors
            .min_by_key(|error| matches!(error.fault, Fault::Deadlock(_)))
            .or_else(|| network.undelivered())
        {
            Some(error) => Err(error),
            None => outcomes.into_iter().collect(),
        }
    }

    /// Fails if there are too many devices to simulate.
    pub(crate) fn check_device_count(&self, count: usize) -> Result<(), RunError> {
        let too_many =
            || unsupported(format!("{count} devices: at most {MOST_DEVICES} are simulated"));
        self.at_entry(if count > MOST_DEVICES { Err(too_many()) } else { Ok(()) })
    }

    /// Runs `job` on one thread per list of inputs. None starts unless all can.
    fn spawn<T: Send>(
        &self,
        inputs: Vec<Vec<Tensor>>,
        job: impl Fn(usize, Vec<Tensor>) -> T + Sync,
    ) -> Result<Vec<T>, RunError> {
        self.check_device_count(inputs.len())?;
        let all_started = OnceLock::new();
        let (job, all_started) = (&job, &all_started);
        std::thread::scope(|scope| {
            let start = |(rank, inputs)| {
                let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
                thread.spawn_scoped(scope, move || {
                    bool::then(*all_started.wait(), || job(rank, inputs))
                })
            };
            let threads: std::io::Result<Vec<_>> =
                inputs.into_iter().enumerate().map(start).collect();
            all_started.get_or_init(|| threads.is_ok());
            let threads = self.at_entry(
                threads.map_err(|error| unsupported(format!("another thread: {error}"))),
            )?;
            let joined = threads.into_iter().map(|thread| thread.join());
            Ok(joined
                .filter_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect())
        })
    }

    fn run_one(
        &self,
        inputs: Vec<Tensor>,
        device: Option<Device<'_>>,
        rounding: Rounding,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let types = self.entry().function.inputs;
        if inputs.len() != types.len() {
            let message =
                format!("the function takes {} arguments, not {}", types.len(), inputs.len());
            return Err(Fault::Interface(message).into());
        }
        let argument = |(number, (input, &ty)): (usize, (Tensor, &TypeId))| {
            let declared = self.body.table().shaped(ty).map_or(&[][..], |shaped| &shaped.shape);
            if !shape_fits(input.shape(), declared) || input.scalar() != scalar_of(self.body, ty)? {
                let (declared, given) = (shape_text(declared), shape_text(input.shape()));
                let message = format!(
                    "argument {number}, typed {declared}, cannot take its input of {given}"
                );
                return Err(Fault::Interface(message).into());
            }
            Ok(Value::typed(input, self.body, ty))
        };
        let arguments =
            inputs.into_iter().zip(types).enumerate().map(argument).collect::<Result<_>>()?;
        Machine::run(self, device, arguments, rounding, progress)
    }
}
