//! Ops that differ from an earlier one only in their operands are printed by copying its text.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::{OpId, Pooled, SignatureKey, ValueId};

use super::printer::{Custom, Printer};

#[derive(Default)]
pub(super) struct Patterns {
    /// The texts around the operands of each signature.
    by_signature: FxHashMap<SignatureKey, Pooled>,
    texts: Vec<Range<u32>>,
    /// The values that the newest op has printed, and where.
    pub(super) printed: Vec<(ValueId, Range<usize>)>,
    pub(super) is_learning: bool,
}

impl Patterns {
    pub(super) fn for_ops(count: usize) -> Patterns {
        const MOST: usize = 200;
        let mut patterns = Patterns::default();
        patterns.by_signature.reserve(count.min(MOST));
        patterns.texts.reserve(3 * count.min(MOST));
        patterns
    }
}

impl Printer<'_> {
    /// Runs `print`, whose text must depend only on the signature and the operands of `op`.
    #[inline]
    pub(super) fn patterned(
        &mut self,
        op: OpId,
        print: impl FnOnce(&mut Self) -> Custom,
    ) -> Custom {
        let Some(key) = self.body.signature_key(op) else { return print(self) };
        let operands = self.body.operands(op);
        if let Some(texts) = self.patterns.by_signature.get(&key) {
            let first = texts.range().start;
            self.pattern_text(first);
            for (text, &operand) in (first + 1..).zip(operands) {
                self.value(operand);
                self.pattern_text(text);
            }
            return Some(());
        }
        let start = self.out.len();
        self.patterns.printed.clear();
        self.patterns.is_learning = true;
        let result = print(self);
        self.patterns.is_learning = false;
        result.inspect(|()| self.learn(key, operands, start))
    }

    #[inline]
    fn pattern_text(&mut self, index: usize) {
        let text = self.patterns.texts[index].clone();
        self.recall(text);
    }

    fn learn(&mut self, key: SignatureKey, operands: &[ValueId], start: usize) {
        // Of two equal operands, the text does not tell which is which.
        let is_distinct = (1..operands.len()).all(|it| !operands[..it].contains(&operands[it]));
        if !is_distinct || !self.patterns.printed.iter().map(|it| &it.0).eq(operands) {
            return;
        }
        let kept = self.keep(start);
        if kept.is_empty() {
            return;
        }
        let Patterns { by_signature, texts, printed, .. } = &mut self.patterns;
        let (first, mut from) = (texts.len(), kept.start);
        let in_memory = |at: usize| kept.start + (at - start) as u32;
        for (_, place) in printed {
            texts.push(from..in_memory(place.start));
            from = in_memory(place.end);
        }
        texts.push(from..kept.end);
        by_signature.insert(key, Pooled::between(first, texts.len()));
    }
}
