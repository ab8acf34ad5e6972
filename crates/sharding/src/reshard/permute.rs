//! Handing whole shards to other devices, so that as many digits as possible get the right axis.

use super::Action;
use super::digits::{Atoms, Planner, adjacent};
use crate::{Axis, Dim, EVEN, Split};

impl Planner<'_> {
    /// Adds the permutation, if there is one that changes anything.
    pub(super) fn permute(&mut self) -> Option<()> {
        let wanted: Atoms =
            self.target.iter().copied().filter(|atom| !self.is_partial(atom.axis)).collect();
        // An axis that the target uses comes first, because a later step can move it instead of gathering it.
        let mut pool: Vec<Axis> = Vec::new();
        for atom in wanted.iter().chain(&self.current) {
            if atom.block == EVEN
                || pool.iter().any(|axis| *axis != atom.axis && axis.overlaps(atom.axis))
            {
                return None;
            }
            if !pool.contains(&atom.axis) {
                pool.push(atom.axis);
            }
        }
        let runs = || self.current.chunk_by(adjacent);
        let placed: Vec<Atoms> = runs()
            .map(|run| wanted.iter().copied().filter(|&atom| lies_in(atom, run)).collect())
            .collect();
        pool.retain(|axis| placed.iter().flatten().all(|atom| atom.axis != *axis));

        let mut permuted = Atoms::new();
        for (run, placed) in runs().zip(placed) {
            let mut period = run[0].period();
            for atom in placed {
                fill(&mut permuted, &mut pool, atom.place, period, atom.period())?;
                permuted.push(atom);
                period = atom.block;
            }
            fill(&mut permuted, &mut pool, run[0].place, period, run[run.len() - 1].block)?;
        }
        let (from, to) = (numbering(&self.current, &permuted), numbering(&permuted, &self.current));
        let (from, to): (Vec<Axis>, Vec<Axis>) = without_common_ends(from, to)?;
        self.current = permuted;
        self.record(Action::Permute { from, to }, self.shard_bytes());
        Some(())
    }
}

fn lies_in(atom: Split<Dim>, run: &[Split<Dim>]) -> bool {
    atom.place == run[0].place
        && run[0].period() % atom.period() == 0
        && atom.block % run[run.len() - 1].block == 0
}

/// Covers the digits between `period` and `block` with axes from `pool`.
fn fill(
    atoms: &mut Atoms,
    pool: &mut Vec<Axis>,
    place: Dim,
    mut period: i64,
    block: i64,
) -> Option<()> {
    while period > block {
        let axis =
            pool.remove(pool.iter().position(|axis| period / block % i64::from(axis.size) == 0)?);
        period /= i64::from(axis.size);
        atoms.push(Split { place, axis, block: period });
    }
    Some(())
}

/// The axes of `ours`, and then those that only `theirs` has, along which shards are replicated.
fn numbering(ours: &[Split<Dim>], theirs: &[Split<Dim>]) -> Vec<Axis> {
    let others = theirs.iter().filter(|atom| ours.iter().all(|own| own.axis != atom.axis));
    ours.iter().chain(others).map(|atom| atom.axis).collect()
}

/// Leaves out the leading and trailing axes along which nothing moves. `None` if that is all.
fn without_common_ends(from: Vec<Axis>, to: Vec<Axis>) -> Option<(Vec<Axis>, Vec<Axis>)> {
    let differs = |&index: &usize| from[index] != to[index];
    let moved = (0..from.len()).find(differs)?..=(0..from.len()).rfind(differs)?;
    Some((
        Axis::merge(from[moved.clone()].iter().copied()).to_vec(),
        Axis::merge(to[moved].iter().copied()).to_vec(),
    ))
}
