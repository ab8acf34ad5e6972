//! The body of a loop as a program on rows of registers.

use shardwright_ir::{AffineMap, OpId, OpKind, Scalar, ValueId};
use smallvec::SmallVec;

use super::{Batch, Nest, Usage};
use crate::error::{Fault, Result, malformed};
use crate::scalar::{Operation, Unit};
use crate::tensor::{Ints, POISON, Tensor, defined};
use crate::value::{Value, affine_result};

pub(super) type Register = usize;
pub(super) type Registers = SmallVec<[Register; 4]>;

/// A compiled body. Each register is written by one step, or before the first.
#[derive(Debug, Default)]
pub(crate) struct Kernel {
    pub(super) usage: Usage,
    pub(super) constants: Vec<(Register, u64)>,
    /// Single elements that are defined outside the body.
    pub(super) captured_elements: Vec<(Register, ValueId)>,
    /// Tensors that are defined outside the body, by the number that steps use.
    pub(super) captured_tensors: Vec<ValueId>,
    pub(super) steps: Vec<Step>,
    /// The outputs that accumulate in `f64`, each with its own type.
    pub(super) widened: Vec<(usize, Scalar)>,
}

/// What one op does, and the op to blame for a fault.
pub(super) type Step = (Instruction, Option<OpId>);

#[derive(Debug)]
pub(super) enum Instruction {
    Apply { operation: Operation, operands: [Register; 3], result: Register },
    Affine { kind: OpKind, map: AffineMap, operands: Registers, result: Register },
    Extract { tensor: usize, index: Registers, result: Register },
    Size { tensor: usize, dimension: Register, result: Register },
    Assert { condition: Register, message: String },
    If { condition: Register, branches: [Branch; 2], results: Registers },
}

#[derive(Debug, Default)]
pub(super) struct Branch {
    pub(super) steps: Vec<Step>,
    pub(super) yields: Registers,
}

/// One run of a kernel's steps on a batch.
struct Pass<'a> {
    registers: &'a mut [Vec<u64>],
    tensors: &'a [&'a Tensor],
    unit: &'a mut Unit,
}

impl Kernel {
    /// Runs this body in `nest`. `captured` gives the values from outside it.
    pub(crate) fn run<'a>(
        &self,
        mut nest: Nest<'_>,
        captured: impl Fn(ValueId) -> Result<&'a Value>,
        unit: &mut Unit,
    ) -> Result<Vec<Tensor>> {
        let tensors = self.captured_tensors.iter().map(|&value| captured(value)?.tensor());
        let tensors: Vec<&Tensor> = tensors.collect::<Result<_>>()?;
        let mut uniforms = self.constants.clone();
        for &(register, value) in &self.captured_elements {
            uniforms.push((register, captured(value)?.word()?));
        }
        let mut all_lanes = Vec::new();
        for &(number, scalar) in &self.widened {
            let widen =
                |word| if word == POISON { word } else { scalar.float_value(word).to_bits() };
            nest.outputs[number].convert(Scalar::F64, widen);
        }
        let mut outputs = nest.run(&self.usage, |Batch { lanes, registers }| {
            if all_lanes.len() != *lanes {
                all_lanes = (0..*lanes).collect();
                uniforms.iter().for_each(|&(register, word)| registers[register].fill(word));
            }
            Pass { registers, tensors: &tensors, unit }.steps(&self.steps, &all_lanes)
        })?;
        for &(number, scalar) in &self.widened {
            outputs[number].convert(scalar, |word| unit.narrowed(word, scalar));
        }
        Ok(outputs)
    }
}

impl Pass<'_> {
    /// Only the `active` lanes can fail or count as work. The others may compute anything.
    fn steps(&mut self, steps: &[Step], active: &[usize]) -> Result<()> {
        for (instruction, op) in steps {
            self.step(instruction, active)
                .map_err(|stop| op.iter().fold(stop, |stop, &op| stop.at(op)))?;
        }
        Ok(())
    }

    fn step(&mut self, instruction: &Instruction, active: &[usize]) -> Result<()> {
        let tensors = self.tensors;
        match instruction {
            Instruction::Apply { operation, operands, result } => {
                let mut out = std::mem::take(&mut self.registers[*result]);
                let rows = operands.map(|register| self.registers[register].as_slice());
                self.unit.apply(operation, rows, &mut out, active.iter().copied())?;
                self.registers[*result] = out;
                Ok(())
            }
            Instruction::Affine { kind, map, operands, result } => {
                self.each_lane(active, operands, *result, |words| affine_result(*kind, map, words))
            }
            Instruction::Extract { tensor, index, result } => {
                let tensor = tensors[*tensor];
                self.each_lane(active, index, *result, |index| {
                    if index.contains(&(POISON as i64)) {
                        return Err(Fault::Undefined("the index").into());
                    }
                    Ok(tensor.words()[tensor.offset(index.iter().copied())?])
                })
            }
            Instruction::Size { tensor, dimension, result } => {
                self.each_lane(active, &[*dimension], *result, |dimension| {
                    let dimension = defined(dimension[0] as u64, "the dimension")?;
                    Ok(tensors[*tensor].size(dimension as i64)? as u64)
                })
            }
            Instruction::Assert { condition, message } => {
                let [_, failing] = self.split(*condition, active)?;
                self.unit.assert(failing.is_empty(), message)
            }
            Instruction::If { condition, branches, results } => {
                for (branch, lanes) in branches.iter().zip(self.split(*condition, active)?) {
                    self.branch(branch, &lanes, results)?;
                }
                Ok(())
            }
        }
    }

    fn branch(&mut self, branch: &Branch, lanes: &[usize], results: &[Register]) -> Result<()> {
        if lanes.is_empty() {
            return Ok(());
        }
        if branch.yields.len() != results.len() {
            return Err(malformed("yield"));
        }
        self.steps(&branch.steps, lanes)?;
        for (&result, &yielded) in results.iter().zip(&branch.yields) {
            for &lane in lanes {
                self.registers[result][lane] = self.registers[yielded][lane];
            }
        }
        Ok(())
    }

    /// The lanes in which `condition` holds, and the others.
    fn split(&self, condition: Register, active: &[usize]) -> Result<[Vec<usize>; 2]> {
        let mut sides = [Vec::new(), Vec::new()];
        for &lane in active {
            let condition = defined(self.registers[condition][lane], "the condition")?;
            sides[usize::from(condition == 0)].push(lane);
        }
        Ok(sides)
    }

    fn each_lane(
        &mut self,
        active: &[usize],
        operands: &[Register],
        result: Register,
        compute: impl Fn(&[i64]) -> Result<u64>,
    ) -> Result<()> {
        let mut words = Ints::from_elem(0, operands.len());
        for &lane in active {
            for (word, &register) in words.iter_mut().zip(operands) {
                *word = self.registers[register][lane] as i64;
            }
            self.registers[result][lane] = compute(&words)?;
        }
        Ok(())
    }
}
