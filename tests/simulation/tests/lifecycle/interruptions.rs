//! CloudFormation or the operator steps in while a handler is at work.

use longhaul_core::control::{Command, CommandReply};
use longhaul_core::view::Status as OperationStatus;
use serde_json::json;

use super::*;

fn cancel_the_one_that_is(world: &World, status: OperationStatus) {
    let list = Command::List { stack: None, ended: false, limit: 10 };
    let CommandReply::Operations(views) = world.command(&list) else { panic!("no list") };
    let view = views.into_iter().find(|view| view.status == status).expect("one has that status");
    let reply = world.command(&Command::Cancel { operation_id: view.operation_id });
    assert!(matches!(reply, CommandReply::Operation(_)), "{reply:?}");
}

#[test]
fn a_rollback_that_is_cancelled_for_anothers_failure_does_its_work_once() {
    // The rollback is sent again while its job runs, and after that has ended.
    for pause in [minutes(1), hours(2)] {
        let (world, stack) =
            scene_with(OpenPoints { cancels_rollbacks: true, ..OpenPoints::default() });
        let database = slow_database().timeouts("50m").takes(Update, minutes(20));
        let first = Template::of(&database).failing_rollback_after(seconds(1));
        stack.deploy(first).is(CreateComplete);
        let update = Template::of(database.sized("large")).failing_rollback_after(minutes(5));

        let ending = stack.deploy(update.failing_after(minutes(1)));
        ending.is(UpdateRollbackFailed).saying("Its rollback was told to fail");
        assert!(world.requests()[2].abandoned_at.is_some());
        world.run_for(pause);
        stack.continue_rollback().is(UpdateRollbackComplete);

        assert_eq!(world.requests().len(), 4);
        assert_eq!(world.work(), ["Create", "Update db-1", "Update db-1"]);
        assert_eq!(stack.attribute("Db", "Endpoint"), "db-1:small");
        assert!(world.left_behind().is_empty());
        world.check();
    }
}

/// Its Create is cancelled after a minute, in a first call that stays for nine.
fn cancelled_in_its_first_call(delete_timeout: &str) -> Template {
    let database = Database::all_at_once().setting("Timeouts.Delete", delete_timeout);
    Template::of(database.takes(Create, minutes(9))).failing_after(minutes(1))
}

#[test]
fn a_delete_that_times_out_behind_the_creates_first_call_raises_the_alarm() {
    let (world, stack) = scene();

    let ending = stack.deploy(cancelled_in_its_first_call("2m"));

    ending.is(RollbackFailed).saying("still exists");
    world.check();
    assert_eq!(world.left_behind(), [world.jobs()[0].stand_in()]);
}

#[test]
fn a_delete_that_is_cancelled_before_any_handler_has_it_raises_the_alarm() {
    let (world, stack) = scene();
    stack.begin_deploy(cancelled_in_its_first_call("20m"));
    world.run_for(minutes(3));

    cancel_the_one_that_is(&world, OperationStatus::Waiting);

    stack.wait().is(RollbackFailed).saying("longhaul cancel").saying("still exists");
    world.check();
    assert_eq!(world.left_behind(), [world.jobs()[0].stand_in()]);
}

#[test]
fn a_retry_that_names_the_failed_creates_database_too_late_does_not_get_it_deleted() {
    let (world, stack) = scene();
    world.resume_failed_jobs();
    // The Create is answered early, and Lambda then cuts its only call off.
    let database = Database::all_at_once().timeouts("1h").property("ServiceTimeout", 60);
    let database = database.takes(Create, minutes(11)).takes(Update, seconds(30));
    let attempt = |number: u32| {
        let database = database.clone().setting("Trigger", number);
        Template::of(database).waiting_for("Db", &number.to_string())
    };
    stack.deploy_without_rollback(attempt(1)).is(CreateFailed);
    stack.begin_deploy_without_rollback(attempt(2));
    world.run_for(seconds(15));

    cancel_the_one_that_is(&world, OperationStatus::Starting);
    stack.wait().is(CreateFailed);
    world.settle();

    assert_eq!(world.databases(), ["db-1"]);
    assert_eq!(world.left_behind(), ["db-1"]);
    stack.deploy_without_rollback(attempt(3)).is(CreateComplete);
    assert_eq!(stack.attribute("Db", "Endpoint"), "db-1:small");
    world.check();
}

#[test]
fn a_promised_replacement_that_the_stack_never_heard_of_is_reported_before_it_has_a_name() {
    let (world, stack) = scene();
    let database = Database::by_callback().timeouts("8h").setting("ReplaceOn", json!(["Name"]));
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    let replacement = database.named("other").takes(Update, hours(4));
    stack.begin_deploy(Template::of(replacement).waiting_for("Db", "2"));
    world.run_until(|| world.requests().len() == 2);

    // The early answer comes between the cancel and the rollback.
    world.run_for(minutes(55) - seconds(2));
    stack.cancel().is(UpdateRollbackFailed);
    stack.delete().is(DeleteFailed);

    world.check();
    assert_eq!(world.answer(&world.requests()[1]).unwrap().body["Status"], "SUCCESS");
    assert_eq!(world.left_behind(), [world.jobs()[1].stand_in()]);
}

#[test]
fn what_failed_deployments_have_yet_to_clean_up_keeps_its_private_for_a_late_delete() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);
    for name in ["second", "third"] {
        let template = Template::of(Database::polled().named(name)).failing_after(minutes(1));
        stack.deploy_without_rollback(template).is(UpdateFailed);
    }
    // The newest is deleted first.
    let late = Mishap::Delay(minutes(5));
    world.arrange(Effect::Request, [Mishap::Delay(seconds(0)), late, late]);

    stack.delete().is(DeleteComplete);

    let deletes = world.jobs().into_iter().filter(|job| job.kind == Delete);
    let owners: Vec<_> =
        deletes.map(|job| job.event["Longhaul"]["Private"]["Of"].clone()).collect();
    assert_eq!(owners, ["db-3", "db-1", "db-2"]);
    world.check();
}

#[test]
fn a_time_out_at_the_end_of_a_handles_life_is_signalled_though_the_poll_and_a_sweep_hang() {
    let (world, stack) = scene();
    let database = slow_database().timeouts("12h").takes(Create, hours(13));
    stack.begin_deploy_without_rollback(Template::of(database).waiting_for("Db", ""));
    world.run_for(hours(11) + minutes(56));

    world.arrange(Effect::Load, [Mishap::Hang]);
    world.arrange(Effect::Save, [Mishap::Hang]);

    stack.wait().is(CreateFailed).saying("Create timed out");
    assert_eq!(world.faults_struck(), 2);
    world.check();
}
