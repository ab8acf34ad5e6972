//! Compiles the body of a loop to a [`Kernel`].

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{
    Attr, BlockId, Body, Builder, Elements, Family, Key, OpId, OpKind, Scalar, Type, ValueId,
};
use smallvec::SmallVec;

use super::kernel::{Branch, Instruction, Kernel, Register, Registers, Step};
use crate::scalar::{Operation, three};
use crate::schedule::live_ops;

/// What the arguments of a body are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arguments {
    /// The current element of each operand.
    Elements,
    /// The current index of each loop.
    Indices,
}

struct Compiler<'a> {
    body: &'a Body,
    kernel: Kernel,
    registers: FxHashMap<ValueId, Register>,
    live: FxHashSet<OpId>,
    /// The registers of the loops' indices.
    indices: std::ops::Range<Register>,
}

impl Kernel {
    /// Compiles `block` for a nest with this many operands and loops.
    ///
    /// `None` if it has loops, calls or tensors of its own. Tensors of rank 0, in which converters
    /// wrap elements, count as elements.
    pub(crate) fn compile(
        body: &Body,
        block: BlockId,
        arguments: Arguments,
        operands: usize,
        loops: usize,
    ) -> Option<Kernel> {
        let indices = operands..operands + loops;
        let bound = if arguments == Arguments::Elements { 0..operands } else { indices.clone() };
        let registers = body.arguments(block).iter().copied().zip(bound).collect();
        let live = live_ops(body, &[block]);
        let mut compiler = Compiler { body, kernel: Kernel::default(), registers, live, indices };
        compiler.kernel.usage.reads = vec![false; operands + loops];
        let Branch { steps, yields } = compiler.block(block)?;
        compiler.kernel.steps = steps;
        compiler.kernel.usage.yields = yields.into_vec();
        let outputs = compiler.kernel.usage.yields.len();
        if arguments == Arguments::Elements {
            let registers = operands.saturating_sub(outputs)..operands;
            for (output, (register, &value)) in registers.zip(body.yielded(block)).enumerate() {
                if let Some(scalar) = body.table().scalar(body.ty(value)).filter(|it| it.is_float())
                {
                    compiler.kernel.mark_total(output, register, scalar);
                }
            }
        }
        Some(compiler.kernel)
    }

    /// If the body only adds to or multiplies `output`, which it reads from `register`, marks the
    /// steps that do. A narrow type would lose the late terms of a long sum, so it gets a wide one.
    fn mark_total(&mut self, output: usize, register: Register, scalar: Scalar) -> Option<()> {
        let wide = if scalar.width() < 32 { Scalar::F64 } else { scalar };
        let (mut totals, mut marked) = (vec![register], Vec::new());
        for (instruction, _) in &mut self.steps {
            match instruction {
                Instruction::Apply { operation, operands, result } => {
                    let is_total = operands.map(|operand| totals.contains(&operand));
                    if is_total.contains(&true) {
                        totals.push(*result);
                        marked.push((operation.accumulating(is_total, wide)?, operation));
                    }
                }
                Instruction::If { branches, .. } if branches.iter().any(|it| it.reads(&totals)) => {
                    return None;
                }
                _ => {}
            }
        }
        let mut yields = self.usage.yields.iter().enumerate();
        yields
            .all(|(number, register)| totals.contains(register) == (number == output))
            .then_some(())?;
        marked.into_iter().for_each(|(step, operation)| *operation = step);
        self.widened.extend((wide != scalar).then_some((output, scalar)));
        Some(())
    }

    /// Compiles the body that `write` makes from one element of each of these types.
    pub(crate) fn written(
        elements: &[Scalar],
        loops: usize,
        write: impl FnOnce(&mut Builder, &[ValueId]) -> Option<SmallVec<[ValueId; 1]>>,
    ) -> Option<Kernel> {
        let mut out = Builder::default();
        let argument = |&scalar| {
            let ty = out.table_mut().scalar_type(scalar);
            out.add_argument(ty)
        };
        let arguments: Vec<ValueId> = elements.iter().map(argument).collect();
        let yielded = write(&mut out, &arguments)?;
        out.terminator(OpKind::LinalgYield, &yielded);
        let body = out.finish();
        let mut kernel =
            Kernel::compile(&body, body.entry(), Arguments::Elements, elements.len(), loops)?;
        // These ops exist in no source, so a fault belongs to the op that runs the kernel.
        kernel.steps.iter_mut().for_each(|step| step.1 = None);
        Some(kernel)
    }
}

impl Branch {
    /// Whether it reads one of these registers, which hold floats.
    fn reads(&self, floats: &[Register]) -> bool {
        let any = |registers: &[Register]| registers.iter().any(|it| floats.contains(it));
        any(&self.yields)
            || self.steps.iter().any(|(instruction, _)| match instruction {
                Instruction::Apply { operands, .. } => any(operands),
                Instruction::If { branches, .. } => branches.iter().any(|it| it.reads(floats)),
                _ => false,
            })
    }
}

impl Compiler<'_> {
    fn block(&mut self, block: BlockId) -> Option<Branch> {
        let (&terminator, ops) = self.body.ops(block).split_last()?;
        let mut steps = Vec::new();
        for &op in ops {
            if self.live.contains(&op) {
                self.op(op, &mut steps)?;
            }
        }
        Some(Branch { steps, yields: self.read_all(self.body.operands(terminator))? })
    }

    fn op(&mut self, op: OpId, steps: &mut Vec<Step>) -> Option<()> {
        use OpKind::*;
        let body = self.body;
        let (kind, result) = (body.kind(op), body.results(op).next());
        if !body.results(op).all(|result| is_element(body, result)) {
            return None;
        }
        let instruction = match (kind, body.operands(op)) {
            (TensorFromElements | TensorExtract | TensorCast | TensorSplat, &[element]) => {
                let register = self.read(element)?;
                return self.alias(result?, register);
            }
            (LinalgIndex, _) => {
                let register = self.indices.clone().nth(body.int_attr(op, Key::DIM)? as usize)?;
                return self.alias(result?, register);
            }
            _ if kind.family() == Family::Constant => {
                let word =
                    Elements::of(body.table(), body.attr_id(op, Key::VALUE)?).ok()?.splat()?;
                let register = self.define(result?);
                self.kernel.constants.push((register, word));
                return Some(());
            }
            (TensorExtract, &[tensor, ref index @ ..]) => Instruction::Extract {
                tensor: self.capture(tensor)?,
                index: self.read_all(index)?,
                result: self.define(result?),
            },
            (TensorDim, &[tensor, dimension]) => Instruction::Size {
                tensor: self.capture(tensor)?,
                dimension: self.read(dimension)?,
                result: self.define(result?),
            },
            (AffineApply | AffineMin | AffineMax, operands) => {
                let Attr::Map(map) = body.attr(op, Key::MAP)? else { return None };
                let operands = self.read_all(operands)?;
                Instruction::Affine {
                    kind,
                    map: map.clone(),
                    operands,
                    result: self.define(result?),
                }
            }
            (CfAssert, &[condition]) => Instruction::Assert {
                condition: self.read(condition)?,
                message: body.text_attr(op, Key::MSG).unwrap_or_default().into(),
            },
            (ScfIf, &[condition]) => Instruction::If {
                condition: self.read(condition)?,
                branches: [self.branch(op, 0)?, self.branch(op, 1)?],
                results: body.results(op).map(|result| self.define(result)).collect(),
            },
            _ => return self.arithmetic(op, steps),
        };
        steps.push((instruction, Some(op)));
        Some(())
    }

    fn arithmetic(&mut self, op: OpId, steps: &mut Vec<Step>) -> Option<()> {
        Operation::of(self.body, op, 0)?;
        let operands = self.read_all(self.body.operands(op))?;
        let operands = three(&operands, |index| operands[index]);
        for (number, result) in self.body.results(op).enumerate() {
            let operation = Operation::of(self.body, op, number)?;
            let result = self.define(result);
            steps.push((Instruction::Apply { operation, operands, result }, Some(op)));
        }
        Some(())
    }

    fn branch(&mut self, op: OpId, region: usize) -> Option<Branch> {
        self.body
            .region_entry(op, region)
            .map_or(Some(Branch::default()), |block| self.block(block))
    }

    fn define(&mut self, value: ValueId) -> Register {
        let register = self.kernel.usage.reads.len();
        self.kernel.usage.reads.push(false);
        self.registers.insert(value, register);
        register
    }

    fn alias(&mut self, value: ValueId, register: Register) -> Option<()> {
        self.registers.insert(value, register);
        Some(())
    }

    fn read(&mut self, value: ValueId) -> Option<Register> {
        let register = match self.registers.get(&value) {
            Some(&register) => register,
            None if is_element(self.body, value) => {
                let register = self.define(value);
                self.kernel.captured_elements.push((register, value));
                register
            }
            None => return None,
        };
        self.kernel.usage.reads[register] = true;
        Some(register)
    }

    fn read_all(&mut self, values: &[ValueId]) -> Option<Registers> {
        values.iter().map(|&value| self.read(value)).collect()
    }

    fn capture(&mut self, tensor: ValueId) -> Option<usize> {
        if self.registers.contains_key(&tensor) {
            return None;
        }
        self.kernel.captured_tensors.push(tensor);
        Some(self.kernel.captured_tensors.len() - 1)
    }
}

fn is_element(body: &Body, value: ValueId) -> bool {
    match &body.table()[body.ty(value)] {
        Type::Scalar(_) => true,
        Type::Tensor(tensor) => tensor.shape.is_empty(),
        _ => false,
    }
}
