//! Bazel's JSON worker protocol: one request a line in, one response a line out.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{Context, Workspace, commands};

/// The flag with which Bazel starts a worker.
pub(crate) const FLAG: &str = "--persistent_worker";

/// Fields that we do not know are ignored, as the protocol asks.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    arguments: Vec<String>,
    /// 0 unless requests are multiplexed.
    #[serde(alias = "request_id")]
    request_id: i64,
    cancel: bool,
    #[serde(alias = "sandbox_dir")]
    sandbox_dir: PathBuf,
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

struct Replies<W> {
    out: W,
    /// The running requests that have been cancelled.
    cancelled: HashSet<i64>,
    running: HashSet<i64>,
}

/// Answers requests until the input ends. Each command line starts with the `startup` arguments.
pub(crate) fn serve(
    workspace: &Workspace,
    startup: &[OsString],
    input: impl BufRead,
    out: impl Write + Send,
) -> u8 {
    let replies = Mutex::new(Replies { out, cancelled: HashSet::new(), running: HashSet::new() });
    std::thread::scope(|scope| {
        for line in
            input.split(b'\n').map_while(Result::ok).filter(|line| !line.trim_ascii().is_empty())
        {
            match serde_json::from_slice::<Request>(&line) {
                Err(error) => {
                    let id = serde_json::from_slice::<serde_json::Value>(&line)
                        .ok()
                        .and_then(|value| value.get("requestId")?.as_i64());
                    let output = format!("error: this is no work request: {error}\n");
                    lock(&replies).write(&Response {
                        exit_code: 2,
                        output,
                        request_id: id.unwrap_or(0),
                        was_cancelled: false,
                    });
                }
                Ok(request) if request.cancel => lock(&replies).cancel(request.request_id),
                Ok(request) => {
                    lock(&replies).running.insert(request.request_id);
                    let (is_multiplexed, replies) = (request.request_id != 0, &replies);
                    let answer = move || {
                        let response = respond(workspace, startup, request);
                        lock(replies).finish(response);
                    };
                    if is_multiplexed {
                        scope.spawn(answer);
                    } else {
                        answer();
                    }
                }
            }
        }
    });
    0
}

fn respond(workspace: &Workspace, startup: &[OsString], request: Request) -> Response {
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let mut context = Context {
        workspace,
        out: &mut out,
        err: &mut err,
        directory: request.sandbox_dir,
        is_request: true,
        has_colour: false,
    };
    let exit_code = commands::run(
        &mut context,
        startup.iter().cloned().chain(request.arguments.into_iter().map(OsString::from)).collect(),
    );
    out.append(&mut err);
    Response {
        exit_code,
        output: String::from_utf8_lossy(&out).into_owned(),
        request_id: request.request_id,
        was_cancelled: false,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<W: Write> Replies<W> {
    /// A request that has been answered is not answered again. One that is running is answered when it
    /// stops, because Bazel may delete its sandbox as soon as it hears.
    fn cancel(&mut self, id: i64) {
        if self.running.contains(&id) {
            self.cancelled.insert(id);
        }
    }

    fn finish(&mut self, response: Response) {
        let request_id = response.request_id;
        self.running.remove(&request_id);
        let was_cancelled = self.cancelled.remove(&request_id);
        self.write(&if was_cancelled {
            Response { request_id, was_cancelled, ..Response::default() }
        } else {
            response
        });
    }

    /// If Bazel has gone, the input ends too.
    fn write(&mut self, response: &Response) {
        let line = serde_json::to_string(response).unwrap_or_default();
        let _ = writeln!(self.out, "{line}").and_then(|()| self.out.flush());
    }
}
