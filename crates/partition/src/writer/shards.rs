//! The value, the name and the type of each shard. One that is resharded is written at its first use.

use shardwright_ir::{Name, OpKind, TypeId, ValueId, index_of};
use shardwright_sharding::Layout;

use super::Writer;
use crate::decisions::{Making, ShardId};

impl<'a> Writer<'a> {
    #[inline(always)]
    pub(super) fn operand(&mut self, old: ValueId, shard: Option<ShardId>) -> ValueId {
        match shard {
            Some(shard) => self.values[shard]
                .unwrap_or_else(|| self.make(shard).expect("a tensor is defined before its use")),
            None => self.copier.value(&mut self.out, old),
        }
    }

    /// The value of `shard`, which is written now if need be. `None` if its tensor is not defined yet.
    fn make(&mut self, shard: ShardId) -> Option<ValueId> {
        self.make_as(shard, &mut |_, name| Some(name))
    }

    /// The same, where `rename` gives each new copy of a tensor its name, or else keeps it from being written.
    pub(super) fn make_as(
        &mut self,
        shard: ShardId,
        rename: &mut impl FnMut(ValueId, Name) -> Option<Name>,
    ) -> Option<ValueId> {
        let (None, Making::Reshard(source) | Making::Blank(source)) =
            (self.values[shard], self.decisions.shards[shard].making)
        else {
            return self.values[shard];
        };
        let layouts = [source, shard].map(|shard| self.decisions.shards[shard].layout);
        let (source, tensor) = (self.make_as(source, rename)?, self.tensor(shard));
        let name = rename(tensor, self.name(shard))?;
        let (ty, first_new) = (self.shard_type(shard), self.out.value_count());
        let body = self.source.body;
        self.out.set_stem(Some(name));
        let is_blank = matches!(self.decisions.shards[shard].making, Making::Blank(_));
        let value = self.convert(source, body.ty(tensor), layouts, is_blank);
        self.values[shard] = Some(self.claim(value, ty, name, first_new));
        self.out.set_stem(None);
        self.values[shard]
    }

    /// Takes `source`, a shard of a tensor of type `global`, between the layouts with these numbers.
    /// A result that `is_blank` gets no elements.
    fn convert(
        &mut self,
        source: ValueId,
        global: TypeId,
        layouts: [u32; 2],
        is_blank: bool,
    ) -> ValueId {
        let [from, to] = layouts.map(|layout| &self.decisions.layouts[layout as usize]);
        if is_blank {
            return self.out.blank(source, global, from, to);
        }
        if let Some(&model) = self.collectives.get(&(global, layouts)) {
            let copy = self.out.op_like(model, &[source], &[]);
            return self.out.result(copy);
        }
        let first = self.out.op_count();
        let value = self.out.reshard(source, global, from, to);
        if let Some(only) = self.out.defining_op(value)
            && (index_of(only), self.out.op_count()) == (first, first + 1)
            && self.out.operands(only) == [source]
        {
            self.collectives.insert((global, layouts), only);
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
            value = match self.out.tensor(value) {
                Some(_) => self.out.value_op(OpKind::TensorCast, &[value], ty, &[]),
                None => {
                    let always = self.out.constant(1, shardwright_ir::Scalar::Int(1));
                    self.out.select(always, value, value)
                }
            };
        }
        self.out.set_name(value, name);
        value
    }

    pub(super) fn layout(&self, shard: Option<ShardId>) -> &'a Layout {
        shard.map_or(Layout::whole(), |shard| {
            &self.decisions.layouts[self.decisions.shards[shard].layout as usize]
        })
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
