//! A made-up AWS API that runs jobs, behind a script in the place of the backend's job function.
//!
//! It has `Start`, `Get`, `Stop` and `Delete`. A run's attribute `Endpoint` is `{ID}:{Size}`.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use longhaul_core::Time;
use longhaul_core::time::{minutes, seconds};
use serde_json::{Value, json};

use crate::aws::{Context, Outcome};
use crate::faults::up_to;
use crate::service::{Fate, Plan};
use crate::world::World;

pub(crate) const JOB_FUNCTION: &str = "longhaul-job";
pub(crate) const ON_CANCEL: &str = "on-cancel";

/// What a second `Start` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repeat {
    /// With the same token, it returns the first run.
    Token,
    /// It is refused, as the `Label` is the run's ID. `Find` reads the token from a tag.
    UniqueName,
    /// With another token it runs again under the same ID, which is its `Name`.
    InPlace,
    /// It starts another run.
    Unguarded,
}

/// The kind of API, and how much of it the definition uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub repeat: Repeat,
    pub has_stop: bool,
    pub stop_has_if: bool,
    pub has_delete: bool,
    pub awaits_delete: bool,
    /// Of each thousand calls, how many meet an error that passes.
    pub errors: u32,
}

impl Shape {
    pub fn settings(self) -> Value {
        let by_id = |call: &str| json!({"Call": call, "With": {"Id": "Id"}});
        let mut job = json!({
            "Start": {
                "Call": "etl:Start",
                "Idempotent": matches!(self.repeat, Repeat::Token | Repeat::InPlace),
            },
            "Id": "Start.Id",
            "NewIds": self.repeat != Repeat::InPlace,
            "Poll": by_id("etl:Get"),
            "Succeeded": "Poll.State == 'DONE'",
            "Failed": "contains(['FAILED', 'STOPPED'], Poll.State)",
            "Data": {"Endpoint": "Poll.Endpoint"},
        });
        job["Poll"]["NotYet"] = json!(["NotFound"]);
        if self.repeat == Repeat::UniqueName {
            job["Find"] = json!({
                "Call": "etl:Get",
                "With": {"Id": "Properties.Label"},
                "NotFound": ["NotFound"],
                "Found": "Response.Tag == Token && Response",
            });
        }
        if self.has_stop {
            job["Stop"] = by_id("etl:Stop");
        }
        if self.has_stop && self.stop_has_if {
            job["Stop"]["If"] = "Poll.State == 'RUNNING'".into();
        }
        if self.has_delete {
            job["Delete"] = by_id("etl:Delete");
            job["Delete"]["AlreadyDone"] = json!(["NotFound"]);
        }
        if self.has_delete && self.awaits_delete {
            job["Delete"]["UntilError"] = json!(["NotFound"]);
        }
        json!({"Job": job, "Role": "arn:aws:iam::111122223333:role/etl"})
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub id: String,
    /// Of the operation that started it. Someone else's run has none.
    pub token: Option<String>,
    pub parameters: Value,
    pub began_at: Time,
    pub ends_at: Time,
    pub ending: &'static str,
    pub stop_asked_at: Option<Time>,
    pub deleted_at: Option<Time>,
    gone_at: Option<Time>,
}

/// A call that the job function was given, whatever became of it.
pub(crate) struct ApiCall {
    pub at: Time,
    pub token: String,
    pub operation: String,
    pub parameters: Value,
    /// The run that it reached.
    pub run: Option<usize>,
    pub has_failed: bool,
}

/// How one operation's calls go.
struct Luck {
    plan: Plan,
    lost_starts: u32,
    /// How long `Get` does not find its new run.
    shows_in: Duration,
    /// `None` if its Stop is refused.
    stops_in: Option<Duration>,
}

pub(crate) struct JobApi {
    pub shape: Shape,
    pub runs: Vec<Run>,
    pub calls: Vec<ApiCall>,
    /// By token.
    luck: BTreeMap<String, Luck>,
    rng: Rng,
}

impl World {
    pub(crate) fn deploy_job_api(&self, shape: Shape, rng: Rng) {
        let (runs, calls, luck) = Default::default();
        *self.cloud.job_api.borrow_mut() = Some(JobApi { shape, runs, calls, luck, rng });
        self.handler(JOB_FUNCTION, async |context| context.call_job_api().await);
        self.limit_handler(JOB_FUNCTION, seconds(45));
    }

    /// It takes a while, and sometimes fails.
    pub(crate) fn deploy_on_cancel(&self) {
        self.handler(ON_CANCEL, async |context| {
            let takes = up_to(minutes(2), &mut context.cloud.rng.borrow_mut());
            context.sleep(takes).await;
            if context.cloud.chance(0.2) { Outcome::crash() } else { Outcome::Return(Value::Null) }
        });
    }
}

impl Context {
    async fn call_job_api(&self) -> Outcome {
        let longest = seconds(if self.cloud.chance(0.1) { 40 } else { 1 });
        let on_its_way = up_to(longest, &mut self.cloud.rng.borrow_mut());
        self.sleep(on_its_way).await;
        let planner = self.cloud.ledger.borrow().planner.clone().expect("a history has a planner");
        let plan = |kind: &str| planner(&json!({"LogicalResourceId": "Db", "RequestType": kind}));
        let mut api = self.cloud.job_api.borrow_mut();
        let api = api.as_mut().expect("deployed with the function");
        let outcome = api.receive(&self.event, plan, self.now());
        let ApiCall { token, operation, parameters, run, .. } = &api.calls[api.calls.len() - 1];
        let reached = run.map(|run| &api.runs[run].id);
        self.cloud.note("api", format_args!("{token:.6} {operation} {parameters}: {reached:?}"));
        outcome
    }
}

impl JobApi {
    fn receive(&mut self, event: &Value, plan: impl Fn(&str) -> Plan, now: Time) -> Outcome {
        let text = |key: &str| event[key].as_str().unwrap_or_default().to_owned();
        let (token, operation) = (text("Token"), text("Operation"));
        let rng = &mut self.rng;
        let luck = self.luck.entry(token.clone()).or_insert_with(|| {
            let plan = plan(match operation.as_str() {
                "Delete" => "Delete",
                _ if self.runs.is_empty() => "Create",
                _ => "Update",
            });
            let lost_starts = if plan.fate == Fate::Crashes { rng.u32(1..8) } else { 0 };
            let stops_in = (rng.u32(..20) > 0).then(|| up_to(minutes(45), rng));
            let shows_in = seconds(if rng.u32(..5) == 0 { rng.u64(..25) } else { 0 });
            Luck { plan, lost_starts, shows_in, stops_in }
        });
        let is_lost = operation == "Start" && luck.lost_starts > 0;
        luck.lost_starts -= u32::from(is_lost);
        let error = (is_lost || rng.u32(..1000) < self.shape.errors).then(|| match rng.u32(..8) {
            0 if !is_lost => (false, failure("Service", "ThrottlingException", Some(400))),
            1 if !is_lost => (false, failure("Connect", "EndpointConnectionError", None)),
            2 if !is_lost => (false, failure("AssumeRole", "AccessDenied", Some(403))),
            0..4 => (rng.bool(), failure("Service", "InternalFailure", Some(500))),
            4..7 => (rng.bool(), failure("Network", "ReadTimeoutError", None)),
            _ => (rng.bool(), Outcome::crash()),
        });
        let parameters = event["Parameters"].clone();
        let mut call =
            ApiCall { at: now, token, operation, parameters, run: None, has_failed: true };
        let outcome = match error {
            Some((false, error)) => error,
            error => match (self.act(&mut call), error) {
                (_, Some((_, error))) => error,
                (Err(code), None) => failure("Service", code, Some(400)),
                (Ok(response), None) => {
                    call.has_failed = false;
                    Outcome::Return(json!({"Response": response}))
                }
            },
        };
        self.calls.push(call);
        outcome
    }

    /// The error is the service's code.
    fn act(&mut self, call: &mut ApiCall) -> Result<Value, &'static str> {
        let now = call.at;
        let index = match call.operation.as_str() {
            "Start" => self.start(call)?,
            _ => self.latest(&call.parameters["Id"], now).ok_or("NotFound")?,
        };
        call.run = Some(index);
        let (luck, run) = (&self.luck[&call.token], &mut self.runs[index]);
        match call.operation.as_str() {
            "Get" if now < run.began_at + luck.shows_in => return Err("NotFound"),
            "Stop" if run.ends_at <= now => return Err("NotRunning"),
            "Stop" => {
                run.stop_asked_at.get_or_insert(now);
                run.stop_by(now + luck.stops_in.ok_or("CannotStop")?);
            }
            "Delete" if luck.plan.fate == Fate::IsRefused => return Err("InUse"),
            "Delete" => {
                let takes = if self.shape.awaits_delete { luck.plan.takes } else { Duration::ZERO };
                let id = run.id.clone();
                for run in self.runs.iter_mut().filter(|run| run.id == id) {
                    run.stop_by(now);
                    run.deleted_at.get_or_insert(now);
                    run.gone_at.get_or_insert(now + takes);
                }
            }
            _ => {}
        }
        let run = &self.runs[index];
        let state = if now < run.ends_at { "RUNNING" } else { run.ending };
        Ok(json!({"Id": run.id, "Tag": run.token, "State": state, "Endpoint": run.endpoint()}))
    }

    fn start(&mut self, call: &ApiCall) -> Result<usize, &'static str> {
        let (now, plan, repeat) = (call.at, self.luck[&call.token].plan, self.shape.repeat);
        let token = Some(call.token.clone());
        if plan.fate == Fate::IsRefused {
            return Err("ValidationException");
        }
        if let (Repeat::Token | Repeat::InPlace, Some(first)) =
            (repeat, self.runs.iter().position(|run| run.token == token))
        {
            return Ok(first);
        }
        let id = match repeat {
            Repeat::Token | Repeat::Unguarded => format!("run-{}", self.runs.len() + 1).into(),
            Repeat::UniqueName => call.parameters["Label"].clone(),
            Repeat::InPlace => call.parameters["Name"].clone(),
        };
        let run = Run {
            id: id.as_str().unwrap_or_default().to_owned(),
            token,
            parameters: call.parameters.clone(),
            began_at: now,
            ends_at: now + plan.takes,
            ending: if plan.fate == Fate::FailsAtTheEnd { "FAILED" } else { "DONE" },
            stop_asked_at: None,
            deleted_at: None,
            gone_at: None,
        };
        match (repeat, self.latest(&id, now)) {
            (Repeat::UniqueName, Some(_)) => return Err("AlreadyExists"),
            // Someone else has just taken the name.
            (Repeat::UniqueName, None) if self.rng.u32(..12) == 0 => {
                self.runs.push(Run { token: None, parameters: Value::Null, ..run });
                return Err("AlreadyExists");
            }
            (_, Some(earlier)) if self.runs[earlier].deleted_at.is_some() => {
                return Err("Deleting");
            }
            (_, Some(earlier)) => self.runs[earlier].stop_by(now),
            (_, None) => {}
        }
        self.runs.push(run);
        Ok(self.runs.len() - 1)
    }

    fn latest(&self, id: &Value, now: Time) -> Option<usize> {
        self.runs.iter().rposition(|run| *id == run.id && run.gone_at.is_none_or(|at| now < at))
    }

    /// The runs whose work stands at `time`: done, not deleted, and not run over since.
    pub fn standing(&self, time: Time) -> impl Iterator<Item = &Run> {
        let stands = move |(index, run): &(usize, &Run)| {
            let mut later = self.runs[index + 1..].iter();
            (run.ending == "DONE" && run.ends_at <= time && run.exists_at(time))
                && !later.any(|next| next.id == run.id && next.began_at <= time)
        };
        self.runs.iter().enumerate().filter(stands).map(|(_, run)| run)
    }
}

impl Run {
    pub fn endpoint(&self) -> String {
        format!("{}:{}", self.id, self.parameters["Size"].as_str().unwrap_or_default())
    }

    pub fn exists_at(&self, time: Time) -> bool {
        self.deleted_at.is_none_or(|at| time < at)
    }

    fn stop_by(&mut self, time: Time) {
        if time < self.ends_at {
            (self.ends_at, self.ending) = (time, "STOPPED");
        }
    }
}

fn failure(stage: &str, code: &str, status: Option<u16>) -> Outcome {
    let failure = json!({"Stage": stage, "Code": code, "Message": "", "Status": status});
    Outcome::Return(json!({"Failure": failure}))
}
