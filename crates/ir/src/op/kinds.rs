//! The table of ops: one row for each, with its name and its family.

use super::Family;

macro_rules! ops {
    ($($variant:ident = $name:literal, $family:ident;)*) => {
        /// Which op an [`Op`](crate::Op) is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum OpKind {
            /// An op that has no row. Its name is under [`Key::OP_NAME`](crate::Key::OP_NAME).
            Unknown,
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl OpKind {
            /// Every op that has a row.
            pub const ALL: &[OpKind] = &[$(OpKind::$variant,)*];

            /// The op that LLVM 22 calls `name`.
            pub fn from_name(name: &str) -> Option<OpKind> {
                match name {
                    $($name => Some(OpKind::$variant),)*
                    _ => None,
                }
            }

            /// The name in LLVM 22.
            #[inline]
            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &["unknown op", $($name,)*];
                NAMES[self as usize]
            }

            /// The group of ops that are read, verified, split and run alike.
            #[inline]
            pub fn family(self) -> Family {
                const FAMILIES: &[Family] = &[Family::Effect, $(Family::$family,)*];
                FAMILIES[self as usize]
            }
        }
    };
}

ops! {
    BuiltinModule = "builtin.module", Structure;
    BuiltinUnrealizedConversionCast = "builtin.unrealized_conversion_cast", Other;
    FuncFunc = "func.func", Structure;
    FuncCall = "func.call", Effect;
    FuncCallIndirect = "func.call_indirect", Effect;
    FuncConstant = "func.constant", Other;
    FuncReturn = "func.return", Terminator;
    AffineApply = "affine.apply", Other;
    AffineDelinearizeIndex = "affine.delinearize_index", Other;
    AffineLinearizeIndex = "affine.linearize_index", Other;
    AffineMin = "affine.min", Other;
    AffineMax = "affine.max", Other;

    ArithConstant = "arith.constant", Constant;
    ArithNegf = "arith.negf", Unary;
    ArithAddf = "arith.addf", Binary;
    ArithAddi = "arith.addi", Binary;
    ArithAndi = "arith.andi", Binary;
    ArithCeildivsi = "arith.ceildivsi", Binary;
    ArithCeildivui = "arith.ceildivui", Binary;
    ArithDivf = "arith.divf", Binary;
    ArithDivsi = "arith.divsi", Binary;
    ArithDivui = "arith.divui", Binary;
    ArithFloordivsi = "arith.floordivsi", Binary;
    ArithMaximumf = "arith.maximumf", Binary;
    ArithMaxnumf = "arith.maxnumf", Binary;
    ArithMaxsi = "arith.maxsi", Binary;
    ArithMaxui = "arith.maxui", Binary;
    ArithMinimumf = "arith.minimumf", Binary;
    ArithMinnumf = "arith.minnumf", Binary;
    ArithMinsi = "arith.minsi", Binary;
    ArithMinui = "arith.minui", Binary;
    ArithMulf = "arith.mulf", Binary;
    ArithMuli = "arith.muli", Binary;
    ArithOri = "arith.ori", Binary;
    ArithRemf = "arith.remf", Binary;
    ArithRemsi = "arith.remsi", Binary;
    ArithRemui = "arith.remui", Binary;
    ArithShli = "arith.shli", Binary;
    ArithShrsi = "arith.shrsi", Binary;
    ArithShrui = "arith.shrui", Binary;
    ArithSubf = "arith.subf", Binary;
    ArithSubi = "arith.subi", Binary;
    ArithXori = "arith.xori", Binary;
    ArithBitcast = "arith.bitcast", Cast;
    ArithExtf = "arith.extf", Cast;
    ArithExtsi = "arith.extsi", Cast;
    ArithExtui = "arith.extui", Cast;
    ArithFptosi = "arith.fptosi", Cast;
    ArithFptoui = "arith.fptoui", Cast;
    ArithIndexCast = "arith.index_cast", Cast;
    ArithIndexCastui = "arith.index_castui", Cast;
    ArithSitofp = "arith.sitofp", Cast;
    ArithTruncf = "arith.truncf", Cast;
    ArithTrunci = "arith.trunci", Cast;
    ArithUitofp = "arith.uitofp", Cast;
    ArithAdduiExtended = "arith.addui_extended", Arithmetic;
    ArithCmpf = "arith.cmpf", Arithmetic;
    ArithCmpi = "arith.cmpi", Arithmetic;
    ArithMulsiExtended = "arith.mulsi_extended", Arithmetic;
    ArithMuluiExtended = "arith.mului_extended", Arithmetic;
    ArithScalingExtf = "arith.scaling_extf", Arithmetic;
    ArithScalingTruncf = "arith.scaling_truncf", Arithmetic;
    ArithSelect = "arith.select", Arithmetic;

    MathAbsf = "math.absf", Unary;
    MathAbsi = "math.absi", Unary;
    MathAcos = "math.acos", Unary;
    MathAcosh = "math.acosh", Unary;
    MathAsin = "math.asin", Unary;
    MathAsinh = "math.asinh", Unary;
    MathAtan = "math.atan", Unary;
    MathAtanh = "math.atanh", Unary;
    MathCbrt = "math.cbrt", Unary;
    MathCeil = "math.ceil", Unary;
    MathCos = "math.cos", Unary;
    MathCosh = "math.cosh", Unary;
    MathCtlz = "math.ctlz", Unary;
    MathCtpop = "math.ctpop", Unary;
    MathCttz = "math.cttz", Unary;
    MathErf = "math.erf", Unary;
    MathErfc = "math.erfc", Unary;
    MathExp = "math.exp", Unary;
    MathExp2 = "math.exp2", Unary;
    MathExpm1 = "math.expm1", Unary;
    MathFloor = "math.floor", Unary;
    MathLog = "math.log", Unary;
    MathLog10 = "math.log10", Unary;
    MathLog1p = "math.log1p", Unary;
    MathLog2 = "math.log2", Unary;
    MathRound = "math.round", Unary;
    MathRoundeven = "math.roundeven", Unary;
    MathRsqrt = "math.rsqrt", Unary;
    MathSin = "math.sin", Unary;
    MathSinh = "math.sinh", Unary;
    MathSqrt = "math.sqrt", Unary;
    MathTan = "math.tan", Unary;
    MathTanh = "math.tanh", Unary;
    MathTrunc = "math.trunc", Unary;
    MathAtan2 = "math.atan2", Binary;
    MathCopysign = "math.copysign", Binary;
    MathIpowi = "math.ipowi", Binary;
    MathPowf = "math.powf", Binary;
    MathClampf = "math.clampf", Arithmetic;
    MathFma = "math.fma", Arithmetic;
    MathFpowi = "math.fpowi", Arithmetic;
    MathIsfinite = "math.isfinite", Arithmetic;
    MathIsinf = "math.isinf", Arithmetic;
    MathIsnan = "math.isnan", Arithmetic;
    MathIsnormal = "math.isnormal", Arithmetic;
    MathSincos = "math.sincos", Arithmetic;

    IndexBoolConstant = "index.bool.constant", Constant;
    IndexConstant = "index.constant", Constant;
    IndexAdd = "index.add", IndexBinary;
    IndexAnd = "index.and", IndexBinary;
    IndexCeildivs = "index.ceildivs", IndexBinary;
    IndexCeildivu = "index.ceildivu", IndexBinary;
    IndexDivs = "index.divs", IndexBinary;
    IndexDivu = "index.divu", IndexBinary;
    IndexFloordivs = "index.floordivs", IndexBinary;
    IndexMaxs = "index.maxs", IndexBinary;
    IndexMaxu = "index.maxu", IndexBinary;
    IndexMins = "index.mins", IndexBinary;
    IndexMinu = "index.minu", IndexBinary;
    IndexMul = "index.mul", IndexBinary;
    IndexOr = "index.or", IndexBinary;
    IndexRems = "index.rems", IndexBinary;
    IndexRemu = "index.remu", IndexBinary;
    IndexShl = "index.shl", IndexBinary;
    IndexShrs = "index.shrs", IndexBinary;
    IndexShru = "index.shru", IndexBinary;
    IndexSub = "index.sub", IndexBinary;
    IndexXor = "index.xor", IndexBinary;
    IndexCasts = "index.casts", Cast;
    IndexCastu = "index.castu", Cast;
    IndexCmp = "index.cmp", Other;
    IndexSizeof = "index.sizeof", Other;

    TensorBitcast = "tensor.bitcast", Other;
    TensorCast = "tensor.cast", Other;
    TensorCollapseShape = "tensor.collapse_shape", Other;
    TensorConcat = "tensor.concat", Other;
    TensorDim = "tensor.dim", Other;
    TensorEmpty = "tensor.empty", Other;
    TensorExpandShape = "tensor.expand_shape", Other;
    TensorExtract = "tensor.extract", Other;
    TensorExtractSlice = "tensor.extract_slice", Other;
    TensorFromElements = "tensor.from_elements", Other;
    TensorGather = "tensor.gather", Other;
    TensorGenerate = "tensor.generate", Other;
    TensorInsert = "tensor.insert", Other;
    TensorInsertSlice = "tensor.insert_slice", Other;
    TensorPad = "tensor.pad", Other;
    TensorRank = "tensor.rank", Other;
    TensorReshape = "tensor.reshape", Other;
    TensorScatter = "tensor.scatter", Other;
    TensorSplat = "tensor.splat", Other;
    TensorParallelInsertSlice = "tensor.parallel_insert_slice", Effect;
    TensorYield = "tensor.yield", Terminator;

    LinalgBroadcast = "linalg.broadcast", Structured;
    LinalgGeneric = "linalg.generic", Structured;
    LinalgMap = "linalg.map", Structured;
    LinalgReduce = "linalg.reduce", Structured;
    LinalgTranspose = "linalg.transpose", Structured;
    LinalgAbs = "linalg.abs", NamedElementwise;
    LinalgAdd = "linalg.add", NamedElementwise;
    LinalgCeil = "linalg.ceil", NamedElementwise;
    LinalgCopy = "linalg.copy", NamedElementwise;
    LinalgDiv = "linalg.div", NamedElementwise;
    LinalgDivUnsigned = "linalg.div_unsigned", NamedElementwise;
    LinalgElementwise = "linalg.elementwise", NamedElementwise;
    LinalgErf = "linalg.erf", NamedElementwise;
    LinalgExp = "linalg.exp", NamedElementwise;
    LinalgFloor = "linalg.floor", NamedElementwise;
    LinalgLog = "linalg.log", NamedElementwise;
    LinalgMax = "linalg.max", NamedElementwise;
    LinalgMin = "linalg.min", NamedElementwise;
    LinalgMul = "linalg.mul", NamedElementwise;
    LinalgNegf = "linalg.negf", NamedElementwise;
    LinalgPowf = "linalg.powf", NamedElementwise;
    LinalgReciprocal = "linalg.reciprocal", NamedElementwise;
    LinalgRound = "linalg.round", NamedElementwise;
    LinalgRsqrt = "linalg.rsqrt", NamedElementwise;
    LinalgSelect = "linalg.select", NamedElementwise;
    LinalgSqrt = "linalg.sqrt", NamedElementwise;
    LinalgSquare = "linalg.square", NamedElementwise;
    LinalgSub = "linalg.sub", NamedElementwise;
    LinalgTanh = "linalg.tanh", NamedElementwise;
    LinalgFill = "linalg.fill", NamedLoops;
    LinalgFillRng2d = "linalg.fill_rng_2d", NamedLoops;
    LinalgBatchMatmul = "linalg.batch_matmul", NamedLoops;
    LinalgBatchMatvec = "linalg.batch_matvec", NamedLoops;
    LinalgBatchMmt4d = "linalg.batch_mmt4d", NamedLoops;
    LinalgBatchReduceMatmul = "linalg.batch_reduce_matmul", NamedLoops;
    LinalgBatchVecmat = "linalg.batch_vecmat", NamedLoops;
    LinalgContract = "linalg.contract", NamedLoops;
    LinalgDot = "linalg.dot", NamedLoops;
    LinalgMatmul = "linalg.matmul", NamedLoops;
    LinalgMatvec = "linalg.matvec", NamedLoops;
    LinalgMmt4d = "linalg.mmt4d", NamedLoops;
    LinalgQuantizedBatchMatmul = "linalg.quantized_batch_matmul", NamedLoops;
    LinalgQuantizedMatmul = "linalg.quantized_matmul", NamedLoops;
    LinalgVecmat = "linalg.vecmat", NamedLoops;
    LinalgConv1d = "linalg.conv_1d", NamedLoops;
    LinalgConv1dNcwFcw = "linalg.conv_1d_ncw_fcw", NamedLoops;
    LinalgConv1dNwcWcf = "linalg.conv_1d_nwc_wcf", NamedLoops;
    LinalgConv2d = "linalg.conv_2d", NamedLoops;
    LinalgConv2dNchwFchw = "linalg.conv_2d_nchw_fchw", NamedLoops;
    LinalgConv2dNchwFchwQ = "linalg.conv_2d_nchw_fchw_q", NamedLoops;
    LinalgConv2dNgchwFgchw = "linalg.conv_2d_ngchw_fgchw", NamedLoops;
    LinalgConv2dNgchwGfchw = "linalg.conv_2d_ngchw_gfchw", NamedLoops;
    LinalgConv2dNgchwGfchwQ = "linalg.conv_2d_ngchw_gfchw_q", NamedLoops;
    LinalgConv2dNhwcFhwc = "linalg.conv_2d_nhwc_fhwc", NamedLoops;
    LinalgConv2dNhwcFhwcQ = "linalg.conv_2d_nhwc_fhwc_q", NamedLoops;
    LinalgConv2dNhwcHwcf = "linalg.conv_2d_nhwc_hwcf", NamedLoops;
    LinalgConv2dNhwcHwcfQ = "linalg.conv_2d_nhwc_hwcf_q", NamedLoops;
    LinalgConv2dNhwgcGfhwc = "linalg.conv_2d_nhwgc_gfhwc", NamedLoops;
    LinalgConv2dNhwgcGfhwcQ = "linalg.conv_2d_nhwgc_gfhwc_q", NamedLoops;
    LinalgConv3d = "linalg.conv_3d", NamedLoops;
    LinalgConv3dNcdhwFcdhw = "linalg.conv_3d_ncdhw_fcdhw", NamedLoops;
    LinalgConv3dNdhwcDhwcf = "linalg.conv_3d_ndhwc_dhwcf", NamedLoops;
    LinalgConv3dNdhwcDhwcfQ = "linalg.conv_3d_ndhwc_dhwcf_q", NamedLoops;
    LinalgDepthwiseConv1dNcwCw = "linalg.depthwise_conv_1d_ncw_cw", NamedLoops;
    LinalgDepthwiseConv1dNwcWc = "linalg.depthwise_conv_1d_nwc_wc", NamedLoops;
    LinalgDepthwiseConv1dNwcWcm = "linalg.depthwise_conv_1d_nwc_wcm", NamedLoops;
    LinalgDepthwiseConv2dNchwChw = "linalg.depthwise_conv_2d_nchw_chw", NamedLoops;
    LinalgDepthwiseConv2dNhwcHwc = "linalg.depthwise_conv_2d_nhwc_hwc", NamedLoops;
    LinalgDepthwiseConv2dNhwcHwcQ = "linalg.depthwise_conv_2d_nhwc_hwc_q", NamedLoops;
    LinalgDepthwiseConv2dNhwcHwcm = "linalg.depthwise_conv_2d_nhwc_hwcm", NamedLoops;
    LinalgDepthwiseConv2dNhwcHwcmQ = "linalg.depthwise_conv_2d_nhwc_hwcm_q", NamedLoops;
    LinalgDepthwiseConv3dNcdhwCdhw = "linalg.depthwise_conv_3d_ncdhw_cdhw", NamedLoops;
    LinalgDepthwiseConv3dNdhwcDhwc = "linalg.depthwise_conv_3d_ndhwc_dhwc", NamedLoops;
    LinalgDepthwiseConv3dNdhwcDhwcm = "linalg.depthwise_conv_3d_ndhwc_dhwcm", NamedLoops;
    LinalgPoolingNchwMax = "linalg.pooling_nchw_max", NamedLoops;
    LinalgPoolingNchwSum = "linalg.pooling_nchw_sum", NamedLoops;
    LinalgPoolingNcwMax = "linalg.pooling_ncw_max", NamedLoops;
    LinalgPoolingNcwSum = "linalg.pooling_ncw_sum", NamedLoops;
    LinalgPoolingNdhwcMax = "linalg.pooling_ndhwc_max", NamedLoops;
    LinalgPoolingNdhwcMin = "linalg.pooling_ndhwc_min", NamedLoops;
    LinalgPoolingNdhwcSum = "linalg.pooling_ndhwc_sum", NamedLoops;
    LinalgPoolingNhwcMax = "linalg.pooling_nhwc_max", NamedLoops;
    LinalgPoolingNhwcMaxUnsigned = "linalg.pooling_nhwc_max_unsigned", NamedLoops;
    LinalgPoolingNhwcMin = "linalg.pooling_nhwc_min", NamedLoops;
    LinalgPoolingNhwcMinUnsigned = "linalg.pooling_nhwc_min_unsigned", NamedLoops;
    LinalgPoolingNhwcSum = "linalg.pooling_nhwc_sum", NamedLoops;
    LinalgPoolingNwcMax = "linalg.pooling_nwc_max", NamedLoops;
    LinalgPoolingNwcMaxUnsigned = "linalg.pooling_nwc_max_unsigned", NamedLoops;
    LinalgPoolingNwcMin = "linalg.pooling_nwc_min", NamedLoops;
    LinalgPoolingNwcMinUnsigned = "linalg.pooling_nwc_min_unsigned", NamedLoops;
    LinalgPoolingNwcSum = "linalg.pooling_nwc_sum", NamedLoops;
    // LLVM 22 no longer has these six.
    LinalgElemwiseBinary = "linalg.elemwise_binary", NamedElementwise;
    LinalgElemwiseUnary = "linalg.elemwise_unary", NamedElementwise;
    LinalgBatchMatmulTransposeA = "linalg.batch_matmul_transpose_a", NamedLoops;
    LinalgBatchMatmulTransposeB = "linalg.batch_matmul_transpose_b", NamedLoops;
    LinalgMatmulTransposeA = "linalg.matmul_transpose_a", NamedLoops;
    LinalgMatmulTransposeB = "linalg.matmul_transpose_b", NamedLoops;
    LinalgIndex = "linalg.index", Other;
    LinalgPack = "linalg.pack", Other;
    LinalgSoftmax = "linalg.softmax", Other;
    LinalgUnpack = "linalg.unpack", Other;
    LinalgWinogradFilterTransform = "linalg.winograd_filter_transform", Other;
    LinalgWinogradInputTransform = "linalg.winograd_input_transform", Other;
    LinalgWinogradOutputTransform = "linalg.winograd_output_transform", Other;
    LinalgYield = "linalg.yield", Terminator;

    TosaConst = "tosa.const", Constant;
    TosaConstShape = "tosa.const_shape", Constant;
    TosaAbs = "tosa.abs", TosaElementwise;
    TosaAdd = "tosa.add", TosaElementwise;
    TosaArithmeticRightShift = "tosa.arithmetic_right_shift", TosaElementwise;
    TosaBitwiseAnd = "tosa.bitwise_and", TosaElementwise;
    TosaBitwiseNot = "tosa.bitwise_not", TosaElementwise;
    TosaBitwiseOr = "tosa.bitwise_or", TosaElementwise;
    TosaBitwiseXor = "tosa.bitwise_xor", TosaElementwise;
    TosaCast = "tosa.cast", TosaElementwise;
    TosaCeil = "tosa.ceil", TosaElementwise;
    TosaClamp = "tosa.clamp", TosaElementwise;
    TosaClz = "tosa.clz", TosaElementwise;
    TosaCos = "tosa.cos", TosaElementwise;
    TosaEqual = "tosa.equal", TosaElementwise;
    TosaErf = "tosa.erf", TosaElementwise;
    TosaExp = "tosa.exp", TosaElementwise;
    TosaFloor = "tosa.floor", TosaElementwise;
    TosaGreater = "tosa.greater", TosaElementwise;
    TosaGreaterEqual = "tosa.greater_equal", TosaElementwise;
    TosaIdentity = "tosa.identity", TosaElementwise;
    TosaIntdiv = "tosa.intdiv", TosaElementwise;
    TosaLog = "tosa.log", TosaElementwise;
    TosaLogicalAnd = "tosa.logical_and", TosaElementwise;
    TosaLogicalLeftShift = "tosa.logical_left_shift", TosaElementwise;
    TosaLogicalNot = "tosa.logical_not", TosaElementwise;
    TosaLogicalOr = "tosa.logical_or", TosaElementwise;
    TosaLogicalRightShift = "tosa.logical_right_shift", TosaElementwise;
    TosaLogicalXor = "tosa.logical_xor", TosaElementwise;
    TosaMaximum = "tosa.maximum", TosaElementwise;
    TosaMinimum = "tosa.minimum", TosaElementwise;
    TosaMul = "tosa.mul", TosaElementwise;
    TosaNegate = "tosa.negate", TosaElementwise;
    TosaPow = "tosa.pow", TosaElementwise;
    TosaReciprocal = "tosa.reciprocal", TosaElementwise;
    TosaRsqrt = "tosa.rsqrt", TosaElementwise;
    TosaSelect = "tosa.select", TosaElementwise;
    TosaSigmoid = "tosa.sigmoid", TosaElementwise;
    TosaSin = "tosa.sin", TosaElementwise;
    TosaSub = "tosa.sub", TosaElementwise;
    TosaTanh = "tosa.tanh", TosaElementwise;
    TosaReduceAll = "tosa.reduce_all", TosaReduction;
    TosaReduceAny = "tosa.reduce_any", TosaReduction;
    TosaReduceMax = "tosa.reduce_max", TosaReduction;
    TosaReduceMin = "tosa.reduce_min", TosaReduction;
    TosaReduceProduct = "tosa.reduce_product", TosaReduction;
    TosaReduceSum = "tosa.reduce_sum", TosaReduction;
    TosaApplyScale = "tosa.apply_scale", Tosa;
    TosaArgmax = "tosa.argmax", Tosa;
    TosaAvgPool2d = "tosa.avg_pool2d", Tosa;
    TosaCastFromBlockScaled = "tosa.cast_from_block_scaled", Tosa;
    TosaCastToBlockScaled = "tosa.cast_to_block_scaled", Tosa;
    TosaConcat = "tosa.concat", Tosa;
    TosaConv2d = "tosa.conv2d", Tosa;
    TosaConv3d = "tosa.conv3d", Tosa;
    TosaDepthwiseConv2d = "tosa.depthwise_conv2d", Tosa;
    TosaFft2d = "tosa.fft2d", Tosa;
    TosaGather = "tosa.gather", Tosa;
    TosaMatmul = "tosa.matmul", Tosa;
    TosaMatmulTBlockScaled = "tosa.matmul_t_block_scaled", Tosa;
    TosaMaxPool2d = "tosa.max_pool2d", Tosa;
    TosaPad = "tosa.pad", Tosa;
    TosaRescale = "tosa.rescale", Tosa;
    TosaReshape = "tosa.reshape", Tosa;
    TosaResize = "tosa.resize", Tosa;
    TosaReverse = "tosa.reverse", Tosa;
    TosaRfft2d = "tosa.rfft2d", Tosa;
    TosaScatter = "tosa.scatter", Tosa;
    TosaSlice = "tosa.slice", Tosa;
    TosaTable = "tosa.table", Tosa;
    TosaTile = "tosa.tile", Tosa;
    TosaTranspose = "tosa.transpose", Tosa;
    TosaTransposeConv2d = "tosa.transpose_conv2d", Tosa;
    TosaAddShape = "tosa.add_shape", TosaShape;
    TosaConcatShape = "tosa.concat_shape", TosaShape;
    TosaDim = "tosa.dim", TosaShape;
    TosaDivCeilShape = "tosa.div_ceil_shape", TosaShape;
    TosaDivFloorShape = "tosa.div_floor_shape", TosaShape;
    TosaExp2Shape = "tosa.exp2_shape", TosaShape;
    TosaLog2CeilShape = "tosa.log2_ceil_shape", TosaShape;
    TosaLog2FloorShape = "tosa.log2_floor_shape", TosaShape;
    TosaMaxShape = "tosa.max_shape", TosaShape;
    TosaMinShape = "tosa.min_shape", TosaShape;
    TosaModShape = "tosa.mod_shape", TosaShape;
    TosaMulShape = "tosa.mul_shape", TosaShape;
    TosaSliceShape = "tosa.slice_shape", TosaShape;
    TosaSubShape = "tosa.sub_shape", TosaShape;
    TosaCondIf = "tosa.cond_if", Control;
    TosaWhileLoop = "tosa.while_loop", Control;
    TosaCustom = "tosa.custom", Effect;
    TosaVariable = "tosa.variable", Effect;
    TosaVariableRead = "tosa.variable_read", Effect;
    TosaVariableWrite = "tosa.variable_write", Effect;
    TosaYield = "tosa.yield", Terminator;

    ScfExecuteRegion = "scf.execute_region", Control;
    ScfFor = "scf.for", Control;
    ScfForall = "scf.forall", Control;
    ScfIf = "scf.if", Control;
    ScfIndexSwitch = "scf.index_switch", Control;
    ScfParallel = "scf.parallel", Control;
    ScfWhile = "scf.while", Control;
    ScfCondition = "scf.condition", Terminator;
    ScfForallInParallel = "scf.forall.in_parallel", Terminator;
    ScfReduce = "scf.reduce", Terminator;
    ScfReduceReturn = "scf.reduce.return", Terminator;
    ScfYield = "scf.yield", Terminator;
    CfAssert = "cf.assert", Effect;
    CfBr = "cf.br", Terminator;
    CfCondBr = "cf.cond_br", Terminator;
    CfSwitch = "cf.switch", Terminator;

    ShardGrid = "shard.grid", Structure;
    ShardGetSharding = "shard.get_sharding", Annotation;
    ShardShard = "shard.shard", Annotation;
    ShardSharding = "shard.sharding", Annotation;
    ShardGridShape = "shard.grid_shape", GridQuery;
    ShardNeighborsLinearIndices = "shard.neighbors_linear_indices", GridQuery;
    ShardProcessLinearIndex = "shard.process_linear_index", GridQuery;
    ShardProcessMultiIndex = "shard.process_multi_index", GridQuery;
    ShardShardShape = "shard.shard_shape", GridQuery;
    ShardAllGather = "shard.all_gather", Collective;
    ShardAllReduce = "shard.all_reduce", Collective;
    ShardAllSlice = "shard.all_slice", Collective;
    ShardAllToAll = "shard.all_to_all", Collective;
    ShardBroadcast = "shard.broadcast", Collective;
    ShardGather = "shard.gather", Collective;
    ShardRecv = "shard.recv", Collective;
    ShardReduce = "shard.reduce", Collective;
    ShardReduceScatter = "shard.reduce_scatter", Collective;
    ShardScatter = "shard.scatter", Collective;
    ShardSend = "shard.send", Collective;
    ShardShift = "shard.shift", Collective;
    ShardUpdateHalo = "shard.update_halo", Collective;
}
