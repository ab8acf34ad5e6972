//! The names of values.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::{Name, OpId, Scalar, TypeId, ValueId};

use super::Parser;
use super::cursor::name_end;
use crate::chunk::{Chunk, prefix};
use crate::error::Parse;
use crate::{SyntaxError, type_text};

/// `%name` or `%name#member` in the text.
#[derive(Clone, Copy, Default)]
pub(super) struct Mention {
    /// Where the `%` is.
    pub(super) at: usize,
    /// The length of `%name`.
    len: u32,
    pub(super) member: u32,
}

impl Mention {
    /// The one whose `%name` is at `span`.
    #[inline]
    pub(super) fn new(span: Range<usize>, member: u32) -> Mention {
        Mention { at: span.start, len: (span.end - span.start) as u32, member }
    }

    #[inline]
    pub(super) fn span(self) -> Range<usize> {
        self.at..self.at + self.len as usize
    }

    #[inline]
    pub(super) fn with_member(self, member: u32) -> Mention {
        Mention { member, ..self }
    }
}

/// A name and its member, in the form that is quickest to look up.
///
/// That is the bytes of the name and then one for the member, or else a number with [`ValueKey::LONG`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ValueKey(u64, u64);

impl ValueKey {
    /// No short name has these bits, because names are ASCII.
    const LONG: u64 = u64::MAX;
}

/// The values that can be named at this point of a function or a module.
#[derive(Default)]
pub(super) struct Scope {
    values: FxHashMap<ValueKey, Binding>,
    /// The names defined in the open regions, to forget when their region ends.
    defined: Vec<ValueKey>,
    /// The uses that got a stand-in.
    early_uses: Vec<Mention>,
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

impl Scope {
    /// What the name stands for, if anything.
    #[inline]
    pub(super) fn value(&self, key: &ValueKey) -> Option<ValueId> {
        self.binding(key).map(|binding| binding.value)
    }

    #[inline(always)]
    fn binding(&self, key: &ValueKey) -> Option<Binding> {
        self.values.get(key).copied()
    }

    /// Whether this is the first block of a run of statements.
    #[inline]
    pub(super) fn is_at_open_top(&self) -> bool {
        self.is_open && self.region_start.is_none() && !self.is_unordered
    }

    pub(super) fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
    }
}

impl Parser<'_> {
    /// Makes room for `count` arguments of the current block.
    pub(super) fn reserve_arguments(&mut self, count: usize) {
        self.scope.reserve(count);
        if self.scope.region_start.is_some() {
            self.scope.defined.reserve(count);
        }
        self.out.reserve_arguments(count);
        self.map.values.reserve(count);
    }

    #[inline(always)]
    pub(super) fn key(&mut self, mention: Mention) -> ValueKey {
        match (mention.len as usize, u8::try_from(mention.member)) {
            (len @ 1..=Chunk::LEN, Ok(member)) => {
                let name = prefix(self.bytes.window(mention.at + 1), len - 1);
                ValueKey(name as u64, (name >> 64) as u64 | u64::from(member) << 56)
            }
            _ => ValueKey(ValueKey::LONG, self.long_name(mention)),
        }
    }

    #[inline(never)]
    fn long_name(&mut self, mention: Mention) -> u64 {
        let next = self.long_names.len() as u64;
        let name = &self.text.as_bytes()[mention.span()];
        *self.long_names.entry((name, mention.member)).or_insert(next)
    }

    fn quoted(&self, mention: Mention) -> String {
        let name = &self.text[mention.span()];
        match mention.member {
            0 => format!("`{name}`"),
            member => format!("`{name}#{member}`"),
        }
    }

    /// `%name`, where a value is defined.
    #[inline]
    pub(super) fn new_name(&mut self) -> Parse<Mention> {
        if self.peek() == b'%' {
            let (start, end) = (self.at, name_end(&self.bytes, self.at + 1));
            if end > start + 1 {
                self.at = end;
                return Ok(Mention::new(start..end, 0));
            }
        }
        Err(self.expected("a value such as `%name`"))
    }

    /// `%name` or `%name#1`, where a value is used.
    #[inline]
    pub(super) fn mention(&mut self) -> Parse<Mention> {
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
            self.map.values.push(span.clone().into());
        }
        while self.map.ops.len() < self.out.op_count() {
            self.map.ops.push(span.clone().into());
        }
    }

    #[inline(always)]
    pub(super) fn name_value(&mut self, value: ValueId, mention: Mention) {
        let span = mention.span();
        let base = self.out.table_mut().add_text(&self.text[span.start + 1..span.end]);
        self.out.set_name(value, Name { member: mention.member, ..Name::new(base) });
        // A value that has no place yet is the newest.
        match self.map.values.get_mut(shardwright_ir::index_of(value)) {
            Some(place) => *place = span.into(),
            None => self.map.values.push(span.into()),
        }
        debug_assert_eq!(self.map.values.len(), self.out.value_count());
    }

    /// Records that `op`, which is the newest, has its name at `span`, and names its results.
    /// Each of the `names` stands for a number of them.
    #[inline(always)]
    pub(super) fn place_and_name(
        &mut self,
        op: OpId,
        span: Range<usize>,
        names: &[(Mention, u32)],
    ) -> Parse {
        match *names {
            [(name, 1)] if self.map.ops.len() == shardwright_ir::index_of(op) => {
                self.map.ops.push(span.into());
                self.define(name, self.out.result(op))
            }
            _ => {
                self.place(span);
                self.define_results(op, names)
            }
        }
    }

    #[inline(never)]
    fn define_results(&mut self, op: OpId, names: &[(Mention, u32)]) -> Parse {
        let mut results = self.out.results(op);
        for &(name, count) in names {
            for (member, value) in (0..count).zip(&mut results) {
                self.define(name.with_member(member), value)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn define(&mut self, mention: Mention, value: ValueId) -> Parse {
        self.name_value(value, mention);
        let key = self.key(mention);
        if self.scope.region_start.is_some() {
            self.scope.defined.push(key);
        }
        let binding = Binding { value, state: State::Defined };
        match self.scope.values.insert(key, binding) {
            Some(earlier) => self.redefine(mention, value, earlier),
            None => Ok(()),
        }
    }

    #[cold]
    fn redefine(&mut self, mention: Mention, value: ValueId, earlier: Binding) -> Parse {
        let first_use = self.map.value(earlier.value);
        let is_visible = self.scope.region_start.is_none_or(|start| start <= first_use.start);
        let name = self.quoted(mention);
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
    #[inline(always)]
    pub(super) fn resolve(&mut self, mention: Mention, ty: TypeId) -> Parse<ValueId> {
        let key = self.key(mention);
        match self.scope.binding(&key) {
            Some(Binding { value, .. }) => self.check_type(mention, value, ty).map(|()| value),
            None => self.first_use(mention, key, ty),
        }
    }

    #[inline]
    fn check_type(&self, mention: Mention, value: ValueId, written: TypeId) -> Parse {
        if self.out.ty(value) == written {
            Ok(())
        } else {
            self.wrong_type(mention, value, written)
        }
    }

    #[cold]
    fn wrong_type(&self, mention: Mention, value: ValueId, written: TypeId) -> Parse {
        let [actual, written] =
            [self.out.ty(value), written].map(|ty| type_text(self.out.table(), ty));
        let message =
            format!("{} has type `{actual}`, but is used as `{written}`", self.quoted(mention));
        Err(SyntaxError::at(mention.span(), message))
    }

    #[inline(never)]
    fn first_use(&mut self, mention: Mention, key: ValueKey, ty: TypeId) -> Parse<ValueId> {
        if mention.member > 0
            && let first = self.key(mention.with_member(0))
            && let Some(first) = self.scope.binding(&first)
            && first.state == State::Defined
        {
            let message = format!(
                "{} has no result number {}",
                self.quoted(mention.with_member(0)),
                mention.member
            );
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
        self.scope.values.insert(key, Binding { value, state });
        Ok(value)
    }

    /// Deals with the values that never got a definition.
    pub(super) fn settle_early_uses(&mut self) -> Parse {
        for mention in std::mem::take(&mut self.scope.early_uses) {
            let key = self.key(mention);
            let binding = self.scope.binding(&key);
            let Some(Binding { value: stand_in, .. }) =
                binding.filter(|binding| binding.state != State::Defined)
            else {
                continue;
            };
            if self.map.value(stand_in).start != mention.at {
                continue;
            }
            if !self.scope.is_open {
                let message = format!("{} is not defined", self.quoted(mention));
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
