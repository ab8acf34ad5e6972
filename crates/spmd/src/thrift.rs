//! Holding each tensor in its smallest layout while it waits.

use rustc_hash::FxHashMap;
use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Effort, Graph, Node, NodeId, NodeKind, Thrift, WireId};

use crate::copies::{CopyId, Recipe, first_copy};
use crate::inventory::{Inventory, at_port};

/// A copy is kept through at least this many products, as from one user in a layer to the next.
const SHORTEST_WAIT: usize = 3;

impl Inventory {
    /// Adds the savings of `thrift` to a complete inventory.
    pub(crate) fn save(&mut self, graph: &Graph, choices: &Column<Node, ChoiceId>, thrift: Thrift) {
        let is_product =
            |node: NodeId| graph.rule(node).is_some_and(|it| it.effort == Effort::Contraction);
        let is_written =
            |&it: &NodeId| graph.live[it] && !graph.remade[it] && !graph.is_hint(&graph.nodes[it]);
        let nodes = || graph.nodes.ids().filter(is_written);
        let total = nodes().filter(|&node| is_product(node)).count() as f64;
        let longest =
            thrift.longest_wait().map(|share| SHORTEST_WAIT.max((share * total) as usize));
        // For each copy that is taken: how many products had run at its last use, and what stands for it now.
        let mut taken = FxHashMap::<CopyId, (usize, CopyId)>::default();
        let mut products = 0;
        for node in nodes() {
            let (info, ports) = (&graph.nodes[node], self.table.ports(choices[node]));
            for (port, (wire, role)) in graph.inputs(info).enumerate() {
                let Some(copy) = self.copies.taken(graph, wire, role, at_port(ports, port)) else {
                    continue;
                };
                let (last, mut current) = taken.get(&copy).copied().unwrap_or((products, copy));
                // What a loop reads from outside is resharded before it, and so would be held twice.
                let can_wait = matches!(info.kind, NodeKind::Op(_) | NodeKind::Call(_))
                    && info.repeats == graph.wires[wire].repeats;
                if can_wait
                    && longest.is_some_and(|longest| products - last > longest)
                    && !graph.is_remade(wire)
                    && self.growth(graph, wire, copy) > 0.0
                {
                    let segment = graph.locate(node).map_or(0, |place| place.0);
                    current = self.copies.repeat(graph, wire, copy, segment as u32);
                }
                if current != copy && matches!(info.kind, NodeKind::Op(_) | NodeKind::Call(_)) {
                    self.savings.again.insert((node, copy), current);
                }
                taken.insert(copy, (products, current));
            }
            products += usize::from(is_product(node));
        }
        for node in nodes()
            .filter(|&it| matches!(graph.nodes[it].kind, NodeKind::Op(_) | NodeKind::Call(_)))
        {
            for wire in
                graph.nodes[node].results().filter(|&it| !taken.contains_key(&first_copy(it)))
            {
                let later = Vec::from_iter(self.copies.of_wire(wire).skip(1));
                if later.iter().all(|&copy| self.growth(graph, wire, copy) < 0.0) {
                    let segment = graph.locate(node).map_or(0, |place| place.0);
                    later.iter().for_each(|&copy| self.copies[copy].first_segment = segment as u32);
                    self.savings.early.extend(later);
                }
            }
        }
    }

    /// How many more bytes `copy` has than the first of its wire, if it is resharded.
    fn growth(&self, graph: &Graph, wire: WireId, copy: CopyId) -> f64 {
        let bytes = |copy: CopyId| {
            Some(graph.size(wire)?.shard_bytes(&self.layouts[self.copies[copy].layout?]))
        };
        match self.copies[copy].recipe {
            Recipe::Reshard(_) => {
                bytes(copy).zip(bytes(first_copy(wire))).map_or(0.0, |it| it.0 - it.1)
            }
            _ => 0.0,
        }
    }
}
