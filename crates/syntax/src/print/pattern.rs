//! Ops that are like an earlier one are printed by copying its text.
//!
//! A [twin](shardwright_ir::Body::twin) takes all but its operands from it, regions included. An op
//! that has only the same [`OpForm`] also brings its own tensor types, and the earlier one may have been
//! in any body that the thread has printed.

use std::cell::RefCell;

use shardwright_ir::{
    Body, DenseMap, Key, OpForm, OpFormCache, OpId, OpKind, Pooled, TensorClass, TypeId, ValueId,
    index_of,
};
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::printer::{Custom, Printer, is_named_by_place};
use super::writer::Printed;
use crate::{Aliases, Names, Release};

/// The most operands of a twin that is copied.
const MOST_OPERANDS: usize = 16;

/// The longest text that outlives its body.
const LONGEST_SHARED: usize = 512;

thread_local! {
    /// The patterns of earlier bodies.
    static EARLIER: RefCell<OpFormCache<Shared>> = RefCell::default();
}

/// A pattern whose steps refer to a text of its own.
struct Shared {
    text: Buffer,
    steps: Box<[(Pooled, Hole)]>,
}

/// A pattern is a list of `steps`.
pub(super) struct Patterns {
    /// A text that the writer has kept, and what comes after it.
    steps: Vec<(Pooled, Hole)>,
    by_form: DenseMap<OpForm, Pooled>,
    /// For each op that is its own twin.
    by_twin: Vec<Twin>,
    /// How many names were printed that depend on where their value is. No copy can have those.
    pub(super) positional_names: usize,
}

#[derive(Clone, Copy)]
enum Hole {
    /// The operand at this position.
    Operand(u8),
    /// The type at this position among those of the form.
    Type(u8),
    End,
}

#[derive(Clone, Copy)]
enum Twin {
    /// No op repeats it, so a pattern would be wasted.
    Alone,
    Wanted,
    Known {
        steps: Pooled,
        indent: u32,
    },
}

impl Patterns {
    pub(super) fn new(body: &Body) -> Patterns {
        const MOST_RESERVED: usize = 128;
        let mut by_twin = vec![Twin::Alone; body.op_count()];
        for op in body.all_ops().filter(|&op| body.twin(op) != op) {
            by_twin[index_of(body.twin(op))] = Twin::Wanted;
        }
        let forms = (body.op_count() / 4).min(MOST_RESERVED);
        let mut by_form = DenseMap::default();
        by_form.reserve(forms);
        Patterns { steps: Vec::with_capacity(8 * forms), by_form, by_twin, positional_names: 0 }
    }
}

/// Where the text and the places of a recording start.
#[derive(Clone, Copy)]
struct Start {
    text: usize,
    places: usize,
}

impl Printer<'_> {
    /// Runs `print`, which prints `op` from its name up to its location, unless a twin has.
    #[inline]
    pub(super) fn twinned(&mut self, op: OpId, print: impl FnOnce(&mut Self)) {
        let (body, twin) = (self.body, index_of(self.body.twin(op)));
        let is_wanted = match self.patterns.by_twin[twin] {
            Twin::Known { steps, indent } if indent as usize == self.indent => {
                return self.replay(steps, body.operands(op), &[]);
            }
            Twin::Alone => false,
            Twin::Wanted | Twin::Known { .. } => {
                !is_named_by_place(body.kind(op)) && body.operands(op).len() <= MOST_OPERANDS
            }
        };
        let positional_names = self.patterns.positional_names;
        self.recording(is_wanted, |printer, start| {
            print(printer);
            if is_wanted
                && (body.regions(op).is_empty()
                    || printer.patterns.positional_names == positional_names)
                && let Some(steps) = printer.learn(start, body.operands(op), &[])
            {
                printer.patterns.by_twin[twin] =
                    Twin::Known { steps, indent: printer.indent as u32 };
            }
        });
    }

    /// Runs `print`, which prints a part of the custom form of `op` that holds no region, unless it has
    /// for the same form. The part may depend on the types of the `results`, and of no others.
    #[inline]
    pub(super) fn patterned(
        &mut self,
        op: OpId,
        results: impl ExactSizeIterator<Item = ValueId>,
        print: impl FnOnce(&mut Self) -> Custom,
    ) -> Custom {
        let body = self.body;
        let count = body.operands(op).len() + results.len();
        let class = |ty| TensorClass::new(body.table().tensor(ty)?.element, 0);
        let found = OpForm::of(body, op, results, class);
        if let Some((form, types)) = &found
            && let Some(&steps) = self.patterns.by_form.get(form)
        {
            self.replay(steps, body.operands(op), types);
            return Some(());
        }
        self.novel(op, found.as_ref().map(|(form, types)| (*form, &types[..count])), print)
    }

    /// Runs `print`, and makes a pattern of its text if `op` has a form, with these types.
    #[inline(never)]
    fn novel(
        &mut self,
        op: OpId,
        form: Option<(OpForm, &[TypeId])>,
        print: impl FnOnce(&mut Self) -> Custom,
    ) -> Custom {
        let Some((form, types)) = form else { return print(self) };
        let (body, operands) = (self.body, self.body.operands(op));
        if let Some(steps) = self.borrow_pattern(&form) {
            self.patterns.by_form.insert(form, steps);
            self.replay(steps, operands, types);
            return Some(());
        }
        self.recording(true, |printer, start| {
            print(printer)?;
            // Whether a named op's maps go without saying depends on its shapes.
            if (body.kind(op) == OpKind::LinalgGeneric
                || body.attr_id(op, Key::INDEXING_MAPS).is_none())
                && let Some(steps) = printer.learn(start, operands, types)
            {
                printer.patterns.by_form.insert(form, steps);
                printer.lend_pattern(&form, steps);
            }
            Some(())
        })
    }

    /// What the text of a form depends on. `None` if that is more than the options, as where maps are
    /// numbered, or if printing it may find a problem.
    fn context(&self) -> Option<u64> {
        let is_plain = self.options.names == Names::Source && self.release != Release::Llvm19;
        is_plain.then(|| self.aliases.map_or(0, Aliases::identity) << 8 | self.release as u64)
    }

    /// A copy of the pattern that an earlier body had for `form`.
    fn borrow_pattern(&mut self, form: &OpForm) -> Option<Pooled> {
        let context = self.context()?;
        EARLIER.with_borrow_mut(|earlier| {
            let Shared { text, steps } = earlier.entry(context, form, self.table)?.as_ref()?;
            let start = self.writer.adopt(text)?;
            let steps = steps.iter().map(|&(text, hole)| (text.moved(start), hole));
            Some(Pooled::append(&mut self.patterns.steps, steps))
        })
    }

    /// Leaves the pattern for `form` to later bodies.
    fn lend_pattern(&self, form: &OpForm, steps: Pooled) {
        let steps = steps.of(&self.patterns.steps);
        let len = steps.iter().map(|step| step.0.len()).sum();
        let Some(context) = self.context().filter(|_| len <= LONGEST_SHARED) else { return };
        EARLIER.with_borrow_mut(|earlier| {
            let Some(entry) = earlier.entry(context, form, self.table) else { return };
            let mut text = Buffer::with_capacity(len);
            let copy = |&(kept, hole): &(Pooled, Hole)| {
                let start = text.len();
                text.push_part(self.memory(), kept);
                (Pooled::between(start, text.len()), hole)
            };
            let steps = steps.iter().map(copy).collect();
            *entry = Some(Shared { text, steps });
        });
    }

    /// Runs `work`, during which the places of values and types are recorded if `is_wanted`.
    #[inline]
    fn recording<T>(&mut self, is_wanted: bool, work: impl FnOnce(&mut Self, Start) -> T) -> T {
        let start = Start { text: self.out.len(), places: self.places.len() };
        let was_recording = self.is_recording;
        self.is_recording |= is_wanted;
        let result = work(self, start);
        self.is_recording = was_recording;
        if !was_recording {
            self.places.truncate(start.places);
        }
        result
    }

    fn replay(&mut self, steps: Pooled, operands: &[ValueId], types: &[TypeId]) {
        for index in steps.range() {
            let (text, hole) = self.patterns.steps[index];
            self.recall(text);
            match hole {
                Hole::Operand(position) => self.inline_value(operands[position as usize]),
                Hole::Type(position) => self.ty(types[position as usize]),
                Hole::End => {}
            }
        }
    }

    /// The pattern of the text from `start` on, with holes for `operands` and the tensors among `types`.
    fn learn(&mut self, start: Start, operands: &[ValueId], types: &[TypeId]) -> Option<Pooled> {
        // Of two equal operands, the text does not tell which is which.
        (1..operands.len()).all(|it| !operands[..it].contains(&operands[it])).then_some(())?;
        let (mut holes, table) = (SmallVec::<[_; 16]>::new(), self.table);
        let (mut named, mut typed) = (0u32, 0u32);
        for (printed, place) in &self.places[start.places..] {
            let hole = match *printed {
                Printed::Value(value) => operands.iter().position(|&it| it == value).map(|at| {
                    named |= 1 << at;
                    Hole::Operand(at as u8)
                }),
                Printed::Type(ty) => {
                    let at = types.iter().position(|&it| it == ty);
                    at.filter(|_| table.tensor(ty).is_some()).map(|at| {
                        typed |= 1 << at;
                        Hole::Type(at as u8)
                    })
                }
            };
            holes.extend(hole.map(|hole| (place.start - start.text..place.end - start.text, hole)));
        }
        // What is left out was found to follow from the rest, which need not hold for another op.
        let is_left_out = |(at, ty): (usize, &TypeId)| {
            typed & 1 << at == 0 && !types[..at].contains(ty) && table.tensor(*ty).is_some()
        };
        if named.trailing_ones() as usize != operands.len()
            || types.iter().enumerate().any(is_left_out)
        {
            return None;
        }
        let kept = Some(self.keep(start.text).range()).filter(|kept| !kept.is_empty())?;
        let (steps, mut from) = (&mut self.patterns.steps, kept.start);
        let first = steps.len();
        for (place, hole) in holes {
            steps.push((Pooled::between(from, kept.start + place.start), hole));
            from = kept.start + place.end;
        }
        steps.extend((from < kept.end).then_some((Pooled::between(from, kept.end), Hole::End)));
        Some(Pooled::between(first, steps.len()))
    }
}
