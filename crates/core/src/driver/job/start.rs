//! `Start`, and `Find` for a `Start` whose reply was lost.

use serde_json::Value;

use super::errors::Error;
use super::run::{attributes, inputs, keep};
use super::{JobRun, Step, nothing_runs, succeeded};
use crate::driver::exchange::MAX_CRASHES;
use crate::driver::{Decision, Exchange};
use crate::job::{self, Job};
use crate::time::seconds;

/// A new run may take a while to show, so a look-up that finds nothing is repeated.
const MAX_MISSES: u32 = 2;

impl JobRun {
    pub(super) fn started(
        &mut self,
        job: &Job,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Decision {
        let is_idempotent = job.definition.step("Start").is_some_and(|it| it.flag("Idempotent"));
        let error = match result {
            Ok(response) => {
                let is_second = exchange.work.first_calls > 1 && !is_idempotent && !self.can_find;
                return Decision {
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
            Error::Passing(decision) => decision,
            Error::Lost(reason) if is_idempotent || self.can_find => {
                exchange.crashed(reason, MAX_CRASHES)
            }
            Error::Lost(reason) => exchange.crashed(reason, 1),
            Error::Refused { reason, .. } if !may_have_run => Decision::fail(reason),
            Error::Refused { reason, .. } if self.can_find => {
                self.step = Step::find(Some(reason));
                Decision::call_at(exchange.retry_at(2))
            }
            Error::Refused { reason, .. } => self.abandon(reason, exchange),
        }
    }

    pub(super) fn found(
        &mut self,
        job: &Job,
        step: job::Step,
        result: Result<Value, Error>,
        (refusal, misses): (Option<String>, u32),
        exchange: &mut Exchange,
    ) -> Decision {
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
            Err(Error::Passing(decision)) => return decision,
            Err(Error::Lost(reason)) => return exchange.try_again(&reason),
            Err(Error::Refused { reason, .. }) => return self.abandon(reason, exchange),
        };
        if !matches!(found, Value::Null | Value::Bool(false)) {
            return self.begin_run(job, &found, exchange);
        }
        match refusal {
            _ if misses < MAX_MISSES => {
                self.step = Step::Find { refusal, misses: misses + 1 };
                Decision::call_at(exchange.now + seconds(15))
            }
            // It is not this operation's own, so it is not recorded and never deleted.
            Some(reason) => Decision::fail(reason),
            None if exchange.has_outcome => nothing_runs(),
            None => {
                self.step = Step::First;
                Decision::call_at(exchange.now)
            }
        }
    }

    pub(super) fn begin_run(
        &mut self,
        job: &Job,
        response: &Value,
        exchange: &mut Exchange,
    ) -> Decision {
        let run = match inputs(job, exchange).new_run(response, exchange.towards) {
            Ok(run) => run,
            Err(fault) => return self.lose_track(&fault, exchange),
        };
        exchange.work.clear_retries();
        let (id, document) = (run.physical_id(), inputs(job, exchange).document(Some(&run)));
        self.step = Step::Poll;
        let decision = match (keep(run, exchange), job.definition.step("Poll")) {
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
                Decision::call_at(self.next_poll(exchange))
            }
        };
        decision.configured().naming(id)
    }
}
