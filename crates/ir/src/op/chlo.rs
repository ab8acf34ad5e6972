//! CHLO: the ops that clients write beside StableHLO, and that XLA expands.

use super::declaration::{Class::*, Declaration, Family::*, Need, Need::*, dialect, op};
use super::stablehlo::{ANY, CONSTANT, DIRECTION, SIGNATURE};
use crate::{Attr, Key};

const ARROW: &str = " {0}{attrs} : {types 0} -> {T}";
const UNARY: Declaration = op(HloElementwise, "r", "r").form(ARROW, "_* -> T");
const BINARY: Declaration = op(HloElementwise, "rr", "r").form(ARROW, "_* -> T");
const DIMENSIONS: Need = May(Key::BROADCAST_DIMENSIONS, Integers);
const BROADCASTING: Declaration =
    op(HloBroadcasting, "rr", "r").attrs(&[DIMENSIONS]).form(SIGNATURE, ANY);

dialect! {
    keys {
        IS_REVERSE = "is_reverse", K = "k", RAGGED_DOT_DIMENSION_NUMBERS = "ragged_dot_dimension_numbers",
        RESULT_SEGMENT_SIZES = "resultSegmentSizes", SCAN_DIM_SIZE = "scan_dim_size",
    }
    ops {
        ChloConstant = "chlo.constant", CONSTANT;
        ChloAcos = "chlo.acos", UNARY;
        ChloAcosh = "chlo.acosh", UNARY;
        ChloAsinAcosKernel = "chlo._asin_acos_kernel", UNARY;
        ChloAsin = "chlo.asin", UNARY;
        ChloAsinh = "chlo.asinh", UNARY;
        ChloAtan = "chlo.atan", UNARY;
        ChloAtanh = "chlo.atanh", UNARY;
        ChloBesselI1e = "chlo.bessel_i1e", UNARY;
        ChloConj = "chlo.conj", UNARY;
        ChloCosh = "chlo.cosh", UNARY;
        ChloDigamma = "chlo.digamma", UNARY;
        ChloErf = "chlo.erf", UNARY;
        ChloErfInv = "chlo.erf_inv", UNARY;
        ChloErfc = "chlo.erfc", UNARY;
        ChloIsInf = "chlo.is_inf", UNARY;
        ChloIsNegInf = "chlo.is_neg_inf", UNARY;
        ChloIsPosInf = "chlo.is_pos_inf", UNARY;
        ChloLgamma = "chlo.lgamma", UNARY;
        ChloSinh = "chlo.sinh", UNARY;
        ChloSquare = "chlo.square", UNARY;
        ChloTan = "chlo.tan", UNARY;
        ChloMulhi = "chlo.mulhi", BINARY;
        ChloNextAfter = "chlo.next_after", BINARY;
        ChloPolygamma = "chlo.polygamma", BINARY;
        ChloZeta = "chlo.zeta", BINARY;
        ChloConstantLike = "chlo.constant_like", op(HloElementwise, "r", "r").attrs(&[Must(Key::VALUE, Any)]);
        ChloBroadcastAdd = "chlo.broadcast_add", BROADCASTING;
        ChloBroadcastAnd = "chlo.broadcast_and", BROADCASTING;
        ChloBroadcastAtan2 = "chlo.broadcast_atan2", BROADCASTING;
        ChloBroadcastComplex = "chlo.broadcast_complex", BROADCASTING;
        ChloBroadcastDivide = "chlo.broadcast_divide", BROADCASTING;
        ChloBroadcastMaximum = "chlo.broadcast_maximum", BROADCASTING;
        ChloBroadcastMinimum = "chlo.broadcast_minimum", BROADCASTING;
        ChloBroadcastMultiply = "chlo.broadcast_multiply", BROADCASTING;
        ChloBroadcastNextAfter = "chlo.broadcast_next_after", BROADCASTING;
        ChloBroadcastOr = "chlo.broadcast_or", BROADCASTING;
        ChloBroadcastPolygamma = "chlo.broadcast_polygamma", BROADCASTING;
        ChloBroadcastPower = "chlo.broadcast_power", BROADCASTING;
        ChloBroadcastRemainder = "chlo.broadcast_remainder", BROADCASTING;
        ChloBroadcastShiftLeft = "chlo.broadcast_shift_left", BROADCASTING;
        ChloBroadcastShiftRightArithmetic = "chlo.broadcast_shift_right_arithmetic", BROADCASTING;
        ChloBroadcastShiftRightLogical = "chlo.broadcast_shift_right_logical", BROADCASTING;
        ChloBroadcastSubtract = "chlo.broadcast_subtract", BROADCASTING;
        ChloBroadcastXor = "chlo.broadcast_xor", BROADCASTING;
        ChloBroadcastZeta = "chlo.broadcast_zeta", BROADCASTING;
        ChloBroadcastCompare = "chlo.broadcast_compare", BROADCASTING
            .attrs(&[DIMENSIONS, Must(Key::COMPARISON_DIRECTION, DIRECTION)]);
        ChloBroadcastSelect = "chlo.broadcast_select", op(HloBroadcasting, "rrr", "r").form(SIGNATURE, ANY);
        ChloRaggedDot = "chlo.ragged_dot", op(Hlo, "nnn", "n").attrs(&[
            Must(Key::RAGGED_DOT_DIMENSION_NUMBERS, Only(|it| matches!(it, Attr::RaggedDot(_)), "a `#chlo.ragged_dot`"))]);
        ChloScan = "chlo.scan", op(Hlo, "r*", "r*").regions(1).attrs(&[
                Must(Key::DIMENSION, Integer), May(Key::IS_REVERSE, Integer), May(Key::SCAN_DIM_SIZE, Integer)])
            .form("({0}) inits ({1}) dimension={dimension:i64}{keyword_attrs} {region} : {signature}{carries}",
                "_* _* -> _*");
        ChloTopK = "chlo.top_k", op(Hlo, "n", "nn").attrs(&[Must(Key::K, Integer)])
            .form("({0}, k = {k:i64}){attrs} : {T} -> ({results})", "T -> _*");
    }
}
