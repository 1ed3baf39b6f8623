//! What must hold of a `Job`, going by what CloudFormation, the made-up API and the alarms saw.
//!
//! This file matches the API's runs to requests, physical IDs and alarms. The others judge.

mod alarms;
mod causes;
mod harm;
mod leaks;
mod no_start;
mod once;
mod starts;
mod stops;
mod waiting;

use longhaul_core::{Kind, Time};
use serde_json::Value;

use super::resources::PUT_HELD_UP;
use super::{Evidence, Findings};
use crate::cloud::Clock;
use crate::cloudformation::{Holding, Request};
use crate::job_api::{ApiCall, JobApi, Place, Reply, Run};

/// The logical ID of a history's job.
pub(super) const JOB: &str = "Db";

#[derive(Clone, Copy)]
pub(super) struct Jobs<'a> {
    evidence: &'a Evidence<'a>,
    api: &'a JobApi,
}

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let Some(jobs) = evidence.jobs() else { return };
    jobs.the_role_lasts(findings);
    if jobs.api.shape.steps.has_no_start {
        return jobs.check_with_no_start(findings);
    }
    jobs.each_starts_once(findings);
    jobs.each_start_was_asked_for(findings);
    jobs.the_stack_waits(findings);
    jobs.each_delete_deletes(findings);
    jobs.each_step_hits_its_own_run(findings);
    jobs.nothing_wanted_is_deleted(findings);
    jobs.none_is_left_running(findings);
    jobs.all_that_is_left_is_listed(findings);
    jobs.no_alarm_is_false(findings);
    jobs.no_deleted_run_is_listed(findings);
}

impl Evidence<'_> {
    /// `None` in a history with no `Job`.
    pub(super) fn jobs(&self) -> Option<Jobs<'_>> {
        Some(Jobs { evidence: self, api: self.job_api? })
    }
}

impl<'a> Jobs<'a> {
    fn requests(self) -> impl DoubleEndedIterator<Item = (usize, &'a Request)> {
        self.evidence.requests().filter(|(_, request)| request.resource.logical_id == JOB)
    }

    /// The request that an operation was begun for. One that Longhaul began itself has none.
    fn request_of(self, token: &str) -> Option<(usize, &'a Request)> {
        self.requests().find(|(_, request)| is_token_of(token, request.operation_id()))
    }

    fn origin(self, run: &Run) -> Option<(usize, &'a Request)> {
        self.request_of(run.token.as_ref()?)
    }

    fn own_runs(self) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.api.runs.iter().filter(|run| run.token.is_some())
    }

    /// Longhaul's runs on the same thing, this one included.
    fn runs_on(self, run: &Run) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.own_runs().filter(|other| other.thing == run.thing)
    }

    fn calls_by(self, token: &str) -> impl DoubleEndedIterator<Item = &'a ApiCall> {
        self.api.calls.iter().filter(move |call| call.token == token)
    }

    /// The calls of the operation that started it.
    fn calls_for(self, run: &Run) -> impl DoubleEndedIterator<Item = &'a ApiCall> {
        self.calls_by(run.token.as_deref().unwrap_or_default())
    }

    fn reached(self, call: &ApiCall) -> Option<&'a Run> {
        call.run.map(|run| &self.api.runs[run])
    }

    /// Whether the backend surely learnt what the service made of the call.
    fn was_heard(self, call: &ApiCall) -> bool {
        call.reply != Reply::Lost && !self.evidence.calls[call.invocation].caller_disturbed.get()
    }

    fn has_met_trouble(self, run: &Run) -> bool {
        let replied_at =
            |call: &ApiCall| self.evidence.calls[call.invocation].ended_at.unwrap_or(call.at);
        let last = self.calls_for(run).next_back().map_or(run.began_at, replied_at);
        self.evidence.faults(run.began_at - PUT_HELD_UP..last + PUT_HELD_UP) > 0
            || self.calls_for(run).any(|call| call.reply != Reply::Response)
    }

    /// By its real ID, its operation's stand-in, or the default ID of its Create.
    fn goes_by(self, run: &Run, id: &str) -> bool {
        run.is_named_by(id)
            || run.token.as_ref().is_some_and(|token| is_stand_in_of(token, id))
            || self.origin(run).is_some_and(|(_, request)| request.event["RequestId"] == id)
    }

    /// The last run on what CloudFormation holds. An ID that it invented leaves only the properties.
    fn held_in(self, holding: &Holding) -> Option<&'a Run> {
        let was_asked_for = |run: &&Run| {
            self.origin(run).map_or(run.began_at, |(_, request)| request.sent_at) <= holding.at
        };
        let runs = || self.own_runs().filter(was_asked_for);
        let by_id = |properties: &Value| {
            runs().rfind(|run| run.place == place(properties) && self.goes_by(run, &holding.id))
        };
        let may_have_its_id = |(_, origin): (usize, &Request)| match origin.kind {
            Kind::Create => origin.abandoned_at.is_some() && !holding.id.starts_with("longhaul-"),
            _ => origin.event["PhysicalResourceId"] == holding.id,
        };
        let has_its_properties = |run: &&Run| {
            is_named_in(run, &holding.properties) && self.origin(run).is_some_and(may_have_its_id)
        };
        (holding.key.logical_id == JOB).then_some(())?;
        by_id(&holding.first_properties)
            .or_else(|| by_id(&holding.properties))
            .or_else(|| runs().rfind(has_its_properties))
    }

    fn is_in(self, run: &Run, holding: &Holding) -> bool {
        self.held_in(holding).is_some_and(|held| held.thing == run.thing)
    }

    /// Whether a request for another ID, or a Create, ran on it after it had been made.
    fn has_come_back(self, run: &Run) -> bool {
        self.runs_on(run).skip(1).any(|later| self.came_from_outside(later))
    }

    /// Whether its API answers a taken name with the existing thing, and a run came to it from outside
    /// the stack with no look-up to show whose it is.
    fn may_seem_foreign(self, run: &Run) -> bool {
        let is_blind = |run: &Run| !self.has_looked(run) && self.came_from_outside(run);
        self.api.shape.looks_first && self.runs_on(run).any(is_blind)
    }

    /// Whether a `Read` showed it to a request that came for something else, so that no `Start` of
    /// that request made it.
    fn was_found_there(self, run: &Run) -> bool {
        let is_from_outside = |(_, request): (usize, &Request)| {
            let id = request.event["PhysicalResourceId"].as_str();
            !id.is_some_and(|id| run.is_named_by(id))
                || place(&request.event["OldResourceProperties"]) != run.place
        };
        self.api.shape.steps.reads_first
            && self.api.calls.iter().any(|call| {
                (call.operation == "Describe" && call.reply == Reply::Response)
                    && self.reached(call).is_some_and(|it| it.thing == run.thing)
                    && self.request_of(&call.token).is_some_and(is_from_outside)
            })
    }

    fn has_looked(self, run: &Run) -> bool {
        let last = self.calls_for(run).rfind(|call| call.operation == "Describe");
        last.is_some_and(|call| call.reply != Reply::Denied)
    }

    /// Whether it was started for a Create, or for an Update of something else.
    fn came_from_outside(self, run: &Run) -> bool {
        let is_the_first = self.runs_on(run).all(|other| run.began_at <= other.began_at);
        let was_held = |(_, request): (usize, &Request)| {
            let id = request.event["PhysicalResourceId"].as_str();
            id.is_some_and(|id| run.is_named_by(id))
                && place(&request.event["OldResourceProperties"]) == run.place
        };
        is_the_first || !self.origin(run).is_some_and(was_held)
    }

    /// CloudFormation's requests to delete what the run works on.
    fn deletes_of(self, run: &Run) -> impl DoubleEndedIterator<Item = &'a Request> {
        let is_for_it = move |(index, _): &(usize, &Request)| {
            self.evidence.journal.deleted.get(index).is_some_and(|it| self.is_in(run, it))
        };
        self.requests().filter(is_for_it).map(|(_, request)| request)
    }

    /// When the alarm first named it.
    fn reported_at(self, run: &Run) -> Option<Time> {
        let alarms = self.evidence.cloud.left_behind.borrow();
        let mut later = alarms.iter().filter(|alarm| alarm.at >= run.began_at);
        later.find(|alarm| self.goes_by(run, &alarm.id)).map(|alarm| alarm.at)
    }
}

/// A token is its operation's ID, in the form of a UUID.
fn is_token_of(token: &str, operation_id: &str) -> bool {
    token.rsplit('-').next().is_some_and(|ending| operation_id.ends_with(ending))
}

fn is_stand_in_of(token: &str, id: &str) -> bool {
    id.strip_prefix("longhaul-").is_some_and(|operation| is_token_of(token, operation))
}

fn place(properties: &Value) -> Place {
    Place::of(&properties["Longhaul"])
}

fn is_named_in(run: &Run, properties: &Value) -> bool {
    properties["Name"] == run.name() && run.place == place(properties)
}

/// Whether two sets of properties ask for the same run.
fn is_same_work(one: &Value, other: &Value) -> bool {
    ["Name", "Size"].iter().all(|key| one[key] == other[key])
        && one["Longhaul"]["Trigger"] == other["Longhaul"]["Trigger"]
        && place(one) == place(other)
}

fn has_delete(request: &Request) -> bool {
    request.settings()["Job"]["Delete"].is_object()
}

fn run_label(run: &Run) -> String {
    format!("the run {} of {}", run.endpoint(), Clock(run.began_at))
}
