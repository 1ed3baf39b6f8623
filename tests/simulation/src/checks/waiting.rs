//! The stack never goes on before the work has ended, unless its author asked for that.

use longhaul_core::{Kind, Time};

use super::{Check, Evidence, Findings, job_label, label};
use crate::cloud::Clock;
use crate::cloudformation::{Phase, Request};
use crate::service::Job;

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let mut passed = |index, request, time| {
        if let Some(fault) = shortfall(evidence, index, request, time) {
            let text =
                format!("{} was passed at {}, but {fault}", label(index, request), Clock(time));
            findings.add(Check::WaitedForTheWork, text);
        }
    };
    for (index, request) in evidence.requests().filter(|(_, request)| request.kind != Kind::Delete)
    {
        let answer = evidence.heeded_answer(request).filter(|put| put.body["Status"] == "SUCCESS");
        let may_go_on = request.fresh_handle().is_some()
            || (request.phase == Phase::Rollback && request.asks_for_background_rollback());
        if let Some(answer) = answer.filter(|_| !may_go_on) {
            passed(index, request, answer.at);
        }
    }
    for (time, handle) in &evidence.journal.passes {
        let waited_for = |(_, request): &(usize, &Request)| {
            request.sent_at <= *time && evidence.last_handle(request) == Some(handle)
        };
        if let Some((index, request)) = evidence.requests().rfind(waited_for) {
            passed(index, request, *time);
        }
    }
    for (time, index) in &evidence.journal.gone {
        let request = &evidence.journal.requests[*index];
        let Some(thing) = evidence.job_of(*index).and_then(|job| job.target) else { continue };
        if evidence.was_left_to_hold_relays(request) {
            // The relays were to last until its first deadline.
            let job =
                evidence.job_of(*index).filter(|job| evidence.deadlines(job)[1] == job.deadline());
            if job.is_none_or(|job| !evidence.is_called_after(job, *time)) {
                continue;
            }
        }
        let mut deletes = evidence.ledger.jobs.iter().filter(|job| job.kind == Kind::Delete);
        if !deletes.any(|job| job.target == Some(thing) && job.is_done_by(*time)) {
            let text = format!("{} was taken as done at {}", label(*index, request), Clock(*time));
            findings.add(Check::WaitedForTheWork, text);
        }
    }
}

/// How the database falls short of the request's properties at `time`.
fn shortfall(evidence: &Evidence, index: usize, request: &Request, time: Time) -> Option<String> {
    let (ledger, properties) = (evidence.ledger, request.properties());
    if !evidence.is_in_ledger(&request.resource, properties) {
        return None;
    }
    // Undoing an Update that did nothing leaves whatever was there, sound or not.
    let undone = evidence.requests().take(index).filter(|(_, earlier)| {
        earlier.resource == request.resource && earlier.phase == Phase::Forward
    });
    let undone = undone.last().filter(|_| request.phase == Phase::Rollback);
    let is_moot = undone.is_some_and(|(forward, earlier)| {
        let mut since = ledger.jobs.iter().filter(|job| job.began_at >= earlier.sent_at);
        let mut touches = since.by_ref().filter(|job| job.resource == request.resource);
        evidence.job_of(forward).is_none() && !touches.any(|job| job.began_at <= time)
    });
    // So does undoing a replacement, where a person had cut short the last work on the original.
    let was_left_alone = |last: &Job| {
        evidence.ended_by_hand(last).is_some()
            && undone.is_some_and(|(forward, earlier)| {
                last.began_at < earlier.sent_at
                    && evidence.job_of(forward).is_some_and(|job| job.made.is_some())
            })
    };
    let mut fault = Some("there is no such database".to_owned());
    for thing in evidence.living(&request.resource, &properties["Name"], time) {
        fault = match ledger.last_job(thing, time) {
            _ if is_moot => return None,
            Some(job) if was_left_alone(job) => return None,
            Some(job) if !job.is_done_by(time) => Some(format!("{} was not done", job_label(job))),
            Some(job) if properties["Size"] != job.property("Size") => {
                Some(format!("its size is {}", job.property("Size")))
            }
            _ => return None,
        };
    }
    fault
}
