//! Modules and functions.

use shardwright_ir::{Attr, AttrId, Key, Type};

use super::Parser;
use super::draft::Draft;
use super::draft::Types;
use super::region::{Argument, Arguments, Entry};
use crate::SyntaxError;
use crate::error::Parse;

impl<'a> Parser<'a> {
    pub(super) fn module(&mut self, op: &mut Draft<'a>) -> Parse {
        if self.peek() == b'@' {
            self.symbol_name(op)?;
        }
        self.keyword_attributes(op)?;
        self.region(op, Entry::with(&[]))
    }

    pub(super) fn symbol_name(&mut self, op: &mut Draft<'a>) -> Parse {
        let name = self.symbol()?.into();
        op.entries.push((Key::SYM_NAME, self.intern(Attr::String(name))));
        Ok(())
    }

    pub(super) fn visibility(&mut self, op: &mut Draft<'a>) {
        if let word @ ("private" | "public" | "nested") = self.peek_word() {
            self.at += word.len();
            op.entries.push((Key::SYM_VISIBILITY, self.intern(Attr::String(word.into()))));
        }
    }

    pub(super) fn function(&mut self, op: &mut Draft<'a>) -> Parse {
        self.visibility(op);
        self.symbol_name(op)?;
        let (inputs, arguments) = self.parameters(op)?;
        let results = self.function_results(op)?;
        let ty = Type::Function { inputs: inputs[..].into(), results: results[..].into() };
        let ty = self.out.table_mut().intern_type(ty);
        op.entries.push((Key::FUNCTION_TYPE, self.intern(Attr::Type(ty))));
        self.keyword_attributes(op)?;
        if self.peek() != b'{' || self.sees("{-#") {
            op.regions.push(self.empty_region());
            return Ok(());
        }
        self.region(op, Entry::with(&arguments))
    }

    fn parameters(&mut self, op: &mut Draft<'a>) -> Parse<(Types, Arguments)> {
        /// About what `%name: tensor<2x3xf32>, ` takes.
        const BYTES_PER_PARAMETER: usize = 24;
        const MOST_RESERVED: usize = 64;
        let room = (self.rest().len() / BYTES_PER_PARAMETER).min(MOST_RESERVED);
        let (mut types, mut arguments) =
            (Types::with_capacity(room), Arguments::with_capacity(room));
        let mut attrs = Vec::with_capacity(room);
        self.list(b"()", |parser| {
            let name = if parser.peek() == b'%' { Some(parser.new_name()?) } else { None };
            if !types.is_empty() && name.is_some() == arguments.is_empty() {
                let message = "either all arguments of a function have names, or none has";
                return Err(SyntaxError::at(parser.token_span(), message));
            }
            if name.is_some() {
                parser.expect(b':')?;
            }
            let ty = parser.ty()?;
            types.push(ty);
            attrs.push(parser.optional_dictionary()?);
            let location = parser.location()?;
            if let Some(name) = name {
                arguments.push(Argument { name, ty, location });
            }
            Ok(())
        })?;
        self.set_dictionaries(op, Key::ARG_ATTRS, attrs);
        Ok((types, arguments))
    }

    fn function_results(&mut self, op: &mut Draft<'a>) -> Parse<Types> {
        let (mut types, mut attrs) = (Types::new(), Vec::new());
        if !self.eat_token("->") {
            return Ok(types);
        }
        if self.peek() != b'(' {
            return self.result_types();
        }
        self.list(b"()", |parser| {
            types.push(parser.ty()?);
            attrs.push(parser.optional_dictionary()?);
            Ok(())
        })?;
        self.set_dictionaries(op, Key::RES_ATTRS, attrs);
        Ok(types)
    }

    #[inline]
    fn optional_dictionary(&mut self) -> Parse<AttrId> {
        if self.peek() == b'{' { self.dictionary() } else { Ok(AttrId::EMPTY) }
    }

    fn set_dictionaries(&mut self, op: &mut Draft<'a>, key: Key, dictionaries: Vec<AttrId>) {
        if dictionaries.iter().any(|&dictionary| dictionary != AttrId::EMPTY) {
            op.entries.push((key, self.out.table_mut().list(&dictionaries)));
        }
    }
}
