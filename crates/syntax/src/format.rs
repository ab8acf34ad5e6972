//! The notation in which the declaration of an op gives its custom form, for both the parser and the printer.
//!
//! A form is the text after the op's name. Spaces in it are printed, and mean nothing to the
//! parser. `<..>` encloses an optional part, and `{..}` is a [`Piece`].
//!
//! A signature gives the type of each group of operands and of each result, as in
//! `T index* -> element`. `*` marks a group of any size; an op with several of those has
//! `operandSegmentSizes`.

use std::sync::OnceLock;

use shardwright_ir::sdy::PropagationDirection;
use shardwright_ir::{FloatPredicate, IntPredicate, Key, OpKind, Scalar};

use crate::enumerations::dialect_enumeration;

/// The most groups of operands that an op has.
pub(crate) const GROUPS: usize = 5;

/// The keywords of `arith.truncf`, in the order of their numbers.
const ROUNDING_MODES: &[&str] =
    &["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];
const WINOGRAD_SIZES: &[&str] = &["F_2_3", "F_4_3", "F_2_5"];

/// The custom form of an op.
#[derive(Debug)]
pub(crate) struct Format {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) operands: Vec<Group>,
    pub(crate) results: Vec<Group>,
    /// The attributes that have a place of their own, and so are left out of `{attrs}`.
    pub(crate) keys: Vec<Key>,
    pub(crate) has_segments: bool,
    pub(crate) successors: usize,
    /// `None` for any number.
    pub(crate) regions: Option<usize>,
}

/// Operands or results that belong together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub(crate) ty: TypeRule,
    pub(crate) is_variadic: bool,
}

/// Where the type of a [`Group`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TypeRule {
    /// `_`: a list of types in the text.
    Written,
    /// `T` or `U`.
    Variable(usize),
    /// `index`, `i1` or `i64`.
    Scalar(Scalar),
    /// `sharding`.
    Sharding,
    /// `element`: that of `T`.
    Element,
    /// `mask`: `T` with elements of `i1`.
    Mask,
    /// `tensor`: `T`, and no result at all if `T` is a buffer.
    IfTensor,
}

/// A part of a custom form.
#[derive(Debug)]
pub(crate) enum Piece {
    /// Fixed text, and the tokens in it.
    Literal(&'static str, Vec<&'static str>),
    /// `<..>`: read if its first token is there, and printed if it says something.
    Optional(Vec<Piece>),
    /// `{0}`: a group of operands.
    Operands(u8),
    /// `{0,}`: the same, with a comma after each.
    Leading(u8),
    /// `{mixed 0 key}`: `[1, %a]`, with the values in a group and the constants under a key.
    Mixed(u8, Key),
    /// `{basis 0 key}`: the same as `(1, %a)`.
    Basis(u8, Key),
    /// `{map_operands}`: `(%dims)[%symbols]`.
    MapOperands,
    /// `{successor 0}`: `^block(%a : type)`.
    Successor(u8),
    /// `{T}` or `{U}`.
    Variable(usize),
    /// `{types 0}`: the type of each operand of a group.
    Types(u8),
    /// `{results}`: the type of each result.
    Results,
    /// `{arrow}`: `-> results`, if there are any.
    Arrow,
    /// `{signature}`: `(operands) -> results`.
    Signature,
    /// `{callee_type}`: `T`, a function type that gives the types of group 1 and of the results.
    CalleeType,
    /// `{select_types}`: `U, T`, or `T` alone if `U` is `i1`.
    SelectTypes,
    /// `{key:style}`: an attribute.
    Attribute(Key, Style),
    /// `{spelled key}`: the release's name for an attribute.
    Spelled(Key),
    /// `{attrs}`: the other attributes.
    Attributes,
    /// `{keyword_attrs}`: the same after the word `attributes`.
    KeywordAttributes,
    /// A piece that only StableHLO and its kin have.
    Hlo(HloPiece),
    /// `{region}`.
    Region,
    /// `{regions}`: any number, with commas between them.
    Regions,
}

/// A part of a custom form of StableHLO, CHLO or sdy.
#[derive(Clone, Copy, Debug)]
pub(crate) enum HloPiece {
    /// `{same_type}`: the type of all operands and of the result, or else a signature.
    SameType,
    /// `{predicate_and_type}`: the type of the first operand and that of the rest, or else a signature.
    PredicateAndType,
    /// `{complex_type}`: the result's type, whose parts the operands are, or else a signature.
    ComplexType,
    /// `{tuple_type}`: the result's type, whose elements the operands are.
    TupleType,
    /// `{passed_through}`: ` %a, %b : type, type` or `()`. The results have the same types.
    PassedThrough,
    /// `{ranges}`: `[start:limit:stride, ..]`.
    Ranges,
    /// `{float_format}`: `e5m10`.
    FloatFormat,
    /// `{window}`: `{stride = [2], pad = [[0, 1]], ..}`.
    Window,
    /// `{computation}`: `(%a: type) { .. }`.
    Computation,
    /// `{carries}`: no text. The last results are one for each operand of group 1.
    Carries,
}

/// The lists of a `{window}`, in the order of the text.
pub(crate) const WINDOW_LISTS: [(&str, Key); 5] = [
    ("stride", Key::WINDOW_STRIDES),
    ("pad", Key::PADDING),
    ("lhs_dilate", Key::LHS_DILATION),
    ("rhs_dilate", Key::RHS_DILATION),
    ("reverse", Key::WINDOW_REVERSAL),
];
/// The attributes of `{ranges}`.
pub(crate) const RANGE_KEYS: [Key; 3] = [Key::START_INDICES, Key::LIMIT_INDICES, Key::STRIDES];
/// The attributes of `{float_format}`.
pub(crate) const FLOAT_FORMAT_KEYS: [Key; 2] = [Key::EXPONENT_BITS, Key::MANTISSA_BITS];

/// How an attribute is written in its own place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// `any`: as anywhere else.
    Any,
    /// `typed`: as anywhere else; its type is `T`.
    Typed,
    /// `unit`: not at all. The keyword before it says that it is there.
    Unit,
    /// `symbol`: `@name`.
    Symbol,
    /// `name`: `@name`, stored as a string.
    Name,
    /// `index`, `i32`, `i64` or `ui64`: a number without its type.
    Number(Scalar),
    /// `i16s`, `i32s` or `i64s`: `[1, 2]`.
    Array(Scalar),
    /// `shape`: `2x?`.
    Shape,
    /// `axis_lists`: `[[0], []]`.
    AxisLists,
    /// `reduction`: `max`, or `<max>` in LLVM 19.
    Reduction,
    /// `fastmath` or `overflow`: `<a,b>`, for the enumeration of this name.
    Flags(&'static str),
    /// `cmpi`, `cmpf`, `rounding`, `winograd` or `direction`: a keyword, stored as its position.
    Keyword(&'static [&'static str], Scalar),
    /// `case mnemonic`: `LT`, for StableHLO's enumeration of this name.
    Case(&'static str),
    /// `cases mnemonic`: `[HIGH, HIGH]`, a list of those.
    Cases(&'static str),
    /// `text`: a string, which no type follows.
    Text,
    /// `angled`: `<"name">`.
    Angled,
    /// `bare mnemonic`: `#sdy<mnemonic[..]>`, which stays text, with only its inner brackets.
    Bare(&'static str),
    /// A structured attribute of StableHLO or sdy, without its name.
    Stripped(Stripped),
}

/// What a [`Style::Stripped`] attribute is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stripped {
    /// `dot`: `batching_dims = [0] x [0], contracting_dims = [2] x [1]`.
    Dot,
    /// `dot_algorithm`: `<lhs_precision_type = .., ..>`.
    DotAlgorithm,
    /// `convolution`: `[b, 0, f]x[0, i, o]->[b, 0, f]`.
    Convolution,
    /// `mesh`: `<["x"=2]>`.
    Mesh,
    /// `sharding`: `<@mesh, [{"x"}]>`.
    Sharding,
    /// `shardings`: `[<@mesh, [{"x"}]>, ..]`.
    Shardings,
    /// `manual_axes`: `{"x", "y"}`.
    ManualAxes,
}

/// Whether the generic form has this attribute among the properties.
pub(crate) fn is_property(kind: OpKind, key: Key) -> bool {
    kind.declaration().lists(key)
        || Format::of(kind).is_some_and(|format| format.keys.contains(&key))
}

impl Format {
    /// The form of `kind`, unless it is read and printed by hand or has none.
    #[inline]
    pub(crate) fn of(kind: OpKind) -> Option<&'static Format> {
        const KINDS: usize = OpKind::ALL.len() + 1;
        // Each is compiled when it is first needed, so that a small run pays for few.
        static FORMATS: [OnceLock<Option<Box<Format>>>; KINDS] = [const { OnceLock::new() }; KINDS];
        let compile = || kind.declaration().form.map(|form| Box::new(Format::compile(form)));
        FORMATS[kind as usize].get_or_init(compile).as_deref()
    }

    fn compile((mut text, signature): (&'static str, &'static str)) -> Format {
        let (operands, results) = signature.split_once("->").expect("a signature has an arrow");
        let groups = |side: &str| side.split_whitespace().map(group).collect::<Vec<_>>();
        let operands = groups(operands);
        let mut format = Format {
            pieces: Vec::new(),
            has_segments: operands.iter().filter(|group| group.is_variadic).count() > 1,
            operands,
            results: groups(results),
            keys: vec![Key::OPERAND_SEGMENT_SIZES],
            successors: 0,
            regions: Some(0),
        };
        format.keys.truncate(format.has_segments.into());
        format.pieces = format.compile_pieces(&mut text);
        format
    }

    fn compile_pieces(&mut self, text: &mut &'static str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        loop {
            let is_special = |&(at, c): &(usize, char)| {
                matches!(c, '{' | '<') || c == '>' && !text[..at].ends_with('-')
            };
            let end = text.char_indices().find(is_special).map_or(text.len(), |found| found.0);
            let (literal, rest) = text.split_at(end);
            if !literal.is_empty() {
                pieces.push(Piece::Literal(literal, tokens(literal)));
            }
            *text = rest.get(1..).unwrap_or_default();
            match rest.chars().next() {
                Some('<') => pieces.push(Piece::Optional(self.compile_pieces(text))),
                Some('{') => {
                    let (directive, rest) = text.split_once('}').expect("a piece is closed");
                    *text = rest;
                    let piece = piece(directive);
                    match piece {
                        Piece::Mixed(_, key) | Piece::Basis(_, key) | Piece::Attribute(key, _) => {
                            self.keys.push(key)
                        }
                        Piece::Successor(_) => self.successors += 1,
                        Piece::Hlo(HloPiece::Ranges) => self.keys.extend(RANGE_KEYS),
                        Piece::Hlo(HloPiece::FloatFormat) => self.keys.extend(FLOAT_FORMAT_KEYS),
                        Piece::Hlo(HloPiece::Window) => {
                            self.keys.extend(WINDOW_LISTS.map(|list| list.1))
                        }
                        Piece::Hlo(HloPiece::Carries) => self.keys.push(Key::RESULT_SEGMENT_SIZES),
                        Piece::Region | Piece::Hlo(HloPiece::Computation) => self.regions = Some(1),
                        Piece::Regions => self.regions = None,
                        _ => {}
                    }
                    pieces.push(piece);
                }
                _ => return pieces,
            }
        }
    }
}

fn tokens(mut literal: &'static str) -> Vec<&'static str> {
    let mut tokens = Vec::new();
    loop {
        literal = literal.trim_start();
        let word = literal.bytes().take_while(|&c| c == b'_' || c.is_ascii_alphabetic()).count();
        let length = if literal.starts_with("->") { 2 } else { word.max(1) };
        let Some((token, rest)) = literal.split_at_checked(length) else { return tokens };
        tokens.push(token);
        literal = rest;
    }
}

fn group(word: &str) -> Group {
    let ty = match word.trim_end_matches('*') {
        "_" => TypeRule::Written,
        "T" => TypeRule::Variable(0),
        "U" => TypeRule::Variable(1),
        "index" => TypeRule::Scalar(Scalar::Index),
        "i1" => TypeRule::Scalar(Scalar::Int(1)),
        "i64" => TypeRule::Scalar(Scalar::Int(64)),
        "sharding" => TypeRule::Sharding,
        "element" => TypeRule::Element,
        "mask" => TypeRule::Mask,
        "tensor" => TypeRule::IfTensor,
        _ => unreachable!("`{word}` in a signature"),
    };
    Group { ty, is_variadic: word.ends_with('*') }
}

fn piece(directive: &'static str) -> Piece {
    let key = |name: &str| Key::known(name).expect("a form names known attributes");
    let number = |word: &str| word.parse().expect("a group is a number");
    let enumeration = |mnemonic| {
        dialect_enumeration("stablehlo", mnemonic).expect("a form names known enumerations")
    };
    match directive.split([' ', ':']).collect::<Vec<_>>()[..] {
        ["T"] => Piece::Variable(0),
        ["U"] => Piece::Variable(1),
        ["map_operands"] => Piece::MapOperands,
        ["results"] => Piece::Results,
        ["arrow"] => Piece::Arrow,
        ["signature"] => Piece::Signature,
        ["callee_type"] => Piece::CalleeType,
        ["select_types"] => Piece::SelectTypes,
        ["attrs"] => Piece::Attributes,
        ["region"] => Piece::Region,
        ["regions"] => Piece::Regions,
        ["keyword_attrs"] => Piece::KeywordAttributes,
        ["same_type"] => Piece::Hlo(HloPiece::SameType),
        ["predicate_and_type"] => Piece::Hlo(HloPiece::PredicateAndType),
        ["complex_type"] => Piece::Hlo(HloPiece::ComplexType),
        ["tuple_type"] => Piece::Hlo(HloPiece::TupleType),
        ["passed_through"] => Piece::Hlo(HloPiece::PassedThrough),
        ["ranges"] => Piece::Hlo(HloPiece::Ranges),
        ["float_format"] => Piece::Hlo(HloPiece::FloatFormat),
        ["window"] => Piece::Hlo(HloPiece::Window),
        ["computation"] => Piece::Hlo(HloPiece::Computation),
        ["carries"] => Piece::Hlo(HloPiece::Carries),
        [group] if let Some(group) = group.strip_suffix(',') => Piece::Leading(number(group)),
        [group] => Piece::Operands(number(group)),
        ["types", group] => Piece::Types(number(group)),
        ["successor", group] => Piece::Successor(number(group)),
        ["spelled", name] => Piece::Spelled(key(name)),
        ["mixed", group, name] => Piece::Mixed(number(group), key(name)),
        ["basis", group, name] => Piece::Basis(number(group), key(name)),
        [name, "case", mnemonic] => Piece::Attribute(key(name), Style::Case(enumeration(mnemonic))),
        [name, "cases", mnemonic] => {
            Piece::Attribute(key(name), Style::Cases(enumeration(mnemonic)))
        }
        [name, "bare", mnemonic] => Piece::Attribute(key(name), Style::Bare(mnemonic)),
        [name, style] => Piece::Attribute(key(name), Style::named(style)),
        _ => unreachable!("`{directive}` in a form"),
    }
}

impl Style {
    fn named(name: &str) -> Style {
        match name {
            "any" => Style::Any,
            "typed" => Style::Typed,
            "unit" => Style::Unit,
            "symbol" => Style::Symbol,
            "name" => Style::Name,
            "index" => Style::Number(Scalar::Index),
            "i64" => Style::Number(Scalar::Int(64)),
            "i32" => Style::Number(Scalar::Int(32)),
            "ui64" => Style::Number(Scalar::Unsigned(64)),
            "i16s" => Style::Array(Scalar::Int(16)),
            "i32s" => Style::Array(Scalar::Int(32)),
            "i64s" => Style::Array(Scalar::Int(64)),
            "shape" => Style::Shape,
            "axis_lists" => Style::AxisLists,
            "reduction" => Style::Reduction,
            "fastmath" => Style::Flags("arith.fastmath"),
            "overflow" => Style::Flags("arith.overflow"),
            "cmpi" => Style::Keyword(IntPredicate::NAMES, Scalar::Int(64)),
            "cmpf" => Style::Keyword(FloatPredicate::NAMES, Scalar::Int(64)),
            "rounding" => Style::Keyword(ROUNDING_MODES, Scalar::Int(32)),
            "winograd" => Style::Keyword(WINOGRAD_SIZES, Scalar::Int(32)),
            "direction" => Style::Keyword(PropagationDirection::NAMES, Scalar::Int(32)),
            "text" => Style::Text,
            "angled" => Style::Angled,
            "dot" => Style::Stripped(Stripped::Dot),
            "dot_algorithm" => Style::Stripped(Stripped::DotAlgorithm),
            "convolution" => Style::Stripped(Stripped::Convolution),
            "mesh" => Style::Stripped(Stripped::Mesh),
            "sharding" => Style::Stripped(Stripped::Sharding),
            "shardings" => Style::Stripped(Stripped::Shardings),
            "manual_axes" => Style::Stripped(Stripped::ManualAxes),
            _ => unreachable!("`{name}` as a style"),
        }
    }
}
