//! What was seen of one step, and the questions that judgements ask of it.

use std::fmt::Debug;

use aws_sdk_sfn::types::ExecutionStatus;
use longhaul_core::view::{OperationView, Status};
use serde::Deserialize;

use crate::operate::aws::{Event, Stack, cause};
use crate::operate::finding::{Finding, error, wrong};

pub const WAIT_CONDITION: &str = "AWS::CloudFormation::WaitCondition";

#[derive(Default)]
pub struct Seen {
    /// Why CloudFormation did not take the request. All else is then empty.
    pub refusal: Option<String>,
    pub stack: Stack,
    /// Newest first.
    pub events: Vec<Event>,
    /// Oldest first.
    pub calls: Vec<Call>,
    /// Those of earlier steps too, newest first.
    pub operations: Vec<OperationView>,
    /// All executions of the stack's state machine, oldest first.
    pub runs: Vec<(String, ExecutionStatus)>,
    pub service_timeout: u64,
}

/// As `handler.py` records it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Call {
    /// In seconds since the epoch.
    pub at: f64,
    pub resource: String,
    /// The request's type, or `Rollback`.
    pub action: String,
    pub stage: Stage,
    pub id: String,
    pub size: String,
    pub old_size: String,
    /// The `ResponseURL`, and then the handle.
    pub urls: Vec<Url>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Stage {
    #[default]
    Start,
    Poll,
    /// The call that reported success.
    End,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Url {
    pub host: String,
    /// In seconds.
    pub life: Option<i64>,
    pub has_token: bool,
}

pub fn require(holds: bool, otherwise: &str) -> Result<(), Finding> {
    if holds { Ok(()) } else { Err(wrong(otherwise)) }
}

pub fn same<A: PartialEq<B> + Debug, B: Debug>(
    what: &str,
    seen: A,
    expected: B,
) -> Result<(), Finding> {
    require(seen == expected, &format!("{what}: expected {expected:?}, but saw {seen:?}"))
}

impl Event {
    /// An event's time is cut to the second, and comes from another clock than the handler's.
    pub fn precedes(&self, call: &Call) -> bool {
        (self.at + 2) as f64 <= call.at
    }
}

impl Seen {
    pub fn output(&self, name: &str) -> &str {
        self.stack.outputs.get(name).map_or("", String::as_str)
    }

    pub fn call(&self, resource: &str, action: &str, stage: Stage) -> Result<&Call, Finding> {
        let is_it = |call: &&Call| {
            (&*call.resource, &*call.action, call.stage) == (resource, action, stage)
        };
        self.calls.iter().find(is_it).ok_or_else(|| {
            let verb = if stage == Stage::End { "finished" } else { "got" };
            wrong(&format!("the handler never {verb} the {action} of {resource}"))
        })
    }

    /// Each request that reached the handler of `Db`, such as `Delete of blue`.
    pub fn requests(&self) -> Vec<String> {
        let starts = self.calls.iter().filter(|it| it.resource == "Db" && it.stage == Stage::Start);
        let describe = |call: &Call| match call.action.as_str() {
            "Create" => call.action.clone(),
            "Delete" => format!("Delete of {}", call.id),
            action => format!("{action} of {} from {} to {}", call.id, call.old_size, call.size),
        };
        starts.map(describe).collect()
    }

    /// Requires that this work of `Db` outlasted `ServiceTimeout`, and that the stack waited for it.
    pub fn waited_for(&self, action: &str) -> Result<&Call, Finding> {
        let (start, end) =
            (self.call("Db", action, Stage::Start)?, self.call("Db", action, Stage::End)?);
        let outlasted = end.at - start.at > self.service_timeout as f64;
        require(outlasted, &format!("the {action} ended within ServiceTimeout"))?;
        let waited = self.events.first().is_some_and(|last| !last.precedes(end));
        require(waited, &format!("the stack did not wait for the {action}"))?;
        Ok(end)
    }

    /// The completion of each wait condition that was made, oldest first.
    pub fn waits(&self) -> Vec<&Event> {
        let is_made = |event: &&Event| {
            event.resource_type == WAIT_CONDITION && event.status == "CREATE_COMPLETE"
        };
        self.events.iter().rev().filter(is_made).collect()
    }

    /// The resource's latest.
    pub fn operation(&self, resource: &str, action: &str) -> Result<&OperationView, Finding> {
        let is_it =
            |view: &&OperationView| view.resource.logical_id == resource && view.action() == action;
        let missing = || wrong(&format!("the backend lists no {action} of {resource}"));
        self.operations.iter().find(is_it).ok_or_else(missing)
    }

    /// Requires the status. Any other gives the stack's own reason, and the likely fix.
    pub fn ended(&self, status: &str) -> Result<(), Finding> {
        if let Some(refusal) = &self.refusal {
            return Err(error(&format!("CloudFormation refused the request: {refusal}"), REFUSED));
        }
        if self.stack.status == status {
            return Ok(());
        }
        let mut detail = format!("{} is {}, not {status}", self.stack.name, self.stack.status);
        // A step that is to fail has a failure of its own, which explains nothing.
        let rollback = self.events.iter().position(|it| it.status == "UPDATE_ROLLBACK_IN_PROGRESS");
        let relevant =
            rollback.filter(|_| status == "UPDATE_ROLLBACK_COMPLETE").unwrap_or(self.events.len());
        let Some(event) = cause(&self.events[..relevant]) else { return Err(wrong(&detail)) };
        detail += &format!(". {}: {}", event.logical_id, event.reason);
        Err(Finding { fix: self.fix_for(event), ..wrong(&detail) })
    }

    fn fix_for(&self, failure: &Event) -> Option<String> {
        let failed = self.operations.iter().find(|view| view.status == Status::Failed);
        match (failure.resource_type.as_str(), failed) {
            ("AWS::IAM::Role", _) => Some(ROLES.to_owned()),
            (WAIT_CONDITION | "Custom::Verify", Some(view)) => Some(format!(
                "see `longhaul logs {}`. A permissions boundary or a service control policy must \
                 allow the calls that docs/verify.md lists",
                view.operation_id
            )),
            (kind, _) if kind == WAIT_CONDITION || kind.starts_with("Custom::") => {
                Some(BACKEND.to_owned())
            }
            _ => Some(DEPLOYER.to_owned()),
        }
    }
}

const REFUSED: &str = "check --tag and --role-arn. That role must trust CloudFormation, and whoever \
                       deploys needs the policy in docs/verify.md";
const DEPLOYER: &str = "give your profile, or the role in --role-arn, the policy in docs/verify.md";
const ROLES: &str = "if the account's roles need a boundary, pass --permissions-boundary. Otherwise \
                     give your profile, or the role in --role-arn, the policy in docs/verify.md";
const BACKEND: &str = "run `longhaul doctor` and `longhaul logs`. Whoever deploys must be allowed to \
                       invoke the backend. If an answer was late, raise --service-timeout";

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::operate::samples::{events, stack};

    pub fn call(at: f64, resource: &str, action: &str, stage: Stage) -> Call {
        Call { at, resource: resource.into(), action: action.into(), stage, ..Call::default() }
    }

    fn failure(story: &[&str], kind: &str, expected: &str) -> Finding {
        let mut events = events(story);
        events.iter_mut().for_each(|event| event.resource_type = kind.to_owned());
        Seen { stack: stack("FAILED"), events, ..Seen::default() }.ended(expected).unwrap_err()
    }

    #[test]
    fn a_role_that_cannot_be_made_gives_its_reason_and_suggests_a_boundary() {
        let story =
            ["Table CREATE_FAILED Resource creation cancelled", "Role CREATE_FAILED denied"];
        let found = failure(&story, "AWS::IAM::Role", "CREATE_COMPLETE");
        assert_eq!(found.detail, "shop is FAILED, not CREATE_COMPLETE. Role: denied");
        assert!(found.fix.unwrap().contains("--permissions-boundary"));
    }

    #[test]
    fn the_failure_that_a_step_asks_for_is_not_its_reason() {
        let story = [
            "Db UPDATE_FAILED planned",
            "shop UPDATE_ROLLBACK_IN_PROGRESS",
            "Db UPDATE_FAILED real",
        ];
        assert!(
            failure(&story, "Custom::Verify", "UPDATE_ROLLBACK_COMPLETE").detail.ends_with("real")
        );
        assert!(failure(&story, "Custom::Verify", "UPDATE_COMPLETE").detail.ends_with("planned"));
    }

    #[test]
    fn work_is_waited_for_only_if_it_was_long_and_the_stack_ended_after_it() {
        let waited = |work_ends, stack_ends| {
            let calls = vec![
                call(0.0, "Db", "Create", Stage::Start),
                call(work_ends, "Db", "Create", Stage::End),
            ];
            let events = vec![Event { at: stack_ends, ..Event::default() }];
            Seen { calls, events, service_timeout: 60, ..Seen::default() }
                .waited_for("Create")
                .is_ok()
        };
        assert_eq!([waited(80.9, 80), waited(80.9, 56), waited(50.0, 51)], [true, false, false]);
    }
}
