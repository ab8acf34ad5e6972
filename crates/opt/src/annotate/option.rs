//! Options in terms of the axis numbers of a grid.
//!
//! They need no axis's size, so they also work for axes of size 1 and for axes that the grid lacks.

use shardwright_ir::shard::Sharding;
use shardwright_sharding::{Access, FactorKind, Port, Role, Rule};
use smallvec::SmallVec;

use super::Conventions;

/// The axes on each factor of a rule.
#[derive(Clone)]
pub(super) struct NumberedOption<'a> {
    rule: &'a Rule,
    grid: Option<&'a str>,
    axes: SmallVec<[&'a [i64]; 8]>,
}

impl<'a> NumberedOption<'a> {
    /// The option that agrees with all of the shardings. `None` if they conflict or say nothing.
    pub(super) fn agreeing(
        rule: &'a Rule,
        operands: &[Option<&'a Sharding>],
        results: &[Option<&'a Sharding>],
    ) -> Option<Self> {
        let mut option = NumberedOption {
            rule,
            grid: None,
            axes: SmallVec::from_elem(&[][..], rule.factors.len()),
        };
        // That a tensor of rank 0 is whole says nothing about the ops that use it.
        let operands =
            rule.operands().iter().zip(operands).filter(|entry| !entry.0.dims.is_empty());
        for (port, sharding) in rule.results().iter().zip(results).chain(operands) {
            let Some(sharding) = sharding else { continue };
            (**option.grid.get_or_insert(&sharding.grid) == *sharding.grid).then_some(())?;
            for (&access, axes) in port.dims.iter().zip(&sharding.split_axes) {
                if let Some(factor) = option.factor(access) {
                    option.assign(factor, axes)?;
                }
            }
        }
        let mut partials = results.iter().flatten().map(|sharding| &sharding.partial_axes);
        if let Some(axes) = partials.find(|axes| !axes.is_empty())
            && option.reduced_axes().next().is_none()
        {
            option.assign(
                rule.factors.iter().position(|factor| factor.kind == FactorKind::Reduction)?,
                axes,
            )?;
        }
        option.grid.is_some().then_some(option)
    }

    /// The sharding of `port`, if it takes one.
    pub(super) fn sharding(
        &self,
        port: &Port,
        is_result: bool,
        conventions: Conventions,
    ) -> Option<Sharding> {
        if matches!(port.role, Role::Scalar | Role::Shape) {
            return None;
        }
        let of_dim =
            |&access| self.factor(access).map_or(&[][..], |factor| self.axes[factor]).into();
        let mut split_axes: Vec<Box<[i64]>> = port.dims.iter().map(of_dim).collect();
        let fewest = usize::from(!conventions.bare_whole);
        split_axes.truncate(
            split_axes.iter().rposition(|axes| !axes.is_empty()).map_or(fewest, |last| last + 1),
        );
        let mut sharding = Sharding {
            grid: self.grid?.into(),
            split_axes: split_axes.into(),
            ..Sharding::default()
        };
        if let Some(kind) = port.combiner.and_then(|combiner| combiner.kind())
            && is_result
            && conventions.partial_results
        {
            (sharding.partial_axes, sharding.partial_kind) = (self.reduced_axes().collect(), kind);
        }
        Some(sharding)
    }

    /// The factor that is split when a dimension with this access is, if `split_axes` can say so.
    fn factor(&self, access: Access) -> Option<usize> {
        let (Access::Factor(factor) | Access::Digit { factor, major: true, .. }) = access else {
            return None;
        };
        let mut accesses = self.rule.ports.iter().flat_map(|port| &port.dims);
        let has_window = accesses
            .any(|other| matches!(other, Access::Window { .. }) && other.factor() == Some(factor));
        (!has_window && self.rule.factors[factor.index()].kind != FactorKind::Fixed)
            .then_some(factor.index())
    }

    fn assign(&mut self, factor: usize, axes: &'a [i64]) -> Option<()> {
        if self.axes[factor] != axes {
            let is_taken =
                self.axes.iter().any(|taken| axes.iter().any(|axis| taken.contains(axis)));
            (self.axes[factor].is_empty() && !is_taken).then_some(())?;
            self.axes[factor] = axes;
        }
        Some(())
    }

    fn reduced_axes(&self) -> impl Iterator<Item = i64> {
        let factors = self.rule.factors.iter().zip(&self.axes);
        factors
            .filter(|entry| entry.0.kind == FactorKind::Reduction)
            .flat_map(|entry| entry.1.iter().copied())
    }
}
