//! Reading the layouts and options that propagation has found.

use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, OpId, Table, TypeId, ValueId, id_at, index_of};
use shardwright_sharding::{
    Graph, Layout, NodeId, NodeKind, OutlineMap, ShardingOption, Solution, WireId,
};

use crate::bodies::verified;
use crate::graphs::{graph, rules};
use crate::instances::{entry, propagate};
use crate::parsing::parse_header;
use crate::plan::Side;
use crate::setting::sides;
use crate::{Db, Function, Instance, module, plan};

/// As in the source: `x`, or `x#1` for a later result.
pub(crate) fn value_name(body: &Body, value: ValueId) -> String {
    let name = body.name(value);
    let base = &body.table()[name.base];
    if name.member == 0 { base.to_owned() } else { format!("{base}#{}", name.member) }
}

/// An instance of a function, with its solution.
pub struct Solved<'a> {
    db: Db<'a>,
    pub function: Function,
    /// Whether it is the instance that is called from outside.
    pub is_entry: bool,
    pub graph: &'a Graph,
    pub solution: &'a Solution,
}

/// The source of one segment.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub body: &'a Body,
    pub map: &'a OutlineMap,
}

/// An op of the source.
#[derive(Clone, Copy)]
pub struct SourceOp<'a> {
    pub segment: usize,
    pub body: &'a Body,
    pub op: OpId,
}

/// A value of the source with its wire. Only an argument may be no tensor.
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    pub body: &'a Body,
    pub value: ValueId,
    pub wire: WireId,
}

impl<'a> Segment<'a> {
    /// The value of the outline's wire `local`, which is the function's `wire`, if it is a tensor.
    pub fn tensor(&self, local: WireId, wire: WireId) -> Option<Tensor<'a>> {
        Some(Tensor { body: self.body, value: self.map.values[local]?, wire })
            .filter(Tensor::is_tensor)
    }
}

impl<'a> Tensor<'a> {
    /// As in the source: `x`, or `x#1` for a later result.
    pub fn name(&self) -> String {
        value_name(self.body, self.value)
    }

    pub fn is_tensor(&self) -> bool {
        self.body.tensor(self.value).is_some()
    }

    pub fn shape(&self) -> &'a [i64] {
        self.body.shape(self.value)
    }

    pub fn ty(&self) -> (&'a Table, TypeId) {
        (self.body.table(), self.body.ty(self.value))
    }
}

impl<'a> Solved<'a> {
    /// `None` if the function has errors or no body.
    pub fn of(db: Db<'a>, instance: Instance<'a>) -> Option<Self> {
        let function = instance.function(db);
        Some(Solved {
            db,
            function,
            is_entry: instance == entry(db, function),
            graph: graph(db, function).as_ref()?,
            solution: propagate(db, instance).as_ref()?,
        })
    }

    /// The function's symbol, without `@`.
    pub fn name(&self) -> &'a str {
        module::name(self.db, self.function).as_deref().unwrap_or_default()
    }

    pub fn grid(&self) -> Option<&'a Grid> {
        self.solution.grid.as_deref()
    }

    /// The names that the plan gives the axes of the grid, if it does.
    pub fn axis_names(&self) -> &'a [String] {
        self.grid().map_or(&[], |grid| plan::axis_names(self.db, &grid.name))
    }

    /// Whether the header gives this argument or result an `sdy.sharding`.
    pub fn has_sharding(&self, side: Side, index: usize) -> bool {
        let Some(Ok(sides)) = sides(self.db, self.function) else { return false };
        let all = if side == Side::Argument { &sides.arguments } else { &sides.results };
        all.get(index).is_some_and(Option::is_some)
    }

    /// The option that `node` has.
    pub fn choice(&self, node: NodeId) -> &'a ShardingOption {
        self.solution.option(node)
    }

    /// The layout in which `wire` is produced. One that is not [placed](Solved::is_placed) is whole.
    pub fn produced(&self, wire: WireId) -> &'a Layout {
        let (node, port) = (self.graph.producers[wire], self.graph.result_port(wire));
        &self.solution.layouts[self.solution.port(node, port)]
    }

    /// Whether `wire` has a layout of its own: it is neither dead nor made again for each user.
    pub fn is_placed(&self, wire: WireId) -> bool {
        let node = self.graph.producers[wire];
        self.graph.live[node] && !self.graph.remade[node]
    }

    /// Whether `wire` is only another name that an annotation gives its operand.
    pub fn is_annotated_copy(&self, wire: WireId) -> bool {
        let node = self.graph.producers[wire];
        matches!(self.graph.nodes[node].kind, NodeKind::Annotation(_))
            && self.produced(self.graph.uses(node)[0]) == self.produced(wire)
    }

    pub fn segment(&self, number: usize) -> Segment<'a> {
        let piece = self.function.segments(self.db)[number];
        let found = verified(self.db, piece).as_deref().zip(rules(self.db, piece).as_ref());
        let (body, (_, map)) = found.expect("a function with a graph has rules");
        Segment { body, map }
    }

    /// The op of `node`. An argument has none.
    pub fn site(&self, node: NodeId) -> Option<SourceOp<'a>> {
        let (segment, local) = self.graph.locate(node)?;
        let Segment { body, map } = self.segment(segment);
        Some(SourceOp { segment, body, op: map.ops[local] })
    }

    /// The value of `wire`, if it is a tensor.
    pub fn tensor(&self, wire: WireId) -> Option<Tensor<'a>> {
        let Some((segment, local)) = self.graph.locate_wire(wire) else {
            let (body, values) = self.argument_values()?;
            return Some(Tensor { body, value: values[index_of(wire)], wire })
                .filter(Tensor::is_tensor);
        };
        self.segment(segment).tensor(local, wire)
    }

    /// Every argument, whether it is a tensor or not.
    pub fn arguments(&self) -> impl Iterator<Item = Tensor<'a>> + use<'a> {
        self.argument_values().into_iter().flat_map(|(body, values)| {
            values.iter().enumerate().map(move |(number, &value)| Tensor {
                body,
                value,
                wire: id_at(number),
            })
        })
    }

    /// Every tensor, the arguments first.
    pub fn tensors(&self) -> impl Iterator<Item = Tensor<'a>> {
        let results = (0..self.graph.segment_count()).flat_map(|number| {
            let (segment, graph) = (self.segment(number), self.graph);
            let wires = segment.map.values.ids().skip(graph.outline(number).imports);
            wires.filter_map(move |local| segment.tensor(local, graph.wire(number, local)))
        });
        self.arguments().filter(Tensor::is_tensor).chain(results)
    }

    fn argument_values(&self) -> Option<(&'a Body, &'a [ValueId])> {
        let header = parse_header(self.db, self.function).as_ref()?;
        Some((&header.body, header.body.arguments(header.function().entry?)))
    }
}
