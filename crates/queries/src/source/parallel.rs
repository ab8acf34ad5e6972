//! Scanning a long text of many functions on several threads.
//!
//! They are not those of the pool, so that opening a file never waits for the questions about another.

use std::thread::Builder;

use memchr::memmem;
use shardwright_syntax::scan::{self, Kind, Piece, State};

/// A thread is not worth waking for fewer bytes, and no further is searched for where it can start.
const LEAST_SHARE: usize = 128 << 10;

/// The pieces of a whole text. Each thread but the first starts at a function, and guesses that the state
/// there is that at the first function. Its pieces count only if the thread before it agrees.
pub(super) fn pieces(text: &str, segment_size: usize, threads: usize) -> Vec<Piece> {
    let from = |start: usize, state: State| {
        let moved =
            move |it: Piece| Piece { range: start + it.range.start..start + it.range.end, ..it };
        scan::pieces(&text[start..], state, segment_size).map(moved)
    };
    let threads = threads.min(text.len() / LEAST_SHARE);
    let function_after =
        |at: usize| Some(at + memmem::find(&text.as_bytes()[at..at + LEAST_SHARE], b"func.func ")?);
    let later =
        Vec::from_iter((1..threads).filter_map(|it| function_after(text.len() / threads * it)));
    let guess = || from(0, State::default()).find(|piece| piece.kind == Kind::FunctionHead);
    let Some(guess) = later.first().and_then(|_| guess()).map(|piece| piece.state) else {
        return from(0, State::default()).collect();
    };
    let starts =
        [(0, State::default())].into_iter().chain(later.iter().map(|&start| (start, guess)));
    let shares = Vec::from_iter(starts.zip(later.iter().copied().chain([text.len()])));
    // Each share has the first piece after it too.
    let scan = |&((start, state), end): &((usize, State), usize)| {
        let (mut rest, mut own) = (from(start, state).peekable(), Vec::new());
        own.extend(std::iter::from_fn(|| rest.next_if(|piece| piece.range.start < end)));
        (own, rest.next())
    };
    let scanned = std::thread::scope(|scope| {
        let start = |share| Builder::new().spawn_scoped(scope, move || scan(share)).ok();
        let others = Vec::from_iter(shares[1..].iter().map_while(start));
        let first = scan(&shares[0]);
        Vec::from_iter([first].into_iter().chain(others.into_iter().map_while(|it| it.join().ok())))
    });
    let (mut all, mut next) = (Vec::new(), None);
    for (own, after) in scanned {
        if !all.is_empty() && own.first() != next.as_ref() {
            break;
        }
        all.extend(own);
        next = after;
    }
    all.extend(next.into_iter().flat_map(|piece| from(piece.range.start, piece.state)));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_guess_changes_nothing() {
        let functions = |bytes: usize| "func.func @f() {\n  return\n}\n".repeat(bytes / 28);
        let (plain, hidden) =
            (functions(2 * LEAST_SHARE), "// func.func @g() {\n".repeat(LEAST_SHARE / 10));
        for text in [
            plain.repeat(2),
            format!("{plain}module {{\n{plain}}}\n"),
            format!("{}{hidden}{plain}", functions(100)),
            format!("{plain}{hidden}"),
        ] {
            let expected = Vec::from_iter(scan::pieces(&text, State::default(), 8));
            assert!(pieces(&text, 8, 3) == expected);
        }
    }
}
