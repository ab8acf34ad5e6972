//! Manual and named computations, which dissolve in the per-device program.

use rustc_hash::FxHashSet;
use shardwright_ir::{BlockId, OpId, OpKind, ValueId, id_at, index_of};

use super::Writer;

impl Writer<'_> {
    /// Whether `op` is such a computation, or ends one.
    pub(super) fn dissolves(&self, op: OpId) -> bool {
        use OpKind::*;
        matches!(self.source.body.kind(op), SdyManualComputation | SdyNamedComputation | SdyReturn)
    }

    pub(super) fn enter_in_place(&mut self, op: OpId, block: BlockId) {
        for (index, &old) in self.source.body.arguments(block).iter().enumerate() {
            let new = self.crossing(op, index);
            self.copier.bind(&mut self.out, old, new);
            self.define_carried(old, new);
        }
        self.dissolving.push(self.out.value_count());
    }

    /// Another region may use the same names, so those of this one get that of its result before them.
    pub(super) fn leave_in_place(&mut self, op: OpId, block: BlockId) {
        let (body, first) = (self.source.body, self.dissolving.pop().unwrap_or(0));
        let stem = &body.table()[body.name(body.result(op)).base];
        for value in (first..self.out.value_count()).map(id_at) {
            let name = self.out.name(value);
            if !self.out.table()[name.base].is_empty() {
                let base = format!("${stem}${}", &self.out.table()[name.base]);
                let base = self.out.table_mut().add_text(&base);
                self.out.set_name(value, name.with_base(base));
            }
        }
        let Some(&end) = body.ops(block).last() else { return };
        let mut taken = FxHashSet::<ValueId>::default();
        self.copier.enter(&mut self.out, op);
        for (index, old) in body.results(op).enumerate() {
            let value = self.crossing(end, index);
            // A value that shares its name with other results cannot leave them.
            let is_single =
                self.out.defining_op(value).is_some_and(|op| self.out.results(op).len() == 1);
            let is_free = index_of(value) >= first && is_single && taken.insert(value);
            let new = self.claim(
                value,
                self.out.ty(value),
                body.name(old),
                if is_free { 0 } else { usize::MAX },
            );
            self.copier.bind(&mut self.out, old, new);
            self.define_carried(old, new);
        }
    }
}
