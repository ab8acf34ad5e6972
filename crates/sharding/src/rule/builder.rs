//! Declaring a rule.

use shardwright_ir::{Body, DYNAMIC, OpId, Shape, TypeId, ValueId};
use smallvec::SmallVec;

use super::{
    Access, Effort, Factor, FactorInfo, FactorKind, Key, Linear, Port, Role, Rule, Tilings,
};
use crate::layout::copy_shape;
use crate::rules::Capture;
use crate::{Combiner, Facts, TensorSize};

/// Declares the rule of one op. Every port starts out whole, and stays so unless it is mentioned.
pub struct RuleBuilder<'a> {
    /// The body that the op is in.
    pub body: &'a Body,
    /// What is known about the body's values.
    pub facts: &'a Facts,
    /// The op.
    pub op: OpId,
    /// The uses of outer tensors in its regions. Use number `n` is port `operand count + n`.
    pub captures: &'a [Capture],
    rule: Rule,
}

/// The size of a factor that no dimension has given one yet.
const UNSIZED: i64 = -1;

impl<'a> RuleBuilder<'a> {
    pub(crate) fn new(body: &'a Body, facts: &'a Facts, op: OpId, captures: &'a [Capture]) -> Self {
        let port = |value: ValueId| Port::whole(body, body.ty(value));
        let mut ports =
            Vec::with_capacity(body.operands(op).len() + captures.len() + body.results(op).len());
        ports.extend(body.operands(op).iter().copied().map(port));
        ports.extend(captures.iter().map(|capture| port(capture.tensor)));
        ports.extend(body.results(op).map(port));
        let rule = Rule {
            ports,
            operand_count: body.operands(op).len() + captures.len(),
            ..Rule::default()
        };
        RuleBuilder { body, facts, op, captures, rule }
    }

    /// The op's operands.
    pub fn operands(&self) -> &'a [ValueId] {
        self.body.operands(self.op)
    }

    /// The global shape of a port.
    pub fn shape(&self, port: usize) -> Shape {
        copy_shape(&self.rule.ports[port].size.shape)
    }

    /// The global shape of the first result.
    pub fn result_shape(&self) -> &'a [i64] {
        self.body.shape(self.body.result(self.op))
    }

    /// `combiner` as collectives compute it on the elements of `result`, if they can.
    pub fn combiner(&self, result: usize, combiner: Combiner) -> Option<Combiner> {
        combiner.on(self.rule.ports[self.rule.operand_count + result].size.scalar?)
    }

    /// A parallel factor for each dimension of the first result, which they index.
    pub fn result_factors(&mut self) -> SmallVec<[Factor; 6]> {
        let factors: SmallVec<[Factor; 6]> =
            self.result_shape().iter().map(|_| self.factor(FactorKind::Parallel)).collect();
        self.result(0, factors.iter().copied());
        factors
    }

    /// Forbids padding in every factor so far, for an op that could fail on it.
    pub fn exact(&mut self) -> &mut Self {
        self.rule.factors.iter_mut().for_each(|factor| factor.exact = true);
        self
    }

    /// A new factor. It takes its size from the dimensions that are [`Access::Factor`] of it.
    pub fn factor(&mut self, kind: FactorKind) -> Factor {
        self.sized_factor(kind, UNSIZED)
    }

    /// A new factor of this size.
    pub fn sized_factor(&mut self, kind: FactorKind, size: i64) -> Factor {
        self.rule.factors.push(FactorInfo { size, kind, exact: false, contiguous: false });
        Factor::new(self.rule.factors.len() - 1)
    }

    /// `N` new parallel factors.
    pub fn parallel<const N: usize>(&mut self) -> [Factor; N] {
        std::array::from_fn(|_| self.factor(FactorKind::Parallel))
    }

    /// A new reduction factor. [`RuleBuilder::combine`] says how each result combines over it.
    pub fn reduction(&mut self) -> Factor {
        self.factor(FactorKind::Reduction)
    }

    /// A factor's description, to restrict how it is split.
    pub fn info(&mut self, factor: Factor) -> &mut FactorInfo {
        &mut self.rule.factors[factor.index()]
    }

    /// Says how each dimension of an operand or a capture is indexed.
    pub fn operand<A: Into<Access>>(
        &mut self,
        port: usize,
        dims: impl IntoIterator<Item = A>,
    ) -> &mut Self {
        let port = &mut self.rule.ports[port];
        port.dims.iter_mut().zip(dims).for_each(|(slot, access)| *slot = access.into());
        self
    }

    /// Says how each dimension of a result is indexed. No result is a window.
    pub fn result<A: Into<Access>>(
        &mut self,
        result: usize,
        dims: impl IntoIterator<Item = A>,
    ) -> &mut Self {
        self.operand(self.rule.operand_count + result, dims)
    }

    /// Says what the op does with a tensor operand or a capture, if it does not simply read it.
    pub fn role(&mut self, port: usize, role: Role) -> &mut Self {
        if self.rule.ports[port].role != Role::Scalar {
            self.rule.ports[port].role = role;
        }
        self
    }

    /// Says that a split reduction leaves `result` partial, and which operand it starts from, if any.
    pub fn combine(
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

    /// Whether every element of `operand` is known to be neutral for `combiner`.
    pub fn is_neutral(&self, operand: usize, combiner: Combiner) -> bool {
        let scalar = self.rule.ports[operand].size.scalar;
        let splat = self.facts.splat(self.body, self.operands()[operand]);
        scalar.is_some_and(|scalar| splat == Some(combiner.neutral(scalar)))
    }

    /// Declares a set of operands in which the op is [linear](Linear).
    pub fn linear(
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
    pub fn work(&mut self, effort: Effort, per_point: u32) -> &mut Self {
        (self.rule.effort, self.rule.work_per_point) = (effort, per_point);
        self
    }

    /// Says which tilings the op can compute in.
    pub fn tilings(&mut self, tilings: Tilings) -> &mut Self {
        self.rule.tilings = tilings;
        self
    }

    /// Sizes the factors, and fixes those that no layout could describe.
    #[inline]
    pub(crate) fn finish(mut self) -> Rule {
        let Rule { factors, ports, is_plain, .. } = &mut self.rule;
        let factors = &mut factors[..];
        *is_plain = true;
        for port in ports.iter() {
            let dims = &port.dims[..];
            for (dim, (access, &size)) in dims.iter().zip(&port.size.shape[..]).enumerate() {
                let Some(factor) = access.factor() else { continue };
                let info = &mut factors[factor.index()];
                let is_digit = |access: &Access| matches!(access, Access::Digit { .. });
                let is_diagonal = |other: &Access| {
                    other.factor() == Some(factor) && !(is_digit(other) && is_digit(access))
                };
                let mut fixed = size == 0 || dims[..dim].iter().any(is_diagonal);
                if !matches!(access, Access::Factor(_)) {
                    *is_plain = false;
                } else if info.size == UNSIZED {
                    info.size = size;
                } else if info.size != size {
                    *is_plain = false;
                    if info.size != DYNAMIC {
                        fixed |= size != DYNAMIC;
                        info.size = size;
                    }
                }
                if fixed {
                    info.kind = FactorKind::Fixed;
                }
            }
        }
        for info in factors.iter_mut().filter(|info| matches!(info.size, UNSIZED | 0)) {
            (info.kind, info.size) = (FactorKind::Fixed, 1);
        }
        if factors.len() > usize::from(u8::MAX) {
            return self.rule.without_factors();
        }
        self.rule.key = Key::of(&self.rule);
        self.rule
    }

    /// The rule of an op that has none.
    pub(crate) fn fallback(self) -> Rule {
        self.rule.without_factors()
    }
}

impl Port {
    #[inline(always)]
    fn whole(body: &Body, ty: TypeId) -> Port {
        let size = TensorSize::of(body.table(), ty);
        let role = if body.table().tensor(ty).is_some() { Role::Data } else { Role::Scalar };
        let dims = match size.shape.len() {
            rank @ ..=4 => SmallVec::from_buf_and_len([Access::Whole; 4], rank),
            rank => SmallVec::from_elem(Access::Whole, rank),
        };
        Port { dims, size, role, combiner: None }
    }
}

impl Rule {
    /// The rule of a value that passes unchanged from each of `operands` ports to each of `results`.
    pub(crate) fn identity(size: &TensorSize, operands: usize, results: usize) -> Rule {
        let factor = |&size: &i64| {
            let kind = if size == 0 { FactorKind::Fixed } else { FactorKind::Parallel };
            FactorInfo { size, kind, exact: false, contiguous: false }
        };
        let dims = (0..size.shape.len()).map(|dim| Access::Factor(Factor::new(dim))).collect();
        let port = Port { size: size.clone(), dims, role: Role::Data, combiner: None };
        let every_operand = 1u32.checked_shl(operands as u32).map(|bit| bit - 1);
        Rule {
            factors: size.shape.iter().map(factor).collect(),
            ports: vec![port; operands + results],
            operand_count: operands,
            linear: every_operand
                .map(|operands| Linear { operands, combiner: None })
                .into_iter()
                .collect(),
            tilings: Tilings::Any,
            is_plain: true,
            ..Rule::default()
        }
        .with_key()
    }

    fn without_factors(mut self) -> Rule {
        for port in &mut self.ports {
            port.dims.fill(Access::Whole);
            port.combiner = None;
            if port.role != Role::Scalar {
                port.role = Role::Data;
            }
        }
        Rule {
            ports: self.ports,
            operand_count: self.operand_count,
            effort: Effort::Unknown,
            ..Rule::default()
        }
        .with_key()
    }

    fn with_key(self) -> Rule {
        Rule { key: Key::of(&self), ..self }
    }
}
