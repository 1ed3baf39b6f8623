//! `OnCancel` is called at most once, for work that reached a handler, and the next operation waits.

use super::{Check, Evidence, Findings, job_label};
use crate::job_api::ON_CANCEL;
use crate::service::Job;
use longhaul_core::Kind;

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let jobs = &evidence.ledger.jobs;
    for (index, job) in jobs.iter().enumerate() {
        let mut cancels = (evidence.calls.iter())
            .filter(|call| call.function == ON_CANCEL && call.operation_id() == job.operation_id);
        let Some(cancel) = cancels.next() else { continue };
        if cancels.next().is_some() {
            findings.add(Check::StartedOnce, format!("{} had OnCancel twice", job_label(job)));
        }
        // A Delete may run beside the work on another database.
        let is_early = |next: &&Job| {
            next.resource == job.resource
                && ((next.kind != Kind::Delete && job.kind != Kind::Delete)
                    || (job.kind == Kind::Create
                        && next.target.is_some()
                        && next.target == job.made))
                && cancel.ended_at.is_none_or(|end| next.began_at < end)
        };
        if let Some(next) = jobs[index + 1..].iter().find(is_early) {
            let text =
                format!("{} did not wait for the OnCancel of {}", job_label(next), job_label(job));
            findings.add(Check::OneCallAtATime, text);
        }
    }
}
