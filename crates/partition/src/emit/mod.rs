//! Writing per-device code: grids, positions and local sizes.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_ir::{AttrId, Builder, Mixed, ValueId};
use shardwright_sharding::{Axis, Dim, Layout, Split};
use smallvec::SmallVec;

use crate::Style;

/// A [`Builder`] that knows the grid.
///
/// Nothing that it writes is shared between source ops, so the output does not depend on segments.
pub(crate) struct Emitter {
    out: Builder,
    /// The function's grid. Without one nothing is split.
    grid: Option<Arc<Grid>>,
    /// The other views of the same devices that the code needs, which the module must declare.
    views: Vec<Grid>,
    pub(crate) style: Style,
}

impl Emitter {
    pub(crate) fn new(out: Builder, grid: Option<Arc<Grid>>, style: Style) -> Emitter {
        Emitter { out, grid, views: Vec::new(), style }
    }

    pub(crate) fn finish(self) -> (Builder, Vec<Grid>) {
        (self.out, self.views)
    }

    /// The symbol of a grid in which `axes` are whole axes, and their numbers there.
    pub(crate) fn view(&mut self, _axes: &[Axis]) -> (AttrId, SmallVec<[i64; 4]>) {
        todo!()
    }

    /// The number of devices in a group that spans `axes`.
    pub(crate) fn group_size(&mut self, _axes: &[Axis]) -> Mixed {
        todo!()
    }

    /// This device's position in the group that spans `axes`, the first being the most significant.
    pub(crate) fn position(&mut self, _axes: &[Axis]) -> ValueId {
        todo!()
    }

    /// The local size of a range of size `global` under `splits`, all of one place. Asserts that a
    /// dynamic size divides.
    pub(crate) fn local_size<P: Copy>(&mut self, _splits: &[Split<P>], _global: Mixed) -> Mixed {
        todo!()
    }

    /// The size of each dimension of this device's shard, tilings included.
    pub(crate) fn shard_sizes(
        &mut self,
        _layout: &Layout,
        _global: &[Mixed],
    ) -> SmallVec<[Mixed; 5]> {
        todo!()
    }

    /// The global size of `dim`, which the global type gives as `size`, of a tensor whose shard is `shard`.
    pub(crate) fn global_size(
        &mut self,
        _shard: ValueId,
        _layout: &Layout,
        _dim: Dim,
        _size: i64,
    ) -> Mixed {
        todo!()
    }

    /// Writes what this device needs in order to convert indices of one place, outside any loop body.
    pub(crate) fn index_map<P: Copy>(
        &mut self,
        _splits: &[Split<P>],
        _local_size: Mixed,
    ) -> IndexMap {
        todo!()
    }
}

/// Converts between this device's indices of one dimension or factor and the global ones.
pub(crate) struct IndexMap {}

impl IndexMap {
    /// The global index of `local`. It is the global size or more in padding.
    pub(crate) fn global(&self, _out: &mut Builder, _local: ValueId) -> ValueId {
        todo!()
    }

    /// Whether this device holds `global`, and if so, at which local index.
    pub(crate) fn local(&self, _out: &mut Builder, _global: ValueId) -> (ValueId, ValueId) {
        todo!()
    }
}

impl Deref for Emitter {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.out
    }
}

impl DerefMut for Emitter {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.out
    }
}
