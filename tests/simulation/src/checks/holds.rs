//! The relays of `Rollback: hold` keep a cleanup waiting while a rollback or a Delete goes on.

use longhaul_core::time::seconds;
use longhaul_core::{Kind, Time};

use super::{Check, Evidence, Findings, job_label, label};
use crate::cloudformation::{Phase, Request};
use crate::service::Job;

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let relays =
        evidence.requests().filter(|(_, it)| it.kind == Kind::Delete && it.is_hold_relay());
    for (index, relay) in relays {
        let passed = evidence.heeded_answer(relay).filter(|put| put.body["Status"] == "SUCCESS");
        let Some(passed) = passed.filter(|put| !relay.was_held_to_the_end(put)) else { continue };
        for (job, origin) in evidence.ledger.jobs.iter().zip(&evidence.origins) {
            // A rollback has been answered by the time of its cleanup. A Delete may be on its way.
            let rollback = origin
                .map(|at| &evidence.journal.requests[at])
                .filter(|it| it.phase == Phase::Rollback && job.is_rollback());
            let was_under_way = rollback
                .is_some_and(|it| it.abandoned_at.is_none() && it.sent_at < relay.sent_at)
                || (job.kind == Kind::Delete && job.began_at < relay.sent_at);
            if relay.settings()["Relay"]["Of"] == job.resource.logical_id
                && was_under_way
                && evidence.is_called_after(job, passed.at)
            {
                let text = format!("{} was passed during {}", label(index, relay), job_label(job));
                findings.add(Check::WaitedForTheWork, text);
            }
        }
    }
}

impl Evidence<'_> {
    /// Whether a Delete was answered SUCCESS early, for hold relays to wait in its place. Longhaul
    /// then makes the further tries, and only the alarm tells of a failure.
    pub(super) fn was_left_to_hold_relays(&self, request: &Request) -> bool {
        let answer = self.heeded_answer(request).filter(|put| put.body["Status"] == "SUCCESS");
        request.kind == Kind::Delete
            && !request.settings()["Expanded"]["HoldRelays"].is_null()
            && answer.is_some_and(|put| request.was_held_to_the_end(put))
            && self.journal.requests.iter().any(|update| {
                let id = &request.event["PhysicalResourceId"];
                (update.kind, &update.resource) == (Kind::Update, &request.resource)
                    && update.event["PhysicalResourceId"] == *id
                    && self
                        .heeded_answer(update)
                        .is_some_and(|put| put.body["PhysicalResourceId"] != *id)
            })
    }

    /// A call that was recorded in time has ten seconds in which to be made.
    pub(super) fn is_called_after(&self, job: &Job, time: Time) -> bool {
        let mut calls = job.first_calls.iter().chain(&job.polls);
        calls.any(|call| self.calls[*call].sent_at > time + seconds(10))
    }
}
