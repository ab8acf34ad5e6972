//! `ml_program.global`.

use shardwright_ir::{Attr, Key, OpId};

use super::printer::{Custom, Printer};

impl Printer<'_> {
    pub(super) fn global(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let visibility = body.text_attr(op, Key::SYM_VISIBILITY)?;
        let &Attr::Type(ty) = body.attr(op, Key::TYPE)? else { return None };
        self.out.push(' ');
        self.text(["private", "public", "nested"].into_iter().find(|&it| it == visibility)?);
        if body.attr_id(op, Key::IS_MUTABLE).is_some() {
            self.text(" mutable");
        }
        self.symbol_name(op)?;
        if let Some(value) = body.attr_id(op, Key::VALUE) {
            self.between(["(", ")"], |writer| writer.attr(value));
        }
        self.text(" : ");
        self.ty(ty);
        let placed = [Key::SYM_VISIBILITY, Key::IS_MUTABLE, Key::SYM_NAME, Key::VALUE, Key::TYPE];
        self.attributes(op, " ", &placed);
        Some(())
    }
}
