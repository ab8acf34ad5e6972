//! Deciding for a whole function, and after an edit only for the segments that it reaches.

use std::sync::Arc;

use shardwright_ir::{Column, id_at};
use shardwright_sharding::{ChoiceId, Graph, Node, Solution, Thrift, Version, Wire, WireId};

use crate::Decisions;
use crate::copies::{Recipe, TensorCopy, first_copy};
use crate::cut::cut;
use crate::inventory::Inventory;

/// Keeps a small function from starting afresh every few edits.
const SPARE_COPIES: usize = 256;

/// The decisions of each segment of `graph`.
pub fn decide(graph: &Graph, solution: &Solution, thrift: Thrift) -> Vec<Arc<Decisions>> {
    let (mut inventory, all) = (Inventory::new(graph, solution), 0..graph.segment_count());
    if thrift.saves() {
        inventory.save(graph, &solution.choices, thrift);
    }
    cut(graph, (&solution.choices, &solution.grid), &inventory, all).map(Arc::new).collect()
}

/// Decides again after each edit to one function.
#[derive(Default)]
pub struct Decider {
    last: Option<Decided>,
}

impl Decider {
    /// What [`decide`] gives without thrift. A segment that the edit has not reached shares its last decisions.
    pub fn decide(&mut self, graph: &Graph, solution: &Arc<Solution>) -> Vec<Arc<Decisions>> {
        let updated = self.last.take().and_then(|last| last.updated(graph, solution));
        self.last.insert(updated.unwrap_or_else(|| Decided::new(graph, solution))).decisions.clone()
    }
}

struct Decided {
    version: Version,
    solution: Arc<Solution>,
    inventory: Inventory,
    /// The inventory's id for each choice of the solution. The two add choices of their own.
    translation: Vec<ChoiceId>,
    /// Those of the solution, translated.
    choices: Column<Node, ChoiceId>,
    /// With more copies than this, most are no longer in any list.
    most_copies: usize,
    decisions: Vec<Arc<Decisions>>,
}

impl Decided {
    fn new(graph: &Graph, solution: &Arc<Solution>) -> Decided {
        let (inventory, all) = (Inventory::new(graph, solution), 0..graph.segment_count());
        let decisions = cut(graph, (&solution.choices, &solution.grid), &inventory, all);
        Decided {
            decisions: decisions.map(Arc::new).collect(),
            version: graph.version(),
            solution: solution.clone(),
            translation: solution.table.ids().collect(),
            choices: solution.choices.clone(),
            most_copies: 2 * inventory.copies.count() + SPARE_COPIES,
            inventory,
        }
    }

    /// `None` if too little is known about how `graph` and `solution` differ from the last ones.
    fn updated(mut self, graph: &Graph, solution: &Arc<Solution>) -> Option<Decided> {
        let serves =
            self.inventory.copies.count() <= self.most_copies && solution.extends(&self.solution);
        let difference = graph.difference(&self.version).filter(|_| serves)?;
        let mut is_edited = vec![false; graph.segment_count()];
        difference.segments.iter().for_each(|&segment| is_edited[segment] = true);
        let mut stale = difference.wires;
        self.take_choices(graph, solution, &mut is_edited, &mut stale);

        let stale = Stale::new(graph, stale);
        let copies = &mut self.inventory.copies;
        let old = Vec::from_iter(stale.wires.iter().map(|&wire| copies.forget(wire)));
        let touching = (0..graph.segment_count())
            .filter(|&it| is_edited[it] || touches(graph, it, &stale.is_stale));
        let touching = Vec::from_iter(touching);
        let arguments =
            stale.wires.iter().copied().take_while(|&wire| wire < id_at(graph.argument_count()));
        self.inventory.collect(graph, &self.choices, arguments, touching.iter().copied());

        let mut is_changed = Column::filled(graph.wires.len(), false);
        for (&wire, old) in stale.wires.iter().zip(old) {
            let has_moved = |node| {
                is_changed[graph.uses(node)[0]]
                    || graph.locate(node).is_some_and(|at| is_edited[at.0])
            };
            let first = self.inventory.copies[first_copy(wire)];
            is_changed[wire] = !self.are_same(old, first)
                || matches!(first.recipe, Recipe::Alias(node) if has_moved(node));
        }
        let reached =
            touching.into_iter().filter(|&it| is_edited[it] || touches(graph, it, &is_changed));
        let reached = Vec::from_iter(reached);
        let decisions =
            cut(graph, (&self.choices, &solution.grid), &self.inventory, reached.iter().copied());
        reached
            .iter()
            .zip(decisions)
            .for_each(|(&segment, new)| self.decisions[segment] = Arc::new(new));
        Some(Decided { version: graph.version(), solution: solution.clone(), ..self })
    }

    /// Takes over the choices that differ. Their segments count as edited, and their wires as stale.
    fn take_choices(
        &mut self,
        graph: &Graph,
        solution: &Solution,
        is_edited: &mut [bool],
        stale: &mut Vec<WireId>,
    ) {
        for choice in solution.table.ids().skip(self.translation.len()) {
            self.translation.push(self.inventory.adopt(solution, choice));
        }
        let (was, is) = (self.solution.choices.as_slice(), solution.choices.as_slice());
        let segments =
            (0..graph.segment_count()).map(|it| (Some(it), graph.slot(it).nodes.clone()));
        for (segment, nodes) in [(None, 0..graph.argument_count())].into_iter().chain(segments) {
            if !was[nodes.clone()]
                .iter()
                .zip(&is[nodes.clone()])
                .fold(true, |all, (a, b)| all & (a == b))
            {
                segment.inspect(|&segment| is_edited[segment] = true);
                for node in nodes.filter(|&node| was[node] != is[node]).map(id_at::<Node>) {
                    self.choices[node] = self.translation[solution.choices[node].index()];
                    stale.extend(
                        graph.uses(node).iter().copied().chain(graph.nodes[node].results()),
                    );
                }
            }
        }
    }

    /// Whether two lists of copies, of which these are the first, make a segment write the same.
    fn are_same(&self, mut was: TensorCopy, mut is: TensorCopy) -> bool {
        let copies = &self.inventory.copies;
        loop {
            let is_same = was.layout == is.layout
                && match (was.recipe, is.recipe) {
                    (Recipe::Reshard(a), Recipe::Reshard(b)) => {
                        copies.version(a) == copies.version(b)
                            && was.first_segment == is.first_segment
                    }
                    (Recipe::Blank, Recipe::Blank) => was.first_segment == is.first_segment,
                    (was, is) => was == is,
                };
            match (was.next(), is.next()) {
                (Some(a), Some(b)) if is_same => (was, is) = (copies[a], copies[b]),
                (a, b) => return is_same && a == b,
            }
        }
    }
}

/// The tensors whose copies may have changed.
struct Stale {
    /// In order.
    wires: Vec<WireId>,
    is_stale: Column<Wire, bool>,
}

impl Stale {
    /// `wires`, the operands of those that are remade, and the names that annotations give to any.
    fn new(graph: &Graph, mut open: Vec<WireId>) -> Stale {
        let mut stale =
            Stale { wires: Vec::new(), is_stale: Column::filled(graph.wires.len(), false) };
        while let Some(wire) = open.pop() {
            if stale.add(wire) && graph.is_remade(wire) {
                open.extend(graph.operands(graph.producers[wire]));
            }
        }
        for (operand, result) in graph.annotated_wires() {
            if stale.is_stale[operand] {
                stale.add(result);
            }
        }
        stale.wires.sort();
        stale
    }

    /// Returns whether `wire` is new.
    fn add(&mut self, wire: WireId) -> bool {
        let is_new = !std::mem::replace(&mut self.is_stale[wire], true);
        self.wires.extend(is_new.then_some(wire));
        is_new
    }
}

/// Whether a segment defines or imports a tensor that `is_marked`.
fn touches(graph: &Graph, segment: usize, is_marked: &Column<Wire, bool>) -> bool {
    is_marked.as_slice()[graph.slot(segment).wires.clone()].iter().fold(false, |any, &it| any | it)
        || graph.imports(segment).any(|wire| is_marked[wire] && graph.size(wire).is_some())
}
