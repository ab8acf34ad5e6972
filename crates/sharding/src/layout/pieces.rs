//! Groups that straddle devices.

use super::{Axis, Dim, Layout, Splits, Tiling};

/// Two dimensions or factors that are split as if they were flattened, where no digit says how.
///
/// 6 groups of 32 lie over 4 devices in runs of 48. Each group is then cut in 2 pieces of 16, and a shard is
/// 3 by 16. A tensor with one element for each group has it again for each piece, so an op that ignores
/// positions is the same op on shards. A layout or an option has at most one such pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pieces<Place> {
    /// What counts the groups.
    pub groups: Place,
    /// What counts the members of a group, unless the elements are repeated.
    pub members: Option<Place>,
    /// The axis that numbers the shards.
    pub axis: Axis,
    /// The pieces of each group.
    pub count: i64,
    /// The pieces of each shard.
    pub len: i64,
}

impl<Place: Copy + Ord> Pieces<Place> {
    /// The pieces among `tilings`, if there are any.
    #[inline]
    pub fn of(splits: &Splits<Place>, tilings: &[(Place, Tiling)]) -> Option<Self> {
        tilings.iter().find_map(|&(groups, ref tiling)| {
            let &Tiling::Pieces { count, len } = tiling else { return None };
            let members = tilings.iter().find(|it| it.1 == Tiling::Piece { count }).map(|it| it.0);
            Some(Pieces { groups, members, axis: splits.of(groups).first()?.axis, count, len })
        })
    }

    /// Adds them where their places and their axis are free.
    pub(crate) fn add_to(self, splits: &mut Splits<Place>, tilings: &mut Vec<(Place, Tiling)>) {
        let Pieces { groups, members, axis, count, len } = self;
        splits.insert_standard(groups, len * i64::from(axis.size) / count, [axis].into_iter());
        tilings.push((groups, Tiling::Pieces { count, len }));
        tilings.extend(members.map(|members| (members, Tiling::Piece { count })));
        tilings.sort_by_key(|entry| entry.0);
    }
}

impl Layout {
    /// Its pieces, if it has any.
    #[inline]
    pub fn pieces(&self) -> Option<Pieces<Dim>> {
        Pieces::of(&self.splits, &self.tilings)
    }

    /// This layout with the dimensions of its pieces whole.
    #[must_use]
    pub fn joined(&self) -> Layout {
        let (mut joined, groups) = (self.clone(), self.pieces().map(|pieces| pieces.groups));
        joined.splits.retain(|split| Some(split.place) != groups);
        joined.tilings.retain(|entry| !entry.1.is_of_pieces());
        joined
    }
}
