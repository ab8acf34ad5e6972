//! Slices, insertions, pads and concatenations on shards, in any dialect. An operand that is shifted
//! along a split dimension arrives already shifted.

use shardwright_ir::views::Slice;
use shardwright_ir::{Builder, DYNAMIC, IntPredicate, Key, Mixed, OpKind, Shape, TypeId, ValueId};
use shardwright_sharding::{Access, Dim};
use smallvec::SmallVec;

use super::{Local, Operands};
use crate::emit::{Emitter, IndexMap, Shorthands, Sizes, axes_of};

/// The offsets, sizes and strides of a slice, with values as the new code knows them.
fn lists(local: &mut Local, slice: &Slice) -> [Sizes; 3] {
    [&slice.offsets, &slice.sizes, &slice.strides]
        .map(|list| list.iter().map(|&entry| local.mixed(entry)).collect())
}

pub(super) fn extract(local: &mut Local, slice: &Slice) -> ValueId {
    let [mut offsets, mut sizes, mut strides] = lists(local, slice);
    let (mut source, mut conditions) = (local.operands[0], SmallVec::<[ValueId; 2]>::new());
    let lookups = local.reduced_dims(0);
    for dim in 0..sizes.len() {
        let (is_split, splits) =
            (local.is_split(0, dim), local.layouts[0].splits.of(Dim::new(dim)));
        if lookups.contains(&dim) {
            let (holds, index) = local.dim_map(0, dim).local(local.out, offsets[dim]);
            conditions.push(holds);
            offsets[dim] = Mixed::Dynamic(index);
            continue;
        }
        if is_split {
            offsets[dim] = Mixed::Static(0);
            // The shard of a single row may have padding, which a stride would skip past.
            if sizes[dim] == Mixed::Static(1) {
                strides[dim] = Mixed::Static(1);
            }
        }
        sizes[dim] = match (local.access(0, dim), sizes[dim]) {
            (Access::Window { factor, .. }, size) => {
                local.out.local_size(local.option.splits.of(factor), size)
            }
            (_, size @ Mixed::Dynamic(_)) if is_split => {
                let len = local.out.local_size(splits, size);
                source = local.out.realign(source, dim, &axes_of(splits), len);
                len
            }
            (_, size) if is_split || size == Mixed::Static(DYNAMIC) => {
                let held = local.out.size(source, dim);
                local.out.sub(held, offsets[dim])
            }
            (_, size) => size,
        };
    }
    // A `tosa.slice` may call a size dynamic that its shard knows.
    let ty = local.result_types[0];
    let kept = slice.part_dims(local.body).unwrap_or_default();
    let shape: Shape =
        kept.iter().zip(&sizes).filter(|it| it.0.is_some()).map(|it| it.1.or_marker()).collect();
    let sliced = local.out.table_mut().with_shape(ty, &shape);
    let part = local.out.slice_op(
        OpKind::TensorExtractSlice,
        &[source],
        [&offsets, &sizes, &strides],
        sliced,
    );
    let part = local.out.cast(part, ty);

    let Some(combiner) = local.rule.results()[0].combiner.filter(|_| !conditions.is_empty()) else {
        return part;
    };
    let holds = local.out.all(&conditions);
    local.out.or_neutral(holds, part, combiner)
}

pub(super) fn insert(local: &mut Local, slice: &Slice) -> Option<ValueId> {
    let kept = slice.part_dims(local.body)?;
    let [mut offsets, mut sizes, strides] = lists(local, slice);
    let (mut part, whole) = (local.operands[0], local.operands[1]);
    let is_aligned = |local: &Local, dim: usize| {
        local.is_split(1, dim) && kept[dim].is_some_and(|own| local.access(0, own) != Access::Whole)
    };
    let is_covered = |local: &Local, dim: usize| {
        sizes[dim] == Mixed::Static(local.shape(1)[dim]) && is_aligned(local, dim)
    };
    if (0..kept.len()).all(|dim| !local.is_split(1, dim) || is_covered(local, dim)) {
        for dim in
            (0..kept.len()).filter(|&dim| !local.layouts[1].splits.of(Dim::new(dim)).is_empty())
        {
            (offsets[dim], sizes[dim]) = (Mixed::Static(0), local.out.size(whole, dim));
        }
        return Some(local.out.slice_op(
            OpKind::TensorInsertSlice,
            &[part, whole],
            [&offsets, &sizes, &strides],
            local.result_types[0],
        ));
    }

    let aligned: SmallVec<[bool; 5]> = (0..kept.len()).map(|dim| is_aligned(local, dim)).collect();
    for (dim, own) in kept
        .iter()
        .enumerate()
        .filter(|&(dim, _)| aligned[dim] && local.shape(1)[dim] == DYNAMIC)
        .collect::<Vec<_>>()
    {
        let len = local.out.size(whole, dim);
        part = local.out.realign(
            part,
            (*own)?,
            &axes_of(local.layouts[1].splits.of(Dim::new(dim))),
            len,
        );
    }
    let maps: SmallVec<[IndexMap; 5]> = (0..kept.len()).map(|dim| local.dim_map(1, dim)).collect();
    let spaced = |dim: usize| {
        let own = kept[dim]
            .filter(|&own| aligned[dim] && matches!(local.access(0, own), Access::Spaced { .. }))?;
        Some(local.dim_map(0, own))
    };
    let spaced: SmallVec<[Option<IndexMap>; 5]> = (0..kept.len()).map(spaced).collect();
    let element = local.out.table().element(local.result_types[0]);
    Some(local.out.pointwise(&[whole], element, |out, old| {
        let (mut operands, mut conditions) =
            (Operands::from_slice(&[part]), SmallVec::<[ValueId; 5]>::new());
        for (dim, map) in maps.iter().enumerate() {
            let own = out.loop_index(dim);
            let global = Mixed::Dynamic(map.global(out, own));
            let distance = out.sub(global, offsets[dim]);
            let [index, rest] = [OpKind::ArithDivui, OpKind::ArithRemui]
                .map(|kind| out.index_op(kind, distance, strides[dim]));
            conditions.push(out.test(IntPredicate::Ult, index, sizes[dim]));
            if rest != Mixed::Static(0) {
                conditions.push(out.test(IntPredicate::Eq, rest, Mixed::Static(0)));
            }
            operands.extend(kept[dim].map(|_| match &spaced[dim] {
                Some(map) => map.local(out, index).1,
                None if aligned[dim] => own,
                None => out.materialize(index),
            }));
        }
        let is_inside = out.all(&conditions);
        let chosen = |out: &mut Builder, is_inside| {
            [if is_inside {
                out.value_op(OpKind::TensorExtract, &operands, element, &[])
            } else {
                old[0]
            }]
        };
        out.if_else(is_inside, chosen).get(0).unwrap_or(old[0])
    }))
}

/// `None` unless a padded dimension is split.
pub(super) fn pad(
    local: &mut Local,
    [mut low, mut high]: [Sizes; 2],
    filler: impl FnOnce(&mut Local) -> ValueId,
) -> Option<ValueId> {
    let is_shifted = |&dim: &usize| {
        local.is_split(0, dim) && matches!(local.access(0, dim), Access::Window { .. })
    };
    let shifted: SmallVec<[usize; 3]> = (0..low.len()).filter(is_shifted).collect();
    shifted.first()?;
    let (filler, whole) = (filler(local), (local.shape(0), local.layouts[0]));
    let masked =
        local.out.mask_padding(local.operands[0], whole, shifted.iter().copied(), |_| filler);
    for dim in 0..low.len() {
        [low[dim], high[dim]] = [low[dim], high[dim]]
            .map(|len| if shifted.contains(&dim) { Mixed::Static(0) } else { local.mixed(len) });
    }
    let is_done = low.iter().chain(&high).all(|&len| len == Mixed::Static(0));
    Some(if is_done { masked } else { write_pad(local.out, masked, [&low, &high], filler) })
}

fn write_pad(
    out: &mut Emitter,
    source: ValueId,
    [low, high]: [&Sizes; 2],
    filler: ValueId,
) -> ValueId {
    let size = |(dim, &size): (usize, &i64)| {
        Some(
            Some(size).filter(|&size| size != DYNAMIC)?
                + low[dim].constant()?
                + high[dim].constant()?,
        )
    };
    let shape: Shape =
        out.shape(source).iter().enumerate().map(|entry| size(entry).unwrap_or(DYNAMIC)).collect();
    let [lows, highs] =
        [low, high].map(|list| list.iter().filter_map(|len| len.value()).collect::<Operands>());
    let attrs = [
        out.static_list(Key::STATIC_LOW, low),
        out.static_list(Key::STATIC_HIGH, high),
        out.operand_groups(&[1, lows.len() as i64, highs.len() as i64]),
    ];
    let (attrs, ty) = (out.table_mut().dictionary(&attrs), out.ty(source));
    let ty = out.table_mut().with_shape(ty, &shape);
    out.open_block();
    shape.iter().for_each(|_| _ = out.add_argument(TypeId::INDEX));
    out.terminator(OpKind::TensorYield, &[filler]);
    let region = out.close_region();
    let pad = out.op(
        OpKind::TensorPad,
        &[&[source][..], &lows, &highs].concat(),
        &[ty],
        attrs,
        &[region],
    );
    out.result(pad)
}

/// `None` unless `axis` is split.
pub(super) fn concat(local: &mut Local, axis: i64) -> Option<ValueId> {
    let axis = usize::try_from(axis).ok().filter(|&axis| local.is_split(0, axis))?;
    // The first operand starts where the result does.
    let map = local.dim_map(0, axis);
    let lens: SmallVec<[i64; 4]> =
        (0..local.operands.len()).map(|port| local.shape(port)[axis]).collect();
    let element = local.out.table().element(local.result_types[0]);
    Some(local.out.pointwise(local.operands, element, |out, elements| {
        let own = out.loop_index(axis);
        let global = Mixed::Dynamic(map.global(out, own));
        let (mut chosen, mut start) = (elements[0], 0);
        for (&element, len) in elements[1..lens.len()].iter().zip(&lens) {
            start += len;
            let is_before = out.test(IntPredicate::Ult, global, Mixed::Static(start));
            chosen = out.select(is_before, chosen, element);
        }
        chosen
    }))
}
