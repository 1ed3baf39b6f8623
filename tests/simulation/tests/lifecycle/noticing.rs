//! How soon the end of work is noticed, and at what cost.

use std::time::Duration;

use longhaul_engine::ports::Metric;
use serde_json::json;

use super::*;

fn lasting(database: Database, takes: Duration) -> Database {
    database.timeouts("54m").takes(Create, takes)
}

/// Deploys the database. Returns how long after its job's end it was answered, and its calls.
fn deploy(world: &World, stack: &Stack, database: Database) -> (Duration, usize) {
    let earlier_calls = world.calls().len();
    stack.deploy(Template::of(database));
    let answer = world.answer(&world.requests().pop().unwrap()).unwrap();
    assert_eq!(answer.body["Status"], "SUCCESS");
    (answer.at.since(world.jobs().pop().unwrap().ends_at), world.calls().len() - earlier_calls)
}

fn create(world: &World, database: Database, takes: Duration) -> (Duration, usize) {
    let stack = world.stack(&format!("shop{}", world.requests().len()));
    deploy(world, &stack, lasting(database, takes))
}

fn world_where(summaries: Summaries) -> World {
    World::with(Options { summaries, ..Options::default() })
}

#[test]
fn the_fourth_run_of_a_kind_is_noticed_within_seconds_for_fewer_calls() {
    let world = World::default();
    let earlier =
        [1750, 1900, 1810].map(|takes| create(&world, Database::polled(), seconds(takes)));

    let (delay, calls) = create(&world, Database::polled(), seconds(1840));

    assert!(earlier.iter().all(|(_, calls)| *calls > 230), "{earlier:?}");
    assert!(delay < Duration::from_millis(4200) && calls < 150, "{delay:?}, {calls} calls");
    world.check();
}

#[test]
fn failures_and_other_kinds_of_work_teach_nothing() {
    let world = World::default();
    for index in 0..3 {
        let failing = lasting(Database::polled(), minutes(30)).fated(Create, Fate::FailsAtTheEnd);
        world.stack(&format!("failing{index}")).deploy(Template::of(failing)).is(RollbackComplete);
        create(&world, Database::polled().attribute("Type", "Custom::Other"), minutes(30));
    }

    let (_, calls) = create(&world, Database::polled(), minutes(30));

    assert!(calls > 230, "{calls} calls");
    world.check();
}

#[test]
fn a_resources_own_updates_count_for_more_than_its_kinds() {
    let world = world_where(Summaries::Saying([minutes(5); 3]));
    let stack = world.stack("shop");
    let database = Database::polled().timeouts("54m").takes(Update, minutes(40));
    deploy(&world, &stack, database.clone());

    let [(first, _), (second, _)] =
        ["a", "b"].map(|size| deploy(&world, &stack, database.clone().sized(size)));

    assert!(first > seconds(10) && second < seconds(5), "{first:?}, then {second:?}");
    world.check();
}

#[test]
fn a_summary_that_is_wrong_missing_or_unreachable_loses_only_speed() {
    use Summaries::*;
    let wrong = [Saying([seconds(3); 3]), Saying([hours(900); 3])];
    for summaries in wrong.into_iter().chain([Missing, Refused, Silent]) {
        for takes in [seconds(8), seconds(100), minutes(20)] {
            let world = world_where(summaries);

            let (delay, _) = create(&world, Database::polled(), takes);

            let allowed = (takes / 5).min(minutes(1)) + Duration::from_millis(200);
            assert!(delay <= allowed, "{summaries:?}, {takes:?}: {delay:?}");
            assert_eq!(world.usage().metric(Metric::BackendErrors), 0);
            world.check();
        }
    }
}

#[test]
fn quick_work_touches_no_summary_and_a_fleet_writes_its_own_a_few_times() {
    let (world, stack) = scene();
    create(&world, Database::polled(), Duration::ZERO);
    assert_eq!(world.usage().count(Effect::ReadDurations), 0);

    let member = |index: u64| lasting(Database::polled(), seconds(100) + seconds(index) / 2);
    let add = |all: Template, index| all.with(&format!("Db{index}"), member(index));
    stack.deploy((0..100).fold(Template::default(), add)).is(CreateComplete);

    let writes = world.usage().count(Effect::WriteDurations);
    assert!((8..40).contains(&writes), "{writes} writes");
}

#[test]
fn a_state_machines_end_is_noticed_within_a_second_and_a_lost_event_within_a_minute() {
    for (is_lost, delays) in [(false, Duration::ZERO..seconds(1)), (true, seconds(2)..seconds(61))]
    {
        let world = World::default();
        world.arrange(Effect::StatusEvent, is_lost.then_some(Mishap::Fail));

        let (delay, _) = create(&world, Database::by_state_machine(), minutes(30));

        assert!(delays.contains(&delay), "{delay:?}");
        assert!(world.usage().count(Effect::DescribeMachine) < 70);
        world.check();
    }
}

fn glue_run_ended(run: &str) -> Value {
    json!({"source": "aws.glue", "detail-type": "Glue Job State Change", "detail": {"jobRunId": run}})
}

/// Deploys a Glue job whose polls show success from `ends_at`.
fn begin_glue_job(world: &World, stack: &Stack, ends_at: Time, region: &str) {
    world.handler("longhaul-job", async move |call| {
        let state = if call.now() < ends_at { "RUNNING" } else { "SUCCEEDED" };
        let response = json!({"JobRunId": "jr_1", "JobRun": {"JobRunState": state}});
        Outcome::Return(json!({"Response": response}))
    });
    let role = "arn:aws:iam::111122223333:role/etl";
    let settings = json!({"Job": "glue:StartJobRun", "Role": role, "Region": region});
    let job = Database::driven_by(settings).timeouts("54m").property("JobName", "etl");
    stack.begin_deploy(Template::of(job));
}

#[test]
fn a_jobs_event_brings_its_poll_forward_even_if_that_poll_does_not_show_the_end_yet() {
    for (lag, noticed_within) in [(seconds(0), seconds(1)), (seconds(3), seconds(5))] {
        let (world, stack) = scene();
        let told_at = EPOCH + minutes(30);
        begin_glue_job(&world, &stack, told_at + lag, "eu-west-1");
        world.run_for(minutes(30));

        world.send_aws_event(glue_run_ended("jr_1"));

        stack.wait().is(CreateComplete);
        assert!(first_answer(&world).at < told_at + noticed_within);
        assert!(world.calls().len() < 75, "{} calls", world.calls().len());
    }
}

#[test]
fn a_job_in_another_region_is_polled_as_if_it_had_no_events() {
    let (world, stack) = scene();
    begin_glue_job(&world, &stack, EPOCH + minutes(30), "us-east-1");

    stack.wait().is(CreateComplete);

    assert!(world.calls().len() > 230, "{} calls", world.calls().len());
}

#[test]
fn the_end_of_someone_elses_run_costs_one_read_and_never_an_error() {
    let world = World::default();
    world.arrange(Effect::ReadWatch, [Mishap::Fail]);
    let odd = json!({"source": "aws.glue", "detail-type": 7, "detail": {"input": "{"}});

    for event in [glue_run_ended("jr_2"), glue_run_ended("jr_3"), odd] {
        world.send_aws_event(event);
    }
    world.run_for(minutes(10));

    let usage = world.usage();
    assert_eq!((usage.table_requests(), usage.executions), (2, 0));
    // Lambda would have sent a failed one again.
    assert_eq!(usage.invocations[&Function::Signal], 3);
}

#[test]
fn only_the_backends_own_state_machine_can_fail_an_operation() {
    for (machine, status) in [("theirs", CreateComplete), ("longhaul-resources", RollbackComplete)]
    {
        let (world, stack) = scene();
        stack.begin_deploy(Template::of(Database::polled().takes(Create, minutes(5))));
        world.run_for(minutes(2));
        let detail = json!({
            "stateMachineArn": format!("arn:aws:states:eu-west-1:111122223333:stateMachine:{machine}"),
            "name": "longhaul-1",
            "status": "FAILED",
            "input": world.execution_payloads().pop().unwrap().to_string(),
        });

        world.send_aws_event(json!({"source": "aws.states", "detail": detail}));

        stack.wait().is(status);
    }
}

#[test]
fn the_function_sleeps_through_short_pauses_unless_it_is_in_a_group() {
    let transitions = |database| {
        let world = World::default();
        let (_, calls) = create(&world, database, minutes(10));
        (world.usage().transitions as f64 / calls as f64 * 10.0).round() / 10.0
    };

    assert!(transitions(Database::polled()) < 0.4);
    let throttle = json!({"Group": "api", "Concurrency": 5});
    assert!(transitions(Database::polled().setting("Throttle", throttle)) > 1.2);
}

#[test]
fn three_long_pauses_take_seven_transitions() {
    let transitions = |pauses: u32| {
        let world = World::default();
        let database =
            Database::polled().setting("Polling", json!({"Interval": "60s", "NoWait": 0}));
        create(&world, database, minutes(1) * pauses - seconds(10));
        world.usage().transitions
    };

    assert_eq!(transitions(33) - transitions(3), 70);
}

#[test]
fn ten_operations_on_an_account_that_runs_ten_functions_all_finish_on_time() {
    let world = World::with(Options { concurrency: 10, ..Options::default() });
    let member = lasting(Database::polled(), minutes(10));
    let add = |all: Template, index| all.with(&format!("Db{index}"), &member);

    let ending = world.stack("shop").deploy((0..10).fold(Template::default(), add));

    ending.is(CreateComplete);
    for job in world.jobs() {
        let is_its = |call: &Call| call.operation_id() == job.event["Longhaul"]["OperationId"];
        let noticed_at = world.calls().into_iter().rfind(is_its).unwrap().at;
        // In their first minute, operations poll too often to leave their functions.
        assert!(job.began_at < EPOCH + minutes(2) && noticed_at < job.ends_at + seconds(15));
    }
    assert!(world.usage().throttled_invocations < 100, "{}", world.usage().throttled_invocations);
    world.check();
}

#[test]
fn requests_that_come_between_two_polls_do_not_each_keep_a_function_waiting() {
    let (world, stack) = scene();
    let polling = json!({"Interval": "30s", "NoWait": 1});
    let database = lasting(Database::polled().setting("Polling", polling), minutes(2));
    stack.begin_deploy(Template::of(database));
    world.run_until(|| world.calls().len() == 2);

    // Any request starts an execution, as each of a dozen relays does when a Create is cancelled.
    for _ in 0..12 {
        world.deliver_again(&world.requests()[0]);
        world.run_for(seconds(1));
    }

    assert!(world.usage().most_functions_at_once <= 3, "{}", world.usage().most_functions_at_once);
    stack.wait().is(CreateComplete);
    world.check();
}
