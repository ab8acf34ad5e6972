//! The hardware that a program is priced on.

mod built_in;
mod network;

use std::fmt::Write;

/// How fast devices compute, how much they hold, and how they are linked.
///
/// The rates are those that large kernels and transfers reach, not the peaks of a data sheet. Devices are
/// numbered in the row-major order of the grid, so its last axis gets the fastest links.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    /// What reports call it.
    pub name: String,
    /// The TFLOP/s of a product of 16-bit matrices. Wider elements take longer in proportion.
    pub tflops: f64,
    /// The memory of a device, in GiB.
    pub memory_gib: f64,
    /// The GB/s at which a device reads or writes that memory.
    pub memory_gb_per_s: f64,
    /// The microseconds that each kernel takes beyond its work.
    pub kernel_us: f64,
    /// The microseconds that each collective takes beyond its hops and its bytes.
    pub collective_us: f64,
    /// Whether a device can compute while it communicates.
    pub overlaps: bool,
    /// The levels of links, the innermost first. There is at least one.
    pub links: Vec<Link>,
}

/// No figure is NaN.
impl Eq for Machine {}

/// One level of a machine's network.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// How many consecutive devices it joins. The last level joins all.
    pub devices: Option<u32>,
    /// The GB/s that one device sends. In a torus, those of one link in one direction.
    pub gb_per_s: f64,
    /// What stands for that in an all-reduce, if the switch does the sums.
    pub reduce_gb_per_s: Option<f64>,
    /// The microseconds from one device to the next.
    pub hop_us: f64,
    /// Its shape, unless it is a switch.
    pub torus: Option<Torus>,
}

/// Devices that are linked only to their neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Torus {
    /// The number of directions.
    pub dimensions: u32,
    /// How many devices a line needs to close to a ring.
    pub ring: u32,
}

impl Machine {
    /// The memory of a device.
    pub fn memory_bytes(&self) -> u64 {
        (self.memory_gib * f64::from(1 << 30)) as u64
    }

    /// The operations a second of a contraction whose operands have elements of this many bytes.
    pub fn flops(&self, element_bytes: u32) -> f64 {
        self.tflops * 1e12 * 2.0 / f64::from(element_bytes.max(2))
    }

    /// The seconds that it takes to read or write `bytes` of memory.
    pub fn memory_seconds(&self, bytes: f64) -> f64 {
        bytes / (self.memory_gb_per_s * 1e9)
    }

    /// The rate of the innermost link, by which costs count seconds as bytes.
    pub fn bytes_per_second(&self) -> f64 {
        self.links[0].gb_per_s * 1e9
    }

    /// The value of a plan's key `machine`: the name of a built-in machine, or else an inline table.
    pub fn to_toml(&self) -> String {
        if Machine::built_in(&self.name).as_ref() == Some(self) {
            return format!("\"{}\"", self.name);
        }
        let link = |link: &Link| {
            let mut text = format!("{{ gb_per_s = {:?}, hop_us = {:?}", link.gb_per_s, link.hop_us);
            link.devices.inspect(|devices| _ = write!(text, ", devices = {devices}"));
            link.reduce_gb_per_s.inspect(|rate| _ = write!(text, ", reduce_gb_per_s = {rate:?}"));
            if let Some(Torus { dimensions, ring }) = link.torus {
                _ = write!(text, ", torus = {{ dimensions = {dimensions}, ring = {ring} }}");
            }
            text + " }"
        };
        let escaped = |letter: char| match letter {
            '"' | '\\' | '\0'..' ' | '\x7f' => format!("\\u{:04x}", u32::from(letter)),
            _ => letter.to_string(),
        };
        format!(
            "{{ name = \"{}\", tflops = {:?}, memory_gib = {:?}, memory_gb_per_s = {:?}, \
             kernel_us = {:?}, collective_us = {:?}, overlaps = {}, link = [{}] }}",
            String::from_iter(self.name.chars().map(escaped)),
            self.tflops,
            self.memory_gib,
            self.memory_gb_per_s,
            self.kernel_us,
            self.collective_us,
            self.overlaps,
            Vec::from_iter(self.links.iter().map(link)).join(", "),
        )
    }
}
