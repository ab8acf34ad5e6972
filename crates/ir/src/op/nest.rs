//! What a linalg op without a region indexes and computes.

/// The loops and the scalar body of one op.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nest {
    pub(crate) indexing: Indexing,
    pub(crate) computation: Computation,
}

/// Where an op's loops come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Indexing {
    /// One parallel loop per dimension of the init. An operand of rank 0 is broadcast.
    Pointwise,
    /// Fixed loops, in the notation of `structured/einsum.rs`.
    Einsum(&'static str),
    /// The op's attributes alone.
    Attributes,
}

/// What one iteration yields. `a` and `b` are inputs, and `c` is the init.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Computation {
    /// `a`, converted.
    Copy,
    /// A function of the inputs as they are.
    Apply(Function),
    /// The function under `kind`, of the inputs as they are.
    ApplyKind,
    /// The function under `fun`, or else this one, of the converted inputs.
    ApplyFun(Function),
    /// `c + a * b`.
    Product,
    /// `c + (a - a0) * (b - b0)`, where the zero points `a0` and `b0` are two more inputs.
    Quantized,
    /// A function of `c` and `a`. `b` gives only the window's size.
    Pool(Function),
    /// A pseudo-random number from a minimum, a maximum and a seed.
    Random,
}

macro_rules! functions {
    ($($arity:literal: $($variant:ident = $name:literal),*;)*) => {
        /// A scalar function of linalg, which becomes an arith or math op once the type is known.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Function { $($($variant,)*)* }

        impl Function {
            pub(crate) fn from_name(name: &str) -> Option<Function> {
                match name { $($($name => Some(Function::$variant),)*)* _ => None }
            }

            pub(crate) fn arity(self) -> usize {
                match self { $($(Function::$variant)|* => $arity,)* }
            }
        }
    };
}

functions! {
    1: Abs = "abs", Ceil = "ceil", Erf = "erf", Exp = "exp", Floor = "floor", Log = "log",
        Negf = "negf", Reciprocal = "reciprocal", Round = "round", Rsqrt = "rsqrt", Sqrt = "sqrt",
        Square = "square", Tanh = "tanh";
    2: Add = "add", Div = "div", DivUnsigned = "div_unsigned", Max = "max_signed",
        MaxUnsigned = "max_unsigned", Min = "min_signed", MinUnsigned = "min_unsigned",
        Mul = "mul", Powf = "powf", Sub = "sub";
    3: Select = "select";
}
