//! Ops that nothing but the names of their operands and results tells apart.

use shardwright_ir::{Body, Column, Op, OpId};

use super::{Facts, excerpts};

/// How many twins with different facts an op is compared with.
const MOST_RIVALS: usize = 8;

/// For each op that is unlike all earlier ones, the next such twin of it.
pub(super) struct Rivals(Column<Op, Option<OpId>>);

impl Rivals {
    pub(super) fn for_body(body: &Body) -> Rivals {
        Rivals(Column::filled(body.op_count(), None))
    }

    /// The op that `op` is [like](Facts::like). Those before it have their facts.
    #[inline]
    pub(super) fn find_like(&mut self, facts: &Facts, body: &Body, op: OpId) -> OpId {
        let mut rival = body.twin(op);
        if facts.likes.0[rival].is_none() || excerpts::depends_on_names(facts, body, op) {
            return op;
        }
        for _ in 0..MOST_RIVALS {
            let mut operands = body.operands(rival).iter().zip(body.operands(op));
            if operands.all(|(&theirs, &own)| facts.of(theirs) == facts.of(own)) {
                return rival;
            }
            rival = *self.0[rival].get_or_insert(op);
        }
        op
    }
}
