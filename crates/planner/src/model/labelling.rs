//! The cheapest label for each vertex of a graph with costs on vertices and edges, by sequential
//! tree-reweighted message passing (Kolmogorov, 2006).

use std::ops::Range;

/// It stops after this many sweeps, or after this many that found nothing better.
const SWEEPS: (usize, usize) = (40, 6);
/// A smaller share of the cost is a rounding error, and no gain.
pub(super) const LEAST_GAIN: f64 = 1e-9;

#[derive(Default)]
pub(super) struct Problem {
    /// Where the costs of each vertex's labels are.
    vertices: Vec<Range<usize>>,
    edges: Vec<Edge>,
    costs: Vec<f64>,
    message_count: usize,
}

struct Edge {
    /// The earlier vertex, and the later one.
    ends: [usize; 2],
    /// Where its costs start. They have a row for each label of the earlier vertex.
    costs: usize,
    /// Where the message to each end starts.
    messages: [usize; 2],
}

impl Problem {
    /// Adds the next vertex, with the cost of each of its labels.
    pub(super) fn add_vertex(&mut self, costs: impl IntoIterator<Item = f64>) {
        let start = self.costs.len();
        self.costs.extend(costs);
        self.vertices.push(start..self.costs.len());
    }

    /// Adds `cost` to each pair of labels of two vertices, of which the first is not the later. Calls for
    /// the same two should follow each other.
    pub(super) fn add_costs(&mut self, ends: [usize; 2], mut cost: impl FnMut([usize; 2]) -> f64) {
        let [rows, columns] = ends.map(|end| self.vertices[end].len());
        let [first, second] = ends.map(|end| self.vertices[end].start);
        if ends[0] == ends[1] {
            (0..rows).for_each(|label| self.costs[first + label] += cost([label, label]));
        } else if columns == 1 {
            (0..rows).for_each(|label| self.costs[first + label] += cost([label, 0]));
        } else if rows == 1 {
            (0..columns).for_each(|label| self.costs[second + label] += cost([0, label]));
        } else {
            if self.edges.last().is_none_or(|last| last.ends != ends) {
                let messages = [self.message_count, self.message_count + rows];
                self.edges.push(Edge { ends, costs: self.costs.len(), messages });
                self.costs.resize(self.costs.len() + rows * columns, 0.0);
                self.message_count += rows + columns;
            }
            let start = self.edges[self.edges.len() - 1].costs;
            for at in 0..rows * columns {
                self.costs[start + at] += cost([at / columns, at % columns]);
            }
        }
    }

    /// A label for each vertex, if that is cheaper than giving each its first.
    pub(super) fn improvement(&self) -> Option<Vec<usize>> {
        let mut incident = vec![Vec::new(); self.vertices.len()];
        for edge in &self.edges {
            (0..2).for_each(|side| incident[edge.ends[side]].push((edge, side)));
        }
        let mut passing =
            Passing { problem: self, incident, messages: vec![0.0; self.message_count] };
        let (mut least, mut best) = (self.cost(&vec![0; self.vertices.len()]), None);
        let (mut least_seen, mut idle) = (f64::INFINITY, 0);
        for _ in 0..SWEEPS.0 {
            (0..self.vertices.len()).for_each(|vertex| passing.send(vertex, 0));
            (0..self.vertices.len()).rev().for_each(|vertex| passing.send(vertex, 1));
            let labels = passing.labels();
            let cost = self.cost(&labels);
            if cost < least * (1.0 - LEAST_GAIN) {
                (least, best) = (cost, Some(labels));
            }
            idle = if cost < least_seen * (1.0 - LEAST_GAIN) { 0 } else { idle + 1 };
            least_seen = least_seen.min(cost);
            if idle == SWEEPS.1 {
                break;
            }
        }
        best
    }

    /// The cost of `edge` if the end on `side` has the label `own`, and the other end `other`.
    #[inline]
    fn edge_cost(&self, edge: &Edge, side: usize, own: usize, other: usize) -> f64 {
        let (row, column) = if side == 0 { (own, other) } else { (other, own) };
        self.costs[edge.costs + row * (self.vertices[edge.ends[1]].len()) + column]
    }

    fn cost(&self, labels: &[usize]) -> f64 {
        let vertices =
            self.vertices.iter().zip(labels).map(|(at, label)| self.costs[at.start + label]);
        let edge = |it: &Edge| self.edge_cost(it, 0, labels[it.ends[0]], labels[it.ends[1]]);
        vertices.chain(self.edges.iter().map(edge)).sum()
    }
}

type Costs = smallvec::SmallVec<[f64; 12]>;

struct Passing<'a> {
    problem: &'a Problem,
    /// The edges of each vertex, and which of their ends it is.
    incident: Vec<Vec<(&'a Edge, usize)>>,
    messages: Vec<f64>,
}

impl Passing<'_> {
    /// Sends messages along the edges that have `vertex` on `side`.
    fn send(&mut self, vertex: usize, side: usize) {
        let (problem, incident) = (self.problem, &self.incident[vertex]);
        let mut belief = Costs::from_slice(&problem.costs[problem.vertices[vertex].clone()]);
        let mut counts = [0.0f64; 2];
        for &(edge, side) in incident {
            counts[side] += 1.0;
            belief.iter_mut().zip(&self.messages[edge.messages[side]..]).for_each(|(a, b)| *a += b);
        }
        let share = 1.0 / counts[0].max(counts[1]);
        for &(edge, _) in incident.iter().filter(|it| it.1 == side) {
            let received = belief.iter().zip(&self.messages[edge.messages[side]..]);
            let own: Costs = received.map(|(belief, message)| share * belief - message).collect();
            let count = problem.vertices[edge.ends[1 - side]].len();
            let message = &mut self.messages[edge.messages[1 - side]..][..count];
            for (other, slot) in message.iter_mut().enumerate() {
                let costs = own.iter().enumerate();
                *slot =
                    least(costs.map(|(at, own)| own + problem.edge_cost(edge, side, at, other)));
            }
            let floor = least(message.iter().copied());
            message.iter_mut().for_each(|slot| *slot -= floor);
        }
    }

    /// Each vertex takes its best label, given those of the earlier ones and the messages of the later ones.
    fn labels(&self) -> Vec<usize> {
        let (problem, mut labels) = (self.problem, Vec::with_capacity(self.incident.len()));
        for (at, incident) in problem.vertices.iter().zip(&self.incident) {
            let mut costs = Costs::from_slice(&problem.costs[at.clone()]);
            for &(edge, side) in incident {
                for (label, cost) in costs.iter_mut().enumerate() {
                    *cost += match side {
                        0 => self.messages[edge.messages[0] + label],
                        _ => problem.edge_cost(edge, 1, label, labels[edge.ends[0]]),
                    };
                }
            }
            // Rounding must not decide between equals, or layers that are alike would differ.
            let floor = least(costs.iter().copied()) * (1.0 + LEAST_GAIN);
            labels.push(costs.iter().position(|&cost| cost <= floor).unwrap_or(0));
        }
        labels
    }
}

fn least(costs: impl Iterator<Item = f64>) -> f64 {
    costs.fold(f64::INFINITY, |least, cost| if cost < least { cost } else { least })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_cheapest_labels_of_a_tree() {
        const LABELS: usize = 3;
        const VERTICES: usize = 6;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let mut problem = Problem::default();
            (0..VERTICES).for_each(|_| problem.add_vertex([(); LABELS].map(|()| random.f64())));
            for vertex in 1..VERTICES {
                problem.add_costs([random.usize(..vertex), vertex], |_| random.f64());
            }
            let digits =
                |it: usize| (0..VERTICES as u32).map(move |at| it / LABELS.pow(at) % LABELS);
            let all = (0..LABELS.pow(VERTICES as u32)).map(|it| Vec::from_iter(digits(it)));
            let found = problem.improvement().unwrap_or(vec![0; VERTICES]);
            assert_eq!(problem.cost(&found), least(all.map(|labels| problem.cost(&labels))));
        }
    }
}
