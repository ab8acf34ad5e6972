//! Going through the ops of one function.

use rustc_hash::FxHashMap;
use shardwright_ir::{BlockId, Body, Column, DYNAMIC, Family, Name, OpId, OpKind, Value, ValueId};
use smallvec::SmallVec;

use super::tally::Tally;
use super::{Guess, Known, Tracer};
use crate::program::{CodeId, OpRef, name};

/// What is known of each result of an op. Those at the end may be left out.
pub(super) type Results = SmallVec<[Known; 1]>;

/// The walk of one segment of one function.
pub(super) struct Walk<'w, 'a, 'db> {
    pub(super) tracer: &'w mut Tracer<'a, 'db>,
    pub(super) body: &'a Body,
    /// That of the innermost region.
    pub(super) tally: Tally,
    pub(super) values: Column<Value, Known>,
    /// How many loops are around the current op, those of callers included.
    pub(super) depth: u32,
    code: CodeId,
    segment: usize,
}

/// Walks a function. Returns its tally and its results.
pub(super) fn function(
    tracer: &mut Tracer,
    code: CodeId,
    arguments: &[Known],
    depth: u32,
) -> (Tally, Vec<Known>) {
    let program = tracer.program;
    let (mut tally, mut results) = (Tally::default(), Vec::new());
    // Segments refer to one another's values by name.
    let mut named: FxHashMap<Name<&str>, Known> = (program[code].solved.arguments().zip(arguments))
        .map(|(argument, known)| (name(argument.body, argument.value), known.clone()))
        .collect();
    for (segment, body) in program[code].bodies().enumerate() {
        program.poll();
        let mut values = Column::filled(body.value_count(), Known::default());
        for &import in body.arguments(body.entry()) {
            values[import] = named.get(&name(body, import)).cloned().unwrap_or_default();
        }
        let mut walk = Walk { tracer, body, tally, values, depth, code, segment };
        body.arguments(body.entry()).iter().for_each(|&import| walk.note_shape(import));
        results = walk.block(body.entry());
        if segment + 1 < program[code].bodies().len() {
            let exports = body.ops(body.entry()).iter().flat_map(|&op| body.results(op));
            named.extend(exports.map(|value| (name(body, value), walk.values[value].clone())));
        }
        tally = walk.tally;
    }
    (tally, results)
}

impl Walk<'_, '_, '_> {
    pub(super) fn at(&self, op: OpId) -> OpRef {
        OpRef { code: self.code, segment: self.segment, op }
    }

    pub(super) fn guess(&mut self, guess: fn(OpRef) -> Guess, op: OpId) {
        self.tracer.guesses.insert(guess(self.at(op)));
    }

    /// Walks `block`, and returns what is known of the operands of its last op.
    pub(super) fn block(&mut self, block: BlockId) -> Vec<Known> {
        self.body.ops(block).iter().for_each(|&op| self.op(op));
        self.all_known(self.body.yielded(block))
    }

    pub(super) fn all_known(&self, values: &[ValueId]) -> Vec<Known> {
        values.iter().map(|&value| self.values[value].clone()).collect()
    }

    fn op(&mut self, op: OpId) {
        let (body, kind) = (self.body, self.body.kind(op));
        let results = match kind.family() {
            Family::Control => self.control(op),
            _ if kind == OpKind::FuncCall => self.call(op),
            _ if kind == OpKind::FuncCallIndirect => {
                self.guess(Guess::Call, op);
                Results::new()
            }
            family => {
                match family {
                    Family::Collective => self.collective(op),
                    Family::HloCollective => self.hlo_collective(op),
                    _ => {}
                }
                self.plain(op)
            }
        };
        let mut results = results.into_iter();
        for value in body.results(op) {
            self.values[value] = results.next().unwrap_or_default();
            self.note_shape(value);
        }
    }

    /// Records the sizes that the type of `value` leaves open. The largest that it ever has count.
    pub(super) fn note_shape(&mut self, value: ValueId) {
        if self.body.shape(value).contains(&DYNAMIC) {
            let shape = self.tracer.first_device_shape(self.body, value, &self.values[value]);
            let known = self.tracer.shapes.entry((self.code, self.segment, value));
            let known = known.or_insert_with(|| shape.clone());
            known.iter_mut().zip(shape).for_each(|(known, size)| *known = size.max(*known));
        }
    }

    fn plain(&mut self, op: OpId) -> Results {
        let (count, mut numbers) = (self.body.results(op).len(), self.numbers(op).into_iter());
        let known =
            |index| Known { number: numbers.next().flatten(), sizes: self.sizes(op, index) };
        (0..count).map(known).collect()
    }

    fn call(&mut self, op: OpId) -> Results {
        // A function without a body is outside the module, and so is what it sends.
        let Some(callee) = self.tracer.program.callee(self.at(op)) else { return Results::new() };
        let arguments = self.all_known(self.body.operands(op));
        let Some(summary) = self.tracer.summary(callee, arguments, self.depth) else {
            self.guess(Guess::Call, op);
            return Results::new();
        };
        self.tally.call(summary.tally);
        summary.results.iter().cloned().collect()
    }
}
