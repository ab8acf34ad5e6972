//! TOSA, with the operands and attributes of every supported release.

use super::declaration::{Class::*, Declaration, Family, Family::*, Need, Need::*, dialect, op};
use crate::Key;

const UNARY: Declaration = tosa(TosaElementwise, "t", "t");
const BINARY: Declaration = tosa(TosaElementwise, "tt", "t");
const REDUCTION: Declaration = tosa(TosaReduction, "t", "t").attrs(AXIS);
const SHAPE_BINARY: Declaration = tosa(TosaShape, "pp", "p");
const CONV_2D: Declaration = tosa(Tosa, "441|441tt", "4").attrs(&[
    PAD,
    STRIDE,
    Must(Key::DILATION, Bounded(2, 1)),
    LOCAL_BOUND,
]);
const AXIS: &[Need] = &[Must(Key::AXIS, Integer)];
const VALUES: &[Need] = &[May(Key::VALUE, Any), May(Key::VALUES, Any)];
const PAD: Need = Must(Key::PAD, Bounded(4, 0));
const STRIDE: Need = Must(Key::STRIDE, Bounded(2, 1));
const KERNEL: Need = Must(Key::KERNEL, Bounded(2, 1));
const LOCAL_BOUND: Need = May(Key::LOCAL_BOUND, Any);

/// An op in the custom form that nearly all of TOSA has.
const fn tosa(family: Family, operands: &'static str, results: &'static str) -> Declaration {
    op(family, operands, results).form("< {0}>{attrs} : {signature}", "_* -> _*")
}

dialect! {
    keys {
        ACC_TYPE = "acc_type", AXIS = "axis", BLOCK_SIZE = "block_size", BORDER = "border",
        DILATION = "dilation", DOUBLE_ROUND = "double_round", INITIAL_VALUE = "initial_value",
        INPUT_UNSIGNED = "input_unsigned", INPUT_ZP = "input_zp", KERNEL = "kernel",
        LOCAL_BOUND = "local_bound", MAX_FP = "max_fp", MAX_INT = "max_int", MAX_VAL = "max_val",
        MIN_FP = "min_fp", MIN_INT = "min_int", MIN_VAL = "min_val", MODE = "mode", MULTIPLES = "multiples",
        MULTIPLIER = "multiplier", NAN_MODE = "nan_mode", NEW_SHAPE = "new_shape",
        OUTPUT_UNSIGNED = "output_unsigned", OUTPUT_ZP = "output_zp", OUT_PAD = "out_pad", PAD = "pad",
        PERMS = "perms", PER_CHANNEL = "per_channel", QUANTIZATION_INFO = "quantization_info",
        ROUND = "round", ROUNDING_MODE = "rounding_mode", SCALE = "scale", SCALE32 = "scale32",
        SHIFT = "shift", SIZE = "size", START = "start", STRIDE = "stride", TYPE = "type",
        VALUES = "values", VAR_SHAPE = "var_shape",
    }
    ops {
        TosaConst = "tosa.const", tosa(Constant, "", "t").attrs(VALUES);
        TosaConstShape = "tosa.const_shape", tosa(Constant, "", "p").attrs(VALUES);
        TosaAbs = "tosa.abs", UNARY;
        TosaAdd = "tosa.add", BINARY;
        TosaArithmeticRightShift = "tosa.arithmetic_right_shift", BINARY.attrs(&[May(Key::ROUND, Any)]);
        TosaBitwiseAnd = "tosa.bitwise_and", BINARY;
        TosaBitwiseNot = "tosa.bitwise_not", UNARY;
        TosaBitwiseOr = "tosa.bitwise_or", BINARY;
        TosaBitwiseXor = "tosa.bitwise_xor", BINARY;
        TosaCast = "tosa.cast", UNARY;
        TosaCeil = "tosa.ceil", UNARY;
        TosaClamp = "tosa.clamp", UNARY.attrs(&[
            May(Key::MIN_VAL, Any), May(Key::MAX_VAL, Any), May(Key::MIN_FP, Any), May(Key::MAX_FP, Any),
            May(Key::MIN_INT, Any), May(Key::MAX_INT, Any)]);
        TosaClz = "tosa.clz", UNARY;
        TosaCos = "tosa.cos", UNARY;
        TosaEqual = "tosa.equal", BINARY;
        TosaErf = "tosa.erf", UNARY;
        TosaExp = "tosa.exp", UNARY;
        TosaFloor = "tosa.floor", UNARY;
        TosaGreater = "tosa.greater", BINARY;
        TosaGreaterEqual = "tosa.greater_equal", BINARY;
        TosaIdentity = "tosa.identity", UNARY;
        TosaIntdiv = "tosa.intdiv", BINARY.traps();
        TosaLog = "tosa.log", UNARY;
        TosaLogicalAnd = "tosa.logical_and", BINARY;
        TosaLogicalLeftShift = "tosa.logical_left_shift", BINARY;
        TosaLogicalNot = "tosa.logical_not", UNARY;
        TosaLogicalOr = "tosa.logical_or", BINARY;
        TosaLogicalRightShift = "tosa.logical_right_shift", BINARY;
        TosaLogicalXor = "tosa.logical_xor", BINARY;
        TosaMaximum = "tosa.maximum", BINARY;
        TosaMinimum = "tosa.minimum", BINARY;
        TosaMul = "tosa.mul", tosa(TosaElementwise, "tt|ttt", "t").attrs(&[May(Key::SHIFT, Integer)]);
        TosaNegate = "tosa.negate", tosa(TosaElementwise, "t|ttt", "t");
        TosaPow = "tosa.pow", BINARY;
        TosaReciprocal = "tosa.reciprocal", UNARY;
        TosaRsqrt = "tosa.rsqrt", UNARY;
        TosaSelect = "tosa.select", tosa(TosaElementwise, "ttt", "t");
        TosaSigmoid = "tosa.sigmoid", UNARY;
        TosaSin = "tosa.sin", UNARY;
        TosaSub = "tosa.sub", BINARY;
        TosaTanh = "tosa.tanh", UNARY;
        TosaReduceAll = "tosa.reduce_all", REDUCTION;
        TosaReduceAny = "tosa.reduce_any", REDUCTION;
        TosaReduceMax = "tosa.reduce_max", REDUCTION;
        TosaReduceMin = "tosa.reduce_min", REDUCTION;
        TosaReduceProduct = "tosa.reduce_product", REDUCTION;
        TosaReduceSum = "tosa.reduce_sum", REDUCTION;
        TosaApplyScale = "tosa.apply_scale", tosa(Tosa, "___", "_");
        TosaArgmax = "tosa.argmax", tosa(Tosa, "t", "t").attrs(AXIS);
        TosaAvgPool2d = "tosa.avg_pool2d",
            tosa(Tosa, "4|4tt", "4").attrs(&[PAD, STRIDE, KERNEL, May(Key::ACC_TYPE, Any)]);
        TosaCastFromBlockScaled = "tosa.cast_from_block_scaled", tosa(Tosa, "tt", "t");
        TosaCastToBlockScaled = "tosa.cast_to_block_scaled", tosa(Tosa, "t", "tt");
        TosaConcat = "tosa.concat", tosa(Tosa, "tt*", "t").attrs(AXIS);
        TosaConv2d = "tosa.conv2d", CONV_2D;
        TosaConv3d = "tosa.conv3d", tosa(Tosa, "551|551tt", "5").attrs(&[
            Must(Key::PAD, Bounded(6, 0)), Must(Key::STRIDE, Bounded(3, 1)), Must(Key::DILATION, Bounded(3, 1)),
            LOCAL_BOUND]);
        TosaDepthwiseConv2d = "tosa.depthwise_conv2d", CONV_2D;
        TosaFft2d = "tosa.fft2d", tosa(Tosa, "33", "33");
        TosaGather = "tosa.gather", tosa(Tosa, "32", "3");
        TosaMatmul = "tosa.matmul", tosa(Tosa, "33|33tt", "3");
        TosaMatmulTBlockScaled = "tosa.matmul_t_block_scaled", tosa(Tosa, "3333", "3");
        TosaMaxPool2d = "tosa.max_pool2d", tosa(Tosa, "4", "4").attrs(&[PAD, STRIDE, KERNEL]);
        TosaPad = "tosa.pad", tosa(Tosa, "tt|ttt|tp|tpt", "t");
        TosaRescale = "tosa.rescale", tosa(Tosa, "t|t11|t11tt", "t");
        TosaReshape = "tosa.reshape", tosa(Tosa, "t|tp", "t").attrs(&[May(Key::NEW_SHAPE, Integers)]);
        TosaResize = "tosa.resize", tosa(Tosa, "4|4ppp", "4");
        TosaReverse = "tosa.reverse", tosa(Tosa, "t", "t").attrs(AXIS);
        TosaRfft2d = "tosa.rfft2d", tosa(Tosa, "3", "33");
        TosaScatter = "tosa.scatter", tosa(Tosa, "323", "3");
        TosaSlice = "tosa.slice",
            tosa(Tosa, "t|tpp", "t").attrs(&[May(Key::START, Integers), May(Key::SIZE, Integers)]);
        TosaTable = "tosa.table", tosa(Tosa, "t1", "t");
        TosaTile = "tosa.tile", tosa(Tosa, "t|tp", "t").attrs(&[May(Key::MULTIPLES, Integers)]);
        TosaTranspose = "tosa.transpose", tosa(Tosa, "t|t1", "t").attrs(&[May(Key::PERMS, Integers)]);
        TosaTransposeConv2d = "tosa.transpose_conv2d", tosa(Tosa, "441|441tt", "4")
            .attrs(&[Must(Key::OUT_PAD, Bounded(4, i32::MIN as i64)), STRIDE, LOCAL_BOUND]);
        TosaAddShape = "tosa.add_shape", SHAPE_BINARY;
        TosaConcatShape = "tosa.concat_shape", tosa(TosaShape, "p*", "p");
        TosaDim = "tosa.dim", tosa(TosaShape, "t", "p").attrs(AXIS);
        TosaDivCeilShape = "tosa.div_ceil_shape", SHAPE_BINARY;
        TosaDivFloorShape = "tosa.div_floor_shape", SHAPE_BINARY;
        TosaExp2Shape = "tosa.exp2_shape", tosa(TosaShape, "p", "p");
        TosaLog2CeilShape = "tosa.log2_ceil_shape", tosa(TosaShape, "p", "p");
        TosaLog2FloorShape = "tosa.log2_floor_shape", tosa(TosaShape, "p", "p");
        TosaMaxShape = "tosa.max_shape", SHAPE_BINARY;
        TosaMinShape = "tosa.min_shape", SHAPE_BINARY;
        TosaModShape = "tosa.mod_shape", SHAPE_BINARY;
        TosaMulShape = "tosa.mul_shape", SHAPE_BINARY;
        TosaSliceShape = "tosa.slice_shape", tosa(TosaShape, "ptt", "p");
        TosaSubShape = "tosa.sub_shape", SHAPE_BINARY;
        TosaCondIf = "tosa.cond_if", op(Control, "tt*", "t*").regions(2);
        TosaWhileLoop = "tosa.while_loop", op(Control, "t*", "t*").regions(2);
        TosaCustom = "tosa.custom", tosa(Effect, "t*", "t*");
        TosaVariable = "tosa.variable", op(Effect, "", "");
        TosaVariableRead = "tosa.variable_read", op(Effect, "", "_").form(" {name:name}{attrs} : {T}", "-> T");
        TosaVariableWrite = "tosa.variable_write", op(Effect, "_", "").form(" {name:name}{attrs}, {0} : {T}", "T ->");
        TosaYield = "tosa.yield", op(Terminator, "_*", "").form("< {0}>{attrs} : {types 0}", "_* ->");
    }
}
