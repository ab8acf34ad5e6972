//! The tables of the page. A cell with `data-key` is sorted by that number.

use maud::{Markup, html};
use shardwright_engine::explain::{Collective, Layout, Location, Parameter, Value};

use super::Page;
use super::pictures::figure;
use crate::report::words::{self, MOST_SOURCES, Source, bytes, percent, shape};

/// A longer table starts folded, unless it is that of the collectives.
const MOST_OPEN_ROWS: usize = 40;
const COLLECTIVES: &str = "Collectives";

fn table(title: &str, head: &[&str], rows: Vec<Markup>) -> Markup {
    html! {
        @if !rows.is_empty() {
            details.section open[rows.len() <= MOST_OPEN_ROWS || title == COLLECTIVES] {
                summary { h2 { (title) " " small { (rows.len()) } } }
                .scroll {
                    table.sortable {
                        thead { tr { @for name in head { th scope="col" { button { (name) } } } } }
                        tbody { @for row in rows { tr { (row) } } }
                    }
                }
            }
        }
    }
}

fn number(key: impl ToString, text: impl ToString) -> Markup {
    html! { td.number data-key=(key.to_string()) { (text.to_string()) } }
}

fn amount(amount: u64) -> Markup {
    number(amount, bytes(amount))
}

fn code(text: &str) -> Markup {
    html! { td { code { (text) } } }
}

impl Page<'_> {
    pub(super) fn collectives(&self) -> Markup {
        let groups = &self.report.collectives;
        html! {
            #collectives {
                (table(COLLECTIVES, &["Sent", "Runs", "Kind", "Source", "Why"],
                    groups.iter().map(|group| self.collective(group)).collect()))
                @if groups.is_empty() { h2 { (COLLECTIVES) } p { "The devices send nothing." } }
            }
        }
    }

    fn collective(&self, group: &Collective) -> Markup {
        let (first, total) = (&group.sites[0], self.report.bytes_per_device as f64);
        let others = words::other_lines(group);
        html! {
            td.number data-key=(group.bytes) {
                (bytes(group.bytes))
                .share title=(percent(group.bytes as f64, total)) {
                    div style=(format!("width: {:.0}%", 100.0 * group.bytes as f64 / total.max(1.0))) {}
                }
            }
            (number(group.runs, group.runs))
            td {
                strong { (group.kind) }
                .faint.group { "over " (words::list(&group.axes)) br; code { (shape(&group.operand_type)) } }
            }
            td data-key=(first.location.line) {
                (self.link(&first.location))
                @if !others.is_empty() {
                    details.sites {
                        summary { (others.len()) " more" }
                        div { @for location in others { (self.link(location)) " " } }
                    }
                }
            }
            td {
                (words::cause(group))
                @if let Some(text) = words::bucket(group) { .faint { (text) } }
                (self.end("has", group.from.as_ref(), &words::sources(group, |site| &site.from_origins)))
                (self.end("needs", group.to.as_ref(), &words::sources(group, |site| &site.to_origins)))
                @if let Some([before, after]) = words::own_step(group) {
                    .faint { "this step takes " (self.pictures.button(before)) " to " (self.pictures.button(after)) }
                }
                @if let Some(hint) = &group.hint { p.hint { "Hint: " (hint) } }
            }
        }
    }

    /// One of the two layouts that meet in a reshard, and the annotations behind it.
    fn end(&self, verb: &str, layout: Option<&Layout>, sources: &[Source]) -> Markup {
        let (shown, rest) = sources.split_at(sources.len().min(MOST_SOURCES));
        let source = |Source { origin, name, share }: &Source| {
            html! {
                " "
                span.origin { "from " code title=(origin.layout) { (name) } " at " (self.link(&origin.location)) (share) }
            }
        };
        html! {
            .faint {
                @if let Some(layout) = layout { (verb) " " (self.pictures.button(layout)) }
                @for own in shown { (source(own)) }
                @if !rest.is_empty() {
                    details.sites { summary { (rest.len()) " more" } div { @for own in rest { (source(own)) } } }
                }
            }
        }
    }

    pub(super) fn live_at_peak(&self) -> Markup {
        let rows = self.report.memory.live_at_peak.iter().map(|group| {
            html! {
                (amount(group.bytes))
                (number(group.count, group.count))
                (code(shape(&group.shard_type)))
                (code(&group.op))
                td data-key=(group.location.line) { code { "%" (group.value) } " at " (self.link(&group.location)) }
            }
        });
        let head = ["Bytes", "Tensors", "Shard", "Written by", "First"];
        html! { #live { (table("Live at the peak, besides the parameters", &head, rows.collect())) } }
    }

    fn at(&self, location: &Location) -> Markup {
        html! { td data-key=(location.line) { (self.link(location)) } }
    }

    pub(super) fn parameters(&self, title: &str, parameters: &[Parameter]) -> Markup {
        let row = |parameter: &Parameter| {
            html! {
                (number(parameter.index, parameter.index))
                (code(&parameter.name))
                (code(shape(&parameter.layout.global_type)))
                td { (self.pictures.button(&parameter.layout)) }
                (amount(parameter.layout.shard_bytes))
                @match &parameter.annotation {
                    Some(location) => (self.at(location)),
                    None => td.faint data-key="0" { "propagation" },
                }
            }
        };
        let head = ["#", "Name", "Type", "Layout", "Shard", "From"];
        table(title, &head, parameters.iter().map(row).collect())
    }

    pub(super) fn fallbacks(&self) -> Markup {
        let rows = self.report.fallbacks.iter();
        let rows =
            rows.map(|op| html! { (code(&op.op)) (amount(op.bytes)) (self.at(&op.location)) });
        table("Ops without a rule", &["Op", "Gathered", "Source"], rows.collect())
    }

    pub(super) fn repeated(&self) -> Markup {
        let work = &self.report.work;
        let rows = work.repeated.iter().map(|group| {
            html! {
                (code(&group.op))
                (number(group.count, group.count))
                (number(group.copies, group.copies))
                (number(group.wasted, percent(group.wasted, work.per_device)))
                (self.at(&group.location))
            }
        });
        table("Repeated work", &["Op", "Ops", "Copies", "Of the work", "First"], rows.collect())
    }

    pub(super) fn padding(&self) -> Markup {
        let rows = self.report.padding.tensors.iter().map(|group| {
            html! {
                (code(shape(&group.layout.global_type)))
                td { (self.pictures.button(&group.layout)) }
                (number(group.count, group.count))
                (amount(group.layout.padding_bytes))
                (self.at(&group.location))
            }
        });
        table("Padding", &["Type", "Layout", "Tensors", "Padding of each", "First"], rows.collect())
    }

    pub(super) fn value(&self, value: &Value) -> Markup {
        let factors = value.factors.iter().map(|factor| {
            let size = factor.size.map_or("?".to_owned(), |size| size.to_string());
            html! {
                (code(&factor.name))
                (number(factor.size.unwrap_or(0), size))
                td { (factor.kind) }
                (code(&words::list(&factor.axes)))
            }
        });
        let ports = value.ports.iter().map(|port| {
            html! {
                td { @if port.is_result { "gives " } @else { "takes " } code { "%" (port.name) } }
                (code(&port.indexing_map))
                td { (port.reduction.as_deref().unwrap_or_default()) }
                (code(&port.layout))
            }
        });
        let step = |location, op: &str, tensor: &str, layout: &str| {
            html! { (self.at(location)) (code(op)) (code(tensor)) (code(layout)) }
        };
        html! {
            section #value {
                h2 {
                    "%" (value.name) " "
                    small { (value.op.as_deref().unwrap_or("an argument")) " at " (self.link(&value.location)) }
                }
                @match &value.note { Some(note) => p { (note) }, None => (figure(&value.layout)) }
                (table("Rule and chosen option", &["Factor", "Size", "Kind", "Split over"], factors.collect()))
                (table("Operands and results", &["Tensor", "Indexing map", "Reduction", "Layout"], ports.collect()))
                @for chain in &value.chains {
                    @let origin = chain.origin.iter().map(|it| step(&it.location, "annotation", &it.name, &it.layout));
                    @let steps = chain.steps.iter().map(|it| step(&it.location, &it.op, &format!("%{}", it.value), &it.layout));
                    (table(&format!("Where axis {} comes from", chain.axis),
                        &["Source", "Op", "Tensor", "Layout"], origin.chain(steps).collect()))
                }
            }
        }
    }
}
