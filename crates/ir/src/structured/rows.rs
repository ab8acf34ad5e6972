//! The table of linalg ops without a region: what each one indexes and what it computes.

use crate::OpKind;

/// One op.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) indexing: Indexing,
    pub(super) computation: Computation,
}

/// Where an op's loops come from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Indexing {
    /// One parallel loop per dimension of the init. An operand of rank 0 is broadcast.
    Pointwise,
    /// Fixed loops, in the notation of [`Einsum`](super::einsum::Einsum).
    Einsum(&'static str),
    /// The op's attributes alone.
    Attributes,
}

/// What one iteration yields. `a` and `b` are inputs, and `c` is the init.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Computation {
    /// `a`, converted.
    Copy,
    /// A function of the inputs as they are.
    Apply(Function),
    /// The function under `kind`, of the inputs as they are.
    ApplyKind,
    /// The function under `fun`, or else this one, of the converted inputs.
    ApplyFun(Function),
    /// `c + a * b`.
    Product,
    /// `c + (a - a0) * (b - b0)`, where the zero points `a0` and `b0` are two more inputs.
    Quantized,
    /// A function of `c` and `a`. `b` gives only the window's size.
    Pool(Function),
    /// A pseudo-random number from a minimum, a maximum and a seed.
    Random,
}

macro_rules! functions {
    ($($arity:literal: $($variant:ident = $name:literal),*;)*) => {
        /// A scalar function of linalg, which becomes an arith or math op once the type is known.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Function { $($($variant,)*)* }

        impl Function {
            pub(super) fn from_name(name: &str) -> Option<Function> {
                match name { $($($name => Some(Function::$variant),)*)* _ => None }
            }

            pub(super) fn arity(self) -> usize {
                match self { $($(Function::$variant)|* => $arity,)* }
            }
        }
    };
}

functions! {
    1: Abs = "abs", Ceil = "ceil", Erf = "erf", Exp = "exp", Floor = "floor", Log = "log",
        Negf = "negf", Reciprocal = "reciprocal", Round = "round", Rsqrt = "rsqrt", Sqrt = "sqrt",
        Square = "square", Tanh = "tanh";
    2: Add = "add", Div = "div", DivUnsigned = "div_unsigned", Max = "max_signed",
        MaxUnsigned = "max_unsigned", Min = "min_signed", MinUnsigned = "min_unsigned",
        Mul = "mul", Powf = "powf", Sub = "sub";
    3: Select = "select";
}

/// The row of `kind`, if it is a structured op without a region.
#[rustfmt::skip]
pub(super) fn row(kind: OpKind) -> Option<Row> {
    use {Computation::*, Function::*, Indexing::*, OpKind::*};

    const POOL_NWC: Indexing = Einsum("nwck: n(w+k)c, k -> nwc");
    const POOL_NCW: Indexing = Einsum("ncwk: nc(w+k), k -> ncw");
    const POOL_NHWC: Indexing = Einsum("nhwcjk: n(h+j)(w+k)c, jk -> nhwc");
    const POOL_NCHW: Indexing = Einsum("nchwjk: nc(h+j)(w+k), jk -> nchw");
    const POOL_NDHWC: Indexing = Einsum("ndhwcijk: n(d+i)(h+j)(w+k)c, ijk -> ndhwc");

    let (indexing, computation) = match kind {
        LinalgBroadcast | LinalgTranspose => (Attributes, Copy),
        LinalgContract                    => (Attributes, Product),

        LinalgCopy | LinalgFill => (Pointwise, Copy),
        LinalgElementwise       => (Pointwise, ApplyKind),
        LinalgElemwiseUnary     => (Pointwise, ApplyFun(Exp)),
        LinalgElemwiseBinary    => (Pointwise, ApplyFun(Add)),
        LinalgAbs               => (Pointwise, Apply(Abs)),
        LinalgAdd               => (Pointwise, Apply(Add)),
        LinalgCeil              => (Pointwise, Apply(Ceil)),
        LinalgDiv               => (Pointwise, Apply(Div)),
        LinalgDivUnsigned       => (Pointwise, Apply(DivUnsigned)),
        LinalgErf               => (Pointwise, Apply(Erf)),
        LinalgExp               => (Pointwise, Apply(Exp)),
        LinalgFloor             => (Pointwise, Apply(Floor)),
        LinalgLog               => (Pointwise, Apply(Log)),
        LinalgMax               => (Pointwise, Apply(Max)),
        LinalgMin               => (Pointwise, Apply(Min)),
        LinalgMul               => (Pointwise, Apply(Mul)),
        LinalgNegf              => (Pointwise, Apply(Negf)),
        LinalgPowf              => (Pointwise, Apply(Powf)),
        LinalgReciprocal        => (Pointwise, Apply(Reciprocal)),
        LinalgRound             => (Pointwise, Apply(Round)),
        LinalgRsqrt             => (Pointwise, Apply(Rsqrt)),
        LinalgSelect            => (Pointwise, Apply(Select)),
        LinalgSqrt              => (Pointwise, Apply(Sqrt)),
        LinalgSquare            => (Pointwise, Apply(Square)),
        LinalgSub               => (Pointwise, Apply(Sub)),
        LinalgTanh              => (Pointwise, Apply(Tanh)),

        LinalgFillRng2d => (Einsum("mn: _, _, _ -> mn"), Random),

        LinalgDot                   => (Einsum("k: k, k -> _"), Product),
        LinalgMatvec                => (Einsum("mk: mk, k -> m"), Product),
        LinalgVecmat                => (Einsum("nk: k, kn -> n"), Product),
        LinalgMatmul                => (Einsum("mnk: mk, kn -> mn"), Product),
        LinalgMatmulTransposeA      => (Einsum("mnk: km, kn -> mn"), Product),
        LinalgMatmulTransposeB      => (Einsum("mnk: mk, nk -> mn"), Product),
        LinalgMmt4d                 => (Einsum("MNKmnk: MKmk, NKnk -> MNmn"), Product),
        LinalgBatchMatvec           => (Einsum("bmk: bmk, bk -> bm"), Product),
        LinalgBatchVecmat           => (Einsum("bnk: bk, bkn -> bn"), Product),
        LinalgBatchMatmul           => (Einsum("bmnk: bmk, bkn -> bmn"), Product),
        LinalgBatchMatmulTransposeA => (Einsum("bmnk: bkm, bkn -> bmn"), Product),
        LinalgBatchMatmulTransposeB => (Einsum("bmnk: bmk, bnk -> bmn"), Product),
        LinalgBatchMmt4d            => (Einsum("bMNKmnk: bMKmk, bNKnk -> bMNmn"), Product),
        LinalgBatchReduceMatmul     => (Einsum("bmnk: bmk, bkn -> mn"), Product),
        LinalgQuantizedMatmul       => (Einsum("mnk: mk, kn, _, _ -> mn"), Quantized),
        LinalgQuantizedBatchMatmul  => (Einsum("bmnk: bmk, bkn, _, _ -> bmn"), Quantized),

        LinalgConv1d            => (Einsum("wk: [w+k], k -> w"), Product),
        LinalgConv2d            => (Einsum("hwjk: [h+j][w+k], jk -> hw"), Product),
        LinalgConv3d            => (Einsum("dhwijk: [d+i][h+j][w+k], ijk -> dhw"), Product),
        LinalgConv1dNwcWcf      => (Einsum("nwfkc: n(w+k)c, kcf -> nwf"), Product),
        LinalgConv1dNcwFcw      => (Einsum("nfwck: nc(w+k), fck -> nfw"), Product),
        LinalgConv2dNhwcHwcf    => (Einsum("nhwfjkc: n(h+j)(w+k)c, jkcf -> nhwf"), Product),
        LinalgConv2dNhwcHwcfQ   => (Einsum("nhwfjkc: n(h+j)(w+k)c, jkcf, _, _ -> nhwf"), Quantized),
        LinalgConv2dNhwcFhwc    => (Einsum("nhwfjkc: n(h+j)(w+k)c, fjkc -> nhwf"), Product),
        LinalgConv2dNhwcFhwcQ   => (Einsum("nhwfjkc: n(h+j)(w+k)c, fjkc, _, _ -> nhwf"), Quantized),
        LinalgConv2dNchwFchw    => (Einsum("nfhwcjk: nc(h+j)(w+k), fcjk -> nfhw"), Product),
        LinalgConv2dNchwFchwQ   => (Einsum("nfhwcjk: nc(h+j)(w+k), fcjk, _, _ -> nfhw"), Quantized),
        LinalgConv2dNgchwFgchw  => (Einsum("ngfhwcjk: ngc(h+j)(w+k), fgcjk -> ngfhw"), Product),
        LinalgConv2dNgchwGfchw  => (Einsum("ngfhwcjk: ngc(h+j)(w+k), gfcjk -> ngfhw"), Product),
        LinalgConv2dNgchwGfchwQ => (Einsum("ngfhwcjk: ngc(h+j)(w+k), gfcjk, _, _ -> ngfhw"), Quantized),
        LinalgConv2dNhwgcGfhwc  => (Einsum("nhwgfjkc: n(h+j)(w+k)gc, gfjkc -> nhwgf"), Product),
        LinalgConv2dNhwgcGfhwcQ => (Einsum("nhwgfjkc: n(h+j)(w+k)gc, gfjkc, _, _ -> nhwgf"), Quantized),
        LinalgConv3dNdhwcDhwcf  => (Einsum("ndhwfijkc: n(d+i)(h+j)(w+k)c, ijkcf -> ndhwf"), Product),
        LinalgConv3dNdhwcDhwcfQ => (Einsum("ndhwfijkc: n(d+i)(h+j)(w+k)c, ijkcf, _, _ -> ndhwf"), Quantized),
        LinalgConv3dNcdhwFcdhw  => (Einsum("nfdhwcijk: nc(d+i)(h+j)(w+k), fcijk -> nfdhw"), Product),

        LinalgDepthwiseConv1dNwcWc      => (Einsum("nwck: n(w+k)c, kc -> nwc"), Product),
        LinalgDepthwiseConv1dNcwCw      => (Einsum("nwck: nc(w+k), ck -> ncw"), Product),
        LinalgDepthwiseConv1dNwcWcm     => (Einsum("nwcmk: n(w+k)c, kcm -> nwcm"), Product),
        LinalgDepthwiseConv2dNhwcHwc    => (Einsum("nhwcjk: n(h+j)(w+k)c, jkc -> nhwc"), Product),
        LinalgDepthwiseConv2dNhwcHwcQ   => (Einsum("nhwcjk: n(h+j)(w+k)c, jkc, _, _ -> nhwc"), Quantized),
        LinalgDepthwiseConv2dNchwChw    => (Einsum("nhwcjk: nc(h+j)(w+k), cjk -> nchw"), Product),
        LinalgDepthwiseConv2dNhwcHwcm   => (Einsum("nhwcmjk: n(h+j)(w+k)c, jkcm -> nhwcm"), Product),
        LinalgDepthwiseConv2dNhwcHwcmQ  => (Einsum("nhwcmjk: n(h+j)(w+k)c, jkcm, _, _ -> nhwcm"), Quantized),
        LinalgDepthwiseConv3dNdhwcDhwc  => (Einsum("ndhwijkc: n(d+i)(h+j)(w+k)c, ijkc -> ndhwc"), Product),
        LinalgDepthwiseConv3dNcdhwCdhw  => (Einsum("ndhwijkc: nc(d+i)(h+j)(w+k), cijk -> ncdhw"), Product),
        LinalgDepthwiseConv3dNdhwcDhwcm => (Einsum("ndhwmijkc: n(d+i)(h+j)(w+k)c, ijkcm -> ndhwcm"), Product),

        LinalgPoolingNwcSum          => (POOL_NWC, Pool(Add)),
        LinalgPoolingNwcMax          => (POOL_NWC, Pool(Max)),
        LinalgPoolingNwcMin          => (POOL_NWC, Pool(Min)),
        LinalgPoolingNwcMaxUnsigned  => (POOL_NWC, Pool(MaxUnsigned)),
        LinalgPoolingNwcMinUnsigned  => (POOL_NWC, Pool(MinUnsigned)),
        LinalgPoolingNcwSum          => (POOL_NCW, Pool(Add)),
        LinalgPoolingNcwMax          => (POOL_NCW, Pool(Max)),
        LinalgPoolingNhwcSum         => (POOL_NHWC, Pool(Add)),
        LinalgPoolingNhwcMax         => (POOL_NHWC, Pool(Max)),
        LinalgPoolingNhwcMin         => (POOL_NHWC, Pool(Min)),
        LinalgPoolingNhwcMaxUnsigned => (POOL_NHWC, Pool(MaxUnsigned)),
        LinalgPoolingNhwcMinUnsigned => (POOL_NHWC, Pool(MinUnsigned)),
        LinalgPoolingNchwSum         => (POOL_NCHW, Pool(Add)),
        LinalgPoolingNchwMax         => (POOL_NCHW, Pool(Max)),
        LinalgPoolingNdhwcSum        => (POOL_NDHWC, Pool(Add)),
        LinalgPoolingNdhwcMax        => (POOL_NDHWC, Pool(Max)),
        LinalgPoolingNdhwcMin        => (POOL_NDHWC, Pool(Min)),

        _ => return None,
    };
    Some(Row { indexing, computation })
}
