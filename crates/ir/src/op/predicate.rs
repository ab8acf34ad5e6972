//! The predicates of comparisons, which are stored as `predicate = N : i64`.

macro_rules! predicates {
    ($(#[$doc:meta])* $type:ident: $($variant:ident = $name:literal),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $type {
            /// Every predicate, in the order of their numbers.
            pub const ALL: &[$type] = &[$($type::$variant,)*];

            /// The keyword.
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            /// The predicate with this number.
            pub fn from_number(number: i64) -> Option<$type> {
                Self::ALL.get(usize::try_from(number).ok()?).copied()
            }
        }
    };
}

predicates! {
    /// The predicate of `arith.cmpi` and `index.cmp`.
    IntPredicate: Eq = "eq", Ne = "ne", Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge"
}

predicates! {
    /// The predicate of `arith.cmpf`.
    FloatPredicate: False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole",
        One = "one", Ord = "ord", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Une = "une", Uno = "uno", True = "true"
}
