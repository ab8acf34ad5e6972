//! Reading the layouts and options that propagation has found.

use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, ValueId, id_at};
use shardwright_sharding::{Axis, Factor, FactorKind, Graph, Layout, Solution, WireId, describe};
use shardwright_syntax::type_text;

use crate::driver::{diagnostics, function_errors, prepare};
use crate::queries::graphs::{graph, rules};
use crate::queries::instances::{entry, propagate};
use crate::queries::parsing::{parse_header, verified};
use crate::queries::{Database, Function, module};
use crate::snapshot::Revision;
use crate::{Error, FactorOption, OpOption, ValueLayout};

/// The first function called `name`. Only the headers that mention the name are parsed.
pub(crate) fn find_function(revision: &Revision, name: &str) -> Result<Function, Error> {
    let heads =
        || revision.index.entries.iter().filter_map(|entry| Some((entry.function?, &entry.text)));
    let is_named = |&(function, _): &(Function, _)| {
        module::name(&revision.db, function).as_deref() == Some(name)
    };
    let found = heads()
        .filter(|head| head.1.contains(name))
        .find(is_named)
        .or_else(|| heads().find(is_named));
    found
        .map(|head| head.0)
        .ok_or_else(|| Error::Request(format!("the module has no valid function @{name}")))
}

/// A function with the solution of its entry instance.
pub(crate) struct Solved<'a> {
    db: &'a Database,
    function: Function,
    graph: &'a Graph,
    solution: &'a Solution,
}

/// A tensor of a function.
#[derive(Clone, Copy)]
struct Tensor<'a> {
    body: &'a Body,
    value: ValueId,
    wire: WireId,
}

impl Tensor<'_> {
    /// As in the source: `x`, or `x#1` for a later result.
    fn name(&self) -> String {
        let name = self.body.name(self.value);
        let base = &self.body.table()[name.base];
        if name.member == 0 { base.to_owned() } else { format!("{base}#{}", name.member) }
    }
}

impl<'a> Solved<'a> {
    pub(crate) fn new(revision: &'a Revision, name: &str) -> Result<Self, Error> {
        let (db, function) = (&revision.db, find_function(revision, name)?);
        prepare(db, &[function]);
        let errors = function_errors(db, function);
        if !errors.is_empty() {
            return Err(Error::Invalid(diagnostics(revision, errors)));
        }
        let solved = graph(db, function).as_ref().zip(propagate(db, entry(db, function)).as_ref());
        let (graph, solution) =
            solved.ok_or_else(|| Error::Request(format!("@{name} has no body")))?;
        Ok(Solved { db, function, graph, solution })
    }

    pub(crate) fn annotations(&self) -> Vec<ValueLayout> {
        self.tensors().map(|tensor| self.describe(tensor)).collect()
    }

    pub(crate) fn layout(&self, name: &str) -> Result<ValueLayout, Error> {
        self.find(name).map(|tensor| self.describe(tensor))
    }

    pub(crate) fn option(&self, name: &str) -> Result<OpOption, Error> {
        let tensor = self.find(name)?;
        let op = tensor.body.defining_op(tensor.value).ok_or_else(|| {
            Error::Request(format!("%{name} is an argument, not the result of an op"))
        })?;
        let node = self.graph.producers[tensor.wire];
        let option = &self.solution.layouts[self.solution.choices[node]].option;
        let factor = |(number, info): (usize, &shardwright_sharding::FactorInfo)| {
            let splits = option.splits.of(Factor::new(number));
            FactorOption {
                size: info.size.try_into().ok(),
                is_reduction: info.kind == FactorKind::Reduction,
                devices: Axis::group_size(splits.iter().map(|split| split.axis)) as u64,
                axes: describe::splits(splits, info.size, self.grid(), &[]),
            }
        };
        let factors = self
            .graph
            .rule(node)
            .iter()
            .flat_map(|rule| rule.factors.iter().enumerate())
            .map(factor)
            .collect();
        Ok(OpOption { op: tensor.body.op_name(op).to_owned(), factors })
    }

    fn grid(&self) -> Option<&'a Grid> {
        self.solution.grid.as_deref()
    }

    fn find(&self, name: &str) -> Result<Tensor<'a>, Error> {
        self.tensors()
            .find(|tensor| tensor.name() == name)
            .ok_or_else(|| Error::Request(format!("the function has no tensor %{name}")))
    }

    fn tensors(&self) -> impl Iterator<Item = Tensor<'a>> {
        let (db, graph) = (self.db, self.graph);
        let arguments = parse_header(db, self.function).iter().flat_map(|header| {
            let values =
                header.function().entry.into_iter().flat_map(|entry| header.body.arguments(entry));
            values.enumerate().map(|(number, &value)| Tensor {
                body: &header.body,
                value,
                wire: id_at(number),
            })
        });
        let segments = self.function.segments(db).iter().enumerate();
        let results = segments
            .filter_map(move |(number, &segment)| {
                Some((number, verified(db, segment).as_deref()?, rules(db, segment).as_ref()?))
            })
            .flat_map(move |(number, body, (outline, map))| {
                let wires = map.values.ids().skip(outline.import_count());
                wires.filter_map(move |wire| {
                    Some(Tensor { body, value: map.values[wire]?, wire: graph.wire(number, wire) })
                })
            });
        arguments.chain(results).filter(|tensor| tensor.body.tensor(tensor.value).is_some())
    }

    /// A tensor that is made again for each user, as a fill is, counts as whole.
    fn describe(&self, tensor: Tensor) -> ValueLayout {
        let Tensor { body, value, wire } = tensor;
        let layout: &Layout = &self.solution.layouts
            [self.solution.port(self.graph.producers[wire], self.graph.result_port(wire))];
        let (shape, global_type) = (body.shape(value), type_text(body.table(), body.ty(value)));
        let sizes = |shape: &[i64]| {
            shape
                .iter()
                .map(|&size| if size < 0 { "?x".to_owned() } else { format!("{size}x") })
                .collect::<String>()
        };
        let sharding = self.grid().and_then(|grid| layout.finished().to_sharding(grid, shape));
        let split_axes =
            sharding.map(|sharding| sharding.split_axes.iter().map(|axes| axes.to_vec()).collect());
        ValueLayout {
            name: tensor.name(),
            shard_type: global_type.replacen(&sizes(shape), &sizes(&layout.shard_shape(shape)), 1),
            global_type,
            split_axes: split_axes
                .or_else(|| layout.is_whole().then(|| vec![Vec::new(); shape.len()])),
            is_partial: layout.partial.is_some(),
            description: describe::layout(layout, shape, self.grid(), &[]),
        }
    }
}
