//! The custom forms of ops, as data that drives both the parser and the printer.
//!
//! A form is the text after the op's name. Spaces in it are printed, and mean nothing to the
//! parser. `<..>` encloses an optional part, and `{..}` is a [`Piece`].
//!
//! A signature gives the type of each group of operands and of each result, as in
//! `T index* -> element`. `*` marks a group of any size; an op with several of those has
//! `operandSegmentSizes`.

mod properties;
mod table;

use std::sync::LazyLock;

use shardwright_ir::{Key, OpKind, Scalar};

pub(crate) use properties::{ENUMERATIONS, is_default, is_property, tosa_enumeration};

/// The most groups of operands that an op has.
pub(crate) const GROUPS: usize = 5;

/// The keywords of `arith.truncf`, in the order of their numbers.
pub(crate) const ROUNDING_MODES: &[&str] =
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
    /// `{region}`.
    Region,
    /// `{regions}`: any number, with commas between them.
    Regions,
}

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
    /// `index` or `i64`: a number without its type.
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
    /// `cmpi`, `cmpf`, `rounding` or `winograd`: a keyword, stored as its position.
    Keyword(&'static [&'static str], Scalar),
}

impl Format {
    /// The form of `kind`, unless it is read and printed by hand or has none.
    #[inline]
    pub(crate) fn of(kind: OpKind) -> Option<&'static Format> {
        const KINDS: usize = OpKind::ALL.len() + 1;
        // Each is compiled when it is first needed, so that a small run pays for few.
        static FORMATS: [std::sync::OnceLock<Option<Format>>; KINDS] =
            [const { std::sync::OnceLock::new() }; KINDS];
        FORMATS[kind as usize].get_or_init(|| table::row(kind).map(Format::compile)).as_ref()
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
                        Piece::Region => self.regions = Some(1),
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

fn piece(directive: &str) -> Piece {
    let key = |name: &str| Key::known(name).expect("a form names known attributes");
    let number = |word: &str| word.parse().expect("a group is a number");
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
        [group] => Piece::Operands(number(group)),
        ["types", group] => Piece::Types(number(group)),
        ["successor", group] => Piece::Successor(number(group)),
        ["spelled", name] => Piece::Spelled(key(name)),
        ["mixed", group, name] => Piece::Mixed(number(group), key(name)),
        ["basis", group, name] => Piece::Basis(number(group), key(name)),
        [name, style] => Piece::Attribute(key(name), Style::named(style)),
        _ => unreachable!("`{directive}` in a form"),
    }
}

impl Style {
    fn named(name: &str) -> Style {
        use shardwright_ir::{FloatPredicate, IntPredicate};
        static INT: LazyLock<Vec<&str>> =
            LazyLock::new(|| IntPredicate::ALL.iter().map(|it| it.name()).collect());
        static FLOAT: LazyLock<Vec<&str>> =
            LazyLock::new(|| FloatPredicate::ALL.iter().map(|it| it.name()).collect());
        match name {
            "any" => Style::Any,
            "typed" => Style::Typed,
            "unit" => Style::Unit,
            "symbol" => Style::Symbol,
            "name" => Style::Name,
            "index" => Style::Number(Scalar::Index),
            "i64" => Style::Number(Scalar::Int(64)),
            "i16s" => Style::Array(Scalar::Int(16)),
            "i32s" => Style::Array(Scalar::Int(32)),
            "i64s" => Style::Array(Scalar::Int(64)),
            "shape" => Style::Shape,
            "axis_lists" => Style::AxisLists,
            "reduction" => Style::Reduction,
            "fastmath" => Style::Flags("arith.fastmath"),
            "overflow" => Style::Flags("arith.overflow"),
            "cmpi" => Style::Keyword(&INT, Scalar::Int(64)),
            "cmpf" => Style::Keyword(&FLOAT, Scalar::Int(64)),
            "rounding" => Style::Keyword(ROUNDING_MODES, Scalar::Int(32)),
            "winograd" => Style::Keyword(WINOGRAD_SIZES, Scalar::Int(32)),
            _ => unreachable!("`{name}` as a style"),
        }
    }
}
