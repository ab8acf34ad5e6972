//! When each tensor takes memory of its own.

use std::ops::Range;

use shardwright_ir::{Column, index_of};

use super::fusion::Kernels;
use super::graph::{Class, Flow, Node, Tensor, TensorId};

/// What a call holds besides its arguments and the stored constants.
pub(super) struct Memory {
    /// The nodes during which each tensor has a buffer of its own.
    lives: Column<Tensor, Range<usize>>,
    /// Each kernel, with the bytes that are held while it runs.
    pub(super) profile: Vec<(usize, u64)>,
}

struct Allocator<'a> {
    flow: &'a Flow,
    /// The last node that needs the elements of each tensor.
    last_uses: Column<Tensor, usize>,
    lives: Column<Tensor, Range<usize>>,
    /// The donated argument or the carry in whose buffer each tensor is written, if there is one.
    hosts: Column<Tensor, Option<TensorId>>,
    /// For those hosts, the last node that needs any tensor in their buffer.
    busy_until: Column<Tensor, usize>,
}

impl Memory {
    pub(super) fn of(flow: &Flow, kernels: &Kernels) -> Memory {
        let (last_uses, count) = (last_uses(flow, kernels), flow.tensors.len());
        let mut allocator = Allocator {
            flow,
            busy_until: last_uses.clone(),
            last_uses,
            lives: Column::filled(count, 0..0),
            hosts: Column::filled(count, None),
        };
        kernels.all(flow).for_each(|(number, node)| allocator.allocate(kernels, number, node));
        let Allocator { mut lives, busy_until, .. } = allocator;
        for &(tensor, host) in &flow.moves {
            let (life, host_start) = (&mut lives[tensor], flow.tensors[host].node.unwrap_or(0));
            if life.start >= host_start && flow.tensors[tensor].reserved_until.is_none() {
                life.end = life.end.min(busy_until[host].max(life.start));
            }
        }
        let mut changes = vec![0i128; flow.nodes.len() + 1];
        for (life, tensor) in lives.as_slice().iter().zip(flow.tensors.as_slice()) {
            changes[life.start] += i128::from(tensor.bytes);
            changes[life.end] -= i128::from(tensor.bytes);
        }
        let held = changes.into_iter().scan(0, |held, change| {
            *held += change;
            Some(u64::try_from(*held).unwrap_or(u64::MAX))
        });
        let profile = held.take(flow.nodes.len()).enumerate();
        Memory { lives, profile: profile.filter(|step| kernels.is_kernel[step.0]).collect() }
    }

    /// The first kernel at which most is held, and how much.
    pub(super) fn peak(&self) -> Option<(usize, u64)> {
        // Of equal steps, `max_by_key` takes the last.
        self.profile.iter().rev().max_by_key(|step| step.1).copied()
    }

    /// The numbers of the tensors that have a buffer at `node`.
    pub(super) fn live_at(&self, node: usize) -> impl Iterator<Item = usize> {
        self.lives.ids().filter(move |&tensor| self.lives[tensor].contains(&node)).map(index_of)
    }
}

/// The next iteration of a loop needs again what this one reads from outside.
fn last_uses(flow: &Flow, kernels: &Kernels) -> Column<Tensor, usize> {
    let born = |tensor: &Tensor| tensor.node.unwrap_or(0);
    let mut last_uses: Column<Tensor, usize> = flow.tensors.as_slice().iter().map(born).collect();
    for (number, node) in kernels.all(flow) {
        for read in kernels.reads(number) {
            let tensor = &flow.tensors[read.tensor];
            // The end of a loop takes over a carry's buffer, and not its old elements.
            if tensor.reserved_until == Some(number) && tensor.node.is_some() {
                continue;
            }
            let (mut scope, mut until) = (node.scope, number);
            while scope != 0 {
                match flow.scopes[scope].repeats_between {
                    Some((first, last)) if tensor.node.is_none_or(|it| it < first) => until = last,
                    _ => {}
                }
                scope = flow.scopes[scope].parent;
            }
            last_uses[read.tensor] = until.max(last_uses[read.tensor]);
        }
    }
    last_uses
}

impl Allocator<'_> {
    fn allocate(&mut self, kernels: &Kernels, number: usize, node: &Node) {
        let tensors = &self.flow.tensors;
        for (index, &result) in node.results.iter().enumerate() {
            let end = tensors[result].reserved_until.unwrap_or(0).max(self.last_uses[result]);
            self.lives[result] = number..end + 1;
            let destination = node.destinations.get(index).copied().flatten();
            // An elementwise kernel and an all-reduce overwrite an operand that nothing else needs.
            let is_spare = |&old: &TensorId| {
                matches!(node.class, Class::Map | Class::Collective(..))
                    && tensors[old].reserved_until.is_none()
                    && self.lives[old].end == number + 1
                    && (tensors[old].bytes, tensors[old].elements)
                        == (tensors[result].bytes, tensors[result].elements)
            };
            let operands = kernels.reads(number).iter().map(|read| read.tensor);
            if let Some(old) = destination.or_else(|| operands.take(16).find(is_spare)) {
                self.overwrite(old, result, number);
            }
        }
    }

    /// Puts `new` in the buffer of `old`, if the node `now` is the last that needs that.
    fn overwrite(&mut self, old: TensorId, new: TensorId, now: usize) {
        let tensor = &self.flow.tensors[old];
        let is_host = tensor.reserved_until.is_some_and(|until| until > now);
        let host = if is_host { Some(old) } else { self.hosts[old] };
        if self.last_uses[old] > now {
            return;
        }
        if let Some(host) = host.filter(|&host| self.busy_until[host] <= now) {
            self.busy_until[host] = self.lives[new].end - 1;
            (self.hosts[new], self.lives[new]) = (Some(host), now..now);
        } else if !is_host && self.lives[old].end == now + 1 {
            self.lives[old].end = now;
        }
    }
}
