//! What the result of each step leads to.

use serde_json::Value;

use super::run::{Inputs, Run};
use super::{Halt, JobRun, STOPS_WITHIN, Step};
use crate::answer::Attributes;
use crate::driver::exchange::MAX_CRASHES;
use crate::driver::{Exchange, Then, Turn};
use crate::handler::error::FunctionError;
use crate::handler::job::{CallResult, Failure, Stage};
use crate::handler::{Refusal, Reply};
use crate::job::{self, Document, Job};
use crate::json::Object;
use crate::outcome::Outcome;
use crate::secret::Secret;
use crate::text;
use crate::time::{Time, minutes, seconds};

/// A new run may take a while to show, so a look-up that finds nothing is repeated.
const MAX_MISSES: u32 = 2;

/// A call that got no usable response.
enum Error {
    /// It is worth making again.
    Passing(Turn),
    /// The service may have acted on it.
    Lost(String),
    /// With the service's code, if it gave one.
    Refused { code: Option<String>, reason: String },
}

impl Error {
    fn is_listed(&self, step: job::Step, key: &str) -> bool {
        matches!(self, Self::Refused { code: Some(code), .. } if step.lists(key, code))
    }
}

impl JobRun {
    pub(super) fn follow(&mut self, reply: &Reply, exchange: &mut Exchange) -> Turn {
        // The steps are read from a copy, since they change the run.
        let before = self.clone();
        let job = &before.job;
        let Some(step) = before.current_step(exchange.kind) else {
            return Then::GiveUp(format!("{} lacks a step that it needs", self.who())).into();
        };
        let result = self.read(step, reply, exchange);
        match (self.step.clone(), step.name) {
            (Step::First, "Delete") => self.deleted(step, result, exchange),
            (Step::First, "Start") => self.started(job, result, exchange),
            // A job that only waits: its first poll also names it.
            (Step::First, _) => match result {
                Err(Error::Passing(turn)) => turn,
                result => {
                    let begun = self.begin_run(job, &Value::Null, exchange);
                    match begun.next {
                        Then::CallAt(_) => {
                            self.polled(job, step, result, exchange).configured().naming(begun.id)
                        }
                        _ => begun,
                    }
                }
            },
            (Step::Find { refusal, misses }, _) => {
                self.found(job, step, result, (refusal, misses), exchange)
            }
            (Step::Poll, _) => self.polled(job, step, result, exchange),
            (Step::Stop, _) => self.stopped(step, result, exchange),
            (Step::AwaitDelete, _) => self.polled_delete(job, result, exchange),
        }
    }

    /// A call that cannot be built must fail now, or the operation would wait for it in silence.
    pub(super) fn check_next_call(&mut self, turn: Turn, exchange: &mut Exchange) -> Turn {
        let Then::CallAt(_) = turn.next else { return turn };
        match self.call(inputs(&self.job, exchange)) {
            Ok(_) => turn,
            Err(fault) => Turn { next: self.lose_track(&fault, exchange).next, ..turn },
        }
    }

    fn started(
        &mut self,
        job: &Job,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Turn {
        let is_idempotent = job.definition.step("Start").is_some_and(|it| it.flag("Idempotent"));
        let error = match result {
            Ok(response) => {
                let is_second = exchange.work.first_calls > 1 && !is_idempotent && !self.can_find;
                return Turn {
                    may_have_leaked: is_second,
                    ..self.begin_run(job, &response, exchange)
                };
            }
            Err(error) => error,
        };
        // Once a Start may have run, whatever goes wrong with a repeat may be that one's doing.
        let may_have_run = exchange.work.has_reached_a_handler();
        let applies = |find| inputs(job, exchange).applies(find, None) == Ok(true);
        self.can_find = may_have_run && job.definition.step("Find").is_some_and(applies);
        if self.can_find {
            self.step = Step::find(None);
        }
        match error {
            Error::Passing(turn) => turn,
            Error::Lost(reason) if is_idempotent || self.can_find => {
                exchange.crashed(reason, MAX_CRASHES)
            }
            Error::Lost(reason) => exchange.crashed(reason, 1),
            Error::Refused { reason, .. } if !may_have_run => Turn::fail(reason),
            Error::Refused { reason, .. } if self.can_find => {
                self.step = Step::find(Some(reason));
                Turn::call_at(exchange.retry_at(2))
            }
            Error::Refused { reason, .. } => self.abandon(reason, exchange),
        }
    }

    fn found(
        &mut self,
        job: &Job,
        step: job::Step,
        result: Result<Value, Error>,
        (refusal, misses): (Option<String>, u32),
        exchange: &mut Exchange,
    ) -> Turn {
        let found = match result {
            Ok(response) => {
                let document = inputs(job, exchange).document(None).with("Response", &response);
                match document.value(step.text("Found").unwrap_or_default()) {
                    Ok(found) => found,
                    Err(fault) => {
                        return self
                            .lose_track(&format!("has a Find.Found that {fault}"), exchange);
                    }
                }
            }
            Err(error) if error.is_listed(step, "NotFound") => Value::Null,
            Err(Error::Passing(turn)) => return turn,
            Err(Error::Lost(reason)) => return exchange.try_again(&reason),
            Err(Error::Refused { reason, .. }) => return self.abandon(reason, exchange),
        };
        if !matches!(found, Value::Null | Value::Bool(false)) {
            return self.begin_run(job, &found, exchange);
        }
        match refusal {
            _ if misses < MAX_MISSES => {
                self.step = Step::Find { refusal, misses: misses + 1 };
                Turn::call_at(exchange.now + seconds(15))
            }
            // It is not this operation's own, so it is not recorded and never deleted.
            Some(reason) => Turn::fail(reason),
            None if exchange.has_ended => nothing_runs(),
            None => {
                self.step = Step::First;
                Turn::call_at(exchange.now)
            }
        }
    }

    fn begin_run(&mut self, job: &Job, response: &Value, exchange: &mut Exchange) -> Turn {
        let run = match inputs(job, exchange).new_run(response, exchange.towards) {
            Ok(run) => run,
            Err(fault) => return self.lose_track(&fault, exchange),
        };
        exchange.work.clear_retries();
        let (id, document) = (run.physical_id(), inputs(job, exchange).document(Some(&run)));
        self.step = Step::Poll;
        let turn = match (keep(run, exchange), job.definition.step("Poll")) {
            (Err(fault), _) => self.give_up(format!("{} {fault}", self.who()), exchange),
            (Ok(()), None) => {
                self.conclude(job, &document, true, exchange).unwrap_or_else(succeeded)
            }
            (Ok(()), Some(_)) if self.halt.is_some() && job.definition.step("Stop").is_none() => {
                nothing_runs()
            }
            (Ok(()), Some(_)) => {
                // CloudFormation may be answered before the end, with the attributes known by then.
                let known = job
                    .definition
                    .data()
                    .filter_map(|(name, it)| Some((name, document.value(it).ok()?)));
                exchange.work.add_attributes(&attributes(known));
                Turn::call_at(self.next_poll(exchange))
            }
        };
        turn.configured().naming(id)
    }

    fn polled(
        &mut self,
        job: &Job,
        step: job::Step,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Turn {
        let Some(mut run) = inputs(job, exchange).run() else { return nothing_runs() };
        let response = match result {
            Ok(response) => response,
            Err(error) => return self.poll_failed(step, error, exchange),
        };
        exchange.work.clear_retries();
        exchange.work.polls += 1;
        let document = inputs(job, exchange).document(Some(&run)).with("Poll", &response);
        if let Some(line) = job.definition.text("Progress").and_then(|it| document.text(it)) {
            exchange.note_progress(&text::line(&line, 256));
        }
        run.keep_poll(job, &response);
        let should_stop =
            job.definition.step("Stop").map(|stop| inputs(job, exchange).applies(stop, Some(&run)));
        if let Err(fault) = keep(run, exchange) {
            exchange.timeline.warn(exchange.now, &format!("{} {fault}", self.who()));
        }
        if let Some(turn) = self.conclude(job, &document, false, exchange) {
            return turn;
        }
        // Some Stops take no ID, so one is sent only just after a poll has shown this run at work.
        if self.halt.is_some_and(|halt| !halt.has_sent_stop) && should_stop == Some(Ok(true)) {
            self.step = Step::Stop;
            return Turn::call_at(exchange.now);
        }
        Turn::call_at(self.next_poll(exchange))
    }

    fn poll_failed(&mut self, step: job::Step, error: Error, exchange: &mut Exchange) -> Turn {
        if self.halt.is_some_and(|halt| !halt.has_sent_stop) && self.may_stop_blindly() {
            self.step = Step::Stop;
            return Turn::call_at(exchange.now + seconds(1));
        }
        match error {
            _ if error.is_listed(step, "NotYet") => {
                exchange.work.polls += 1;
                Turn::call_at(self.next_poll(exchange).max(exchange.now + seconds(1)))
            }
            Error::Passing(turn) => turn,
            Error::Lost(reason) => exchange.try_again(&reason),
            Error::Refused { reason, .. } => {
                exchange.tolerate(&reason).unwrap_or_else(|| self.give_up(reason, exchange))
            }
        }
    }

    /// `None` while the job runs. `is_over` is for a job that is one call.
    fn conclude(
        &mut self,
        job: &Job,
        document: &Document,
        is_over: bool,
        exchange: &mut Exchange,
    ) -> Option<Turn> {
        let holds = |key, default| {
            let result = job.definition.text(key).map_or(Ok(default), |it| document.is_true(it));
            result.map_err(|fault| format!("{} has a {key} that {fault}", self.who()))
        };
        let has_succeeded = match (holds("Failed", false), holds("Succeeded", is_over)) {
            (Ok(true), _) => false,
            (Ok(false), Ok(true)) => true,
            (Ok(false), Ok(false)) if is_over => false,
            (Ok(false), Ok(false)) => return None,
            (Err(reason), _) | (_, Err(reason)) => return Some(self.give_up(reason, exchange)),
        };
        if self.halt.is_some() {
            exchange.timeline.note(exchange.now, "The job has ended");
        }
        if !has_succeeded {
            let reason = job.definition.text("Reason").and_then(|it| document.text(it));
            let reason = reason.unwrap_or("the service gave no reason".to_owned());
            return Some(Turn::fail(format!("{} failed: {reason}", self.who())));
        }
        let data = job.definition.data().map(|(name, expression)| {
            let fail =
                |fault| format!("{} succeeded, but has a Data.{name} that {fault}", self.who());
            Ok((name, document.value(expression).map_err(fail)?))
        });
        Some(data.collect::<Result<Vec<_>, _>>().map_or_else(Turn::fail, |data| {
            exchange.work.add_attributes(&attributes(data));
            succeeded()
        }))
    }

    /// Until a `Stop` succeeds, it is sent again after each poll that shows the job at work.
    fn stopped(
        &mut self,
        step: job::Step,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Turn {
        let Some(halt) = &mut self.halt else { return nothing_runs() };
        let is_denied = exchange.work.retries.denied_since.is_some();
        self.step = Step::Poll;
        match result {
            Ok(_) => {
                exchange
                    .timeline
                    .note(exchange.now, &format!("Stopping the job with {}", step.call()));
                halt.has_sent_stop = true;
                return Turn::call_at(exchange.now + seconds(1));
            }
            Err(error) if error.is_listed(step, "AlreadyDone") => {}
            Err(Error::Passing(_)) if !is_denied => {}
            Err(Error::Lost(reason)) => exchange.note_error(&reason),
            // The job may just have ended by itself, so it is watched a little longer.
            Err(error) => {
                if let Error::Refused { reason, .. } = error {
                    exchange.timeline.warn(exchange.now, &reason);
                }
                halt.until = halt.until.min(exchange.now + minutes(2));
            }
        }
        Turn::call_at(self.next_poll(exchange))
    }

    fn deleted(
        &mut self,
        step: job::Step,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Turn {
        match result {
            Ok(_) if step.has("Until") || step.has("UntilError") => {
                exchange.work.clear_retries();
                self.step = Step::AwaitDelete;
                Turn::call_at(exchange.next_poll()).configured()
            }
            Ok(_) => succeeded().configured(),
            Err(error) if error.is_listed(step, "AlreadyDone") => {
                let is_new = !inputs(&self.job, exchange).run().is_some_and(|run| run.was_seen());
                let poll = self.job.definition.step("Poll");
                let may_show_later =
                    is_new && poll.is_some_and(|poll| error.is_listed(poll, "NotYet"));
                let waiting = "The run is not found, but may be too new to show";
                may_show_later
                    .then(|| exchange.wait_a_minute(waiting))
                    .flatten()
                    .unwrap_or_else(succeeded)
            }
            Err(Error::Passing(turn)) => turn,
            Err(Error::Lost(reason)) => exchange.try_again(&reason),
            Err(Error::Refused { reason, .. }) => Then::GiveUp(reason).into(),
        }
    }

    fn polled_delete(
        &mut self,
        job: &Job,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Turn {
        let Some(delete) = job.definition.step("Delete") else { return succeeded() };
        let inputs = inputs(job, exchange);
        let is_gone = match result {
            Ok(response) => {
                let document = inputs.document(inputs.run().as_ref()).with("Poll", &response);
                delete.text("Until").map_or(Ok(false), |until| document.is_true(until))
            }
            Err(error) if error.is_listed(delete, "UntilError") => Ok(true),
            Err(Error::Passing(turn)) => return turn,
            Err(Error::Lost(reason)) => return exchange.try_again(&reason),
            Err(Error::Refused { reason, .. }) => {
                return exchange.tolerate(&reason).unwrap_or_else(|| Turn::fail(reason));
            }
        };
        exchange.work.clear_retries();
        exchange.work.polls += 1;
        match is_gone {
            Ok(true) => succeeded(),
            Ok(false) => Turn::call_at(exchange.next_poll()),
            Err(fault) => Turn::fail(format!("{} has a Delete.Until that {fault}", self.who())),
        }
    }

    /// What every step does with a reply, before its own part.
    fn read(
        &self,
        step: job::Step,
        reply: &Reply,
        exchange: &mut Exchange,
    ) -> Result<Value, Error> {
        let function = format!("Longhaul's function {}-job", exchange.policy.backend);
        let lost = |what: String| Error::Lost(format!("{} was called, but {what}", step.call()));
        let result = match reply {
            Reply::Returned(payload) => CallResult::read(&payload.0),
            Reply::Refused(busy @ Refusal::Busy(_)) => {
                return Err(Error::Passing(exchange.refused(function, busy)));
            }
            Reply::Refused(_) => {
                let reason = format!("{function} cannot be called; run `longhaul doctor`");
                return Err(Error::Refused { code: None, reason });
            }
            Reply::Raised(payload) => {
                return Err(lost(format!("{function} {}", FunctionError::read(&payload.0))));
            }
            _ => return Err(lost("its reply was lost".to_owned())),
        };
        let inputs = inputs(&self.job, exchange);
        let run = inputs.run();
        match result {
            CallResult::Failure(failure) => {
                let role = inputs.role(run.as_ref());
                Err(classify(step, &failure, &role, exchange))
            }
            CallResult::Response(response) => {
                // Some services refuse a call under HTTP 200.
                let document = || inputs.document(run.as_ref()).with("Response", &response);
                let Some(error) = step.text("Error").and_then(|it| document().text(it)) else {
                    return Ok(response);
                };
                exchange.uncount_first_call();
                Err(Error::Refused {
                    code: None,
                    reason: format!("{} was refused: {error}", step.call()),
                })
            }
        }
    }

    /// A job that is being stopped is looked at more often, as another operation waits for it.
    fn next_poll(&self, exchange: &Exchange) -> Time {
        match self.halt {
            Some(halt) => {
                let stopping_for = exchange.now.since(halt.until - STOPS_WITHIN);
                exchange.now + (stopping_for / 10).clamp(seconds(2), seconds(20))
            }
            None => exchange.next_poll(),
        }
    }

    /// The job is still stopped, if it can be.
    fn give_up(&mut self, reason: String, exchange: &mut Exchange) -> Turn {
        match (exchange.has_ended, self.halt) {
            (false, _) => Then::GiveUp(reason).into(),
            (true, None) => Turn::call_at(exchange.now),
            (true, Some(halt)) if !halt.has_sent_stop && self.may_stop_blindly() => {
                self.step = Step::Stop;
                Turn::call_at(exchange.now + seconds(1))
            }
            (true, Some(_)) => self.abandon(reason, exchange),
        }
    }

    /// A `Stop` with no `If` needs no poll to show that it is safe.
    fn may_stop_blindly(&self) -> bool {
        self.job.definition.step("Stop").is_some_and(|stop| !stop.has("If"))
    }

    /// A mistake in the definition means that the job cannot be followed.
    fn lose_track(&mut self, fault: &str, exchange: &mut Exchange) -> Turn {
        self.abandon(format!("{} {fault}", self.who()), exchange)
    }

    /// Nothing more can be done about a job that may be running, so a person is told.
    fn abandon(&mut self, reason: String, exchange: &mut Exchange) -> Turn {
        self.halt = Some(Halt { until: exchange.now, has_sent_stop: true });
        if !exchange.has_ended {
            return Then::GiveUp(reason).into();
        }
        exchange.show_error(&reason);
        Turn::call_at(exchange.now)
    }
}

fn classify(step: job::Step, failure: &Failure, role: &str, exchange: &mut Exchange) -> Error {
    let call = step.call();
    let reason = match failure.stage {
        Stage::AssumeRole if failure.is_denial() => format!(
            "sts:AssumeRole of {role} was denied, so {call} was not called. Check that the role exists, \
             has the tag `longhaul-job` with the value `{0}`, and trusts the export {0}-JobRole with the \
             stack's ID as ExternalId.",
            exchange.policy.backend
        ),
        Stage::Service if failure.is_denial() => format!(
            "{call} was denied to the role {role}. Add the resource to Longhaul.Allow, or the action to \
             that role. {failure}"
        ),
        Stage::AssumeRole => format!("sts:AssumeRole of {role} failed: {failure}"),
        Stage::Parameters => {
            format!("{call} was not called, as its parameters are wrong: {failure}")
        }
        Stage::Response => format!("{call} was called, but its response cannot be used: {failure}"),
        Stage::Connect | Stage::Network | Stage::Service => format!("{call} failed: {failure}"),
    };
    let code = (failure.stage == Stage::Service).then(|| failure.code.clone());
    let is_listed = |key| code.as_ref().is_some_and(|code| step.lists(key, code));
    if is_listed("NotYet") && step.name != "Poll" {
        return Error::Passing(exchange.try_again(&reason));
    }
    if failure.is_denial()
        && let Some(turn) =
            exchange.wait_a_minute(&format!("Waiting up to a minute for IAM. {reason}"))
    {
        return Error::Passing(turn);
    }
    match (failure.may_have_acted(), failure.will_pass()) {
        (true, true) => Error::Lost(reason),
        (false, true) => Error::Passing(exchange.try_again(&reason)),
        (_, false) => Error::Refused { code, reason },
    }
}

fn inputs<'a>(job: &'a Job, exchange: &'a Exchange) -> Inputs<'a> {
    Inputs {
        job,
        request: exchange.request,
        operation: exchange.operation,
        kind: exchange.kind,
        target: exchange.target,
        state: exchange.work.state(),
    }
}

/// The run is the operation's for its later calls, and the resource's for its Delete.
fn keep(run: Run, exchange: &mut Exchange) -> Result<(), String> {
    let (raw, result) = match run.to_raw() {
        Ok(raw) => (raw, Ok(())),
        Err(fault) if exchange.work.state().is_some() => return Err(fault),
        Err(fault) => (run.without_responses(), Err(fault)),
    };
    exchange.work.state = Secret::new(Some(raw.clone()));
    exchange.work.private = Secret::new(Some(raw));
    result
}

/// A value that is not there yet, or not at all, is left out.
fn attributes<'a>(data: impl IntoIterator<Item = (&'a str, Value)>) -> Attributes {
    let known = data.into_iter().filter(|(_, value)| !value.is_null());
    Attributes::new(&known.map(|(name, value)| (name.to_owned(), value)).collect::<Object>(), false)
}

fn succeeded() -> Turn {
    Then::End(Outcome::Succeeded).into()
}

/// For an operation that has ended, whose outcome therefore stands: there is nothing to wait for.
fn nothing_runs() -> Turn {
    Turn::fail("no run of the job is known".to_owned())
}
