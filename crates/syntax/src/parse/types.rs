//! Types.

use std::hash::{Hash, Hasher};

use shardwright_ir::{Scalar, Shape, Shaped, SharedText, Type, TypeId};
use smallvec::SmallVec;

use super::Parser;
use crate::chunk::{Chunk, mix, prefix};
use crate::error::Parse;
use crate::{Release, Releases, SyntaxError};

pub(super) type Types = SmallVec<[TypeId; 4]>;

/// The text of a short type, and then zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TypeText([u128; 2]);

impl TypeText {
    const LONGEST: usize = 2 * Chunk::LEN;

    #[inline(always)]
    fn new(text: &[u8; TypeText::LONGEST], len: usize) -> TypeText {
        let halves = text.as_chunks().0;
        TypeText([prefix(&halves[0], len), prefix(&halves[1], len.saturating_sub(Chunk::LEN))])
    }

    /// The length up to and with the first `>`, or 0 if there is none.
    #[inline(always)]
    fn bracketed_len(text: &[u8; TypeText::LONGEST]) -> usize {
        let closers = |half: usize| Chunk::new(&text.as_chunks().0[half]).is(b'>').bits();
        match closers(0) | closers(1) << Chunk::LEN {
            0 => 0,
            bits => bits.trailing_zeros() as usize + 1,
        }
    }
}

impl Hash for TypeText {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.into_iter().fold(0, mix));
    }
}

/// How a ranked or unranked tensor type starts.
pub(super) const TENSOR: &str = "tensor<";

/// The floating-point types that are only carried along.
const OTHER_FLOATS: [&str; 14] = [
    "f4E2M1FN",
    "f6E2M3FN",
    "f6E3M2FN",
    "f8E3M4",
    "f8E4M3",
    "f8E4M3B11FNUZ",
    "f8E4M3FN",
    "f8E4M3FNUZ",
    "f8E5M2",
    "f8E5M2FNUZ",
    "f8E8M0FNU",
    "f80",
    "f128",
    "tf32",
];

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
        _ if word == "none" || OTHER_FLOATS.contains(&word) => Some(Type::Opaque(word.into())),
        _ => (word.strip_prefix('i').and_then(|digits| integer(digits, Scalar::Int)))
            .or_else(|| integer(word.strip_prefix("si")?, Scalar::Signed))
            .or_else(|| integer(word.strip_prefix("ui")?, Scalar::Unsigned)),
    }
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
        let name = if self.byte(self.at) == b'!' { self.at + 1 } else { self.at };
        let end = self.bytes.run_end(name, |chunk| chunk.is_word() | chunk.is(b'-'));
        match end - self.at {
            _ if self.byte(end) == b'<' => self.bracketed_type(),
            len @ ..=TypeText::LONGEST => self.guessed_type(len),
            _ => self.guessed_type(0),
        }
    }

    /// The type that starts here, which is quick if it ends with the first `>`.
    #[inline(always)]
    pub(super) fn bracketed_type(&mut self) -> Parse<TypeId> {
        self.guessed_type(TypeText::bracketed_len(self.bytes.window(self.at)))
    }

    /// The type that starts here, which is quick if the next `len` bytes were a whole type before.
    #[inline(always)]
    fn guessed_type(&mut self, len: usize) -> Parse<TypeId> {
        let guess = TypeText::new(self.bytes.window(self.at), len);
        match self.known_types.get(&guess) {
            Some(&ty) => {
                self.at += len;
                Ok(ty)
            }
            None => self.unknown_type(guess, len),
        }
    }

    #[inline(never)]
    fn unknown_type(&mut self, guess: TypeText, len: usize) -> Parse<TypeId> {
        let (start, written) = (self.at, self.patterns.written.len());
        let ty = match self.plain_tensor() {
            Some(ty) => ty,
            None => self.nested(Self::new_type)?,
        };
        // The parts of a function type are not the types of values.
        self.patterns.written.truncate(written);
        if self.at == start + len {
            self.known_types.insert(guess, ty);
        }
        Ok(ty)
    }

    /// The type of an operand or a result, for which a pattern can have a hole.
    #[inline]
    pub(super) fn value_type(&mut self) -> Parse<TypeId> {
        let (start, ty) = (self.start(), self.ty()?);
        self.patterns.written.push((start..self.at, ty));
        Ok(ty)
    }

    /// Reads a type such as `tensor<2x3xf32>` if one is next: without spaces, with sizes of a few
    /// digits, and with a scalar element type that was read before.
    #[inline]
    fn plain_tensor(&mut self) -> Option<TypeId> {
        /// So many cannot overflow.
        const MOST_DIGITS: usize = 18;
        let (mut rest, mut shape) = (self.rest().strip_prefix(TENSOR.as_bytes())?, Shape::new());
        while let [b'0'..=b'9', ..] = rest {
            let (mut size, before) = (0i64, rest.len());
            while let [digit @ b'0'..=b'9', after @ ..] = rest {
                (size, rest) = (size.wrapping_mul(10).wrapping_add((digit - b'0').into()), after);
            }
            rest = rest.strip_prefix(b"x").filter(|_| before - rest.len() <= MOST_DIGITS)?;
            shape.push(size);
        }
        let start = self.text.len() - rest.len();
        let window = self.bytes.window(start);
        let len = TypeText::bracketed_len(window).checked_sub(1)?;
        // The zeros that pad a text must not pass for a part of it.
        window[..len].last().filter(|&&last| last != 0)?;
        let element = *self.known_types.get(&TypeText::new(window, len))?;
        matches!(self.out.table()[element], Type::Scalar(_)).then_some(())?;
        self.at = start + len + 1;
        Some(self.out.table_mut().intern_type(Type::Tensor(Shaped {
            shape,
            element,
            encoding: None,
        })))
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
                word @ ("vector" | "memref" | "complex" | "tuple") => {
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
