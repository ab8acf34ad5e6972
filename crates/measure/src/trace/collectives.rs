//! What each collective sends, if its group is a ring.

use shardwright_ir::shard::{Grid, split_axes};
use shardwright_ir::{Family, IntPredicate, Key, OpId, OpKind, ValueId};
use shardwright_sharding::cost::Traffic;
use shardwright_sharding::{Axes, Axis};

use super::terms::TermId;
use super::walk::Walk;
use super::{Event, Guess};
use crate::sizes::element_bytes;

/// How ops of this kind communicate, if they do.
pub fn traffic(kind: OpKind) -> Option<Traffic> {
    use OpKind::*;
    Some(match kind {
        ShardAllSlice | StablehloPartitionId | StablehloReplicaId => return None,
        ShardAllReduce | StablehloAllReduce | StablehloCrossReplicaSum => Traffic::Reduce,
        ShardAllGather | StablehloAllGather => Traffic::Gather,
        ShardReduceScatter | ShardScatter | StablehloReduceScatter => Traffic::Scatter,
        ShardAllToAll | StablehloAllToAll => Traffic::Exchange,
        _ if matches!(kind.family(), Family::Collective | Family::HloCollective) => Traffic::Send,
        _ => return None,
    })
}

fn axes_of(grid: &Grid, numbers: &[i64]) -> Axes {
    numbers.iter().filter_map(|&number| Axis::of(grid, number as usize)).collect()
}

impl Walk<'_, '_, '_> {
    pub(super) fn collective(&mut self, op: OpId) {
        use OpKind::*;
        let (body, kind) = (self.body, self.body.kind(op));
        // What is received is counted where it is sent.
        let traffic = traffic(kind).filter(|_| kind != ShardRecv);
        let Some((grid, traffic)) = self.grid(op).zip(traffic) else { return };
        let data = body.operands(op)[0];
        let devices = Axis::group_size(axes_of(&grid, body.array_attr(op, Key::GRID_AXES))) as f64;
        let share = if kind == ShardUpdateHalo { 1.0 } else { traffic.sent(1.0, devices) };
        let elements = match kind {
            ShardUpdateHalo => self.halo_elements(op, &grid),
            ShardSend => {
                let (leaves, elements) = (self.leaves(op, &grid), self.elements_of(op, data, None));
                self.tracer.terms.product(leaves, elements)
            }
            _ => self.elements_of(op, data, None),
        };
        let bytes = element_bytes(body.table(), body.table().element(body.ty(data))) as f64;
        self.tally.count(Event::Run(self.at(op)), TermId::ONE, 1.0);
        self.tally.count(Event::Bytes(self.at(op)), elements, share * bytes);
    }

    /// The size of dimension `dim` of what a collective gives.
    pub(super) fn received_size(&mut self, op: OpId, dim: usize) -> Option<TermId> {
        let body = self.body;
        let axes = axes_of(&self.grid(op)?, body.array_attr(op, Key::GRID_AXES));
        let mut size = self.size(body.operands(op)[0], dim)?;
        let terms = &mut self.tracer.terms;
        let devices = terms.constant(Axis::group_size(axes));
        let names_dim = |key: Key| body.int_attr(op, key) == Some(dim as i64);
        if [Key::GATHER_AXIS, Key::CONCAT_AXIS].into_iter().any(names_dim) {
            size = terms.product(size, devices);
        }
        if [Key::SLICE_AXIS, Key::SCATTER_AXIS, Key::SPLIT_AXIS].into_iter().any(names_dim) {
            size = terms.index_op(OpKind::ArithDivui, &[size, devices]);
        }
        Some(size)
    }

    /// The elements of `data`, or of one of its rows along `without`.
    pub(super) fn elements_of(
        &mut self,
        op: OpId,
        data: ValueId,
        without: Option<usize>,
    ) -> TermId {
        let dims = (0..self.body.shape(data).len()).filter(|&dim| Some(dim) != without);
        dims.fold(TermId::ONE, |product, dim| {
            let size = self.size(data, dim);
            let size = self.or_guessed(op, size);
            self.tracer.terms.product(product, size)
        })
    }

    fn or_guessed(&mut self, op: OpId, size: Option<TermId>) -> TermId {
        size.unwrap_or_else(|| {
            self.guess(Guess::Size, op);
            self.tracer.terms.constant(self.tracer.dynamic_size)
        })
    }

    /// Whether a `send` goes to another device. If its peer is not known, it does.
    fn leaves(&mut self, op: OpId, grid: &Grid) -> TermId {
        let body = self.body;
        let peer = body.mixed_attr(op, Key::DESTINATION, &body.operands(op)[1..]);
        let mut leaves = TermId::ZERO;
        for (&axis, coordinate) in body.array_attr(op, Key::GRID_AXES).iter().zip(peer) {
            let Some(coordinate) = self.mixed(coordinate) else { return TermId::ONE };
            let terms = &mut self.tracer.terms;
            let own = terms.position(&axes_of(grid, &[axis]));
            let differs = terms.test(IntPredicate::Ne, own, coordinate);
            leaves = terms.index_op(OpKind::ArithOri, &[leaves, differs]);
        }
        leaves
    }

    /// A device fills the high halo of the one before it, and the low halo of the one after it.
    fn halo_elements(&mut self, op: OpId, grid: &Grid) -> TermId {
        let (body, operands) = (self.body, self.body.operands(op));
        let halos = body.mixed_attr(op, Key::STATIC_HALO_SIZES, &operands[1..]);
        let split = split_axes(body, op).iter().enumerate().filter(|(_, axes)| !axes.is_empty());
        let mut total = TermId::ZERO;
        for ((dim, axes), halos) in split.zip(halos.chunks_exact(2)) {
            let (axes, row) = (axes_of(grid, axes), self.elements_of(op, operands[0], Some(dim)));
            for (halo, end) in [(halos[1], 0), (halos[0], Axis::group_size(axes.clone()) - 1)] {
                let rows = self.mixed(halo);
                let (rows, terms) = (self.or_guessed(op, rows), &mut self.tracer.terms);
                let (position, end) = (terms.position(&axes), terms.constant(end));
                let has_neighbour = terms.test(IntPredicate::Ne, position, end);
                let elements = terms.product(rows, row);
                let sent = terms.product(has_neighbour, elements);
                total = terms.add(total, sent);
            }
        }
        total
    }
}
