//! Finding the loops of an op.

use std::borrow::{Borrow, Cow};
use std::iter::repeat_n;
use std::sync::LazyLock;

use smallvec::{SmallVec, smallvec};

use super::einsum::{Einsum, iterators_for};
use super::{Loops, inputs_and_inits, takes_indexing_maps};
use crate::{
    AffineMap, Attr, AttrId, Body, Elements, IteratorKind, Key, OpId, OpKind, Table, ValueId,
    limits,
};

/// The loops of a structured op, or `None` if it is no such op or is malformed.
pub fn loops(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Loops<'_>> {
    let kind = body.kind(op);
    let loops = if takes_indexing_maps(kind) && body.attr_id(op, Key::INDEXING_MAPS).is_some() {
        written_loops(body, op)
    } else {
        default_loops(body, op)
    }?;
    (loops.maps.len() == body.operands(op).len()).then_some(loops)
}

/// The loops that a structured op has when it has no `indexing_maps`.
pub fn default_loops(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Loops<'_>> {
    let kind = body.kind(op);
    if let Some(einsum) = Einsum::of(kind) {
        if einsum.window_count() == 0 {
            return Some(einsum.loops());
        }
        let strides = window_steps(body, op, Key::STRIDES)?;
        return Some(einsum.strided_loops(&strides, &window_steps(body, op, Key::DILATIONS)?));
    }
    let rank_of = |value: &ValueId| body.table().rank(body.ty(*value)).unwrap_or(0);
    let operands = body.operands(op);
    let widest = if kind == OpKind::LinalgReduce { operands.first() } else { operands.last() };
    let rank = widest.map(rank_of).filter(|&rank| rank <= limits::RANK)?;
    let all = Cow::Borrowed(&COMMON_MAPS[rank].all);
    let mut iterators = SmallVec::from_elem(IteratorKind::Parallel, rank);
    let maps = match kind {
        OpKind::LinalgGeneric | OpKind::LinalgContract => return None,
        OpKind::LinalgTranspose => {
            smallvec![Cow::Owned(inverse(body.array_attr(op, Key::PERMUTATION), rank)?), all]
        }
        OpKind::LinalgBroadcast => {
            smallvec![Cow::Owned(without(body.array_attr(op, Key::DIMENSIONS), rank)?), all]
        }
        OpKind::LinalgReduce => {
            let kept = without(body.array_attr(op, Key::DIMENSIONS), rank)?;
            iterators = iterators_for(&kept);
            let (inputs, inits) = inputs_and_inits(body, op);
            repeat_n(all, inputs.len()).chain(repeat_n(Cow::Owned(kept), inits.len())).collect()
        }
        _ if kind.is_structured() => {
            let none = Cow::Borrowed(&COMMON_MAPS[rank].none);
            let map = |operand| if rank_of(operand) == 0 { none.clone() } else { all.clone() };
            operands.iter().map(map).collect()
        }
        _ => return None,
    };
    Some(Loops { iterators, maps })
}

/// The `strides` or the `dilations` of a named op, one per window. `None` if they are malformed.
pub(crate) fn window_steps(
    body: &Body<impl Borrow<Table>>,
    op: OpId,
    key: Key,
) -> Option<SmallVec<[i64; 3]>> {
    let windows = Einsum::of(body.kind(op))?.window_count();
    let Some(attr) = body.attr_id(op, key).filter(|_| windows > 0) else {
        return Some(smallvec![1; windows]);
    };
    let table = body.table();
    let Attr::Dense { ty, literal } = &table[attr] else { return None };
    if table.shaped(*ty)?.shape[..] != [windows as i64] || table.scalar(*ty)?.is_float() {
        return None;
    }
    // Nearly every op has one step for all windows, which needs no decoding.
    if let Ok(step) = literal.parse() {
        return Some(smallvec![step; windows]);
    }
    let mut steps: SmallVec<_> = Elements::of(table, attr).ok()?.ints().collect();
    steps.resize(windows, *steps.first()?);
    Some(steps)
}

/// The two maps that pointwise ops of one rank have.
struct CommonMaps {
    all: AffineMap,
    none: AffineMap,
}

static COMMON_MAPS: LazyLock<[CommonMaps; limits::RANK + 1]> = LazyLock::new(|| {
    std::array::from_fn(|rank| CommonMaps {
        all: AffineMap::identity(rank),
        none: AffineMap::projection(rank, []),
    })
});

fn written_loops(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Loops<'_>> {
    let table = body.table();
    let map = |&attr: &AttrId| match &table[attr] {
        Attr::Map(map) if map.dims as usize <= limits::RANK => Some(Cow::Borrowed(map)),
        _ => None,
    };
    let iterator = |&attr: &AttrId| match table[attr] {
        Attr::Iterator(kind) => Some(kind),
        _ => None,
    };
    let maps: SmallVec<[_; 4]> =
        body.list_attr(op, Key::INDEXING_MAPS).iter().map(map).collect::<Option<_>>()?;
    let iterators = match body.kind(op) {
        OpKind::LinalgGeneric => {
            body.list_attr(op, Key::ITERATOR_TYPES).iter().map(iterator).collect::<Option<_>>()?
        }
        OpKind::LinalgContract => iterators_for(maps.last()?),
        _ => default_loops(body, op)?.iterators,
    };
    Some(Loops { iterators, maps })
}

/// The map that undoes `permutation`, if it is one of `0..rank`.
fn inverse(permutation: &[i64], rank: usize) -> Option<AffineMap> {
    let position = |dim| permutation.iter().position(|&entry| entry == dim as i64);
    let positions = (0..rank).map(position).collect::<Option<SmallVec<[_; 8]>>>()?;
    (permutation.len() == rank).then(|| AffineMap::projection(rank, positions))
}

/// The map that leaves out `dropped`, if they are distinct dimensions below `rank`.
fn without(dropped: &[i64], rank: usize) -> Option<AffineMap> {
    let map =
        AffineMap::projection(rank, (0..rank).filter(|&dim| !dropped.contains(&(dim as i64))));
    (map.results.len() + dropped.len() == rank).then_some(map)
}
