//! Takes a stack through its scenario, and gathers what the judgements need.

use std::time::{Duration, Instant};

use aws_sdk_sfn::types::ExecutionStatus;
use serde_json::json;

use super::report::Report;
use super::run::{Run, stack_name};
use super::scenario::{Action, Scenario, Step};
use super::seen::{Call, Seen};
use crate::interrupt::Interrupt;
use crate::operate::aws::{Backend, Event, Stack};
use crate::operate::finding::{Finding, Health, skipped};
use crate::operate::{CliError, Result};

/// Twenty stacks that are looked at this often stay under CloudFormation's limit on requests.
pub const PAUSE: Duration = Duration::from_secs(4);
/// How long errors that may pass are retried.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long `ListExecutions` may lag, as it is eventually consistent.
const LISTING_LAG: Duration = Duration::from_secs(30);
/// How long one step may take.
pub const STEP_LIMIT: Duration = Duration::from_secs(15 * 60);
/// More than any of the stacks has.
pub const MOST_OPERATIONS: usize = 20;

pub async fn patiently<T>(request: impl AsyncFn() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match request().await {
            Err(CliError::Transient(_)) if began.elapsed() < PATIENCE => {
                tokio::time::sleep(PAUSE).await
            }
            result => return result,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Player<'a> {
    pub backend: &'a Backend,
    pub run: &'a Run,
    pub report: &'a Report,
    pub interrupt: &'a Interrupt,
}

/// A stack between two steps.
#[derive(Default)]
struct Earlier {
    stack: Stack,
    last_event: Option<String>,
    calls: usize,
}

impl Player<'_> {
    /// Reports each of its checks. Gives the stack, if none was skipped or failed.
    pub async fn play(self, scenario: &Scenario) -> Option<Stack> {
        let (mut earlier, mut has_passed) = (Earlier::default(), true);
        let mut obstacle = self.run.lack(scenario.needs).map(skipped);
        for step in &scenario.steps {
            let seen = match &obstacle {
                Some(finding) => Err(finding.clone()),
                None => self.try_step(scenario, step, &mut earlier).await,
            };
            for check in &step.checks {
                let (Ok(found) | Err(found)) =
                    seen.as_ref().map_err(Finding::clone).and_then(check.judge);
                has_passed &= !matches!(found.status, Health::Error | Health::Skipped);
                self.report.add(found.named(check.name));
            }
            obstacle = seen.err();
        }
        has_passed.then_some(earlier.stack)
    }

    async fn try_step(
        self,
        scenario: &Scenario,
        step: &Step,
        earlier: &mut Earlier,
    ) -> Result<Seen, Finding> {
        match self.take(scenario, step, earlier).await {
            Ok(Some(seen)) => step.ends.map_or(Ok(()), |status| seen.ended(status)).map(|()| seen),
            Ok(None) => Err(skipped("interrupted")),
            Err(error) => Err(self.report.unchecked(&error)),
        }
    }

    /// `None` after Ctrl-C. No request is dropped halfway, so the cleanup finds every stack.
    async fn take(
        self,
        scenario: &Scenario,
        step: &Step,
        earlier: &mut Earlier,
    ) -> Result<Option<Seen>> {
        if self.interrupt.is_set.get() {
            return Ok(None);
        }
        let (session, id) = (&self.backend.session, &earlier.stack.id);
        let taken = if step.action == Action::Delete {
            Ok(patiently(async || session.remove_stack(id, &[]).await)
                .await
                .map(|()| id.clone())?)
        } else {
            let (name, trial) =
                (stack_name(&self.run.id, scenario.name), self.run.trial(scenario, step)?);
            match id.is_empty() {
                true => patiently(async || session.try_create(&name, &trial).await).await?,
                false => patiently(async || session.try_update(id, &trial).await).await?,
            }
        };
        let id = match taken {
            Ok(id) => id,
            Err(refusal) => return Ok(Some(Seen { refusal: Some(refusal), ..Seen::default() })),
        };
        let Some((stack, events)) = self.follow(&id, step, earlier).await? else { return Ok(None) };
        let mut calls = patiently(async || self.calls(&stack).await).await?;
        let calls = calls.split_off(earlier.calls.min(calls.len()));
        let operations =
            patiently(async || self.backend.of_stack(&id, MOST_OPERATIONS).await).await?;
        let runs = self.ended_runs(&stack).await?;
        let last_event = events.first().map(|event| event.id.clone());
        *earlier = Earlier { stack: stack.clone(), last_event, calls: earlier.calls + calls.len() };
        let service_timeout = self.run.service_timeout;
        Ok(Some(Seen { refusal: None, stack, events, calls, operations, runs, service_timeout }))
    }

    /// Waits until the stack has settled, or the step's time is up.
    async fn follow(
        self,
        id: &str,
        step: &Step,
        earlier: &Earlier,
    ) -> Result<Option<(Stack, Vec<Event>)>> {
        let (session, began) = (&self.backend.session, Instant::now());
        let mut is_to_cancel = step.action == Action::Cancel;
        while !self.interrupt.is_set.get() {
            tokio::time::sleep(PAUSE).await;
            let stack = patiently(async || session.existing_stack(id).await).await?;
            if is_to_cancel && stack.status == "UPDATE_IN_PROGRESS" {
                let runs = patiently(async || self.runs(&earlier.stack).await).await?;
                if runs.iter().any(|(_, status)| *status == ExecutionStatus::Running) {
                    patiently(async || session.cancel_update(id).await).await?;
                    is_to_cancel = false;
                }
            }
            let is_overdue = began.elapsed() > STEP_LIMIT;
            if is_overdue || !stack.status.ends_with("_IN_PROGRESS") {
                let events = patiently(async || session.events(id, &[]).await).await?;
                // Just after a request, the stack may still look as the last step left it.
                let is_new = events.first().map(|event| &event.id) != earlier.last_event.as_ref();
                let own = events.iter().find(|event| event.is_of_stack);
                if is_overdue || (is_new && own.is_some_and(|event| event.status == stack.status)) {
                    return Ok(Some((stack, events)));
                }
            }
        }
        Ok(None)
    }

    /// For `tools` there are none, but asking shows that the new handler can use its table.
    async fn calls(self, stack: &Stack) -> Result<Vec<Call>> {
        match self.run.tools.get("Handler").or(stack.outputs.get("Handler")) {
            Some(handler) => {
                self.backend.session.invoke(handler, &json!({"CallsOf": stack.id})).await
            }
            None => Ok(Vec::new()),
        }
    }

    /// The executions of a stack that has settled. If one still runs after the lag, a check says so.
    async fn ended_runs(self, stack: &Stack) -> Result<Vec<(String, ExecutionStatus)>> {
        let began = Instant::now();
        loop {
            let runs = patiently(async || self.runs(stack).await).await?;
            let is_missing = stack.outputs.contains_key("Machine") && runs.is_empty();
            let is_running = runs.iter().any(|(_, status)| *status == ExecutionStatus::Running);
            if !(is_missing || is_running) || began.elapsed() > LISTING_LAG {
                return Ok(runs);
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn runs(self, stack: &Stack) -> Result<Vec<(String, ExecutionStatus)>> {
        match stack.outputs.get("Machine") {
            Some(machine) => self.backend.session.executions(machine).await,
            None => Ok(Vec::new()),
        }
    }
}
