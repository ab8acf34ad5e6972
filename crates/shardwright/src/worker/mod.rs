//! Bazel's JSON worker protocol: requests in, and one line of response out for each.

mod messages;
mod request;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use serde::Serialize;

use crate::{Context, Workspace, commands};
use messages::Messages;
use request::{Request, SERIAL};

/// The flag with which Bazel starts a worker.
pub(crate) const FLAG: &str = "--persistent_worker";

/// So many multiplexed requests run at once for each core, since each also waits for files and tools.
const REQUESTS_PER_CORE: usize = 4;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    exit_code: u8,
    output: String,
    request_id: i64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    was_cancelled: bool,
}

/// A request, how many have come before it, and its own handle on the workspace.
type Job = (Request, usize, Arc<Workspace>);

struct Worker<'a, W> {
    /// The start of each command line.
    startup: &'a [OsString],
    /// The requests that have no response yet, by their ids and then by their order.
    unanswered: Mutex<BTreeMap<(i64, usize), Arc<Workspace>>>,
    out: Mutex<W>,
}

/// Answers requests until the input ends. Each command line starts with the `startup` arguments.
///
/// This thread only reads, so that it sees a cancellation while the work goes on.
pub(crate) fn serve(
    workspace: &Workspace,
    startup: &[OsString],
    input: impl Read + Send,
    out: impl Write + Send,
) -> u8 {
    let worker = &Worker { startup, unanswered: Mutex::default(), out: Mutex::new(out) };
    let most_threads =
        REQUESTS_PER_CORE * std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let [mut serial, mut multiplexed] = [1, most_threads].map(|most_threads| {
            let (jobs, queue) = mpsc::channel::<Job>();
            (jobs, std::iter::repeat_n(Arc::new(Mutex::new(queue)), most_threads))
        });
        for (number, request) in Messages::read(scope, input).map(Request::of).enumerate() {
            if request.cancel {
                worker.cancel(request.id);
                continue;
            }
            let handle = Arc::new(workspace.handle());
            lock(&worker.unanswered).insert((request.id, number), handle.clone());
            let (jobs, unstarted) =
                if request.id == SERIAL { &mut serial } else { &mut multiplexed };
            if let Some(queue) = unstarted.next() {
                let next_job = move || lock(&queue).recv().ok();
                scope.spawn(|| std::iter::from_fn(next_job).for_each(|job| worker.answer(job)));
            }
            let _ = jobs.send((request, number, handle));
        }
    });
    0
}

impl<W: Write> Worker<'_, W> {
    /// A request that has its response is left alone. Any other gets one once it has stopped, because
    /// Bazel may delete its sandbox as soon as it hears.
    fn cancel(&self, id: i64) {
        let found = lock(&self.unanswered)
            .range((id, 0)..(id, usize::MAX))
            .next_back()
            .map(|it| it.1.clone());
        if let Some(handle) = found {
            handle.cancel();
        }
    }

    fn answer(&self, (request, number, handle): Job) {
        let request_id = request.id;
        let (exit_code, output) = self.run(request, &handle);
        lock(&self.unanswered).remove(&(request_id, number));
        let response = match handle.is_cancelled() {
            true => Response { request_id, was_cancelled: true, ..Response::default() },
            false => Response { exit_code, output, request_id, was_cancelled: false },
        };
        let line = serde_json::to_string(&response).unwrap_or_default();
        let mut out = lock(&self.out);
        // If Bazel has gone, the input ends too.
        let _ = writeln!(out, "{line}").and_then(|()| out.flush());
    }

    /// The exit status of a request, and what it has printed.
    fn run(&self, request: Request, workspace: &Workspace) -> (u8, String) {
        if let Some(fault) = request.fault {
            return (2, format!("error: this is no work request: {fault}\n"));
        }
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let mut context = Context {
            workspace,
            out: &mut out,
            err: &mut err,
            directory: request.sandbox_dir,
            is_request: true,
            sees_edits: true,
            has_colour: false,
            inputs: Default::default(),
        };
        let arguments = request.arguments.into_iter().map(OsString::from);
        let status =
            commands::run(&mut context, self.startup.iter().cloned().chain(arguments).collect());
        out.append(&mut err);
        (status, String::from_utf8_lossy(&out).into_owned())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
