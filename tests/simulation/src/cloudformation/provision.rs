//! One Create, Update or Delete of one resource.
//!
//! Besides custom resources, handles, wait conditions and roles, any type is a native resource that
//! takes its `Seconds` property to create or update, and then fails if it has `Fails`. The first
//! rollback of an Update that gave it `RollbackFailsAfter` fails after that many seconds.

use std::collections::BTreeMap;
use std::rc::Rc;

use longhaul_core::time::seconds;
use longhaul_core::{Kind, ResourceKey};
use serde_json::{Map, Value, json};

use super::deployment::Deployer;
use super::journal::{Phase, StackEvent, number};
use super::template::Declared;
use crate::aws::Bucket;
use crate::cloud::{ACCOUNT, SERVICE_TOKEN};
use crate::executor::{Latch, unless};

const HANDLE: &str = "AWS::CloudFormation::WaitConditionHandle";
const WAIT_CONDITION: &str = "AWS::CloudFormation::WaitCondition";
pub(super) const ROLE: &str = "AWS::IAM::Role";
const CANCELLED: &str = "Resource operation cancelled";

pub(crate) type Resources = BTreeMap<String, Deployed>;

#[derive(Clone, Debug)]
pub(crate) struct Deployed {
    pub declared: Rc<Declared>,
    pub id: String,
    pub properties: Value,
    pub attributes: Map<String, Value>,
    /// Those that this ID was first given for, whatever a failed Update has said since.
    pub first_properties: Rc<Value>,
    /// Its Create succeeded.
    pub is_whole: bool,
    /// The properties of an Update that failed or was cancelled since.
    pub attempted: Option<Value>,
}

impl Deployed {
    pub fn is_custom(&self) -> bool {
        self.declared.resource_type.starts_with("Custom::")
    }

    pub fn is_native(&self) -> bool {
        !self.is_custom() && ![HANDLE, WAIT_CONDITION].contains(&&*self.declared.resource_type)
    }
}

pub(crate) struct Change<'a> {
    pub kind: Kind,
    pub phase: Phase,
    pub declared: &'a Declared,
    pub id: Option<&'a str>,
    pub properties: &'a Value,
    pub old_properties: Option<&'a Value>,
    pub cancel: &'a Latch<String>,
}

pub(crate) struct Provisioned {
    /// Even a failure has one, for the Delete that follows.
    pub id: String,
    pub outcome: Result<Map<String, Value>, String>,
    pub request: Option<usize>,
}

impl Deployer {
    pub async fn provision(&self, change: Change<'_>) -> Provisioned {
        let logical_id = &change.declared.logical_id;
        let report = |outcome| {
            let (at, resource, kind) = (self.cloud.now(), self.key(logical_id), change.kind);
            self.cloud.journal.borrow_mut().events.push(StackEvent { at, resource, kind, outcome });
        };
        report(None);
        let id = change.id.map_or_else(|| self.invent_id(logical_id), str::to_owned);
        let provisioned = match change.declared.resource_type.as_str() {
            custom if custom.starts_with("Custom::") => self.ask_provider(&change, id).await,
            HANDLE if change.kind == Kind::Create => {
                let id =
                    self.cloud.sign_url(Bucket::Handles, &self.id, logical_id, logical_id.clone());
                Provisioned { id, outcome: Ok(Map::new()), request: None }
            }
            _ => {
                let outcome = unless(change.cancel.wait(), self.do_natively(&change, &id)).await;
                Provisioned { id, outcome: outcome.unwrap_or(Err(CANCELLED.into())), request: None }
            }
        };
        let (kind, outcome) = (change.kind, provisioned.outcome.as_ref().map(drop));
        match outcome {
            Ok(()) => self.cloud.note("stack", format_args!("{logical_id}: {kind} complete")),
            Err(why) => {
                self.cloud.note("stack", format_args!("{logical_id}: {kind} failed: {why:.60}"))
            }
        }
        report(Some(outcome.map_err(String::clone)));
        provisioned
    }

    pub fn key(&self, logical_id: &str) -> ResourceKey {
        ResourceKey { stack_id: self.id.clone(), logical_id: logical_id.to_owned() }
    }

    fn invent_id(&self, logical_id: &str) -> String {
        format!("{}-{logical_id}-{:012X}", self.name, self.cloud.rng.borrow_mut().u64(..1 << 48))
    }

    async fn do_natively(
        &self,
        change: &Change<'_>,
        id: &str,
    ) -> Result<Map<String, Value>, String> {
        let arn = || format!("arn:aws:iam::{ACCOUNT}:role/{id}");
        match (change.declared.resource_type.as_str(), change.kind) {
            (ROLE, Kind::Delete) => {
                self.cloud.journal.borrow_mut().deleted_roles.insert(arn(), self.cloud.now());
            }
            (ROLE, _) => return Ok(Map::from_iter([("Arn".to_owned(), arn().into())])),
            (_, Kind::Delete) => {}
            (WAIT_CONDITION, Kind::Create) => return self.wait_for_signal(change.properties).await,
            (WAIT_CONDITION | HANDLE, _) => return Err("This type cannot be updated".to_owned()),
            _ => {
                if let Some(delay) = self.rollback_fails_after(change) {
                    self.cloud.executor.sleep(seconds(delay)).await;
                    return Err("Its rollback was told to fail".to_owned());
                }
                let takes = number(&change.properties["Seconds"]).unwrap_or(1);
                self.cloud.executor.sleep(seconds(takes)).await;
                if change.properties.get("Fails").is_some() && change.phase == Phase::Forward {
                    return Err("It was told to fail".to_owned());
                }
            }
        }
        Ok(Map::new())
    }

    fn rollback_fails_after(&self, change: &Change<'_>) -> Option<u64> {
        let undone = change.old_properties.filter(|_| change.phase == Phase::Rollback)?;
        let delay = number(&undone["RollbackFailsAfter"])?;
        let attempt = (change.declared.logical_id.clone(), change.kind.to_string());
        let mut failed = self.failed_requests.borrow_mut();
        failed.remove(&attempt).is_none().then(|| {
            failed.insert(attempt, String::new());
            delay
        })
    }

    async fn wait_for_signal(&self, properties: &Value) -> Result<Map<String, Value>, String> {
        let (cloud, handle) = (&self.cloud, properties["Handle"].as_str().unwrap_or_default());
        let timeout = number(&properties["Timeout"]).filter(|timeout| *timeout <= 43_200);
        let timeout = seconds(timeout.ok_or("Timeout must be at most 43200")?);
        let early = cloud.buckets.borrow().puts(handle).first().cloned();
        let next = cloud.buckets.borrow().next_put(handle);
        cloud.bring_faults_back_before_its_end(handle);
        let signal = match early.filter(|_| !cloud.options.open_points.drops_early_signals) {
            Some(signal) => Some(signal),
            None => cloud.executor.within(timeout, next.wait()).await,
        };
        let Some(signal) = signal else {
            cloud.breach("a wait condition timed out without a signal".to_owned());
            return Err("WaitCondition timed out".to_owned());
        };
        let text = |key| signal.body[key].as_str().unwrap_or_default();
        if text("Status") != "SUCCESS" {
            return Err(format!("WaitCondition received failed message: {}", text("Reason")));
        }
        cloud.journal.borrow_mut().passes.push((cloud.now(), handle.to_owned()));
        let data = json!({text("UniqueId"): text("Data")}).to_string();
        Ok(Map::from_iter([("Data".to_owned(), data.into())]))
    }

    async fn ask_provider(&self, change: &Change<'_>, id: String) -> Provisioned {
        let (cloud, open_points) = (&self.cloud, self.cloud.options.open_points);
        let attempt = (change.declared.logical_id.clone(), change.kind.to_string());
        let failed_before = self.failed_requests.borrow_mut().remove(&attempt);
        // Two live Creates with one RequestId would share a default ID, under any provider.
        let may_reuse = change.kind != Kind::Create || !open_points.retry_deletes_last;
        let request_id = failed_before.filter(|_| open_points.retry_reuses_request_id && may_reuse);
        let request_id = request_id.unwrap_or_else(|| cloud.uuid());
        let mut event = json!({
            "RequestType": change.kind,
            "ServiceToken": SERVICE_TOKEN,
            "StackId": self.id,
            "RequestId": request_id,
            "LogicalResourceId": change.declared.logical_id,
            "ResourceType": change.declared.resource_type,
        });
        event["ResourceProperties"] = change.properties.clone();
        if let Some(id) = change.id {
            event["PhysicalResourceId"] = id.into();
        }
        if let Some(old) = change.old_properties {
            event["OldResourceProperties"] = old.clone();
        }
        let index = cloud.send_request(event, change.phase);
        let request = cloud.journal.borrow().requests[index].clone();
        let put = cloud.buckets.borrow().next_put(request.url());
        let answer = cloud.executor.within(request.service_timeout(), put.wait());
        let answer = match change.kind {
            Kind::Update
                if open_points.awaits_cancelled_update && change.phase == Phase::Forward =>
            {
                Some(answer.await)
            }
            _ => unless(change.cancel.wait(), answer).await,
        };
        let (id, outcome) = match answer {
            None => {
                cloud.journal.borrow_mut().requests[index].abandoned_at = Some(cloud.now());
                (id, Err(CANCELLED.to_owned()))
            }
            Some(None) => (id, Err("CloudFormation did not receive a response".to_owned())),
            Some(Some(put)) => read_answer(&put.body, id),
        };
        if outcome.is_err() {
            self.failed_requests.borrow_mut().insert(attempt, request_id);
        }
        Provisioned { id, outcome, request: Some(index) }
    }
}

fn read_answer(body: &Value, id: String) -> (String, Result<Map<String, Value>, String>) {
    let outcome = match body["Status"].as_str() {
        Some("SUCCESS") => Ok(body["Data"].as_object().cloned().unwrap_or_default()),
        _ => Err(body["Reason"].as_str().unwrap_or_default().to_owned()),
    };
    (body["PhysicalResourceId"].as_str().map_or(id, str::to_owned), outcome)
}
