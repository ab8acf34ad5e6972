//! Moving the borders between the shards of one dimension.

use shardwright_ir::{
    Attr, AttrId, Builder, DYNAMIC, IntPredicate, Key, Mixed, OpKind, Scalar, TypeId, ValueId,
};
use shardwright_sharding::reshard::Retiling;
use shardwright_sharding::{Axis, Dim, Intervals, Layout, Tiling};

use super::shorthands::Shorthands;
use crate::{Emitter, Held, Sizes, axes_of};

/// [`Intervals`] whose dynamic parts are values.
#[derive(Clone, Copy)]
enum Borders {
    Regular {
        start: i64,
        step: Mixed,
        len: Mixed,
    },
    /// A constant tensor of offsets.
    Listed(ValueId),
}

/// The first index and the length of a range.
#[derive(Clone, Copy)]
struct Span {
    start: Mixed,
    len: Mixed,
}

/// One dimension of a shard whose borders change.
#[derive(Clone, Copy)]
struct Change {
    shard: ValueId,
    dim: usize,
    size: Mixed,
    held: Borders,
    wanted: Borders,
}

impl Emitter {
    pub(super) fn retile(
        &mut self,
        held: Held,
        dim: Dim,
        retiling: Retiling,
        next: &Layout,
    ) -> ValueId {
        let static_size = held.shape[dim.index()];
        let size = self.global_size(held.shard, held.layout, dim, static_size);
        let [from, to] =
            [held.layout, next].map(|layout| self.borders(layout, dim, static_size, size));
        let change = Change { shard: held.shard, dim: dim.index(), size, held: from, wanted: to };
        let axes = axes_of(next.splits.of(dim));
        match retiling {
            Retiling::Local => self.cut_locally(
                change,
                &axes,
                !next.has_padding(dim, static_size) && held.layout.splits.of(dim).is_empty(),
            ),
            Retiling::Halo { low, high } => self.exchange_halos(change, &axes, [low, high]),
            Retiling::Exchange => self.exchange(change, &axes),
        }
    }

    /// `shard` cut in runs of `len` instead of its own along a dynamic `dim`, which `axes` split evenly.
    /// The two are nearly always equal at run time, and then nothing moves.
    pub fn realign(&mut self, shard: ValueId, dim: usize, axes: &[Axis], len: Mixed) -> ValueId {
        let (own, ty) = (self.size(shard, dim), self.ty(shard));
        let is_aligned = self.test(IntPredicate::Eq, own, len);
        self.open_block();
        self.terminator(OpKind::ScfYield, &[shard]);
        let aligned = self.close_region();
        self.open_block();
        let devices = self.group_size(axes);
        let [held, wanted] = [own, len].map(|len| Borders::Regular { start: 0, step: len, len });
        let size = self.mul(own, devices);
        let moved = self.exchange(Change { shard, dim, size, held, wanted }, axes);
        let moved = self.cast(moved, ty);
        self.terminator(OpKind::ScfYield, &[moved]);
        let regions = [aligned, self.close_region()];
        let branch = self.op(OpKind::ScfIf, &[is_aligned], &[ty], AttrId::EMPTY, &regions);
        self.result(branch)
    }

    fn borders(&mut self, layout: &Layout, dim: Dim, static_size: i64, size: Mixed) -> Borders {
        match Intervals::of(layout, dim, static_size) {
            Intervals::Listed(offsets) => {
                Borders::Listed(self.int_list(OpKind::ArithConstant, offsets, TypeId::INDEX))
            }
            Intervals::Regular { start, step, len: DYNAMIC } => {
                let block = self.local_size(layout.splits.of(dim), size);
                let halos = if let Some(Tiling::Halo { low, high }) = layout.tiling(dim) {
                    low + high
                } else {
                    0
                };
                let len = self.add(block, Mixed::Static(halos));
                Borders::Regular {
                    start,
                    step: if step == DYNAMIC { block } else { Mixed::Static(step) },
                    len,
                }
            }
            Intervals::Regular { start, step, len } => {
                Borders::Regular { start, step: Mixed::Static(step), len: Mixed::Static(len) }
            }
        }
    }

    fn cut_locally(&mut self, change: Change, axes: &[Axis], is_inside: bool) -> ValueId {
        if let (
            Borders::Regular { start, step, len },
            Borders::Regular { start: first, step: same, len: wanted },
        ) = (change.held, change.wanted)
        {
            let fits = match (len, wanted) {
                (Mixed::Static(len), Mixed::Static(wanted)) => {
                    step == same && first + wanted <= start + len
                }
                _ => start < 0,
            };
            if fits && first >= start {
                return rows(
                    self,
                    change.shard,
                    change.dim,
                    Span { start: Mixed::Static(first - start), len: wanted },
                );
            }
        }
        let position = self.position(axes);
        let (held, wanted) =
            (span(self, change.held, position), span(self, change.wanted, position));
        if is_inside {
            return rows(self, change.shard, change.dim, wanted);
        }
        let result = blank(self, change.shard, change.dim, wanted.len);
        let (common, is_some) = overlap(self, held, wanted, change.size);
        let mut results = self.if_else(is_some, |out, is_some| {
            if !is_some {
                return [result];
            }
            let start = out.sub(common.start, held.start);
            let piece = rows(out, change.shard, change.dim, Span { start, ..common });
            let at = out.sub(common.start, wanted.start);
            [place(out, piece, result, change.dim, at)]
        });
        results.next().expect("each branch yields a tensor")
    }

    fn exchange_halos(&mut self, change: Change, axes: &[Axis], [low, high]: [i64; 2]) -> ValueId {
        let Change { shard, dim, .. } = change;
        let block = self.size(shard, dim);
        if block.constant().is_none() {
            let suffices = self.test(IntPredicate::Sge, block, Mixed::Static(low.max(high)));
            self.assert(suffices, "a halo is larger than a shard");
        }
        let len = self.add(block, Mixed::Static(low + high));
        let larger = blank(self, shard, dim, len);
        let larger = place(self, shard, larger, dim, Mixed::Static(low));
        let group = self.group(axes);
        let lists =
            std::iter::repeat_n(Box::default(), dim).chain([group.axes[..].into()]).collect();
        let attrs = [
            self.grid_attr(&group.grid.name),
            (Key::SPLIT_AXES, self.table_mut().intern_attr(Attr::AxisLists(lists))),
            (Key::STATIC_HALO_SIZES, self.table_mut().array(Scalar::Int(64), &[low, high])),
        ];
        let ty = self.ty(larger);
        let updated = self.value_op(OpKind::ShardUpdateHalo, &[larger], ty, &attrs);
        match change.wanted {
            Borders::Regular { start, len: wanted @ Mixed::Static(_), .. } if wanted != len => {
                rows(self, updated, dim, Span { start: Mixed::Static(start + low), len: wanted })
            }
            _ => updated,
        }
    }

    /// Each device sends each one, itself included, what that wants of its shard. `send` does not block.
    fn exchange(&mut self, change: Change, axes: &[Axis]) -> ValueId {
        let Change { shard, dim, size, .. } = change;
        let (group, devices, position) =
            (self.group(axes), self.group_size(axes), self.position(axes));
        let (held, wanted) =
            (span(self, change.held, position), span(self, change.wanted, position));
        self.for_each_peer(devices, None, |out, peer, _| {
            let theirs = span(out, change.wanted, peer);
            let (common, is_some) = overlap(out, held, theirs, size);
            out.only_if(is_some, None, |out| {
                let start = out.sub(common.start, held.start);
                let piece = rows(out, shard, dim, Span { start, ..common });
                out.transfer(OpKind::ShardSend, &group, peer, piece);
                None
            })
        });
        let result = blank(self, shard, dim, wanted.len);
        let received = self.for_each_peer(devices, Some(result), |out, peer, result| {
            let theirs = span(out, change.held, peer);
            let (common, is_some) = overlap(out, theirs, wanted, size);
            out.only_if(is_some, result, |out| {
                let buffer = blank(out, shard, dim, common.len);
                let piece = out.transfer(OpKind::ShardRecv, &group, peer, buffer);
                let at = out.sub(common.start, wanted.start);
                Some(place(out, piece, result?, dim, at))
            })
        });
        received.unwrap_or(result)
    }

    /// An `scf.for` over `0..devices`, which may carry a value.
    fn for_each_peer(
        &mut self,
        devices: Mixed,
        carried: Option<ValueId>,
        iteration: impl FnOnce(&mut Emitter, Mixed, Option<ValueId>) -> Option<ValueId>,
    ) -> Option<ValueId> {
        let mut operands = vec![self.index(0), self.materialize(devices), self.index(1)];
        operands.extend(carried);
        let ty = carried.map(|value| self.ty(value));
        self.open_block();
        let peer = Mixed::Dynamic(self.add_argument(TypeId::INDEX));
        let argument = ty.map(|ty| self.add_argument(ty));
        let yielded = iteration(self, peer, argument);
        self.terminator(OpKind::ScfYield, yielded.as_slice());
        let region = self.close_region();
        let op = self.op(OpKind::ScfFor, &operands, ty.as_slice(), AttrId::EMPTY, &[region]);
        self.results(op).next()
    }

    /// An `scf.if` that gives what `then` does, or else `otherwise`.
    fn only_if(
        &mut self,
        condition: ValueId,
        otherwise: Option<ValueId>,
        then: impl FnOnce(&mut Emitter) -> Option<ValueId>,
    ) -> Option<ValueId> {
        self.open_block();
        let yielded = then(self);
        self.terminator(OpKind::ScfYield, yielded.as_slice());
        let taken = self.close_region();
        let other = otherwise.map(|value| {
            self.open_block();
            self.terminator(OpKind::ScfYield, &[value]);
            self.close_block()
        });
        let regions = [taken, self.region(other.as_slice())];
        let ty = otherwise.map(|value| self.ty(value));
        let op = self.op(OpKind::ScfIf, &[condition], ty.as_slice(), AttrId::EMPTY, &regions);
        self.results(op).next()
    }
}

fn span(out: &mut Builder, borders: Borders, device: Mixed) -> Span {
    match borders {
        Borders::Regular { start, step, len } => {
            let offset = out.mul(device, step);
            Span { start: out.add(offset, Mixed::Static(start)), len }
        }
        Borders::Listed(offsets) => {
            let [start, end] = [device, out.add(device, Mixed::Static(1))].map(|index| {
                let index = out.materialize(index);
                Mixed::Dynamic(out.value_op(
                    OpKind::TensorExtract,
                    &[offsets, index],
                    TypeId::INDEX,
                    &[],
                ))
            });
            Span { start, len: out.sub(end, start) }
        }
    }
}

/// What `held`, which starts inside the tensor, has of `wanted` below `size`, and whether that is anything.
fn overlap(out: &mut Builder, held: Span, wanted: Span, size: Mixed) -> (Span, ValueId) {
    let start = out.index_op(OpKind::ArithMaxsi, held.start, wanted.start);
    let ends = [held, wanted].map(|span| out.add(span.start, span.len));
    let end =
        ends.into_iter().fold(size, |end, other| out.index_op(OpKind::ArithMinsi, end, other));
    (Span { start, len: out.sub(end, start) }, out.test(IntPredicate::Slt, start, end))
}

fn rows(out: &mut Builder, tensor: ValueId, dim: usize, span: Span) -> ValueId {
    let sizes = sizes_with(out, tensor, dim, span.len);
    out.extract_slice(tensor, &offsets(sizes.len(), dim, span.start), &sizes)
}

fn place(out: &mut Builder, piece: ValueId, tensor: ValueId, dim: usize, at: Mixed) -> ValueId {
    let offsets = offsets(out.shape(tensor).len(), dim, at);
    out.insert_slice(piece, tensor, &offsets)
}

fn blank(out: &mut Builder, like: ValueId, dim: usize, len: Mixed) -> ValueId {
    let sizes = sizes_with(out, like, dim, len);
    out.empty(&sizes, out.table().element(out.ty(like)))
}

fn sizes_with(out: &mut Builder, tensor: ValueId, dim: usize, len: Mixed) -> Sizes {
    (0..out.shape(tensor).len())
        .map(|other| if other == dim { len } else { out.size(tensor, other) })
        .collect()
}

fn offsets(rank: usize, dim: usize, offset: Mixed) -> Sizes {
    (0..rank).map(|other| if other == dim { offset } else { Mixed::Static(0) }).collect()
}
