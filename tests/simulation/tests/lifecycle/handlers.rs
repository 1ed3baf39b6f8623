//! Handlers that misbehave, and Lambda refusing to run them (rules 12 and 13).

use longhaul_core::handler::Refusal;
use longhaul_engine::ports::Metric;
use serde_json::json;

use super::*;

fn fail_to_create(stack: &Stack, database: Database) -> Ending {
    stack.deploy_without_rollback(Template::of(database)).is(CreateFailed)
}

#[test]
fn is_complete_returning_null_fails_and_says_what_it_must_return() {
    let (world, stack) = scene();
    always(&world, "is-complete", Value::Null);

    fail_to_create(&stack, Database::polled()).saying(r#"{"IsComplete": true}"#);

    world.check();
}

#[test]
fn a_handler_that_fails_on_import_is_named_with_the_cause_within_seconds() {
    let (world, stack) = scene();
    world.handler("on-event", async |_| {
        Outcome::raise("Runtime.ImportModuleError", "No module named 'yaml'")
    });

    let ending = fail_to_create(&stack, Database::polled());

    assert!(ending.saying("on-event").saying("No module named 'yaml'").took < seconds(3));
    world.check();
}

#[test]
fn a_handler_that_has_been_deleted_is_named_with_the_tag_once_iam_has_had_its_minute() {
    let (world, stack) = scene();

    let ending = fail_to_create(&stack, Database::polled().setting("OnEvent", "gone"));

    assert!(ending.saying("(gone) is missing or untagged").saying("`longhaul`").took < seconds(70));
    world.check();
}

#[test]
fn a_functions_own_timeout_is_told_apart_from_the_operations() {
    let (world, stack) = scene();
    world.limit_handler("all-at-once", seconds(3));

    let ending = fail_to_create(&stack, Database::all_at_once().takes(Create, minutes(1)));

    ending.saying("the function's own timeout, not the operation's");
    world.check();
}

#[test]
fn a_handler_that_is_inactive_for_three_minutes_is_waited_for() {
    let (world, stack) = scene();
    world.refuse_calls("on-event", Refusal::Busy("ResourceNotReadyException".into()), minutes(3));

    let ending = stack.deploy(Template::of(Database::polled())).is(CreateComplete);

    assert!((minutes(3)..minutes(4)).contains(&ending.took));
    assert!(world.usage().function_time[&Function::Poll] < seconds(5));
    world.check();
}

#[test]
fn a_poll_finds_the_last_polls_cursor_in_its_state() {
    let (world, stack) = scene();
    always(&world, "on-event", json!({}));
    world.handler("is-complete", async |call| {
        let cursor = call.event["Longhaul"]["State"]["Cursor"].as_u64().unwrap_or(0) + 10;
        Outcome::Return(
            json!({"IsComplete": cursor == 90, "Longhaul": {"State": {"Cursor": cursor}}}),
        )
    });

    stack.deploy(Template::of(Database::polled())).is(CreateComplete);

    assert_eq!(world.calls_to("is-complete").len(), 9);
    world.check();
}

#[test]
fn one_poll_in_six_hundred_may_be_throttled_or_time_out() {
    let (world, stack) = scene();
    let polls = std::cell::Cell::new(0);
    world.handler("is-complete", async move |call| {
        match polls.replace(polls.get() + 1) {
            200 => return Outcome::raise("ClientError", "An error occurred (ThrottlingException)"),
            400 => call.sleep(hours(1)).await,
            _ => {}
        }
        call.is_complete().await
    });
    let database = Database::polled().timeouts("8h").takes(Create, hours(7));

    stack.deploy(Template::of(database).waiting_for("Db", "")).is(CreateComplete);

    let polls = world.calls_to("is-complete");
    assert!(polls.len() > 600);
    assert_eq!(
        polls.iter().filter(|call| matches!(call.outcome, Some(Outcome::Raise { .. }))).count(),
        2
    );
    world.check();
}

#[test]
fn errors_in_a_row_are_tolerated_up_to_the_setting() {
    for (errors, status) in [(2, CreateComplete), (3, CreateFailed)] {
        let (world, stack) = scene();
        world.handler("is-complete", async move |call| {
            if call.event["Longhaul"]["Poll"].as_u64() <= Some(errors) {
                return Outcome::raise("NotFound", "not visible yet");
            }
            call.is_complete().await
        });

        let database = Database::polled().setting("Polling.TolerateErrors", 2);
        stack.deploy_without_rollback(Template::of(database)).is(status);

        world.check();
    }
}

#[test]
fn ten_operations_finish_on_an_account_that_runs_ten_functions() {
    let world = World::with(Options { concurrency: 10, ..Options::default() });
    let plan =
        Plan { takes: minutes(3), first_call: seconds(2), poll: seconds(1), ..Plan::default() };
    world.plan_jobs(move |_| plan);
    let add = |template: Template, index| template.with(&format!("Db{index}"), Database::polled());

    let ending = world.stack("shop").deploy((0..10).fold(Template::default(), add));

    assert!(ending.is(CreateComplete).took < minutes(5));
    assert!(world.usage().throttled_invocations > 0);
    world.check();
}

#[test]
fn a_cleanup_whose_handler_has_lost_its_tag_raises_the_alarm() {
    let (world, stack) = scene();
    let rest = Template::default().with_native("Network", json!({}));
    stack.deploy(rest.clone().with("Db", Database::polled())).is(CreateComplete);
    world.refuse_calls("on-event", Refusal::Denied, hours(24));

    stack.deploy(rest).is(UpdateComplete);

    let answer = world.answer(world.requests().last().unwrap()).unwrap();
    assert!(answer.body["Reason"].as_str().unwrap().contains("db-1 still exists"));
    assert!(world.usage().metric(Metric::BackgroundFailures) > 0);
    assert_eq!(world.left_behind()[0], "db-1");
    world.check();
}
