//! Deletes all that a scenario made, however it ended.

use longhaul_core::Kind;
use longhaul_core::view::Status;

use super::backend::Backend;
use super::report::LeftBehind;
use super::stack::Stack;

/// Returns the IDs that no stack would have deleted.
pub async fn delete_all(stack: &mut Stack<'_>) -> Vec<String> {
    while let Some(resource) = stack.held.last().cloned() {
        stack.delete(&resource).await;
    }
    let strays = {
        let journal = stack.backend.memory().journal.borrow();
        let mut remaining = journal.remaining(stack.subject.keeps_id());
        remaining.retain(|made| failed_delete(stack.backend, &made.id).is_none());
        remaining
    };
    let mut deleted = Vec::new();
    for made in strays {
        if stack.delete_stray(made.id.clone(), &made.properties).await.failure.is_none() {
            deleted.push(made.id);
        }
    }
    deleted
}

pub fn left_behind(backend: &Backend, keeps_id: bool) -> Vec<LeftBehind> {
    let journal = backend.memory().journal.borrow();
    let mut ids: Vec<_> = journal.remaining(keeps_id).into_iter().map(|made| made.id).collect();
    // A Create that named nothing may have made something all the same.
    let has_run = |operation: &str| journal.calls.iter().any(|call| call.operation() == operation);
    let of_kind = |kind| journal.operations.iter().filter(move |it| it.request_type == kind);
    if ids.is_empty()
        && of_kind(Kind::Create).any(|it| has_run(it.operation_id.as_str()))
        && of_kind(Kind::Delete).all(|it| it.status != Status::Succeeded)
    {
        let sent =
            journal.calls.iter().rev().find_map(|it| it.event["PhysicalResourceId"].as_str());
        ids.push(sent.unwrap_or("what the last Create made").to_owned());
    }
    let mut left: Vec<_> = ids
        .into_iter()
        .map(|id| {
            let reason =
                failed_delete(backend, &id).unwrap_or("no Delete has succeeded".to_owned());
            LeftBehind { physical_resource_id: id, reason }
        })
        .collect();
    // Of handlers, the test sees every ID for itself.
    if journal.calls.iter().all(|call| call.operation().is_empty()) {
        left.extend(journal.alarms.iter().map(|id| LeftBehind {
            physical_resource_id: id.clone(),
            reason: "a run of the job could not be found or stopped".to_owned(),
        }));
    }
    left
}

/// The reason, if the last Delete of this ID failed.
fn failed_delete(backend: &Backend, id: &str) -> Option<String> {
    let journal = backend.memory().journal.borrow();
    let mut deletes = journal.operations.iter().filter(|it| it.request_type == Kind::Delete);
    deletes
        .rfind(|it| it.physical_resource_id.as_ref().is_some_and(|it| it.as_str() == id))?
        .reason
        .clone()
}
