//! Bazel's JSON worker protocol: requests in, and one line of response out for each.

use std::ffi::OsString;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use serde::{Deserialize, Serialize};

use crate::{Context, Workspace, commands};

/// The flag with which Bazel starts a worker.
pub(crate) const FLAG: &str = "--persistent_worker";

/// The id of every request that is not multiplexed.
const SERIAL: i64 = 0;

/// Fields that we do not know are ignored, as the protocol asks.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    arguments: Vec<String>,
    #[serde(alias = "request_id")]
    request_id: i64,
    cancel: bool,
    #[serde(alias = "sandbox_dir")]
    sandbox_dir: PathBuf,
    /// Why what was sent is no request.
    #[serde(skip)]
    fault: Option<serde_json::Error>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    exit_code: u8,
    output: String,
    request_id: i64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    was_cancelled: bool,
}

/// A request, and its own handle on the workspace.
type Job = (Request, Arc<Workspace>);

struct Worker<'a, W> {
    /// The start of each command line.
    startup: &'a [OsString],
    /// The requests that have no response yet, oldest first.
    unanswered: Mutex<Vec<(i64, Arc<Workspace>)>>,
    out: Mutex<W>,
}

/// Answers requests until the input ends. Each command line starts with the `startup` arguments.
///
/// This thread only reads, so that it sees a cancellation while the work goes on.
pub(crate) fn serve(
    workspace: &Workspace,
    startup: &[OsString],
    input: impl BufRead,
    out: impl Write + Send,
) -> u8 {
    let worker = &Worker { startup, unanswered: Mutex::default(), out: Mutex::new(out) };
    std::thread::scope(|scope| {
        let (serial, queue) = mpsc::channel::<Job>();
        scope.spawn(|| queue.into_iter().for_each(|job| worker.answer(job)));
        for request in messages(input).map(|message| Request::parse(&message)) {
            if request.cancel {
                worker.cancel(request.request_id);
                continue;
            }
            let handle = Arc::new(workspace.handle());
            lock(&worker.unanswered).push((request.request_id, handle.clone()));
            match request.request_id {
                SERIAL => drop(serial.send((request, handle))),
                _ => drop(scope.spawn(|| worker.answer((request, handle)))),
            }
        }
    });
    0
}

/// Each message is a line, so that a broken one spoils no other. One that opens with a line of nothing
/// but `{` is indented JSON, and goes on until a line that is not indented.
fn messages(input: impl BufRead) -> impl Iterator<Item = Vec<u8>> {
    let lines = input.split(b'\n').map_while(Result::ok);
    let mut lines = lines.filter(|line| !line.trim_ascii().is_empty()).peekable();
    std::iter::from_fn(move || {
        let mut message = lines.next()?;
        let mut goes_on = message.trim_ascii() == b"{";
        while goes_on && let Some(line) = lines.next_if(|line| !line.starts_with(b"{")) {
            goes_on = !line.starts_with(b"}");
            message.extend(line);
        }
        Some(message)
    })
}

impl Request {
    fn parse(message: &[u8]) -> Request {
        serde_json::from_slice(message).unwrap_or_else(|fault| {
            let value = serde_json::from_slice::<serde_json::Value>(message).unwrap_or_default();
            let request_id = value["requestId"].as_i64().unwrap_or(SERIAL);
            Request { request_id, fault: Some(fault), ..Request::default() }
        })
    }
}

impl<W: Write> Worker<'_, W> {
    /// A request that has its response is left alone. Any other gets one once it has stopped, because
    /// Bazel may delete its sandbox as soon as it hears.
    fn cancel(&self, id: i64) {
        let found = lock(&self.unanswered).iter().rfind(|entry| entry.0 == id).cloned();
        if let Some((_, handle)) = found {
            handle.cancel();
        }
    }

    fn answer(&self, (request, handle): Job) {
        let request_id = request.request_id;
        let (exit_code, output) = self.run(request, &handle);
        lock(&self.unanswered).retain(|entry| !Arc::ptr_eq(&entry.1, &handle));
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
