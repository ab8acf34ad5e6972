//! Ops that differ in little but their sizes, and so have rules of one [form](crate::Form).
//!
//! A *sketch* of an op is all that a rule can see of it if that rule is
//! [blind to sizes](crate::RuleBuilder::blind_to_sizes). Ops with equal sketches are *kin*.

use std::hash::Hasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHasher;
use shardwright_ir::{
    BlockId, Body, DYNAMIC, Definition, Family, OpId, OpKind, Pooled, ValueId, index_of,
};

use super::NodeId;
use crate::{Fact, Facts, Rule};

/// The sizes that a sketch shows as they are.
const NOTABLE: [i64; 3] = [0, 1, DYNAMIC];
/// The bits that a dimension takes in a sketch.
const CLASS_BITS: usize = 4;
/// The highest rank whose dimensions fit in half a word, behind a leading 1.
const HIGHEST_RANK: usize = 7;
/// The most operands of an op with a sketch, and the most arguments of its region.
const MOST_OPERANDS: usize = 16;

/// The first op of a body with each sketch.
pub(super) struct Kin<'a> {
    body: &'a Body,
    facts: &'a Facts,
    /// Whether any model is of each kind. Other ops are not worth sketching.
    kinds: [bool; OpKind::ALL.len() + 1],
    models: HashTable<Model>,
    /// The sketches and the classes of all models.
    words: Vec<u64>,
    sizes: Vec<i64>,
    /// Those of the op at hand.
    sketch: Vec<u64>,
    classes: Classes,
}

struct Model {
    hash: u64,
    sketch: Pooled,
    classes: Pooled,
    node: NodeId,
    rule: Arc<Rule>,
}

/// The distinct sizes of an op in the order of their first mention, after the [`NOTABLE`] ones.
struct Classes {
    sizes: [i64; 1 << CLASS_BITS],
    len: usize,
}

impl Classes {
    fn new() -> Classes {
        let mut sizes = [0; 1 << CLASS_BITS];
        sizes[..NOTABLE.len()].copy_from_slice(&NOTABLE);
        Classes { sizes, len: NOTABLE.len() }
    }

    /// The position of `size`, unless there is no room for it.
    #[inline]
    fn of(&mut self, size: i64) -> Option<u64> {
        let first = if size > 1 { NOTABLE.len() } else { 0 };
        let mut classes = first..self.len;
        let class = classes.find(|&class| self.sizes[class] == size).unwrap_or(self.len);
        *self.sizes.get_mut(class)? = size;
        self.len = self.len.max(class + 1);
        Some(class as u64)
    }
}

impl<'a> Kin<'a> {
    pub(super) fn new(body: &'a Body, facts: &'a Facts) -> Self {
        Kin {
            body,
            facts,
            kinds: [false; _],
            models: HashTable::with_capacity(14),
            words: Vec::with_capacity(128),
            sizes: Vec::with_capacity(64),
            sketch: Vec::with_capacity(32),
            classes: Classes::new(),
        }
    }

    /// The node of a model that is kin to `op`, and the rule of `op`. The two use the same outer values.
    #[inline]
    pub(super) fn find(&mut self, op: OpId) -> Option<(NodeId, Rule)> {
        self.kinds[self.body.kind(op) as usize].then_some(())?;
        let hash = self.draw(op)?;
        let model = self.models.find(hash, |model| model.sketch.of(&self.words) == self.sketch)?;
        let theirs = model.classes.of(&self.sizes);
        let resize = |size| {
            let class = theirs.iter().rposition(|&other| other == size);
            self.classes.sizes[class.expect("a blind rule has only the sizes of its op")]
        };
        Some((model.node, model.rule.resized(resize)))
    }

    /// Makes a model of `op`, whose rule is blind to sizes.
    pub(super) fn add(&mut self, op: OpId, node: NodeId, rule: &Arc<Rule>) {
        let Some(hash) = self.draw(op) else { return };
        let sketch = Pooled::append(&mut self.words, self.sketch.iter().copied());
        let classes = self.classes.sizes[..self.classes.len].iter().copied();
        let classes = Pooled::append(&mut self.sizes, classes);
        let model = Model { hash, sketch, classes, node, rule: rule.clone() };
        self.models.insert_unique(hash, model, |model| model.hash);
        self.kinds[self.body.kind(op) as usize] = true;
    }

    /// Works out the sketch and the classes of `op`, if it is simple enough, and returns the sketch's hash.
    fn draw(&mut self, op: OpId) -> Option<u64> {
        let (body, operands) = (self.body, self.body.operands(op));
        (operands.len() <= MOST_OPERANDS && !self.facts.op_varies(body, op)).then_some(())?;
        self.sketch.clear();
        self.classes.len = NOTABLE.len();
        self.draw_head(op, body[op].attrs.index())?;
        for &operand in operands {
            let ty = self.typed(operand)?;
            match self.facts.of(operand).map(|fact| &**fact) {
                None
                | Some(Fact { splat: None, ints: None, iota: None, sharding: _, varies: _ }) => {
                    self.sketch.push(ty)
                }
                Some(&Fact { splat: Some(bits), ints: None, iota: None, .. }) => {
                    self.sketch.extend([ty | 1 << 30, bits])
                }
                // Equal facts at two addresses only cost a second model.
                Some(fact) => {
                    self.sketch.extend([ty | 1 << 31, std::ptr::from_ref(fact).addr() as u64])
                }
            }
        }
        for result in body.results(op) {
            let ty = self.typed(result)?;
            self.sketch.push(ty);
        }
        match *body.regions(op) {
            [] => {}
            [region] if let &[block] = body.blocks(region) => self.draw_block(block)?,
            _ => return None,
        }
        let mut hasher = FxHasher::default();
        self.sketch.iter().for_each(|&word| hasher.write_u64(word));
        Some(hasher.finish())
    }

    #[inline]
    fn draw_head(&mut self, op: OpId, attrs: usize) -> Option<()> {
        let counts = [self.body.operands(op).len(), self.body.results(op).len()];
        (counts[0] | counts[1] <= 0xFF).then_some(())?;
        let rest = (self.body.kind(op) as usize) << 16 | counts[0] << 8 | counts[1];
        self.sketch.push((attrs as u64) << 32 | rest as u64);
        Some(())
    }

    /// The type of `value`, with the class of each size in its place. Bits 30 and 31 are clear.
    #[inline]
    fn typed(&mut self, value: ValueId) -> Option<u64> {
        let Some(tensor) = self.body.tensor(value) else {
            return Some((self.body.ty(value).index() as u64) << 32);
        };
        (tensor.shape.len() <= HIGHEST_RANK).then_some(())?;
        let mut dims = 1;
        for &size in &tensor.shape[..] {
            dims = dims << CLASS_BITS | self.classes.of(size)?;
        }
        Some((tensor.element.index() as u64) << 32 | dims)
    }

    /// Adds a scalar body, unless it has regions or captures a tensor.
    fn draw_block(&mut self, block: BlockId) -> Option<()> {
        let body = self.body;
        let (arguments, first) = (body.arguments(block), *body.ops(block).first()?);
        (arguments.len() <= MOST_OPERANDS).then_some(())?;
        self.sketch.push(arguments.len() as u64);
        self.sketch.extend(arguments.iter().map(|&argument| body.ty(argument).index() as u64));
        for &op in body.ops(block) {
            (body.regions(op).is_empty() && body.results(op).len() <= 1).then_some(())?;
            let attrs = match self.float_constant(op) {
                // No dictionary has such a number, and no rule tells other floats apart.
                Some(bits) => u32::MAX as usize - usize::from(bits == 0),
                None => body[op].attrs.index(),
            };
            self.draw_head(op, attrs)?;
            for &operand in body.operands(op) {
                let (origin, number) = match body[operand].definition {
                    Definition::Argument(owner) if owner == block => {
                        (0, arguments.iter().position(|&argument| argument == operand)?)
                    }
                    Definition::Result(inner) if inner >= first => {
                        (1, index_of(inner) - index_of(first))
                    }
                    _ if body.tensor(operand).is_none() => (2, index_of(operand)),
                    _ => return None,
                };
                self.sketch.push(origin << 32 | number as u64);
            }
            body.results(op).for_each(|result| self.sketch.push(body.ty(result).index() as u64));
        }
        Some(())
    }

    fn float_constant(&self, op: OpId) -> Option<u64> {
        let body = self.body;
        let result =
            body.results(op).next().filter(|_| body.kind(op).family() == Family::Constant)?;
        body.table().scalar(body.ty(result)).filter(|scalar| scalar.is_float())?;
        self.facts.splat(body, result)
    }
}
