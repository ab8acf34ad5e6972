//! How long a collective takes.

use super::{Link, Machine, Torus};
use crate::Axis;
use crate::traffic::Traffic;

impl Machine {
    /// The seconds of a collective along `axes` in which each device sends `sent` bytes. The group of the
    /// first device stands for all.
    pub fn collective_seconds(&self, traffic: Traffic, sent: f64, axes: &[Axis]) -> f64 {
        self.group_seconds(traffic, sent, |devices| Axis::members(axes, devices))
    }

    /// The same for a group of which `members(n)` devices share a run of `n` consecutive ones.
    ///
    /// The latency is that of the hops of a ring, and the rate that of the slowest level that is crossed.
    pub fn group_seconds(&self, traffic: Traffic, sent: f64, members: impl Fn(u32) -> f64) -> f64 {
        let all = members(u32::MAX);
        if sent <= 0.0 || all <= 1.0 {
            return 0.0;
        }
        let is_ring = matches!(traffic, Traffic::Reduce | Traffic::Gather | Traffic::Scatter);
        let (mut below, mut rate, mut hops_us) = (1.0, f64::INFINITY, 0.0f64);
        for link in &self.links {
            let joined = members(link.devices.unwrap_or(u32::MAX));
            if joined <= below {
                continue;
            }
            // A ring that leaves a node uses the links of all its members there.
            let pooled = if is_ring { below } else { 1.0 };
            let (own_rate, hops) = link.crossing(traffic, joined / below, joined == all);
            rate = rate.min(own_rate * pooled);
            hops_us = match is_ring {
                true => hops_us + link.hop_us * hops * all / joined,
                false => hops_us.max(link.hop_us * hops),
            };
            below = joined;
        }
        let rounds = if traffic == Traffic::Reduce { 2.0 } else { 1.0 };
        let (latency, transfer) = (1e-6 * (self.collective_us + rounds * hops_us), sent / rate);
        // A transfer is pipelined in pieces, and so reaches its rate only slowly as it grows.
        latency + transfer + (latency * transfer).sqrt()
    }

    /// The number of the outermost level of links that a group crosses. `members` is as for
    /// [`Machine::group_seconds`].
    pub fn level(&self, members: impl Fn(u32) -> f64) -> usize {
        let all = members(u32::MAX);
        self.links.iter().filter_map(|link| link.devices).filter(|&it| members(it) < all).count()
    }

    /// The same for a group along `axes`.
    pub fn level_of(&self, axes: &[Axis]) -> usize {
        self.level(|devices| Axis::members(axes, devices))
    }
}

impl Link {
    /// The bytes a second of one device, and the hops, where it joins `peers` devices or nodes.
    fn crossing(&self, traffic: Traffic, peers: f64, is_outermost: bool) -> (f64, f64) {
        let rate = 1e9 * self.gb_per_s;
        let Some(Torus { dimensions, ring }) = self.torus else {
            return match (traffic, self.reduce_gb_per_s) {
                (Traffic::Send | Traffic::Exchange, _) => (rate, 1.0),
                (Traffic::Reduce, Some(summed)) if is_outermost => (1e9 * summed, peers - 1.0),
                _ => (rate, peers - 1.0),
            };
        };
        // The group fills one direction after the other. A ring carries data both ways.
        let lengths = || (0..dimensions).map(|filled| peers / f64::from(ring).powi(filled as i32));
        let lines = lengths().filter(|&length| length > 1.0).count() as f64;
        let rings = lengths().filter(|&length| length >= f64::from(ring)).count() as f64;
        let (links, side) = (lines.max(2.0 * rings), peers.powf(1.0 / lines));
        let hops = lines * if rings == lines { side / 2.0 } else { side - 1.0 };
        match traffic {
            Traffic::Send => (rate, 1.0),
            // Half of the data crosses the middle of each line.
            Traffic::Exchange => (rate * links * (4.0 / (lines * side)).min(1.0), hops),
            _ => (rate * links, hops),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: f64 = (1 << 20) as f64;

    fn micros(machine: &str, traffic: Traffic, operand: f64, (stride, size): (u32, u32)) -> f64 {
        let (machine, axis) = (Machine::built_in(machine), Axis { stride, size, dynamic: false });
        let sent = traffic.sent(operand, size.into());
        1e6 * machine.unwrap().collective_seconds(traffic, sent, &[axis])
    }

    #[test]
    fn a_ring_between_nodes_pools_the_links_of_its_members() {
        let rate = |axis: (u32, u32)| {
            Traffic::Scatter.sent(1e12, axis.1.into())
                / micros("h100", Traffic::Scatter, 1e12, axis)
        };
        let rates = [(1, 8), (1, 64), (4, 16), (8, 8)].map(|axis| (rate(axis) / 1e4).round());
        assert_eq!(rates, [36.0, 36.0, 10.0, 5.0]);
        let exchange = |axis| micros("h100", Traffic::Exchange, 256.0 * MIB, axis);
        assert!(exchange((1, 16)) > 6.0 * exchange((1, 8)));
    }

    #[test]
    fn a_tiny_collective_takes_the_hops_of_its_ring() {
        let gather = |size| micros("h100", Traffic::Gather, 1.0, (1, size)).round();
        assert_eq!([1, 2, 8, 16, 64, 256].map(gather), [0.0, 7.0, 11.0, 20.0, 79.0, 312.0]);
    }

    #[test]
    fn a_torus_gets_faster_with_each_ring() {
        let rate = |size: u32| {
            let sent = Traffic::Scatter.sent(1e12, size.into());
            (sent / micros("tpu-v5p", Traffic::Scatter, 1e12, (1, size)) / 1e4).round()
        };
        assert_eq!([2, 4, 8, 16, 64, 512].map(rate), [9.0, 18.0, 18.0, 36.0, 54.0, 54.0]);
    }
}
