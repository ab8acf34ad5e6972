//! Sums of products: dots and convolutions.

use shardwright_ir::stablehlo::{
    ConvolutionDimensions, DotAlgorithm, DotDimensions, RaggedDotDimensions, Window,
};
use shardwright_ir::{AffineExpr, AffineMap, AffineOperator, Key, OpKind, Scalar};

use super::complex::product;
use super::movement::padded;
use super::numbers::{convert, convert_to};
use crate::calculator::Calculator;
use crate::error::{Result, malformed, unsupported};
use crate::tensor::{Array, Dims, Tensor, checked_size, checked_sizes, element_count};
use crate::value::Invocation;

pub(super) fn dot(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Array> {
    let dims = DotDimensions::of_any_dot(op.body, op.op).ok_or_else(|| malformed("dimensions"))?;
    let [lhs, rhs] = factors(op, calculator)?;
    let total = DotAlgorithm::of(op.body, op.op).and_then(|it| it.accumulation_type);
    let total = total
        .filter(|it| it.is_float() && lhs.real().scalar().is_float())
        .unwrap_or(op.result_scalar()?);
    let sums = product(calculator, &lhs, &rhs, |calculator, lhs, rhs| {
        contract(calculator, &dims, lhs, rhs, total)
    })?;
    convert(calculator, &sums, op.body, op.result_type()?)
}

/// The first two operands in the type of their products: the result's, or `f32` if that is a narrower float.
fn factors(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<[Array; 2]> {
    let (to, is_complex) =
        (op.result_scalar()?, op.body.table().complex_part(op.result_type()?).is_some());
    let to = if to.is_float() && to.width() < 32 { Scalar::F32 } else { to };
    let mut factor = |number| convert_to(calculator, &op.operand(number)?.array()?, to, is_complex);
    Ok([factor(0)?, factor(1)?])
}

fn contract(
    calculator: &mut Calculator,
    dims: &DotDimensions,
    lhs: &Tensor,
    rhs: &Tensor,
    total: Scalar,
) -> Result<Tensor> {
    let (rows, columns) = (dims.lhs_free(lhs.rank()), dims.rhs_free(rhs.rank()));
    let sizes = |tensor: &Tensor, list: &[usize]| {
        Dims::from_iter(list.iter().map(|&it| tensor.shape()[it]))
    };
    let grouped = |tensor: &Tensor, lists: [&[usize]; 3]| {
        let counts = lists.iter().map(|list| element_count(&sizes(tensor, list)));
        tensor.transposed(&lists.concat())?.reshaped(&counts.collect::<Result<Dims>>()?)
    };
    let a = grouped(lhs, [&dims.lhs_batching_dimensions, &dims.lhs_contracting_dimensions, &rows])?;
    let b =
        grouped(rhs, [&dims.rhs_batching_dimensions, &dims.rhs_contracting_dimensions, &columns])?;
    let maps = [[0, 3, 1], [0, 3, 2], [0, 1, 2]].map(|loops| AffineMap::projection(4, loops));
    let zeros = Tensor::filled(total, &[a.shape()[0], a.shape()[2], b.shape()[2]], 0)?;
    let shape =
        [&sizes(lhs, &dims.lhs_batching_dimensions)[..], &sizes(lhs, &rows), &sizes(rhs, &columns)]
            .concat();
    calculator.contract(&maps, [&a, &b], zeros)?.reshaped(&shape)
}

/// Each group of rows has a right operand of its own, or each group of terms a result of its own.
pub(super) fn ragged_dot(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    let ragged = RaggedDotDimensions::of(op.body, op.op).ok_or_else(|| malformed("dimensions"))?;
    let ([lhs, rhs], sizes, to) = (factors(op, calculator)?, op.tensor(2)?, op.result_scalar()?);
    let (&[cut], false, 1) = (&ragged.lhs_ragged_dimensions[..], lhs.is_complex(), sizes.rank())
    else {
        return Err(unsupported("a ragged dot of complex numbers, or with a batch of group sizes"));
    };
    let dims = ragged.without_groups();
    let (lhs, rhs) = (lhs.real(), rhs.real());
    if dims.lhs_batching_dimensions.contains(&cut) {
        return contract(calculator, &dims, lhs, rhs, to);
    }
    let (mut start, mut parts) = (0, Vec::new());
    let contracted = dims.lhs_contracting_dimensions.iter().position(|&it| it == cut);
    let row = dims.lhs_batching_dimensions.len() + dims.lhs_free(cut).len();
    for (group, size) in sizes.ints("a size")?.into_iter().enumerate() {
        let size = (size.max(0) as usize).min(lhs.size(cut as i64)? - start);
        let right = match (contracted, &ragged.rhs_group_dimensions[..]) {
            (Some(at), _) => rhs.rows(dims.rhs_contracting_dimensions[at], start, size)?,
            (None, &[groups]) if groups < rhs.rank() => rhs.rows(groups, group, 1)?,
            _ => return Err(malformed("group dimension")),
        };
        let part = contract(calculator, &dims, &lhs.rows(cut, start, size)?, &right, to)?;
        let mut shape = checked_sizes(op.result_shape()?)?;
        let (dimension, count) = if contracted.is_some() { (0, 1) } else { (row, size) };
        *shape.get_mut(dimension).ok_or_else(|| malformed("result"))? = count;
        parts.push(part.reshaped(&shape)?);
        start += size;
    }
    if contracted.is_some() {
        return Tensor::concat(&parts, 0);
    }
    // The rows past the last group are zero.
    let rest =
        |dimension| [0, if dimension == row { (lhs.shape()[cut] - start) as i64 } else { 0 }];
    let joined = Tensor::concat(&parts, row as i64)?;
    joined.padded(&Vec::from_iter((0..joined.rank()).map(rest)), 0)
}

pub(super) fn convolution(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Array> {
    let dims = ConvolutionDimensions::of(op.body, op.op).ok_or_else(|| malformed("dimensions"))?;
    let mut windows = Window::all_of(op.body, op.op).ok_or_else(|| malformed("window"))?;
    if op.kind() == OpKind::StablehloDynamicConv {
        for (window, &[low, high]) in
            windows.iter_mut().zip(op.tensor(2)?.ints("the padding")?.as_chunks().0)
        {
            (window.low, window.high) = (low, high);
        }
    }
    let [input, kernel] = factors(op, calculator)?;
    let last = |spatial: &[usize], two: [usize; 2]| [spatial, &two].concat();
    let input = input.transposed(&last(
        &dims.input_spatial_dimensions,
        [dims.input_batch_dimension, dims.input_feature_dimension],
    ))?;
    let kernel = kernel.transposed(&last(
        &dims.kernel_spatial_dimensions,
        [dims.kernel_input_feature_dimension, dims.kernel_output_feature_dimension],
    ))?;
    windows.iter_mut().zip(kernel.shape()).for_each(|(window, &size)| window.size = size as i64);
    let sums = product(calculator, &input, &kernel, |calculator, input, kernel| {
        convolve(op, calculator, &windows, input, kernel)
    })?;
    let places = last(
        &dims.output_spatial_dimensions,
        [dims.output_batch_dimension, dims.output_feature_dimension],
    );
    let mut order = Dims::from_iter(0..places.len());
    order.sort_by_key(|&it| places[it]);
    sums.transposed(&order)
}

/// The spatial dimensions come first. Then the input has its batch and its features, the kernel its
/// input and its output features, and the result its batch and its features.
fn convolve(
    op: &Invocation<'_>,
    calculator: &mut Calculator,
    windows: &[Window],
    input: &Tensor,
    kernel: &Tensor,
) -> Result<Tensor> {
    let rank = windows.len();
    let count = |key| op.int(key).map(|count| count.max(1) as usize);
    let (batch_groups, feature_groups) =
        (count(Key::BATCH_GROUP_COUNT)?, count(Key::FEATURE_GROUP_COUNT)?);
    let (batch, inputs, outputs) =
        (input.shape()[rank] / batch_groups, kernel.shape()[rank], kernel.shape()[rank + 1]);
    let counts = windows
        .iter()
        .zip(input.shape())
        .map(|(it, &size)| checked_size(it.count(size as i64).into()));
    let counts: Dims = counts.collect::<Result<_>>()?;
    let split = |spatial: &[usize], rest: &[usize]| [&spatial[..rank], rest].concat();
    let per_group = outputs / batch_groups / feature_groups;
    let zeros = Tensor::filled(
        op.result_scalar()?,
        &split(&counts, &[batch, batch_groups, feature_groups, per_group]),
        0,
    )?;
    if zeros.words().is_empty() {
        return zeros.reshaped(&split(&counts, &[batch, outputs]));
    }
    let input = padded(input, windows, 0)?;
    let input =
        input.reshaped(&split(input.shape(), &[batch_groups, batch, feature_groups, inputs]))?;
    let mut reversed = (0..rank).filter(|&it| windows[it].is_reversed);
    let kernel = reversed.try_fold(kernel.clone(), |kernel, it| kernel.reversed(it as i64))?;
    let kernel = kernel
        .reshaped(&split(kernel.shape(), &[inputs, batch_groups, feature_groups, per_group]))?;

    // The loops are the positions, the offsets in the window, and then these.
    let [n, batch_group, feature_group, i, o] = std::array::from_fn(|it| 2 * rank + it);
    let dim = |index: usize| AffineExpr::Dim(index as u32);
    let times = |index, factor| {
        AffineExpr::binary(AffineOperator::Mul, dim(index), AffineExpr::Constant(factor))
    };
    let slid = |it: usize| {
        AffineExpr::binary(
            AffineOperator::Add,
            times(it, windows[it].stride),
            times(rank + it, windows[it].dilation),
        )
    };
    let map = |spatial: &dyn Fn(usize) -> AffineExpr, rest: [usize; 4]| AffineMap {
        dims: 2 * rank as u32 + 5,
        symbols: 0,
        results: (0..rank).map(spatial).chain(rest.map(dim)).collect(),
    };
    let maps = [
        map(&slid, [batch_group, n, feature_group, i]),
        map(&|it| dim(rank + it), [i, batch_group, feature_group, o]),
        map(&dim, [n, batch_group, feature_group, o]),
    ];
    calculator
        .contract(&maps, [&input, &kernel], zeros)?
        .reshaped(&split(&counts, &[batch, outputs]))
}
