//! Lines and tables that fit a terminal.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(super) const PLAIN: Style = Style::new();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const HEADING: Style = AnsiColor::Cyan.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();

const INDENT: usize = 2;
const GAP: usize = 2;
/// A table whose columns would have to be narrower is written as a list.
const NARROWEST_COLUMN: usize = 14;

/// Where text is shown.
#[derive(Clone, Copy)]
pub(crate) struct Terminal {
    /// In cells.
    pub(crate) width: usize,
    pub(crate) has_colour: bool,
}

/// Text that is being written. No line of it is wider than the terminal.
pub(super) struct Page {
    pub(super) terminal: Terminal,
    pub(super) text: String,
}

impl Page {
    pub(super) fn new(terminal: Terminal) -> Page {
        Page { terminal, text: String::new() }
    }

    pub(super) fn gap(&mut self) {
        self.text.push('\n');
    }

    pub(super) fn heading(&mut self, title: &str) {
        self.gap();
        self.paragraph(0, HEADING, "", title);
    }

    /// `label` and then `text`, whose later lines start where its first does.
    pub(super) fn paragraph(&mut self, indent: usize, style: Style, label: &str, text: &str) {
        let (mut label, text) = (printable(label), printable(text));
        let start = indent + label.width();
        if start + NARROWEST_COLUMN > self.terminal.width && !label.is_empty() {
            return self.paragraph(indent, style, "", &(label + &text));
        }
        for line in wrapped(&text, self.terminal.width.saturating_sub(start)) {
            let lead = format!("{:indent$}{}", "", std::mem::take(&mut label));
            let line = self.styled(style, line);
            self.text += &format!("{lead}{:1$}{line}\n", "", start - lead.width());
        }
    }

    /// One line, cut off at the edge.
    pub(super) fn line(&mut self, indent: usize, style: Style, text: &str) {
        let text = clipped(&printable(text), self.terminal.width.saturating_sub(indent));
        let text = self.styled(style, text.trim_end());
        self.text += &format!("{:indent$}{text}\n", "");
    }

    /// A table whose first row is its head. A cell that is too wide goes on below.
    pub(super) fn table<const N: usize>(&mut self, rows: &[[String; N]]) {
        let rows: Vec<[String; N]> =
            rows.iter().map(|row| row.each_ref().map(|it| printable(it))).collect();
        let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(widest);
        let room = self.terminal.width.saturating_sub(INDENT + GAP * (N - 1));
        let fits =
            |&most: &usize| widths.iter().map(|&width| width.min(most)).sum::<usize>() <= room;
        let Some(most) = (NARROWEST_COLUMN..=room).rev().find(fits) else {
            return self.list(&rows);
        };
        for (number, row) in rows.iter().enumerate() {
            let cells = row.each_ref().map(|cell| wrapped(cell, most));
            for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let cell = |(lines, width): (&Vec<&str>, usize)| {
                    padded(lines.get(line).copied().unwrap_or_default(), width.min(most) + GAP)
                };
                let text: String = cells.iter().zip(widths).map(cell).collect();
                self.line(INDENT, if number == 0 { FAINT } else { PLAIN }, text.trim_end());
            }
        }
    }

    fn list<const N: usize>(&mut self, rows: &[[String; N]]) {
        for row in &rows[1..] {
            self.paragraph(INDENT, PLAIN, "", &row[0]);
            for (head, cell) in rows[0].iter().zip(row).skip(1).filter(|it| !it.1.is_empty()) {
                self.paragraph(2 * INDENT, PLAIN, &format!("{head}: "), cell);
            }
        }
    }

    fn styled(&self, style: Style, text: &str) -> String {
        let style = if self.terminal.has_colour { style } else { PLAIN };
        format!("{style}{text}{style:#}")
    }
}

/// `text` with spaces after it, up to `width` cells.
pub(super) fn padded(text: &str, width: usize) -> String {
    format!("{text}{:1$}", "", width.saturating_sub(text.width()))
}

/// Text from users' files must not steer the terminal.
fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace('\t', " ").replace(steers, "\u{fffd}")
}

/// The length in bytes of the longest start of `text` that fits in `width` cells.
fn fitting(text: &str, width: usize) -> usize {
    let mut used = 0;
    let mut characters = text.char_indices();
    let overflow = characters.find(|&(_, c)| {
        used += c.width().unwrap_or(0);
        used > width
    });
    overflow.map_or(text.len(), |(at, _)| at)
}

fn clipped(text: &str, width: usize) -> String {
    if fitting(text, width) == text.len() {
        return text.to_owned();
    }
    format!("{}…", &text[..fitting(text, width.saturating_sub(1))])
}

/// Lines of at most `width` cells. They end at a space if they can, and else after a dot.
fn wrapped(mut text: &str, width: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    loop {
        let end = fitting(text, width).max(text.ceil_char_boundary(1));
        if end == text.len() {
            lines.push(text);
            return lines;
        }
        let space = text[..text.ceil_char_boundary(end + 1)].rfind(' ').filter(|&at| at > 0);
        let end = space.or_else(|| text[..end].rfind('.').map(|at| at + 1)).unwrap_or(end);
        lines.push(text[..end].trim_end());
        text = text[end..].trim_start();
    }
}
