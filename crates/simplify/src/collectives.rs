//! Rules that merge, cancel and drop collectives.

use std::borrow::Borrow;

use shardwright_ir::shard::ReductionKind;
use shardwright_ir::{
    Attr, AttrId, Body, DYNAMIC, Elements, Family, Key, OpId, OpKind, Scalar, Shape, Table, TypeId,
    ValueId,
};

use crate::rewriter::{Cut, Replacement, Rewriter, Rules};
use crate::uniform::Group;

impl Rewriter<'_> {
    /// Whether a source op is a collective that gives back its operand.
    pub(crate) fn is_no_op(&self, op: OpId) -> bool {
        let (source, kind) = (self.source, self.source.kind(op));
        if kind.family() != Family::Collective || kind == OpKind::ShardUpdateHalo {
            return false;
        }
        let axes = source.array_attr(op, Key::GRID_AXES);
        let is_alone = match self.rules {
            // A device can send to itself.
            Rules::Simplify => !self.effects[op] && self.group_size(op) == Some(1),
            _ => axes.is_empty(),
        };
        is_alone && source.ty(source.operands(op)[0]) == source.ty(source.result(op))
    }

    /// The number of devices in the group of a source collective, if it is static.
    pub(crate) fn group_size(&self, op: OpId) -> Option<i64> {
        let grid = self.grid(op)?;
        let size = |&axis: &i64| grid.shape.get(axis as usize).filter(|&&size| size != DYNAMIC);
        self.source.array_attr(op, Key::GRID_AXES).iter().map(size).product()
    }

    /// Constants for the static axes, and a query for the others.
    pub(crate) fn fold_grid_shape(&mut self, op: OpId) -> Option<Replacement> {
        let grid = self.grid(op)?.clone();
        let axes = queried_axes(self.source, op);
        let size = |&axis: &i64| grid.shape.get(axis as usize).copied();
        let sizes: Shape = axes.iter().map(size).collect::<Option<_>>()?;
        let dynamic: Shape = axes.into_iter().filter(|axis| size(axis) == Some(DYNAMIC)).collect();
        if dynamic.len() == sizes.len() {
            return None;
        }
        let mut queried = (!dynamic.is_empty()).then(|| self.grid_shape(&grid.name, &dynamic));
        let value = |size| match size {
            DYNAMIC => queried.as_mut()?.next(),
            size => Some(self.index(size)),
        };
        sizes.into_iter().map(value).collect()
    }

    /// `f(all_reduce(a), all_reduce(b))` is `all_reduce(f(a, b))` if `f` is the reduction's own op.
    /// So it is with `reduce_scatter`.
    pub(crate) fn merge_reductions(&mut self, op: OpId, operands: &[ValueId]) -> Option<ValueId> {
        use OpKind::*;
        let (source, kind) = (self.source, self.source.kind(op));
        let reduction = match (self.rules, kind) {
            (Rules::Upstream | Rules::Simplify, ArithAddf | ArithAddi) => ReductionKind::Sum,
            (Rules::Upstream | Rules::Simplify, ArithMinimumf | ArithMinsi) => ReductionKind::Min,
            (Rules::Upstream | Rules::Simplify, ArithMaximumf | ArithMaxsi) => ReductionKind::Max,
            // These two are right only if the collective is read as unsigned.
            (Rules::Upstream, ArithMinui) => ReductionKind::Min,
            (Rules::Upstream, ArithMaxui) => ReductionKind::Max,
            _ => return None,
        };
        let ty = source.ty(source.result(op));
        let collective = match self.producer(operands[0], ShardReduceScatter) {
            Some(_) if self.rules == Rules::Simplify => ShardReduceScatter,
            _ => ShardAllReduce,
        };
        let reduced = |value| {
            let reduce = self.private_producer(value, collective)?;
            let input = self.operands(reduce)[0];
            let fits = ReductionKind::of(self, reduce, Key::REDUCTION) == reduction;
            let converts = self.table().element(self.ty(input)) != self.table().element(ty);
            (fits && !converts).then_some((reduce, input))
        };
        let ((first, a), (second, b)) = (reduced(operands[0])?, reduced(operands[1])?);
        let agrees = |&key: &Key| self.attr_id(first, key) == self.attr_id(second, key);
        let cut_alike =
            collective == ShardAllReduce || [Key::GRID_AXES, Key::SCATTER_AXIS].iter().all(agrees);
        let whole = self.ty(a);
        if Group::of(self, first) != Group::of(self, second) || !cut_alike || self.ty(b) != whole {
            return None;
        }
        // That the whole sum does not overflow says nothing about one device's part.
        let mut attrs = source.table().entries(source[op].attrs).to_vec();
        attrs.retain(|entry| entry.0 != Key::OVERFLOW_FLAGS);
        let combined = self.value_op(kind, &[a, b], whole, &attrs);
        let attrs = self.output.builder[first].attrs;
        let reduce = self.op(collective, &[combined], &[ty], attrs, &[]);
        Some(self.result(reduce))
    }

    /// Gathering the slices of a tensor gives it back only if the whole group has the same tensor.
    pub(crate) fn simplify_gather(&mut self, op: OpId, operand: ValueId) -> Option<ValueId> {
        let slice = self.producer(operand, OpKind::ShardAllSlice)?;
        let whole = self.operands(slice)[0];
        let dim = self.source.int_attr(op, Key::GATHER_AXIS)?;
        let undoes =
            self.is_along(slice, Key::SLICE_AXIS, Cut { collective: op, dim: dim as usize });
        let ty = self.source.ty(self.source.result(op));
        (undoes && self.is_uniform(whole, Group::of(self.source, op))).then(|| self.cast(whole, ty))
    }

    pub(crate) fn simplify_slice(&mut self, op: OpId, operand: ValueId) -> Option<ValueId> {
        let source = self.source;
        let ty = source.ty(source.result(op));
        let is_cut = |producer| self.cuts.contains_key(&producer);
        if source.defining_op(source.operands(op)[0]).is_some_and(is_cut) {
            return Some(self.cast(operand, ty));
        }
        let dim = source.int_attr(op, Key::SLICE_AXIS)? as usize;
        let slice = self.cheaper_slice(operand, Cut { collective: op, dim })?;
        Some(self.cast(slice, ty))
    }

    /// This device's slice of a written value.
    pub(crate) fn slice(&mut self, value: ValueId, cut: Cut) -> ValueId {
        self.cheaper_slice(value, cut).unwrap_or_else(|| {
            let dim = self.index_attr(Key::SLICE_AXIS, cut.dim);
            let ty = self.sliced_type(self.ty(value), cut);
            let attrs = [&self.group_attrs(cut)[..], &[dim]].concat();
            self.value_op(OpKind::ShardAllSlice, &[value], ty, &attrs)
        })
    }

    pub(crate) fn sliced_type(&mut self, ty: TypeId, cut: Cut) -> TypeId {
        let mut shape =
            self.table().tensor(ty).map(|tensor| tensor.shape.clone()).unwrap_or_default();
        let size = &mut shape[cut.dim];
        let devices = self.group_size(cut.collective).filter(|_| *size != DYNAMIC);
        *size = devices.map_or(DYNAMIC, |devices| *size / devices);
        self.table_mut().with_shape(ty, &shape)
    }

    /// The attributes that name the grid and the axes of `cut`.
    pub(crate) fn group_attrs(&self, cut: Cut) -> Vec<(Key, AttrId)> {
        let attr = |key| Some((key, self.source.attr_id(cut.collective, key)?));
        [Key::GRID, Key::GRID_AXES].into_iter().filter_map(attr).collect()
    }

    /// Whether a written collective has the grid and the axes of `cut`, and its dimension under `key`.
    pub(crate) fn is_along(&self, written: OpId, key: Key, cut: Cut) -> bool {
        let source = self.source;
        self.attr_id(written, Key::GRID) == source.attr_id(cut.collective, Key::GRID)
            && self.array_attr(written, Key::GRID_AXES)
                == source.array_attr(cut.collective, Key::GRID_AXES)
            && self.int_attr(written, key) == Some(cut.dim as i64)
    }

    /// The slice of `value`, if it can be had without the whole.
    fn cheaper_slice(&mut self, value: ValueId, cut: Cut) -> Option<ValueId> {
        self.count();
        let producer = self.defining_op(value)?;
        let ty = self.sliced_type(self.ty(value), cut);
        let is_static = self.table().tensor(ty)?.is_static();
        match self.kind(producer) {
            OpKind::ShardAllGather if self.is_along(producer, Key::GATHER_AXIS, cut) => {
                let part = self.operands(producer)[0];
                Some(self.cast(part, ty))
            }
            OpKind::ShardAllReduce => {
                self.private_producer(value, OpKind::ShardAllReduce)?;
                let input = self.operands(producer)[0];
                let agrees = Group::of(self, producer) == Group::of(self.source, cut.collective);
                (agrees && self.shape(input) == self.shape(value)).then_some(())?;
                let mut attrs = self.group_attrs(cut);
                attrs.extend(
                    self.attr_id(producer, Key::REDUCTION).map(|kind| (Key::REDUCTION, kind)),
                );
                attrs.push(self.index_attr(Key::SCATTER_AXIS, cut.dim));
                Some(self.value_op(OpKind::ShardReduceScatter, &[input], ty, &attrs))
            }
            OpKind::TensorEmpty if is_static => {
                Some(self.value_op(OpKind::TensorEmpty, &[], ty, &[]))
            }
            OpKind::ArithConstant if is_static => {
                let attr = self.attr_id(producer, Key::VALUE)?;
                let Attr::Dense { literal, .. } = &self.table()[attr] else { return None };
                let is_one_number = !literal.trim_start().starts_with(['[', '"']);
                let is_decoded = || Elements::of(self.table(), attr).is_ok();
                let literal = (is_one_number && is_decoded()).then(|| literal.clone())?;
                let splat = self.table_mut().intern_attr(Attr::Dense { ty, literal });
                Some(self.value_op(OpKind::ArithConstant, &[], ty, &[(Key::VALUE, splat)]))
            }
            _ => None,
        }
    }

    /// The bytes of a static written or source type.
    pub(crate) fn bytes(&self, ty: TypeId) -> Option<u64> {
        let element = self.table().scalar(ty).map(Scalar::bytes)?;
        Some(self.table().tensor(ty)?.element_count()? * u64::from(element))
    }
}

/// The axes that `grid_shape` or `process_multi_index` asks about.
pub(crate) fn queried_axes(body: &Body<impl Borrow<Table>>, op: OpId) -> Shape {
    match body.array_attr(op, Key::AXES) {
        [] => (0..body.results(op).len() as i64).collect(),
        axes => axes.into(),
    }
}
