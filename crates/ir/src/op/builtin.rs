//! Modules and functions, and the names of attributes that several dialects have.

use super::declaration::{Class::*, Declaration, Family::*, Need::*, dialect, op};
use crate::Key;

pub(super) const RETURN: Declaration =
    op(Terminator, "_*", "").form("{attrs}< {0} : {types 0}>", "_* ->");

dialect! {
    // Names that start with a zero byte are parts of an op that are no attributes in MLIR. See `Op`.
    keys {
        ARG_ATTRS = "arg_attrs", AXES = "axes", CALLEE = "callee", DIM = "dim", DIMENSION = "dimension",
        DIMENSIONS = "dimensions", FUNCTION_TYPE = "function_type", NAME = "name",
        OPERAND_SEGMENT_SIZES = "operandSegmentSizes", OP_NAME = "\0name", PERMUTATION = "permutation",
        PROPERTIES = "\0properties", RES_ATTRS = "res_attrs", STRIDES = "strides",
        SUCCESSORS = "\0successors", SYM_NAME = "sym_name", SYM_VISIBILITY = "sym_visibility",
        VALUE = "value",
    }
    ops {
        BuiltinModule = "builtin.module", op(Structure, "", "").regions(1)
            .attrs(&[May(Key::SYM_NAME, Text), May(Key::SYM_VISIBILITY, Any)]);
        BuiltinUnrealizedConversionCast = "builtin.unrealized_conversion_cast", op(Other, "_*", "__*")
            .form("< {0} : {types 0}> to {results}{attrs}", "_* -> _*");

        FuncFunc = "func.func", op(Structure, "", "").regions(1).attrs(&[
            Must(Key::SYM_NAME, Text), Must(Key::FUNCTION_TYPE, TypeAttr), May(Key::SYM_VISIBILITY, Text),
            May(Key::ARG_ATTRS, List), May(Key::RES_ATTRS, List)]);
        FuncCall = "func.call", op(Effect, "_*", "_*").attrs(&[Must(Key::CALLEE, Symbol)])
            .form(" {callee:symbol}({0}){attrs} : {signature}", "_* -> _*");
        FuncCallIndirect = "func.call_indirect", op(Effect, "__*", "_*")
            .form(" {0}({1}){attrs} : {callee_type}", "T _* -> _*");
        FuncConstant = "func.constant", op(Other, "", "_").attrs(&[Must(Key::VALUE, Symbol)])
            .form("{attrs} {value:symbol} : {T}", "-> T");
        FuncReturn = "func.return", RETURN;
    }
}
