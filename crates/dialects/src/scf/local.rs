//! A nest on shards: each loop that is split counts this device's iterations.

use shardwright_emit::shard::{IndexMap, Shorthands};
use shardwright_emit::{Emitter, Sizes, axes_of};
use shardwright_ir::{
    AttrId, BlockId, IntPredicate, Key, Mixed, OpId, OpKind, RegionId, Shape, TypeId, ValueId,
};
use shardwright_sharding::{Access, Axis, Combiner, Factor, Split};

use super::nest::{BOUNDS, Nest, Site, Subscript};
use super::rule::Sharing;
use crate::local::{Local, Operands, Results};
use crate::totals::Running;

pub(super) fn write(local: &mut Local) -> Option<Results> {
    let (op, option, rule) = (local.op, local.option, local.rule);
    let nest = Nest::of(local.body, local.facts, op)?;
    let counter = |factor: Factor| {
        let (splits, size) = (option.splits.of(factor), rule.size(factor));
        let trips =
            (!splits.is_empty()).then(|| local.out.local_size(splits, Mixed::Static(size)))?;
        let map = local.out.index_map(splits, size, trips);
        Some(Counter { map, trips: local.out.materialize(trips), own: None })
    };
    let counters = (0..nest.loops.len()).map(Factor::new).map(counter).collect();
    let row = (nest.loops.len()..).zip(&nest.row).map(|(factor, &size)| {
        local.out.local_size(option.splits.of(Factor::new(factor)), Mixed::Static(size))
    });
    let row = row.collect();
    let mut chosen = Vec::new();
    for buffer in nest.buffer_numbers() {
        for dim in 0..local.shape(BOUNDS + buffer).len() {
            let is_lookup = |it: Factor| rule.factors[it.index()].is_lookup;
            if local.is_split(BOUNDS + buffer, dim)
                && local.access(BOUNDS + buffer, dim).factor().is_some_and(is_lookup)
            {
                chosen.push(((buffer, dim), local.dim_map(BOUNDS + buffer, dim)));
            }
        }
    }
    let mut writer = Writer { local, nest: &nest, counters, row, chosen };
    let copy = writer.copy_loop(0);
    let mut results: Results = local.out.results(copy).collect();

    for number in 0..nest.loops.len() {
        let (factor, axes) = (Factor::new(number), axes_of(option.splits.of(Factor::new(number))));
        let (Sharing::Scan(combiner), false) = (nest.sharing(number), axes.is_empty()) else {
            continue;
        };
        let buffer = nest.buffer_numbers().next()?;
        let along =
            rule.results()[buffer].dims.iter().position(|&it| it == Access::Factor(factor))?;
        let running = Running { along, is_forward: true, combiner };
        results[buffer] = running.finish(local.out, results[buffer], &axes)?[0];
        for &state in nest.loops[number].states.iter().filter(|&&it| number == 0 && local.used[it])
        {
            results[state] = combined(local.out, results[state], &axes, combiner);
        }
    }
    Some(results)
}

/// A scalar or a tensor, combined over `axes`.
fn combined(out: &mut Emitter, own: ValueId, axes: &[Axis], combiner: Combiner) -> ValueId {
    if out.tensor(own).is_some() {
        return out.all_reduce(own, axes, combiner);
    }
    let ty = out.ty(own);
    let wrapper = out.table_mut().tensor_type(&[], ty);
    let own = out.value_op(OpKind::TensorFromElements, &[own], wrapper, &[]);
    let all = out.all_reduce(own, axes, combiner);
    out.value_op(OpKind::TensorExtract, &[all], ty, &[])
}

/// That of a loop that is split.
struct Counter {
    map: IndexMap,
    trips: ValueId,
    /// Its value on this device, once the loop has begun.
    own: Option<ValueId>,
}

struct Writer<'w, 'a, 'body> {
    local: &'w mut Local<'a, 'body>,
    nest: &'w Nest<'w>,
    counters: Vec<Option<Counter>>,
    /// The sizes of this device's part of a row.
    row: Sizes,
    /// Each buffer and split dimension that computed indices choose from.
    chosen: Vec<((usize, usize), IndexMap)>,
}

impl Writer<'_, '_, '_> {
    /// What `op` takes on this device. One outer tensor may come in several layouts.
    fn operands(&mut self, op: OpId) -> Operands {
        let Local { body, out, copier, captures, operands, .. } = self.local;
        if op == self.local.op {
            return operands[..body.operands(op).len()].into();
        }
        let shards = captures.iter().zip(&operands[operands.len() - captures.len()..]);
        let operand = |(number, &old): (usize, &ValueId)| {
            let captured = shards.clone().find(|it| (it.0.user, it.0.operand) == (op, number));
            captured.map_or_else(|| copier.value(out, old), |it| *it.1)
        };
        body.operands(op).iter().enumerate().map(operand).collect()
    }

    fn copy_loop(&mut self, number: usize) -> OpId {
        let (body, op) = (self.local.body, self.nest.loops[number].op);
        let (block, mut operands) = (body.blocks(body.regions(op)[0])[0], self.operands(op));
        let types = Vec::from_iter(operands.iter().map(|&operand| self.local.out.ty(operand)));
        self.local.out.open_block();
        let arguments = body.arguments(block).iter().zip(&types[BOUNDS - 1..]);
        let arguments = Operands::from_iter(
            arguments.map(|(&old, &ty)| self.local.copier.argument(self.local.out, old, ty)),
        );
        let mut is_real = None;
        if let Some(counter) = &mut self.counters[number] {
            let (out, factor) = (&mut *self.local.out, Factor::new(number));
            let (global, size) =
                (counter.map.global(out, arguments[0]), self.local.rule.size(factor));
            self.local.copier.bind(out, body.arguments(block)[0], global);
            (operands[1], counter.own) = (counter.trips, Some(arguments[0]));
            is_real = Split::pad(self.local.option.splits.of(factor), size)
                .then(|| out.test(IntPredicate::Ult, Mixed::Dynamic(global), Mixed::Static(size)));
        }
        let yielded = match is_real {
            Some(is_real) => self.only_if(is_real, &arguments[1..], |this| this.contents(block)),
            None => self.contents(block),
        };
        let region = self.close(&yielded);
        self.local.copier.enter(self.local.out, op);
        self.local.out.op(OpKind::ScfFor, &operands, &types[BOUNDS..], body[op].attrs, &[region])
    }

    /// What `then` gives if `condition` holds, and `otherwise` if not.
    fn only_if(
        &mut self,
        condition: ValueId,
        otherwise: &[ValueId],
        then: impl FnOnce(&mut Self) -> Operands,
    ) -> Operands {
        self.local.out.open_block();
        let yielded = then(self);
        let taken = self.close(&yielded);
        self.local.out.open_block();
        let (regions, out) = ([taken, self.close(otherwise)], &mut *self.local.out);
        let types = Vec::from_iter(otherwise.iter().map(|&value| out.ty(value)));
        let branch = out.op(OpKind::ScfIf, &[condition], &types, AttrId::EMPTY, &regions);
        out.results(branch).collect()
    }

    fn close(&mut self, yielded: &[ValueId]) -> RegionId {
        self.local.out.terminator(OpKind::ScfYield, yielded);
        self.local.out.close_region()
    }

    /// Copies the ops of `block` up to its yield, and returns what that takes.
    fn contents(&mut self, block: BlockId) -> Operands {
        let body = self.local.body;
        let Some((&last, ops)) = body.ops(block).split_last() else { return Operands::new() };
        for &op in ops {
            use OpKind::*;
            self.local.copier.enter(self.local.out, op);
            let site = self.nest.sites.iter().rfind(|site| site.op == op);
            let results: Operands = match (body.kind(op), site) {
                (
                    TensorExtract | TensorInsert | TensorExtractSlice | TensorInsertSlice,
                    Some(site),
                ) => self.copy_site(site),
                _ => {
                    let copy = match self.nest.loops.iter().position(|it| it.op == op) {
                        Some(number) => self.copy_loop(number),
                        None => self.copy_other(op),
                    };
                    self.local.out.results(copy).collect()
                }
            };
            for (old, new) in body.results(op).zip(results) {
                self.local.copier.adopt(self.local.out, old, new);
            }
        }
        self.operands(last)
    }

    /// Copies a branch, or an op on scalars or rows.
    fn copy_other(&mut self, op: OpId) -> OpId {
        let (body, operands) = (self.local.body, self.operands(op));
        let (mut attrs, mut types) = (body[op].attrs, Vec::new());
        let mut regions = Vec::new();
        if body.kind(op) == OpKind::ScfIf {
            for &region in body.regions(op) {
                regions.push(match *body.blocks(region) {
                    [block] => {
                        self.local.out.open_block();
                        let yielded = self.contents(block);
                        types = yielded.iter().map(|&value| self.local.out.ty(value)).collect();
                        self.close(&yielded)
                    }
                    _ => self.local.out.region(&[]),
                });
            }
        } else {
            regions.extend(self.local.copier.regions(self.local.out, op));
            types.extend(body.results(op).map(|result| self.row_type(result)));
        }
        let out = &mut *self.local.out;
        if body.kind(op) == OpKind::TensorExpandShape {
            let shape = Shape::from_slice(out.table().tensor(types[0]).map_or(&[], |it| &it.shape));
            let sizes = out.array_entry(Key::STATIC_OUTPUT_SHAPE, &shape);
            attrs = out.table_mut().updated(attrs, &[sizes]);
        }
        self.local.copier.enter(out, op);
        out.op(body.kind(op), &operands, &types, attrs, &regions)
    }

    /// The type on this device of a value that is no buffer.
    fn row_type(&mut self, value: ValueId) -> TypeId {
        let (body, mut row) = (self.local.body, self.row.iter().map(|size| size.or_marker()));
        let Some(tensor) = body.tensor(value) else { return body.ty(value) };
        let size = |&size: &i64| if size == 1 { 1 } else { row.next().unwrap_or(size) };
        self.local
            .out
            .table_mut()
            .with_shape(body.ty(value), &Shape::from_iter(tensor.shape.iter().map(size)))
    }

    fn copy_site(&mut self, site: &Site) -> Operands {
        let (body, buffer) = (self.local.body, self.nest.buffers.get(&site.tensor));
        let tensors = Operands::from_slice(
            &self.operands(site.op)[..1 + usize::from(site.written.is_some())],
        );
        let (mut offsets, mut sizes, mut conditions) =
            (Sizes::new(), Sizes::new(), Operands::new());
        for (dim, &subscript) in site.subscripts.iter().enumerate() {
            let global = match subscript {
                Subscript::Row(_) => Mixed::Static(0),
                Subscript::Counter(number) => {
                    self.local.mixed(Mixed::Dynamic(self.nest.loops[number].counter))
                }
                Subscript::Other(index) => self.local.mixed(index),
            };
            let map =
                self.chosen.iter().find(|it| buffer.is_some_and(|&buffer| it.0 == (buffer, dim)));
            offsets.push(match (map, subscript) {
                (Some((_, map)), _) => {
                    let (holds, own) = map.local(self.local.out, global);
                    conditions.push(holds);
                    Mixed::Dynamic(own)
                }
                (None, Subscript::Counter(number))
                    if buffer.is_none_or(|&it| self.local.is_split(BOUNDS + it, dim)) =>
                {
                    self.counters[number]
                        .as_ref()
                        .and_then(|it| it.own)
                        .map_or(global, Mixed::Dynamic)
                }
                _ => global,
            });
            sizes.push(if let Subscript::Row(number) = subscript {
                self.row[number]
            } else {
                Mixed::Static(1)
            });
        }
        let ty = match site.written {
            Some(_) => self.local.out.ty(tensors[1]),
            None => self.row_type(body.result(site.op)),
        };
        let write = |this: &mut Self| {
            let (kind, out) = (body.kind(site.op), &mut *this.local.out);
            let result = if matches!(kind, OpKind::TensorExtract | OpKind::TensorInsert) {
                let indices =
                    Operands::from_iter(offsets.iter().map(|&index| out.materialize(index)));
                out.value_op(kind, &[&tensors[..], &indices].concat(), ty, &[])
            } else {
                let strides = vec![Mixed::Static(1); sizes.len()];
                out.slice_op(kind, &tensors, [&offsets, &sizes, &strides], ty)
            };
            Operands::from_slice(&[result])
        };
        if conditions.is_empty() || site.written.is_none() {
            return write(self);
        }
        let holds = self.local.out.all(&conditions);
        self.only_if(holds, &tensors[1..], write)
    }
}
