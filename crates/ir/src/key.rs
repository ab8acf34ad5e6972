//! Names of attributes.

/// The name of a dictionary entry. The constants are the same in every [`Table`](crate::Table);
/// other names are interned by [`Table::key`](crate::Table::key).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub(crate) u32);

impl Key {
    /// A small number that no other key of its table has.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

macro_rules! keys {
    ($($constant:ident = $name:literal,)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($constant,)* }

        impl Key {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: Key = Key(Position::$constant as u32);)*

            pub(crate) const NAMES: &[&str] = &[$($name,)*];

            /// The constant with this name, if there is one.
            pub fn known(name: &str) -> Option<Key> {
                match name {
                    $($name => Some(Key::$constant),)*
                    _ => None,
                }
            }
        }
    };
}

keys! {
    // Parts of an op that are no attributes in MLIR. See `Op`.
    OP_NAME = "\0name",
    PROPERTIES = "\0properties",
    SUCCESSORS = "\0successors",

    ACC_TYPE = "acc_type",
    ANNOTATE_FOR_USERS = "annotate_for_users",
    ARG_ATTRS = "arg_attrs",
    AXES = "axes",
    AXIS = "axis",
    BLOCK_SIZE = "block_size",
    BORDER = "border",
    BRANCH_WEIGHTS = "branch_weights",
    CALLEE = "callee",
    CASE_OPERAND_SEGMENTS = "case_operand_segments",
    CASE_VALUES = "case_values",
    CASES = "cases",
    CAST = "cast",
    CONCAT_AXIS = "concat_axis",
    DESTINATION = "destination",
    DEVICE = "device",
    DILATION = "dilation",
    DILATIONS = "dilations",
    DIM = "dim",
    DIMENSION = "dimension",
    DIMENSIONS = "dimensions",
    DIMS = "dims",
    DISJOINT = "disjoint",
    DOC = "doc",
    DOUBLE_ROUND = "double_round",
    FASTMATH = "fastmath",
    FMR = "fmr",
    FUN = "fun",
    FUNCTION_TYPE = "function_type",
    GATHER_AXIS = "gather_axis",
    GATHER_DIMS = "gather_dims",
    GRID = "grid",
    GRID_AXES = "grid_axes",
    INDEXING_MAPS = "indexing_maps",
    INITIAL_VALUE = "initial_value",
    INNER_DIMS_POS = "inner_dims_pos",
    INPUT_UNSIGNED = "input_unsigned",
    INPUT_ZP = "input_zp",
    IS_EXACT = "isExact",
    ITERATOR_TYPES = "iterator_types",
    KERNEL = "kernel",
    KIND = "kind",
    LIBRARY_CALL = "library_call",
    LOCAL_BOUND = "local_bound",
    MAP = "map",
    MAX_FP = "max_fp",
    MAX_INT = "max_int",
    MAX_VAL = "max_val",
    MEMOIZED_INDEXING_MAPS = "linalg.memoized_indexing_maps",
    MIN_FP = "min_fp",
    MIN_INT = "min_int",
    MIN_VAL = "min_val",
    MODE = "mode",
    MSG = "msg",
    MULTIPLES = "multiples",
    MULTIPLIER = "multiplier",
    NAME = "name",
    NAN_MODE = "nan_mode",
    NEW_SHAPE = "new_shape",
    NO_INLINE = "no_inline",
    NOFOLD = "nofold",
    OFFSET = "offset",
    OPERAND_SEGMENT_SIZES = "operandSegmentSizes",
    OUT_PAD = "out_pad",
    OUTER_DIMS_PERM = "outer_dims_perm",
    OUTPUT_UNSIGNED = "output_unsigned",
    OUTPUT_ZP = "output_zp",
    OVERFLOW_FLAGS = "overflowFlags",
    PAD = "pad",
    PARTIAL_AXES = "partial_axes",
    PARTIAL_TYPE = "partial_type",
    PER_CHANNEL = "per_channel",
    PERMS = "perms",
    PERMUTATION = "permutation",
    PREDICATE = "predicate",
    QUANTIZATION_INFO = "quantization_info",
    REASSOCIATION = "reassociation",
    REDUCTION = "reduction",
    RES_ATTRS = "res_attrs",
    ROOT = "root",
    ROTATE = "rotate",
    ROUND = "round",
    ROUNDING_MODE = "rounding_mode",
    ARITH_ROUNDING_MODE = "roundingmode",
    SCALE = "scale",
    SCALE32 = "scale32",
    SCATTER_AXIS = "scatter_axis",
    SCATTER_DIMS = "scatter_dims",
    SHAPE = "shape",
    SHIFT = "shift",
    SHIFT_AXIS = "shift_axis",
    SIZE = "size",
    SLICE_AXIS = "slice_axis",
    SOURCE = "source",
    SPLIT_AXES = "split_axes",
    SPLIT_AXIS = "split_axis",
    START = "start",
    STATIC_BASIS = "static_basis",
    STATIC_HALO_SIZES = "static_halo_sizes",
    STATIC_HIGH = "static_high",
    STATIC_INNER_TILES = "static_inner_tiles",
    STATIC_LOW = "static_low",
    STATIC_LOWER_BOUND = "staticLowerBound",
    STATIC_OFFSETS = "static_offsets",
    STATIC_OUTPUT_SHAPE = "static_output_shape",
    STATIC_SHARDED_DIMS_OFFSETS = "static_sharded_dims_offsets",
    STATIC_SIZES = "static_sizes",
    STATIC_STEP = "staticStep",
    STATIC_STRIDES = "static_strides",
    STATIC_UPPER_BOUND = "staticUpperBound",
    STRIDE = "stride",
    STRIDES = "strides",
    SYM_NAME = "sym_name",
    SYM_VISIBILITY = "sym_visibility",
    TYPE = "type",
    UNIQUE = "unique",
    UNSIGNED_CMP = "unsignedCmp",
    VALUE = "value",
    VALUES = "values",
    VAR_SHAPE = "var_shape",
}
