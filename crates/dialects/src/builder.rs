//! Declaring a rule.

use shardwright_ir::{Body, DYNAMIC, OpId, ValueId};
use shardwright_sharding::{
    Access, Combiner, Effort, Factor, FactorInfo, FactorKind, Linear, Port, Role, Rule, Spans,
    Tilings,
};
use smallvec::SmallVec;

use crate::captures::Capture;
use crate::facts::Facts;
use crate::scales::Scales;

/// Declares the rule of one op. Every port starts out whole, and stays so unless it is mentioned.
pub(crate) struct RuleBuilder<'a> {
    /// The body that the op is in.
    pub(crate) body: &'a Body,
    /// What is known about the body's values.
    pub(crate) facts: &'a Facts,
    /// The op.
    pub(crate) op: OpId,
    /// The uses of outer tensors in its regions. Use number `n` is port `operand count + n`.
    pub(crate) captures: &'a [Capture],
    /// The global shape of each port.
    shapes: SmallVec<[&'a [i64]; 6]>,
    rule: Rule,
}

/// The size of a factor that no dimension has given one yet.
const UNSIZED: i64 = -1;

impl<'a> RuleBuilder<'a> {
    #[inline(always)]
    pub(crate) fn new(body: &'a Body, facts: &'a Facts, op: OpId, captures: &'a [Capture]) -> Self {
        let operand_count = body.operands(op).len() + captures.len();
        let (mut ports, mut shapes) =
            (Vec::with_capacity(operand_count + body.results(op).len()), SmallVec::new());
        let mut add = |value: ValueId| {
            ports.push(Port::whole(body.table(), body.ty(value)));
            shapes.push(body.shape(value));
        };
        body.operands(op).iter().for_each(|&operand| add(operand));
        captures.iter().for_each(|capture| add(capture.tensor));
        body.results(op).for_each(add);
        RuleBuilder {
            body,
            facts,
            op,
            captures,
            shapes,
            rule: Rule { ports, operand_count, ..Rule::default() },
        }
    }

    #[inline]
    fn value(&self, port: usize) -> ValueId {
        let operands = self.operands();
        match port.checked_sub(self.rule.operand_count) {
            Some(result) => self.body.results(self.op).get(result).expect("the port exists"),
            None if port < operands.len() => operands[port],
            None => self.captures[port - operands.len()].tensor,
        }
    }

    /// The op's operands.
    pub(crate) fn operands(&self) -> &'a [ValueId] {
        self.body.operands(self.op)
    }

    /// The global shape of a port.
    pub(crate) fn shape(&self, port: usize) -> &'a [i64] {
        self.shapes[port]
    }

    /// The global shape of the first result.
    pub(crate) fn result_shape(&self) -> &'a [i64] {
        self.shapes[self.rule.operand_count]
    }

    /// `combiner` as collectives compute it on the elements of `result`, if they can.
    pub(crate) fn combiner(&self, result: usize, combiner: Combiner) -> Option<Combiner> {
        combiner.on(self.rule.ports[self.rule.operand_count + result].scalar?)
    }

    /// Whether the elements at `port` are floats.
    pub(crate) fn is_float(&self, port: usize) -> bool {
        self.rule.ports[port].scalar.is_some_and(|scalar| scalar.is_float())
    }

    /// Whether some dimension of `port` is the index of `factor`.
    pub(crate) fn follows(&self, port: usize, factor: Factor) -> bool {
        self.rule.ports[port].dims.contains(&Access::Factor(factor))
    }

    /// A parallel factor for each dimension of the first result, which they index.
    pub(crate) fn result_factors(&mut self) -> SmallVec<[Factor; 6]> {
        let factors: SmallVec<[Factor; 6]> =
            self.result_shape().iter().map(|_| self.factor(FactorKind::Parallel)).collect();
        self.result(0, factors.iter().copied());
        factors
    }

    /// Forbids padding in every factor so far, for an op that could fail on it.
    pub(crate) fn exact(&mut self) -> &mut Self {
        self.rule.factors.iter_mut().for_each(|factor| factor.exact = true);
        self
    }

    /// A new factor. It takes its size from the dimensions that are [`Access::Factor`] of it.
    pub(crate) fn factor(&mut self, kind: FactorKind) -> Factor {
        self.sized_factor(kind, UNSIZED)
    }

    /// A new factor of this size.
    pub(crate) fn sized_factor(&mut self, kind: FactorKind, size: i64) -> Factor {
        self.rule.sizes.push(size);
        self.rule.factors.push(FactorInfo::new(kind));
        Factor::new(self.rule.factors.len() - 1)
    }

    /// `N` new parallel factors.
    pub(crate) fn parallel<const N: usize>(&mut self) -> [Factor; N] {
        std::array::from_fn(|_| self.factor(FactorKind::Parallel))
    }

    /// A new reduction factor. [`RuleBuilder::combine`] says how each result combines over it.
    pub(crate) fn reduction(&mut self) -> Factor {
        self.factor(FactorKind::Reduction)
    }

    /// A new reduction factor of which the op reads one index, so that only one device has anything to add.
    pub(crate) fn lookup(&mut self) -> Factor {
        let factor = self.reduction();
        self.info(factor).is_lookup = true;
        factor
    }

    /// The access to a dimension of `size` of which each index of `factor` reads one of `spans`, unless most
    /// devices would need most of it.
    pub(crate) fn listed(&mut self, factor: Factor, spans: Spans, size: i64) -> Option<Access> {
        if spans.is_identity(size) {
            return Some(factor.into());
        }
        let number = u8::try_from(self.rule.spans.len()).ok().filter(|_| spans.is_local(size))?;
        self.rule.spans.push(spans);
        Some(Access::Listed { factor, spans: number })
    }

    /// Whether any access is [listed](Access::Listed).
    pub(crate) fn has_listed(&self) -> bool {
        !self.rule.spans.is_empty()
    }

    /// Says that the op ignores the positions along the factors that its ports plainly follow.
    pub(crate) fn takes_pieces(&mut self) -> &mut Self {
        self.rule.takes_pieces = true;
        self
    }

    /// Says that of the devices over which a passing operand is partial, only one computes each point.
    pub(crate) fn routed(&mut self) -> &mut Self {
        self.rule.is_routed = true;
        self
    }

    /// How a dimension of a port is indexed so far.
    pub(crate) fn access(&self, port: usize, dim: usize) -> Access {
        self.rule.ports[port].dims[dim]
    }

    /// A factor's description, to restrict how it is split.
    pub(crate) fn info(&mut self, factor: Factor) -> &mut FactorInfo {
        &mut self.rule.factors[factor.index()]
    }

    /// Says how each dimension of an operand or a capture is indexed.
    pub(crate) fn operand<A: Into<Access>>(
        &mut self,
        port: usize,
        dims: impl IntoIterator<Item = A>,
    ) -> &mut Self {
        let port = &mut self.rule.ports[port];
        port.dims.iter_mut().zip(dims).for_each(|(slot, access)| *slot = access.into());
        self
    }

    /// Says that every device needs all of one dimension of a port.
    pub(crate) fn keep_whole(&mut self, port: usize, dim: usize) -> &mut Self {
        self.rule.ports[port].dims[dim] = Access::Whole;
        self
    }

    /// Says how each dimension of a result is indexed. No result is a window.
    pub(crate) fn result<A: Into<Access>>(
        &mut self,
        result: usize,
        dims: impl IntoIterator<Item = A>,
    ) -> &mut Self {
        self.operand(self.rule.operand_count + result, dims)
    }

    /// Says what the op does with a tensor operand or a capture, if it does not simply read it.
    pub(crate) fn role(&mut self, port: usize, role: Role) -> &mut Self {
        if self.rule.ports[port].role != Role::Scalar {
            self.rule.ports[port].role = role;
        }
        self
    }

    /// Says that a split reduction leaves `result` partial, and which operand it starts from, if any.
    pub(crate) fn combine(
        &mut self,
        result: usize,
        combiner: Combiner,
        accumulator: Option<usize>,
    ) -> &mut Self {
        self.rule.ports[self.rule.operand_count + result].combiner = Some(combiner);
        // An accumulator that may be counted on every device needs nothing done to it.
        if let Some(operand) = accumulator.filter(|&operand| !self.is_neutral(operand, combiner)) {
            self.role(operand, Role::Accumulator).rule.ports[operand].combiner = Some(combiner);
        }
        self
    }

    /// How `result` has been said to combine.
    pub(crate) fn result_combiner(&self, result: usize) -> Option<Combiner> {
        self.rule.ports[self.rule.operand_count + result].combiner
    }

    /// Takes that back, for an op that exchanges what it needs itself. No partial operand passes it then.
    pub(crate) fn finish_itself(&mut self, result: usize) -> &mut Self {
        self.rule.ports[self.rule.operand_count + result].combiner = None;
        self.rule.linear.clear();
        self
    }

    /// Whether `operand` is known to give the same result however often `combiner` meets it.
    pub(crate) fn is_neutral(&self, operand: usize, combiner: Combiner) -> bool {
        let scalar = self.rule.ports[operand].scalar;
        let splat = self.facts.splat(self.body, self.operands()[operand]);
        let is_zero = combiner == Combiner::Sum && splat == Some(0);
        is_zero || scalar.is_some_and(|scalar| splat == Some(combiner.neutral(scalar)))
    }

    /// Declares a set of operands in which the op is [linear](Linear).
    pub(crate) fn linear(
        &mut self,
        combiner: Option<Combiner>,
        operands: impl IntoIterator<Item = usize>,
    ) -> &mut Self {
        let bit = |operand: usize| {
            1u32.checked_shl(operand as u32)
                .filter(|_| self.rule.ports[operand].role != Role::Scalar)
        };
        if let Some(operands @ 1..) =
            operands.into_iter().try_fold(0, |set, operand| Some(set | bit(operand)?))
        {
            self.rule.linear.push(Linear { operands, combiner });
        }
        self
    }

    /// Says how much work the op is.
    pub(crate) fn work(&mut self, effort: Effort, per_point: u32) -> &mut Self {
        (self.rule.effort, self.rule.work_per_point) = (effort, per_point);
        self
    }

    /// Says which tilings the op can compute in.
    pub(crate) fn tilings(&mut self, tilings: Tilings) -> &mut Self {
        self.rule.tilings = tilings;
        self
    }

    /// Sizes the factors, and fixes those that no layout could describe.
    #[inline]
    pub(crate) fn finish(mut self) -> Rule {
        if self.rule.sizes.len() > usize::from(u8::MAX) {
            return self.fallback();
        }
        self.size_factors();
        self.rule
    }

    fn size_factors(&mut self) {
        for port in
            (0..self.rule.ports.len()).filter(|&port| self.rule.ports[port].scalar.is_none())
        {
            let Some(scales) = Scales::of(self.body.table(), self.body.ty(self.value(port))) else {
                continue;
            };
            for (dim, access) in self.rule.ports[port].dims.iter().enumerate() {
                if let Some(factor) = access.factor().filter(|_| scales.fix(dim)) {
                    self.rule.factors[factor.index()].kind = FactorKind::Fixed;
                }
            }
        }
        let Rule { factors, ports, is_plain, sizes, .. } = &mut self.rule;

        *is_plain = true;
        for (port, &shape) in ports.iter().zip(&self.shapes) {
            let dims = &port.dims[..];
            for (dim, (access, &size)) in dims.iter().zip(shape).enumerate() {
                let Some(factor) = access.factor() else { continue };
                let known = &mut sizes[factor.index()];
                let is_digit = |access: &Access| matches!(access, Access::Digit { .. });
                let is_diagonal = |other: &Access| {
                    other.factor() == Some(factor) && !(is_digit(other) && is_digit(access))
                };
                let mut fixed = size == 0 || dims[..dim].iter().any(is_diagonal);
                if !matches!(access, Access::Factor(_)) {
                    *is_plain = false;
                } else if *known == UNSIZED {
                    *known = size;
                } else if *known != size {
                    *is_plain = false;
                    if *known != DYNAMIC {
                        fixed |= size != DYNAMIC;
                        *known = size;
                    }
                }
                if fixed {
                    factors[factor.index()].kind = FactorKind::Fixed;
                }
            }
        }
        for (info, size) in factors.iter_mut().zip(sizes) {
            if matches!(*size, UNSIZED | 0) {
                (info.kind, *size) = (FactorKind::Fixed, 1);
            }
        }
        self.rule.set_shapes(self.shapes.iter().copied());
    }

    /// The rule of an op that has none.
    #[cold]
    pub(crate) fn fallback(self) -> Rule {
        let mut rule = Self::new(self.body, self.facts, self.op, self.captures).rule;
        rule.effort = Effort::Unknown;
        rule.set_shapes(self.shapes);
        rule
    }
}
