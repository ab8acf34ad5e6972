//! The elements of small integer tensors that TOSA computes from constants, such as the indices of a mask.

use std::sync::Arc;

use shardwright_ir::{Body, Family, Key, OpId, OpKind, Shape, ValueId};
use smallvec::SmallVec;

use super::{Fact, Facts, MOST_INTS};

pub(super) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<Fact> {
    let (kind, result) = (body.kind(op), body.result(op));
    facts.ints(*body.operands(op).first()?)?;
    let operands = body
        .operands(op)
        .iter()
        .map(|&operand| Some(Constant { shape: body.shape(operand), ints: facts.ints(operand)? }));
    let operands: SmallVec<[Constant; 3]> = operands.collect::<Option<_>>()?;
    let scalar = body.table().scalar(body.ty(result)).filter(|scalar| !scalar.is_float())?;
    let count = body.tensor(result)?.element_count().filter(|&count| count <= MOST_INTS)?;
    let axis = body.int_attr(op, Key::AXIS).and_then(|axis| usize::try_from(axis).ok());
    let element = |flat: u64| {
        let mut at = position(body, result, flat as i64);
        let value = match kind {
            OpKind::TosaTile => operands[0].at(&at),
            OpKind::TosaConcat => operands.iter().find_map(|part| {
                let (len, index) = (part.shape[axis?], at[axis?]);
                if index >= len {
                    at[axis?] -= len;
                }
                (index < len).then(|| part.at(&at))?
            }),
            OpKind::TosaReduceSum => (0..operands[0].shape[axis?]).try_fold(0i64, |sum, index| {
                at[axis?] = index;
                Some(sum.wrapping_add(operands[0].at(&at)?))
            }),
            _ if kind.family() == Family::TosaElementwise
                && body.int_attr(op, Key::SHIFT).unwrap_or(0) == 0 =>
            {
                let values: SmallVec<[i64; 3]> =
                    operands.iter().map(|operand| operand.at(&at)).collect::<Option<_>>()?;
                apply(kind, &values, scalar.width() == 1)
            }
            _ => None,
        };
        Some(scalar.int_value(scalar.bits_of(value?)))
    };
    let ints: Arc<[i64]> = (0..count).map(element).collect::<Option<_>>()?;
    Some(Fact::of_ints(ints, body.shape(result), scalar))
}

struct Constant<'a> {
    shape: &'a [i64],
    ints: &'a [i64],
}

impl Constant<'_> {
    /// The element at `position`, which wraps around as broadcasting and tiling do.
    fn at(&self, position: &[i64]) -> Option<i64> {
        let step =
            |flat: i64, (&size, &index): (&i64, &i64)| Some(flat * size + index.checked_rem(size)?);
        self.ints.get(self.shape.iter().zip(position).try_fold(0, step)? as usize).copied()
    }
}

fn position(body: &Body, tensor: ValueId, mut flat: i64) -> Shape {
    let mut position = Shape::from_slice(body.shape(tensor));
    for index in position.iter_mut().rev() {
        (flat, *index) = (flat / *index, flat % *index);
    }
    position
}

fn apply(kind: OpKind, values: &[i64], gives_bool: bool) -> Option<i64> {
    Some(match (kind, values) {
        (OpKind::TosaCast, &[value]) if gives_bool => (value != 0).into(),
        (OpKind::TosaCast | OpKind::TosaIdentity, &[value]) => value,
        (OpKind::TosaAdd, &[a, b]) => a.wrapping_add(b),
        (OpKind::TosaSub, &[a, b]) => a.wrapping_sub(b),
        (OpKind::TosaMul, &[a, b] | &[a, b, 0]) => a.wrapping_mul(b),
        (OpKind::TosaMaximum, &[a, b]) => a.max(b),
        (OpKind::TosaMinimum, &[a, b]) => a.min(b),
        (OpKind::TosaEqual, &[a, b]) => (a == b).into(),
        (OpKind::TosaGreater, &[a, b]) => (a > b).into(),
        (OpKind::TosaGreaterEqual, &[a, b]) => (a >= b).into(),
        (OpKind::TosaSelect, &[condition, a, b]) => {
            if condition != 0 {
                a
            } else {
                b
            }
        }
        _ => return None,
    })
}
