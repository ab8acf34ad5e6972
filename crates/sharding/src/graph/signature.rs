//! What a graph needs of a function's header.

use std::sync::Arc;

use shardwright_ir::{Table, TypeId};

use crate::{Machine, TensorSize, Thrift};

/// The sizes of a function's arguments, and the machine that it runs on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub(super) sizes: Vec<TensorSize>,
    /// The entry in `sizes` of each argument that is a ranked tensor.
    pub(super) arguments: Vec<Option<u32>>,
    pub(super) machine: Option<Arc<Machine>>,
    pub(super) thrift: Thrift,
}

impl Signature {
    /// The signature of a function whose arguments have these types.
    pub fn new(table: &Table, arguments: impl IntoIterator<Item = TypeId>) -> Signature {
        let (mut sizes, mut numbers) = (Vec::new(), vec![None; table.type_count()]);
        let number = |ty: TypeId| {
            table.tensor(ty)?;
            Some(*numbers[ty.index()].get_or_insert_with(|| {
                sizes.push(TensorSize::of(table, ty));
                sizes.len() as u32 - 1
            }))
        };
        Signature {
            arguments: arguments.into_iter().map(number).collect(),
            sizes,
            ..Signature::default()
        }
    }

    /// The same function with the price that `thrift` puts on memory.
    #[must_use]
    pub fn with_thrift(self, thrift: Thrift) -> Signature {
        Signature { thrift: thrift.first_of_its_price(), ..self }
    }

    /// The same function on `machine`.
    #[must_use]
    pub fn on(self, machine: Option<Arc<Machine>>) -> Signature {
        Signature { machine, ..self }
    }
}
