//! Products, convolutions and reductions.

use super::dims::{distinct, has_shape, paired, same_elements, same_shapes};
use crate::stablehlo::{
    ConvolutionDimensions, DotDimensions, RaggedDotDimensions, Window, Windows, other_dims,
};
use crate::verify::site::{Check, Site, ensure, product, sizes_fit};
use crate::{DYNAMIC, Key, OpKind, Shape};

pub(super) fn dot(site: Site) -> Check {
    let dims = DotDimensions::of_any_dot(site.body, site.op).ok_or("needs dimension numbers")?;
    site.result_shape(&dot_shape(site, &dims, &[])?)
}

/// The shape of a product that also leaves out the `groups` dimensions of its right operand.
fn dot_shape(site: Site, dims: &DotDimensions, groups: &[usize]) -> Check<Shape> {
    let (lhs, rhs) = (site.operand(0), site.operand(1));
    let (left, right) = (site.shape(lhs), site.shape(rhs));
    let batch = [&dims.lhs_batching_dimensions[..], &dims.rhs_batching_dimensions];
    let summed = [&dims.lhs_contracting_dimensions[..], &dims.rhs_contracting_dimensions];
    distinct("its left operand", left.len(), &[batch[0], summed[0]])?;
    distinct("its right operand", right.len(), &[batch[1], summed[1], groups])?;
    paired(site, "batch", (lhs, batch[0]), (rhs, batch[1]))?;
    paired(site, "contracting", (lhs, summed[0]), (rhs, summed[1]))?;
    let of_left = batch[0].iter().copied().chain(dims.lhs_free(left.len())).map(|dim| left[dim]);
    let of_right =
        other_dims(right.len(), &[batch[1], summed[1], groups]).into_iter().map(|dim| right[dim]);
    Ok(of_left.chain(of_right).collect())
}

pub(super) fn ragged_dot(site: Site) -> Check {
    let dims = RaggedDotDimensions::of(site.body, site.op).ok_or("needs dimension numbers")?;
    let &[ragged] = &dims.lhs_ragged_dimensions[..] else {
        return Err("needs one ragged dimension".to_owned());
    };
    distinct("`lhs_ragged_dimensions`", site.shape(site.operand(0)).len(), &[&[ragged]])?;
    let is_summed = dims.lhs_contracting_dimensions.contains(&ragged);
    let groups = usize::from(!is_summed && !dims.lhs_batching_dimensions.contains(&ragged));
    ensure!(dims.rhs_group_dimensions.len() == groups, "needs {groups} group dimensions");
    let mut shape = dot_shape(site, &dims.without_groups(), &dims.rhs_group_dimensions)?;
    let sizes = site.operand(2);
    let last = site.shape(sizes).len() - 1;
    paired(
        site,
        "group",
        (site.operand(1), &dims.rhs_group_dimensions),
        (sizes, &[last][..groups]),
    )?;
    if is_summed {
        shape.insert(0, site.shape(sizes)[last]);
    }
    site.result_shape(&shape)
}

fn windows(site: Site) -> Check<Windows> {
    const MOST: i64 = 1 << 40;
    let windows = Window::all_of(site.body, site.op);
    let windows =
        windows.ok_or("needs one entry for each dimension of its window in each of its lists")?;
    let least_size = i64::from(!site.has(Key::DIMENSION_NUMBERS));
    for window in &windows {
        let steps = [window.stride, window.base_dilation, window.dilation];
        let fits = steps.iter().all(|step| (1..=i32::MAX.into()).contains(step))
            && (window.size >= least_size || least_size == 0)
            && [window.low, window.high, window.extent().max(0)]
                .iter()
                .all(|it| (-MOST..MOST).contains(it));
        ensure!(fits, "has a window whose size, stride, dilation or padding is out of range");
    }
    Ok(windows)
}

pub(super) fn convolution(site: Site) -> Check {
    let dims = ConvolutionDimensions::of(site.body, site.op).ok_or("needs dimension numbers")?;
    let (input, kernel) = (site.shape(site.operand(0)), site.shape(site.operand(1)));
    let rank = input.len();
    for (what, shape, named, spatial) in [
        (
            "its input",
            input,
            [dims.input_batch_dimension, dims.input_feature_dimension],
            &dims.input_spatial_dimensions,
        ),
        (
            "its kernel",
            kernel,
            [dims.kernel_input_feature_dimension, dims.kernel_output_feature_dimension],
            &dims.kernel_spatial_dimensions,
        ),
        (
            "its result",
            site.shape(site.result()),
            [dims.output_batch_dimension, dims.output_feature_dimension],
            &dims.output_spatial_dimensions,
        ),
    ] {
        ensure!(
            shape.len() == rank && spatial.len() + 2 == rank,
            "needs {rank} dimensions in {what} and in its dimension numbers"
        );
        distinct(what, rank, &[&named, spatial])?;
    }
    let [feature_groups, batch_groups] = [Key::FEATURE_GROUP_COUNT, Key::BATCH_GROUP_COUNT]
        .map(|key| site.body.int_attr(site.op, key).unwrap_or(0));
    ensure!(
        feature_groups.min(batch_groups) == 1,
        "needs positive group counts, and one of them to be 1"
    );
    let (batch, outputs) =
        (input[dims.input_batch_dimension], kernel[dims.kernel_output_feature_dimension]);
    let divides = |size: i64, groups: i64| size == DYNAMIC || size % groups == 0;
    let fits = divides(batch, batch_groups) && divides(outputs, feature_groups.max(batch_groups));
    ensure!(fits, "has a batch or output features that its groups do not divide");
    let features = product([kernel[dims.kernel_input_feature_dimension], feature_groups]);
    let found = input[dims.input_feature_dimension];
    ensure!(
        sizes_fit(features, found),
        "has a kernel for {features} input features, but an input with {found}"
    );

    let mut shape = Shape::from_elem(DYNAMIC, rank);
    shape[dims.output_batch_dimension] =
        if batch == DYNAMIC { batch } else { batch / batch_groups };
    shape[dims.output_feature_dimension] = outputs;
    let spatial = dims.input_spatial_dimensions.iter().zip(&dims.output_spatial_dimensions);
    for (window, (&from, &to)) in windows(site)?.iter().zip(spatial) {
        if site.kind() == OpKind::StablehloConvolution {
            shape[to] = window.count(input[from]);
        }
    }
    site.result_shape(&shape)
}

/// How many places the windows have in each dimension of the first operand.
fn window_counts(site: Site) -> Check<Shape> {
    Ok(windows(site)?
        .iter()
        .zip(site.shape(site.operand(0)))
        .map(|(window, &size)| window.count(size))
        .collect())
}

/// `reduce` and `reduce_window`: inputs of one shape, and then a single value to start each from.
pub(super) fn reduction(site: Site) -> Check {
    ensure!(
        site.operands().len() == 2 * site.result_count(),
        "needs an input and an init for each result"
    );
    let (inputs, inits) = site.operands().split_at(site.result_count());
    same_shapes(site, inputs[0], inputs)?;
    inits.iter().try_for_each(|&init| has_shape(site, init, &[]))?;
    let shape = if site.kind() == OpKind::StablehloReduce {
        let (input, reduced) = (site.shape(inputs[0]), site.array(Key::DIMENSIONS));
        site.distinct_dimensions(Key::DIMENSIONS, input.len())?;
        (0..).zip(input).filter(|(dim, _)| !reduced.contains(dim)).map(|(_, &size)| size).collect()
    } else {
        window_counts(site)?
    };
    site.body.results(site.op).try_for_each(|result| has_shape(site, result, &shape))
}

pub(super) fn select_and_scatter(site: Site) -> Check {
    has_shape(site, site.operand(1), &window_counts(site)?)?;
    same_shapes(site, site.operand(0), &[site.result()])?;
    same_elements(site, site.operand(1), &[site.operand(2)])
}
