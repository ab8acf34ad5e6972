//! Which nodes are kernels, and which are computed inside the kernels that use them.

use shardwright_ir::Column;
use smallvec::SmallVec;

use super::graph::{Class, Flow, Node, Tensor, TensorId};

/// A cheap op is computed again in at most this many kernels, which keeps the time linear.
const MOST_COPIES: usize = 8;
/// Light kernels that are at most this many nodes apart count as one with several results.
const SIBLING_DISTANCE: usize = 32;
/// Operands of up to this many times the size of a result count as no larger, which allows for a bias or a mean.
const MOST_READ: f64 = 1.1;

pub(super) struct Kernels {
    /// Whether each node runs by itself and writes its results. The others are fused or dead.
    pub(super) is_kernel: Vec<bool>,
    /// Each tensor in memory that a kernel reads, once. They are sorted by kernel.
    reads: Vec<Read>,
    /// Where those of each node start, and where the last end.
    starts: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Read {
    kernel: usize,
    pub(super) tensor: TensorId,
    /// How much of it.
    pub(super) bytes: u64,
}

/// What the users of a tensor ask of it.
#[derive(Clone, Default)]
struct Demand {
    /// The kernels that take it, up to one more than [`MOST_COPIES`].
    kernels: SmallVec<[usize; 2]>,
    /// Whether one of them is a product, which takes only views of what is in memory.
    is_factor: bool,
    /// Whether one needs it in memory.
    is_stored: bool,
}

impl Kernels {
    pub(super) fn of(flow: &Flow) -> Kernels {
        let mut demands = Column::<Tensor, _>::filled(flow.tensors.len(), Demand::default());
        let (mut is_kernel, mut reads) = (vec![false; flow.nodes.len()], Vec::new());
        for (number, node) in flow.nodes.iter().enumerate().rev() {
            let mut own = Demand::default();
            node.results.iter().for_each(|&result| own.join(&demands[result]));
            let is_pure = !matches!(
                node.class,
                Class::Collective(..) | Class::Opaque | Class::Boundary | Class::Call(_)
            );
            if is_pure && own.kernels.is_empty() {
                continue;
            }
            if !can_fuse(flow, node, &own) {
                is_kernel[number] = true;
                let is_factor = matches!(node.class, Class::Product(..));
                own = Demand {
                    kernels: SmallVec::from_slice(&[number]),
                    is_factor,
                    is_stored: !is_pure,
                };
            }
            for &tensor in &node.operands {
                demands[tensor].join(&own);
                let bytes = bytes_read(flow, node, &flow.tensors[tensor]);
                reads.extend(own.kernels.iter().map(|&kernel| Read { kernel, tensor, bytes }));
            }
            for &tensor in node.destinations.iter().flatten() {
                demands[tensor].join(&Demand { is_stored: true, ..own.clone() });
                let is_read = !matches!(node.class, Class::Update | Class::Boundary);
                let bytes = if is_read { flow.tensors[tensor].bytes } else { 0 };
                reads.push(Read { kernel: number, tensor, bytes });
            }
        }
        reads.retain(|read| flow.tensors[read.tensor].node.is_none_or(|node| is_kernel[node]));
        reads.sort_unstable_by_key(|read| (read.kernel, read.tensor));
        reads.dedup_by(|next, first| {
            let is_same = (next.kernel, next.tensor) == (first.kernel, first.tensor);
            if is_same {
                first.bytes =
                    first.bytes.saturating_add(next.bytes).min(flow.tensors[next.tensor].bytes);
            }
            is_same
        });
        let mut starts = vec![0; flow.nodes.len() + 1];
        reads.iter().for_each(|read| starts[read.kernel + 1] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        Kernels { is_kernel, reads, starts }
    }

    /// Each kernel with its number, in order.
    pub(super) fn all<'a>(&self, flow: &'a Flow) -> impl Iterator<Item = (usize, &'a Node)> {
        flow.nodes.iter().enumerate().filter(|(number, _)| self.is_kernel[*number])
    }

    pub(super) fn reads(&self, kernel: usize) -> &[Read] {
        &self.reads[self.starts[kernel]..self.starts[kernel + 1]]
    }
}

impl Demand {
    fn join(&mut self, other: &Demand) {
        self.is_factor |= other.is_factor;
        self.is_stored |= other.is_stored;
        for kernel in &other.kernels {
            if self.kernels.len() <= MOST_COPIES && !self.kernels.contains(kernel) {
                self.kernels.push(*kernel);
            }
        }
    }
}

/// Whether the kernels that make this `demand` on the results of `node` compute them.
fn can_fuse(flow: &Flow, node: &Node, demand: &Demand) -> bool {
    let tensor = |&tensor: &TensorId| &flow.tensors[tensor];
    if demand.is_stored || !matches!(node.class, Class::View | Class::Map) {
        return false;
    }
    if node.results.iter().all(|result| tensor(result).is_blank) {
        return true;
    }
    let total =
        |tensors: &[TensorId]| tensors.iter().map(|it| tensor(it).viewed_bytes as f64).sum::<f64>();
    let kernels = || demand.kernels.iter().copied();
    let are_siblings = || {
        let is_light = |kernel: usize| {
            matches!(flow.nodes[kernel].class, Class::View | Class::Map | Class::Reduction)
        };
        let first = kernels().min().unwrap_or(0);
        kernels().all(|kernel| is_light(kernel) && kernel - first <= SIBLING_DISTANCE)
    };
    // Kernels that are far apart each compute it only if they then read less, or two of them no more.
    let pays = || match (kernels().len(), total(&node.operands), total(&node.results)) {
        (1, ..) => true,
        (2, read, given) if read <= MOST_READ * given => true,
        (_, read, given) => read < given || are_siblings(),
    };
    kernels().len() <= MOST_COPIES
        && kernels().all(|kernel| flow.nodes[kernel].scope == node.scope)
        && (node.class == Class::View || !demand.is_factor && pays())
}

/// A slice or a lookup reads only as many elements as it gives.
fn bytes_read(flow: &Flow, node: &Node, operand: &Tensor) -> u64 {
    match (node.class, node.results.first().map(|&result| flow.tensors[result].elements)) {
        (Class::View | Class::Map, Some(given)) if given < operand.elements => {
            operand.bytes / operand.elements * given
        }
        _ => operand.bytes,
    }
}
