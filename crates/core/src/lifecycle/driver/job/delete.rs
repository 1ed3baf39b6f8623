//! `Delete`, and the wait for it.

use serde_json::Value;

use super::errors::Error;
use super::inputs::inputs;
use super::poll::retry_poll;
use super::run::Run;
use super::{JobRun, Preparation, Step, failed, given_up, last_seen, read, succeeded};
use crate::base::ids::PhysicalId;
use crate::base::kind::Kind;
use crate::base::text;
use crate::cloudformation::outcome::Code;
use crate::control::leftover::Finding;
use crate::job::{self, Expression, Job, Root, StepName};
use crate::lifecycle::driver::{Decision, Exchange};
use crate::record::inventory::{Inventory, Physical};

/// The pauses between this many tries add up to a minute or two.
const TRIES_FOR_A_NEW_RUN: u32 = 8;

/// Whether there are more runs than the stack will keep, and a Delete of one would make a call.
pub(crate) fn has_run_to_delete(inventory: &Inventory, keeps_none: bool) -> bool {
    let runs = || {
        let all = inventory.all().map(|(_, physical)| physical);
        all.filter(|it| it.exists() && !it.had_a_delete)
    };
    (keeps_none || runs().count() > 1) && runs().any(has_a_delete_step)
}

/// Whether there is a run whose Delete has failed.
pub(crate) fn has_undeleted_run(inventory: &Inventory) -> bool {
    inventory.all().any(|(_, it)| it.exists() && it.had_a_delete && has_a_delete_step(it))
}

/// Whether no `Start` made the thing with this ID, so that nobody must be asked to delete it.
pub(crate) fn was_there(inventory: &Inventory, id: &PhysicalId) -> bool {
    let newest = inventory.all().rfind(|(_, it)| it.id() == Some(id));
    newest.and_then(|(_, it)| Run::of(it)).is_some_and(|run| run.was_there)
}

pub(super) fn has_a_delete_step(physical: &Physical) -> bool {
    Run::of(physical).is_some_and(|run| run.kept.has_a_delete())
}

/// Whether an update has sent this Delete, which must then only look for what stays behind.
pub(super) fn only_looks(job: &Job, exchange: &Exchange) -> bool {
    (exchange.kind == Kind::Delete && !exchange.is_stack_leaving)
        && job.definition.deletes_only_with_its_stack()
}

pub(super) fn has_looked(stays: bool, exchange: &mut Exchange) -> Decision {
    exchange.work.result.0.remove(read::KEY);
    let note = "Delete is not called: it runs only with the deletion of its stack";
    exchange.timeline.note(exchange.now, note);
    Decision { leftover: stays.then_some(Finding::NotEmptied), ..succeeded() }
}

impl JobRun {
    pub fn leaves_alone(&self, target: &Physical) -> bool {
        Run::of(target)
            .is_some_and(|run| run.was_there && !run.gets_the_delete_of(&self.job.definition))
    }

    pub(super) fn read_for_guard(
        &mut self,
        job: &Job,
        step: &job::Step,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Decision {
        let response = match result {
            Ok(response) => response,
            Err(error) if error.is_listed(&step.not_found) => Value::Null,
            Err(error) => return error.retry(exchange).unwrap_or_else(given_up),
        };
        let guard = job.definition.step(StepName::Guard).into_iter();
        let readers = guard.flat_map(job::Step::expressions).chain(job.definition.still_in_stack());
        exchange.work.result.0.insert(read::KEY, &read::part_read_by(readers, &response));
        self.go_on(Preparation::Guard, exchange)
    }

    pub(super) fn guarded(
        &mut self,
        job: &Job,
        guard: &job::Step,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Decision {
        let only_looks = only_looks(job, exchange);
        let response = match result {
            Ok(response) => response,
            Err(Error::Refused { .. }) if only_looks => Value::Null,
            Err(error) => return error.retry(exchange).unwrap_or_else(given_up),
        };
        let inputs = inputs(job, exchange);
        let document = inputs.document_for(guard, inputs.run().as_ref()).unwrap_or_default();
        let document = document.with(Root::Response, &response);
        let holds = |it: Option<&Expression>| document.is_true(it.ok_or("is missing")?);
        exchange.work.result.0.remove(read::KEY);
        if only_looks {
            return match holds(job.definition.still_in_stack()) {
                Ok(true) => has_looked(false, exchange),
                _ => self.go_on(Preparation::Read, exchange),
            };
        }
        match holds(guard.safe_if.as_ref()) {
            Ok(true) => self.go_on(Preparation::Read, exchange),
            Ok(false) => {
                let reason = guard.reason.as_ref().and_then(|it| document.text(it).ok()?);
                let reason = reason.as_deref().unwrap_or("its Guard.SafeIf does not hold");
                let warning = format!("Delete is not called: {}", text::line(reason, 600));
                exchange.timeline.warn(exchange.now, &warning);
                succeeded()
            }
            Err(fault) => given_up(format!(
                "{} did not call its Delete, as its Guard.SafeIf {fault}",
                self.who()
            )),
        }
    }

    pub(super) fn deleted(
        &mut self,
        step: &job::Step,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Decision {
        match result {
            Ok(_) if step.is_waited_for() => {
                exchange.work.clear_retries();
                self.step = Step::AwaitDelete;
                Decision::call_at(exchange.next_poll()).configured()
            }
            Ok(_) => succeeded().configured(),
            Err(error) if error.is_listed(&step.already_done) => {
                let is_new = !inputs(&self.job, exchange).run().is_some_and(|run| run.seen);
                let poll = self.job.definition.poll.as_ref();
                let may_show_later =
                    is_new && poll.is_some_and(|poll| error.is_listed(&poll.not_yet));
                if !may_show_later || exchange.work.retries.refusals >= TRIES_FOR_A_NEW_RUN {
                    return succeeded();
                }
                let waiting = "The run is not found, but may be too new to show";
                exchange.try_again(&Code::Unavailable.because(waiting))
            }
            Err(error) => error.retry(exchange).unwrap_or_else(given_up),
        }
    }

    pub(super) fn polled_delete(
        &mut self,
        job: &Job,
        result: Result<Value, Error>,
        exchange: &mut Exchange,
    ) -> Decision {
        let Some(delete) = job.definition.delete.as_ref() else { return succeeded() };
        let inputs = inputs(job, exchange);
        let is_gone = match result {
            Ok(response) => {
                let document = inputs.document(inputs.run().as_ref()).with(Root::Poll, &response);
                match delete.failed.as_ref().map_or(Ok(false), |it| document.is_true(it)) {
                    Ok(false) => {}
                    Ok(true) => {
                        let seen = last_seen::describe(&delete.failed, &response);
                        let seen = seen.unwrap_or("its Delete.Failed holds".to_owned());
                        return failed(format!("{} failed to delete: {seen}", self.who()));
                    }
                    Err(fault) => {
                        return failed(format!("{} has a Delete.Failed that {fault}", self.who()));
                    }
                }
                self.last_seen = last_seen::describe(delete.ends(), &response);
                delete.until.as_ref().map_or(Ok(false), |until| document.is_true(until))
            }
            Err(error) if error.is_listed(delete.until_error.as_deref().unwrap_or_default()) => {
                Ok(true)
            }
            Err(error)
                if job.definition.delete_poll.iter().any(|it| error.is_listed(&it.not_yet)) =>
            {
                Ok(false)
            }
            Err(error) => return retry_poll(error, exchange).unwrap_or_else(failed),
        };
        exchange.work.clear_retries();
        exchange.work.polls += 1;
        match is_gone {
            Ok(true) => succeeded(),
            Ok(false) => Decision::call_at(exchange.next_poll()),
            Err(fault) => failed(format!("{} has a Delete.Until that {fault}", self.who())),
        }
    }
}
