//! Which integer arguments serve as indices, so that random ones can stay in bounds.

use rustc_hash::FxHashMap;
use shardwright_ir::stablehlo::{GatherDimensions, ScatterDimensions};
use shardwright_ir::views::Slice;
use shardwright_ir::{BlockId, Body, Definition, Key, Mixed, OpId, OpKind, Scalar, ValueId};

use crate::program::Program;

impl Program<'_> {
    /// For each argument, the size of the smallest dimension that an index made of it selects in.
    pub fn index_limits(&self, dynamic_size: i64) -> Vec<Option<i64>> {
        let body = self.body;
        let mut takers = FxHashMap::<BlockId, Vec<OpId>>::default();
        let mut pending = Vec::new();
        for op in body.all_ops() {
            let callee = body.text_attr(op, Key::CALLEE).and_then(|name| self.routine(name));
            let blocks = (0..body.regions(op).len()).filter_map(|it| body.region_entry(op, it));
            for block in blocks.chain(callee.map(|callee| callee.first_block())) {
                takers.entry(block).or_default().push(op);
            }
            pending.extend(indices(body, op));
        }
        pending.iter_mut().filter(|it| it.1 < 0).for_each(|it| it.1 = dynamic_size);
        // The smallest limits go first, so each value is visited once.
        pending.sort_by_key(|&(_, limit)| std::cmp::Reverse(limit));
        let mut limits = FxHashMap::default();
        while let Some((value, limit)) = pending.pop() {
            let scalar = body.table().scalar(body.ty(value));
            let is_integer = scalar.is_some_and(|it| !it.is_float() && it != Scalar::Int(1));
            if !is_integer || limits.contains_key(&value) {
                continue;
            }
            limits.insert(value, limit);
            let sources: Vec<ValueId> = match body[value].definition {
                Definition::Result(op) => self.sources(op, value),
                Definition::Argument(block) => {
                    let ops = takers.get(&block).into_iter().flatten();
                    let from_end = body.arguments(block).iter().rev().position(|&it| it == value);
                    ops.filter_map(|&op| body.operands(op).iter().nth_back(from_end?))
                        .copied()
                        .collect()
                }
                Definition::Forward => Vec::new(),
            };
            pending.extend(sources.into_iter().map(|source| (source, limit)));
        }
        self.arguments().iter().map(|argument| limits.get(argument).copied()).collect()
    }

    /// The values whose elements go into the `result` of `op`.
    fn sources(&self, op: OpId, result: ValueId) -> Vec<ValueId> {
        let body = self.body;
        let callee = body.text_attr(op, Key::CALLEE).and_then(|name| self.routine(name));
        let own = (0..body.regions(op).len()).filter_map(|region| body.region_entry(op, region));
        let blocks: Vec<BlockId> = own.chain(callee.map(|callee| callee.first_block())).collect();
        let number = body.results(op).position(|it| it == result).unwrap_or(0);
        match body.kind(op) {
            OpKind::TensorDim => Vec::new(),
            _ if blocks.is_empty() => body.operands(op).into(),
            kind => {
                let yielded = blocks.iter().filter_map(|&block| body.yielded(block).get(number));
                let padded = body.operands(op).first().filter(|_| kind == OpKind::TensorPad);
                yielded.chain(padded).copied().collect()
            }
        }
    }
}

/// The operands of `op` that are indices, each with the size that it must stay below.
fn indices(body: &Body, op: OpId) -> Vec<(ValueId, i64)> {
    use OpKind::*;
    let each = |whole, indices: &[ValueId]| {
        indices.iter().copied().zip(body.shape(whole).iter().copied()).collect()
    };
    let along = |whole, indices, dimensions: &[i64]| {
        let sizes = dimensions.iter().filter_map(|&it| body.shape(whole).get(it as usize));
        sizes.map(|&size| (indices, size)).collect()
    };
    match (body.kind(op), body.operands(op)) {
        (TensorExtract, &[whole, ref indices @ ..])
        | (TensorInsert, &[_, whole, ref indices @ ..]) => each(whole, indices),
        (TensorGather, &[whole, indices]) => {
            along(whole, indices, body.array_attr(op, Key::GATHER_DIMS))
        }
        (TensorScatter, &[_, whole, indices]) => {
            along(whole, indices, body.array_attr(op, Key::SCATTER_DIMS))
        }
        (TosaGather | TosaScatter, &[whole, indices, ..]) => along(whole, indices, &[1]),
        (StablehloGather, &[whole, indices]) => {
            GatherDimensions::of(body, op).map_or_else(Vec::new, |it| {
                along(
                    whole,
                    indices,
                    &Vec::from_iter(it.start_index_map.iter().map(|&it| it as i64)),
                )
            })
        }
        (StablehloScatter, operands @ &[whole, ..]) => {
            ScatterDimensions::of(body, op).map_or_else(Vec::new, |it| {
                let dimensions =
                    Vec::from_iter(it.scatter_dims_to_operand_dims.iter().map(|&it| it as i64));
                along(whole, operands[operands.len() / 2], &dimensions)
            })
        }
        (StablehloDynamicSlice, &[whole, ref indices @ ..])
        | (StablehloDynamicUpdateSlice, &[whole, _, ref indices @ ..]) => each(whole, indices),
        _ => Slice::of(body, op).map_or_else(Vec::new, |slice| {
            let spans = slice.offsets.iter().zip(&slice.sizes).zip(body.shape(slice.whole));
            let room = |((offset, size), &whole): ((&Mixed, &Mixed), &i64)| {
                Some((offset.value()?, whole.saturating_sub(size.constant().unwrap_or(1) - 1)))
            };
            spans.filter_map(room).collect()
        }),
    }
}
