//! What may be left outside any stack. `docs/contributing/simulation.md` explains each case.

use longhaul_core::time::minutes;
use longhaul_core::{Kind, Time};
use serde_json::Value;

use super::resources::{PUT_HELD_UP, PUT_IN_FLIGHT};
use super::{Evidence, says};
use crate::aws::Put;
use crate::cloud::Alarm;
use crate::cloudformation::{Phase, Request};
use crate::operator::Order;
use crate::service::{Fate, Job, Thing};

pub(super) fn may_be_left(evidence: &Evidence, thing: &Thing) -> bool {
    let Some(maker) = thing.maker else { return true };
    let origin = evidence.origins[maker];
    let is_to_be_reported = || {
        was_refused_deletion(evidence, thing)
            || may_be_the_failed_create(evidence, maker)
            || origin.is_some_and(|index| {
                crossed_the_cancel(evidence, index)
                    || was_named_too_late(evidence, index, thing)
                    || was_deleted_long_after_its_cancel(evidence, index)
            })
    };
    (evidence.listed_alarms_about(thing).next().is_some() && is_to_be_reported())
        || (evidence.was_replaced_unnamed(maker)
            && evidence.was_reported(&evidence.ledger.jobs[maker]))
        || shares_the_fate_of_its_create(evidence, thing, maker)
        || origin.is_some_and(|index| {
            (crossed_the_cancel(evidence, index) && !has_moved_on(evidence, index))
                || was_given_up_in_cleanup(evidence, index, thing)
                || awaits_a_retry(evidence, index)
                || was_named_by_a_failed_callback(evidence, index, thing)
                || was_never_looked_for(evidence, index, maker)
        })
}

/// Whether the backend may rightly wonder if the stack took what this request made: it was cancelled,
/// it failed, or it was rolled back.
pub(super) fn is_in_doubt(evidence: &Evidence, index: usize) -> bool {
    let request = &evidence.journal.requests[index];
    let has_failed = |put: &Put| put.body["Status"] != "SUCCESS";
    evidence.heeded_answer(request).is_none_or(has_failed)
        || evidence.signals(request).iter().any(has_failed)
        || evidence.requests_after(index).next().is_some_and(|next| next.phase == Phase::Rollback)
}

/// Whether an Update made it in place of an unnamed Create's, and did not succeed.
fn may_be_the_failed_create(evidence: &Evidence, maker: usize) -> bool {
    let jobs = &evidence.ledger.jobs;
    !evidence.was_told_as_a_success(maker)
        && jobs.iter().any(|create| is_retried_by(create, &jobs[maker]))
}

/// Whether a retry made it under an unnamed Create's default ID, and a later retry made another while
/// that Create was still open. The backend sees one resource under that ID, and must report it.
fn shares_the_fate_of_its_create(evidence: &Evidence, thing: &Thing, maker: usize) -> bool {
    let jobs = &evidence.ledger.jobs;
    jobs.iter().filter(|create| create.event["RequestId"] == thing.id).any(|create| {
        is_retried_by(create, &jobs[maker])
            && jobs[maker + 1..].iter().any(|later| is_retried_by(create, later))
            && evidence.was_reported(create)
    })
}

/// Whether an Update came with a failed Create's default ID, and has a database of its own.
fn is_retried_by(create: &Job, next: &Job) -> bool {
    (create.kind, next.kind) == (Kind::Create, Kind::Update)
        && next.made.is_some()
        && next.event["PhysicalResourceId"] == create.event["RequestId"]
        && next.was_told_of(create)
}

/// Whether CloudFormation's last word on deleting it was FAILED, or it left the Delete to a relay
/// that it never came to. A retry is then up to the user.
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
    let is_relay = |it: &Request| it.kind == Kind::Delete && it.is_relay_of(&thing.owner);
    let relays = requests[last..].iter().filter(|it| is_relay(it));
    let has_failed =
        |request| evidence.heeded_answer(request).is_some_and(|put| put.body["Status"] == "FAILED");
    let delete = &requests[last];
    // Relays that follow another request are that one's.
    let mut until_the_next =
        requests[last + 1..].iter().take_while(|it| it.resource != thing.owner);
    let was_left_to_a_relay = !until_the_next.any(is_relay)
        && evidence.heeded_answer(delete).is_some_and(|put| delete.was_held_to_the_end(put));
    delete.kind == Kind::Delete && (was_left_to_a_relay || relays.chain([delete]).any(has_failed))
}

/// Whether it is a cancelled replacement, and Longhaul's own Delete of it can have been stopped or
/// timed out by the time that the alarm named it.
fn was_given_up_in_cleanup(evidence: &Evidence, index: usize, thing: &Thing) -> bool {
    let request = &evidence.journal.requests[index];
    let Some(next) = evidence.requests_after(index).next() else { return false };
    let was_heard_of = evidence
        .heeded_answer(request)
        .is_some_and(|put| put.body["PhysicalResourceId"] != request.event["PhysicalResourceId"]);
    let can_have_failed_by = |time: Time| {
        let during = request.sent_at..=time;
        let is_a_stop = |order: &Order| order.ends().is_some() && during.contains(&order.sent_at);
        next.sent_at + request.timeout(Kind::Delete) <= time
            || evidence.cloud.disasters.borrow().iter().any(|at| during.contains(at))
            || evidence.orders.iter().any(is_a_stop)
    };
    request.kind == Kind::Update
        && !was_heard_of
        && evidence.listed_alarms_about(thing).any(can_have_failed_by)
}

/// Whether a cancelled Create with no handle ended over two minutes before its Delete was sent.
fn was_deleted_long_after_its_cancel(evidence: &Evidence, index: usize) -> bool {
    let request = &evidence.journal.requests[index];
    let (Some(answer), Some(delete)) =
        (evidence.buckets.puts(request.url()).first(), evidence.requests_after(index).next())
    else {
        return false;
    };
    (request.kind, delete.kind) == (Kind::Create, Kind::Delete)
        && request.abandoned_at.is_some()
        && request.fresh_handle().is_none()
        && answer.at + minutes(2) < delete.sent_at + PUT_IN_FLIGHT
}

/// Whether this request's rollback has come, and then an Update or a Delete. With no rollback, the
/// original's Delete looks like the cleanup after a replacement that went well.
pub(super) fn has_moved_on(evidence: &Evidence, index: usize) -> bool {
    let mut later = evidence.requests_after(index);
    later.next().is_some_and(|next| next.phase == Phase::Rollback)
        && later.any(|next| next.phase != Phase::Rollback && next.kind != Kind::Create)
}

/// Whether the answer that named it came after a cancel, and before any other request.
pub(super) fn crossed_the_cancel(evidence: &Evidence, index: usize) -> bool {
    let request = &evidence.journal.requests[index];
    let Some(answer) = evidence.buckets.puts(request.url()).first() else { return false };
    let by = evidence
        .requests_after(index)
        .next()
        .map_or(answer.at, |next| next.sent_at + PUT_IN_FLIGHT);
    request.kind == Kind::Update
        && request.abandoned_at.is_some()
        && answer.body["PhysicalResourceId"] != request.event["PhysicalResourceId"]
        // After a fault, the backend cannot know that its first attempt did not arrive.
        && (answer.at <= by || evidence.faults((answer.at - PUT_HELD_UP).min(by)..by) > 0)
}

/// Whether the stack has stayed failed since an Update was "still running". The next request
/// either gets the replacement's ID or has it deleted.
pub(super) fn awaits_a_retry(evidence: &Evidence, index: usize) -> bool {
    let request = &evidence.journal.requests[index];
    request.kind == Kind::Update
        && evidence.heeded_answer(request).is_some_and(|answer| says(answer, "still running"))
        && evidence.requests_after(index).next().is_none()
}

/// Whether CloudFormation had been promised the old ID, and the failure names the new one.
fn was_named_too_late(evidence: &Evidence, index: usize, thing: &Thing) -> bool {
    let names_it =
        |signal: &Put| signal.body["Reason"].as_str().is_some_and(|why| why.contains(&thing.id));
    let request = &evidence.journal.requests[index];
    let signals = evidence.signals(request);
    // A stack that was cancelled makes no link, so after a hand-over there is nowhere to send it.
    let had_no_handle =
        signals.is_empty() && evidence.own_signals(request).iter().any(Put::is_a_hand_over);
    evidence.broke_promise(index) && (signals.iter().any(names_it) || had_no_handle)
}

/// Such an ID may be one that a helper made up, so the reason names it and no alarm does.
fn was_named_by_a_failed_callback(evidence: &Evidence, index: usize, thing: &Thing) -> bool {
    let job = thing.maker.map(|maker| &evidence.ledger.jobs[maker]);
    evidence.journal.requests[index].settings()["Callback"].is_string()
        && job.is_some_and(|job| job.plan.fate == Fate::FailsAtTheEnd)
        && was_named_too_late(evidence, index, thing)
}

/// Only a later call can find a replacement that was never named. If none got as far as looking,
/// the stack must still owe one, or the backend must have reported the Update.
fn was_never_looked_for(evidence: &Evidence, index: usize, maker: usize) -> bool {
    let job = &evidence.ledger.jobs[maker];
    let mut later_jobs = evidence.ledger.jobs[maker + 1..].iter();
    job.kind == Kind::Update
        && !evidence.has_named(maker, evidence.cloud.now())
        && !later_jobs.any(|next| {
            next.resource == job.resource
                && next.kind != Kind::Create
                && next.plan.fate != Fate::IsRefused
                // The Delete of another of the resource's databases is not told of this Update.
                && !(next.kind == Kind::Delete && next.target != job.target && evidence.was_reported(job))
        })
        && (evidence.was_reported(job) || is_owed(evidence, index))
}

/// Whether the stack has stayed failed since this request, or its rollback has failed in the
/// background, and it has not parted with its resource.
fn is_owed(evidence: &Evidence, index: usize) -> bool {
    let id = &evidence.journal.requests[index].event["PhysicalResourceId"];
    let parts_with_it = |next: &Request| match next.kind {
        Kind::Create => true,
        Kind::Update => false,
        Kind::Delete => next.event["PhysicalResourceId"] == *id,
    };
    let failed_late = |request: &Request| {
        evidence.signals(request).iter().any(|signal| signal.body["Status"] != "SUCCESS")
    };
    let passed = |next: &Request| {
        evidence.heeded_answer(next).is_some_and(|put| {
            let failed_in_the_background = next.phase == Phase::Rollback
                && next.asks_for_background_rollback()
                && next.was_held_to_the_end(put)
                && evidence.has_background_alarm_since(next.sent_at);
            put.body["Status"] == "SUCCESS" && !failed_in_the_background && !failed_late(next)
        })
    };
    let last_failed_late = evidence.requests_after(index).last().is_some_and(failed_late);
    !evidence.requests_after(index).any(parts_with_it)
        && (last_failed_late || !evidence.requests_after(index).any(passed))
}

impl Evidence<'_> {
    /// Whether the alarm gave an ID that a person can find the database by.
    pub(super) fn is_about(&self, alarm: &Alarm, thing: &Thing) -> bool {
        let is_its_delete = |request: &Request| {
            (request.kind, &request.resource) == (Kind::Delete, &thing.owner)
                && request.properties()["Name"] == thing.name
                && request.event["PhysicalResourceId"] == alarm.id
        };
        let is_unnamed = thing.maker.is_some_and(|maker| !self.has_named(maker, alarm.at));
        thing.id == alarm.id
            || thing.makers().any(|maker| self.ledger.jobs[maker].goes_by(&alarm.id))
            || (is_unnamed && self.journal.requests.iter().any(is_its_delete))
    }

    /// When each such alarm came, if `longhaul leftovers` still has its ID.
    fn listed_alarms_about(&self, thing: &Thing) -> impl Iterator<Item = Time> + use<> {
        let alarms = self.cloud.left_behind.borrow();
        let listed = alarms.iter().filter(|it| self.is_about(it, thing) && self.is_listed(&it.id));
        listed.map(|alarm| alarm.at).collect::<Vec<_>>().into_iter()
    }

    fn was_reported(&self, job: &Job) -> bool {
        self.cloud.left_behind.borrow().iter().any(|alarm| alarm.id == job.stand_in())
            && self.is_listed(&job.stand_in())
    }

    fn is_listed(&self, id: &str) -> bool {
        self.cloud.table.borrow().leftovers().any(|it| it.physical_resource_id.as_str() == id)
    }

    /// Whether a Create failed with its default ID, and its retry may have made another.
    pub(super) fn was_replaced_unnamed(&self, job: usize) -> bool {
        let create = &self.ledger.jobs[job];
        create.kind == Kind::Create
            && (self.ledger.jobs.iter().any(|next| is_retried_by(create, next))
                || self.was_created_again(job))
    }

    /// Whether it never named a database, and a second Create was sent before its Delete.
    fn was_created_again(&self, job: usize) -> bool {
        let next = self.origins[job].and_then(|origin| self.requests_after(origin).next());
        self.cloud.options.open_points.retry_deletes_last
            && !self.has_named(job, self.cloud.now())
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
