//! Cutting what is decided for a whole function into the [`Decisions`] of its segments.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_ir::{Column, Pooled, id_at, index_of};
use shardwright_sharding::{ChoiceId, Graph, LayoutId, Node, NodeId, NodeKind, Outline, WireId};

use crate::copies::{CopyId, Recipe, first_copy};
use crate::decisions::{Decisions, Making, Placement, Port, Shard, ShardId};
use crate::inventory::{Inventory, at_port};

/// The choice of each node, in the table of an [`Inventory`], and the function's grid.
type Chosen<'a> = (&'a Column<Node, ChoiceId>, &'a Option<Arc<Grid>>);

/// The decisions of each of `segments`.
pub(crate) fn cut(
    graph: &Graph,
    chosen: Chosen,
    inventory: &Inventory,
    segments: impl Iterator<Item = usize>,
) -> impl Iterator<Item = Decisions> {
    let mut numbers = Numbers {
        shards: Numbering::new(inventory.copies.count()),
        layouts: Numbering::new(inventory.layouts.count()),
        options: Numbering::new(inventory.table.option_count()),
    };
    segments.map(move |segment| Cutter::new(graph, chosen, inventory, &mut numbers, segment).cut())
}

/// The numbers that the function's ids have in the current segment.
struct Numbering {
    /// Each segment counts on from the one before, so nothing is cleared between them.
    /// It is 0 for an id that no segment has needed.
    counts: Vec<u32>,
    /// The count that is number 0 in the current segment.
    first: u32,
}

impl Numbering {
    fn new(ids: usize) -> Numbering {
        Numbering { counts: vec![0; ids], first: 1 }
    }

    #[inline]
    fn get(&self, id: usize) -> Option<u32> {
        self.counts[id].checked_sub(self.first)
    }

    #[inline]
    fn set(&mut self, id: usize, number: usize) {
        self.counts[id] = self.first + number as u32;
    }

    /// The position in `list` of what `id` stands for, which is added if need be.
    #[inline]
    fn number<'a, T: 'a>(
        &mut self,
        id: usize,
        list: &mut Vec<Arc<T>>,
        item: impl FnOnce() -> &'a Arc<T>,
    ) -> u32 {
        self.get(id).unwrap_or_else(|| {
            self.set(id, list.len());
            list.push(item().clone());
            list.len() as u32 - 1
        })
    }
}

struct Numbers {
    shards: Numbering,
    layouts: Numbering,
    options: Numbering,
}

/// Writes the decisions of one segment.
struct Cutter<'a> {
    graph: &'a Graph,
    choices: &'a Column<Node, ChoiceId>,
    inventory: &'a Inventory,
    numbers: &'a mut Numbers,
    segment: usize,
    outline: &'a Outline,
    /// The graph's number of a wire that the segment defines, less the outline's. It may wrap around.
    wire_offset: usize,
    out: Decisions,
}

impl<'a> Cutter<'a> {
    fn new(
        graph: &'a Graph,
        (choices, grid): Chosen<'a>,
        inventory: &'a Inventory,
        numbers: &'a mut Numbers,
        segment: usize,
    ) -> Self {
        let outline = graph.outline(segment);
        let out = Decisions {
            grid: grid.clone(),
            machine: graph.shared_machine(),
            layouts: Vec::with_capacity(outline.rules.len()),
            options: Vec::with_capacity(outline.rules.len()),
            shards: Vec::with_capacity(outline.wires.len() + outline.wires.len() / 4).into(),
            placements: Vec::with_capacity(outline.nodes.len() + outline.nodes.len() / 8),
            ports: Vec::with_capacity(outline.uses.len() + outline.wires.len()),
            names: Vec::new(),
            early: Vec::new(),
            repeated: Vec::new(),
        };
        let imports = outline.imports;
        let wire_offset = index_of(graph.wire(segment, id_at(imports))).wrapping_sub(imports);
        Cutter { graph, choices, inventory, numbers, segment, outline, wire_offset, out }
    }

    fn cut(mut self) -> Decisions {
        let (graph, copies) = (self.graph, &self.inventory.copies);
        for (local, node) in
            self.outline.nodes.ids().zip(graph.segment_nodes(self.segment).map(id_at))
        {
            let info = &graph.nodes[node];
            if !graph.live[node] || graph.is_hint(info) {
                continue;
            }
            if !graph.remade[node] {
                self.place(local, node, self.choices[node], None);
                if !self.inventory.savings.early.is_empty() {
                    self.add_early(local, info);
                }
            } else if let Some(wire) = info.results().next() {
                for copy in copies.of_wire(wire) {
                    if let Recipe::Remade(choice) = copies[copy].recipe {
                        self.place(local, node, choice, Some(copy));
                    }
                }
            }
        }
        self.numbers.shards.first += self.out.shards.len() as u32;
        self.numbers.layouts.first += self.out.layouts.len() as u32;
        self.numbers.options.first += self.out.options.len() as u32;
        self.out
    }

    /// Adds a writing of the outline's node `local`, which is `id` in the graph. It gives the first
    /// copies of its results, unless it is there for the copy `remade`.
    #[inline(always)]
    fn place(&mut self, local: NodeId, id: NodeId, choice: ChoiceId, remade: Option<CopyId>) {
        let node = &self.graph.nodes[id];
        let (inventory, copies, start) =
            (self.inventory, &self.inventory.copies, self.out.ports.len());
        let mut shard = None;
        let (layouts, inputs) = (inventory.table.ports(choice), self.graph.inputs(node));
        for (port, ((wire, role), &own)) in inputs.zip(self.outline.uses(local)).enumerate() {
            let copy = copies.taken(self.graph, wire, role, at_port(layouts, port));
            shard = copy.map(|copy| match inventory.savings.again.is_empty() {
                true => self.shard(copy, own),
                false => self.latest_shard((id, copy), own),
            });
            self.out.ports.push(Port { shard, used: true });
        }
        for wire in node.results() {
            let copy = remade.unwrap_or(first_copy(wire));
            if let NodeKind::Annotation(_) = node.kind {
                // Its result is no new value.
                if let Some(operand) = shard {
                    self.numbers.shards.set(index_of(copy), index_of(operand));
                }
            } else {
                let local = id_at(index_of(wire).wrapping_sub(self.wire_offset));
                let shard = copies[copy].layout.map(|layout| {
                    // A loop's carry may have mentioned it.
                    let known = self.numbers.shards.get(index_of(copy));
                    known.map_or_else(
                        || self.add_shard(copy, local, layout, Making::Result),
                        |it| id_at(it as usize),
                    )
                });
                self.out.ports.push(Port { shard, used: self.graph.used[wire] });
            }
        }
        let id = inventory.table.option(choice);
        let option = self
            .numbers
            .options
            .number(id.index(), &mut self.out.options, || inventory.table.shared(id));
        let ports = Pooled::between(start, self.out.ports.len());
        self.out.placements.push(Placement { node: local, option, ports });
    }

    /// Adds the copies of the results of a node that are made at once.
    #[cold]
    fn add_early(&mut self, local: NodeId, node: &Node) {
        let inventory = self.inventory;
        for (wire, own) in node.results().zip(self.outline.nodes[local].results()) {
            for copy in
                inventory.copies.of_wire(wire).filter(|it| inventory.savings.early.contains(it))
            {
                let shard = self.shard(copy, own);
                self.out.early.push((local, shard));
            }
        }
    }

    /// The shard that a node takes for a copy, which may have been gathered again since.
    #[cold]
    fn latest_shard(&mut self, (node, copy): (NodeId, CopyId), wire: WireId) -> ShardId {
        let Some(&again) = self.inventory.savings.again.get(&(node, copy)) else {
            return self.shard(copy, wire);
        };
        let is_new = self.numbers.shards.get(index_of(again)).is_none();
        let shard = self.shard(again, wire);
        self.out.repeated.extend(is_new.then_some(shard));
        shard
    }

    /// The segment's shard for `copy`, which is a copy of its wire `wire`.
    #[inline]
    fn shard(&mut self, copy: CopyId, wire: WireId) -> ShardId {
        match self.numbers.shards.get(index_of(copy)) {
            Some(number) => id_at(number as usize),
            None => self.new_shard(copy, wire, None),
        }
    }

    /// The shard of the operand of the annotation `node`. `alias`, a copy of the segment's `wire`, is another
    /// name for it.
    #[inline(never)]
    fn aliased_shard(&mut self, node: NodeId, alias: CopyId, wire: WireId) -> ShardId {
        let (root, copy) =
            (self.graph.uses(node)[0], self.inventory.copies.aliased(self.graph, node, alias));
        match self.numbers.shards.get(index_of(copy)) {
            Some(number) => id_at(number as usize),
            // A loop's carry can mention the result of an annotation before the annotation's own step.
            None => self.new_shard(copy, self.local_root(root, wire), Some(node)),
        }
    }

    /// Adds the shard for `copy`, whose name the node `annotation` may know.
    fn new_shard(&mut self, copy: CopyId, wire: WireId, annotation: Option<NodeId>) -> ShardId {
        let info = self.inventory.copies[copy];
        let is_made = (info.first_segment as usize) < self.segment;
        let making = match info.recipe {
            Recipe::Alias(node) => return self.aliased_shard(node, copy, wire),
            Recipe::Reshard(source) if !is_made => Making::Reshard(self.shard(source, wire)),
            Recipe::Blank if !is_made => {
                Making::Blank(self.shard(first_copy(self.graph.wire(self.segment, wire)), wire))
            }
            _ if index_of(wire) >= self.outline.imports => Making::Result,
            _ => Making::Import(annotation.and_then(|node| self.name(node))),
        };
        self.add_shard(copy, wire, info.layout.unwrap_or(LayoutId::WHOLE), making)
    }

    #[inline(always)]
    fn add_shard(&mut self, copy: CopyId, wire: WireId, id: LayoutId, making: Making) -> ShardId {
        let (inventory, copies) = (self.inventory, &self.inventory.copies);
        let layout = self
            .numbers
            .layouts
            .number(id.index(), &mut self.out.layouts, || inventory.layouts.shared(id));
        self.numbers.shards.set(index_of(copy), self.out.shards.len());
        self.out.shards.push(Shard { wire, version: copies.version(copy), layout, making })
    }

    /// Adds the name of the operand of an annotation.
    #[inline(never)]
    fn name(&mut self, annotation: NodeId) -> Option<u32> {
        let NodeKind::Annotation(number) = self.graph.nodes[annotation].kind else { return None };
        self.out.names.push(self.graph.annotation(number).operand_name.clone());
        Some(self.out.names.len() as u32 - 1)
    }

    /// Follows annotations back from the segment's `wire` towards the function's `root`.
    fn local_root(&self, root: WireId, mut wire: WireId) -> WireId {
        while index_of(wire) >= self.outline.imports && self.graph.wire(self.segment, wire) != root
        {
            let producer = self.graph.producers[self.graph.wire(self.segment, wire)];
            let local = index_of(producer) - self.graph.segment_nodes(self.segment).start;
            wire = self.outline.uses(id_at(local))[0];
        }
        wire
    }
}
