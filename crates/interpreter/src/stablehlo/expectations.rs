//! The assertions in which StableHLO's own tests state their expected values.

use shardwright_ir::{Attr, Key};

use crate::error::{Fault, Result, bad_shape, malformed, unsupported};
use crate::ops::decode;
use crate::program::Program;
use crate::tensor::Element;
use crate::value::{Invocation, Values};

/// `op` is the op called `name`, or a custom call to that.
pub(super) fn test(program: &Program<'_>, op: &Invocation<'_>, name: &str) -> Result<Values> {
    let found = op.operand(0)?.clone().into_tensor()?;
    let expected = match op.operands.get(1) {
        Some(value) => value.clone().into_tensor()?,
        None => {
            decode(program, op.body.attr_id(op.op, Key::VALUE).ok_or_else(|| malformed("value"))?)?
        }
    };
    if (found.scalar(), found.shape()) != (expected.scalar(), expected.shape()) {
        return Err(bad_shape("the value does not have the expected type"));
    }
    let scalar = found.scalar();
    let (tolerance, steps) = match (name.trim_end_matches("_const"), op.attr(Key::TOLERANCE)) {
        ("check.expect_eq", _) => (0.0, 0),
        ("check.expect_almost_eq", Some(&Attr::Number { bits, ty })) => (ty.float_value(bits), 0),
        ("check.expect_almost_eq", _) => {
            (if op.attr(Key::CALL_TARGET_NAME).is_some() { 1e-3 } else { 1e-4 }, 0)
        }
        ("check.expect_close", _) => (0.0, op.int(Key::MAX_ULP_DIFFERENCE).unwrap_or(3) as u64),
        _ => return Err(unsupported(format!("`{name}`"))),
    };
    // Floats that are neighbours have neighbouring bit patterns, apart from their signs.
    let place = |element: Element, number: f64| {
        i128::from(element.bits().unwrap_or(0) & (scalar.mask() / 2)) * number.signum() as i128
    };
    let is_near = |found: Element, expected: Element| match found.number().zip(expected.number()) {
        Some((a, b)) if scalar.is_float() && a.is_finite() && b.is_finite() => {
            (a - b).abs() <= tolerance
                || steps > 0 && place(found, a).abs_diff(place(expected, b)) <= steps.into()
        }
        _ => found.is_same(expected),
    };
    match found.elements().zip(expected.elements()).enumerate().find(|&(_, (a, b))| !is_near(a, b))
    {
        Some((at, (found, expected))) => {
            Err(Fault::Assertion(format!("element {at} is {found}, not {expected}")).into())
        }
        None => Ok(Values::new()),
    }
}
