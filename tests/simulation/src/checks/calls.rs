//! Handlers are called one at a time, and no work is started twice.

use std::collections::BTreeMap;

use longhaul_core::time::minutes;
use longhaul_core::{Kind, Time};

use super::{Check, Evidence, Findings, job_label};
use crate::aws::{Call, Outcome};
use crate::cloud::Clock;
use crate::service::{Fate, Job};

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let mut by_thing = BTreeMap::<usize, Vec<(Time, Time, usize)>>::new();
    for (index, job) in evidence.ledger.jobs.iter().enumerate() {
        let mut spans: Vec<_> = spans(evidence, job).map(|(from, to)| (from, to, index)).collect();
        if let Some(made) = job.made.filter(|made| job.target.is_some_and(|target| target != *made))
        {
            by_thing.entry(made).or_default().extend(&spans);
        }
        if let Some(thing) = job.target.or(job.made) {
            by_thing.entry(thing).or_default().append(&mut spans);
        }
        started_once(evidence, index, job, findings);
    }
    for (thing, mut spans) in by_thing {
        spans.sort_unstable();
        let (id, jobs) = (&evidence.ledger.things[thing].id, &evidence.ledger.jobs);
        for pair in spans.windows(2) {
            let ((_, ends, earlier), (begins, _, later)) = (pair[0], pair[1]);
            let fault = match () {
                () if may_run_side_by_side(
                    evidence,
                    thing,
                    earlier.min(later),
                    earlier.max(later),
                ) =>
                {
                    continue;
                }
                () if begins < ends => "overlaps a call of",
                () if later < earlier => "follows a call of the newer",
                () => continue,
            };
            let (later, earlier, at) =
                (job_label(&jobs[later]), job_label(&jobs[earlier]), Clock(begins));
            findings
                .add(Check::OneCallAtATime, format!("{id}: at {at}, {later} {fault} {earlier}"));
        }
    }
}

/// Whether a Delete and an older job are for two different resources, going by the IDs that are known.
fn may_run_side_by_side(evidence: &Evidence, thing: usize, older: usize, newer: usize) -> bool {
    let (jobs, id) = (&evidence.ledger.jobs, "PhysicalResourceId");
    let is_the_promised_replacement = |origin: usize| {
        let request = &evidence.journal.requests[origin];
        jobs[older].made.is_some_and(|made| made != thing)
            && evidence.buckets.puts(request.url()).first().is_some_and(|answer| {
                answer.body["Status"] == "SUCCESS" && answer.body[id] != request.event[id]
            })
    };
    // Nobody but the handler knows that a retry's database is the one that a failed job made.
    let has_two_ids = !evidence.ledger.things[thing].earlier_makers.is_empty()
        && jobs[older].kind == Kind::Delete
        && jobs[older].event[id] != jobs[newer].event[id];
    jobs[newer].kind == Kind::Delete
        && (has_two_ids || evidence.origins[older].is_some_and(is_the_promised_replacement))
}

/// When a job's handlers ran. An outstanding callback counts, until its deadline or until the
/// operator ends the wait.
fn spans(evidence: &Evidence, job: &Job) -> impl Iterator<Item = (Time, Time)> {
    let calls = job.first_calls.iter().chain(&job.polls).map(|call| &evidence.calls[*call]);
    let last_first_call = job.first_calls.last().map(|call| evidence.calls[*call].at);
    let by_hand = evidence.ended_by_hand(job).map(|order| order.sent_at);
    let [deadline, _] = evidence.deadlines(job);
    let awaited_until = by_hand.map_or(deadline, |at| at.min(deadline));
    calls.map(move |call| {
        let is_awaited = job.plan.fate != Fate::Crashes && Some(call.at) == last_first_call;
        let report = job.reported_at.filter(|_| is_awaited).map(|at| at.min(awaited_until));
        (call.at, call.ended_at.unwrap_or(evidence.cloud.now()).max(report.unwrap_or_default()))
    })
}

fn started_once(evidence: &Evidence, index: usize, job: &Job, findings: &mut Findings) {
    let may_be_repeated = |call: &Call| {
        call.caller_disturbed.get()
            || matches!(&call.outcome, Some(Outcome::Raise { message, .. }) if message.contains("Throttl"))
    };
    let repeated = &job.first_calls[..job.first_calls.len() - 1];
    if !repeated.iter().all(|call| may_be_repeated(&evidence.calls[*call])) {
        findings.add(Check::StartedOnce, format!("{} was started again", job_label(job)));
    }
    let Some(origin) = evidence.origins[index] else { return };
    let request = &evidence.journal.requests[origin];
    let jobs = evidence.ledger.jobs[..index].iter().zip(&evidence.origins);
    let Some((earlier, Some(first))) =
        jobs.rev().find(|(earlier, _)| earlier.resource == job.resource)
    else {
        return;
    };
    let first_request = &evidence.journal.requests[*first];
    let is_retry = request.repeats(first_request);
    let reason = evidence.heeded_answer(first_request).and_then(|put| put.body["Reason"].as_str());
    let was_running = reason.is_some_and(|reason| reason.contains("still running"))
        && earlier.plan.fate == Fate::Succeeds
        && evidence.ended_by_hand(earlier).is_none()
        && !evidence.gave_up_on_a_call(earlier)
        && job.began_at + minutes(1) < evidence.deadlines(earlier)[0].min(earlier.ends_at)
        && !evidence.cloud.disasters.borrow().iter().any(|at| *at <= job.began_at)
        && !evidence.journal.requests[first + 1..origin.max(first + 1)]
            .iter()
            .any(|between| between.resource == request.resource && between.kind != request.kind);
    // A relay that is retried runs the same Delete again.
    let is_for_a_relay = evidence.journal.requests[origin..]
        .iter()
        .any(|later| later.is_relay_of(&job.resource) && later.sent_at <= job.began_at);
    if *first == origin && !is_for_a_relay && !evidence.was_left_to_hold_relays(request) {
        findings.add(Check::StartedOnce, format!("#{origin} made two operations"));
    } else if *first != origin && is_retry && was_running {
        let text = format!("#{origin} started over instead of attaching to {}", job_label(earlier));
        findings.add(Check::StartedOnce, text);
    }
}
