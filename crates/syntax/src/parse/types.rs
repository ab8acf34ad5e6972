//! Types.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use shardwright_ir::{Scalar, Shape, Shaped, SharedText, SmallFloat, Type, TypeId};

use super::Parser;
use super::draft::Types;
use crate::chunk::Pair;
use crate::error::Parse;
use crate::{Release, Releases, SyntaxError};

/// What the texts of short types stand for.
#[derive(Default)]
pub(super) struct KnownTypes(FxHashMap<TypeText, KnownType>);

#[derive(Clone, Copy)]
pub(super) struct KnownType {
    pub(super) ty: TypeId,
    /// The element type, if it is a ranked tensor.
    pub(super) element: Option<TypeId>,
}

/// The text of a short type, and then zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
struct TypeText([u64; 4]);

impl KnownTypes {
    pub(super) fn reserve(&mut self, types: usize) {
        self.0.reserve(types);
    }

    /// The type that `text` starts with and its length, if it is known and ends with the first `>`.
    #[inline(always)]
    pub(super) fn bracketed(&self, text: &[u8; Pair::LEN]) -> Option<(KnownType, usize)> {
        let len = bracketed_len(text);
        Some((*self.0.get(&TypeText::new(text, len))?, len))
    }
}

/// The length up to and with the first `>`, or 0 if there is none.
#[inline(always)]
fn bracketed_len(text: &[u8; Pair::LEN]) -> usize {
    Some(Pair::new(text).find(b'>') + 1).filter(|&len| len <= Pair::LEN).unwrap_or(0)
}

impl TypeText {
    #[inline(always)]
    fn new(text: &[u8; Pair::LEN], len: usize) -> TypeText {
        static MASKS: [u8; 2 * Pair::LEN] = {
            let mut masks = [0; _];
            *masks.first_chunk_mut().unwrap() = [u8::MAX; Pair::LEN];
            masks
        };
        let word = |bytes: &[u8], index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        let mask = &MASKS[Pair::LEN - len..][..Pair::LEN];
        TypeText(std::array::from_fn(|index| word(text, index) & word(mask, index)))
    }
}

impl Hash for TypeText {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        // The first word is `tensor<` and a digit, and the last is mostly zero.
        let [first, second, third, last] = self.0;
        state.write_u64(second);
        state.write_u64(third ^ last.rotate_left(4) ^ first.rotate_left(12));
    }
}

/// How a ranked or unranked tensor type starts.
pub(super) const TENSOR: &str = "tensor<";

/// The type that is written as the single word `word`.
fn word_type(word: &str) -> Option<Type> {
    const WIDEST_INTEGER: u32 = (1 << 24) - 1;
    let integer = |digits: &str, make: fn(u8) -> Scalar| match digits.parse::<u32>().ok()? {
        width @ 1..=64 => Some(Type::Scalar(make(width as u8))),
        width => (width <= WIDEST_INTEGER).then(|| Type::Opaque(word.into())),
    };
    match word {
        "f32" => Some(Type::Scalar(Scalar::F32)),
        "f64" => Some(Type::Scalar(Scalar::F64)),
        "f16" => Some(Type::Scalar(Scalar::F16)),
        "bf16" => Some(Type::Scalar(Scalar::Bf16)),
        "index" => Some(Type::Scalar(Scalar::Index)),
        "none" | "f80" | "f128" => Some(Type::Opaque(word.into())),
        _ if let Some(small) = SmallFloat::from_name(word) => {
            Some(Type::Scalar(Scalar::Small(small)))
        }
        _ => (word.strip_prefix('i').and_then(|digits| integer(digits, Scalar::Int)))
            .or_else(|| integer(word.strip_prefix("si")?, Scalar::Signed))
            .or_else(|| integer(word.strip_prefix("ui")?, Scalar::Unsigned)),
    }
}

/// The scalar type that `text` starts with, if it is in every table, and the rest of the text.
#[inline(always)]
fn common_scalar(text: &[u8]) -> Option<(TypeId, &[u8])> {
    let (scalar, rest) = match text {
        [b'f', b'3', b'2', rest @ ..] => (Scalar::F32, rest),
        [b'f', b'1', b'6', rest @ ..] => (Scalar::F16, rest),
        [b'f', b'6', b'4', rest @ ..] => (Scalar::F64, rest),
        [b'b', b'f', b'1', b'6', rest @ ..] => (Scalar::Bf16, rest),
        [b'i', b'6', b'4', rest @ ..] => (Scalar::Int(64), rest),
        [b'i', b'3', b'2', rest @ ..] => (Scalar::Int(32), rest),
        [b'i', b'1', b'6', rest @ ..] => (Scalar::Int(16), rest),
        [b'i', b'8', rest @ ..] => (Scalar::Int(8), rest),
        [b'i', b'1', rest @ ..] => (Scalar::Int(1), rest),
        [b'i', b'n', b'd', b'e', b'x', rest @ ..] => (Scalar::Index, rest),
        _ => return None,
    };
    Some((TypeId::of_common(scalar)?, rest))
}

/// Whether a type starts with `word`.
pub(super) fn starts_type(word: &str) -> bool {
    matches!(word, "tensor" | "vector" | "memref" | "complex" | "tuple")
        || word_type(word).is_some()
}

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Parse<TypeId> {
        if self.peek() == b't' {
            return self.bracketed_type();
        }
        if let Some((ty, rest @ [b' ' | b',' | b')' | b'\n', ..])) = common_scalar(self.rest()) {
            self.at = self.text.len() - rest.len();
            return Ok(ty);
        }
        let name = if self.byte(self.at) == b'!' { self.at + 1 } else { self.at };
        let end = self.bytes.run_end(name, |chunk| chunk.is_word() | chunk.is(b'-'));
        match end - self.at {
            _ if self.byte(end) == b'<' => self.bracketed_type(),
            len @ ..=Pair::LEN => self.guessed_type(len),
            _ => self.guessed_type(0),
        }
    }

    /// The type that starts here, which is quick if it ends with the first `>`.
    #[inline(always)]
    fn bracketed_type(&mut self) -> Parse<TypeId> {
        self.guessed_type(bracketed_len(self.bytes.window(self.at)))
    }

    /// The type that starts here, which is quick if the next `len` bytes were a whole type before.
    #[inline(always)]
    fn guessed_type(&mut self, len: usize) -> Parse<TypeId> {
        let guess = TypeText::new(self.bytes.window(self.at), len);
        match self.known_types.0.get(&guess) {
            Some(&KnownType { ty, .. }) => {
                self.at += len;
                Ok(ty)
            }
            None => self.plain_type().map_or_else(|| self.unknown_type(guess, len), Ok),
        }
    }

    #[inline(never)]
    fn unknown_type(&mut self, guess: TypeText, len: usize) -> Parse<TypeId> {
        let (start, written) = (self.at, self.patterns.written.len());
        let ty = self.nested(Self::new_type)?;
        // The parts of a function type are not the types of values.
        self.patterns.written.truncate(written);
        if self.at == start + len {
            let element = self.out.table().tensor(ty).map(|tensor| tensor.element);
            self.known_types.0.insert(guess, KnownType { ty, element });
        }
        Ok(ty)
    }

    /// The type that starts here, if it is a [plain tensor](Parser::plain_tensor).
    pub(super) fn plain_type(&mut self) -> Option<TypeId> {
        let (start, window) = (self.at, self.bytes.window(self.at));
        let text = TypeText::new(window, bracketed_len(window));
        let (ty, element) = self.plain_tensor()?;
        if self.at - start <= Pair::LEN {
            self.known_types.0.insert(text, KnownType { ty, element: Some(element) });
        }
        Some(ty)
    }

    /// The type of an operand or a result, for which a pattern can have a hole.
    #[inline]
    pub(super) fn value_type(&mut self) -> Parse<TypeId> {
        let (start, ty) = (self.start(), self.ty()?);
        self.patterns.written.push((start..self.at, ty));
        Ok(ty)
    }

    /// Reads a type such as `tensor<2x3xf32>` if one is next: without spaces, with sizes of a few
    /// digits, and with a common element type, which is returned too.
    #[inline(always)]
    fn plain_tensor(&mut self) -> Option<(TypeId, TypeId)> {
        /// So many cannot overflow.
        const MOST_DIGITS: usize = 18;
        let (mut rest, mut shape) = (self.rest().strip_prefix(TENSOR.as_bytes())?, [0; 8]);
        let mut rank = 0;
        while let [b'0'..=b'9', ..] = rest {
            let (mut size, before) = (0i64, rest.len());
            while let [digit @ b'0'..=b'9', after @ ..] = rest {
                (size, rest) = (size.wrapping_mul(10).wrapping_add((digit - b'0').into()), after);
            }
            rest = rest.strip_prefix(b"x").filter(|_| before - rest.len() <= MOST_DIGITS)?;
            *shape.get_mut(rank)? = size;
            rank += 1;
        }
        let (element, [b'>', rest @ ..]) = common_scalar(rest)? else { return None };
        self.at = self.text.len() - rest.len();
        Some((self.out.table_mut().tensor_type(&shape[..rank], element), element))
    }

    fn new_type(&mut self) -> Parse<TypeId> {
        let start = self.start();
        let ty = match self.peek() {
            b'(' => {
                let (inputs, results) = self.signature()?;
                Type::Function { inputs: inputs[..].into(), results: results[..].into() }
            }
            b'!' => return self.dialect_type(),
            _ if self.eat_token("tensor") => self.tensor_type()?,
            _ => match self.word("a type")? {
                "tuple" => {
                    let mut items = Vec::new();
                    self.list(b"<>", |parser| parser.ty().map(|item| items.push(item)))?;
                    Type::Tuple(items.into())
                }
                "complex" => {
                    self.expect(b'<')?;
                    let part = self.ty()?;
                    self.expect(b'>')?;
                    match self.out.table()[part] {
                        Type::Scalar(part) => Type::Complex(part),
                        _ => Type::Opaque((*self.text_from(start)?).into()),
                    }
                }
                word @ ("vector" | "memref") => {
                    let open = self.start();
                    self.expect(b'<')?;
                    let shape = if word == "vector" { self.sizes()? } else { Shape::new() };
                    if word == "vector" && self.peek() != b'[' {
                        let element = self.ty()?;
                        self.expect(b'>')?;
                        Type::Vector(Shaped { shape, element, encoding: None })
                    } else {
                        self.at = open;
                        self.skip_brackets()?;
                        Type::Opaque((*self.text_from(start)?).into())
                    }
                }
                word => word_type(word).ok_or_else(|| {
                    self.at = start;
                    self.expected("a type")
                })?,
            },
        };
        Ok(self.out.table_mut().intern_type(ty))
    }

    /// Sizes that are each followed by `x`.
    fn sizes(&mut self) -> Parse<Shape> {
        let mut shape = Shape::new();
        while let Some(size) = self.size()? {
            shape.push(size);
            self.expect(b'x')?;
        }
        Ok(shape)
    }

    fn tensor_type(&mut self) -> Parse<Type> {
        self.expect(b'<')?;
        let ty = if self.eat(b'*') {
            self.expect(b'x')?;
            Type::UnrankedTensor(self.element_type()?)
        } else {
            let (shape, element) = (self.sizes()?, self.element_type()?);
            let encoding = if self.eat(b',') { Some(self.attribute()?) } else { None };
            Type::Tensor(Shaped { shape, element, encoding })
        };
        self.expect(b'>')?;
        Ok(ty)
    }

    fn element_type(&mut self) -> Parse<TypeId> {
        let start = self.start();
        let ty = self.ty()?;
        match self.out.table()[ty] {
            Type::Tensor(_) | Type::UnrankedTensor(_) | Type::Function { .. } => {
                Err(self.error_from(start, "a tensor cannot have elements of this type"))
            }
            _ => Ok(ty),
        }
    }

    fn dialect_type(&mut self) -> Parse<TypeId> {
        let start = self.at;
        let name = self.sigil_name(b'!', "a type")?;
        let has_body = self.byte(self.at) == b'<';
        let ty = match name {
            "!shard.sharding" if !has_body => {
                self.releases &= Releases::SHARD;
                Type::Sharding
            }
            "!mesh.sharding" if !has_body => {
                self.releases &= Releases::MESH & Releases::since(Release::Llvm20);
                Type::Sharding
            }
            "!stablehlo.token" if !has_body => Type::Token,
            "!tosa.shape" => {
                self.expect(b'<')?;
                let rank = self.integer(Scalar::Int(32))?.try_into();
                let rank = rank.map_err(|_| self.error_from(start, "a rank cannot be negative"))?;
                self.expect(b'>')?;
                Type::TosaShape(rank)
            }
            _ if !has_body && !name.contains('.') => {
                let text = self.alias_text(name, start)?;
                return self.elsewhere(&text, start..self.at, |parser| parser.ty());
            }
            _ => {
                if has_body {
                    self.skip_brackets()?;
                }
                Type::Opaque((*self.text_from(start)?).into())
            }
        };
        Ok(self.out.table_mut().intern_type(ty))
    }

    /// What the alias `name`, which was read from `start`, stands for.
    pub(super) fn alias_text(&self, name: &str, start: usize) -> Parse<SharedText> {
        let undefined = || -> Box<SyntaxError> {
            self.error_from(start, format!("the alias `{name}` is not defined"))
                .helped("an alias is defined at the top level, before its first use")
        };
        self.aliases.get(name).map(|alias| alias.text.clone()).ok_or_else(undefined)
    }

    /// One or more types with commas between them.
    pub(super) fn types(&mut self) -> Parse<Types> {
        let mut types = Types::new();
        self.separated(|parser| parser.value_type().map(|ty| types.push(ty)))?;
        Ok(types)
    }

    pub(super) fn parenthesized_types(&mut self) -> Parse<Types> {
        let mut types = Types::new();
        self.list(b"()", |parser| parser.value_type().map(|ty| types.push(ty)))?;
        Ok(types)
    }

    /// What follows `->`: one type, or any number in parentheses.
    #[inline(always)]
    pub(super) fn result_types(&mut self) -> Parse<Types> {
        if self.peek() == b'(' {
            self.parenthesized_types()
        } else {
            Ok(Types::from_buf_and_len([self.value_type()?; _], 1))
        }
    }

    /// `-> results`, or nothing.
    #[inline(always)]
    pub(super) fn arrow_types(&mut self) -> Parse<Types> {
        if self.eat_token("->") { self.result_types() } else { Ok(Types::new()) }
    }

    /// `(inputs) -> results`.
    pub(super) fn signature(&mut self) -> Parse<(Types, Types)> {
        if self.peek() == b'!' {
            let start = self.at;
            let ty = self.ty()?;
            return self.function_parts(ty, start);
        }
        let inputs = self.parenthesized_types()?;
        self.expect_token("->")?;
        Ok((inputs, self.result_types()?))
    }

    /// The inputs and results of `ty`, which was read from `start`.
    pub(super) fn function_parts(&self, ty: TypeId, start: usize) -> Parse<(Types, Types)> {
        match &self.out.table()[ty] {
            Type::Function { inputs, results } => Ok((inputs[..].into(), results[..].into())),
            _ => Err(self.error_from(start, "expected a function type")),
        }
    }
}
