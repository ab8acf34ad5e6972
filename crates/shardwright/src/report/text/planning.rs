//! What the planner has found.

use shardwright_engine::planning::{Choice, Found, Outcome};

use super::page::{PLAIN, Page, Terminal};
use crate::report::words::{bytes, percent, seconds};

const FILE: Terminal = Terminal { width: 100, has_colour: false };

fn figures(choice: &Choice) -> [String; 5] {
    let Choice { step_seconds, peak_bytes, bytes_per_device, share_of_peak, .. } = *choice;
    [
        choice.grid_text(),
        seconds(step_seconds),
        bytes(peak_bytes),
        bytes(bytes_per_device),
        percent(share_of_peak, 1.0),
    ]
}

/// The best plan on each of a few grids, and the lower bound.
pub(crate) fn choices(found: &Found) -> String {
    let head = ["", "grid", "step", "memory", "sent", "of peak compute"].map(str::to_owned);
    let row = |(number, choice): (usize, &Choice)| {
        let [grid, step, memory, sent, share] = figures(choice);
        [if number == 0 { "chosen" } else { "" }.to_owned(), grid, step, memory, sent, share]
    };
    let mut page = Page::new(FILE);
    page.table(&Vec::from_iter(
        [head].into_iter().chain(found.choices.iter().enumerate().map(row)),
    ));
    let (bound, cap) = (seconds(found.lower_bound_seconds), bytes(found.cap_bytes));
    page.paragraph(
        0,
        PLAIN,
        "",
        &format!("Lower bound on the step: {bound}. Cap on memory: {cap} a device."),
    );
    page.text
}

/// A row for each of `counts` of devices. The speed-up is over the first that fits.
pub(crate) fn scaling(counts: &[u64], outcomes: &[Outcome]) -> String {
    let head =
        ["devices", "grid", "step", "memory", "sent", "of peak compute", "lower bound", "speed-up"];
    let mut first = None;
    let row = |(count, outcome): (&u64, &Outcome)| match outcome {
        Outcome::Fits(found) => {
            let ([grid, step, memory, sent, share], own) =
                (figures(&found.choices[0]), found.choices[0].step_seconds);
            let speedup = if own > 0.0 { *first.get_or_insert(own) / own } else { 1.0 };
            let bound = seconds(found.lower_bound_seconds);
            [count.to_string(), grid, step, memory, sent, share, bound, format!("{speedup:.2}")]
        }
        Outcome::Exceeds(shortfall) => {
            let mut row = [const { String::new() }; 8];
            (row[0], row[1], row[3]) =
                (count.to_string(), "does not fit".into(), bytes(shortfall.least_bytes));
            row
        }
    };
    let mut page = Page::new(FILE);
    page.table(&Vec::from_iter(
        [head.map(str::to_owned)].into_iter().chain(counts.iter().zip(outcomes).map(row)),
    ));
    page.text
}
