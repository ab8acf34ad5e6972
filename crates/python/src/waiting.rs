//! Waiting for long work without holding up Python.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;

/// How soon Ctrl-C is noticed.
const POLL: Duration = Duration::from_millis(50);
/// That of a process's main thread.
const STACK_BYTES: usize = 8 << 20;

/// Does `work` on another thread. If a signal handler raises meanwhile, calls `cancel` and leaves the work to end
/// by itself.
pub(crate) fn interruptible<R: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> R + Send + 'static,
    cancel: impl FnOnce() + Send,
) -> PyResult<R> {
    py.detach(|| {
        let (running, finished) = mpsc::channel::<()>();
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| {
            let _until_finished = running;
            work()
        })?;
        while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            // An interpreter that is shutting down has no handlers left to run.
            if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                cancel();
                return Err(error);
            }
        }
        Ok(worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
