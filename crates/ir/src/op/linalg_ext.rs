//! What torch-mlir and IREE print beside linalg: `tm_tensor`, `iree_linalg_ext` and the globals of `ml_program`.

use super::builtin::RETURN;
use super::declaration::{Class::*, Declaration, Family::*, Need::*, dialect, op};
use crate::Key;

/// The custom form of an op with a region, after the part that is its own.
macro_rules! with_region {
    ($own:literal) => {
        concat!($own, "< ins({0} : {types 0})> outs({1} : {types 1}) {region} -> {results}")
    };
}

const GROUPS: &str = "_* _* -> _*";
const SCAN: Declaration = op(Other, "nnr", "nr")
    .regions(1)
    .attrs(&[Must(Key::DIMENSION, Integer), Must(Key::INCLUSIVE, Integer)]);
const SCATTER: Declaration = op(Other, "nnn", "n")
    .regions(1)
    .attrs(&[Must(Key::DIMENSION_MAP, Integers), May(Key::UNIQUE_INDICES, Integer)]);
const SORT: Declaration = op(Other, "nn*", "nn*")
    .regions(1)
    .attrs(&[Must(Key::DIMENSION, Integer)])
    .form(with_region!("{attrs} dimension({dimension:i64})"), GROUPS);
const TOPK: Declaration = Declaration { operands: "nnn|nnnn", results: "nn", ..SORT };
const GLOBAL: &[super::Need] = &[Must(Key::GLOBAL, Symbol)];
const LOAD: &str = " {global:symbol} : {T}{attrs}";

dialect! {
    keys {
        DIMENSION_MAP = "dimension_map", GLOBAL = "global", INCLUSIVE = "inclusive", IS_MUTABLE = "is_mutable",
    }
    ops {
        TmTensorAttention = "tm_tensor.attention", op(Other, "nnnn|nnnnn", "n")
            .form("{attrs} ins({0} : {types 0}) outs({1} : {types 1}) -> {results}", GROUPS);
        TmTensorScan = "tm_tensor.scan",
            SCAN.form(with_region!(" dimension({dimension:i64}) inclusive({inclusive:any}){attrs}"), GROUPS);
        TmTensorScatter = "tm_tensor.scatter",
            SCATTER.form(with_region!("{attrs} unique_indices({unique_indices:any})"), GROUPS);
        TmTensorSort = "tm_tensor.sort", SORT;
        TmTensorTopk = "tm_tensor.topk", TOPK;
        TmTensorYield = "tm_tensor.yield", RETURN;

        IreeAttention = "iree_linalg_ext.attention", op(Other, "nnn_n|nnn_rn", "n").regions(1)
            .attrs(&[Must(Key::INDEXING_MAPS, List)])
            .form("{attrs} ins({0} : {types 0}) outs({1} : {T}) {region} -> {results}", "_* T -> _*");
        IreeScan = "iree_linalg_ext.scan",
            SCAN.form(with_region!("{attrs} dimension({dimension:i64}) inclusive({inclusive:any})"), GROUPS);
        IreeScatter = "iree_linalg_ext.scatter", SCATTER.form(
            with_region!("{attrs} dimension_map = {dimension_map:i64s} unique_indices({unique_indices:any})"), GROUPS);
        IreeSort = "iree_linalg_ext.sort", SORT;
        IreeTopk = "iree_linalg_ext.topk", TOPK;
        IreeYield = "iree_linalg_ext.yield", RETURN;

        MlProgramGlobal = "ml_program.global", op(Effect, "", "").attrs(&[
            Must(Key::SYM_NAME, Text), Must(Key::TYPE, TypeAttr), May(Key::IS_MUTABLE, Any),
            May(Key::VALUE, Any), May(Key::SYM_VISIBILITY, Text)]);
        MlProgramGlobalLoad = "ml_program.global_load", op(Effect, "", "_").attrs(GLOBAL).form(LOAD, "-> T");
        MlProgramGlobalLoadConst = "ml_program.global_load_const", op(Other, "", "_").attrs(GLOBAL).form(LOAD, "-> T");
        MlProgramGlobalStore = "ml_program.global_store", op(Effect, "_", "").attrs(GLOBAL)
            .form(" {global:symbol} = {0} : {T}{attrs}", "T ->");
    }
}
