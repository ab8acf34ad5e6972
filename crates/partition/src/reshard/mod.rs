//! Writing a reshard plan.

use shardwright_ir::{TypeId, ValueId};
use shardwright_sharding::{Dim, Layout};

use crate::emit::Emitter;

impl Emitter {
    /// Takes `shard`, of a tensor of type `global`, from one layout to another. The result has
    /// exactly the shard type of `to`. `from` has no windows.
    pub(crate) fn reshard(
        &mut self,
        _shard: ValueId,
        _global: TypeId,
        _from: &Layout,
        _to: &Layout,
    ) -> ValueId {
        todo!()
    }

    /// `shard`, of a tensor of `shape`, with the scalar `filler` wherever its index in one of `dims`
    /// lies outside the tensor.
    pub(crate) fn mask_padding(
        &mut self,
        _shard: ValueId,
        _shape: &[i64],
        _layout: &Layout,
        _dims: &[Dim],
        _filler: ValueId,
    ) -> ValueId {
        todo!()
    }
}
