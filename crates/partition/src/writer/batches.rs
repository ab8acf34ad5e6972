//! The reshards that a schedule has moved, perhaps from a later segment.

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_emit::Packed;
use shardwright_ir::{Name, OpId, OwnedName, TypeId, ValueId};
use shardwright_spmd::{Batch, Change, Making, Member, Schedule, ShardId, Source, Step};

use super::Writer;

/// What the batches of a segment find by name.
#[derive(Default)]
struct Named<'a> {
    /// The shards that are defined outside all regions, once a batch has asked for one.
    outermost: Option<FxHashMap<OwnedName, ShardId>>,
    /// The results of batches whose own steps are yet to come.
    made: FxHashMap<&'a OwnedName, ValueId>,
}

impl<'a> Writer<'a> {
    /// Writes all steps, in the order that `schedule` gives them.
    pub(super) fn scheduled_steps(&mut self, schedule: &'a Schedule) {
        let (mut batches, mut skipped) =
            (schedule.batches.iter().peekable(), schedule.skipped.iter().peekable());
        let mut named = Named::default();
        for (number, step) in (0..).zip(&self.steps.list) {
            while let Some(batch) = batches.next_if(|batch| batch.before == number) {
                self.batch(batch, step.op(self.source.map), &mut named);
            }
            match (skipped.next_if_eq(&&number), step) {
                (None, _) => self.step(step),
                (Some(_), Step::Convert(conversion)) => {
                    let (name, ty) = (
                        self.out.table().owned_name(conversion.name),
                        self.shard_type(conversion.to),
                    );
                    let made = named.made.remove(&name);
                    self.values[conversion.to] =
                        Some(made.unwrap_or_else(|| self.import_named(&name, ty)));
                }
                (Some(_), _) => {}
            }
        }
    }

    /// Its ops count as written for `next`, the op that it comes before.
    fn batch(&mut self, batch: &'a Batch, next: OpId, named: &mut Named<'a>) {
        let sources = Vec::from_iter(batch.members.iter().map(|member| self.source(member, named)));
        let (first_new, stem) = (
            self.out.value_count(),
            self.out.table_mut().add_name(&batch.members[0].transfer.name),
        );
        self.copier.enter(&mut self.out, next);
        self.out.set_stem(Some(stem));
        let packed = |(member, mut shard): (&'a Member, ValueId)| {
            let (transfer, table) = (&*member.transfer, self.out.table_mut());
            let element = table.scalar_type(transfer.scalar);
            let global = table.tensor_type(&transfer.shape, element);
            let ty = transfer.ends[0].shard_type(table, global);
            if transfer.is_repeated {
                shard = self.out.target.barrier(&mut self.out, shard);
            }
            shard = match member.preparation.as_ref().map(|it| &it.change) {
                Some(&Change::Cast(kind)) => self.out.value_op(kind, &[shard], ty, &[]),
                Some(Change::Transpose(order)) => {
                    self.out.target.transpose(&mut self.out, shard, order)
                }
                None => shard,
            };
            Packed { shard, global, layout: &transfer.ends[0], moves: &transfer.moves }
        };
        let members = Vec::from_iter(batch.members.iter().zip(sources).map(packed));
        let results = match members[..] {
            [Packed { shard, global, layout, moves }] => {
                vec![self.out.reshard_by(
                    shard,
                    global,
                    [layout, &batch.members[0].transfer.ends[1]],
                    moves,
                )]
            }
            _ => self.out.reshard_together(members.clone()),
        };
        for ((Member { transfer, .. }, packed), result) in
            batch.members.iter().zip(members).zip(results)
        {
            let ty = transfer.ends[1].shard_type(self.out.table_mut(), packed.global);
            let name = self.out.table_mut().add_name(&transfer.name);
            named.made.insert(&transfer.name, self.claim(result, ty, name, first_new));
        }
        self.out.set_stem(None);
    }

    fn source(&mut self, member: &Member, named: &mut Named) -> ValueId {
        let shard = match &member.source {
            Source::Shard(shard) => *shard,
            Source::Named(name) => {
                match named.outermost.get_or_insert_with(|| self.outermost_shards()).get(name) {
                    Some(&shard) => shard,
                    None => {
                        let (transfer, table) = (&member.transfer, self.out.table_mut());
                        let (shape, scalar) = match &member.preparation {
                            Some(it) => (it.shape.clone(), it.scalar),
                            None => {
                                (transfer.ends[0].shard_shape(&transfer.shape), transfer.scalar)
                            }
                        };
                        let element = table.scalar_type(scalar);
                        let ty = table.tensor_type(&shape, element);
                        return self.import_named(name, ty);
                    }
                }
            }
        };
        self.values[shard].expect("a batch comes after what it reads")
    }

    fn outermost_shards(&self) -> FxHashMap<OwnedName, ShardId> {
        let (body, decisions) = (self.source.body, self.decisions);
        let results = body.ops(body.entry()).iter().flat_map(|&op| body.results(op));
        let values =
            FxHashSet::from_iter(results.chain(body.arguments(body.entry()).iter().copied()));
        let named = |id: ShardId| {
            let shard = decisions.shards[id];
            let name = match shard.making {
                Making::Import(Some(number)) => decisions.names[number as usize].clone(),
                _ => body
                    .table()
                    .owned_name(body.name(*values.get(&self.source.map.values[shard.wire]?)?)),
            };
            Some((Name { version: shard.version, ..name }, id))
        };
        decisions.shards.ids().filter_map(named).collect()
    }

    /// The value that an earlier segment calls `name`.
    fn import_named(&mut self, name: &OwnedName, ty: TypeId) -> ValueId {
        let (value, name) = (self.out.add_import(ty), self.out.table_mut().add_name(name));
        self.out.set_name(value, name);
        value
    }
}
