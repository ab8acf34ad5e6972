//! The tensor dialect.

use super::declaration::{Class::*, Declaration, Family::*, Need, Need::*, dialect, op};
use crate::Key;

const CAST: Declaration = op(Other, "t", "t").form(" {0}{attrs} : {T} to {U}", "T -> U");
const SLICE: &[Need] = &[
    Must(Key::STATIC_OFFSETS, Integers),
    Must(Key::STATIC_SIZES, Integers),
    Must(Key::STATIC_STRIDES, Integers),
];
const INSERT_SLICE: &str = " {0} into {1}{mixed 2 static_offsets} {mixed 3 static_sizes} \
                            {mixed 4 static_strides}{attrs} : {U} into {T}";

dialect! {
    keys {
        GATHER_DIMS = "gather_dims", NOFOLD = "nofold", REASSOCIATION = "reassociation",
        SCATTER_DIMS = "scatter_dims", STATIC_HIGH = "static_high", STATIC_LOW = "static_low",
        STATIC_OFFSETS = "static_offsets", STATIC_OUTPUT_SHAPE = "static_output_shape",
        STATIC_SIZES = "static_sizes", STATIC_STRIDES = "static_strides", UNIQUE = "unique",
    }
    ops {
        TensorBitcast = "tensor.bitcast", CAST;
        TensorCast = "tensor.cast", CAST;
        TensorCollapseShape = "tensor.collapse_shape", op(Other, "r", "r").attrs(&[Must(Key::REASSOCIATION, List)])
            .form(" {0} {reassociation:any}{attrs} : {T} into {U}", "T -> U");
        TensorConcat = "tensor.concat", op(Other, "nn*", "n").attrs(&[Must(Key::DIM, Integer)])
            .form(" dim({dim:i64}) {0}{attrs} : {signature}", "_* -> _*");
        TensorDim = "tensor.dim", op(Other, "ti", "i").form("{attrs} {0}, {1} : {T}", "T index -> index");
        TensorEmpty = "tensor.empty", op(Other, "i*", "r").form("({0}){attrs} : {T}", "index* -> T");
        TensorExpandShape = "tensor.expand_shape", op(Other, "ri*", "r")
            .attrs(&[Must(Key::REASSOCIATION, List), Must(Key::STATIC_OUTPUT_SHAPE, Integers)])
            .form(" {0} {reassociation:any} output_shape {mixed 1 static_output_shape}{attrs} : {T} into {U}",
                "T index* -> U");
        TensorExtract = "tensor.extract", op(Other, "ri*", "_").form(" {0}[{1}]{attrs} : {T}", "T index* -> element");
        TensorExtractSlice = "tensor.extract_slice", op(Other, "ri*", "r").attrs(SLICE)
            .form(" {0}{mixed 1 static_offsets} {mixed 2 static_sizes} {mixed 3 static_strides}{attrs} : {T} to {U}",
                "T index* index* index* -> U");
        TensorFromElements = "tensor.from_elements", op(Other, "_*", "r").form(" {0}{attrs} : {T}", "element* -> T");
        TensorGather = "tensor.gather", op(Other, "rn", "r").attrs(&[Must(Key::GATHER_DIMS, Integers)])
            .form(" {0}[{1}] gather_dims({gather_dims:i64s})< unique{unique:unit}>{attrs} : {signature}", "_ _ -> _*");
        TensorGenerate = "tensor.generate", op(Other, "i*", "r").regions(1)
            .form(" {0} {region}{attrs} : {T}", "index* -> T");
        TensorInsert = "tensor.insert", op(Other, "_ri*", "r")
            .form(" {0} into {1}[{2}]{attrs} : {T}", "element T index* -> T");
        TensorInsertSlice = "tensor.insert_slice", op(Other, "rri*", "r").attrs(SLICE)
            .form(INSERT_SLICE, "U T index* index* index* -> T");
        TensorPad = "tensor.pad", op(Other, "ri*", "r").regions(1)
            .attrs(&[Must(Key::STATIC_LOW, Integers), Must(Key::STATIC_HIGH, Integers)])
            .form(" {0}< nofold{nofold:unit}> low{mixed 1 static_low} high{mixed 2 static_high} \
                   {region}{attrs} : {T} to {U}", "T index* index* -> U");
        TensorRank = "tensor.rank", op(Other, "t", "i").form(" {0}{attrs} : {T}", "T -> index");
        TensorReshape = "tensor.reshape", op(Other, "tn", "t").form(" {0}({1}){attrs} : {signature}", "_ _ -> _*");
        TensorScatter = "tensor.scatter", op(Other, "rrn", "r").attrs(&[Must(Key::SCATTER_DIMS, Integers)])
            .form(" {0} into {1}[{2}] scatter_dims({scatter_dims:i64s})< unique{unique:unit}>{attrs} : {signature}",
                "_ _ _ -> _*");
        TensorSplat = "tensor.splat", op(Other, "_i*", "r").form(" {0}<[{1}]>{attrs} : {T}", "element index* -> T");
        TensorParallelInsertSlice = "tensor.parallel_insert_slice", op(Effect, "rri*", "").attrs(SLICE)
            .form(INSERT_SLICE, "U T index* index* index* ->");
        TensorYield = "tensor.yield", op(Terminator, "_", "").form(" {0}{attrs} : {T}", "T ->");
    }
}
