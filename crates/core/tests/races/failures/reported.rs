//! When the alarm is raised.

use super::*;

#[test]
fn a_failed_update_is_reported_once_when_the_stack_moves_on_without_a_call() {
    let mut story = in_use();
    let update = fail_update(&mut story, job("replace"));
    story.wait_minutes(600);
    assert!(story.left_behind.is_empty());

    story.create(&plain("new"));
    story.names("C");

    assert_eq!(story.left_behind, [stand_in(&update)]);
}

#[test]
fn a_failed_update_is_reported_when_adopt_keeps_the_delete_from_its_handler() {
    let adopted = |size| sized(size, json!({"OnEvent": "on-event", "Adopt": {"Id": "A"}}));
    let mut story = Story::new();
    story.create(&adopted("small"));
    story.update("A", &adopted("small"), &adopted("large"));
    let timed_out = json!({"errorType": "Sandbox.Timedout"}).to_string();
    let update = story.reply(Reply::Raised(Secret::new(timed_out.into()))).unwrap();

    story.delete("A", &adopted("small"));

    assert_eq!(story.last("Status"), "SUCCESS");
    assert_eq!(story.left_behind, [stand_in(&update["Longhaul"]["OperationId"])]);
}

#[test]
fn an_update_that_outlasts_the_delete_behind_it_is_reported_unless_it_names_a_replacement() {
    let classic = |size| sized(size, json!({"Callback": "classic", "Timeouts": {"Delete": "1m"}}));
    let names = |id| json!({"Status": "SUCCESS", "PhysicalResourceId": id});
    for calls_back in [false, true] {
        let mut story = Story::new();
        story.create(&classic("small"));
        story.returns(Value::Null);
        story.returns(names("A"));
        story.update("A", &classic("small"), &classic("large"));
        let update = story.returns(Value::Null).unwrap()["Longhaul"]["OperationId"].clone();
        story.delete("A", &classic("small"));
        story.wait_minutes(2);
        assert_eq!(story.left_behind, ["A"]);

        if calls_back {
            story.returns(names("B"));
            assert_eq!(story.returns(Value::Null).unwrap()["PhysicalResourceId"], "B");
            assert_eq!(story.left_behind, ["A"]);
        } else {
            story.wait_minutes(20);
            story.reply(Reply::Pending);
            assert_eq!(story.left_behind, ["A".to_owned(), stand_in(&update)]);
        }
    }
}

#[test]
fn an_update_that_raised_at_once_or_was_followed_by_a_success_is_not_reported() {
    let mut raised = in_use();
    raised.update("A", &polled("small"), &polled("large"));
    raised.raises("Oops");

    let mut replaced = in_use();
    fail_update(&mut replaced, job("resize"));
    replaced.update("A", &polled("small"), &plain("huge"));
    replaced.names("B");

    for mut story in [raised, replaced] {
        story.create(&plain("new"));
        assert!(story.left_behind.is_empty(), "{:?}", story.left_behind);
    }
}

#[test]
fn an_update_is_reported_in_place_of_being_told_if_its_retry_named_a_replacement_and_failed() {
    let mut story = in_use();
    let first = fail_update(&mut story, job("replace"));
    fail_update(&mut story, json!({"PhysicalResourceId": "B"}));

    assert_eq!(previous_of_a_delete(&mut story), Value::Null);
    story.returns(json!({"IsComplete": true}));

    assert_eq!(story.left_behind, [stand_in(&first)]);
    assert_eq!(story.originals, ["A"]);
}

#[test]
fn a_create_that_its_retry_may_have_named_is_reported_and_not_deleted() {
    let named = |id| Some(json!({"PhysicalResourceId": id}));
    for (result, is_deleted) in [
        (None, false),
        (Some(job("make")), false),
        (named(""), false),
        (named("A"), true),
        (named("request-1"), true),
    ] {
        for is_retried_as_update in [true, false] {
            let mut story = Story::new();
            let (id, create) = fail_create(&mut story, result.clone());
            if is_retried_as_update {
                story.update(&id, &polled("small"), &plain("large"));
            } else {
                story.create(&plain("small"));
            }
            story.names("B");

            story.delete(&id, &plain("small"));

            assert_eq!(story.returns(json!({})).is_some(), is_deleted);
            assert_eq!(story.last("Status"), "SUCCESS");
            let reported = if is_deleted { vec![] } else { vec![stand_in(&create)] };
            assert_eq!(story.left_behind, reported);
        }
    }
}

#[test]
fn an_unnamed_create_is_not_deleted_while_a_second_create_is_at_work() {
    let mut story = Story::new();
    let (id, create) = fail_create(&mut story, None);
    let by_machine = json!({"StateMachine": MACHINE, "WaitHandle": "http://127.0.0.1/handle"});
    story.create(&sized("small", by_machine));
    story.reply(Reply::Pending);

    story.delete(&id, &plain("small"));

    assert_eq!(story.last("PhysicalResourceId"), id);
    assert_eq!(story.last("Status"), "SUCCESS");
    assert_eq!(story.left_behind, [stand_in(&create)]);
}

#[test]
fn an_unnamed_create_is_not_deleted_once_a_person_has_passed_a_later_try() {
    for (is_an_update, is_in_flight) in [(true, false), (true, true), (false, false), (false, true)]
    {
        let mut story = Story::new();
        let (first, create) = fail_create(&mut story, None);
        let by_machine = sized("small", json!({"StateMachine": MACHINE}));
        let properties = if is_in_flight { polled("small") } else { by_machine };
        if is_an_update {
            let (second, _) = fail_create(&mut story, Some(json!({"PhysicalResourceId": "B"})));
            story.update(&second, &polled("large"), &properties);
        } else {
            story.create(&properties);
        }
        if is_in_flight {
            story.resource.begin_call(&CallId(String::new()), story.now).unwrap();
        } else {
            story.reply(Reply::Pending);
        }
        story.signal_success(Some("B")).unwrap();

        story.delete(&first, &plain("small"));
        story.wait_minutes(16);

        assert_eq!(story.returns(json!({})), None, "{is_an_update} {is_in_flight}");
        assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("SUCCESS", &*first));
        assert_eq!(story.left_behind, [stand_in(&create)]);
    }
}

#[test]
fn a_second_create_that_has_not_begun_waits_for_the_delete_of_an_unnamed_one() {
    for has_delete_begun in [false, true] {
        let mut story = Story::new();
        story.create(&polled("small"));
        story.resource.begin_call(&CallId(String::new()), story.now).unwrap();
        story.delete("invented", &polled("small"));
        if has_delete_begun {
            story.wait_minutes(16);
            story.create(&polled("small"));
        } else {
            story.create(&polled("small"));
            story.wait_minutes(16);
        }

        let mut next = |result| story.returns(result).unwrap()["RequestType"].clone();
        let calls = [json!({}), json!({"IsComplete": true}), json!({})].map(&mut next);

        assert_eq!(calls, ["Delete", "Delete", "Create"]);
        assert!(story.left_behind.is_empty());
    }
}

#[test]
fn an_unnamed_create_is_deleted_if_the_second_create_failed_too_or_is_gone() {
    for has_failed in [true, false] {
        let mut story = Story::new();
        let (id, _) = fail_create(&mut story, None);
        if has_failed {
            fail_create(&mut story, None);
        } else {
            story.create(&plain("small"));
            story.names("B");
            story.delete("B", &plain("small"));
            story.returns(json!({}));
        }

        story.delete(&id, &plain("small"));

        assert_eq!(story.returns(json!({})).unwrap()["PhysicalResourceId"], "request-1");
        assert!(story.left_behind.is_empty());
    }
}

#[test]
fn an_unnamed_create_is_deleted_if_its_promised_replacement_failed_unnamed_too() {
    let mut story = Story::new();
    let (id, create) = fail_create(&mut story, None);
    promise_to_replace(&mut story, &id);
    story.raises("Oops");

    story.delete(&id, &polled("small"));

    assert_eq!(story.returns(json!({})).unwrap()["Longhaul"]["Previous"]["OperationId"], create);
}

#[test]
fn an_unnamed_replacement_is_reported_once_when_its_stand_in_gets_no_delete() {
    for (comes_for_stand_in, is_deleted) in
        [(true, false), (true, true), (false, false), (false, true)]
    {
        let mut story = in_use();
        let (promised, properties) = promise_a_replacement(&mut story);
        story.raises("Oops");
        let id = if comes_for_stand_in { &promised } else { "A" };
        story.update(id, &properties, &polled("small"));
        assert!(story.left_behind.is_empty());

        if is_deleted {
            story.delete("A", &polled("small"));
        } else {
            story.update("A", &polled("small"), &polled("large"));
        }

        assert_eq!(story.left_behind, [promised]);
        assert_eq!(story.originals, ["A"]);
    }
}

#[test]
fn an_update_that_no_longer_fits_the_list_is_reported_at_once() {
    let mut story = in_use();
    let mut updates = vec![fail_update(&mut story, job("0"))];
    for _ in 1..10 {
        assert!(story.left_behind.is_empty());
        roll_back(&mut story);
        updates.push(fail_with(&mut story, job("undo")));
    }
    assert_eq!(story.left_behind, [stand_in(&updates[8])]);

    roll_back(&mut story);
    succeed(&mut story, json!({}));

    assert_eq!(story.left_behind.len(), 1);
}
