//! Which reshard of the source each collective of the per-device code is a step of.

use rustc_hash::FxHashMap;
use shardwright_ir::{Body, Name, OpId};
use shardwright_measure::Code;
use shardwright_sharding::cost::Traffic;
use shardwright_sharding::{Axis, Layout};
use shardwright_spmd::{Conversion, Member, Step};

/// The conversions of one function, by the segment that writes each, the name that its values have apart from
/// their step, and the op that they are written for.
pub(super) struct Conversions<'a>(FxHashMap<(usize, Name<&'a str>, OpId), Written<'a>>);

/// A conversion whose collectives are met one after the other.
pub(super) struct Written<'a> {
    /// The segment that needs it.
    pub(super) segment: usize,
    pub(super) conversion: &'a Conversion,
    /// The others of its bucket.
    pub(super) others: &'a [Member],
    /// The first of its moves that may have another collective.
    next_move: usize,
}

fn stem(body: &Body, name: Name) -> Name<&str> {
    Name { step: 0, ..name.with_base(&body.table()[name.base]) }
}

impl<'a> Conversions<'a> {
    pub(super) fn of(code: &'a Code) -> Self {
        let (mut all, mut waiting) = (FxHashMap::default(), FxHashMap::default());
        for (segment, (steps, schedule)) in code.steps.iter().zip(&code.schedules).enumerate() {
            let source = code.solved.segment(segment);
            let mut batches = schedule.iter().flat_map(|it| &it.batches).peekable();
            for (number, step) in (0..).zip(&steps.list) {
                let place = (segment, source.body.origin(step.op(source.map)));
                while let Some(batch) = batches.next_if(|batch| batch.before == number) {
                    // The values of a batch are named after its first member.
                    let name = &batch.members[0].transfer.name;
                    waiting.insert(name.with_base(&*name.base), (place, &batch.members[1..]));
                }
                let Step::Convert(conversion) = step else { continue };
                let name = stem(source.body, conversion.name);
                let (place, others) = waiting.remove(&name).unwrap_or((place, &[]));
                all.insert(
                    (place.0, name, place.1),
                    Written { segment, conversion, others, next_move: 0 },
                );
            }
        }
        Conversions(all)
    }

    /// The one that the op `op` of the per-device `body` of a segment is written for, if there is one.
    pub(super) fn find(
        &mut self,
        segment: usize,
        body: &'a Body,
        op: OpId,
    ) -> Option<&mut Written<'a>> {
        self.0.get_mut(&(segment, stem(body, body.name(body.results(op).next()?)), body.origin(op)))
    }
}

impl<'a> Written<'a> {
    /// The layouts before and after the move of the next collective, which has this `traffic` along `axes`.
    /// The conversion starts `from` a layout.
    pub(super) fn advance(
        &mut self,
        from: &'a Layout,
        traffic: Traffic,
        axes: &[Axis],
    ) -> Option<[&'a Layout; 2]> {
        let moves = self.conversion.moves.as_deref()?;
        let number = (self.next_move..moves.len()).find(|&number| {
            moves[number].traffic().is_some_and(|(own, own_axes)| {
                own == traffic
                    && own_axes.iter().any(|own| axes.iter().any(|axis| axis.overlaps(*own)))
            })
        })?;
        // An exchange between neighbours may take several sends.
        self.next_move = number + usize::from(traffic != Traffic::Send);
        Some([
            number.checked_sub(1).map_or(from, |last| &moves[last].layout),
            &moves[number].layout,
        ])
    }
}
