//! The numbers and sentences that the text and the page share.

use indexmap::{IndexMap, IndexSet};
pub(crate) use shardwright_engine::amounts::{bytes, operations, seconds};
use shardwright_engine::explain::{
    Bands, Cause, Collective, Layout, Location, Origin, Parameter, Picture, Report, Site, Time,
};

/// How many of the annotations behind a layout are shown at first.
pub(super) const MOST_SOURCES: usize = 3;

/// An annotation or an entry of the plan that is behind some sites of a group of collectives.
pub(super) struct Source<'a> {
    /// As the first of those sites has it.
    pub(super) origin: &'a Origin,
    /// What it annotates, such as `w0 and 2 more`.
    pub(super) name: String,
    /// Their share of the group's bytes as the end of a sentence, unless it is all.
    pub(super) share: String,
}

/// What a step's time is made of.
pub(super) fn time_parts(time: &Time) -> String {
    let [work, exposed, hidden] =
        [time.work_seconds, time.exposed_seconds, time.hidden_seconds].map(seconds);
    format!("{work} of work, {exposed} of exposed communication, and {hidden} more hidden")
}

/// How the peak compares with the memory of the machine, as the end of a sentence.
pub(super) fn fit(report: &Report) -> String {
    report.time.as_ref().map_or(String::new(), |time| {
        let share = percent(report.memory.peak_bytes as f64, time.memory_bytes as f64);
        format!(", {share} of {}", bytes(time.memory_bytes))
    })
}

pub(super) fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        _ if part == 0.0 || whole == 0.0 => "0%".to_owned(),
        ..0.1 => "<0.1%".to_owned(),
        share @ (..9.95 | 99.5..100.0) => format!("{share:.1}%"),
        share => format!("{share:.0}%"),
    }
}

/// Such as `1 place` or `2 places`.
pub(super) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `line 7` in the module, or `line 7 (model.py:3)` for an op that was traced, and `plan.toml:7` elsewhere.
pub(super) fn place(report: &Report, location: &Location) -> String {
    let Location { file, line, traced_from, .. } = location;
    let traced = traced_from
        .as_ref()
        .and_then(|it| Some((it.file.as_ref()?.rsplit(['/', '\\']).next()?, it.line?)));
    match traced {
        _ if *file != report.file => format!("{file}:{line}"),
        Some((script, traced_line)) => format!("line {line} ({script}:{traced_line})"),
        None => format!("line {line}"),
    }
}

/// Such as `8 devices (data 2 × model 4)`.
pub(super) fn grid(report: &Report) -> String {
    let is_named =
        report.grid.iter().enumerate().any(|(index, axis)| axis.name != index.to_string());
    let axes = report.grid.iter().map(|axis| {
        let size = axis.size.map_or("?".to_owned(), |size| size.to_string());
        if is_named { format!("{} {size}", axis.name) } else { size }
    });
    match axes.collect::<Vec<_>>().join(" × ") {
        axes if axes.is_empty() => "no grid".to_owned(),
        axes => format!("{} ({axes})", count(report.devices, "device")),
    }
}

pub(super) fn list(items: &[String]) -> String {
    format!("[{}]", items.join(", "))
}

pub(super) fn runs(report: &Report) -> u64 {
    report.collectives.iter().map(|group| group.runs).fold(0, u64::saturating_add)
}

/// The first location on each line of a group, apart from its first line.
pub(super) fn other_lines(group: &Collective) -> Vec<&Location> {
    let lines = group.sites.chunk_by(|a, b| a.location.line == b.location.line);
    lines.skip(1).map(|sites| &sites[0].location).collect()
}

/// Why a group of collectives is there, apart from its layouts.
pub(super) fn cause(group: &Collective) -> String {
    let (op, value) = (&group.op, &group.sites[0].value);
    let partial_axes = |end: &Option<Layout>| end.as_ref().map_or(0, |layout| layout.partial.len());
    match group.cause {
        Cause::Reshard if partial_axes(&group.from) > partial_axes(&group.to) => {
            format!("{op} needs the finished reduction of %{value}")
        }
        Cause::Reshard => format!("{op} needs %{value} in another layout"),
        Cause::Fallback => format!("{op} has no sharding rule, so %{value} is gathered"),
        Cause::Internal => format!("the devices that share {op} exchange data to compute it"),
        _ => "the source has this collective".to_owned(),
    }
}

/// What is behind one end of the reshards of `group`, the one behind most bytes first.
pub(super) fn sources(group: &Collective, end: fn(&Site) -> &Vec<Origin>) -> Vec<Source<'_>> {
    let mut all = IndexMap::<&Location, (&Origin, IndexSet<&str>, u64)>::new();
    for site in &group.sites {
        for origin in end(site) {
            let (_, names, bytes) =
                all.entry(&origin.location).or_insert((origin, IndexSet::new(), 0));
            names.insert(&origin.name);
            *bytes = bytes.saturating_add(site.bytes);
        }
    }
    all.sort_by_key(|_, source| std::cmp::Reverse(source.2));
    let total = group.sites.iter().map(|site| site.bytes).fold(0, u64::saturating_add);
    let sources = all.into_values().map(|(origin, names, bytes)| Source {
        origin,
        name: match names.len() {
            1 => origin.name.clone(),
            count => format!("{} and {} more", origin.name, count - 1),
        },
        share: match bytes < total {
            true => format!(" ({} of the bytes)", percent(bytes as f64, total as f64)),
            false => String::new(),
        },
    });
    sources.collect()
}

/// The layouts before and after the collectives of `group`, if their reshards have other steps too.
pub(super) fn own_step(group: &Collective) -> Option<[&Layout; 2]> {
    let is_all = group.before == group.from && group.after == group.to;
    Some([group.before.as_ref()?, group.after.as_ref()?]).filter(|_| !is_all)
}

/// What travels in the first collective of `group` besides its first tensor, if anything does.
pub(super) fn bucket(group: &Collective) -> Option<String> {
    let site = &group.sites[0];
    let (first, rest) = site.packed_with.split_first()?;
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    Some(format!("a bucket: %{} travels with %{first}{more}", site.value))
}

/// Parameters of one type and layout, in the order of the first of each.
pub(super) fn by_layout(parameters: &[Parameter]) -> Vec<Vec<&Parameter>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for parameter in parameters {
        groups.entry(layout_key(&parameter.layout)).or_default().push(parameter);
    }
    groups.into_values().collect()
}

pub(super) fn layout_key(layout: &Layout) -> (&str, &str, &str, u64) {
    (&layout.global_type, &layout.description, &layout.shard_type, layout.shard_bytes)
}

/// A type without `tensor<..>`.
pub(super) fn shape(ty: &str) -> &str {
    ty.strip_prefix("tensor<").and_then(|rest| rest.strip_suffix('>')).unwrap_or(ty)
}

/// The devices of one block, such as `0 1` or `0 8 16 24 …`.
pub(super) fn holders(picture: &Picture, listed: &[u64]) -> String {
    let more = (picture.devices_per_block > listed.len() as u64).then(|| "…".to_owned());
    listed.iter().map(u64::to_string).chain(more).collect::<Vec<_>>().join(" ")
}

/// What a picture's rows and columns cut, and how many devices hold each block.
pub(super) fn legend(layout: &Layout) -> String {
    let picture = &layout.picture;
    let cut = |side: &str, bands: &Bands| {
        let dimensions: Vec<String> = bands.dimensions.iter().map(usize::to_string).collect();
        let omitted = match bands.omitted {
            0 => String::new(),
            omitted => format!(" ({omitted} not shown)"),
        };
        let text = format!("{side}: dimension {}{omitted}. ", dimensions.join(" × "));
        if dimensions.is_empty() { String::new() } else { text }
    };
    let partial = match &layout.partial[..] {
        [] => String::new(),
        axes => format!(", as parts to be combined along {}", list(axes)),
    };
    format!(
        "{}{}Each block is on {}{partial}.",
        cut("Rows", &picture.rows),
        cut("Columns", &picture.columns),
        count(picture.devices_per_block, "device")
    )
}

/// The position of each band that is drawn, with `None` where some are left out.
pub(super) fn drawn(bands: &Bands) -> Vec<Option<usize>> {
    let mut drawn: Vec<_> = (0..bands.labels.len()).map(Some).collect();
    if bands.omitted > 0 {
        drawn.insert(drawn.len() - 1, None);
    }
    drawn
}
