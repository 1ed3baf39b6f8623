//! `OnCancel`, and what a reason says of work that outlasts its operation.

use longhaul_core::control::Verdict;
use longhaul_core::handler::{CallId, Refusal, Reply};
use serde_json::{Value, json};

use crate::story::*;

fn cancellable() -> Value {
    sized("small", json!({"OnEvent": "f", "IsComplete": "g", "OnCancel": "h"}))
}

fn polling(properties: &Value) -> Story {
    let mut story = Story::new();
    story.create(properties);
    story.returns(json!({"PhysicalResourceId": "A", "JobId": "j-1"}));
    story
}

#[test]
fn it_is_called_once_with_the_polls_event_and_the_cause() {
    for cause in ["TimedOut", "Cancelled", "Superseded"] {
        let mut story = polling(&cancellable());
        let id = view(&story).operation_id;
        match cause {
            "TimedOut" => story.wait_minutes(22),
            "Superseded" => story.delete(INVENTED, &cancellable()),
            _ => drop(story.resource.decide(
                &id,
                &Verdict::Failed { reason: "No.".into() },
                story.now,
            )),
        }

        let event = story.returns(Value::Null).unwrap();

        assert_eq!((&event["Longhaul"]["Cause"], &event["JobId"]), (&json!(cause), &json!("j-1")));
        assert_eq!(
            (&event["RequestType"], &event["PhysicalResourceId"]),
            (&json!("Create"), &json!("A"))
        );
        assert!(
            story.responses[0]["Reason"].as_str().unwrap().ends_with("OnCancel is being called.")
        );
        let next = story.returns(json!({})).map(|event| event["RequestType"].clone());
        assert_eq!(next, (cause == "Superseded").then(|| json!("Delete")));
    }
}

#[test]
fn its_failure_is_noted_and_blocks_nothing() {
    let mut story = polling(&cancellable());
    story.delete(INVENTED, &cancellable());
    story.reply(Reply::Refused(Refusal::Busy("TooManyRequestsException".into())));
    story.wait_minutes(1);

    story.raises("ValueError");

    let noted = &story.corrections[0].timeline.last().unwrap().text;
    assert!(noted.starts_with("Warning: OnCancel (h) raised ValueError"), "{noted}");
    assert_eq!(story.returns(json!({})).unwrap()["RequestType"], "Delete");
}

#[test]
fn it_is_not_called_if_the_work_failed_by_itself_or_never_began() {
    let mut failed = polling(&cancellable());
    failed.raises("JobFailed");
    let mut unbegun = Story::new();
    unbegun.create(&cancellable());
    unbegun.wait_minutes(22);

    for mut story in [failed, unbegun] {
        assert_eq!(story.returns(Value::Null), None);
        assert!(!story.last("Reason").contains("OnCancel"), "{}", story.last("Reason"));
    }
}

#[test]
fn without_it_the_reason_says_that_the_job_may_still_be_running() {
    let mut story = polling(&sized("small", json!({"OnEvent": "f", "IsComplete": "g"})));
    story.wait_minutes(22);
    assert!(story.last("Reason").contains("The job may still be running"));
}

#[test]
fn every_call_has_the_same_uuid_as_its_token() {
    let mut story = Story::new();
    story.create(&cancellable());

    let [first, poll] =
        [(); 2].map(|()| story.returns(json!({})).unwrap()["Longhaul"]["Token"].take());

    let lengths: Vec<_> = first.as_str().unwrap().split('-').map(str::len).collect();
    assert_eq!((lengths, first), (vec![8, 4, 4, 4, 12], poll));
}

#[test]
fn it_is_called_whatever_becomes_of_the_call_that_was_in_flight() {
    let body = |text: &str| longhaul_core::Secret::new(text.as_bytes().to_vec());
    for reply in
        [Reply::Raised(body("{}")), Reply::Returned(body("{}")), Reply::Returned(body("["))]
    {
        let mut story = Story::new();
        story.create(&cancellable());
        let call = story.resource.begin_call(&CallId("first".into()), story.now).unwrap();
        story.delete(INVENTED, &cancellable());
        assert!(story.last("Reason").ends_with("OnCancel is being called."));

        story.resource.finish_call(&call.id, &reply, story.now);

        assert_eq!(story.returns(Value::Null).unwrap()["Longhaul"]["Cause"], "Superseded");
    }
}
