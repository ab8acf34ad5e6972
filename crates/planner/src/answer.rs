//! What the planner has found.

use shardwright_plan::Plan;

/// The best plan, and the next best choices.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// The plan as TOML, with its figures in comments.
    pub text: String,
    /// The same, for `Engine::set_plan`.
    pub plan: Plan,
    /// That of the plan, and then the best on a few other grids.
    pub choices: Vec<Choice>,
    /// No plan's step is shorter: the products alone take this long if all devices share them evenly.
    pub lower_bound_seconds: f64,
    /// The cap on memory that the choices meet.
    pub cap_bytes: u64,
}

/// A grid, and the figures of the best plan on it. They are those of `explain`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The name of each axis.
    pub axes: Vec<String>,
    /// The size of each.
    pub shape: Vec<u64>,
    /// The time of one call.
    pub step_seconds: f64,
    /// The time of its work and of all its communication, hidden or not.
    pub serial_seconds: f64,
    /// The most that a device holds at once.
    pub peak_bytes: u64,
    /// What the busiest device sends.
    pub bytes_per_device: u64,
    /// The part of the step that the products would take at the machine's full rate.
    pub share_of_peak: f64,
}

/// What has come of the search for one number of devices.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// There is a plan.
    Fits(Box<Found>),
    /// No plan that was found meets the cap.
    Exceeds(Shortfall),
}

/// How close the leanest plan has come to the cap.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shortfall {
    /// The cap.
    pub cap_bytes: u64,
    /// The peak of that plan.
    pub least_bytes: u64,
    /// What a device holds there, with a line for each of the largest tensors.
    pub account: String,
}

impl Choice {
    /// Such as `data 8 x model 4`.
    pub fn grid_text(&self) -> String {
        let axes = self.axes.iter().zip(&self.shape).map(|(name, size)| format!("{name} {size}"));
        Vec::from_iter(axes).join(" x ")
    }
}
