//! Ops that run a body once per element.

use shardwright_ir::structured::{self, write_implicit_body};
use shardwright_ir::{AffineMap, Key, OpId, Scalar};

use super::Machine;
use crate::error::{Result, malformed, unsupported};
use crate::loops::{Arguments, Batch, Kernel, Nest, Usage};
use crate::ops;
use crate::tensor::{Ints, POISON, Span, Tensor, View};
use crate::value::{Invocation, Value, Values};

impl<'a> Machine<'a> {
    pub(super) fn structured(&mut self, invocation: Invocation<'a>) -> Result<Values> {
        let op = invocation.op;
        let loops = structured::loops(self.body, op).ok_or_else(|| malformed("loops"))?;
        let mut inputs = invocation.into_tensors()?;
        let scalars: Vec<Scalar> = inputs.iter().map(Tensor::scalar).collect();
        let outputs = inputs.split_off(structured::inputs_and_inits(self.body, op).0.len());
        let nest = Nest::new(loops.iterators.len(), &loops.maps, inputs, outputs)?;
        let results = self.run_nest(op, nest, &scalars, Arguments::Elements)?;
        Ok(results.into_iter().map(Value::Tensor).collect())
    }

    pub(super) fn generate(&mut self, op: &Invocation<'a>) -> Result<Tensor> {
        let empty = Tensor::filled(op.result_scalar()?, &ops::dynamic_shape(op, 0)?, POISON)?;
        self.fill_by_index(op.op, empty)
    }

    pub(super) fn pad(&mut self, op: &Invocation<'a>) -> Result<Tensor> {
        let source = op.tensor(0)?;
        let [low, high] = op.mixed([Key::STATIC_LOW, Key::STATIC_HIGH], 1)?;
        let margins: Vec<[i64; 2]> = low.iter().zip(high).map(|(&low, high)| [low, high]).collect();
        let mut padded = self.fill_by_index(op.op, source.padded(&margins, POISON)?)?;
        // A negative margin cuts the source first.
        let cuts: Vec<[i64; 2]> =
            margins.iter().map(|margin| margin.map(|side| side.min(0))).collect();
        let Ok(kept) = source.padded(&cuts, POISON) else { return Ok(padded) };
        let span = |(&low, &size): (&i64, &usize)| Span::dense(low.max(0) as usize, size);
        let spans: Vec<Span> = low.iter().zip(kept.shape()).map(span).collect();
        View::slice(padded.shape(), &spans)?.write(&mut padded, &kept)?;
        Ok(padded)
    }

    /// Overwrites each element with what the region of `op` yields for its index.
    fn fill_by_index(&mut self, op: OpId, tensor: Tensor) -> Result<Tensor> {
        let (maps, scalars) = ([AffineMap::identity(tensor.rank())], [tensor.scalar()]);
        let nest = Nest::new(tensor.rank(), &maps, Vec::new(), vec![tensor])?;
        Ok(self.run_nest(op, nest, &scalars, Arguments::Indices)?.swap_remove(0))
    }

    fn run_nest(
        &mut self,
        op: OpId,
        nest: Nest<'_>,
        scalars: &[Scalar],
        arguments: Arguments,
    ) -> Result<Vec<Tensor>> {
        let (body, loops) = (self.body, nest.loop_count());
        let block = body.region_entry(op, 0);
        let kernel = self.program.kernels[op].get_or_init(|| {
            let kernel = match block {
                Some(block) => Kernel::compile(body, block, arguments, scalars.len(), loops),
                None => Kernel::written(scalars, loops, |out, elements| {
                    write_implicit_body(body, op, out, elements)
                }),
            };
            kernel.map(Box::new)
        });
        match (kernel, block) {
            (Some(kernel), _) => {
                kernel.run(nest, |value| self.frame.get(value), &mut self.calculator.unit)
            }
            (None, Some(_)) => self.run_uncompiled(op, nest, scalars, arguments),
            (None, None) => {
                Err(unsupported(format!("`{}` on these element types", body.op_name(op))))
            }
        }
    }

    /// Runs a body that has loops, calls or tensors of its own, one iteration at a time.
    fn run_uncompiled(
        &mut self,
        op: OpId,
        nest: Nest<'_>,
        scalars: &[Scalar],
        arguments: Arguments,
    ) -> Result<Vec<Tensor>> {
        let first_result = scalars.len() + nest.loop_count();
        let results = first_result..first_result + nest.output_count();
        let usage = Usage { reads: vec![true; results.end], yields: results.clone().collect() };
        let taken =
            self.body.region_entry(op, 0).map_or(0, |block| self.body.arguments(block).len());
        let outer_indices = std::mem::take(&mut self.loop_indices);
        let outputs = nest.run(&usage, |Batch { lanes, registers }| {
            for lane in 0..*lanes {
                let indices: Ints = registers[scalars.len()..first_result]
                    .iter()
                    .map(|row| row[lane] as i64)
                    .collect();
                self.loop_indices = indices.iter().map(|&index| index as usize).collect();
                let elements = scalars
                    .iter()
                    .zip(&*registers)
                    .map(|(&scalar, row)| Value::Scalar(scalar, row[lane]));
                let values = match arguments {
                    Arguments::Elements => elements.take(taken).collect(),
                    Arguments::Indices => indices.into_iter().map(Value::index).collect(),
                };
                for (register, value) in results.clone().zip(self.nested(op, 0, values)?) {
                    registers[register][lane] = value.word()?;
                }
            }
            Ok(())
        });
        self.loop_indices = outer_indices;
        outputs
    }
}
