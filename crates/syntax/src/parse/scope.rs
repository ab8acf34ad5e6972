//! The names of values.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::{Name, OpId, Scalar, TypeId, ValueId};

use super::Parser;
use crate::error::Parse;
use crate::{SyntaxError, type_text};

/// `%name` or `%name#member` in the text.
#[derive(Clone, Copy)]
pub(super) struct Mention<'a> {
    /// With `%`.
    pub(super) name: &'a str,
    pub(super) member: u32,
    pub(super) at: usize,
}

/// A name in the form that is quickest to look up.
#[derive(Clone, Copy, Eq)]
pub(super) struct ValueKey<'a> {
    /// The last bytes of the name, which for most names are all.
    end: u64,
    /// The bytes before those.
    rest: &'a [u8],
    member: u32,
}

impl<'a> ValueKey<'a> {
    /// `name` starts with `%`.
    #[inline]
    pub(super) fn new(name: &'a str, member: u32) -> Self {
        let bytes = name.as_bytes().get(1..).unwrap_or_default();
        let (rest, end) = match bytes.split_last_chunk() {
            Some((rest, end)) => (rest, u64::from_be_bytes(*end)),
            None => (&[][..], bytes.iter().fold(0, |end, &byte| end << 8 | u64::from(byte))),
        };
        ValueKey { end, rest, member }
    }
}

impl PartialEq for ValueKey<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.end, self.member, self.rest.len()) == (other.end, other.member, other.rest.len())
            && (self.rest.is_empty() || self.rest == other.rest)
    }
}

impl Hash for ValueKey<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        if !self.rest.is_empty() {
            state.write(self.rest);
        }
        state.write_u32(self.member);
        state.write_u64(self.end ^ self.end >> 32);
    }
}

impl<'a> Mention<'a> {
    #[inline]
    fn key(&self) -> ValueKey<'a> {
        ValueKey::new(self.name, self.member)
    }

    #[inline]
    pub(super) fn span(&self) -> Range<usize> {
        self.at..self.at + self.name.len()
    }

    fn quoted(&self) -> String {
        match self.member {
            0 => format!("`{}`", self.name),
            member => format!("`{}#{member}`", self.name),
        }
    }
}

/// The values that can be named at this point of a function or a module.
#[derive(Default)]
pub(super) struct Scope<'a> {
    values: FxHashMap<ValueKey<'a>, Binding>,
    /// The names defined in the open regions, to forget when their region ends.
    defined: Vec<ValueKey<'a>>,
    /// The uses that got a stand-in.
    early_uses: Vec<Mention<'a>>,
    /// Where the innermost region starts. `None` at the top.
    region_start: Option<usize>,
    /// Whether a value may be used above its definition: after an entry block, or in an unknown op.
    pub(super) is_unordered: bool,
    /// Whether a value without a definition comes from outside.
    pub(super) is_open: bool,
}

#[derive(Clone, Copy)]
struct Binding {
    value: ValueId,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Defined,
    /// Only used so far, in a place that a later definition could reach.
    Awaited,
    /// Only used so far, in a place that no later definition reaches.
    Outside,
}

impl<'a> Scope<'a> {
    /// What the name stands for, if anything.
    #[inline]
    pub(super) fn value(&self, key: &ValueKey<'a>) -> Option<ValueId> {
        self.values.get(key).map(|binding| binding.value)
    }

    pub(super) fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
    }
}

impl<'a> Parser<'a> {
    /// `%name`, where a value is defined.
    #[inline]
    pub(super) fn new_name(&mut self) -> Parse<Mention<'a>> {
        let name = self.sigil_name(b'%', "a value such as `%name`")?;
        Ok(Mention { name, member: 0, at: self.at - name.len() })
    }

    /// `%name` or `%name#1`, where a value is used.
    #[inline]
    pub(super) fn mention(&mut self) -> Parse<Mention<'a>> {
        let mut mention = self.new_name()?;
        if self.byte(self.at) == b'#' && self.byte(self.at + 1).is_ascii_digit() {
            self.at += 1;
            mention.member = self.integer(Scalar::Int(32))? as u32;
        }
        Ok(mention)
    }

    /// Records that the newest values and ops, which have no place yet, come from `span`.
    #[inline]
    pub(super) fn place(&mut self, span: Range<usize>) {
        while self.map.values.len() < self.out.value_count() {
            self.map.values.push(span.clone());
        }
        while self.map.ops.len() < self.out.op_count() {
            self.map.ops.push(span.clone());
        }
    }

    #[inline]
    pub(super) fn name_value(&mut self, value: ValueId, mention: Mention<'a>) {
        let base = self.out.table_mut().add_text(&mention.name[1..]);
        self.out.set_name(value, Name { member: mention.member, ..Name::new(base) });
        if self.map.values.len() < self.out.value_count() {
            self.map.values.resize(self.out.value_count(), mention.span());
        }
        self.map.values[shardwright_ir::index_of(value)] = mention.span();
    }

    /// Names the results of `op`. Each name stands for a number of them.
    #[inline]
    pub(super) fn define_results(
        &mut self,
        op: OpId,
        names: impl Iterator<Item = (Mention<'a>, u32)>,
    ) -> Parse {
        let mut results = self.out.results(op);
        for (name, count) in names {
            for (member, value) in (0..count).zip(&mut results) {
                self.define(Mention { member, ..name }, value)?;
            }
        }
        Ok(())
    }

    pub(super) fn define(&mut self, mention: Mention<'a>, value: ValueId) -> Parse {
        self.name_value(value, mention);
        let key = mention.key();
        if self.scope.region_start.is_some() {
            self.scope.defined.push(key);
        }
        match self.scope.values.insert(key, Binding { value, state: State::Defined }) {
            None => Ok(()),
            Some(earlier) => self.redefine(mention, value, earlier),
        }
    }

    #[cold]
    fn redefine(&mut self, mention: Mention<'a>, value: ValueId, earlier: Binding) -> Parse {
        let first_use = self.map.value(earlier.value);
        let is_visible = self.scope.region_start.is_none_or(|start| start <= first_use.start);
        let name = mention.quoted();
        match earlier.state {
            State::Awaited if is_visible => {
                let used = Mention { at: first_use.start, ..mention };
                self.check_type(used, value, self.out.ty(earlier.value))?;
                self.out.resolve_forward(earlier.value, value);
                Ok(())
            }
            State::Outside if is_visible => {
                Err(SyntaxError::at(first_use, format!("{name} is used before its definition")))
            }
            State::Awaited | State::Outside if !self.scope.is_open => {
                Err(SyntaxError::at(first_use, format!("{name} is not defined")))
            }
            _ => Err(SyntaxError::at(mention.span(), format!("{name} is defined twice"))),
        }
    }

    /// The value that `mention` names, which the text says has type `ty`.
    #[inline]
    pub(super) fn resolve(&mut self, mention: Mention<'a>, ty: TypeId) -> Parse<ValueId> {
        match self.scope.values.get(&mention.key()) {
            Some(&Binding { value, .. }) => self.check_type(mention, value, ty).map(|()| value),
            None => self.first_use(mention, ty),
        }
    }

    #[inline]
    fn check_type(&self, mention: Mention<'a>, value: ValueId, written: TypeId) -> Parse {
        if self.out.ty(value) == written {
            Ok(())
        } else {
            self.wrong_type(mention, value, written)
        }
    }

    #[cold]
    fn wrong_type(&self, mention: Mention<'a>, value: ValueId, written: TypeId) -> Parse {
        let [actual, written] =
            [self.out.ty(value), written].map(|ty| type_text(self.out.table(), ty));
        let message =
            format!("{} has type `{actual}`, but is used as `{written}`", mention.quoted());
        Err(SyntaxError::at(mention.span(), message))
    }

    #[inline(never)]
    fn first_use(&mut self, mention: Mention<'a>, ty: TypeId) -> Parse<ValueId> {
        if mention.member > 0
            && let Some(first) = self.scope.values.get(&ValueKey::new(mention.name, 0))
            && first.state == State::Defined
        {
            let message = format!("`{}` has no result number {}", mention.name, mention.member);
            return Err(SyntaxError::at(mention.span(), message));
        }
        let state = if self.scope.is_unordered { State::Awaited } else { State::Outside };
        let value = if self.scope.is_open && state == State::Outside {
            self.out.add_import(ty)
        } else {
            self.scope.early_uses.push(mention);
            self.out.forward(ty)
        };
        self.name_value(value, mention);
        self.scope.values.insert(mention.key(), Binding { value, state });
        Ok(value)
    }

    /// Deals with the values that never got a definition.
    pub(super) fn settle_early_uses(&mut self) -> Parse {
        for mention in std::mem::take(&mut self.scope.early_uses) {
            let binding = self.scope.values.get(&mention.key());
            let Some(&Binding { value: stand_in, .. }) =
                binding.filter(|binding| binding.state != State::Defined)
            else {
                continue;
            };
            if self.map.value(stand_in).start != mention.at {
                continue;
            }
            if !self.scope.is_open {
                let message = format!("{} is not defined", mention.quoted());
                return Err(SyntaxError::at(mention.span(), message));
            }
            let import = self.out.add_import(self.out.ty(stand_in));
            self.name_value(import, mention);
            self.out.resolve_forward(stand_in, import);
        }
        Ok(())
    }

    /// Runs `read` on a region, whose names are forgotten afterwards.
    #[inline]
    pub(super) fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let outer = (self.scope.region_start.replace(self.at), self.scope.is_unordered);
        let first = self.scope.defined.len();
        let result = self.nested(read)?;
        for key in self.scope.defined.drain(first..) {
            self.scope.values.remove(&key);
        }
        (self.scope.region_start, self.scope.is_unordered) = outer;
        Ok(result)
    }

    /// Runs `read` on a region that sees no value from outside.
    pub(super) fn isolated<T>(&mut self, read: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let outer = std::mem::take(&mut self.scope);
        let result = self.nested(read)?;
        self.settle_early_uses()?;
        self.scope = outer;
        Ok(result)
    }
}
