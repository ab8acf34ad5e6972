//! Setting the inputs after a scan. A setter does not compare, so only what differs is set.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use salsa::Setter;
use shardwright_ir::SharedText;
use shardwright_syntax::scan::{self, Kind};

use super::{Entry, Source};
use crate::database::Items;
use crate::{Function, Piece, Scope};

impl Source {
    /// Puts `pieces` of `text`, which starts at the offset `start`, in the place of the entries `replaced`.
    pub(super) fn splice(
        &mut self,
        replaced: Range<usize>,
        start: usize,
        text: &SharedText,
        pieces: Vec<scan::Piece>,
    ) {
        let mut index = std::mem::take(&mut self.index);
        let entries = &mut Arc::make_mut(&mut index).entries;
        let old = &entries[replaced.clone()];
        // The pieces of a first text share it. Those of an edit would each keep a whole text alive.
        let part = if entries.is_empty() { SharedText::view } else { SharedText::part };
        let partners = partners(old, text, &pieces);
        let mut is_kept = vec![false; old.len()];
        partners.iter().flatten().for_each(|&partner| is_kept[partner] = true);
        let mut keeps_structure = old.len() == pieces.len();
        for (entry, _) in old.iter().zip(is_kept).filter(|entry| !entry.1) {
            self.release(entry);
        }

        let (mut new, mut function) = (Vec::with_capacity(pieces.len()), None);
        for (number, (piece, partner)) in pieces.into_iter().zip(partners).enumerate() {
            let mut entry = partner.map_or_else(
                || self.fresh_entry(piece.kind, part(text, piece.range.clone()), function),
                |partner| old[partner].clone(),
            );
            function = entry.function.or(function);
            let differs = partner.is_some() && *entry.text != text[piece.range.clone()];
            if differs {
                entry.text = text.part(piece.range.clone());
                entry.piece.set_text(&mut self.db).to(entry.text.clone());
            }
            if (differs || partner.is_none())
                && !matches!(piece.kind, Kind::Segment | Kind::FunctionHead | Kind::FunctionTail)
            {
                self.cache.clear();
            }
            keeps_structure &= partner == Some(number)
                && entry.needs_whole == piece.needs_whole
                && entry.state == piece.state;
            new.push(Entry {
                start: start + piece.range.start,
                state: piece.state,
                needs_whole: piece.needs_whole,
                ..entry
            });
        }
        let changed = replaced.start..replaced.start + new.len();
        entries.splice(replaced, new);
        let mut offset = start;
        for entry in &mut entries[changed.start..] {
            (entry.start, offset) = (offset, offset + entry.text.len());
        }

        let in_function = |entry: &Entry| matches!(entry.kind, Kind::Segment | Kind::FunctionTail);
        let first = entries
            .iter()
            .take(changed.start + 1)
            .rposition(|entry| !in_function(entry))
            .unwrap_or(0);
        for head in first..changed.end {
            if entries[head].function.is_some() {
                let rest =
                    entries[head + 1..].iter().take_while(|entry| in_function(entry)).count();
                self.group(&mut entries[head..=head + rest]);
            }
        }
        if !keeps_structure {
            self.list_items(entries);
        }
        self.index = index;
    }

    /// `function` is that of the last head, which spares a new segment a change of its own.
    fn fresh_entry(&mut self, kind: Kind, text: SharedText, function: Option<Function>) -> Entry {
        let piece =
            self.fresh_piece(kind, text.clone(), function.filter(|_| kind == Kind::Segment));
        let function = (kind == Kind::FunctionHead).then(|| {
            self.spare_functions.pop().unwrap_or_else(|| {
                Function::new(&self.db, piece, Vec::new(), None, Scope::default())
            })
        });
        Entry {
            kind,
            piece,
            function,
            joined: None,
            text,
            start: 0,
            state: scan::State::default(),
            needs_whole: false,
        }
    }

    fn fresh_piece(&mut self, kind: Kind, text: SharedText, function: Option<Function>) -> Piece {
        let Some(spare) = self.spare_pieces.get_mut(&kind).and_then(Vec::pop) else {
            return Piece::new(&self.db, text, function);
        };
        spare.set_text(&mut self.db).to(text);
        spare
    }

    fn release(&mut self, entry: &Entry) {
        self.release_piece(entry.piece, entry.kind);
        if let Some(joined) = entry.joined {
            self.release_piece(joined, Kind::Segment);
        }
        if let Some(function) = entry.function {
            self.cache.forget(function);
            self.spare_functions.push(function);
        }
    }

    fn release_piece(&mut self, piece: Piece, kind: Kind) {
        piece.set_text(&mut self.db).to(SharedText::default());
        self.spare_pieces.entry(kind).or_default().push(piece);
    }

    /// Tells a function its pieces, which are `entries`, and them their function.
    fn group(&mut self, entries: &mut [Entry]) {
        let Some((head, rest)) = entries.split_first_mut() else { return };
        let Some(function) = head.function else { return };
        self.cache.forget(function);
        let parts = || rest.iter().filter(|entry| entry.kind == Kind::Segment);
        let mut segments: Vec<Piece> = parts().map(|entry| entry.piece).collect();
        if segments.len() > 1 && parts().any(|entry| entry.needs_whole) {
            let text = SharedText::from(parts().map(|entry| &*entry.text).collect::<String>());
            let joined =
                head.joined.unwrap_or_else(|| self.fresh_piece(Kind::Segment, text.clone(), None));
            if *joined.text(&self.db) != text {
                joined.set_text(&mut self.db).to(text);
            }
            (head.joined, segments) = (Some(joined), vec![joined]);
        } else if let Some(joined) = head.joined.take() {
            self.release_piece(joined, Kind::Segment);
        }
        let db = &mut self.db;
        for segment in &segments {
            if segment.function(db) != Some(function) {
                segment.set_function(db).to(Some(function));
            }
        }
        let tail =
            rest.last().filter(|entry| entry.kind == Kind::FunctionTail).map(|entry| entry.piece);
        if function.head(db) != head.piece {
            function.set_head(db).to(head.piece);
        }
        if function.tail(db) != tail {
            function.set_tail(db).to(tail);
        }
        if *function.segments(db) != segments {
            function.set_segments(db).to(segments);
        }
    }

    /// Tells the module its items, and each function which module it is in.
    fn list_items(&mut self, entries: &[Entry]) {
        // With one module there is one scope, even if a stray brace closes it early.
        let has_scopes =
            entries.iter().filter(|entry| entry.kind == Kind::ModuleHead).nth(1).is_some();
        let (mut aliases, mut items, mut open, mut modules) =
            (Vec::new(), Items::default(), Vec::new(), 0);
        let (mut functions, mut explicit) = (Vec::new(), Vec::new());
        for entry in entries {
            let scope = Scope {
                number: open.last().copied().filter(|_| has_scopes).unwrap_or(0),
                depth: open.len(),
            };
            match entry.kind {
                Kind::Aliases => aliases.push(entry.piece),
                Kind::Ops => items.push((scope.number, entry.piece)),
                Kind::ModuleHead => {
                    modules += 1;
                    open.push(modules);
                }
                Kind::ModuleTail => drop(open.pop()),
                Kind::Segment if entry.needs_whole && explicit.last() != functions.last() => {
                    explicit.extend(functions.last())
                }
                _ => {}
            }
            if let Some(function) = entry.function {
                functions.push(function);
                if function.scope(&self.db) != scope {
                    function.set_scope(&mut self.db).to(scope);
                    self.cache.forget(function);
                }
            }
        }
        if *self.module.aliases(&self.db) != aliases {
            self.set_module(|module, db| _ = module.set_aliases(db).to(aliases));
        }
        if *self.module.items(&self.db) != items {
            self.set_module(|module, db| _ = module.set_items(db).to(items));
        }
        if *self.module.functions(&self.db) != functions {
            self.module.set_functions(&mut self.db).to(functions);
        }
        if *self.module.explicit(&self.db) != explicit {
            self.module.set_explicit(&mut self.db).to(explicit);
        }
    }
}

/// For each new piece, the old entry whose inputs it takes over: one with the same text, or else the
/// next one of its kind that is left, so that a changed comment leaves the parsed ops equal.
fn partners(old: &[Entry], text: &str, pieces: &[scan::Piece]) -> Vec<Option<usize>> {
    if old.is_empty() {
        return vec![None; pieces.len()];
    }
    let mut by_text = FxHashMap::<(Kind, &str), Vec<usize>>::default();
    old.iter().enumerate().rev().for_each(|(number, entry)| {
        by_text.entry((entry.kind, &entry.text)).or_default().push(number)
    });
    let mut partners: Vec<Option<usize>> = pieces
        .iter()
        .map(|piece| by_text.get_mut(&(piece.kind, &text[piece.range.clone()]))?.pop())
        .collect();
    let mut by_kind = FxHashMap::<Kind, Vec<usize>>::default();
    by_text.into_iter().for_each(|((kind, _), left)| by_kind.entry(kind).or_default().extend(left));
    by_kind.values_mut().for_each(|left| left.sort_unstable_by(|a, b| b.cmp(a)));
    for (partner, piece) in partners.iter_mut().zip(pieces).filter(|entry| entry.0.is_none()) {
        *partner = by_kind.get_mut(&piece.kind).and_then(Vec::pop);
    }
    partners
}
