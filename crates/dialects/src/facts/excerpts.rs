//! A few rows of another tensor, such as those that `jnp.pad` mirrors or repeats.

use shardwright_ir::{Body, Key, OpId, OpKind, OwnedName};

use super::Facts;

/// Rows `first`, `first + step` and so on of a tensor. A reshape does not change which they are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Excerpt {
    /// The name of that tensor.
    pub(crate) source: OwnedName,
    /// The number of elements in the dimensions before the rows, and in those after them.
    pub(crate) around: [i64; 2],
    pub(crate) first: i64,
    /// -1, 0 or 1.
    pub(crate) step: i64,
    pub(crate) len: i64,
}

impl Excerpt {
    /// Its [`around`](Excerpt::around), for rows along `dim` of a static `shape`.
    pub(crate) fn around(shape: &[i64], dim: usize) -> [i64; 2] {
        [&shape[..dim], &shape[dim + 1..]].map(|sizes| sizes.iter().product())
    }
}

/// Whether it matters which tensors the operands of `op` are, so that no other op is like it.
#[inline]
pub(super) fn depends_on_names(facts: &Facts, body: &Body, op: OpId) -> bool {
    let is_excerpt = |&it| facts.of(it).is_some_and(|fact| fact.excerpt.is_some());
    match body.kind(op) {
        OpKind::StablehloSlice => cut_dim(body, op).is_some(),
        OpKind::StablehloConcatenate => body.operands(op).iter().any(is_excerpt),
        _ => false,
    }
}

/// The dimension of which a slice takes a short run, if it takes all of the others.
fn cut_dim(body: &Body, op: OpId) -> Option<usize> {
    let [from, to] = [body.operands(op)[0], body.result(op)].map(|value| body.shape(value));
    let mut cut = (0..to.len()).filter(|&dim| to[dim] != from[dim]);
    let is_short =
        |dim: usize| 2 * to[dim] < from[dim] && body.array_attr(op, Key::STRIDES)[dim] == 1;
    cut.next().filter(|&dim| cut.next().is_none() && to[dim] > 0 && is_short(dim))
}

/// That of the one result of `op`.
#[inline]
pub(super) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<Excerpt> {
    use OpKind::*;
    let kind = body.kind(op);
    matches!(kind, StablehloSlice | StablehloReshape | StablehloReverse | StablehloBroadcastInDim)
        .then_some(())?;
    let (source, to) = (body.operands(op)[0], body.shape(body.result(op)));
    let from = body.shape(source);
    from.iter().chain(to).all(|&size| size > 0).then_some(())?;
    if kind == StablehloSlice {
        let dim = cut_dim(body, op)?;
        let source =
            Some(body.table().owned_name(body.name(source))).filter(|it| !it.base.is_empty())?;
        let (around, first) =
            (Excerpt::around(to, dim), body.array_attr(op, Key::START_INDICES)[dim]);
        return Some(Excerpt { source, around, first, step: 1, len: to[dim] });
    }
    let old = facts.of(source)?.excerpt.as_deref()?.clone();
    let is_along_rows = |dim: usize| Excerpt::around(to, dim) == old.around;
    match kind {
        StablehloReverse => {
            let dims = body.array_attr(op, Key::DIMENSIONS).iter().map(|&dim| dim as usize);
            dims.filter(|&dim| to[dim] > 1).try_fold(old.clone(), |it, dim| {
                let first = it.first + it.step * (it.len - 1);
                is_along_rows(dim).then_some(Excerpt { first, step: -it.step, ..it })
            })
        }
        StablehloBroadcastInDim => {
            let dims = body.array_attr(op, Key::BROADCAST_DIMENSIONS);
            let had =
                |dim: usize| dims.iter().position(|&it| it == dim as i64).map_or(1, |at| from[at]);
            let mut grown = (0..to.len()).filter(|&dim| to[dim] != had(dim));
            match (grown.next(), grown.next()) {
                _ if !dims.is_sorted() => None,
                (None, _) => Some(old),
                (Some(dim), None) if old.len == 1 && is_along_rows(dim) => {
                    Some(Excerpt { step: 0, len: to[dim], ..old })
                }
                _ => None,
            }
        }
        _ => Some(old),
    }
}
