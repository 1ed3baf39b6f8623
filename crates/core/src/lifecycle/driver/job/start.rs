//! `Start`, which is repeated after a lost reply only if that cannot start a second run.

use serde_json::Value;

use super::errors::Error;
use super::inputs::{Inputs, inputs};
use super::run::{Run, attributes, keep};
use super::{JobRun, Step, failed, given_up, nothing_runs, read, succeeded};
use crate::base::secret::Secret;
use crate::base::time::Time;
use crate::cloudformation::outcome::Code;
use crate::job::{self, Document, Job, Repeat, Root, StepName};
use crate::lifecycle::driver::exchange::MAX_CRASHES;
use crate::lifecycle::driver::{Decision, Exchange, Then, Work};

impl JobRun {
    pub(super) fn started(
        &mut self,
        job: &Job,
        step: &job::Step,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Decision {
        let error = match result {
            Ok(response) => return self.begin_run(job, &response, exchange),
            Err(error) => error,
        };
        if !exchange.work.has_reached_a_handler() {
            return error.retry(exchange).unwrap_or_else(failed);
        }
        let known = inputs(job, exchange);
        let also_changes = known.other_run_that_may_be_changed(step);
        if let Some(run) = known.run_that_may_be_changed(step, known.earlier_run()) {
            exchange.work.private = Secret::new(Some(run));
        }
        // Once a Start may have run, whatever goes wrong with a repeat may be that one's doing.
        let applies = |find| inputs(job, exchange).applies(find, None) == Ok(true);
        self.can_find = job.definition.find.as_ref().is_some_and(applies);
        let repeated = repeat_if_safe(step, error, exchange);
        Decision { also_changes, ..repeated.unwrap_or_else(|it| self.look_for_run(it, exchange)) }
    }

    /// `Start` had effect and reported an error. Its run fails, and is stopped and deleted as any other.
    pub(super) fn started_in_part(
        &mut self,
        job: &Job,
        response: &Value,
        reason: String,
        exchange: &mut Exchange,
    ) -> Decision {
        let begun = self.begin_run(job, response, exchange);
        let next = match begun.next {
            Then::CallAt(_) if exchange.has_outcome => return begun,
            Then::End(_) => failed(reason).next,
            Then::CallAt(_) | Then::GiveUp(_) => given_up(reason).next,
        };
        Decision { next, is_configured: false, ..begun }
    }

    pub(super) fn begin_run(
        &mut self,
        job: &Job,
        response: &Value,
        exchange: &mut Exchange,
    ) -> Decision {
        let mut run = match self.run_made_by(inputs(job, exchange), response) {
            Ok(run) => run,
            Err(fault) => return self.lose_track(&fault, exchange),
        };
        if let Some(reason) = inputs(job, exchange).why_not_new(&run.id) {
            exchange.uncount_first_calls();
            return failed(format!("{} {reason}", self.who()));
        }
        let document = inputs(job, exchange).document(Some(&run)).with(Root::Response, response);
        // A job that is one call works out its `Data` now, so only its `Delete` needs the response.
        if job.definition.poll.is_none() && run.is_too_large() {
            run.kept.keep_start_for_delete(&job.definition, response);
        }
        self.follow_run(job, run, &document, exchange)
    }

    pub(super) fn run_made_by(&self, inputs: Inputs, response: &Value) -> Result<Run, String> {
        let mut run = inputs.new_run(response)?;
        run.was_there =
            inputs.job.definition.start.is_none() && !inputs.job.definition.polls_first();
        run.may_be_foreign = !run.was_there && self.may_be_foreign(inputs, &run.id);
        Ok(run)
    }

    /// The first call is over. The run is polled, or else judged by `document`.
    pub(super) fn follow_run(
        &mut self,
        job: &Job,
        run: Run,
        document: &Document,
        exchange: &mut Exchange,
    ) -> Decision {
        let cannot_stop = job.definition.stop.is_some() && self.must_leave_alone(&run);
        let id = Some(run.physical_id.clone());
        exchange.work.clear_retries();
        read::trim(job, exchange);
        self.step = Step::Poll;
        let decision = match (keep(run, exchange), job.definition.poll.as_ref()) {
            _ if self.halt.is_some() && cannot_stop => {
                self.abandon("The run may be someone else's".to_owned(), exchange)
            }
            (Err(fault), None) => failed(format!("{} {fault}", self.who())),
            (Err(fault), Some(_)) => self.give_up(format!("{} {fault}", self.who()), exchange),
            (Ok(()), None) => {
                self.conclude(job, document, true, exchange).unwrap_or_else(succeeded)
            }
            (Ok(()), Some(_)) if self.halt.is_some() && job.definition.stop.is_none() => {
                nothing_runs()
            }
            (Ok(()), Some(_)) => {
                // CloudFormation may be answered before the end, with the attributes known by then.
                self.add_known_attributes(job, document, exchange);
                Decision::call_at(self.next_poll(exchange))
            }
        };
        decision.configured().naming(id)
    }

    pub(super) fn add_known_attributes(
        &self,
        job: &Job,
        document: &Document,
        exchange: &mut Exchange,
    ) {
        let data = job.definition.data.iter();
        let known = data.filter_map(|(name, it)| Some((name, document.value(it).ok()?)));
        exchange.work.add_attributes(&attributes(job, document, known));
    }
}

/// An earlier `Start` with no reply may be what has done it. `Find` can tell, and a run with no ID
/// must be reported.
pub(super) fn is_done_already(
    job: &Job,
    start: &job::Step,
    error: &Error,
    exchange: &Exchange,
) -> bool {
    let has_an_id = || inputs(job, exchange).id_from(&Value::Null).is_ok();
    error.is_listed(&start.already_done)
        && (!exchange.work.has_reached_a_handler()
            || (job.definition.find.is_none() && has_an_id()))
}

/// For a `Start` or an `Update` that may have had effect. The error is why it is not repeated.
pub(super) fn repeat_if_safe(
    step: &job::Step,
    error: Error,
    exchange: &mut Exchange,
) -> Result<Decision, String> {
    let may_repeat = may_repeat(step, exchange.work, exchange.now);
    let has_tries_left = exchange.has_outcome || exchange.work.retries.crashes < MAX_CRASHES;
    match error {
        Error::Passing(decision) if may_repeat => Ok(decision),
        Error::Lost(reason) if may_repeat && has_tries_left => {
            Ok(exchange.crashed(Code::ReplyLost.because(reason), MAX_CRASHES))
        }
        Error::Refused { reason, .. } => Err(reason),
        Error::Lost(reason) if may_repeat => Err(reason),
        Error::Lost(reason) => Err(not_repeated(step, &reason)),
        Error::Passing(_) => {
            Err(not_repeated(step, exchange.work.last_error().map_or("", |it| &it.message)))
        }
    }
}

/// When another `Start` stops being safe. `None` if none has been made, or it stays safe.
pub(super) fn repeat_by(start: &job::Step, work: &Work) -> Option<Time> {
    let first_at = work.began_at().filter(|_| work.has_reached_a_handler())?;
    match start.repeat() {
        Repeat::Unsafe => Some(first_at),
        // The repeat needs time to reach the service.
        Repeat::SafeFor(life) => Some(first_at + (life - life / 10)),
        Repeat::Safe => None,
    }
}

pub(super) fn may_repeat(start: &job::Step, work: &Work, now: Time) -> bool {
    repeat_by(start, work).is_none_or(|by| now < by)
}

fn not_repeated(start: &job::Step, error: &str) -> String {
    let why = match start.repeat() {
        Repeat::Unsafe if start.name == StepName::Update => {
            "its step does not say Idempotent: true"
        }
        Repeat::Unsafe => "that could start a second run",
        Repeat::SafeFor(_) | Repeat::Safe => "the service may have forgotten its token",
    };
    format!("{}. It is not repeated, as {why}.", error.trim_end_matches('.'))
}
