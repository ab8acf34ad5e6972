//! Ops on numbers: arith, math, index and the index arithmetic of affine.

use super::declaration::{Class::*, Declaration, Family::*, Need, Need::*, dialect, op};
use crate::Key;

/// A custom form with the optional `fastmath` and the attributes in its middle.
macro_rules! fastmath {
    ($before:literal, $after:literal) => {
        concat!($before, "< fastmath{fastmath:fastmath}>{attrs}", $after)
    };
}

const INT_UNARY: Declaration = op(Unary, "_", "_").form(" {0}{attrs} : {T}", "T -> T");
const FLOAT_UNARY: Declaration = INT_UNARY.floats().form(fastmath!(" {0}", " : {T}"), "T -> T");
const INT_BINARY: Declaration = op(Binary, "__", "_").form(" {0}, {1}{attrs} : {T}", "T T -> T");
const FLOAT_BINARY: Declaration =
    INT_BINARY.floats().form(fastmath!(" {0}, {1}", " : {T}"), "T T -> T");
const WRAPPING: Declaration =
    INT_BINARY.form(" {0}, {1}< overflow{overflowFlags:overflow}>{attrs} : {T}", "T T -> T");
const EXACT: Declaration =
    INT_BINARY.form(" {0}, {1}< exact{isExact:unit}>{attrs} : {T}", "T T -> T");
const CAST: Declaration = op(Cast, "_", "_").form(" {0}{attrs} : {T} to {U}", "T -> U");
const COMPARISON: Declaration = op(Arithmetic, "__", "_").attrs(&[Must(Key::PREDICATE, Integer)]);
const WIDE_PRODUCT: Declaration =
    op(Arithmetic, "__", "__").form(" {0}, {1}{attrs} : {T}", "T T -> T T");
const FLOAT_TEST: Declaration =
    op(Arithmetic, "_", "_").floats().form(fastmath!(" {0}", " : {T}"), "T -> mask");
const INDEX_BINARY: Declaration =
    op(IndexBinary, "ii", "i").form(" {0}, {1}{attrs}", "index index -> index");
const AFFINE: Declaration = op(Other, "i*", "i")
    .attrs(&[Must(Key::MAP, Map)])
    .form(" {map:any}{map_operands}{attrs}", "index* -> index");
const BASIS: &[Need] = &[Must(Key::STATIC_BASIS, Integers)];

dialect! {
    keys {
        ARITH_ROUNDING_MODE = "roundingmode", DISJOINT = "disjoint", FASTMATH = "fastmath",
        IS_EXACT = "isExact", MAP = "map", OVERFLOW_FLAGS = "overflowFlags", PREDICATE = "predicate",
        STATIC_BASIS = "static_basis",
    }
    ops {
        AffineApply = "affine.apply", AFFINE;
        AffineDelinearizeIndex = "affine.delinearize_index", op(Other, "ii*", "ii*").attrs(BASIS)
            .form(" {0} into {basis 1 static_basis}{attrs} : {results}", "index index* -> _*");
        AffineLinearizeIndex = "affine.linearize_index", op(Other, "ii*", "i").attrs(BASIS)
            .form("< disjoint{disjoint:unit}> [{0}] by {basis 1 static_basis}{attrs} : {T}", "index* index* -> T");
        AffineMin = "affine.min", AFFINE;
        AffineMax = "affine.max", AFFINE;

        ArithConstant = "arith.constant", op(Constant, "", "_").attrs(&[Must(Key::VALUE, Any)])
            .form("{attrs} {value:typed}", "-> T");
        ArithNegf = "arith.negf", FLOAT_UNARY;
        ArithAddf = "arith.addf", FLOAT_BINARY;
        ArithAddi = "arith.addi", WRAPPING;
        ArithAndi = "arith.andi", INT_BINARY;
        ArithCeildivsi = "arith.ceildivsi", INT_BINARY.traps();
        ArithCeildivui = "arith.ceildivui", INT_BINARY.traps();
        ArithDivf = "arith.divf", FLOAT_BINARY;
        ArithDivsi = "arith.divsi", EXACT.traps();
        ArithDivui = "arith.divui", EXACT.traps();
        ArithFloordivsi = "arith.floordivsi", INT_BINARY.traps();
        ArithMaximumf = "arith.maximumf", FLOAT_BINARY;
        ArithMaxnumf = "arith.maxnumf", FLOAT_BINARY;
        ArithMaxsi = "arith.maxsi", INT_BINARY;
        ArithMaxui = "arith.maxui", INT_BINARY;
        ArithMinimumf = "arith.minimumf", FLOAT_BINARY;
        ArithMinnumf = "arith.minnumf", FLOAT_BINARY;
        ArithMinsi = "arith.minsi", INT_BINARY;
        ArithMinui = "arith.minui", INT_BINARY;
        ArithMulf = "arith.mulf", FLOAT_BINARY;
        ArithMuli = "arith.muli", WRAPPING;
        ArithOri = "arith.ori", INT_BINARY;
        ArithRemf = "arith.remf", FLOAT_BINARY;
        ArithRemsi = "arith.remsi", INT_BINARY.traps();
        ArithRemui = "arith.remui", INT_BINARY.traps();
        ArithShli = "arith.shli", WRAPPING;
        ArithShrsi = "arith.shrsi", EXACT;
        ArithShrui = "arith.shrui", EXACT;
        ArithSubf = "arith.subf", FLOAT_BINARY;
        ArithSubi = "arith.subi", WRAPPING;
        ArithXori = "arith.xori", INT_BINARY;
        ArithBitcast = "arith.bitcast", CAST;
        ArithExtf = "arith.extf", CAST.form(fastmath!(" {0}", " : {T} to {U}"), "T -> U");
        ArithExtsi = "arith.extsi", CAST;
        ArithExtui = "arith.extui", CAST;
        ArithFptosi = "arith.fptosi", CAST;
        ArithFptoui = "arith.fptoui", CAST;
        ArithIndexCast = "arith.index_cast", CAST;
        ArithIndexCastui = "arith.index_castui", CAST;
        ArithSitofp = "arith.sitofp", CAST;
        ArithTruncf = "arith.truncf", CAST
            .form(fastmath!(" {0}< {roundingmode:rounding}>", " : {T} to {U}"), "T -> U");
        ArithTrunci = "arith.trunci", CAST
            .form(" {0}< overflow{overflowFlags:overflow}>{attrs} : {T} to {U}", "T -> U");
        ArithUitofp = "arith.uitofp", CAST;
        ArithAdduiExtended = "arith.addui_extended", op(Arithmetic, "__", "__")
            .form(" {0}, {1}{attrs} : {T}, {U}", "T T -> T U");
        ArithCmpf = "arith.cmpf", COMPARISON.floats()
            .form(fastmath!(" {predicate:cmpf}, {0}, {1}", " : {T}"), "T T -> mask");
        ArithCmpi = "arith.cmpi", COMPARISON.form(" {predicate:cmpi}, {0}, {1}{attrs} : {T}", "T T -> mask");
        ArithMulsiExtended = "arith.mulsi_extended", WIDE_PRODUCT;
        ArithMuluiExtended = "arith.mului_extended", WIDE_PRODUCT;
        ArithScalingExtf = "arith.scaling_extf", op(Arithmetic, "__", "_")
            .form(fastmath!(" {0}, {1}", " : {T}, {U} to {results}"), "T U -> _*");
        ArithScalingTruncf = "arith.scaling_truncf", op(Arithmetic, "__", "_")
            .form(fastmath!(" {0}, {1}< {roundingmode:rounding}>", " : {T}, {U} to {results}"), "T U -> _*");
        ArithSelect = "arith.select", op(Arithmetic, "___", "_")
            .form(" {0}, {1}, {2}{attrs} : {select_types}", "U T T -> T");

        MathAbsf = "math.absf", FLOAT_UNARY;
        MathAbsi = "math.absi", INT_UNARY;
        MathAcos = "math.acos", FLOAT_UNARY;
        MathAcosh = "math.acosh", FLOAT_UNARY;
        MathAsin = "math.asin", FLOAT_UNARY;
        MathAsinh = "math.asinh", FLOAT_UNARY;
        MathAtan = "math.atan", FLOAT_UNARY;
        MathAtanh = "math.atanh", FLOAT_UNARY;
        MathCbrt = "math.cbrt", FLOAT_UNARY;
        MathCeil = "math.ceil", FLOAT_UNARY;
        MathCos = "math.cos", FLOAT_UNARY;
        MathCosh = "math.cosh", FLOAT_UNARY;
        MathCtlz = "math.ctlz", INT_UNARY;
        MathCtpop = "math.ctpop", INT_UNARY;
        MathCttz = "math.cttz", INT_UNARY;
        MathErf = "math.erf", FLOAT_UNARY;
        MathErfc = "math.erfc", FLOAT_UNARY;
        MathExp = "math.exp", FLOAT_UNARY;
        MathExp2 = "math.exp2", FLOAT_UNARY;
        MathExpm1 = "math.expm1", FLOAT_UNARY;
        MathFloor = "math.floor", FLOAT_UNARY;
        MathLog = "math.log", FLOAT_UNARY;
        MathLog10 = "math.log10", FLOAT_UNARY;
        MathLog1p = "math.log1p", FLOAT_UNARY;
        MathLog2 = "math.log2", FLOAT_UNARY;
        MathRound = "math.round", FLOAT_UNARY;
        MathRoundeven = "math.roundeven", FLOAT_UNARY;
        MathRsqrt = "math.rsqrt", FLOAT_UNARY;
        MathSin = "math.sin", FLOAT_UNARY;
        MathSinh = "math.sinh", FLOAT_UNARY;
        MathSqrt = "math.sqrt", FLOAT_UNARY;
        MathTan = "math.tan", FLOAT_UNARY;
        MathTanh = "math.tanh", FLOAT_UNARY;
        MathTrunc = "math.trunc", FLOAT_UNARY;
        MathAtan2 = "math.atan2", FLOAT_BINARY;
        MathCopysign = "math.copysign", FLOAT_BINARY;
        MathIpowi = "math.ipowi", INT_BINARY.traps();
        MathPowf = "math.powf", FLOAT_BINARY;
        MathClampf = "math.clampf", op(Arithmetic, "___", "_").floats()
            .form(fastmath!(" {0} to [{1}, {2}]", " : {T}"), "T T T -> T");
        MathFma = "math.fma", op(Arithmetic, "___", "_").floats()
            .form(fastmath!(" {0}, {1}, {2}", " : {T}"), "T T T -> T");
        MathFpowi = "math.fpowi", op(Arithmetic, "__", "_").floats()
            .form(fastmath!(" {0}, {1}", " : {T}, {U}"), "T U -> T");
        MathIsfinite = "math.isfinite", FLOAT_TEST;
        MathIsinf = "math.isinf", FLOAT_TEST;
        MathIsnan = "math.isnan", FLOAT_TEST;
        MathIsnormal = "math.isnormal", FLOAT_TEST;
        MathSincos = "math.sincos", op(Arithmetic, "_", "__").floats()
            .form(fastmath!(" {0}", " : {T}"), "T -> T T");

        IndexBoolConstant = "index.bool.constant", op(Constant, "", "b").attrs(&[Must(Key::VALUE, Integer)])
            .form("{attrs} {value:any}", "-> i1");
        IndexConstant = "index.constant", op(Constant, "", "i").attrs(&[Must(Key::VALUE, Integer)])
            .form("{attrs} {value:index}", "-> index");
        IndexAdd = "index.add", INDEX_BINARY;
        IndexAnd = "index.and", INDEX_BINARY;
        IndexCeildivs = "index.ceildivs", INDEX_BINARY.traps();
        IndexCeildivu = "index.ceildivu", INDEX_BINARY.traps();
        IndexDivs = "index.divs", INDEX_BINARY.traps();
        IndexDivu = "index.divu", INDEX_BINARY.traps();
        IndexFloordivs = "index.floordivs", INDEX_BINARY.traps();
        IndexMaxs = "index.maxs", INDEX_BINARY;
        IndexMaxu = "index.maxu", INDEX_BINARY;
        IndexMins = "index.mins", INDEX_BINARY;
        IndexMinu = "index.minu", INDEX_BINARY;
        IndexMul = "index.mul", INDEX_BINARY;
        IndexOr = "index.or", INDEX_BINARY;
        IndexRems = "index.rems", INDEX_BINARY.traps();
        IndexRemu = "index.remu", INDEX_BINARY.traps();
        IndexShl = "index.shl", INDEX_BINARY;
        IndexShrs = "index.shrs", INDEX_BINARY;
        IndexShru = "index.shru", INDEX_BINARY;
        IndexSub = "index.sub", INDEX_BINARY;
        IndexXor = "index.xor", INDEX_BINARY;
        IndexCasts = "index.casts", CAST;
        IndexCastu = "index.castu", CAST;
        IndexCmp = "index.cmp", op(Other, "ii", "b").form(" {predicate:cmpi}({0}, {1}){attrs}", "index index -> i1");
        IndexSizeof = "index.sizeof", op(Other, "", "i").form("{attrs}", "-> index");
    }
}
