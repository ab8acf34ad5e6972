//! The grids and shardings of the shard dialect, as they are written.

use std::borrow::Borrow;
use std::sync::Arc;

use smallvec::SmallVec;

pub use crate::attr::ReductionKind;
use crate::sdy::Mesh;
use crate::{Attr, AttrId, Body, Builder, Key, OpId, OpKind, Scalar, Table, TypeId, ValueId};

impl ReductionKind {
    /// The kind that `op` has under `key`.
    pub fn of(body: &Body<impl Borrow<Table>>, op: OpId, key: Key) -> ReductionKind {
        match body.attr(op, key) {
            Some(&Attr::Reduction(kind)) => kind,
            _ => ReductionKind::Sum,
        }
    }
}

/// A `shard.grid` or an `sdy.mesh` op.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    /// The symbol, without `@`.
    pub name: Box<str>,
    /// The size of each axis; some may be [`DYNAMIC`](crate::DYNAMIC).
    pub shape: SmallVec<[i64; 4]>,
    /// The names of the axes and the order of the devices, if it is an `sdy.mesh`.
    pub mesh: Option<Arc<Mesh>>,
}

impl Grid {
    /// The grid of `sdy.mesh @name`.
    pub fn of_mesh(name: &str, mesh: Arc<Mesh>) -> Grid {
        Grid {
            name: name.into(),
            shape: mesh.axes.iter().map(|axis| axis.1).collect(),
            mesh: Some(mesh),
        }
    }

    /// Reads the op.
    pub fn of(body: &Body, op: OpId) -> Option<Grid> {
        if let Some((name, mesh)) = Mesh::of(body, op) {
            return Some(Grid::of_mesh(name, mesh.clone()));
        }
        let name =
            body.text_attr(op, Key::SYM_NAME).filter(|_| body.kind(op) == OpKind::ShardGrid)?;
        Some(Grid { name: name.into(), shape: body.array_attr(op, Key::SHAPE).into(), mesh: None })
    }

    /// Writes the op.
    pub fn write(&self, out: &mut Builder) -> OpId {
        if let Some(mesh) = &self.mesh {
            return mesh.write(out, &self.name);
        }
        let table = out.table_mut();
        let name = table.intern_attr(Attr::String(self.name.clone()));
        let shape = table.array(Scalar::Int(64), &self.shape);
        let attrs = table.dictionary(&[(Key::SYM_NAME, name), (Key::SHAPE, shape)]);
        out.op(OpKind::ShardGrid, &[], &[], attrs, &[])
    }
}

/// A `shard.sharding` op.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sharding {
    /// The grid's symbol, without `@`.
    pub grid: Box<str>,
    /// For each leading dimension, the axes that split it, the most significant first.
    pub split_axes: Box<[Box<[i64]>]>,
    /// The axes over which a reduction is unfinished.
    pub partial_axes: Box<[i64]>,
    /// That reduction.
    pub partial_kind: ReductionKind,
    /// The low and the high halo of each split dimension, or nothing. Some may be dynamic.
    pub halo_sizes: Box<[i64]>,
    /// For each split dimension, where each shard starts and the last ends, or nothing. Some may be dynamic.
    pub offsets: Box<[i64]>,
}

impl Sharding {
    /// Reads a `shard.sharding` op.
    pub fn of(body: &Body, op: OpId) -> Option<Sharding> {
        let grid =
            body.text_attr(op, Key::GRID).filter(|_| body.kind(op) == OpKind::ShardSharding)?;
        Some(Sharding {
            grid: grid.into(),
            split_axes: split_axes(body, op).into(),
            partial_axes: body.array_attr(op, Key::PARTIAL_AXES).into(),
            partial_kind: ReductionKind::of(body, op, Key::PARTIAL_TYPE),
            halo_sizes: body.array_attr(op, Key::STATIC_HALO_SIZES).into(),
            offsets: body.array_attr(op, Key::STATIC_SHARDED_DIMS_OFFSETS).into(),
        })
    }

    /// Writes the `shard.sharding` op. It must have no dynamic halo or offset.
    pub fn write(&self, out: &mut Builder) -> ValueId {
        let groups = out.operand_groups(&[0, 0]);
        let table = out.table_mut();
        let mut attrs: Vec<(Key, AttrId)> = vec![
            groups,
            (Key::GRID, table.intern_attr(Attr::Symbol(self.grid.clone()))),
            (Key::SPLIT_AXES, table.intern_attr(Attr::AxisLists(self.split_axes.clone()))),
            (Key::STATIC_HALO_SIZES, table.array(Scalar::Int(64), &self.halo_sizes)),
            (Key::STATIC_SHARDED_DIMS_OFFSETS, table.array(Scalar::Int(64), &self.offsets)),
        ];
        if !self.partial_axes.is_empty() {
            attrs.push((Key::PARTIAL_AXES, table.array(Scalar::Int(16), &self.partial_axes)));
            attrs.push((Key::PARTIAL_TYPE, table.intern_attr(Attr::Reduction(self.partial_kind))));
        }
        out.value_op(OpKind::ShardSharding, &[], TypeId::SHARDING, &attrs)
    }
}

/// The `split_axes` of `shard.sharding` or `shard.update_halo`.
pub fn split_axes(body: &Body<impl Borrow<Table>>, op: OpId) -> &[Box<[i64]>] {
    match body.attr(op, Key::SPLIT_AXES) {
        Some(Attr::AxisLists(lists)) => lists,
        _ => &[],
    }
}
