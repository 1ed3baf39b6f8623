//! The outcomes in JUnit's XML, which CI systems show.

use std::fmt::Write;

use super::{Outcome, Status, count, lines_of};
use crate::operate::output::clean;

pub fn render(suite: &str, outcomes: &[Outcome]) -> String {
    let suite = escape(suite);
    let totals = format!(
        r#"tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3}""#,
        outcomes.len(),
        count(outcomes, Status::Failed),
        count(outcomes, Status::Skipped),
        outcomes.iter().fold(0.0, |sum, outcome| sum + outcome.seconds),
    );
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"{suite}\" {totals}>\n"
    );
    for outcome in outcomes {
        let Outcome { title, seconds, .. } = outcome;
        let _ = writeln!(
            xml,
            r#"    <testcase classname="{suite}" name="{title}" time="{seconds:.3}">"#
        );
        let left = outcome.left_behind.iter();
        let left =
            left.map(|it| format!("{} may still exist: {}", it.physical_resource_id, it.reason));
        let alone = outcome.left_alone.iter();
        let alone =
            alone.map(|it| format!("{} got no Delete: {}", it.physical_resource_id, it.reason));
        let notes: Vec<_> =
            outcome.notes.iter().cloned().chain(left).chain(alone).map(|it| escape(&it)).collect();
        match (outcome.status, outcome.failures.first()) {
            (Status::Passed, _) => {}
            (Status::Skipped, _) => {
                let _ = writeln!(xml, r#"      <skipped message="{}"/>"#, notes.join(" "));
            }
            (Status::Failed, first) => {
                let (code, error) = first
                    .map_or(("left-behind", "a resource may still exist"), |it| {
                        (it.code, &it.error)
                    });
                let lines: Vec<_> =
                    outcome.failures.iter().flat_map(lines_of).map(|it| escape(&it)).collect();
                let (error, body) = (escape(error), lines.join("\n"));
                let _ = writeln!(
                    xml,
                    r#"      <failure type="{code}" message="{error}">{body}</failure>"#
                );
            }
        }
        if !notes.is_empty() {
            let _ = writeln!(xml, "      <system-out>{}</system-out>", notes.join("\n"));
        }
        xml += "    </testcase>\n";
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

/// XML has no way to write control characters, or the last two of the first plane.
fn escape(text: &str) -> String {
    let text = clean(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
