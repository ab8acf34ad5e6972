//! Each segment's part of the whole-function decisions.
//!
//! It is numbered in the order in which the segment needs it, and mentions nothing else. So it stays
//! equal, and the segment is not written again, unless something changes for that segment itself.

use std::sync::Arc;

use la_arena::Idx;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, OwnedName, Pooled, id_at, index_of};
use shardwright_sharding::{Graph, Layout, NodeId, NodeKind, ShardingOption, Solution, WireId};

use crate::copies::{Copies, CopyId, Recipe};

/// What one segment is to write. Nodes and wires are those of its outline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    pub(crate) grid: Option<Arc<Grid>>,
    pub(crate) layouts: Vec<Layout>,
    pub(crate) options: Vec<ShardingOption>,
    pub(crate) shards: Column<Shard, Shard>,
    /// Sorted by node. A dead node has none.
    pub(crate) steps: Vec<Step>,
    pub(crate) ports: Vec<Port>,
    /// The names of the values that annotations stand for.
    pub(crate) names: Vec<OwnedName>,
}

impl Decisions {
    /// The grid that the function runs on, if anything names one.
    pub fn grid(&self) -> Option<&Grid> {
        self.grid.as_deref()
    }
}

pub(crate) type ShardId = Idx<Shard>;

/// A tensor in one layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    /// A wire with its global type, and with its name unless that is given.
    pub(crate) wire: WireId,
    pub(crate) version: u32,
    pub(crate) layout: u32,
    pub(crate) making: Making,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Making {
    /// An op of this segment gives it.
    Result,
    /// It is an argument or comes from an earlier segment, perhaps under the name with this number.
    Import(Option<u32>),
    /// It is resharded here, before its first use.
    Reshard(ShardId),
    /// It is made here, without elements.
    Blank(ShardId),
}

/// One writing of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) node: NodeId,
    pub(crate) option: u32,
    pub(crate) ports: Pooled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    /// `None` for a scalar.
    pub(crate) shard: Option<ShardId>,
    /// Whether any op uses the value.
    pub(crate) used: bool,
}

/// The decisions of each segment of `graph`.
pub fn decide(graph: &Graph, solution: &Solution) -> Vec<Decisions> {
    let copies = Copies::new(graph, solution);
    let mut cutter = Cutter {
        graph,
        shards: Numbering::new(copies.copies.len()),
        layouts: Numbering::new(copies.layouts.layout_count()),
        options: Numbering::new(copies.layouts.choice_count()),
        copies: &copies,
        segment: 0,
        out: Decisions::default(),
    };
    let cut = |segment| Decisions { grid: solution.grid.clone(), ..cutter.cut(segment) };
    (0..graph.segment_count()).map(cut).collect()
}

/// For each of the function's ids, the last segment that has needed it and its number there.
struct Numbering(Vec<Option<(u32, u32)>>);

impl Numbering {
    fn new(ids: usize) -> Numbering {
        Numbering(vec![None; ids])
    }

    fn get(&self, id: usize, segment: usize) -> Option<u32> {
        self.0[id].filter(|entry| entry.0 as usize == segment).map(|entry| entry.1)
    }

    fn number<T: Clone>(&mut self, id: usize, segment: usize, list: &mut Vec<T>, item: &T) -> u32 {
        self.get(id, segment).unwrap_or_else(|| {
            list.push(item.clone());
            self.0[id].insert((segment as u32, list.len() as u32 - 1)).1
        })
    }
}

struct Cutter<'a> {
    graph: &'a Graph,
    copies: &'a Copies<'a>,
    shards: Numbering,
    layouts: Numbering,
    options: Numbering,
    segment: usize,
    out: Decisions,
}

impl Cutter<'_> {
    fn cut(&mut self, segment: usize) -> Decisions {
        self.segment = segment;
        let (outline, nodes) = (self.graph.outline(segment), self.graph.segment_nodes(segment));
        self.out.steps.reserve(nodes.len());
        self.out.ports.reserve(3 * nodes.len());
        self.out.shards.reserve(outline.wires.len());
        self.out.options.reserve(outline.rules.len());
        self.out.layouts.reserve(outline.rules.len());
        for (local, node) in outline.nodes.ids().zip(nodes.map(id_at)) {
            let info = &outline.nodes[local];
            for &instance in self.copies.instances(node) {
                let start = self.out.ports.len();
                let wires = outline.uses(local)[..info.operand_ports as usize]
                    .iter()
                    .copied()
                    .chain(info.results());
                // The result of an annotation is no new value.
                let count =
                    if matches!(info.kind, NodeKind::Annotation(_)) { 1 } else { usize::MAX };
                for (port, (&copy, wire)) in
                    self.copies.ports(instance).iter().zip(wires).take(count).enumerate()
                {
                    let used = port < info.operand_ports as usize
                        || self.copies.used[self.graph.wire(segment, wire)];
                    let port = Port { shard: copy.map(|copy| self.shard(copy, wire)), used };
                    self.out.ports.push(port);
                }
                let option = &self.copies.layouts[instance.choice].option;
                let id = if option.axes().next().is_none() && option.tilings.is_empty() {
                    0
                } else {
                    index_of(instance.choice)
                };
                let option = self.options.number(id, segment, &mut self.out.options, option);
                self.out.steps.push(Step {
                    node: local,
                    option,
                    ports: Pooled::between(start, self.out.ports.len()),
                });
            }
        }
        std::mem::take(&mut self.out)
    }

    /// The segment's shard for `copy`, which is a copy of its wire `wire`.
    fn shard(&mut self, copy: CopyId, wire: WireId) -> ShardId {
        let (copy, annotation) = match self.copies.copies[copy].recipe {
            Recipe::Alias { root, annotation } => (root, Some(annotation)),
            _ => (copy, None),
        };
        if let Some(number) = self.shards.get(index_of(copy), self.segment) {
            return id_at(number as usize);
        }
        let info = self.copies.copies[copy];
        // A loop's carry can mention the result of an annotation before the annotation's own step.
        let wire = if annotation.is_some() { self.local_root(info.wire, wire) } else { wire };
        let is_made = self.shards.0[index_of(copy)].is_some();
        let is_imported = index_of(wire) < self.graph.outline(self.segment).import_count();
        let making = match info.recipe {
            Recipe::Reshard(source) if !is_made => Making::Reshard(self.shard(source, wire)),
            Recipe::Blank(source) if !is_made => Making::Blank(self.shard(source, wire)),
            _ if !is_imported => Making::Result,
            _ => Making::Import(annotation.map(|annotation| {
                self.out.names.push(self.graph.annotation(annotation).operand_name.clone());
                self.out.names.len() as u32 - 1
            })),
        };
        let layout = &self.copies.layouts[info.layout];
        let layout =
            self.layouts.number(info.layout.index(), self.segment, &mut self.out.layouts, layout);
        let shard = self.out.shards.push(Shard { wire, version: info.version, layout, making });
        self.shards.0[index_of(copy)] = Some((self.segment as u32, index_of(shard) as u32));
        shard
    }

    /// Follows annotations back from the segment's `wire` towards the function's `root`.
    fn local_root(&self, root: WireId, mut wire: WireId) -> WireId {
        let outline = self.graph.outline(self.segment);
        while index_of(wire) >= outline.import_count()
            && self.graph.wire(self.segment, wire) != root
        {
            let producer = self.graph.producers[self.graph.wire(self.segment, wire)];
            let local = index_of(producer) - self.graph.segment_nodes(self.segment).start;
            wire = outline.uses(id_at(local))[0];
        }
        wire
    }
}
