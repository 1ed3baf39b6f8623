//! An alarm excuses a leak, so a backend that always raised one would pass `NothingLeaked`.

use longhaul_core::Kind;
use longhaul_core::time::minutes;

use super::{Check, Evidence, Findings, job_label};
use crate::cloud::Alarm;
use crate::service::Job;

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let jobs = &evidence.ledger.jobs;
    let alarms = evidence.cloud.left_behind.borrow();
    for Alarm { at, id, .. } in alarms.iter().filter(|alarm| alarm.is_suspect) {
        // A call that was recorded and never made has no job.
        let Some(index) = jobs.iter().position(|job| job.stand_in() == *id) else { continue };
        let job = &jobs[index];
        // A fault may hold an alarm back, or repeat it.
        let held_back_from = *at - minutes(20);
        let raised_at = if evidence.faults(held_back_from..*at) > 0 { held_back_from } else { *at };
        let has_dealt_with_it = |next: &Job| {
            next.was_told_of(job)
                && next.ends_at <= raised_at
                && evidence.has_succeeded(next)
                && (job.kind == Kind::Update || next.made.is_none())
        };
        if (job.kind != Kind::Update && !evidence.was_replaced_unnamed(index))
            || evidence.has_succeeded(job)
            || jobs.iter().any(has_dealt_with_it)
        {
            let text = format!("{} was reported, though it can have left nothing", job_label(job));
            findings.add(Check::NoFalseAlarm, text);
        }
    }
}
