//! Arithmetic on TOSA shapes, which are tensors of indices here.

use shardwright_ir::{Key, OpKind, Scalar};

use crate::calculator::{Calculator, map_elements};
use crate::error::Result;
use crate::tensor::{Span, Tensor, checked_size};
use crate::value::{Invocation, Value};

pub(super) fn execute(op: &Invocation<'_>) -> Result<Tensor> {
    use OpKind::*;
    let first = op.tensor(0)?;
    let each = |formula: fn(u64) -> Option<u64>| {
        map_elements([first], Scalar::Index, |[size]| formula(size))
    };
    let kind = match op.kind() {
        TosaDim => {
            return Tensor::filled(Scalar::Index, &[1], first.size(op.int(Key::AXIS)?)? as u64);
        }
        TosaConcatShape => {
            let parts = op.operands.iter().cloned().map(Value::into_tensor);
            return Tensor::concat(&parts.collect::<Result<Vec<_>>>()?, 0);
        }
        TosaSliceShape => {
            let (start, size) = (op.operand(1)?.int("the start")?, op.operand(2)?.int("the size")?);
            return first.slice(&[Span { start, size: checked_size(size.into())?, step: 1 }]);
        }
        TosaExp2Shape => return each(|power| (power < 63).then(|| 1 << power)),
        TosaLog2FloorShape => return each(|size| Some(size.checked_ilog2()?.into())),
        TosaLog2CeilShape => {
            return each(|size| Some(size.checked_next_power_of_two()?.ilog2().into()));
        }
        TosaAddShape => IndexAdd,
        TosaSubShape => IndexSub,
        TosaMulShape => IndexMul,
        TosaDivCeilShape => IndexCeildivs,
        TosaDivFloorShape => IndexFloordivs,
        TosaModShape => IndexRems,
        TosaMaxShape => IndexMaxs,
        _ => IndexMins,
    };
    Calculator::default().op(kind, &[first, op.tensor(1)?])
}
