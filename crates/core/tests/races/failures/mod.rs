//! Work that failed is told to handlers until one succeeds, or else to a person.

mod previous;
mod private;
mod reported;

use longhaul_core::Secret;
use longhaul_core::handler::{CallId, Reply};
use serde_json::{Value, json};

use crate::story::*;

const MACHINE: &str = "arn:aws:states:eu-west-1:111122223333:stateMachine:provision";

fn in_use() -> Story {
    let mut story = created(&polled("small"));
    story.returns(json!({"IsComplete": true}));
    story
}

/// Starts a job in the call that is due, and fails its poll. Returns the operation's ID.
fn fail_with(story: &mut Story, result: Value) -> Value {
    let event = story.returns(result).unwrap();
    story.raises("Oops");
    event["Longhaul"]["OperationId"].clone()
}

fn fail_update(story: &mut Story, result: Value) -> Value {
    story.update("A", &polled("small"), &polled("large"));
    fail_with(story, result)
}

fn roll_back(story: &mut Story) {
    story.update("A", &polled("large"), &polled("small"));
}

fn job(name: &str) -> Value {
    json!({"Longhaul": {"State": {"Job": name}}})
}

fn succeed(story: &mut Story, result: Value) {
    story.returns(result).unwrap();
    story.returns(json!({"IsComplete": true})).unwrap();
}

fn previous_of_a_delete(story: &mut Story) -> Value {
    story.delete("A", &polled("small"));
    story.wait_minutes(16);
    story.returns(json!({})).unwrap()["Longhaul"]["Previous"].clone()
}

fn stand_in(operation: &Value) -> String {
    format!("longhaul-{}", operation.as_str().unwrap())
}

/// Returns the ID that CloudFormation holds, and the Create's operation ID.
fn fail_create(story: &mut Story, result: Option<Value>) -> (String, Value) {
    story.create(&polled("small"));
    let (create, _) = story.resource.views(story.now).last().unwrap();
    match result {
        Some(result) => drop(fail_with(story, result)),
        None => story.raises("Sandbox.Timedout"),
    }
    (story.last("PhysicalResourceId").to_owned(), json!(create.operation_id))
}

fn promise_a_replacement(story: &mut Story) -> (String, Value) {
    promise_to_replace(story, "A")
}

/// Its Update is answered with a stand-in, which is returned with the new properties.
fn promise_to_replace(story: &mut Story, id: &str) -> (String, Value) {
    let mut properties = polled("huge");
    properties["Longhaul"]["ReplaceOn"] = json!(["Size"]);
    properties["Longhaul"]["WaitHandle"] = "http://127.0.0.1/handle".into();
    properties["Longhaul"]["Timeouts"]["Update"] = "2h".into();
    story.update(id, &polled("small"), &properties);
    story.returns(job("replace"));
    story.wait_minutes(56);
    (story.last("PhysicalResourceId").to_owned(), properties)
}
