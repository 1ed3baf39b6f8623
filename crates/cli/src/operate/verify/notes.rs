//! What AWS does where its documentation is silent. Such a note is an error only if Longhaul relies
//! on another answer.

use longhaul_core::Code;

use super::scenario::Judged;
use super::seen::Stage::{End, Start};
use super::seen::{Seen, Url, require, same};
use crate::operate::finding::{Finding, note, skipped, warning, wrong};

/// A chain of wait conditions is planned for handles that live about twelve hours.
const LEAST_HANDLE_LIFE: i64 = 11 * 3600 + 55 * 60;

/// The stack's events cannot tell, as they may show an update for which no request was sent.
pub fn reverse_update(seen: &Seen) -> Judged {
    let article = if seen.operation("Db", "Rollback").is_ok() { "an" } else { "no" };
    Ok(note(&format!("The rollback of a replacement sends {article} Update before its Delete")))
}

pub fn cancelled_update(seen: &Seen) -> Judged {
    let of_job = seen.events.iter().rev().filter(|event| event.logical_id == "Job");
    let began = of_job.clone().next().map_or(0, |event| event.at);
    let story: Vec<_> = of_job.map(|it| format!("{} at {} s", it.status, it.at - began)).collect();
    Ok(note(&format!(
        "An Update with a ServiceTimeout of {} s was cancelled, and its resource went through {}",
        seen.service_timeout,
        story.join(", ")
    )))
}

/// The `ResponseURL` and the handle of the first signal.
fn urls(seen: &Seen) -> Result<(&Url, &Url), Finding> {
    match seen.call("Signal4K", "Create", Start).map(|call| &call.urls[..]) {
        Ok([response, handle]) => Ok((response, handle)),
        _ => {
            Err(seen.ended("CREATE_COMPLETE").err().unwrap_or_else(|| wrong("no handle was seen")))
        }
    }
}

pub fn hosts(seen: &Seen) -> Judged {
    let (response, handle) = urls(seen)?;
    Ok(note(&format!("Responses go to {}, and signals to {}", response.host, handle.host)))
}

pub fn handle(seen: &Seen) -> Judged {
    let (_, Url { life, has_token, .. }) = urls(seen)?;
    let token = if *has_token { "a" } else { "no" };
    let Some(life) = life else {
        return Ok(note(&format!("A handle states no expiry, and has {token} session token")));
    };
    let detail = format!("A handle lives {life} s, and has {token} session token");
    require(*life >= LEAST_HANDLE_LIFE, &format!("{detail}. Longhaul relies on twelve hours"))?;
    Ok(note(&detail))
}

pub fn signals(seen: &Seen) -> Judged {
    let waits = seen.waits();
    let Some(largest) = waits.last() else {
        // Longhaul sends signals of up to 4 KiB, and often before their wait condition exists.
        seen.ended("CREATE_COMPLETE")?;
        return Err(wrong("a signal of 4 KiB that was sent early did not count"));
    };
    Ok(note(&format!(
        "A signal sent before its wait condition counts. Of 4, 16, 64 and 256 KiB, the largest that did was {} KiB",
        largest.logical_id.trim_matches(char::is_alphabetic)
    )))
}

pub fn no_echo(seen: &Seen) -> Judged {
    let verb = if seen.output("Secret") == "shown" { "does not mask" } else { "masks" };
    Ok(note(&format!("NoEcho in a response {verb} an attribute in Outputs")))
}

pub fn order(seen: &Seen) -> Judged {
    let is_kept =
        seen.call("Zebra", "Update", End)?.at < seen.call("Aardvark", "Update", Start)?.at;
    let chain = "the order of a DependsOn chain through a resource that it does not change";
    require(
        is_kept,
        &format!("An update does not keep {chain}. The transform's Limits rely on that"),
    )?;
    Ok(note(&format!("An update keeps {chain}")))
}

pub fn retry(seen: &Seen) -> Judged {
    if let Some(refusal) = &seen.refusal {
        return Ok(skipped(&format!(
            "CloudFormation refused a retry with rollback disabled: {refusal}"
        )));
    }
    seen.ended("UPDATE_COMPLETE")?;
    same("the output", seen.output("Endpoint"), "blue-large")?;
    Ok(note(&format!(
        "With rollback disabled, the retry of a failed update sent: {}",
        seen.requests().join(", ")
    )))
}

pub fn express(seen: &Seen) -> Judged {
    if let Some(refusal) = &seen.refusal {
        return Ok(skipped(&format!("CloudFormation refused express mode: {refusal}")));
    }
    if !seen.stack.is_express {
        return Ok(skipped("CloudFormation ignored the request for express mode"));
    }
    seen.ended("CREATE_COMPLETE")?;
    let end = seen.waited_for("Create")?;
    let went_on =
        seen.events.iter().any(|event| event.logical_id == "DbReady" && event.precedes(end));
    let verb = if went_on { "does not wait" } else { "waits" };
    Ok(note(&format!("Express mode {verb} for a wait condition")))
}

pub fn false_condition(seen: &Seen) -> Judged {
    let what = match &seen.refusal {
        Some(refusal) => format!("is refused: {refusal}"),
        None => format!("leaves the stack {}", seen.stack.status),
    };
    Ok(note(&format!("A DependsOn on a resource whose condition is false {what}")))
}

pub fn macro_parameters(seen: &Seen) -> Judged {
    let shown = |name| Some(seen.output(name)).filter(|it| !it.is_empty()).unwrap_or("nothing");
    Ok(note(&format!(
        "A macro is shown {} for a NoEcho parameter, and {} for an SSM parameter",
        shown("Hidden"),
        shown("Stored")
    )))
}

/// The stack is complete, so the macro in `tools.yaml` has run.
pub fn macro_rights(_: &Seen) -> Judged {
    Ok(note(
        "A macro's function needs no resource policy, so your rights or the service role's invoke it",
    ))
}

/// Whether IAM let the backend call the alias.
fn is_called(seen: &Seen) -> Result<bool, Finding> {
    let code = seen.operation("Db", "Create").ok().and_then(|create| create.reason_code);
    if code == Some(Code::HandlerMissingOrUntagged) {
        return Ok(false);
    }
    seen.ended("CREATE_COMPLETE").map(|()| true)
}

pub fn alias(seen: &Seen) -> Judged {
    Ok(match is_called(seen)? {
        true => note("The backend is allowed to call the alias of a function that has its tag"),
        false => warning(
            "The backend is not allowed to call the alias of a function that has its tag",
            "name the function itself, or give the alias a permission for the backend's PollRole",
        ),
    })
}

pub fn untagged_alias(seen: &Seen) -> Judged {
    Ok(match is_called(seen)? {
        false => {
            note("The backend is not allowed to call the alias of a function that lacks its tag")
        }
        true => warning(
            "The backend is allowed to call the alias of a function that lacks its tag",
            "see whether a policy has been added to the backend's PollRole",
        ),
    })
}

/// The emulator gives one answer to each question, and these are the others.
#[cfg(test)]
mod tests {
    use longhaul_core::view::{OperationView, Status};

    use super::super::seen::tests::call;
    use super::super::seen::{Call, WAIT_CONDITION};
    use super::*;
    use crate::operate::aws::Stack;
    use crate::operate::samples::{events, operation, stack};

    #[test]
    fn a_reverse_update_is_one_that_the_backend_got() {
        let after = |is_rollback| {
            let view = OperationView { is_rollback, ..operation("Db", Status::Succeeded) };
            reverse_update(&Seen { operations: vec![view], ..Seen::default() }).unwrap().detail
        };
        assert!(after(true).contains("sends an Update"));
        assert!(after(false).contains("sends no Update"));
    }

    #[test]
    fn a_handle_of_well_under_twelve_hours_is_an_error() {
        let with_life = |life| {
            let urls = vec![Url { host: "s3".into(), life: Some(life), has_token: true }; 2];
            let calls = vec![Call { urls, ..call(0.0, "Signal4K", "Create", Start) }];
            handle(&Seen { calls, ..Seen::default() })
        };
        assert_eq!(
            with_life(43_199).unwrap().detail,
            "A handle lives 43199 s, and has a session token"
        );
        assert!(with_life(21_600).is_err());
    }

    #[test]
    fn only_the_smallest_signal_must_count() {
        let after = |story: &[&str]| {
            let mut events = events(story);
            events.iter_mut().for_each(|event| event.resource_type = WAIT_CONDITION.into());
            signals(&Seen { stack: stack("ROLLBACK_COMPLETE"), events, ..Seen::default() })
        };
        let found = after(&["Wait4K CREATE_COMPLETE", "Wait16K CREATE_FAILED timed out"]);
        assert!(found.unwrap().detail.ends_with("was 4 KiB"));
        assert!(
            after(&["Wait4K CREATE_FAILED timed out"]).unwrap_err().detail.ends_with("timed out")
        );
    }

    #[test]
    fn an_update_out_of_order_is_an_error() {
        let calls =
            vec![call(1.0, "Aardvark", "Update", Start), call(15.0, "Zebra", "Update", End)];
        assert!(
            order(&Seen { calls, ..Seen::default() }).unwrap_err().detail.contains("does not keep")
        );
    }

    #[test]
    fn express_mode_may_pass_a_wait_condition_but_the_stack_must_wait() {
        let with_times = |ready_begins, stack_ends| {
            let mut events = events(&["DbReady CREATE_IN_PROGRESS", "shop CREATE_COMPLETE"]);
            (events[1].at, events[0].at) = (ready_begins, stack_ends);
            let calls = vec![call(0.0, "Db", "Create", Start), call(80.0, "Db", "Create", End)];
            let stack = Stack { is_express: true, ..stack("CREATE_COMPLETE") };
            express(&Seen { stack, events, calls, service_timeout: 60, ..Seen::default() })
        };
        assert!(with_times(81, 82).unwrap().detail.contains("waits"));
        assert!(with_times(56, 82).unwrap().detail.contains("does not wait"));
        assert!(with_times(56, 57).is_err());
    }
}
