//! The ops whose copies later ones can repeat.

use shardwright_ir::{Body, Column, Op, OpId};
use shardwright_spmd::Placement;

/// How many ways of writing one op are compared with a later placement, which keeps the time linear.
const MOST_COMPARED: usize = 16;

/// For each op, the placements in which a [like](shardwright_dialects::Facts::like) op was only copied.
pub(super) struct Models<'a> {
    latest: Column<Op, Option<u32>>,
    models: Vec<Model<'a>>,
}

struct Model<'a> {
    placement: &'a Placement,
    copy: OpId,
    earlier: Option<u32>,
}

impl<'a> Models<'a> {
    pub(super) fn new(body: &Body, room: usize) -> Self {
        Models { latest: Column::filled(body.op_count(), None), models: Vec::with_capacity(room) }
    }

    /// The copy that was written in a placement of `op` that `suits`.
    #[inline]
    pub(super) fn find(&self, op: OpId, suits: impl Fn(&Placement) -> bool) -> Option<OpId> {
        let at = |number: Option<u32>| Some(&self.models[number? as usize]);
        let models = std::iter::successors(at(self.latest[op]), |model| at(model.earlier));
        models.take(MOST_COMPARED).find(|model| suits(model.placement)).map(|model| model.copy)
    }

    #[inline]
    pub(super) fn add(&mut self, op: OpId, placement: &'a Placement, copy: OpId) {
        let earlier = self.latest[op].replace(self.models.len() as u32);
        self.models.push(Model { placement, copy, earlier });
    }
}
