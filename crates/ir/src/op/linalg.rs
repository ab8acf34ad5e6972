//! The linalg dialect. A named op has no region: its declaration says what it indexes and computes.

use super::declaration::{Class::*, Declaration, Family::*, Need, Need::*, dialect, op};
use super::nest::{Computation, Computation::*, Function::*, Indexing::*};
use crate::Key;

/// The custom form of a named op, after the part that is its own.
macro_rules! named {
    ($own:literal) => {
        concat!($own, "{attrs}< ins({0} : {types 0})>< outs({1} : {types 1})>{arrow}")
    };
}

/// The custom form of `pack` and `unpack`, whose dynamic tile sizes are in this group of operands.
macro_rules! tiles {
    ($before:literal, $group:literal) => {
        concat!(
            $before,
            "< outer_dims_perm = {outer_dims_perm:i64s}> inner_dims_pos = {inner_dims_pos:i64s}",
            " inner_tiles = {mixed ",
            $group,
            " static_inner_tiles} into {1}{attrs} : {U} -> {T}"
        )
    };
}

const GROUPS: &str = "_* _* -> _*";
const MAPS: Need = May(Key::INDEXING_MAPS, List);
/// Upstream's custom form heeds `cast` only on the ops that have this.
const CAST: Need = May(Key::CAST, Any);
const NAMED: Declaration = op(NamedLoops, "__*m", "r*").form(named!(""), GROUPS);
const MAPPED: Declaration =
    NAMED.attrs(&[MAPS, CAST]).form(named!("< indexing_maps = {indexing_maps:any}>"), GROUPS);
const PACK: &[Need] = &[
    Must(Key::INNER_DIMS_POS, Integers),
    Must(Key::STATIC_INNER_TILES, Integers),
    May(Key::OUTER_DIMS_PERM, Integers),
];
const WINOGRAD: Declaration = op(Other, "rr", "r")
    .form("{attrs} fmr({fmr:winograd}) ins({0} : {U}) outs({1} : {T}){arrow}", "U T -> _*");
const POOL_NWC: &str = "nwck: n(w+k)c, k -> nwc";
const POOL_NCW: &str = "ncwk: nc(w+k), k -> ncw";
const POOL_NHWC: &str = "nhwcjk: n(h+j)(w+k)c, jk -> nhwc";
const POOL_NCHW: &str = "nchwjk: nc(h+j)(w+k), jk -> nchw";
const POOL_NDHWC: &str = "ndhwcijk: n(d+i)(h+j)(w+k)c, ijk -> ndhwc";

const fn pointwise(computation: Computation) -> Declaration {
    Declaration { family: NamedElementwise, ..NAMED }.nest(Pointwise, computation)
}

const fn einsum(loops: &'static str, computation: Computation) -> Declaration {
    NAMED.nest(Einsum(loops), computation)
}

const fn windowed(loops: &'static str, computation: Computation) -> Declaration {
    einsum(loops, computation).attrs(&[May(Key::STRIDES, Any), May(Key::DILATIONS, Any)])
}

dialect! {
    keys {
        CAST = "cast", DILATIONS = "dilations", DOC = "doc", FMR = "fmr", FUN = "fun",
        INDEXING_MAPS = "indexing_maps", INNER_DIMS_POS = "inner_dims_pos",
        ITERATOR_TYPES = "iterator_types", KIND = "kind", LIBRARY_CALL = "library_call",
        MEMOIZED_INDEXING_MAPS = "linalg.memoized_indexing_maps", OUTER_DIMS_PERM = "outer_dims_perm",
        STATIC_INNER_TILES = "static_inner_tiles",
    }
    ops {
        LinalgBroadcast = "linalg.broadcast", op(Structured, "mm", "r*").nest(Attributes, Copy)
            .attrs(&[Must(Key::DIMENSIONS, Integers)])
            .form(" ins({0} : {U}) outs({1} : {T}) dimensions = {dimensions:i64s}{attrs}", "U T -> tensor");
        LinalgGeneric = "linalg.generic", op(Structured, "_*", "r*").regions(1).attrs(&[
            Must(Key::INDEXING_MAPS, List), Must(Key::ITERATOR_TYPES, List), May(Key::DOC, Any),
            May(Key::LIBRARY_CALL, Any), May(Key::OPERAND_SEGMENT_SIZES, Any)]);
        LinalgMap = "linalg.map", op(Structured, "mm*", "r*").regions(1);
        LinalgReduce = "linalg.reduce",
            op(Structured, "mmm*", "r*").regions(1).attrs(&[Must(Key::DIMENSIONS, Integers)]);
        LinalgTranspose = "linalg.transpose", op(Structured, "mm", "r*").nest(Attributes, Copy)
            .attrs(&[Must(Key::PERMUTATION, Integers)])
            .form(" ins({0} : {U}) outs({1} : {T}) permutation = {permutation:i64s}{attrs}", "U T -> tensor");
        LinalgAbs = "linalg.abs", pointwise(Apply(Abs));
        LinalgAdd = "linalg.add", pointwise(Apply(Add));
        LinalgCeil = "linalg.ceil", pointwise(Apply(Ceil));
        LinalgCopy = "linalg.copy", pointwise(Copy).attrs(&[CAST]);
        LinalgDiv = "linalg.div", pointwise(Apply(Div));
        LinalgDivUnsigned = "linalg.div_unsigned", pointwise(Apply(DivUnsigned));
        LinalgElementwise = "linalg.elementwise", pointwise(ApplyKind).attrs(&[MAPS])
            .form(named!(" kind={kind:any}< indexing_maps = {indexing_maps:any}>"), GROUPS);
        LinalgErf = "linalg.erf", pointwise(Apply(Erf));
        LinalgExp = "linalg.exp", pointwise(Apply(Exp));
        LinalgFloor = "linalg.floor", pointwise(Apply(Floor));
        LinalgLog = "linalg.log", pointwise(Apply(Log));
        LinalgMax = "linalg.max", pointwise(Apply(Max));
        LinalgMin = "linalg.min", pointwise(Apply(Min));
        LinalgMul = "linalg.mul", pointwise(Apply(Mul));
        LinalgNegf = "linalg.negf", pointwise(Apply(Negf));
        LinalgPowf = "linalg.powf", pointwise(Apply(Powf));
        LinalgReciprocal = "linalg.reciprocal", pointwise(Apply(Reciprocal));
        LinalgRound = "linalg.round", pointwise(Apply(Round));
        LinalgRsqrt = "linalg.rsqrt", pointwise(Apply(Rsqrt));
        LinalgSelect = "linalg.select", pointwise(Apply(Select));
        LinalgSqrt = "linalg.sqrt", pointwise(Apply(Sqrt));
        LinalgSquare = "linalg.square", pointwise(Apply(Square));
        LinalgSub = "linalg.sub", pointwise(Apply(Sub));
        LinalgTanh = "linalg.tanh", pointwise(Apply(Tanh));
        LinalgFill = "linalg.fill", NAMED.nest(Pointwise, Copy);
        LinalgFillRng2d = "linalg.fill_rng_2d", einsum("mn: _, _, _ -> mn", Random);
        LinalgBatchMatmul = "linalg.batch_matmul", MAPPED.nest(Einsum("bmnk: bmk, bkn -> bmn"), Product);
        LinalgBatchMatvec = "linalg.batch_matvec", einsum("bmk: bmk, bk -> bm", Product);
        LinalgBatchMmt4d = "linalg.batch_mmt4d", einsum("bMNKmnk: bMKmk, bNKnk -> bMNmn", Product);
        LinalgBatchReduceMatmul = "linalg.batch_reduce_matmul", MAPPED.attrs(&[MAPS])
            .nest(Einsum("bmnk: bmk, bkn -> mn"), Product);
        LinalgBatchVecmat = "linalg.batch_vecmat", einsum("bnk: bk, bkn -> bn", Product);
        LinalgContract = "linalg.contract", MAPPED.nest(Attributes, Product);
        LinalgDot = "linalg.dot", einsum("k: k, k -> _", Product);
        LinalgMatmul = "linalg.matmul", MAPPED.nest(Einsum("mnk: mk, kn -> mn"), Product);
        LinalgMatvec = "linalg.matvec", einsum("mk: mk, k -> m", Product);
        LinalgMmt4d = "linalg.mmt4d", einsum("MNKmnk: MKmk, NKnk -> MNmn", Product);
        LinalgQuantizedBatchMatmul = "linalg.quantized_batch_matmul", einsum("bmnk: bmk, bkn, _, _ -> bmn", Quantized);
        LinalgQuantizedMatmul = "linalg.quantized_matmul", einsum("mnk: mk, kn, _, _ -> mn", Quantized);
        LinalgVecmat = "linalg.vecmat", einsum("nk: k, kn -> n", Product);
        LinalgConv1d = "linalg.conv_1d", einsum("wk: [w+k], k -> w", Product);
        LinalgConv1dNcwFcw = "linalg.conv_1d_ncw_fcw", windowed("nfwck: nc(w+k), fck -> nfw", Product);
        LinalgConv1dNwcWcf = "linalg.conv_1d_nwc_wcf", windowed("nwfkc: n(w+k)c, kcf -> nwf", Product);
        LinalgConv2d = "linalg.conv_2d", einsum("hwjk: [h+j][w+k], jk -> hw", Product);
        LinalgConv2dNchwFchw = "linalg.conv_2d_nchw_fchw", windowed("nfhwcjk: nc(h+j)(w+k), fcjk -> nfhw", Product);
        LinalgConv2dNchwFchwQ = "linalg.conv_2d_nchw_fchw_q",
            windowed("nfhwcjk: nc(h+j)(w+k), fcjk, _, _ -> nfhw", Quantized);
        LinalgConv2dNgchwFgchw = "linalg.conv_2d_ngchw_fgchw",
            windowed("ngfhwcjk: ngc(h+j)(w+k), fgcjk -> ngfhw", Product);
        LinalgConv2dNgchwGfchw = "linalg.conv_2d_ngchw_gfchw",
            windowed("ngfhwcjk: ngc(h+j)(w+k), gfcjk -> ngfhw", Product);
        LinalgConv2dNgchwGfchwQ = "linalg.conv_2d_ngchw_gfchw_q",
            windowed("ngfhwcjk: ngc(h+j)(w+k), gfcjk, _, _ -> ngfhw", Quantized);
        LinalgConv2dNhwcFhwc = "linalg.conv_2d_nhwc_fhwc", windowed("nhwfjkc: n(h+j)(w+k)c, fjkc -> nhwf", Product);
        LinalgConv2dNhwcFhwcQ = "linalg.conv_2d_nhwc_fhwc_q",
            windowed("nhwfjkc: n(h+j)(w+k)c, fjkc, _, _ -> nhwf", Quantized);
        LinalgConv2dNhwcHwcf = "linalg.conv_2d_nhwc_hwcf", windowed("nhwfjkc: n(h+j)(w+k)c, jkcf -> nhwf", Product);
        LinalgConv2dNhwcHwcfQ = "linalg.conv_2d_nhwc_hwcf_q",
            windowed("nhwfjkc: n(h+j)(w+k)c, jkcf, _, _ -> nhwf", Quantized);
        LinalgConv2dNhwgcGfhwc = "linalg.conv_2d_nhwgc_gfhwc",
            windowed("nhwgfjkc: n(h+j)(w+k)gc, gfjkc -> nhwgf", Product);
        LinalgConv2dNhwgcGfhwcQ = "linalg.conv_2d_nhwgc_gfhwc_q",
            windowed("nhwgfjkc: n(h+j)(w+k)gc, gfjkc, _, _ -> nhwgf", Quantized);
        LinalgConv3d = "linalg.conv_3d", einsum("dhwijk: [d+i][h+j][w+k], ijk -> dhw", Product);
        LinalgConv3dNcdhwFcdhw = "linalg.conv_3d_ncdhw_fcdhw",
            windowed("nfdhwcijk: nc(d+i)(h+j)(w+k), fcijk -> nfdhw", Product);
        LinalgConv3dNdhwcDhwcf = "linalg.conv_3d_ndhwc_dhwcf",
            windowed("ndhwfijkc: n(d+i)(h+j)(w+k)c, ijkcf -> ndhwf", Product);
        LinalgConv3dNdhwcDhwcfQ = "linalg.conv_3d_ndhwc_dhwcf_q",
            windowed("ndhwfijkc: n(d+i)(h+j)(w+k)c, ijkcf, _, _ -> ndhwf", Quantized);
        LinalgDepthwiseConv1dNcwCw = "linalg.depthwise_conv_1d_ncw_cw", windowed("nwck: nc(w+k), ck -> ncw", Product);
        LinalgDepthwiseConv1dNwcWc = "linalg.depthwise_conv_1d_nwc_wc", windowed("nwck: n(w+k)c, kc -> nwc", Product);
        LinalgDepthwiseConv1dNwcWcm = "linalg.depthwise_conv_1d_nwc_wcm",
            windowed("nwcmk: n(w+k)c, kcm -> nwcm", Product);
        LinalgDepthwiseConv2dNchwChw = "linalg.depthwise_conv_2d_nchw_chw",
            windowed("nhwcjk: nc(h+j)(w+k), cjk -> nchw", Product);
        LinalgDepthwiseConv2dNhwcHwc = "linalg.depthwise_conv_2d_nhwc_hwc",
            windowed("nhwcjk: n(h+j)(w+k)c, jkc -> nhwc", Product);
        LinalgDepthwiseConv2dNhwcHwcQ = "linalg.depthwise_conv_2d_nhwc_hwc_q",
            windowed("nhwcjk: n(h+j)(w+k)c, jkc, _, _ -> nhwc", Quantized);
        LinalgDepthwiseConv2dNhwcHwcm = "linalg.depthwise_conv_2d_nhwc_hwcm",
            windowed("nhwcmjk: n(h+j)(w+k)c, jkcm -> nhwcm", Product);
        LinalgDepthwiseConv2dNhwcHwcmQ = "linalg.depthwise_conv_2d_nhwc_hwcm_q",
            windowed("nhwcmjk: n(h+j)(w+k)c, jkcm, _, _ -> nhwcm", Quantized);
        LinalgDepthwiseConv3dNcdhwCdhw = "linalg.depthwise_conv_3d_ncdhw_cdhw",
            windowed("ndhwijkc: nc(d+i)(h+j)(w+k), cijk -> ncdhw", Product);
        LinalgDepthwiseConv3dNdhwcDhwc = "linalg.depthwise_conv_3d_ndhwc_dhwc",
            windowed("ndhwijkc: n(d+i)(h+j)(w+k)c, ijkc -> ndhwc", Product);
        LinalgDepthwiseConv3dNdhwcDhwcm = "linalg.depthwise_conv_3d_ndhwc_dhwcm",
            windowed("ndhwmijkc: n(d+i)(h+j)(w+k)c, ijkcm -> ndhwcm", Product);
        LinalgPoolingNchwMax = "linalg.pooling_nchw_max", windowed(POOL_NCHW, Pool(Max));
        LinalgPoolingNchwSum = "linalg.pooling_nchw_sum", windowed(POOL_NCHW, Pool(Add));
        LinalgPoolingNcwMax = "linalg.pooling_ncw_max", windowed(POOL_NCW, Pool(Max));
        LinalgPoolingNcwSum = "linalg.pooling_ncw_sum", windowed(POOL_NCW, Pool(Add));
        LinalgPoolingNdhwcMax = "linalg.pooling_ndhwc_max", windowed(POOL_NDHWC, Pool(Max));
        LinalgPoolingNdhwcMin = "linalg.pooling_ndhwc_min", windowed(POOL_NDHWC, Pool(Min));
        LinalgPoolingNdhwcSum = "linalg.pooling_ndhwc_sum", windowed(POOL_NDHWC, Pool(Add));
        LinalgPoolingNhwcMax = "linalg.pooling_nhwc_max", windowed(POOL_NHWC, Pool(Max));
        LinalgPoolingNhwcMaxUnsigned = "linalg.pooling_nhwc_max_unsigned", windowed(POOL_NHWC, Pool(MaxUnsigned));
        LinalgPoolingNhwcMin = "linalg.pooling_nhwc_min", windowed(POOL_NHWC, Pool(Min));
        LinalgPoolingNhwcMinUnsigned = "linalg.pooling_nhwc_min_unsigned", windowed(POOL_NHWC, Pool(MinUnsigned));
        LinalgPoolingNhwcSum = "linalg.pooling_nhwc_sum", windowed(POOL_NHWC, Pool(Add));
        LinalgPoolingNwcMax = "linalg.pooling_nwc_max", windowed(POOL_NWC, Pool(Max));
        LinalgPoolingNwcMaxUnsigned = "linalg.pooling_nwc_max_unsigned", windowed(POOL_NWC, Pool(MaxUnsigned));
        LinalgPoolingNwcMin = "linalg.pooling_nwc_min", windowed(POOL_NWC, Pool(Min));
        LinalgPoolingNwcMinUnsigned = "linalg.pooling_nwc_min_unsigned", windowed(POOL_NWC, Pool(MinUnsigned));
        LinalgPoolingNwcSum = "linalg.pooling_nwc_sum", windowed(POOL_NWC, Pool(Add));
        // LLVM 22 no longer has these six.
        LinalgElemwiseBinary = "linalg.elemwise_binary", pointwise(ApplyFun(Add)).attrs(&[CAST]);
        LinalgElemwiseUnary = "linalg.elemwise_unary", pointwise(ApplyFun(Exp)).attrs(&[CAST]);
        LinalgBatchMatmulTransposeA = "linalg.batch_matmul_transpose_a", einsum("bmnk: bkm, bkn -> bmn", Product);
        LinalgBatchMatmulTransposeB = "linalg.batch_matmul_transpose_b", einsum("bmnk: bmk, bnk -> bmn", Product);
        LinalgMatmulTransposeA = "linalg.matmul_transpose_a", einsum("mnk: km, kn -> mn", Product).attrs(&[CAST]);
        LinalgMatmulTransposeB = "linalg.matmul_transpose_b", einsum("mnk: mk, nk -> mn", Product).attrs(&[CAST]);
        LinalgIndex = "linalg.index", op(Other, "", "i").attrs(&[Must(Key::DIM, Integer)])
            .form(" {dim:i64}{attrs} : {T}", "-> T");
        LinalgPack = "linalg.pack", op(Other, "mm_*", "r*").attrs(PACK)
            .form(tiles!(" {0}< padding_value({2} : {types 2})>", "3"), "U T _* index* -> tensor");
        LinalgSoftmax = "linalg.softmax", op(Other, "mm", "r*")
            .form("{attrs} dimension({dimension:i64}) ins({0} : {U}) outs({1} : {T}){arrow}", "U T -> _*");
        LinalgUnpack = "linalg.unpack", op(Other, "mmi*", "r*").attrs(PACK)
            .form(tiles!(" {0}", "2"), "U T index* -> tensor");
        LinalgWinogradFilterTransform = "linalg.winograd_filter_transform", WINOGRAD;
        LinalgWinogradInputTransform = "linalg.winograd_input_transform", WINOGRAD;
        LinalgWinogradOutputTransform = "linalg.winograd_output_transform", WINOGRAD;
        LinalgYield = "linalg.yield", op(Terminator, "_*", "").form("< {0}>{attrs}< : {types 0}>", "_* ->");
    }
}
