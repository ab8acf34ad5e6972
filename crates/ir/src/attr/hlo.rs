//! The structured attributes of StableHLO and CHLO. Their fields have the names that the text gives them.

use smallvec::SmallVec;

use crate::Scalar;
use crate::keywords::keywords;

/// The numbers of some dimensions.
pub type Dims = SmallVec<[usize; 4]>;

/// An attribute that is written `#name<field = value, ..>`.
pub trait Record: Clone + Default {
    /// Each field, with its name.
    fn fields(&mut self) -> SmallVec<[(&'static str, Field<'_>); 9]>;
}

/// A field of a [`Record`]. One that the text leaves out has its default.
#[derive(Debug)]
pub enum Field<'a> {
    /// `3`
    Number(&'a mut usize),
    /// `[0, 2]`
    Dims(&'a mut Dims),
    /// `bf16`
    Type(&'a mut Option<Scalar>),
    /// `true`
    Flag(&'a mut bool),
}

macro_rules! records {
    (@type Number) => { usize };
    (@type Dims) => { Dims };
    (@type Type) => { Option<Scalar> };
    (@type Flag) => { bool };
    ($($(#[$doc:meta])* $type:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $type {
            $($(#[$field_doc])* pub $field: records!(@type $kind),)*
        }

        impl Record for $type {
            fn fields(&mut self) -> SmallVec<[(&'static str, Field<'_>); 9]> {
                smallvec::smallvec![$((stringify!($field).trim_start_matches("r#"), Field::$kind(&mut self.$field)),)*]
            }
        }
    )*};
}

records! {
    /// Which dimensions of a `dot_general` belong together. The result has the batch dimensions, then the other
    /// dimensions of the left operand that are not contracted, and then those of the right.
    DotDimensions {
        /// The batch dimensions of the left operand.
        lhs_batching_dimensions: Dims,
        /// Their partners in the right.
        rhs_batching_dimensions: Dims,
        /// The dimensions of the left operand that are summed over.
        lhs_contracting_dimensions: Dims,
        /// Their partners in the right.
        rhs_contracting_dimensions: Dims,
    }

    /// How a `dot_general` computes.
    DotAlgorithm {
        /// What the left operand is rounded to.
        lhs_precision_type: Type,
        /// What the right operand is rounded to.
        rhs_precision_type: Type,
        /// The type of the running sum.
        accumulation_type: Type,
        /// Into how many terms the left operand is split.
        lhs_component_count: Number,
        /// Into how many terms the right operand is split.
        rhs_component_count: Number,
        /// How many products of terms are formed.
        num_primitive_operations: Number,
        /// Whether some steps may sum in a narrower type.
        allow_imprecise_accumulation: Flag,
    }

    /// The dimensions of `chlo.ragged_dot`: those of [`DotDimensions`], and its groups.
    RaggedDotDimensions {
        /// The batch dimensions of the left operand.
        lhs_batching_dimensions: Dims,
        /// Their partners in the right.
        rhs_batching_dimensions: Dims,
        /// The dimensions of the left operand that are summed over.
        lhs_contracting_dimensions: Dims,
        /// Their partners in the right.
        rhs_contracting_dimensions: Dims,
        /// The dimension of the left operand that is cut into groups.
        lhs_ragged_dimensions: Dims,
        /// The dimension of the right operand that has an entry for each group, if any has.
        rhs_group_dimensions: Dims,
    }

    /// What each dimension of a convolution's input, kernel and result is.
    ConvolutionDimensions {
        /// `b` of the input.
        input_batch_dimension: Number,
        /// `f` of the input.
        input_feature_dimension: Number,
        /// `0`, `1` and so on of the input.
        input_spatial_dimensions: Dims,
        /// `i` of the kernel.
        kernel_input_feature_dimension: Number,
        /// `o` of the kernel.
        kernel_output_feature_dimension: Number,
        /// `0`, `1` and so on of the kernel.
        kernel_spatial_dimensions: Dims,
        /// `b` of the result.
        output_batch_dimension: Number,
        /// `f` of the result.
        output_feature_dimension: Number,
        /// `0`, `1` and so on of the result.
        output_spatial_dimensions: Dims,
    }

    /// How a `gather` indexes.
    GatherDimensions {
        /// The dimensions of the result that run inside a slice. The others run over the indices.
        offset_dims: Dims,
        /// The dimensions of the operand in which a slice has one index, and which the result lacks.
        collapsed_slice_dims: Dims,
        /// The dimensions of the operand that go in step with dimensions of the indices.
        operand_batching_dims: Dims,
        /// Those dimensions of the indices.
        start_indices_batching_dims: Dims,
        /// The dimension of the operand that each entry of an index vector is a start in.
        start_index_map: Dims,
        /// The dimension of the indices that holds the vectors. Their rank, if each is a single number.
        index_vector_dim: Number,
    }

    /// How a `scatter` indexes. Each field mirrors the one in the same place of [`GatherDimensions`].
    ScatterDimensions {
        /// The dimensions of the updates that run inside a window. The others run over the indices.
        update_window_dims: Dims,
        /// The dimensions of the inputs in which a window has one index, and which the updates lack.
        inserted_window_dims: Dims,
        /// The dimensions of the inputs that go in step with dimensions of the indices.
        input_batching_dims: Dims,
        /// Those dimensions of the indices.
        scatter_indices_batching_dims: Dims,
        /// The dimension of the inputs that each entry of an index vector is a start in.
        scatter_dims_to_operand_dims: Dims,
        /// The dimension of the indices that holds the vectors. Their rank, if each is a single number.
        index_vector_dim: Number,
    }

    /// The channel of a collective, a `send` or a `recv`.
    ChannelHandle {
        /// Above 0 for a collective between partitions.
        handle: Number,
        /// 1 between devices, 2 to the host and 3 from it.
        r#type: Number,
    }
}

keywords! {
    /// What `compare` asks.
    ComparisonDirection: Eq = "EQ", Ne = "NE", Ge = "GE", Gt = "GT", Le = "LE", Lt = "LT"
}

keywords! {
    /// How `compare` orders its operands. `NOTYPE`, like none at all, leaves that to their type.
    ComparisonType: NoType = "NOTYPE", Float = "FLOAT", TotalOrder = "TOTALORDER", Signed = "SIGNED",
        Unsigned = "UNSIGNED"
}

keywords! {
    /// Which transform `fft` computes.
    FftType: Fft = "FFT", Ifft = "IFFT", Rfft = "RFFT", Irfft = "IRFFT"
}

keywords! {
    /// What `triangular_solve` does to its matrix first.
    Transpose: None = "NO_TRANSPOSE", Plain = "TRANSPOSE", Adjoint = "ADJOINT"
}

keywords! {
    /// The generator of `rng_bit_generator`.
    RngAlgorithm: Default = "DEFAULT", ThreeFry = "THREE_FRY", Philox = "PHILOX"
}

keywords! {
    /// The distribution of `rng`.
    RngDistribution: Uniform = "UNIFORM", Normal = "NORMAL"
}
