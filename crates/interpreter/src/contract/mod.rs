//! How the arguments and results of a partitioned function correspond to the whole function's.

mod sdy;

use rustc_hash::FxHashMap;
use shardwright_ir::shard::{ReductionKind, Sharding};
use shardwright_ir::{Attr, AttrId, Body, Key, OpId, OpKind, Table, ValueId};

use crate::compare::{Expected, Mismatch, compare_shards};
use crate::devices::{Layout, Place, check_device_count};
use crate::error::{Fault, Result, RunError};
use crate::program::Program;
use crate::tensor::{Dims, Tensor};

/// The devices, and the layout of each argument and result on them.
///
/// A layout is stated by a `shard.shard` of the whole function, by a `shardwright.layout` attribute
/// of the partitioned one, by their sdy shardings, or by several of these, and each statement must hold. Without any, an argument has the
/// only layout that fits its type, and a result may have any that `split_axes` can express.
pub struct Contract<'a> {
    whole: &'a Program<'a>,
    partitioned: &'a Program<'a>,
    grid: Dims,
    arguments: Vec<Vec<Layout>>,
    results: Vec<Vec<Layout>>,
}

/// A dimension of an argument that is both dynamic and split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicSplit {
    /// The number of the argument.
    pub argument: usize,
    /// The dimension.
    pub dimension: usize,
    /// The number of its shards.
    pub shards: usize,
}

impl<'a> Contract<'a> {
    /// Reads the layouts. An error is at an op of `partitioned`.
    pub fn new(
        whole: &'a Program<'a>,
        partitioned: &'a Program<'a>,
    ) -> Result<Contract<'a>, RunError> {
        let contract = partitioned.at_entry(Contract::read(whole, partitioned))?;
        partitioned.at_entry(check_device_count(contract.device_count()))?;
        Ok(contract)
    }

    /// Adds the layouts that a plan states on `grid`, which must hold too. `devices` has the one at each place,
    /// unless they count up from 0.
    pub fn with_plan(
        mut self,
        grid: &[usize],
        devices: &[usize],
        arguments: &[Option<Sharding>],
        results: &[Option<Sharding>],
    ) -> Result<Contract<'a>, RunError> {
        let planned = self.arguments.iter_mut().zip(arguments);
        for (stated, sharding) in planned.chain(self.results.iter_mut().zip(results)) {
            let Some(sharding) = sharding else { continue };
            let mut layout = self.partitioned.at_entry(Layout::new(sharding, grid))?;
            layout.devices = devices.into();
            stated.insert(0, layout);
            stated.dedup();
        }
        self.grid = grid.into();
        self.partitioned.at_entry(check_device_count(self.device_count()))?;
        Ok(self)
    }

    /// The contract of a run that takes and returns whole tensors, as if on one device.
    pub fn undivided(whole: &'a Program<'a>) -> Contract<'a> {
        let (arguments, results) = (Vec::new(), Vec::new());
        Contract { whole, partitioned: whole, grid: Dims::new(), arguments, results }
    }

    /// The dynamic dimensions of arguments that are split.
    pub fn dynamic_splits(&self) -> Vec<DynamicSplit> {
        let (types, mut splits) = (self.whole.entry().function.inputs, Vec::new());
        for (argument, (&ty, layouts)) in types.iter().zip(&self.arguments).enumerate() {
            let shape = self.whole.body.table().tensor(ty).map_or(&[][..], |tensor| &tensor.shape);
            for dimension in (0..shape.len()).filter(|&dimension| shape[dimension] < 0) {
                let counts = layouts.iter().map(|layout| layout.shard_count(dimension));
                splits.extend(counts.filter(|&shards| shards > 1).map(|shards| DynamicSplit {
                    argument,
                    dimension,
                    shards,
                }));
            }
        }
        splits
    }

    /// The least size from `least` up that every dynamic dimension of an argument splits evenly.
    pub fn even_size(&self, least: usize) -> usize {
        let splits = self.dynamic_splits();
        let is_even = |size: &usize| splits.iter().all(|split| size.is_multiple_of(split.shards));
        (least..least + self.device_count()).find(is_even).unwrap_or(least)
    }

    /// The shape of the grid that the function runs on.
    pub fn grid(&self) -> &[usize] {
        &self.grid
    }

    /// The number of devices.
    pub fn device_count(&self) -> usize {
        Place::count(&self.grid)
    }

    /// The inputs of each device. An error is at an op of the partitioned program.
    pub fn distribute(&self, inputs: &[Tensor]) -> Result<Vec<Vec<Tensor>>, RunError> {
        let devices = self.device_count();
        let mut shards = vec![Vec::new(); devices];
        let distributed = inputs.iter().enumerate().try_for_each(|(number, input)| {
            let layouts = self.argument_layouts(number, input)?;
            for (rank, own) in shards.iter_mut().enumerate() {
                let shard = |layout: &Layout| layout.shard(input, &layout.place(rank, devices)?);
                let first = shard(&layouts[0])?;
                for other in &layouts[1..] {
                    if shard(other)? != first {
                        let message =
                            format!("argument {number} does not have its annotated layout");
                        return Err(Fault::Interface(message).into());
                    }
                }
                own.push(first);
            }
            Ok(())
        });
        self.partitioned.at_entry(distributed.map(|()| shards))
    }

    /// Compares the whole program's results with those of each device.
    pub fn compare(
        &self,
        expected: &[Expected],
        found: &[Vec<Tensor>],
    ) -> Result<(), Box<Mismatch>> {
        for (number, expected) in expected.iter().enumerate() {
            let shards: Vec<&Tensor> =
                found.iter().filter_map(|results| results.get(number)).collect();
            let compare = |layout| compare_shards(expected, &shards, layout);
            let verdict = match self.results.get(number).filter(|stated| !stated.is_empty()) {
                Some(stated) => stated.iter().find_map(compare),
                None => {
                    let sizes = shards.first().map_or(&[][..], |shard| shard.shape());
                    let fits = |dimension, size| sizes.get(dimension) == Some(&size);
                    let mut layouts = Layout::fitting(&self.grid, expected.whole.shape(), fits);
                    if layouts.is_empty() {
                        layouts.push(Layout::replicated(&self.grid));
                    }
                    // The layout that holds for the most devices is probably the one that was meant.
                    let verdicts =
                        layouts.iter().map(|layout| compare_shards(expected, &shards, layout));
                    let reach = |verdict: &Option<(usize, _)>| {
                        verdict.as_ref().map_or(usize::MAX, |found| found.0)
                    };
                    verdicts.max_by_key(reach).flatten()
                }
            };
            if let Some((device, difference)) = verdict {
                return Err(Box::new(Mismatch {
                    result: number,
                    op: self.source_of(number),
                    device,
                    difference,
                }));
            }
        }
        Ok(())
    }

    fn read(whole: &'a Program<'a>, partitioned: &'a Program<'a>) -> Result<Contract<'a>> {
        let (ours, theirs) = (whole.entry().function, partitioned.entry().function);
        if (ours.inputs.len(), ours.results.len()) != (theirs.inputs.len(), theirs.results.len()) {
            return Err(
                Fault::Interface("the number of arguments or results changed".into()).into()
            );
        }
        if let Some(grid) = partitioned.mesh_shape() {
            let (arguments, results) = sdy::layouts(whole, partitioned, Place::count(&grid))?;
            return Ok(Contract { whole, partitioned, grid, arguments, results });
        }
        let stated = |annotation: Option<OpId>, attrs: AttrId| {
            let annotated = annotation
                .and_then(|op| annotated_sharding(whole.body, op))
                .map(|sharding| (sharding, whole));
            let recorded = recorded_sharding(partitioned.body.table(), attrs)
                .map(|sharding| (sharding, partitioned));
            let layouts = annotated
                .into_iter()
                .chain(recorded)
                .map(|(sharding, program)| Layout::new(&sharding, program.grid(&sharding.grid)?));
            let mut layouts = layouts.collect::<Result<Vec<_>>>()?;
            layouts.dedup();
            Ok(layouts)
        };
        let body = whole.body;
        let annotations = own_annotations(body, whole.entry_op());
        let arguments = body.arguments(whole.entry().first_block()).iter().enumerate();
        let arguments = arguments.map(|(number, value)| {
            stated(annotations.get(value).copied(), theirs.argument_attrs(number))
        });
        let results = (0..ours.results.len()).map(|number| {
            stated(
                returned(whole, number).and_then(|(_, value)| body.defining_op(value)),
                theirs.result_attrs(number),
            )
        });
        let (arguments, results): (Vec<_>, Vec<_>) =
            (arguments.collect::<Result<_>>()?, results.collect::<Result<_>>()?);
        let of_layouts = arguments.iter().chain(&results).flatten().map(|layout| &layout.grid);
        let grid = whole
            .used_grids()
            .into_iter()
            .chain(of_layouts)
            .chain(partitioned.used_grids())
            .next()
            .cloned();
        Ok(Contract { whole, partitioned, grid: grid.unwrap_or_default(), arguments, results })
    }

    /// There is at least one.
    fn argument_layouts(&self, number: usize, input: &Tensor) -> Result<Vec<Layout>> {
        if let Some(stated) = self.arguments.get(number).filter(|stated| !stated.is_empty()) {
            return Ok(stated.clone());
        }
        let ty = self.partitioned.entry().function.inputs.get(number);
        let declared = ty
            .and_then(|&ty| self.partitioned.body.table().tensor(ty))
            .map_or(&[][..], |tensor| &tensor.shape);
        if crate::tensor::shape_fits(input.shape(), declared) || declared.is_empty() {
            return Ok(vec![Layout::replicated(&self.grid)]);
        }
        let fits = |dimension, size| declared.get(dimension) == Some(&(size as i64));
        match <[Layout; 1]>::try_from(Layout::fitting(&self.grid, input.shape(), fits)) {
            Ok(only) => Ok(only.into()),
            Err(_) => Err(Fault::Interface(format!(
                "the layout of argument {number} is not known: annotate it in the model"
            ))
            .into()),
        }
    }

    /// The op of the whole program that computes result `number`, or else the one that returns it.
    pub fn source_of(&self, number: usize) -> OpId {
        let body = self.whole.body;
        let Some((mut op, mut value)) = returned(self.whole, number) else {
            return self.whole.entry_op();
        };
        while let Some(definition) = body.defining_op(value) {
            op = definition;
            match (body.kind(op), body.operands(op)) {
                (OpKind::ShardShard | OpKind::SdyShardingConstraint, &[annotated, ..])
                    if body.defining_op(annotated) < Some(op) =>
                {
                    value = annotated
                }
                _ => break,
            }
        }
        op
    }
}

/// The entry function's first `func.return`, and its operand `number`.
fn returned(program: &Program<'_>, number: usize) -> Option<(OpId, ValueId)> {
    let body = program.body;
    let terminators = program.entry().blocks.iter().filter_map(|&block| body.ops(block).last());
    let op = terminators.copied().find(|&op| body.kind(op) == OpKind::FuncReturn)?;
    Some((op, *body.operands(op).get(number)?))
}

/// For each value of `function`, the first `shard.shard` that says how the value itself lies.
fn own_annotations(body: &Body, function: OpId) -> FxHashMap<ValueId, OpId> {
    let mut annotations = FxHashMap::default();
    body.walk(function, &mut |op| {
        if let (OpKind::ShardShard, &[value, ..], None) =
            (body.kind(op), body.operands(op), body.attr(op, Key::ANNOTATE_FOR_USERS))
        {
            annotations.entry(value).or_insert(op);
        }
    });
    annotations
}

fn annotated_sharding(body: &Body, op: OpId) -> Option<Sharding> {
    let sharding = body.operands(op).get(1).filter(|_| body.kind(op) == OpKind::ShardShard)?;
    Sharding::of(body, body.defining_op(*sharding)?)
}

fn recorded_sharding(table: &Table, attrs: AttrId) -> Option<Sharding> {
    let (_, record) = table.named_entry(attrs, "shardwright.layout")?;
    let entry = |name| table.named_entry(record, name).map(|entry| &table[entry.1]);
    let numbers = |attr: Option<&Attr>| match attr {
        Some(Attr::Array(_, values)) => Box::from(&values[..]),
        Some(Attr::List(items)) => items.iter().filter_map(|&item| table.int(item)).collect(),
        _ => Box::default(),
    };
    let (Attr::Symbol(grid), Attr::List(lists)) = (entry("grid")?, entry("split_axes")?) else {
        return None;
    };
    let is_named = |kind: &ReductionKind| matches!(entry("partial"), Some(Attr::String(name)) if **name == *kind.name());
    Some(Sharding {
        grid: grid.clone(),
        split_axes: lists.iter().map(|&axes| numbers(Some(&table[axes]))).collect(),
        partial_axes: numbers(entry("partial_axes")),
        partial_kind: ReductionKind::ALL.into_iter().find(is_named).unwrap_or_default(),
        halo_sizes: numbers(entry("halo_sizes")),
        offsets: numbers(entry("sharded_dims_offsets")),
    })
}
