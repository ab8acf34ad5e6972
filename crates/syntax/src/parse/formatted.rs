//! Custom forms that [declarations](crate::format) give.

use shardwright_ir::{Attr, AttrId, DYNAMIC, Key, Scalar, Shape, Shaped, Type, TypeId};

use super::Parser;
use super::draft::Draft;
use super::region::Entry;
use crate::error::Parse;
use crate::format::{Format, HloPiece, Piece, Style, TypeRule};
use crate::release::KEY_NAMES;

/// The types `T` and `U` of a form.
type Variables = [TypeId; 2];

impl<'a> Parser<'a> {
    pub(super) fn formatted(&mut self, op: &mut Draft<'a>, format: &Format) -> Parse {
        let mut variables = [TypeId::BOOL; 2];
        self.pieces(op, format, &format.pieces, &mut variables)?;
        for operand in &mut op.operands {
            let rule = format.operands[operand.group as usize].ty;
            operand.ty = operand.ty.or_else(|| self.ruled_type(rule, variables));
        }
        for group in &format.results {
            op.results.extend(self.ruled_type(group.ty, variables));
        }
        if format.has_segments {
            self.set_segments(op, format.operands.len());
        }
        Ok(())
    }

    #[inline]
    fn ruled_type(&mut self, rule: TypeRule, variables: Variables) -> Option<TypeId> {
        let table = self.out.table_mut();
        let main = variables[0];
        Some(match rule {
            TypeRule::Written => return None,
            TypeRule::Variable(index) => variables[index],
            TypeRule::Scalar(Scalar::Index) => TypeId::INDEX,
            TypeRule::Scalar(scalar) => table.scalar_type(scalar),
            TypeRule::Sharding => TypeId::SHARDING,
            TypeRule::Element => table.element(main),
            TypeRule::IfTensor => return self.is_tensor(main).then_some(main),
            TypeRule::Mask => {
                let of_bools = |shaped: &Shaped| Shaped { element: TypeId::BOOL, ..shaped.clone() };
                let mask = match &table[main] {
                    Type::Tensor(shaped) => Type::Tensor(of_bools(shaped)),
                    Type::Vector(shaped) => Type::Vector(of_bools(shaped)),
                    Type::UnrankedTensor(_) => Type::UnrankedTensor(TypeId::BOOL),
                    _ => return Some(TypeId::BOOL),
                };
                table.intern_type(mask)
            }
        })
    }

    pub(super) fn is_tensor(&self, ty: TypeId) -> bool {
        matches!(self.out.table()[ty], Type::Tensor(_) | Type::UnrankedTensor(_))
    }

    fn pieces(
        &mut self,
        op: &mut Draft<'a>,
        format: &Format,
        pieces: &[Piece],
        variables: &mut Variables,
    ) -> Parse {
        for piece in pieces {
            match *piece {
                Piece::Literal(_, ref tokens) => {
                    for token in tokens {
                        match *token.as_bytes() {
                            [byte] => self.expect(byte)?,
                            _ => self.expect_token(token)?,
                        }
                    }
                }
                Piece::Optional(ref inner) => {
                    if self.sees_pieces(inner) {
                        self.pieces(op, format, inner, variables)?;
                    }
                }
                Piece::Operands(group) if format.operands[group as usize].is_variadic => {
                    self.operands(op, group)?;
                }
                Piece::Operands(group) => self.operand(op, group)?,
                Piece::Leading(group) => {
                    while self.peek() == b'%' {
                        self.operand(op, group)?;
                        self.expect(b',')?;
                    }
                }
                Piece::Hlo(HloPiece::Computation) => self.computation(op)?,
                Piece::Variable(index) => variables[index] = self.value_type()?,
                Piece::Attributes => self.attributes(op)?,
                Piece::Attribute(key, style) => {
                    let attr = self.styled(style, variables)?;
                    op.entries.push((key, attr));
                }
                Piece::Region => self.region(op, Entry::with(&[]))?,
                Piece::Regions if self.peek() == b'{' => {
                    self.separated(|parser| parser.region(op, Entry::default()))?;
                }
                _ => self.other_piece(op, piece, variables)?,
            }
        }
        Ok(())
    }

    /// The pieces that hold no region, apart so that deep nesting needs little stack.
    fn other_piece(
        &mut self,
        op: &mut Draft<'a>,
        piece: &Piece,
        variables: &mut Variables,
    ) -> Parse {
        let start = self.start();
        match *piece {
            Piece::Mixed(group, key) | Piece::Basis(group, key) => {
                let brackets = if matches!(piece, Piece::Basis(..)) { b"()" } else { b"[]" };
                let constants = self.mixed(op, group, brackets)?;
                self.set_array(op, key, Scalar::Int(64), &constants);
            }
            Piece::Hlo(piece) => self.hlo_piece(op, piece)?,
            Piece::KeywordAttributes => self.keyword_attributes(op)?,
            Piece::MapOperands => self.map_operands(op)?,
            Piece::Successor(group) => self.successor(op, group)?,
            Piece::Types(group) if op.group_size(group) > 0 => {
                let types = self.types()?;
                let operands = op.operands.iter_mut().filter(|operand| operand.group == group);
                self.assign_types(operands, &types, start)?;
            }
            Piece::Results => op.results = self.types()?,
            Piece::Arrow => op.results = self.arrow_types()?,
            Piece::Signature => self.op_signature(op)?,
            Piece::CalleeType => {
                variables[0] = self.ty()?;
                let (inputs, results) = self.function_parts(variables[0], start)?;
                op.results = results;
                self.assign_types(op.operands.iter_mut().skip(1), &inputs, start)?;
            }
            Piece::SelectTypes => {
                let first = self.value_type()?;
                *variables = if self.eat(b',') {
                    [self.value_type()?, first]
                } else {
                    [first, TypeId::BOOL]
                };
            }
            Piece::Spelled(key) => {
                let mut names = KEY_NAMES.iter().filter(|row| row.0 == key);
                match names.clone().find(|row| self.eat_token(row.1)) {
                    Some(row) => self.releases &= row.2,
                    None => return names.try_for_each(|row| self.expect_token(row.1)),
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the first token of `pieces` is next.
    #[inline]
    fn sees_pieces(&mut self, pieces: &[Piece]) -> bool {
        match pieces {
            [Piece::Literal(_, tokens), rest @ ..] => match tokens[..] {
                [] => self.sees_piece(&rest[0]),
                // Several parts may start with a comma.
                [",", word, ..] => {
                    let start = self.at;
                    let found = self.eat(b',') && self.sees(word);
                    self.at = start;
                    found
                }
                [token, ..] => self.sees(token),
            },
            _ => false,
        }
    }

    fn sees_piece(&mut self, piece: &Piece) -> bool {
        match *piece {
            Piece::Spelled(key) => KEY_NAMES.iter().any(|row| row.0 == key && self.sees(row.1)),
            Piece::Attribute(_, Style::Keyword(words, _)) => words.contains(&self.peek_word()),
            _ => self.peek() == b'%',
        }
    }

    /// `[1, %a]`. The values go to `group`, and leave a marker among the constants.
    pub(super) fn mixed(
        &mut self,
        op: &mut Draft<'a>,
        group: u8,
        brackets: &[u8; 2],
    ) -> Parse<Shape> {
        let mut constants = Shape::new();
        self.list(brackets, |parser| {
            let start = parser.start();
            if parser.peek() == b'%' {
                constants.push(DYNAMIC);
                return parser.operand(op, group);
            }
            match parser.integer(Scalar::Int(64))? {
                DYNAMIC => Err(parser.error_from(start, "this number is too small")),
                constant => {
                    constants.push(constant);
                    Ok(())
                }
            }
        })?;
        Ok(constants)
    }

    fn map_operands(&mut self, op: &mut Draft<'a>) -> Parse {
        let start = self.at;
        self.list(b"()", |parser| parser.operand(op, 0))?;
        let dims = op.operands.len();
        if self.peek() == b'[' {
            self.list(b"[]", |parser| parser.operand(op, 0))?;
        }
        match op.get(Key::MAP).map(|map| &self.out.table()[map]) {
            Some(Attr::Map(map)) if map.dims as usize != dims => {
                let message = format!("the map has {} dimensions, but gets {dims}", map.dims);
                Err(self.error_from(start, message))
            }
            _ => Ok(()),
        }
    }

    /// `^block` or `^block(%a : type)`.
    pub(super) fn successor(&mut self, op: &mut Draft<'a>, group: u8) -> Parse {
        op.successors.push(self.label()?);
        if self.eat(b'(') {
            self.typed_operands(op, group)?;
            self.expect(b')')?;
        }
        Ok(())
    }

    fn styled(&mut self, style: Style, variables: &mut Variables) -> Parse<AttrId> {
        let start = self.start();
        let attr = match style {
            Style::Any => return self.attribute(),
            Style::Typed => {
                let (attr, ty) = self.typed_attribute()?;
                variables[0] =
                    ty.ok_or_else(|| self.error_from(start, "a constant needs a type"))?;
                return Ok(attr);
            }
            Style::Unit => return Ok(AttrId::UNIT),
            Style::Symbol => Attr::Symbol(self.symbol()?.into()),
            Style::Name => Attr::String(self.symbol()?.into()),
            Style::Number(ty) => Attr::Number { bits: ty.bits_of(self.integer(ty)?), ty },
            Style::Array(ty) => Attr::Array(ty, self.integers(ty)?[..].into()),
            Style::Shape => Attr::Array(Scalar::Int(64), self.shape()?[..].into()),
            Style::AxisLists => self.axis_lists()?,
            Style::Reduction => self.reduction()?,
            Style::Flags(_) if self.peek() == b'#' => return self.attribute(),
            Style::Flags(name) => self.enumeration(name)?,
            Style::Case(name) => self.case(name)?,
            Style::Cases(name) => {
                let mut cases = Vec::new();
                self.list(b"[]", |parser| parser.case(name).map(|case| cases.push(case)))?;
                return Ok(self.out.list(cases));
            }
            Style::Text if self.peek() != b'"' => return Err(self.expected("a string")),
            Style::Text => Attr::String(self.word_or_string("a string")?.into()),
            Style::Angled => {
                self.expect(b'<')?;
                let attr = self.attribute()?;
                return self.expect(b'>').map(|()| attr);
            }
            Style::Bare(mnemonic) => {
                let open = if self.peek() == b'{' { b'{' } else { b'[' };
                self.bracketed(open)?;
                Attr::Opaque(format!("#sdy<{mnemonic}{}>", &*self.text_from(start)?).into())
            }
            Style::Stripped(stripped) => return self.stripped(stripped),
            Style::Keyword(words, ty) => {
                let word = self.word_or_string("a keyword")?;
                let Some(position) = words.iter().position(|&known| known == word) else {
                    self.at = start;
                    return Err(self.expected(&format!("one of {}", words.join(", "))));
                };
                Attr::Number { bits: position as u64, ty }
            }
        };
        Ok(self.intern(attr))
    }

    /// `2x?x4`, or `[]` for no size at all.
    pub(super) fn shape(&mut self) -> Parse<Shape> {
        let mut shape = Shape::new();
        if self.eat(b'[') {
            return self.expect(b']').map(|()| shape);
        }
        loop {
            let size = self.size()?;
            shape.push(size.ok_or_else(|| self.expected("a size or `?`"))?);
            if !self.eat(b'x') {
                return Ok(shape);
            }
        }
    }
}
