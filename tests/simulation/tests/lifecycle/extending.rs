//! `longhaul extend`, and the event that prompts it (rule 4).

use super::*;

fn nearly_in_time(database: Database) -> Database {
    database.setting("Timeouts.Create", "8h").takes(Create, hours(10))
}

#[test]
fn a_job_that_is_nearly_done_is_saved_with_any_driver() {
    for database in [slow_database(), Database::by_state_machine(), Database::by_callback()] {
        let (world, stack) = scene();
        stack.begin_deploy(Template::of(nearly_in_time(database)).expanded());
        world.run_until(|| !world.deadline_warnings().is_empty());
        assert_eq!(world.now().since(EPOCH).as_secs() / 60, 8 * 60 * 4 / 5);

        let view = world.extend(hours(3)).unwrap();

        assert!(view.deadline.starts_with("2027-01-01T11:00"), "{}", view.deadline);
        stack.wait().is(CreateComplete);
        assert_eq!(world.deadline_warnings().len(), 1);
        world.check();
    }
}

#[test]
fn beyond_what_can_hold_the_stack_it_is_refused_with_the_most_that_can_be_added() {
    let never_ends = slow_database().takes(Create, hours(200));
    let within =
        |timeout: &str| Template::of(never_ends.clone().setting("Timeouts.Create", timeout));
    let first_release =
        never_ends.clone().setting("Timeouts.Create", "8h").setting("Expanded.Ready", true);
    for (template, most, why) in [
        (within("8h").expanded(), "3h56m", "last wait condition"),
        (within("1d").expanded(), "10h56m", "last wait condition"),
        (within("167h").expanded(), "1h", "longest timeout"),
        (within("8h").waiting_for("Db", ""), "3h56m", "last wait condition"),
        (Template::of(first_release).waiting_for("Db", ""), "17m", "last wait condition"),
        (within("20m"), "34m", "ServiceTimeout"),
    ] {
        let (world, stack) = scene();
        stack.begin_deploy_without_rollback(template);
        world.run_for(minutes(10));

        let refusal = world.extend(hours(12)).unwrap_err();
        assert!(
            refusal.contains(&format!("at most {most} can be added")) && refusal.contains(why),
            "{refusal}"
        );

        world.extend(longhaul_core::duration::parse(most).unwrap()).unwrap();
        assert!(world.extend(minutes(1)).is_err());
        stack.wait().is(CreateFailed).saying("Create timed out after");
        world.check();
    }
}

#[test]
fn an_extended_operation_keeps_its_slot_and_one_that_is_queued_keeps_its_place() {
    let (world, first) = scene();
    let throttle = serde_json::json!({"Group": "api", "Concurrency": 1});
    let member = |timeout: &str, job| {
        let database = slow_database()
            .setting("Throttle", throttle.clone())
            .setting("Timeouts.Create", timeout);
        Template::of(database.takes(Create, job)).expanded()
    };
    first.begin_deploy(member("2h", hours(6)));
    world.run_for(minutes(10));
    world.extend(hours(6)).unwrap();
    let (second, third) = (world.stack("second"), world.stack("third"));
    second.begin_deploy(member("2h", hours(1)));
    world.run_for(minutes(10));
    world.extend(hours(7)).unwrap();
    // Only a newcomer looks at the holders.
    world.run_for(hours(4));
    third.begin_deploy(member("8h", minutes(1)));

    for stack in [&first, &second, &third] {
        stack.wait().is(CreateComplete);
    }
    let jobs = world.jobs();
    assert!(jobs.windows(2).all(|pair| pair[0].ends_at <= pair[1].began_at));
    assert_eq!(jobs[1].resource.stack_id, second.id());
    world.check();
}
