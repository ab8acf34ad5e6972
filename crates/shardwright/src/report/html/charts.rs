//! Memory over the program, and what happens when. Each mark leads to its line.

use maud::{Markup, html};
use shardwright_engine::explain::{Span, Time};

use super::Page;
use crate::report::words::{self, bytes, seconds};

/// The chart of memory is this high, and has one unit of width for each sample.
const HEIGHT: f64 = 100.0;
/// A lane of the timeline is this wide.
const WIDTH: f64 = 1000.0;

impl Page<'_> {
    pub(super) fn memory(&self) -> Markup {
        let memory = &self.report.memory;
        let (Some(first), Some(last)) = (memory.profile.first(), memory.profile.last()) else {
            return html! {};
        };
        let top = |bytes: u64| HEIGHT * (1.0 - bytes as f64 / memory.peak_bytes.max(1) as f64);
        let steps = memory.profile.iter().map(|sample| format!("V{:.1}h1", top(sample.bytes)));
        let outline = format!("M0 {HEIGHT}{}V{HEIGHT}z", steps.collect::<String>());
        let width = memory.profile.len();
        let peak = memory.profile.iter().position(|sample| sample.bytes == memory.peak_bytes);
        let across = 100.0 * (peak.unwrap_or(0) as f64 + 0.5) / width as f64;
        html! {
            section {
                h2 { "Memory of a device over the program" }
                #memory.chart {
                    .scale { span { (bytes(memory.peak_bytes)) } span { "0" } }
                    .plot {
                        svg viewBox={ "0 0 " (width) " " (HEIGHT) } preserveAspectRatio="none"
                            role="img" aria-label="Live bytes at each kernel" {
                            path.live d=(outline) {}
                            rect.parameters y=(format!("{:.1}", top(memory.parameter_bytes))) width=(width) height=(HEIGHT) {}
                            @for (x, sample) in memory.profile.iter().enumerate() {
                                rect.sample x=(x) width="1" height=(HEIGHT) data-line=(sample.line) {
                                    title { "line " (sample.line) ": " (bytes(sample.bytes)) }
                                }
                            }
                        }
                        @if let Some(at) = &memory.peak_location {
                            #peak.late[across > 50.0] style=(format!("left: {across:.2}%")) {
                                a href={ "#L" (at.line) } { "peak, line " (at.line) }
                            }
                        }
                    }
                    .legend {
                        span { "line " (first.line) }
                        span { i.parameters {} "parameters" i.live {} "other live tensors" }
                        span { "line " (last.line) }
                    }
                }
            }
        }
    }

    pub(super) fn timeline(&self, time: &Time) -> Markup {
        let across = |seconds: f64| format!("{:.2}", WIDTH * seconds / time.step_seconds);
        let span = |span: &Span| {
            let class = span.lane.split(' ').next().unwrap_or_default();
            html! {
                rect class=(class) x=(across(span.start_seconds)) width=(across(span.seconds)) height="1" data-line=(span.line) {
                    title { (span.op) " at line " (span.line) ": " (seconds(span.seconds)) }
                }
            }
        };
        html! {
            section {
                h2 { "A step on " (time.machine) " " small { (words::time_parts(time)) } }
                #timeline.chart {
                    @for lane in time.timeline.chunk_by(|one, next| one.lane == next.lane) {
                        .scale { (lane_name(&lane[0].lane)) }
                        svg viewBox={ "0 0 " (WIDTH) " 1" } preserveAspectRatio="none" role="img" aria-label=(lane_name(&lane[0].lane)) {
                            @for own in lane { (span(own)) }
                        }
                    }
                    .legend {
                        span { "0" }
                        span { "A loop is drawn once, as long as all its iterations." }
                        span { (seconds(time.step_seconds)) }
                    }
                }
            }
        }
    }
}

fn lane_name(lane: &str) -> &str {
    match lane {
        "wait" => "exposed",
        "link 0" => "inner links",
        "link 1" => "outer links",
        other => other,
    }
}
