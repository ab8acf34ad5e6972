//! `gather` and `scatter`. A scatter is read as the gather of its updates from its inputs.

use shardwright_emit::Held;
use shardwright_emit::stablehlo::{Hlo, index_type};
use shardwright_ir::stablehlo::{ComparisonDirection, GatherDimensions, ScatterDimensions};
use shardwright_ir::{AttrId, Key, OpKind, Scalar, Shape, ValueId};
use shardwright_sharding::{
    Access, Axes, Combiner, Dim, FactorInfo, FactorKind, TensorSize, Tilings,
};

use super::combiners;
use super::moves::{is_run, run_mask};
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::local::{Local, Results};
use crate::movement::shifted;

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    Some(match kind {
        OpKind::StablehloGather => Entry::new(gather, "The indices, and each dimension of which it takes all or one index. Computed positions need only halos.").local(local_gather),
        OpKind::StablehloScatter => Entry::new(scatter, "Each dimension of which it writes all, one index or a run at a constant place, and the indices if they are computed or updates combine.").locals(local_scatter),
        _ => return None,
    })
}

/// How the table, the indices and the slices are indexed.
struct Accesses {
    table: Vec<Access>,
    indices: Vec<Access>,
    slices: Vec<Access>,
}

/// The size of a slice in each dimension of a table of this rank, if all slices together have `shape`.
fn slice_sizes(dims: &GatherDimensions, rank: usize, shape: &[i64]) -> Shape {
    let mut sizes = Shape::from_elem(1, rank);
    dims.sliced_dims(rank)
        .into_iter()
        .zip(&dims.offset_dims)
        .for_each(|(dim, &own)| sizes[dim] = shape[own]);
    sizes
}

/// `listed` is the kind of a factor that lists indices, and `indexed` that of one that they select from.
fn accesses(
    rule: &mut RuleBuilder,
    dims: &GatherDimensions,
    shapes: [&[i64]; 3],
    [listed, indexed]: [FactorKind; 2],
) -> Accesses {
    let [mut table, mut indices, mut slices] = shapes.map(|shape| vec![Access::Whole; shape.len()]);
    for (of_slices, of_indices) in dims.batch_dims(slices.len()) {
        let batching = dims.start_indices_batching_dims.iter().position(|&dim| dim == of_indices);
        let access = rule.factor(batching.map_or(listed, |_| FactorKind::Parallel)).into();
        (slices[of_slices], indices[of_indices]) = (access, access);
        batching.inspect(|&number| table[dims.operand_batching_dims[number]] = access);
    }
    let is_scatter = rule.body.kind(rule.op) == OpKind::StablehloScatter;
    for (dim, &of_slices) in dims.sliced_dims(table.len()).into_iter().zip(&dims.offset_dims) {
        // A gather clamps the start of a slice that spans a dimension, and a scatter does not.
        if shapes[0][dim] == shapes[2][of_slices]
            && !(is_scatter && dims.start_index_map.contains(&dim))
        {
            let access = rule.factor(FactorKind::Parallel).into();
            (table[dim], slices[of_slices]) = (access, access);
        }
    }
    let sizes = slice_sizes(dims, table.len(), shapes[2]);
    let port = if is_scatter { rule.operands().len() / 2 } else { 1 };
    let formula = rule.facts.formula(rule.body, rule.operands()[port]);
    for (component, &dim) in (0..).zip(&dims.start_index_map) {
        let size = shapes[0][dim];
        if sizes[dim] != 1 || size <= 1 {
            continue;
        }
        let formula = formula.as_ref().and_then(|it| it.at(dims.index_vector_dim, component));
        let computed = indices.iter().enumerate().find_map(|(along, access)| {
            let factor = access
                .factor()
                .filter(|&it| table.iter().all(|other| other.factor() != Some(it)))?;
            if !is_scatter {
                return rule.listed(
                    factor,
                    formula.as_ref()?.spans(shapes[1], along, [0, size - 1])?,
                    size,
                );
            }
            // Each device must have all the updates of its own rows, and no others.
            let spans = formula.as_ref()?.spans(shapes[1], along, [-1, size])?;
            let is_own = shapes[1][along] >= size && spans.is_proportional(size);
            let access = is_own.then(|| rule.listed(factor, spans, size))??;
            *rule.info(factor) = FactorInfo {
                exact: access != factor.into(),
                ..FactorInfo::new(FactorKind::Parallel)
            };
            Some(access)
        });
        table[dim] = computed.unwrap_or_else(|| rule.factor(indexed).into());
    }
    Accesses { table, indices, slices }
}

fn gather(rule: &mut RuleBuilder) -> Option<()> {
    let (dims, lookup) = (GatherDimensions::of(rule.body, rule.op)?, combiners::of_lookup(rule));
    let indexed = lookup.map_or(FactorKind::Fixed, |_| FactorKind::Reduction);
    let shapes = [rule.shape(0), rule.shape(1), rule.result_shape()];
    let Accesses { table, indices, slices } =
        accesses(rule, dims, shapes, [FactorKind::Parallel, indexed]);
    // If its table came from several devices by a lookup, no single one would have all of a matrix.
    let has_rows = rule.facts.of(rule.body.result(rule.op)).is_some_and(|fact| fact.rows.is_some());
    rule.operand(0, table).operand(1, indices).result(0, slices);
    rule.linear(has_rows.then_some(Combiner::Sum), [0]);
    if rule.has_listed() {
        rule.tilings(Tilings::Windows);
    }
    lookup.inspect(|&combiner| _ = rule.combine(0, combiner, None));
    Some(())
}

/// The indices at port `port` for this device's shard of the table, and whether it has each slice. `None` if no
/// dimension that they select from is split. Each index is first brought into its `range`.
fn own_indices(
    local: &mut Local,
    dims: &GatherDimensions,
    port: usize,
    sizes: &[i64],
    range: fn(i64, i64) -> [i64; 2],
) -> Option<(ValueId, Option<ValueId>)> {
    let (Held { shape, layout, .. }, indices, vector) =
        (local.held(0), local.operands[port], dims.index_vector_dim);
    let is_lookup = |dim: usize| {
        sizes[dim] == 1 && shape[dim] > 1 && !layout.splits.of(Dim::new(dim)).is_empty()
    };
    dims.start_index_map.iter().any(|&dim| is_lookup(dim)).then_some(())?;
    let (listed, own) = (&local.rule.ports[port].dims, &local.rule.ports[0].dims);
    let (mut out, largest) = (Hlo(local.out), shape.iter().copied().max()?);
    let (mut components, mut holds) = (Vec::new(), None);
    let has_vector = vector < out.shape(indices).len();
    for (number, &dim) in (0..).zip(&dims.start_index_map) {
        let index = if has_vector { out.rows(indices, vector, number, 1) } else { indices };
        let mut index = out.clamped(index, range(shape[dim], sizes[dim]), largest);
        if let Some(along) = listed.iter().position(|&it| it == own[dim]).filter(|_| is_lookup(dim))
        {
            // It counts along that dimension, in the padding too.
            let shape = out.dims(index);
            let positions = out.iota(shape[along], index_type(largest));
            index = out.broadcast(positions, &shape, &[along]);
        } else if is_lookup(dim) {
            let [is_own, own] = out.locate(layout, Dim::new(dim), shape[dim], index);
            holds =
                Some(holds.map_or(is_own, |holds| out.binary(OpKind::StablehloAnd, holds, is_own)));
            let outside = out.like(own, -1);
            index = out.select((is_own, &[]), own, outside);
        }
        components.push(index);
    }
    let mut listed = out.dims(indices);
    if has_vector {
        listed.remove(vector);
    }
    Some((out.concatenate(&components, vector), holds.map(|holds| out.reshape(holds, &listed))))
}

/// The op's attributes without what they promise of the indices, which padding and masks would break.
fn without_promises(local: &mut Local, more: &[(Key, AttrId)]) -> AttrId {
    let table = local.out.table_mut();
    let attrs =
        table.without(local.body[local.op].attrs, &[Key::INDICES_ARE_SORTED, Key::UNIQUE_INDICES]);
    table.updated(attrs, more)
}

fn local_gather(local: &mut Local) -> Option<ValueId> {
    let (dims, rank) = (GatherDimensions::of(local.body, local.op)?, local.shape(0).len());
    let mut sizes = Shape::from_slice(local.body.array_attr(local.op, Key::SLICE_SIZES));
    let own = own_indices(local, dims, 1, &sizes, |size, len| [0, size - len]);
    let shape = TensorSize::of(local.out.table(), local.result_types[0]).shape;
    dims.sliced_dims(rank)
        .into_iter()
        .zip(&dims.offset_dims)
        .for_each(|(dim, &own)| sizes[dim] = shape[own]);
    let sizes = local.out.array_entry(Key::SLICE_SIZES, &sizes);
    let attrs = without_promises(local, &[sizes]);
    let found =
        local.copy_with(&[local.operands[0], own.map_or(local.operands[1], |own| own.0)], attrs)[0];
    let Some((_, Some(holds))) = own.filter(|_| !local.reduced_dims(0).is_empty()) else {
        return Some(found);
    };
    let (along, mut out) =
        (Vec::from_iter(dims.batch_dims(shape.len()).map(|pair| pair.0)), Hlo(local.out));
    let nothing = out.zero(found);
    Some(out.select((holds, &along), found, nothing))
}

fn scatter(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op, count) = (rule.body, rule.op, rule.operands().len() / 2);
    let dims = ScatterDimensions::of(body, op)?.as_gather();
    let combiner =
        combiners::of_scatter(body, op, rule.facts.splat(body, rule.operands()[0]) == Some(0));
    // A narrow float is rounded after each update, so another order would change more than its last bits.
    let is_wide =
        matches!(body.table().scalar(body.ty(body.result(op))), Some(Scalar::F32 | Scalar::F64));
    let adds_floats = is_wide && combiners::of_scatter(body, op, true).is_some();
    let listed =
        if combiner.is_some() || adds_floats { FactorKind::Reduction } else { FactorKind::Fixed };
    let shapes = [rule.shape(0), rule.shape(count), rule.shape(count + 1)];
    let Accesses { mut table, indices, mut slices } =
        accesses(rule, &dims, shapes, [listed, FactorKind::Parallel]);
    if let Some(starts) = constant_starts(rule, &dims, shapes) {
        for (dim, &own) in dims.sliced_dims(table.len()).into_iter().zip(&dims.offset_dims) {
            if table[dim] == Access::Whole && is_run(shapes[2][own], shapes[0][dim]) {
                let factor = rule.factor(FactorKind::Parallel);
                (table[dim], slices[own]) = (factor.into(), shifted(factor, starts[dim]));
            }
        }
    }
    rule.operand(count, indices);
    for port in 0..count {
        rule.operand(port, table.iter().copied()).result(port, table.iter().copied());
        rule.operand(count + 1 + port, slices.iter().copied());
    }
    if let Some(combiner) = combiner {
        let counted = (!rule.is_neutral(0, combiner)).then_some(0);
        rule.combine(0, combiner, Some(0)).linear(Some(combiner), counted.into_iter().chain([2]));
    }
    Some(())
}

/// Where a scatter of one slice starts in each dimension, if that is known and the slice fits there.
fn constant_starts(
    rule: &RuleBuilder,
    dims: &GatherDimensions,
    shapes: [&[i64]; 3],
) -> Option<Shape> {
    (dims.offset_dims.len() == shapes[2].len() && rule.operands().len() == 3).then_some(())?;
    let (indices, lens) = (rule.operands()[1], slice_sizes(dims, shapes[0].len(), shapes[2]));
    let mut starts = Shape::from_elem(0, lens.len());
    for (component, &dim) in (0..).zip(&dims.start_index_map) {
        let most = shapes[0][dim] - lens[dim];
        let computed = || {
            rule.facts
                .formula(rule.body, indices)?
                .at(dims.index_vector_dim, component)?
                .constant(shapes[1], most)
        };
        let equal = rule.facts.int(rule.body, indices).filter(|it| (0..=most).contains(it));
        starts[dim] = equal.or_else(computed)?;
    }
    Some(starts)
}

/// An index that this device lacks becomes one outside the shard, whose update is dropped.
fn local_scatter(local: &mut Local) -> Option<Results> {
    let (dims, count) =
        (ScatterDimensions::of(local.body, local.op)?.as_gather(), local.result_types.len());
    let sizes = slice_sizes(&dims, local.shape(0).len(), local.shape(count + 1));
    let mut operands = local.own_operands().to_vec();
    if let Some((indices, _)) = own_indices(local, &dims, count, &sizes, |size, len| [-len, size]) {
        operands[count] = indices;
    }
    let (input, combiner) = (operands[0], local.rule.results()[0].combiner);
    let axes: Axes = local.rule.reduced_axes(local.option).collect();
    let adds_apart = combiner.is_none() && !axes.is_empty();
    if let Some(combiner) = combiner.or(adds_apart.then_some(Combiner::Sum)) {
        let (held, listed, mut out) = (local.held(2), local.reduced_dims(2), Hlo(local.out));
        operands[2] = out.masked(held, listed, |out| out.neutral(held.shard, combiner));
        if adds_apart {
            let nothing = out.neutral(input, combiner);
            operands[0] = out.fill(nothing, &out.dims(input));
        }
    }
    let sliced = dims.sliced_dims(sizes.len()).into_iter().zip(&dims.offset_dims);
    let mut masks = Vec::new();
    for (dim, &own) in sliced {
        let Some(mask) = run_mask(local, dim, (count + 1, own)) else { continue };
        masks.push((dim, mask));
        // The update arrives shifted into place.
        if let Some(component) = dims.start_index_map.iter().position(|&it| it == dim) {
            let (mut out, indices) = (Hlo(local.out), operands[count]);
            let (zero, len) = (out.like(indices, 0), dims.start_index_map.len());
            let components = out.iota(len as i64, index_type(len as i64));
            let chosen = out.like(components, component as i64);
            let is_chosen = out.compare(ComparisonDirection::Eq, components, chosen);
            operands[count] =
                if len == 1 { zero } else { out.select((is_chosen, &[0]), zero, indices) };
        }
    }
    let attrs = without_promises(local, &[]);
    let mut results = local.copy_with(&operands, attrs);
    for (dim, mask) in masks {
        results[0] = Hlo(local.out).select((mask, &[dim]), results[0], operands[0]);
    }
    if adds_apart {
        results[0] = combiners::add_parts(&mut Hlo(local.out), input, results[0], &axes);
    }
    Some(results)
}
