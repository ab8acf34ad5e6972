//! Writing a function with its new annotations.

use shardwright_ir::{
    AttrId, BlockId, Body, Builder, Column, Copier, Key, OpId, OpKind, RegionId, TypeId, ValueId,
};
use smallvec::SmallVec;

use super::marks::{Mark, MarkId, Marks, Operand};

pub(super) fn write(marks: &Marks) -> Body {
    let body = marks.body;
    let mut writer = Writer {
        marks,
        out: Builder::extending(body),
        copier: Copier::new(body),
        values: Column::filled(marks.marks.len(), None),
    };
    writer.fill(body.entry());
    writer.out.finish()
}

struct Writer<'a> {
    marks: &'a Marks<'a>,
    out: Builder,
    copier: Copier<'a>,
    values: Column<Mark, Option<ValueId>>,
}

impl Writer<'_> {
    fn fill(&mut self, block: BlockId) {
        let marks = self.marks;
        self.copier.arguments(&mut self.out, block);
        for &op in marks.body.ops(block) {
            self.copier.enter(&mut self.out, op);
            self.annotations(&marks.around[op][0]);
            self.op(op);
            self.annotations(&marks.around[op][1]);
        }
    }

    fn op(&mut self, op: OpId) {
        let (marks, body) = (self.marks, self.marks.body);
        let regions: SmallVec<[RegionId; 2]> =
            body.regions(op).iter().map(|&region| self.region(region)).collect();
        let operands: SmallVec<[ValueId; 4]> =
            marks.operands(op).iter().map(|&operand| self.value(operand)).collect();
        let types: SmallVec<[TypeId; 2]> = body.results(op).map(|result| body.ty(result)).collect();
        self.copier.enter(&mut self.out, op);
        let copy = self.out.op(body.kind(op), &operands, &types, body[op].attrs, &regions);
        for (old, new) in body.results(op).zip(self.out.results(copy)) {
            self.copier.adopt(&mut self.out, old, new);
        }
    }

    fn region(&mut self, region: RegionId) -> RegionId {
        let body = self.marks.body;
        let block = |&block: &BlockId| {
            self.out.open_block();
            self.fill(block);
            self.out.close_block()
        };
        let blocks: SmallVec<[BlockId; 1]> = body.blocks(region).iter().map(block).collect();
        self.out.region(&blocks)
    }

    fn annotations(&mut self, marks: &[MarkId]) {
        let mut last = None;
        for &id in marks {
            let mark = &self.marks.marks[id];
            let shared = last.filter(|_| mark.shares_sharding);
            let sharding =
                *last.insert(shared.unwrap_or_else(|| mark.sharding.write(&mut self.out)));
            let operand = self.value(mark.operand);
            let attrs = [(Key::ANNOTATE_FOR_USERS, AttrId::UNIT)];
            let (attrs, ty) = (&attrs[..usize::from(mark.for_users)], self.out.ty(operand));
            self.values[id] =
                Some(self.out.value_op(OpKind::ShardShard, &[operand, sharding], ty, attrs));
        }
    }

    fn value(&mut self, operand: Operand) -> ValueId {
        match operand {
            Operand::Source(value) => self.copier.value(&mut self.out, value),
            Operand::Marked(mark) => self.values[mark].expect("a mark is written before its users"),
        }
    }
}
