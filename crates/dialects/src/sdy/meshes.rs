//! The meshes of a module as views of one grid.

use std::sync::Arc;

use shardwright_emit::axes_of;
use shardwright_ir::sdy::{AxisRef, DimensionSharding, Mesh, MeshRef, SubAxis, TensorSharding};
use shardwright_ir::shard::Grid;
use shardwright_sharding::{Axes, Axis, Dim, Layout};

/// The grid that the functions of a module with these grids run on: the first of its meshes that sees the
/// most of the others as views of its own order of devices.
pub fn common_mesh<'a>(grids: impl IntoIterator<Item = &'a Arc<Grid>>) -> Option<Arc<Grid>> {
    /// How many meshes are tried as the common one, which keeps the time linear.
    const MOST_TRIED: usize = 4;
    let with_mesh = |grid: &'a Arc<Grid>| {
        Some((grid, &**grid.mesh.as_ref().filter(|mesh| !mesh.axes.is_empty())?))
    };
    let meshes = Vec::from_iter(grids.into_iter().filter_map(with_mesh));
    let views = |base: &Mesh| {
        let is_view = |mesh: &Mesh| {
            let whole = |name: &str| AxisRef { name: name.into(), part: None };
            mesh.axes.iter().all(|(name, _)| axes_in(base, mesh, &whole(name)).is_some())
        };
        meshes.iter().filter(|other| is_view(other.1)).count()
    };
    meshes.iter().take(MOST_TRIED).rev().max_by_key(|it| views(it.1)).map(|it| it.0.clone())
}

/// An axis of `mesh` as axes of `base`, the most significant first. `None` if the two have other devices, or
/// order them so that it is no product of axes there.
pub(super) fn axes_in(base: &Mesh, mesh: &Mesh, axis: &AxisRef) -> Option<Axes> {
    let ((mut stride, mut size), count) = (mesh.stride_and_size(axis)?, base.device_count());
    (mesh.device_count() == count).then_some(())?;
    let axis =
        |stride: i64, size: i64| Axis { stride: stride as u32, size: size as u32, dynamic: false };
    if mesh.device_ids == base.device_ids {
        return Some((size > 1).then(|| axis(stride, size)).into_iter().collect());
    }
    let device =
        |mesh: &Mesh, place: i64| mesh.device_ids.get(place as usize).copied().unwrap_or(place);
    let mut places = Vec::from_iter(0..count);
    places.sort_by_key(|&place| device(base, place));
    let in_base = |place: i64| places[device(mesh, place) as usize];
    let (own, mut axes) = ((stride, size), Axes::new());
    while size > 1 {
        let step = in_base(stride);
        let run = (1..size).take_while(|&at| in_base(at * stride) == at * step).count() as i64 + 1;
        (step > 0 && size % run == 0 && count % (step * run) == 0).then_some(())?;
        axes.insert(0, axis(step, run));
        (stride, size) = (stride * run, size / run);
    }
    let digit = |place: i64| {
        move |sum, it: &Axis| {
            sum * i64::from(it.size) + place / i64::from(it.stride) % i64::from(it.size)
        }
    };
    (0..count)
        .all(|place| axes.iter().fold(0, digit(in_base(place))) == place / own.0 % own.1)
        .then_some(axes)
}

/// The parts of the axes of `mesh` that make up `axis`, if it does not cut across them.
fn references(mesh: &Mesh, axis: Axis) -> Option<Vec<AxisRef>> {
    let (low, high) = (i64::from(axis.stride), i64::from(axis.end()));
    let (mut end, mut found) = (mesh.device_count(), Vec::new());
    for (name, whole) in &mesh.axes {
        let stride = end / whole;
        let (from, to) = (stride.max(low), end.min(high));
        if from < to {
            (from % stride == 0
                && to % from == 0
                && end % to == 0
                && from % low == 0
                && high % to == 0)
                .then_some(())?;
            let part = Some(SubAxis { pre_size: end / to, size: to / from })
                .filter(|part| part.size < *whole);
            found.push(AxisRef { name: name.clone(), part });
        }
        end = stride;
    }
    Some(found)
}

/// The closed sharding on `grid` that means `layout`, whose splits are standard, for a tensor of this rank.
pub fn sharding(layout: &Layout, rank: usize, grid: &Grid) -> Option<TensorSharding> {
    let mesh = grid.mesh.as_ref()?;
    let listed = |axes: &[Axis]| {
        Some(axes.iter().map(|&axis| references(mesh, axis)).collect::<Option<Vec<_>>>()?.concat())
    };
    let dimension = |dim: usize| {
        Some(DimensionSharding {
            axes: listed(&axes_of(layout.splits.of(Dim::new(dim))))?,
            ..DimensionSharding::default()
        })
    };
    Some(TensorSharding {
        mesh: MeshRef::Symbol(grid.name.clone()),
        dimensions: (0..rank).map(dimension).collect::<Option<_>>()?,
        replicated: Vec::new(),
        unreduced: listed(layout.partial_axes())?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_of_a_transposed_mesh_is_made_of_axes_of_the_other() {
        let mesh = |device_ids: &[i64]| Mesh {
            axes: vec![("x".into(), 6)],
            device_ids: device_ids.to_vec(),
        };
        let axes = |ids| axes_in(&mesh(&[]), &mesh(ids), &AxisRef { name: "x".into(), part: None });
        let found = axes(&[0, 3, 1, 4, 2, 5]).unwrap();
        assert_eq!(
            Vec::from_iter(found.iter().map(|axis| (axis.stride, axis.size))),
            [(1, 3), (3, 2)]
        );
        assert_eq!(axes(&[5, 4, 3, 2, 1, 0]), None);
    }
}
