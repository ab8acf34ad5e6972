//! How long each tensor of one function call is held.

use crate::program::OpRef;

/// A tensor's memory in a [`Memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BufferId(usize);

struct Buffer {
    bytes: u64,
    first: usize,
    last: usize,
}

/// The steps of a call, and the buffers that are live in each.
#[derive(Default)]
pub(super) struct Memory {
    steps: Vec<OpRef>,
    buffers: Vec<Buffer>,
    /// The buffers that have been read, in order. A loop shortens its part when it ends.
    reads: Vec<BufferId>,
}

/// Where a loop starts.
pub(super) struct Mark {
    buffers: usize,
    reads: usize,
}

impl Memory {
    pub(super) fn begin_step(&mut self, op: OpRef) {
        self.steps.push(op);
    }

    /// A buffer that the current step writes.
    pub(super) fn allocate(&mut self, bytes: u64) -> BufferId {
        self.buffers.push(Buffer { bytes, first: self.now(), last: self.now() });
        BufferId(self.buffers.len() - 1)
    }

    pub(super) fn read(&mut self, buffer: BufferId) {
        self.hold(buffer, self.now());
    }

    /// A use as the destination of a result, which takes the buffer over if nothing else needs it.
    pub(super) fn overwrite(&mut self, buffer: BufferId) {
        self.hold(buffer, self.now().saturating_sub(1));
    }

    pub(super) fn begin_loop(&self) -> Mark {
        Mark { buffers: self.buffers.len(), reads: self.reads.len() }
    }

    /// The next iteration needs again what this one has read from outside.
    pub(super) fn end_loop(&mut self, mark: Mark) {
        let reads = self.reads.split_off(mark.reads);
        reads.into_iter().filter(|buffer| buffer.0 < mark.buffers).for_each(|id| self.read(id));
    }

    /// The live bytes at each step.
    pub(super) fn profile(&self) -> impl Iterator<Item = (OpRef, u64)> {
        let mut changes = vec![0i128; self.steps.len() + 2];
        for buffer in &self.buffers {
            changes[buffer.first] += i128::from(buffer.bytes);
            changes[buffer.last + 1] -= i128::from(buffer.bytes);
        }
        self.steps.iter().zip(changes).scan(0, |live, (&op, change)| {
            *live += change;
            Some((op, u64::try_from(*live).unwrap_or(u64::MAX)))
        })
    }

    fn now(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    fn hold(&mut self, buffer: BufferId, until: usize) {
        let last = &mut self.buffers[buffer.0].last;
        *last = until.max(*last);
        self.reads.push(buffer);
    }
}
