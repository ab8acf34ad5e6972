//! The assertions in which StableHLO's own tests state their expected values.

use super::declaration::{Class::*, Family::*, Need::*, dialect, op};
use crate::Key;

dialect! {
    keys {
        MAX_ULP_DIFFERENCE = "max_ulp_difference", MIN_ULP_DIFFERENCE = "min_ulp_difference",
        TOLERANCE = "tolerance",
    }
    ops {
        CheckExpectEq = "check.expect_eq", op(Effect, "rr", "").form(" {0}, {1}{attrs} : {T}", "T T ->");
        CheckExpectAlmostEq = "check.expect_almost_eq", op(Effect, "rr", "")
            .form(" {0}, {1}<, tolerance = {tolerance:any}>{attrs} : {T}", "T T ->");
        CheckExpectEqConst = "check.expect_eq_const", op(Effect, "r", "").attrs(&[Must(Key::VALUE, Any)])
            .form(" {0}, {value:typed}{attrs}", "T ->");
        CheckExpectAlmostEqConst = "check.expect_almost_eq_const", op(Effect, "r", "")
            .attrs(&[Must(Key::VALUE, Any)])
            .form(" {0}, {value:typed}<, tolerance = {tolerance:any}>{attrs}", "T ->");
        CheckExpectClose = "check.expect_close", op(Effect, "rr", "")
            .form(" {0}, {1}<, max_ulp_difference = {max_ulp_difference:ui64}>\
                   <, min_ulp_difference = {min_ulp_difference:ui64}>{attrs} : {T}, {U}", "T U ->");
    }
}
