//! The ops of `tm_tensor` and `iree_linalg_ext`.

use shardwright_ir::linalg_ext::{Attention, Extension, Scatter, dimension, is_inclusive};
use shardwright_ir::{AffineMap, OpId, OpKind, Scalar};
use smallvec::smallvec;

use super::Machine;
use crate::calculator::{ADD, DIVIDE, MULTIPLY, SUBTRACT, check_same_shape, map_elements};
use crate::error::{Result, bad_shape, malformed, unsupported};
use crate::tensor::{Dims, Tensor, defined, for_each_index};
use crate::value::{Invocation, Value, Values, scalar_of};

impl<'a> Machine<'a> {
    pub(super) fn extension(&mut self, extension: Extension, op: Invocation<'a>) -> Result<Values> {
        if op.operands.iter().any(|operand| matches!(operand, Value::Complex(_))) {
            return Err(unsupported("this op on complex numbers"));
        }
        let (id, operands) = (op.op, op.into_tensors()?);
        let results = match extension {
            Extension::Attention => vec![self.attention(id, &operands)?],
            Extension::Scan => self.scan(id, operands)?,
            Extension::Scatter => vec![self.scatter(id, operands)?],
            Extension::Sort => self.sort(id, operands)?,
            Extension::TopK => self.top_k(id, operands)?,
        };
        Ok(results.into_iter().map(Value::Tensor).collect())
    }

    /// What the region of `op` yields for two elements.
    fn on_pair(&mut self, op: OpId, scalar: Scalar, pair: [u64; 2]) -> Result<u64> {
        self.nested(op, 0, pair.into_iter().map(|word| Value::Scalar(scalar, word)).collect())?[0]
            .word()
    }

    fn scan(&mut self, op: OpId, mut operands: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let [terms, totals, accumulator] = &mut operands[..] else {
            return Err(malformed("operands"));
        };
        let (along, lag) = (dimension(self.body, op), usize::from(!is_inclusive(self.body, op)));
        let mut others = Dims::from(terms.shape());
        others.remove(along);
        check_same_shape(&[terms, totals])?;
        *accumulator = accumulator.reshaped(&others)?;
        for (number, row) in rows(terms.shape(), along).enumerate() {
            let mut total =
                if lag == 0 { terms.words()[row[0]] } else { accumulator.words()[number] };
            totals.words_mut()[row[0]] = total;
            for at in 1..row.len() {
                total = self.on_pair(op, terms.scalar(), [total, terms.words()[row[at - lag]]])?;
                totals.words_mut()[row[at]] = total;
                accumulator.words_mut()[number] = total;
            }
        }
        Ok(operands.split_off(1))
    }

    fn scatter(&mut self, op: OpId, mut operands: Vec<Tensor>) -> Result<Tensor> {
        let [updates, indices, target] = &mut operands[..] else {
            return Err(malformed("operands"));
        };
        let Scatter { batch_rank, dims } =
            Scatter::of(self.body, op).ok_or_else(|| malformed("ranks"))?;
        for_each_index(updates.shape(), |at| {
            let mut place = Vec::with_capacity(dims.len());
            for dim in &dims {
                let mut start = 0;
                if let Some(entry) = dim.entry {
                    let vector =
                        at[..batch_rank].iter().copied().chain([entry]).take(indices.rank());
                    let word = indices.at(&Dims::from_iter(vector))?;
                    start = indices.scalar().int_value(defined(word, "the index")?);
                }
                place.push(start.saturating_add(dim.update.map_or(0, |own| at[own] as i64)));
            }
            let offset = target.offset(place.into_iter())?;
            let pair = [updates.at(at)?, target.words()[offset]];
            self.on_pair(op, target.scalar(), pair).map(|new| target.words_mut()[offset] = new)
        })?;
        Ok(operands.swap_remove(2))
    }

    /// A stable merge sort, which ends whatever the region says.
    fn sort(&mut self, op: OpId, operands: Vec<Tensor>) -> Result<Vec<Tensor>> {
        check_same_shape(&Vec::from_iter(&operands))?;
        let along = dimension(self.body, op);
        let mut is_in_order = |pair: [usize; 2]| -> Result<bool> {
            let elements = |it: &Tensor| pair.map(|at| Value::Scalar(it.scalar(), it.words()[at]));
            Ok(self.nested(op, 0, operands.iter().flat_map(elements).collect())?[0].word()? == 1)
        };
        let mut sorted = operands.clone();
        for row in rows(operands[0].shape(), along) {
            let mut order = row.clone();
            for run in (0..row.len().next_power_of_two().ilog2()).map(|level| 1 << level) {
                let mut merged = Vec::with_capacity(row.len());
                for pair in order.chunks(2 * run) {
                    let (mut left, mut right) = pair.split_at(run.min(pair.len()));
                    while let ([a, ..], [b, ..]) = (left, right) {
                        let keeps = is_in_order([*a, *b])? || !is_in_order([*b, *a])?;
                        merged.extend(if keeps { &mut left } else { &mut right }.split_off_first());
                    }
                    merged.extend(left.iter().chain(right));
                }
                order = merged;
            }
            for (new, old) in sorted.iter_mut().zip(&operands) {
                row.iter()
                    .zip(&order)
                    .for_each(|(&to, &from)| new.words_mut()[to] = old.words()[from]);
            }
        }
        Ok(sorted)
    }

    /// Each value passes along the best so far, and changes places with any that it beats.
    fn top_k(&mut self, op: OpId, mut inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let (mut results, along) = (inputs.split_off(inputs.len() - 2), dimension(self.body, op));
        let (scalar, index_type) = (results[0].scalar(), results[1].scalar());
        [&inputs, &results].into_iter().try_for_each(|it| check_same_shape(&Vec::from_iter(it)))?;
        let kept = Vec::from_iter(rows(results[0].shape(), along));
        for (row, best) in rows(inputs[0].shape(), along).zip(kept) {
            for (position, at) in row.into_iter().enumerate() {
                let mut value = inputs[0].words()[at];
                let mut index =
                    inputs.get(1).map_or(position as u64 & index_type.mask(), |it| it.words()[at]);
                for &place in &best {
                    let (rival, rival_index) =
                        (results[0].words()[place], results[1].words()[place]);
                    let wins = self.on_pair(op, scalar, [value, rival])? == 1;
                    let is_tie = wins == (self.on_pair(op, scalar, [rival, value])? == 1);
                    if wins {
                        (results[0].words_mut()[place], value) = (value, rival);
                    }
                    if wins
                        || is_tie && index_type.int_value(index) < index_type.int_value(rival_index)
                    {
                        (results[1].words_mut()[place], index) = (index, rival_index);
                    }
                }
            }
        }
        Ok(results)
    }

    fn attention(&mut self, op: OpId, operands: &[Tensor]) -> Result<Tensor> {
        let attention = Attention::of(self.body, op).ok_or_else(|| malformed("loops"))?;
        let ([rows, keys], destination) = (attention.scores(), &operands[operands.len() - 1]);
        let (loops, of_scores) = (&attention.loops, [&rows[..], &keys].concat());
        let size = |number: &usize| {
            let mut dims =
                loops.iter().zip(operands).flat_map(|(loops, it)| loops.iter().zip(it.shape()));
            dims.find(|dim| dim.0 == number).map_or(1, |dim| *dim.1)
        };
        let (shape, block) =
            (Dims::from_iter(of_scores.iter().map(size)), self.body.region_entry(op, 0));
        let score = block.map(|block| self.body.ty(self.body.arguments(block)[0]));
        let scalar = score.map_or(Ok(operands[0].scalar()), |ty| scalar_of(self.body, ty))?;
        let floats = operands.iter().map(|it| self.calculator.convert(it, scalar));
        let floats = floats.collect::<Result<Vec<_>>>()?;

        let zeros = Tensor::filled(scalar, &shape, 0)?;
        let maps = product_maps([&loops[0], &loops[1], &of_scores]);
        let scores = self.calculator.contract(&maps, [&floats[0], &floats[1]], zeros)?;
        let mut scores = match attention.scale {
            Some(scale) => self.calculator.binary(MULTIPLY, &scores, &floats[scale])?,
            None => {
                let root = (operands[0].shape()[operands[0].rank() - 1] as f64).sqrt();
                self.calculator.binary(
                    DIVIDE,
                    &scores,
                    &Tensor::single(scalar, scalar.float_bits(root)),
                )?
            }
        };
        if block.is_some() {
            for word in scores.words_mut() {
                *word = self.nested(op, 0, smallvec![Value::Scalar(scalar, *word)])?[0].word()?;
            }
        }
        let never = scalar.float_bits(f64::NEG_INFINITY);
        if let Some(mask) = attention.mask {
            let dims = loops[mask].iter().map(|it| of_scores.iter().position(|own| own == it));
            let dims = dims
                .collect::<Option<Dims>>()
                .ok_or_else(|| bad_shape("the mask does not fit the scores"))?;
            let bias = Tensor::generate(scalar, &shape, |at| {
                let at = Dims::from_iter(dims.iter().map(|&dim| at[dim]));
                Ok(match (operands[mask].scalar(), operands[mask].at(&at)?) {
                    (Scalar::Int(1), kept @ (0 | 1)) => [never, 0][kept as usize],
                    _ => floats[mask].at(&at)?,
                })
            })?;
            scores = self.calculator.binary(ADD, &scores, &bias)?;
        }

        let calculator = &mut self.calculator;
        let (counts, lengths) = shape.split_at(rows.len());
        let scores = scores.reshaped(&[counts.iter().product(), lengths.iter().product()])?;
        // A query that may see no key gets zeros.
        let or = |tensor: &Tensor, from: u64, to: u64| {
            map_elements([tensor], scalar, |[word]| Some(if word == from { to } else { word }))
        };
        let largest = or(&calculator.reduce(OpKind::ArithMaximumf, &scores, 1)?, never, 0)?;
        let shifted = calculator.binary(SUBTRACT, &scores, &largest)?;
        let powers = calculator.op(OpKind::MathExp, &[&shifted])?;
        let total = or(&calculator.reduce(OpKind::ArithAddf, &powers, 1)?, 0, scalar.bits_of(1))?;
        let weights = calculator.binary(DIVIDE, &powers, &total)?.reshaped(&shape)?;
        let maps = product_maps([&of_scores, &loops[2], attention.result()]);
        let zeros = Tensor::filled(scalar, destination.shape(), 0)?;
        let result = calculator.contract(&maps, [&weights, &floats[2]], zeros)?;
        calculator.convert(&result, destination.scalar())
    }
}

/// The positions of the elements of each row along `dimension`. No row is empty.
fn rows(shape: &[usize], dimension: usize) -> impl Iterator<Item = Vec<usize>> + use<> {
    let (size, stride) = (shape[dimension], shape[dimension + 1..].iter().product::<usize>());
    let count = shape.iter().product::<usize>() / size.max(1);
    (0..count).map(move |row| {
        (0..size).map(|at| (row / stride * size + at) * stride + row % stride).collect()
    })
}

/// The maps of a product whose two factors and result have these loops, which are numbered anew.
fn product_maps(loops: [&[usize]; 3]) -> [AffineMap; 3] {
    let mut used = loops.concat();
    used.sort_unstable();
    used.dedup();
    loops.map(|own| {
        AffineMap::projection(
            used.len(),
            own.iter().map(|it| used.partition_point(|lower| lower < it)),
        )
    })
}
