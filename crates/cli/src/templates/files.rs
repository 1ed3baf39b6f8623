//! Reading templates, and printing results.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::Context;
use longhaul_template::{MAX_BYTES, Problem, Template};

pub fn load(path: &Path) -> Result<Template, Problem> {
    // One byte past the limit is enough for the parser to refuse it.
    let read = |source: &mut dyn Read| {
        let mut bytes = Vec::new();
        source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = if path == "-" {
        read(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| read(&mut file))
    };
    Template::parse(bytes.map_err(|error| {
        let fix = "Give the path of a template, or - for standard input";
        Problem::unreadable(None, format!("The file cannot be read: {error}"), fix)
    })?)
}

/// In the form that editors and CI systems link to the line.
pub fn describe(path: &Path, problem: &Problem) -> String {
    let file = if path == "-" { "<stdin>".into() } else { path.to_string_lossy() };
    let file = file.replace(char::is_control, "\u{fffd}");
    let place = problem.place.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
    let Problem { severity, code, message, fix, .. } = problem;
    format!("{file}{place}: {severity}: {message} [{code}]\n  fix: {fix}\n")
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(mut stream: impl Write, text: &str) -> anyhow::Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("the output cannot be written"),
    }
}
