//! What one trip hands to the next. The devices can share the trips only if that is one of a few things.

use rustc_hash::FxHashMap;
use shardwright_ir::{Body, Key, OpId, OpKind, ValueId};
use shardwright_sharding::Combiner;
use smallvec::SmallVec;

use super::counting::Counting;
use super::dimensions::Dimensions;
use crate::facts::Facts;
use crate::stablehlo::combiners;

/// What a loop does with one of its carries.
#[derive(Clone, Copy)]
pub(super) enum Carried {
    /// It adds one to it, from this start.
    Counter(i64),
    /// Nothing, or each trip changes only its own index.
    Apart,
    /// It only combines other values with it.
    Total(Combiner),
    /// It also stores each state of it, along this dimension of the carry with this number.
    Running { combiner: Combiner, stack: usize, along: usize },
}

struct Carries<'a> {
    body: &'a Body,
    dimensions: &'a Dimensions,
    arguments: &'a [ValueId],
    yielded: Vec<ValueId>,
    /// An op for each use of each value in the loop's body.
    users: FxHashMap<ValueId, SmallVec<[OpId; 2]>>,
}

pub(super) fn of(
    body: &Body,
    facts: &Facts,
    op: OpId,
    counting: &Counting,
    dimensions: &Dimensions,
) -> Option<Vec<Carried>> {
    let block = body.region_entry(op, 1)?;
    let arguments = body.arguments(block);
    let yielded = body.yielded(block).iter().map(|&it| uncopied(body, it)).collect();
    let mut carries = Carries { body, dimensions, arguments, yielded, users: FxHashMap::default() };
    for &user in body.ops(block).iter().filter(|&&op| !is_copy(body, op)) {
        for value in carries.operands(user) {
            carries.users.entry(value).or_default().push(user);
        }
    }
    let carried = |number: usize| match counting.starts[number] {
        Some(start) => Some(Carried::Counter(start)),
        None if carries.is_apart(number) => Some(Carried::Apart),
        None => {
            let is_zero = facts.splat(body, body.operands(op)[number]) == Some(0);
            carries.total(number, is_zero).map(Carried::Total).or_else(|| carries.running(number))
        }
    };
    (0..arguments.len()).map(carried).collect()
}

/// Whether `op` is a conversion to the same type, which JAX writes for a weakly typed value.
fn is_copy(body: &Body, op: OpId) -> bool {
    body.kind(op) == OpKind::StablehloConvert
        && body.ty(body.operands(op)[0]) == body.ty(body.result(op))
}

fn uncopied(body: &Body, mut value: ValueId) -> ValueId {
    while let Some(op) = body.defining_op(value).filter(|&op| is_copy(body, op)) {
        value = body.operands(op)[0];
    }
    value
}

impl Carries<'_> {
    fn operands(&self, op: OpId) -> SmallVec<[ValueId; 4]> {
        self.body.operands(op).iter().map(|&it| uncopied(self.body, it)).collect()
    }

    fn users(&self, value: ValueId) -> &[OpId] {
        self.users.get(&value).map_or(&[], |users| users)
    }

    fn only_user(&self, value: ValueId) -> Option<OpId> {
        let &[only] = self.users(value) else { return None };
        Some(only)
    }

    fn is_apart(&self, number: usize) -> bool {
        let (body, old) = (self.body, self.arguments[number]);
        // Only updates at the trip's index give a stack.
        let updated = |&new: &ValueId| {
            let op = body.defining_op(new).filter(|_| self.dimensions.stacked(old).is_some())?;
            body.operands(op).first().copied()
        };
        std::iter::successors(Some(self.yielded[number]), updated).any(|it| it == old)
    }

    /// The combiner with which the elementwise `op` joins `old` and another value.
    fn combiner(&self, op: OpId, old: ValueId) -> Option<Combiner> {
        let [left, right] = self.operands(op)[..] else { return None };
        ((left == old) != (right == old)).then_some(())?;
        combiners::of_op(self.body.table(), self.body.kind(op), self.body.ty(old))
    }

    fn total(&self, number: usize, starts_at_zero: bool) -> Option<Combiner> {
        let (body, mut value, mut found) = (self.body, self.arguments[number], None);
        while value != self.yielded[number] {
            let op = self.only_user(value).filter(|&op| body.results(op).len() == 1)?;
            let combiner = match body.kind(op) {
                OpKind::StablehloScatter if self.operands(op)[0] == value => {
                    combiners::of_scatter(body, op, starts_at_zero)?
                }
                _ => self.combiner(op, value)?,
            };
            (*found.get_or_insert(combiner) == combiner).then_some(())?;
            value = body.result(op);
        }
        self.only_user(value).and(found)
    }

    fn running(&self, number: usize) -> Option<Carried> {
        let (body, old, new) = (self.body, self.arguments[number], self.yielded[number]);
        let step = body.defining_op(new).filter(|_| body.table().scalar(body.ty(old)).is_some())?;
        let combiner = self.combiner(step, old)?;
        // The new state may be computed once to be carried, and once to be stored.
        let is_step = |op: &OpId| {
            (body.kind(*op), self.operands(*op)) == (body.kind(step), self.operands(step))
        };
        let news = self.users(old).iter().copied().filter(is_step).map(|op| body.result(op));
        let users = news
            .chain([old])
            .flat_map(|state| self.users(state).iter().map(move |&it| (state, it)));
        let is_handed_on =
            |it: &(ValueId, OpId)| it.0 == new && body.kind(it.1) == OpKind::StablehloReturn;
        let (handed, others): (Vec<_>, Vec<_>) =
            users.filter(|it| !is_step(&it.1)).partition(is_handed_on);
        let ([_], &[(mut stored, mut store)]) = (&handed[..], &others[..]) else { return None };
        let is_lifted =
            matches!(body.kind(store), OpKind::StablehloReshape | OpKind::StablehloBroadcastInDim);
        if is_lifted && body.array_attr(store, Key::BROADCAST_DIMENSIONS).is_sorted() {
            stored = body.result(store);
            store = self.only_user(stored)?;
        }
        let (stack, along) = self.filled_by(store, stored)?;
        let mut row = body.shape(self.arguments[stack]).to_vec();
        row.remove(along);
        let count = |value| body.tensor(value)?.element_count();
        (row == body.shape(old) && count(stored) == count(old)).then_some(Carried::Running {
            combiner,
            stack,
            along,
        })
    }

    /// The number of a stack and its dimension, if `store` replaces a row of it by `row`, and nothing else
    /// is done with it.
    fn filled_by(&self, store: OpId, row: ValueId) -> Option<(usize, usize)> {
        let (body, operands) = (self.body, self.operands(store));
        let replaces = match body.kind(store) {
            OpKind::StablehloDynamicUpdateSlice => operands[1] == row,
            OpKind::StablehloScatter => {
                let block = body.region_entry(store, 0)?;
                operands[2..] == [row]
                    && body.tensor(operands[1])?.element_count() == Some(1)
                    && *body.yielded(block) == body.arguments(block)[1..]
            }
            _ => false,
        };
        let stack = self.arguments.iter().position(|&it| it == operands[0]).filter(|_| replaces)?;
        let is_alone = self.only_user(operands[0]).is_some()
            && self.only_user(body.result(store)).is_some()
            && self.yielded[stack] == body.result(store);
        Some((stack, self.dimensions.stacked(operands[0]).filter(|_| is_alone)?))
    }
}
