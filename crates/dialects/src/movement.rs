//! Slices, insertions, pads and concatenations, in any dialect. Along a dimension that they shift, an
//! operand is a window of one element.

use shardwright_emit::shard::{IndexMap, Shorthands};
use shardwright_emit::{Emitter, Sizes, axes_of};
use shardwright_ir::views::Slice;
use shardwright_ir::{Builder, DYNAMIC, IntPredicate, Key, Mixed, OpKind, Shape, TypeId, ValueId};
use shardwright_sharding::{Access, Combiner, Dim, Factor, FactorKind, Tiling, Tilings};
use smallvec::SmallVec;

use crate::builder::RuleBuilder;
use crate::local::{Local, Operands};

pub(crate) const SUMMARY: &str =
    "Every dimension. Along one that it shifts, only the elements that change device are sent.";

/// `part[i] = whole[offset + stride * i]`, where `whole` is operand 0.
pub(crate) fn extract(rule: &mut RuleBuilder, slice: &Slice) -> Option<()> {
    extract_by(rule, slice, rule.combiner(0, Combiner::Sum))
}

/// The same, where the one device that has a row shares it by the combiner `sum`.
pub(crate) fn extract_by(
    rule: &mut RuleBuilder,
    slice: &Slice,
    sum: Option<Combiner>,
) -> Option<()> {
    let (whole, factors) = (rule.body.shape(slice.whole), rule.result_factors());
    let (mut accesses, mut lookups) = (SmallVec::<[Access; 5]>::new(), 0);
    for (dim, kept) in slice.part_dims(rule.body)?.into_iter().enumerate() {
        let factor = kept.map(|kept| factors[kept]);
        let access = match (factor, slice.offsets[dim], slice.sizes[dim], slice.strides[dim]) {
            (Some(factor), ..) if takes_all(rule, slice, dim, factor) => factor.into(),
            (Some(position), Mixed::Static(offset), Mixed::Static(1), _)
                if whole[dim] > 1 && sum.is_some() =>
            {
                let sum = rule.sized_factor(FactorKind::Reduction, whole[dim]);
                accesses.push(Access::Row { sum, position, offset });
                continue;
            }
            // At most one device has the row, and the others add nothing to it.
            (_, _, Mixed::Static(0 | 1), _) if whole[dim] != 1 && sum.is_some() => {
                lookups += 1;
                rule.reduction().into()
            }
            (
                Some(factor),
                Mixed::Static(offset),
                Mixed::Static(2..),
                Mixed::Static(stride @ 1..),
            ) => Access::Window { factor, stride, offset, extent: 1 },
            _ => Access::Whole,
        };
        if let Some(factor) = factor.filter(|&factor| access.factor() != Some(factor)) {
            rule.info(factor).kind = FactorKind::Fixed;
        }
        accesses.push(access);
    }
    if let Some(sum) = sum {
        rule.combine(0, sum, None);
    }
    rule.operand(0, accesses).linear(None, [0]).tilings(Tilings::Windows);
    // Pieces lie on two factors of one kind, and a lookup does not ignore its positions.
    if lookups < 2 {
        rule.takes_pieces();
    }
    Some(())
}

/// The result is operand 1, with operand 0 in the place of the slice.
pub(crate) fn insert(rule: &mut RuleBuilder, slice: &Slice) -> Option<()> {
    let factors = rule.result_factors();
    let mut accesses = SmallVec::<[Access; 5]>::new();
    for (dim, _) in
        slice.part_dims(rule.body)?.into_iter().enumerate().filter(|entry| entry.1.is_some())
    {
        accesses.push(match (slice.offsets[dim], slice.sizes[dim], slice.strides[dim]) {
            _ if takes_all(rule, slice, dim, factors[dim]) => factors[dim].into(),
            (Mixed::Static(offset), Mixed::Static(2..), Mixed::Static(1))
                if rule.result_shape()[dim] != DYNAMIC =>
            {
                shifted(factors[dim], offset)
            }
            (Mixed::Static(offset), Mixed::Static(2..), Mixed::Static(stride @ 2..))
                if rule.result_shape()[dim] != DYNAMIC =>
            {
                Access::Spaced { factor: factors[dim], stride, offset, extent: 1 }
            }
            _ => Access::Whole,
        });
    }
    rule.operand(0, accesses).operand(1, factors).linear(None, [0, 1]).tilings(Tilings::Windows);
    Some(())
}

/// Whether the slice takes all of `dim`. A dynamic size may turn out smaller, and the lowering then
/// moves the borders at run time.
fn takes_all(rule: &mut RuleBuilder, slice: &Slice, dim: usize, factor: Factor) -> bool {
    let size = rule.body.shape(slice.whole)[dim];
    let starts_at_zero = size != DYNAMIC || slice.offsets[dim] == Mixed::Static(0);
    rule.info(factor).contiguous |= size == DYNAMIC;
    slice.sizes[dim].or_marker() == size && slice.strides[dim] == Mixed::Static(1) && starts_at_zero
}

/// Operand 0, with `low` and `high` more elements in each dimension.
pub(crate) fn pad(
    rule: &mut RuleBuilder,
    low: &[Mixed],
    high: &[Mixed],
    is_zero: bool,
) -> Option<()> {
    let (factors, source) = (rule.result_factors(), rule.shape(0));
    let mut accesses = SmallVec::<[Access; 5]>::new();
    for (dim, &factor) in factors.iter().enumerate() {
        let sides = (*low.get(dim)?, *high.get(dim)?);
        // TOSA's padding is a value, which the verifier has not compared with the types.
        if let (Mixed::Static(low), Mixed::Static(high), size @ 0..) =
            (sides.0, sides.1, source[dim])
        {
            let padded = size.checked_add(low)?.checked_add(high)?;
            [padded, DYNAMIC].contains(&rule.result_shape()[dim]).then_some(())?;
        }
        accesses.push(match sides {
            (Mixed::Static(0), Mixed::Static(0)) => factor.into(),
            (Mixed::Static(low @ 0..), Mixed::Static(0..)) if source[dim] != DYNAMIC => {
                shifted(factor, low)
            }
            _ => {
                rule.info(factor).kind = FactorKind::Fixed;
                Access::Whole
            }
        });
    }
    rule.operand(0, accesses).tilings(Tilings::Windows).takes_pieces();
    if is_zero {
        rule.linear(Some(Combiner::Sum), [0]);
    }
    Some(())
}

/// The operands, one after the other along `axis`.
pub(crate) fn concat(rule: &mut RuleBuilder, axis: i64) -> Option<()> {
    join(rule, axis)?;
    rule.linear(None, 0..rule.operands().len());
    Some(())
}

/// The same, for operands that are never partial.
pub(crate) fn join(rule: &mut RuleBuilder, axis: i64) -> Option<()> {
    let (factors, axis) = (rule.result_factors(), usize::try_from(axis).ok()?);
    let mut start = Some(0);
    for (port, &operand) in rule.operands().iter().enumerate() {
        let len = *rule.body.shape(operand).get(axis)?;
        let along = start.filter(|_| len != 0).map(|start| shifted(factors[axis], start));
        let along = along.unwrap_or(Access::Whole);
        rule.operand(
            port,
            factors
                .iter()
                .enumerate()
                .map(|(dim, &factor)| if dim == axis { along } else { factor.into() }),
        );
        start = start.filter(|_| len != DYNAMIC).and_then(|start: i64| start.checked_add(len));
    }
    if matches!(start, None | Some(0)) {
        rule.info(factors[axis]).kind = FactorKind::Fixed;
    }
    rule.tilings(Tilings::Windows).takes_pieces();
    Some(())
}

/// An operand that starts at index `start` of `factor`.
pub(crate) fn shifted(factor: Factor, start: i64) -> Access {
    Access::Window { factor, stride: 1, offset: start.saturating_neg(), extent: 1 }
}

/// The offsets, sizes and strides of a slice, with values as the new code knows them.
fn lists(local: &mut Local, slice: &Slice) -> [Sizes; 3] {
    [&slice.offsets, &slice.sizes, &slice.strides]
        .map(|list| list.iter().map(|&entry| local.mixed(entry)).collect())
}

pub(crate) fn local_extract(local: &mut Local, slice: &Slice) -> ValueId {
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
            (Access::Window { factor, .. }, size) => match local.option.tiling(factor) {
                Some(&Tiling::Window { len, .. }) => Mixed::Static(len),
                _ => local.out.local_size(local.option.splits.of(factor), size),
            },
            _ if local.layouts[0].tiling(Dim::new(dim)).is_some() => local.out.size(source, dim),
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

pub(crate) fn local_insert(local: &mut Local, slice: &Slice) -> Option<ValueId> {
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
pub(crate) fn local_pad(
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

/// `tensor.pad` with a constant `filler`.
pub(crate) fn write_pad(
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

/// The operands of a concatenation that have elements along `axis`, if that is split.
pub(crate) fn joined_ports(local: &Local, axis: usize) -> Option<SmallVec<[usize; 4]>> {
    let ports = (0..local.operands.len()).filter(|&port| local.shape(port)[axis] != 0);
    local.is_split(local.operands.len(), axis).then(|| ports.collect())
}

/// `None` unless `axis` is split.
pub(crate) fn local_concat(local: &mut Local, axis: i64) -> Option<ValueId> {
    let axis = usize::try_from(axis).ok()?;
    let ports = joined_ports(local, axis)?;
    // The first operand starts where the result does.
    let map = local.dim_map(ports[0], axis);
    let lens: SmallVec<[i64; 4]> = ports.iter().map(|&port| local.shape(port)[axis]).collect();
    let operands = Operands::from_iter(ports.iter().map(|&port| local.operands[port]));
    let element = local.out.table().element(local.result_types[0]);
    Some(local.out.pointwise(&operands, element, |out, elements| {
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
