//! Ops that slide a window.

use super::{array, combiner, constant, generic, reducer, scalar};
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::list;

pub(super) const OPS: &[Writer] = &[
    convolution,
    convolution,
    convolution,
    reduce_window,
    reduce_window,
    cumulative,
    select_and_scatter,
];

/// A window over one dimension.
#[derive(Clone, Copy)]
struct Window {
    size: i64,
    stride: i64,
    padding: [i64; 2],
    base_dilation: i64,
    dilation: i64,
}

impl Window {
    const SINGLE: Window =
        Window { size: 1, stride: 1, padding: [0, 0], base_dilation: 1, dilation: 1 };

    /// One that fits a dimension of this `length` at least once. A plain one is neither dilated nor cut.
    fn random(g: &mut Generator, length: usize, is_plain: bool) -> Window {
        loop {
            let [base_dilation, dilation] =
                [(); 2].map(|()| if is_plain { 1 } else { g.choose(&[1, 1, 1, 2]) });
            let padding =
                [(); 2].map(|()| g.choose(&[0, 0, 0, 1, 1, 2, if is_plain { 0 } else { -1 }]));
            let window = Window {
                size: g.choose(&[1, 2, 3, 3]),
                stride: g.choose(&[1, 1, 2, 3]),
                padding,
                base_dilation,
                dilation,
            };
            if window.room(length) >= 0
                && !(is_plain && padding.iter().any(|&it| it >= window.size))
            {
                return window;
            }
        }
    }

    fn room(&self, length: usize) -> i64 {
        (length as i64 - 1) * self.base_dilation + self.padding[0] + self.padding[1]
            - (self.size - 1) * self.dilation
    }

    fn count(&self, length: usize) -> usize {
        (self.room(length) / self.stride + 1) as usize
    }
}

/// The strides and the padding.
fn placement(windows: &[Window]) -> String {
    let padding = Vec::from_iter(windows.iter().map(|it| it.padding));
    let strides = array("window_strides", windows.iter().map(|it| it.stride));
    format!("padding = dense<{padding:?}> : tensor<{}x2xi64>, {strides}", windows.len())
}

fn some_windows(g: &mut Generator, shape: &[usize], is_plain: bool) -> Vec<Window> {
    shape
        .iter()
        .map(
            |&length| {
                if g.one_in(2) { Window::SINGLE } else { Window::random(g, length, is_plain) }
            },
        )
        .collect()
}

fn convolution(g: &mut Generator) {
    let x = g.any(3..=4);
    let rank = x.ty.rank();
    // Each lists the places of the batch or the input features, the other features, and the spatial dimensions.
    let [input, kernel, output] = [(); 3].map(|()| g.permutation(rank));
    let sizes = Vec::from_iter(input.iter().map(|&it| x.ty.shape[it]));
    let windows = Vec::from_iter(sizes[2..].iter().map(|&length| Window::random(g, length, false)));
    let mut groups = [1, 1];
    if g.one_in(3) {
        let side = g.choose(&[0, 1, 1]);
        groups[side] = g.choose(&Vec::from_iter(
            (1..=sizes[side].min(6)).filter(|&it| sizes[side].is_multiple_of(it)),
        ));
    }
    let filters = groups[0] * groups[1] * g.between(1..=4);
    let placed = |places: &[usize], first: usize, spatial: Vec<usize>| {
        let mut ty = x.ty.clone();
        places
            .iter()
            .zip([first, filters].into_iter().chain(spatial))
            .for_each(|(&place, size)| ty.shape[place] = size);
        ty
    };
    let weights = g.of_type(&placed(
        &kernel,
        sizes[1] / groups[1],
        windows.iter().map(|it| it.size as usize).collect(),
    ));
    let ty = placed(
        &output,
        sizes[0] / groups[0],
        windows.iter().zip(&sizes[2..]).map(|(it, &length)| it.count(length)).collect(),
    );
    let letters = |places: &[usize], names: [&str; 4]| {
        list((0..rank).filter_map(|at| Some(names[places.iter().position(|&it| it == at)?])))
    };
    let data = ["b", "f", "0", "1"];
    let (input, kernel, output) =
        (letters(&input, data), letters(&kernel, ["i", "o", "0", "1"]), letters(&output, data));
    let properties = list([
        format!(
            "batch_group_count = {} : i64, feature_group_count = {} : i64",
            groups[0], groups[1]
        ),
        format!("dimension_numbers = #stablehlo.conv<[{input}]x[{kernel}]->[{output}]>"),
        format!("window_reversal = array<i1: {}>", list(windows.iter().map(|_| g.one_in(6)))),
        array("lhs_dilation", windows.iter().map(|it| it.base_dilation)),
        array("rhs_dilation", windows.iter().map(|it| it.dilation)),
        placement(&windows),
    ]);
    g.reassociates(ty.element);
    generic(g, "convolution", &[&x, &weights], &properties, &[], &[ty]);
}

fn reduce_window(g: &mut Generator) {
    pool(g, |g, shape| {
        let is_plain = g.one_in(2);
        some_windows(g, shape, is_plain)
    });
}

/// A running total from either end of one dimension.
fn cumulative(g: &mut Generator) {
    pool(g, |g, shape| {
        let (mut windows, dimension) =
            (vec![Window::SINGLE; shape.len()], g.between(0..=shape.len() - 1));
        let size = shape[dimension] as i64;
        windows[dimension] =
            Window { size, padding: g.choose(&[[size - 1, 0], [0, size - 1]]), ..Window::SINGLE };
        windows
    });
}

fn pool(g: &mut Generator, windows: fn(&mut Generator, &[usize]) -> Vec<Window>) {
    let x = g.operand(1..=4, |value| value.ty.shape.iter().all(|&size| size <= 48));
    let (windows, element) = (windows(g, &x.ty.shape), x.ty.element);
    let (name, neutral) = combiner(g, element);
    let init = constant(g, &scalar(element), neutral);
    let properties = list([
        array("window_dimensions", windows.iter().map(|it| it.size)),
        array("base_dilations", windows.iter().map(|it| it.base_dilation)),
        array("window_dilations", windows.iter().map(|it| it.dilation)),
        placement(&windows),
    ]);
    let ty = x.ty.shaped(windows.iter().zip(&x.ty.shape).map(|(it, &length)| it.count(length)));
    generic(g, "reduce_window", &[&x, &init], &properties, &[reducer(name, element)], &[ty]);
}

fn select_and_scatter(g: &mut Generator) {
    let x = g.operand(1..=4, |value| value.is_exact);
    let (windows, element) = (some_windows(g, &x.ty.shape, true), x.ty.element);
    let source = g.of_type(
        &x.ty.shaped(windows.iter().zip(&x.ty.shape).map(|(it, &length)| it.count(length))),
    );
    let (ty, direction) = (scalar(element), g.choose(&["GE", "GE", "LT"]));
    let zero = constant(g, &ty, &element.literal(0));
    let select = format!(
        "{{\n^bb0(%p: {ty}, %q: {ty}):
  %keeps = stablehlo.compare {direction}, %p, %q : ({ty}, {ty}) -> tensor<i1>
  stablehlo.return %keeps : tensor<i1>\n}}"
    );
    let properties =
        list([array("window_dimensions", windows.iter().map(|it| it.size)), placement(&windows)]);
    g.reassociates(element);
    generic(
        g,
        "select_and_scatter",
        &[&x, &source, &zero],
        &properties,
        &[select, reducer("add", element)],
        std::slice::from_ref(&x.ty),
    );
}
