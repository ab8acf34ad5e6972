//! Machines by name, and from TOML: a file of their own, or a table of a plan.

use std::ops::RangeInclusive;

use shardwright_diagnostics::{Error, Lines};
use shardwright_ir::limits;
use shardwright_sharding::{Link, Machine, Torus};
use toml::de::{DeTable, DeValue};

use super::values::{Table, Value, array, integer, string, suggestion, unexpected};
use super::{At, Note, Text, error};

const KEYS: [&str; 9] = [
    "name",
    "like",
    "tflops",
    "memory_gib",
    "memory_gb_per_s",
    "kernel_us",
    "collective_us",
    "overlaps",
    "link",
];
/// The bounds keep every cost finite.
const RATES: RangeInclusive<f64> = 1e-9..=1e9;
const DELAYS: RangeInclusive<f64> = 0.0..=1e9;
const MOST_LEVELS: usize = 8;

/// What the key `machine` of a plan says.
#[derive(Debug)]
pub(super) enum Wanted {
    Known(Machine),
    File(At<String>),
}

/// The built-in machine called `name`. The error lists the names.
pub fn machine_named(name: &str) -> Result<Machine, Error> {
    let unknown = || Error::Request(format!("there is no machine `{name}`: {}", choices(name)));
    Machine::built_in(name).ok_or_else(unknown)
}

/// Reads a machine file. Diagnostics call it `name`, and so do reports unless it names itself.
pub fn read_machine(name: &str, text: impl Into<String>) -> Result<Machine, Error> {
    let source = Text { name: name.to_owned(), lines: Lines::new(text.into()) };
    let root = DeTable::parse(source.lines.text()).map_err(|problem| {
        Note::error(problem.span(), format!("the machine is not valid TOML: {}", problem.message()))
    });
    root.and_then(|root| machine(&Table::new(root.get_ref(), 0..0, "a machine", &KEYS)?, name))
        .map_err(|note| Error::Invalid(source.diagnostics(vec![note])))
}

/// Whether a word that names a machine is the path of a file, which has a dot or a slash.
pub fn is_machine_path(word: &str) -> bool {
    word.contains(['.', '/', '\\'])
}

pub(super) fn wanted(value: Value) -> Result<Wanted, Note> {
    if value.get_ref().is_table() {
        return machine(&Table::of(value, "a machine", &KEYS)?, "custom").map(Wanted::Known);
    }
    let word = string(value, "the name of a machine, the path of a file, or a table")?;
    match is_machine_path(&word.value) {
        true => Ok(Wanted::File(word)),
        false => built_in(word).map(Wanted::Known),
    }
}

fn choices(name: &str) -> String {
    suggestion(name, "built-in machines", Machine::NAMES.into_iter())
}

fn built_in(At { value: name, span }: At<String>) -> Result<Machine, Note> {
    Machine::built_in(&name).ok_or_else(|| {
        error(&span, format!("there is no machine `{name}`")).with_help(choices(&name))
    })
}

fn machine(table: &Table, name: &str) -> Result<Machine, Note> {
    let like = table.get("like").map(|like| built_in(string(like, "the name of a machine")?));
    let like = like.transpose()?;
    let like = like.as_ref();
    let rate = |key, example: &str, inherited| match (table.get(key), inherited) {
        (None, Some(inherited)) => Ok(inherited),
        _ => number(table.require(key, &format!("{key} = {example}"))?, RATES),
    };
    let delay = |key, inherited: Option<f64>| {
        table.get(key).map_or(Ok(inherited.unwrap_or(0.0)), |value| number(value, DELAYS))
    };
    let flag = |value: Value| {
        value.get_ref().as_bool().ok_or_else(|| unexpected(value, "`true` or `false`"))
    };
    let own_name = table.get("name").map(|value| string(value, "a name")).transpose()?;
    Ok(Machine {
        name: own_name.map_or(name.to_owned(), |name| name.value),
        tflops: rate("tflops", "795", like.map(|it| it.tflops))?,
        memory_gib: rate("memory_gib", "80", like.map(|it| it.memory_gib))?,
        memory_gb_per_s: rate("memory_gb_per_s", "2680", like.map(|it| it.memory_gb_per_s))?,
        kernel_us: delay("kernel_us", like.map(|it| it.kernel_us))?,
        collective_us: delay("collective_us", like.map(|it| it.collective_us))?,
        overlaps: table.get("overlaps").map_or(Ok(like.is_none_or(|it| it.overlaps)), flag)?,
        links: match (table.get("link"), like) {
            (None, Some(like)) => like.links.clone(),
            _ => links(table.require("link", "link = [{ gb_per_s = 360, hop_us = 1 }]")?)?,
        },
    })
}

fn links(value: Value) -> Result<Vec<Link>, Note> {
    let items = array(value, "levels that start with `[[link]]`")?;
    if !(1..=MOST_LEVELS).contains(&items.len()) {
        return Err(error(
            &value.span(),
            format!("a machine has 1 to {MOST_LEVELS} levels of links"),
        ));
    }
    let mut links: Vec<Link> = Vec::new();
    for item in items {
        let keys = ["devices", "gb_per_s", "reduce_gb_per_s", "hop_us", "torus"];
        let table = Table::of(item, "a link", &keys)?;
        let inner = links.last().and_then(|link| link.devices).unwrap_or(1);
        let devices = match (table.get("devices"), links.len() + 1 == items.len()) {
            (None, true) => None,
            (Some(devices), true) => {
                return Err(error(&devices.span(), "the last link joins all devices")
                    .with_help("remove `devices`, or add a `[[link]]` for those beyond"));
            }
            _ => Some(count(
                table.require("devices", "devices = 8")?,
                inner + 1..=limits::DEVICES as u32,
            )?),
        };
        links.push(Link {
            devices,
            gb_per_s: number(table.require("gb_per_s", "gb_per_s = 360")?, RATES)?,
            reduce_gb_per_s: table
                .get("reduce_gb_per_s")
                .map(|it| number(it, RATES))
                .transpose()?,
            hop_us: number(table.require("hop_us", "hop_us = 1")?, DELAYS)?,
            torus: table.get("torus").map(torus).transpose()?,
        });
    }
    Ok(links)
}

fn torus(value: Value) -> Result<Torus, Note> {
    let table = Table::of(value, "a torus", &["dimensions", "ring"])?;
    Ok(Torus {
        dimensions: count(table.require("dimensions", "dimensions = 3")?, 1..=8)?,
        ring: count(table.require("ring", "ring = 4")?, 2..=1024)?,
    })
}

fn count(value: Value, range: RangeInclusive<u32>) -> Result<u32, Note> {
    u32::try_from(integer(value)?).ok().filter(|count| range.contains(count)).ok_or_else(|| {
        error(&value.span(), format!("this must be from {} to {}", range.start(), range.end()))
    })
}

fn number(value: Value, range: RangeInclusive<f64>) -> Result<f64, Note> {
    let number = match value.get_ref() {
        DeValue::Float(float) => float.as_str().parse().unwrap_or(f64::NAN),
        DeValue::Integer(_) => integer(value)? as f64,
        _ => return Err(unexpected(value, "a number, in the unit that its key names")),
    };
    range.contains(&number).then_some(number).ok_or_else(|| {
        error(&value.span(), format!("this must be from {} to {}", range.start(), range.end()))
            .with_help("the key names its unit")
    })
}
