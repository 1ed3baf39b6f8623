//! Shows findings as they come, and writes the file for a bug report.

use std::cell::{Cell, RefCell};
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::operate::aws::Backend;
use crate::operate::finding::{Finding, Health, error};
use crate::operate::output::{clean, say, warn, warn_lines};
use crate::operate::{CliError, Format, Result};

const BUG: &str = "run this again with --report FILE, and send that file with a bug report";

pub struct Report {
    format: Format,
    /// The names of the checks that are to come, in the order of the final list.
    expected: Vec<&'static str>,
    findings: RefCell<Vec<Finding>>,
    /// A request to AWS failed, so an error may say nothing about the backend.
    is_uncertain: Cell<bool>,
    /// On standard error, and only if that is a terminal.
    bar: ProgressBar,
}

impl Report {
    pub fn new(format: Format, expected: Vec<&'static str>) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {pos}/{len} {wide_msg}");
        let bar = ProgressBar::new(expected.len() as u64).with_style(style.expect("it is valid"));
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { format, expected, findings: RefCell::default(), is_uncertain: Cell::default(), bar }
    }

    pub fn tell(&self, text: &str) {
        self.bar.suspend(|| warn(text));
    }

    pub fn note_failure(&self, cause: &CliError) {
        if !matches!(cause, CliError::Refused(_)) {
            self.is_uncertain.set(true);
        }
    }

    pub fn unchecked(&self, cause: &CliError) -> Finding {
        self.note_failure(cause);
        let fix = "mend that, and run this again. docs/verify.md has the policy that it needs";
        error(&format!("not checked: {cause}"), fix)
    }

    pub fn add(&self, mut finding: Finding) {
        if finding.status == Health::Error {
            finding.fix.get_or_insert_with(|| BUG.to_owned());
        }
        let show = if self.format.json { warn_lines } else { say };
        for [status, text] in finding.rows() {
            self.bar.suspend(|| show(&format!("{status:8} {}", clean(&text))));
        }
        let mut findings = self.findings.borrow_mut();
        findings.push(finding);
        findings.sort_by_key(|it| self.expected.iter().position(|name| *name == it.check));
        let open = self.expected.iter().filter(|name| findings.iter().all(|it| it.check != **name));
        self.bar
            .set_message(format!("waiting for {}", open.copied().collect::<Vec<_>>().join(", ")));
        self.bar.inc(1);
    }

    fn count(&self, status: Health) -> usize {
        self.findings.borrow().iter().filter(|finding| finding.status == status).count()
    }

    /// Prints the JSON or the totals.
    pub fn finish(&self) -> Result<ExitCode> {
        self.bar.finish_and_clear();
        let [ok, notes, skipped, warnings, errors] =
            [Health::Ok, Health::Note, Health::Skipped, Health::Warning, Health::Error]
                .map(|it| self.count(it));
        self.format.print(&*self.findings.borrow(), || {
            format!("{ok} passed, {errors} failed, {skipped} skipped; notes: {notes}, warnings: {warnings}")
        })?;
        Ok(ExitCode::from(if self.is_uncertain.get() { 3 } else { u8::from(errors > 0) }))
    }

    pub fn for_the_public(&self, backend: &Backend) -> Value {
        let anonymous = |finding: &Finding| Finding {
            detail: redact(&finding.detail),
            fix: finding.fix.as_deref().map(redact),
            ..finding.clone()
        };
        json!({
            "Version": env!("CARGO_PKG_VERSION"),
            "BackendVersion": backend.stack.version(),
            "Region": backend.session.region,
            "Results": self.findings.borrow().iter().map(anonymous).collect::<Vec<_>>(),
        })
    }
}

/// Replaces each word that holds an ARN, a URL, or twelve digits in a row.
fn redact(text: &str) -> String {
    let word = |word| {
        let has = |part| str::to_lowercase(word).contains(part);
        match word {
            _ if has("://") => "<url>",
            _ if has("arn:") || has("arn%3a") => "<arn>",
            _ if word.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() >= 12) => {
                "<id>"
            }
            _ => word,
        }
    };
    text.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_keeps_its_words_and_loses_its_identifiers() {
        let reason = "User: arn:aws:sts::123456789012:assumed-role/Admin/ann is denied iam:CreateRole \
                      (bucket code-123456789012-eu, \"https://host/a?Signature=1\") id=arn%3Aaws%3As3 after 43199 s";
        assert_eq!(
            redact(reason),
            "User: <arn> is denied iam:CreateRole (bucket <id> <url> <arn> after 43199 s"
        );
    }
}
