//! The stack is asked for its status where the record cannot tell what a request is.

use serde_json::{Value, json};

use crate::story::*;

#[test]
fn going_back_is_a_rollback_only_if_the_stack_does_not_say_otherwise() {
    for (status, is_rollback) in
        [("UPDATE_IN_PROGRESS", false), ("UPDATE_ROLLBACK_IN_PROGRESS", true), ("", true)]
    {
        let mut story = created(&plain("small"));
        story.update("A", &plain("small"), &plain("large"));
        story.names("A");
        story.stack_status = status;

        story.update("A", &plain("large"), &plain("small"));

        let event = story.returns(json!({})).unwrap();
        assert_eq!(event["Longhaul"]["IsRollback"], is_rollback, "{status}");
        assert_eq!(story.status_reads, 1);
    }
}

#[test]
fn an_ordinary_life_does_not_ask() {
    let mut story = created(&plain("small"));
    story.update("A", &plain("small"), &plain("large"));
    story.names("A");
    story.delete("A", &plain("large"));
    story.names("A");

    assert_eq!((story.responses.len(), story.status_reads), (3, 0));
}

fn with_relays(size: &str) -> Value {
    let mut properties = polled(size);
    properties["Longhaul"]["Timeouts"]["Delete"] = "3h".into();
    properties["Longhaul"]["Expanded"] = json!({"Relays": "3"});
    properties
}

#[test]
fn a_long_delete_is_not_left_to_relays_if_the_stack_may_be_going_back_to_the_original() {
    for (status, expected) in [("DELETE_IN_PROGRESS", "SUCCESS"), ("AccessDenied", "FAILED")] {
        let [small, large, huge] = ["small", "large", "huge"].map(with_relays);
        let mut story = created(&small);
        story.returns(json!({"IsComplete": true}));
        for (id, from, to) in [("A", &small, &large), ("B", &large, &huge)] {
            story.update(id, from, to);
            story.names("B");
            story.returns(json!({"IsComplete": true}));
        }
        story.stack_status = status;
        story.delete("B", &huge);

        story.wait_minutes(56);

        assert_eq!((story.responses.len(), story.last("Status")), (4, expected));
        if expected == "FAILED" {
            story.stack_status = "DELETE_IN_PROGRESS";
            story.delete("B", &huge);
            story.wait_minutes(56);
            assert_eq!((story.responses.len(), story.last("Status")), (5, "SUCCESS"));
        }
    }
}

#[test]
fn a_long_delete_is_left_to_relays_only_if_no_other_delete_can_stop_the_stack() {
    for (deletes_both, expected) in [(false, "SUCCESS"), (true, "FAILED")] {
        let (small, large) = (with_relays("small"), with_relays("large"));
        let mut story = created(&small);
        story.returns(json!({"IsComplete": true}));
        story.update("A", &small, &large);
        story.names("B");
        story.returns(json!({"IsComplete": true}));
        story.stack_status = "DELETE_IN_PROGRESS";
        story.delete("B", &large);
        if deletes_both {
            story.delete("A", &small);
        }

        story.wait_minutes(56);

        let answer = story.responses.iter().rfind(|it| it["PhysicalResourceId"] == "B").unwrap();
        assert_eq!(
            (&answer["RequestId"], &answer["Status"]),
            (&json!("request-3"), &json!(expected))
        );
    }
}
