//! Runs the ops of one device, one after the other.

mod control;
mod linalg_ext;
mod processes;
mod structured;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;
use shardwright_ir::linalg_ext::Extension;
use shardwright_ir::{BlockId, Body, Family, Key, OpId, OpKind, ValueId, index_of};
use smallvec::{SmallVec, smallvec};

use crate::calculator::Calculator;
use crate::devices::{self, Device, Traffic};
use crate::error::{Fault, Result, malformed, unsupported};
use crate::ops;
use crate::program::{Program, Routine};
use crate::scalar::{Rounding, Unit};
use crate::schedule::{Schedule, Step};
use crate::stablehlo::{self, Host};
use crate::tensor::{Dims, Tensor};
use crate::value::{Invocation, Value, Values};

/// Is told which share of the entry function has run, from 0 to 1.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// What one device, or the whole program, did.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The results of the entry function. A scalar has rank 0.
    pub results: Vec<Tensor>,
    /// Floating-point additions, subtractions, multiplications and divisions.
    pub work: u64,
    /// The messages of the assertions that it tested.
    pub assertions: BTreeSet<String>,
    /// What it sent.
    pub traffic: Traffic,
}

/// Calls and regions inside one another.
const DEPTH: usize = 512;

/// The state of one device, or of the whole program.
pub(crate) struct Machine<'a> {
    program: &'a Program<'a>,
    body: &'a Body,
    device: Option<Device<'a>>,
    progress: Progress<'a>,
    calculator: Calculator,
    frame: Frame<'a>,
    depth: usize,
    /// What `linalg.index` reads in a body that is not compiled.
    loop_indices: Dims,
    /// Whether a body on single elements is running on whole tensors, which its types do not admit.
    is_lifted: bool,
    /// The variables and globals that were written.
    variables: FxHashMap<&'a str, Value>,
}

/// The values of one call.
struct Frame<'a> {
    schedule: &'a Schedule,
    slots: Vec<Option<Value>>,
}

impl<'a> Frame<'a> {
    fn new(schedule: &'a Schedule) -> Frame<'a> {
        Frame { schedule, slots: vec![None; schedule.values.len()] }
    }

    fn position(&self, value: ValueId) -> usize {
        index_of(value).wrapping_sub(self.schedule.values.start)
    }

    fn get(&self, value: ValueId) -> Result<&Value> {
        let slot = self.slots.get(self.position(value));
        slot.and_then(Option::as_ref).ok_or_else(|| malformed("definition of an operand"))
    }

    /// `value` must belong to the function.
    fn set(&mut self, value: ValueId, content: Option<Value>) {
        let position = self.position(value);
        self.slots[position] = content;
    }
}

impl<'a> Machine<'a> {
    fn new(
        program: &'a Program<'a>,
        device: Option<Device<'a>>,
        schedule: &'a Schedule,
        unit: Unit,
    ) -> Machine<'a> {
        Machine {
            program,
            body: program.body,
            device,
            progress: &|_| {},
            calculator: Calculator { unit },
            frame: Frame::new(schedule),
            depth: 0,
            loop_indices: Dims::new(),
            is_lifted: false,
            variables: FxHashMap::default(),
        }
    }

    /// Runs `blocks`, which are those of the entry function or lie inside it.
    pub(crate) fn run(
        program: &'a Program<'a>,
        device: Option<Device<'a>>,
        blocks: &[BlockId],
        arguments: Values,
        rounding: Rounding,
        progress: Progress<'a>,
    ) -> Result<Outcome> {
        let mut machine = Machine::new(
            program,
            device,
            program.entry().schedule(program.body),
            Unit::new(rounding),
        );
        machine.progress = progress;
        let results = machine.region(blocks, arguments)?;
        Ok(Outcome {
            results: results.into_iter().map(Value::into_tensor).collect::<Result<_>>()?,
            work: machine.calculator.unit.work,
            assertions: machine.calculator.unit.assertions,
            traffic: machine.device.map(|device| device.traffic.clone()).unwrap_or_default(),
        })
    }

    fn call(&mut self, name: &str, arguments: Values) -> Result<Values> {
        let callee: Option<&'a Routine<'a>> = self.program.routine(name);
        let callee = callee.ok_or_else(|| unsupported(format!("@{name}, which has no body")))?;
        let caller = std::mem::replace(&mut self.frame, Frame::new(callee.schedule(self.body)));
        let results = self.region(callee.blocks, arguments);
        self.frame = caller;
        results
    }

    /// Runs `block`, and returns its terminator unexecuted.
    fn block(&mut self, block: BlockId, arguments: Values) -> Result<Invocation<'a>> {
        if self.depth == DEPTH {
            return Err(Fault::TooDeep(DEPTH).into());
        }
        self.define(self.body.arguments(block).iter().copied(), arguments)?;
        let steps = self.frame.schedule.steps(block);
        let (terminator, steps) = steps.split_last().ok_or_else(|| malformed("terminator"))?;
        self.depth += 1;
        for (number, step) in steps.iter().enumerate() {
            self.step(step).map_err(|stop| stop.at(step.op))?;
            if self.depth == 1 {
                (self.progress)((number + 1) as f64 / steps.len() as f64);
            }
        }
        self.depth -= 1;
        self.invocation(terminator).map_err(|stop| stop.at(terminator.op))
    }

    fn step(&mut self, step: &Step) -> Result<()> {
        let invocation = self.invocation(step)?;
        let results = self.execute(invocation)?;
        step.last_uses.iter().for_each(|&value| self.frame.set(value, None));
        self.define(self.body.results(step.op), results)
    }

    /// An op without regions gets the last reference to an operand, so it can change it in place.
    fn invocation(&mut self, step: &Step) -> Result<Invocation<'a>> {
        if self.program.cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(Fault::Cancelled.into());
        }
        let invocation = self.read_operands(step.op)?;
        if self.body.regions(step.op).is_empty() {
            step.last_uses.iter().for_each(|&value| self.frame.set(value, None));
        }
        Ok(invocation)
    }

    fn read_operands(&self, op: OpId) -> Result<Invocation<'a>> {
        let operands = self.body.operands(op).iter().map(|&value| self.frame.get(value).cloned());
        Ok(Invocation { body: self.body, op, operands: operands.collect::<Result<_>>()? })
    }

    fn define(
        &mut self,
        names: impl ExactSizeIterator<Item = ValueId>,
        values: Values,
    ) -> Result<()> {
        if names.len() != values.len() {
            return Err(malformed("number of results or arguments"));
        }
        for (name, value) in names.zip(values) {
            if !self.is_lifted {
                value.check_shape(self.body, self.body.ty(name))?;
            }
            self.frame.set(name, Some(value));
        }
        Ok(())
    }

    fn execute(&mut self, mut op: Invocation<'a>) -> Result<Values> {
        use OpKind::*;
        let kind = op.kind();
        match (kind, kind.family()) {
            (FuncCall, _) => self.call(op.text(Key::CALLEE), op.operands),
            (StablehloComposite, _) => self.call(op.text(Key::DECOMPOSITION), op.operands),
            (SdyManualComputation, _) => self.manual_computation(op),
            (Unknown, _) if self.body.op_name(op.op) == "interpreter.run_parallel" => {
                self.run_parallel(&op)
            }
            (_, Family::SdyAnnotation) => {
                Ok(op.operands.drain(..self.body.results(op.op).len()).collect())
            }
            (FuncConstant, _) => Ok(smallvec![Value::Function(op.text(Key::VALUE).into())]),
            (FuncCallIndirect, _) => match op.operand(0)?.clone() {
                Value::Function(name) => self.call(&name, op.operands.drain(1..).collect()),
                _ => Err(malformed("callee")),
            },
            (TosaVariableRead | TosaVariableWrite, _) => self.variable(op.text(Key::NAME), op),
            (MlProgramGlobalLoad | MlProgramGlobalLoadConst | MlProgramGlobalStore, _) => {
                self.variable(op.text(Key::GLOBAL), op)
            }
            _ if let Some(extension) = Extension::of(kind) => self.extension(extension, op),
            (TosaVariable, _) => Ok(SmallVec::new()),
            (LinalgIndex, _) => {
                let index = self.loop_indices.get(op.int(Key::DIM)? as usize);
                Ok(smallvec![Value::index(*index.ok_or_else(|| malformed("loop"))? as i64)])
            }
            (TensorGenerate, _) => self.generate(&op).map(Tensor::into),
            (TensorPad, _) => self.pad(&op).map(Tensor::into),
            _ if kind.is_structured() => self.structured(op),
            (_, Family::Control) => self.control(op),
            (_, Family::Constant) => ops::constant(self.program, &op),
            (_, Family::Annotation | Family::GridQuery | Family::Collective) => {
                devices::execute(self.program, self.device.as_mut(), op)
            }
            (_, Family::Hlo | Family::HloElementwise) => stablehlo::execute(self, op),
            (_, Family::HloBroadcasting | Family::HloCollective) => stablehlo::execute(self, op),
            (_, Family::Effect) if matches!(kind.dialect(), "stablehlo" | "check") => {
                stablehlo::execute(self, op)
            }
            _ => ops::execute(op, &mut self.calculator),
        }
    }

    fn variable(&mut self, name: &'a str, op: Invocation<'a>) -> Result<Values> {
        if let Some(value) = op.operands.first() {
            self.variables.insert(name, value.clone());
            return Ok(SmallVec::new());
        }
        match self.variables.get(name) {
            Some(value) => Ok(smallvec![value.clone()]),
            None => ops::initial_value(self.program, name, &op).map(Tensor::into),
        }
    }
}

impl<'a> Host<'a> for Machine<'a> {
    fn program(&self) -> &'a Program<'a> {
        self.program
    }

    fn calculator(&mut self) -> &mut Calculator {
        &mut self.calculator
    }

    fn device(&mut self) -> Option<&mut Device<'a>> {
        self.device.as_mut()
    }

    fn run_region(
        &mut self,
        op: OpId,
        region: usize,
        arguments: Values,
        is_lifted: bool,
    ) -> Result<Values> {
        let was_lifted = std::mem::replace(&mut self.is_lifted, is_lifted);
        let results = self.nested(op, region, arguments);
        self.is_lifted = was_lifted;
        results
    }
}
