//! Which arguments or results each entry selects.

use std::ops::Range;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::FxHashMap;

use super::nearest::nearest;
use super::{MOST_ERRORS, Note, count, error, warning};

/// Patterns with a `*` on one side. Each of them costs time for every name.
const MOST_WILDCARDS: usize = 1024;
const FEWER_PATTERNS: &str = "let each `*` stand for more, or write names out in full";

/// The value of `arguments` or `results`, or one item of it.
#[derive(Debug)]
pub(super) struct Selector {
    /// The number of its entry.
    pub(super) entry: usize,
    pub(super) choice: Choice,
    pub(super) span: Range<usize>,
}

#[derive(Debug)]
pub(super) enum Choice {
    /// A glob. It also matches its own text, so that a name such as `params[0]` needs no escapes.
    Name(Box<str>),
    /// A negative one counts from the end.
    Index(i64),
    Range(Stride),
}

/// A range of indices, as a slice in Python.
#[derive(Debug)]
pub(super) struct Stride {
    pub(super) start: i64,
    pub(super) stop: i64,
    pub(super) step: usize,
}

/// The selectors of one side, in the order of the plan. A name is matched against all at once.
#[derive(Debug, Default)]
pub(super) struct Selectors {
    all: Vec<Selector>,
    by_text: FxHashMap<Box<str>, Vec<usize>>,
    globs: GlobSet,
    /// The selector of each of `globs`.
    owners: Vec<usize>,
}

impl Selectors {
    pub(super) fn new(all: Vec<Selector>) -> Result<Selectors, Note> {
        let has_wildcard =
            |it: &&Selector| matches!(&it.choice, Choice::Name(pattern) if pattern.contains('*'));
        if let Some(extra) = all.iter().filter(has_wildcard).nth(MOST_WILDCARDS) {
            let message = format!("a plan has at most {MOST_WILDCARDS} patterns with a `*`");
            return Err(error(&extra.span, message).with_help(FEWER_PATTERNS));
        }
        let (mut selectors, mut globs) = (Selectors::default(), GlobSetBuilder::new());
        for (number, selector) in all.iter().enumerate() {
            let Choice::Name(pattern) = &selector.choice else { continue };
            selectors.by_text.entry(pattern.clone()).or_default().push(number);
            if let Ok(glob) = glob(pattern) {
                globs.add(glob);
                selectors.owners.push(number);
            }
        }
        let globs = globs.build().map_err(|_| {
            Note::error(None, "the plan has too many patterns to match at once")
                .with_help(FEWER_PATTERNS)
        })?;
        Ok(Selectors { all, globs, ..selectors })
    }

    /// The first that selects by index.
    pub(super) fn first_numbered(&self) -> Option<&Selector> {
        self.all.iter().find(|selector| !matches!(selector.choice, Choice::Name(_)))
    }

    pub(super) fn has_names(&self) -> bool {
        !self.by_text.is_empty()
    }

    /// The first selector that matches each of the values with these `names`. A selector that matches
    /// none is an error, and one that always comes too late is a warning.
    pub(super) fn select(
        &self,
        noun: &str,
        names: &[Vec<&str>],
        notes: &mut Vec<Note>,
    ) -> Vec<Option<&Selector>> {
        let mut winners: Vec<Option<usize>> = vec![None; names.len()];
        let mut first_matches: Vec<Option<usize>> = vec![None; self.all.len()];
        let mut record = |selector: usize, index: usize| {
            first_matches[selector].get_or_insert(index);
            winners[index] = Some(winners[index].map_or(selector, |other| other.min(selector)));
        };
        for (number, selector) in self.all.iter().enumerate() {
            selector.choice.indices(names.len()).for_each(|index| record(number, index));
        }
        for (index, names) in names.iter().enumerate() {
            names.iter().flat_map(|name| self.matching(name)).for_each(|one| record(one, index));
        }

        let mut is_used = vec![false; self.all.len()];
        winners.iter().flatten().for_each(|&winner| is_used[winner] = true);
        let unused = |wanted_match: bool| {
            let all = self.all.iter().zip(&first_matches).zip(&is_used);
            all.filter(move |((_, first), used)| !**used && first.is_some() == wanted_match)
                .map(|((selector, _), _)| selector)
                .take(MOST_ERRORS)
        };
        notes.extend(unused(false).map(|selector| selector.mismatch(noun, names)));
        notes.extend(unused(true).map(|selector| {
            warning(&selector.span, format!("every {noun} that this matches is taken"))
                .with_help("the first match wins, so put the narrower entry first")
        }));
        winners.into_iter().map(|winner| Some(&self.all[winner?])).collect()
    }

    fn matching(&self, name: &str) -> impl Iterator<Item = usize> {
        let globs = self.globs.matches(name).into_iter().map(|glob| self.owners[glob]);
        globs.chain(self.by_text.get(name).into_iter().flatten().copied())
    }
}

impl Selector {
    /// The error for a selector that matches nothing.
    fn mismatch(&self, noun: &str, names: &[Vec<&str>]) -> Note {
        let total = format!("the function has {}, counted from 0", count(names.len(), noun));
        let pattern = match &self.choice {
            Choice::Name(pattern) => pattern,
            Choice::Index(index) => {
                return error(&self.span, format!("there is no {noun} {index}")).with_help(total);
            }
            Choice::Range(_) => {
                return error(&self.span, format!("this range holds no {noun}")).with_help(total);
            }
        };
        let is_numbered = |name: &&str| name.trim_start_matches("arg").parse::<u32>().is_ok();
        let all = || names.iter().flatten().copied().filter(|name| !name.starts_with('%'));
        let help = match (glob(pattern), nearest(pattern, all())) {
            (Err(problem), _) => format!("it is no valid pattern either: {}", problem.kind()),
            _ if noun != "value"
                && pattern.chars().all(|it| it.is_ascii_digit() || "-:.".contains(it)) =>
            {
                "write an index as `2`, and a range as `{ start = 2, stop = 20, step = 9 }`".into()
            }
            (_, None) => total,
            (_, Some(name)) if noun == "argument" && all().all(|name| is_numbered(&name)) => {
                format!("the nearest name is `{name}`; for better ones, add `names = \"FILE\"`")
            }
            (_, Some(name)) => format!("the nearest name is `{name}`"),
        };
        error(&self.span, format!("no {noun} matches `{pattern}`")).with_help(help)
    }
}

impl Choice {
    /// Those of `len` indices that it selects by position.
    fn indices(&self, len: usize) -> impl Iterator<Item = usize> {
        let position = |index: i64| if index < 0 { index + len as i64 } else { index };
        let (start, stop, step) = match *self {
            Choice::Name(_) => (0, 0, 1),
            Choice::Index(index) => (position(index), position(index).saturating_add(1), 1),
            Choice::Range(Stride { start, stop, step }) => (position(start), position(stop), step),
        };
        let [start, stop] = [start, stop].map(|index| index.clamp(0, len as i64) as usize);
        (start..stop).step_by(step)
    }
}

pub(super) fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(pattern).backslash_escape(true).empty_alternates(true).build()
}
