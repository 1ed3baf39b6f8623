//! An alarm excuses a leak, so a backend that always raised one would pass `NothingLeaked`. And
//! only an alarm can tell of a failure that the stack did not wait for.

use longhaul_core::time::minutes;
use longhaul_core::{Kind, Time};

use super::jobs::JOB;
use super::leaks::is_in_doubt;
use super::{Check, Evidence, Findings, job_label};
use crate::cloud::{Alarm, Clock};
use crate::cloudformation::Holding;
use crate::service::{Fate, Job, Thing};

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    none_is_false(evidence, findings);
    none_names_a_settled_database(evidence, findings);
    none_is_missing(evidence, findings);
}

fn none_is_missing(evidence: &Evidence, findings: &mut Findings) {
    for (job, origin) in evidence.ledger.jobs.iter().zip(&evidence.origins) {
        let Some(origin) = origin.filter(|_| job.is_rollback()) else { continue };
        let answer = evidence.heeded_answer(&evidence.journal.requests[origin]);
        let was_let_go = answer.is_some_and(|answer| answer.body["Status"] == "SUCCESS");
        let has_failed = job.plan.fate == Fate::FailsAtTheEnd
            || job.ends_at > evidence.deadlines(job)[1] + minutes(20);
        if was_let_go && has_failed && !evidence.has_background_alarm_since(job.began_at) {
            let text = format!("{} failed in the background, with no alarm", job_label(job));
            findings.add(Check::NoSilentFailure, text);
        }
    }
}

fn none_is_false(evidence: &Evidence, findings: &mut Findings) {
    let jobs = &evidence.ledger.jobs;
    let alarms = evidence.cloud.left_behind.borrow();
    for alarm in alarms.iter().filter(|alarm| alarm.original.is_some()) {
        // A call that was recorded and never made has no job.
        let Some(index) = jobs.iter().position(|job| job.stand_in() == alarm.id) else { continue };
        let job = &jobs[index];
        let raised_at = evidence.earliest_raising(alarm);
        let has_dealt_with_it = |(later, next): (usize, &Job)| {
            next.was_told_of(job)
                && next.ends_at <= raised_at
                && evidence.was_told_as_a_success(later)
                && evidence.ended_by_hand(next).is_none()
                && (job.kind == Kind::Update || next.made.is_none())
        };
        if (job.kind != Kind::Update && !evidence.was_replaced_unnamed(index))
            || evidence.was_told_as_a_success(index)
            || jobs.iter().enumerate().any(has_dealt_with_it)
        {
            let text = format!("{} was reported, though it can have left nothing", job_label(job));
            findings.add(Check::NoFalseAlarm, text);
        }
    }
}

/// An alarm with a real ID asks a person to delete that database.
fn none_names_a_settled_database(evidence: &Evidence, findings: &mut Findings) {
    let alarms = evidence.cloud.left_behind.borrow();
    let is_a_job = |alarm: &Alarm| evidence.job_api.is_some() && alarm.resource.logical_id == JOB;
    for alarm in alarms.iter().filter(|alarm| alarm.original.is_none() && !is_a_job(alarm)) {
        // A later Create may have the same RequestId, and so the same default ID.
        let was_asked_for = |(_, thing): &(usize, &Thing)| {
            let origin = thing.makers().next().and_then(|maker| evidence.origins[maker]);
            origin.is_none_or(|origin| evidence.journal.requests[origin].sent_at <= alarm.at)
        };
        let things = evidence.ledger.things.iter().enumerate().filter(was_asked_for);
        let mut named = things.filter(|(_, thing)| evidence.is_about(alarm, thing)).peekable();
        let is_settled = |(index, thing): (usize, &Thing)| {
            was_seen_to_go(evidence, index, alarm) || is_surely_wanted(evidence, thing, alarm.at)
        };
        if named.peek().is_some() && named.all(is_settled) {
            let (id, at) = (&alarm.id, Clock(alarm.at));
            let text = format!("{id} was reported at {at}, though it was in use or gone");
            findings.add(Check::NoFalseAlarm, text);
        }
    }
}

/// Failed Creates may share a database, each under a default ID. Nothing tells the backend so.
fn was_seen_to_go(evidence: &Evidence, thing: usize, alarm: &Alarm) -> bool {
    let (time, database) = (evidence.earliest_raising(alarm), &evidence.ledger.things[thing]);
    let has_one_id = database.earlier_makers.is_empty();
    evidence.ledger.jobs.iter().enumerate().any(|(index, job)| {
        let answer = evidence.origins[index].and_then(|origin| {
            evidence.buckets.puts(evidence.journal.requests[origin].url()).first()
        });
        (job.kind, job.target) == (Kind::Delete, Some(thing))
            && (has_one_id || job.event["PhysicalResourceId"] == alarm.id)
            && evidence.was_told_as_a_success(index)
            && answer.is_some_and(|answer| job.ends_at <= answer.at && answer.at < time)
    })
}

/// Whether a stack rests with it or has retained it, and nothing has suggested otherwise.
fn is_surely_wanted(evidence: &Evidence, thing: &Thing, time: Time) -> bool {
    let journal = evidence.journal;
    let is_it = |it: &Holding| it.key == thing.owner && *it.name() == thing.name;
    let origin = thing.maker.and_then(|maker| evidence.origins[maker]);
    thing.deleted_at.is_none()
        && journal.kept.iter().filter(|kept| time <= kept.at).chain(&journal.retained).any(is_it)
        && !journal.deleted.values().any(|delete| is_it(delete) && delete.at <= time)
        && thing.earlier_makers.is_empty()
        && origin.is_some_and(|origin| !is_in_doubt(evidence, origin))
}

impl Evidence<'_> {
    /// A fault may hold an alarm back, or repeat it.
    pub(super) fn earliest_raising(&self, alarm: &Alarm) -> Time {
        let held_back_from = alarm.at - minutes(20);
        if self.faults(held_back_from..alarm.at) > 0 { held_back_from } else { alarm.at }
    }

    pub(super) fn has_background_alarm_since(&self, time: Time) -> bool {
        self.cloud.usage.borrow().has_background_alarm_since(time)
    }
}
