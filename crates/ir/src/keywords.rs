//! Enumerations whose cases are written as keywords.

macro_rules! keywords {
    ($(#[$doc:meta])* $type:ident: $($variant:ident = $name:literal),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $type {
            /// Every case, in the order of their numbers.
            pub const ALL: &[$type] = &[$($type::$variant,)*];
            /// The keyword of each.
            pub const NAMES: &[&str] = &[$($name,)*];

            /// The keyword.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            /// The case with this keyword.
            pub fn from_name(name: &str) -> Option<$type> {
                Some(Self::ALL[Self::NAMES.iter().position(|&known| known == name)?])
            }

            /// The case with this number.
            pub fn from_number(number: i64) -> Option<$type> {
                Self::ALL.get(usize::try_from(number).ok()?).copied()
            }
        }
    };
}
pub(crate) use keywords;
