//! Quantised element types that list a scale for each index of some dimensions.

use shardwright_ir::{DYNAMIC, Table, Type, TypeId};

/// Where the scales of a `!quant.uniform` run. A shard that lacks some of them has no valid type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scales {
    /// One for each index of a dimension.
    PerAxis {
        /// The dimension.
        dim: usize,
        /// How many there are.
        count: i64,
    },
    /// One for each block of the tensor.
    PerBlock,
}

impl Scales {
    /// The scales of the elements of `ty`, if there are several.
    pub fn of(table: &Table, ty: TypeId) -> Option<Scales> {
        let Type::Opaque(text) = &table[table.tensor(ty)?.element] else { return None };
        let (before, list) = text.strip_prefix("!quant.uniform")?.split_once('{')?;
        let dim = before.trim_end().strip_suffix(',').and_then(|it| it.rsplit(':').next());
        Some(match dim.and_then(|dim| dim.trim().parse().ok()) {
            Some(dim) => Scales::PerAxis { dim, count: list.split(',').count() as i64 },
            None => Scales::PerBlock,
        })
    }

    /// Whether `dim` must stay whole. A reshard may expand a dimension before theirs, which would move that.
    pub fn fix(self, dim: usize) -> bool {
        !matches!(self, Scales::PerAxis { dim: own, .. } if own < dim)
    }

    /// Whether they are sure to suit a tensor of `shape`.
    pub fn suit(self, shape: &[i64]) -> bool {
        matches!(self, Scales::PerAxis { dim, count }
            if shape.get(dim).is_some_and(|&size| size == count || size == DYNAMIC))
    }
}
