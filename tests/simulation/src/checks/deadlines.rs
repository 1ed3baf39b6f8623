//! A job's deadline is the one that its template asks for. A failure at the deadline has a cause,
//! so a backend that gave handlers an early one would pass `FailedForAReason`.

use std::time::Duration;

use longhaul_core::time::{minutes, seconds};
use longhaul_core::{Kind, Time};

use super::{Check, Evidence, Findings, job_label};
use crate::cloud::Clock;
use crate::cloudformation::Request;

/// The most that the last poll and the signal may take off the end of a handle's life.
const HANDLE_MARGIN: Duration = minutes(3);

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    for job in &evidence.ledger.jobs {
        // A `RequestId` may be used again, so a job may have been begun for any of several.
        let could_be_its = |request: &&Request| {
            // A Create that made nothing may be retried as an Update, and is a Create again.
            (request.kind == job.kind || (job.kind, request.kind) == (Kind::Create, Kind::Update))
                && request.event["RequestId"] == job.event["RequestId"]
                && request.sent_at <= job.began_at
        };
        let explains_the_deadline = |request: &Request| {
            let timeout = match job.kind {
                Kind::Update if job.is_rollback() => request.rollback_timeout(),
                kind => request.timeout(kind),
            };
            let earliest = evidence.earliest_deadline(request, timeout);
            (earliest..=job.began_at + timeout).contains(&job.deadline())
        };
        let mut requests = evidence.journal.requests.iter().filter(could_be_its).peekable();
        if requests.peek().is_some() && !requests.any(explains_the_deadline) {
            let (job, deadline) = (job_label(job), Clock(job.deadline()));
            findings.add(Check::GivenItsTime, format!("{job} had the wrong deadline, {deadline}"));
        }
    }
}

impl Evidence<'_> {
    /// Deadlines are given in whole seconds.
    pub(super) fn earliest_deadline(&self, request: &Request, timeout: Duration) -> Time {
        let handle = request.fresh_handle().and_then(|handle| self.buckets.objects.get(handle));
        let asked_for = request.sent_at + timeout;
        handle.map_or(asked_for, |handle| asked_for.min(handle.expires_at - HANDLE_MARGIN))
            - seconds(1)
    }
}
