//! Integer types with a sign, such as `ui8`, which upstream's arithmetic does not take.

use shardwright_ir::OpKind::*;
use shardwright_ir::{Attr, Builder, IntPredicate, Key, Mixed, Scalar, TypeId, ValueId};

use super::nests::{clamped, convert, element, extract, float, generate, map};
use super::{Site, tosa};
use crate::lower::Refusal;

fn signless(out: &mut Builder, element: TypeId) -> TypeId {
    match out.table().scalar(element) {
        Some(Scalar::Signed(bits) | Scalar::Unsigned(bits)) => {
            out.table_mut().scalar_type(Scalar::Int(bits))
        }
        _ => element,
    }
}

/// The bits of `tensor` as elements of type `to`.
pub(super) fn bitcast(out: &mut Builder, tensor: ValueId, to: TypeId) -> ValueId {
    let from = element(out, tensor);
    if from == to {
        return tensor;
    }
    let steps = [
        (BuiltinUnrealizedConversionCast, signless(out, from)),
        (ArithBitcast, signless(out, to)),
        (BuiltinUnrealizedConversionCast, to),
    ];
    map(out, tensor, to, |out, bits| {
        steps.into_iter().fold(bits, |bits, (kind, ty)| match out.ty(bits) == ty {
            true => bits,
            false => out.value_op(kind, &[bits], ty, &[]),
        })
    })
}

fn scalars<'a>(site: &'a Site) -> impl Iterator<Item = Option<Scalar>> + 'a {
    let operands = site.source.operands(site.op).iter().map(|&operand| site.source.ty(operand));
    operands.chain([site.ty]).map(|ty| site.source.table().scalar(ty))
}

pub(super) fn has_signs(site: &Site) -> bool {
    scalars(site).any(|scalar| matches!(scalar, Some(Scalar::Signed(_) | Scalar::Unsigned(_))))
}

/// A TOSA op, by way of signless integers.
pub(super) fn without_signs(out: &mut Builder, site: &Site) -> Result<ValueId, Refusal> {
    let is_unsigned =
        Vec::from_iter(scalars(site).map(|it| matches!(it, Some(Scalar::Unsigned(_)))));
    let (takes_unsigned, gives_unsigned) = (is_unsigned[0], is_unsigned[is_unsigned.len() - 1]);
    let strip = |&operand: &ValueId| {
        let plain = signless(out, element(out, operand));
        bitcast(out, operand, plain)
    };
    let operands = &Vec::from_iter(site.operands.iter().map(strip));
    let to = out.table().element(site.ty);
    let shape = site.source.tensor(site.source.result(site.op)).ok_or("its result has no rank")?;
    let plain = signless(out, to);
    let ty = out.table_mut().tensor_type(&shape.shape, plain);
    let (site, mut changes) = (&Site { operands, ty, ..*site }, Vec::new());
    let own = match site.kind() {
        TosaConst => {
            let Some(Attr::Dense { literal, .. }) = site.source.attr(site.op, Key::VALUES) else {
                return Err("its integers have a sign, and are not written out".into());
            };
            let values = out.table_mut().intern_attr(Attr::Dense { ty, literal: literal.clone() });
            changes.push((Key::VALUES, values));
            None
        }
        _ if !is_unsigned.contains(&true) => tosa::expand(out, site)?,
        TosaCast => cast(out, site, takes_unsigned)?,
        TosaRescale => Some(rescale(out, site, [takes_unsigned, gives_unsigned])?),
        TosaAdd
        | TosaSub
        | TosaEqual
        | TosaSelect
        | TosaIdentity
        | TosaBitwiseAnd
        | TosaBitwiseNot
        | TosaBitwiseOr
        | TosaBitwiseXor
        | TosaLogicalLeftShift
        | TosaLogicalRightShift
        | TosaConcat
        | TosaGather
        | TosaPad
        | TosaReshape
        | TosaReverse
        | TosaScatter
        | TosaSlice
        | TosaTile
        | TosaTranspose => None,
        _ => return Err("TOSA defines it for signed integers only; cast its operands first".into()),
    };
    let value = own.unwrap_or_else(|| tosa::copy(out, site, &changes));
    Ok(bitcast(out, value, to))
}

/// A cast from or to unsigned integers, unless it is the same as for signed ones.
fn cast(
    out: &mut Builder,
    site: &Site,
    is_from_unsigned: bool,
) -> Result<Option<ValueId>, Refusal> {
    let (input, element) = (site.operands[0], out.table().element(site.ty));
    let (from, to) = (tosa::scalar(out, out.ty(input))?, tosa::scalar(out, element)?);
    let kind = match (is_from_unsigned, from.is_float()) {
        (true, _) if to.is_float() => ArithUitofp,
        (true, _) if to.width() > from.width() => ArithExtui,
        (_, true) if to.width() > 53 => return Err("no float holds its largest integer".into()),
        (_, true) => ArithFptoui,
        _ => return Ok(None),
    };
    Ok(Some(map(out, input, element, |out, mut value| {
        if from.is_float() {
            value = convert(out, value, Scalar::F64);
            value = out.value_op(MathRoundeven, &[value], out.ty(value), &[]);
            for (kind, limit) in [(ArithMaxnumf, 0), (ArithMinnumf, to.mask())] {
                let limit = float(out, limit as f64, Scalar::F64);
                value = out.binary(kind, value, limit);
            }
        }
        out.value_op(kind, &[value], element, &[])
    })))
}

/// `tosa.rescale`, whose input and result may be unsigned by their types or by its flags. Upstream takes
/// a zero point that is no constant to be signed.
pub(super) fn rescale(
    out: &mut Builder,
    site: &Site,
    by_type: [bool; 2],
) -> Result<ValueId, Refusal> {
    const WIDE: Scalar = Scalar::Int(64);
    let [input, multipliers, shifts, input_zero, output_zero] = tosa::fixed(site.operands)?;
    let flag = |key| site.source.int_attr(site.op, key).is_some_and(|flag| flag != 0);
    let takes_unsigned = by_type[0] || flag(Key::INPUT_UNSIGNED);
    let gives_unsigned = by_type[1] || flag(Key::OUTPUT_UNSIGNED);
    let rounds_twice = flag(Key::SCALE32)
        && site.source.text_attr(site.op, Key::ROUNDING_MODE) == Some("DOUBLE_ROUND");
    let (to, wide, sizes) =
        (tosa::scalar(out, site.ty)?, out.table_mut().scalar_type(WIDE), out.sizes(input));
    let high = if gives_unsigned { to.mask() } else { to.mask() / 2 };
    Ok(generate(out, &sizes, out.table().element(site.ty), |out, at| {
        let read = |out: &mut Builder, tensor, index: &[Mixed], is_unsigned| {
            let value = extract(out, tensor, index);
            if is_unsigned {
                out.value_op(ArithExtui, &[value], wide, &[])
            } else {
                convert(out, value, WIDE)
            }
        };
        let of_channel = |out: &mut Builder, tensor, is_unsigned| {
            let count = out.size(tensor, 0);
            let channel = clamped(out, at.last().copied().unwrap_or(Mixed::Static(0)), count);
            read(out, tensor, &[channel], is_unsigned)
        };
        let with = |out: &mut Builder, kind, value, constant: i64| {
            let constant = out.constant(constant as u64, WIDE);
            out.binary(kind, value, constant)
        };
        let (value, zero) =
            (read(out, input, at, takes_unsigned), of_channel(out, input_zero, takes_unsigned));
        let [multiplier, shift] = [multipliers, shifts].map(|it| of_channel(out, it, false));
        let (value, one) = (out.binary(ArithSubi, value, zero), out.constant(1, WIDE));
        let (product, unit) =
            (out.binary(ArithMuli, value, multiplier), out.binary(ArithShli, one, shift));
        let half = with(out, ArithShrui, unit, 1);
        let mut sum = out.binary(ArithAddi, product, half);
        if rounds_twice {
            let (sign, limit) = (with(out, ArithShrsi, value, 63), out.constant(31, WIDE));
            let sign = with(out, ArithOri, sign, 1);
            let extra = with(out, ArithMuli, sign, 1 << 30);
            let (is_long, more) =
                (out.compare(IntPredicate::Sgt, shift, limit), out.binary(ArithAddi, sum, extra));
            sum = out.select(is_long, more, sum);
        }
        let (scaled, zero) =
            (out.binary(ArithShrsi, sum, shift), of_channel(out, output_zero, gives_unsigned));
        let moved = out.binary(ArithAddi, scaled, zero);
        let raised = with(out, ArithMaxsi, moved, if gives_unsigned { 0 } else { !high as i64 });
        let saturated = with(out, ArithMinsi, raised, high as i64);
        convert(out, saturated, to)
    }))
}
