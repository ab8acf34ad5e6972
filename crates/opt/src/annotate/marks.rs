//! The annotations of a function, as they grow during the sweeps.

use std::sync::Arc;

use la_arena::Idx;
use shardwright_dialects::Facts;
use shardwright_ir::shard::Sharding;
use shardwright_ir::{Body, Column, Key, Op, OpId, OpKind, Pooled, Value, ValueId};
use smallvec::SmallVec;

pub(super) type MarkId = Idx<Mark>;

/// An annotation that propagation adds.
pub(super) struct Mark {
    pub(super) operand: Operand,
    pub(super) sharding: Arc<Sharding>,
    pub(super) for_users: bool,
    /// Whether it uses the `shard.sharding` of the mark that is written just before it.
    pub(super) shares_sharding: bool,
}

/// What an op uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Source(ValueId),
    Marked(MarkId),
}

/// What an annotation says, whether it is old or new.
#[derive(Clone, Copy)]
pub(super) struct Said<'a> {
    pub(super) sharding: &'a Arc<Sharding>,
    pub(super) for_users: bool,
}

/// An op or a mark that uses a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum User {
    Op(OpId),
    Mark(MarkId),
}

/// The sharding of each operand and each result of an op. A value that takes none has `None`.
pub(super) struct PortShardings {
    pub(super) operands: Vec<Option<Sharding>>,
    pub(super) results: Vec<Option<Sharding>>,
}

pub(super) struct Marks<'a> {
    pub(super) body: &'a Body,
    facts: &'a Facts,
    pub(super) marks: Column<Mark, Mark>,
    /// The marks right before each op and right after it, in the order of the text.
    pub(super) around: Column<Op, [Vec<MarkId>; 2]>,
    operands: Vec<Operand>,
    operands_of: Column<Op, Pooled>,
    /// Who uses each value itself, oldest first. Some may have stopped doing so.
    users: Column<Value, SmallVec<[User; 2]>>,
}

impl<'a> Marks<'a> {
    pub(super) fn new(body: &'a Body, facts: &'a Facts) -> Self {
        let mut operands = Vec::new();
        let mut users = Column::filled(body.value_count(), SmallVec::new());
        let of_op = |op| {
            for &value in body.operands(op) {
                let users: &mut SmallVec<_> = &mut users[value];
                users.extend(Some(User::Op(op)).filter(|user| users.last() != Some(user)));
            }
            Pooled::append(
                &mut operands,
                body.operands(op).iter().map(|&value| Operand::Source(value)),
            )
        };
        let operands_of = body.all_ops().map(of_op).collect();
        let around = Column::filled(body.op_count(), [Vec::new(), Vec::new()]);
        Marks { body, facts, marks: Column::default(), around, operands, operands_of, users }
    }

    pub(super) fn operands(&self, op: OpId) -> &[Operand] {
        self.operands_of[op].of(&self.operands)
    }

    /// The annotation whose result `operand` is.
    pub(super) fn before(&self, operand: Operand) -> Option<Said<'_>> {
        self.said(match operand {
            Operand::Source(value) => User::Op(self.body.defining_op(value)?),
            Operand::Marked(mark) => User::Mark(mark),
        })
    }

    /// The annotations of `value`, newest first.
    pub(super) fn after(&self, value: ValueId) -> impl Iterator<Item = Said<'_>> {
        self.users(value).filter_map(|user| self.said(user))
    }

    /// Adds the annotations that give `op` these shardings.
    pub(super) fn annotate(&mut self, op: OpId, shardings: PortShardings) {
        for (result, sharding) in self.body.results(op).zip(shardings.results) {
            if let Some(sharding) = sharding {
                self.annotate_result(op, result, Arc::new(sharding));
            }
        }
        let given: SmallVec<[Operand; 4]> = self.operands(op).into();
        let mut made = SmallVec::<[(Operand, &Sharding, Operand); 4]>::new();
        for (index, (&operand, sharding)) in given.iter().zip(&shardings.operands).enumerate() {
            let Some(sharding) = sharding else { continue };
            let earlier = made.iter().find(|entry| entry.0 == operand && same(entry.1, sharding));
            let annotated = earlier.map(|entry| entry.2).unwrap_or_else(|| {
                let annotated = self.annotate_operand(op, operand, sharding);
                made.push((operand, sharding, annotated));
                annotated
            });
            self.operands[self.operands_of[op].range().start + index] = annotated;
        }
    }

    fn annotate_result(&mut self, op: OpId, result: ValueId, sharding: Arc<Sharding>) {
        let users: SmallVec<[User; 4]> = self.users(result).collect();
        let pinned = self.after(result).find(|said| !said.for_users);
        // An annotation beside other users speaks for them too, so it must stay the first.
        if users.is_empty()
            || pinned.is_some_and(|said| users.len() > 1 || same(said.sharding, &sharding))
        {
            return;
        }
        let is_pinned = pinned.is_some();
        let mut added = vec![self.add(Operand::Source(result), sharding.clone(), false, false)];
        if is_pinned {
            added.push(self.add(Operand::Marked(added[0]), sharding, true, true));
        }
        let (old, new) = (Operand::Source(result), Operand::Marked(added[added.len() - 1]));
        for user in users {
            let operands = match user {
                User::Op(user) => &mut self.operands[self.operands_of[user].range()],
                User::Mark(mark) => std::slice::from_mut(&mut self.marks[mark].operand),
            };
            operands
                .iter_mut()
                .filter(|operand| **operand == old)
                .for_each(|operand| *operand = new);
        }
        self.around[op][1].splice(0..0, added);
    }

    fn annotate_operand(&mut self, op: OpId, mut operand: Operand, sharding: &Sharding) -> Operand {
        let for_users = self.before(operand).filter(|said| said.for_users);
        if for_users.is_some_and(|said| same(said.sharding, sharding)) {
            return operand;
        }
        let (is_chained, sharding) = (for_users.is_some(), Arc::new(sharding.clone()));
        for for_users in [false, true].into_iter().skip(usize::from(!is_chained)) {
            let mark = self.add(operand, sharding.clone(), for_users, for_users && is_chained);
            self.around[op][0].push(mark);
            operand = Operand::Marked(mark);
        }
        operand
    }

    fn add(
        &mut self,
        operand: Operand,
        sharding: Arc<Sharding>,
        for_users: bool,
        shares_sharding: bool,
    ) -> MarkId {
        let mark = self.marks.push(Mark { operand, sharding, for_users, shares_sharding });
        if let Operand::Source(value) = operand {
            self.users[value].push(User::Mark(mark));
        }
        mark
    }

    fn users(&self, value: ValueId) -> impl Iterator<Item = User> {
        self.users[value].iter().rev().copied().filter(move |&user| match user {
            User::Op(op) => self.operands(op).contains(&Operand::Source(value)),
            User::Mark(mark) => self.marks[mark].operand == Operand::Source(value),
        })
    }

    fn said(&self, user: User) -> Option<Said<'_>> {
        match user {
            User::Op(op) if self.body.kind(op) == OpKind::ShardShard => Some(Said {
                sharding: self.facts.sharding(self.body.operands(op)[1])?,
                for_users: self.body.attr_id(op, Key::ANNOTATE_FOR_USERS).is_some(),
            }),
            User::Op(_) => None,
            User::Mark(mark) => Some(Said {
                sharding: &self.marks[mark].sharding,
                for_users: self.marks[mark].for_users,
            }),
        }
    }
}

/// Whether two shardings are equal, apart from trailing dimensions that are not split.
pub(super) fn same(a: &Sharding, b: &Sharding) -> bool {
    let axes = |sharding: &Sharding| {
        sharding.split_axes.iter().rposition(|axes| !axes.is_empty()).map_or(0, |last| last + 1)
    };
    a.grid == b.grid
        && a.split_axes[..axes(a)] == b.split_axes[..axes(b)]
        && a.partial_axes == b.partial_axes
        && (a.partial_axes.is_empty() || a.partial_kind == b.partial_kind)
        && (&a.halo_sizes, &a.offsets) == (&b.halo_sizes, &b.offsets)
}
