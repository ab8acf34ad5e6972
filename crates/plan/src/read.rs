//! From the text of a plan to a [`Document`].

use std::collections::BTreeMap;
use std::ops::Range;

use shardwright_ir::limits;
use toml::de::{DeTable, DeValue};

use super::select::{Choice, Selector, Selectors, Stride};
use super::values::{Table, Value, array, integer, string, suggestion, unexpected};
use super::{At, Document, MOST_ERRORS, Note, SplitAxes, error, parse_size, shape_problem};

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
    let [mut arguments, mut results, mut values] = [const { Vec::new() }; 3];
    let (mut products, mut errors) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for value in entries {
        match entry(value, document.splits.len(), &document.axes) {
            Ok(entry) => {
                arguments.extend(entry.arguments);
                results.extend(entry.results);
                values.extend(entry.values);
                if !entry.products.is_empty() {
                    products.entry(entry.nth).or_default().extend(entry.products);
                }
                document.likes.extend(entry.like.map(|like| (document.splits.len(), like)));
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
    document.values = Selectors::new(values).map_err(|note| vec![note])?;
    for (nth, selectors) in products {
        document.products.insert(nth, Selectors::new(selectors).map_err(|note| vec![note])?);
    }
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
    let keys = [
        "version",
        "function",
        "names",
        "unmatched",
        "machine",
        "memory",
        "narrow_sums",
        "grid",
        "shard",
    ];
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
        values: Selectors::default(),
        products: BTreeMap::new(),
        likes: BTreeMap::new(),
        memory: root.get("memory").map(memory).transpose()?,
        narrow_sums: root.get("narrow_sums").map(flag).transpose()?.unwrap_or(false),
    };
    let entries =
        root.get("shard").map(|value| array(value, "entries that start with `[[shard]]`"));
    Ok((document, entries.transpose()?.into_iter().flatten().collect()))
}

fn flag(value: Value) -> Result<bool, Note> {
    value
        .get_ref()
        .as_bool()
        .ok_or_else(|| Note::error(Some(value.span()), "expected `true` or `false`"))
}

fn memory(value: Value) -> Result<u64, Note> {
    let text = match value.get_ref().is_integer() {
        true => integer(value)?.to_string(),
        false => string(value, "bytes, or a size such as \"80GiB\"")?.value,
    };
    parse_size(&text).map_err(|problem| error(&value.span(), problem.to_string()))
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
    values: Vec<Selector>,
    products: Vec<Selector>,
    nth: usize,
    like: Option<At<Selectors>>,
    /// Empty if it has `like`.
    split: At<SplitAxes>,
}

fn entry(value: Value, number: usize, axes: &[String]) -> Result<Entry, Note> {
    let keys = ["arguments", "results", "values", "product_of", "nth", "split", "like"];
    let table = Table::of(value, "an entry", &keys)?;
    let side = |key| table.get(key).map_or(Ok(Vec::new()), |value| selectors(value, number));
    let (arguments, results) = (side("arguments")?, side("results")?);
    let (values, products) = (side("values")?, side("product_of")?);
    let has_only_results = arguments.is_empty() && values.is_empty() && products.is_empty();
    if has_only_results && results.is_empty() {
        return Err(error(&table.span, "this entry selects nothing")
            .with_help("add `arguments` or `results`, as in `arguments = \"*.weight\"`"));
    }
    if let Some(indexed) = values.iter().find(|it| !matches!(it.choice, Choice::Name(_))) {
        return Err(error(&indexed.span, "a value inside the function has no index")
            .with_help("write the name of its location, or select it with `product_of`"));
    }
    let nth = table.get("nth").map_or(Ok(0), |value| match usize::try_from(integer(value)?) {
        Ok(nth) if !products.is_empty() => Ok(nth),
        _ => Err(error(&value.span(), "`nth` counts the products of `product_of`, from 0")),
    })?;
    let (like, split) = match table.get("like") {
        Some(like) if !has_only_results || table.get("split").is_some() => {
            return Err(error(&like.span(), "`like` goes with `results` and no other key")
                .with_help("it lays results out like arguments, in the place of `split`"));
        }
        Some(like) => {
            let value = Selectors::new(selectors(like, number)?)?;
            (Some(At { value, span: like.span() }), At { value: Box::default(), span: like.span() })
        }
        None => {
            let example = format!("split = [[{:?}], []]", axes[0]);
            (None, split(table.require("split", &example)?, axes)?)
        }
    };
    Ok(Entry { arguments, results, values, products, nth, like, split })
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
