//! `ml_program.global`.

use shardwright_ir::{Attr, AttrId, Key};

use super::Parser;
use super::draft::Draft;
use crate::error::Parse;

impl<'a> Parser<'a> {
    /// `private mutable @name(value) : type`.
    pub(super) fn global(&mut self, op: &mut Draft<'a>) -> Parse {
        self.visibility(op);
        if self.eat_token("mutable") {
            op.entries.push((Key::IS_MUTABLE, AttrId::UNIT));
        }
        self.symbol_name(op)?;
        if self.eat(b'(') {
            op.entries.push((Key::VALUE, self.attribute()?));
            self.expect(b')')?;
        }
        self.expect(b':')?;
        let ty = self.ty()?;
        op.entries.push((Key::TYPE, self.intern(Attr::Type(ty))));
        self.attributes(op)
    }
}
