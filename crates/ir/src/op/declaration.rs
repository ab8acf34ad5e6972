//! The words in which ops are declared.

use super::nest::{Computation, Indexing, Nest};
use crate::{Attr, Key};

/// All that reading, printing and the first checks need to know about an op.
///
/// A list of types has a letter for each entry. One letter may be followed by `*`, for any number
/// of them, and `|` separates the forms of different LLVM releases.
///
/// | | | | |
/// |---|---|---|---|
/// | `_` anything | `i` index | `b` i1 | `l` i64 |
/// | `t` a tensor | `r` a ranked one | `n` one of rank 1 or more | `0` to `5` one of that rank, or unranked |
/// | `m` a ranked tensor or a memref | `s` a sharding | `p` a TOSA shape | |
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub(crate) family: Family,
    pub(crate) operands: &'static str,
    pub(crate) results: &'static str,
    /// `None` if the number varies.
    pub(crate) regions: Option<usize>,
    pub(crate) attrs: &'static [Need],
    /// The text of its custom form and the types that this implies, in the notation of the syntax crate's
    /// `format` module. `None` if it has only the generic form, or is read and printed by hand.
    pub form: Option<(&'static str, &'static str)>,
    pub(crate) nest: Option<Nest>,
    pub(crate) takes_floats: bool,
    pub(crate) can_trap: bool,
    pub(crate) has_effect: bool,
}

/// An op with these lists of types, and as yet no attribute, region or custom form.
pub(super) const fn op(
    family: Family,
    operands: &'static str,
    results: &'static str,
) -> Declaration {
    Declaration {
        family,
        operands,
        results,
        regions: Some(0),
        attrs: &[],
        form: None,
        nest: None,
        takes_floats: false,
        can_trap: false,
        has_effect: matches!(family, Family::Structure | Family::Terminator | Family::Effect),
    }
}

impl Declaration {
    /// Its attributes. They are properties in the generic form, as are those that its custom form places.
    ///
    /// MLIR finds a property among the other attributes too, but silently drops a stranger among the
    /// properties. So one that some releases lack and accept as a stranger is left out here.
    pub(super) const fn attrs(self, attrs: &'static [Need]) -> Self {
        Declaration { attrs, ..self }
    }

    pub(super) const fn form(self, text: &'static str, types: &'static str) -> Self {
        Declaration { form: Some((text, types)), ..self }
    }

    pub(super) const fn regions(self, count: usize) -> Self {
        Declaration { regions: Some(count), ..self }
    }

    pub(super) const fn any_regions(self) -> Self {
        Declaration { regions: None, ..self }
    }

    /// The loops and the scalar body of a linalg op that is stored without a region.
    pub(super) const fn nest(self, indexing: Indexing, computation: Computation) -> Self {
        Declaration { nest: Some(Nest { indexing, computation }), ..self }
    }

    /// It is an arith or math op on floats, and not on integers.
    pub(super) const fn floats(self) -> Self {
        Declaration { takes_floats: true, ..self }
    }

    /// Some values of its operands make it fail.
    pub(super) const fn traps(self) -> Self {
        Declaration { can_trap: true, ..self }
    }

    /// It has an effect, although its family has none.
    pub(super) const fn effect(self) -> Self {
        Declaration { has_effect: true, ..self }
    }

    /// Whether it lists the attribute `key`.
    pub fn lists(&self, key: Key) -> bool {
        self.attrs.iter().any(|&(Need::Must(own, _) | Need::May(own, _))| own == key)
    }
}

/// What an op asks of one attribute.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Need {
    Must(Key, Class),
    May(Key, Class),
}

/// A kind of attribute.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Class {
    Any,
    /// An integer or a Boolean.
    Integer,
    Text,
    Symbol,
    Integers,
    /// An array of this many integers, each at least the second number.
    Bounded(usize, i64),
    List,
    Map,
    TypeAttr,
    AxisLists,
    Reduction,
    /// One of these cases of an enumeration.
    Case(&'static [&'static str]),
    /// One that passes this test, and what a message calls that.
    Only(fn(&Attr) -> bool, &'static str),
}

/// A group of ops that are treated alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// A module, a function, a grid or a mesh.
    Structure,
    /// A constant.
    Constant,
    /// An arith or math op with one operand and a result of the same type.
    Unary,
    /// An arith or math op with two operands and a result, all of one type.
    Binary,
    /// An arith or index op that converts each element.
    Cast,
    /// Any other elementwise op of arith or math.
    Arithmetic,
    /// An op of the index dialect on two indices.
    IndexBinary,
    /// A linalg op whose loops come from its attributes or its body.
    Structured,
    /// A named linalg op with one parallel loop per dimension.
    NamedElementwise,
    /// Any other named linalg op: a fill, a contraction, a convolution or a pool.
    NamedLoops,
    /// A TOSA op on single elements, which broadcasts dimensions of size 1.
    TosaElementwise,
    /// A TOSA reduction along `axis`.
    TosaReduction,
    /// A TOSA op that computes a shape.
    TosaShape,
    /// Any other TOSA op on tensors.
    Tosa,
    /// A StableHLO or CHLO op on single elements. Each operand has the result's shape, except that the
    /// condition of `select` and the bounds of `clamp` may have rank 0.
    HloElementwise,
    /// A CHLO op on single elements that broadcasts its operands.
    HloBroadcasting,
    /// A StableHLO op that moves data between devices, or asks which device it is on.
    HloCollective,
    /// Any other op of StableHLO or CHLO without a side effect.
    Hlo,
    /// An sdy op that says something about the layout of its operand. A result is the same value.
    SdyAnnotation,
    /// An op that runs its regions.
    Control,
    /// The last op of a block.
    Terminator,
    /// A shard op that describes a layout.
    Annotation,
    /// A shard op that asks about the grid or the device.
    GridQuery,
    /// A shard op that moves data between devices.
    Collective,
    /// An op that may have a side effect, which includes every unknown op.
    Effect,
    /// Any other op without a side effect.
    Other,
}

/// Declares the names of attributes that a dialect adds to [`Key`], and its ops.
///
/// One macro must see the names of all dialects to make one enum of them. So this defines `names!`, which
/// adds its dialect's to a list and hands that back to `collect_dialects!`.
macro_rules! dialect {
    (keys { $($key:ident = $key_name:literal,)* } ops { $($op:ident = $name:literal, $declaration:expr;)* }) => {
        $(
            #[expect(non_upper_case_globals, reason = "it has the name of its variant")]
            pub(super) const $op: super::declaration::Declaration = $declaration;
        )*

        macro_rules! names {
            ($module:ident $modules:tt $keys:tt $ops:tt) => {
                collect_dialects! { $modules $keys [$($key = $key_name,)*] $ops [$($op = $name in $module,)*] }
            };
        }
        pub(super) use names;
    };
}
pub(super) use dialect;
