//! What ops have in common that differ only in their operands and in the shapes of tensors.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};

use crate::{Body, OpId, Table, TypeId, ValueId};

/// The kind and the attributes of an op, how many operands, results and regions it has, which of its
/// types are equal, and the class of each. It can be compared within one body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    head: u64,
    /// For each type, [`Form::SAME`] and where it came before, or else [`Form::CLASS`] and its class,
    /// or else the type.
    types: [u32; Form::MOST_TYPES],
}

impl Form {
    /// An op with more operands and results has no form.
    pub const MOST_TYPES: usize = 6;
    /// Every class is below this.
    pub const CLASSES: u32 = Form::CLASS;

    const SAME: u32 = 1 << 31;
    const CLASS: u32 = 1 << 30;

    /// The form of `op`, and the types of its operands and then of those `results` that count.
    /// A type for which `class` has none is like no other.
    #[inline(always)]
    pub fn of(
        body: &Body<impl Borrow<Table>>,
        op: OpId,
        results: impl ExactSizeIterator<Item = ValueId>,
        class: impl Fn(TypeId) -> Option<u32>,
    ) -> Option<(Form, [TypeId; Form::MOST_TYPES])> {
        let (operands, regions) = (body.operands(op), body[op].regions.len());
        let count = operands.len() + results.len();
        (count <= Form::MOST_TYPES && regions <= 0xFF).then_some(())?;
        let (kind, attrs) = (body.kind(op) as u64, u64::from(body[op].attrs.0));
        let head = attrs << 32 | kind << 16 | (regions << 8 | operands.len() << 4 | count) as u64;
        let mut form = Form { head, types: [0; _] };
        let (mut types, mut values) = ([TypeId::INDEX; _], operands.iter().copied().chain(results));
        for position in 0..Form::MOST_TYPES {
            let Some(value) = values.next() else { break };
            let ty = body.ty(value);
            form.types[position] = match types[..position].iter().position(|&it| it == ty) {
                Some(earlier) => Form::SAME | earlier as u32,
                None => class(ty).map_or(ty.0, |class| Form::CLASS | class),
            };
            types[position] = ty;
        }
        Some((form, types))
    }
}

impl Hash for Form {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.head);
        for &[low, high] in self.types.as_chunks().0 {
            state.write_u64(u64::from(high) << 32 | u64::from(low));
        }
    }
}
