//! The service's handlers, one set for each driver. A test's own script can call them too.

use serde_json::{Value, json};

use super::ledger::Job;
use super::plan::{Fate, Naming};
use crate::aws::{Context, Handler, Outcome};
use crate::cloud::Cloud;

pub const MACHINE: &str = "arn:aws:states:eu-west-1:111122223333:stateMachine:provision";

pub(crate) const FUNCTIONS: [&str; 4] = ["on-event", "is-complete", "all-at-once", "classic"];

pub(crate) fn deploy_handlers(cloud: &Cloud) {
    let handlers = [
        ("on-event", Handler::new(async |context| context.on_event().await)),
        ("is-complete", Handler::new(async |context| context.is_complete().await)),
        ("all-at-once", Handler::new(async |context| context.all_at_once().await)),
        (MACHINE, Handler::new(async |context| context.whole_job().await)),
        ("classic", Handler::new(async |context| context.classic().await)),
    ];
    let deployed = &mut cloud.handlers.borrow_mut().deployed;
    deployed.extend(handlers.map(|(name, handler)| (name.to_owned(), handler)));
}

impl Context {
    /// Starts the job.
    pub async fn on_event(&self) -> Outcome {
        let (_, job) = self.begin();
        self.sleep(job.plan.first_call).await;
        match job.plan.fate {
            Fate::IsRefused => refusal(),
            Fate::Crashes => Outcome::crash(),
            _ => {
                let mut result = json!({"Longhaul": {"State": {"Job": job.operation_id}}});
                if job.naming == Naming::Early {
                    self.name(&job, &mut result);
                }
                Outcome::Return(result)
            }
        }
    }

    pub async fn is_complete(&self) -> Outcome {
        let (job, poll) = {
            let ledger = &mut *self.cloud.ledger.borrow_mut();
            let state = self.event["Longhaul"]["State"]["Job"].as_str().unwrap_or_default();
            let Some(index) = ledger.by_operation.get(state) else {
                self.cloud.breach("IsComplete was called without OnEvent's State".to_owned());
                return Outcome::raise("KeyError", "Job");
            };
            ledger.jobs[*index].polls.push(self.call);
            (ledger.jobs[*index].without_calls(), ledger.jobs[*index].polls.len())
        };
        self.sleep(job.plan.poll).await;
        match job.plan.flaky_poll.filter(|number| *number == poll) {
            Some(number) if number % 2 == 1 => Outcome::crash(),
            Some(_) => Outcome::raise("ClientError", "An error occurred (ThrottlingException)"),
            None if self.now() < job.ends_at => Outcome::Return(json!({"IsComplete": false})),
            None => self.finish(&job, json!({"IsComplete": true})),
        }
    }

    /// A lone `OnEvent`. No Delete follows an error that it raises, so it undoes its own work.
    pub async fn all_at_once(&self) -> Outcome {
        let outcome = self.whole_job().await;
        let ledger = &mut *self.cloud.ledger.borrow_mut();
        let job = ledger.jobs.iter().rfind(|job| job.first_calls.contains(&self.call));
        // It leaves the database that it came for, even if it picked that up as its own.
        let failed =
            job.filter(|job| job.plan.fate == Fate::FailsAtTheEnd && job.made != job.target);
        if let Some(thing) = failed.and_then(|job| job.made) {
            ledger.hand_to_delete(thing, self);
            ledger.things[thing].was_undone = true;
        }
        outcome
    }

    /// Stays until the job is done, as a state machine does.
    pub async fn whole_job(&self) -> Outcome {
        let (_, job) = self.begin();
        match job.plan.fate {
            Fate::IsRefused => refusal(),
            Fate::Crashes => Outcome::crash(),
            _ => {
                self.cloud.executor.sleep_until(job.ends_at).await;
                self.finish(&job, json!({}))
            }
        }
    }

    /// Starts a job that PUTs to `ResponseURL` as it ends, which may be before this returns.
    pub async fn classic(&self) -> Outcome {
        let (index, job) = self.begin();
        let (context, plan) = (self.clone(), job.plan);
        if plan.fate == Fate::IsRefused {
            return refusal();
        }
        if self.cloud.ledger.borrow().jobs[index].first_calls.len() == 1 {
            self.in_background(async move {
                context.cloud.executor.sleep_until(job.ends_at).await;
                let mut body = json!({"Status": "SUCCESS"});
                match context.finish(&job, body.clone()) {
                    Outcome::Return(result) => body = result,
                    Outcome::Raise { message, .. } => {
                        body = json!({"Status": "FAILED", "Reason": message});
                        context.name(&job, &mut body);
                    }
                }
                context.cloud.ledger.borrow_mut().jobs[index].reported_at = Some(context.now());
                context.respond(&body).await;
            });
        }
        self.sleep(plan.first_call).await;
        if plan.fate == Fate::Crashes { Outcome::crash() } else { Outcome::Return(Value::Null) }
    }

    fn begin(&self) -> (usize, Job) {
        let mut ledger = self.cloud.ledger.borrow_mut();
        let index = ledger.begin(self);
        (index, ledger.jobs[index].without_calls())
    }

    fn finish(&self, job: &Job, mut result: Value) -> Outcome {
        if job.plan.fate == Fate::FailsAtTheEnd {
            return Outcome::raise("JobFailed", "the disks are full");
        }
        self.name(job, &mut result);
        if let Some(data) = self.cloud.ledger.borrow().data(job) {
            result["Data"] = data.into();
        }
        Outcome::Return(result)
    }

    fn name(&self, job: &Job, result: &mut Value) {
        let Some(thing) = job.made.filter(|_| job.naming != Naming::Never) else { return };
        let ledger = &mut *self.cloud.ledger.borrow_mut();
        ledger.jobs[ledger.by_operation[&job.operation_id]].named_in.push(self.call);
        let thing = &ledger.things[thing];
        result["PhysicalResourceId"] = thing.id.as_str().into();
        result["Longhaul"]["Private"] = json!({"Of": thing.id});
    }
}

impl Job {
    /// A copy that costs the same after any number of polls.
    pub(crate) fn without_calls(&self) -> Self {
        Self {
            operation_id: self.operation_id.clone(),
            resource: self.resource.clone(),
            event: self.event.clone(),
            target_id: self.target_id.clone(),
            first_calls: Vec::new(),
            polls: Vec::new(),
            named_in: Vec::new(),
            ..*self
        }
    }
}

fn refusal() -> Outcome {
    Outcome::raise("ValueError", "no such size")
}
