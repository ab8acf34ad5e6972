//! The rule of a structured op, from its loops, indexing maps and combiners.

use shardwright_ir::structured::{inputs_and_inits, loops};
use shardwright_ir::{AffineExpr, DYNAMIC, Family, IteratorKind, OpKind};
use shardwright_sharding::{Access, Combiner, Effort, Factor, FactorKind, Role, Tilings};
use smallvec::SmallVec;

use super::dataflow::Dataflow;
use super::nest::{Nest, pooled_by};
use super::selection::Selection;
use super::{lookups, routed, running};
use crate::arith::scalar_function;
use crate::builder::RuleBuilder;
use crate::traits::BodyTraits;

pub(super) fn describe(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let (inputs, inits) = inputs_and_inits(body, op);
    (body.results(op).len() == inits.len() && !inits.is_empty()).then_some(())?;
    // A buffer cannot be split.
    inputs
        .iter()
        .all(|&input| body.tensor(input).is_some() || body.table().rank(body.ty(input)).is_none())
        .then_some(())?;
    let loops = loops(body, op)?;
    let nest = Nest { sizes: loops.sizes(body, op), loops, first_init: inputs.len() };
    nest.index_operands(rule);
    if body.regions(op).is_empty() {
        return nest.without_region(rule);
    }
    nest.with_region(rule, &Dataflow::of(body, rule.facts, op)?)
}

impl Nest<'_> {
    /// Makes a factor of each loop, and says how they index the operands and results.
    fn index_operands(&self, rule: &mut RuleBuilder) {
        let inits = &self.loops.maps[self.first_init..];
        for (position, &iterator) in self.loops.iterators.iter().enumerate() {
            let writes = inits
                .iter()
                .filter(|map| map.results.contains(&AffineExpr::Dim(position as u32)))
                .count();
            rule.factor(match iterator {
                IteratorKind::Parallel if writes == inits.len() => FactorKind::Parallel,
                IteratorKind::Reduction if writes == 0 => FactorKind::Reduction,
                _ => FactorKind::Fixed,
            });
        }
        let mut accesses = SmallVec::<[Access; 5]>::new();
        for (port, map) in self.loops.maps.iter().enumerate() {
            accesses.clear();
            for index in &map.results {
                accesses.push(self.access(rule, index, port < self.first_init));
            }
            if let Some(result) = port.checked_sub(self.first_init) {
                rule.result(result, accesses.iter().copied());
            }
            rule.operand(port, accesses.iter().copied());
        }
    }

    fn access(&self, rule: &mut RuleBuilder, index: &AffineExpr, is_input: bool) -> Access {
        if let AffineExpr::Dim(position) = *index {
            return Factor::new(position as usize).into();
        }
        let window = self.window(index).filter(|_| is_input);
        for_each_loop(index, &mut |factor| {
            if window.and_then(Access::factor) != Some(factor) {
                rule.info(factor).kind = FactorKind::Fixed;
            }
        });
        window.unwrap_or(Access::Whole)
    }

    /// The longest loop of `index` moves a window, which the other loops span. That is a reduction only
    /// if it is much the longest, as in the gradient of a convolution's filter.
    fn window(&self, index: &AffineExpr) -> Option<Access> {
        let linear = index.linear()?;
        let weight = |term: &&(u32, i64)| match self.sizes[term.0 as usize] {
            size if self.loops.iterators[term.0 as usize] == IteratorKind::Parallel => {
                (size.saturating_mul(2).saturating_add(2), true)
            }
            size => (size, false),
        };
        let &(position, stride) = linear.terms.iter().max_by_key(weight)?;
        let (mut offset, mut extent) = (linear.constant, 1i64);
        for &(other, dilation) in linear.terms.iter().filter(|term| term.0 != position) {
            let size = Some(self.sizes[other as usize]).filter(|&size| size != DYNAMIC)?;
            let reach = (size - 1).max(0).checked_mul(dilation)?;
            (offset, extent) =
                (offset.checked_add(reach.min(0))?, extent.checked_add(reach.checked_abs()?)?);
        }
        Some(Access::Window { factor: Factor::new(position as usize), stride, offset, extent })
    }

    /// Whether each index is one loop or a constant, so that there is no window.
    fn is_pointwise(&self) -> bool {
        let mut indices = self.loops.maps.iter().flat_map(|map| &map.results);
        indices.all(|index| matches!(index, AffineExpr::Dim(_) | AffineExpr::Constant(_)))
    }

    fn fix_reductions(&self, rule: &mut RuleBuilder, except: usize) {
        self.reductions()
            .skip(except)
            .for_each(|factor| rule.info(factor).kind = FactorKind::Fixed);
    }

    /// Whether every element of the init at `port` is written.
    fn overwrites(&self, rule: &RuleBuilder, port: usize) -> bool {
        let (indices, shape) =
            (&self.loops.maps[port].results, rule.body.shape(rule.operands()[port]));
        let covers = |(dim, index): (usize, &AffineExpr)| match index {
            AffineExpr::Dim(_) => !indices[..dim].contains(index),
            _ => shape[dim] == 1,
        };
        let always_runs = |position: usize| {
            self.sizes[position] > 0 || indices.contains(&AffineExpr::Dim(position as u32))
        };
        indices.iter().enumerate().all(covers) && (0..self.sizes.len()).all(always_runs)
    }

    fn without_region(&self, rule: &mut RuleBuilder) -> Option<()> {
        let (body, kind, init) = (rule.body, rule.body.kind(rule.op), self.first_init);
        if kind.family() != Family::NamedLoops || kind == OpKind::LinalgFill {
            if self.overwrites(rule, init) {
                rule.role(init, Role::Destination);
            }
            scalar_function(rule);
            if kind == OpKind::LinalgFill {
                rule.work(Effort::Light, 0);
            }
            return Some(());
        }
        if kind.name().starts_with("linalg.pooling") {
            self.pool(rule);
            return Some(());
        }
        rule.work(Effort::Contraction, 2);
        if rule.combiner(0, Combiner::Sum) != Some(Combiner::Sum) {
            self.fix_reductions(rule, 0);
            return Some(());
        }
        rule.combine(0, Combiner::Sum, Some(init));
        if self.is_pointwise() {
            routed::describe(rule.takes_pieces());
        }
        let element = |port: usize| body.table().element(body.ty(rule.operands()[port]));
        let keeps_types = element(0) == element(init) && element(1) == element(init);
        let is_float = rule.is_float(init);
        // Zeros in the padding drop out only without zero points, and where they meet no infinity.
        let is_plain = init == 2 && (0..2).all(|port| body.table().scalar(element(port)).is_some());
        for factor in self.reductions() {
            let is_masked = |port: usize| rule.is_float(port) && rule.follows(port, factor);
            rule.info(factor).exact |= !is_plain || is_float && !(0..2).all(is_masked);
        }
        if is_plain && keeps_types && !is_float {
            let counted = (!rule.is_neutral(init, Combiner::Sum)).then_some(init);
            for input in 0..2 {
                rule.linear(Some(Combiner::Sum), counted.into_iter().chain([input]));
            }
        }
        Some(())
    }

    /// Operand 1 only gives the window its size, so no padding in it could be masked.
    fn pool(&self, rule: &mut RuleBuilder) {
        let body = rule.body;
        let scalar = |port: usize| body.table().scalar(body.ty(body.operands(rule.op)[port]));
        let own = scalar(0).filter(|_| scalar(0) == scalar(2));
        match own.and_then(|scalar| pooled_by(body.kind(rule.op), scalar)) {
            Some(combiner) => {
                rule.combine(0, combiner, Some(self.first_init));
                self.reductions().for_each(|factor| rule.info(factor).exact = true);
                running::describe(rule, self);
            }
            None => self.fix_reductions(rule, 0),
        }
        rule.work(Effort::Light, 1);
    }

    fn with_region(&self, rule: &mut RuleBuilder, dataflow: &Dataflow) -> Option<()> {
        let traits = BodyTraits::of(rule.body, rule.op);
        (!traits.has_effect).then_some(())?;
        let ports = self.first_init..self.loops.maps.len();
        let reduces = self.reductions().next().is_some();
        for port in ports.clone() {
            if !dataflow.reads(port) && self.overwrites(rule, port) {
                rule.role(port, Role::Destination);
            }
        }
        let effort = if reduces && self.first_init > 1 && traits.flops > 1 {
            Effort::Contraction
        } else {
            Effort::Light
        };
        let only_moves = dataflow.copied_operand().is_some() || self.first_init == 0;
        rule.work(effort, traits.flops.max((!only_moves).into()));
        let combines = reduces && self.combine(rule, dataflow);
        let is_assigned =
            !reduces && !dataflow.reads(self.first_init) && self.overwrites(rule, self.first_init);
        let sum = rule.combiner(0, Combiner::Sum).filter(|_| is_assigned);
        if !rule.captures.is_empty()
            && lookups::describe(rule, self, ports.len() == 1 && (combines || sum.is_some()))
        {
            sum.inspect(|&sum| _ = rule.combine(0, sum, None).work(Effort::Light, traits.flops));
        }
        if ports.len() == 1 {
            self.linearity(rule, dataflow);
        }
        if self.is_pointwise() && !traits.uses_index && rule.captures.is_empty() {
            rule.takes_pieces();
            if combines && effort == Effort::Contraction && !traits.can_trap {
                routed::describe(rule);
            }
        } else if self.is_pointwise() && !reduces && rule.has_listed() {
            rule.tilings(Tilings::Windows);
        } else if combines {
            running::describe(rule, self);
        }
        if self.is_pointwise()
            && !reduces
            && !traits.uses_index
            && !traits.can_trap
            && rule.captures.is_empty()
        {
            rule.tilings(Tilings::Any);
        }
        Some(())
    }

    /// Returns whether every result has a combiner.
    fn combine(&self, rule: &mut RuleBuilder, dataflow: &Dataflow) -> bool {
        let results = 0..self.loops.maps.len() - self.first_init;
        let plain: SmallVec<[Option<Combiner>; 2]> =
            results.map(|result| rule.combiner(result, dataflow.combiner(result)?)).collect();
        let all_plain = plain.iter().all(Option::is_some);
        let inits = &self.loops.maps[self.first_init..];
        let is_selection = || {
            inits.iter().all(|map| *map == inits[0])
                && Selection::of(rule.body, rule.facts, rule.op).is_some()
        };
        if dataflow.asserts_on_accumulator() || !all_plain && !is_selection() {
            self.fix_reductions(rule, 0);
            return false;
        }
        if !all_plain {
            // Candidates are compared in the order of their devices, which must be that of the loops.
            self.fix_reductions(rule, 1);
            self.reductions().for_each(|factor| rule.info(factor).contiguous = true);
        }
        for (result, combiner) in plain.into_iter().enumerate() {
            if let Some(combiner) = combiner {
                rule.combine(result, combiner, all_plain.then_some(self.first_init + result));
            }
        }
        all_plain
    }

    fn linearity(&self, rule: &mut RuleBuilder, dataflow: &Dataflow) {
        let init = self.first_init;
        let reduces = self.reductions().next().is_some();
        let is_assigned = !reduces
            && self.overwrites(rule, init)
            && (0..self.sizes.len())
                .all(|position| rule.info(Factor::new(position)).kind == FactorKind::Parallel);
        let is_sum = reduces && dataflow.combiner(0) == Some(Combiner::Sum);
        if let Some(operand) = dataflow.copied_operand().filter(|_| is_assigned) {
            rule.linear(None, [operand]);
        } else if is_assigned || is_sum {
            // Zeros are as good on every device as on one.
            let ignored = if rule.is_neutral(init, Combiner::Sum) { 1 << init } else { 0 };
            for way in dataflow.sum_ways() {
                rule.linear(
                    Some(Combiner::Sum),
                    (0..32).filter(|operand| (way & !ignored) >> operand & 1 == 1),
                );
            }
            if let Some((combiner, operands)) = dataflow.pairwise().filter(|_| is_assigned) {
                rule.linear(Some(combiner), operands);
            }
        }
    }
}

fn for_each_loop(index: &AffineExpr, visit: &mut impl FnMut(Factor)) {
    match index {
        AffineExpr::Dim(position) => visit(Factor::new(*position as usize)),
        AffineExpr::Binary(_, sides) => sides.iter().for_each(|side| for_each_loop(side, visit)),
        AffineExpr::Symbol(_) | AffineExpr::Constant(_) => {}
    }
}
