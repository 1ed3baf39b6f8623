//! `Rollback: hold`: relays keep the stack in its cleanup (rule 3).

use std::time::Duration;

use longhaul_engine::ports::Metric;
use serde_json::json;

use super::*;

fn holding() -> Database {
    slow_database()
        .setting("Rollback", "hold")
        .setting("Timeouts.Update", "6h")
        .attribute("DependsOn", "Network")
}

fn with_network(database: Database) -> Template {
    Template::of(database).with_native("Network", json!({})).with_app().expanded()
}

fn failing_update(database: Database) -> Template {
    with_network(database.sized("large").fated(Update, Fate::FailsAtTheEnd))
}

fn failures(stack: &Stack) -> Vec<(String, String)> {
    let failure = |event: StackEvent| Some((event.resource.logical_id, event.outcome?.err()?));
    stack.events().into_iter().filter_map(failure).collect()
}

fn background_alarms(world: &World) -> u64 {
    world.usage().metric(Metric::BackgroundFailures)
}

#[test]
fn a_long_rollback_completes_only_after_its_work_with_nobody_present() {
    // The update that fails may be the one that adds the setting.
    for first in [holding(), holding().setting("Rollback", "wait")] {
        let (world, stack) = scene();
        stack.deploy(with_network(first.takes(Update, hours(5)))).is(CreateComplete);

        let ending = stack.deploy(failing_update(holding())).is(UpdateRollbackComplete);

        assert!((hours(5)..hours(5) + minutes(20)).contains(&ending.took), "{:?}", ending.took);
        assert_eq!((failures(&stack).len(), background_alarms(&world)), (1, 0));
        world.check();
    }
}

#[test]
fn a_failure_is_in_a_relays_event_and_raises_the_alarm_but_cannot_fail_the_stack() {
    let (world, stack) = scene();
    let first = holding().takes(Update, hours(3)).fated(Update, Fate::FailsAtTheEnd);
    stack.deploy(with_network(first)).is(CreateComplete);

    stack.deploy(failing_update(holding())).is(UpdateRollbackComplete);

    let [_, (relay, reason)] = &failures(&stack)[..] else { panic!("{:?}", failures(&stack)) };
    assert!(
        relay.starts_with("DbHold3") && reason.starts_with("The Rollback of Db failed"),
        "{relay}: {reason}"
    );
    assert!(reason.contains("the disks are full"));
    assert_eq!(background_alarms(&world), 1);
    stack.delete().is(DeleteComplete);
    world.check();
}

#[test]
fn when_the_last_relay_runs_out_the_rollback_goes_on_in_the_background() {
    let (world, stack) = scene();
    let database = holding().setting("Timeouts.Update", "20h");
    stack.deploy(with_network(database.clone().takes(Update, hours(18)))).is(CreateComplete);

    let ending = stack.deploy(failing_update(database)).is(UpdateRollbackComplete);

    assert!((hours(12)..hours(13)).contains(&ending.took), "{:?}", ending.took);
    world.check();
    assert!(world.calls().pop().unwrap().at > EPOCH + hours(18));
    assert_eq!(background_alarms(&world), 0);
}

fn replace(open_points: OpenPoints, delete: Duration, fate: Fate) -> (World, Stack, Ending) {
    let (world, stack) = scene_with(open_points);
    let database = holding().setting("Timeouts.Delete", "8h");
    let first = database.clone().takes(Delete, delete).fated(Delete, fate);
    stack.deploy(with_network(first)).is(CreateComplete);
    let ending = stack.deploy(with_network(database.named("other"))).is(UpdateComplete);
    (world, stack, ending)
}

#[test]
fn the_last_deployments_relays_hold_a_replacements_long_delete_in_either_order() {
    for cleans_up_in_old_order in [false, true] {
        let open_points = OpenPoints { cleans_up_in_old_order, ..OpenPoints::default() };

        let (world, stack, ending) = replace(open_points, hours(7), Fate::Succeeds);

        assert!(ending.took > hours(7), "{:?}", ending.took);
        assert_eq!(failures(&stack), []);
        assert_eq!(world.databases().len(), 1);
        world.check();
    }
}

#[test]
fn such_a_delete_is_tried_three_times_and_then_reported() {
    let (world, stack, _) = replace(OpenPoints::default(), hours(2), Fate::FailsAtTheEnd);

    assert_eq!(world.jobs().iter().filter(|job| job.kind == Delete).count(), 3);
    assert!(failures(&stack)[0].1.starts_with("The Delete of Db failed"), "{:?}", failures(&stack));
    assert_eq!(background_alarms(&world), 1);
    world.check();
}

#[test]
fn without_it_the_still_running_reason_names_the_setting() {
    let (world, stack) = scene();
    let database = holding().setting("Rollback", "wait");
    stack.deploy(with_network(database.clone().takes(Update, hours(2)))).is(CreateComplete);

    stack
        .deploy(failing_update(database))
        .is(UpdateRollbackFailed)
        .saying("Longhaul.Rollback: hold");
    world.check();
}

#[test]
fn a_held_rollback_can_be_extended_only_as_far_as_its_relays_last() {
    let (world, stack) = scene();
    stack.deploy(with_network(holding().takes(Update, hours(6) + minutes(10)))).is(CreateComplete);
    stack.begin_deploy(failing_update(holding()));
    world.run_for(hours(5));

    assert!(world.extend(hours(1)).unwrap_err().contains("its last relay ends then"));
    world.extend(minutes(20)).unwrap();

    assert!(stack.wait().is(UpdateRollbackComplete).took > hours(6) + minutes(10));
    assert_eq!(background_alarms(&world), 0);
    world.check();
}

#[test]
fn a_failure_after_the_last_relay_does_not_stop_a_later_deletion_of_the_stack() {
    let (world, stack) = scene();
    let database = holding().setting("Timeouts.Update", "20h").retained();
    let first = database.clone().takes(Update, hours(18)).fated(Update, Fate::FailsAtTheEnd);
    stack.deploy(with_network(first)).is(CreateComplete);
    stack.deploy(failing_update(database)).is(UpdateRollbackComplete);
    world.settle();

    stack.delete().is(DeleteComplete);

    assert_eq!(background_alarms(&world), 1);
    world.check();
}

#[test]
fn tries_of_a_replacements_delete_that_outlast_the_relays_hold_back_no_update() {
    let (world, stack, _) = replace(OpenPoints::default(), hours(7), Fate::FailsAtTheEnd);
    let resized = holding().setting("Timeouts.Delete", "8h").named("other").sized("large");

    stack.deploy(with_network(resized)).is(UpdateComplete);

    let update = world.jobs().into_iter().rfind(|job| job.kind == Update).unwrap();
    assert!(update.began_at < EPOCH + hours(11), "{:?}", update.began_at);
    world.check();
}
