//! Types and sizes in messages.

use std::fmt::{self, Display};

use crate::{DYNAMIC, Shaped, Table, Type, TypeId};

/// A type in a message.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a>(pub(super) &'a Table, pub(super) TypeId);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inner = |ty| Shown(self.0, ty);
        let shaped = |shaped: &Shaped| {
            let sizes: String = shaped.shape.iter().map(|&size| show_size(size) + "x").collect();
            format!("{sizes}{}", inner(shaped.element))
        };
        let list = |types: &[TypeId]| show_list(types.iter().copied().map(inner));
        match &self.0[self.1] {
            Type::Scalar(scalar) => scalar.fmt(f),
            Type::Complex(part) => write!(f, "complex<{part}>"),
            Type::Tuple(items) => write!(f, "tuple<{}>", list(items)),
            Type::Token => f.write_str("!stablehlo.token"),
            Type::Tensor(tensor) => write!(f, "tensor<{}>", shaped(tensor)),
            Type::Vector(vector) => write!(f, "vector<{}>", shaped(vector)),
            Type::UnrankedTensor(element) => write!(f, "tensor<*x{}>", inner(*element)),
            Type::Function { inputs, results } => {
                write!(f, "({}) -> ({})", list(inputs), list(results))
            }
            Type::Sharding => f.write_str("!shard.sharding"),
            Type::TosaShape(rank) => write!(f, "!tosa.shape<{rank}>"),
            Type::Opaque(text) => f.write_str(text),
        }
    }
}

pub(super) fn show_list(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub(super) fn show_size(size: i64) -> String {
    if size == DYNAMIC { "?".to_owned() } else { size.to_string() }
}
