//! Who reads each tensor, and for how long a compiler would keep it. A moment is the number of an op.

use std::ops::Range;

use shardwright_ir::{Column, index_of};
use shardwright_plan::inlined::{Inlined, Kind, OpId, Tensor, TensorId, reduces};
use shardwright_sharding::{Effort, Layout};
use smallvec::SmallVec;

pub(super) type Users = Column<Tensor<'static>, SmallVec<[(OpId, usize); 2]>>;

pub(super) struct Lifetimes<'a> {
    function: &'a Inlined<'a>,
    /// Each op that reads a tensor, and at which port.
    pub(super) users: Users,
    /// When each tensor is in memory. Never, if it is computed inside its users.
    pub(super) stored: Column<Tensor<'static>, Range<usize>>,
    /// For each op, the next one that runs less often.
    exits: Vec<usize>,
}

impl<'a> Lifetimes<'a> {
    /// `donated` has the numbers of the results that take the place of an argument.
    pub(super) fn new(function: &'a Inlined<'a>, donated: impl Fn(usize) -> bool) -> Self {
        let (ops, count) = (&function.ops, function.tensors.len());
        let mut users = Users::filled(count, SmallVec::new());
        for op in ops.ids() {
            function.operands(op).for_each(|(port, tensor)| users[tensor].push((op, port)));
        }
        let mut exits = vec![ops.len(); ops.len()];
        for (at, op) in ops.as_slice().iter().enumerate().rev() {
            let mut next = at + 1;
            while ops.as_slice().get(next).is_some_and(|next| next.runs >= op.runs) {
                next = exits[next];
            }
            exits[at] = next;
        }
        let mut this = Lifetimes { function, users, stored: Column::filled(count, 0..0), exits };
        // The moment at which each op is computed, which is later if it is fused into a user.
        let mut moments = Vec::from_iter(0..ops.len());
        for id in function.tensors.ids().rev() {
            let (tensor, users) = (&function.tensors[id], &this.users[id]);
            let producer = index_of(tensor.producer.0);
            let is_donated =
                |it: &(OpId, usize)| matches!(ops[it.0].kind, Kind::Result(n, _) if donated(n));
            let end = users.iter().map(|it| this.end_of_use(id, it.0, moments[index_of(it.0)]));
            let end = end.max().unwrap_or(0).max(producer + 1);
            if let Kind::Argument(..) = ops[tensor.producer.0].kind {
                this.stored[id] = 0..ops.len();
            } else if this.is_fused(id) {
                moments[producer] = moments[producer].max(end - 1);
            } else if !users.is_empty() && !users.iter().any(is_donated) {
                this.stored[id] = this.outside_loops(producer, tensor.runs).min(end - 1)..end;
            }
        }
        this
    }

    /// When `user` needs `tensor`: throughout a loop that it is in and the tensor is not.
    pub(super) fn use_of(&self, tensor: TensorId, user: OpId) -> Range<usize> {
        let (tensor, at) = (&self.function.tensors[tensor], index_of(user));
        match self.outside_loops(at, tensor.runs) {
            end if end > at => index_of(tensor.producer.0)..end,
            _ => at..at + 1,
        }
    }

    /// The first moment from `at` on whose op runs at most `runs` times.
    fn outside_loops(&self, mut at: usize, runs: f64) -> usize {
        while self.function.ops.as_slice().get(at).is_some_and(|op| op.runs > runs) {
            at = self.exits[at];
        }
        at
    }

    /// The first moment at which `user`, which is computed at `moment`, no longer needs `tensor`.
    fn end_of_use(&self, tensor: TensorId, user: OpId, moment: usize) -> usize {
        let (tensor, op) = (&self.function.tensors[tensor], &self.function.ops[user]);
        match op.kind {
            Kind::Result(..) => self.function.ops.len(),
            Kind::Carry(_) if user <= tensor.producer.0 => self.exits[index_of(user)],
            Kind::Carry(_) => moment,
            _ if op.is_product() => self.outside_loops(moment, tensor.runs).max(moment + 1),
            // Its result can take the tensor's place.
            _ => self.outside_loops(moment, tensor.runs),
        }
    }

    fn is_fused(&self, id: TensorId) -> bool {
        let (function, tensor) = (self.function, &self.function.tensors[id]);
        let light = |op: OpId| match function.ops[op].kind {
            Kind::Op(rule) if rule.effort == Effort::Light => Some(rule),
            _ => None,
        };
        let bytes = |tensor: TensorId| function.tensors[tensor].size.shard_bytes(Layout::whole());
        let producer = tensor.producer.0;
        let read: f64 = function.operands(producer).map(|it| bytes(it.1)).sum();
        let is_inside =
            |it: &(OpId, usize)| light(it.0).is_some() && function.ops[it.0].runs == tensor.runs;
        matches!(function.ops[producer].kind, Kind::Annotation(_))
            || light(producer).is_some_and(|rule| !reduces(rule))
                && self.users[id].iter().all(is_inside)
                && (self.users[id].len() == 1 || read < bytes(id))
    }
}
