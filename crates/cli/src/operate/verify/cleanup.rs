//! Removes the stacks of a run, whatever state they are in.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use longhaul_core::Kind;
use longhaul_core::control::leftover::Leftover;
use longhaul_core::control::{Command, CommandReply};

use super::player::{MOST_OPERATIONS, PAUSE, STEP_LIMIT, patiently};
use super::report::Report;
use super::run::{maker, stack_name};
use super::scenarios::{self, TOOLS};
use crate::operate::aws::{Backend, Stack, cause, not_understood};
use crate::operate::finding::{Finding, error, note, ok, warning, wrong};
use crate::operate::{CliError, Result};

pub const CHECK: &str = "cleanup";

/// A run that has deployed nothing for this long is over, as all its waits have shorter limits.
const OVER_AFTER: Duration = Duration::from_secs(3600);
/// How long a stack gets to settle once its operations are cancelled. A wait condition whose signal
/// is lost would hold it for twelve hours.
const SETTLES_WITHIN: Duration = Duration::from_secs(240);

/// The backend's runs that have stacks, and whether each is surely over.
pub fn runs(stacks: &[Stack], backend: &str, now: i64) -> BTreeMap<String, bool> {
    let mut runs = BTreeMap::new();
    for stack in stacks {
        if let Some((run, _)) = maker(stack).filter(|(_, used)| *used == backend) {
            let is_old = now - stack.deployed_at > OVER_AFTER.as_secs().cast_signed();
            *runs.entry(run.to_owned()).or_insert(true) &= is_old;
        }
    }
    runs
}

/// How the run came to its cleanup.
#[derive(Clone, Copy)]
pub enum Ending {
    Finished,
    /// Its operations are cancelled, which may rightly leave something behind.
    CutShort,
}

pub struct Cleaner<'a> {
    pub backend: &'a Backend,
    /// How many stacks are deleted at once. More would be throttled past their `ServiceTimeout`.
    pub lanes: usize,
    /// They end each command that it suggests.
    pub options: &'a str,
}

impl Cleaner<'_> {
    /// `listed` adds the stacks of another release, whose scenarios may have other names.
    pub async fn clean_up(
        &self,
        run: &str,
        ending: Ending,
        listed: &[Stack],
        report: &Report,
    ) -> Finding {
        if let Ending::CutShort = ending {
            report
                .tell("A Delete or a rollback that has begun must end first. Allow some minutes.");
        }
        let left = |cause| {
            report.note_failure(&cause);
            let fix = format!("mend that, and run {}", self.command(run));
            error(&format!("stacks may be left: {cause}"), &fix)
        };
        let found = match remove_all(self.backend, run, listed, self.lanes).await {
            Ok(failure) => judge(run, ending, failure, dismiss_leftovers(self.backend, run).await),
            Err(cause) => left(cause),
        };
        found.named(CHECK)
    }

    pub fn command(&self, run: &str) -> String {
        format!("`longhaul verify --clean {run}{}`", self.options)
    }
}

async fn stacks_of(backend: &Backend, run: &str, listed: &[Stack]) -> Result<Vec<Stack>> {
    let known = scenarios::all().into_iter().map(|scenario| stack_name(run, scenario.name));
    let listed = listed.iter().map(|stack| stack.name.clone());
    let listed = listed.filter(|name| name.starts_with(&stack_name(run, "")));
    let mut stacks = Vec::new();
    for name in known.chain(listed).collect::<BTreeSet<_>>() {
        let stack = patiently(async || backend.session.stack(&name).await).await?;
        match stack.as_ref().and_then(maker) {
            Some((_, used)) if used != backend.stack.name => {
                let text = format!("the run used another backend; pass --backend {used}");
                return Err(CliError::Refused(text));
            }
            Some((its_run, _)) if its_run == run => stacks.extend(stack),
            _ => {}
        }
    }
    Ok(stacks)
}

/// Gives the reason of the first Delete that failed, if every stack went in the end.
async fn remove_all(
    backend: &Backend,
    run: &str,
    listed: &[Stack],
    lanes: usize,
) -> Result<Option<String>> {
    let stacks = stacks_of(backend, run, listed).await?;
    // The others' Deletes need the handler, so it stays if any of them does.
    let (tools, users): (Vec<_>, Vec<_>) =
        stacks.iter().partition(|it| it.name == stack_name(run, TOOLS));
    let mut failures = Vec::new();
    for group in [users, tools] {
        let removals = stream::iter(group).map(|stack| remove(backend, &stack.id));
        for removed in removals.buffer_unordered(lanes).collect::<Vec<_>>().await {
            failures.extend(removed?);
        }
    }
    Ok(failures.into_iter().next())
}

/// Every stack of the run is deleted by now.
fn judge(
    run: &str,
    ending: Ending,
    failure: Option<String>,
    leftover: Result<Option<Leftover>>,
) -> Finding {
    match (failure, leftover) {
        (Some(failure), _) => {
            wrong(&format!("every stack is deleted, but a Delete failed at first: {failure}"))
        }
        (None, Err(cause)) => {
            warning(&format!("every stack is deleted, but {cause}"), "see `longhaul leftovers`")
        }
        (None, Ok(Some(Leftover { stack_name, resource, reason, .. }))) => {
            let what = format!("a leftover of {stack_name}/{}: {reason}", resource.logical_id);
            match ending {
                Ending::Finished => {
                    wrong(&format!("every stack is deleted, but the backend reported {what}"))
                }
                Ending::CutShort => note(&format!(
                    "Every stack is deleted. The run was cut short, so this dismissed {what}"
                )),
            }
        }
        (None, Ok(None)) => {
            ok(&format!("No stack of the run {run} is left, and the backend lists no leftover"))
        }
    }
}

/// Gives the reason of a Delete that failed, if the stack went in the end.
async fn remove(backend: &Backend, id: &str) -> Result<Option<String>> {
    let (session, began) = (&backend.session, Instant::now());
    let (mut failure, mut is_asked) = (None, false);
    loop {
        let stack = patiently(async || session.existing_stack(id).await).await?;
        let is_stuck = began.elapsed() > SETTLES_WITHIN;
        match stack.status.as_str() {
            "DELETE_COMPLETE" => return Ok(failure),
            status if began.elapsed() > STEP_LIMIT => {
                return Err(CliError::Refused(format!("{} is still {status}", stack.name)));
            }
            "DELETE_FAILED" if is_asked => {
                let events = patiently(async || session.events(id, &[]).await).await?;
                let reason =
                    cause(&events).map(|event| format!("{}: {}", event.logical_id, event.reason));
                // A custom resource here stands for nothing, so it can be given up. No other can.
                let failed = events.iter().filter(|it| {
                    it.status == "DELETE_FAILED" && it.resource_type.starts_with("Custom::")
                });
                let given_up =
                    Vec::from_iter(failed.map(|it| it.logical_id.clone()).collect::<BTreeSet<_>>());
                if given_up.is_empty() && events.first().is_some_and(|it| it.status == stack.status)
                {
                    let reason = reason.unwrap_or_default();
                    return Err(CliError::Refused(format!(
                        "{} is DELETE_FAILED. {reason}",
                        stack.name
                    )));
                }
                if !given_up.is_empty() {
                    failure = failure.or(reason);
                    patiently(async || session.remove_stack(id, &given_up).await).await?;
                }
            }
            "DELETE_IN_PROGRESS" => {}
            // It may just have ended, so a refusal is no error.
            "UPDATE_IN_PROGRESS" if is_stuck => drop(session.cancel_update(id).await),
            status
                if !status.ends_with("_IN_PROGRESS")
                    || (is_stuck && status == "CREATE_IN_PROGRESS") =>
            {
                patiently(async || session.remove_stack(id, &[]).await).await?;
                is_asked = true;
            }
            _ => cancel_work(backend, id).await,
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// Rollbacks and Deletes end by themselves. A failure here only makes the wait longer.
async fn cancel_work(backend: &Backend, stack_id: &str) {
    for view in backend.of_stack(stack_id, MOST_OPERATIONS).await.unwrap_or_default() {
        if !(view.status.has_ended() || view.is_rollback || view.request_type == Kind::Delete) {
            let _ = backend.send(&Command::Cancel { operation_id: view.operation_id }).await;
        }
    }
}

/// They stand for nothing either, so nobody need look for them. Gives one of them.
async fn dismiss_leftovers(backend: &Backend, run: &str) -> Result<Option<Leftover>> {
    let reply = patiently(async || backend.send(&Command::Leftovers { stack: None }).await).await?;
    let CommandReply::Leftovers { leftovers, .. } = reply else {
        return Err(not_understood());
    };
    let (prefix, mut dismissed) = (stack_name(run, ""), None);
    for leftover in leftovers.into_iter().filter(|it| it.stack_name.starts_with(&prefix)) {
        // Its ID finds a deleted stack too, with its tags.
        let id = &leftover.resource.stack_id;
        let stack = patiently(async || backend.session.stack(id).await).await?;
        if stack.as_ref().and_then(maker) == Some((run, &backend.stack.name)) {
            backend.send(&Command::Dismiss { name: leftover.leftover_id.clone() }).await?;
            dismissed = Some(leftover);
        }
    }
    Ok(dismissed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::operate::finding::Health;

    #[test]
    fn a_leftover_is_an_error_only_after_a_run_that_finished() {
        let after = |ending| {
            let leftover = json!({
                "LeftoverId": "1", "StackId": "stack/shop/1", "StackName": "shop",
                "LogicalResourceId": "Db", "PhysicalResourceId": "green",
                "OperationId": longhaul_core::Digest::of(&["Db"]), "ReportedAt": "", "Reason": "Lost.",
            });
            judge("a", ending, None, Ok(serde_json::from_value(leftover).unwrap()))
        };
        let found = [after(Ending::Finished), after(Ending::CutShort)];
        assert!(found.iter().all(|it| it.detail.ends_with("a leftover of shop/Db: Lost.")));
        assert_eq!(found.map(|it| it.status), [Health::Error, Health::Note]);
    }

    #[test]
    fn a_run_is_over_an_hour_after_the_last_deployment_of_any_of_its_stacks() {
        let stack = |run: &str, backend: &str, deployed_at| {
            let tags = [("longhaul-verify", run), ("longhaul-verify-backend", backend)];
            let tags = tags.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
            Stack { name: stack_name(run, "job"), tags, deployed_at, ..Stack::default() }
        };
        let stacks = [
            stack("a", "prod", 0),
            stack("b", "prod", 3000),
            stack("b", "prod", 0),
            stack("c", "test", 0),
        ];
        assert_eq!(
            runs(&stacks, "prod", 4000),
            [("a".to_owned(), true), ("b".to_owned(), false)].into()
        );
    }
}
