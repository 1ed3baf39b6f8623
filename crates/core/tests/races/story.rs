//! One record, with the test in the place of CloudFormation, the engine and the handlers.

use std::time::Duration;

use longhaul_core::control::Verdict;
use longhaul_core::handler::{CallId, Reply, Target};
use longhaul_core::leftover::LeftoverChange;
use longhaul_core::time::{minutes, seconds};
use longhaul_core::view::{Milestone, OperationView};
use longhaul_core::{
    Attempt, CallbackAddress, Context, Finished, Request, Resource, ResourceKey, Secret,
    StackStatus, Task, Time, UrlPolicy,
};
use serde_json::{Value, json};

const STACK: &str = "arn:aws:cloudformation:eu-west-1:111122223333:stack/shop/1";
pub const INVENTED: &str = "shop-Db-1A2B3C";

/// A Rust string cannot hold one, so this stands for it until the event is text.
pub const LONE_SURROGATE: &str = "<lone surrogate>";

pub struct Story {
    pub resource: Resource,
    pub now: Time,
    pub requests: u32,
    pub responses: Vec<Value>,
    pub signals: Vec<Value>,
    pub left_behind: Vec<String>,
    /// What those alarms said that their Updates came for.
    pub originals: Vec<String>,
    pub background_failures: u32,
    /// Views that were archived again, once their operations had drained.
    pub corrections: Vec<OperationView>,
    pub announced: Vec<OperationView>,
    pub leftovers: Vec<LeftoverChange>,
    /// What `OncePer` has kept, oldest first.
    pub kept: Vec<Finished>,
    /// Effects are taken and done, but their function dies before it records that.
    pub is_crashing: bool,
    /// Requests come by way of `start`'s failure destination.
    pub is_start_failing: bool,
    /// How long a request has been on its way.
    pub request_age: Duration,
    /// What `DescribeStacks` says. It is empty if that says nothing of the request.
    pub stack_status: &'static str,
    pub status_reads: u32,
    /// What the engine learns of a function whose call is lost. `None` if its look-up fails.
    pub function_timeout: Option<Duration>,
}

impl Story {
    pub fn new() -> Self {
        Self {
            resource: Resource::new(ResourceKey {
                stack_id: STACK.into(),
                logical_id: "Db".into(),
            }),
            now: Time::from_millis(1_800_000_000_000),
            requests: 0,
            responses: Vec::new(),
            signals: Vec::new(),
            left_behind: Vec::new(),
            originals: Vec::new(),
            background_failures: 0,
            corrections: Vec::new(),
            announced: Vec::new(),
            leftovers: Vec::new(),
            kept: Vec::new(),
            is_crashing: false,
            is_start_failing: false,
            request_age: Duration::ZERO,
            stack_status: "",
            status_reads: 0,
            function_timeout: Some(minutes(15)),
        }
    }

    pub fn create(&mut self, properties: &Value) {
        self.send(json!({"RequestType": "Create", "ResourceProperties": properties}));
    }

    pub fn update(&mut self, id: &str, from: &Value, to: &Value) {
        self.send(json!({
            "RequestType": "Update",
            "PhysicalResourceId": id,
            "OldResourceProperties": from,
            "ResourceProperties": to,
        }));
    }

    pub fn delete(&mut self, id: &str, properties: &Value) {
        self.send(json!({"RequestType": "Delete", "PhysicalResourceId": id, "ResourceProperties": properties}));
    }

    pub fn send(&mut self, mut event: Value) {
        self.requests += 1;
        self.now = self.now + seconds(2);
        let expires = (self.now - self.request_age).millis() / 1000 + 7200;
        event["ResponseURL"] =
            format!("http://127.0.0.1/{}?Expires={expires}", self.requests).into();
        event["RequestId"] = format!("request-{}", self.requests).into();
        event["StackId"] = STACK.into();
        event["LogicalResourceId"] = "Db".into();
        let policy = UrlPolicy::new("eu-west-1", "http://127.0.0.1").unwrap();
        let event = event.to_string().replace(LONE_SURROGATE, r"\ud800");
        let request = Request::parse(event.as_bytes(), &policy).unwrap();
        let token = Secret::new("0".repeat(64));
        let callback = Some(CallbackAddress { base_url: "https://callback.example".into(), token });
        let stack = StackStatus::Unknown;
        let finished = self.kept.iter().rfind(|it| Some(&it.work) == request.once_per()).cloned();
        let mut context =
            Context { backend: "longhaul".into(), no_wait_polls: 5, callback, stack, finished };
        if self.resource.needs_stack_status(&request, &context, self.now) {
            self.status_reads += 1;
            context.stack = match self.stack_status {
                "AccessDenied" => StackStatus::Unreadable,
                status => StackStatus::parse(status),
            };
        }
        if self.is_start_failing {
            self.resource.receive_failed(&request, &context, "It could not start.", self.now);
        } else {
            self.resource.receive(&request, &context, self.now);
        }
        self.wait_minutes(0);
    }

    pub fn wait_minutes(&mut self, count: u64) {
        if let Some(((call, _), limit)) = self.resource.unbounded_call().zip(self.function_timeout)
        {
            self.resource.bound_call(&call, limit);
        }
        self.now = self.now + minutes(count);
        self.resource.sweep(self.now);
        self.resource.advance(self.now);
        while let Some(effect) = {
            let is_first = std::cell::Cell::new(true);
            self.resource.take_effects(|_| is_first.replace(false), self.now).pop()
        } {
            let json = |body: &Secret<String>| serde_json::from_str(body.expose()).unwrap();
            if let Task::Announce { view, .. } | Task::Correct(view) = &effect.task {
                self.announced.push((**view).clone());
            }
            self.leftovers.extend(effect.leftover_change(self.now));
            match &effect.task {
                Task::Respond { body, .. } => self.responses.push(json(body)),
                Task::Signal { body, .. } | Task::SignalAgain { body, .. } => {
                    self.signals.push(json(body))
                }
                Task::ReportLeftBehind { id, original, .. } => {
                    self.left_behind.push(id.to_string());
                    self.originals.extend(original.iter().map(ToString::to_string));
                }
                Task::KeepRun { run, .. } => self.kept.push((**run).clone()),
                Task::Correct(view) => self.corrections.push((**view).clone()),
                Task::Announce { milestone: Milestone::Failed, view } => {
                    self.background_failures += u32::from(view.in_background);
                }
                _ => {}
            }
            if !self.is_crashing {
                self.resource.finish_effect(&effect, Attempt::Done, self.now);
            }
        }
    }

    /// Replies to the call that is due, and returns its event; `None` if no call is due.
    pub fn reply(&mut self, reply: Reply) -> Option<Value> {
        let id = CallId(String::new());
        let call = self.resource.begin_call(&id, self.now)?;
        self.resource.finish_call(&id, &reply, self.now);
        self.wait_minutes(0);
        Some(match call.target {
            Target::Function { event, .. }
            | Target::CallbackFunction { event, .. }
            | Target::StartMachine { input: event, .. } => {
                serde_json::from_str(event.expose()).unwrap()
            }
            _ => Value::Null,
        })
    }

    pub fn returns(&mut self, result: Value) -> Option<Value> {
        self.reply(Reply::Returned(Secret::new(result.to_string().into())))
    }

    pub fn names(&mut self, id: &str) {
        self.returns(json!({"PhysicalResourceId": id})).expect("a call is due");
    }

    pub fn raises(&mut self, kind: &str) {
        let error = json!({"errorType": kind, "errorMessage": "no"});
        self.reply(Reply::Raised(Secret::new(error.to_string().into()))).expect("a call is due");
    }

    /// `longhaul signal --success`, for the newest operation.
    pub fn signal_success(&mut self, id: Option<&str>) -> Result<OperationView, String> {
        let (physical_resource_id, data) = (id.map(str::to_owned), Secret::default());
        let success = Verdict::Succeeded { physical_resource_id, data, no_echo: false };
        self.resource.decide(&view(self).operation_id, &success, self.now)
    }

    pub fn last(&self, key: &str) -> &str {
        self.responses.last().unwrap()[key].as_str().unwrap()
    }
}

pub fn sized(size: &str, settings: Value) -> Value {
    json!({"Size": size, "Longhaul": settings})
}

pub fn plain(size: &str) -> Value {
    sized(size, json!({"OnEvent": "on-event"}))
}

pub fn polled(size: &str) -> Value {
    let settings =
        json!({"OnEvent": "on-event", "IsComplete": "is-complete", "Timeouts": {"Create": "1h"}});
    sized(size, settings)
}

pub fn with_handle() -> Value {
    sized("small", json!({"OnEvent": "on-event", "WaitHandle": "http://127.0.0.1/handle"}))
}

pub fn created(properties: &Value) -> Story {
    let mut story = Story::new();
    story.create(properties);
    story.names("A");
    story
}

/// The view of the newest operation.
pub fn view(story: &Story) -> OperationView {
    story.resource.views(story.now).last().expect("an operation").0
}
