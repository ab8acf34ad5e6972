//! A report as one page that needs no other file.
//!
//! All text from users' files is escaped by the templates, or is data that the script sets as text.

mod charts;
mod pictures;
mod source;
mod tables;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use shardwright_engine::explain::{Location, Report};

use super::words::{self, bytes, count, operations, percent, seconds};
use pictures::Pictures;

/// The page may run its own script and style, and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub(crate) fn page(report: &Report) -> String {
    let page = Page { report, pictures: Pictures::new(report) };
    let title = format!("@{} of {}", report.function, report.file);
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    h1 { (title) " " small { "on " (words::grid(report)) } }
                    (page.totals())
                    @if let Some(value) = &report.value { (page.value(value)) }
                    @if let Some(time) = &report.time { (page.timeline(time)) }
                    (page.collectives())
                    (page.memory())
                    (page.live_at_peak())
                    (page.parameters("Arguments", &report.arguments))
                    (page.parameters("Results", &report.results))
                    (page.fallbacks())
                    (page.repeated())
                    (page.padding())
                }
                (page.source())
                (page.pictures.templates())
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    markup.into_string() + "\n"
}

struct Page<'a> {
    report: &'a Report,
    pictures: Pictures<'a>,
}

impl Page<'_> {
    fn totals(&self) -> Markup {
        let report = self.report;
        let Report { work, memory, padding, .. } = report;
        let total = |label: &str, amount: String, detail: Markup| {
            html! { div { dt { (label) } dd { strong { (amount) } span { (detail) } } } }
        };
        html! {
            dl #totals {
                @if let Some(time) = &report.time {
                    (total("Step time", seconds(time.step_seconds),
                        html! { (percent(time.exposed_seconds, time.step_seconds)) " exposed" }))
                }
                (total("Sent per device", bytes(report.bytes_per_device),
                    html! { "in " (count(words::runs(report), "collective")) }))
                (total("Work", format!("{:.2}×", work.ratio),
                    html! { (operations(work.per_device)) " each" }))
                (total("Parameters", bytes(memory.parameter_bytes),
                    html! { (percent(padding.parameter_bytes as f64, memory.parameter_bytes as f64)) " padding" }))
                (total("Peak memory", bytes(memory.peak_bytes),
                    html! { @if let Some(at) = &memory.peak_location { "at " (self.link(at)) } (words::fit(report)) }))
                (total("Fallbacks", report.fallbacks.len().to_string(), html! { "ops without a rule" }))
            }
            @for assumption in &report.assumptions {
                p.assumed {
                    "Assumed: " (assumption.message)
                    @if let Some(at) = &assumption.location { " (" (self.link(at)) ")" }
                }
            }
        }
    }

    /// A place, which leads to the source if it is in the module.
    fn link(&self, location: &Location) -> Markup {
        let text = words::place(self.report, location);
        html! {
            @if location.file == self.report.file {
                a href={ "#L" (location.line) } { (text) }
            } @else {
                span.place { (text) }
            }
        }
    }
}
