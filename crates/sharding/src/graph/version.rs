//! What an edit has changed in a graph, so that those who work on it can redo only that.

use std::ops::Range;
use std::sync::Arc;

use shardwright_ir::{id_at, index_of};

use super::segment::Segment;
use super::{Graph, NodeId, Signature, WireId};

/// Enough of a graph to tell how a later one differs.
#[derive(Debug)]
pub struct Version {
    signature: Arc<Signature>,
    segments: Vec<Arc<Segment>>,
}

/// Where a graph differs from an earlier [`Version`]. All other nodes and wires are what they were, and
/// so are the numbers of all rules and sizes.
#[derive(Debug, Default)]
pub struct Difference {
    /// The segments that have other nodes, other imports or other exports, in order.
    pub segments: Vec<usize>,
    /// The wires of their slots, and those that they import or have imported, in order.
    pub wires: Vec<WireId>,
}

impl Difference {
    /// Whether `node` of `graph` is in the slot of a segment that differs.
    pub fn has_node(&self, graph: &Graph, node: NodeId) -> bool {
        let slot = |&segment: &usize| &graph.slot(segment).nodes;
        let next = self.segments.partition_point(|segment| slot(segment).end <= index_of(node));
        self.segments.get(next).is_some_and(|segment| slot(segment).start <= index_of(node))
    }
}

impl Graph {
    /// This graph, as later ones are compared with it.
    pub fn version(&self) -> Version {
        Version { signature: self.signature.clone(), segments: self.segments.clone() }
    }

    /// Makes this graph equal to `newer`. If that is [relinked](Graph::relink) from it, little is copied.
    pub fn catch_up(&mut self, newer: &Graph) {
        fn copy<T: Copy>(to: &mut [T], from: &[T], range: &Range<usize>) {
            to[range.clone()].copy_from_slice(&from[range.clone()]);
        }
        let Some(difference) = newer.difference(&self.version()) else {
            return self.clone_from(newer);
        };
        // The pattern names every field, so that a new one cannot be left out.
        let Graph {
            nodes,
            wires,
            rules,
            sizes,
            calls,
            producers,
            live,
            remade,
            used,
            for_users,
            groups,
            grids,
            problems,
            exported,
            signature: _,
            most_numbers: _,
            uses,
            roles,
            segments,
            annotations,
            pins,
        } = self;
        for slot in difference.segments.iter().map(|&segment| newer.slot(segment)) {
            copy(nodes.as_mut_slice(), newer.nodes.as_slice(), &slot.nodes);
            copy(remade.as_mut_slice(), newer.remade.as_slice(), &slot.nodes);
            copy(wires.as_mut_slice(), newer.wires.as_slice(), &slot.wires);
            copy(producers.as_mut_slice(), newer.producers.as_slice(), &slot.wires);
            copy(uses, &newer.uses, &slot.uses);
            copy(roles, &newer.roles, &slot.uses);
            copy(annotations, &newer.annotations, &slot.annotations);
        }
        difference.wires.iter().for_each(|&wire| pins[wire] = newer.pins[wire]);
        rules.extend(newer.rules.iter().skip(rules.len()).cloned());
        sizes.extend(newer.sizes.iter().skip(sizes.len()).cloned());
        (*live, *used, *exported) =
            (newer.live.clone(), newer.used.clone(), newer.exported.clone());
        (*calls, *for_users) = (newer.calls.clone(), newer.for_users.clone());
        (*grids, *problems) = (newer.grids.clone(), newer.problems.clone());
        groups.clone_from(&newer.groups);
        segments.clone_from(&newer.segments);
    }

    /// `None` unless this graph is [relinked](Graph::relink) from that of `old`, and no segment has moved.
    pub fn difference(&self, old: &Version) -> Option<Difference> {
        if !Arc::ptr_eq(&self.signature, &old.signature)
            || self.segments.len() != old.segments.len()
        {
            return None;
        }
        let mut difference = Difference::default();
        for (number, (was, is)) in old.segments.iter().zip(&self.segments).enumerate() {
            if !Arc::ptr_eq(was, is) {
                (was.slot == is.slot).then_some(())?;
                difference.segments.push(number);
                let imports = was.imports.iter().chain(&is.imports).map(|import| import.wire);
                difference.wires.extend(imports.chain(is.slot.wires.clone().map(id_at)));
            }
        }
        difference.wires.sort();
        difference.wires.dedup();
        Some(difference)
    }
}
