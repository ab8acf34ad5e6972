//! Values that must share a layout though no wire joins them: a group, or an argument and its result.
//!
//! They choose apart at first. Where they then differ, all get one layout and the function is solved again.

use rustc_hash::FxHashMap;
use shardwright_ir::id_at;
use shardwright_sharding::{ChoiceId, LayoutId, NodeId, NodeKind};

use super::start::Start;
use super::{Outcomes, Solver, Terms};

impl Solver<'_> {
    /// Returns whether it has solved the function again, which leaves nothing for a later run.
    pub(crate) fn honour_ties(&mut self, start: &mut Start) -> bool {
        let (ties, mut differs) = (self.ties(), false);
        let (mut given, mut settled) = (Vec::new(), FxHashMap::default());
        for members in ties {
            // A value that is in two ties joins them.
            let earlier =
                members.iter().find_map(|&node| settled.get(&self.wire_of(node)).copied());
            for (&node, choice) in
                members.iter().zip(self.agreed(&members, earlier).unwrap_or_default())
            {
                differs |= self.state.choices[node] != Some(choice);
                given.push((node, choice));
                if !matches!(self.graph.nodes[node].kind, NodeKind::Result(_)) {
                    settled.insert(self.wire_of(node), self.options.table.port(choice, 0));
                }
            }
        }

        if differs {
            for (node, choice) in given {
                start.given[node] = Some(choice);
                self.tied.insert(node);
            }
            self.wiring.nodes().for_each(|node| self.descend(node, start, |_| {}));
            (self.is_kept, self.outcomes) = (false, Outcomes::default());
            self.choose_all(start, None);
        }
        differs
    }

    fn ties(&self) -> Vec<Vec<NodeId>> {
        let mut groups = self.graph.groups.clone();
        groups.sort();
        let groups =
            groups.chunk_by(|a, b| a.0 == b.0).map(|group| group.iter().map(|it| it.1).collect());
        let mut pairs =
            if let Terms::Entry(offer) = self.terms { offer.ties.clone() } else { Vec::new() };
        pairs.sort();
        let pairs = pairs.chunk_by(|a, b| a.0 == b.0).map(|tied| {
            let results = tied.iter().map(|pair| self.wiring.results[pair.1]);
            [id_at(tied[0].0)].into_iter().chain(results).collect()
        });
        groups.chain(pairs).filter(|_| self.graph.problems.is_empty()).collect()
    }

    /// The choice of each member for a layout that all of them allow: an `earlier` one, or the smallest of theirs.
    fn agreed(&mut self, members: &[NodeId], earlier: Option<LayoutId>) -> Option<Vec<ChoiceId>> {
        /// How many layouts are tried, which keeps the time linear.
        const MOST_TRIED: usize = 4;
        let size = self.graph.size(self.wire_of(members[0]))?;
        let is_alike = |&node: &NodeId| {
            self.graph.size(self.wire_of(node)).is_some_and(|it| it.shape == size.shape)
        };
        members.iter().all(is_alike).then_some(())?;
        let mut layouts = Vec::from_iter(
            members.iter().filter_map(|&node| self.port(self.state.choices[node], 0)),
        );
        let bytes = |layout: &LayoutId| size.shard_bytes(&self.prices.list.layouts[*layout]);
        layouts.sort_by(|a, b| bytes(a).total_cmp(&bytes(b)));
        layouts.dedup();
        earlier.into_iter().chain(layouts).take(MOST_TRIED).find_map(|layout| {
            let choices = Vec::from_iter(members.iter().map(|&node| self.closest(node, layout)));
            choices
                .iter()
                .all(|&choice| self.options.table.port(choice, 0) == layout)
                .then_some(choices)
        })
    }
}
