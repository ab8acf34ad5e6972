//! The rule of a nest. Its factors are its loops, then the dimensions of a row, then those of the buffers
//! that computed indices choose from.

use shardwright_ir::{Body, Mixed, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Combiner, Effort, Factor, FactorInfo, FactorKind};

use super::nest::{BOUNDS, Nest, Site, Subscript, row_subscripts};
use crate::arith::combiner_of;
use crate::builder::RuleBuilder;
use crate::facts::Facts;
use crate::traits::BodyTraits;

/// How the devices can share the iterations of a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    /// Each iteration has its own part of every buffer.
    Parallel,
    /// The iterations only combine something with the buffers, which become partial.
    Reduction,
    /// It stores a running total, to which each device then adds those of the devices before it.
    Scan(Combiner),
    None,
}

/// Whether `op` is a nest with iterations to share.
pub(crate) fn is_one_op(body: &Body, facts: &Facts, op: OpId) -> bool {
    Nest::of(body, facts, op).is_some_and(|nest| nest.is_one_op())
}

pub(super) fn describe(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let nest = Nest::of(body, rule.facts, op).filter(Nest::is_one_op)?;
    let sharings = Vec::from_iter((0..nest.loops.len()).map(|number| nest.sharing(number)));
    for (own, &sharing) in nest.loops.iter().zip(&sharings) {
        let kind = match sharing {
            Sharing::Parallel => FactorKind::Parallel,
            Sharing::Reduction | Sharing::Scan(_) => FactorKind::Reduction,
            Sharing::None => FactorKind::Fixed,
        };
        let (factor, is_scan) =
            (rule.sized_factor(kind, own.trips.unwrap_or(1)), matches!(sharing, Sharing::Scan(_)));
        *rule.info(factor) =
            FactorInfo { exact: is_scan, contiguous: is_scan, ..FactorInfo::new(kind) };
    }
    nest.row.iter().for_each(|&size| _ = rule.sized_factor(FactorKind::Parallel, size));
    let access = |subscript: &Subscript| match *subscript {
        Subscript::Counter(number) => Factor::new(number).into(),
        Subscript::Row(number) => Factor::new(nest.loops.len() + number).into(),
        Subscript::Other(_) => Access::Whole,
    };
    for (port, capture) in (body.operands(op).len()..).zip(rule.captures) {
        let site =
            nest.sites.iter().find(|it| it.op == capture.user && it.tensor == capture.tensor)?;
        rule.operand(port, site.subscripts.iter().map(access));
    }
    for (number, result) in body.results(op).enumerate() {
        let (shape, sites) = (body.shape(result), Vec::from_iter(nest.sites_of(number)));
        let combiner = nest.combiner(number);
        // An update that is another device's can be left out, unless more than it depends on what it reads.
        let can_skip = combiner.is_some() || sites.iter().all(|site| site.written.is_some());
        let mut accesses = Vec::from_iter(
            row_subscripts(shape, |_| Subscript::Other(Mixed::Static(0))).iter().map(access),
        );
        for (dim, slot) in
            accesses.iter_mut().enumerate().filter(|_| nest.buffers.contains_key(&result))
        {
            let (first, subscripts) =
                (sites.first()?.subscripts[dim], sites.iter().map(|it| it.subscripts[dim]));
            let is_followed = match first {
                Subscript::Counter(own) => sharings[own] != Sharing::None,
                other => matches!(other, Subscript::Row(_)),
            };
            *slot = if is_followed && subscripts.clone().all(|it| it == first) {
                access(&first)
            } else if can_skip && shape[dim] > 1 {
                let factor = rule.factor(FactorKind::Parallel);
                rule.info(factor).is_lookup = true;
                factor.into()
            } else {
                Access::Whole
            };
        }
        rule.operand(BOUNDS + number, accesses.iter().copied()).result(number, accesses);
        if sharings.contains(&Sharing::Reduction) && nest.buffers.contains_key(&result) {
            rule.combine(number, combiner?, Some(BOUNDS + number));
        }
    }
    rule.work(Effort::Light, BodyTraits::of(body, op).flops);
    Some(())
}

impl Nest<'_> {
    fn is_one_op(&self) -> bool {
        let body = self.body;
        // One op would gather a table that it looks up in, where the ops of a flow send only what they read.
        let count =
            |value| body.tensor(value).and_then(|tensor| tensor.element_count()).unwrap_or(0);
        let written = body.results(self.loops[0].op).map(count).max().unwrap_or(0);
        let is_lookup = |site: &Site| {
            let is_computed = |it: &Subscript| matches!(it, Subscript::Other(Mixed::Dynamic(_)));
            count(site.tensor) > written && site.subscripts.iter().any(is_computed)
        };
        // A buffer's dimension is a row's at all of its sites or at none.
        let row_of = |it: &Subscript| matches!(it, Subscript::Row(_)).then_some(*it);
        let agree = |buffer: usize| {
            let mut rows = self
                .sites_of(buffer)
                .map(|site| Vec::from_iter(site.subscripts.iter().map(row_of)));
            rows.next().is_some_and(|first| rows.all(|other| other == first))
        };
        !self.sites.iter().any(is_lookup)
            && self.buffer_numbers().all(agree)
            && (0..self.loops.len()).any(|it| self.sharing(it) != Sharing::None)
    }

    pub(super) fn buffer_numbers(&self) -> impl Iterator<Item = usize> + Clone {
        let results = self.body.results(self.loops[0].op).enumerate();
        results.filter(|it| self.buffers.contains_key(&it.1)).map(|it| it.0)
    }

    pub(super) fn sharing(&self, number: usize) -> Sharing {
        let own = &self.loops[number];
        let mut buffers = self.buffer_numbers();
        let has_own_part = |buffer: usize| {
            let mut counts = self
                .sites_of(buffer)
                .map(|it| it.subscripts.iter().position(|&it| it == Subscript::Counter(number)));
            counts.next().flatten().is_some_and(|dim| counts.all(|other| other == Some(dim)))
        };
        let only_combines = |buffer: usize| {
            let is_inside = |site: &Site| {
                site.around.contains(&own.op)
                    && !site.subscripts.contains(&Subscript::Counter(number))
            };
            self.combiner(buffer).is_some() && self.sites_of(buffer).all(is_inside)
        };
        let is_used =
            self.sites.iter().any(|site| site.subscripts.contains(&Subscript::Counter(number)));
        match own.states[..] {
            _ if !is_used => Sharing::None,
            [] if buffers.clone().all(has_own_part) => Sharing::Parallel,
            [] if buffers.clone().all(only_combines) => Sharing::Reduction,
            [state] => match (buffers.next(), buffers.next()) {
                (Some(only), None) => {
                    self.scan(number, state, only).map_or(Sharing::None, Sharing::Scan)
                }
                _ => Sharing::None,
            },
            _ => Sharing::None,
        }
    }

    /// The reads and writes of a buffer.
    pub(super) fn sites_of(&self, buffer: usize) -> impl Iterator<Item = &Site> + Clone {
        self.sites.iter().filter(move |site| self.buffers.get(&site.tensor) == Some(&buffer))
    }

    /// The combiner of a buffer, if each write combines something with what it has just read there, and
    /// nothing else is done with that.
    fn combiner(&self, buffer: usize) -> Option<Combiner> {
        let (writes, reads): (Vec<&Site>, Vec<&Site>) =
            self.sites_of(buffer).partition(|it| it.written.is_some());
        let of_pair = |(read, write): (&&Site, &&Site)| {
            (read.tensor == write.tensor && read.subscripts == write.subscripts).then_some(())?;
            let (combiner, new) = self.combination(self.body.result(read.op))?;
            let new = self.reshaped(new);
            (write.written == Some(new) && self.only_user(new) == Some(write.op))
                .then_some(combiner)
        };
        let mut combiners = reads.iter().zip(&writes).map(of_pair);
        let first = combiners.next().filter(|_| reads.len() == writes.len())?;
        first.filter(|_| combiners.all(|other| other == first))
    }

    /// The combiner of loop number `number`, if it only keeps a running total in its `state` and stores that
    /// throughout `buffer`.
    fn scan(&self, number: usize, state: usize, buffer: usize) -> Option<Combiner> {
        let (body, op) = (self.body, self.loops[number].op);
        let (block, [site]) =
            (body.region_entry(op, 0)?, Vec::from_iter(self.sites_of(buffer)).try_into().ok()?);
        let (combiner, total) = self.combination(body.arguments(block)[1 + state])?;
        let (written, init) = (site.written?, body.operands(op)[BOUNDS + state]);
        let stored = self.users(total).iter().find(|&&user| body.kind(user) != OpKind::ScfYield)?;
        let is_stored = written == total
            || is_reshape(body, *stored) && self.reshaped(body.result(*stored)) == written;
        // Each loop around the write runs over a dimension of its own, so every element is written once.
        let counters = site.subscripts.iter().filter(|it| matches!(it, Subscript::Counter(_)));
        let counts = |around: &OpId| {
            counters
                .clone()
                .any(|it| matches!(*it, Subscript::Counter(own) if self.loops[own].op == *around))
        };
        let is_covered = site.around.iter().all(counts)
            && counters.count() == site.around.len()
            && site
                .subscripts
                .iter()
                .zip(body.shape(site.tensor))
                .all(|(it, &size)| size == 1 || !matches!(it, Subscript::Other(_)));
        let (start, scalar) = (self.facts.splat(body, init)?, body.table().scalar(body.ty(init))?);
        let is_neutral =
            start == combiner.neutral(scalar) || combiner == Combiner::Sum && start == 0;
        let is_alone = self.users(total).len() == 2
            && self.only_user(written).is_some() != (written == total)
            && body.yielded(block)[state] == total
            && self.users(body.results(op).get(state)?).is_empty()
            && self.loops.iter().all(|other| {
                other.op == op || other.states.is_empty() || !site.around.contains(&other.op)
            });
        (is_stored && is_covered && is_neutral && is_alone && site.around.contains(&op))
            .then_some(combiner)
    }

    /// `value` after the reshapes that are all that uses it.
    fn reshaped(&self, mut value: ValueId) -> ValueId {
        while let Some(user) = self.only_user(value).filter(|&user| is_reshape(self.body, user)) {
            value = self.body.result(user);
        }
        value
    }

    /// The combiner and the result, if all that is done with `old` is to combine it with another value.
    fn combination(&self, old: ValueId) -> Option<(Combiner, ValueId)> {
        let (body, old) = (self.body, self.reshaped(old));
        let op = self.only_user(old).filter(|&op| body.results(op).len() == 1)?;
        let (kind, terms) = match (body.region_entry(op, 0), body.operands(op)) {
            (None, &[left, right, _]) if body.kind(op) == OpKind::LinalgAdd => {
                (OpKind::ArithAddi, [left, right])
            }
            (None, &[left, right]) => (body.kind(op), [left, right]),
            (Some(block), operands) if body.kind(op).is_structured() => {
                let &[only, _] = body.ops(block) else { return None };
                let &[left, right] = body.operands(only) else { return None };
                (body.yielded(block) == [body.result(only)]).then_some(())?;
                let outer = |it| {
                    body.arguments(block)
                        .iter()
                        .position(|&own| own == it)
                        .map_or(it, |at| operands[at])
                };
                (body.kind(only), [outer(left), outer(right)])
            }
            _ => return None,
        };
        let scalar = body.table().scalar(body.ty(old)).filter(|scalar| scalar.width() > 1)?;
        let is_plain = terms.contains(&old)
            && terms[0] != terms[1]
            && body.ty(old) == body.ty(body.result(op));
        Some((combiner_of(kind).filter(|_| is_plain)?.on(scalar)?, body.result(op)))
    }
}

fn is_reshape(body: &Body, op: OpId) -> bool {
    matches!(body.kind(op), OpKind::TensorExpandShape | OpKind::TensorCollapseShape)
}
