//! Work that failed is told to handlers until one succeeds, or else to a person.

use longhaul_core::Secret;
use longhaul_core::control::Verdict;
use longhaul_core::handler::{CallId, Reply};
use serde_json::{Value, json};

use crate::story::*;

const MACHINE: &str = "arn:aws:states:eu-west-1:111122223333:stateMachine:provision";

fn in_use() -> Story {
    let mut story = created(&polled("small"));
    story.returns(json!({"IsComplete": true}));
    story
}

/// Starts a job in the call that is due, and fails its poll. Returns the operation's ID.
fn fail_with(story: &mut Story, result: Value) -> Value {
    let event = story.returns(result).unwrap();
    story.raises("Oops");
    event["Longhaul"]["OperationId"].clone()
}

fn fail_update(story: &mut Story, result: Value) -> Value {
    story.update("A", &polled("small"), &polled("large"));
    fail_with(story, result)
}

fn roll_back(story: &mut Story) {
    story.update("A", &polled("large"), &polled("small"));
}

fn job(name: &str) -> Value {
    json!({"Longhaul": {"State": {"Job": name}}})
}

fn succeed(story: &mut Story, result: Value) {
    story.returns(result).unwrap();
    story.returns(json!({"IsComplete": true})).unwrap();
}

fn previous_of_a_delete(story: &mut Story) -> Value {
    story.delete("A", &polled("small"));
    story.wait_minutes(16);
    story.returns(json!({})).unwrap()["Longhaul"]["Previous"].clone()
}

fn stand_in(operation: &Value) -> String {
    format!("longhaul-{}", operation.as_str().unwrap())
}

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
fn nor_is_it_if_the_retry_that_named_the_replacement_failed_but_then_a_person_is() {
    let mut story = in_use();
    let first = fail_update(&mut story, job("replace"));
    fail_update(&mut story, json!({"PhysicalResourceId": "B"}));

    assert_eq!(previous_of_a_delete(&mut story), Value::Null);
    story.returns(json!({"IsComplete": true}));

    assert_eq!(story.left_behind, [stand_in(&first)]);
    assert_eq!(story.originals, ["A"]);
}

/// Returns the ID that CloudFormation holds, and the Create's operation ID.
fn fail_create(story: &mut Story, result: Option<Value>) -> (String, Value) {
    story.create(&polled("small"));
    let (create, _) = story.resource.views(story.now).last().unwrap();
    match result {
        Some(result) => drop(fail_with(story, result)),
        None => story.raises("Sandbox.Timedout"),
    }
    (story.last("PhysicalResourceId").to_owned(), json!(create.operation_id))
}

#[test]
fn a_create_that_its_retry_may_have_named_is_reported_and_not_deleted() {
    let named = json!({"PhysicalResourceId": "A"});
    for (result, is_deleted) in [(None, false), (Some(job("make")), false), (Some(named), true)] {
        let mut story = Story::new();
        let (id, create) = fail_create(&mut story, result);
        story.update(&id, &polled("small"), &plain("large"));
        story.names("B");

        story.delete(&id, &plain("small"));

        assert_eq!(story.returns(json!({})).is_some(), is_deleted);
        assert_eq!(story.last("Status"), "SUCCESS");
        assert_eq!(story.left_behind, if is_deleted { vec![] } else { vec![stand_in(&create)] });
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
fn nor_is_the_cleanup_told_of_an_update_that_raised() {
    let mut story = in_use();
    story.update("A", &polled("small"), &polled("large"));
    story.raises("Oops");
    fail_update(&mut story, json!({"PhysicalResourceId": "B"}));

    assert_eq!(previous_of_a_delete(&mut story), Value::Null);
}

/// Its Update is answered with a stand-in, which is returned with the new properties.
fn promise_a_replacement(story: &mut Story) -> (String, Value) {
    let mut properties = polled("huge");
    properties["Longhaul"]["ReplaceOn"] = json!(["Size"]);
    properties["Longhaul"]["WaitHandle"] = "http://127.0.0.1/handle".into();
    properties["Longhaul"]["Timeouts"]["Update"] = "2h".into();
    story.update("A", &polled("small"), &properties);
    story.returns(job("replace"));
    story.wait_minutes(56);
    (story.last("PhysicalResourceId").to_owned(), properties)
}

#[test]
fn nor_is_a_cleanup_told_that_comes_before_the_replacement_is_named() {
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
fn an_unnamed_replacement_is_reported_when_its_stand_in_gets_no_delete() {
    let mut story = in_use();
    let (promised, properties) = promise_a_replacement(&mut story);
    story.raises("Oops");
    story.update(&promised, &properties, &polled("small"));
    assert!(story.left_behind.is_empty());

    story.update("A", &polled("small"), &polled("large"));

    assert_eq!(story.left_behind, [promised]);
    assert_eq!(story.originals, ["A"]);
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
fn an_update_that_no_longer_fits_the_list_is_reported_when_the_rest_are_dealt_with() {
    let mut story = in_use();
    let mut updates = vec![fail_update(&mut story, job("0"))];
    for _ in 1..10 {
        roll_back(&mut story);
        updates.push(fail_with(&mut story, job("undo")));
    }
    roll_back(&mut story);
    assert!(story.left_behind.is_empty());

    succeed(&mut story, json!({}));

    assert_eq!(story.left_behind, [stand_in(&updates[8])]);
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
        let (retry, _) = story.resource.views(story.now).last().unwrap();
        let verdict = Verdict::Succeeded {
            physical_resource_id: None,
            data: Secret::default(),
            no_echo: false,
        };
        story.resource.decide(&retry.operation_id, &verdict, story.now).unwrap();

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
