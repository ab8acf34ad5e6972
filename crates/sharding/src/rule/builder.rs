//! Declaring a rule.

use shardwright_ir::{Body, DYNAMIC, OpId, TypeId, ValueId};
use smallvec::SmallVec;

use super::{
    Access, Effort, Factor, FactorInfo, FactorKind, Form, Linear, Port, Role, Rule, Sizes, Tilings,
};
use crate::Capture;
use crate::{Combiner, Facts, Scales, TensorSize};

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
    form: Form,
    /// The size of each factor.
    sizes: Sizes,
}

/// The size of a factor that no dimension has given one yet.
const UNSIZED: i64 = -1;

impl<'a> RuleBuilder<'a> {
    pub(crate) fn new(body: &'a Body, facts: &'a Facts, op: OpId, captures: &'a [Capture]) -> Self {
        let operand_count = body.operands(op).len() + captures.len();
        let form = Form { operand_count, ..Form::default() };
        let mut rule = RuleBuilder { body, facts, op, captures, form, sizes: Sizes::new() };
        let ports = 0..operand_count + body.results(op).len();
        rule.form.ports = ports.map(|port| Port::whole(body, body.ty(rule.value(port)))).collect();
        rule
    }

    #[inline]
    fn value(&self, port: usize) -> ValueId {
        let operands = self.operands();
        match port.checked_sub(self.form.operand_count) {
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
        self.body.shape(self.value(port))
    }

    /// The global shape of the first result.
    pub(crate) fn result_shape(&self) -> &'a [i64] {
        self.body.shape(self.body.result(self.op))
    }

    /// `combiner` as collectives compute it on the elements of `result`, if they can.
    pub(crate) fn combiner(&self, result: usize, combiner: Combiner) -> Option<Combiner> {
        combiner.on(self.form.ports[self.form.operand_count + result].scalar?)
    }

    /// Whether the elements at `port` are floats.
    pub(crate) fn is_float(&self, port: usize) -> bool {
        self.form.ports[port].scalar.is_some_and(|scalar| scalar.is_float())
    }

    /// Whether some dimension of `port` is the index of `factor`.
    pub(crate) fn follows(&self, port: usize, factor: Factor) -> bool {
        self.form.ports[port].dims.contains(&Access::Factor(factor))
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
        self.form.factors.iter_mut().for_each(|factor| factor.exact = true);
        self
    }

    /// A new factor. It takes its size from the dimensions that are [`Access::Factor`] of it.
    pub(crate) fn factor(&mut self, kind: FactorKind) -> Factor {
        self.sized_factor(kind, UNSIZED)
    }

    /// A new factor of this size.
    pub(crate) fn sized_factor(&mut self, kind: FactorKind, size: i64) -> Factor {
        self.sizes.push(size);
        self.form.factors.push(FactorInfo { kind, exact: false, contiguous: false });
        Factor::new(self.form.factors.len() - 1)
    }

    /// `N` new parallel factors.
    pub(crate) fn parallel<const N: usize>(&mut self) -> [Factor; N] {
        std::array::from_fn(|_| self.factor(FactorKind::Parallel))
    }

    /// A new reduction factor. [`RuleBuilder::combine`] says how each result combines over it.
    pub(crate) fn reduction(&mut self) -> Factor {
        self.factor(FactorKind::Reduction)
    }

    /// A factor's description, to restrict how it is split.
    pub(crate) fn info(&mut self, factor: Factor) -> &mut FactorInfo {
        &mut self.form.factors[factor.index()]
    }

    /// Says how each dimension of an operand or a capture is indexed.
    pub(crate) fn operand<A: Into<Access>>(
        &mut self,
        port: usize,
        dims: impl IntoIterator<Item = A>,
    ) -> &mut Self {
        let port = &mut self.form.ports[port];
        port.dims.iter_mut().zip(dims).for_each(|(slot, access)| *slot = access.into());
        self
    }

    /// Says that every device needs all of one dimension of a port.
    pub(crate) fn keep_whole(&mut self, port: usize, dim: usize) -> &mut Self {
        self.form.ports[port].dims[dim] = Access::Whole;
        self
    }

    /// Says how each dimension of a result is indexed. No result is a window.
    pub(crate) fn result<A: Into<Access>>(
        &mut self,
        result: usize,
        dims: impl IntoIterator<Item = A>,
    ) -> &mut Self {
        self.operand(self.form.operand_count + result, dims)
    }

    /// Says what the op does with a tensor operand or a capture, if it does not simply read it.
    pub(crate) fn role(&mut self, port: usize, role: Role) -> &mut Self {
        if self.form.ports[port].role != Role::Scalar {
            self.form.ports[port].role = role;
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
        self.form.ports[self.form.operand_count + result].combiner = Some(combiner);
        // An accumulator that may be counted on every device needs nothing done to it.
        if let Some(operand) = accumulator.filter(|&operand| !self.is_neutral(operand, combiner)) {
            self.role(operand, Role::Accumulator).form.ports[operand].combiner = Some(combiner);
        }
        self
    }

    /// Whether `operand` is known to give the same result however often `combiner` meets it.
    pub(crate) fn is_neutral(&self, operand: usize, combiner: Combiner) -> bool {
        let scalar = self.form.ports[operand].scalar;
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
                .filter(|_| self.form.ports[operand].role != Role::Scalar)
        };
        if let Some(operands @ 1..) =
            operands.into_iter().try_fold(0, |set, operand| Some(set | bit(operand)?))
        {
            self.form.linear.push(Linear { operands, combiner });
        }
        self
    }

    /// Says how much work the op is.
    pub(crate) fn work(&mut self, effort: Effort, per_point: u32) -> &mut Self {
        (self.form.effort, self.form.work_per_point) = (effort, per_point);
        self
    }

    /// Says which tilings the op can compute in.
    pub(crate) fn tilings(&mut self, tilings: Tilings) -> &mut Self {
        self.form.tilings = tilings;
        self
    }

    /// Sizes the factors, and fixes those that no layout could describe.
    pub(crate) fn finish(mut self) -> Rule {
        if self.sizes.len() > usize::from(u8::MAX) {
            return self.fallback();
        }
        for port in
            (0..self.form.ports.len()).filter(|&port| self.form.ports[port].scalar.is_none())
        {
            let Some(scales) = Scales::of(self.body.table(), self.body.ty(self.value(port))) else {
                continue;
            };
            for (dim, access) in self.form.ports[port].dims.iter().enumerate() {
                if let Some(factor) = access.factor().filter(|_| scales.run_along(dim)) {
                    self.form.factors[factor.index()].kind = FactorKind::Fixed;
                }
            }
        }
        let shapes = self.shapes();
        let Form { factors, ports, is_plain, .. } = &mut self.form;
        let (factors, sizes) = (&mut factors[..], &mut self.sizes[..]);
        *is_plain = true;
        for (port, &shape) in ports.iter().zip(&shapes) {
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
        Rule::new(self.form, self.sizes, shapes)
    }

    /// The rule of an op that has none.
    pub(crate) fn fallback(self) -> Rule {
        let whole = Self::new(self.body, self.facts, self.op, self.captures);
        Rule::new(Form { effort: Effort::Unknown, ..whole.form }, Sizes::new(), self.shapes())
    }

    fn shapes(&self) -> SmallVec<[&'a [i64]; 6]> {
        let mut shapes = SmallVec::new();
        (0..self.form.ports.len()).for_each(|port| shapes.push(self.shape(port)));
        shapes
    }
}

impl Port {
    #[inline(always)]
    fn whole(body: &Body, ty: TypeId) -> Port {
        let rank = body.table().tensor(ty).map(|tensor| tensor.shape.len());
        let dims = match rank.unwrap_or(0) {
            rank @ ..=4 => SmallVec::from_buf_and_len([Access::Whole; 4], rank),
            rank => SmallVec::from_elem(Access::Whole, rank),
        };
        let role = if rank.is_some() { Role::Data } else { Role::Scalar };
        Port {
            scalar: body.table().scalar(ty),
            dims,
            role,
            combiner: None,
            first_size: 0,
            alike: None,
        }
    }
}

impl Rule {
    /// The rule of a value that passes unchanged from each of `operands` ports to each of `results`.
    pub(crate) fn identity(size: &TensorSize, operands: usize, results: usize) -> Rule {
        let TensorSize { ref shape, scalar } = *size;
        let factor = |&size: &i64| {
            let kind = if size == 0 { FactorKind::Fixed } else { FactorKind::Parallel };
            FactorInfo { kind, exact: false, contiguous: false }
        };
        let dims = (0..shape.len()).map(|dim| Access::Factor(Factor::new(dim))).collect();
        let port =
            Port { scalar, dims, role: Role::Data, combiner: None, first_size: 0, alike: None };
        let every_operand = 1u32.checked_shl(operands as u32).map(|bit| bit - 1);
        let form = Form {
            factors: shape.iter().map(factor).collect(),
            ports: vec![port; operands + results],
            operand_count: operands,
            linear: every_operand
                .map(|operands| Linear { operands, combiner: None })
                .into_iter()
                .collect(),
            tilings: Tilings::Any,
            is_plain: true,
            ..Form::default()
        };
        Rule::new(form, Sizes::from_slice(shape), std::iter::repeat(&shape[..]))
    }
}
