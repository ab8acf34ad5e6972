//! Learning from one layer where moves in the next can stop.

/// What the moves at wires that [look](super::Solver::look) alike, as in repeated layers, have come to of late.
#[derive(Clone, Copy, Default)]
pub(super) struct Precedent {
    /// By how much they let the cost grow. It is 0 if they failed.
    growth: Option<f64>,
    /// Whether they came to that twice in a row.
    is_confirmed: bool,
}

impl Precedent {
    pub(super) fn note(&mut self, growth: f64) {
        self.is_confirmed = self.growth.replace(growth) == Some(growth);
    }

    /// The growth at which a move may stop, since going on has not paid at the other wires.
    pub(super) fn goal(self) -> Option<f64> {
        self.growth.filter(|_| self.is_confirmed)
    }

    pub(super) fn is_hopeless(self) -> bool {
        self.goal() == Some(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_growth_twice_in_a_row_is_a_goal() {
        let mut precedent = Precedent::default();
        let goals = [0.0, -3.0, -3.0, -5.0, 0.0, 0.0].map(|growth| {
            assert!(!precedent.is_hopeless());
            precedent.note(growth);
            precedent.goal()
        });
        assert_eq!(goals, [None, None, Some(-3.0), None, None, Some(0.0)]);
        assert!(precedent.is_hopeless());
    }
}
