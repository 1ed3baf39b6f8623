//! What may be left outside any stack. `docs/simulation.md` explains each case.

use std::time::Duration;

use longhaul_core::Kind;
use serde_json::Value;

use super::Evidence;
use super::resources::PUT_IN_FLIGHT;
use crate::aws::Put;
use crate::cloudformation::Request;
use crate::service::{Fate, Job, Thing};

/// How long a fault may hold up an answer, until the sweep sends it.
const PUT_HELD_UP: Duration = Duration::from_secs(5 * 60);

pub(super) fn may_be_left(evidence: &Evidence, thing: &Thing) -> bool {
    let Some(maker) = thing.maker else { return true };
    was_refused_deletion(evidence, thing)
        || (evidence.was_replaced_unnamed(maker)
            && evidence.was_reported(&evidence.ledger.jobs[maker]))
        || was_given_up_in_cleanup(evidence, thing)
        || evidence.origins[maker].is_some_and(|index| {
            crossed_the_cancel(evidence, index)
                || was_named_too_late(evidence, index, thing)
                || was_never_looked_for(evidence, index, maker)
        })
}

/// Whether CloudFormation's last word on deleting it was FAILED. A retry is then up to the user.
fn was_refused_deletion(evidence: &Evidence, thing: &Thing) -> bool {
    let requests = &evidence.journal.requests;
    let is_namesake = |request: &Request| {
        request.resource == thing.owner && request.properties()["Name"] == thing.name
    };
    let alias = evidence.alias_of(thing);
    let is_own = |request: &Request| {
        request.resource == thing.owner && Some(&request.event["PhysicalResourceId"]) == alias
    };
    let last = requests.iter().rposition(is_own).or_else(|| requests.iter().rposition(is_namesake));
    let Some(last) = last else { return false };
    let relays = requests[last..].iter().filter(|request| {
        request.kind == Kind::Delete && request.settings()["Relay"]["Of"] == thing.owner.logical_id
    });
    let has_failed =
        |request| evidence.heeded_answer(request).is_some_and(|put| put.body["Status"] == "FAILED");
    requests[last].kind == Kind::Delete && relays.chain([&requests[last]]).any(has_failed)
}

/// Whether Longhaul's own Delete of it was stopped or timed out, and said that it still exists.
fn was_given_up_in_cleanup(evidence: &Evidence, thing: &Thing) -> bool {
    let says_so = |reason: &str| {
        (reason.contains("was stopped") || reason.contains("timed out"))
            && reason.ends_with(&format!(" {} still exists.", thing.id))
    };
    let published = evidence.cloud.published.borrow();
    published
        .iter()
        .any(|(_, view)| view.in_background && view.reason.as_deref().is_some_and(says_so))
}

/// Whether the answer that named it came between a cancel and the rollback.
fn crossed_the_cancel(evidence: &Evidence, index: usize) -> bool {
    let request = &evidence.journal.requests[index];
    let (Some(answer), Some(rollback)) =
        (evidence.buckets.puts(request.url()).first(), evidence.requests_after(index).next())
    else {
        return false;
    };
    let by = rollback.sent_at + PUT_IN_FLIGHT;
    request.kind == Kind::Update
        && request.abandoned_at.is_some()
        && answer.body["PhysicalResourceId"] != request.event["PhysicalResourceId"]
        // After a fault, the backend cannot know that its first attempt did not arrive.
        && (answer.at <= by || evidence.faults((answer.at - PUT_HELD_UP).min(by)..by) > 0)
}

/// Whether CloudFormation had been promised the old ID, and the failure names the new one.
fn was_named_too_late(evidence: &Evidence, index: usize, thing: &Thing) -> bool {
    let names_it =
        |signal: &Put| signal.body["Reason"].as_str().is_some_and(|why| why.contains(&thing.id));
    evidence.broke_promise(index)
        && evidence.signals(&evidence.journal.requests[index]).iter().any(names_it)
}

/// Only a later call can find a replacement that was never named. If none got as far as looking,
/// the stack must still owe one, or the backend must have reported the Update.
fn was_never_looked_for(evidence: &Evidence, index: usize, maker: usize) -> bool {
    let job = &evidence.ledger.jobs[maker];
    let mut later_jobs = evidence.ledger.jobs[maker + 1..].iter();
    job.kind == Kind::Update
        && job.made.is_some_and(|made| !evidence.was_named(made, evidence.cloud.now()))
        && !later_jobs.any(|next| {
            next.resource == job.resource
                && next.kind != Kind::Create
                && next.plan.fate != Fate::IsRefused
        })
        && (evidence.was_reported(job) || is_owed(evidence, index))
}

/// Whether the stack has stayed failed since this request, and has not parted with its resource.
fn is_owed(evidence: &Evidence, index: usize) -> bool {
    let id = &evidence.journal.requests[index].event["PhysicalResourceId"];
    let parts_with_it = |next: &Request| match next.kind {
        Kind::Create => true,
        Kind::Update => false,
        Kind::Delete => next.event["PhysicalResourceId"] == *id,
    };
    let passed = |next: &Request| {
        evidence.heeded_answer(next).is_some_and(|put| put.body["Status"] == "SUCCESS")
    };
    let failed_late = evidence.requests_after(index).last().is_some_and(|last| {
        evidence.signals(last).iter().any(|signal| signal.body["Status"] == "FAILURE")
    });
    !evidence.requests_after(index).any(parts_with_it)
        && (failed_late || !evidence.requests_after(index).any(passed))
}

impl Evidence<'_> {
    fn was_reported(&self, job: &Job) -> bool {
        self.cloud.left_behind.borrow().iter().any(|alarm| alarm.id == job.stand_in())
    }

    /// Whether a Create failed with its default ID, and its retry may have made another.
    pub(super) fn was_replaced_unnamed(&self, job: usize) -> bool {
        let create = &self.ledger.jobs[job];
        create.kind == Kind::Create
            && (self.was_replaced_by_an_update(create) || self.was_created_again(job))
    }

    fn was_replaced_by_an_update(&self, create: &Job) -> bool {
        let replaced_it = |next: &Job| {
            next.kind == Kind::Update
                && next.made.is_some()
                && next.event["PhysicalResourceId"] == create.event["RequestId"]
                && next.was_told_of(create)
        };
        self.ledger.jobs.iter().any(replaced_it)
    }

    /// Whether it never named a database, and a second Create was sent before its Delete.
    fn was_created_again(&self, job: usize) -> bool {
        let next = self.origins[job].and_then(|origin| self.requests_after(origin).next());
        self.cloud.options.open_points.retry_deletes_last
            && self.ledger.jobs[job].made.is_none_or(|made| !self.was_named(made, self.cloud.now()))
            && next.is_some_and(|next| next.kind == Kind::Create)
    }

    /// The ID that CloudFormation knows a database by: the answer's, or one that it invented.
    fn alias_of(&self, thing: &Thing) -> Option<&Value> {
        let index = self.origins[thing.maker?]?;
        let request = &self.journal.requests[index];
        if let Some(answer) = self.heeded_answer(request) {
            return Some(&answer.body["PhysicalResourceId"]);
        }
        let next = self.requests_after(index).next()?;
        (request.kind == Kind::Create).then(|| &next.event["PhysicalResourceId"])
    }
}
