//! A `Start` that the service may have acted on, though no reply says so.

use longhaul_core::handler::CallId;
use longhaul_core::leftover::LeftoverChange;
use longhaul_core::time::{minutes, seconds};

use super::*;

fn starting_with(call: &str, is_idempotent: bool) -> Story {
    let start = json!({"Call": call, "Idempotent": is_idempotent});
    creating(&job("small", &[("/Job/Start", start)]))
}

#[track_caller]
fn assert_may_have_started(story: &mut Story) {
    story.makes_no_call();
    assert_eq!(story.last("Status"), "FAILED");
    assert!(story.last("Reason").ends_with("The job may have started."), "{:?}", story.responses);
    let [LeftoverChange::Add(leftover)] = &story.leftovers[..] else {
        panic!("{:?}", story.leftovers)
    };
    assert!(leftover.reason.contains("may have started"));
}

#[test]
fn with_no_token_it_is_never_repeated_and_is_listed_as_a_leftover() {
    let too_large = error("Response", "ResponseTooLarge", None);
    for result in [lost(), error("Service", "InternalFailure", Some(500)), too_large] {
        for call in ["lambda:Invoke", "stepfunctions:GetActivityTask", "etl:Listen"] {
            let mut story = starting_with(call, false);

            story.aws(call.split_once(':').unwrap().1, result.clone());

            assert_may_have_started(&mut story);
        }
    }
}

#[test]
fn it_is_not_repeated_after_its_caller_crashed_either() {
    let mut story = starting_with("etl:Start", false);
    story.reply(Reply::Lost);
    story.resource.bound_call(&CallId(String::new()), minutes(15));

    story.wait_minutes(16);

    assert_may_have_started(&mut story);
}

#[test]
fn it_is_repeated_if_it_has_a_token_only_reads_or_says_that_it_is_idempotent() {
    for (call, is_idempotent) in
        [("ecs:RunTask", false), ("ssm:GetParameter", false), ("etl:Start", true)]
    {
        let (mut story, name) =
            (starting_with(call, is_idempotent), call.split_once(':').unwrap().1);
        let first = story.aws(name, lost());

        let second = story.aws(name, json!({"Response": {"Run": {"Id": "A"}}}));

        story.is("DONE");
        assert_eq!(second["Token"], first["Token"]);
        assert_eq!((story.outcome(), story.leftovers.len()), (("SUCCESS", "A"), 0));
    }
}

#[test]
fn one_that_only_reads_leaves_nothing_behind() {
    let mut story = starting_with("ssm:GetParameter", false);
    story.aws("GetParameter", lost());

    story.wait_minutes(22);

    assert_eq!((story.last("Status"), story.leftovers.len()), ("FAILED", 0));
}

#[test]
fn it_is_not_repeated_once_the_service_may_have_forgotten_its_token() {
    let mut story = starting_with("codebuild:StartBuild", true);
    assert_eq!(story.aws("StartBuild", lost()).get("NotAfter"), None);
    let last_safe = (story.now + seconds(270)).millis() / 1000;

    for _ in 0..5 {
        assert_eq!(story.aws("StartBuild", refused("Throttling"))["NotAfter"], last_safe);
    }

    assert_may_have_started(&mut story);
}

#[test]
fn a_repeat_that_the_job_function_finds_too_late_fails_the_operation() {
    let mut story = starting_with("codebuild:StartBuild", true);
    story.aws("StartBuild", lost());
    story.wait_minutes(10);

    story.aws("StartBuild", error("Repeat", "TooLate", None));

    assert_may_have_started(&mut story);
}

#[test]
fn a_look_up_is_repeated_until_it_shows_the_run_with_the_token() {
    let mut story = creating(&findable());
    let token = story.aws("Start", lost())["Token"].take();
    story.aws("Find", json!({"Response": {"Run": {"Id": "B", "Tag": "another's"}}}));
    for _ in 0..8 {
        story.aws("Find", refused("NotFound"));
    }

    story.aws("Find", json!({"Response": {"Run": {"Id": "A", "Tag": token}}}));

    story.is("DONE");
    assert_eq!((story.outcome(), story.leftovers.len()), (("SUCCESS", "A"), 0));
}

#[test]
fn a_look_up_that_sees_nothing_or_is_denied_leads_to_no_start_and_no_delete() {
    for (result, looks) in [(refused("NotFound"), 10), (refused("AccessDenied"), 2)] {
        let mut story = creating(&findable());
        story.aws("Start", lost());

        for _ in 0..looks {
            story.aws("Find", result.clone());
        }

        assert_may_have_started(&mut story);
        let id = story.last("PhysicalResourceId").to_owned();
        story.delete(&id, &findable());
        story.makes_no_call();
    }
}

#[test]
fn a_cancelled_operation_whose_look_up_sees_nothing_lists_the_run() {
    let mut story = creating(&findable());
    story.aws("Start", lost());
    story.delete(INVENTED, &findable());

    for _ in 0..10 {
        story.aws("Find", refused("NotFound"));
    }

    story.makes_no_call();
    assert_eq!((story.last("Status"), story.left_behind.len()), ("SUCCESS", 1));
}

#[test]
fn a_safe_repeat_that_is_refused_is_followed_by_the_look_up() {
    let mut properties = findable();
    properties["Longhaul"]["Job"]["Start"]["Idempotent"] = true.into();
    let mut story = creating(&properties);
    let token = story.aws("Start", lost())["Token"].take();
    story.aws("Start", refused("AlreadyExists"));

    story.aws("Find", json!({"Response": {"Run": {"Id": "A", "Tag": token}}}));

    story.is("DONE");
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn a_start_is_waited_for_but_a_poll_that_hangs_is_soon_made_again() {
    let mut story = creating(&job("small", &[]));
    assert_eq!(story.starts("A").get("WaitSeconds"), None);
    story.wait_minutes(1);
    assert_eq!(story.reply(Reply::Lost).unwrap()["WaitSeconds"], 60);

    story.wait_minutes(2);

    story.is("DONE");
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
}

#[test]
fn a_time_out_quotes_the_last_error_with_one_full_stop() {
    let mut story = creating(&job("small", &[]));
    story.starts("A");
    let mut busy = refused("Throttling");
    busy["Failure"]["Message"] = "Slow down.".into();
    story.aws("Get", busy.clone());

    story.wait_minutes(56);
    story.returns(busy);
    story.wait_minutes(5);

    let reasons = story.responses.iter().map(|it| it["Reason"].to_string()).collect::<String>();
    assert!(reasons.contains("Slow down. "), "{reasons}");
}
