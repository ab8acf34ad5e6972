//! StableHLO. [`crate::stablehlo`] reads and builds its structured attributes.

use super::declaration::{Class, Class::*, Declaration, Family::*, Need, Need::*, dialect, op};
use crate::attr::hlo::{
    ComparisonDirection, ComparisonType, FftType, RngAlgorithm, RngDistribution, Transpose,
};
use crate::{Attr, Key};

/// The types of a custom form that writes them all.
pub(super) const ANY: &str = "_* -> _*";
pub(super) const SIGNATURE: &str = " {0}{attrs} : {signature}";
const SAME_TYPE: &str = "< {0}>{attrs} : {same_type}";
const OF_DIMENSION: &str = " {0,} dim = {dimension:i64}{attrs} : {signature}";
const EINSUM_FORM: &str = " {0,} config = {einsum_config:text}{attrs} : {signature}";

pub(super) const CONSTANT: Declaration =
    op(Constant, "", "r").attrs(&[Must(Key::VALUE, Any)]).form("{attrs} {value:typed}", "-> T");
const UNARY: Declaration = op(HloElementwise, "r", "r").form(SAME_TYPE, ANY);
const BINARY: Declaration = op(HloElementwise, "rr", "r").form(SAME_TYPE, ANY);

pub(super) const DIRECTION: Class = Case(ComparisonDirection::NAMES);
const MATRIX: Class = Only(|it| matches!(it, Attr::Dense { .. }), "a dense matrix of integers");
const DIMENSION: Need = Must(Key::DIMENSION, Integer);
const DIMENSIONS: Need = Must(Key::DIMENSIONS, Integers);
const BROADCAST_DIMENSIONS: Need = Must(Key::BROADCAST_DIMENSIONS, Integers);
const SLICE_SIZES: Need = Must(Key::SLICE_SIZES, Integers);
const SORTED: Need = May(Key::INDICES_ARE_SORTED, Integer);
const GATHER: Need =
    Must(Key::DIMENSION_NUMBERS, Only(|it| matches!(it, Attr::Gather(_)), "a `#stablehlo.gather`"));
const STRIDES: Need = May(Key::WINDOW_STRIDES, Integers);
const PADDING: Need = May(Key::PADDING, MATRIX);
const GROUPS: Need = Must(Key::REPLICA_GROUPS, Any);
const GLOBAL_IDS: Need = May(Key::USE_GLOBAL_DEVICE_IDS, Any);
const CHANNEL: Need = May(
    Key::CHANNEL_HANDLE,
    Only(|it| matches!(it, Attr::Channel(_)), "a `#stablehlo.channel_handle`"),
);
const EINSUM: &[Need] = &[Must(Key::EINSUM_CONFIG, Text)];
const BATCH_NORM: &[Need] = &[Must(Key::EPSILON, Any), Must(Key::FEATURE_INDEX, Integer)];
const CONVOLUTION: &[Need] = &[
    Must(
        Key::DIMENSION_NUMBERS,
        Only(|it| matches!(it, Attr::Convolution(_)), "a `#stablehlo.conv`"),
    ),
    Must(Key::FEATURE_GROUP_COUNT, Integer),
    Must(Key::BATCH_GROUP_COUNT, Integer),
    STRIDES,
    PADDING,
    May(Key::LHS_DILATION, Integers),
    May(Key::RHS_DILATION, Integers),
    May(Key::WINDOW_REVERSAL, Integers),
    May(Key::PRECISION_CONFIG, List),
];

dialect! {
    keys {
        ALGORITHM = "algorithm", ALL_GATHER_DIM = "all_gather_dim", BASE_DILATIONS = "base_dilations",
        BATCH_DIMS = "batch_dims", BATCH_GROUP_COUNT = "batch_group_count",
        BROADCAST_DIMENSIONS = "broadcast_dimensions", BROADCAST_SIZES = "broadcast_sizes",
        CALL_TARGET_NAME = "call_target_name", CHANNEL_HANDLE = "channel_handle",
        COMPARE_TYPE = "compare_type", COMPARISON_DIRECTION = "comparison_direction",
        CONCAT_DIMENSION = "concat_dimension", DECOMPOSITION = "decomposition",
        DIMENSION_NUMBERS = "dimension_numbers", DOT_DIMENSION_NUMBERS = "dot_dimension_numbers",
        EDGE_PADDING_HIGH = "edge_padding_high", EDGE_PADDING_LOW = "edge_padding_low",
        EINSUM_CONFIG = "einsum_config", EPSILON = "epsilon", EXPONENT_BITS = "exponent_bits",
        FEATURE_GROUP_COUNT = "feature_group_count", FEATURE_INDEX = "feature_index",
        FFT_LENGTH = "fft_length", FFT_TYPE = "fft_type", HAS_DYNAMIC_ROOT = "has_dynamic_root",
        HAS_SIDE_EFFECT = "has_side_effect",
        INDEX = "index", INDICES_ARE_SORTED = "indices_are_sorted", INTERIOR_PADDING = "interior_padding",
        IOTA_DIMENSION = "iota_dimension", IS_STABLE = "is_stable", LEFT_SIDE = "left_side",
        LHS_DILATION = "lhs_dilation", LIMIT_INDICES = "limit_indices", LOWER = "lower",
        MANTISSA_BITS = "mantissa_bits", PADDING = "padding", PRECISION_CONFIG = "precision_config",
        REPLICA_GROUPS = "replica_groups", RHS_DILATION = "rhs_dilation", RNG_ALGORITHM = "rng_algorithm",
        RNG_DISTRIBUTION = "rng_distribution", SCATTER_DIMENSION = "scatter_dimension",
        SCATTER_DIMENSION_NUMBERS = "scatter_dimension_numbers", SLICE_SIZES = "slice_sizes",
        SOURCE_TARGET_PAIRS = "source_target_pairs", SPLIT_COUNT = "split_count",
        SPLIT_DIMENSION = "split_dimension", START_INDICES = "start_indices", TRANSPOSE_A = "transpose_a",
        UNIQUE_INDICES = "unique_indices", UNIT_DIAGONAL = "unit_diagonal",
        USE_GLOBAL_DEVICE_IDS = "use_global_device_ids", WINDOW_DILATIONS = "window_dilations",
        WINDOW_DIMENSIONS = "window_dimensions", WINDOW_REVERSAL = "window_reversal",
        WINDOW_STRIDES = "window_strides",
    }
    ops {
        StablehloConstant = "stablehlo.constant", CONSTANT;
        StablehloAbs = "stablehlo.abs", UNARY;
        StablehloCbrt = "stablehlo.cbrt", UNARY;
        StablehloCeil = "stablehlo.ceil", UNARY;
        StablehloConvert = "stablehlo.convert", UNARY;
        StablehloCosine = "stablehlo.cosine", UNARY;
        StablehloCountLeadingZeros = "stablehlo.count_leading_zeros", UNARY;
        StablehloExp2 = "stablehlo.exp2", UNARY;
        StablehloExponential = "stablehlo.exponential", UNARY;
        StablehloExponentialMinusOne = "stablehlo.exponential_minus_one", UNARY;
        StablehloFloor = "stablehlo.floor", UNARY;
        StablehloImag = "stablehlo.imag", UNARY;
        StablehloLog = "stablehlo.log", UNARY;
        StablehloLog2 = "stablehlo.log2", UNARY;
        StablehloLogPlusOne = "stablehlo.log_plus_one", UNARY;
        StablehloLogistic = "stablehlo.logistic", UNARY;
        StablehloNegate = "stablehlo.negate", UNARY;
        StablehloNot = "stablehlo.not", UNARY;
        StablehloPopcnt = "stablehlo.popcnt", UNARY;
        StablehloReal = "stablehlo.real", UNARY;
        StablehloRoundNearestAfz = "stablehlo.round_nearest_afz", UNARY;
        StablehloRoundNearestEven = "stablehlo.round_nearest_even", UNARY;
        StablehloRsqrt = "stablehlo.rsqrt", UNARY;
        StablehloSign = "stablehlo.sign", UNARY;
        StablehloSine = "stablehlo.sine", UNARY;
        StablehloSqrt = "stablehlo.sqrt", UNARY;
        StablehloTan = "stablehlo.tan", UNARY;
        StablehloTanh = "stablehlo.tanh", UNARY;
        StablehloAdd = "stablehlo.add", BINARY;
        StablehloAnd = "stablehlo.and", BINARY;
        StablehloAtan2 = "stablehlo.atan2", BINARY;
        StablehloDivide = "stablehlo.divide", BINARY;
        StablehloMaximum = "stablehlo.maximum", BINARY;
        StablehloMinimum = "stablehlo.minimum", BINARY;
        StablehloMultiply = "stablehlo.multiply", BINARY;
        StablehloOr = "stablehlo.or", BINARY;
        StablehloPower = "stablehlo.power", BINARY;
        StablehloRemainder = "stablehlo.remainder", BINARY;
        StablehloShiftLeft = "stablehlo.shift_left", BINARY;
        StablehloShiftRightArithmetic = "stablehlo.shift_right_arithmetic", BINARY;
        StablehloShiftRightLogical = "stablehlo.shift_right_logical", BINARY;
        StablehloSubtract = "stablehlo.subtract", BINARY;
        StablehloXor = "stablehlo.xor", BINARY;
        StablehloClamp = "stablehlo.clamp", op(HloElementwise, "rrr", "r").form(SAME_TYPE, ANY);
        StablehloFma = "stablehlo.fma", op(HloElementwise, "rrr", "r").form(SAME_TYPE, ANY);
        StablehloCompare = "stablehlo.compare", op(HloElementwise, "rr", "r")
            .attrs(&[Must(Key::COMPARISON_DIRECTION, DIRECTION), May(Key::COMPARE_TYPE, Case(ComparisonType::NAMES))])
            .form(" {comparison_direction:case comparison_direction}, {0}, {1}\
                   <, {compare_type:case comparison_type}>{attrs} : {signature}", "_ _ -> _*");
        StablehloComplex = "stablehlo.complex", BINARY.form(" {0}{attrs} : {complex_type}", ANY);
        StablehloIsFinite = "stablehlo.is_finite", UNARY.form(SIGNATURE, ANY);
        StablehloReducePrecision = "stablehlo.reduce_precision", UNARY
            .attrs(&[Must(Key::EXPONENT_BITS, Integer), Must(Key::MANTISSA_BITS, Integer)])
            .form(" {0}, format = {float_format}{attrs} : {same_type}", "_ -> _*");
        StablehloSelect = "stablehlo.select",
            op(HloElementwise, "rrr", "r").form(" {0}{attrs} : {predicate_and_type}", ANY);
        StablehloBatchNormGrad = "stablehlo.batch_norm_grad", op(Hlo, "r111r", "r11").attrs(BATCH_NORM);
        StablehloBatchNormInference = "stablehlo.batch_norm_inference", op(Hlo, "r1111", "r").attrs(BATCH_NORM);
        StablehloBatchNormTraining = "stablehlo.batch_norm_training", op(Hlo, "r11", "r11").attrs(BATCH_NORM);
        StablehloBitcastConvert = "stablehlo.bitcast_convert", op(Hlo, "r", "r").form(SIGNATURE, ANY);
        StablehloReshape = "stablehlo.reshape", op(Hlo, "r", "r").form(SIGNATURE, ANY);
        StablehloBroadcast = "stablehlo.broadcast", op(Hlo, "r", "r").attrs(&[Must(Key::BROADCAST_SIZES, Integers)])
            .form(" {0}, sizes = {broadcast_sizes:i64s}{attrs} : {signature}", "_ -> _*");
        StablehloBroadcastInDim = "stablehlo.broadcast_in_dim", op(Hlo, "r", "r").attrs(&[BROADCAST_DIMENSIONS])
            .form(" {0}, dims = {broadcast_dimensions:i64s}{attrs} : {signature}", "_ -> _*");
        StablehloCholesky = "stablehlo.cholesky", op(Hlo, "r", "r").attrs(&[May(Key::LOWER, Integer)])
            .form(" {0}<, lower = {lower:any}>{attrs} : {same_type}", "_ -> _*");
        StablehloConcatenate = "stablehlo.concatenate", op(Hlo, "nn*", "n").attrs(&[DIMENSION])
            .form(" {0,} dim = {dimension:i64}{attrs} : {signature}", ANY);
        StablehloConvolution = "stablehlo.convolution", op(Hlo, "rr", "r").attrs(CONVOLUTION)
            .form("({0}) dim_numbers = {dimension_numbers:convolution}, window = {window}{attrs} : {signature}", ANY);
        StablehloDot = "stablehlo.dot", op(Hlo, "nn", "r")
            .form(" {0}, {1}<, precision = {precision_config:cases precision}>{attrs} : {signature}", "_ _ -> _*");
        StablehloDotGeneral = "stablehlo.dot_general", op(Hlo, "rr", "r")
            .attrs(&[
                Must(Key::DOT_DIMENSION_NUMBERS, Only(|it| matches!(it, Attr::Dot(_)), "a `#stablehlo.dot`")),
                May(Key::ALGORITHM, Only(|it| matches!(it, Attr::DotAlgorithm(_)), "a `#stablehlo.dot_algorithm`"))])
            .form(" {0}, {1}, {dot_dimension_numbers:dot}<, precision = {precision_config:cases precision}>\
                   <, algorithm = {algorithm:dot_algorithm}>{attrs} : {signature}", "_ _ -> _*");
        StablehloDynamicBroadcastInDim = "stablehlo.dynamic_broadcast_in_dim",
            op(Hlo, "r1", "r").attrs(&[BROADCAST_DIMENSIONS])
            .form(" {0}, {1}, dims = {broadcast_dimensions:i64s}{attrs} : {signature}", "_ _ -> _*");
        StablehloDynamicConv = "stablehlo.dynamic_conv", op(Hlo, "rr2", "r").attrs(CONVOLUTION);
        StablehloDynamicGather = "stablehlo.dynamic_gather", op(Hlo, "rr1", "r").attrs(&[GATHER, SORTED]);
        StablehloDynamicIota = "stablehlo.dynamic_iota",
            op(Hlo, "1", "n").attrs(&[Must(Key::IOTA_DIMENSION, Integer)])
            .form(" {0}, dim = {iota_dimension:i64}{attrs} : {signature}", "_ -> _*");
        StablehloDynamicPad = "stablehlo.dynamic_pad", op(Hlo, "r0111", "r").form(SIGNATURE, ANY);
        StablehloDynamicReshape = "stablehlo.dynamic_reshape", op(Hlo, "r1", "r").form(SIGNATURE, ANY);
        StablehloDynamicSlice = "stablehlo.dynamic_slice", op(Hlo, "r0*", "r").attrs(&[SLICE_SIZES])
            .form(" {0,} sizes = {slice_sizes:i64s}{attrs} : {signature}", ANY);
        StablehloDynamicUpdateSlice = "stablehlo.dynamic_update_slice", op(Hlo, "rr0*", "r").form(SIGNATURE, ANY);
        StablehloEinsum = "stablehlo.einsum", op(Hlo, "rr", "r").attrs(EINSUM).form(EINSUM_FORM, ANY);
        StablehloFft = "stablehlo.fft", op(Hlo, "n", "n")
            .attrs(&[Must(Key::FFT_TYPE, Case(FftType::NAMES)), Must(Key::FFT_LENGTH, Integers)])
            .form(" {0}, type = {fft_type:case fft_type}, length = {fft_length:i64s}{attrs} : {signature}", "_ -> _*");
        StablehloGather = "stablehlo.gather", op(Hlo, "rr", "r").attrs(&[GATHER, SORTED, SLICE_SIZES]);
        StablehloGetDimensionSize = "stablehlo.get_dimension_size",
            op(Hlo, "n", "0").attrs(&[DIMENSION]).form(OF_DIMENSION, ANY);
        StablehloGetTupleElement = "stablehlo.get_tuple_element",
            op(Hlo, "_", "_").attrs(&[Must(Key::INDEX, Integer)])
            .form(" {0}[{index:i32}]{attrs} : {signature}", "_ -> _*");
        StablehloIota = "stablehlo.iota", op(Hlo, "", "n").attrs(&[Must(Key::IOTA_DIMENSION, Integer)])
            .form(" dim = {iota_dimension:i64}{attrs} : {T}", "-> T");
        StablehloMap = "stablehlo.map", op(Hlo, "rr*", "r").regions(1).attrs(&[DIMENSIONS]);
        StablehloOptimizationBarrier = "stablehlo.optimization_barrier",
            op(Hlo, "_*", "_*").form("{attrs}{passed_through}", ANY);
        StablehloPad = "stablehlo.pad", op(Hlo, "r0", "r")
            .attrs(&[Must(Key::EDGE_PADDING_LOW, Integers), Must(Key::EDGE_PADDING_HIGH, Integers),
                Must(Key::INTERIOR_PADDING, Integers)])
            .form(" {0,} low = {edge_padding_low:i64s}, high = {edge_padding_high:i64s}, \
                   interior = {interior_padding:i64s}{attrs} : {signature}", ANY);
        StablehloRealDynamicSlice = "stablehlo.real_dynamic_slice", op(Hlo, "r111", "r").form(SIGNATURE, ANY);
        StablehloReduce = "stablehlo.reduce", op(Hlo, "rrr*", "rr*").regions(1).attrs(&[DIMENSIONS]);
        StablehloReduceWindow = "stablehlo.reduce_window", op(Hlo, "rrr*", "rr*").regions(1).attrs(&[
            Must(Key::WINDOW_DIMENSIONS, Integers), STRIDES, PADDING, May(Key::BASE_DILATIONS, Integers),
            May(Key::WINDOW_DILATIONS, Integers)]);
        StablehloReverse = "stablehlo.reverse", op(Hlo, "r", "r").attrs(&[DIMENSIONS])
            .form(" {0}, dims = {dimensions:i64s}{attrs} : {same_type}", "_ -> _*");
        StablehloRngBitGenerator = "stablehlo.rng_bit_generator", op(Hlo, "r", "rr")
            .attrs(&[Must(Key::RNG_ALGORITHM, Case(RngAlgorithm::NAMES))])
            .form(" {0}, algorithm = {rng_algorithm:case rng_algorithm}{attrs} : {signature}", "_ -> _*");
        StablehloScatter = "stablehlo.scatter", op(Hlo, "rrrr*", "rr*").regions(1).attrs(&[
            Must(Key::SCATTER_DIMENSION_NUMBERS, Only(|it| matches!(it, Attr::Scatter(_)), "a `#stablehlo.scatter`")),
            SORTED, May(Key::UNIQUE_INDICES, Integer)]);
        StablehloSelectAndScatter = "stablehlo.select_and_scatter", op(Hlo, "rr0", "r").regions(2)
            .attrs(&[May(Key::WINDOW_DIMENSIONS, Integers), STRIDES, PADDING]);
        StablehloSetDimensionSize = "stablehlo.set_dimension_size",
            op(Hlo, "n0", "n").attrs(&[DIMENSION]).form(OF_DIMENSION, ANY);
        StablehloSlice = "stablehlo.slice", op(Hlo, "r", "r").form(" {0} {ranges}{attrs} : {signature}", "_ -> _*")
            .attrs(&[Must(Key::START_INDICES, Integers), Must(Key::LIMIT_INDICES, Integers), Must(Key::STRIDES, Integers)]);
        StablehloSort = "stablehlo.sort", op(Hlo, "nn*", "nn*").regions(1)
            .attrs(&[May(Key::DIMENSION, Integer), May(Key::IS_STABLE, Integer)]);
        StablehloTorchIndexSelect = "stablehlo.torch_index_select", op(Hlo, "rr", "r")
            .attrs(&[Must(Key::DIM, Integer), Must(Key::BATCH_DIMS, Integer)]);
        StablehloTranspose = "stablehlo.transpose", op(Hlo, "r", "r").attrs(&[Must(Key::PERMUTATION, Integers)])
            .form(" {0}, dims = {permutation:i64s}{attrs} : {signature}", "_ -> _*");
        StablehloTriangularSolve = "stablehlo.triangular_solve", op(Hlo, "rr", "r").attrs(&[
            Must(Key::LEFT_SIDE, Integer), Must(Key::LOWER, Integer), Must(Key::UNIT_DIAGONAL, Integer),
            Must(Key::TRANSPOSE_A, Case(Transpose::NAMES))]);
        StablehloTuple = "stablehlo.tuple", op(Hlo, "_*", "_").form("< {0}>{attrs} : {tuple_type}", ANY);
        StablehloUnaryEinsum = "stablehlo.unary_einsum", op(Hlo, "r", "r").attrs(EINSUM).form(EINSUM_FORM, ANY);
        StablehloUniformDequantize = "stablehlo.uniform_dequantize", op(Hlo, "r", "r").form(SAME_TYPE, ANY);
        StablehloUniformQuantize = "stablehlo.uniform_quantize", op(Hlo, "r", "r").form(SAME_TYPE, ANY);
        StablehloAfterAll = "stablehlo.after_all", op(Hlo, "_*", "_").form(SAME_TYPE, ANY);
        StablehloCreateToken = "stablehlo.create_token", op(Hlo, "", "_").form("{attrs} : {T}", "-> T");
        StablehloCase = "stablehlo.case", op(Control, "0", "_*").any_regions();
        StablehloIf = "stablehlo.if", op(Control, "0", "_*").regions(2);
        StablehloWhile = "stablehlo.while", op(Control, "_*", "_*").regions(2);
        StablehloReturn = "stablehlo.return", op(Terminator, "_*", "").form("< {0}>{attrs}< : {types 0}>", "_* ->");
        StablehloAllGather = "stablehlo.all_gather", op(HloCollective, "nn*", "nn*")
            .attrs(&[GROUPS, CHANNEL, GLOBAL_IDS, Must(Key::ALL_GATHER_DIM, Integer)]);
        StablehloAllReduce = "stablehlo.all_reduce",
            op(HloCollective, "rr*", "rr*").regions(1).attrs(&[GROUPS, CHANNEL, GLOBAL_IDS]);
        StablehloAllToAll = "stablehlo.all_to_all", op(HloCollective, "nn*", "nn*").attrs(&[GROUPS, CHANNEL,
            Must(Key::SPLIT_DIMENSION, Integer), Must(Key::CONCAT_DIMENSION, Integer), Must(Key::SPLIT_COUNT, Integer)]);
        StablehloCollectiveBroadcast = "stablehlo.collective_broadcast",
            op(HloCollective, "rr*", "rr*").attrs(&[GROUPS, CHANNEL]);
        StablehloCollectivePermute = "stablehlo.collective_permute", op(HloCollective, "r", "r")
            .attrs(&[CHANNEL, Must(Key::SOURCE_TARGET_PAIRS, MATRIX)]);
        StablehloCollectiveReduce = "stablehlo.collective_reduce",
            op(HloCollective, "rr*", "rr*").regions(1).attrs(&[GROUPS, CHANNEL]);
        StablehloCrossReplicaSum = "stablehlo.cross-replica-sum", op(HloCollective, "r", "r").attrs(&[GROUPS]);
        StablehloReduceScatter = "stablehlo.reduce_scatter", op(HloCollective, "n", "n").regions(1)
            .attrs(&[GROUPS, CHANNEL, GLOBAL_IDS, Must(Key::SCATTER_DIMENSION, Integer)]);
        StablehloPartitionId = "stablehlo.partition_id", op(HloCollective, "", "0").form("{attrs} : {T}", "-> T");
        StablehloReplicaId = "stablehlo.replica_id", op(HloCollective, "", "0").form("{attrs} : {T}", "-> T");
        StablehloAsyncStart = "stablehlo.async_start", op(Effect, "_*", "_").regions(1);
        StablehloAsyncDone = "stablehlo.async_done", op(Effect, "_", "_*");
        StablehloComposite = "stablehlo.composite", op(Effect, "_*", "_*").any_regions()
            .attrs(&[Must(Key::NAME, Text), Must(Key::DECOMPOSITION, Symbol)])
            .form(" {name:text}< {0}>< ({regions})>{attrs} : {signature}", ANY);
        StablehloCustomCall = "stablehlo.custom_call", op(Effect, "_*", "_*")
            .attrs(&[Must(Key::CALL_TARGET_NAME, Text), May(Key::HAS_SIDE_EFFECT, Integer)])
            .form(" {call_target_name:name}({0}){attrs} : {signature}", ANY);
        StablehloInfeed = "stablehlo.infeed", op(Effect, "_", "__*");
        StablehloOutfeed = "stablehlo.outfeed", op(Effect, "__*", "_");
        StablehloRecv = "stablehlo.recv", op(Effect, "_", "__*").attrs(&[CHANNEL]);
        StablehloSend = "stablehlo.send", op(Effect, "__*", "_").attrs(&[CHANNEL]);
        StablehloRng = "stablehlo.rng",
            op(Effect, "001", "r").attrs(&[Must(Key::RNG_DISTRIBUTION, Case(RngDistribution::NAMES))])
            .form(" {0,} distribution = {rng_distribution:case rng_distribution}{attrs} : {signature}", ANY);
    }
}
