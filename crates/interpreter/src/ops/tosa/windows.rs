//! TOSA's convolutions and pools, as loop nests over a padded input.

use shardwright_ir::{AffineExpr, AffineMap, AffineOperator, Attr, Key, OpKind, Scalar};

use super::quantized::scale;
use super::{centred, maximum, saturated, signed, zero_point};
use crate::calculator::{ADD, Calculator, DIVIDE, constant, for_type, map_elements, start};
use crate::error::{Result, malformed};
use crate::tensor::{Dims, Tensor, checked_size, checked_sizes};
use crate::value::{Invocation, scalar_of};

/// The sliding windows of an op. The loops of its nest are the batch, the channel, one more
/// channel, the positions of the window and the offsets inside it.
struct Windows {
    sizes: Dims,
    strides: Dims,
    dilations: Dims,
    /// Also for the batch and the channel.
    margins: Vec<[i64; 2]>,
}

const BATCH: AffineExpr = AffineExpr::Dim(0);
const CHANNEL: AffineExpr = AffineExpr::Dim(1);
const OTHER_CHANNEL: AffineExpr = AffineExpr::Dim(2);
const FIRST_POSITION: usize = 3;

impl Windows {
    fn of(op: &Invocation<'_>, sizes: &[usize], pad: Key) -> Result<Windows> {
        let (strides, mut dilations) =
            (checked_sizes(op.array(Key::STRIDE))?, checked_sizes(op.array(Key::DILATION))?);
        dilations.resize(sizes.len(), 1);
        let margins = [&[[0, 0]], op.array(pad).as_chunks().0, &[[0, 0]]].concat();
        if strides.len() != sizes.len() || strides.contains(&0) || margins.len() != sizes.len() + 2
        {
            return Err(malformed("stride or padding"));
        }
        Ok(Windows { sizes: sizes.into(), strides, dilations, margins })
    }

    fn map(&self, parts: &[&[AffineExpr]]) -> AffineMap {
        AffineMap {
            dims: (FIRST_POSITION + 2 * self.sizes.len()) as u32,
            symbols: 0,
            results: parts.concat().into(),
        }
    }

    fn positions(&self) -> Vec<AffineExpr> {
        (0..self.sizes.len())
            .map(|index| AffineExpr::Dim((FIRST_POSITION + index) as u32))
            .collect()
    }

    fn offsets(&self) -> Vec<AffineExpr> {
        let first = FIRST_POSITION + self.sizes.len();
        (0..self.sizes.len()).map(|index| AffineExpr::Dim((first + index) as u32)).collect()
    }

    /// `position * stride + offset * dilation`.
    fn slid(&self) -> Vec<AffineExpr> {
        let times = |(index, &factor): (AffineExpr, &usize)| {
            AffineExpr::binary(AffineOperator::Mul, index, AffineExpr::Constant(factor as i64))
        };
        let starts = self.positions().into_iter().zip(&self.strides).map(times);
        let offsets = self.offsets().into_iter().zip(&self.dilations).map(times);
        starts
            .zip(offsets)
            .map(|(start, offset)| AffineExpr::binary(AffineOperator::Add, start, offset))
            .collect()
    }

    /// The batch of `input`, `size(input's, window's reach, stride)` for each window, and `channels`.
    fn shape(
        &self,
        input: &Tensor,
        channels: &[usize],
        size: fn(i128, i128, i128) -> i128,
    ) -> Result<Dims> {
        let mut shape = Dims::from_elem(input.size(0)?, 1);
        for (index, &window) in self.sizes.iter().enumerate() {
            let reach = (window as i128 - 1) * self.dilations[index] as i128 + 1;
            shape.push(checked_size(size(
                input.size(index as i64 + 1)? as i128,
                reach,
                self.strides[index] as i128,
            ))?);
        }
        shape.extend_from_slice(channels);
        Ok(shape)
    }

    /// Combines each window of `input`, whose padding counts for nothing.
    fn pool(
        &self,
        calculator: &mut Calculator,
        input: &Tensor,
        combiner: OpKind,
    ) -> Result<Tensor> {
        let (scalar, nothing) = (input.scalar(), start(combiner, input.scalar()));
        let padded = input.padded(&self.margins, nothing)?;
        let window = Tensor::filled(scalar, &[&[1], &self.sizes[..]].concat(), 0)?;
        let output = Tensor::filled(
            scalar,
            &self.shape(&padded, &[input.size(3)?], window_count)?,
            nothing,
        )?;
        let maps = [
            self.map(&[&[BATCH], &self.slid(), &[CHANNEL]]),
            self.map(&[&[OTHER_CHANNEL], &self.offsets()]),
            self.map(&[&[BATCH], &self.positions(), &[CHANNEL]]),
        ];
        calculator.accumulate(&maps, &[&padded, &window], output, None, combiner)
    }
}

fn window_count(size: i128, reach: i128, stride: i128) -> i128 {
    (size - reach).div_euclid(stride) + 1
}

fn accumulator(op: &Invocation<'_>) -> Result<Scalar> {
    match op.attr(Key::ACC_TYPE) {
        Some(&Attr::Type(ty)) => scalar_of(op.body, ty),
        _ => op.result_scalar(),
    }
}

pub(super) fn convolve(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    let wide = accumulator(op)?;
    let input = centred(calculator, op.tensor(0)?, zero_point(op, 3, "input_zp")?, wide)?;
    let weights = centred(calculator, op.tensor(1)?, zero_point(op, 4, "weight_zp")?, wide)?;
    let sums = match (op.kind(), weights.shape()) {
        (OpKind::TosaDepthwiseConv2d, &[height, width, channels, multiplier]) => {
            let windows = Windows::of(op, &[height, width], Key::PAD)?;
            let padded = input.padded(&windows.margins, 0)?;
            let shape = windows.shape(&padded, &[channels, multiplier], window_count)?;
            let maps = [
                windows.map(&[&[BATCH], &windows.slid(), &[CHANNEL]]),
                windows.map(&[&windows.offsets(), &[CHANNEL, OTHER_CHANNEL]]),
                windows.map(&[&[BATCH], &windows.positions(), &[CHANNEL, OTHER_CHANNEL]]),
            ];
            let sums = calculator.contract(
                &maps,
                [&padded, &weights],
                Tensor::filled(wide, &shape, 0)?,
            )?;
            sums.reshaped(&[shape[0], shape[1], shape[2], channels * multiplier])?
        }
        (kind, &[filters, ref sizes @ .., _]) => {
            let is_transposed = kind == OpKind::TosaTransposeConv2d;
            let windows =
                Windows::of(op, sizes, if is_transposed { Key::OUT_PAD } else { Key::PAD })?;
            let maps = |from: &[AffineExpr], to: &[AffineExpr]| {
                [
                    windows.map(&[&[BATCH], from, &[CHANNEL]]),
                    windows.map(&[&[OTHER_CHANNEL], &windows.offsets(), &[CHANNEL]]),
                    windows.map(&[&[BATCH], to, &[OTHER_CHANNEL]]),
                ]
            };
            if is_transposed {
                let shape = windows
                    .shape(&input, &[filters], |size, reach, stride| (size - 1) * stride + reach)?;
                let maps = maps(&windows.positions(), &windows.slid());
                calculator
                    .contract(&maps, [&input, &weights], Tensor::filled(wide, &shape, 0)?)?
                    .padded(&windows.margins, 0)?
            } else {
                let padded = input.padded(&windows.margins, 0)?;
                let output =
                    Tensor::filled(wide, &windows.shape(&padded, &[filters], window_count)?, 0)?;
                calculator.contract(
                    &maps(&windows.slid(), &windows.positions()),
                    [&padded, &weights],
                    output,
                )?
            }
        }
        _ => return Err(malformed("weights")),
    };
    let bias = calculator.convert(op.tensor(2)?, wide)?;
    let biased = calculator.binary(ADD, &sums, &bias)?;
    calculator.convert(&biased, op.result_scalar()?)
}

pub(super) fn max_pool(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    let input = op.tensor(0)?;
    let windows = Windows::of(op, &checked_sizes(op.array(Key::KERNEL))?, Key::PAD)?;
    windows.pool(calculator, input, maximum(op, input.scalar()))
}

pub(super) fn average_pool(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    const COUNT: Scalar = Scalar::Int(64);
    let (wide, to) = (accumulator(op)?, op.result_scalar()?);
    let input = centred(calculator, op.tensor(0)?, zero_point(op, 1, "input_zp")?, wide)?;
    let windows = Windows::of(op, &checked_sizes(op.array(Key::KERNEL))?, Key::PAD)?;
    let sums = windows.pool(calculator, &input, for_type(ADD, wide))?;
    let [_, height, width, _] = input.sizes()?;
    let counts = windows.pool(
        calculator,
        &Tensor::filled(COUNT, &[1, height, width, 1], 1)?,
        OpKind::ArithAddi,
    )?;
    if wide.is_float() {
        let counts = calculator.convert(&counts, wide)?;
        let means = calculator.binary(DIVIDE, &sums, &counts)?;
        return calculator.convert(&means, to);
    }
    let zero = zero_point(op, 2, "output_zp")?.unwrap_or_else(|| constant(0, to));
    map_elements([&sums, &counts, &zero], to, |[sum, count, offset]| {
        let bits = count.checked_next_power_of_two()?.ilog2();
        let multiplier = (((1i128 << 30) + 1) << bits).checked_div(count.into())?;
        let mean = scale(signed(sum, wide), multiplier, 30 + u64::from(bits), false)?;
        Some(saturated(mean + signed(offset, zero.scalar()), to))
    })
}
