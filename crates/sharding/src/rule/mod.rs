//! An op as an einsum over factors, and the ways to split it.

mod form;
mod lift;
mod pieces;
mod project;
mod spans;

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use shardwright_ir::{Table, TypeId};
use smallvec::SmallVec;

pub use form::{Access, Effort, FactorInfo, FactorKind, Linear, Manual, Port, Role, Tilings};
pub use spans::Spans;

use crate::{Axis, Layout, Partial, Pieces, Splits, TensorSize, Tiling};

/// How far a rule's sizes are searched for a shape that they already hold.
const MOST_SEARCHED: usize = 24;

/// Everything that propagation knows about an op. It has no id of any body, so equal ops share one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    /// Indexed by [`Factor`].
    pub factors: SmallVec<[FactorInfo; 5]>,
    /// Each operand, then each use of an outer tensor in the op's regions, then each result.
    pub ports: Vec<Port>,
    /// How many ports are no results.
    pub operand_count: usize,
    /// The ways in which partial operands give partial results.
    pub linear: SmallVec<[Linear; 2]>,
    /// What kind of work it is.
    pub effort: Effort,
    /// Floating-point operations per point of the factors' index space.
    pub work_per_point: u32,
    /// Which tilings its factors can have.
    pub tilings: Tilings,
    /// Whether it ignores the positions along its plain factors, so that those can be in [`Pieces`].
    pub takes_pieces: bool,
    /// What its [listed](Access::Listed) accesses read.
    pub spans: Vec<Spans>,
    /// Whether each point is computed by only one of the devices over which a passing operand is partial.
    pub is_routed: bool,
    /// Whether each dimension is whole or a factor of its own size, so that splits carry over unchanged.
    pub is_plain: bool,
    /// The size of each factor. [`Rule::set_shapes`] adds each shape of a port that is not among them.
    pub sizes: SmallVec<[i64; 10]>,
    /// The border of a manual region, if it is one.
    pub manual: Option<Box<Manual>>,
    /// Whether the first operand must not be taken in larger shards than it is produced in.
    pub must_not_grow: bool,
    /// A hash of its sizes and accesses, from [`Rule::set_shapes`]. Few rules differ in nothing else.
    pub digest: u64,
}

impl Hash for Rule {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest);
    }
}

impl Rule {
    /// Completes a rule with the shape of each port.
    pub fn set_shapes<'a>(&mut self, shapes: impl IntoIterator<Item = &'a [i64]>) {
        for (port, shape) in self.ports.iter_mut().zip(shapes).filter(|pair| !pair.1.is_empty()) {
            let is_shape = |known: &[i64]| known.iter().zip(shape).all(|(a, b)| a == b);
            let known = self.sizes.windows(shape.len()).take(MOST_SEARCHED).position(is_shape);
            port.first_size = known.unwrap_or(self.sizes.len()) as u32;
            if known.is_none() {
                self.sizes.extend_from_slice(shape);
            }
        }
        self.find_alike_ports();
        let mut state = FxHasher::default();
        self.sizes.iter().for_each(|&size| state.write_i64(size));
        state.write_u32(self.work_per_point);
        for port in self.ports.iter().filter(|port| port.alike.is_none()) {
            for access in &port.dims {
                match access {
                    Access::Factor(factor) => factor.hash(&mut state),
                    other => other.hash(&mut state),
                }
            }
        }
        self.digest = state.finish();
    }

    fn with_shapes<'a>(mut self, shapes: impl IntoIterator<Item = &'a [i64]>) -> Rule {
        self.set_shapes(shapes);
        self
    }

    /// The rule of a value that passes unchanged from each of `operands` ports to each of `results`.
    pub fn identity(table: &Table, ty: TypeId, operands: usize, results: usize) -> Rule {
        let shape = &TensorSize::of(table, ty).shape;
        let factor = |&size: &i64| {
            FactorInfo::new(if size == 0 { FactorKind::Fixed } else { FactorKind::Parallel })
        };
        let dims = (0..shape.len()).map(|dim| Access::Factor(Factor::new(dim))).collect();
        let port = Port { dims, ..Port::whole(table, ty) };
        let every_operand = 1u32.checked_shl(operands as u32).map(|bit| bit - 1);
        let rule = Rule {
            factors: shape.iter().map(factor).collect(),
            ports: vec![port; operands + results],
            operand_count: operands,
            linear: every_operand
                .map(|operands| Linear { operands, combiner: None })
                .into_iter()
                .collect(),
            tilings: Tilings::Any,
            is_plain: true,
            sizes: SmallVec::from_slice(shape),
            ..Rule::default()
        };
        rule.with_shapes(std::iter::repeat(&shape[..]))
    }

    /// The rule of elementwise work over factors of these `sizes`. Each of `ports` is a result, given by how
    /// it is indexed and its shape.
    pub fn index_space<'a>(
        sizes: &[i64],
        ports: impl Iterator<Item = (&'a [Access], &'a [i64])> + Clone,
    ) -> Rule {
        let port = |(dims, _): (&[Access], _)| Port {
            scalar: None,
            element_bytes: 1,
            dims: dims.into(),
            role: Role::Data,
            combiner: None,
            first_size: 0,
            alike: None,
        };
        let rule = Rule {
            factors: sizes.iter().map(|_| FactorInfo::new(FactorKind::Parallel)).collect(),
            ports: ports.clone().map(port).collect(),
            work_per_point: 1,
            is_plain: true,
            sizes: sizes.into(),
            ..Rule::default()
        };
        rule.with_shapes(ports.map(|port| port.1))
    }

    /// The rule of a value that crosses the border of a manual region, with its `types` before and after.
    pub fn manual(table: &Table, types: [TypeId; 2], manual: Manual) -> Rule {
        let inside = Rule::identity(table, types[1 - manual.port], 1, 1);
        let shapes = types.map(|ty| TensorSize::of(table, ty).shape);
        let mut rule = inside.with_shapes(shapes.iter().map(|shape| &shape[..]));
        rule.factors.iter_mut().for_each(|factor| factor.exact = true);
        rule.ports[1].alike = None;
        Rule {
            linear: SmallVec::new(),
            tilings: Tilings::None,
            manual: Some(Box::new(manual)),
            ..rule
        }
    }

    /// The ports that are no results.
    #[inline]
    pub fn operands(&self) -> &[Port] {
        &self.ports[..self.operand_count]
    }

    /// The ports that are results.
    #[inline]
    pub fn results(&self) -> &[Port] {
        &self.ports[self.operand_count..]
    }

    /// The axes along which it deals out its points under `option`, if it [is routed](Rule::is_routed) there.
    #[inline]
    pub fn routing_axes<'a>(&self, option: &'a ShardingOption) -> Option<&'a [Axis]> {
        option.passing.as_ref().filter(|_| self.is_routed).map(|passing| passing.partial.axes())
    }

    /// The axes that `option` puts on reduction factors.
    pub fn reduced_axes(&self, option: &ShardingOption) -> impl Iterator<Item = Axis> + Clone {
        let reduces = |factor: Factor| self.factors[factor.index()].kind == FactorKind::Reduction;
        option.splits.iter().filter(move |split| reduces(split.place)).map(|split| split.axis)
    }

    /// The first dimension of `port` that runs along a reduction, as that of a softmax's result does.
    pub fn spanned_dim(&self, port: &Port) -> Option<usize> {
        let reduces = |factor: Factor| self.factors[factor.index()].kind == FactorKind::Reduction;
        port.dims.iter().position(|access| access.factor().is_some_and(reduces))
    }

    /// Whether it is cheap enough to be computed once for each layout that its users want.
    #[inline]
    pub(crate) fn can_be_remade(&self) -> bool {
        self.effort == Effort::Light
            && self.results().len() == 1
            && self.results()[0].role == Role::Data
            && self.factors.iter().all(|factor| factor.kind != FactorKind::Reduction)
    }

    fn find_alike_ports(&mut self) {
        const MOST_COMPARED: usize = 4;
        for index in 1..self.ports.len() {
            let port = &self.ports[index];
            let is_alike = |other: &Port| {
                (self.is_plain || other.first_size == port.first_size) && other.dims == port.dims
            };
            let earlier = self.ports[..index.min(MOST_COMPARED)].iter().position(is_alike);
            self.ports[index].alike = earlier.map(|earlier| earlier as u8);
        }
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
        layout.shard_bytes(self.shape(port), port.element_bytes)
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

    /// Its pieces, if it has any.
    #[inline]
    pub fn pieces(&self) -> Option<Pieces<Factor>> {
        Pieces::of(&self.splits, &self.tilings)
    }

    /// The tiling of `factor`, if it has one.
    pub fn tiling(&self, factor: Factor) -> Option<&Tiling> {
        self.tilings.iter().find(|entry| entry.0 == factor).map(|entry| &entry.1)
    }
}
