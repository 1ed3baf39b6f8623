//! A job's deadline is the one that its template asks for. A failure at the deadline has a cause,
//! so a backend that gave handlers an early one would pass `FailedForAReason`.

use std::time::Duration;

use longhaul_core::time::{minutes, seconds};
use longhaul_core::{Kind, Time};

use super::{Check, Evidence, Findings, job_label};
use crate::cloud::Clock;
use crate::cloudformation::Request;
use crate::service::{Job, deadline_in};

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
            // An Update may be extended before it turns out to be a Create.
            let latest = evidence
                .extended_to(job)
                .max(Some(job.began_at + timeout + evidence.added_to(job)));
            earliest <= job.deadline() && Some(job.deadline()) <= latest
        };
        let mut requests = evidence.journal.requests.iter().filter(could_be_its).peekable();
        if requests.peek().is_some() && !requests.any(explains_the_deadline) {
            let (job, deadline) = (job_label(job), Clock(job.deadline()));
            findings.add(Check::GivenItsTime, format!("{job} had the wrong deadline, {deadline}"));
        }
    }
    for extension in evidence.cloud.extensions.borrow().iter() {
        let job = evidence.ledger.by_operation.get(&extension.operation);
        let (Some(&job), Some(granted_at)) = (job, extension.granted_at) else { continue };
        let job = &evidence.ledger.jobs[job];
        let calls = job.first_calls.iter().chain(&job.polls).map(|call| &evidence.calls[*call]);
        let mut later = calls.filter(|call| call.sent_at > granted_at + seconds(10));
        if later.any(|call| deadline_in(&call.event) + seconds(1) < extension.deadline) {
            findings.add(
                Check::GivenItsTime,
                format!("{} was not told of its extension", job_label(job)),
            );
        }
    }
}

impl Evidence<'_> {
    /// The earliest and the latest that it can be. They differ after an `extend` that got no reply.
    pub(super) fn deadlines(&self, job: &Job) -> [Time; 2] {
        let extensions = self.cloud.extensions.borrow();
        [true, false].map(|must_be_sure| {
            let own = extensions.iter().filter(|it| it.operation == job.operation_id);
            let counted = own.filter(|it| it.granted_at.is_some() || !must_be_sure);
            counted.map(|it| it.deadline).fold(job.deadline(), Time::max)
        })
    }

    fn extended_to(&self, job: &Job) -> Option<Time> {
        let extensions = self.cloud.extensions.borrow();
        extensions.iter().filter(|it| it.operation == job.operation_id).map(|it| it.deadline).max()
    }

    fn added_to(&self, job: &Job) -> Duration {
        let extensions = self.cloud.extensions.borrow();
        extensions.iter().filter(|it| it.operation == job.operation_id).map(|it| it.by).sum()
    }

    /// Deadlines are given in whole seconds. Only a hand-written pair's handle shortens one.
    pub(super) fn earliest_deadline(&self, request: &Request, timeout: Duration) -> Time {
        let handle = request.fresh_handle().filter(|_| request.waits() == 0);
        let handle = handle.and_then(|handle| self.buckets.objects.get(handle));
        let asked_for = request.sent_at + timeout;
        handle.map_or(asked_for, |handle| asked_for.min(handle.expires_at - HANDLE_MARGIN))
            - seconds(1)
    }
}
