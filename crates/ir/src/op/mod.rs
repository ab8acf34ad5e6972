//! The ops that are known: one [`Declaration`] for each, in a file for each dialect.

mod arith;
mod builtin;
mod check;
mod chlo;
mod declaration;
mod linalg;
mod linalg_ext;
pub(crate) mod nest;
mod predicate;
mod scf;
mod sdy;
mod shard;
mod stablehlo;
mod tensor;
mod tosa;

pub(crate) use declaration::{Class, Need};
pub use declaration::{Declaration, Family};
pub use predicate::{FloatPredicate, IntPredicate};

use crate::Key;

/// Asks each of a list of modules for its names, and then defines [`OpKind`] and the constants of [`Key`].
macro_rules! collect_dialects {
    ([$next:ident $($rest:ident)*] [$($keys:tt)*] [$($new_keys:tt)*] [$($ops:tt)*] [$($new_ops:tt)*]) => {
        $next::names! { $next [$($rest)*] [$($keys)* $($new_keys)*] [$($ops)* $($new_ops)*] }
    };
    ([] [$($keys:tt)*] [$($new_keys:tt)*] [$($ops:tt)*] [$($new_ops:tt)*]) => {
        define_keys! { $($keys)* $($new_keys)* }
        define_ops! { $($ops)* $($new_ops)* }
    };
}

macro_rules! define_keys {
    ($($key:ident = $name:literal,)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum KeyNumber { $($key,)* }

        impl Key {
            $(#[doc = concat!("`", $name, "`")] pub const $key: Key = Key(KeyNumber::$key as u32);)*

            pub(crate) const NAMES: &[&str] = &[$($name,)*];

            /// The constant with this name, if there is one.
            pub fn known(name: &str) -> Option<Key> {
                match name {
                    $($name => Some(Key::$key),)*
                    _ => None,
                }
            }
        }
    };
}

macro_rules! define_ops {
    ($($op:ident = $name:literal in $module:ident,)*) => {
        /// Which op an [`Op`](crate::Op) is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum OpKind {
            /// An op that has no declaration. Its name is under [`Key::OP_NAME`].
            Unknown,
            $(#[doc = concat!("`", $name, "`")] $op,)*
        }

        impl OpKind {
            /// Every op that has a declaration.
            pub const ALL: &[OpKind] = &[$(OpKind::$op,)*];
        }

        static NAMES: &[&str] = &["unknown op", $($name,)*];
        static DIALECTS: &[&str] = &["unknown op", $(before_dot($name),)*];
        static DECLARATIONS: [Declaration; OpKind::ALL.len() + 1] = [UNKNOWN, $($module::$op,)*];
    };
}

collect_dialects! { [builtin arith tensor linalg tosa scf shard stablehlo chlo check sdy linalg_ext] [] [] [] [] }

const fn before_dot(name: &str) -> &str {
    let mut len = 0;
    while name.as_bytes()[len] != b'.' {
        len += 1;
    }
    name.split_at(len).0
}

const UNKNOWN: Declaration = declaration::op(Family::Effect, "_*", "_*").any_regions();

impl OpKind {
    /// The name in LLVM 22.
    #[inline]
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// The part of its name before the first dot.
    #[inline]
    pub fn dialect(self) -> &'static str {
        DIALECTS[self as usize]
    }

    /// What is declared about it.
    #[inline]
    pub fn declaration(self) -> &'static Declaration {
        &DECLARATIONS[self as usize]
    }

    /// The group of ops that are split and run alike.
    #[inline]
    pub fn family(self) -> Family {
        self.declaration().family
    }

    /// Whether the op must stay although nothing uses its results. Ops in its regions are not considered.
    pub fn has_effect(self) -> bool {
        self.declaration().has_effect
    }

    /// The attribute in which it names a function that may get another name and other layouts.
    pub fn callee_key(self) -> Option<crate::Key> {
        match self {
            OpKind::FuncCall => Some(crate::Key::CALLEE),
            OpKind::FuncConstant => Some(crate::Key::VALUE),
            OpKind::StablehloComposite => Some(crate::Key::DECOMPOSITION),
            _ => None,
        }
    }

    /// Whether some values of its operands make it fail, so that it must not run on padding.
    pub fn can_trap(self) -> bool {
        self.declaration().can_trap
    }

    /// Whether this is an arith or math op that works on scalars and on tensors alike.
    pub fn is_arithmetic(self) -> bool {
        matches!(self.family(), Family::Unary | Family::Binary | Family::Cast | Family::Arithmetic)
    }

    /// Whether this is a linalg op made of loops, indexing maps and a scalar body.
    pub fn is_structured(self) -> bool {
        matches!(self.family(), Family::Structured | Family::NamedElementwise | Family::NamedLoops)
    }
}
