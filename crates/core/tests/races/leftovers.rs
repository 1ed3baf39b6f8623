//! What people are told of replacements, and of resources that may be left behind.

use longhaul_core::leftover::LeftoverChange::{Add, Remove};
use longhaul_core::time::seconds;
use longhaul_core::{Resource, Secret};
use serde_json::json;

use crate::story::*;

/// Its Update has replaced A by B.
fn replaced(small: &serde_json::Value) -> Story {
    let mut story = created(&plain("small"));
    story.update("A", small, &plain("large"));
    story.names("B");
    // This would withdraw an earlier report that B was named too late.
    assert!(matches!(story.leftovers.pop(), Some(Remove(_))));
    story
}

fn summary(story: &Story) -> Option<&str> {
    story.announced.last()?.replacement.as_ref().map(|it| it.summary.as_str())
}

/// The summary in the Update's view, once the archive has heard of every Delete.
fn summary_of_update(story: &Story) -> String {
    let id = story.announced.last().unwrap().outdated_update().unwrap();
    let mut update = story.announced.iter().rfind(|it| it.operation_id == *id).unwrap().clone();
    for later in story.announced.iter().filter(|it| it.outdated_update() == Some(id)) {
        update.learn_from(later);
    }
    update.replacement.unwrap().summary
}

#[test]
fn a_failed_cleanup_is_one_leftover_until_a_try_succeeds() {
    let mut story = replaced(&plain("small"));
    assert_eq!(summary(&story), Some("replaced A by B; A has not been deleted"));
    for _ in 0..2 {
        story.delete("A", &plain("small"));
        story.raises("RuntimeError");
    }
    let failed = "replaced A by B; A has not been deleted, as its Delete failed";
    assert_eq!(summary_of_update(&story), failed);

    story.delete("A", &plain("small"));
    story.names("A");
    assert_eq!(summary_of_update(&story), "replaced A by B; A has been deleted");
    let [Add(first), Add(second), Remove(id)] = &story.leftovers[..] else {
        panic!("{:?}", story.leftovers)
    };
    assert_eq!([&first.leftover_id, &second.leftover_id], [id, id]);
    assert_eq!(first.physical_resource_id.as_str(), "A");
}

#[test]
fn after_a_rollback_it_is_the_new_resource_that_is_said_to_be_deleted() {
    let mut story = replaced(&plain("small"));
    story.update("A", &plain("large"), &plain("small"));
    story.delete("B", &plain("large"));
    story.names("B");
    assert_eq!(summary_of_update(&story), "replaced A by B; A has not been deleted, but B has");
    assert_eq!(story.leftovers, []);
}

#[test]
fn a_delete_that_called_no_handler_is_not_said_to_have_deleted() {
    let mut story = replaced(&plain("small"));
    story.delete("A", &sized("small", json!({"OnEvent": "on-event", "Adopt": {"Id": "A"}})));
    let skipped = "replaced A by B; A was left as it is: its Delete called no handler";
    assert_eq!(summary_of_update(&story), skipped);
}

#[test]
fn the_last_delete_of_a_replacement_is_no_part_of_that_replacement() {
    let mut story = replaced(&plain("small"));
    for (id, size) in [("A", "small"), ("B", "large")] {
        story.delete(id, &plain(size));
        story.names(id);
    }
    assert_eq!(summary(&story), None);
}

#[test]
fn a_report_keeps_its_reason_through_a_crash() {
    let mut story = created(&plain("small"));
    story.wait_minutes(10);
    story.is_crashing = true;
    story.delete(INVENTED, &plain("small"));
    story.resource = Resource::from_json(&story.resource.to_json()).unwrap();
    story.is_crashing = false;
    story.wait_minutes(1);
    let Some(Add(again)) = story.leftovers.get(1) else { panic!("{:?}", story.leftovers) };
    assert!(again.reason.ends_with("may mean this cancelled Create."), "{}", again.reason);
}

fn long(size: &str, mut settings: serde_json::Value) -> serde_json::Value {
    settings["Timeouts"] = json!({"Create": "2h", "Update": "2h"});
    settings["WaitHandle"] = format!("http://127.0.0.1/{size}").into();
    sized(size, settings)
}

fn functions() -> serde_json::Value {
    json!({"OnEvent": "f", "IsComplete": "g"})
}

/// Its Update has been answered with the old ID, and its handlers go on.
fn answered_early(settings: serde_json::Value, first_result: serde_json::Value) -> Story {
    let mut story = Story::new();
    story.update("A", &long("small", settings.clone()), &long("large", settings));
    story.returns(first_result);
    story.wait_minutes(56);
    assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("SUCCESS", "A"));
    story
}

#[test]
fn a_replacement_that_is_named_too_late_is_a_leftover_until_an_update_names_it_in_time() {
    let mut story = answered_early(functions(), json!({}));

    story.returns(json!({"IsComplete": true, "PhysicalResourceId": "B"}));

    assert_eq!(story.left_behind, ["B"]);
    let [Add(leftover)] = &story.leftovers.clone()[..] else { panic!("{:?}", story.leftovers) };
    assert!(leftover.reason.contains("had been given another ID"), "{}", leftover.reason);

    story.update("A", &long("small", functions()), &plain("huge"));
    story.names("B");

    assert_eq!(story.leftovers[1..], [Remove(leftover.leftover_id.clone())]);
}

#[test]
fn the_late_id_of_a_callback_is_a_leftover_unless_it_came_with_a_failure() {
    for (status, reported) in [("SUCCESS", &["B"][..]), ("FAILED", &[])] {
        let mut story = answered_early(json!({"Callback": "f"}), json!(null));

        story.returns(json!({"Status": status, "PhysicalResourceId": "B"}));

        assert_eq!(story.signals[0]["Status"], "FAILURE");
        assert_eq!(story.left_behind, reported);
    }
}

#[test]
fn a_late_id_that_the_stack_knows_is_no_leftover() {
    let mut story = replaced(&plain("small"));
    story.update("B", &long("large", functions()), &long("huge", functions()));
    story.returns(json!({}));
    story.wait_minutes(56);

    story.returns(json!({"IsComplete": true, "PhysicalResourceId": "A"}));

    assert!(story.signals[0]["Reason"].as_str().unwrap().contains("new physical ID A after"));
    assert_eq!(story.left_behind, [""; 0]);
}

#[test]
fn a_late_id_after_an_unnamed_create_is_reported_as_perhaps_in_use() {
    let mut story = Story::new();
    story.create(&long("small", functions()));
    story.returns(json!({}));
    story.raises("RuntimeError");
    let id = story.last("PhysicalResourceId").to_owned();
    story.update(&id, &long("small", functions()), &long("large", functions()));
    story.returns(json!({}));
    story.wait_minutes(56);

    story.returns(json!({"IsComplete": true, "PhysicalResourceId": "A"}));

    let Some(Add(leftover)) = story.leftovers.last() else { panic!("{:?}", story.leftovers) };
    assert_eq!(leftover.physical_resource_id.as_str(), "A");
    assert!(leftover.reason.ends_with("The stack may be using it."), "{}", leftover.reason);
}

#[test]
fn a_rollback_that_the_originals_delete_overtakes_still_shows_that_the_replacement_is_left() {
    let (small, large) = (plain("small"), plain("large"));
    // The same request, signed before the replacement was asked for, undoes something else.
    for (age, reported) in [(7, vec!["B"]), (15, vec![])] {
        let mut story = replaced(&small);
        story.now = story.now + seconds(10);
        story.stack_status = "DELETE_IN_PROGRESS";
        story.delete("A", &small);
        story.returns(json!({}));

        story.request_age = seconds(age);
        story.update("A", &large, &small);

        assert!(story.last("Reason").contains("arrived after a newer request"));
        assert_eq!(story.left_behind, reported);
    }
}

#[test]
fn a_late_rollback_does_not_report_a_replacement_that_was_stored_with_no_signature() {
    let mut story = replaced(&plain("small"));
    let mut record: serde_json::Value =
        serde_json::from_str(story.resource.to_json().expose()).unwrap();
    record["physicals"]["entries"]["2"]["issued_at"].take().as_i64().unwrap();
    story.resource = Resource::from_json(&Secret::new(record.to_string())).unwrap();

    story.request_age = seconds(3);
    story.update("A", &plain("large"), &plain("small"));

    assert!(story.last("Reason").contains("arrived after a newer request"));
    assert_eq!(story.left_behind, [""; 0]);
}

#[test]
fn a_late_rollback_does_not_report_a_replacement_that_a_newer_update_has_joined() {
    let (small, large) = (polled("small"), polled("large"));
    let mut story = created(&small);
    story.returns(json!({"IsComplete": true}));
    story.update("A", &small, &large);
    story.names("B");
    // The rollback is held up, and the stack goes on with the resource skipped.
    let signed_at = story.now + seconds(5);
    story.now = story.now + seconds(10);
    story.update("A", &small, &large);
    story.returns(json!({"IsComplete": true}));
    assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("SUCCESS", "B"));

    story.request_age = story.now.since(signed_at) + seconds(2);
    story.update("A", &large, &small);

    assert!(story.last("Reason").contains("arrived after a newer request"));
    assert_eq!(story.left_behind, [""; 0]);
}
