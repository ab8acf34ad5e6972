//! Control flow: scf and cf.

use super::builtin::RETURN;
use super::declaration::{Class::*, Family::*, Need, Need::*, dialect, op};
use crate::Key;

const SEGMENTS: Need = May(Key::OPERAND_SEGMENT_SIZES, Any);
const SUCCESSORS: Need = Must(Key::SUCCESSORS, Integers);

dialect! {
    keys {
        BRANCH_WEIGHTS = "branch_weights", CASES = "cases", CASE_OPERAND_SEGMENTS = "case_operand_segments",
        CASE_VALUES = "case_values", MAPPING = "mapping", MSG = "msg", NO_INLINE = "no_inline",
        STATIC_LOWER_BOUND = "staticLowerBound", STATIC_STEP = "staticStep",
        STATIC_UPPER_BOUND = "staticUpperBound", UNSIGNED_CMP = "unsignedCmp",
    }
    ops {
        ScfExecuteRegion = "scf.execute_region", op(Control, "", "_*").regions(1)
            .form("{arrow}< no_inline{no_inline:unit}> {region}{attrs}", "-> _*");
        ScfFor = "scf.for", op(Control, "____*", "_*").regions(1).attrs(&[May(Key::UNSIGNED_CMP, Any)]);
        ScfForall = "scf.forall", op(Control, "_*", "_*").regions(1).attrs(&[
            SEGMENTS, May(Key::MAPPING, Any), May(Key::STATIC_LOWER_BOUND, Any),
            May(Key::STATIC_UPPER_BOUND, Any), May(Key::STATIC_STEP, Any)]);
        ScfIf = "scf.if", op(Control, "b", "_*").regions(2);
        ScfIndexSwitch = "scf.index_switch", op(Control, "i", "_*").any_regions().attrs(&[Must(Key::CASES, Integers)]);
        ScfParallel = "scf.parallel", op(Control, "_*", "_*").regions(1).attrs(&[SEGMENTS]);
        ScfWhile = "scf.while", op(Control, "_*", "_*").regions(2);
        ScfCondition = "scf.condition", op(Terminator, "b_*", "").form("({0}){attrs}< {1} : {types 1}>", "i1 _* ->");
        ScfForallInParallel = "scf.forall.in_parallel",
            op(Terminator, "", "").regions(1).form(" {region}{attrs}", "->");
        ScfReduce = "scf.reduce", op(Terminator, "_*", "").any_regions()
            .form("<({0} : {types 0})>{regions}{attrs}", "_* ->");
        ScfReduceReturn = "scf.reduce.return", op(Terminator, "_", "").form(" {0}{attrs} : {T}", "T ->");
        ScfYield = "scf.yield", RETURN;

        CfAssert = "cf.assert",
            op(Effect, "b", "").attrs(&[Must(Key::MSG, Any)]).form(" {0}, {msg:any}{attrs}", "i1 ->");
        CfBr = "cf.br", op(Terminator, "_*", "").attrs(&[SUCCESSORS]).form(" {successor 0}{attrs}", "_* ->");
        CfCondBr = "cf.cond_br", op(Terminator, "b_*", "").attrs(&[SUCCESSORS])
            .form(" {0}< weights({branch_weights:i32s})>, {successor 1}, {successor 2}{attrs}", "i1 _* _* ->");
        CfSwitch = "cf.switch", op(Terminator, "__*", "")
            .attrs(&[SUCCESSORS, SEGMENTS, May(Key::CASE_OPERAND_SEGMENTS, Integers), May(Key::CASE_VALUES, Any)]);
    }
}
