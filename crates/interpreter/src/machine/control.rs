//! Branches and loops.

use shardwright_ir::{BlockId, Elements, Key, OpId, OpKind};
use smallvec::{SmallVec, smallvec};

use super::Machine;
use crate::error::{Result, bad_shape, malformed};
use crate::ops;
use crate::scalar::Int;
use crate::tensor::{Dims, Ints, checked_size, for_each_index};
use crate::value::{Invocation, Value, Values, scalar_of};

impl<'a> Machine<'a> {
    /// Runs `blocks` from the first, and returns the operands of the terminator that leaves them.
    pub(super) fn region(&mut self, blocks: &[BlockId], mut arguments: Values) -> Result<Values> {
        let Some(&(mut block)) = blocks.first() else { return Ok(SmallVec::new()) };
        loop {
            let terminator = self.block(block, arguments)?;
            let op = terminator.op;
            let Some((number, operands)) = successor(&terminator).map_err(|stop| stop.at(op))?
            else {
                return Ok(terminator.operands);
            };
            let position = self.body.array_attr(op, Key::SUCCESSORS).get(number);
            let next = position.and_then(|&position| blocks.get(position as usize));
            (block, arguments) = (*next.ok_or_else(|| malformed("successor").at(op))?, operands);
        }
    }

    pub(super) fn control(&mut self, op: Invocation<'a>) -> Result<Values> {
        use OpKind::*;
        match op.kind() {
            ScfExecuteRegion => self.nested(op.op, 0, SmallVec::new()),
            SdyNamedComputation => self.nested(op.op, 0, op.operands),
            StablehloCase => {
                let last = self.body.regions(op.op).len().saturating_sub(1);
                let case = usize::try_from(op.operand(0)?.int("the selector")?).unwrap_or(last);
                self.nested(op.op, case.min(last), SmallVec::new())
            }
            ScfIf | TosaCondIf | StablehloIf => {
                let region = usize::from(!op.operand(0)?.condition()?);
                // The regions of `tosa.cond_if` may capture its inputs instead of taking them.
                let taken = self
                    .body
                    .region_entry(op.op, region)
                    .map_or(0, |block| self.body.arguments(block).len());
                self.nested(op.op, region, op.operands.into_iter().skip(1).take(taken).collect())
            }
            ScfIndexSwitch => {
                let selector = op.operand(0)?.int("the selector")?;
                let case = op.array(Key::CASES).iter().position(|&case| case == selector);
                self.nested(op.op, case.map_or(0, |case| case + 1), SmallVec::new())
            }
            ScfFor => self.counted_loop(op),
            ScfWhile | TosaWhileLoop | StablehloWhile => self.while_loop(op),
            ScfForall => self.forall(op),
            _ => self.parallel(op),
        }
    }

    pub(super) fn nested(&mut self, op: OpId, region: usize, arguments: Values) -> Result<Values> {
        let region = self.body.regions(op).get(region).ok_or_else(|| malformed("region"))?;
        self.region(self.body.blocks(*region), arguments)
    }

    fn counted_loop(&mut self, mut op: Invocation<'a>) -> Result<Values> {
        op.operand(2)?;
        let scalar = scalar_of(self.body, self.body.ty(self.body.operands(op.op)[0]))?;
        let unused = if op.flag(Key::UNSIGNED_CMP) { 128 - scalar.width().max(1) } else { 0 };
        let bound = |number: usize| -> Result<i128> {
            let signed = i128::from(op.operands[number].int("a bound of the loop")?);
            Ok(((signed << unused) as u128 >> unused) as i128)
        };
        let (start, end, step) = (bound(0)?, bound(1)?, bound(2)?);
        let mut carried: Values = op.operands.drain(3..).collect();
        for trip in 0..trip_count(start, end, step)? {
            carried.insert(
                0,
                Value::Scalar(scalar, (start + trip as i128 * step) as u64 & scalar.mask()),
            );
            carried = self.nested(op.op, 0, carried)?;
        }
        Ok(carried)
    }

    fn while_loop(&mut self, op: Invocation<'a>) -> Result<Values> {
        let forwards = op.kind() == OpKind::ScfWhile;
        let mut carried = op.operands;
        loop {
            let mut verdict = self.nested(op.op, 0, carried.clone())?;
            let goes_on = verdict.first().ok_or_else(|| malformed("condition"))?.condition()?;
            if forwards {
                carried = verdict.drain(1..).collect();
            }
            if !goes_on {
                return Ok(carried);
            }
            carried = self.nested(op.op, 1, carried)?;
        }
    }

    fn forall(&mut self, op: Invocation<'a>) -> Result<Values> {
        let keys =
            [op.key("staticLowerBound")?, op.key("staticUpperBound")?, op.key("staticStep")?];
        let [starts, ends, steps] = op.mixed(keys, 0)?;
        let first_output = op.operands.len().saturating_sub(self.body.results(op.op).len());
        let mut outputs: Values = op.operands[first_output..].into();
        let block = self.body.region_entry(op.op, 0).ok_or_else(|| malformed("region"))?;
        let shared = self.body.arguments(block).get(starts.len()..).unwrap_or_default();
        for_each_point([&starts, &ends, &steps], |mut arguments| {
            arguments.extend(outputs.iter().cloned());
            let terminator = self.block(block, arguments)?.op;
            let writes =
                self.body.region_entry(terminator, 0).map_or(&[][..], |block| self.body.ops(block));
            for &write in writes {
                let mut write = self.read_operands(write)?;
                let target = shared
                    .iter()
                    .position(|value| Some(value) == self.body.operands(write.op).get(1));
                let target = target.and_then(|target| outputs.get_mut(target));
                let target = target.ok_or_else(|| malformed("destination").at(write.op))?;
                std::mem::swap(&mut write.operands[1], target);
                *target =
                    Value::Tensor(ops::insert_slice(&mut write).map_err(|stop| stop.at(write.op))?);
            }
            Ok(())
        })?;
        Ok(outputs)
    }

    fn parallel(&mut self, op: Invocation<'a>) -> Result<Values> {
        let rank = self.body.operand_group(op.op, 0).len();
        let (bounds, initial) =
            op.operands.split_at_checked(3 * rank).ok_or_else(|| malformed("bounds"))?;
        let bounds: Ints =
            bounds.iter().map(|bound| bound.int("a bound of the loop")).collect::<Result<_>>()?;
        let block = self.body.region_entry(op.op, 0).ok_or_else(|| malformed("region"))?;
        let mut totals: Values = initial.into();
        for_each_point([0, 1, 2].map(|list| &bounds[list * rank..][..rank]), |indices| {
            let reduce = self.block(block, indices)?;
            for (region, (total, term)) in totals.iter_mut().zip(reduce.operands).enumerate() {
                let combined =
                    self.nested(reduce.op, region, smallvec![total.clone(), term])?.pop();
                *total = combined.ok_or_else(|| malformed("reduction"))?;
            }
            Ok(())
        })?;
        Ok(totals)
    }
}

/// Which successor a branch takes, and its arguments. `None` for any other terminator.
fn successor(op: &Invocation<'_>) -> Result<Option<(usize, Values)>> {
    let group = |group| op.body.operand_group(op.op, group).len();
    let (number, start, count) = match op.kind() {
        OpKind::CfBr => (0, 0, op.operands.len()),
        OpKind::CfCondBr if op.operand(0)?.condition()? => (0, 1, group(1)),
        OpKind::CfCondBr => (1, 1 + group(1), group(2)),
        OpKind::CfSwitch => match switch_case(op)? {
            None => (0, 1, group(1)),
            Some(case) => {
                let counts =
                    op.array(Key::CASE_OPERAND_SEGMENTS).iter().map(|&count| count as usize);
                let before = counts.clone().take(case).fold(1 + group(1), usize::saturating_add);
                (case + 1, before, counts.clone().nth(case).unwrap_or(0))
            }
        },
        _ => return Ok(None),
    };
    Ok(Some((number, op.operands.iter().skip(start).take(count).cloned().collect())))
}

fn switch_case(op: &Invocation<'_>) -> Result<Option<usize>> {
    let flag = op.operand(0)?.int("the selector")?;
    let Some(values) = op.body.attr_id(op.op, Key::CASE_VALUES) else { return Ok(None) };
    let Elements { scalar, bits } =
        Elements::of(op.body.table(), values).map_err(crate::Fault::from)?;
    Ok(bits.iter().position(|&case| Int::new(case, scalar).signed() == flag))
}

fn trip_count(start: i128, end: i128, step: i128) -> Result<usize> {
    if step <= 0 {
        return Err(bad_shape(format!("the loop's step is {step}")));
    }
    checked_size(((end - start).max(0) + step - 1) / step)
}

/// Calls `visit` with the induction variables of each iteration.
fn for_each_point(
    [starts, ends, steps]: [&[i64]; 3],
    mut visit: impl FnMut(Values) -> Result<()>,
) -> Result<()> {
    let loops = || starts.iter().zip(ends).zip(steps);
    let trips =
        loops().map(|((&start, &end), &step)| trip_count(start.into(), end.into(), step.into()));
    for_each_index(&trips.collect::<Result<Dims>>()?, |trip| {
        let index = |(((start, _), step), &trip): (((&i64, _), &i64), &usize)| {
            Value::index(start.wrapping_add(step.wrapping_mul(trip as i64)))
        };
        visit(loops().zip(trip).map(index).collect())
    })
}
