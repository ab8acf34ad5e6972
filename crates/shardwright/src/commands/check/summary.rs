//! What a right run cost, for people and for scripts.

use std::io::{self, Write};

use clap::ValueEnum;
use serde_json::json;
use shardwright_engine::check::{Device, Report};

#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

pub(super) fn write(out: &mut dyn Write, report: &Report, format: Format) -> io::Result<()> {
    match format {
        Format::Text => text(out, report),
        Format::Json => {
            let device = |device: &Device| json!({"bytes": device.bytes, "operations": device.operations, "collectives": device.collectives});
            let summary = json!({
                "grid": report.grid,
                "bytes": report.bytes(),
                "work": report.work(),
                "operations": report.operations,
                "devices": Vec::from_iter(report.devices.iter().map(device)),
            });
            writeln!(out, "{summary:#}")
        }
    }
}

fn text(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let shape = Vec::from_iter(report.grid.iter().map(usize::to_string)).join("x");
    match report.grid.iter().product() {
        1usize => writeln!(out, "right: the results match on 1 device")?,
        count if report.grid.len() == 1 => {
            writeln!(out, "right: the results match on {count} devices")?
        }
        count => writeln!(out, "right: the results match on {count} devices ({shape})")?,
    }
    if report.devices.is_empty() {
        return Ok(());
    }
    writeln!(out, "bytes: {} sent by the busiest device", report.bytes())?;
    let mut first = 0;
    for alike in
        report.devices.chunk_by(|a, b| (a.bytes, &a.collectives) == (b.bytes, &b.collectives))
    {
        match alike.len() {
            1 => write!(out, "  device {first}: {} bytes", alike[0].bytes)?,
            2 => write!(out, "  devices {first} and {}: {} bytes each", first + 1, alike[0].bytes)?,
            count => write!(
                out,
                "  devices {first} to {}: {} bytes each",
                first + count - 1,
                alike[0].bytes
            )?,
        }
        alike[0]
            .collectives
            .iter()
            .try_for_each(|(name, count)| write!(out, ", {count} {name}"))?;
        writeln!(out)?;
        first += alike.len();
    }
    match report.work() {
        Some(work) => writeln!(
            out,
            "work: {work:.2} times the whole program's {} float operations",
            report.operations
        ),
        None => writeln!(out, "work: the whole program has no float operations"),
    }
}
