//! Nothing leaks, and nothing is destroyed by mistake (rules 5 to 11).

use longhaul_core::handler::Refusal;
use serde_json::json;

use super::*;

#[test]
fn a_create_that_times_out_is_deleted_by_the_name_that_on_event_gave() {
    let (world, stack) = scene();
    always(&world, "on-event", json!({"PhysicalResourceId": "job-7"}));
    world.handler("is-complete", async |call| {
        Outcome::Return(json!({"IsComplete": call.event["RequestType"] == "Delete"}))
    });

    stack.deploy(Template::of(slow_database())).is(RollbackComplete).saying("timed out");

    let delete = &world.calls_to("on-event")[1];
    assert_eq!((delete.request_type(), delete.physical_id()), ("Delete", "job-7"));
    world.check();
}

#[test]
fn a_delete_with_an_invented_id_reaches_the_real_resource_and_stops_the_polling() {
    let (world, stack) = scene();
    let template = Template::of(Database::polled().takes(Create, minutes(15)));

    stack.deploy(template.failing_after(minutes(1))).is(RollbackComplete);

    let invented = world.requests()[1].event["PhysicalResourceId"].clone();
    assert!(invented.as_str().unwrap().starts_with("shop-Db-"));
    assert_eq!(world.work(), ["Create", "Delete db-1"]);
    world.check();
    assert!(world.calls().pop().unwrap().at < EPOCH + minutes(2));
}

#[test]
fn a_cancelled_update_stops_polling_before_its_rollback_starts_and_is_named_to_it() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);
    stack.begin_deploy(Template::of(Database::polled().sized("large").takes(Update, minutes(15))));
    world.run_for(minutes(2));

    stack.cancel().is(UpdateRollbackComplete);

    world.check();
    let [_, forward, rollback] = &world.jobs()[..] else { panic!("{:?}", world.work()) };
    let last_poll =
        world.calls().into_iter().rfind(|call| call.operation_id() == forward.operation_id);
    assert!(last_poll.unwrap().ended_at < Some(rollback.began_at));
    assert_eq!(rollback.event["Longhaul"]["Previous"]["State"]["Job"], forward.operation_id);
}

/// Its Update has made `db-2`, and crashed before naming it. Its rollback has yet to call a handler.
fn rolling_back_an_unnamed_replacement() -> (World, Stack) {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);
    stack
        .begin_deploy(Template::of(Database::polled().named("other").fated(Update, Fate::Crashes)));
    assert!(world.run_until(|| world.requests().len() == 2 && world.databases().len() == 2));
    (world, stack)
}

#[test]
fn an_unnamed_replacement_is_deleted_though_its_rollback_was_stopped_before_its_call() {
    let (world, stack) = rolling_back_an_unnamed_replacement();
    world.arrange(Effect::Invoke, [Mishap::CrashBefore]);
    assert!(world.run_until(|| world.faults_struck() == 1));
    world.abort_executions();
    stack.wait().is(UpdateRollbackFailed);

    stack.delete().is(DeleteComplete);

    assert!(world.databases().is_empty() && world.left_behind().is_empty());
    world.check();
}

#[test]
fn an_unnamed_replacement_that_no_handler_will_look_for_is_reported() {
    let (world, stack) = rolling_back_an_unnamed_replacement();
    world.refuse_calls("on-event", Refusal::Denied, hours(24));
    stack.wait().is(UpdateRollbackFailed);
    assert!(world.left_behind().is_empty());

    stack.delete().is(DeleteFailed);

    world.check();
    let stand_in = world.jobs()[1].stand_in();
    assert_eq!(world.left_behind(), ["db-1", &stand_in]);
}

/// So the retry is an Update. Returns the database without its failure.
fn fail_unnamed_after_the_answer(stack: &Stack) -> Database {
    let database = Database::by_state_machine().timeouts("3h");
    let failing = database.clone().takes(Create, hours(2)).fated(Create, Fate::FailsAtTheEnd);
    stack.deploy_without_rollback(Template::of(failing).waiting_for("Db", "1")).is(CreateFailed);
    database
}

#[test]
fn the_database_that_a_retry_picks_up_from_a_failed_create_outlives_the_cleanup() {
    let (world, stack) = scene();
    let database = fail_unnamed_after_the_answer(&stack);
    world.handler(MACHINE, async |call| match call.event["RequestType"].as_str() {
        Some("Update") => Outcome::Return(json!({"PhysicalResourceId": "db-1"})),
        _ => call.whole_job().await,
    });

    stack.deploy(Template::of(database).waiting_for("Db", "2")).is(CreateComplete);

    // The scripted Update is not in the ledger that the checks read.
    world.settle();
    assert_eq!(world.requests().last().unwrap().kind, Delete);
    assert_eq!(stack.physical_id("Db"), "db-1");
    assert_eq!(world.databases().len(), 1);
    assert_eq!(world.left_behind(), [world.jobs()[0].stand_in()]);
}

#[test]
fn a_failed_create_is_deleted_before_a_second_create_and_only_reported_after_one() {
    for retry_deletes_last in [false, true] {
        let (world, stack) = scene_with(OpenPoints { retry_deletes_last, ..OpenPoints::default() });
        let failing = Database::by_state_machine().fated(Create, Fate::FailsAtTheEnd);
        stack.deploy_without_rollback(Template::of(failing)).is(CreateFailed);

        stack.deploy(Template::of(Database::by_state_machine())).is(CreateComplete);

        world.check();
        let kinds: Vec<_> = world.jobs().iter().map(|job| job.kind).collect();
        if retry_deletes_last {
            assert_eq!(kinds, [Create, Create]);
            assert_eq!(world.left_behind(), [world.jobs()[0].stand_in()]);
        } else {
            assert_eq!(kinds, [Create, Delete, Create]);
            assert!(world.left_behind().is_empty());
        }
    }
}

#[test]
fn a_failed_create_that_its_retry_replaces_is_reported() {
    let (world, stack) = scene();
    let database = fail_unnamed_after_the_answer(&stack);

    stack.deploy(Template::of(database.named("other")).waiting_for("Db", "2")).is(CreateComplete);

    world.check();
    assert_eq!(world.jobs().iter().map(|job| job.kind).collect::<Vec<_>>(), [Create, Update]);
    assert_eq!(world.left_behind(), [world.jobs()[0].stand_in()]);
}

#[test]
fn a_create_that_raises_fails_with_its_message_and_its_delete_makes_no_call() {
    let (world, stack) = scene();

    let ending = stack.deploy(Template::of(Database::polled().fated(Create, Fate::IsRefused)));

    ending.is(RollbackComplete).saying("no such size");
    assert_eq!(world.work(), ["Create"]);
    world.check();
}

#[test]
fn a_create_whose_function_crashes_is_followed_by_a_delete() {
    let (world, stack) = scene();

    stack
        .deploy(Template::of(Database::polled().fated(Create, Fate::Crashes)))
        .is(RollbackComplete);

    assert_eq!(world.jobs()[1].kind, Delete);
    assert!(world.databases().is_empty());
    world.check();
}

#[test]
fn an_update_that_raises_fails_with_the_incoming_id_and_deletes_nothing() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);

    let refused = Database::polled().named("other").fated(Update, Fate::IsRefused);
    stack.deploy(Template::of(refused)).is(UpdateRollbackComplete).saying("no such size");

    assert_eq!(world.answer(&world.requests()[1]).unwrap().body["PhysicalResourceId"], "db-1");
    assert!(world.requests().iter().all(|request| request.kind != Delete));
    world.check();
}

#[test]
fn an_update_that_returns_null_keeps_the_id() {
    let (world, stack) = scene();
    let database = Database::driven_by(json!({"OnEvent": "plain"}));
    always(&world, "plain", json!({"PhysicalResourceId": "A"}));
    stack.deploy(Template::of(&database)).is(CreateComplete);

    always(&world, "plain", Value::Null);
    stack.deploy(Template::of(database.sized("large"))).is(UpdateComplete);

    assert_eq!(stack.physical_id("Db"), "A");
    assert_eq!(world.calls().len(), 2);
    world.check();
}

#[test]
fn a_change_of_timeouts_alone_makes_no_call_and_keeps_the_attributes() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);

    stack.deploy(Template::of(Database::polled().timeouts("45m"))).is(UpdateComplete);

    assert_eq!(world.requests().len(), 2);
    assert_eq!(world.work(), ["Create"]);
    assert_eq!(stack.attribute("Db", "Endpoint"), "db-1:small");
    world.check();
}

#[test]
fn a_change_of_trigger_alone_runs_the_handler() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);

    stack.deploy(Template::of(Database::polled().setting("Trigger", 2))).is(UpdateComplete);

    assert_eq!(world.work(), ["Create", "Update db-1"]);
    world.check();
}

#[test]
fn an_update_that_returns_the_real_id_of_a_resource_named_late_is_no_replacement() {
    let (world, stack) = scene();
    let database = slow_database().naming(Naming::Late).timeouts("3h").takes(Create, hours(2));
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    let told = stack.physical_id("Db");
    world.handler("on-event", async |call| {
        let Outcome::Return(mut result) = call.on_event().await else { unreachable!() };
        result["PhysicalResourceId"] = "db-1".into();
        Outcome::Return(result)
    });

    stack.deploy(Template::of(database.sized("large")).waiting_for("Db", "2")).is(UpdateComplete);

    assert_ne!(told, "db-1");
    assert_eq!(stack.physical_id("Db"), told);
    assert_eq!(world.work(), ["Create", "Update db-1"]);
    world.check();
}

#[test]
fn a_retained_resource_is_not_deleted_for_a_later_create_that_is_cancelled() {
    // The second Create may be running, or may not have arrived yet.
    for delay in [seconds(0), minutes(5)] {
        let (world, stack) = scene();
        stack.deploy(Template::of(Database::polled().retained())).is(CreateComplete);
        stack.deploy(Template::default()).is(UpdateComplete);
        world.arrange(Effect::Request, [Mishap::Delay(delay)]);

        let again = Template::of(Database::polled().named("other").takes(Create, minutes(15)));
        stack.deploy(again.failing_after(seconds(20))).is(UpdateRollbackComplete);

        world.check();
        assert_eq!(world.databases(), ["db-1"]);
    }
}

#[test]
fn the_cleanup_of_a_replaced_resource_gets_its_own_private_and_leaves_the_new_one_alone() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);

    stack.deploy(Template::of(Database::polled().named("other"))).is(UpdateComplete);
    stack.deploy(Template::of(Database::polled().named("other").sized("large"))).is(UpdateComplete);

    assert_eq!(world.work(), ["Create", "Update db-1", "Delete db-1", "Update db-2"]);
    let private = |job: usize| world.jobs()[job].event["Longhaul"]["Private"]["Of"].clone();
    assert_eq!([private(2), private(3)], ["db-1", "db-2"]);
    world.check();
}

#[test]
fn a_replacement_that_is_cancelled_before_cloudformation_hears_of_it_is_deleted() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);
    stack.begin_deploy(Template::of(Database::polled().named("other").takes(Update, minutes(15))));
    world.run_for(minutes(2));

    stack.cancel().is(UpdateRollbackComplete);

    world.check();
    assert_eq!(stack.physical_id("Db"), "db-1");
    assert_eq!(world.work(), ["Create", "Update db-1", "Delete db-2"]);
}

fn replace_slowly(stack: &Stack, database: Database) -> Ending {
    let database = database.naming(Naming::Late).timeouts("3h");
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    stack.deploy(
        Template::of(database.named("other").takes(Update, hours(2))).waiting_for("Db", "2"),
    )
}

#[test]
fn replace_on_lets_cloudformation_clean_up_after_a_replacement_that_is_named_late() {
    let (world, stack) = scene();

    replace_slowly(&stack, slow_database().setting("ReplaceOn", json!(["Name"])))
        .is(UpdateComplete);

    assert_eq!(world.databases(), ["db-2"]);
    world.check();
}

#[test]
fn without_replace_on_a_replacement_that_is_named_late_fails_and_deletes_neither() {
    let (world, stack) = scene();

    let ending = replace_slowly(&stack, slow_database()).is(UpdateRollbackComplete);

    ending.saying("db-1").saying("db-2").saying("ReplaceOn");
    world.check();
    assert_eq!(world.databases(), ["db-1", "db-2"]);
    assert_eq!(world.jobs()[2].event["Longhaul"]["Private"]["Of"], "db-1");
}

#[test]
fn a_replacement_that_is_named_only_after_its_update_was_cancelled_is_deleted() {
    let (world, stack) = scene();
    let database = Database::by_callback().timeouts("3h");
    stack.deploy(Template::of(&database).waiting_for("Db", "1")).is(CreateComplete);
    let replacement = Template::of(database.named("other").takes(Update, minutes(90)));

    stack
        .deploy(replacement.waiting_for("Db", "2").failing_after(minutes(70)))
        .is(UpdateRollbackComplete);

    world.check();
    assert_eq!(world.databases(), ["db-1"]);
}

#[test]
fn a_create_that_arrives_after_its_own_delete_makes_no_call() {
    let (world, stack) = scene();
    world.arrange(Effect::Request, [Mishap::Delay(minutes(5))]);

    stack.deploy(Template::of(Database::polled()).failing_after(seconds(10))).is(RollbackComplete);

    world.check();
    assert!(world.calls().is_empty());
}

#[test]
fn an_update_that_arrives_after_its_own_rollback_makes_no_call() {
    let (world, stack) = scene();
    stack.deploy(Template::of(Database::polled())).is(CreateComplete);
    world.arrange(Effect::Request, [Mishap::Delay(minutes(5))]);

    let update = Template::of(Database::polled().sized("large"));
    stack.deploy(update.failing_after(seconds(10))).is(UpdateRollbackComplete);

    world.check();
    assert_eq!(world.work(), ["Create"]);
}

#[test]
fn an_event_that_comes_again_makes_one_operation_and_gets_the_same_answer() {
    let (world, stack) = scene();
    world.arrange(Effect::Request, [Mishap::Duplicate(seconds(30))]);
    stack.deploy(Template::of(Database::polled().takes(Create, minutes(1)))).is(CreateComplete);
    let request = &world.requests()[0];

    world.deliver_again(request);

    world.check();
    assert_eq!(world.calls_to("on-event").len(), 1);
    assert_eq!(world.puts(request.url()).len(), 2);
}

#[test]
fn a_retry_that_reuses_its_request_id_is_a_new_request() {
    let (world, stack) =
        scene_with(OpenPoints { retry_reuses_request_id: true, ..OpenPoints::default() });
    stack
        .deploy(Template::of(Database::polled().fated(Delete, Fate::IsRefused)))
        .is(CreateComplete);
    stack.delete().is(DeleteFailed);

    world.plan_jobs(|_| Plan::default());
    stack.delete().is(DeleteComplete);

    let requests = world.requests();
    assert_eq!(requests[1].event["RequestId"], requests[2].event["RequestId"]);
    world.check();
}

#[test]
fn what_a_failed_retry_named_is_spared_once_an_update_succeeds_under_the_creates_id() {
    let (world, stack) = scene();
    world.resume_failed_jobs();
    let database = Database::by_callback().naming(Naming::Late).timeouts("90m");
    let deploy = |database: Database, trigger: u32| {
        stack.deploy_without_rollback(Template::of(database.setting("Trigger", trigger)).expanded())
    };
    deploy(database.clone().takes(Create, hours(3)), 0).is(CreateFailed);
    deploy(database.clone().fated(Update, Fate::FailsAtTheEnd), 1).is(CreateFailed);
    // A handler that finds the Create's database by its name alone, and keeps the ID that it is given.
    deploy(database.clone().fated(Update, Fate::IsRefused), 2).is(CreateFailed);
    world.handler("classic", async |call| {
        call.respond(&json!({"Status": "SUCCESS"})).await;
        Outcome::Return(Value::Null)
    });

    deploy(database, 3).is(CreateComplete);

    let is_its_delete = |request: &Request| request.event["PhysicalResourceId"] == "db-1";
    assert!(world.requests().iter().any(is_its_delete));
    assert!(world.calls().iter().all(|call| call.request_type() != "Delete"));
    assert_eq!(world.left_behind(), ["db-1"]);
}
