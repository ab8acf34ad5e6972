//! The names that mlir-opt gives to values.

use std::ops::Range;

use rustc_hash::FxHashSet;
use shardwright_ir::structured::inputs_and_inits;
use shardwright_ir::{
    Attr, BlockId, Body, Column, Family, Key, OpId, OpKind, Scalar, Value, ValueId,
};

use super::number::{write_bits, write_scalar};
use super::written;
use crate::{PrintOptions, Release};

/// A name for each value. The results of an op may share one, and differ in their member.
pub(super) struct Numbering {
    text: String,
    names: Column<Value, (Range<u32>, Option<u32>)>,
}

impl Numbering {
    pub(super) fn of(body: &Body, options: &PrintOptions<'_>) -> Numbering {
        let names = Column::filled(body.value_count(), (0..0, None));
        let numbering = Numbering { text: String::new(), names };
        let mut namer = Namer {
            body,
            is_generic: options.generic,
            release: options.release,
            numbering,
            next: Counters::default(),
            used: FxHashSet::default(),
            log: Vec::new(),
        };
        namer.region(body.root(), None);
        namer.numbering
    }

    /// The name with `%`, and the position among the results that share it.
    #[inline]
    pub(super) fn name(&self, value: ValueId) -> (&str, Option<u32>) {
        let (range, member) = &self.names[value];
        (&self.text[range.start as usize..range.end as usize], *member)
    }
}

#[derive(Clone, Copy, Default)]
struct Counters {
    value: i64,
    argument: i64,
    conflict: i64,
}

struct Namer<'a> {
    body: &'a Body,
    is_generic: bool,
    release: Release,
    numbering: Numbering,
    next: Counters,
    /// The suggested names that the open regions have taken, also in the order of their taking.
    used: FxHashSet<Box<str>>,
    log: Vec<Box<str>>,
}

impl Namer<'_> {
    /// Names a region's own values first. Each region inside then counts on from there.
    fn region(&mut self, blocks: &[BlockId], owner: Option<OpId>) {
        let body = self.body;
        let (outer, taken) = (self.next, self.log.len());
        for (position, &block) in blocks.iter().enumerate() {
            for (index, &argument) in body.arguments(block).iter().enumerate() {
                let hint = owner
                    .filter(|_| !self.is_generic)
                    .and_then(|op| argument_hint(body, op, index));
                let name = match hint {
                    Some(hint) => self.suggested(hint),
                    None if position == 0 => self.counted("%arg", |next| &mut next.argument),
                    None => self.counted("%", |next| &mut next.value),
                };
                self.numbering.names[argument] = (name, None);
            }
            for &op in body.ops(block) {
                self.results(op);
            }
        }
        for &op in blocks.iter().flat_map(|&block| body.ops(block)).rev() {
            for &region in body.regions(op).iter().rev() {
                self.region(body.blocks(region), Some(op));
            }
        }
        for name in self.log.drain(taken..) {
            self.used.remove(&name);
        }
        if !self.is_generic {
            self.next = outer;
        }
    }

    fn results(&mut self, op: OpId) {
        let results = self.body.results(op);
        let count = results.len();
        // LLVM 19 prints no op for a sharding.
        if count == 0
            || self.release == Release::Llvm19 && self.body.kind(op) == OpKind::ShardSharding
        {
            return;
        }
        if let Some(hints) =
            pair_hints(self.body.kind(op)).filter(|_| !self.is_generic && count == 2)
        {
            for (value, hint) in results.zip(hints) {
                self.numbering.names[value] = (self.suggested(hint), None);
            }
            return;
        }
        let name = match result_hint(self.body, op, self.release).filter(|_| !self.is_generic) {
            Some(hint) => self.suggested(&hint),
            None => self.counted("%", |next| &mut next.value),
        };
        for (member, value) in (0..).zip(results) {
            self.numbering.names[value] = (name.clone(), (count > 1).then_some(member));
        }
    }

    fn counted(&mut self, prefix: &str, counter: fn(&mut Counters) -> &mut i64) -> Range<u32> {
        let text = &mut self.numbering.text;
        let start = text.len();
        text.push_str(prefix);
        text.push_str(itoa::Buffer::new().format(*counter(&mut self.next)));
        *counter(&mut self.next) += 1;
        start as u32..text.len() as u32
    }

    fn suggested(&mut self, hint: &str) -> Range<u32> {
        let text = &mut self.numbering.text;
        let start = text.len();
        text.extend(["%", hint]);
        let stem = text.len();
        while self.used.contains(&text[start..]) {
            text.truncate(stem);
            text.push('_');
            text.push_str(itoa::Buffer::new().format(self.next.conflict));
            self.next.conflict += 1;
        }
        // A name with a conflict's number is unique by that number, as no hint ends in one.
        if text.len() == stem {
            self.used.insert(text[start..].into());
            self.log.push(text[start..].into());
        }
        start as u32..text.len() as u32
    }
}

fn argument_hint(body: &Body, op: OpId, index: usize) -> Option<&'static str> {
    let init = match body.kind(op) {
        OpKind::LinalgGeneric => "out",
        OpKind::LinalgMap | OpKind::LinalgReduce => "init",
        _ => return None,
    };
    Some(if index < inputs_and_inits(body, op).0.len() { "in" } else { init })
}

fn pair_hints(kind: OpKind) -> Option<[&'static str; 2]> {
    match kind {
        OpKind::ArithAdduiExtended => Some(["sum", "overflow"]),
        OpKind::ArithMulsiExtended | OpKind::ArithMuluiExtended => Some(["low", "high"]),
        OpKind::MathSincos => Some(["sin", "cos"]),
        OpKind::ShardNeighborsLinearIndices => Some(["down_linear_idx", "up_linear_idx"]),
        _ => None,
    }
}

fn result_hint(body: &Body, op: OpId, release: Release) -> Option<std::borrow::Cow<'static, str>> {
    use OpKind::*;
    let kind = body.kind(op);
    let mnemonic = || release.op_name(kind).split_once('.').map_or("", |parts| parts.1);
    let hint = match kind {
        ArithConstant | IndexConstant | IndexBoolConstant => {
            return Some(constant_hint(body, op).into());
        }
        FuncConstant => "f",
        TensorCollapseShape => "collapsed",
        TensorExpandShape => "expanded",
        TensorExtract => "extracted",
        TensorExtractSlice => "extracted_slice",
        TensorGenerate => "generated",
        TensorInsert => "inserted",
        TensorInsertSlice => "inserted_slice",
        TensorPad => "padded",
        LinalgBroadcast => "broadcasted",
        LinalgMap => "mapped",
        LinalgReduce => "reduced",
        LinalgTranspose => "transposed",
        ShardShard => "sharding_annotated",
        ShardProcessLinearIndex | ShardProcessMultiIndex => "proc_linear_idx",
        TensorCast | TensorConcat | TensorDim | TensorFromElements | TensorGather | TensorRank
        | TensorReshape | TensorScatter | TensorSplat | LinalgPack | LinalgUnpack
        | ShardSharding | ShardGridShape | ShardShardShape => mnemonic(),
        _ if kind.family() == Family::Collective && kind != ShardUpdateHalo => mnemonic(),
        _ => return None,
    };
    Some(hint.into())
}

fn constant_hint(body: &Body, op: OpId) -> String {
    let (bits, ty) = match body.attr(op, Key::VALUE) {
        Some(&Attr::Number { bits, ty }) if !ty.is_float() => (bits, ty),
        _ => return "cst".into(),
    };
    written(|hint| {
        hint.push_str(match ty {
            Scalar::Int(1) => "",
            _ if body.kind(op) == OpKind::IndexConstant => "idx",
            _ => "c",
        });
        write_bits(hint, bits, ty);
        if !matches!(ty, Scalar::Int(1) | Scalar::Index) {
            hint.push('_');
            write_scalar(hint, ty);
        }
    })
}
