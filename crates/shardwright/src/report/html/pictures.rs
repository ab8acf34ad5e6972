//! Pictures of tensors on the grid. Each distinct one is in the page once, as a template.

use indexmap::IndexMap;
use maud::{Markup, html};
use shardwright_engine::explain::{Layout, Report};

use crate::report::words::{self, bytes, layout_key};

/// The turn of the colour wheel between blocks that keeps any number of them apart.
const GOLDEN_ANGLE: usize = 137;

pub(super) struct Pictures<'a>(IndexMap<(&'a str, &'a str, &'a str, u64), &'a Layout>);

impl<'a> Pictures<'a> {
    pub(super) fn new(report: &'a Report) -> Pictures<'a> {
        let parameters = report.arguments.iter().chain(&report.results).map(|it| &it.layout);
        let reshards = report
            .collectives
            .iter()
            .flat_map(|it| [&it.from, &it.to, &it.before, &it.after])
            .flatten();
        let padded = report.padding.tensors.iter().map(|group| &group.layout);
        let listed = report.listing.iter().flat_map(|listing| &listing.layouts);
        let all = parameters.chain(reshards).chain(padded).chain(listed);
        Pictures(all.map(|layout| (layout_key(layout), layout)).collect())
    }

    /// The number of the template of a layout of the report.
    pub(super) fn number(&self, layout: &Layout) -> usize {
        self.0.get_index_of(&layout_key(layout)).expect("each layout of the report has a picture")
    }

    pub(super) fn descriptions(&self) -> Vec<&str> {
        self.0.values().map(|layout| &*layout.description).collect()
    }

    /// A layout in words, which shows its picture when it is pressed.
    pub(super) fn button(&self, layout: &Layout) -> Markup {
        html! { button.layout data-layout=(self.number(layout)) { (layout.description) } }
    }

    pub(super) fn templates(&self) -> Markup {
        html! {
            @for (number, layout) in self.0.values().enumerate() {
                template id={ "layout-" (number) } { (figure(layout)) }
            }
        }
    }
}

pub(super) fn figure(layout: &Layout) -> Markup {
    let picture = &layout.picture;
    let columns = words::drawn(&picture.columns);
    let label = |labels: &[String], band: Option<usize>| {
        html! { th { (band.map_or("…", |band| &labels[band])) } }
    };
    html! {
        figure {
            figcaption {
                code { (layout.global_type) } " as " code { (layout.description) }
                br;
                "Shard: " code { (layout.shard_type) } ", " (bytes(layout.shard_bytes))
            }
            table.blocks.partial[!layout.partial.is_empty()] {
                tr { th {} @for &column in &columns { (label(&picture.columns.labels, column)) } }
                @for row in words::drawn(&picture.rows) {
                    tr {
                        (label(&picture.rows.labels, row))
                        @for &column in &columns {
                            @if let Some((row, column)) = row.zip(column) {
                                @let hue = (210 + (row * columns.len() + column) * GOLDEN_ANGLE) % 360;
                                td style={ "--hue:" (hue) } {
                                    (words::holders(picture, &picture.blocks[row][column]))
                                }
                            } @else {
                                th { "…" }
                            }
                        }
                    }
                }
            }
            p { (words::legend(layout)) }
        }
    }
}
