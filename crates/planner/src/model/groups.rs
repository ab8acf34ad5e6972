//! Which ops take their layouts together. Elementwise ops that pass a tensor to each other do, as
//! nothing is gained by a reshard between them.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::{Column, Shape};
use shardwright_plan::inlined::{Inlined, Kind, Op, OpId, TensorId, reduces};
use shardwright_sharding::{Access, Effort, Factor, FactorKind, Port, Rule, TensorSize};
use smallvec::SmallVec;

use super::lifetimes::Users;

/// Ops over one index space.
pub(super) struct Group {
    /// It has a port for each way in which the ops index a tensor.
    pub(super) rule: Rule,
    /// Each op, with the port of the group that each of its own is.
    pub(super) members: Vec<(OpId, SmallVec<[usize; 4]>)>,
}

pub(super) struct Grouper<'a> {
    pub(super) function: &'a Inlined<'a>,
    pub(super) users: &'a Users,
    /// The rule of each op that may join a group and has not yet.
    pub(super) free: Column<Op<'static>, Option<&'a Rule>>,
    /// The results that must be laid out like an argument, or that argument.
    pub(super) tied: &'a Column<Op<'static>, SmallVec<[OpId; 1]>>,
    /// The ops that join only those that they are tied to.
    pub(super) is_apart: Column<Op<'static>, bool>,
}

/// The factor of a group that each factor of a member is. One of size 1 is none.
type Factors = SmallVec<[Option<Factor>; 6]>;

/// Whether each device can compute any part of the result from the same part of the operands.
pub(super) fn is_elementwise(rule: &Rule) -> bool {
    let is_parallel = |it: Factor| rule.factors[it.index()].kind == FactorKind::Parallel;
    rule.effort == Effort::Light
        && rule.is_plain
        && rule.manual.is_none()
        && long_factors(rule).all(is_parallel)
}

fn long_factors(rule: &Rule) -> impl Iterator<Item = Factor> {
    (0..rule.factors.len()).map(Factor::new).filter(|&factor| rule.size(factor) != 1)
}

/// The factor of each dimension of `port` that is longer than 1, if those are all the rule's, each once.
fn spanned(rule: &Rule, port: usize) -> Option<SmallVec<[Factor; 6]>> {
    let dims = rule.ports[port].dims.iter().zip(rule.shape(&rule.ports[port]));
    let factors: SmallVec<[Factor; 6]> =
        dims.filter(|it| *it.1 != 1).map(|it| it.0.factor()).collect::<Option<_>>()?;
    let is_spanned = long_factors(rule).all(|it| factors.contains(&it));
    (is_spanned && long_factors(rule).count() == factors.len()).then_some(factors)
}

impl<'a> Grouper<'a> {
    /// The group of `first`, if that is free.
    pub(super) fn group(&mut self, first: OpId) -> Option<Group> {
        let rule = self.free[first]?;
        let mut factors = Factors::from_elem(None, rule.factors.len());
        for (number, factor) in long_factors(rule).enumerate() {
            factors[factor.index()] = Some(Factor::new(number));
        }
        let (mut members, mut next) = (Vec::new(), 0);
        self.join(first, factors, &mut members);
        while let Some((op, rule, factors)) =
            members.get(next).filter(|_| !self.is_apart[first]).cloned()
        {
            let function = self.function;
            for (port, tensor) in function.operands(op) {
                let producer = [function.tensors[tensor].producer];
                self.follow((rule, port, &factors), &producer, &mut members);
            }
            for (port, tensor) in function.results(op) {
                self.follow((rule, port, &factors), &self.users[tensor], &mut members);
            }
            next += 1;
        }
        Some(assemble(long_factors(rule).map(|it| rule.size(it)).collect(), &members))
    }

    fn join(&mut self, op: OpId, factors: Factors, members: &mut Vec<(OpId, &'a Rule, Factors)>) {
        let mut joining: SmallVec<[OpId; 2]> = [op].into_iter().collect();
        while let Some(op) = joining.pop() {
            if let Some(rule) = self.free[op].take() {
                members.push((op, rule, factors.clone()));
                joining.extend_from_slice(&self.tied[op]);
            }
        }
    }

    /// Lets the ops join that have the tensor at a member's `port` at their `ends`.
    fn follow(
        &mut self,
        (rule, port, factors): (&Rule, usize, &Factors),
        ends: &[(OpId, usize)],
        members: &mut Vec<(OpId, &'a Rule, Factors)>,
    ) {
        let Some(ours) = spanned(rule, port) else { return };
        for &(op, port) in ends {
            let Some(rule) = self.free[op].filter(|_| !self.is_apart[op]) else { continue };
            let Some(theirs) = spanned(rule, port) else { continue };
            let mut mapped = Factors::from_elem(None, rule.factors.len());
            theirs.iter().zip(&ours).for_each(|(a, b)| mapped[a.index()] = factors[b.index()]);
            self.join(op, mapped, members);
        }
    }
}

fn assemble(shape: Shape, members: &[(OpId, &Rule, Factors)]) -> Group {
    let mut ports = IndexSet::<(SmallVec<[Access; 4]>, &[i64]), FxBuildHasher>::default();
    let mut numbered = Vec::with_capacity(members.len());
    for (op, rule, factors) in members {
        let access = |it: &Access| it.factor().and_then(|it| factors[it.index()]);
        let number = |port: &Port| {
            let dims = port.dims.iter().map(|it| access(it).map_or(Access::Whole, Access::Factor));
            ports.insert_full((dims.collect(), rule.shape(port))).0
        };
        numbered.push((*op, rule.ports.iter().map(number).collect()));
    }
    let ports = ports.iter().map(|(dims, shape)| (&dims[..], *shape));
    Group { rule: Rule::index_space(&shape, ports), members: numbered }
}

/// The rule of a variable that is one tensor.
pub(super) fn identity(size: &TensorSize) -> Rule {
    let dims = Vec::from_iter((0..size.shape.len()).map(|dim| Access::Factor(Factor::new(dim))));
    Rule::index_space(&size.shape, [(&dims[..], &size.shape[..])].into_iter())
}

/// Whether it is worth letting partial sums flow through each op: it adds several, or leads to such an op.
pub(super) fn summing_ops(function: &Inlined, users: &Users) -> Column<Op<'static>, bool> {
    let mut is_summing = Column::filled(function.ops.len(), false);
    for id in function.ops.ids() {
        let Kind::Op(rule) = function.ops[id].kind else { continue };
        let may_be_partial = |tensor: TensorId| {
            let producer = function.tensors[tensor].producer.0;
            users[tensor].len() == 1
                && (is_summing[producer] || function.ops[producer].rule().is_some_and(reduces))
        };
        let passes = |way: &shardwright_sharding::Linear| {
            function.operands(id).all(|(port, it)| way.includes(port) && may_be_partial(it))
        };
        is_summing[id] = !reduces(rule) && rule.linear.iter().any(passes);
    }
    for id in function.ops.ids().rev() {
        let mut users = function.results(id).flat_map(|it| &users[it.1]);
        is_summing[id] &= function.operands(id).count() > 1 || users.any(|it| is_summing[it.0]);
    }
    is_summing
}
