//! Orders of events that are too rare to leave to seeded histories, told to the core directly.

mod always;
mod attributes;
mod budget;
mod codes;
mod failures;
mod jobs;
mod leftovers;
mod on_cancel;
mod ready;
mod results;
mod retries;
mod skipped_rollbacks;
mod stack_status;
mod story;
mod timeouts;

use longhaul_core::handler::{CallId, Refusal, Reply};
use longhaul_core::time::{minutes, seconds};
use longhaul_core::view::Milestone;
use longhaul_core::{Attempt, Secret, Task};
use serde_json::{Value, json};

use crate::story::*;

#[test]
fn a_cancelled_create_that_finished_is_deleted_soon_after_or_by_its_handle() {
    for (properties, delay) in [(plain("small"), 1), (with_handle(), 90)] {
        let mut story = created(&properties);
        story.wait_minutes(delay);
        story.delete(INVENTED, &properties);
        assert_eq!(story.returns(json!({})).unwrap()["PhysicalResourceId"], "A");
    }
}

#[test]
fn a_resource_that_may_have_been_retained_is_reported_and_not_deleted() {
    let mut story = created(&plain("small"));
    story.wait_minutes(10);
    story.delete(INVENTED, &plain("small"));
    assert_eq!(story.returns(json!({})), None);
    assert_eq!(story.left_behind, ["A"]);
}

#[test]
fn a_rolled_back_replacement_is_reported_only_if_its_delete_never_comes() {
    for (is_deleted, left_behind) in [(true, vec![]), (false, vec!["B"])] {
        let (small, large) = (plain("small"), plain("large"));
        let mut story = created(&small);
        story.update("A", &small, &large);
        story.names("B");
        story.update("A", &large, &small);
        if is_deleted {
            story.delete("B", &large);
            story.names("B");
        }
        story.update("A", &small, &plain("medium"));
        assert_eq!(story.left_behind, left_behind);
    }
}

#[test]
fn a_rolled_back_replacement_is_reported_even_if_the_next_update_comes_too_late() {
    let (small, large, medium) = (plain("small"), plain("large"), plain("medium"));
    let mut story = created(&small);
    story.update("A", &small, &large);
    story.names("B");
    story.update("A", &large, &small);
    story.update("A", &medium, &small);

    story.request_age = seconds(3);
    story.update("A", &small, &medium);

    assert!(story.last("Reason").contains("after a newer request"));
    assert_eq!(story.left_behind, ["B"]);
}

#[test]
fn a_replacement_whose_answer_may_have_arrived_is_reported_and_not_deleted() {
    let (small, large) = (plain("small"), plain("large"));
    let mut story = created(&small);
    story.update("A", &small, &large);
    story.is_crashing = true;
    story.names("B");
    story.is_crashing = false;

    story.update("A", &large, &small);
    story.wait_minutes(1);

    assert_eq!(story.returns(json!({})), None);
    story.update("A", &small, &plain("medium"));
    assert_eq!(story.left_behind, ["B"]);
}

#[test]
fn a_delete_that_times_out_in_its_first_call_does_not_claim_that_the_resource_exists() {
    let mut story = created(&plain("small"));
    story.delete("A", &plain("small"));
    story.reply(Reply::Refused(Refusal::Busy("TooManyRequestsException".into())));
    story.wait_minutes(19);
    story.resource.begin_call(&CallId(String::new()), story.now).unwrap();

    story.wait_minutes(3);

    assert!(story.last("Reason").contains("A may still exist."), "{}", story.last("Reason"));
}

#[test]
fn a_callback_is_waited_for_after_its_functions_replies_were_all_lost() {
    let classic = sized("small", json!({"Callback": "classic"}));
    let handle = "http://127.0.0.1/handle";
    let waited = sized(
        "small",
        json!({"Callback": "classic", "WaitHandle": handle, "Timeouts": {"Create": "3h"}}),
    );
    let mut story = Story::new();
    story.create(&waited);
    for _ in 0..4 {
        story.reply(Reply::Lost).expect("the function is called");
        story.wait_minutes(16);
        story.reply(Reply::Pending).expect("the mailbox is read");
        story.wait_minutes(1);
    }
    assert!(story.signals[0]["Reason"].as_str().unwrap().contains("its reply was lost"));

    let id = story.last("PhysicalResourceId").to_owned();
    story.delete(&id, &classic);
    story.wait_minutes(2);

    assert_eq!(story.reply(Reply::Pending), Some(Value::Null), "only the mailbox is read");
}

#[test]
fn a_delete_whose_every_call_was_lost_is_reported() {
    let mut story = created(&plain("small"));
    story.delete("A", &plain("small"));

    for _ in 0..20 {
        story.reply(Reply::Lost);
        story.wait_minutes(3);
    }

    assert!(story.last("Reason").contains("A may still exist."), "{}", story.last("Reason"));
    assert_eq!(story.left_behind, ["A"]);
}

#[test]
fn a_delete_that_times_out_before_it_reaches_a_handler_is_reported() {
    let mut story = created(&plain("small"));
    story.delete("A", &plain("small"));
    story.reply(Reply::Refused(Refusal::Busy("TooManyRequestsException".into())));

    story.wait_minutes(22);

    assert!(story.last("Reason").ends_with("A still exists."), "{}", story.last("Reason"));
    assert_eq!(story.left_behind, ["A"]);
}

#[test]
fn a_delete_is_not_handed_to_a_relay_that_has_gone() {
    let relay = json!({"Longhaul": {"Relay": {"Of": "Db", "Index": 1}}});
    let settings = json!({
        "OnEvent": "on-event",
        "IsComplete": "is-complete",
        "Timeouts": {"Delete": "100m"},
        "Expanded": {"Relays": 1},
    });
    let database = sized("small", settings);
    for (is_back, status) in [(false, "FAILED"), (true, "SUCCESS")] {
        let mut story = created(&database);
        story.returns(json!({"IsComplete": true}));
        story.delete("relay", &relay);
        if is_back {
            story.create(&relay);
        }

        story.delete("A", &database);
        story.returns(json!({}));
        story.wait_minutes(56);

        assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), (status, "A"));
    }
}

#[test]
fn the_delete_of_a_replacement_that_was_retried_in_vain_is_not_handed_to_a_relay() {
    let settings = json!({
        "OnEvent": "on-event",
        "IsComplete": "is-complete",
        "Timeouts": {"Delete": "100m"},
        "Expanded": {"Relays": 1},
    });
    let [small, large, huge] = ["small", "large", "huge"].map(|it| sized(it, settings.clone()));
    let mut story = created(&small);
    story.returns(json!({"IsComplete": true}));
    story.update("A", &small, &large);
    story.names("B");
    story.raises("ValueError");
    story.update("B", &large, &huge);
    story.raises("ValueError");

    story.delete("B", &huge);
    story.returns(json!({}));
    story.wait_minutes(56);

    assert!(story.last("Reason").contains("still running"), "{:?}", story.responses.last());
}

#[test]
fn a_delete_that_is_halted_before_it_reaches_a_handler_is_reported() {
    let mut story = created(&plain("small"));
    story.delete("A", &plain("small"));

    story.resource.halt("Its execution was stopped.", story.now);
    story.wait_minutes(0);

    assert_eq!(story.left_behind, ["A"]);
}

#[test]
fn a_delete_that_could_not_start_or_names_no_handler_is_reported() {
    for (is_start_failing, properties) in
        [(true, plain("small")), (false, sized("small", json!({})))]
    {
        let mut story = created(&plain("small"));
        story.is_start_failing = is_start_failing;

        story.delete("A", &properties);

        assert!(story.last("Reason").ends_with("A still exists."), "{}", story.last("Reason"));
        assert_eq!(story.left_behind, ["A"]);
    }
}

#[test]
fn a_callback_is_waited_for_though_its_function_was_about_to_be_called_again() {
    let classic = sized("small", json!({"Callback": "classic"}));
    let mut story = Story::new();
    story.create(&classic);
    story.reply(Reply::Lost);
    story.wait_minutes(16);
    story.reply(Reply::Pending).expect("the mailbox is read");

    story.delete(INVENTED, &classic);

    assert_eq!(
        story.returns(json!({"Status": "SUCCESS", "PhysicalResourceId": "A"})),
        Some(Value::Null)
    );
    assert_eq!(story.returns(Value::Null).unwrap()["PhysicalResourceId"], "A");
}

#[test]
fn the_rollback_of_a_later_update_does_not_go_back_to_an_original_that_is_still_there() {
    let (small, large) = (plain("small"), plain("large"));
    let wrong = sized("huge", json!({"OnEvent": "on-event", "Timeouts": {"Update": "soon"}}));
    // The original was retained, or its cleanup failed. The later Update was refused, or is late.
    for (is_retained, has_arrived) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut story = created(&small);
        story.update("A", &small, &large);
        story.names("B");
        if !is_retained {
            story.delete("A", &small);
            story.raises("InUse");
        }
        if has_arrived {
            story.update("B", &large, &wrong);
            assert_eq!(story.last("Status"), "FAILED");
        }

        story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
        story.update("B", &wrong, &large);

        let case = format!("retained: {is_retained}, arrived: {has_arrived}");
        assert_eq!(story.returns(json!({})), None, "{case}");
        let answer = (story.last("Status"), story.last("PhysicalResourceId"));
        assert_eq!(answer, ("SUCCESS", "B"), "{case}");
    }
}

#[test]
fn a_repeated_signal_outlives_a_run_of_faults() {
    let mut story = created(&with_handle());
    story.is_crashing = true;
    story.wait_minutes(2);
    story.now = story.now + minutes(10);
    let [repeat] = &story.resource.take_effects(|_| true, story.now)[..] else { panic!() };

    let is_given_up = story.resource.finish_effect(repeat, Attempt::TryAgain, story.now);

    assert!(!is_given_up);
}

#[test]
fn an_operations_end_is_archived_though_crashes_have_used_up_its_time() {
    let mut story = Story::new();
    story.create(&plain("small"));
    story.is_crashing = true;
    story.names("A");
    story.now = story.now + minutes(15);

    let is_the_end =
        |task: &Task| matches!(task, Task::Announce { milestone: Milestone::Succeeded, .. });
    let mut attempts = 0;
    while let [end] = &story.resource.take_effects(is_the_end, story.now)[..] {
        attempts += 1;
        story.resource.finish_effect(end, Attempt::TryAgain, story.now);
        story.now = story.now + minutes(1);
    }

    assert_eq!(attempts, 5);
}

#[test]
fn a_failed_callback_that_names_a_replacement_too_late_says_which() {
    let classic = |size, handle| {
        sized(size, json!({"Callback": "fn", "WaitHandle": handle, "Timeouts": {"Update": "2h"}}))
    };
    let (small, large) =
        (classic("small", "http://127.0.0.1/one"), classic("large", "http://127.0.0.1/two"));
    let mut story = Story::new();
    story.update("A", &small, &large);
    story.returns(Value::Null);
    story.wait_minutes(56);

    story.returns(json!({"Status": "FAILED", "Reason": "full", "PhysicalResourceId": "B"}));

    let reason = story.signals.last().unwrap()["Reason"].as_str().unwrap();
    assert!(reason.contains("FAILED: full") && reason.contains("physical ID B"), "{reason}");
}

#[test]
fn a_signal_is_repeated_if_a_crash_held_up_the_answer_before_it() {
    for answer_is_still_owed in [true, false] {
        let mut story = Story::new();
        let settings = json!({
            "OnEvent": "on-event",
            "IsComplete": "is-complete",
            "WaitHandle": "http://127.0.0.1/handle",
            "Timeouts": {"Create": "2h"},
        });
        story.create(&sized("small", settings));
        story.names("A");
        story.is_crashing = true;
        story.wait_minutes(56);
        story.is_crashing = answer_is_still_owed;
        story.wait_minutes(3);
        story.is_crashing = false;

        story.returns(json!({"IsComplete": true}));
        (0..4).for_each(|_| story.wait_minutes(1));

        assert_eq!(story.signals.len(), 2, "{answer_is_still_owed}");
    }
}

#[test]
fn a_cancelled_update_that_names_a_retained_resource_does_not_delete_it() {
    let (small, large) = (plain("small"), plain("large"));
    let mut story = created(&small);
    story.update("A", &small, &large);
    story.names("B");
    story.update("B", &large, &polled("small"));
    story.names("A");
    story.update("B", &polled("small"), &large);
    assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("SUCCESS", "B"));
    assert_eq!(story.returns(json!({})), None);
}

#[test]
fn a_rollback_that_failed_is_run_again_and_not_skipped() {
    let (small, large) = (plain("small"), plain("large"));
    let mut story = created(&small);
    story.update("A", &small, &large);
    story.names("B");
    story.update("B", &large, &small);
    story.raises("Oops");
    story.update("B", &large, &small);
    assert_eq!(story.returns(json!({})).unwrap()["Longhaul"]["Previous"]["RequestType"], "Update");
}

#[test]
fn going_back_after_a_replacements_cleanup_is_no_rollback() {
    let (small, large) = (plain("small"), plain("large"));
    let mut story = created(&small);
    story.update("A", &small, &large);
    story.names("B");
    story.delete("A", &small);
    story.names("A");
    story.update("B", &large, &small);
    assert_eq!(story.returns(json!({})).unwrap()["Longhaul"]["IsRollback"], false);
}

fn still_creating() -> Story {
    let mut story = created(&polled("small"));
    story.wait_minutes(55);
    assert!(story.last("Reason").contains("still running"));
    story.wait_minutes(3);
    story
}

#[test]
fn a_running_create_that_is_retried_as_an_update_is_attached_to() {
    let mut story = still_creating();
    story.update("A", &polled("small"), &polled("small"));
    assert_eq!(story.returns(json!({"IsComplete": true})).unwrap()["RequestType"], "Create");
    assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("SUCCESS", "A"));
}

#[test]
fn a_retried_create_that_is_cancelled_is_deleted() {
    let mut story = still_creating();
    story.create(&polled("small"));
    story.delete(INVENTED, &polled("small"));
    let call = story.returns(json!({})).unwrap();
    assert_eq!(
        (&call["RequestType"], &call["PhysicalResourceId"]),
        (&json!("Delete"), &json!("A"))
    );
}

#[test]
fn a_delete_may_name_a_resource_whose_create_never_did() {
    let mut story = Story::new();
    story.create(&plain("small"));
    story.raises("Sandbox.Timedout");
    let id = story.last("PhysicalResourceId").to_owned();
    story.delete(&id, &plain("small"));
    story.names("named-from-its-properties");
    assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("SUCCESS", &*id));
}

#[test]
fn a_failed_callback_with_a_log_stream_for_an_id_is_rolled_back() {
    let classic = |size| sized(size, json!({"Callback": "classic"}));
    let mut story = Story::new();
    story.create(&classic("small"));
    story.returns(Value::Null);
    story.returns(json!({"Status": "SUCCESS", "PhysicalResourceId": "A"}));
    story.update("A", &classic("small"), &classic("large"));
    story.returns(Value::Null);
    story.returns(
        json!({"Status": "FAILED", "Reason": "half done", "PhysicalResourceId": "2027/01/02/log"}),
    );
    assert!(story.last("Reason").ends_with("reported FAILED: half done"));
    story.update("A", &classic("large"), &classic("small"));
    assert_eq!(story.returns(Value::Null).unwrap()["PhysicalResourceId"], "A");
}

fn machine_started() -> Story {
    let mut story = Story::new();
    story.create(&sized("hunter2", json!({"StateMachine": "arn:aws:states:::stateMachine:job"})));
    story.reply(Reply::Pending).unwrap();
    story
}

#[test]
fn an_execution_that_does_not_show_at_once_is_looked_for_again() {
    let mut story = machine_started();
    story.reply(Reply::Refused(Refusal::Missing));
    story.wait_minutes(1);
    story.names("A");
    assert_eq!(story.last("Status"), "SUCCESS");
}

#[test]
fn a_cause_that_quotes_the_machines_input_is_cut_before_it() {
    let mut story = machine_started();
    let cause = r#"The JSONPath '$.Sise' could not be found in the input '{"Size":"hunter2"}'"#;
    story.reply(Reply::MachineFailed {
        status: "FAILED".into(),
        error: Some("States.Runtime".into()),
        cause: Secret::new(Some(cause.into())),
    });
    let reason = story.last("Reason");
    assert!(
        reason.contains("States.Runtime: The JSONPath '$.Sise'") && !reason.contains("hunter2"),
        "{reason}"
    );
}

#[test]
fn a_signal_that_may_precede_its_wait_condition_is_repeated_once() {
    let mut story = created(&with_handle());
    assert!(story.resource.is_idle() && story.resource.due_at().is_some());
    story.wait_minutes(2);
    story.wait_minutes(60);
    assert!(matches!(&story.signals[..], [first, again] if first == again));
    assert_eq!(story.resource.due_at(), None);
}

#[test]
fn a_slot_that_cuts_a_look_at_the_queue_short_leaves_someone_to_admit_the_rest() {
    let mut story = Story::new();
    let throttle = json!({"Group": "api", "Concurrency": 3});
    story.create(&sized("small", json!({"OnEvent": "on-event", "Throttle": throttle})));
    let look = story.resource.begin_call(&CallId(String::new()), story.now).unwrap();

    story.resource.grant_slot(&look.operation, story.now);

    let effects = story.resource.take_effects(|_| true, story.now);
    let tasks: Vec<_> = effects.into_iter().map(|effect| effect.task).collect();
    assert_eq!(tasks, [Task::AdmitWaiters { group: "api".into() }]);
}
