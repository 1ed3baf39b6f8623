//! No SUCCESS lacks a run.

use longhaul_core::{Kind, Time};

use super::{JOB, Jobs, has_delete, is_named_in, is_same_work};
use crate::checks::{Check, Findings, label};
use crate::cloud::Clock;
use crate::cloudformation::{Phase, Request};
use crate::job_api::Run;

impl Jobs<'_> {
    pub(super) fn the_stack_waits(self, findings: &mut Findings) {
        for (index, request) in self.requests().filter(|(_, it)| it.kind != Kind::Delete) {
            let Some(time) = self.passed_at(request) else { continue };
            let standing = self.api.standing(time);
            let done: Vec<_> = standing.filter(|run| self.is_for(run, request)).collect();
            let fault = match done.is_empty() {
                true if self.has_nothing_to_undo(request, time) => continue,
                true if self.needs_no_run_that_stands(index, request, time) => continue,
                true => "with no run of it done",
                false if done.iter().any(|run| self.cuts_for_short(run, index, time)) => {
                    "before the end of its For"
                }
                false
                    if done.iter().any(|run| {
                        !self.was_retained(run, request) || self.was_found_there(run)
                    }) =>
                {
                    continue;
                }
                false if self.went_back_on_a_guess(index, request) => continue,
                false if self.needs_no_run_that_stands(index, request, time) => continue,
                false => "with a run that the stack had let go",
            };
            let text = format!("{} was passed at {}, {fault}", label(index, request), Clock(time));
            findings.add(Check::WaitedForTheWork, text);
        }
    }

    /// The alarm excuses a leak, so a backend that only listed its runs would pass `NothingLeaked`.
    pub(super) fn each_delete_deletes(self, findings: &mut Findings) {
        let (evidence, journal) = (self.evidence, self.evidence.journal);
        for (time, index) in &journal.gone {
            let request = &journal.requests[*index];
            let Some(run) = journal.deleted.get(index).and_then(|it| self.held_in(it)) else {
                continue;
            };
            // Two failed tries can each get a Delete for one ID, and only one have the step.
            let is_contradicted = |other: &Request| {
                (!has_delete(other) && other.sent_at <= *time)
                    && other.event["PhysicalResourceId"] == request.event["PhysicalResourceId"]
            };
            let is_in_doubt = self.has_come_back(run)
                || self.deletes_of(run).any(is_contradicted)
                || self.may_seem_foreign(run)
                || self.requests().any(|(at, earlier)| {
                    (at < *index && earlier.kind == Kind::Update) && evidence.could_not_ask(earlier)
                });
            // A retried Create can run on the same thing, which the stack then holds by another ID.
            let is_still_held = journal
                .kept
                .iter()
                .find(|it| *time <= it.at && it.key.logical_id == JOB)
                .is_some_and(|it| {
                    request.event["PhysicalResourceId"] != it.id && self.is_in(run, it)
                });
            if has_delete(request)
                && !is_still_held
                && run.is_named_by(request.event["PhysicalResourceId"].as_str().unwrap_or_default())
                && run.gone_at.is_none_or(|at| *time < at)
                && !self.api.is_foreign(run)
                && !self.was_found_there(run)
                && !evidence.was_left_to_hold_relays(request)
                && !(is_in_doubt && self.reported_at(run).is_some())
            {
                let text =
                    format!("{} was taken as done at {}", label(*index, request), Clock(*time));
                findings.add(Check::WaitedForTheWork, text);
            }
        }
    }

    /// When CloudFormation took its work to be done. A rollback that is let go claims no such thing.
    pub(super) fn passed_at(self, request: &Request) -> Option<Time> {
        if request.fresh_handle().is_some() {
            let (last, passes) =
                (self.evidence.last_handle(request), &self.evidence.journal.passes);
            return passes.iter().find(|(_, it)| Some(&**it) == last).map(|(at, _)| *at);
        }
        let answer = self.evidence.heeded_answer(request)?;
        let is_let_go = self.evidence.journal.lets_a_rollback_go(request, answer);
        (answer.body["Status"] == "SUCCESS" && !is_let_go).then_some(answer.at)
    }

    /// A rollback needs the old values back, but no run for the old `Trigger`.
    fn is_for(self, run: &Run, request: &Request) -> bool {
        let properties = request.properties();
        let is_its_work = |(_, origin): (usize, &Request)| {
            request.phase == Phase::Rollback || is_same_work(origin.properties(), properties)
        };
        let is_as_asked = run.parameters["Size"] == properties["Size"]
            && self.origin(run).is_some_and(is_its_work);
        is_named_in(run, properties) && (is_as_asked || self.api.shape.steps.may_keep_the_size())
    }

    /// A rollback does not wait.
    fn cuts_for_short(self, run: &Run, index: usize, time: Time) -> bool {
        self.api.shape.steps.pause.is_some_and(|pause| time < run.ends_at + pause)
            && self.origin(run).is_some_and(|(at, it)| at == index && it.phase == Phase::Forward)
    }

    /// Whether it left the stack before this request, and has not been back since.
    fn was_retained(self, run: &Run, request: &Request) -> bool {
        let journal = self.evidence.journal;
        let mut retained = journal.retained.iter().filter(|it| it.at < request.sent_at);
        retained.rfind(|it| run.began_at < it.at && self.is_in(run, it)).is_some_and(|left| {
            let mut since =
                journal.kept.iter().filter(|it| (left.at..request.sent_at).contains(&it.at));
            request.phase == Phase::Forward && !since.any(|it| self.is_in(run, it))
        })
    }

    /// Whether the stack's status could not be read for this work, in this request or in those for
    /// the same work just before it.
    fn went_back_on_a_guess(self, index: usize, request: &Request) -> bool {
        let earlier =
            self.requests().rev().filter(|(at, it)| *at <= index && it.kind != Kind::Delete);
        earlier
            .take_while(|(_, it)| is_same_work(it.properties(), request.properties()))
            .any(|(_, it)| self.evidence.could_not_ask(it))
    }

    /// Undoing Updates that ran nothing on the resource leaves whatever was there, sound or not.
    fn has_nothing_to_undo(self, request: &Request, time: Time) -> bool {
        let mut kept = self.evidence.journal.kept.iter();
        let stable = kept.rfind(|it| it.key.logical_id == JOB && it.at <= request.sent_at);
        request.phase == Phase::Rollback
            && stable.is_some_and(|stable| {
                !self.own_runs().any(|run| {
                    is_named_in(run, request.properties())
                        && run.began_at < time
                        && self.origin(run).is_none_or(|(_, origin)| stable.at < origin.sent_at)
                })
            })
    }
}
