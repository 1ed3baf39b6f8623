//! A Python or Node process that runs handlers. Its protocol is described in `runners/`.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::testing::journal::Raised;

/// Starts a reply. Whatever else is on standard output came from a handler's own children.
pub const MARKER: &str = "longhaul-reply:";
/// Of one call, its result included.
const MAX_OUTPUT_BYTES: usize = 32 * 1024 * 1024;
const KEPT_LOG_BYTES: usize = 16 * 1024;

pub struct Process {
    child: Child,
    /// `child` forgets its ID when it ends, and what it started may live on.
    #[cfg(unix)]
    group: Option<u32>,
    stdin: ChildStdin,
    stdout: ChildStdout,
    stderr: ChildStderr,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Response {
    /// JSON text, which may be invalid, as with Python's `NaN`.
    Result(String),
    Error(Raised),
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Ctrl-C must not reach a handler, which has yet to say what it made.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.kill_on_drop(true).spawn()?;
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok(Self {
                #[cfg(unix)]
                group: child.id(),
                child,
                stdin,
                stdout,
                stderr,
            }),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    /// Returns the response and the end of what was printed. An error is what Lambda would report,
    /// and the process cannot be used after one.
    pub async fn ask(
        &mut self,
        request: &Value,
        limit: Duration,
    ) -> (Result<Response, Raised>, String) {
        let mut log = Vec::new();
        let response = match tokio::time::timeout(limit, self.exchange(request, &mut log)).await {
            Ok(response) => response,
            Err(_) => Err(Raised::new(
                "Sandbox.Timedout",
                format!("Task timed out after {:.2} seconds", limit.as_secs_f64()),
            )),
        };
        // The last lines may still be in the pipe.
        let mut chunk = vec![0; 64 * 1024];
        let rest = tokio::time::timeout(Duration::from_millis(1), self.stderr.read(&mut chunk));
        if let Ok(Ok(length)) = rest.await {
            keep_end(&mut log, &chunk[..length]);
        }
        (response, String::from_utf8_lossy(&log).into_owned())
    }

    async fn exchange(&mut self, request: &Value, log: &mut Vec<u8>) -> Result<Response, Raised> {
        // If the process has ended, the read below finds out how.
        let _ = self.stdin.write_all(format!("{request}\n").as_bytes()).await;
        let (mut out, mut err) = (vec![0; 64 * 1024], vec![0; 64 * 1024]);
        let (mut line, mut total, mut has_stderr) = (Vec::new(), 0, true);
        while total <= MAX_OUTPUT_BYTES {
            tokio::select! {
                biased;
                read = self.stderr.read(&mut err), if has_stderr => {
                    let length = read.unwrap_or(0);
                    (total, has_stderr) = (total + length, length > 0);
                    keep_end(log, &err[..length]);
                }
                read = self.stdout.read(&mut out) => {
                    let Ok(length @ 1..) = read else { return Err(self.exit_error().await) };
                    total += length;
                    if let Some(response) = take_lines(&out[..length], &mut line, log) {
                        return Ok(response);
                    }
                }
                // A child of the handler may keep the pipes open.
                _ = self.child.wait() => return Err(self.exit_error().await),
            }
        }
        let limit = MAX_OUTPUT_BYTES / 1024 / 1024;
        // The engine takes `Sandbox.` for a crash, after which something may have been made.
        Err(Raised::new(
            "Sandbox.TooMuchOutput",
            format!("it printed over {limit} MiB, and was stopped"),
        ))
    }

    async fn exit_error(&mut self) -> Raised {
        let status = self.child.wait().await.map_or_else(|it| it.to_string(), |it| it.to_string());
        Raised::new("Runtime.ExitError", format!("the process ended with {status}"))
    }
}

/// What a handler started must not outlive the test.
#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        if let Some(id) = self.group {
            let mut kill = std::process::Command::new("/bin/sh");
            let _ = kill.args(["-c", &format!("kill -9 -{id}")]).stderr(Stdio::null()).status();
        }
    }
}

/// `line` is the start of a line that the last chunk left unfinished.
fn take_lines(chunk: &[u8], line: &mut Vec<u8>, log: &mut Vec<u8>) -> Option<Response> {
    for part in chunk.split_inclusive(|byte| *byte == b'\n') {
        line.extend_from_slice(part);
        if part.ends_with(b"\n") {
            let reply = line.strip_prefix(MARKER.as_bytes());
            if let Some(response) = reply.and_then(|json| serde_json::from_slice(json).ok()) {
                return Some(response);
            }
            if line.len() > 1 {
                keep_end(log, line);
            }
            line.clear();
        }
    }
    None
}

fn keep_end(log: &mut Vec<u8>, more: &[u8]) {
    log.extend_from_slice(more);
    log.drain(..log.len().saturating_sub(KEPT_LOG_BYTES));
}
