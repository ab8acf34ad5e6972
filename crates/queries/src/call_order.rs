//! The order of functions in a call graph.

use petgraph::graph::DiGraph;
use shardwright_ir::limits;

/// Whether each node is on a cycle, or is every [`limits::CALL_DEPTH`]th of a longer chain.
pub(crate) fn opaque_nodes(calls: &[Vec<usize>]) -> Vec<bool> {
    let (mut heights, mut is_opaque) = (vec![0; calls.len()], vec![false; calls.len()]);
    for group in callees_first(calls) {
        let callees = group.iter().flat_map(|&node| &calls[node]);
        let height = 1 + callees.map(|&callee| heights[callee]).max().unwrap_or(0);
        if group.len() > 1 || calls[group[0]].contains(&group[0]) || height > limits::CALL_DEPTH {
            group.iter().for_each(|&node| is_opaque[node] = true);
        } else {
            heights[group[0]] = height;
        }
    }
    is_opaque
}

/// The groups of nodes that reach one another, each after the groups that it calls.
pub(crate) fn callees_first(calls: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::default();
    calls.iter().for_each(|_| _ = graph.add_node(()));
    let edges =
        calls.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |&to| (from, to)));
    graph.extend_with_edges(edges);
    // Unlike Tarjan's algorithm, this one does not recurse.
    let groups = petgraph::algo::kosaraju_scc(&graph).into_iter();
    groups.map(|group| group.into_iter().map(|node| node.index()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::callees_first;

    #[test]
    fn a_cycle_is_one_group_after_its_callees() {
        let calls = [vec![1], vec![2, 3], vec![1], vec![], vec![0, 4]];
        let mut groups = callees_first(&calls);
        groups.iter_mut().for_each(|group| group.sort());
        assert_eq!(groups, [vec![3], vec![1, 2], vec![0], vec![4]]);
    }
}
