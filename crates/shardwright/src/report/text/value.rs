//! One tensor: its blocks, the rule of its op, and where its layout comes from.

use shardwright_engine::explain::{Chain, Picture, Step, Value};
use unicode_width::UnicodeWidthStr;

use super::page::{FAINT, PLAIN, STRONG, WARNING, padded};
use super::{MOST_ENTRIES, Writer};
use crate::report::words::{self, bytes, place, shape};

const ELLIPSIS: &str = "…";

impl Writer<'_> {
    pub(super) fn value(&mut self, value: &Value) {
        let Value { name, layout, location, .. } = value;
        let origin = value.op.as_deref().unwrap_or("an argument");
        let title = format!(
            "%{name}: {}, {origin} at {}",
            layout.global_type,
            place(self.report, location)
        );
        self.page.paragraph(0, STRONG, "", &title);
        self.page.heading(&format!("Layout on {}", words::grid(self.report)));
        if let Some(note) = &value.note {
            self.page.paragraph(2, WARNING, "", note);
        } else {
            let padding = Some(layout.padding_bytes).filter(|&padding| padding > 0);
            let padding =
                padding.map(|padding| format!(", with {} of padding (+)", bytes(padding)));
            let shard = format!(
                "{}, {}{}",
                layout.shard_type,
                bytes(layout.shard_bytes),
                padding.unwrap_or_default()
            );
            self.page.paragraph(2, PLAIN, "layout  ", &layout.description);
            self.page.paragraph(2, PLAIN, "shard   ", &shard);
            self.page.gap();
            self.picture(&value.picture);
            self.page.paragraph(2, FAINT, "", &words::legend(layout));
        }

        let factors = value.factors.iter().map(|factor| {
            let size = factor.size.map_or("?".to_owned(), |size| size.to_string());
            [factor.name.clone(), size, factor.kind.clone(), words::list(&factor.axes)]
        });
        self.table("Rule and chosen option", ["factor", "size", "kind", "split over"], factors);
        let ports = value.ports.iter().map(|port| {
            [
                format!("{} %{}", if port.is_result { "gives" } else { "takes" }, port.name),
                shape(&port.global_type).to_owned(),
                port.indexing_map.clone(),
                port.reduction.clone().unwrap_or_default(),
                port.layout.clone(),
            ]
        });
        self.table(
            "Operands and results",
            ["tensor", "type", "indexing map", "reduction", "layout"],
            ports,
        );
        value.chains.iter().for_each(|chain| self.chain(chain));
    }

    /// Draws as many columns as fit.
    fn picture(&mut self, picture: &Picture) {
        let mut columns = words::drawn(&picture.columns);
        let mut lines = drawing(picture, &columns);
        let room = self.page.terminal.width.saturating_sub(2);
        while lines[1].width() > room && columns.iter().flatten().count() > 2 {
            columns.retain(Option::is_some);
            let before_last = columns.len() - 2;
            columns[before_last] = None;
            lines = drawing(picture, &columns);
        }
        lines.iter().for_each(|line| self.page.line(2, PLAIN, line));
    }

    fn chain(&mut self, chain: &Chain) {
        self.page.heading(&format!("Where axis {} comes from", chain.axis));
        let Some(origin) = &chain.origin else {
            return self.page.paragraph(
                2,
                PLAIN,
                "",
                "No annotation reaches it without a reshard.",
            );
        };
        let report = self.report;
        let row = |step: &Step| {
            [
                place(report, &step.location),
                step.op.clone(),
                format!("%{}", step.value),
                step.layout.clone(),
            ]
        };
        let mut rows = vec![
            ["at", "op", "tensor", "layout"].map(str::to_owned),
            [
                place(report, &origin.location),
                "annotation".to_owned(),
                origin.name.clone(),
                origin.layout.clone(),
            ],
        ];
        rows.extend(chain.steps.iter().map(row));
        if !self.all && chain.steps.len() > MOST_ENTRIES + 1 {
            let skipped = 2 + MOST_ENTRIES / 2..rows.len() - MOST_ENTRIES / 2;
            let gap = [ELLIPSIS, &format!("{} more ops", skipped.len()), "", ""].map(str::to_owned);
            rows.splice(skipped, [gap]);
        }
        self.page.table(&rows);
    }
}

/// The lines of a picture with these columns. The second is its top edge, and none is wider.
fn drawing(picture: &Picture, columns: &[Option<usize>]) -> Vec<String> {
    let label = |labels: &[String], band: Option<usize>| {
        band.map_or(ELLIPSIS.to_owned(), |band| labels[band].clone())
    };
    let row = |row: Option<usize>| {
        let block = |column: &Option<usize>| match row.zip(*column) {
            Some((row, column)) => words::holders(picture, &picture.blocks[row][column]),
            None => ELLIPSIS.to_owned(),
        };
        (label(&picture.rows.labels, row), columns.iter().map(block).collect::<Vec<_>>())
    };
    let head = columns.iter().map(|&column| label(&picture.columns.labels, column)).collect();
    let mut rows = vec![(String::new(), head)];
    rows.extend(words::drawn(&picture.rows).into_iter().map(row));
    let margin = rows.iter().map(|row| row.0.width() + 1).max().unwrap_or(0);
    let widest = |column: usize| rows.iter().map(|row| row.1[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns.len()).map(widest).collect();

    let edge = |[left, middle, right]: [&str; 3]| {
        let spans: Vec<String> = widths.iter().map(|width| "─".repeat(width + 2)).collect();
        format!("{:margin$}{left}{}{right}", "", spans.join(middle))
    };
    let mut lines = Vec::new();
    for (number, (label, cells)) in rows.iter().enumerate() {
        let wall = if number == 0 { ' ' } else { '│' };
        let cell = |(cell, &width): (&String, &usize)| format!(" {} {wall}", padded(cell, width));
        let cells: String = cells.iter().zip(&widths).map(cell).collect();
        lines.push(format!("{}{wall}{cells}", padded(label, margin)));
        lines.push(edge(match number {
            0 => ["┌", "┬", "┐"],
            _ if number + 1 == rows.len() => ["└", "┴", "┘"],
            _ => ["├", "┼", "┤"],
        }));
    }
    lines
}
