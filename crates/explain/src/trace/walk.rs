//! Going through the ops of one function.

use rustc_hash::FxHashMap;
use shardwright_ir::{
    Attr, BlockId, Body, Column, Family, Key, Name, OpId, OpKind, Value, ValueId, structured,
};
use smallvec::SmallVec;

use super::memory::Memory;
use super::tally::Tally;
use super::{Guess, Held, Known, Tracer};
use crate::program::{CodeId, OpRef};

/// What is known of each result of an op. Those at the end may be left out.
pub(super) type Results = SmallVec<[Known; 1]>;

/// The walk of one segment of one function.
pub(super) struct Walk<'w, 'a, 'db> {
    pub(super) tracer: &'w mut Tracer<'a, 'db>,
    pub(super) body: &'a Body,
    pub(super) memory: &'w mut Memory,
    /// That of the innermost region.
    pub(super) tally: Tally,
    pub(super) values: Column<Value, Held>,
    /// How many loops are around the current op, those of callers included.
    pub(super) depth: u32,
    code: CodeId,
    segment: usize,
}

/// Walks a function. Returns its tally, its results and its memory.
pub(super) fn function(
    tracer: &mut Tracer,
    code: CodeId,
    arguments: &[Known],
    depth: u32,
) -> (Tally, Vec<Known>, Memory) {
    let (program, mut memory) = (tracer.program, Memory::default());
    let (mut tally, mut results) = (Tally::default(), Vec::new());
    // Segments refer to one another's values by name.
    let mut named: FxHashMap<Name<&str>, Held> = (program[code].solved.arguments().zip(arguments))
        .map(|(argument, known)| {
            (name(argument.body, argument.value), Held { known: known.clone(), buffer: None })
        })
        .collect();
    for (segment, body) in program[code].bodies.iter().enumerate() {
        program.poll();
        let mut values = Column::filled(body.value_count(), Held::default());
        for &import in body.arguments(body.entry()) {
            values[import] = named.get(&name(body, import)).cloned().unwrap_or_default();
        }
        let mut walk =
            Walk { tracer, body, memory: &mut memory, tally, values, depth, code, segment };
        results = walk.block(body.entry());
        if segment + 1 < program[code].bodies.len() {
            let exports = body.ops(body.entry()).iter().flat_map(|&op| body.results(op));
            named.extend(exports.map(|value| (name(body, value), walk.values[value].clone())));
        }
        tally = walk.tally;
    }
    (tally, results, memory)
}

fn name(body: &Body, value: ValueId) -> Name<&str> {
    let name = body.name(value);
    name.with_base(&body.table()[name.base])
}

/// Whether `op` gives elements that are stored in the program, as exported weights are.
pub(crate) fn is_stored(body: &Body, op: OpId) -> bool {
    let is_list = |&(_, attr): &(Key, _)| match &body.table()[attr] {
        Attr::Dense { literal, .. } => literal.trim_start().starts_with(['[', '"']),
        other => matches!(other, Attr::Resource { .. }),
    };
    body.kind(op).family() == Family::Constant
        && body.table().entries(body[op].attrs).iter().any(is_list)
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
        values.iter().map(|&value| self.values[value].known.clone()).collect()
    }

    fn op(&mut self, op: OpId) {
        let (body, kind) = (self.body, self.body.kind(op));
        let mut callee_peak = 0;
        let results = match kind.family() {
            Family::Control => self.control(op),
            _ if kind == OpKind::FuncCall => self.call(op, &mut callee_peak),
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
            self.values[value] = Held { known: results.next().unwrap_or_default(), buffer: None };
        }
        self.account(op, callee_peak);
    }

    fn plain(&mut self, op: OpId) -> Results {
        let (count, mut numbers) = (self.body.results(op).len(), self.numbers(op).into_iter());
        let known =
            |index| Known { number: numbers.next().flatten(), sizes: self.sizes(op, index) };
        (0..count).map(known).collect()
    }

    fn call(&mut self, op: OpId, peak: &mut u64) -> Results {
        // A function without a body is outside the module, and so is what it sends.
        let Some(callee) = self.tracer.program.callee(self.at(op)) else { return Results::new() };
        let arguments = self.all_known(self.body.operands(op));
        let Some(summary) = self.tracer.summary(callee, arguments, self.depth) else {
            self.guess(Guess::Call, op);
            return Results::new();
        };
        self.tally.call(summary.tally);
        *peak = summary.peak;
        summary.results.iter().cloned().collect()
    }

    /// Notes which buffers `op` reads and writes. While it runs, a callee holds `callee_peak` bytes.
    fn account(&mut self, op: OpId, callee_peak: u64) {
        use OpKind::*;
        let (body, kind) = (self.body, self.body.kind(op));
        let (operands, is_tensor) = (body.operands(op), |value| body.tensor(value).is_some());
        if matches!(kind, TensorEmpty | TensorDim) || is_stored(body, op) {
            return;
        }
        if let TensorCast
        | TensorCollapseShape
        | TensorExpandShape
        | TensorReshape
        | TosaReshape
        | ShardSend
        | StablehloReshape
        | StablehloOptimizationBarrier = kind
        {
            for (result, &operand) in body.results(op).zip(operands) {
                self.values[result].buffer = self.values[operand].buffer;
            }
            return;
        }
        if !operands.iter().copied().chain(body.results(op)).any(is_tensor) && callee_peak == 0 {
            return;
        }
        self.memory.begin_step(self.at(op));
        let destinations = match kind {
            TensorInsert | TensorInsertSlice => 1..2,
            ShardUpdateHalo | StablehloDynamicUpdateSlice => 0..1,
            ScfFor | ScfWhile | StablehloWhile => 0..operands.len(),
            _ if kind.is_structured() => {
                structured::inputs_and_inits(body, op).0.len()..operands.len()
            }
            _ => 0..0,
        };
        for (index, &operand) in operands.iter().enumerate() {
            match self.values[operand].buffer {
                Some(buffer) if destinations.contains(&index) => self.memory.overwrite(buffer),
                Some(buffer) => self.memory.read(buffer),
                None => {}
            }
        }
        if kind.family() != Family::Control {
            body.walk(op, &mut |inner| {
                let captured = body.operands(inner).iter().filter_map(|&v| self.values[v].buffer);
                captured.for_each(|buffer| self.memory.read(buffer));
            });
        }
        let mut written = 0u64;
        for value in body.results(op).filter(|&value| is_tensor(value)) {
            let bytes = self.tracer.first_device_bytes(body, value, &self.values[value].known);
            self.values[value].buffer = Some(self.memory.allocate(bytes));
            written = written.saturating_add(bytes);
        }
        if callee_peak > written {
            self.memory.allocate(callee_peak - written);
        }
    }
}
