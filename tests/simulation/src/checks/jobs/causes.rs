//! What the made-up API can have done to fail a request.

use std::collections::BTreeSet;

use longhaul_core::time::{minutes, seconds};
use longhaul_core::{Kind, Time};

use super::{Jobs, has_delete, is_token_of};
use crate::aws::Put;
use crate::checks::says;
use crate::cloudformation::{Phase, Request};
use crate::job_api::{ApiCall, BRIEF_TOKEN_LIFE, DeleteReads, Repeat, Reply, Run, Updates};

/// How often rule 12 lets a call be lost.
const MAX_LOST: usize = 3;

impl Jobs<'_> {
    pub(in crate::checks) fn has_made_calls(self, request: &Request) -> bool {
        self.api.calls.iter().any(|call| is_token_of(&call.token, request.operation_id()))
    }

    /// The first call of the last work that a failure at `time` can be about.
    pub(in crate::checks) fn work_began_at(self, request: &Request, time: Time) -> Option<Time> {
        let tokens = self.tokens_at_stake(request, time).into_iter();
        tokens.filter_map(|token| Some(self.calls_by(token).next()?.at)).max()
    }

    pub(in crate::checks) fn explain(self, request: &Request, failure: &Put) -> bool {
        self.lacks_a_value(request, failure)
            || self.cannot_be_skipped(request, failure)
            || self.could_not_tell_why(request, failure)
            || self.lost_an_unmade_start(request, failure)
            || self.keeps_a_role(request, failure)
            || self.tokens_at_stake(request, failure.at).into_iter().any(|token| {
                self.was_refused(token)
                    || self.was_denied(token)
                    || self.has_failed(token, failure.at)
                    || self.lost_its_update(token, failure.at)
                    || self.lost_its_start(token, failure.at)
                    || self.was_named_late(token, failure)
                    || self.missed_its_deadline(token, failure)
            })
    }

    /// A role's relay fails while a run that has had a Delete may still be there.
    fn keeps_a_role(self, request: &Request, failure: &Put) -> bool {
        let is_in_doubt = |run: &Run| {
            self.deletes_of(run).any(|delete| delete.sent_at < failure.at)
                && !self.was_seen_to_go(run, request.sent_at)
        };
        // A job with no `Start` has no run of its own, so its calls show what it was deleting.
        let has_left_something = |call: &ApiCall| {
            (self.api.shape.steps.has_no_start && call.is_for_a_delete() && call.at < failure.at)
                && self.reached(call).is_some_and(|it| !self.was_seen_to_go(it, request.sent_at))
        };
        (request.is_hold_relay() && says(failure, "role is kept"))
            && (self.own_runs().any(is_in_doubt) || self.api.calls.iter().any(has_left_something))
    }

    /// A retry or a relay has no calls of its own. It follows the last work, or any recent Delete.
    fn tokens_at_stake(&self, request: &Request, time: Time) -> BTreeSet<&str> {
        let calls = || self.api.calls.iter().filter(|call| call.at <= time);
        let is_delete = |call: &ApiCall| {
            self.calls_by(&call.token).next().is_some_and(ApiCall::is_for_a_delete)
        };
        let at_stake: Vec<_> = match request.kind {
            // A call that was recorded just before the deadline is made just after it.
            _ if self.has_made_calls(request) => {
                let is_its = |call: &&ApiCall| is_token_of(&call.token, request.operation_id());
                self.api.calls.iter().filter(is_its).collect()
            }
            Kind::Delete => calls().filter(|call| is_delete(call)).collect(),
            _ => calls().rfind(|call| !is_delete(call)).into_iter().collect(),
        };
        at_stake.into_iter().map(|call| call.token.as_str()).collect()
    }

    fn was_refused(self, token: &str) -> bool {
        self.calls_by(token).any(|call| match (call.operation.as_str(), call.reply) {
            ("Start" | "Update", Reply::Refused(_))
            | ("Describe", Reply::Refused("Deleting"))
            | ("Delete", Reply::Refused("InUse")) => true,
            // What was there may be a run that has failed.
            ("Get", Reply::Response) if self.api.shape.steps.reads_first => {
                self.reached(call).is_some_and(|it| it.ending != "DONE" && it.ends_at <= call.at)
            }
            ("Describe", Reply::Response) if !self.api.shape.steps.reads_first => {
                self.reached(call).is_some_and(|it| !self.is_held(it, call))
            }
            _ => false,
        })
    }

    /// Whether the stack held it, and no other, when it was last at rest before the call.
    fn is_held(self, run: &Run, call: &ApiCall) -> bool {
        let mut kept = self.evidence.journal.kept.iter();
        let last = kept.rfind(|it| it.at < call.at && it.key.logical_id == super::JOB);
        !self.api.is_foreign(run)
            && last.is_some_and(|last| self.is_in(run, last))
            && self.request_of(&call.token).is_some_and(|(_, request)| {
                last.is_some_and(|last| request.event["PhysicalResourceId"] == last.id)
            })
    }

    /// A denial is waited out for a minute. A job runs on without its look-up.
    fn was_denied(self, token: &str) -> bool {
        let is_denial = |call: &&ApiCall| matches!(call.reply, Reply::Denied | Reply::RoleIsGone);
        let calls = self
            .calls_by(token)
            .filter(|call| call.operation != "Describe" || !self.api.shape.denies_look_up);
        let mut denials = calls.filter(is_denial);
        let (first, last) = (denials.next(), denials.next_back());
        first.zip(last).is_some_and(|(first, last)| last.at.since(first.at) >= seconds(58))
    }

    fn run_of(&self, token: &str) -> Option<&Run> {
        self.own_runs().find(|run| run.token.as_deref() == Some(token))
    }

    fn has_failed(self, token: &str, time: Time) -> bool {
        self.run_of(token).is_some_and(|run| run.ending == "FAILED" && run.ends_at <= time)
    }

    /// Whether no repeat and no look-up could make up for a `Start` with no reply.
    fn lost_its_start(self, token: &str, time: Time) -> bool {
        let starts = || self.calls_by(token).filter(|call| call.operation == "Start");
        let Some(first) = starts().next() else { return false };
        let lost = starts().filter(|call| !self.was_heard(call)).count();
        // A function may die between recording a call and making it, and do so again and again.
        let asked_at = self.request_of(token).map_or(first.at, |(_, request)| request.sent_at);
        let faults = self.evidence.faults(asked_at.min(first.at - minutes(20))..time);
        match self.api.shape.repeat {
            Repeat::Token | Repeat::InPlace => lost + faults >= MAX_LOST,
            Repeat::BriefToken if lost + faults >= MAX_LOST => true,
            Repeat::BriefToken => lost > 0 && first.at + BRIEF_TOKEN_LIFE - minutes(2) < time,
            Repeat::Unguarded => lost > 0,
            Repeat::UniqueName | Repeat::Tagged => {
                let is_hidden = |run: &Run| run.shows_at > run.began_at + minutes(4);
                lost > 0 && self.run_of(token).is_none_or(is_hidden)
            }
        }
    }

    /// A function may also die between recording the call and making it.
    fn lost_its_update(self, token: &str, time: Time) -> bool {
        let Updates::ByStep { has_token } = self.api.shape.steps.updates else { return false };
        let updates = || self.calls_by(token).filter(|call| call.operation == "Update");
        let Some(first) = updates().next() else { return false };
        let lost = updates().filter(|call| !self.was_heard(call)).count();
        match has_token {
            true => lost + self.evidence.faults(first.at - minutes(20)..time) >= MAX_LOST,
            false => lost > 0,
        }
    }

    /// Whether a skipped Update would leave its run's Delete without its role or its values.
    fn cannot_be_skipped(self, request: &Request, failure: &Put) -> bool {
        let mut starts = self.own_runs().filter_map(|run| Some(self.origin(run)?.1));
        let has_cause = |start: &Request| {
            start.settings()["Role"] != request.settings()["Role"]
                || (!has_delete(start) && self.api.shape.delete_reads != DeleteReads::Nothing)
        };
        (self.api.shape.steps.updates == Updates::Skipped && has_delete(request))
            && (request.kind, request.phase) == (Kind::Update, Phase::Forward)
            && says(failure, "ReplaceOn")
            && !self.has_made_calls(request)
            && (request.settings()["Role"] != request.old_settings()["Role"]
                || starts.any(has_cause))
    }

    /// Whether a job with only a `Delete` could not learn what its stack was doing.
    fn could_not_tell_why(self, request: &Request, failure: &Put) -> bool {
        (self.api.shape.steps.has_no_start && request.kind == Kind::Delete)
            && says(failure, "DescribeStacks")
            && self.evidence.could_not_ask(request)
    }

    /// The backend cannot tell whether a function died before its call or after it.
    fn lost_an_unmade_start(self, request: &Request, failure: &Put) -> bool {
        let has_started =
            |run: &Run| self.origin(run).is_some_and(|(_, it)| it.url() == request.url());
        let is_a_start = !matches!(self.api.shape.repeat, Repeat::Token | Repeat::InPlace)
            && says(failure, "may have started");
        let is_an_update = self.api.shape.steps.updates == Updates::ByStep { has_token: false }
            && says(failure, "etl:Update was called");
        (is_a_start || is_an_update)
            && request.kind != Kind::Delete
            && !self.own_runs().any(has_started)
            && self.evidence.faults(request.sent_at..failure.at) > 0
    }

    /// Whether a run with a new ID began only after CloudFormation had been promised the old one.
    fn was_named_late(self, token: &str, failure: &Put) -> bool {
        let (Some(run), Some((_, request))) = (self.run_of(token), self.request_of(token)) else {
            return false;
        };
        let kept_the_id = |answer: &Put| {
            answer.body["PhysicalResourceId"] == request.event["PhysicalResourceId"]
                && request.was_held_to_the_end(answer)
        };
        let old = &request.event["OldResourceProperties"];
        self.api.shape.repeat == Repeat::InPlace
            && says(failure, "ReplaceOn")
            && (request.settings()["ReplaceOn"].is_null() || old["Name"] == run.parameters["Name"])
            && self.evidence.buckets.puts(request.url()).first().is_some_and(kept_the_id)
    }

    fn missed_its_deadline(self, token: &str, failure: &Put) -> bool {
        let Some((_, request)) = self.request_of(token) else { return says(failure, "timed out") };
        let deadline = self.earliest_deadline(request);
        let done_at = match request.kind {
            Kind::Delete => self.calls_by(token).find_map(|call| self.reached(call)?.gone_at),
            _ => self.run_of(token).map(|run| self.could_pass_at(run)),
        };
        // A slow call of any of the resource's operations holds the last poll back (rule 10).
        let was_in_the_way = |call: &ApiCall| {
            let invocation = &self.evidence.calls[call.invocation];
            let ended_at = invocation.ended_at.unwrap_or(call.at);
            (deadline - minutes(2) <= ended_at && invocation.sent_at < failure.at)
                && (ended_at.since(invocation.sent_at) > seconds(1)
                    || call.reply != Reply::Response)
        };
        let was_hindered = self.api.calls.iter().any(was_in_the_way)
            || self.evidence.faults(deadline - minutes(17)..failure.at) > 0;
        says(failure, "timed out")
            && deadline <= failure.at
            && (was_hindered || done_at.is_none_or(|at| deadline < at + seconds(2)))
    }

    /// `For` counts from the first poll that shows the success.
    fn could_pass_at(self, run: &Run) -> Time {
        let done_at = run.ends_at.max(run.shows_at);
        let Some(pause) = self.api.shape.steps.pause else { return done_at };
        let shows_it = |call: &&ApiCall| {
            (call.operation == "Get" && call.reply == Reply::Response) && done_at <= call.at
        };
        let polls = || self.calls_for(run).filter(shows_it);
        let seen = polls().find(|call| self.was_heard(call)).or_else(|| polls().next_back());
        seen.and_then(|call| self.evidence.calls[call.invocation].ended_at).unwrap_or(done_at)
            + pause
    }

    /// An Update may be a Create that is retried.
    pub(super) fn earliest_deadline(self, request: &Request) -> Time {
        let timeout = match request.kind {
            Kind::Update => request.timeout(Kind::Update).min(request.timeout(Kind::Create)),
            kind => request.timeout(kind),
        };
        self.evidence.earliest_deadline(request, timeout)
    }

    /// Whether a Delete needs a value of a run that started while its definition did not read it.
    fn lacks_a_value(self, request: &Request, failure: &Put) -> bool {
        let began_without = |run: &Run| {
            self.origin(run).is_some_and(|(_, origin)| !has_delete(origin))
                && self.deletes_of(run).any(|delete| delete.sent_at <= failure.at)
        };
        request.kind == Kind::Delete
            && self.api.shape.delete_reads != DeleteReads::Nothing
            && !self.has_made_calls(request)
            && self.own_runs().any(began_without)
    }
}
