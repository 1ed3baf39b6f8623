//! What handlers really return and raise, and what they are sent.

use longhaul_core::Secret;
use longhaul_core::handler::Reply;
use serde_json::{Value, json};

use crate::story::*;

const BACKEND: &str = "arn:aws:lambda:eu-west-1:111122223333:function:longhaul-start";

fn polling() -> Story {
    let mut story = Story::new();
    story.create(&sized("small", json!({"OnEvent": "on-event", "IsComplete": "is-complete"})));
    story.names("A");
    story
}

fn warnings(story: &Story) -> Vec<String> {
    let entries = view(story).timeline.into_iter().map(|entry| entry.text);
    entries.filter(|text| text.starts_with("Warning")).collect()
}

fn behind_the_backend(size: &str, settings: Value) -> Value {
    json!({"ServiceToken": BACKEND, "Size": size, "Longhaul": settings})
}

#[test]
fn a_callback_function_is_its_own_service_token() {
    let own = "arn:aws:lambda:eu-west-1:111122223333:function:classic:live";
    for name in [own, "classic:live", "111122223333:function:classic:live"] {
        let properties = |size| behind_the_backend(size, json!({"Callback": name}));
        let mut story = Story::new();
        story.update("A", &properties("small"), &properties("large"));

        let event = story.returns(Value::Null).unwrap();

        for map in [&event, &event["ResourceProperties"], &event["OldResourceProperties"]] {
            assert_eq!(map["ServiceToken"], own);
        }
        assert_eq!(event["OldResourceProperties"]["Size"], "small");
    }
}

#[test]
fn a_handler_in_another_account_or_region_is_refused_before_any_call() {
    let function = |place| format!("arn:aws:lambda:{place}:function:f");
    let machine = "arn:aws:states:us-east-1:111122223333:stateMachine:m";
    for (settings, cause) in [
        (json!({"OnEvent": function("eu-west-1:444455556666")}), "another account, 444455556666"),
        (json!({"Callback": "444455556666:function:f"}), "another account, 444455556666"),
        (json!({"StateMachine": machine}), "another region, us-east-1"),
        (
            json!({"OnEvent": "f", "IsComplete": function("us-east-1:111122223333")}),
            "another region, us-east-1",
        ),
    ] {
        let mut story = Story::new();
        story.create(&behind_the_backend("small", settings));

        assert_eq!(story.returns(json!({})), None);
        assert!(story.last("Reason").contains(cause), "{}", story.last("Reason"));
    }
}

#[test]
fn a_true_value_under_a_near_miss_of_is_complete_fails_at_once() {
    for key in ["isComplete", "is_complete", "Is-Complete", "ISCOMPLETE"] {
        let mut story = polling();
        story.returns(json!({key: false}));
        story.returns(json!({key: true, "IsComplete": false}));
        assert!(story.responses.is_empty());

        story.returns(json!({key: true, "Data": {"Port": 1}}));

        assert!(story.last("Reason").contains(&format!("\"{key}\"")), "{}", story.last("Reason"));
    }
}

#[test]
fn a_time_out_says_that_the_key_is_complete_never_came() {
    for (results, words) in [
        ([json!("done"), json!({"Complete": true})], Some("\"IsComplete\" never came")),
        ([json!({"IsComplete": false}), json!({})], Some("was missing from the last")),
        ([json!({}), json!({"IsComplete": false})], None),
    ] {
        let mut story = polling();
        results.into_iter().for_each(|result| drop(story.returns(result)));
        assert!(story.responses.is_empty());

        story.wait_minutes(22);

        let reason = story.last("Reason");
        assert!(
            words.map_or(!reason.contains("The key"), |words| reason.contains(words)),
            "{reason}"
        );
    }
}

#[test]
fn a_result_that_is_no_object_is_ignored_with_a_warning() {
    for (result, count) in
        [(json!(r#"{"PhysicalResourceId": "A"}"#), 1), (json!([1]), 1), (Value::Null, 0)]
    {
        let mut story = Story::new();
        story.create(&polled("small"));

        story.returns(result);

        assert_eq!(warnings(&story).len(), count);
        assert!(
            warnings(&story).iter().all(|it| it.contains("OnEvent returned") && !it.contains('{'))
        );
        story.returns(json!({"IsComplete": true}));
        assert_eq!(
            (story.last("Status"), story.last("PhysicalResourceId")),
            ("SUCCESS", "request-1")
        );
    }
}

#[test]
fn an_unknown_key_under_longhaul_is_noted_once_with_the_nearest_name() {
    let mut story = polling();
    let event = story.returns(json!({"IsComplete": false})).unwrap();
    story.returns(json!({"IsComplete": false, "Longhaul": event["Longhaul"]}));
    assert_eq!(warnings(&story), [""; 0]);

    for _ in 0..2 {
        story.returns(json!({"IsComplete": false, "Longhaul": {"Progres": "half"}})).unwrap();
    }

    let [warning] = &warnings(&story)[..] else { panic!("{:?}", warnings(&story)) };
    assert!(warning.contains("Longhaul.Progres,") && warning.ends_with("did you mean Progress?"));
}

#[test]
fn throttling_is_a_code_in_the_type_or_where_an_sdk_puts_it() {
    let is_throttling = |kind: &str, message: &str| {
        let error = json!({"errorType": kind, "errorMessage": message});
        Reply::Raised(Secret::new(error.to_string().into())).is_throttling()
    };
    assert!(is_throttling("com.amazonaws.services.ssm.model.ThrottlingException", ""));
    for message in [
        "An error occurred (Throttling) when calling the DescribeStacks operation: Rate exceeded",
        "operation error SSM: PutParameter, StatusCode: 400, RequestID: 1, api error Throttling: x",
        "operation error SSM: PutParameter, StatusCode: 400, RequestID: 1, TooManyUpdates: x",
        "Rate exceeded (Service: AmazonRDS; Status Code: 400; Error Code: Throttling; Request ID: 1)",
        "Error making request with Error Code SlowDown and Http Status Code 503",
        "ThrottlingException: Rate exceeded",
        "could not list: ThrottlingException: Rate exceeded",
        "unhandled error (ThrottlingException)",
        r#"ErrorMetadata { code: Some("Throttling"), message: Some("Rate exceeded") }"#,
        "{'Error': {'Code': 'Throttling', 'Message': 'Rate exceeded'}}",
        r#"HTTP 500: {"errorType": "ThrottlingException", "errorMessage": "Rate exceeded"}"#,
        r#"{"__type":"com.amazon.coral.availability#ThrottlingException"}"#,
        "java.util.concurrent.ExecutionException: com.amazonaws.ThrottlingException: Rate exceeded",
        "ThrottlingException",
    ] {
        assert!(is_throttling("Error", message), "{message}");
    }
    for message in [
        "bad value for Throttling",
        "bad value for Throttling: 5",
        "Throttling must be a number",
        "'Throttling'",
        "unknown mode: SlowDown",
        "An error occurred (ValidationException) when calling X: Throttling is not allowed",
    ] {
        assert!(!is_throttling("ValueError", message), "{message}");
    }
}

#[test]
fn unreadable_json_is_named_and_a_valid_id_beside_it_is_kept_for_the_delete() {
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for (value, cause) in [
        ("NaN", "NaN or Infinity"),
        ("-Infinity", "NaN or Infinity"),
        ("1e400", "a number too large"),
        (r#""\ud800""#, "lone surrogate"),
        (r#""\udc00 NaN""#, "lone surrogate"),
        (&deep, "100 levels"),
    ] {
        let mut story = Story::new();
        story.create(&plain("small"));
        let result = format!(r#"{{"Data": {{"Q\"": {value}}}, "PhysicalResourceId": "NaN-1"}}"#);

        story.reply(Reply::Returned(Secret::new(result.into())));

        assert!(story.last("Reason").contains(cause), "{}", story.last("Reason"));
        assert_eq!(story.last("PhysicalResourceId"), "NaN-1");
        story.delete("NaN-1", &plain("small"));
        assert_eq!(story.returns(json!({})).unwrap()["PhysicalResourceId"], "NaN-1");
    }
}

#[test]
fn a_lone_surrogate_in_a_property_is_named_and_in_an_error_is_replaced() {
    let mut story = Story::new();
    story.create(&plain(LONE_SURROGATE));
    assert!(story.last("Reason").contains("lone surrogate"), "{}", story.last("Reason"));

    story.create(&plain("small"));
    let error = r#"{"errorType": "OSError", "errorMessage": "no file \udce9.sql"}"#;
    story.reply(Reply::Raised(Secret::new(error.into())));
    assert!(story.last("Reason").contains("no file \u{fffd}"), "{}", story.last("Reason"));
}

#[test]
fn an_id_that_is_too_long_fails_with_its_size() {
    let mut story = Story::new();
    story.create(&plain("small"));

    story.names(&"x".repeat(1025));

    assert!(story.last("Reason").contains("1025 bytes; the limit is 1024"));
}

#[test]
fn keep_id_holds_for_the_rollback_of_the_update_that_set_it() {
    let small = plain("small");
    let large = sized("large", json!({"OnEvent": "on-event", "KeepId": "true"}));
    let mut story = created(&small);

    story.update("A", &small, &large);
    story.names("B");
    story.update("A", &large, &small);
    story.names("C");

    assert!(
        story
            .responses
            .iter()
            .all(|it| it["Status"] == "SUCCESS" && it["PhysicalResourceId"] == "A")
    );
}

#[test]
fn keep_id_with_replace_on_is_refused() {
    let mut story = Story::new();
    story.create(&sized("small", json!({"OnEvent": "f", "KeepId": true, "ReplaceOn": ["Size"]})));
    assert!(story.last("Reason").contains("KeepId: cannot be set with ReplaceOn"));
}

#[test]
fn a_poll_that_is_refused_still_gives_its_id_to_the_delete() {
    for mut result in [json!({"isComplete": true}), json!({"IsComplete": false, "Data": {"A": 1}})]
    {
        let mut story = Story::new();
        story.create(&polled("small"));
        story.returns(json!({}));
        result["PhysicalResourceId"] = "db-1".into();

        story.returns(result);

        assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("FAILED", "db-1"));
    }
}

#[test]
fn an_id_that_keep_id_ignores_is_in_the_timeline() {
    let settings = json!({"OnEvent": "f", "IsComplete": "g", "KeepId": true});
    let mut story = Story::new();
    story.update("A", &sized("small", settings.clone()), &sized("large", settings));

    story.names("B");

    assert_eq!(warnings(&story), ["Warning: KeepId is set, so the physical ID B is ignored"]);
}
