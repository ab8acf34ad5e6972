//! From layouts to the text of a plan, with few selectors.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use shardwright_sharding::Machine;
use toml::de::{DeTable, DeValue};
use toml_writer::{ToTomlKey, ToTomlValue};

use super::select::glob;
use super::{Plan, SplitAxes};

/// How many of the next indices are tried as the second of a range.
const MOST_STEPS: usize = 32;
/// A list of selectors that is longer than this gets a line for each.
const LINE: usize = 88;

/// A grid and layouts, which are to become a plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Draft {
    /// The name and the size of each axis.
    pub axes: Vec<(String, i64)>,
    /// By the numbers of arguments.
    pub arguments: BTreeMap<usize, SplitAxes>,
    /// By the numbers of results.
    pub results: BTreeMap<usize, SplitAxes>,
    /// By the number of a product among those that read an argument, and that of the argument.
    pub products: BTreeMap<(usize, usize), SplitAxes>,
}

/// What the text of a plan has beside a [`Draft`].
#[derive(Clone, Copy)]
pub struct Preamble<'a> {
    /// A plan whose keys and entries are kept, and go first.
    pub base: Option<&'a Plan>,
    /// The machine that it is for.
    pub machine: &'a Machine,
    /// The cap on memory.
    pub memory: u64,
    /// The names of each argument, and of each result. Without any, values are selected by index.
    pub names: [&'a [Vec<&'a str>]; 2],
}

impl Draft {
    /// Its text.
    pub fn text(&self, preamble: &Preamble) -> String {
        let base = preamble.base.and_then(|base| DeTable::parse(base.source.lines.text()).ok());
        let base = base.map(|it| it.into_inner()).unwrap_or_default();
        let mut text = "version = 1\n".to_owned();
        let own = ["version", "names", "machine", "memory", "grid", "shard"];
        write_keys(&mut text, &base, &own);
        if let Some(path) = preamble.base.and_then(Plan::names_file) {
            _ = writeln!(text, "names = {}", path.to_toml_value());
        }
        let (machine, memory) = (preamble.machine.to_toml(), exact_size(preamble.memory));
        let axes = list(self.axes.iter().map(|axis| axis.0.to_toml_value()));
        let shape = list(self.axes.iter().map(|axis| axis.1.to_string()));
        _ = writeln!(
            text,
            "machine = {machine}\nmemory = {memory}\n\n[grid]\naxes = {axes}\nshape = {shape}"
        );
        let entries = base.get("shard").and_then(|it| it.get_ref().as_array());
        for entry in entries.into_iter().flatten().filter_map(|it| it.get_ref().as_table()) {
            text += "\n[[shard]]\n";
            write_keys(&mut text, entry, &[]);
        }
        let [arguments, results] = preamble.names;
        self.write_entries(&mut text, ("arguments", 0), self.arguments.iter(), arguments);
        self.write_entries(&mut text, ("results", 0), self.results.iter(), results);
        for nth in BTreeSet::from_iter(self.products.keys().map(|key| key.0)) {
            let products =
                self.products.range((nth, 0)..(nth + 1, 0)).map(|(key, it)| (&key.1, it));
            self.write_entries(&mut text, ("product_of", nth), products, arguments);
        }
        text
    }

    /// Writes an entry for each distinct split.
    fn write_entries<'a>(
        &self,
        text: &mut String,
        (key, nth): (&str, usize),
        splits: impl Iterator<Item = (&'a usize, &'a SplitAxes)>,
        names: &[Vec<&str>],
    ) {
        let mut entries = IndexMap::<&[Box<[i64]>], BTreeSet<usize>, FxBuildHasher>::default();
        for (&index, split) in splits {
            let is_whole = split.iter().all(|axes| axes.is_empty());
            entries.entry(if is_whole { &[] } else { split }).or_default().insert(index);
        }
        for (split, indices) in entries {
            let selectors = match &selectors(&indices, names)[..] {
                [only] => only.clone(),
                all if list(all.iter().cloned()).len() <= LINE => list(all.iter().cloned()),
                all => format!("[\n  {},\n]", all.join(",\n  ")),
            };
            _ = writeln!(text, "\n[[shard]]\n{key} = {selectors}");
            if nth > 0 {
                _ = writeln!(text, "nth = {nth}");
            }
            let name = |&axis: &i64| self.axes[axis as usize].0.to_toml_value();
            _ = writeln!(
                text,
                "split = {}",
                list(split.iter().map(|it| list(it.iter().map(name))))
            );
        }
    }
}

/// Selectors that match exactly `indices`: patterns where values have names, and else ranges.
fn selectors(indices: &BTreeSet<usize>, names: &[Vec<&str>]) -> Vec<String> {
    let (mut left, mut selectors) = (indices.clone(), Vec::new());
    while let Some(&first) = left.first() {
        let (range, covered) = longest_range(first, &left);
        let name = names.get(first).and_then(|names| names.first()).filter(|name| is_telling(name));
        let mut best: Option<(String, Vec<usize>)> = None;
        for pattern in name.into_iter().flat_map(|name| patterns(name)) {
            let matched =
                matched(&pattern, names).filter(|all| all.iter().all(|it| indices.contains(it)));
            let new = Vec::from_iter(matched.into_iter().flatten().filter(|it| left.contains(it)));
            if new.contains(&first) && best.as_ref().is_none_or(|best| new.len() > best.1.len()) {
                best = Some((pattern.to_toml_value(), new));
            }
        }
        // A name says more than an index, unless it takes one for each of many layers.
        let named = best.filter(|best| best.1.len() > 1 || covered.len() < 8);
        let (selector, covered) = named.unwrap_or((range, covered));
        covered.iter().for_each(|index| _ = left.remove(index));
        selectors.push(selector);
    }
    selectors
}

/// The selector for the most of `left` that lie evenly spaced from `first` on, and those.
fn longest_range(first: usize, left: &BTreeSet<usize>) -> (String, Vec<usize>) {
    let length = |step: &usize| (first..).step_by(*step).take_while(|it| left.contains(it)).count();
    let steps = left.iter().skip(1).take(MOST_STEPS).map(|next| next - first);
    let longest = steps.min_by_key(|step| std::cmp::Reverse(length(step)));
    let Some(step) = longest.filter(|step| length(step) > 2) else {
        return (first.to_string(), vec![first]);
    };
    let stop = first + step * (length(&step) - 1) + 1;
    let stride = if step == 1 { String::new() } else { format!(", step = {step}") };
    (format!("{{ start = {first}, stop = {stop}{stride} }}"), (first..stop).step_by(step).collect())
}

/// Whether `name` is more than a number, as `arg3` is not.
fn is_telling(name: &str) -> bool {
    name.len() < 256
        && name.trim_start_matches("arg").chars().any(|it| !it.is_ascii_digit() && it != '#')
}

/// Patterns that match `name`, from the narrowest: itself, with any first number, with any numbers, and
/// with anything before each of its parts.
fn patterns(name: &str) -> Vec<String> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let runs = Vec::from_iter(runs.map(String::from_utf8_lossy));
    let escaped = |text: &str| {
        let is_special = |letter: &char| "*?[]{}\\".contains(*letter);
        String::from_iter(
            text.chars()
                .flat_map(|it| Some(it).filter(is_special).map(|_| '\\').into_iter().chain([it])),
        )
    };
    let with_wildcards = |mut count: usize| {
        String::from_iter(runs.iter().map(|run| {
            match run.starts_with(|it: char| it.is_ascii_digit()) {
                true if count > 0 => {
                    count -= 1;
                    "*".to_owned()
                }
                _ => escaped(run),
            }
        }))
    };
    let tails = name.match_indices(['.', '[', '/']).map(|(at, _)| &name[at..]);
    let tails = tails.filter(|tail| tail.contains(char::is_alphabetic)).take(8);
    let mut patterns = vec![name.to_owned(), with_wildcards(1), with_wildcards(usize::MAX)];
    patterns.extend(tails.map(|tail| format!("*{}", escaped(tail))));
    patterns.dedup();
    patterns
}

/// The values that a pattern selects.
fn matched(pattern: &str, names: &[Vec<&str>]) -> Option<Vec<usize>> {
    let globs = globset::GlobSet::new(glob(pattern).ok()).ok()?;
    let matches = |name: &&str| *name == pattern || globs.is_match(name);
    Some((0..names.len()).filter(|&index| names[index].iter().any(matches)).collect())
}

/// `bytes` in the largest unit that divides it.
fn exact_size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|unit| bytes.trailing_zeros() >= unit.0) {
        Some((shift, unit)) => format!("\"{}{unit}\"", bytes >> shift),
        None => bytes.min(i64::MAX as u64).to_string(),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// Each key of `table` with its value, in the order of its text.
fn pairs(table: &DeTable, except: &[&str]) -> Vec<String> {
    let mut pairs = Vec::from_iter(table.iter().filter(|it| !except.contains(&&**it.0.get_ref())));
    pairs.sort_by_key(|pair| pair.0.span().start);
    let pair = |(key, value): (&str, _)| format!("{} = {}", key.to_toml_key(), value_text(value));
    pairs.into_iter().map(|(key, value)| pair((key.get_ref(), value.get_ref()))).collect()
}

fn write_keys(text: &mut String, table: &DeTable, except: &[&str]) {
    pairs(table, except).into_iter().for_each(|pair| _ = writeln!(text, "{pair}"));
}

fn value_text(value: &DeValue) -> String {
    match value {
        DeValue::String(text) => text.to_toml_value(),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(moment) => moment.to_string(),
        DeValue::Array(items) => list(items.iter().map(|item| value_text(item.get_ref()))),
        DeValue::Table(table) => format!("{{ {} }}", pairs(table, &[]).join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(indices: &[usize], names: &[&str]) -> String {
        let names = Vec::from_iter(names.iter().map(|&name| vec![name]));
        selectors(&indices.iter().copied().collect(), &names).join(" ")
    }

    #[test]
    fn repeated_layers_without_names_become_ranges() {
        let expected = "0 { start = 9, stop = 25, step = 5 } { start = 11, stop = 22, step = 5 }";
        assert_eq!(select(&[0, 9, 11, 14, 16, 19, 21, 24], &[]), expected);
    }

    #[test]
    fn a_pattern_matches_no_value_of_another_entry() {
        let names =
            ["x", "l.0.w1", "l.0.w2", "l.1.w1", "l.1.w2", "m['a'][0]['k']", "v['a'][1]['k']"];
        assert_eq!(select(&[0, 1, 3], &names), r#""x" "l.*.w1""#);
        assert_eq!(select(&[1, 2, 3], &names), r#""l.*.w1" "l.0.w2""#);
        assert_eq!(select(&[5, 6], &names), r"'''*\['k'\]'''");
    }
}
