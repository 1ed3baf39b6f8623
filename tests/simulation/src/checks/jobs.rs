//! What must hold of a `Job`, going by what CloudFormation, the made-up API and the alarms saw.
//!
//! A run and the requests that asked for it have the same `Name`.

use std::collections::BTreeSet;

use longhaul_core::{Kind, Time};

use super::leaks::{awaits_a_retry, crossed_the_cancel, has_moved_on};
use super::resources::PUT_HELD_UP;
use super::{Check, Evidence, Findings, label, says};
use crate::aws::Put;
use crate::cloud::Clock;
use crate::cloudformation::{Phase, Request};
use crate::job_api::{ApiCall, JobApi, Repeat, Run};

struct Jobs<'a> {
    evidence: &'a Evidence<'a>,
    api: &'a JobApi,
}

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let Some(api) = &*evidence.cloud.job_api.borrow() else { return };
    let jobs = Jobs { evidence, api };
    jobs.each_starts_once(findings);
    jobs.each_start_was_asked_for(findings);
    jobs.the_stack_waits(findings);
    jobs.nothing_wanted_is_harmed(findings);
    if api.shape.has_stop {
        jobs.none_is_left_running(findings);
    }
    if api.shape.has_delete {
        jobs.none_is_leaked(findings);
    }
}

impl Jobs<'_> {
    fn each_starts_once(&self, findings: &mut Findings) {
        for run in self.own_runs().filter(|run| self.was_started_again(run)) {
            let has_lost_a_reply = self.has_met_trouble(run);
            if self.api.shape.repeat != Repeat::Unguarded || !has_lost_a_reply {
                findings.add(Check::StartedOnce, format!("{} was started again", run_label(run)));
            }
        }
    }

    /// A Delete asks for none. Nor does a rollback, unless runs keep their ID.
    fn each_start_was_asked_for(&self, findings: &mut Findings) {
        let (mut tokens, mut used) = (BTreeSet::new(), BTreeSet::new());
        let starts = self.api.calls.iter().filter(|call| call.operation == "Start");
        for start in starts.filter(|call| tokens.insert(&call.token)) {
            let asks = |(index, request): &(usize, &Request)| {
                (request.kind != Kind::Delete && request.sent_at <= start.at)
                    && (request.phase == Phase::Forward || self.api.shape.repeat == Repeat::InPlace)
                    && ["Name", "Size"]
                        .iter()
                        .all(|it| request.properties()[it] == start.parameters[it])
                    && !used.contains(index)
            };
            match self.requests().rfind(asks) {
                Some((index, _)) => drop(used.insert(index)),
                None => findings.add(
                    Check::StartedOnce,
                    format!("no request asked for the Start of {}", Clock(start.at)),
                ),
            }
        }
    }

    fn the_stack_waits(&self, findings: &mut Findings) {
        for (index, request) in self.requests().filter(|(_, it)| it.kind != Kind::Delete) {
            let passes = &self.evidence.journal.passes;
            let is_let_go = |answer: &Put| {
                request.phase == Phase::Rollback
                    && request.asks_for_background_rollback()
                    && request.was_held_to_the_end(answer)
            };
            let passed_at = match request.fresh_handle() {
                Some(_) => {
                    let last = self.evidence.last_handle(request);
                    passes.iter().find(|(_, it)| Some(&**it) == last).map(|(at, _)| *at)
                }
                None => (self.evidence.heeded_answer(request))
                    .filter(|answer| answer.body["Status"] == "SUCCESS" && !is_let_go(answer))
                    .map(|answer| answer.at),
            };
            let is_its = |run: &Run| {
                ["Name", "Size"].iter().all(|key| run.parameters[key] == request.properties()[key])
            };
            // Undoing an Update that started nothing leaves whatever was there, sound or not.
            let is_moot = |time: Time| {
                let undone =
                    self.requests().rfind(|(at, it)| *at < index && it.phase == Phase::Forward);
                request.phase == Phase::Rollback
                    && undone.is_some_and(|(_, undone)| {
                        // A run that was never named may be a replacement, so the alarm must do.
                        let was_reported =
                            self.evidence.cloud.left_behind.borrow().iter().any(|it| {
                                it.original.is_some() && (undone.sent_at..=time).contains(&it.at)
                            });
                        was_reported
                            || !self.own_runs().any(|run| {
                                run.parameters["Name"] == request.properties()["Name"]
                                    && (undone.sent_at..time).contains(&run.began_at)
                            })
                    })
            };
            if let Some(time) =
                passed_at.filter(|at| !self.api.standing(*at).any(is_its) && !is_moot(*at))
            {
                let (request, time) = (label(index, request), Clock(time));
                let text = format!("{request} was passed at {time}, with no run of it done");
                findings.add(Check::WaitedForTheWork, text);
            }
        }
    }

    fn nothing_wanted_is_harmed(&self, findings: &mut Findings) {
        let mut add = |text| findings.add(Check::NothingDestroyed, text);
        for call in &self.api.calls {
            let Some(run) = call.run.map(|run| &self.api.runs[run]) else { continue };
            if (call.operation == "Stop" && !is_for(call, run))
                || (call.operation == "Delete" && run.token.is_none())
            {
                add(format!("{} got another's {}", run_label(run), call.operation));
            }
        }
        let (journal, now) = (self.evidence.journal, self.evidence.cloud.now());
        let kept = journal.kept.iter().map(|(time, key, name)| (*time, key, name));
        let spared = (journal.retained.iter())
            .filter(|(.., at)| at.is_some())
            .map(|(key, name, _)| (now, key, name));
        for (time, _, name) in kept.chain(spared).filter(|(_, key, _)| key.logical_id == "Db") {
            let namesakes = || self.own_runs().filter(|run| run.parameters["Name"] == *name);
            if namesakes().any(|run| run.ending == "DONE" && run.began_at < time)
                && !namesakes().any(|run| run.exists_at(time))
            {
                add(format!("{name} was still wanted at {}, but had been deleted", Clock(time)));
            }
        }
    }

    fn none_is_left_running(&self, findings: &mut Findings) {
        for run in self.own_runs() {
            let label = run_label(run);
            let last_call = self.api.calls.iter().rfind(|call| is_for(call, run));
            let was_left = last_call.is_some_and(|call| call.at < run.ends_at);
            if self.was_reported(run) {
                if was_left && run.stop_asked_at.is_none() && !self.has_met_trouble(run) {
                    findings.add(Check::Stopped, format!("{label} was reported, but got no Stop"));
                }
                continue;
            }
            if was_left {
                findings.add(Check::Stopped, format!("{label} was left running, with no alarm"));
            }
            // A Delete of another run may go on beside it.
            let is_early = |call: &&ApiCall| {
                (call.operation == "Start" || call.parameters["Id"] == run.id)
                    && !is_for(call, run)
                    && (run.began_at < call.at && call.at <= run.ends_at)
            };
            if let Some(call) = self.api.calls.iter().find(is_early) {
                let text =
                    format!("{label} still ran at the {} of {}", call.operation, Clock(call.at));
                findings.add(Check::OneCallAtATime, text);
            }
        }
    }

    fn none_is_leaked(&self, findings: &mut Findings) {
        let journal = self.evidence.journal;
        let retained = journal.retained.iter().map(|(key, name, _)| (key, name));
        let places = journal.held.iter().map(|(key, name)| (key, name)).chain(retained);
        let mut places: Vec<_> = places.filter(|(key, _)| key.logical_id == "Db").collect();
        let mut ids = BTreeSet::new();
        let left = self.own_runs().filter(|run| run.deleted_at.is_none() && !self.may_be_left(run));
        for run in left.filter(|run| ids.insert(&run.id)) {
            match places.iter().position(|(_, name)| **name == run.parameters["Name"]) {
                Some(place) => drop(places.swap_remove(place)),
                None => {
                    findings.add(Check::NothingLeaked, format!("{} is in no stack", run_label(run)))
                }
            }
        }
    }

    /// `docs/left-behind.md` has each case that raises no alarm.
    fn may_be_left(&self, run: &Run) -> bool {
        let evidence = self.evidence;
        let is_refused = |call: &ApiCall| {
            call.operation == "Delete" && call.parameters["Id"] == run.id && call.at > run.began_at
        };
        let mut namesakes =
            self.requests().filter(|(_, it)| it.properties()["Name"] == run.parameters["Name"]);
        self.was_reported(run)
            || namesakes.any(|(index, request)| {
                let has_failed = |put: &Put| put.body["Status"] == "FAILED";
                let names_it = |signal: &Put| says(signal, &format!("new physical ID {}", run.id));
                (request.kind == Kind::Delete
                    && evidence.heeded_answer(request).is_some_and(has_failed)
                    && self.api.calls.iter().any(is_refused))
                    || (crossed_the_cancel(evidence, index) && !has_moved_on(evidence, index))
                    || awaits_a_retry(evidence, index)
                    || evidence.signals(request).iter().any(names_it)
            })
    }

    fn requests(&self) -> impl DoubleEndedIterator<Item = (usize, &Request)> {
        self.evidence.requests().filter(|(_, request)| request.resource.logical_id == "Db")
    }

    fn own_runs(&self) -> impl Iterator<Item = &Run> {
        self.api.runs.iter().filter(|run| run.token.is_some())
    }

    fn was_started_again(&self, run: &Run) -> bool {
        self.own_runs().any(|later| later.token == run.token && later.began_at > run.began_at)
    }

    fn has_met_trouble(&self, run: &Run) -> bool {
        let last = self.api.calls.iter().rfind(|call| is_for(call, run));
        let (from, to) = (run.began_at - PUT_HELD_UP, last.map_or(run.began_at, |call| call.at));
        self.evidence.faults(from..to + PUT_HELD_UP) > 0
            || self.api.calls.iter().any(|call| is_for(call, run) && call.has_failed)
    }

    /// By its ID, or by its operation's, which ends as the token does.
    fn was_reported(&self, run: &Run) -> bool {
        let ending = run.token.as_deref().and_then(|token| token.rsplit('-').next());
        self.evidence.cloud.left_behind.borrow().iter().any(|alarm| {
            alarm.at >= run.began_at
                && (alarm.id == run.id || ending.is_some_and(|it| alarm.id.ends_with(it)))
        })
    }
}

fn is_for(call: &ApiCall, run: &Run) -> bool {
    run.token.as_ref() == Some(&call.token)
}

fn run_label(run: &Run) -> String {
    format!("the run {} of {}", run.id, Clock(run.began_at))
}
