//! The body of a structured op on shards: global positions, local lookups, and nothing done for padding.

use rustc_hash::FxHashSet;
use shardwright_emit::axes_of;
use shardwright_emit::shard::{IndexMap, Shorthands};
use shardwright_ir::structured::Loops;
use shardwright_ir::{
    AttrId, BlockId, DYNAMIC, Family, FloatPredicate, IntPredicate, Key, Mixed, OpId, OpKind,
    RegionId, TypeId, ValueId,
};
use shardwright_sharding::{Access, Combiner, Dim, Factor, Role, Tiling};
use smallvec::SmallVec;

use crate::arith::can_trap;
use crate::local::{Local, Operands};

pub(super) struct Iteration<'l, 'a, 'body> {
    local: &'l mut Local<'a, 'body>,
    block: BlockId,
    loops: SmallVec<[Loop; 6]>,
    /// One for each capture.
    reads: SmallVec<[Read; 2]>,
    /// The loops that run into padding, where an iteration must leave the inits as they are.
    guarded: SmallVec<[usize; 2]>,
    /// Whether such an iteration must not even run.
    skips: bool,
    /// The values of the source body that the new one needs.
    needed: FxHashSet<ValueId>,
    /// The elements of the inits.
    inits: Operands,
    /// Whether this device has the element of a [looked up](Subscript::Lookup) table, once that is read.
    holds: Option<ValueId>,
}

#[derive(Default)]
struct Loop {
    /// Absent unless its global index is needed.
    map: Option<IndexMap>,
    is_used: bool,
    /// Its `linalg.index`, which must not be nested in another op.
    index: Option<ValueId>,
}

/// What becomes of a use of an outer tensor.
enum Read {
    /// It gets this whole tensor.
    Whole(ValueId),
    /// It is a `tensor.dim` with this answer.
    Size(ValueId),
    /// It takes an element of this shard.
    Element(ValueId, Vec<Subscript>),
}

enum Subscript {
    /// The dimension is not split.
    Unchanged,
    /// `stride * i + offset`, where `i` is the local index of a loop.
    Follows {
        position: usize,
        stride: i64,
        offset: i64,
        /// Whether the rule only assumed so.
        is_assumed: bool,
    },
    /// The index is computed, and lies in this device's window.
    Listed(IndexMap),
    /// Any device may hold the index. The one that has the last, which is given, takes those out of range.
    Lookup(IndexMap, Mixed),
}

impl<'l, 'a, 'body> Iteration<'l, 'a, 'body> {
    /// Writes what is the same in every iteration.
    pub(super) fn new(
        local: &'l mut Local<'a, 'body>,
        loops: &Loops,
        guarded: &[Factor],
        skips: bool,
    ) -> Self {
        let block = local.body.region_entry(local.op, 0).expect("the op has a region");
        let count = loops.iterators.len();
        let guarded: SmallVec<[usize; 2]> = guarded
            .iter()
            .map(|factor| factor.index())
            .filter(|&position| position < count)
            .collect();
        let mut iteration = Iteration {
            local,
            block,
            loops: (0..count).map(|_| Loop::default()).collect(),
            reads: SmallVec::new(),
            guarded,
            skips,
            needed: FxHashSet::default(),
            inits: Operands::new(),
            holds: None,
        };
        iteration.reads = (0..iteration.local.captures.len())
            .map(|capture| iteration.read(loops, capture))
            .collect();
        let mut global = iteration.guarded.clone();
        iteration.mark(block, &mut global);
        for position in global {
            if iteration.loops[position].map.is_none() {
                let (splits, size) = (
                    iteration.local.option.splits.of(Factor::new(position)),
                    iteration.local.rule.size(Factor::new(position)),
                );
                let trips = if splits.is_empty() {
                    Mixed::Static(0)
                } else {
                    iteration.trips(loops, position)
                };
                let (out, option) = (&mut *iteration.local.out, iteration.local.option);
                let map = match option.tiling(Factor::new(position)) {
                    Some(&Tiling::Window { start, step, len }) => {
                        out.window_map(&axes_of(splits), [start, step, len])
                    }
                    _ => out.index_map(splits, size, trips),
                };
                iteration.loops[position] = Loop { map: Some(map), is_used: true, index: None };
            }
        }
        iteration
    }

    /// Writes the region. It gets one more result, if it is to give the value of some result `before_nan`.
    pub(super) fn write(mut self, before_nan: Option<usize>) -> RegionId {
        let body = self.local.body;
        self.local.out.open_block();
        let mut elements = Operands::new();
        for (port, &operand) in self.local.own_operands().iter().enumerate() {
            let ty = self.local.out.table().element(self.local.out.ty(operand));
            elements.push(match body.arguments(self.block).get(port) {
                Some(&old) => {
                    let new = self.local.copier.argument(self.local.out, old, ty);
                    self.name_if_unnamed(old);
                    new
                }
                None => self.local.out.add_argument(ty),
            });
        }
        let inits = &elements[elements.len() - self.local.result_types.len()..];
        self.inits = inits.into();
        let last_number = before_nan.map(|result| {
            let ty = self.local.out.ty(inits[result]);
            (result, self.local.out.add_argument(ty))
        });
        for (position, state) in self.loops.iter_mut().enumerate().filter(|entry| entry.1.is_used) {
            state.index = Some(self.local.out.loop_index(position));
        }
        let mut yielded = if self.guarded.is_empty() {
            self.contents(self.block)
        } else {
            self.guarded_contents(inits)
        };
        if let Some((result, old)) = last_number {
            let is_nan = self.local.out.compare_floats(
                FloatPredicate::Uno,
                yielded[result],
                yielded[result],
            );
            yielded.push(self.local.out.select(is_nan, old, yielded[result]));
        }
        self.local.out.terminator(OpKind::LinalgYield, &yielded);
        self.local.out.close_region()
    }

    fn guarded_contents(&mut self, inits: &[ValueId]) -> Operands {
        let mut conditions = SmallVec::<[ValueId; 2]>::new();
        for position in self.guarded.clone() {
            let (global, size) =
                (self.global_index(position), self.local.rule.size(Factor::new(position)));
            conditions.push(self.local.out.test(
                IntPredicate::Ult,
                Mixed::Dynamic(global),
                Mixed::Static(size),
            ));
        }
        let is_real = self.local.out.all(&conditions);
        if !self.skips {
            return self
                .contents(self.block)
                .into_iter()
                .zip(inits)
                .map(|(new, &old)| self.local.out.select(is_real, new, old))
                .collect();
        }
        let regions = [true, false].map(|runs| {
            self.local.out.open_block();
            let yielded = if runs { self.contents(self.block) } else { inits.into() };
            self.local.out.terminator(OpKind::ScfYield, &yielded);
            self.local.out.close_region()
        });
        let types: SmallVec<[TypeId; 2]> =
            inits.iter().map(|&init| self.local.out.ty(init)).collect();
        let branch = self.local.out.op(OpKind::ScfIf, &[is_real], &types, AttrId::EMPTY, &regions);
        self.local.out.results(branch).collect()
    }

    /// This device's trip count of a loop.
    fn trips(&mut self, loops: &Loops, position: usize) -> Mixed {
        let (port, dim) =
            loops.carriers(position).next().expect("a loop that is split indexes a dimension");
        self.local.out.size(self.local.operands[port], dim)
    }

    fn read(&mut self, loops: &Loops, capture: usize) -> Read {
        let (body, user) = (self.local.body, self.local.captures[capture].user);
        let port = self.local.own_operands().len() + capture;
        let (mut shard, layout, shape) =
            (self.local.operands[port], self.local.layouts[port], self.local.shape(port));
        if self.local.rule.ports[port].role == Role::Shape
            && let Some((dim, &size)) = self
                .local
                .facts
                .int(body, body.operands(user)[1])
                .and_then(|dim| Some((dim as usize, shape.get(dim as usize)?)))
        {
            let size = self.local.out.global_size(shard, layout, Dim::new(dim), size);
            return Read::Size(self.local.out.materialize(size));
        }
        if layout.is_whole() || body.kind(user) != OpKind::TensorExtract {
            return Read::Whole(shard);
        }
        let mut subscripts = Vec::new();
        for (dim, &size) in shape.iter().enumerate() {
            let access = self.local.access(port, dim);
            let position =
                access.factor().map(Factor::index).filter(|&position| position < self.loops.len());
            subscripts.push(match (position, access) {
                _ if !self.local.is_split(port, dim) => Subscript::Unchanged,
                (None, _) => {
                    self.needed.insert(body.result(user));
                    let size = self.local.out.global_size(shard, layout, Dim::new(dim), size);
                    let last = self.local.out.sub(size, Mixed::Static(1));
                    Subscript::Lookup(self.local.dim_map(port, dim), last)
                }
                (_, Access::Listed { .. }) => Subscript::Listed(self.local.dim_map(port, dim)),
                (Some(position), Access::Window { stride, offset, .. }) => Subscript::Follows {
                    position,
                    stride,
                    offset: offset + window_shift(self.local, port, dim),
                    is_assumed: false,
                },
                (Some(position), _) => {
                    if size == DYNAMIC {
                        let trips = self.trips(loops, position);
                        shard = self.local.out.realign(
                            shard,
                            dim,
                            &axes_of(layout.splits.of(Dim::new(dim))),
                            trips,
                        );
                    }
                    let is_selected = body
                        .defining_op(body.operands(user)[1 + dim])
                        .is_some_and(|op| body.kind(op) == OpKind::ArithSelect);
                    Subscript::Follows {
                        position,
                        stride: 1,
                        offset: 0,
                        is_assumed: size == DYNAMIC && is_selected,
                    }
                }
            });
        }
        Read::Element(shard, subscripts)
    }

    /// The number of the first capture that `op` uses.
    fn capture_of(&self, op: OpId) -> Option<usize> {
        self.local.captures.iter().position(|capture| capture.user == op)
    }

    fn is_live(&self, op: OpId) -> bool {
        let body = self.local.body;
        body.kind(op).has_effect()
            || can_trap(body.kind(op))
            || !body.regions(op).is_empty()
            || body.results(op).any(|result| self.needed.contains(&result))
    }

    /// Finds the needed values, and the loops whose global index is among them.
    fn mark(&mut self, block: BlockId, global: &mut SmallVec<[usize; 2]>) {
        let body = self.local.body;
        for &op in body.ops(block).iter().rev() {
            if !self.is_live(op) {
                continue;
            }
            body.regions(op)
                .iter()
                .flat_map(|&region| body.blocks(region))
                .rev()
                .for_each(|&inner| self.mark(inner, global));
            global.extend(self.loop_of(op));
            match self.capture_of(op).map(|capture| &self.reads[capture]) {
                Some(Read::Size(_)) => {}
                Some(Read::Element(_, subscripts)) => {
                    for (subscript, &index) in subscripts.iter().zip(&body.operands(op)[1..]) {
                        if let Subscript::Follows { position, is_assumed, .. } = *subscript {
                            self.loops[position].is_used = true;
                            if !is_assumed {
                                continue;
                            }
                            global.push(position);
                        }
                        self.needed.insert(index);
                    }
                }
                _ => self.needed.extend(body.operands(op)),
            }
        }
    }

    fn loop_of(&self, op: OpId) -> Option<usize> {
        let body = self.local.body;
        (body.kind(op) == OpKind::LinalgIndex)
            .then(|| body.int_attr(op, Key::DIM))?
            .map(|dim| dim as usize)
            .filter(|&dim| dim < self.loops.len())
    }

    fn global_index(&mut self, position: usize) -> ValueId {
        let Loop { map: Some(map), index: Some(index), .. } = &self.loops[position] else {
            unreachable!("the loop was marked")
        };
        map.global(self.local.out, *index)
    }

    /// Copies the ops of `block`. The terminator of the op's own block is left out, and its operands returned.
    fn contents(&mut self, block: BlockId) -> Operands {
        let body = self.local.body;
        for &op in body.ops(block) {
            if block == self.block && body.kind(op).family() == Family::Terminator {
                let yielded = body.operands(op).iter();
                let yielded =
                    yielded.map(|&old| self.local.copier.value(self.local.out, old)).collect();
                return self.unless_absent(yielded);
            }
            if self.is_live(op) {
                self.copy(op);
            }
        }
        Operands::new()
    }

    /// What is `yielded`, or else what adds nothing to the result if this device lacks a looked up element.
    fn unless_absent(&mut self, mut yielded: Operands) -> Operands {
        let (rule, out) = (self.local.rule, &mut *self.local.out);
        if let Some((holds, scalar)) = self.holds.zip(rule.results()[0].scalar) {
            let init = self.local.body.operands(self.local.op).len() - 1;
            let otherwise = match rule.ports[init].role {
                Role::Destination => out.constant(Combiner::Sum.neutral(scalar), scalar),
                _ => self.inits[0],
            };
            yielded[0] = out.select(holds, yielded[0], otherwise);
        }
        yielded
    }

    fn copy(&mut self, op: OpId) {
        let body = self.local.body;
        let replacement = match (
            self.loop_of(op),
            self.capture_of(op).map(|capture| (capture, &self.reads[capture])),
        ) {
            (Some(position), _) => Some(self.global_index(position)),
            (_, Some((_, &Read::Size(size)))) => Some(size),
            (_, Some((capture, Read::Element(..)))) => Some(self.extract(op, capture)),
            _ => None,
        };
        if let Some(new) = replacement {
            return self.local.copier.bind(self.local.out, body.result(op), new);
        }
        let mut regions = SmallVec::<[RegionId; 2]>::new();
        for &region in body.regions(op) {
            let mut copy_block = |&block: &BlockId| {
                self.local.out.open_block();
                self.local.copier.arguments(self.local.out, block);
                self.contents(block);
                self.local.out.close_block()
            };
            let blocks: SmallVec<[BlockId; 1]> =
                body.blocks(region).iter().map(&mut copy_block).collect();
            regions.push(self.local.out.region(&blocks));
        }
        // One tensor may be captured in several layouts.
        for (capture, read) in
            self.local.captures.iter().zip(&self.reads).filter(|entry| entry.0.user == op)
        {
            if let Read::Whole(tensor) = *read {
                self.local.copier.bind(self.local.out, capture.tensor, tensor);
            }
        }
        self.local.copier.op_with_regions(self.local.out, op, &regions);
        for old in body.results(op) {
            self.name_if_unnamed(old);
        }
    }

    /// Names the copy of `old` after the op if it is in the region that a short form implies. Otherwise
    /// the printer would number it, and the number would depend on where the segment starts.
    fn name_if_unnamed(&mut self, old: ValueId) {
        let Local { out, copier, body, .. } = self.local;
        if body.table()[body.name(old).base].is_empty()
            && let Some(mut name) = out.set_stem(None)
        {
            name.step += 1;
            let new = copier.value(out, old);
            out.set_name(new, name);
            out.set_stem(Some(name));
        }
    }

    fn extract(&mut self, op: OpId, capture: usize) -> ValueId {
        let Read::Element(shard, subscripts) = &self.reads[capture] else {
            unreachable!("the caller has checked")
        };
        let Local { out, copier, body, .. } = self.local;
        let (mut operands, mut conditions) =
            (Operands::from_slice(&[*shard]), SmallVec::<[ValueId; 2]>::new());
        for (subscript, &old) in subscripts.iter().zip(&body.operands(op)[1..]) {
            operands.push(match *subscript {
                Subscript::Unchanged => copier.value(out, old),
                Subscript::Listed(ref map) => {
                    let global = Mixed::Dynamic(copier.value(out, old));
                    map.local(out, global).1
                }
                Subscript::Lookup(ref map, last) => {
                    let global = Mixed::Dynamic(copier.value(out, old));
                    let global = out.index_op(OpKind::ArithMinui, global, last);
                    let (holds, index) = map.local(out, global);
                    conditions.push(holds);
                    index
                }
                Subscript::Follows { position, stride, offset, is_assumed } => {
                    let own = self.loops[position].index.expect("the loop was marked");
                    if let Some(map) = self.loops[position].map.as_ref().filter(|_| is_assumed) {
                        let (given, assumed) = (copier.value(out, old), map.global(out, own));
                        let agrees = out.compare(IntPredicate::Eq, given, assumed);
                        out.assert(
                            agrees,
                            "a dynamic dimension of size 1 is broadcast, so it cannot be split",
                        );
                    }
                    let scaled = out.mul(Mixed::Dynamic(own), Mixed::Static(stride));
                    let index = out.add(scaled, Mixed::Static(offset));
                    out.materialize(index)
                }
            });
        }
        if !conditions.is_empty() {
            self.holds = Some(out.all(&conditions));
        }
        out.value_op(OpKind::TensorExtract, &operands, body.ty(body.result(op)), &[])
    }
}

/// What must be added to the index into a window, so that it counts from the start of the shard.
pub(super) fn window_shift(local: &Local, port: usize, dim: usize) -> i64 {
    match local.access(port, dim) {
        Access::Window { stride, offset, extent, .. } if local.is_split(port, dim) => {
            let len = local.layouts[port].shard_size(Dim::new(dim), local.shape(port)[dim]);
            (if stride < 0 { len - extent } else { 0 }) - offset
        }
        _ => 0,
    }
}
