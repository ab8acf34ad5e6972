//! The form and the signature of each op. The [parent module](super) explains the notation.

use shardwright_ir::Family;
use shardwright_ir::OpKind::{self, *};

type Row = (&'static str, &'static str);

pub(super) fn row(kind: OpKind) -> Option<Row> {
    [structure, arithmetic, tensor, linalg, tosa, shard].iter().find_map(|dialect| dialect(kind))
}

/// Inserts the optional `fastmath` and the attributes.
macro_rules! fastmath {
    ($before:literal, $after:literal) => {
        concat!($before, "< fastmath{fastmath:fastmath}>{attrs}", $after)
    };
}

fn structure(kind: OpKind) -> Option<Row> {
    Some(match kind {
        BuiltinUnrealizedConversionCast => ("< {0} : {types 0}> to {results}{attrs}", "_* -> _*"),
        FuncCall => (" {callee:symbol}({0}){attrs} : {signature}", "_* -> _*"),
        FuncCallIndirect => (" {0}({1}){attrs} : {callee_type}", "T _* -> _*"),
        FuncConstant => ("{attrs} {value:symbol} : {T}", "-> T"),
        FuncReturn | ScfYield => ("{attrs}< {0} : {types 0}>", "_* ->"),
        AffineApply | AffineMin | AffineMax => {
            (" {map:any}{map_operands}{attrs}", "index* -> index")
        }
        AffineDelinearizeIndex => {
            (" {0} into {basis 1 static_basis}{attrs} : {results}", "index index* -> _*")
        }
        AffineLinearizeIndex => (
            "< disjoint{disjoint:unit}> [{0}] by {basis 1 static_basis}{attrs} : {T}",
            "index* index* -> T",
        ),
        ScfCondition => ("({0}){attrs}< {1} : {types 1}>", "i1 _* ->"),
        ScfExecuteRegion => ("{arrow}< no_inline{no_inline:unit}> {region}{attrs}", "-> _*"),
        ScfForallInParallel => (" {region}{attrs}", "->"),
        ScfReduce => ("<({0} : {types 0})>{regions}{attrs}", "_* ->"),
        ScfReduceReturn | TensorYield => (" {0}{attrs} : {T}", "T ->"),
        CfAssert => (" {0}, {msg:any}{attrs}", "i1 ->"),
        CfBr => (" {successor 0}{attrs}", "_* ->"),
        CfCondBr => (
            " {0}< weights({branch_weights:i32s})>, {successor 1}, {successor 2}{attrs}",
            "i1 _* _* ->",
        ),
        _ => return None,
    })
}

fn arithmetic(kind: OpKind) -> Option<Row> {
    Some(match kind {
        ArithConstant => ("{attrs} {value:typed}", "-> T"),
        ArithAddi | ArithSubi | ArithMuli | ArithShli => {
            (" {0}, {1}< overflow{overflowFlags:overflow}>{attrs} : {T}", "T T -> T")
        }
        ArithDivsi | ArithDivui | ArithShrsi | ArithShrui => {
            (" {0}, {1}< exact{isExact:unit}>{attrs} : {T}", "T T -> T")
        }
        ArithAddf | ArithSubf | ArithMulf | ArithDivf | ArithRemf | ArithMaximumf
        | ArithMaxnumf | ArithMinimumf | ArithMinnumf | MathAtan2 | MathCopysign | MathPowf => {
            (fastmath!(" {0}, {1}", " : {T}"), "T T -> T")
        }
        MathAbsi | MathCtlz | MathCtpop | MathCttz => (" {0}{attrs} : {T}", "T -> T"),
        ArithExtf => (fastmath!(" {0}", " : {T} to {U}"), "T -> U"),
        ArithTruncf => (fastmath!(" {0}< {roundingmode:rounding}>", " : {T} to {U}"), "T -> U"),
        ArithTrunci => (" {0}< overflow{overflowFlags:overflow}>{attrs} : {T} to {U}", "T -> U"),
        ArithScalingExtf => (fastmath!(" {0}, {1}", " : {T}, {U} to {results}"), "T U -> _*"),
        ArithScalingTruncf => (
            fastmath!(" {0}, {1}< {roundingmode:rounding}>", " : {T}, {U} to {results}"),
            "T U -> _*",
        ),
        ArithAdduiExtended => (" {0}, {1}{attrs} : {T}, {U}", "T T -> T U"),
        ArithMulsiExtended | ArithMuluiExtended => (" {0}, {1}{attrs} : {T}", "T T -> T T"),
        ArithCmpi => (" {predicate:cmpi}, {0}, {1}{attrs} : {T}", "T T -> mask"),
        ArithCmpf => (fastmath!(" {predicate:cmpf}, {0}, {1}", " : {T}"), "T T -> mask"),
        ArithSelect => (" {0}, {1}, {2}{attrs} : {select_types}", "U T T -> T"),
        MathClampf => (fastmath!(" {0} to [{1}, {2}]", " : {T}"), "T T T -> T"),
        MathFma => (fastmath!(" {0}, {1}, {2}", " : {T}"), "T T T -> T"),
        MathFpowi => (fastmath!(" {0}, {1}", " : {T}, {U}"), "T U -> T"),
        MathIsfinite | MathIsinf | MathIsnan | MathIsnormal => {
            (fastmath!(" {0}", " : {T}"), "T -> mask")
        }
        MathSincos => (fastmath!(" {0}", " : {T}"), "T -> T T"),
        IndexBoolConstant => ("{attrs} {value:any}", "-> i1"),
        IndexConstant => ("{attrs} {value:index}", "-> index"),
        IndexCmp => (" {predicate:cmpi}({0}, {1}){attrs}", "index index -> i1"),
        IndexSizeof => ("{attrs}", "-> index"),
        _ => match kind.family() {
            Family::Unary => (fastmath!(" {0}", " : {T}"), "T -> T"),
            Family::Binary => (" {0}, {1}{attrs} : {T}", "T T -> T"),
            Family::Cast => (" {0}{attrs} : {T} to {U}", "T -> U"),
            Family::IndexBinary => (" {0}, {1}{attrs}", "index index -> index"),
            _ => return None,
        },
    })
}

fn tensor(kind: OpKind) -> Option<Row> {
    const INSERT_SLICE: &str = " {0} into {1}{mixed 2 static_offsets} {mixed 3 static_sizes} \
                                {mixed 4 static_strides}{attrs} : {U} into {T}";
    Some(match kind {
        TensorBitcast | TensorCast => (" {0}{attrs} : {T} to {U}", "T -> U"),
        TensorCollapseShape => (" {0} {reassociation:any}{attrs} : {T} into {U}", "T -> U"),
        TensorExpandShape => (
            " {0} {reassociation:any} output_shape {mixed 1 static_output_shape}{attrs} \
             : {T} into {U}",
            "T index* -> U",
        ),
        TensorConcat => (" dim({dim:i64}) {0}{attrs} : {signature}", "_* -> _*"),
        TensorDim => ("{attrs} {0}, {1} : {T}", "T index -> index"),
        TensorEmpty => ("({0}){attrs} : {T}", "index* -> T"),
        TensorExtract => (" {0}[{1}]{attrs} : {T}", "T index* -> element"),
        TensorExtractSlice => (
            " {0}{mixed 1 static_offsets} {mixed 2 static_sizes} {mixed 3 static_strides}{attrs} \
             : {T} to {U}",
            "T index* index* index* -> U",
        ),
        TensorFromElements => (" {0}{attrs} : {T}", "element* -> T"),
        TensorGather => (
            " {0}[{1}] gather_dims({gather_dims:i64s})< unique{unique:unit}>{attrs} : {signature}",
            "_ _ -> _*",
        ),
        TensorGenerate => (" {0} {region}{attrs} : {T}", "index* -> T"),
        TensorInsert => (" {0} into {1}[{2}]{attrs} : {T}", "element T index* -> T"),
        TensorInsertSlice => (INSERT_SLICE, "U T index* index* index* -> T"),
        TensorParallelInsertSlice => (INSERT_SLICE, "U T index* index* index* ->"),
        TensorPad => (
            " {0}< nofold{nofold:unit}> low{mixed 1 static_low} high{mixed 2 static_high} \
             {region}{attrs} : {T} to {U}",
            "T index* index* -> U",
        ),
        TensorRank => (" {0}{attrs} : {T}", "T -> index"),
        TensorReshape => (" {0}({1}){attrs} : {signature}", "_ _ -> _*"),
        TensorScatter => (
            " {0} into {1}[{2}] scatter_dims({scatter_dims:i64s})< unique{unique:unit}>{attrs} \
             : {signature}",
            "_ _ _ -> _*",
        ),
        TensorSplat => (" {0}<[{1}]>{attrs} : {T}", "element index* -> T"),
        _ => return None,
    })
}

fn linalg(kind: OpKind) -> Option<Row> {
    macro_rules! named {
        ($before:literal) => {
            (
                concat!($before, "{attrs}< ins({0} : {types 0})>< outs({1} : {types 1})>{arrow}"),
                "_* _* -> _*",
            )
        };
    }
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
    Some(match kind {
        LinalgBroadcast => (
            " ins({0} : {U}) outs({1} : {T}) dimensions = {dimensions:i64s}{attrs}",
            "U T -> tensor",
        ),
        LinalgTranspose => (
            " ins({0} : {U}) outs({1} : {T}) permutation = {permutation:i64s}{attrs}",
            "U T -> tensor",
        ),
        LinalgElementwise => named!(" kind={kind:any}< indexing_maps = {indexing_maps:any}>"),
        LinalgContract | LinalgMatmul | LinalgBatchMatmul | LinalgBatchReduceMatmul => {
            named!("< indexing_maps = {indexing_maps:any}>")
        }
        LinalgIndex => (" {dim:i64}{attrs} : {T}", "-> T"),
        LinalgPack => {
            (tiles!(" {0}< padding_value({2} : {types 2})>", "3"), "U T _* index* -> tensor")
        }
        LinalgUnpack => (tiles!(" {0}", "2"), "U T index* -> tensor"),
        LinalgSoftmax => (
            "{attrs} dimension({dimension:i64}) ins({0} : {U}) outs({1} : {T}){arrow}",
            "U T -> _*",
        ),
        LinalgWinogradFilterTransform
        | LinalgWinogradInputTransform
        | LinalgWinogradOutputTransform => {
            ("{attrs} fmr({fmr:winograd}) ins({0} : {U}) outs({1} : {T}){arrow}", "U T -> _*")
        }
        LinalgYield => ("< {0}>{attrs}< : {types 0}>", "_* ->"),
        _ if matches!(kind.family(), Family::NamedElementwise | Family::NamedLoops) => named!(""),
        _ => return None,
    })
}

fn tosa(kind: OpKind) -> Option<Row> {
    Some(match kind {
        TosaCondIf | TosaWhileLoop | TosaVariable => return None,
        TosaYield => ("< {0}>{attrs} : {types 0}", "_* ->"),
        TosaVariableRead => (" {name:name}{attrs} : {T}", "-> T"),
        TosaVariableWrite => (" {name:name}{attrs}, {0} : {T}", "T ->"),
        _ if kind.name().starts_with("tosa.") => ("< {0}>{attrs} : {signature}", "_* -> _*"),
        _ => return None,
    })
}

fn shard(kind: OpKind) -> Option<Row> {
    macro_rules! collective {
        ($($own:literal)*, $types:literal, $signature:literal) => {
            (
                concat!(
                    " {0} on {grid:symbol}< {spelled grid_axes} = {grid_axes:i16s}>",
                    $($own,)*
                    "{attrs} : ",
                    $types
                ),
                $signature,
            )
        };
        ($($own:literal)*) => { collective!($($own)*, "{T} -> {U}", "T -> U") };
        ($($own:literal)* with peer) => { collective!($($own)*, "{signature}", "_ _* -> _*") };
    }
    Some(match kind {
        ShardGrid => (" {sym_name:name}(shape = {shape:shape}){attrs}", "->"),
        ShardGetSharding => (" {0}{attrs} : {T} -> {U}", "T -> U"),
        ShardShard => (
            " {0} to {1}< annotate_for_users{annotate_for_users:unit}>{attrs} : {T}",
            "T sharding -> T",
        ),
        ShardSharding => (
            " {grid:symbol} split_axes = {split_axes:axis_lists}\
             < partial = {partial_type:reduction} {partial_axes:i16s}>\
             < halo_sizes = {mixed 1 static_halo_sizes}>\
             < sharded_dims_offsets = {mixed 0 static_sharded_dims_offsets}>{attrs} : {T}",
            "i64* i64* -> T",
        ),
        ShardGridShape => (" {grid:symbol}< axes = {axes:i16s}>{attrs} : {results}", "-> _*"),
        ShardNeighborsLinearIndices => (
            " on {grid:symbol}[{0}] split_axes = {split_axes:i16s}{attrs} : {results}",
            "index* -> _*",
        ),
        ShardProcessLinearIndex => (" on {grid:symbol}{attrs} : {T}", "-> T"),
        ShardProcessMultiIndex => {
            (" on {grid:symbol}< axes = {axes:i16s}>{attrs} : {results}", "-> _*")
        }
        ShardShardShape => (
            " dims = {mixed 0 dims} sharding = {1} device = {mixed 2 device}{attrs} : {results}",
            "index* sharding index* -> _*",
        ),
        ShardAllGather => collective!(" gather_axis = {gather_axis:index}"),
        ShardAllReduce => collective!("< reduction = {reduction:reduction}>"),
        ShardAllSlice => collective!(" slice_axis = {slice_axis:index}"),
        ShardAllToAll => {
            collective!(" split_axis = {split_axis:index} concat_axis = {concat_axis:index}")
        }
        ShardBroadcast => collective!(" root = {mixed 1 root}" with peer),
        ShardGather => {
            collective!(" gather_axis = {gather_axis:index} root = {mixed 1 root}" with peer)
        }
        ShardRecv => collective!("< source = {mixed 1 source}>" with peer),
        ShardReduce => {
            collective!("< reduction = {reduction:reduction}> root = {mixed 1 root}" with peer)
        }
        ShardReduceScatter => collective!(
            "< reduction = {reduction:reduction}> {spelled scatter_axis} = {scatter_axis:index}"
        ),
        ShardScatter => collective!(
            " {spelled scatter_axis} = {scatter_axis:index} root = {mixed 1 root}" with peer
        ),
        ShardSend => collective!(" destination = {mixed 1 destination}" with peer),
        ShardShift => collective!(
            " shift_axis = {shift_axis:index} offset = {offset:i64}< rotate{rotate:unit}>"
        ),
        ShardUpdateHalo => (
            " {0} on {grid:symbol} split_axes = {split_axes:axis_lists}\
             < halo_sizes = {mixed 1 static_halo_sizes}>{attrs} : {T}",
            "T i64* -> T",
        ),
        _ => return None,
    })
}
