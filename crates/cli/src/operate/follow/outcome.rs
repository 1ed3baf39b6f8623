//! Which operations `watch` follows, and when it is over.

use std::process::ExitCode;

use longhaul_core::Kind;
use longhaul_core::view::{OperationView, Status};
use serde::Serialize;

use crate::operate::aws::Stack;
use crate::operate::render;

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Outcome {
    pub status: Verdict,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Succeeded,
    Configured,
    Failed,
}

impl Outcome {
    pub fn succeeded(message: String) -> Self {
        Self { status: Verdict::Succeeded, message }
    }

    pub fn failed(message: String) -> Self {
        Self { status: Verdict::Failed, message }
    }

    pub fn configured(stack: &Stack) -> Self {
        let message = format!("Every OnEvent in {} has run. The work goes on.", stack.name);
        Self { status: Verdict::Configured, message }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.status == Verdict::Failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

/// Those that began with the deployment, are running, or were seen running. `listed` is newest
/// first, and the result oldest first.
pub fn of_deployment(
    listed: Vec<OperationView>,
    began: i64,
    followed: &[OperationView],
) -> Vec<OperationView> {
    let belongs = |view: &OperationView| {
        !view.status.has_ended()
            || render::epoch_seconds(&view.started_at) >= Some(began)
            || followed.iter().any(|known| known.operation_id == view.operation_id)
    };
    let mut views: Vec<_> = listed.into_iter().rev().filter(belongs).collect();
    views.sort_by_cached_key(OperationView::start_order);
    views
}

/// `None` while there is something to wait for.
pub fn of(stack: &Stack, operations: &[OperationView]) -> Option<Outcome> {
    let Stack { name, status, .. } = stack;
    let working = operations.iter().find(|view| !view.status.has_ended());
    match (status.as_str(), working) {
        (status, _) if status.ends_with("_IN_PROGRESS") => None,
        ("CREATE_COMPLETE" | "UPDATE_COMPLETE" | "DELETE_COMPLETE" | "IMPORT_COMPLETE", _) => {
            of_complete(stack, operations)
        }
        ("UPDATE_ROLLBACK_FAILED" | "ROLLBACK_FAILED" | "DELETE_FAILED", Some(_)) => {
            Some(Outcome::failed(format!(
                "{name} is {status}, but its work is still running. `longhaul resume {name}` waits for it."
            )))
        }
        (_, Some(view)) => Some(Outcome::failed(format!(
            "{name} is {status}, and work is still running. `longhaul list {}` shows it.",
            view.stack_name
        ))),
        _ => {
            let unheard =
                operations.iter().find(|it| it.status == Status::Failed && it.in_background);
            let but = unheard.map(|view| format!(", but {} failed", render::subject(view)));
            Some(Outcome::failed(format!("{name} is {status}{}.", but.unwrap_or_default())))
        }
    }
}

/// For a stack that CloudFormation has finished with.
pub fn of_complete(stack: &Stack, operations: &[OperationView]) -> Option<Outcome> {
    let Stack { name, status, .. } = stack;
    // A cleanup drops a Delete that keeps failing, and the stack completes all the same.
    let is_left_behind = |view: &OperationView| {
        let deletes_it = |other: &OperationView| {
            (other.request_type, other.status) == (Kind::Delete, Status::Succeeded)
                && other.resource == view.resource
                && other.physical_resource_id == view.physical_resource_id
        };
        view.request_type == Kind::Delete && !operations.iter().any(deletes_it)
    };
    let unnoticed = operations
        .iter()
        .find(|view| view.status == Status::Failed && (view.in_background || is_left_behind(view)));
    operations.iter().all(|view| view.status.has_ended()).then(|| match unnoticed {
        Some(view) => {
            Outcome::failed(format!("{name} is {status}, but {} failed.", render::subject(view)))
        }
        None => Outcome::succeeded(format!("{name} is {status}.")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operate::samples::{operation, stack};

    fn verdict(status: &str, operations: &[OperationView]) -> Option<Verdict> {
        of(&stack(status), operations).map(|outcome| outcome.status)
    }

    #[test]
    fn a_stack_in_progress_is_waited_for_even_after_a_failure() {
        assert_eq!(
            verdict("UPDATE_ROLLBACK_IN_PROGRESS", &[operation("Db", Status::Failed)]),
            None
        );
        assert_eq!(verdict("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", &[]), None);
    }

    #[test]
    fn a_completed_rollback_is_a_failed_deployment() {
        assert_eq!(verdict("UPDATE_ROLLBACK_COMPLETE", &[]), Some(Verdict::Failed));
        assert_eq!(verdict("UPDATE_COMPLETE", &[]), Some(Verdict::Succeeded));
    }

    #[test]
    fn a_rollback_that_failed_in_its_cleanup_is_named() {
        let failed = operation("Db", Status::Failed);
        let rollback = OperationView { is_rollback: true, in_background: true, ..failed.clone() };
        let outcome = of(&stack("UPDATE_ROLLBACK_COMPLETE"), &[failed, rollback]).unwrap();
        assert!(outcome.message.ends_with("but the Rollback of Db in shop failed."), "{outcome:?}");
    }

    #[test]
    fn work_that_outlasts_its_stack_is_waited_for_and_decides() {
        let behind = |status| [OperationView { in_background: true, ..operation("Db", status) }];
        assert_eq!(verdict("CREATE_COMPLETE", &behind(Status::Running)), None);
        assert_eq!(verdict("CREATE_COMPLETE", &behind(Status::Failed)), Some(Verdict::Failed));
        assert_eq!(
            verdict("CREATE_COMPLETE", &behind(Status::Succeeded)),
            Some(Verdict::Succeeded)
        );
    }

    #[test]
    fn a_stack_that_gave_up_on_running_work_points_to_resume() {
        let outcome = of(&stack("DELETE_FAILED"), &[operation("Db", Status::Running)]).unwrap();
        assert!(outcome.message.contains("`longhaul resume shop`"), "{outcome:?}");
    }

    #[test]
    fn earlier_deployments_are_left_out_unless_their_work_was_seen_running() {
        let began = render::epoch_seconds("2027-01-02T10:00:00Z").unwrap();
        let (ended, running) = (operation("A", Status::Failed), operation("B", Status::Running));
        let count = |began, followed| {
            of_deployment(vec![ended.clone(), running.clone()], began, followed).len()
        };
        assert_eq!(count(began, &[]), 2);
        assert_eq!(count(began + 1, &[]), 1);
        assert_eq!(count(began + 1, std::slice::from_ref(&ended)), 2);
    }
}
