//! An op as an einsum over factors, and the ways to split it.

mod builder;
mod form;
mod lift;
mod project;

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use smallvec::SmallVec;

pub(crate) use builder::RuleBuilder;
pub use form::{Access, Effort, FactorInfo, FactorKind, Form, Linear, Port, Role, Tilings};

use crate::{Axis, Layout, Partial, Splits, TensorSize, Tiling};

/// How far a rule's sizes are searched for a shape that they already hold.
const MOST_SEARCHED: usize = 24;

type Sizes = SmallVec<[i64; 10]>;

/// Everything that propagation knows about an op: a [`Form`] and sizes. It has no id of any body, so
/// equal ops share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    form: Form,
    /// Those of the factors, and then each shape of a port that is not among them yet.
    sizes: Sizes,
}

impl Rule {
    /// `sizes` are those of the factors, and `shapes` those of the ports.
    fn new<'a>(
        mut form: Form,
        mut sizes: Sizes,
        shapes: impl IntoIterator<Item = &'a [i64]>,
    ) -> Rule {
        for (port, shape) in form.ports.iter_mut().zip(shapes).filter(|pair| !pair.1.is_empty()) {
            let is_shape = |known: &[i64]| known.iter().zip(shape).all(|(a, b)| a == b);
            let known = sizes.windows(shape.len()).take(MOST_SEARCHED).position(is_shape);
            port.first_size = known.unwrap_or(sizes.len()) as u32;
            if known.is_none() {
                shape.iter().for_each(|&size| sizes.push(size));
            }
        }
        form.find_alike_ports();
        Rule { form, sizes }
    }

    /// The size of `factor`, or [`DYNAMIC`](shardwright_ir::DYNAMIC).
    #[inline]
    pub fn size(&self, factor: Factor) -> i64 {
        self.sizes[factor.index()]
    }

    /// The global shape of `port`, one of its own; empty for a value that is no ranked tensor.
    #[inline]
    pub fn shape(&self, port: &Port) -> &[i64] {
        &self.sizes[port.first_size as usize..][..port.dims.len()]
    }

    /// The number of bytes that one device holds of `port` in `layout`.
    #[inline]
    pub fn shard_bytes(&self, port: &Port, layout: &Layout) -> f64 {
        layout.shard_bytes(self.shape(port), port.scalar)
    }

    /// The floating-point operations of one device under `option`.
    #[inline]
    pub fn work(&self, option: &ShardingOption) -> f64 {
        let sizes = self.sizes[..self.factors.len()].iter();
        let points: f64 = sizes.map(|&size| TensorSize::nominal(size)).product();
        points * f64::from(self.work_per_point) / Axis::group_size(option.splits.axes()) as f64
    }
}

impl Deref for Rule {
    type Target = Form;

    #[inline]
    fn deref(&self) -> &Form {
        &self.form
    }
}

/// One index range of an op: a loop, or the flattened dimensions of a reshape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Factor(u8);

impl Factor {
    /// Factor number `index` of its rule.
    #[inline]
    pub fn new(index: usize) -> Factor {
        Factor(index as u8)
    }

    /// Its number.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// One way to split an op. The default computes all of it on every device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShardingOption {
    /// The axes on its factors.
    pub splits: Splits<Factor>,
    /// The unfinished reduction that flows through it.
    pub passing: Option<Passing>,
    /// The tilings of its factors.
    pub tilings: Vec<(Factor, Tiling)>,
}

/// Few options have more than splits, so nothing else is hashed unless it is there.
impl Hash for ShardingOption {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.splits.hash(state);
        if self.passing.is_some() || !self.tilings.is_empty() {
            (&self.passing, &self.tilings).hash(state);
        }
    }
}

/// An unfinished reduction that flows through an op.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Passing {
    /// The reduction.
    pub partial: Partial,
    /// The operands that carry it.
    pub way: Linear,
}

impl ShardingOption {
    /// Whether it is the default.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.splits.is_empty() && self.passing.is_none() && self.tilings.is_empty()
    }

    /// Every axis that it uses.
    pub fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        self.splits
            .axes()
            .chain(self.passing.iter().flat_map(|passing| passing.partial.axes()).copied())
    }

    /// The tiling of `factor`, if it has one.
    pub fn tiling(&self, factor: Factor) -> Option<&Tiling> {
        self.tilings.iter().find(|entry| entry.0 == factor).map(|entry| &entry.1)
    }
}
