//! The ops of the shard dialect.

use super::shown::show_size;
use super::site::{Check, Site, ensure, product, repeated};
use crate::shard::{Grid, split_axes};
use crate::{DYNAMIC, Family, Key, OpKind, Shape, TypeId, limits};

pub(super) fn signature(site: Site) -> Check {
    match site.kind() {
        OpKind::ShardGrid => grid(site),
        OpKind::ShardShard => return site.same_type(site.operand(0), site.result()),
        OpKind::ShardSharding => sharding(site),
        OpKind::ShardShardShape => shard_shape(site),
        OpKind::ShardUpdateHalo => {
            site.same_type(site.operand(0), site.result())?;
            site.dynamic_entries(Key::STATIC_HALO_SIZES, &site.operands()[1..])?;
            let rank = site.table().rank(site.body.ty(site.result())).unwrap_or(0);
            ensure!(rank > 0, "needs an operand of rank 1 or more");
            splits_fit(site, site, rank)?;
            halos(site)
        }
        kind if kind.family() == Family::Collective => collective(site),
        _ => Ok(()),
    }?;
    let axes = named_axes(site);
    if let Some(axis) = axes.iter().find(|&&axis| axis < 0) {
        return Err(format!("names grid axis {axis}, but axes count from 0"));
    }
    repeated(&axes).map_or(Ok(()), |axis| Err(format!("names grid axis {axis} twice")))
}

/// The sharding of a `shard.shard` splits only dimensions that the tensor has.
pub(super) fn annotation(site: Site) -> Check {
    match site.body.defining_op(site.operand(1)) {
        Some(op) => splits_fit(site, Site { op, ..site }, site.shape(site.result()).len()),
        None => Ok(()),
    }
}

/// Every axis that the op names is one of `grid`.
pub(super) fn axes_exist(site: Site, grid: &Grid) -> Check {
    let (name, rank) = (&grid.name, grid.shape.len());
    match named_axes(site).iter().find(|&&axis| axis >= rank as i64) {
        Some(axis) if rank == 1 => {
            Err(format!("names grid axis {axis}, but @{name} has only axis 0"))
        }
        Some(axis) => {
            Err(format!("names grid axis {axis}, but @{name} has axes 0 to {}", rank.max(1) - 1))
        }
        None => Ok(()),
    }
}

/// What depends on the sizes of `grid`, whose [axes exist](axes_exist).
pub(super) fn on_grid(site: Site, grid: &Grid) -> Check {
    let rank = grid.shape.len();
    match site.kind() {
        OpKind::ShardSharding => offsets(site, grid),
        OpKind::ShardGridShape | OpKind::ShardProcessMultiIndex => {
            let listed = site.array(Key::AXES).len();
            let (expected, found) = (if listed == 0 { rank } else { listed }, site.result_count());
            ensure!(expected == found, "has {found} results, but asks about {expected} axes");
            Ok(())
        }
        OpKind::ShardNeighborsLinearIndices => {
            let found = site.operands().len();
            ensure!(found == rank, "needs {rank} coordinates of a device, but has {found}");
            Ok(())
        }
        OpKind::ShardUpdateHalo | OpKind::ShardProcessLinearIndex => Ok(()),
        _ => collective_on_grid(site, grid),
    }
}

fn named_axes(site: Site) -> Shape {
    let flat: &[Key] = match site.kind() {
        OpKind::ShardSharding => &[Key::PARTIAL_AXES],
        OpKind::ShardGridShape | OpKind::ShardProcessMultiIndex => &[Key::AXES],
        OpKind::ShardNeighborsLinearIndices => &[Key::SPLIT_AXES],
        kind if kind.family() == Family::Collective => &[Key::GRID_AXES],
        _ => &[],
    };
    let split = split_axes(site.body, site.op).iter().flatten();
    split.chain(flat.iter().flat_map(|&key| site.array(key))).copied().collect()
}

fn grid(site: Site) -> Check {
    let shape = site.array(Key::SHAPE);
    let most = limits::GRID_RANK;
    ensure!((1..=most).contains(&shape.len()), "needs 1 to {most} axes, but has {}", shape.len());
    let sizes = || shape.iter().copied().filter(|&size| size != DYNAMIC);
    if let Some(size) = sizes().find(|&size| size < 1) {
        return Err(format!("has an axis of size {size}, but each needs at least one device"));
    }
    let most = limits::DEVICES;
    ensure!(product(sizes()) as u64 <= most, "has more than the {most} devices that are supported");
    Ok(())
}

fn sharding(site: Site) -> Check {
    let [offsets, halo_sizes] = match site.operands() {
        [] if !site.has(Key::OPERAND_SEGMENT_SIZES) => [&[][..]; 2],
        _ => site.groups()?,
    };
    site.dynamic_entries(Key::STATIC_SHARDED_DIMS_OFFSETS, offsets)?;
    site.dynamic_entries(Key::STATIC_HALO_SIZES, halo_sizes)?;
    let has = |key| !site.array(key).is_empty();
    let has_both = has(Key::STATIC_HALO_SIZES) && has(Key::STATIC_SHARDED_DIMS_OFFSETS);
    ensure!(!has_both, "cannot have both `halo_sizes` and `sharded_dims_offsets`");
    halos(site)
}

fn halos(site: Site) -> Check {
    let sizes = site.array(Key::STATIC_HALO_SIZES);
    let split = split_axes(site.body, site.op).iter().filter(|axes| !axes.is_empty()).count();
    ensure!(
        sizes.is_empty() || sizes.len() == 2 * split,
        "needs two halo sizes for each of its {split} split dimensions, but has {} in all",
        sizes.len()
    );
    let is_valid = |&size: &i64| size == DYNAMIC || size as u64 <= limits::ELEMENTS;
    ensure!(sizes.iter().all(is_valid), "has a halo size that is negative or too large");
    Ok(())
}

fn offsets(site: Site, grid: &Grid) -> Check {
    let mut rest = site.array(Key::STATIC_SHARDED_DIMS_OFFSETS);
    if rest.is_empty() {
        return Ok(());
    }
    let name = &grid.name;
    let is_static = !grid.shape.contains(&DYNAMIC);
    ensure!(is_static, "cannot have `sharded_dims_offsets`, because @{name} has a dynamic size");
    let cause = "needs, for each split dimension, an offset for each shard and one for the end";
    for axes in split_axes(site.body, site.op).iter().filter(|axes| !axes.is_empty()) {
        let shards = group_size(grid, axes) as usize;
        let offsets = rest.split_off(..shards.saturating_add(1)).ok_or(cause)?;
        let known = offsets.iter().filter(|&&offset| offset != DYNAMIC);
        ensure!([&0].into_iter().chain(known).is_sorted(), "has offsets that fall or are negative");
    }
    ensure!(rest.is_empty(), "{cause}");
    Ok(())
}

/// The `split_axes` of `owner` split no dimension past `rank`.
fn splits_fit(site: Site, owner: Site, rank: usize) -> Check {
    match split_axes(site.body, owner.op).iter().rposition(|axes| !axes.is_empty()) {
        Some(dim) if dim >= rank => {
            Err(format!("splits dimension {dim}, but {} has rank {rank}", site.show(site.result())))
        }
        _ => Ok(()),
    }
}

fn shard_shape(site: Site) -> Check {
    let [dims, sharding, device] = site.groups()?;
    let expected = dims.iter().map(|_| TypeId::INDEX).chain([TypeId::SHARDING]);
    let expected = expected.chain(device.iter().map(|_| TypeId::INDEX));
    ensure!(sharding.len() == 1, "needs one sharding");
    site.expect_types("its operands", site.types(site.operands()), expected)?;
    site.dynamic_entries(Key::DIMS, dims)?;
    site.dynamic_entries(Key::DEVICE, device)?;
    let mut constants = site.array(Key::DIMS).iter().chain(site.array(Key::DEVICE));
    ensure!(constants.all(|&n| n >= 0 || n == DYNAMIC), "has a negative size or coordinate");
    site.array_length(Key::DIMS, site.result_count())
}

/// The attribute that names the other device of a collective.
fn peer(site: Site) -> Option<Key> {
    use OpKind::*;
    match site.kind() {
        ShardBroadcast | ShardGather | ShardReduce | ShardScatter => Some(Key::ROOT),
        ShardSend => Some(Key::DESTINATION),
        ShardRecv => Some(Key::SOURCE),
        _ => None,
    }
}

/// The attributes that name the dimension that a collective cuts, and the one that it joins.
fn cut_and_joined(kind: OpKind) -> [Option<Key>; 2] {
    use OpKind::*;
    match kind {
        ShardAllGather | ShardGather => [None, Some(Key::GATHER_AXIS)],
        ShardAllSlice => [Some(Key::SLICE_AXIS), None],
        ShardReduceScatter | ShardScatter => [Some(Key::SCATTER_AXIS), None],
        ShardAllToAll => [Some(Key::SPLIT_AXIS), Some(Key::CONCAT_AXIS)],
        _ => [None, None],
    }
}

fn collective(site: Site) -> Check {
    use OpKind::*;
    let (kind, input, result) = (site.kind(), site.operand(0), site.result());
    let axes = site.array(Key::GRID_AXES);
    if !matches!(kind, ShardAllReduce | ShardReduce | ShardReduceScatter) {
        site.same_element(input, result)?;
    }
    let rank = site.shape(input).len();
    let dims = cut_and_joined(kind);
    dims.iter().flatten().try_for_each(|&key| site.dimension(key, rank).map(drop))?;
    match dims {
        [None, None] => site.compatible_shapes(input, result)?,
        _ => site.result_shape(&Shape::from_elem(DYNAMIC, rank))?,
    }
    if let Some(key) = peer(site) {
        site.dynamic_entries(key, &site.operands()[1..])?;
        if site.has(key) {
            site.array_length(key, axes.len())?;
        }
    }
    if kind == ShardShift {
        let axis = site.body.int_attr(site.op, Key::SHIFT_AXIS).unwrap_or(-1);
        ensure!(axes.contains(&axis), "shifts along axis {axis}, which is not one of its group's");
    }
    Ok(())
}

fn collective_on_grid(site: Site, grid: &Grid) -> Check {
    let axes = site.array(Key::GRID_AXES);
    for (&coordinate, &axis) in peer(site).map_or(&[][..], |key| site.array(key)).iter().zip(axes) {
        let size = grid.shape[axis as usize];
        ensure!(
            coordinate == DYNAMIC || (coordinate >= 0 && (size == DYNAMIC || coordinate < size)),
            "names device {coordinate} on grid axis {axis}, whose size is {}",
            show_size(size)
        );
    }
    let mut shape = Shape::from_slice(site.shape(site.operand(0)));
    let dimension = |key: Option<Key>| site.dimension(key?, shape.len()).ok();
    let [cut, joined] = cut_and_joined(site.kind()).map(dimension);
    if cut.is_none() && joined.is_none() {
        return Ok(());
    }
    let devices = group_size(grid, axes);
    if let Some(dim) = joined.filter(|_| joined != cut) {
        shape[dim] = product([shape[dim], devices]);
    }
    if let Some(dim) = cut.filter(|_| joined != cut) {
        let size = shape[dim];
        let is_known = size != DYNAMIC && devices > 0;
        let divides = is_known && size % devices == 0;
        ensure!(
            divides || !is_known || site.kind() == OpKind::ShardAllToAll,
            "cannot divide dimension {dim}, of size {size}, among {devices} devices"
        );
        shape[dim] = if divides { size / devices } else { DYNAMIC };
    }
    for (dim, (&expected, &found)) in shape.iter().zip(site.shape(site.result())).enumerate() {
        ensure!(
            found == expected || found == DYNAMIC,
            "gives size {} in dimension {dim}, but its result is {}",
            show_size(expected),
            site.show(site.result())
        );
    }
    Ok(())
}

fn group_size(grid: &Grid, axes: &[i64]) -> i64 {
    product(axes.iter().map(|&axis| grid.shape[axis as usize]))
}
