//! From the text of a plan to a [`Document`].

use std::ops::Range;

use shardwright_ir::limits;
use toml::de::{DeTable, DeValue};

use super::select::{Choice, Selector, Selectors, Stride};
use super::values::{Table, Value, array, integer, string, suggestion, unexpected};
use super::{At, Document, MOST_ERRORS, Note, SplitAxes, error, shape_problem};

const VERSION: i64 = 1;
/// Bytes of a pattern, which bounds how deeply its braces nest.
const LONGEST_PATTERN: usize = 1024;

/// A mistake outside the entries ends the reading. Each entry may have one of its own.
pub(super) fn document(text: &str) -> Result<Document, Vec<Note>> {
    let root = DeTable::parse(text).map_err(|problem| {
        let message = format!("the plan is not valid TOML: {}", problem.message());
        vec![Note::error(problem.span(), message)]
    })?;
    let (mut document, entries) = frame(root.get_ref()).map_err(|note| vec![note])?;
    let (mut arguments, mut results, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for value in entries {
        match entry(value, document.splits.len(), &document.axes) {
            Ok(entry) => {
                arguments.extend(entry.arguments);
                results.extend(entry.results);
                document.splits.push(entry.split);
            }
            Err(note) if errors.len() < MOST_ERRORS => errors.push(note),
            Err(_) => break,
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    document.arguments = Selectors::new(arguments).map_err(|note| vec![note])?;
    document.results = Selectors::new(results).map_err(|note| vec![note])?;
    Ok(document)
}

/// The document without its entries, and those.
fn frame<'a>(root: &'a DeTable<'a>) -> Result<(Document, Vec<Value<'a>>), Note> {
    // Another version may have other keys.
    if let Some(version) = root.get("version")
        && integer(version)? != VERSION
    {
        return Err(error(&version.span(), "this version of the plan format is not supported")
            .with_help(format!("this release reads version {VERSION}")));
    }
    let keys = ["version", "function", "names", "unmatched", "machine", "grid", "shard"];
    let root = Table::new(root, 0..0, "a plan", &keys)?;
    root.require("version", "version = 1")?;
    let grid = root.require("grid", "grid = { axes = [\"data\"], shape = [8] }")?;
    let grid = Table::of(grid, "the grid", &["axes", "shape"])?;
    let axes = axes(grid.require("axes", "axes = [\"data\", \"model\"]")?)?;
    let optional = |key, expected| root.get(key).map(|value| string(value, expected)).transpose();
    let document = Document {
        function: optional("function", "the name of a function")?,
        names_file: optional("names", "the path of a file")?,
        machine: root.get("machine").map(super::machine::wanted).transpose()?,
        replicates_rest: optional("unmatched", "\"propagate\" or \"replicate\"")?
            .map_or(Ok(None), replicates_rest)?,
        shape: shape(grid.require("shape", "shape = [2, 4]")?, &axes)?,
        axes,
        splits: Vec::new(),
        arguments: Selectors::default(),
        results: Selectors::default(),
    };
    let entries =
        root.get("shard").map(|value| array(value, "entries that start with `[[shard]]`"));
    Ok((document, entries.transpose()?.into_iter().flatten().collect()))
}

fn replicates_rest(policy: At<String>) -> Result<Option<Range<usize>>, Note> {
    match &*policy.value {
        "propagate" => Ok(None),
        "replicate" => Ok(Some(policy.span)),
        other => Err(error(&policy.span, format!("`unmatched` cannot be `{other}`"))
            .with_help(suggestion(other, "choices", ["propagate", "replicate"].into_iter()))),
    }
}

fn axes(value: Value) -> Result<Vec<String>, Note> {
    let items = array(value, "a list of names")?;
    if !(1..=limits::GRID_RANK).contains(&items.len()) {
        let (most, found) = (limits::GRID_RANK, items.len());
        return Err(error(&value.span(), format!("a grid has 1 to {most} axes, not {found}")));
    }
    let mut axes = Vec::new();
    for item in items {
        let At { value: name, span } = string(item, "the name of an axis")?;
        if name.is_empty() || name.contains(char::is_control) {
            return Err(error(&span, "the name of an axis must be one line of text"));
        }
        if axes.contains(&name) {
            return Err(error(&span, format!("the grid has two axes called `{name}`")));
        }
        axes.push(name);
    }
    Ok(axes)
}

fn shape(value: Value, axes: &[String]) -> Result<At<Vec<i64>>, Note> {
    let sizes = array(value, "a list of sizes such as `[2, 4]`")?;
    let sizes = sizes.iter().map(integer).collect::<Result<Vec<_>, _>>()?;
    match shape_problem(&sizes, axes) {
        Some(problem) => Err(error(&value.span(), format!("the shape {problem}"))),
        None => Ok(At { value: sizes, span: value.span() }),
    }
}

struct Entry {
    arguments: Vec<Selector>,
    results: Vec<Selector>,
    split: At<SplitAxes>,
}

fn entry(value: Value, number: usize, axes: &[String]) -> Result<Entry, Note> {
    let table = Table::of(value, "an entry", &["arguments", "results", "split"])?;
    let side = |key| table.get(key).map_or(Ok(Vec::new()), |value| selectors(value, number));
    let (arguments, results) = (side("arguments")?, side("results")?);
    if arguments.is_empty() && results.is_empty() {
        return Err(error(&table.span, "this entry selects nothing")
            .with_help("add `arguments` or `results`, as in `arguments = \"*.weight\"`"));
    }
    let example = format!("split = [[{:?}], []]", axes[0]);
    Ok(Entry { arguments, results, split: split(table.require("split", &example)?, axes)? })
}

fn selectors(value: Value, entry: usize) -> Result<Vec<Selector>, Note> {
    let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items);
    items
        .iter()
        .map(|item| Ok(Selector { entry, choice: choice(item)?, span: item.span() }))
        .collect()
}

fn choice(value: Value) -> Result<Choice, Note> {
    match value.get_ref() {
        DeValue::String(pattern) if pattern.len() > LONGEST_PATTERN => {
            Err(error(&value.span(), format!("a pattern has at most {LONGEST_PATTERN} bytes")))
        }
        DeValue::String(pattern) => Ok(Choice::Name((**pattern).into())),
        DeValue::Integer(_) => integer(value).map(Choice::Index),
        DeValue::Table(_) => {
            let range = Table::of(value, "a range", &["start", "stop", "step"])?;
            let field = |key| range.get(key).map(integer).transpose();
            let step = usize::try_from(field("step")?.unwrap_or(1)).ok().filter(|&step| step > 0);
            Ok(Choice::Range(Stride {
                start: field("start")?.unwrap_or(0),
                stop: field("stop")?.unwrap_or(i64::MAX),
                step: step.ok_or_else(|| error(&range.span, "`step` must be at least 1"))?,
            }))
        }
        _ => Err(unexpected(value, "a pattern, an index, or a range such as `{ start = 2 }`")),
    }
}

fn split(value: Value, axes: &[String]) -> Result<At<SplitAxes>, Note> {
    let with_example = |note: Note| {
        let first = &axes[0];
        note.with_help(format!(
            "`[[{first:?}], []]` splits the rows of a matrix, and `[]` replicates any tensor"
        ))
    };
    let mut used = Vec::new();
    let mut axis = |item: Value| {
        let At { value: name, span } = string(item, "the name of an axis").map_err(with_example)?;
        let Some(number) = axes.iter().position(|axis| *axis == name) else {
            return Err(error(&span, format!("the grid has no axis `{name}`"))
                .with_help(suggestion(&name, "axes", axes.iter().map(String::as_str))));
        };
        if used.contains(&number) {
            return Err(error(&span, format!("the axis `{name}` is used twice"))
                .with_help("an axis splits at most one dimension of a tensor, once"));
        }
        used.push(number);
        Ok(number as i64)
    };
    let dims = array(value, "a list of axes for each dimension").map_err(with_example)?;
    let dims = dims.iter().map(|dim| {
        array(dim, "a list of axes").map_err(with_example)?.iter().map(&mut axis).collect()
    });
    Ok(At { value: dims.collect::<Result<_, Note>>()?, span: value.span() })
}
