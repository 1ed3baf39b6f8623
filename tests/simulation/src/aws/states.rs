//! Step Functions, interpreting the backend's own definition.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join;
use longhaul_core::time::seconds;
use serde_json::{Value, json};

use super::definition::{DEFINITION, State, Task};
use super::lambda::{Error, Function};
use crate::cloud::Cloud;
use crate::executor::{Latch, unless};
use crate::faults::{Effect, Mishap, up_to};

const MAX_HISTORY_EVENTS: u64 = 25_000;

#[derive(Default)]
pub(crate) struct Executions {
    taken_names: BTreeSet<String>,
    pub running: BTreeMap<String, Rc<Execution>>,
    /// Every payload that a history holds. Kept only along with a timeline.
    pub payloads: Vec<Value>,
}

pub(crate) struct Execution {
    name: String,
    input: Value,
    /// The state's input. Kept up only along with a timeline.
    pub data: RefCell<Value>,
    pub aborted: Latch<()>,
    events: Cell<u64>,
}

impl Cloud {
    pub fn start_execution(self: &Rc<Self>, name: &str, input: Value) {
        let mut executions = self.executions.borrow_mut();
        if !executions.taken_names.insert(name.to_owned()) {
            return;
        }
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if name.len() > 80 || !name.bytes().all(is_plain) {
            self.breach(format!("Step Functions refuses the name {name}"));
        }
        self.usage.borrow_mut().executions += 1;
        self.note("states", format_args!("starts {name}"));
        let (name, aborted) = (name.to_owned(), Latch::new());
        let (data, events) = (RefCell::new(input.clone()), Cell::new(1));
        let execution = Rc::new(Execution { name, input, data, aborted, events });
        executions.running.insert(execution.name.clone(), execution.clone());
        let cloud = self.clone();
        self.executor.spawn(async move {
            let result = unless(execution.aborted.wait(), cloud.interpret(&execution)).await;
            cloud.end_execution(&execution, result);
        });
    }

    fn end_execution(self: &Rc<Self>, execution: &Execution, result: Option<Result<(), Error>>) {
        let Execution { name, input, events, .. } = execution;
        self.executions.borrow_mut().running.remove(name);
        let longest = self.usage.borrow().longest_history;
        self.usage.borrow_mut().longest_history = longest.max(events.get() + 1);
        let (status, error, cause) = match result {
            Some(Ok(())) => return,
            Some(Err(error)) => ("FAILED", Some(error.name), Some(error.message)),
            None => ("ABORTED", None, None),
        };
        self.disaster();
        self.note("states", format_args!("{name} is {status}"));
        let event = json!({
            "source": "aws.states",
            "detail-type": "Step Functions Execution Status Change",
            "detail": {
                "stateMachineArn": "arn:aws:states:eu-west-1:111122223333:stateMachine:longhaul-resources",
                "name": name,
                "status": status,
                "input": input.to_string(),
                "error": error,
                "cause": cause,
            },
        });
        self.send_event(Effect::StatusEvent, Function::Signal, event);
    }

    async fn interpret(self: &Rc<Self>, execution: &Execution) -> Result<(), Error> {
        let (mut at, mut data) = (&DEFINITION.start_at, execution.input.clone());
        let runtime_error = |message| Error::new("States.Runtime", message);
        loop {
            // Entered and exited.
            self.transition(execution, 2)?;
            at = match &DEFINITION.states[at] {
                State::Succeed => return Ok(()),
                State::Choice { choices, default } => {
                    let mut next = default;
                    for rule in choices.iter().rev() {
                        let value = data.get(rule.variable.member());
                        if value.ok_or_else(|| runtime_error("invalid path"))?
                            == &rule.string_equals
                        {
                            next = &rule.next;
                        }
                    }
                    next
                }
                State::Wait { seconds_path, next } => {
                    let pause = data[seconds_path.member()].as_u64().map(seconds);
                    let pause = pause.ok_or_else(|| runtime_error("invalid wait"))?;
                    self.executor.sleep(pause).await;
                    self.usage.borrow_mut().paused += pause;
                    next
                }
                State::Task(task) => match self.retry(execution, task, &data).await? {
                    Ok(output) => {
                        data = output;
                        &task.next
                    }
                    Err(error) => {
                        let mut catchers = task.catch.iter();
                        let catcher =
                            catchers.find(|catcher| catcher.error_equals.cover(&error.name));
                        let Some(catcher) = catcher else { return Err(error) };
                        self.disaster();
                        data[catcher.result_path.member()] =
                            json!({"Error": error.name, "Cause": error.payload().to_string()});
                        &catcher.next
                    }
                },
            };
            if self.options.narrate && *execution.data.borrow() != data {
                execution.data.replace(data.clone());
                self.executions.borrow_mut().payloads.push(data.clone());
            }
        }
    }

    /// The outer error ends the execution whatever the task catches.
    async fn retry(
        self: &Rc<Self>,
        execution: &Execution,
        task: &Task,
        input: &Value,
    ) -> Result<Result<Value, Error>, Error> {
        let mut attempts = vec![0; task.retry.len()];
        loop {
            // Scheduled, started, and succeeded or failed.
            execution.events.set(execution.events.get() + 3);
            let error = match self.call(execution, task, input).await {
                Ok(output) => return Ok(Ok(output)),
                Err(error) => error,
            };
            let mut retriers = task.retry.iter().zip(&mut attempts);
            let (retrier, made) = match retriers.find(|(r, _)| r.error_equals.cover(&error.name)) {
                Some((retrier, made)) if *made < retrier.max_attempts => (retrier, made),
                _ => return Ok(Err(error)),
            };
            let pause = retrier.interval_seconds * retrier.backoff_rate.powi(*made as i32);
            let mut pause = pause.min(retrier.max_delay_seconds);
            if retrier.jitter_strategy.as_deref() == Some("FULL") {
                pause *= self.rng.borrow_mut().f64();
            }
            *made += 1;
            self.executor.sleep(Duration::from_secs_f64(pause)).await;
            self.transition(execution, 0)?;
        }
    }

    async fn call(
        self: &Rc<Self>,
        execution: &Execution,
        task: &Task,
        input: &Value,
    ) -> Result<Value, Error> {
        self.lag(30).await;
        let invoke = self.invoke(task.function(), input.clone());
        let invoke = self.executor.within(seconds(task.timeout_seconds), invoke);
        let result = match self.attempt(&execution.name, Effect::Task) {
            Some(Mishap::Fail) => return Err(Error::throttled()),
            Some(Mishap::FailAfter) => {
                invoke.await;
                return Err(Error::new("Lambda.ServiceException", "The response was lost."));
            }
            Some(Mishap::Delay(delay)) => {
                self.executor.sleep(delay).await;
                invoke.await
            }
            Some(Mishap::Abort) => {
                let delay = up_to(seconds(1), &mut self.rng.borrow_mut());
                let abort = async {
                    self.executor.sleep(delay).await;
                    execution.aborted.set(());
                    std::future::pending::<()>().await
                };
                join(invoke, abort).await.0
            }
            _ => invoke.await,
        };
        result.unwrap_or_else(|| Err(Error::new("States.Timeout", "")))
    }

    fn transition(&self, execution: &Execution, events: u64) -> Result<(), Error> {
        self.usage.borrow_mut().transitions += 1;
        execution.events.set(execution.events.get() + events);
        if execution.events.get() < MAX_HISTORY_EVENTS {
            return Ok(());
        }
        self.breach(format!("{} reached {MAX_HISTORY_EVENTS} history events", execution.name));
        Err(Error::new("States.Runtime", "The execution reached the maximum number of events."))
    }
}
