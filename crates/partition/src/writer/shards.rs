//! The value, the name and the type of each shard.

use shardwright_emit::Held;
use shardwright_ir::{Name, TypeId, ValueId, index_of};
use shardwright_sharding::{Layout, reshard};
use shardwright_spmd::{Conversion, ShardId};

use super::Writer;

impl<'a> Writer<'a> {
    #[inline(always)]
    pub(super) fn operand(&mut self, old: ValueId, shard: Option<ShardId>) -> ValueId {
        match shard {
            Some(shard) => self.values[shard].expect("a shard is made before its use"),
            None => self.copier.value(&mut self.out, old),
        }
    }

    pub(super) fn convert(
        &mut self,
        &Conversion { from, to, name, ref moves, user, is_repeated, .. }: &Conversion,
    ) {
        self.copier.enter(&mut self.out, user);
        let (body, tensor) = (self.source.body, self.tensor(to));
        let (shard, ty, first_new) =
            (self.operand(tensor, Some(from)), self.shard_type(to), self.out.value_count());
        self.out.set_stem(Some(name));
        let shard = if is_repeated { self.out.target.barrier(&mut self.out, shard) } else { shard };
        let value = match moves {
            Some(moves) => self.reshard(shard, body.ty(tensor), [from, to], moves),
            None => {
                let held =
                    Held { shard, shape: body.shape(tensor), layout: self.decisions.layout(from) };
                self.out.target.blank(&mut self.out, held, self.decisions.layout(to))
            }
        };
        self.values[to] = Some(self.claim(value, ty, name, first_new));
        self.out.set_stem(None);
    }

    /// A reshard that is one op is only copied when it is needed again.
    fn reshard(
        &mut self,
        shard: ValueId,
        global: TypeId,
        ends: [ShardId; 2],
        moves: &[reshard::Step],
    ) -> ValueId {
        let key = (global, ends.map(|end| self.decisions.shards[end].layout));
        if let Some(&model) = self.collectives.get(&key) {
            let copy = self.out.op_like(model, &[shard], &[]);
            return self.out.result(copy);
        }
        let first = self.out.op_count();
        let value =
            self.out.reshard_by(shard, global, ends.map(|end| self.decisions.layout(end)), moves);
        if let Some(only) = self.out.defining_op(value)
            && (index_of(only), self.out.op_count()) == (first, first + 1)
            && self.out.operands(only) == [shard]
        {
            self.collectives.insert(key, only);
        }
        value
    }

    /// Gives `value` its name. Later segments rely on that name, so an older value gets a new one beside it.
    pub(super) fn claim(
        &mut self,
        mut value: ValueId,
        ty: TypeId,
        name: Name,
        first_new: usize,
    ) -> ValueId {
        if index_of(value) < first_new || self.out.ty(value) != ty {
            value = self.out.target.copy(&mut self.out, value, ty);
        }

        self.out.set_name(value, name);
        value
    }

    pub(super) fn layout(&self, shard: Option<ShardId>) -> &'a Layout {
        shard.map_or(Layout::whole(), |shard| self.decisions.layout(shard))
    }

    #[inline(always)]
    fn tensor(&self, shard: ShardId) -> ValueId {
        self.source.map.values[self.decisions.shards[shard].wire]
            .expect("a tensor's wire has a value")
    }

    #[inline(always)]
    pub(super) fn name(&self, shard: ShardId) -> Name {
        Name {
            version: self.decisions.shards[shard].version,
            ..self.source.body.name(self.tensor(shard))
        }
    }

    #[inline]
    pub(super) fn shard_type(&mut self, shard: ShardId) -> TypeId {
        let (number, ty) =
            (self.decisions.shards[shard].layout, self.source.body.ty(self.tensor(shard)));
        let recent = &mut self.shard_types[ty.index()];
        if let Some(known) = recent.iter().flatten().find(|known| known.0 == number) {
            return known.1;
        }
        let found = self.decisions.layouts[number as usize].shard_type(self.out.table_mut(), ty);
        let [first, second, third, _] = *recent;
        *recent = [Some((number, found)), first, second, third];
        found
    }
}
