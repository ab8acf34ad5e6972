//! The answer. Serialized, it is the JSON of `shardwright explain`, so fields are only ever added.

use serde::Serialize;

use super::{Layout, Listing, Location, Memory, Origin, Time, Value};

/// What one call of a function costs once it is partitioned.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format: 1.
    pub version: u32,
    /// The name under which the module was opened.
    pub file: String,
    /// The function, without `@`.
    pub function: String,
    /// The axes of the function's grid. There are none if nothing names a grid.
    pub grid: Vec<GridAxis>,
    /// The number of devices.
    pub devices: u64,
    /// The bytes that the busiest device sends, if each group is a ring.
    pub bytes_per_device: u64,
    /// The row-major rank of the first such device.
    pub busiest_device: u64,
    /// What had to be assumed. If there is nothing, `bytes_per_device` is exact.
    pub assumptions: Vec<Assumption>,
    /// The collectives, the costliest group first.
    pub collectives: Vec<Collective>,
    /// How long it takes, if there is a machine.
    pub time: Option<Time>,
    /// The arithmetic.
    pub work: Work,
    /// The memory of one device.
    pub memory: Memory,
    /// The tensors among the arguments.
    pub arguments: Vec<Parameter>,
    /// The tensors among the results.
    pub results: Vec<Parameter>,
    /// The ops that run whole on gathered operands because they have no rule.
    pub fallbacks: Vec<Fallback>,
    /// What uneven splits cost.
    pub padding: Padding,
    /// The value that [`Settings::value`](super::Settings::value) asks about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// What [`Settings::listing`](super::Settings::listing) asks for.
    #[serde(skip)]
    pub listing: Option<Listing>,
}

/// An axis of a grid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GridAxis {
    /// Its name in the mesh or the plan, or else its number.
    pub name: String,
    /// Its size, unless that is dynamic.
    pub size: Option<u64>,
}

/// A value that was taken for something that is known only at run time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Assumption {
    /// What was assumed.
    pub message: String,
    /// The first op that it is about.
    pub location: Option<Location>,
}

/// Collectives that differ only in where they are, as those of a model's layers do.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Collective {
    /// The op without its dialect, such as `all_reduce`.
    pub kind: String,
    /// The axes along which its groups lie.
    pub axes: Vec<String>,
    /// The number of devices in each group.
    pub group_size: u64,
    /// The type of what each device puts in.
    pub operand_type: String,
    /// How often they run, in all.
    pub runs: u64,
    /// The bytes that the busiest device sends in them, in all.
    pub bytes: u64,
    /// The op of the source that needs them.
    pub op: String,
    /// Why it does.
    pub cause: Cause,
    /// For a reshard, the layout that the tensor has.
    pub from: Option<Layout>,
    /// For a reshard, the layout that the op needs.
    pub to: Option<Layout>,
    /// For a reshard, the layout before this collective. It is not `from` if the reshard has earlier steps.
    pub before: Option<Layout>,
    /// For a reshard, the layout after this collective.
    pub after: Option<Layout>,
    /// Advice, for a gather that is larger than the op's own operands and results.
    pub hint: Option<String>,
    /// The start of the source line of the first site.
    pub source: String,
    /// Each of them, in the order of the source.
    pub sites: Vec<Site>,
}

/// Why there is a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// An operand has another layout than the op needs.
    Reshard,
    /// The op has no rule, so its operands are gathered.
    Fallback,
    /// The devices that share the op exchange something while they compute it.
    Internal,
    /// The source has the collective itself.
    Explicit,
}

/// One collective of a group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The function that it is in.
    pub function: String,
    /// The op that needs it.
    pub location: Location,
    /// The tensor that is resharded, or else the op's result, without `%`.
    pub value: String,
    /// The other tensors that share the collective, if it is that of a bucket.
    pub packed_with: Vec<String>,
    /// It grows from one collective of a function to the next.
    #[serde(skip)]
    pub order: usize,
    /// How often it runs.
    pub runs: u64,
    /// The bytes that the busiest device sends in it.
    pub bytes: u64,
    /// The annotations behind the layout that the tensor has, or behind the split of the op.
    pub from_origins: Vec<Origin>,
    /// The annotations behind the layout that the op needs.
    pub to_origins: Vec<Origin>,
}

/// Floating-point operations, as the rules of the ops estimate them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Work {
    /// Those of the function on a single device.
    pub whole: f64,
    /// Those of each device once it is partitioned.
    pub per_device: f64,
    /// Those of all devices over `whole`. It is 1 if nothing is computed twice.
    pub ratio: f64,
    /// The ops that several devices compute alike, the most wasteful first.
    pub repeated: Vec<Repeated>,
}

/// Equal ops that several devices compute alike.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Repeated {
    /// The op's name.
    pub op: String,
    /// How many such ops there are.
    pub count: u64,
    /// How many devices compute each part.
    pub copies: u64,
    /// The operations that each device would be spared without the copies.
    pub wasted: f64,
    /// The first of them.
    pub location: Location,
}

/// An argument or a result.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Its position, from 0.
    pub index: usize,
    /// Its name in the names file, in its location, or else as a value.
    pub name: String,
    /// Its layout.
    pub layout: Layout,
    /// What gives it that layout, unless propagation has chosen it.
    pub annotation: Option<Location>,
}

/// An op without a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fallback {
    /// The op's name.
    pub op: String,
    /// Where it is.
    pub location: Location,
    /// The bytes that the busiest device sends to gather for it.
    pub bytes: u64,
}

/// What a device spends on the elements that fill up uneven shards, on average.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Padding {
    /// The part of [`Memory::parameter_bytes`].
    pub parameter_bytes: u64,
    /// The part of [`Work::per_device`].
    pub work: f64,
    /// The tensors with padding, by layout, the most wasteful first.
    pub tensors: Vec<Padded>,
}

/// Tensors of one type that have padding in one layout.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Padded {
    /// The layout.
    pub layout: Layout,
    /// How many there are.
    pub count: u64,
    /// The name of the first, without `%`.
    pub value: String,
    /// Where that is defined.
    pub location: Location,
}
