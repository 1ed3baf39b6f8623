//! What a user relies on. Each judges a step that has ended in the status that it should.

use aws_sdk_sfn::types::ExecutionStatus::{Aborted, Succeeded};
use longhaul_core::Code;

use super::scenario::Judged;
use super::seen::Stage::{End, Start};
use super::seen::{Seen, require, same};
use crate::operate::finding::{error, ok, skipped, wrong};
use crate::operate::render::{allowance, epoch_seconds};

/// What the `Rate` in `throttle.yaml` leaves between calls.
const SECONDS_A_CALL: f64 = 5.0;

pub fn macro_runs(seen: &Seen) -> Judged {
    same("wait conditions", seen.waits().len(), 1)?;
    Ok(ok("CloudFormation runs the macro, which adds a wait condition"))
}

pub fn tools(_: &Seen) -> Judged {
    Ok(ok("A handler is deployed, with its role and its table"))
}

pub fn create(seen: &Seen) -> Judged {
    seen.waited_for("Create")?;
    same("requests", seen.requests(), ["Create"])?;
    same("outputs", [seen.output("Id"), seen.output("Endpoint")], ["blue", "blue-small"])?;
    Ok(ok("A Create outlasts ServiceTimeout, and its late attribute reaches an output"))
}

pub fn update(seen: &Seen) -> Judged {
    seen.waited_for("Update")?;
    same("requests", seen.requests(), ["Update of blue from small to large"])?;
    same("the output", seen.output("Endpoint"), "blue-large")?;
    Ok(ok("A long Update gets the old properties, and its attribute reaches an output"))
}

pub fn rollback(seen: &Seen) -> Judged {
    let expected = ["Update of blue from large to broken", "Rollback of blue from broken to large"];
    same("requests", seen.requests(), expected)?;
    seen.call("Db", "Rollback", End)?;
    same("the output", seen.output("Endpoint"), "blue-large")?;
    Ok(ok("An Update that fails is rolled back, and the handler is told that it is a rollback"))
}

pub fn replacement(seen: &Seen) -> Judged {
    let made = seen.waited_for("Update")?;
    same("requests", seen.requests(), ["Update of blue from small to small", "Delete of blue"])?;
    let deleted = seen.call("Db", "Delete", Start)?;
    require(made.at < deleted.at, "the old resource was deleted before the new one was ready")?;
    same("outputs", [seen.output("Id"), seen.output("Endpoint")], ["green", "green-small"])?;
    Ok(ok("A long replacement deletes the old resource, once the new one is ready"))
}

pub fn undone_replacement(seen: &Seen) -> Judged {
    same("requests", seen.requests(), ["Update of green from small to small", "Delete of red"])?;
    same("the output", seen.output("Id"), "green")?;
    Ok(ok("The rollback of a replacement deletes the new resource, and keeps the old one"))
}

pub fn delete(seen: &Seen) -> Judged {
    seen.waited_for("Delete")?;
    same("requests", seen.requests(), ["Delete of blue"])?;
    Ok(ok("A Delete outlasts ServiceTimeout, and relays hold the stack until it ends"))
}

pub fn chain(seen: &Seen) -> Judged {
    let end = seen.waited_for("Create")?;
    let waits = seen.waits();
    same("wait conditions", waits.len(), 2)?;
    require(!waits[1].precedes(end), "the last wait condition passed before the work had ended")?;
    let hours = allowance(seen.operation("Db", "Create")?) as f64 / 3600.0;
    same("hours until the deadline", hours.round(), 13.0)?;
    same("the output", seen.output("Endpoint"), "blue-small")?;
    Ok(ok("A timeout of 13 hours is granted, and the result passes through two wait conditions"))
}

pub fn hold(seen: &Seen) -> Judged {
    seen.waited_for("Rollback")?;
    Ok(ok("A rollback outlasts ServiceTimeout, and `Rollback: hold` keeps the stack until it ends"))
}

pub fn job(seen: &Seen) -> Judged {
    same("executions", &seen.runs, &[(seen.output("Run").to_owned(), Succeeded)])?;
    Ok(ok("A job runs once, with the role that `Allow` wrote"))
}

pub fn cancel(seen: &Seen) -> Judged {
    let statuses: Vec<_> = seen.runs.iter().map(|(_, status)| status.clone()).collect();
    same("executions", statuses, [Succeeded, Aborted])?;
    let timed_out = seen.operation("Job", "Update")?.reason_code == Some(Code::TimedOut);
    require(!timed_out, "the run was stopped by its timeout, and not by the cancel")?;
    same("the output", seen.output("Run"), &seen.runs[0].0)?;
    Ok(ok("A cancelled update stops its job, and the rollback starts no other"))
}

/// With no event, the only poll is the last one, at the deadline.
pub fn end_event(seen: &Seen) -> Judged {
    let create = seen.operation("Job", "Create")?;
    if create.elapsed_seconds >= allowance(create) * 9 / 10 {
        let fix =
            "see that the backend's EventBridge rules are enabled, and may invoke its functions";
        return Err(error("the job's end was noticed only at its deadline", fix));
    }
    Ok(ok("An end event brings a poll forward"))
}

pub fn slots(seen: &Seen) -> Judged {
    let freed = seen.call("Running", "Create", End)?;
    let asked = epoch_seconds(&seen.operation("Next", "Create")?.started_at);
    if asked.is_none_or(|asked| asked as f64 + 1.0 >= freed.at) {
        return Ok(skipped("CloudFormation did not ask for both resources at once"));
    }
    let waited = freed.at < seen.call("Next", "Create", Start)?.at;
    require(waited, "two operations ran at once, in a group that has one slot")?;
    Ok(ok("An operation waits for a slot in its throttle group"))
}

/// It counts from the first request, because a late call would seem too close to the next.
pub fn rate(seen: &Seen) -> Judged {
    seen.call("Running", "Create", End)?;
    let asked = epoch_seconds(&seen.operation("Running", "Create")?.started_at).unwrap_or_default();
    for (earlier, call) in seen.calls.iter().enumerate() {
        let seconds = call.at - asked as f64;
        if earlier as f64 > seconds / SECONDS_A_CALL + 1.0 {
            return Err(wrong(&format!(
                "{} calls in {seconds:.0} s are over the group's rate",
                earlier + 1
            )));
        }
    }
    Ok(ok("Calls keep to their throttle group's rate"))
}

pub fn handler(seen: &Seen) -> Judged {
    same("requests", seen.requests(), ["Delete of blue"])?;
    Ok(ok("A handler that outlives its last resource gets the Delete, though its tag is gone"))
}

#[cfg(test)]
mod tests {
    use longhaul_core::view::Status;

    use super::*;
    use crate::operate::samples::operation;

    #[test]
    fn a_rate_is_not_kept_by_making_no_call() {
        let operations = vec![operation("Running", Status::Succeeded)];
        let found = rate(&Seen { operations, ..Seen::default() }).unwrap_err();
        assert_eq!(found.detail, "the handler never finished the Create of Running");
    }
}
