//! The timeout of an Update that states none.

use longhaul_core::handler::CallId;
use longhaul_core::time::minutes;
use serde_json::{Value, json};

use crate::story::*;

/// An Update that polls, after a Create that used the only handle.
fn updating(timeouts: Value) -> Story {
    let settings = json!({
        "OnEvent": "on-event",
        "IsComplete": "is-complete",
        "Timeouts": timeouts,
        "WaitHandle": "http://127.0.0.1/handle",
    });
    let [small, large] = ["small", "large"].map(|size| sized(size, settings.clone()));
    let mut story = created(&small);
    story.returns(json!({"IsComplete": true})).unwrap();
    story.update("A", &small, &large);
    story.returns(json!({}));
    story
}

#[test]
fn an_unset_update_takes_creates_timeout_and_is_not_refused_for_it() {
    let mut story = updating(json!({"Create": "8h"}));
    story.wait_minutes(45);
    assert_eq!(story.responses.len(), 1, "{:?}", story.responses);

    story.returns(json!({"IsComplete": true})).unwrap();
    assert_eq!((story.responses.len(), story.last("Status")), (2, "SUCCESS"));
}

#[test]
fn an_update_that_states_its_timeout_keeps_it_and_is_refused_for_it() {
    let mut story = updating(json!({"Create": "8h", "Update": "20m"}));
    story.wait_minutes(45);
    assert_eq!((story.responses.len(), story.last("Status")), (2, "FAILED"));

    let story = updating(json!({"Create": "8h", "Update": "8h"}));
    assert!(story.last("Reason").contains("Timeouts.Update: 8h exceeds ServiceTimeout"));
}

#[test]
fn an_update_that_turns_out_to_be_a_create_keeps_the_deadline_that_it_was_extended_to() {
    let settings = json!({"OnEvent": "on-event", "Timeouts": {"Create": "2m", "Update": "20m"}});
    let [small, large] = ["small", "large"].map(|size| sized(size, settings.clone()));
    let mut story = Story::new();
    story.create(&small);
    // This call outlasts the Create and its retry, so the Update has to wait for it.
    story.resource.begin_call(&CallId(String::new()), story.now).unwrap();
    story.wait_minutes(3);
    story.create(&small);
    story.wait_minutes(3);
    let id = story.last("PhysicalResourceId").to_owned();
    story.update(&id, &small, &large);
    let (operation, deadline) = (view(&story).operation_id, story.now + minutes(30));
    let extended = story.resource.extend(&operation, deadline, story.now).unwrap();

    story.wait_minutes(15);

    let event = story.returns(json!({})).expect("a call is due");
    assert_eq!(event["RequestType"], "Create");
    assert_eq!(event["Longhaul"]["Deadline"], extended.deadline);
}
