//! Modules and functions.

use shardwright_ir::{Attr, AttrId, Key, OpId, RegionId, Type};

use super::number::write_symbol;
use super::printer::{Custom, Printer, Shown, require};

impl<'a> Printer<'a> {
    /// The region of an op that has one, and no operand or result.
    fn only_region(&self, op: OpId) -> Option<RegionId> {
        require(self.body.operands(op).is_empty() && self.body.results(op).len() == 0)?;
        let &[region] = self.body.regions(op) else { return None };
        Some(region)
    }

    pub(super) fn symbol_name(&mut self, op: OpId) -> Custom {
        let Attr::String(name) = self.body.attr(op, Key::SYM_NAME)? else { return None };
        self.out.push(' ');
        write_symbol(self.out, name);
        Some(())
    }

    pub(super) fn module(&mut self, op: OpId) -> Custom {
        let region = self.only_region(op)?;
        require(self.body.arguments(self.body.region_entry(op, 0)?).is_empty())?;
        if self.body.attr_id(op, Key::SYM_NAME).is_some() {
            self.symbol_name(op)?;
        }
        self.attributes(op, " attributes ", &[Key::SYM_NAME]);
        self.out.push(' ');
        self.region(op, region, Shown::BODY);
        Some(())
    }

    /// The dictionary of each of `count` arguments or results, or none at all.
    fn dictionaries(&self, op: OpId, key: Key, count: usize) -> Option<&'a [AttrId]> {
        let is_dictionary = |&item: &AttrId| matches!(self.table[item], Attr::Dictionary(_));
        match self.body.attr(op, key) {
            None => Some(&[]),
            Some(Attr::List(items)) if items.len() == count && items.iter().all(is_dictionary) => {
                Some(items)
            }
            Some(_) => None,
        }
    }

    pub(super) fn function(&mut self, op: OpId) -> Custom {
        let (body, region) = (self.body, self.only_region(op)?);
        let &Attr::Type(ty) = body.attr(op, Key::FUNCTION_TYPE)? else { return None };
        let Type::Function { inputs, results } = &self.table[ty] else { return None };
        let argument_attrs = self.dictionaries(op, Key::ARG_ATTRS, inputs.len())?;
        let result_attrs = self.dictionaries(op, Key::RES_ATTRS, results.len())?;
        let at =
            |attrs: &[AttrId], index: usize| attrs.get(index).copied().unwrap_or(AttrId::EMPTY);
        match body.attr(op, Key::SYM_VISIBILITY) {
            Some(Attr::String(word)) if matches!(&**word, "private" | "public" | "nested") => {
                self.out.extend([" ", word]);
            }
            other => require(other.is_none())?,
        }
        self.symbol_name(op)?;

        self.out.push('(');
        let entry = body.region_entry(op, 0);
        if let Some(arguments) = entry.map(|entry| body.arguments(entry)) {
            require(self.types_of(arguments.iter().copied()).eq(inputs.iter().copied()))?;
            self.each(arguments.iter().enumerate(), |printer, (index, &argument)| {
                printer.argument(argument, at(argument_attrs, index));
            });
        } else {
            self.each(inputs.iter().enumerate(), |printer, (index, &ty)| {
                printer.type_with(ty, at(argument_attrs, index));
            });
        }
        self.out.push(')');

        if result_attrs.iter().any(|&attrs| attrs != AttrId::EMPTY) {
            self.text(" -> (");
            self.each(results.iter().zip(result_attrs), |printer, (&ty, &attrs)| {
                printer.type_with(ty, attrs)
            });
            self.out.push(')');
        } else if !results.is_empty() {
            self.text(" -> ");
            self.result_types(results.iter().copied());
        }
        let placed = [
            Key::SYM_NAME,
            Key::SYM_VISIBILITY,
            Key::FUNCTION_TYPE,
            Key::ARG_ATTRS,
            Key::RES_ATTRS,
        ];
        self.attributes(op, " attributes ", &placed);
        if entry.is_some() {
            self.out.push(' ');
            self.region(op, region, Shown::BODY);
        }
        Some(())
    }
}
