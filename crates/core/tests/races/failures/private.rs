//! A handler may find its resource by `Private`, so an original's and its replacement's stay apart.

use super::*;

fn keeps(database: &str) -> Value {
    json!({"Longhaul": {"Private": database}})
}

fn in_use_as(database: &str) -> Story {
    let mut story = Story::new();
    story.create(&polled("small"));
    succeed(&mut story, json!({"PhysicalResourceId": "A", "Longhaul": {"Private": database}}));
    story
}

/// Answers the call that is due, and returns what it was given.
fn private_in(story: &mut Story, result: Value) -> Value {
    story.returns(result).unwrap()["Longhaul"]["Private"].clone()
}

fn private_of_a_delete(story: &mut Story, id: &str) -> Value {
    story.delete(id, &polled("small"));
    let private = private_in(story, json!({}));
    story.returns(json!({"IsComplete": true})).unwrap();
    private
}

#[test]
fn what_failed_updates_set_goes_with_the_replacement_that_a_retry_names() {
    let mut story = in_use_as("old");
    fail_update(&mut story, keeps("newer"));
    fail_update(&mut story, keeps("newest"));
    story.update("A", &polled("small"), &polled("large"));

    assert_eq!(private_in(&mut story, json!({"PhysicalResourceId": "B"})), "newest");
    assert_eq!(private_in(&mut story, json!({"IsComplete": true})), "newest");

    assert_eq!(private_of_a_delete(&mut story, "A"), "old");
    assert_eq!(private_of_a_delete(&mut story, "B"), "newest");
}

#[test]
fn an_original_that_had_none_has_none_again() {
    let mut story = in_use();
    fail_update(&mut story, keeps("new"));
    story.update("A", &polled("small"), &polled("large"));
    succeed(&mut story, json!({"PhysicalResourceId": "B"}));

    assert_eq!(private_of_a_delete(&mut story, "A"), json!({}));
}

#[test]
fn what_a_failed_update_set_stands_unless_a_replacement_comes_before_a_success() {
    for is_replaced_later in [false, true] {
        let mut story = in_use_as("old");
        fail_update(&mut story, keeps("rotated"));
        if is_replaced_later {
            roll_back(&mut story);
            succeed(&mut story, json!({}));
            story.update("A", &polled("small"), &polled("huge"));
            succeed(&mut story, json!({"PhysicalResourceId": "B"}));
        }

        assert_eq!(private_of_a_delete(&mut story, "A"), "rotated");
    }
}

#[test]
fn a_retry_that_is_in_place_after_all_keeps_what_it_was_given() {
    let mut story = in_use_as("old");
    fail_update(&mut story, keeps("rotated"));
    story.update("A", &polled("small"), &polled("large"));
    story.returns(json!({"PhysicalResourceId": "B"}));

    story.returns(json!({"IsComplete": true, "PhysicalResourceId": "A"}));

    assert_eq!(private_of_a_delete(&mut story, "A"), "rotated");
}

#[test]
fn a_replacement_keeps_what_it_inherits_when_the_original_is_deleted_first() {
    let mut story = in_use_as("old");
    fail_update(&mut story, keeps("new"));
    let (promised, _) = promise_a_replacement(&mut story);
    story.delete("A", &polled("small"));
    story.returns(json!({"IsComplete": false, "Longhaul": {"RetryAfter": "5m"}}));
    assert_eq!(private_in(&mut story, json!({})), "old");
    story.returns(json!({"IsComplete": true}));
    story.wait_minutes(5);

    let done = json!({"IsComplete": true, "PhysicalResourceId": "B"});
    assert_eq!(private_in(&mut story, done), "new");
    assert_eq!(private_of_a_delete(&mut story, &promised), "new");
}

#[test]
fn the_delete_of_an_unnamed_replacement_gets_only_what_its_own_update_set() {
    for (poll, expected) in [(json!({}), json!({})), (keeps("new"), json!("new"))] {
        let mut story = in_use_as("old");
        let (promised, properties) = promise_a_replacement(&mut story);
        assert_eq!(private_in(&mut story, poll), "old");
        story.wait_minutes(1);
        story.raises("Oops");
        story.update(&promised, &properties, &polled("small"));

        assert_eq!(private_of_a_delete(&mut story, &promised), expected);
        assert_eq!(private_of_a_delete(&mut story, "A"), "old");
    }
}

#[test]
fn a_replacement_that_outlives_its_original_and_is_never_named_inherits_nothing() {
    let mut story = in_use_as("old");
    let (promised, _) = promise_a_replacement(&mut story);
    story.delete("A", &polled("small"));
    story.returns(json!({"IsComplete": false, "Longhaul": {"RetryAfter": "5m"}}));
    succeed(&mut story, json!({}));
    story.wait_minutes(5);
    story.raises("Oops");

    assert_eq!(private_of_a_delete(&mut story, &promised), json!({}));
}

#[test]
fn an_unnamed_replacement_keeps_its_own_when_its_delete_fails() {
    let mut story = in_use_as("old");
    let (promised, properties) = promise_a_replacement(&mut story);
    story.returns(keeps("new"));
    story.wait_minutes(1);
    story.raises("Oops");
    story.update(&promised, &properties, &polled("small"));
    story.delete(&promised, &polled("small"));
    story.raises("Busy");

    assert_eq!(private_of_a_delete(&mut story, &promised), "new");
}
