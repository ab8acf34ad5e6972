//! The predicates of comparisons, which are stored as `predicate = N : i64`.

use crate::keywords::keywords;

keywords! {
    /// The predicate of `arith.cmpi` and `index.cmp`.
    IntPredicate: Eq = "eq", Ne = "ne", Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge"
}

keywords! {
    /// The predicate of `arith.cmpf`.
    FloatPredicate: False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole",
        One = "one", Ord = "ord", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Une = "une", Uno = "uno", True = "true"
}
