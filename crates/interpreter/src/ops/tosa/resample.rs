//! `tosa.resize` and the Fourier transforms.

use std::f64::consts::TAU;

use shardwright_ir::{Key, OpKind};

use super::{ints, signed};
use crate::error::{Result, malformed};
use crate::tensor::{POISON, Tensor, checked_size, for_each_index};
use crate::value::{Invocation, Value, Values};

/// How one dimension is resized: by `numerator / denominator`, from `offset`.
struct Scaling {
    size: usize,
    numerator: i128,
    denominator: i128,
    offset: i128,
}

impl Scaling {
    /// The two inputs around output `index`, each with its weight out of `numerator`.
    fn neighbours(&self, index: usize) -> [(usize, i128); 2] {
        let position = index as i128 * self.denominator + self.offset;
        let (before, distance) =
            (position.div_euclid(self.numerator), position.rem_euclid(self.numerator));
        let inside = |index: i128| index.min(self.size as i128 - 1).max(0) as usize;
        [(inside(before), self.numerator - distance), (inside(before + 1), distance)]
    }

    fn output_size(&self, border: i64) -> Result<usize> {
        let span = (self.size as i128 - 1) * self.numerator - self.offset + i128::from(border);
        checked_size(span / self.denominator + 1)
    }
}

pub(super) fn resize(op: &Invocation<'_>) -> Result<Tensor> {
    let (input, to) = (op.tensor(0)?, op.result_scalar()?);
    let [batch, height, width, channels] = input.sizes()?;
    let (scale, offset, border) =
        (ints(op, 1, Key::SCALE)?, ints(op, 2, Key::OFFSET)?, ints(op, 3, Key::BORDER)?);
    if (scale.len(), offset.len(), border.len()) != (4, 2, 2)
        || scale.iter().any(|term| !(1..1 << 24).contains(term))
    {
        return Err(malformed("scale, offset or border"));
    }
    let [rows, columns] = [(0, height), (1, width)].map(|(axis, size)| Scaling {
        size,
        numerator: scale[2 * axis].into(),
        denominator: scale[2 * axis + 1].into(),
        offset: offset[axis].into(),
    });
    let (from, is_bilinear) = (input.scalar(), op.text(Key::MODE) == "BILINEAR");
    let shape = [batch, rows.output_size(border[0])?, columns.output_size(border[1])?, channels];
    Tensor::generate(to, &shape, |at| {
        let (ys, xs) = (rows.neighbours(at[1]), columns.neighbours(at[2]));
        if !is_bilinear {
            let nearest = |[before, after]: [(usize, i128); 2]| {
                if after.1 >= before.1 { after.0 } else { before.0 }
            };
            return input.at(&[at[0], nearest(ys), nearest(xs), at[3]]);
        }
        let (mut float, mut int) = (0.0, 0i128);
        for ((y, y_weight), (x, x_weight)) in ys.into_iter().flat_map(|y| xs.map(|x| (y, x))) {
            match input.at(&[at[0], y, x, at[3]])? {
                POISON => return Ok(POISON),
                word if from.is_float() => {
                    float += from.float_value(word) * (y_weight * x_weight) as f64
                }
                word => int += signed(word, from) * y_weight * x_weight,
            }
        }
        let unit = (rows.numerator * columns.numerator) as f64;
        Ok(if to.is_float() { to.float_bits(float / unit) } else { int as u64 & to.mask() })
    })
}

/// The plain sums that define `tosa.fft2d` and `tosa.rfft2d`.
pub(super) fn fourier(op: &Invocation<'_>) -> Result<Values> {
    let real = op.tensor(0)?;
    let ([batch, height, width], scalar) = (real.sizes()?, real.scalar());
    let (imaginary, columns) = match op.kind() {
        OpKind::TosaFft2d => (op.tensor(1)?.clone(), width),
        _ => (Tensor::filled(scalar, real.shape(), 0)?, width / 2 + 1),
    };
    let direction = if op.key("inverse").is_ok_and(|key| op.flag(key)) { -TAU } else { TAU };
    let part = |combine: fn([f64; 2], (f64, f64)) -> f64| {
        let tensor = Tensor::generate(scalar, &[batch, height, columns], |out| {
            let (mut sum, mut is_poison) = (0.0, false);
            for_each_index(&[height, width], |at| {
                let words =
                    [real.at(&[out[0], at[0], at[1]])?, imaginary.at(&[out[0], at[0], at[1]])?];
                let turns = (at[0] * out[1]) as f64 / height as f64
                    + (at[1] * out[2]) as f64 / width as f64;
                is_poison |= words.contains(&POISON);
                sum += combine(
                    words.map(|word| scalar.float_value(word)),
                    libm::sincos(direction * turns),
                );
                Result::<()>::Ok(())
            })?;
            Ok(if is_poison { POISON } else { scalar.float_bits(sum) })
        });
        tensor.map(Value::Tensor)
    };
    [
        part(|[re, im], (sin, cos)| re * cos + im * sin),
        part(|[re, im], (sin, cos)| im * cos - re * sin),
    ]
    .into_iter()
    .collect()
}
