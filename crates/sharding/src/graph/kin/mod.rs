//! Ops that differ in little but their sizes, and so have rules of one [form](crate::Form).
//!
//! Ops with equal [sketches](sketch) are *kin*, in whichever bodies they are. Each thread keeps the
//! rule of the first that it has met, and resizes it for the others.

mod dictionaries;
mod sketch;

use std::cell::Cell;

use rustc_hash::FxHashMap;
use shardwright_ir::{Body, OpId, OpKind, ValueId};

use crate::{Facts, Rule};
use dictionaries::Dictionaries;
use sketch::Sketch;

/// How many words of sketches a thread keeps from one body to the next.
const MOST_KEPT: usize = 1 << 13;

thread_local! {
    static KEPT: Cell<Option<Box<Models>>> = const { Cell::new(None) };
}

/// Finds the kin of the ops of one body.
pub(super) struct Kin<'a> {
    body: &'a Body,
    sketch: Sketch<'a>,
    models: Box<Models>,
}

/// What an op has in common with its kin.
pub(super) struct Model {
    pub(super) rule: Rule,
    pub(super) has_effect: bool,
}

struct Models {
    /// In place of each size, these rules have its [class](Sketch::sizes).
    of_sketch: FxHashMap<Box<[u64]>, Model>,
    words: usize,
    dictionaries: Dictionaries,
    /// Whether any model is of each kind. Other ops are not worth sketching.
    kinds: [bool; OpKind::ALL.len() + 1],
}

impl Default for Models {
    fn default() -> Models {
        let (of_sketch, words, dictionaries) = Default::default();
        Models { of_sketch, words, dictionaries, kinds: [false; _] }
    }
}

impl<'a> Kin<'a> {
    pub(super) fn new(body: &'a Body, facts: &'a Facts) -> Self {
        Kin { body, sketch: Sketch::new(body, facts), models: KEPT.take().unwrap_or_default() }
    }

    /// What the kin of `op` tell about it, if it has any.
    #[inline]
    pub(super) fn find(&mut self, op: OpId) -> Option<Model> {
        self.models.kinds[self.body.kind(op) as usize].then_some(())?;
        let words = self.sketch.draw(op, &mut self.models.dictionaries)?;
        let (model, sizes) = (self.models.of_sketch.get(words)?, self.sketch.sizes());
        Some(Model { rule: model.rule.resized(|class| sizes[class as usize]), ..*model })
    }

    /// The outer values that the region of the op last found uses, once for each use.
    #[inline]
    pub(super) fn outer_uses(&self) -> &[ValueId] {
        self.sketch.outer_uses()
    }

    /// Makes a model of `op`, whose rule is [blind to sizes](crate::RuleBuilder::blind_to_sizes).
    pub(super) fn add(&mut self, op: OpId, rule: &Rule, has_effect: bool) {
        let models = &mut *self.models;
        let Some(words) = self.sketch.draw(op, &mut models.dictionaries).map(Box::<[_]>::from)
        else {
            return;
        };
        let class = |size| {
            let class = self.sketch.sizes().iter().position(|&other| other == size);
            class.expect("a blind rule has only the sizes of its op") as i64
        };
        models.words += words.len();
        models.of_sketch.insert(words, Model { rule: rule.resized(class), has_effect });
        models.kinds[self.body.kind(op) as usize] = true;
    }

    /// Leaves the models to the next body of this thread, unless they have grown too many.
    pub(super) fn finish(self) {
        if self.models.words + self.models.dictionaries.words() <= MOST_KEPT {
            KEPT.set(Some(self.models));
        }
    }
}
