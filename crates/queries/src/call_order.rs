//! The order of functions in a call graph.

use shardwright_ir::limits;

/// Whether each node is on a cycle, or is every [`limits::CALL_DEPTH`]th of a longer chain.
pub fn opaque_nodes(calls: &[Vec<usize>]) -> Vec<bool> {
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

/// The groups of nodes that reach one another, each after the groups that it calls (Tarjan's algorithm,
/// without recursion).
pub(crate) fn callees_first(calls: &[Vec<usize>]) -> Vec<Vec<usize>> {
    const DONE: usize = usize::MAX;
    // For a visited node: 1 more than the least position on `open` that it reaches.
    let mut lowest = vec![0; calls.len()];
    let (mut open, mut groups) = (Vec::new(), Vec::new());
    for root in 0..calls.len() {
        let mut path = Vec::new();
        let mut next = Some(root).filter(|&root| lowest[root] == 0);
        loop {
            if let Some(node) = next.take() {
                open.push(node);
                lowest[node] = open.len();
                path.push((node, open.len(), calls[node].iter()));
            }
            let Some((node, position, callees)) = path.last_mut() else { break };
            match callees.next() {
                Some(&callee) if lowest[callee] == 0 => next = Some(callee),
                Some(&callee) => lowest[*node] = lowest[*node].min(lowest[callee]),
                None => {
                    let (reached, position) = (lowest[*node], *position);
                    path.pop();
                    if reached == position {
                        let group = open.split_off(position - 1);
                        group.iter().for_each(|&member| lowest[member] = DONE);
                        groups.push(group);
                    } else if let Some(&(caller, ..)) = path.last() {
                        lowest[caller] = lowest[caller].min(reached);
                    }
                }
            }
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::callees_first;

    #[test]
    fn a_cycle_is_one_group_after_its_callees() {
        let calls = [vec![1], vec![2, 3], vec![1], vec![], vec![0, 4]];
        assert_eq!(callees_first(&calls), [vec![3], vec![1, 2], vec![0], vec![4]]);
    }
}
