//! `OncePer`, and `Rollback: skip` for a job.

use super::*;

fn kept(size: &str, changes: &[(&str, Value)]) -> Value {
    job(size, &[&[("/Job/Delete", json!(false))], changes].concat())
}

fn once(size: &str, value: &str) -> Value {
    kept(size, &[("/OncePer", json!(value))])
}

/// A stack of the same name, with a record of its own.
fn made_again(earlier: Story, properties: &Value) -> Story {
    let mut story = Story { kept: earlier.kept, requests: earlier.requests, ..Story::new() };
    story.create(properties);
    story
}

#[track_caller]
fn assert_reused(story: &mut Story, id: &str) {
    story.makes_no_call();
    assert_eq!(story.outcome(), ("SUCCESS", id));
    assert_eq!(story.responses.last().unwrap()["Data"], json!({"Rows": 7, "Pool": "p"}));
    let view = story.announced.last().unwrap();
    assert_eq!(view.reused.as_ref().unwrap().physical_resource_id.as_str(), id);
}

#[test]
fn a_run_that_was_rolled_back_is_reused() {
    for setting in [("/OncePer", json!("db-1")), ("/Rollback", json!("skip"))] {
        let [small, large] = ["small", "large"].map(|it| kept(it, std::slice::from_ref(&setting)));
        let mut story = finished(&small);
        story.update("A", &small, &large);
        story.starts("B");
        story.is("DONE");
        for _ in 0..2 {
            story.stack_status = "UPDATE_ROLLBACK_IN_PROGRESS";
            story.update("A", &large, &small);
            assert_eq!(story.outcome(), ("SUCCESS", "A"));
            story.delete("B", &large);

            story.stack_status = "UPDATE_IN_PROGRESS";
            story.update("A", &small, &large);

            assert_reused(&mut story, "B");
        }
        assert!(story.left_behind.is_empty());
    }
}

#[test]
fn a_skipped_rollback_stops_the_run_and_the_next_deployment_starts_another() {
    let skip = [("/Rollback", json!("skip")), ("/Job/NewIds", json!(false))];
    let [small, large] = ["small", "large"].map(|it| job(it, &skip));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("A");

    story.update("A", &large, &small);

    story.is("RUNNING");
    story.aws("Stop", ok());
    story.is("STOPPED");
    story.makes_no_call();
    assert_eq!(story.outcome(), ("SUCCESS", "A"));
    story.stack_status = "UPDATE_IN_PROGRESS";
    story.update("A", &small, &large);
    story.starts("A");
}

#[test]
fn a_new_stack_reuses_the_run_only_for_the_same_value_call_place_and_properties() {
    let with = |pointer, value: &str| {
        kept("small", &[("/OncePer", json!("db-1")), (pointer, json!(value))])
    };
    let first = || finished(&once("small", "db-1"));
    let new_role = with("/Role", "arn:aws:iam::111122223333:role/newer");
    assert_reused(&mut made_again(first(), &new_role), "A");

    for other in [
        once("small", "db-2"),
        once("large", "db-1"),
        kept("small", &[]),
        with("/Trigger", "again"),
        with("/Region", "us-east-1"),
        with("/Role", "arn:aws:iam::444455556666:role/etl"),
        with("/Job/Start/Call", "other:Start"),
    ] {
        made_again(first(), &other).starts("B");
    }
}

#[test]
fn a_new_value_runs_the_job() {
    let mut story = finished(&once("small", "db-1"));
    story.update("A", &once("small", "db-1"), &once("small", "db-2"));
    story.starts("B");
}

#[test]
fn a_run_that_failed_or_was_stopped_or_is_secret_is_not_kept() {
    let properties = once("small", "db-1");
    let mut failed = creating(&properties);
    failed.starts("A");
    failed.is("FAILED");
    let mut stopped = creating(&properties);
    stopped.starts("A");
    stopped.delete(INVENTED, &properties);
    stopped.is("RUNNING");
    stopped.aws("Stop", ok());
    stopped.is("STOPPED");
    let secret = finished(&kept("small", &[("/OncePer", json!("db-1")), ("/NoEcho", json!(true))]));

    assert_eq!([failed, stopped, secret].map(|it| it.kept.len()), [0; 3]);
}

#[test]
fn a_run_that_a_person_passed_or_that_was_there_is_not_kept() {
    let mut by_hand = creating(&once("small", "db-1"));
    by_hand.starts("A");
    by_hand.signal_success(None).unwrap();
    by_hand.wait_minutes(1);

    let if_absent = [
        ("/OncePer", json!("db-1")),
        ("/Job/Start/Read", json!({"Call": "etl:Look"})),
        ("/Job/Start/If", json!("!(Read.Id)")),
        ("/Job/Id", json!("Start.Run.Id || Read.Id")),
        ("/Job/NewIds", json!(false)),
    ];
    let mut was_there = creating(&kept("small", &if_absent));
    was_there.aws("Look", gives(json!({"Id": "A"})));
    was_there.is("DONE");

    for story in [by_hand, was_there] {
        assert_eq!((story.outcome(), story.kept.len()), (("SUCCESS", "A"), 0));
    }
}

#[test]
fn a_run_that_has_yet_to_reach_the_table_is_reused() {
    let [small, large] = ["small", "large"].map(|it| once(it, "db-1"));
    let mut story = finished(&small);
    story.update("A", &small, &large);
    story.starts("B");
    story.is_crashing = true;
    story.is("DONE");
    story.update("A", &large, &small);
    story.delete("B", &large);
    story.kept.clear();

    story.stack_status = "UPDATE_IN_PROGRESS";
    story.update("A", &small, &large);

    story.makes_no_call();
}

#[test]
fn a_kept_run_gives_no_attributes_of_another_definition() {
    let first = once("small", "db-1");
    let mut second = first.clone();
    second["Longhaul"]["Job"]["Data"]["Why"] = json!("Poll.Why");

    let mut story = made_again(finished(&first), &second);
    story.makes_no_call();
    assert!(story.last("Reason").contains("with another Data"), "{}", story.last("Reason"));

    let mut story = made_again(story, &first);
    story.update("A", &first, &second);
    story.is("DONE");
    let stored = json!(story.kept.last()).to_string().to_lowercase();
    assert_eq!(stored.matches("basis").count(), 1, "the earlier Data may be secret: {stored}");
    let mut story = made_again(story, &second);
    story.makes_no_call();
    assert_eq!(story.responses[0]["Data"]["Why"], "no disk");
}

#[test]
fn it_is_refused_with_a_delete_with_always_and_for_a_handler() {
    let value = ("/OncePer", json!("db-1"));
    let always = [value.clone(), ("/Always", json!(true)), ("/Deployment", json!("1"))];
    for (properties, fault) in [
        (job("small", &[value]), "has a Delete"),
        (kept("small", &always), "with Always"),
        (sized("small", json!({"OnEvent": "on-event", "OncePer": "db-1"})), "goes with Job"),
    ] {
        let story = creating(&properties);
        assert!(story.last("Reason").contains(fault), "{}", story.last("Reason"));
    }
}

#[test]
fn a_run_in_another_region_may_have_the_id_of_one_that_was_reused() {
    let [small, large, moved] =
        [("small", "eu-west-1"), ("large", "eu-west-1"), ("small", "us-west-2")].map(
            |(size, region)| {
                let start = ("/Job/Start/Idempotent", json!(true));
                kept(size, &[("/OncePer", json!("db-1")), ("/Region", json!(region)), start])
            },
        );
    let mut story = finished(&small);
    story.stack_status = "UPDATE_IN_PROGRESS";
    story.update("A", &small, &large);
    story.starts("B");
    story.is("DONE");
    story.update("B", &large, &small);
    assert_reused(&mut story, "A");

    story.update("A", &small, &moved);

    assert_eq!(story.starts_a_namesake("A"), "A@111122223333:us-west-2");
}
