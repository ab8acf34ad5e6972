//! Which attributes belong to an op's definition, and which go without saying.

use shardwright_ir::OpKind::{self, *};
use shardwright_ir::{Attr, Family, Key};

use super::Format;

/// The dialect attributes that are read as [`Attr::Enum`].
pub(crate) const ENUMERATIONS: [&str; 11] = [
    "arith.fastmath",
    "arith.overflow",
    "linalg.binary_fn",
    "linalg.elementwise_kind",
    "linalg.ternary_fn",
    "linalg.type_fn",
    "linalg.unary_fn",
    "tosa.block_size",
    "tosa.nan_mode",
    "tosa.resize_mode",
    "tosa.rounding_mode",
];

/// The enumeration whose cases a TOSA op's custom form writes bare under `key`.
pub(crate) fn tosa_enumeration(key: Key) -> Option<&'static str> {
    match key {
        Key::NAN_MODE => Some("tosa.nan_mode"),
        Key::MODE => Some("tosa.resize_mode"),
        Key::ROUNDING_MODE => Some("tosa.rounding_mode"),
        Key::BLOCK_SIZE => Some("tosa.block_size"),
        _ => None,
    }
}

/// Whether a known op means the same without this attribute. The parser drops those, so that both
/// forms of an op give equal IR.
pub(crate) fn is_default(key: Key, attr: &Attr) -> bool {
    match (key, attr) {
        (Key::FASTMATH | Key::OVERFLOW_FLAGS, Attr::Enum { case, .. }) => &**case == "none",
        (Key::NAN_MODE, Attr::Enum { case, .. }) => &**case == "PROPAGATE",
        (Key::DISJOINT, Attr::Number { bits, .. }) => *bits == 0,
        _ => false,
    }
}

/// Whether the generic form has this attribute among the properties.
///
/// MLIR finds a property among the other attributes too, but silently drops a stranger among the
/// properties. So the answer is no unless every release that has the op agrees.
pub(crate) fn is_property(kind: OpKind, key: Key, name: &str) -> bool {
    let others = match kind {
        BuiltinModule => "sym_name sym_visibility",
        FuncFunc => "arg_attrs function_type res_attrs sym_name sym_visibility",
        ScfFor => "unsignedCmp",
        ScfForall => "mapping operandSegmentSizes staticLowerBound staticStep staticUpperBound",
        ScfParallel => "operandSegmentSizes",
        ScfIndexSwitch => "cases",
        CfSwitch => "case_operand_segments case_values operandSegmentSizes",
        LinalgGeneric => "doc indexing_maps iterator_types library_call operandSegmentSizes",
        LinalgReduce => "dimensions",
        LinalgMatmul | LinalgBatchMatmul | LinalgContract | LinalgCopy => "cast",
        TosaArgmax | TosaConcat | TosaReverse | TosaDim => "axis",
        TosaAvgPool2d => "acc_type kernel pad stride",
        TosaMaxPool2d => "kernel pad stride",
        TosaConv2d | TosaConv3d | TosaDepthwiseConv2d => "dilation local_bound pad stride",
        TosaTransposeConv2d => "local_bound out_pad stride",
        TosaClamp => "max_fp max_int max_val min_fp min_int min_val",
        TosaConst | TosaConstShape => "value values",
        TosaArithmeticRightShift => "round",
        TosaTranspose => "perms",
        TosaReshape => "new_shape",
        TosaSlice => "size start",
        TosaTile => "multiples",
        _ if kind.family() == Family::TosaReduction => "axis",
        _ if (LinalgConv1d..=LinalgPoolingNwcSum).contains(&kind)
            && !matches!(kind, LinalgConv1d | LinalgConv2d | LinalgConv3d) =>
        {
            "dilations strides"
        }
        _ => "",
    };
    Format::of(kind).is_some_and(|format| format.keys.contains(&key))
        || others.split_whitespace().any(|other| other == name)
}
