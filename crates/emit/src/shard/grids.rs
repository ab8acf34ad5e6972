//! Naming axes in a grid, and asking where this device is.

use std::fmt::Write;
use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_ir::{AttrId, DYNAMIC, Key, Mixed, OpKind, TypeId, ValueId};
use shardwright_sharding::Axis;
use smallvec::SmallVec;

use super::shorthands::Shorthands;
use crate::Emitter;

/// Some axes of a grid that the module declares.
pub(crate) struct Group {
    pub(crate) grid: Arc<Grid>,
    pub(crate) axes: SmallVec<[i64; 4]>,
}

impl Emitter {
    /// A grid in which `axes` are made of whole axes: the function's own, or else a finer view.
    pub(crate) fn group(&mut self, axes: &[Axis]) -> Group {
        let own = self.grid.clone().expect("a function that splits something has a grid");
        let numbers = |grid: &Grid| {
            let lists = axes.iter().map(|axis| axis.in_grid(grid));
            lists
                .collect::<Option<SmallVec<[_; 2]>>>()
                .map(|lists| lists.into_iter().flatten().collect())
        };
        if let Some(axes) = numbers(&own) {
            return Group { grid: own, axes };
        }
        let view = view(&own, axes);
        let axes = numbers(&view).expect("the view is cut at each axis");
        if !self.views.contains(&view) {
            self.views.push(view.clone());
        }
        Group { grid: Arc::new(view), axes }
    }

    /// A collective over `axes`.
    pub(crate) fn collective_over(
        &mut self,
        kind: OpKind,
        axes: &[Axis],
        input: ValueId,
        ty: TypeId,
        attrs: &[(Key, AttrId)],
    ) -> ValueId {
        let group = self.group(axes);
        self.collective(kind, &group.grid.name, &group.axes, &[input], ty, attrs)
    }

    /// `shard.send` to, or `shard.recv` from, the device at `position` in `group`, which is static.
    /// What `recv` gives has the shape of `data`.
    pub(crate) fn transfer(
        &mut self,
        kind: OpKind,
        group: &Group,
        position: Mixed,
        data: ValueId,
    ) -> ValueId {
        let sizes = self.axis_sizes(group);
        let mut operands = SmallVec::<[ValueId; 4]>::new();
        let mut rest = position;
        for &size in sizes[1..].iter().rev() {
            let coordinate = self.index_op(OpKind::ArithRemui, rest, size);
            operands.push(self.materialize(coordinate));
            rest = self.index_op(OpKind::ArithDivui, rest, size);
        }
        operands.extend([self.materialize(rest), data]);
        operands.reverse();
        let peer: SmallVec<[Mixed; 4]> =
            operands[1..].iter().copied().map(Mixed::Dynamic).collect();
        let peer = self.static_list(
            if kind == OpKind::ShardSend { Key::DESTINATION } else { Key::SOURCE },
            &peer,
        );
        let ty = self.ty(data);
        self.collective(kind, &group.grid.name, &group.axes, &operands, ty, &[peer])
    }

    /// The number of devices in a group that spans `axes`.
    pub(crate) fn group_size(&mut self, axes: &[Axis]) -> Mixed {
        if axes.iter().all(|axis| !axis.dynamic) {
            return Mixed::Static(Axis::group_size(axes.iter().copied()));
        }
        let group = self.group(axes);
        self.axis_sizes(&group)
            .into_iter()
            .fold(Mixed::Static(1), |product, size| self.mul(product, size))
    }

    /// This device's position in the group that spans `axes`, the first being the most significant.
    pub fn position(&mut self, axes: &[Axis]) -> Mixed {
        if axes.is_empty() {
            return Mixed::Static(0);
        }
        let group = self.group(axes);
        let coordinates = self.process_multi_index(&group.grid.name, &group.axes);
        let mut position = Mixed::Static(0);
        for (coordinate, size) in coordinates.zip(self.axis_sizes(&group)) {
            let above = self.mul(position, size);
            position = self.add(above, Mixed::Dynamic(coordinate));
        }
        position
    }

    fn axis_sizes(&mut self, group: &Group) -> SmallVec<[Mixed; 4]> {
        let size = |&axis: &i64| match group.grid.shape[axis as usize] {
            DYNAMIC => Mixed::Dynamic(
                self.grid_shape(&group.grid.name, &[axis]).next().expect("one axis is asked for"),
            ),
            size => Mixed::Static(size),
        };
        group.axes.iter().map(size).collect()
    }
}

/// The view of the devices of `own` that is cut wherever one of `axes` starts or ends.
fn view(own: &Grid, axes: &[Axis]) -> Grid {
    let own_axes = || (0..own.shape.len()).filter_map(|index| Axis::of(own, index));
    // A dynamic grid is only ever refined, so each dynamic axis stays as it is.
    let dynamic: SmallVec<[Axis; 2]> = own_axes().filter(|axis| axis.dynamic).collect();
    let devices = own_axes().map(Axis::end).max().unwrap_or(1);
    let mut borders: Vec<u32> = axes
        .iter()
        .chain(&dynamic)
        .flat_map(|axis| [axis.stride, axis.end()])
        .chain([1, devices])
        .collect();
    borders.sort_unstable_by(|a, b| b.cmp(a));
    borders.dedup();
    let size = |pair: &[u32]| {
        if dynamic.iter().any(|axis| axis.stride == pair[1]) {
            DYNAMIC
        } else {
            i64::from(pair[0] / pair[1])
        }
    };
    let shape: SmallVec<[i64; 4]> = borders.windows(2).map(size).collect();
    let mut name = format!("{}.view", own.name);
    for (index, &size) in shape.iter().enumerate() {
        name.push(if index == 0 { '_' } else { 'x' });
        let _ = if size == DYNAMIC { write!(name, "N") } else { write!(name, "{size}") };
    }
    Grid { name: name.into(), shape, mesh: None }
}
