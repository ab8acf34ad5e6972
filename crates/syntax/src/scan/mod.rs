//! Cutting a file in pieces that can be parsed apart.
//!
//! The scan never fails: whatever it does not understand lands in a piece whose parse then does. It can
//! start at any piece, given the [`State`] there, so an edit is scanned only until the pieces meet the
//! old ones again.

mod body;
mod notable;
mod tokens;

pub use body::Cuts;
use body::Stop;
use tokens::{Cursor, Token};

use crate::chunk::Padded;

/// What a piece is. Spaces and comments belong to the piece before them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Definitions of aliases.
    Aliases,
    /// A module, up to its first op.
    ModuleHead,
    /// A module from its `}` on.
    ModuleTail,
    /// A function up to its first op, or all of a declaration.
    FunctionHead,
    /// Statements of a function.
    Segment,
    /// A function from its `}` on.
    FunctionTail,
    /// Ops of a module that are no functions, or nothing.
    Ops,
    /// `{-# .. #-}`.
    Section,
}

/// What the scan knows between two pieces. The default is that at the start of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// How many modules are open.
    modules: u32,
    /// Where in a function the next piece is.
    inside: Option<Kind>,
}

/// A piece of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// What it is.
    pub kind: Kind,
    /// Its bytes.
    pub range: std::ops::Range<usize>,
    /// The state at its start.
    pub state: State,
    /// Whether it may have blocks or per-device ops, for which its function must be read in one piece.
    pub needs_whole: bool,
}

/// The pieces of `text`, which starts in `state`.
pub fn pieces(text: &str, mut state: State, cuts: Cuts) -> impl Iterator<Item = Piece> {
    let (mut start, bytes) = (0, Padded::new(text.as_bytes()));
    std::iter::from_fn(move || {
        (start < text.len()).then_some(())?;
        let before = state;
        let (mut end, mut needs_whole) = (start, false);
        let kind = state
            .inside
            .unwrap_or_else(|| item_kind(Cursor::new(text, start), state).unwrap_or(Kind::Ops));
        if kind == Kind::Segment {
            let stop;
            (end, stop, needs_whole) = body::segment_end(&bytes, start, cuts);
            state.inside = match stop {
                Stop::Cut => Some(Kind::Segment),
                Stop::Closed => Some(Kind::FunctionTail),
                Stop::Unclosed => None,
            };
        } else {
            end = item_end(Cursor::new(text, end), kind, &mut state);
        }
        Some(Piece {
            kind,
            range: std::mem::replace(&mut start, end)..end,
            state: before,
            needs_whole,
        })
    })
}

/// The kind of the item that starts at `cursor`, unless it is one of [`Kind::Ops`] or none starts there.
fn item_kind(mut cursor: Cursor, state: State) -> Option<Kind> {
    let is_section = cursor.rest().starts_with(b"{-#");
    match cursor.next() {
        Token::Word("func.func") | Token::Text("func.func") => Some(Kind::FunctionHead),
        Token::Word("module" | "builtin.module") | Token::Text("builtin.module") => {
            Some(Kind::ModuleHead)
        }
        Token::Byte(b'}') if state.modules > 0 => Some(Kind::ModuleTail),
        Token::Named(b'#' | b'!') if state.modules == 0 && cursor.next() == Token::Byte(b'=') => {
            Some(Kind::Aliases)
        }
        _ => is_section.then_some(Kind::Section),
    }
}

/// Whether an op starts at `cursor`, as far as can be told after a type or an attribute.
fn starts_op(mut cursor: Cursor) -> bool {
    match cursor.next() {
        Token::Word(word) => word.contains('.'),
        Token::Text(_) => cursor.next() == Token::Byte(b'('),
        token => token == Token::Named(b'%'),
    }
}

fn item_end(mut cursor: Cursor, kind: Kind, state: &mut State) -> usize {
    let is_generic = matches!(cursor.peek(), Token::Text(_));
    match kind {
        Kind::FunctionHead | Kind::ModuleHead => {
            let has_body = skip_item(&mut cursor, kind, *state, is_generic);
            if has_body && cursor.peek() == Token::Named(b'^') {
                cursor.next();
                skip_group(&mut cursor, b'(');
                skip(&mut cursor, Token::Byte(b':'));
            }
            if has_body && kind == Kind::ModuleHead {
                state.modules = state.modules.saturating_add(1);
            } else if has_body {
                state.inside = Some(if cursor.peek() == Token::Byte(b'}') {
                    Kind::FunctionTail
                } else {
                    Kind::Segment
                });
            }
        }
        Kind::FunctionTail | Kind::ModuleTail => {
            cursor.next();
            if skip(&mut cursor, Token::Byte(b')')) {
                skip_group(&mut cursor, b'{');
                skip(&mut cursor, Token::Byte(b':'));
                skip_group(&mut cursor, b'(');
                skip(&mut cursor, Token::Arrow);
                skip_group(&mut cursor, b'(');
            }
            if skip(&mut cursor, Token::Word("loc")) {
                skip_group(&mut cursor, b'(');
            }
            state.modules -= u32::from(kind == Kind::ModuleTail);
            state.inside = None;
        }
        Kind::Section => {
            skip_group(&mut cursor, b'{');
            // It is copied as it is, so what follows must not be part of it.
            return cursor.last_end;
        }
        Kind::Aliases | Kind::Ops | Kind::Segment => {
            skip_item(&mut cursor, kind, *state, false);
        }
    }
    cursor.at
}

/// Goes to the next item, or past the `{` of a head's region. Returns whether it was the latter.
fn skip_item(cursor: &mut Cursor, kind: Kind, state: State, is_generic: bool) -> bool {
    let is_head = matches!(kind, Kind::FunctionHead | Kind::ModuleHead);
    let (mut brackets, mut braces) = (0usize, 0usize);
    let mut last = cursor.next();
    loop {
        match last {
            Token::End => return false,
            Token::Byte(b'(' | b'[' | b'<') => brackets += 1,
            Token::Byte(b')' | b']' | b'>') => brackets = brackets.saturating_sub(1),
            Token::Byte(b'{') => braces += 1,
            Token::Byte(b'}') => braces = braces.saturating_sub(1),
            _ => {}
        }
        // A function may have thousands of arguments.
        if brackets > 0 && !is_generic && !cursor.starts_line() {
            brackets = cursor.skip_nested(brackets);
        }
        // After a missing bracket, the next function is still found.
        if braces == 0 && (brackets == 0 || cursor.starts_line()) {
            let next = item_kind(*cursor, state)
                .filter(|&next| brackets == 0 || next == Kind::FunctionHead);
            let is_value = matches!(last, Token::Byte(b'=' | b':') | Token::Arrow);
            let ends = match next {
                Some(Kind::Aliases) => kind != Kind::Aliases,
                Some(_) => !is_value || cursor.starts_line(),
                None => brackets == 0 && kind != Kind::Ops && !is_value && starts_op(*cursor),
            };
            if ends {
                return false;
            }
        }
        let opens = if is_generic {
            brackets == 1 && last == Token::Byte(b'(')
        } else {
            brackets == 0 && last != Token::Word("attributes")
        };
        last = cursor.next();
        if is_head && opens && braces == 0 && last == Token::Byte(b'{') {
            return true;
        }
    }
}

fn skip(cursor: &mut Cursor, token: Token) -> bool {
    let is_next = cursor.peek() == token;
    if is_next {
        cursor.next();
    }
    is_next
}

/// Goes past the bracket `open` and all up to its partner, if that bracket is next.
fn skip_group(cursor: &mut Cursor, open: u8) {
    let close = if open == b'(' { b')' } else { b'}' };
    let mut depth = usize::from(skip(cursor, Token::Byte(open)));
    while depth > 0
        && !(cursor.starts_line()
            && item_kind(*cursor, State::default()) == Some(Kind::FunctionHead))
    {
        match cursor.next() {
            Token::Byte(byte) if byte == open => depth += 1,
            Token::Byte(byte) if byte == close => depth -= 1,
            Token::End => return,
            _ => {}
        }
    }
}
