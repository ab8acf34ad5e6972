//! How long a call takes on a machine.

use serde::Serialize;
use shardwright_measure::{self as measure, Lane, Run};

use super::Explainer;

/// Neighbouring spans of a lane are merged until each is about this share of the step.
const LEAST_SHARE: f64 = 1.0 / 500.0;

/// The predicted time of one call.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Time {
    /// The name of the machine.
    pub machine: String,
    /// The memory of one of its devices.
    pub memory_bytes: u64,
    /// From start to end: the work, and the exposed communication.
    pub step_seconds: f64,
    /// The time in which a device computes.
    pub work_seconds: f64,
    /// The time in which it waits for collectives.
    pub exposed_seconds: f64,
    /// The time of collectives that run while it does something else.
    pub hidden_seconds: f64,
    /// The operations of the whole function a second, over those that all devices could do in 16 bits.
    pub share_of_peak: f64,
    /// What happens when, lane by lane. A loop is there once, as long as all its iterations.
    pub timeline: Vec<Span>,
}

/// A stretch of the timeline.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Span {
    /// `work`, `wait`, or `link 0` and so on for the levels of the network, the innermost first.
    pub lane: String,
    /// When it starts.
    pub start_seconds: f64,
    /// How long the lane is busy in it.
    pub seconds: f64,
    /// The op of the per-device program that takes most of that.
    pub op: String,
    /// That op's line.
    pub line: usize,
}

impl Explainer<'_> {
    /// `operations` are those of the whole function.
    pub(super) fn time(&self, run: &Run, operations: f64) -> Option<Time> {
        let (machine, time) = self.program.machine().zip(run.time)?;
        let devices = measure::devices(self.program.main_grid().as_ref()) as f64;
        let possible = time.step * devices * machine.flops(2);
        Some(Time {
            machine: machine.name.clone(),
            memory_bytes: machine.memory_bytes(),
            step_seconds: time.step,
            work_seconds: time.work,
            exposed_seconds: time.exposed,
            hidden_seconds: time.hidden,
            share_of_peak: if possible > 0.0 { operations / possible } else { 0.0 },
            timeline: self.timeline(run.timeline.clone(), LEAST_SHARE * time.step),
        })
    }

    /// Short spans of a lane that start within the same `grain` of seconds become one.
    fn timeline(&self, mut spans: Vec<measure::Span>, grain: f64) -> Vec<Span> {
        spans.sort_by_key(|span| span.lane);
        let go_together = |one: &measure::Span, next: &measure::Span| {
            one.lane == next.lane
                && next.seconds < grain
                && (one.start / grain).floor() == (next.start / grain).floor()
        };
        let merged = |spans: &[measure::Span]| {
            let longest = spans.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
            Some(Span {
                lane: match longest.lane {
                    Lane::Work => "work".to_owned(),
                    Lane::Wait => "wait".to_owned(),
                    Lane::Link(level) => format!("link {level}"),
                },
                start_seconds: spans[0].start,
                seconds: spans.iter().map(|span| span.seconds).sum(),
                op: self.program.body(longest.op).op_name(longest.op.op).to_owned(),
                line: self.op_location(longest.op).line,
            })
        };
        spans.chunk_by(go_together).filter_map(merged).collect()
    }
}
