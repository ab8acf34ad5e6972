//! The canonical forms of shardings and annotations.

use shardwright_ir::{Key, Mixed, OpId, OpKind, TypeId, ValueId};

use crate::rewriter::Rewriter;

impl Rewriter<'_> {
    /// Makes constant halo sizes and offsets static, and drops halos that are all 0.
    pub(crate) fn fold_sharding(&mut self, op: OpId, operands: &[ValueId]) -> Option<ValueId> {
        let source = self.source;
        let keys = [Key::STATIC_SHARDED_DIMS_OFFSETS, Key::STATIC_HALO_SIZES];
        let (offsets, halos) = operands.split_at(source.operand_group(op, 0).len());
        let given =
            [source.mixed_attr(op, keys[0], offsets), source.mixed_attr(op, keys[1], halos)];
        let mut lists = given.clone();
        for entry in lists.iter_mut().flatten() {
            let constant = entry.value().and_then(|value| self.int(value));
            *entry = constant.filter(|&constant| constant >= 0).map_or(*entry, Mixed::Static);
        }
        if lists[1].iter().all(|&halo| halo == Mixed::Static(0)) {
            lists[1].clear();
        }
        if lists == given {
            return None;
        }
        let values = lists
            .each_ref()
            .map(|list| Vec::from_iter(list.iter().filter_map(|entry| entry.value())));
        let mut attrs = vec![
            self.static_list(keys[0], &lists[0]),
            self.static_list(keys[1], &lists[1]),
            self.operand_groups(&values.each_ref().map(|values| values.len() as i64)),
        ];
        attrs.extend(source.table().entries(source[op].attrs));
        Some(self.value_op(OpKind::ShardSharding, &values.concat(), TypeId::SHARDING, &attrs))
    }

    /// A second annotation of a value repeats the first, or else reshards what the first gives.
    pub(crate) fn merge_annotation(&mut self, op: OpId, operands: &[ValueId]) -> Option<ValueId> {
        let source = self.source;
        let earlier = *self.annotations.get(&operands[0])?;
        let annotated = Some(self.result(earlier)).filter(|&value| self.is_here(value))?;
        let definition = |value| {
            let op = self.producer(value, OpKind::ShardSharding)?;
            Some((self.output.builder[op].attrs, self.operands(op)))
        };
        let (theirs, ours) = (self.operands(earlier)[1], operands[1]);
        let is_same = theirs == ours
            || (definition(ours).is_some() && definition(ours) == definition(theirs));
        let key = Key::ANNOTATE_FOR_USERS;
        match (self.attr_id(earlier, key).is_some(), source.attr_id(op, key).is_some()) {
            (first, second) if first == second && is_same => Some(annotated),
            (false, false) => {
                let ty = self.ty(annotated);
                let chained =
                    self.op(OpKind::ShardShard, &[annotated, ours], &[ty], source[op].attrs, &[]);
                Some(self.result(chained))
            }
            _ => None,
        }
    }
}
