//! The ops of arith, math, index and affine.

use super::shown::Shown;
use super::site::{Check, Site, ensure};
use crate::{
    Attr, AttrId, DYNAMIC, Elements, ElementsError, Family, FloatPredicate, IntPredicate, Key,
    Number, OpKind, Type, TypeId, ValueId,
};

/// A longer literal is decoded only by a pass that needs its numbers.
const LONGEST_DECODED: usize = 256;

pub(super) fn signature(site: Site) -> Check {
    use OpKind::*;
    match site.kind() {
        ArithConstant => constant(site, site.body.attr_id(site.op, Key::VALUE)),
        AffineApply | AffineMin | AffineMax => affine(site),
        AffineDelinearizeIndex => basis(site, "result", site.result_count(), &site.operands()[1..]),
        AffineLinearizeIndex => {
            let [digits, sizes] = site.groups()?;
            basis(site, "index", digits.len(), sizes)
        }
        kind if kind.family() == Family::Cast => cast(site),
        kind if kind.is_arithmetic() => elementwise(site),
        _ => Ok(()),
    }
}

/// `value` is a constant of the result's type.
pub(super) fn constant(site: Site, value: Option<AttrId>) -> Check {
    let (table, result) = (site.table(), site.result());
    let value = value.ok_or("needs a value")?;
    let ty = site.body.ty(result);
    let fits = match (&table[value], &table[ty]) {
        (Attr::Number { ty, .. }, Type::Scalar(scalar)) => ty == scalar,
        (Attr::Dense { ty: found, .. } | Attr::Resource { ty: found, .. }, wanted) => {
            let found = table.shaped(*found).filter(|shaped| shaped.is_static());
            match (found, wanted) {
                (Some(found), &Type::TosaShape(rank)) => found.shape[..] == [i64::from(rank)],
                // A quantized TOSA constant has the storage type in its attribute.
                (Some(found), Type::Tensor(wanted) | Type::Vector(wanted)) => {
                    found.shape == wanted.shape
                        && (found.element == wanted.element || Number::of(table, ty).is_none())
                }
                (_, wanted) => matches!(wanted, Type::Opaque(_)),
            }
        }
        (attr, _) => matches!(attr, Attr::Opaque(_)),
    };
    ensure!(fits, "has a value that is not of its result's type, {}", site.show(result));
    match &table[value] {
        Attr::Dense { literal, .. } if literal.len() <= LONGEST_DECODED => {
            match Elements::of(table, value) {
                Ok(_) | Err(ElementsError::Unsupported) => Ok(()),
                Err(error) => Err(format!("has an invalid value: {error}")),
            }
        }
        _ => Ok(()),
    }
}

fn affine(site: Site) -> Check {
    let Some(Attr::Map(map)) = site.body.attr(site.op, Key::MAP) else { return Ok(()) };
    let (inputs, found) = (map.dims as usize + map.symbols as usize, site.operands().len());
    ensure!(inputs == found, "has {found} operands, but its map takes {inputs}");
    let fits = map.results.len() == 1 || site.kind() != OpKind::AffineApply;
    ensure!(fits && !map.results.is_empty(), "has a map with {} results", map.results.len());
    Ok(())
}

/// The basis has a size for each of `digits`, or for all but the first. `sizes` are its dynamic ones.
fn basis(site: Site, noun: &str, digits: usize, sizes: &[ValueId]) -> Check {
    let basis = site.array(Key::STATIC_BASIS);
    let is_valid = |&size: &i64| size > 0 || size == DYNAMIC;
    ensure!(basis.iter().all(is_valid), "needs a basis of positive sizes");
    let fits = matches!(digits.checked_sub(basis.len()), Some(0 | 1));
    ensure!(fits, "needs one {noun} for each size of its basis");
    site.dynamic_entries(Key::STATIC_BASIS, sizes)
}

fn elementwise(site: Site) -> Check {
    use OpKind::*;
    let (kind, operands, result) = (site.kind(), site.operands(), site.result());
    let all = || operands.iter().copied().chain(site.body.results(site.op));
    // The values that all have one type, and the others, which only have its shape.
    let (first, others): (ValueId, &[ValueId]) = match kind {
        ArithSelect => {
            let is_scalar = site.body.ty(operands[0]) == TypeId::BOOL;
            boolean(site, operands[0])?;
            all().skip(1).try_for_each(|value| site.same_type(value, result))?;
            return if is_scalar { Ok(()) } else { same_container(site, operands[0], result) };
        }
        ArithCmpf | ArithCmpi | MathIsfinite | MathIsinf | MathIsnan | MathIsnormal => {
            boolean(site, result)?;
            (operands[0], &[result])
        }
        ArithAdduiExtended => {
            let overflow = all().last().unwrap_or(result);
            boolean(site, overflow)?;
            (result, &[overflow])
        }
        MathFpowi => (result, &operands[1..]),
        ArithScalingExtf | ArithScalingTruncf => return same_container(site, operands[0], result),
        _ => (result, &[]),
    };
    for value in all() {
        match others.contains(&value) {
            true => same_container(site, first, value)?,
            false => site.same_type(first, value)?,
        }
    }
    let predicate = site.body.int_attr(site.op, Key::PREDICATE).unwrap_or(0);
    let is_known = match kind {
        ArithCmpf => FloatPredicate::from_number(predicate).is_some(),
        ArithCmpi => IntPredicate::from_number(predicate).is_some(),
        _ => true,
    };
    ensure!(is_known, "has the unknown predicate {predicate}");
    let takes_floats = kind.declaration().takes_floats;
    let fits = match number(site, first)? {
        Some(number) => matches!(number, Number::Float(_)) == takes_floats,
        None => true,
    };
    let wanted = if takes_floats { "floats" } else { "integers" };
    ensure!(fits, "works on {wanted}, but has {}", site.show(first));
    Ok(())
}

fn cast(site: Site) -> Check {
    use {Number::*, OpKind::*};
    let (source, result) = (site.operand(0), site.result());
    same_container(site, source, result)?;
    let (Some(from), Some(to)) = (number(site, source)?, number(site, result)?) else {
        return Ok(());
    };
    let fits = match (site.kind(), from, to) {
        (ArithBitcast, Int(from) | Float(from), Int(to) | Float(to)) => from == to,
        (ArithExtf, Float(from), Float(to)) | (ArithExtsi | ArithExtui, Int(from), Int(to)) => {
            from < to
        }
        (ArithTruncf, Float(from), Float(to)) | (ArithTrunci, Int(from), Int(to)) => from > to,
        (ArithFptosi | ArithFptoui, Float(_), Int(_)) => true,
        (ArithSitofp | ArithUitofp, Int(_), Float(_)) => true,
        (ArithIndexCast | ArithIndexCastui | IndexCasts | IndexCastu, _, _) => {
            matches!((from, to), (Index, Int(_)) | (Int(_), Index))
        }
        _ => false,
    };
    ensure!(fits, "cannot convert {} to {}", site.show(source), site.show(result));
    Ok(())
}

/// The kind of number in `value`; `None` for a type that is opaque to us.
fn number(site: Site, value: ValueId) -> Check<Option<Number>> {
    let element = site.element(value);
    let is_valid =
        matches!(site.table()[element], Type::Scalar(_) | Type::Complex(_) | Type::Opaque(_));
    ensure!(is_valid, "cannot compute with {}", Shown(site.table(), element));
    Ok(Number::of(site.table(), element))
}

fn boolean(site: Site, value: ValueId) -> Check {
    let element = site.element(value);
    let is_opaque = matches!(site.table()[site.body.ty(value)], Type::Opaque(_));
    ensure!(element == TypeId::BOOL || is_opaque, "needs i1, but has {}", site.show(value));
    Ok(())
}

/// Both are scalars, or both are tensors or vectors of one shape.
fn same_container(site: Site, a: ValueId, b: ValueId) -> Check {
    let is_scalar = |value| site.element(value) == site.body.ty(value);
    ensure!(is_scalar(a) == is_scalar(b), "mixes {} and {}", site.show(a), site.show(b));
    site.compatible_shapes(a, b)
}
