//! The top level of a file: aliases, resources and the module.

use shardwright_ir::{Attr, AttrId, OpKind};

use super::Parser;
use crate::Releases;
use crate::aliases::Alias;
use crate::error::Parse;
use crate::file::Extras;
use crate::print::{Aliased, alias_value, attr_text};

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Parse<Extras> {
        let mut extras = Extras::default();
        let mut statements = 0;
        self.scope.is_unordered = true;
        while !self.at_end() {
            match self.peek() {
                b'#' | b'!' => self.alias_definition()?,
                b'{' if self.sees("{-#") => self.section(&mut extras)?,
                _ => {
                    self.statement()?;
                    statements += 1;
                }
            }
        }
        self.link_branches()?;
        self.settle_early_uses()?;
        let last = self.out.last_op().map(|op| self.out.kind(op));
        if statements != 1 || last != Some(OpKind::BuiltinModule) {
            let region = self.out.close_region();
            self.out.open_block();
            self.out.op(OpKind::BuiltinModule, &[], &[], AttrId::EMPTY, &[region]);
            self.place(0..0);
        }
        Ok(Extras { locations: std::mem::take(&mut self.locations).into_owned(), ..extras })
    }

    /// `#name = attribute` or `!name = type`.
    pub(super) fn alias_definition(&mut self) -> Parse {
        let start = self.start();
        let sigil = if self.peek() == b'!' { b'!' } else { b'#' };
        let name = self.sigil_name(sigil, "an alias such as `#name`")?;
        if name.contains('.') {
            return Err(
                self.error_from(start, "a name with a `.` belongs to a dialect, not to an alias")
            );
        }
        if self.locations.get(name).is_some() || self.aliases.get(name).is_some() {
            return Err(self.error_from(start, format!("the alias `{name}` is defined twice")));
        }
        self.expect(b'=')?;
        if sigil == b'#' && self.sees("loc") {
            let text = self.location_text()?;
            self.locations.to_mut().define(name, &text);
            return Ok(());
        }
        // The value is read afresh, to see what it alone says about the release.
        (self.known_types, self.known_attrs, self.patterns, self.regions) = Default::default();
        let outer = std::mem::take(&mut self.releases);
        let start = self.start();
        let value = if sigil == b'!' {
            Aliased::Type(self.ty()?)
        } else {
            Aliased::Attr(self.attribute()?)
        };
        let mut text = self.text_from(start)?;
        // The aliases of locations are printed after all others, so this one is written out where it is used.
        let has_location = self.locations.occur_in(&text);
        if has_location && let Aliased::Attr(attr) = value {
            text = attr_text(self.out.table(), attr).into();
        }
        let is_portable =
            self.releases == Releases::ALL && !has_location && !text.starts_with("#mesh.shard<");
        self.releases &= outer;
        let printed = alias_value(self.out.table(), value, &self.aliases);
        let map = match value {
            Aliased::Attr(attr) if let Attr::Map(map) = &self.out.table()[attr] => {
                Some(map.clone())
            }
            _ => None,
        };
        self.aliases.to_mut().define(Alias { name: name.into(), text, map, is_portable }, printed);
        Ok(())
    }

    /// `{-# dialect_resources: { builtin: { name: "0x.." } } #-}`.
    fn section(&mut self, extras: &mut Extras) -> Parse {
        let start = self.at;
        self.expect_token("{-#")?;
        let mut blob = |parser: &mut Self| {
            let name = parser.key_and_colon()?;
            if parser.peek() != b'"' {
                return parser.word("a string, `true` or `false`").map(drop);
            }
            if let Some(digits) = parser.raw_string()?.strip_prefix("0x") {
                let end = parser.at - 1 - start;
                extras.blobs.insert(name, (extras.sections.len(), end - digits.len()..end));
            }
            Ok(())
        };
        if !self.sees("#-}") {
            self.separated(|parser| {
                parser.key_and_colon()?;
                parser.list(b"{}", |parser| {
                    parser.key_and_colon()?;
                    parser.list(b"{}", &mut blob)
                })
            })?;
        }
        self.expect_token("#-}")?;
        extras.sections.push(self.source.part(start..self.at));
        Ok(())
    }

    fn key_and_colon(&mut self) -> Parse<Box<str>> {
        let key = self.word_or_string("a name")?.into();
        self.expect(b':').map(|()| key)
    }
}
