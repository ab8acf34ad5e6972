//! Running a program, whole or on every device.

use shardwright_ir::ValueId;

use crate::devices::{Device, on_devices, on_threads};
use crate::error::{Fault, Result, RunError};
use crate::machine::{Machine, Outcome, Progress};
use crate::program::{Parameter, Program};
use crate::scalar::Rounding;
use crate::tensor::{Tensor, shape_text};
use crate::value::Value;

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
        let outcomes =
            on_threads(vec![inputs], |_, inputs| self.run_one(inputs, None, rounding, progress));
        self.at_entry(outcomes.and_then(|mut outcomes| outcomes.swap_remove(0)))
    }

    /// Runs the entry function on one device for each list of inputs, all at once. If the function
    /// is one manual computation, each device runs the body of that.
    pub fn run_on_devices(
        &self,
        inputs: Vec<Vec<Tensor>>,
        progress: Progress<'_>,
    ) -> Result<Vec<Outcome>, RunError> {
        let partitions = inputs.len();
        self.at_entry(on_devices(inputs, partitions, |device, inputs| {
            let progress: Progress<'_> = if device.rank == 0 { progress } else { &|_| {} };
            self.run_one(inputs, Some(device), Rounding::Once, progress)
        }))
    }

    fn run_one(
        &self,
        inputs: Vec<Tensor>,
        device: Option<Device<'_>>,
        rounding: Rounding,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let blocks = if device.is_some() { self.device_blocks() } else { self.entry().blocks };
        let values = self.body.arguments(blocks[0]);
        if inputs.len() != values.len() {
            let message =
                format!("the function takes {} arguments, not {}", values.len(), inputs.len());
            return Err(Fault::Interface(message).into());
        }
        let argument = |(number, (input, &value)): (usize, (Tensor, &ValueId))| {
            let parameter = Parameter::of(self.body, self.body.ty(value))?;
            if !parameter.admits(input.shape()) || input.scalar() != parameter.scalar {
                let (declared, given) = (shape_text(&parameter.shape), shape_text(input.shape()));
                let message = format!(
                    "argument {number}, typed {declared}, cannot take its input of {given}"
                );
                return Err(Fault::Interface(message).into());
            }
            Value::typed(input, self.body, self.body.ty(value))
        };
        let arguments =
            inputs.into_iter().zip(values).enumerate().map(argument).collect::<Result<_>>()?;
        Machine::run(self, device, blocks, arguments, rounding, progress)
    }
}
