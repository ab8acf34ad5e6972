//! How elements are read, ordered and converted.

use std::cmp::Ordering;

use shardwright_ir::{Body, Scalar, TypeId};

use crate::calculator::{Calculator, map_elements, saturated};
use crate::error::Result;
use crate::tensor::{Array, Tensor};
use crate::value::scalar_of;

/// The integer that a word stands for.
pub(super) fn int(word: u64, scalar: Scalar) -> i128 {
    if matches!(scalar, Scalar::Unsigned(_)) { word.into() } else { scalar.int_value(word).into() }
}

/// How two words compare. A total order has -0 below +0, and NaNs at its ends.
pub(super) fn order([a, b]: [u64; 2], scalar: Scalar, is_total: bool) -> Option<Ordering> {
    if !scalar.is_float() {
        return Some(int(a, scalar).cmp(&int(b, scalar)));
    }
    let (a, b) = (scalar.float_value(a), scalar.float_value(b));
    if is_total { Some(a.total_cmp(&b)) } else { a.partial_cmp(&b) }
}

/// `array` with the element type of `ty`.
pub(super) fn convert(
    calculator: &mut Calculator,
    array: &Array,
    body: &Body,
    ty: TypeId,
) -> Result<Array> {
    convert_to(calculator, array, scalar_of(body, ty)?, body.table().complex_part(ty).is_some())
}

/// Floats saturate on their way to integers, and NaN gives 0.
pub(super) fn convert_to(
    calculator: &mut Calculator,
    array: &Array,
    to: Scalar,
    is_complex: bool,
) -> Result<Array> {
    let part = |number: usize| {
        let Some(part) = array.parts.get(number) else {
            return Tensor::filled(to, array.shape(), 0);
        };
        match (part.scalar(), to) {
            (from, Scalar::Int(1)) if from.is_float() => {
                map_elements([part], to, |[x]| Some((from.float_value(x) != 0.0).into()))
            }
            (_, Scalar::Int(1)) => map_elements([part], to, |[n]| Some((n != 0).into())),
            (from, _) if from.is_float() && !to.is_float() => {
                map_elements([part], to, |[x]| Some(saturated(from.float_value(x) as i128, to)))
            }
            _ => calculator.convert(part, to),
        }
    };
    Ok(Array { parts: (0..=usize::from(is_complex)).map(part).collect::<Result<_>>()? })
}
