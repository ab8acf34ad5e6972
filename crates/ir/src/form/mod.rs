//! What ops have in common that differ only in their operands and in the shapes of tensors.

mod cache;

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};

use crate::{AttrId, Body, OpId, Table, TypeId, ValueId};

pub use cache::OpFormCache;

/// What counts in a tensor type: its element type, and a few more bits.
#[derive(Clone, Copy, Debug)]
pub struct TensorClass(u32);

impl TensorClass {
    /// How many bits there are beside the element type.
    pub(crate) const DETAIL_BITS: u32 = 14;

    /// `None` if there is no room for the id of `element`.
    #[inline(always)]
    pub fn new(element: TypeId, detail: u32) -> Option<TensorClass> {
        debug_assert!(detail >> TensorClass::DETAIL_BITS == 0);
        let fits = element.0 < OpForm::CLASS >> TensorClass::DETAIL_BITS;
        fits.then_some(TensorClass(element.0 << TensorClass::DETAIL_BITS | detail))
    }
}

/// The kind and the attributes of an op, how many operands, results and regions it has, which of its
/// types are equal, and the class of each. It can be compared within one body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpForm {
    head: u64,
    /// For each type, [`OpForm::SAME`] and where it came before, or else [`OpForm::CLASS`] and its class,
    /// or else the type.
    types: [u32; OpForm::MOST_TYPES],
}

impl OpForm {
    /// An op with more operands and results has no form.
    pub const MOST_TYPES: usize = 6;
    const SAME: u32 = 1 << 31;
    const CLASS: u32 = 1 << 30;

    /// The form of `op`, and the types of its operands and then of those `results` that count.
    /// A type for which `class` has none is like no other.
    #[inline(always)]
    pub fn of(
        body: &Body<impl Borrow<Table>>,
        op: OpId,
        mut results: impl ExactSizeIterator<Item = ValueId>,
        class: impl Fn(TypeId) -> Option<TensorClass>,
    ) -> Option<(OpForm, [TypeId; OpForm::MOST_TYPES])> {
        let (operands, regions) = (body.operands(op), body[op].regions.len());
        let count = operands.len() + results.len();
        (count <= OpForm::MOST_TYPES && regions <= 0xFF).then_some(())?;
        let (kind, attrs) = (body.kind(op) as u64, u64::from(body[op].attrs.0));
        let head = attrs << 32 | kind << 16 | (regions << 8 | operands.len() << 4 | count) as u64;
        let mut form = OpForm { head, types: [0; _] };
        let mut types = [TypeId::INDEX; _];
        for position in 0..OpForm::MOST_TYPES {
            let Some(value) = operands.get(position).copied().or_else(|| results.next()) else {
                break;
            };
            let ty = body.ty(value);
            form.types[position] = match types[..position].iter().position(|&it| it == ty) {
                Some(earlier) => OpForm::SAME | earlier as u32,
                None => class(ty).map_or(ty.0, |class| OpForm::CLASS | class.0),
            };
            types[position] = ty;
        }
        Some((form, types))
    }

    fn attrs(&self) -> AttrId {
        AttrId((self.head >> 32) as u32)
    }

    /// Whether every type that it names has the same id in all tables.
    fn has_common_types(&self) -> bool {
        self.types.iter().all(|&entry| match entry {
            OpForm::SAME.. => true,
            OpForm::CLASS.. => {
                TypeId((entry - OpForm::CLASS) >> TensorClass::DETAIL_BITS).is_common()
            }
            _ => TypeId(entry).is_common(),
        })
    }
}

impl Hash for OpForm {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.head);
        for &[low, high] in self.types.as_chunks().0 {
            state.write_u64(u64::from(high) << 32 | u64::from(low));
        }
    }
}
