//! Element types, as the runtime knows them.

use shardwright_ir::shard::ReductionKind;
use shardwright_ir::{Scalar, Table, Type, TypeId};

/// How the runtime reads an element's bits. As `Class` in `internal.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Class {
    Signed,
    Unsigned,
    IeeeFloat,
    BrainFloat,
    Complex,
    /// It can be moved, but not reduced.
    Opaque,
}

/// An element type whose size in memory is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Element {
    /// As MLIR writes it.
    pub(crate) name: String,
    class: Class,
    bits: u32,
}

impl Element {
    /// The element type of the tensor or scalar type `ty`.
    pub(crate) fn of(table: &Table, ty: TypeId) -> Option<Element> {
        match &table[table.element(ty)] {
            Type::Scalar(scalar) => Element::of_scalar(*scalar),
            Type::Complex(part) => Element::named(&format!("complex<{part}>")),
            Type::Opaque(name) => Element::named(name),
            _ => None,
        }
    }

    fn of_scalar(scalar: Scalar) -> Option<Element> {
        let bits = Some(scalar.width()).filter(|&bits| bits > 0)?;
        let (name, class) = match scalar {
            Scalar::Int(1) => ("i1".into(), Class::Unsigned),
            Scalar::Int(_) => (format!("i{bits}"), Class::Signed),
            Scalar::Signed(_) => (format!("si{bits}"), Class::Signed),
            Scalar::Unsigned(_) => (format!("ui{bits}"), Class::Unsigned),
            Scalar::Index => ("index".into(), Class::Signed),
            Scalar::Small(small) => return Element::named(small.name()),
            Scalar::Bf16 => ("bf16".into(), Class::BrainFloat),
            Scalar::F16 | Scalar::F32 | Scalar::F64 => (format!("f{bits}"), Class::IeeeFloat),
        };
        Some(Element { name, class, bits })
    }

    fn named(name: &str) -> Option<Element> {
        let (class, bits) = match name {
            "complex<f32>" => (Class::Complex, 64),
            "complex<f64>" => (Class::Complex, 128),
            "i128" | "si128" | "ui128" | "f128" => (Class::Opaque, 128),
            _ if ["f8E", "f6E", "f4E"].iter().any(|prefix| name.starts_with(prefix)) => {
                (Class::Opaque, 8)
            }
            _ => return None,
        };
        Some(Element { name: name.into(), class, bits })
    }

    /// What `element_of` in `internal.h` decodes.
    pub(crate) fn code(&self) -> i64 {
        self.class as i64 * 1000 + i64::from(self.bits)
    }

    /// Whether the runtime can reduce these elements by `kind` into a `result`.
    pub(crate) fn reduces_to(&self, result: &Element, kind: ReductionKind) -> bool {
        use ReductionKind::*;
        match (self.class, result.class) {
            (Class::Complex, _) => self == result && matches!(kind, Sum | Product | Average),
            (Class::Opaque, _) | (_, Class::Opaque | Class::Complex) => false,
            _ => kind != Generic,
        }
    }

    /// Its name in a safetensors file, if it has one.
    pub(crate) fn dtype(&self) -> Option<String> {
        Some(match (self.class, self.bits, &*self.name) {
            (Class::Signed | Class::Unsigned, 1, _) => "BOOL".into(),
            (Class::Signed, bits @ (8 | 16 | 32 | 64), _) => format!("I{bits}"),
            (Class::Unsigned, bits @ (8 | 16 | 32 | 64), _) => format!("U{bits}"),
            (Class::IeeeFloat, bits, _) => format!("F{bits}"),
            (Class::BrainFloat, ..) => "BF16".into(),
            (Class::Complex, 64, _) => "C64".into(),
            (.., "f8E4M3FN") => "F8_E4M3".into(),
            (.., "f8E5M2") => "F8_E5M2".into(),
            _ => return None,
        })
    }
}
