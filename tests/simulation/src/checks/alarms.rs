//! An alarm excuses a leak, so a backend that always raised one would pass `NothingLeaked`. And
//! only an alarm can tell of a failure that the stack did not wait for.

use longhaul_core::time::minutes;
use longhaul_core::{Kind, Time};
use longhaul_engine::ports::Metric;

use super::{Check, Evidence, Findings, job_label};
use crate::cloud::Alarm;
use crate::service::{Fate, Job};

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    none_is_false(evidence, findings);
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
    for Alarm { at, id, .. } in alarms.iter().filter(|alarm| alarm.original.is_some()) {
        // A call that was recorded and never made has no job.
        let Some(index) = jobs.iter().position(|job| job.stand_in() == *id) else { continue };
        let job = &jobs[index];
        // A fault may hold an alarm back, or repeat it.
        let held_back_from = *at - minutes(20);
        let raised_at = if evidence.faults(held_back_from..*at) > 0 { held_back_from } else { *at };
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

impl Evidence<'_> {
    pub(super) fn has_background_alarm_since(&self, time: Time) -> bool {
        let metrics = &self.cloud.usage.borrow().metrics;
        metrics.iter().any(|(at, metric, _)| *metric == Metric::BackgroundFailures && time <= *at)
    }
}
