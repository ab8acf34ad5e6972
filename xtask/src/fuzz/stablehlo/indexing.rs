//! Ops that read or write where indices say, which may be out of bounds.

use super::{I32, array, combiner, constant, emit, generic, indices, reducer, scalar};
use crate::fuzz::generator::{Generator, Writer};
use crate::fuzz::program::{Type, Value};

pub(super) const OPS: &[Writer] =
    &[dynamic_slice, dynamic_update_slice, gather, gather, scatter, scatter];

/// The type of a random slice of `whole`, and where it starts.
fn random_slice(g: &mut Generator, whole: &Type) -> (Type, Vec<Value>) {
    let part = whole.shaped(whole.shape.iter().map(|&size| {
        let any = g.between(1..=size);
        g.choose(&[size, size, 1, any])
    }));
    let start = |&size: &usize| match g.between(0..=size) {
        start if g.one_in(2) => constant(g, &scalar(I32), &start.to_string()),
        _ => indices(g, Vec::new(), size),
    };
    (part, whole.shape.iter().map(start).collect())
}

fn dynamic_slice(g: &mut Generator) {
    let x = g.any(1..=4);
    let (ty, starts) = random_slice(g, &x.ty);
    emit(
        g,
        "dynamic_slice",
        &Vec::from_iter([&x].into_iter().chain(&starts)),
        &format!(", sizes = {:?}", ty.shape),
        &ty,
    );
}

fn dynamic_update_slice(g: &mut Generator) {
    let x = g.any(1..=4);
    let (ty, starts) = random_slice(g, &x.ty);
    let part = g.of_type(&ty);
    emit(
        g,
        "dynamic_update_slice",
        &Vec::from_iter([&x, &part].into_iter().chain(&starts)),
        "",
        &x.ty,
    );
}

/// Random slices of a tensor, as a gather and a scatter both describe them.
struct Slices {
    indices: Value,
    /// The size of a slice in each dimension of the tensor.
    sizes: Vec<usize>,
    /// The type of all slices together.
    ty: Type,
    /// The lists of the dimension numbers, in the order of their fields.
    lists: [Vec<usize>; 5],
    vector_dimension: usize,
}

impl Slices {
    fn random(g: &mut Generator, whole: &Type) -> Slices {
        let order = g.permutation(whole.rank());
        let (indexed, rest) = order.split_at(g.choose(&[1, 1, 2]).min(whole.rank()));
        let batching = Vec::from_iter(rest.first().copied().filter(|_| g.one_in(3)));
        let size = |(at, &size): (usize, &usize)| match g.between(1..=size) {
            _ if batching.contains(&at) => 1,
            any if g.one_in(4) => any,
            _ if indexed.contains(&at) => 1,
            _ => size,
        };
        let sizes = Vec::from_iter(whole.shape.iter().enumerate().map(size));
        let all = || (0..whole.rank()).filter(|at| !batching.contains(at));
        let (collapsed, kept): (Vec<_>, Vec<_>) =
            all().partition(|&at| sizes[at] == 1 && !g.one_in(4));

        let mut batch = Vec::from_iter((0..g.choose(&[0, 1, 1, 1, 2])).map(|_| g.size().min(6)));
        let paired = g.between(0..=batch.len());
        batch.splice(paired..paired, batching.iter().map(|&at| whole.shape[at]));
        let (mut shape, vector_dimension) =
            (batch.clone(), if g.one_in(4) { g.between(0..=batch.len()) } else { batch.len() });
        if indexed.len() > 1 || vector_dimension < batch.len() || g.one_in(2) {
            shape.insert(vector_dimension, indexed.len());
        }
        let paired =
            batching.iter().map(|_| paired + usize::from(paired >= vector_dimension)).collect();

        let rank = batch.len() + kept.len();
        let mut offsets = if g.one_in(2) { g.permutation(rank) } else { (0..rank).collect() }
            .split_off(batch.len());
        offsets.sort_unstable();
        offsets.iter().zip(&kept).for_each(|(&offset, &at)| batch.insert(offset, sizes[at]));
        let (indices, ty) = (indices(g, shape, whole.shape[indexed[0]]), whole.shaped(batch));
        Slices {
            indices,
            sizes,
            ty,
            lists: [offsets, collapsed, batching, paired, indexed.into()],
            vector_dimension,
        }
    }

    fn numbers(&self, fields: [&str; 5]) -> String {
        let lists = fields.iter().zip(&self.lists).filter(|it| !it.1.is_empty());
        let lists: String = lists.map(|(field, list)| format!("{field} = {list:?}, ")).collect();
        format!("<{lists}index_vector_dim = {}>", self.vector_dimension)
    }
}

fn gather(g: &mut Generator) {
    let x = g.any(1..=3);
    let slices = Slices::random(g, &x.ty);
    let numbers = slices.numbers([
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    ]);
    let properties = format!(
        "dimension_numbers = #stablehlo.gather{numbers}, {}",
        array("slice_sizes", &slices.sizes)
    );
    generic(
        g,
        "gather",
        &[&x, &slices.indices],
        &properties,
        &[],
        std::slice::from_ref(&slices.ty),
    );
}

fn scatter(g: &mut Generator) {
    let x = g.any(1..=3);
    let (slices, element) = (Slices::random(g, &x.ty), x.ty.element);
    let (updates, (name, _)) = (g.of_type(&slices.ty), combiner(g, element));
    let numbers = slices.numbers([
        "update_window_dims",
        "inserted_window_dims",
        "input_batching_dims",
        "scatter_indices_batching_dims",
        "scatter_dims_to_operand_dims",
    ]);
    // Only one slice may overwrite, because the order of several is open.
    let is_alone = slices.lists[0].len() + slices.lists[2].len() == slices.ty.rank();
    let region = reducer(name, element).replace(
        "return %next",
        if is_alone && g.one_in(2) { "return %q" } else { "return %next" },
    );
    let target = if g.one_in(3) { constant(g, &x.ty, &element.literal(0)) } else { x.clone() };
    let properties = format!("scatter_dimension_numbers = #stablehlo.scatter{numbers}");
    generic(
        g,
        "scatter",
        &[&target, &slices.indices, &updates],
        &properties,
        &[region],
        std::slice::from_ref(&x.ty),
    );
}
