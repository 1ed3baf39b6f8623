//! A handle's URL lives a second under twelve hours, or a day (rules 2 and 4).

use longhaul_core::control::{Command, CommandReply};
use serde_json::json;

use super::*;

/// A hand-written pair whose handle is made this long before the database's request.
fn with_old_handle(database: Database, age: std::time::Duration) -> Template {
    Template::of(database.attribute("DependsOn", "Network"))
        .with_native("Network", json!({"Seconds": age.as_secs()}))
        .waiting_for("Db", "")
}

#[test]
fn a_job_of_eleven_hours_fifty_is_created_and_updated_on_a_handle_of_43199_seconds() {
    let (world, stack) = scene();
    let job = hours(11) + minutes(50);
    let database = Database::polled().timeouts("12h").takes(Create, job).takes(Update, job);

    let created = stack.deploy(Template::of(&database).with_app().expanded()).is(CreateComplete);
    let update = Template::of(database.sized("large")).with_app().expanded();
    let updated = stack.deploy(update).is(UpdateComplete);

    let handle = world.requests()[0].settings()["WaitHandle"].to_string();
    assert!(
        world.requests().iter().any(|it| it.settings().to_string().contains("=43199")),
        "{handle}"
    );
    assert!(created.took > job && updated.took > job);
    assert_eq!(stack.properties("App")["Endpoint"], "db-1:large");
    world.check();
}

#[test]
fn handlers_show_and_the_reason_all_give_the_deadline_that_the_handle_allows() {
    let (world, stack) = scene();
    always(&world, "is-complete", json!({"IsComplete": false}));
    let template = with_old_handle(slow_database().timeouts("12h"), seconds(20));

    let ending = stack.deploy_without_rollback(template).is(CreateFailed);

    let last_poll = world.calls().pop().unwrap();
    let deadline = last_poll.event["Longhaul"]["Deadline"].as_str().unwrap();
    assert!(deadline.starts_with("2027-01-01T11:5"), "{deadline}");
    assert!(last_poll.at > EPOCH + hours(11) + minutes(56), "{:?}", last_poll.at);
    assert!(ending.saying(deadline).saying("short of the full 12h").took < hours(12));
    let show = Command::Show { operation_id: last_poll.operation_id().parse().unwrap() };
    let CommandReply::Operation(view) = world.command(&show) else { panic!("no operation") };
    assert_eq!(view.deadline, deadline);
    world.check();
}

#[test]
fn a_last_poll_that_hangs_still_leaves_time_for_the_signal() {
    let (world, stack) = scene();
    world.handler("is-complete", async |call| {
        if call.now() > EPOCH + hours(11) + minutes(56) {
            call.sleep(minutes(9)).await;
        }
        Outcome::Return(json!({"IsComplete": false}))
    });
    let template = with_old_handle(slow_database().timeouts("12h"), seconds(20));

    stack.deploy_without_rollback(template).is(CreateFailed).saying("Create timed out after 11h5");

    world.check();
}

#[test]
fn a_handle_may_fall_short_by_a_twelfth_and_beyond_that_the_reason_gives_a_timeout_that_does() {
    let deploy = |timeout: &str, age| {
        let (world, stack) = scene();
        let ending = stack.deploy(with_old_handle(slow_database().timeouts(timeout), age));
        world.check();
        (ending, world.calls().len())
    };

    deploy("12h", minutes(59)).0.is(CreateComplete);
    deploy("12h", minutes(61)).0.is(RollbackComplete).saying("exceeds the life of the WaitHandle");
    let (refused, calls) = deploy("12h", hours(6));
    refused.is(RollbackComplete).saying("the longest timeout that would do is 6h32m");
    assert_eq!(calls, 0);
    deploy("6h32m", hours(6)).0.is(CreateComplete);
    deploy("6h33m", hours(6)).0.is(RollbackComplete);
}

#[test]
fn the_default_timeout_is_shortened_too_and_never_refused() {
    let (world, stack) = scene();
    let database = Database::polled().takes(Create, minutes(15));

    let ending = stack.deploy_without_rollback(with_old_handle(database, hours(12) - minutes(10)));

    ending.is(CreateFailed).saying("short of the full 20m");
    world.check();
}
