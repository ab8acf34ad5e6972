//! An op is printed by copying the text of its [twin](Body::twin), with its own operands filled in.

use std::ops::Range;

use shardwright_ir::{Body, Column, Op, OpId, Pooled, ValueId};
use smallvec::SmallVec;

use super::writer::Writer;

/// The most operands of an op that is copied.
const MOST_OPERANDS: usize = 16;

/// The texts of the ops that others repeat.
pub(super) struct Twins {
    of_op: Column<Op, Twin>,
    /// A text that the writer has kept, and the number of the operand that comes after it.
    pub(super) steps: Vec<(Pooled, Option<u8>)>,
    /// Where values were printed, while an op is printed that others will copy.
    pub(super) places: Option<Places>,
    /// How many names were printed that depend on where their value is. No copy can have those.
    pub(super) positional_names: usize,
}

type Places = SmallVec<[(ValueId, Range<usize>); 4]>;

/// What is known about an op that is its own twin.
#[derive(Clone, Copy)]
pub(super) enum Twin {
    /// No op repeats it, so keeping its text would be wasted.
    Alone,
    Wanted,
    Known {
        steps: Pooled,
        indent: u32,
    },
}

impl Twins {
    pub(super) fn new(body: &Body) -> Twins {
        let mut of_op = Column::filled(body.op_count(), Twin::Alone);
        for op in body.all_ops() {
            if body.twin(op) != op && body.operands(op).len() <= MOST_OPERANDS {
                of_op[body.twin(op)] = Twin::Wanted;
            }
        }
        Twins { of_op, steps: Vec::new(), places: None, positional_names: 0 }
    }

    pub(super) fn of(&self, body: &Body, op: OpId) -> Twin {
        self.of_op[body.twin(op)]
    }

    #[inline]
    pub(super) fn record(&mut self, value: ValueId, place: Range<usize>) {
        if let Some(places) = &mut self.places {
            places.push((value, place));
        }
    }

    /// Keeps the text of `op`, which is all from `start` on, with holes where `places` has its operands.
    pub(super) fn learn(
        &mut self,
        writer: &mut Writer,
        (body, op): (&Body, OpId),
        (start, indent): (usize, usize),
        places: &Places,
    ) -> Option<()> {
        let operands = body.operands(op);
        let number = |value| operands.iter().position(|&operand| operand == value);
        // Of two equal operands, the text does not tell which is which.
        let is_told = |at| places.iter().any(|place| number(place.0) == Some(at));
        (0..operands.len()).all(is_told).then_some(())?;
        let kept = Some(writer.keep(start).range()).filter(|kept| !kept.is_empty())?;
        let (first, mut from) = (self.steps.len(), kept.start);
        for (value, place) in places {
            let Some(operand) = number(*value) else { continue };
            let text = Pooled::between(from, kept.start + place.start - start);
            self.steps.push((text, Some(operand as u8)));
            from = kept.start + place.end - start;
        }
        self.steps.push((Pooled::between(from, kept.end), None));
        let steps = Pooled::between(first, self.steps.len());
        self.of_op[body.twin(op)] = Twin::Known { steps, indent: indent as u32 };
        Some(())
    }
}
