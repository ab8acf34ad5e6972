//! The attributes of Shardy's dialect, as they are written.

use std::fmt;
use std::sync::Arc;

use crate::keywords::keywords;

/// `<["x"=2, "y"=4], device_ids=[..]>`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mesh {
    /// The name and the size of each axis, the most significant first.
    pub axes: Vec<(Box<str>, i64)>,
    /// The device at each place, in row-major order. Empty if they count up from 0.
    pub device_ids: Vec<i64>,
}

impl Mesh {
    /// The number of places.
    pub fn device_count(&self) -> i64 {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.1))
    }

    /// Whether it has no axis and names one device, which alone holds what is on it.
    pub fn is_maximal(&self) -> bool {
        self.axes.is_empty() && !self.device_ids.is_empty()
    }

    /// The stride and the size of `axis`: place `p` has the coordinate `p / stride % size` on it. `None` if
    /// the mesh has no such axis, or that has no such part.
    pub fn stride_and_size(&self, axis: &AxisRef) -> Option<(i64, i64)> {
        let position = self.axes.iter().position(|own| own.0 == axis.name)?;
        let (whole, minor) = (self.axes[position].1, &self.axes[position + 1..]);
        let SubAxis { pre_size, size } = axis.part.unwrap_or(SubAxis { pre_size: 1, size: whole });
        let major = pre_size.checked_mul(size).filter(|&major| major > 0 && whole % major == 0)?;
        Some((minor.iter().fold(whole / major, |stride, axis| stride.saturating_mul(axis.1)), size))
    }

    /// The groups of devices that differ only on `axes`, each in row-major order of those.
    pub fn groups(&self, axes: &[AxisRef]) -> Option<Vec<Vec<i64>>> {
        let digits =
            axes.iter().map(|axis| self.stride_and_size(axis)).collect::<Option<Vec<_>>>()?;
        let offsets = digits.iter().fold(vec![0], |offsets, &(stride, size)| {
            offsets
                .iter()
                .flat_map(|offset| (0..size).map(move |at| offset + at * stride))
                .collect()
        });
        let is_first = |place: &i64| digits.iter().all(|(stride, size)| place / stride % size == 0);
        let device = |place: i64| self.device_ids.get(place as usize).copied().unwrap_or(place);
        let group = |first| offsets.iter().map(|offset| device(first + offset)).collect();
        Some((0..self.device_count()).filter(is_first).map(group).collect())
    }
}

/// The mesh of a sharding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MeshRef {
    /// `@name`: that of an `sdy.mesh` op.
    Symbol(Box<str>),
    /// `mesh<..>`.
    Inline(Arc<Mesh>),
}

/// `"x"`, or the part `"x":(2)4` of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AxisRef {
    /// The axis of the mesh.
    pub name: Box<str>,
    /// The part, unless it is the whole axis.
    pub part: Option<SubAxis>,
}

/// In a message.
impl fmt::Display for AxisRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.name)?;
        self.part.map_or(Ok(()), |SubAxis { pre_size, size }| write!(f, ":({pre_size}){size}"))
    }
}

/// The middle factor of an axis that is viewed as `pre_size` x `size` x the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SubAxis {
    /// The product of the more significant parts.
    pub pre_size: i64,
    /// Its own size.
    pub size: i64,
}

/// `{"x", "y", ?}p1`. The default is `{}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DimensionSharding {
    /// The axes that split the dimension, the most significant first.
    pub axes: Vec<AxisRef>,
    /// Whether more may follow.
    pub is_open: bool,
    /// Lower ones propagate first, and none counts as 0.
    pub priority: Option<u32>,
}

/// `<@mesh, [{"x"}, {?}], replicated={"y"}, unreduced={"z"}>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorSharding {
    /// The mesh that has the axes.
    pub mesh: MeshRef,
    /// One for each dimension. None on a [maximal](Mesh::is_maximal) mesh, or for a value that is no tensor.
    pub dimensions: Vec<DimensionSharding>,
    /// The axes that may split no dimension, even an open one.
    pub replicated: Vec<AxisRef>,
    /// The value is the sum of what the devices along these hold.
    pub unreduced: Vec<AxisRef>,
}

impl TensorSharding {
    /// Every axis that it names.
    pub fn axes(&self) -> impl Iterator<Item = &AxisRef> + Clone {
        let splitting = self.dimensions.iter().flat_map(|dimension| &dimension.axes);
        splitting.chain(&self.replicated).chain(&self.unreduced)
    }
}

/// The groups of a StableHLO collective, given as the axes on which their devices differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MeshAxes {
    /// The mesh that has the axes.
    pub mesh: MeshRef,
    /// The axes, the most significant first.
    pub axes: Vec<AxisRef>,
}

/// For each dimension of a value, the numbers of the factors whose product it is, the most significant first.
pub type FactorMapping = Vec<Vec<usize>>;

/// `<([i, j], [j, k])->([i, k]) {i=8, j=4, k=2} reduction={j}>`. Factor 0 is `i`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShardingRule {
    /// One for each operand.
    pub operands: Vec<FactorMapping>,
    /// One for each result.
    pub results: Vec<FactorMapping>,
    /// The size of each factor.
    pub sizes: Vec<i64>,
    /// The factors that are summed over.
    pub reduction: Vec<usize>,
    /// The factors that cannot be split.
    pub need_replication: Vec<usize>,
    /// The factors along which elements move, so that a split needs an exchange.
    pub permutation: Vec<usize>,
    /// The factors that no layout propagates along.
    pub blocked_propagation: Vec<usize>,
    /// Whether a user wrote it, for a custom call.
    pub is_custom: bool,
}

keywords! {
    /// Which way layouts may pass `sdy.propagation_barrier`. It is stored as its number.
    PropagationDirection: None = "NONE", Forward = "FORWARD", Backward = "BACKWARD", Both = "BOTH"
}
