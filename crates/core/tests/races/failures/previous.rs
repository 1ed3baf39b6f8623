//! What handlers get as `Previous`.

use super::*;

#[test]
fn an_update_outlives_a_rollback_whose_call_may_not_have_been_made() {
    let mut story = in_use();
    let update = fail_update(&mut story, json!({"Task": 7, "Longhaul": {"State": "half"}}));
    roll_back(&mut story);
    story.resource.begin_call(&CallId(String::new()), story.now).unwrap();
    story.resource.halt("Its execution was stopped.", story.now);

    let previous = previous_of_a_delete(&mut story);

    assert_ne!(previous["OperationId"], update);
    assert_eq!(
        previous["Earlier"],
        json!([{"OperationId": update, "RequestType": "Update", "Result": {"Task": 7}, "State": "half"}])
    );
}

#[test]
fn an_update_outlives_a_rollback_that_raised_before_it_stopped_the_job() {
    let mut story = in_use();
    fail_update(&mut story, job("resize"));
    roll_back(&mut story);
    story.raises("Oops");

    roll_back(&mut story);

    let retry = story.returns(json!({})).unwrap();
    assert_eq!(retry["Longhaul"]["Previous"]["Earlier"][0]["State"]["Job"], "resize");
}

#[test]
fn one_failure_has_nothing_earlier_and_a_success_ends_the_list() {
    let mut story = in_use();
    fail_update(&mut story, job("resize"));
    roll_back(&mut story);

    let rollback = story.returns(json!({})).unwrap();
    story.returns(json!({"IsComplete": true}));

    assert_eq!(rollback["Longhaul"]["Previous"]["State"]["Job"], "resize");
    assert_eq!(rollback["Longhaul"]["Previous"].get("Earlier"), None);
    assert_eq!(previous_of_a_delete(&mut story), Value::Null);
}

#[test]
fn after_many_retries_the_last_failure_and_the_first_eight_are_told() {
    let mut story = in_use();
    fail_update(&mut story, job("0"));
    for retry in 1..=12 {
        roll_back(&mut story);
        fail_with(&mut story, job(&retry.to_string()));
    }

    let previous = previous_of_a_delete(&mut story);

    let earlier = previous["Earlier"].as_array().unwrap();
    let jobs: Vec<_> = earlier.iter().map(|it| it["State"]["Job"].as_str().unwrap()).collect();
    assert_eq!(previous["State"]["Job"], "12");
    assert_eq!(jobs, ["7", "6", "5", "4", "3", "2", "1", "0"]);
}

#[test]
fn a_large_result_or_state_is_told_whole_only_for_the_last_failure() {
    // With their quotes, these are 8 KiB and one byte more.
    let (fits, too_large) = ("x".repeat(8190), "x".repeat(8191));
    for (state, kept) in [(&fits, json!(fits)), (&too_large, json!({}))] {
        let result =
            json!({"PhysicalResourceId": "A", "Log": too_large, "Longhaul": {"State": state}});
        let mut story = in_use();
        fail_update(&mut story, result.clone());
        roll_back(&mut story);
        fail_with(&mut story, result);

        let previous = previous_of_a_delete(&mut story);

        assert!(previous["Result"]["Log"] == too_large && previous["State"] == *state);
        assert_eq!(previous["Earlier"][0]["Result"], json!({"PhysicalResourceId": "A"}));
        assert!(previous["Earlier"][0]["State"] == kept);
    }
}

#[test]
fn the_cleanup_of_an_original_is_not_told_of_the_update_that_its_replacement_may_come_from() {
    for retried_to in ["large", "small"] {
        let mut story = in_use();
        fail_update(&mut story, job("replace"));
        let from = if retried_to == "small" { "large" } else { "small" };
        story.update("A", &polled(from), &polled(retried_to));
        succeed(&mut story, json!({"PhysicalResourceId": "B"}));

        assert_eq!(previous_of_a_delete(&mut story), Value::Null);
        story.returns(json!({"IsComplete": true}));
        assert!(story.left_behind.is_empty(), "{:?}", story.left_behind);
    }
}

#[test]
fn a_default_id_that_an_update_has_kept_is_cleaned_up_like_any_other() {
    let mut story = Story::new();
    let (id, _) = fail_create(&mut story, None);
    story.update(&id, &polled("small"), &plain("large"));
    story.returns(json!({}));
    story.update(&id, &plain("large"), &plain("huge"));
    story.names("B");

    story.delete(&id, &plain("large"));

    assert_eq!(story.returns(json!({})).unwrap()["PhysicalResourceId"], "request-1");
    assert!(story.left_behind.is_empty());
}

#[test]
fn the_cleanup_of_an_original_is_not_told_of_an_update_that_raised() {
    let mut story = in_use();
    story.update("A", &polled("small"), &polled("large"));
    story.raises("Oops");
    fail_update(&mut story, json!({"PhysicalResourceId": "B"}));

    assert_eq!(previous_of_a_delete(&mut story), Value::Null);
}

#[test]
fn a_cleanup_that_comes_before_the_replacement_is_named_is_not_told_of_earlier_updates() {
    let mut story = in_use();
    fail_update(&mut story, job("replace"));
    promise_a_replacement(&mut story);

    story.delete("A", &polled("small"));
    story.returns(json!({"IsComplete": false, "Longhaul": {"RetryAfter": "5m"}}));

    let delete = story.returns(json!({})).unwrap();
    assert_eq!(delete["RequestType"], "Delete");
    assert_eq!(delete["Longhaul"]["Previous"], Value::Null);
}

#[test]
fn a_success_that_goes_back_to_the_original_ends_its_list_too() {
    let mut story = in_use();
    story.update("A", &polled("small"), &polled("large"));
    succeed(&mut story, json!({"PhysicalResourceId": "B"}));
    story.update("B", &polled("large"), &polled("small"));
    fail_with(&mut story, json!({"PhysicalResourceId": "A"}));
    story.update("B", &polled("large"), &polled("small"));
    succeed(&mut story, json!({"PhysicalResourceId": "A"}));

    assert_eq!(previous_of_a_delete(&mut story), Value::Null);
}

#[test]
fn a_success_given_by_hand_ends_the_list_only_if_a_function_has_returned() {
    let returned = Reply::Returned(Secret::new(b"{}".to_vec()));
    let by_machine = sized("huge", json!({"StateMachine": MACHINE}));
    for (properties, reply, is_told) in [
        (polled("huge"), None, true),
        (polled("huge"), Some(returned), false),
        (by_machine, Some(Reply::Pending), true),
    ] {
        let mut story = in_use();
        let update = fail_update(&mut story, job("replace"));
        story.update("A", &polled("small"), &properties);
        reply.and_then(|reply| story.reply(reply));
        story.signal_success(None).unwrap();

        let told = previous_of_a_delete(&mut story)["OperationId"].clone();

        assert_eq!(told, if is_told { update } else { Value::Null });
    }
}

#[test]
fn previous_is_cut_until_a_state_machine_can_take_its_input() {
    // Each failure keeps about 7 KiB of State, and the last has a large Result too.
    for (own_kib, has_result, has_state) in
        [(0, true, true), (150, false, true), (250, false, false)]
    {
        let mut story = in_use();
        let state = json!({"State": "x".repeat(7000)});
        let update = fail_update(&mut story, json!({"Longhaul": state}));
        roll_back(&mut story);
        fail_with(&mut story, json!({"Log": "x".repeat(200_000), "Longhaul": state}));

        story.delete("A", &sized(&"x".repeat(own_kib * 1024), json!({"StateMachine": MACHINE})));

        let input = story.reply(Reply::Pending).unwrap();
        let previous = &input["Longhaul"]["Previous"];
        assert!(input.to_string().len() <= 256 * 1024);
        assert_eq!(previous["Result"].get("Log").is_some(), has_result);
        assert_eq!(previous["State"].is_string(), has_state);
        assert_eq!(previous["Earlier"][0]["State"].is_string(), has_state);
        assert_eq!(previous["Earlier"][0]["OperationId"], update);
    }
}
