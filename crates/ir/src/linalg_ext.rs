//! The ops that `tm_tensor` and `iree_linalg_ext` have in common. Their last operands are the destinations of
//! their results.

use smallvec::SmallVec;

use crate::{AffineExpr, Attr, Body, Key, OpId, OpKind};

/// Loops or dimensions, by number.
pub type Numbers = SmallVec<[usize; 6]>;

/// What an op does, whichever of the two dialects spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// Takes queries, keys, values, a scale in IREE, perhaps a mask, and a destination.
    Attention,
    /// Takes the terms, a destination and an accumulator. Its region gets the total so far, then a term.
    Scan,
    /// Takes updates, indices and a tensor. Its region gets an update, then the old element.
    Scatter,
    /// Sorts its operands together. Its region gets two elements of each, and says whether they are in order.
    Sort,
    /// Takes values, perhaps their indices, and the best values and indices so far. Its region says whether its
    /// first argument is the better.
    TopK,
}

impl Extension {
    /// What ops of `kind` do, if they are of these dialects.
    pub fn of(kind: OpKind) -> Option<Extension> {
        use OpKind::*;
        Some(match kind {
            TmTensorAttention | IreeAttention => Extension::Attention,
            TmTensorScan | IreeScan => Extension::Scan,
            TmTensorScatter | IreeScatter => Extension::Scatter,
            TmTensorSort | IreeSort => Extension::Sort,
            TmTensorTopk | IreeTopk => Extension::TopK,
            _ => return None,
        })
    }
}

/// The dimension along which a verified scan, sort or top-k works.
pub fn dimension(body: &Body, op: OpId) -> usize {
    body.int_attr(op, Key::DIMENSION).unwrap_or(0) as usize
}

/// Whether each result of a scan counts the term at its own position.
pub fn is_inclusive(body: &Body, op: OpId) -> bool {
    body.int_attr(op, Key::INCLUSIVE) != Some(0)
}

/// Where the updates of a scatter go. They are a batch of slices, and the indices have a vector for each, whose
/// dimension may be left out if it has one entry. An element goes to the sum of the vector and its place in the slice.
#[derive(Clone, Debug)]
pub struct Scatter {
    /// How many leading dimensions the updates and the indices share.
    pub batch_rank: usize,
    /// One for each dimension of the result.
    pub dims: SmallVec<[ScatterDim; 4]>,
}

/// What gives the index in one dimension of a scatter's result. At least one part is there.
#[derive(Clone, Copy, Debug)]
pub struct ScatterDim {
    /// An entry of the index vector.
    pub entry: Option<usize>,
    /// A dimension of the updates.
    pub update: Option<usize>,
}

impl Scatter {
    /// `None` if the ranks of `op`, a scatter with three tensors, do not fit each other.
    pub fn of(body: &Body, op: OpId) -> Option<Scatter> {
        let [updates, indices, whole] = [0, 1, 2].map(|at| body.shape(body.operands(op)[at]));
        let map = body.array_attr(op, Key::DIMENSION_MAP);
        let lacks_vectors = body.kind(op) == OpKind::IreeScatter
            && map.len() == 1
            && indices.len() + whole.len() == updates.len() + 1;
        let batch_rank = indices.len() - usize::from(!lacks_vectors);
        (lacks_vectors || indices[batch_rank] == map.len() as i64).then_some(())?;
        let first_sliced = whole.len().checked_sub(updates.len().checked_sub(batch_rank)?)?;
        let dim = |dim: usize| {
            let entry = map.iter().position(|&indexed| indexed == dim as i64);
            let update = dim.checked_sub(first_sliced).map(|sliced| batch_rank + sliced);
            entry.or(update).map(|_| ScatterDim { entry, update })
        };
        Some(Scatter { batch_rank, dims: (0..whole.len()).map(dim).collect::<Option<_>>()? })
    }
}

/// An attention as loops: `softmax(query * key * scale + mask) * value`.
#[derive(Clone, Debug)]
pub struct Attention {
    /// For each operand, the loop of each of its dimensions.
    pub loops: SmallVec<[Numbers; 6]>,
    /// Which operand the scale is. Without one, the scores are divided by the root of a query's length.
    pub scale: Option<usize>,
    /// Which operand the mask is: Booleans that keep a score, or floats that are added to it.
    pub mask: Option<usize>,
}

impl Attention {
    /// `None` unless each dimension of each operand of `op`, an attention, follows a loop of its own.
    pub fn of(body: &Body, op: OpId) -> Option<Attention> {
        let operands = body.operands(op);
        let scale = (body.kind(op) == OpKind::IreeAttention).then_some(3);
        let mask = Some(operands.len() - 2).filter(|&mask| mask > scale.unwrap_or(2));
        let loops: SmallVec<[Numbers; 6]> = if scale.is_some() {
            let loops = |&map| {
                let Attr::Map(map) = &body.table()[map] else { return None };
                let number = |result: &AffineExpr| match *result {
                    AffineExpr::Dim(dim) => Some(dim as usize),
                    _ => None,
                };
                map.results.iter().map(number).collect()
            };
            body.list_attr(op, Key::INDEXING_MAPS).iter().map(loops).collect::<Option<_>>()?
        } else {
            let batch = body.shape(operands[0]).len().checked_sub(2)?;
            let [query, width, key, value] = [0, 1, 2, 3].map(|own| batch + own);
            let matrices = [[query, width], [key, width], [key, value]].into_iter();
            let matrices = matrices.chain(mask.map(|_| [query, key])).chain([[query, value]]);
            matrices.map(|matrix| (0..batch).chain(matrix).collect()).collect()
        };
        let fits = |(own, &operand): (&Numbers, _)| {
            own.len() == body.shape(operand).len()
                && (0..own.len()).all(|at| !own[..at].contains(&own[at]))
        };
        (loops.len() == operands.len() && loops.iter().zip(operands).all(fits))
            .then_some(Attention { loops, scale, mask })
    }

    /// The loops of the result.
    pub fn result(&self) -> &Numbers {
        &self.loops[self.loops.len() - 1]
    }

    /// The loops of the scores: first those that the result has too, then those over the keys.
    pub fn scores(&self) -> [Numbers; 2] {
        let [query, key, value] = [0, 1, 2].map(|operand| &self.loops[operand]);
        let rows = self.result().iter().filter(|it| query.contains(it) || key.contains(it));
        let keys = value.iter().filter(|it| !self.result().contains(it));
        [rows.copied().collect(), keys.copied().collect()]
    }
}
