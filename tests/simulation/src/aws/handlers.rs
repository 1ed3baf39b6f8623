//! Users' functions and state machines: scripts that run on the virtual clock.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use longhaul_core::handler::{MachineRun, Refusal, Reply};
use longhaul_core::time::{minutes, seconds};
use longhaul_core::{Secret, Time};
use longhaul_engine::ports::{self, Fault};
use serde_json::{Value, json};

use super::lambda::{CALLBACK_URL, Function};
use super::platform::Invocation;
use crate::cloud::Cloud;
use crate::executor::{Latch, unless};
use crate::faults::{Effect, Mishap};
use crate::service::MACHINE;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Return(Value),
    Raise { kind: String, message: String },
}

impl Outcome {
    pub fn raise(kind: &str, message: &str) -> Self {
        Self::Raise { kind: kind.to_owned(), message: message.to_owned() }
    }

    /// The runtime died.
    pub fn crash() -> Self {
        Self::raise("Runtime.ExitError", "Error: Runtime exited with error: signal: killed")
    }
}

/// One run of a function or a state machine.
#[derive(Clone, Debug)]
pub struct Call {
    pub function: String,
    pub event: Rc<Value>,
    /// When the backend sent it.
    pub sent_at: Time,
    pub at: Time,
    pub ended_at: Option<Time>,
    /// `None` while it runs, and for a state machine that was stopped.
    pub outcome: Option<Outcome>,
    pub(crate) caller_disturbed: Rc<Cell<bool>>,
}

impl Call {
    pub fn request_type(&self) -> &str {
        self.event["RequestType"].as_str().unwrap_or_default()
    }

    pub fn physical_id(&self) -> &str {
        self.event["PhysicalResourceId"].as_str().unwrap_or_default()
    }

    pub fn logical_id(&self) -> &str {
        self.event["LogicalResourceId"].as_str().unwrap_or_default()
    }

    /// Whether it ran for longer than the 14 minutes that the backend waits for a function.
    pub(crate) fn overran(&self) -> bool {
        let latency = seconds(4);
        self.function != MACHINE
            && self.ended_at.is_some_and(|end| end.since(self.sent_at) + latency > minutes(14))
    }

    /// Whether its caller surely had its reply before `time`.
    pub(crate) fn was_heard_by(&self, time: Time) -> bool {
        !self.caller_disturbed.get()
            && !self.overran()
            && self.ended_at.is_some_and(|end| end < time)
    }

    pub fn operation_id(&self) -> &str {
        self.event["Longhaul"]["OperationId"].as_str().unwrap_or_default()
    }
}

/// What a script is given.
#[derive(Clone)]
pub struct Context {
    pub event: Rc<Value>,
    pub(crate) cloud: Rc<Cloud>,
    /// Its place in [`Handlers::calls`].
    pub(crate) call: usize,
}

impl Context {
    pub fn now(&self) -> Time {
        self.cloud.now()
    }

    /// When the backend sent this call.
    pub fn sent_at(&self) -> Time {
        self.cloud.handlers.borrow().calls[self.call].sent_at
    }

    pub async fn sleep(&self, duration: Duration) {
        self.cloud.executor.sleep(duration).await;
    }

    /// Work that goes on after the function has returned, such as a build that reports back.
    pub fn in_background(&self, work: impl Future<Output = ()> + 'static) {
        let cloud = self.cloud.clone();
        cloud.handlers.borrow_mut().in_background += 1;
        self.cloud.executor.spawn(async move {
            work.await;
            cloud.handlers.borrow_mut().in_background -= 1;
        });
    }

    /// PUTs to the event's `ResponseURL`, trying again after a 429 or a 5xx. Returns the status.
    pub async fn respond(&self, body: &Value) -> u16 {
        let url = self.event["ResponseURL"].as_str().unwrap_or_default();
        loop {
            match self.cloud.put_callback(url, &body.to_string()).await {
                429 | 500.. => self.sleep(seconds(5)).await,
                status => return status,
            }
        }
    }
}

pub(crate) struct Handler {
    script: Rc<dyn Fn(Context) -> LocalBoxFuture<'static, Outcome>>,
    pub timeout: Duration,
    /// How Lambda refuses calls, and until when.
    pub refusal: Option<(Refusal, Time)>,
}

impl Handler {
    pub fn new(script: impl AsyncFn(Context) -> Outcome + 'static) -> Self {
        let script = Rc::new(script);
        let boxed = move |context| -> LocalBoxFuture<'static, Outcome> {
            let script = script.clone();
            Box::pin(async move { script(context).await })
        };
        Self { script: Rc::new(boxed), timeout: seconds(600), refusal: None }
    }
}

#[derive(Default)]
pub(crate) struct Handlers {
    /// Functions by name, and state machines by ARN.
    pub deployed: BTreeMap<String, Handler>,
    pub calls: Vec<Call>,
    /// By execution ARN.
    pub machine_runs: BTreeMap<String, Run>,
    pub in_background: usize,
    /// When each PUT to a callback URL was answered, with its status and its body.
    pub callbacks: Vec<(Time, u16, String)>,
}

pub(crate) struct Run {
    pub name: MachineRun,
    pub call: usize,
    stop: Latch<()>,
}

impl Cloud {
    pub async fn put_callback(self: &Rc<Self>, url: &str, body: &str) -> u16 {
        let Some(token) = url.strip_prefix(CALLBACK_URL) else { return 404 };
        self.lag(20).await;
        let status =
            match self.invoke(Function::Callback, json!({"Token": token, "Body": body})).await {
                Ok(status) => status.as_u64().map_or(502, |status| status as u16),
                Err(_) => 502,
            };
        self.note("callback", format_args!("{status} for {body:.200}"));
        self.handlers.borrow_mut().callbacks.push((self.now(), status, body.to_owned()));
        status
    }

    fn refusal(&self, name: &str) -> Option<Refusal> {
        match self.handlers.borrow().deployed.get(name) {
            // The policy's condition on tags hides whether it exists.
            None => Some(Refusal::Denied),
            Some(handler) => {
                Some(handler.refusal.clone().filter(|(_, until)| *until > self.now())?.0)
            }
        }
    }

    fn end_call(&self, index: usize, outcome: Option<Outcome>) {
        let call = &mut self.handlers.borrow_mut().calls[index];
        let name = call.function.rsplit(':').next().unwrap_or_default();
        match &outcome {
            Some(Outcome::Return(value)) if self.options.narrate => {
                self.note("handler", format_args!("{name} returns {:.200}", value.to_string()));
            }
            Some(Outcome::Raise { message, .. }) => {
                self.note("handler", format_args!("{name} raises {message:.200}"));
            }
            _ => self.note("handler", format_args!("{name} is stopped")),
        }
        (call.ended_at, call.outcome) = (Some(self.now()), outcome);
    }
}

impl Invocation {
    fn begin_call(
        &self,
        name: &str,
        event: &Secret<String>,
        sent_at: Time,
    ) -> (usize, LocalBoxFuture<'static, Outcome>) {
        let cloud = &self.cloud;
        let event =
            Rc::new(serde_json::from_str::<Value>(event.expose()).expect("an event is JSON"));
        let call = Call {
            function: name.to_owned(),
            event: event.clone(),
            sent_at,
            at: cloud.now(),
            ended_at: None,
            outcome: None,
            caller_disturbed: self.disturbed.clone(),
        };
        if cloud.options.narrate {
            let previous = event["Longhaul"]["Previous"]["OperationId"].as_str();
            let text = format_args!(
                "{} gets {} {} {} (operation {:.6}{})",
                name.rsplit(':').next().unwrap_or_default(),
                call.request_type(),
                call.logical_id(),
                call.physical_id(),
                call.operation_id(),
                previous.map(|id| format!(", after {id:.6}")).unwrap_or_default(),
            );
            cloud.note("handler", text);
        }
        let mut handlers = cloud.handlers.borrow_mut();
        handlers.calls.push(call);
        let call = handlers.calls.len() - 1;
        (call, (handlers.deployed[name].script)(Context { event, cloud: cloud.clone(), call }))
    }
}

fn busy(code: &str) -> Reply {
    Reply::Refused(Refusal::Busy(code.to_owned()))
}

impl ports::Handlers for Invocation {
    async fn invoke(&self, function: &str, event: &Secret<String>) -> Reply {
        let sent_at = self.cloud.now();
        let Ok(mishap) = self.send(Effect::Invoke).await else { return busy("ServiceException") };
        let cloud = self.cloud.clone();
        if let Some(refusal) = cloud.refusal(function) {
            return Reply::Refused(refusal);
        }
        if !cloud.take_slot() {
            return busy("TooManyRequestsException");
        }
        let timeout = cloud.handlers.borrow().deployed[function].timeout;
        let (call, script) = self.begin_call(function, event, sent_at);
        let outcome = self.cloud.executor.detach(async move {
            let outcome = cloud.executor.within(timeout, script).await.unwrap_or_else(|| {
                let message = format!("Task timed out after {}.00 seconds", timeout.as_secs());
                Outcome::raise("Sandbox.Timedout", &message)
            });
            cloud.free_slot();
            cloud.end_call(call, Some(outcome.clone()));
            outcome
        });
        // A caller that is lost may be lost at once, while the handler runs on.
        let is_lost = matches!(mishap, Some(Mishap::CrashAfter | Mishap::FailAfter));
        if !is_lost || self.cloud.chance(0.5) {
            outcome.wait().await;
        }
        let bytes = |value: Value| Secret::new(value.to_string().into_bytes());
        match self.receive(Effect::Invoke, mishap).await.ok().and(outcome.get()) {
            None => Reply::Lost,
            Some(Outcome::Return(value)) => Reply::Returned(bytes(value)),
            Some(Outcome::Raise { kind, message }) => {
                Reply::Raised(bytes(json!({"errorType": kind, "errorMessage": message})))
            }
        }
    }

    async fn time_limit(&self, function: &str) -> Result<Duration, Fault> {
        let timeout =
            |cloud: &Rc<Cloud>| Some(cloud.handlers.borrow().deployed.get(function)?.timeout);
        let found = self.request(Effect::TimeLimit, timeout).await?;
        found.ok_or_else(|| Fault("TimeLimit: AccessDeniedException".to_owned()))
    }

    async fn start_machine(&self, run: &MachineRun, input: &Secret<String>) -> Reply {
        let sent_at = self.cloud.now();
        let Ok(mishap) = self.send(Effect::StartMachine).await else {
            return busy("ThrottlingException");
        };
        let cloud = self.cloud.clone();
        if let Some(refusal) = cloud.refusal(&run.machine) {
            return Reply::Refused(refusal);
        }
        if !cloud.handlers.borrow().machine_runs.contains_key(&run.execution_arn()) {
            let ((call, script), stop) =
                (self.begin_call(&run.machine, input, sent_at), Latch::new());
            cloud
                .handlers
                .borrow_mut()
                .machine_runs
                .insert(run.execution_arn(), Run { name: run.clone(), call, stop: stop.clone() });
            let event = json!({
                "source": "aws.states",
                "detail-type": "Step Functions Execution Status Change",
                "detail": {"executionArn": run.execution_arn(), "name": run.name},
            });
            self.cloud.executor.spawn(async move {
                cloud.end_call(call, unless(stop.wait(), script).await);
                cloud.send_event(Effect::StatusEvent, Function::Signal, event);
            });
        }
        self.receive(Effect::StartMachine, mishap).await.map_or(Reply::Lost, |()| Reply::Pending)
    }

    async fn describe_machine(&self, run: &MachineRun) -> Reply {
        let failed = |status: &str, error, cause| Reply::MachineFailed {
            status: status.to_owned(),
            error,
            cause: Secret::new(cause),
        };
        let describe = |cloud: &Rc<Cloud>| {
            let handlers = cloud.handlers.borrow();
            let Some(Run { call, .. }) = handlers.machine_runs.get(&run.execution_arn()) else {
                return Reply::Refused(Refusal::Missing);
            };
            let call = &handlers.calls[*call];
            match call.outcome.clone() {
                None if call.ended_at.is_none() => Reply::Pending,
                None => failed("ABORTED", None, None),
                Some(Outcome::Return(output)) => {
                    Reply::Returned(Secret::new(output.to_string().into()))
                }
                Some(Outcome::Raise { kind, message }) => {
                    failed("FAILED", Some(kind), Some(message))
                }
            }
        };
        let described = self.request(Effect::DescribeMachine, describe).await;
        described.unwrap_or_else(|_| busy("ThrottlingException"))
    }

    async fn stop_machine(&self, run: &MachineRun) -> Result<(), Fault> {
        self.request(Effect::StopMachine, |cloud| {
            if let Some(Run { stop, .. }) =
                cloud.handlers.borrow().machine_runs.get(&run.execution_arn())
            {
                stop.set(());
            }
        })
        .await
    }
}
