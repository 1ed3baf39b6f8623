//! Who is answered, and when (rules 1 to 4).

use longhaul_engine::ports::Metric;
use serde_json::json;

use super::*;

#[test]
fn a_job_of_eleven_hours_fifty_succeeds_within_the_history_limit_at_any_interval() {
    let job = hours(11) + minutes(50);
    let intervals = [None, Some("1s"), Some("2s"), Some("5s"), Some("15s")];
    let on_the_short_handle = intervals.map(|interval| (interval, false));
    for (interval, day_long_handles) in on_the_short_handle.into_iter().chain([(None, true)]) {
        let open_points = OpenPoints { day_long_handles, ..OpenPoints::default() };
        let world = World::with(Options { open_points, narrate: false, ..Options::default() });
        let database = Database::polled().timeouts("12h").takes(Create, job);
        let database =
            interval.into_iter().fold(database, |db, pause| db.setting("Polling.Interval", pause));

        let ending = world.stack("shop").deploy(Template::of(database).waiting_for("Db", ""));

        assert!((job..job + seconds(75)).contains(&ending.is(CreateComplete).took));
        assert!(world.usage().longest_history < 25_000, "{interval:?}");
        world.check();
    }
}

#[test]
fn a_job_that_never_ends_gets_a_last_poll_and_fails_with_its_progress() {
    let (world, stack) = scene_with(OpenPoints { day_long_handles: true, ..OpenPoints::default() });
    always(
        &world,
        "is-complete",
        json!({"IsComplete": false, "Longhaul": {"Progress": "40% copied"}}),
    );
    let database = Database::polled().timeouts("12h");
    let template = Template::of(database).waiting_for("Db", "");

    let ending = stack.deploy_without_rollback(template).is(CreateFailed);

    ending.saying("Create timed out after 12h").saying("40% copied");
    let last_poll = world.calls().pop().unwrap().at.since(world.requests()[0].sent_at);
    assert!((hours(12)..hours(12) + seconds(2)).contains(&last_poll));
    assert!(world.usage().longest_history < 25_000);
    world.check();
}

#[test]
fn a_job_that_is_ready_by_its_fifth_poll_meets_no_pause() {
    for (ready_at, pauses) in [(5, false), (6, true)] {
        let (world, stack) = scene();
        world.handler("is-complete", async move |call| {
            Outcome::Return(json!({"IsComplete": call.event["Longhaul"]["Poll"] == ready_at}))
        });

        stack.deploy(Template::of(Database::polled())).is(CreateComplete);

        assert_eq!(world.calls_to("is-complete").len(), ready_at);
        assert_eq!(!world.usage().paused.is_zero(), pauses);
        world.check();
    }
}

#[test]
fn handlers_that_return_nothing_complete_after_two_hours_and_later_see_old_properties() {
    let (world, stack) = scene();
    world.handler("on-event", async |call| {
        Outcome::Return(if call.event["RequestType"] == "Create" { json!({}) } else { Value::Null })
    });
    world.handler("is-complete", async |call| {
        Outcome::Return(json!({"IsComplete": call.now() >= EPOCH + hours(2) + minutes(5)}))
    });
    let database = slow_database().timeouts("3h");

    let created = stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    stack.deploy(Template::of(database.sized("large")).waiting_for("Db", "2")).is(UpdateComplete);

    assert!(created.took > hours(2) + minutes(5));
    let update = &world.calls_to("on-event")[1].event;
    assert_eq!(update["OldResourceProperties"]["Size"], "small");
    assert_eq!(update["ResourceProperties"]["Size"], "large");
    assert_eq!(update["OldResourceProperties"].get("Longhaul"), None);
    world.check();
}

#[test]
fn a_seven_hour_job_and_a_six_hour_update_both_hold_back_their_dependents() {
    let (world, stack) = scene();
    let database = slow_database().timeouts("8h").takes(Create, hours(7)).takes(Update, hours(6));
    let template = |size| {
        let app = json!({"Type": "Test::Native", "DependsOn": format!("DbWait{size}"), "Properties": {"For": size}});
        Template::of(database.clone().sized(size)).waiting_for("Db", size).with_resource("App", app)
    };

    stack.deploy(template("small")).is(CreateComplete);
    stack.deploy(template("large")).is(UpdateComplete);

    let jobs = world.jobs();
    assert!(stack.began(Create, "App") > Some(jobs[0].began_at + hours(7)));
    assert!(stack.began(Update, "App") > Some(jobs[1].began_at + hours(6)));
    world.check();
}

#[test]
fn a_timeout_that_nothing_can_wait_for_is_refused_before_any_call() {
    let (world, stack) = scene();

    let ending = stack.deploy(Template::of(Database::polled().setting("Timeouts.Create", "2h")));

    let ending = ending.is(RollbackComplete).saying("WaitHandle").saying("Transform: Longhaul");
    assert!(ending.took < seconds(10));
    assert!(world.calls().is_empty());
    world.check();
}

#[test]
fn an_update_that_keeps_its_handle_is_waited_for_within_the_hour_and_refused_beyond_it() {
    let (world, stack) = scene();
    let database = slow_database().setting("Timeouts.Update", "50m").takes(Update, minutes(40));
    let deploy = |database: Database| stack.deploy(Template::of(database).waiting_for("Db", ""));
    deploy(database.clone()).is(CreateComplete);

    let short = deploy(database.clone().sized("large")).is(UpdateComplete);
    let long = deploy(database.sized("huge").setting("Timeouts.Update", "6h"));

    assert!(short.took > minutes(40));
    assert!(long.is(UpdateRollbackComplete).saying("rename").took < minutes(1));
    assert_eq!(world.work(), ["Create", "Update db-1"]);
    world.check();
}

#[test]
fn with_no_handle_a_request_fails_before_its_service_timeout_and_polling_ends_by_the_deadline() {
    let (world, stack) = scene();
    let database = Database::polled().property("ServiceTimeout", 60).takes(Create, hours(99));

    let ending = stack.deploy_without_rollback(Template::of(database)).is(CreateFailed);

    ending.saying("still running");
    let sent_at = world.requests()[0].sent_at;
    assert!(first_answer(&world).at < sent_at + seconds(60));
    world.check();
    assert!(world.calls().pop().unwrap().at < sent_at + minutes(20) + seconds(2));
}

#[test]
fn a_request_is_answered_in_time_even_in_the_middle_of_a_call() {
    let (world, stack) = scene();
    let database = Database::all_at_once().property("ServiceTimeout", 60).takes(Create, minutes(9));

    let ending = stack.deploy(Template::of(database).waiting_for("Db", "")).is(CreateComplete);

    assert!(first_answer(&world).at < EPOCH + seconds(60) && ending.took > minutes(9));
    world.check();
}

#[test]
fn a_late_event_is_still_answered_in_time_under_either_signature() {
    for old_signatures in [false, true] {
        let (world, stack) = scene_with(OpenPoints { old_signatures, ..OpenPoints::default() });
        world.arrange(Effect::Request, [Mishap::Delay(minutes(10))]);
        let database = slow_database().timeouts("3h").takes(Create, hours(2));

        stack.deploy(Template::of(database).waiting_for("Db", "")).is(CreateComplete);

        world.check();
    }
}

#[test]
fn a_rollback_runs_though_its_handle_expired_days_ago() {
    let (world, stack) = scene();
    let database = slow_database().timeouts("6h");
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    world.run_for(hours(48));

    let failing = database.sized("large").fated(Update, Fate::FailsAtTheEnd);
    stack.deploy(Template::of(failing).waiting_for("Db", "2")).is(UpdateRollbackComplete);

    let rollback = &world.jobs()[2].event;
    assert_eq!(rollback["ResourceProperties"]["Size"], "small");
    assert_eq!(rollback["Longhaul"]["IsRollback"], true);
    world.check();
}

#[test]
fn a_rollback_of_two_failed_updates_at_once_is_not_refused_for_its_spent_handle() {
    let (world, stack) = scene();
    let database = slow_database().timeouts("6h");
    stack.deploy(Template::of(&database).waiting_for("Db", "")).is(CreateComplete);
    for size in ["large", "huge"] {
        let failing =
            database.clone().sized(size).takes(Update, hours(2)).fated(Update, Fate::FailsAtTheEnd);
        stack
            .deploy_without_rollback(Template::of(failing).waiting_for("Db", size))
            .is(UpdateFailed);
    }

    stack.continue_rollback().is(UpdateRollbackComplete);

    assert_eq!(world.jobs()[3].event["Longhaul"]["IsRollback"], true);
    world.check();
}

fn fail_a_seven_hour_update(stack: &Stack, database: Database) -> Ending {
    let database = database.timeouts("8h").takes(Update, hours(7));
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    let failing = database.sized("large").fated(Update, Fate::FailsAtTheEnd);
    stack.deploy(Template::of(failing).waiting_for("Db", "2"))
}

#[test]
fn each_retry_of_a_seven_hour_rollback_attaches_to_it() {
    let (world, stack) = scene();
    let failed = fail_a_seven_hour_update(&stack, slow_database());
    failed.is(UpdateRollbackFailed).saying("still running").saying("longhaul resume shop");

    let retries = (1..20).find(|_| stack.continue_rollback().status == UpdateRollbackComplete);

    assert_eq!(retries, Some(7));
    assert_eq!(world.calls_to("on-event").len(), 3);
    world.check();
}

#[test]
fn a_background_rollback_frees_the_stack_and_its_failure_raises_the_alarm() {
    let (world, stack) = scene();
    let database = slow_database().setting("Rollback", "background");

    fail_a_seven_hour_update(&stack, database.fated(Update, Fate::FailsAtTheEnd))
        .is(UpdateRollbackComplete);

    assert_eq!(world.usage().metric(Metric::BackgroundFailures), 0);
    world.check();
    assert_eq!(world.usage().metric(Metric::BackgroundFailures), 1);
}

#[test]
fn settings_that_come_as_strings_are_read_as_what_they_say() {
    let (world, stack) = scene();
    let database = Database::polled().setting("Polling.NoWait", "0").setting("Optimistic", "false");

    stack
        .deploy(Template::of(database.takes(Create, minutes(5))).waiting_for("Db", ""))
        .is(CreateComplete);

    let calls = world.calls();
    assert!(calls[1].at.since(calls[0].at).as_millis() > 900);
    assert!(first_answer(&world).at > EPOCH + minutes(5));
    world.check();
}
