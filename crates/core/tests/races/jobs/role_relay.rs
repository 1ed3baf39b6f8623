//! The relay that CloudFormation must delete before it can delete a job's role.

use super::*;

fn relay() -> Value {
    json!({"Longhaul": {"Relay": {"Of": "Db", "Index": "1", "Hold": "true"}}})
}

fn relay_status(story: &Story) -> Option<Value> {
    let answer = story.responses.iter().find(|it| it["PhysicalResourceId"] == "relay");
    answer.map(|it| it["Status"].clone())
}

/// The relay comes first in the cleanup after a replacement.
fn replaced(changes: &[(&str, Value)]) -> Story {
    let (small, large) = (job("small", changes), job("large", changes));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");
    story.is("DONE");
    story.delete("relay", &relay());
    story
}

#[test]
fn it_waits_until_the_cancelled_run_has_been_stopped_and_deleted() {
    for comes_before_the_rollback in [true, false] {
        let [small, large] =
            ["small", "large"].map(|size| job(size, &[("/Rollback", json!("background"))]));
        let mut story = finished(&small);
        story.update("A", &small, &large);
        story.starts("B");

        if comes_before_the_rollback {
            story.delete("relay", &relay());
        }
        story.update("A", &large, &small);
        if !comes_before_the_rollback {
            story.delete("relay", &relay());
        }

        story.is("RUNNING");
        story.aws("Stop", ok());
        story.is("STOPPED");
        assert_eq!(relay_status(&story), None);
        assert_eq!(story.aws("Delete", ok())["Parameters"]["Id"], "B");
        assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
    }
}

#[test]
fn it_waits_for_the_delete_of_a_replaced_run_and_for_its_next_try() {
    let mut story = replaced(&[]);
    for result in [refused("InUse"), ok()] {
        story.wait_minutes(3);
        assert_eq!(relay_status(&story), None);
        story.delete("A", &job("small", &[]));
        story.aws("Delete", result);
    }
    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn it_waits_five_minutes_for_a_retained_run_and_not_at_all_without_a_delete() {
    assert!(relay_status(&replaced(&[("/Job/Delete", json!(false))])).is_some());

    let mut story = replaced(&[]);
    assert!(!story.resource.is_idle(), "an execution must keep the relay's time");
    story.wait_minutes(5);
    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn it_waits_for_the_last_delete_if_it_comes_first_in_the_stacks_deletion() {
    let properties = job("small", &[]);
    let mut story = finished(&properties);
    story.stack_status = "DELETE_IN_PROGRESS";
    story.delete("relay", &relay());
    assert_eq!(relay_status(&story), None);

    story.delete("A", &properties);
    story.aws("Delete", ok());

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn in_a_stacks_deletion_it_waits_for_the_delete_of_each_run() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");
    story.is("DONE");
    story.stack_status = "DELETE_IN_PROGRESS";
    story.delete("relay", &relay());

    for (id, properties) in [("A", &small), ("B", &large)] {
        assert_eq!(relay_status(&story), None, "{id}");
        story.delete(id, properties);
        story.aws("Delete", ok());
    }

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn it_waits_for_a_delete_if_the_stack_cannot_be_asked() {
    let mut story = finished(&job("small", &[]));
    story.stack_status = "AccessDenied";
    story.delete("relay", &relay());
    assert_eq!(relay_status(&story), None);

    story.delete("A", &job("small", &[]));
    story.aws("Delete", ok());

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

/// The relay came beside the Delete, which has failed.
fn stuck() -> Story {
    let mut story = finished(&job("small", &[]));
    story.stack_status = "DELETE_IN_PROGRESS";
    story.delete("relay", &relay());
    story.delete("A", &job("small", &[]));
    story.aws("Delete", refused("InUse"));
    story.wait_minutes(5);
    assert_eq!(relay_status(&story), Some(json!("FAILED")));
    assert!(story.last("Reason").contains("role is kept, as the Delete of A failed"));
    story.responses.clear();
    story
}

#[test]
fn it_keeps_the_role_until_a_stacks_deletion_has_deleted_the_run() {
    let mut story = stuck();
    story.delete("relay", &relay());
    story.wait_minutes(5);
    assert_eq!(relay_status(&story), Some(json!("FAILED")));
    story.responses.clear();

    story.delete("relay", &relay());
    story.delete("A", &job("small", &[]));
    story.aws("Delete", ok());

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn the_next_one_lets_the_role_go_if_a_person_has_retained_the_one_that_failed() {
    let (mut story, mut next) = (stuck(), relay());
    next["Longhaul"]["Relay"]["Index"] = "2".into();

    story.delete("relay", &next);

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn it_does_not_stand_in_the_way_of_a_person_who_has_retained_the_run() {
    let mut story = finished(&job("small", &[]));
    story.stack_status = "DELETE_IN_PROGRESS";
    story.delete("A", &job("small", &[]));
    story.aws("Delete", refused("InUse"));

    story.delete("relay", &relay());
    story.wait_minutes(5);

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn it_waits_for_the_delete_that_a_failed_update_was_to_take_away() {
    let in_place = ("/Job/NewIds", json!(false));
    let small = job("small", std::slice::from_ref(&in_place));
    let mut story = finished(&small);
    story.update("A", &small, &job("large", &[in_place, ("/Job/Delete", json!(false))]));
    story.starts("A");
    story.is("FAILED");
    story.stack_status = "DELETE_IN_PROGRESS";

    story.delete("relay", &relay());

    assert_eq!(relay_status(&story), None);
}

#[test]
fn it_keeps_the_role_for_a_delete_that_waited_for_its_run_to_stop() {
    let mut story = creating(&job("small", &[]));
    story.starts("A");
    story.stack_status = "DELETE_IN_PROGRESS";
    story.delete(INVENTED, &job("small", &[]));
    story.delete("relay", &relay());
    story.is("STOPPED");

    story.aws("Delete", refused("InUse"));
    story.wait_minutes(5);

    assert_eq!(relay_status(&story), Some(json!("FAILED")));
}

#[test]
fn it_keeps_the_role_for_a_delete_that_fails_between_two_relays() {
    let (mut story, mut next) = (finished(&job("small", &[])), relay());
    next["Longhaul"]["Relay"]["Index"] = "2".into();
    story.stack_status = "DELETE_IN_PROGRESS";
    story.delete("relay", &relay());
    story.wait_minutes(5);
    story.delete("A", &job("small", &[("/Expanded/HoldRelays", json!(2))]));
    story.aws("Delete", refused("InUse"));
    story.responses.clear();

    story.delete("relay", &next);
    story.wait_minutes(5);

    assert_eq!(relay_status(&story), Some(json!("FAILED")));
}

#[test]
fn in_a_cleanup_it_waits_for_a_resource_that_was_removed_after_its_update_had_failed() {
    let small = job("small", &[]);
    let mut story = finished(&small);
    story.update("A", &small, &job("large", &[]));
    story.aws("Start", refused("Invalid"));
    story.stack_status = "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS";
    story.delete("relay", &relay());
    assert_eq!(relay_status(&story), None);

    story.delete("A", &small);
    story.aws("Delete", ok());

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}

#[test]
fn it_keeps_the_role_for_an_original_whose_delete_failed_before_it_came() {
    for (status, expected) in
        [("DELETE_IN_PROGRESS", "FAILED"), ("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "SUCCESS")]
    {
        let (small, large) = (job("small", &[]), job("large", &[]));
        let mut story = finished(&small);
        story.update("A", &small, &large);
        story.starts("B");
        story.is("DONE");
        story.stack_status = status;
        story.delete("A", &small);
        story.aws("Delete", refused("InUse"));
        story.stack_status = "DELETE_IN_PROGRESS";
        story.delete("B", &large);
        story.aws("Delete", ok());

        story.delete("relay", &relay());
        story.wait_minutes(5);

        assert_eq!(relay_status(&story), Some(json!(expected)), "{status}");
    }
}

#[test]
fn a_delete_that_failed_in_an_old_cleanup_does_not_keep_the_role_for_a_retained_run() {
    let (small, large) = (job("small", &[]), job("large", &[]));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");
    story.is("DONE");
    story.delete("A", &small);
    story.aws("Delete", refused("InUse"));
    story.stack_status = "DELETE_IN_PROGRESS";
    story.delete("B", &large);
    story.aws("Delete", refused("InUse"));

    story.delete("relay", &relay());
    story.wait_minutes(5);

    assert_eq!(relay_status(&story), Some(json!("SUCCESS")));
}
