//! The element type `!quant.uniform<i8:f32:AXIS, {SCALE:ZERO, ..}>`, whose values are its integers.

use shardwright_ir::{Scalar, Table, Type, TypeId};

/// What the integers of a quantised tensor stand for.
pub(crate) struct Quantization {
    pub(crate) storage: Scalar,
    /// The least and the greatest integer.
    pub(crate) range: [i64; 2],
    /// The dimension with a step for each index. Without one, there is a single step.
    pub(crate) axis: Option<usize>,
    /// Scales and zero points.
    pub(crate) steps: Vec<(f64, i64)>,
}

impl Quantization {
    /// That of the elements of `ty`.
    pub(crate) fn of(table: &Table, ty: TypeId) -> Option<Quantization> {
        let Type::Opaque(text) = &table[table.element(ty)] else { return None };
        let text: String = text.split_whitespace().collect();
        let (types, steps) = text.strip_prefix("!quant.uniform<")?.split_once(',')?;
        let (storage, limits, rest) = match types.split_once('<') {
            Some((storage, rest)) => rest.split_once(">:").map(|it| (storage, Some(it.0), it.1))?,
            None => types.split_once(':').map(|it| (it.0, None, it.1))?,
        };
        let width = storage.trim_start_matches(['u', 'i']).parse().ok();
        let width: u8 = width.filter(|width| (1..=32).contains(width))?;
        let (storage, range) = match storage.starts_with('u') {
            true => (Scalar::Unsigned(width), [0, (1 << width) - 1]),
            false => (Scalar::Int(width), [-1 << (width - 1), (1 << (width - 1)) - 1]),
        };
        let range = match limits.and_then(|limits| limits.split_once(':')) {
            Some((low, high)) => [low.parse().ok()?, high.parse().ok()?],
            None => range,
        };
        let axis = rest.split_once(':').map(|(_, axis)| axis.parse()).transpose().ok()?;
        let step = |step: &str| {
            let (scale, zero) = step.split_once(':').unwrap_or((step, "0"));
            scale.parse().ok().zip(zero.parse().ok())
        };
        let steps = steps.trim_matches(['{', '}', '>']).split(',').map(step);
        Some(Quantization { storage, range, axis, steps: steps.collect::<Option<_>>()? })
    }
}
