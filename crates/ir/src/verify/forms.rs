//! The table of what each op takes and gives.

use crate::{Family, Key, OpKind};

/// The operands, results, regions and attributes of an op.
///
/// A list of types has a letter for each entry. One letter may be followed by `*`, for any number
/// of them, and `|` separates the forms of different LLVM releases.
///
/// | | | | |
/// |---|---|---|---|
/// | `_` anything | `i` index | `b` i1 | `l` i64 |
/// | `t` a tensor | `r` a ranked one | `n` one of rank 1 or more | `1` to `5` one of that rank, or unranked |
/// | `m` a ranked tensor or a memref | `s` a sharding | `p` a TOSA shape | |
pub(super) struct Form {
    pub(super) operands: &'static str,
    pub(super) results: &'static str,
    /// `None` if the number varies.
    pub(super) regions: Option<usize>,
    pub(super) attrs: &'static [Need],
}

/// What an op asks of one attribute.
#[derive(Clone, Copy)]
pub(super) enum Need {
    Must(Key, Class),
    May(Key, Class),
}

/// A kind of attribute.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Any,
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
}

/// The form of `kind`. `None` if it may have any.
#[rustfmt::skip]
pub(super) fn form(kind: OpKind) -> Option<Form> {
    use {Class::*, Need::*, OpKind::*};

    const GRID: Need = Must(Key::GRID, Symbol);
    const AXES: Need = May(Key::GRID_AXES, Integers);
    const KIND: Need = May(Key::REDUCTION, Reduction);
    const ROOT: Need = Must(Key::ROOT, Integers);
    const AXIS: Need = Must(Key::AXIS, Integer);
    const PREDICATE: Need = Must(Key::PREDICATE, Integer);
    const PAD: Need = Must(Key::PAD, Bounded(4, 0));
    const STRIDE: Need = Must(Key::STRIDE, Bounded(2, 1));
    const SLICE: &[Need] = &[Must(Key::STATIC_OFFSETS, Integers), Must(Key::STATIC_SIZES, Integers), Must(Key::STATIC_STRIDES, Integers)];
    const POOL: &[Need] = &[PAD, STRIDE, Must(Key::KERNEL, Bounded(2, 1))];
    const PACK: &[Need] = &[Must(Key::INNER_DIMS_POS, Integers), Must(Key::STATIC_INNER_TILES, Integers), May(Key::OUTER_DIMS_PERM, Integers)];

    let (operands, results, regions, attrs): (_, _, usize, &[Need]) = match kind {
        Unknown => return None,
        BuiltinModule                   => ("", "", 1, &[May(Key::SYM_NAME, Text)]),
        BuiltinUnrealizedConversionCast => ("_*", "__*", 0, &[]),
        FuncFunc         => ("", "", 1, &[Must(Key::SYM_NAME, Text), Must(Key::FUNCTION_TYPE, TypeAttr), May(Key::SYM_VISIBILITY, Text), May(Key::ARG_ATTRS, List), May(Key::RES_ATTRS, List)]),
        FuncCall         => ("_*", "_*", 0, &[Must(Key::CALLEE, Symbol)]),
        FuncCallIndirect => ("__*", "_*", 0, &[]),
        FuncConstant     => ("", "_", 0, &[Must(Key::VALUE, Symbol)]),
        AffineApply | AffineMin | AffineMax => ("i*", "i", 0, &[Must(Key::MAP, Map)]),
        AffineDelinearizeIndex => ("ii*", "ii*", 0, &[Must(Key::STATIC_BASIS, Integers)]),
        AffineLinearizeIndex   => ("ii*", "i", 0, &[Must(Key::STATIC_BASIS, Integers)]),

        ArithConstant         => ("", "_", 0, &[Must(Key::VALUE, Any)]),
        ArithCmpf | ArithCmpi => ("__", "_", 0, &[PREDICATE]),
        ArithAdduiExtended | ArithMulsiExtended | ArithMuluiExtended => ("__", "__", 0, &[]),
        ArithScalingExtf | ArithScalingTruncf | MathFpowi            => ("__", "_", 0, &[]),
        ArithSelect | MathClampf | MathFma                           => ("___", "_", 0, &[]),
        MathIsfinite | MathIsinf | MathIsnan | MathIsnormal          => ("_", "_", 0, &[]),
        MathSincos        => ("_", "__", 0, &[]),
        IndexBoolConstant => ("", "b", 0, &[Must(Key::VALUE, Integer)]),
        IndexConstant     => ("", "i", 0, &[Must(Key::VALUE, Integer)]),
        IndexCmp          => ("ii", "b", 0, &[]),
        IndexSizeof       => ("", "i", 0, &[]),

        TensorBitcast | TensorCast => ("t", "t", 0, &[]),
        TensorCollapseShape => ("r", "r", 0, &[Must(Key::REASSOCIATION, List)]),
        TensorExpandShape   => ("ri*", "r", 0, &[Must(Key::REASSOCIATION, List), Must(Key::STATIC_OUTPUT_SHAPE, Integers)]),
        TensorConcat        => ("nn*", "n", 0, &[Must(Key::DIM, Integer)]),
        TensorDim           => ("ti", "i", 0, &[]),
        TensorEmpty         => ("i*", "r", 0, &[]),
        TensorExtract       => ("ri*", "_", 0, &[]),
        TensorExtractSlice  => ("ri*", "r", 0, SLICE),
        TensorFromElements  => ("_*", "r", 0, &[]),
        TensorGather        => ("rn", "r", 0, &[Must(Key::GATHER_DIMS, Integers)]),
        TensorGenerate      => ("i*", "r", 1, &[]),
        TensorInsert        => ("_ri*", "r", 0, &[]),
        TensorInsertSlice   => ("rri*", "r", 0, SLICE),
        TensorPad           => ("ri*", "r", 1, &[Must(Key::STATIC_LOW, Integers), Must(Key::STATIC_HIGH, Integers)]),
        TensorRank          => ("t", "i", 0, &[]),
        TensorReshape       => ("tn", "t", 0, &[]),
        TensorScatter       => ("rrn", "r", 0, &[Must(Key::SCATTER_DIMS, Integers)]),
        TensorSplat         => ("_i*", "r", 0, &[]),
        TensorParallelInsertSlice => ("rri*", "", 0, SLICE),

        LinalgGeneric   => ("_*", "r*", 1, &[Must(Key::INDEXING_MAPS, List), Must(Key::ITERATOR_TYPES, List)]),
        LinalgMap       => ("mm*", "r*", 1, &[]),
        LinalgReduce    => ("mmm*", "r*", 1, &[Must(Key::DIMENSIONS, Integers)]),
        LinalgBroadcast => ("mm", "r*", 0, &[Must(Key::DIMENSIONS, Integers)]),
        LinalgTranspose => ("mm", "r*", 0, &[Must(Key::PERMUTATION, Integers)]),
        LinalgIndex     => ("", "i", 0, &[Must(Key::DIM, Integer)]),
        LinalgSoftmax   => ("mm", "r*", 0, &[]),
        LinalgPack      => ("mm_*", "r*", 0, PACK),
        LinalgUnpack    => ("mmi*", "r*", 0, PACK),
        LinalgWinogradFilterTransform | LinalgWinogradInputTransform | LinalgWinogradOutputTransform => ("rr", "r", 0, &[]),

        TosaConst      => ("", "t", 0, &[]),
        TosaConstShape => ("", "p", 0, &[]),
        TosaAdd | TosaArithmeticRightShift | TosaBitwiseAnd | TosaBitwiseOr | TosaBitwiseXor
        | TosaEqual | TosaGreater | TosaGreaterEqual | TosaIntdiv | TosaLogicalAnd
        | TosaLogicalLeftShift | TosaLogicalOr | TosaLogicalRightShift | TosaLogicalXor
        | TosaMaximum | TosaMinimum | TosaPow | TosaSub => ("tt", "t", 0, &[]),
        TosaMul        => ("tt|ttt", "t", 0, &[May(Key::SHIFT, Integer)]),
        TosaNegate     => ("t|ttt", "t", 0, &[]),
        TosaSelect     => ("ttt", "t", 0, &[]),
        TosaApplyScale => ("___", "_", 0, &[]),
        TosaArgmax | TosaReverse => ("t", "t", 0, &[AXIS]),
        TosaAvgPool2d  => ("4|4tt", "4", 0, POOL),
        TosaMaxPool2d  => ("4", "4", 0, POOL),
        TosaConcat     => ("tt*", "t", 0, &[AXIS]),
        TosaConv2d | TosaDepthwiseConv2d => ("441|441tt", "4", 0, &[PAD, STRIDE, Must(Key::DILATION, Bounded(2, 1))]),
        TosaConv3d     => ("551|551tt", "5", 0, &[Must(Key::PAD, Bounded(6, 0)), Must(Key::STRIDE, Bounded(3, 1)), Must(Key::DILATION, Bounded(3, 1))]),
        TosaTransposeConv2d => ("441|441tt", "4", 0, &[Must(Key::OUT_PAD, Bounded(4, i32::MIN as i64)), STRIDE]),
        TosaCastFromBlockScaled => ("tt", "t", 0, &[]),
        TosaCastToBlockScaled   => ("t", "tt", 0, &[]),
        TosaMatmulTBlockScaled  => ("3333", "3", 0, &[]),
        TosaFft2d      => ("33", "33", 0, &[]),
        TosaRfft2d     => ("3", "33", 0, &[]),
        TosaGather     => ("32", "3", 0, &[]),
        TosaScatter    => ("323", "3", 0, &[]),
        TosaMatmul     => ("33|33tt", "3", 0, &[]),
        TosaPad        => ("tt|ttt|tp|tpt", "t", 0, &[]),
        TosaRescale    => ("t|t11|t11tt", "t", 0, &[]),
        TosaReshape    => ("t|tp", "t", 0, &[May(Key::NEW_SHAPE, Integers)]),
        TosaResize     => ("4|4ppp", "4", 0, &[]),
        TosaSlice      => ("t|tpp", "t", 0, &[May(Key::START, Integers), May(Key::SIZE, Integers)]),
        TosaTable      => ("t1", "t", 0, &[]),
        TosaTile       => ("t|tp", "t", 0, &[May(Key::MULTIPLES, Integers)]),
        TosaTranspose  => ("t|t1", "t", 0, &[May(Key::PERMS, Integers)]),
        TosaConcatShape => ("p*", "p", 0, &[]),
        TosaDim        => ("t", "p", 0, &[AXIS]),
        TosaSliceShape => ("ptt", "p", 0, &[]),
        TosaExp2Shape | TosaLog2CeilShape | TosaLog2FloorShape => ("p", "p", 0, &[]),
        TosaCondIf     => ("tt*", "t*", 2, &[]),
        TosaWhileLoop  => ("t*", "t*", 2, &[]),
        TosaCustom     => ("t*", "t*", 0, &[]),
        TosaVariable   => ("", "", 0, &[]),
        TosaVariableRead  => ("", "_", 0, &[]),
        TosaVariableWrite => ("_", "", 0, &[]),

        ScfExecuteRegion => ("", "_*", 1, &[]),
        ScfFor           => ("____*", "_*", 1, &[]),
        ScfForall | ScfParallel => ("_*", "_*", 1, &[]),
        ScfIf            => ("b", "_*", 2, &[]),
        ScfWhile         => ("_*", "_*", 2, &[]),
        ScfIndexSwitch   => return Some(Form { operands: "i", results: "_*", regions: None, attrs: &[Must(Key::CASES, Integers)] }),
        ScfReduce        => return Some(Form { operands: "_*", results: "", regions: None, attrs: &[] }),
        ScfCondition     => ("b_*", "", 0, &[]),
        ScfForallInParallel => ("", "", 1, &[]),
        ScfReduceReturn | TensorYield => ("_", "", 0, &[]),
        CfAssert         => ("b", "", 0, &[Must(Key::MSG, Any)]),
        CfBr             => ("_*", "", 0, &[Must(Key::SUCCESSORS, Integers)]),
        CfCondBr         => ("b_*", "", 0, &[Must(Key::SUCCESSORS, Integers)]),
        CfSwitch         => ("__*", "", 0, &[Must(Key::SUCCESSORS, Integers), May(Key::CASE_OPERAND_SEGMENTS, Integers)]),

        ShardGrid        => ("", "", 0, &[Must(Key::SYM_NAME, Text), Must(Key::SHAPE, Integers)]),
        ShardGetSharding => ("r", "s", 0, &[]),
        ShardShard       => ("rs", "r", 0, &[]),
        ShardSharding    => ("l*", "s", 0, &[GRID, Must(Key::SPLIT_AXES, AxisLists), May(Key::STATIC_HALO_SIZES, Integers), May(Key::STATIC_SHARDED_DIMS_OFFSETS, Integers), May(Key::PARTIAL_AXES, Integers), May(Key::PARTIAL_TYPE, Reduction)]),
        ShardGridShape | ShardProcessMultiIndex => ("", "i*", 0, &[GRID, May(Key::AXES, Integers)]),
        ShardNeighborsLinearIndices => ("i*", "ii", 0, &[GRID, Must(Key::SPLIT_AXES, Integers)]),
        ShardProcessLinearIndex     => ("", "i", 0, &[GRID]),
        ShardShardShape    => ("__*", "i*", 0, &[Must(Key::DIMS, Integers), Must(Key::DEVICE, Integers)]),
        ShardAllGather     => ("n", "n", 0, &[GRID, AXES, Must(Key::GATHER_AXIS, Integer)]),
        ShardAllReduce     => ("m", "m", 0, &[GRID, AXES, KIND]),
        ShardAllSlice      => ("n", "n", 0, &[GRID, AXES, Must(Key::SLICE_AXIS, Integer)]),
        ShardAllToAll      => ("n", "n", 0, &[GRID, AXES, Must(Key::SPLIT_AXIS, Integer), Must(Key::CONCAT_AXIS, Integer)]),
        ShardBroadcast     => ("ri*", "r", 0, &[GRID, AXES, ROOT]),
        ShardGather        => ("ni*", "n", 0, &[GRID, AXES, ROOT, Must(Key::GATHER_AXIS, Integer)]),
        ShardRecv          => ("ni*", "r", 0, &[GRID, AXES, May(Key::SOURCE, Integers)]),
        ShardReduce        => ("ri*", "r", 0, &[GRID, AXES, KIND, ROOT]),
        ShardReduceScatter => ("n", "r", 0, &[GRID, AXES, KIND, Must(Key::SCATTER_AXIS, Integer)]),
        ShardScatter       => ("ni*", "r", 0, &[GRID, AXES, ROOT, Must(Key::SCATTER_AXIS, Integer)]),
        ShardSend          => ("ni*", "r", 0, &[GRID, AXES, Must(Key::DESTINATION, Integers)]),
        ShardShift         => ("n", "r", 0, &[GRID, AXES, Must(Key::SHIFT_AXIS, Integer), Must(Key::OFFSET, Integer)]),
        ShardUpdateHalo    => ("ml*", "m", 0, &[GRID, Must(Key::SPLIT_AXES, AxisLists), May(Key::STATIC_HALO_SIZES, Integers)]),

        _ => match kind.family() {
            Family::Unary | Family::Cast => ("_", "_", 0, &[]),
            Family::Binary               => ("__", "_", 0, &[]),
            Family::IndexBinary          => ("ii", "i", 0, &[]),
            Family::NamedElementwise | Family::NamedLoops => ("__*m", "r*", 0, &[May(Key::INDEXING_MAPS, List)]),
            Family::TosaElementwise      => ("t", "t", 0, &[]),
            Family::TosaReduction        => ("t", "t", 0, &[AXIS]),
            Family::TosaShape            => ("pp", "p", 0, &[]),
            Family::Terminator           => ("_*", "", 0, &[]),
            _ => return None,
        },
    };
    Some(Form { operands, results, regions: Some(regions), attrs })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_op_has_a_form() {
        let missing: Vec<_> = OpKind::ALL.iter().filter(|&&kind| form(kind).is_none()).collect();
        assert_eq!(missing, [] as [&OpKind; 0]);
    }
}
