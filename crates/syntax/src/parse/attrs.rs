//! Attributes and locations.

use rustc_hash::FxHashSet;
use shardwright_ir::{Attr, AttrId, IteratorKind, Key, Scalar, Type, TypeId};
use smallvec::SmallVec;

use super::draft::Entries;
use super::types::starts_type;
use super::{Parser, Typed};
use crate::enumerations::{ENUMERATIONS, tosa_enumeration};
use crate::error::Parse;

/// The kind of loop that is called `name`.
pub(super) fn iterator_named(name: &str) -> Option<IteratorKind> {
    match name {
        "parallel" => Some(IteratorKind::Parallel),
        "reduction" => Some(IteratorKind::Reduction),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    pub(super) fn attribute(&mut self) -> Parse<AttrId> {
        Ok(self.typed_attribute()?.0)
    }

    pub(super) fn typed_attribute(&mut self) -> Parse<Typed> {
        let start = self.start();
        let attr = match self.peek() {
            b'0'..=b'9' | b'-' => return self.number(),
            b'#' => return self.dialect_attribute(),
            b'{' => return Ok((self.dictionary()?, None)),
            b'[' => return self.remembered(b']', Self::attribute_list).map(|list| (list, None)),
            b'"' => match self.any_string()? {
                Some(value) if !self.is_typed() => Attr::String(value.into()),
                _ => return self.opaque_from(start),
            },
            b'@' => self.symbol_reference()?,
            b'(' | b'!' => Attr::Type(self.ty()?),
            _ if starts_type(self.peek_word()) => Attr::Type(self.ty()?),
            _ => return self.keyword_attribute(),
        };
        Ok((self.intern(attr), None))
    }

    /// Whether `: type` follows. Reads nothing.
    fn is_typed(&mut self) -> bool {
        let end = self.at;
        let found = self.peek() == b':';
        self.at = end;
        found
    }

    fn optional_type(&mut self) -> Parse<Option<TypeId>> {
        if !self.is_typed() {
            return Ok(None);
        }
        self.expect(b':')?;
        self.ty().map(Some)
    }

    /// Keeps the text from `start`, with the type that may follow.
    fn opaque_from(&mut self, start: usize) -> Parse<Typed> {
        let ty = self.optional_type()?;
        let text = self.text_from(start)?;
        Ok((self.intern(Attr::Opaque(text)), ty))
    }

    /// Runs `read`, unless it has read the same text up to the next `closer` before.
    #[inline]
    pub(super) fn remembered(
        &mut self,
        closer: u8,
        read: impl FnOnce(&mut Self) -> Parse<AttrId>,
    ) -> Parse<AttrId> {
        const LONGEST: usize = 512;
        let start = self.start();
        let window = &self.rest()[..self.rest().len().min(LONGEST)];
        let mut end = memchr::memchr(closer, window).map_or(0, |at| at + 1);
        if window.starts_with(b"[[") {
            end = window.windows(2).position(|pair| pair == b"]]").map_or(0, |at| at + 2);
        }
        let guess = &self.text[start..start + end];
        if let Some(&(attr, _)) = self.known_attrs.get(guess) {
            self.at += end;
            return Ok(attr);
        }
        let attr = self.nested(read)?;
        if self.at == start + end {
            self.known_attrs.insert(guess, (attr, None));
        }
        Ok(attr)
    }

    fn attribute_list(&mut self) -> Parse<AttrId> {
        let mut items = SmallVec::<[_; 8]>::new();
        self.list(b"[]", |parser| parser.attribute().map(|item| items.push(item)))?;
        Ok(self.out.table_mut().list(&items))
    }

    fn symbol_reference(&mut self) -> Parse<Attr> {
        let start = self.at;
        let name = self.symbol()?;
        if !self.rest().starts_with(b"::") {
            return Ok(Attr::Symbol(name.into()));
        }
        while self.rest().starts_with(b"::") {
            self.at += 2;
            self.symbol()?;
        }
        Ok(Attr::Opaque(self.text_from(start)?))
    }

    fn number(&mut self) -> Parse<Typed> {
        let start = self.at;
        let text = self.number_text()?;
        let span = start..self.at;
        let default = if text.contains('.') { Scalar::F64 } else { Scalar::Int(64) };
        let ty = match self.optional_type()? {
            Some(ty) => ty,
            None => self.out.table_mut().scalar_type(default),
        };
        let attr = match self.out.table()[ty] {
            Type::Scalar(scalar) => {
                Attr::Number { bits: self.bits(&text, span, scalar)?, ty: scalar }
            }
            Type::Opaque(ref name) if !name.contains(['<', '!']) && &**name != "none" => {
                Attr::Opaque(format!("{text} : {name}").into())
            }
            _ => {
                let error = self.error_from(start, "a number needs an integer or a float type");
                return Err(
                    error.helped("a tensor of equal numbers is written `dense<1.0> : type`")
                );
            }
        };
        Ok((self.intern(attr), Some(ty)))
    }

    fn keyword_attribute(&mut self) -> Parse<Typed> {
        let start = self.at;
        let (attr, ty) = match self.word("an attribute")? {
            "unit" => (Attr::Unit, None),
            word @ ("true" | "false") => {
                let bits = (word == "true").into();
                (Attr::Number { bits, ty: Scalar::Int(1) }, Some(TypeId::BOOL))
            }
            "affine_map" => (Attr::Map(self.affine_map()?), None),
            "array" => (self.array(start)?, None),
            "dense" => {
                let range = self.dense_literal()?;
                let (literal, ty) = (self.kept_text(range, false)?, self.elements_type()?);
                (Attr::Dense { ty, literal }, Some(ty))
            }
            "dense_resource" => {
                self.expect(b'<')?;
                let name = self.word_or_string("the name of a resource")?.into();
                self.expect(b'>')?;
                let ty = self.elements_type()?;
                (Attr::Resource { ty, name }, Some(ty))
            }
            "loc" => {
                self.at = start;
                return Ok((self.written_location()?, None));
            }
            word @ ("affine_set" | "sparse" | "strided" | "distinct") => {
                if word == "distinct" {
                    self.bracketed(b'[')?;
                }
                self.bracketed(b'<')?;
                return self.opaque_from(start);
            }
            _ => {
                self.at = start;
                return Err(self.expected("an attribute"));
            }
        };
        Ok((self.intern(attr), ty))
    }

    /// Skips the brackets that start with `open`.
    pub(super) fn bracketed(&mut self, open: u8) -> Parse {
        self.expect(open)?;
        self.at -= 1;
        self.skip_brackets()
    }

    fn elements_type(&mut self) -> Parse<TypeId> {
        self.expect(b':')?;
        self.ty()
    }

    /// Where the text between the angle brackets is.
    fn dense_literal(&mut self) -> Parse<std::ops::Range<usize>> {
        self.expect(b'<')?;
        let start = self.start();
        loop {
            // Numbers have none of the other two, so a missing bracket is reported on its line.
            self.at += memchr::memchr3(b'>', b'"', b':', self.rest()).unwrap_or(self.rest().len());
            if self.byte(self.at) != b'"' {
                let end = start + self.text[start..self.at].trim_end().len();
                return self.expect(b'>').map(|()| start..end);
            }
            self.raw_string()?;
        }
    }

    fn array(&mut self, start: usize) -> Parse<Attr> {
        let open = self.start();
        self.expect(b'<')?;
        let ty = self.ty()?;
        let Type::Scalar(scalar) = self.out.table()[ty] else {
            self.at = open;
            self.skip_brackets()?;
            return Ok(Attr::Opaque(self.text_from(start)?));
        };
        let mut values = SmallVec::<[i64; 8]>::new();
        if self.eat(b':') {
            self.separated(|parser| {
                let start = parser.start();
                let text = match parser.peek_word() {
                    "" => parser.number_text()?,
                    _ => parser.word("a number")?.into(),
                };
                let bits = parser.bits(&text, start..parser.at, scalar)?;
                values.push(if scalar.is_float() { bits as i64 } else { scalar.int_value(bits) });
                Ok(())
            })?;
        }
        self.expect(b'>')?;
        Ok(Attr::Array(scalar, values[..].into()))
    }

    fn dialect_attribute(&mut self) -> Parse<Typed> {
        let start = self.at;
        let name = self.sigil_name(b'#', "an attribute")?;
        if self.byte(self.at) != b'<' {
            return if name.contains('.') {
                self.opaque_from(start)
            } else {
                self.alias(name, start)
            };
        }
        let attr =
            if let Some(name) = ENUMERATIONS.iter().copied().find(|known| **known == name[1..]) {
                self.enumeration(name)?
            } else if name == "#linalg.iterator_type" {
                self.expect(b'<')?;
                let word = self.peek_word();
                let kind = iterator_named(word)
                    .ok_or_else(|| self.expected("`parallel` or `reduction`"))?;
                self.at += word.len();
                self.expect(b'>')?;
                Attr::Iterator(kind)
            } else if let Some(attr) = self.shard_attribute(name)? {
                attr
            } else if name == "#sdy.sharding" {
                return Ok((self.sharding_attribute()?, None));
            } else if let Some(attr) = self.sdy_attribute(name)? {
                attr
            } else if let Some(attr) = self.hlo_attribute(name)? {
                attr
            } else {
                self.skip_brackets()?;
                return self.opaque_from(start);
            };
        Ok((self.intern(attr), None))
    }

    fn alias(&mut self, name: &'a str, start: usize) -> Parse<Typed> {
        if let Some(&known) = self.known_attrs.get(name) {
            return Ok(known);
        }
        let typed = match self.aliases.get(name).and_then(|alias| alias.map.clone()) {
            Some(map) => (self.intern(Attr::Map(map)), None),
            None if let Some(location) = self.locations.get(name) => {
                let location = Attr::Opaque(location.into());
                (self.intern(location), None)
            }
            None => {
                let text = self.alias_text(name, start)?;
                self.elsewhere(&text, start..self.at, |parser| parser.typed_attribute())?
            }
        };
        self.known_attrs.insert(name, typed);
        Ok(typed)
    }

    /// `<a, b>`, with the separator that MLIR prints for the enumeration `name`.
    pub(super) fn enumeration(&mut self, name: &'static str) -> Parse<Attr> {
        let mut cases = SmallVec::<[&str; 4]>::new();
        self.expect(b'<')?;
        self.separated(|parser| parser.word("a keyword").map(|case| cases.push(case)))?;
        self.expect(b'>')?;
        let separator = if name == "arith.fastmath" { "," } else { ", " };
        Ok(Attr::Enum { name, case: cases.join(separator).into() })
    }

    /// `{key = value, flag}`.
    pub(super) fn dictionary(&mut self) -> Parse<AttrId> {
        if self.peek() != b'{' {
            return Err(self.expected("`{`"));
        }
        self.remembered(b'}', |parser| {
            let mut entries = Entries::new();
            let mut seen = FxHashSet::default();
            parser.list(b"{}", |parser| {
                let start = parser.start();
                let name = parser.word_or_string("the name of an attribute")?;
                if name.is_empty() || name.starts_with('\0') {
                    return Err(parser.error_from(start, "an attribute cannot have this name"));
                }
                let key = parser.out.table_mut().key(&name);
                if entries.len() == entries.inline_size() {
                    seen.extend(entries.iter().map(|entry| entry.0));
                }
                let is_new = if seen.is_empty() {
                    entries.iter().all(|entry| entry.0 != key)
                } else {
                    seen.insert(key)
                };
                if !is_new {
                    return Err(parser.error_from(start, format!("`{name}` is given twice")));
                }
                let value = if parser.eat(b'=') { parser.entry_value(key)? } else { AttrId::UNIT };
                entries.push((key, value));
                Ok(())
            })?;
            Ok(parser.out.table_mut().dictionary(&entries))
        })
    }

    /// TOSA writes the cases of its enumerations bare.
    fn entry_value(&mut self, key: Key) -> Parse<AttrId> {
        match tosa_enumeration(key) {
            Some(name) if self.peek().is_ascii_uppercase() => {
                let case = self.word("a keyword")?.into();
                Ok(self.intern(Attr::Enum { name, case }))
            }
            _ => self.attribute(),
        }
    }

    /// `loc(..)`, if it is next.
    #[inline(always)]
    pub(super) fn location(&mut self) -> Parse<Option<AttrId>> {
        if self.sees("loc") { self.written_location().map(Some) } else { Ok(None) }
    }

    #[inline(never)]
    fn written_location(&mut self) -> Parse<AttrId> {
        self.remembered(b')', |parser| {
            let text = parser.location_text()?;
            Ok(parser.intern(Attr::Opaque(text)))
        })
    }

    pub(super) fn location_text(&mut self) -> Parse<shardwright_ir::SharedText> {
        let start = self.start();
        self.expect_token("loc")?;
        self.bracketed(b'(')?;
        self.kept_text(start..self.at, false)
    }
}
