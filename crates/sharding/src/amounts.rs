//! Bytes, operations and times in words, to three digits.

/// Such as `96 B` or `1.75 GiB`.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"])
}

/// Such as `2.50 Tflop`.
pub fn operations(count: f64) -> String {
    scaled(count, 1000.0, ["flop", "kflop", "Mflop", "Gflop", "Tflop", "Pflop", "Eflop"])
}

/// Such as `41.5 µs` or `1.10 s`.
pub fn seconds(seconds: f64) -> String {
    scaled(1e9 * seconds, 1000.0, ["ns", "µs", "ms", "s"])
}

fn scaled<const N: usize>(amount: f64, step: f64, units: [&str; N]) -> String {
    let power = (1..units.len()).take_while(|&power| amount >= step.powi(power as i32)).count();
    let amount = amount / step.powi(power as i32);
    let decimals = match amount {
        _ if power == 0 => 0,
        100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{amount:.decimals$} {}", units[power])
}
