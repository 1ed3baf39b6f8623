//! What is tried again, how often and for how long (rules 7 and 12).

use longhaul_core::handler::{Refusal, Reply};
use longhaul_core::time::seconds;
use serde_json::json;

use crate::story::*;

#[test]
fn a_create_that_is_retried_as_an_update_gets_the_creates_timeout() {
    let timeouts = json!({"Create": "40m", "Update": "5m"});
    let properties =
        |size| sized(size, json!({"OnEvent": "f", "IsComplete": "g", "Timeouts": timeouts}));
    let mut story = Story::new();
    story.create(&properties("small"));
    story.raises("ValueError");
    let id = story.last("PhysicalResourceId").to_owned();

    story.update(&id, &properties("small"), &properties("large"));
    assert_eq!(story.returns(json!({})).unwrap()["RequestType"], "Create");
    story.wait_minutes(39);
    assert_eq!(story.responses.len(), 1);
    story.wait_minutes(3);

    assert!(
        story.last("Reason").starts_with("Create timed out after 40m"),
        "{}",
        story.last("Reason")
    );
}

#[test]
fn a_denial_is_tried_for_a_minute_and_show_says_why() {
    let mut story = Story::new();
    story.create(&plain("small"));
    for _ in 0..6 {
        story.reply(Reply::Refused(Refusal::Denied)).expect("a call is due");
        story.now = story.now + seconds(11);
    }
    assert!(view(&story).last_error.unwrap().contains("Waiting up to a minute for IAM"));

    story.reply(Reply::Refused(Refusal::Denied));

    assert!(story.last("Reason").contains("missing or untagged"));
}

#[test]
fn a_call_that_gets_through_clears_an_earlier_denial() {
    let machine = json!({"StateMachine": "arn:aws:states:eu-west-1:111122223333:stateMachine:m"});
    for (settings, reply) in [(machine, Reply::Pending), (json!({"OnEvent": "f"}), throttled())] {
        let mut settings = settings;
        settings["Throttle"] = json!({"Group": "api"});
        let mut story = Story::new();
        story.create(&sized("small", settings));
        story.reply(Reply::Admitted);
        for reply in [Reply::Refused(Refusal::Denied), reply, Reply::Refused(Refusal::Denied)] {
            story.reply(reply).expect("a call is due");
            story.wait_minutes(5);
        }
        assert_eq!(story.responses.len(), 0, "{}", story.last("Reason"));
    }
}

fn throttled() -> Reply {
    Reply::Raised(longhaul_core::Secret::new(br#"{"errorType": "Throttling"}"#.to_vec()))
}

#[test]
fn polls_whose_replies_are_lost_do_not_end_a_job_but_polls_that_never_return_do() {
    let settings = json!({"OnEvent": "f", "IsComplete": "g", "Timeouts": {"Delete": "6h"}});
    for (reply, is_running) in [(Reply::Lost, true), (Reply::Overran, false)] {
        let mut story = Story::new();
        story.delete("A", &sized("small", settings.clone()));
        story.returns(json!({}));
        for _ in 0..6 {
            story.reply(reply.clone());
            story.wait_minutes(16);
            story.wait_minutes(1);
        }
        assert_eq!(
            story.resource.views(story.now).any(|(it, _)| !it.status.has_ended()),
            is_running
        );
    }
}

/// An Update that names the replacement `B` only after its rollback has come.
fn cleaning_up() -> Story {
    let (small, large) = (plain("small"), plain("large"));
    let mut story = created(&small);
    story.update("A", &small, &large);
    let id = longhaul_core::handler::CallId("late".into());
    story.resource.begin_call(&id, story.now).unwrap();
    story.update("A", &large, &small);
    let named = longhaul_core::Secret::new(br#"{"PhysicalResourceId": "B"}"#.to_vec());
    story.resource.finish_call(&id, &Reply::Returned(named), story.now);
    story
}

#[test]
fn longhauls_own_cleanup_is_tried_three_times_and_only_the_last_failure_is_an_alarm() {
    for (failures, alarms) in [(2, 0), (3, 1)] {
        let mut story = cleaning_up();
        for _ in 0..failures {
            story.raises("ValueError");
            story.wait_minutes(1);
        }

        let deleted = story.returns(json!({})).map(|event| event["PhysicalResourceId"].clone());

        assert_eq!(deleted, (failures < 3).then(|| json!("B")));
        assert_eq!(story.background_failures, alarms);
        assert!(story.resource.is_idle());
    }
}

#[test]
fn a_deleted_resources_record_lets_go_of_what_was_retained() {
    let mut story = created(&plain("0"));
    let mut id = "A".to_owned();
    for size in 1..=5 {
        story.update(&id, &plain(&(size - 1).to_string()), &plain(&size.to_string()));
        id = format!("db-{size}");
        story.returns(
            json!({"PhysicalResourceId": id, "Longhaul": {"Private": format!("secret-{size}")}}),
        );
    }
    let mut is_settled = Story { resource: story.resource.clone(), now: story.now, ..Story::new() };

    // This may be the cleanup of a rollback to db-4, which the stack would then still hold.
    story.delete(&id, &plain("5"));
    story.returns(json!({}));
    // The earlier ones may yet get a Delete, so they are forgotten only a day later.
    assert_eq!(story.resource.to_json().expose().matches("secret-").count(), 4);
    let a_day_later = story.resource.due_at().expect("the sweep is to come for it");
    assert!(a_day_later > story.now + longhaul_core::time::hours(23));
    story.resource.sweep(a_day_later);
    assert_eq!(story.resource.due_at(), None);
    let record = story.resource.to_json();
    assert_eq!(record.expose().matches("secret-").count(), 1);
    assert!(record.expose().contains("secret-4"));
    assert_eq!(story.resource.expires_at(), None);

    is_settled.update(&id, &plain("5"), &plain("6"));
    is_settled.returns(json!({}));
    assert_eq!(is_settled.resource.expires_at(), None);
    is_settled.delete(&id, &plain("6"));
    is_settled.returns(json!({}));
    assert!(is_settled.resource.expires_at().is_some());
}

#[test]
fn an_original_is_remembered_when_a_replacement_that_was_retried_in_vain_is_deleted() {
    let polled = |size| sized(size, json!({"OnEvent": "f", "IsComplete": "g"}));
    let mut story = created(&plain("0"));
    story.update("A", &plain("0"), &polled("1"));
    story.returns(json!({"PhysicalResourceId": "B"}));
    story.raises("ValueError");
    story.update("B", &polled("1"), &plain("2"));
    story.raises("ValueError");

    story.delete("B", &plain("2"));
    story.returns(json!({}));

    assert_eq!((story.resource.due_at(), story.resource.expires_at()), (None, None));
}

#[test]
fn a_create_that_is_retried_as_an_update_is_refused_by_the_creates_timeout_alone() {
    for (create, update, is_refused) in [("6h", "10m", true), ("10m", "6h", false)] {
        let timeouts = json!({"Create": create, "Update": update});
        let mut story = Story::new();
        story.create(&plain("small"));
        story.raises("ValueError");
        let id = story.last("PhysicalResourceId").to_owned();

        story.update(
            &id,
            &plain("small"),
            &sized("large", json!({"OnEvent": "f", "Timeouts": timeouts})),
        );

        assert_eq!(story.last("Reason").contains("Timeouts.Create: 6h exceeds"), is_refused);
        assert_eq!(story.returns(json!({})).is_none(), is_refused);
    }
}

#[test]
fn an_old_failure_that_names_a_replacement_still_goes_to_cloudformation() {
    let properties =
        |size| json!({"Size": size, "ServiceTimeout": "60", "Longhaul": {"Callback": "classic"}});
    let mut story = Story::new();
    story.update("A", &properties("small"), &properties("large"));
    story.returns(json!({}));
    story.wait_minutes(2);
    story.returns(json!({"Status": "FAILED", "Reason": "no", "PhysicalResourceId": "log-stream"}));
    story.wait_minutes(30);

    story.update("A", &properties("small"), &properties("large"));

    assert_eq!(story.returns(json!({})), None, "Longhaul deletes nothing on its own");
    assert_eq!((story.last("Status"), story.last("PhysicalResourceId")), ("FAILED", "log-stream"));
}

#[test]
fn a_create_that_was_retried_keeps_its_private_for_its_own_delete() {
    let mut story = Story::new();
    story.create(&plain("small"));
    story.returns(json!({"PhysicalResourceId": "A", "Longhaul": {"Private": "a"}}));
    story.create(&plain("large"));
    story.names("B");
    story.delete("B", &plain("large"));
    story.names("B");
    assert_eq!(story.resource.expires_at(), None);

    story.delete("A", &plain("small"));

    assert_eq!(story.returns(json!({})).unwrap()["Longhaul"]["Private"], "a");
}

#[test]
fn even_a_refused_update_shows_that_a_rolled_back_replacement_gets_no_delete() {
    let (small, large) = (plain("small"), plain("large"));
    let mut story = created(&small);
    story.update("A", &small, &large);
    story.names("B");
    story.update("A", &large, &small);

    story.update("A", &small, &sized("medium", json!({})));

    assert_eq!((story.last("Status"), &story.left_behind[..]), ("FAILED", &["B".to_owned()][..]));
}

/// After `--disable-rollback`, CloudFormation may roll back from any of the Updates that failed.
#[test]
fn a_rollback_from_an_earlier_failed_update_is_not_refused_for_its_spent_handle() {
    let version = |size, handle: Option<u32>| {
        let timeout = if handle.is_some() { "8h" } else { "5m" };
        let url = handle.map(|n| format!("http://127.0.0.1/h{n}?Expires={}", 1_800_040_000 + n));
        sized(size, json!({"OnEvent": "f", "Timeouts": {"Update": timeout}, "WaitHandle": url}))
    };
    let (good, last) = (version("a", Some(0)), version("c", Some(2)));
    for (first, is_retried_from_first) in
        [(version("b", None), false), (version("b", Some(1)), true)]
    {
        let mut story = created(&good);
        story.update("A", &good, &first);
        story.raises("ValueError");
        story.update("A", if is_retried_from_first { &first } else { &good }, &last);
        story.raises("ValueError");

        story.update("A", &first, &good);

        let event = story.returns(json!({})).unwrap_or_else(|| panic!("{}", story.last("Reason")));
        assert_eq!(event["Longhaul"]["IsRollback"], true);
    }
}

#[test]
fn a_link_that_is_retried_after_its_handle_has_expired_fails() {
    let handle =
        |name: &str, life: i64| format!("http://127.0.0.1/{name}?Expires={}", 1_800_000_000 + life);
    let expanded = json!({"Ready": true, "Waits": 2});
    let mut story = created(&sized(
        "small",
        json!({"OnEvent": "f", "WaitHandle": handle("1", 43_199), "Expanded": expanded}),
    ));
    let link =
        json!({"Of": "Db", "Index": 2, "Revision": story.responses[0]["Data"]["LonghaulRevision"]});
    story.wait_minutes(24 * 60);

    story.create(&json!({"Longhaul": {"Link": link, "WaitHandle": handle("2", 43_260)}}));

    assert!(story.last("Reason").starts_with("This link's WaitHandle has expired; change"));
}

#[test]
fn a_function_with_the_longest_timeout_is_not_called_while_it_may_still_run() {
    let properties = sized("small", json!({"OnEvent": "f", "Timeouts": {"Create": "50m"}}));
    for looked_up in [None, Some(longhaul_core::time::minutes(30))] {
        let mut story = Story { function_timeout: looked_up, ..Story::new() };
        story.create(&properties);
        story.reply(Reply::Lost).expect("the function is called");

        for _ in 0..30 {
            story.wait_minutes(1);
            assert_eq!(story.returns(json!({})), None);
        }
        story.wait_minutes(1);
        story.wait_minutes(1);
        story.names("A");
    }
}

#[test]
fn a_rollback_goes_back_to_the_original_though_its_replacement_has_the_same_work() {
    let [small, large] = ["small", "large"].map(plain);
    let patient = sized("large", json!({"OnEvent": "on-event", "Timeouts": {"Update": "30m"}}));
    let mut story = created(&small);
    story.update("A", &small, &large);
    story.raises("ValueError");
    // The work is still to be done, so a change of the settings alone calls the handler.
    story.update("A", &large, &patient);
    story.names("B");

    story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
    story.update("B", &patient, &large);

    assert_eq!(story.returns(json!({})).expect("a call is due")["PhysicalResourceId"], "A");
}
