//! What a language must be able to write, and the builder that it writes to.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::shard::Grid;
use shardwright_ir::{AttrId, Builder, Mixed, TypeId, ValueId};
use shardwright_sharding::reshard::Retiling;
use shardwright_sharding::{Axes, Axis, Combiner, Dim, Layout, Split};
use smallvec::SmallVec;

/// One constant or value per dimension.
pub type Sizes = SmallVec<[Mixed; 5]>;

/// The axes of `splits`, in order.
pub fn axes_of<P>(splits: &[Split<P>]) -> Axes {
    splits.iter().map(|split| split.axis).collect()
}

/// Whose conventions the output follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Style {
    /// Dead code goes, and functions record their layouts.
    #[default]
    Native,
    /// The op sequences that mlir-opt writes, where they are right.
    Upstream,
    /// StableHLO, as XLA wants it.
    StableHlo,
}

/// A shard with what is needed to reshard it.
#[derive(Clone, Copy, Debug)]
pub struct Held<'a> {
    /// This device's part.
    pub shard: ValueId,
    /// The global shape.
    pub shape: &'a [i64],
    /// The layout that it has.
    pub layout: &'a Layout,
}

/// What a group of devices does with whole dimensions of their shards. With only `split` each device keeps a
/// slice, with only `gathered` it is an all-gather, and with both an all-to-all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Collective<'a> {
    /// The axes that the group spans, the most significant first.
    pub axes: &'a [Axis],
    /// The dimension along which the devices' parts are joined.
    pub gathered: Option<usize>,
    /// The dimension that is dealt out.
    pub split: Option<usize>,
    /// How the shards combine, in an all-reduce or a reduce-scatter.
    pub combiner: Option<Combiner>,
}

/// A language for per-device programs. It is told what to write, and never why.
pub trait Target {
    /// `collective` on `shard`, with a result of type `ty`.
    fn collective(
        &self,
        out: &mut Emitter,
        collective: Collective,
        shard: ValueId,
        ty: TypeId,
    ) -> ValueId;

    /// `shard` on the first device along `axes`, and the neutral element on the others.
    fn only_on_first(
        &self,
        out: &mut Emitter,
        shard: ValueId,
        axes: &[Axis],
        combiner: Combiner,
    ) -> ValueId;

    /// Sends `shard` from its position in the group `from` to the same position in the group `to`.
    fn permute(&self, out: &mut Emitter, shard: ValueId, from: &[Axis], to: &[Axis]) -> ValueId;

    /// The shard with the borders that `next` has along `dim`.
    fn retile(
        &self,
        out: &mut Emitter,
        held: Held,
        dim: Dim,
        retiling: Retiling,
        next: &Layout,
    ) -> ValueId;

    /// `tensor` with these `sizes`, each dimension having become as many as `groups` says.
    fn expand(
        &self,
        out: &mut Emitter,
        tensor: ValueId,
        groups: &[usize],
        sizes: &[Mixed],
    ) -> ValueId;

    /// `tensor` as one of type `ty`, with as many dimensions merged in each as `groups` says.
    fn collapse(&self, out: &mut Emitter, tensor: ValueId, groups: &[usize], ty: TypeId)
    -> ValueId;

    /// A tensor of these `sizes` in which each dimension of `tensor` has its place in `dims`. It repeats along
    /// any other.
    fn arrange(
        &self,
        out: &mut Emitter,
        tensor: ValueId,
        dims: &[usize],
        sizes: &[Mixed],
    ) -> ValueId;

    /// `tensor` with the static size `len` in `dim`. It loses its end there, or gains any elements.
    fn resize(&self, out: &mut Emitter, tensor: ValueId, dim: usize, len: i64) -> ValueId;

    /// `tensor`, whose shape is static, with another one of as many elements.
    fn reshape(&self, out: &mut Emitter, tensor: ValueId, shape: &[i64]) -> ValueId;

    /// `tensor`, whose shape is static, with its dimensions in this `order`.
    fn transpose(&self, out: &mut Emitter, tensor: ValueId, order: &[i64]) -> ValueId;

    /// Static matrices with equally many rows, side by side.
    fn join_columns(&self, out: &mut Emitter, matrices: &[ValueId]) -> ValueId;

    /// `len` columns of a static matrix, from `start` on.
    fn columns(&self, out: &mut Emitter, matrix: ValueId, start: i64, len: i64) -> ValueId;

    /// The tensor's shard in the layout `to`, with any elements.
    fn blank(&self, out: &mut Emitter, held: Held, to: &Layout) -> ValueId;

    /// A new value of type `ty` that equals `value`.
    fn copy(&self, out: &mut Emitter, value: ValueId, ty: TypeId) -> ValueId;

    /// `value`, in a form that keeps a compiler from merging what is computed from it with the same from `value`.
    fn barrier(&self, _out: &mut Emitter, value: ValueId) -> ValueId {
        value
    }

    /// Fails at run time unless `size` divides by `unit` times the devices along `axes`. A language
    /// whose shards have static sizes is never asked.
    fn assert_divides(&self, _out: &mut Emitter, _size: Mixed, _axes: &[Axis], _unit: i64) {}

    /// A whole reshard, if the language has a sequence of its own for it.
    fn reshard(&self, _out: &mut Emitter, _held: Held, _to: &Layout) -> Option<ValueId> {
        None
    }
}

/// A [`Builder`] that knows the grid and the target.
///
/// Nothing that it writes is shared between source ops, so the output does not depend on segments.
pub struct Emitter {
    out: Builder,
    /// The language.
    pub target: &'static dyn Target,
    /// The function's grid. Without one nothing is split.
    pub grid: Option<Arc<Grid>>,
    /// The other views of the same devices that the code needs, which the module must declare.
    pub(crate) views: Vec<Grid>,
    /// The attribute that lists the groups of devices which span some axes. StableHLO has one grid throughout.
    pub(crate) groups: FxHashMap<Axes, AttrId>,
    /// Whose conventions it follows.
    pub style: Style,
}

impl Emitter {
    /// An emitter that adds to `out`.
    pub fn new(
        out: Builder,
        target: &'static dyn Target,
        grid: Option<Arc<Grid>>,
        style: Style,
    ) -> Emitter {
        Emitter { out, target, grid, views: Vec::new(), groups: FxHashMap::default(), style }
    }

    /// The builder, and the grids that the module must declare.
    pub fn finish(self) -> (Builder, Vec<Grid>) {
        (self.out, self.views)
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
