//! All that a rule can see of an op, if that rule is [blind to sizes](crate::RuleBuilder::blind_to_sizes).
//!
//! A sketch is a list of words with no id of any body. No list is the start of another: each part
//! has a fixed length, or comes after its length.

use shardwright_ir::{
    AttrId, BlockId, Body, DYNAMIC, Definition, Family, OpId, TypeId, ValueId, index_of,
};

use super::dictionaries::Dictionaries;
use crate::Facts;

/// The sizes that have the same class in every op.
const NOTABLE: [i64; 3] = [0, 1, DYNAMIC];
/// The bits that a dimension takes.
const CLASS_BITS: usize = 4;
/// The highest rank whose dimensions fit in half a word, behind a leading 1.
const HIGHEST_RANK: usize = 7;
/// Marks the type of a value whose elements are all the next word.
const SPLAT: u64 = 1 << 31;
/// The most operands and results of an op, and the most arguments and outer uses of its region.
const MOST_VALUES: usize = 16;

/// The sketch of one op after another.
pub(super) struct Sketch<'a> {
    body: &'a Body,
    facts: &'a Facts,
    /// The number in [`Dictionaries`] of each attribute that has been looked at, if it has one.
    numbers: Vec<Option<Option<u32>>>,
    words: Vec<u64>,
    sizes: [i64; 1 << CLASS_BITS],
    size_count: usize,
    /// The last type, and the word for it. Operands and results often have one type.
    last_type: Option<(TypeId, u64)>,
    outer_uses: Vec<ValueId>,
}

impl<'a> Sketch<'a> {
    pub(super) fn new(body: &'a Body, facts: &'a Facts) -> Self {
        Sketch {
            body,
            facts,
            numbers: vec![None; body.table().attr_count()],
            words: Vec::with_capacity(64),
            sizes: std::array::from_fn(|class| NOTABLE.get(class).copied().unwrap_or(0)),
            size_count: NOTABLE.len(),
            last_type: None,
            outer_uses: Vec::new(),
        }
    }

    /// The [`NOTABLE`] sizes, and then the op's other ones in the order of their first mention.
    /// A size's position here is its *class*.
    #[inline]
    pub(super) fn sizes(&self) -> &[i64] {
        &self.sizes[..self.size_count]
    }

    #[inline]
    pub(super) fn outer_uses(&self) -> &[ValueId] {
        &self.outer_uses
    }

    /// Sketches `op`, if it is simple enough.
    pub(super) fn draw(&mut self, op: OpId, dictionaries: &mut Dictionaries) -> Option<&[u64]> {
        let body = self.body;
        (!self.facts.op_varies(body, op)).then_some(())?;
        self.words.clear();
        self.outer_uses.clear();
        (self.size_count, self.last_type) = (NOTABLE.len(), None);
        let attrs = self.dictionary(body[op].attrs, dictionaries)?;
        self.head(op, attrs)?;
        for &operand in body.operands(op) {
            self.value(operand, self.facts.of(operand).and_then(|fact| fact.splat))?;
        }
        body.results(op).try_for_each(|result| self.value(result, None))?;
        match *body.regions(op) {
            [] => {}
            [region] if let &[block] = body.blocks(region) => self.block(block, dictionaries)?,
            _ => return None,
        }
        Some(&self.words)
    }

    /// Adds a scalar body, unless it has regions.
    #[inline(never)]
    fn block(&mut self, block: BlockId, dictionaries: &mut Dictionaries) -> Option<()> {
        let body = self.body;
        let (arguments, first) = (body.arguments(block), *body.ops(block).first()?);
        (arguments.len() <= MOST_VALUES).then_some(())?;
        self.words.push((body.ops(block).len() << 8 | arguments.len()) as u64);
        arguments.iter().try_for_each(|&argument| self.value(argument, None))?;
        for &op in body.ops(block) {
            let result = body.results(op).next();
            (body.regions(op).is_empty() && body.results(op).len() <= 1).then_some(())?;
            let is_constant = body.kind(op).family() == Family::Constant;
            let splat = result.filter(|_| is_constant).and_then(|result| self.inner_splat(result));
            let attrs = if splat.is_some() { AttrId::EMPTY } else { body[op].attrs };
            let attrs = self.dictionary(attrs, dictionaries)?;
            self.head(op, attrs)?;
            for &operand in body.operands(op) {
                match body[operand].definition {
                    Definition::Argument(owner) if owner == block => {
                        self.origin(0, arguments.iter().position(|&it| it == operand)?)
                    }
                    Definition::Result(inner) if inner >= first => {
                        self.origin(1, index_of(inner) - index_of(first))
                    }
                    _ => self.outer_use(operand)?,
                }
            }
            result.map_or(Some(()), |result| self.value(result, splat))?;
        }
        Some(())
    }

    /// Rules follow a value to its op, so that must be a constant or out of sight.
    fn outer_use(&mut self, value: ValueId) -> Option<()> {
        let (body, op) = (self.body, self.body.defining_op(value));
        let is_leaf = op.is_none_or(|op| body.kind(op).family() == Family::Constant);
        (is_leaf && body.tensor(value).is_none() && self.outer_uses.len() < MOST_VALUES)
            .then_some(())?;
        self.outer_uses.push(value);
        let first_use = self.outer_uses.iter().position(|&other| other == value)?;
        self.origin(if op.is_some() { 2 } else { 3 }, first_use);
        self.value(value, self.inner_splat(value))
    }

    /// The bits of a constant that a body uses. No rule tells floats other than zero apart.
    fn inner_splat(&self, value: ValueId) -> Option<u64> {
        let bits = self.facts.splat(self.body, value)?;
        let scalar = self.body.table().scalar(self.body.ty(value))?;
        Some(if scalar.is_float() { bits.min(1) } else { bits })
    }

    #[inline]
    fn origin(&mut self, tag: u64, number: usize) {
        self.words.push(tag << 32 | number as u64);
    }

    #[inline(always)]
    fn head(&mut self, op: OpId, attrs: u32) -> Option<()> {
        let (operands, results) = (self.body.operands(op).len(), self.body.results(op).len());
        (operands + results <= MOST_VALUES).then_some(())?;
        let rest = (self.body.kind(op) as usize) << 16 | operands << 8 | results;
        self.words.push(u64::from(attrs) << 32 | rest as u64);
        Some(())
    }

    #[inline(always)]
    fn value(&mut self, value: ValueId, splat: Option<u64>) -> Option<()> {
        let ty = self.body.ty(value);
        let word = match self.last_type {
            Some((last, word)) if last == ty => word,
            _ => self.ty(ty)?,
        };
        self.last_type = Some((ty, word));
        match splat {
            None => self.words.push(word),
            Some(bits) => self.words.extend([word | SPLAT, bits]),
        }
        Some(())
    }

    /// The element type in the high half, and the classes of the sizes in the low one.
    #[inline]
    fn ty(&mut self, ty: TypeId) -> Option<u64> {
        let Some(tensor) = self.body.table().tensor(ty) else { return common(ty) };
        (tensor.shape.len() <= HIGHEST_RANK).then_some(())?;
        let mut dims = 1;
        for &size in &tensor.shape[..] {
            dims = dims << CLASS_BITS | self.class(size)? as u64;
        }
        Some(common(tensor.element)? | dims)
    }

    #[inline(always)]
    fn class(&mut self, size: i64) -> Option<usize> {
        let first = if size > 1 { NOTABLE.len() } else { 0 };
        if let Some(class) = self.sizes()[first..].iter().position(|&other| other == size) {
            return Some(first + class);
        }
        *self.sizes.get_mut(self.size_count)? = size;
        self.size_count += 1;
        Some(self.size_count - 1)
    }

    #[inline(always)]
    fn dictionary(&mut self, attrs: AttrId, dictionaries: &mut Dictionaries) -> Option<u32> {
        *self.numbers[attrs.index()]
            .get_or_insert_with(|| dictionaries.number(self.body.table(), attrs))
    }
}

/// The high half of a word for `ty`, if that has the same id in every table.
#[inline(always)]
fn common(ty: TypeId) -> Option<u64> {
    ty.is_common().then(|| (ty.index() as u64) << 32)
}
