//! Between whole dimensions and pieces, for any target.

use shardwright_ir::{Mixed, Shape, ValueId};
use shardwright_sharding::{Dim, Pieces};

use crate::{Collective, Emitter};

impl Emitter {
    /// This device's `pieces` of `tensor`, in which their dimensions are whole.
    pub(crate) fn cut_pieces(&mut self, mut tensor: ValueId, pieces: &Pieces<Dim>) -> ValueId {
        let (groups, rank) = (pieces.groups.index(), self.shape(tensor).len());
        let (mut sizes, mut order) = (self.sizes(tensor), Vec::from_iter(0..=rank));
        let counted = pieces.members.map(Dim::index).inspect(|&members| {
            sizes[members] = Mixed::Static(self.shape(tensor)[members] / pieces.count);
            tensor = self.halved(tensor, members, pieces.count);
        });
        // The dimension that counts the pieces of a group goes after the groups.
        let counted = order.remove(counted.unwrap_or(rank));
        order.insert(groups + 1, counted);
        sizes.insert(groups + 1, Mixed::Static(pieces.count));
        let rank = self.shape(tensor).len();
        let dims =
            Vec::from_iter((0..rank).filter_map(|dim| order.iter().position(|&it| it == dim)));
        let arranged = self.target.arrange(self, tensor, &dims, &sizes);
        let all = self.collapse(arranged, &pair_at(groups, sizes.len() - 1));

        let (mut shape, ty) = (Shape::from_slice(self.shape(all)), self.ty(all));
        shape[groups] = pieces.len;
        let ty = self.table_mut().with_shape(ty, &shape);
        let slice =
            Collective { axes: &[pieces.axis], split: Some(groups), ..Collective::default() };
        self.target.collective(self, slice, all, ty)
    }

    /// The tensor of which `shard` has `pieces`, with their dimensions whole.
    pub(crate) fn join_pieces(&mut self, shard: ValueId, pieces: &Pieces<Dim>) -> ValueId {
        let (groups, rank) = (pieces.groups.index(), self.shape(shard).len());
        let all = self.all_gather(shard, &[pieces.axis], groups);
        let all = self.halved(all, groups, self.shape(all)[groups] / pieces.count);
        let Some(members) = pieces.members.map(Dim::index) else {
            let firsts = self.target.resize(self, all, groups + 1, 1);
            return self.collapse(firsts, &pair_at(groups, rank));
        };
        // The dimension that counts the pieces of a group goes before the members.
        let mut dims = Vec::from_iter((0..=rank).filter(|&dim| dim != members));
        dims.insert(groups + 1, members);
        let mut sizes = self.sizes(all);
        let count = sizes.remove(groups + 1);
        sizes.insert(members, count);
        let arranged = self.target.arrange(self, all, &dims, &sizes);
        self.collapse(arranged, &pair_at(members, rank))
    }

    /// `tensor` with the static `dim` as two, of which the first has the size `major`.
    fn halved(&mut self, tensor: ValueId, dim: usize, major: i64) -> ValueId {
        let mut sizes = self.sizes(tensor);
        let groups = pair_at(dim, sizes.len());
        sizes[dim] = Mixed::Static(self.shape(tensor)[dim] / major);
        sizes.insert(dim, Mixed::Static(major));
        self.target.expand(self, tensor, &groups, &sizes)
    }
}

/// The groups of a reshape that makes two dimensions of `dim`, and one of each other of `rank`.
fn pair_at(dim: usize, rank: usize) -> Vec<usize> {
    (0..rank).map(|other| if other == dim { 2 } else { 1 }).collect()
}
