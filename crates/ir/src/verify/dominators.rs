//! The dominator tree of a region.

use crate::{BlockId, Body, Key};

/// For each of `blocks`, the positions of the blocks that it dominates immediately.
///
/// A block that is never reached is a child of no block.
pub(super) fn children(body: &Body, blocks: &[BlockId]) -> Vec<Vec<usize>> {
    let successors = |block: usize| {
        let last = body.ops(blocks[block]).last();
        let all = last.map_or(&[][..], |&last| body.array_attr(last, Key::SUCCESSORS));
        all.iter().map(|&to| to as usize).filter(|&to| to < blocks.len())
    };
    let mut predecessors = vec![Vec::new(); blocks.len()];
    let (mut postorder, mut stack) = (Vec::new(), vec![(0, successors(0))]);
    while let Some((from, rest)) = stack.last_mut() {
        let from = *from;
        let Some(to) = rest.next() else {
            postorder.push(from);
            stack.pop();
            continue;
        };
        predecessors[to].push(from);
        if to != 0 && predecessors[to].len() == 1 {
            stack.push((to, successors(to)));
        }
    }
    let mut number = vec![0; blocks.len()];
    postorder.iter().enumerate().for_each(|(position, &block)| number[block] = position);

    // The iteration of Cooper, Harvey and Kennedy.
    let mut parents: Vec<Option<usize>> = vec![None; blocks.len()];
    parents[0] = Some(0);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in postorder.iter().rev().skip(1) {
            let meet = |mut a: usize, mut b: usize| {
                while a != b {
                    let lower = if number[a] < number[b] { &mut a } else { &mut b };
                    *lower = parents[*lower].unwrap_or(0);
                }
                a
            };
            let known = predecessors[block].iter().copied().filter(|&from| parents[from].is_some());
            let parent = known.reduce(meet);
            changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
    }
    let mut children = vec![Vec::new(); blocks.len()];
    for (block, parent) in parents.into_iter().enumerate().skip(1) {
        parent.into_iter().for_each(|parent| children[parent].push(block));
    }
    children
}
