//! Moving elementwise ops to the side of a collective where tensors are smaller.

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::structured::loops;
use shardwright_ir::{
    AffineExpr, BlockId, DYNAMIC, Family, IteratorKind, Key, OpId, OpKind, ValueId,
};
use smallvec::SmallVec;

use crate::rewriter::{Cut, Rewriter, Rules};
use crate::uniform::Group;
use crate::walk::Output;

/// For each operand, the dimension that runs along one of the result, unless it is broadcast there.
type Dims = SmallVec<[Option<usize>; 4]>;

impl Rewriter<'_> {
    /// Finds the elementwise ops of `block` whose users all need the same slice of them.
    pub(crate) fn find_cuts(&mut self, block: BlockId) {
        let source = self.source;
        // The first cut that is wanted of a value, and how many uses want that one.
        let mut wanted = FxHashMap::<ValueId, (Cut, u32)>::default();
        for &op in source.ops(block).iter().rev() {
            let (collective, dims): (OpId, Dims) = match source.int_attr(op, Key::SLICE_AXIS) {
                Some(dim) if source.kind(op) == OpKind::ShardAllSlice && !self.is_no_op(op) => {
                    (op, Dims::from_elem(Some(dim as usize), 1))
                }
                _ => {
                    let Some(result) = source.results(op).next() else { continue };
                    let by_all = |entry: &&(Cut, u32)| entry.1 == self.source_uses[result];
                    let Some(&(cut, _)) = wanted.get(&result).filter(by_all) else { continue };
                    let Some(dims) = self.operand_dims(op, cut) else { continue };
                    self.cuts.insert(op, cut);
                    (cut.collective, dims)
                }
            };
            for (&operand, dim) in source.operands(op).iter().zip(dims) {
                let Some(dim) = dim else { continue };
                let (first, count) = wanted.entry(operand).or_insert((Cut { collective, dim }, 0));
                let agrees = |&key: &Key| {
                    source.attr_id(first.collective, key) == source.attr_id(collective, key)
                };
                *count +=
                    u32::from(first.dim == dim && [Key::GRID, Key::GRID_AXES].iter().all(agrees));
            }
        }
    }

    /// Writes a source op on the slices of its operands.
    pub(crate) fn write_cut(&mut self, op: OpId, operands: &[ValueId], cut: Cut) -> ValueId {
        let source = self.source;
        let dims = self.operand_dims(op, cut).expect("only an elementwise op is cut");
        let mut sliced = SmallVec::<[ValueId; 4]>::new();
        for (index, (&operand, &dim)) in operands.iter().zip(&dims).enumerate() {
            let producer = source.defining_op(source.operands(op)[index]);
            let is_cut = producer.is_some_and(|producer| self.cuts.contains_key(&producer));
            let earlier =
                (0..index).find(|&other| (operands[other], dims[other]) == (operand, dim));
            sliced.push(match (earlier, dim) {
                (Some(earlier), _) => sliced[earlier],
                (None, Some(dim)) if !is_cut => self.slice(operand, Cut { dim, ..cut }),
                _ => operand,
            });
        }
        let ty = self.sliced_type(source.ty(source.result(op)), cut);
        let Output { builder, copier } = &mut self.output;
        let regions: SmallVec<[_; 1]> =
            source.regions(op).iter().map(|&region| copier.region(builder, region)).collect();
        copier.enter(builder, op);
        let copy = builder.op(source.kind(op), &sliced, &[ty], source[op].attrs, &regions);
        builder.result(copy)
    }

    /// `f(all_gather(a), ..)` is `all_gather(f(a, ..))` if the group agrees on the other operands.
    pub(crate) fn move_before_gather(&mut self, op: OpId, operands: &[ValueId]) -> Option<ValueId> {
        let source = self.source;
        if self.rules != Rules::Simplify || source.results(op).len() != 1 {
            return None;
        }
        let gather_of = |value| self.private_producer(value, OpKind::ShardAllGather);
        let (index, gather) = operands
            .iter()
            .enumerate()
            .find_map(|(index, &value)| Some((index, gather_of(value)?)))?;
        let collective = *self.gathers.get(&operands[index])?;
        let gathered = Some(self.int_attr(gather, Key::GATHER_AXIS)? as usize);
        let result = source.result(op);
        let (cut, dims) = (0..source.shape(result).len()).find_map(|dim| {
            let cut = Cut { collective, dim };
            Some((cut, self.operand_dims(op, cut).filter(|dims| dims[index] == gathered)?))
        })?;

        let group = Group::of(source, collective);
        let (mut saved, mut seen) = (0u64, FxHashSet::default());
        for (&operand, dim) in operands.iter().zip(dims) {
            let gather = dim.zip(self.producer(operand, OpKind::ShardAllGather));
            let is_along = gather.is_some_and(|(dim, gather)| {
                self.is_along(gather, Key::GATHER_AXIS, Cut { dim, ..cut })
            });
            (is_along || self.is_uniform(operand, group)).then_some(())?;
            if is_along && gather_of(operand).is_some() && seen.insert(operand) {
                saved = saved.saturating_add(self.bytes(self.ty(operand))?);
            }
        }
        let mut agrees = self.bytes(source.ty(result))? <= saved;
        source.walk(op, &mut |inner| {
            let captured =
                source.operands(inner).iter().filter_map(|&old| self.output.copier.bound(old));
            agrees &= captured.into_iter().all(|value| self.is_uniform(value, group));
        });
        agrees.then_some(())?;

        let part = self.write_cut(op, operands, cut);
        let mut attrs = self.group_attrs(cut);
        attrs.push(self.index_attr(Key::GATHER_AXIS, cut.dim));
        let whole = self.value_op(OpKind::ShardAllGather, &[part], source.ty(result), &attrs);
        self.gathers.insert(whole, collective);
        Some(whole)
    }

    /// `None` unless the source op gives the slices of its result from those of its operands.
    fn operand_dims(&self, op: OpId, cut: Cut) -> Option<Dims> {
        let (source, kind) = (self.source, self.source.kind(op));
        let result = source.results(op).next().filter(|_| source.results(op).len() == 1)?;
        let (shape, devices) = (source.shape(result), self.group_size(cut.collective)?);
        let size = *shape.get(cut.dim).filter(|&&size| size != DYNAMIC && size % devices == 0)?;
        let operands = source.operands(op).iter();
        let dims: Dims = if kind.is_structured() {
            self.structured_dims(op, cut.dim)?
        } else if kind.is_arithmetic() {
            operands.clone().map(|&operand| source.tensor(operand).map(|_| cut.dim)).collect()
        } else if kind.family() == Family::TosaElementwise && size > 1 {
            let dim = |&operand: &ValueId| match &source.tensor(operand)?.shape[..] {
                [1] => Some(None),
                own if own.len() == shape.len() => Some((own[cut.dim] != 1).then_some(cut.dim)),
                _ => None,
            };
            operands.clone().map(dim).collect::<Option<_>>()?
        } else {
            return None;
        };
        let fits = |(&operand, dim): (&ValueId, &Option<usize>)| {
            dim.is_none_or(|dim| source.shape(operand).get(dim) == Some(&size))
        };
        (operands.zip(&dims).all(fits) && !self.effects[op]).then_some(dims)
    }

    fn structured_dims(&self, op: OpId, dim: usize) -> Option<Dims> {
        let source = self.source;
        let loops = loops(source, op)?;
        let mut is_plain = source.kind(op) != OpKind::LinalgFillRng2d
            && loops.iterators.iter().all(|&kind| kind == IteratorKind::Parallel);
        source.walk(op, &mut |inner| {
            let kind = source.kind(inner);
            is_plain &= kind != OpKind::LinalgIndex
                && !matches!(kind.family(), Family::Collective | Family::GridQuery);
        });
        let variable = loops.maps.last()?.results.get(dim)?;
        let dim_in = |results: &[AffineExpr]| {
            let is_simple =
                |index: &AffineExpr| matches!(index, AffineExpr::Dim(_) | AffineExpr::Constant(_));
            let mut found = (0..results.len()).filter(|&dim| results[dim] == *variable);
            let first = found.next();
            (results.iter().all(is_simple) && found.next().is_none()).then_some(first)
        };
        (is_plain && matches!(variable, AffineExpr::Dim(_))).then_some(())?;
        loops.maps.iter().map(|map| dim_in(&map.results)).collect()
    }
}
