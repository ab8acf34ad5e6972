//! How much memory a run needs.

use rustc_hash::FxHashMap;
use shardwright_ir::{BlockId, Key, OpKind, ValueId};

use crate::inputs::Input;
use crate::memory::WORD;
use crate::program::{Program, Routine};

impl Input {
    /// The bytes that the tensor takes in the interpreter.
    pub fn memory(&self) -> u64 {
        self.shape().iter().map(|&size| size as u64).fold(WORD, u64::saturating_mul)
    }
}

impl Program<'_> {
    /// An estimate of the most bytes that one run on one device holds, its arguments included,
    /// if every dynamic dimension has `dynamic_size`.
    pub fn peak_memory(&self, dynamic_size: u64) -> u64 {
        let mut estimator =
            Estimator { program: self, dynamic_size, peaks: FxHashMap::default(), depth: 0 };
        let block = self.device_blocks()[0];
        let arguments = estimator.bytes(self.body.arguments(block).iter().copied());
        arguments.saturating_add(estimator.block(self.entry(), block))
    }
}

struct Estimator<'a> {
    program: &'a Program<'a>,
    dynamic_size: u64,
    /// By the first block of a function. It is 0 during the visit, which ends a recursion.
    peaks: FxHashMap<BlockId, u64>,
    depth: usize,
}

impl Estimator<'_> {
    fn routine(&mut self, routine: &Routine<'_>) -> u64 {
        let block = routine.first_block();
        if !self.peaks.contains_key(&block) {
            self.peaks.insert(block, 0);
            let peak = self.block(routine, block);
            self.peaks.insert(block, peak);
        }
        self.peaks[&block]
    }

    /// The peak of the values that the block's ops make.
    fn block(&mut self, routine: &Routine<'_>, block: BlockId) -> u64 {
        if self.depth > shardwright_ir::limits::NESTING {
            return 0;
        }
        self.depth += 1;
        let (program, body) = (self.program, self.program.body);
        let (mut live, mut peak) = (0u64, 0);
        for step in routine.schedule(body).steps(block) {
            live = live.saturating_add(self.bytes(body.results(step.op)));
            let callee = body
                .text_attr(step.op, Key::CALLEE)
                .filter(|_| body.kind(step.op) == OpKind::FuncCall);
            let mut inside = callee
                .and_then(|name| program.routine(name))
                .map_or(0, |callee| self.routine(callee));
            for &inner in body.regions(step.op).iter().flat_map(|&region| body.blocks(region)) {
                inside = inside.max(self.block(routine, inner));
            }
            peak = peak.max(live.saturating_add(inside));
            let dropped =
                step.last_uses.iter().copied().filter(|&value| body.defining_op(value).is_some());
            live = live.saturating_sub(self.bytes(dropped));
        }
        self.depth -= 1;
        peak
    }

    fn bytes(&self, values: impl Iterator<Item = ValueId>) -> u64 {
        let size = |&size: &i64| u64::try_from(size).unwrap_or(self.dynamic_size);
        let bytes =
            |value| self.program.body.shape(value).iter().map(size).fold(WORD, u64::saturating_mul);
        values.map(bytes).fold(0, u64::saturating_add)
    }
}
