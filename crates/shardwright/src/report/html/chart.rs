//! Memory over the program.

use maud::{Markup, html};

use super::Page;
use crate::report::words::bytes;

/// The chart is this high, and has one unit of width for each sample.
const HEIGHT: f64 = 100.0;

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
        html! {
            section {
                h2 { "Memory of a device over the program" }
                #memory {
                    .scale { span { (bytes(memory.peak_bytes)) } span { "0" } }
                    svg viewBox={ "0 0 " (width) " " (HEIGHT) } preserveAspectRatio="none"
                        role="img" aria-label="Live bytes at each op" {
                        path.live d=(outline) {}
                        rect.parameters y=(format!("{:.1}", top(memory.parameter_bytes))) width=(width) height=(HEIGHT) {}
                        @for (x, sample) in memory.profile.iter().enumerate() {
                            a href={ "#L" (sample.line) } tabindex="-1" {
                                rect x=(x) width="1" height=(HEIGHT) {
                                    title { "line " (sample.line) ": " (bytes(sample.bytes)) }
                                }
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
}
