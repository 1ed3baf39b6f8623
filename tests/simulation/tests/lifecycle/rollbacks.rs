//! The settings that a rollback goes by, and what a retry is told (rule 3).

use serde_json::json;

use super::*;

/// An Update to `large` fails at once. Every other job takes `takes`.
fn failing_update(world: &World, takes: std::time::Duration) {
    world.plan_jobs(move |event| match event["ResourceProperties"]["Size"] == "large" {
        true => Plan { fate: Fate::FailsAtTheEnd, ..Plan::default() },
        false if event["RequestType"] == "Update" => Plan { takes, ..Plan::default() },
        false => Plan::default(),
    });
}

#[test]
fn a_rollback_gets_the_longer_of_the_two_timeouts() {
    for (before, after) in [("10m", "6h"), ("6h", "10m")] {
        let (world, stack) = scene();
        failing_update(&world, minutes(50));
        let database = |timeout| Database::polled().setting("Timeouts.Update", timeout);
        stack.deploy(Template::of(database(before)).expanded()).is(CreateComplete);

        let update = Template::of(database(after).sized("large")).expanded();
        assert!(stack.deploy(update).is(UpdateRollbackComplete).took > minutes(50));

        world.check();
    }
}

#[test]
fn a_rollback_goes_to_the_background_if_either_side_says_so() {
    for (before, after) in [("wait", "background"), ("background", "wait")] {
        let (world, stack) = scene();
        failing_update(&world, hours(3));
        let database = |rollback| slow_database().timeouts("6h").setting("Rollback", rollback);
        stack.deploy(Template::of(database(before)).waiting_for("Db", "1")).is(CreateComplete);

        let update = Template::of(database(after).sized("large")).waiting_for("Db", "2");
        assert!(stack.deploy(update).is(UpdateRollbackComplete).took < hours(1));

        world.check();
    }
}

#[test]
fn a_rollback_that_the_updates_replace_on_calls_a_replacement_stays_out_of_the_background() {
    let (world, stack) = scene();
    failing_update(&world, hours(3));
    let database = slow_database().timeouts("6h");
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);

    let update = database.setting("Rollback", "background").setting("ReplaceOn", json!(["Size"]));
    let ending = stack.deploy(Template::of(update.sized("large")).waiting_for("Db", "2"));

    ending.is(UpdateRollbackFailed).saying("still running");
    world.check();
}

/// The first job of the kind fails after 70 minutes, when CloudFormation has stopped waiting.
fn failing_late(world: &World, is_meant: fn(&Value) -> bool) {
    let has_failed = std::cell::Cell::new(false);
    world.plan_jobs(move |event| match event["ResourceProperties"]["Size"] == "large" {
        true => Plan { fate: Fate::FailsAtTheEnd, ..Plan::default() },
        false if is_meant(event) && !has_failed.replace(true) => {
            Plan { takes: minutes(70), fate: Fate::FailsAtTheEnd, ..Plan::default() }
        }
        false => Plan::default(),
    });
}

fn rollback_that_fails_late() -> (World, Stack) {
    let (world, stack) = scene();
    failing_late(&world, |event| event["Longhaul"]["IsRollback"] == true);
    let database = Database::polled().timeouts("6h");
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    let update = Template::of(database.sized("large")).waiting_for("Db", "2");
    stack.deploy(update).is(UpdateRollbackFailed).saying("still running");
    (world, stack)
}

#[test]
fn a_retry_over_ten_minutes_after_a_failure_runs_the_handler_again() {
    let (world, stack) = rollback_that_fails_late();
    world.run_for(minutes(28));

    stack.continue_rollback().is(UpdateRollbackComplete);

    assert_eq!(world.work(), ["Create", "Update db-1", "Update db-1", "Update db-1"]);
    world.check();
}

#[test]
fn a_sooner_retry_gets_the_failure_with_its_time_and_the_next_runs_the_handler() {
    let (world, stack) = rollback_that_fails_late();
    world.run_for(minutes(24));

    let told = stack.continue_rollback().is(UpdateRollbackFailed);

    told.saying("2027-01-01T01:1")
        .saying("one more retry runs the handler")
        .saying("disks are full");
    stack.continue_rollback().is(UpdateRollbackComplete);
    world.check();
}

#[test]
fn a_late_retry_of_a_delete_runs_the_handler_again_too() {
    let (world, stack) = scene();
    failing_late(&world, |event| event["RequestType"] == "Delete");
    stack.deploy(Template::of(Database::polled().setting("Timeouts.Delete", "2h")));
    stack.delete().is(DeleteFailed).saying("still running");
    world.run_for(hours(1));

    stack.delete().is(DeleteComplete);

    world.check();
}

#[test]
fn a_timeout_equal_to_service_timeout_runs_and_its_reason_explains_the_early_answer() {
    let (world, stack) = scene();
    let database = Database::polled().timeouts("1h").takes(Create, minutes(58));

    let ending = stack.deploy_without_rollback(Template::of(database)).is(CreateFailed);

    ending.saying("still running").saying("answers 5m early");
    world.check();
}
