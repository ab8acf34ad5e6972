//! A report for a terminal.

mod page;
mod planning;
mod value;

use shardwright_engine::explain::{Collective, Layout, Parameter, Repeated, Report};

pub(crate) use page::Terminal;
pub(crate) use planning::{choices, scaling};

use super::words::{
    self, MOST_SOURCES, Source, bytes, count, operations, percent, place, seconds, shape,
};
use page::{FAINT, PLAIN, Page, STRONG, WARNING};

/// How many entries of a list are shown, unless all are asked for.
const MOST_ENTRIES: usize = 12;
/// A shorter list of arguments is not grouped.
const MOST_UNGROUPED: usize = 32;
const MOST_LINES_OF_GROUP: usize = 4;
/// Repeated work is not listed below this share of all work.
const LEAST_WASTE: f64 = 0.001;

/// The report, or only its value if it has one. Unless `all` is set, long lists are shortened.
pub(crate) fn text(report: &Report, terminal: Terminal, all: bool) -> String {
    let mut writer = Writer { page: Page::new(terminal), report, all };
    match &report.value {
        Some(value) => writer.value(value),
        None => writer.report(),
    }
    writer.page.text
}

/// One line for each of the few costliest groups of collectives.
pub(crate) fn costliest(report: &Report) -> impl Iterator<Item = String> {
    report.collectives.iter().take(3).map(|group| {
        let (title, at) = (title(group), place(report, &group.sites[0].location));
        format!("{}: {title}, for {} at {at}", bytes(group.bytes), group.op)
    })
}

fn title(group: &Collective) -> String {
    let times = if group.runs == 1 { String::new() } else { format!("{} × ", group.runs) };
    let (axes, operand) = (words::list(&group.axes), shape(&group.operand_type));
    format!("{times}{} over {axes} of {operand}", group.kind)
}

struct Writer<'a> {
    page: Page,
    report: &'a Report,
    all: bool,
}

impl Writer<'_> {
    fn report(&mut self) {
        let report = self.report;
        let title = format!("@{} of {} on {}", report.function, report.file, words::grid(report));
        self.page.paragraph(0, STRONG, "", &title);
        self.totals();
        if !report.collectives.is_empty() {
            self.page.heading("Collectives, the costliest first");
            for (number, group) in self.shown(&report.collectives).iter().enumerate() {
                if number > 0 {
                    self.page.gap();
                }
                self.collective(group);
            }
            self.rest(&report.collectives);
        }
        self.live_at_peak();
        self.parameters("Arguments", &report.arguments);
        self.parameters("Results", &report.results);
        self.repeated();
        self.fallbacks();
        self.padding();
    }

    fn totals(&mut self) {
        let report = self.report;
        let Report { work, memory, padding, .. } = report;
        let peak = memory.peak_location.iter().map(|at| format!(", at {}", place(report, at)));
        let padded = format!(
            "{} of the parameters, {} of the work",
            bytes(padding.parameter_bytes),
            percent(padding.work, work.per_device)
        );
        let totals = [
            (
                "sent",
                format!(
                    "{} in {}",
                    bytes(report.bytes_per_device),
                    count(words::runs(report), "collective")
                ),
            ),
            (
                "work",
                format!("{}, {:.2} times an even share", operations(work.per_device), work.ratio),
            ),
            ("parameters", bytes(memory.parameter_bytes)),
            (
                "peak memory",
                bytes(memory.peak_bytes) + &peak.collect::<String>() + &words::fit(report),
            ),
            ("padding", if padding.tensors.is_empty() { "none".to_owned() } else { padded }),
            ("fallbacks", count(report.fallbacks.len() as u64, "op") + " without a rule"),
        ];
        self.page.heading("Per device");
        let time = report.time.iter().flat_map(|time| {
            let share = percent(time.share_of_peak, 1.0);
            let step = format!(
                "{} on {}, {share} of its compute",
                seconds(time.step_seconds),
                time.machine
            );
            [("step time", step), ("", words::time_parts(time))]
        });
        for (label, total) in time.chain(totals) {
            self.page.paragraph(2, PLAIN, &format!("{label:13}"), &total);
        }
        for assumption in &report.assumptions {
            let at = assumption.location.iter().map(|at| format!(" ({})", place(report, at)));
            let text = assumption.message.clone() + &at.collect::<String>();
            self.page.paragraph(2, WARNING, &format!("{:13}", "assumed"), &text);
        }
    }

    fn collective(&mut self, group: &Collective) {
        let (report, first) = (self.report, &group.sites[0]);
        let share = percent(group.bytes as f64, report.bytes_per_device as f64);
        self.page.paragraph(
            2,
            STRONG,
            "",
            &format!("{} ({share}): {}", bytes(group.bytes), title(group)),
        );
        self.page.line(4, FAINT, &format!("{}: {}", place(report, &first.location), group.source));
        if let Some(name) = first.location.traced_from.as_ref().and_then(|it| it.name.as_ref()) {
            self.page.line(4, FAINT, &format!("traced from {name}"));
        }
        self.page.paragraph(4, PLAIN, "why    ", &words::cause(group));
        if let Some(text) = words::bucket(group) {
            self.page.paragraph(4, PLAIN, "in     ", &text);
        }
        self.end("has    ", group.from.as_ref(), &words::sources(group, |site| &site.from_origins));
        self.end("needs  ", group.to.as_ref(), &words::sources(group, |site| &site.to_origins));
        if let Some([before, after]) = words::own_step(group) {
            self.page.paragraph(
                4,
                PLAIN,
                "step   ",
                &format!("{} to {}", before.description, after.description),
            );
        }
        if let Some(hint) = &group.hint {
            self.page.paragraph(4, WARNING, "hint   ", hint);
        }
        let others = words::other_lines(group);
        let listed = if self.all { others.len() } else { others.len().min(MOST_LINES_OF_GROUP) };
        let mut text =
            others[..listed].iter().map(|at| at.line.to_string()).collect::<Vec<_>>().join(", ");
        if listed < others.len() {
            text += &format!(" and {} more", others.len() - listed);
        }
        if !others.is_empty() {
            let noun = if others.len() == 1 { "line" } else { "lines" };
            self.page.paragraph(4, PLAIN, "also   ", &format!("{noun} {text}"));
        }
    }

    /// One of the two layouts that meet in a reshard, and the annotations behind it.
    fn end(&mut self, label: &str, layout: Option<&Layout>, sources: &[Source]) {
        if let Some(layout) = layout {
            self.page.paragraph(4, PLAIN, label, &layout.description);
        }
        let shown = if self.all { sources.len() } else { sources.len().min(MOST_SOURCES) };
        for Source { origin, name, share } in &sources[..shown] {
            let text = format!(
                "{name} {} at {}{share}",
                origin.layout,
                place(self.report, &origin.location)
            );
            self.page.paragraph(4 + label.len(), FAINT, "from ", &text);
        }
        if shown < sources.len() {
            self.page.paragraph(
                4 + label.len(),
                FAINT,
                "",
                &format!("and {} more", sources.len() - shown),
            );
        }
    }

    fn parameters(&mut self, title: &str, parameters: &[Parameter]) {
        let groups = match self.all || parameters.len() <= MOST_UNGROUPED {
            true => parameters.iter().map(|parameter| vec![parameter]).collect(),
            false => words::by_layout(parameters),
        };
        let report = self.report;
        let row = |group: &Vec<&Parameter>| {
            let Parameter { name, layout, annotation, .. } = group[0];
            [
                if group.len() == 1 {
                    name.clone()
                } else {
                    format!("{name} and {} more", group.len() - 1)
                },
                shape(&layout.global_type).to_owned(),
                layout.description.clone(),
                bytes(layout.shard_bytes),
                annotation.as_ref().map_or("propagation".to_owned(), |at| place(report, at)),
            ]
        };
        self.table(title, ["name", "type", "layout", "shard", "from"], groups.iter().map(row));
    }

    fn live_at_peak(&mut self) {
        let (report, memory) = (self.report, &self.report.memory);
        let rows = self.shown(&memory.live_at_peak).iter().map(|group| {
            [
                format!(
                    "{} ({})",
                    bytes(group.bytes),
                    percent(group.bytes as f64, memory.peak_bytes as f64)
                ),
                format!("{} × {}", group.count, shape(&group.shard_type)),
                group.op.clone(),
                format!("%{} at {}", group.value, place(report, &group.location)),
            ]
        });
        self.table(
            "Live at the peak, besides the parameters",
            ["bytes", "shards", "written by", "first"],
            rows,
        );
        self.rest(&memory.live_at_peak);
    }

    fn repeated(&mut self) {
        let (report, work) = (self.report, &self.report.work);
        let matters = |group: &Repeated| self.all || group.wasted >= LEAST_WASTE * work.per_device;
        let all = &work.repeated[..work.repeated.partition_point(matters)];
        let rows = self.shown(all).iter().map(|group| {
            [
                group.op.clone(),
                group.count.to_string(),
                group.copies.to_string(),
                percent(group.wasted, report.work.per_device),
                place(report, &group.location),
            ]
        });
        self.table("Repeated work", ["op", "ops", "copies", "of the work", "first"], rows);
        self.rest(all);
    }

    fn fallbacks(&mut self) {
        let report = self.report;
        let rows = report.fallbacks.iter();
        let rows = rows.map(|op| [op.op.clone(), bytes(op.bytes), place(report, &op.location)]);
        self.table("Ops without a rule, which run whole", ["op", "gathered", "at"], rows);
    }

    fn padding(&mut self) {
        let (report, all) = (self.report, &self.report.padding.tensors);
        let rows = self.shown(all).iter().map(|group| {
            let layout = &group.layout;
            let share = percent(layout.padding_bytes as f64, layout.shard_bytes as f64);
            [
                format!("%{} at {}", group.value, place(report, &group.location)),
                group.count.to_string(),
                shape(&layout.global_type).to_owned(),
                shape(&layout.shard_type).to_owned(),
                format!("{} ({share})", bytes(layout.padding_bytes)),
            ]
        });
        self.table("Padding", ["first", "tensors", "type", "shard", "padding"], rows);
        self.rest(all);
    }

    /// A table under its own heading, unless it has no rows.
    fn table<const N: usize>(
        &mut self,
        title: &str,
        head: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> = [head.map(str::to_owned)].into_iter().chain(rows).collect();
        if rows.len() > 1 {
            self.page.heading(title);
            self.page.table(&rows);
        }
    }

    fn shown<'l, T>(&self, list: &'l [T]) -> &'l [T] {
        if self.all { list } else { &list[..list.len().min(MOST_ENTRIES)] }
    }

    /// Says how much of `list` is not [shown](Writer::shown).
    fn rest<T>(&mut self, list: &[T]) {
        if let left @ 1.. = list.len() - self.shown(list).len() {
            self.page.paragraph(2, FAINT, "", &format!("and {left} more, which --all shows"));
        }
    }
}
