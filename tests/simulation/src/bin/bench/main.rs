//! The simulated runs behind `make bench`, as JSON. It counts; `bench/` prices and compares.

mod learning;

use std::time::Duration;

use longhaul_simulation::*;
use serde_json::{Value, json};

/// How long every call of a handler takes.
const CALL: Duration = Duration::from_millis(100);
const SHORTEST_JOB: Duration = seconds(10);
/// Ends before the deadline that a handle of 43,199 s leaves to a timeout of twelve hours.
const LONGEST_JOB: Duration = minutes(12 * 60 - 5);
const IDLE_FOR: Duration = hours(24);
const RESOURCES_IN_A_STACK: usize = 100;
/// How many functions an established account runs at once.
const DEFAULT_QUOTA: usize = 1000;

fn main() {
    let longest = run(LONGEST_JOB);
    let report = json!({
        "call_seconds": CALL.as_secs_f64(),
        "worst_cases": worst_cases(&longest),
        "longest": bill(&longest),
        "a_week": bill(&run(hours(7 * 24) - minutes(5))),
        "under_an_hour": bill(&run(minutes(55))),
        "hundred": bill(&run_together(minutes(10), 100, DEFAULT_QUOTA)),
        "thousand": bill(&run_together(minutes(10), 1000, DEFAULT_QUOTA)),
        "thousand_with_room": bill(&run_together(minutes(10), 1000, 2 * DEFAULT_QUOTA)),
        "idle": idle(),
        "learning": learning::by_work(),
        "unexpected": learning::unexpected(),
        "told_by_event": learning::told_by_event(),
    });
    println!("{report}");
}

fn run(takes: Duration) -> World {
    run_together(takes, 1, DEFAULT_QUOTA)
}

/// That many Creates, begun at the same moment, with the default schedule.
fn run_together(takes: Duration, operations: usize, concurrency: usize) -> World {
    let world = World::with(Options { narrate: false, concurrency, ..Options::default() });
    world.plan_jobs(move |_| Plan { takes, first_call: CALL, poll: CALL, ..Plan::default() });
    // The poll at a deadline would flatter a job that ends just before it.
    let has_room = |count: &u64| takes + minutes(2) < hours(*count);
    let timeout = [1, 12, 7 * 24].into_iter().find(has_room).expect("a timeout");
    let database = Database::polled().setting("Timeouts.Create", format!("{timeout}h"));
    let template = (0..operations.min(RESOURCES_IN_A_STACK))
        .fold(Template::default(), |all, index| all.with(&format!("Db{index}"), &database))
        .expanded();
    let stacks: Vec<_> = (0..operations.div_ceil(RESOURCES_IN_A_STACK))
        .map(|index| world.stack(&format!("bench{index}")))
        .collect();
    stacks.iter().for_each(|stack| stack.begin_deploy(&template));
    for stack in &stacks {
        stack.wait().is(CreateComplete);
    }
    world.settle();
    world
}

/// For a poll of the longest job, runs a job that ends a millisecond too late for it. Every poll of
/// the first hour is tried. After that the pause is constant, so a sample is.
fn worst_cases(longest: &World) -> Vec<Value> {
    let began_at = longest.jobs()[0].began_at;
    let polls = longest.calls_to("is-complete");
    let just_missed =
        polls.iter().map(|poll| ended(poll).since(began_at) + Duration::from_millis(1));
    let jobs = just_missed.filter(|takes| (SHORTEST_JOB..LONGEST_JOB).contains(takes));
    let jobs = jobs.enumerate().filter(|(index, takes)| *takes <= hours(1) || index % 25 == 0);
    jobs.map(|(_, takes)| {
        let world = run(takes);
        let calls = world.calls();
        let noticed_at = ended(calls.last().expect("a poll"));
        json!({
            "job_seconds": takes.as_secs_f64(),
            "delay_seconds": noticed_at.since(world.jobs()[0].ends_at).as_secs_f64(),
            "calls": calls.len(),
        })
    })
    .collect()
}

fn ended(call: &Call) -> Time {
    call.ended_at.expect("the world has settled")
}

fn idle() -> Value {
    let world = World::with(Options { narrate: false, idle_sweeps: true, ..Options::default() });
    world.run_for(IDLE_FOR);
    let mut bill = bill(&world);
    bill["seconds"] = IDLE_FOR.as_secs().into();
    bill
}

fn bill(world: &World) -> Value {
    let usage = world.usage();
    let views = world.published();
    let time_in = |function| usage.function_time.get(&function).map_or(0.0, Duration::as_secs_f64);
    json!({
        "operations": world.jobs().len(),
        "seconds": world.jobs().first().map(|job| job.plan.takes.as_secs()),
        "calls": world.calls().len(),
        "invocations": usage.invocations.values().sum::<u64>(),
        "throttled_invocations": usage.throttled_invocations,
        "start_seconds": time_in(Function::Start),
        "poll_seconds": time_in(Function::Poll),
        "signal_seconds": time_in(Function::Signal),
        "executions": usage.executions,
        "transitions": usage.transitions,
        "loads": usage.count(Effect::Load),
        "saves": usage.count(Effect::Save),
        "small_reads": usage.count(Effect::ReadDurations) + usage.count(Effect::ReadWatch),
        "small_writes": usage.count(Effect::WriteDurations) + usage.count(Effect::Watch),
        "index_updates": usage.index_updates,
        "largest_record": usage.largest_record,
        "archives": usage.count(Effect::Archive),
        "largest_view": views.iter().map(|(_, view)| json!(view).to_string().len()).max().unwrap_or(0),
        "sweeps": usage.count(Effect::DueBy),
        "events": usage.count(Effect::Publish),
    })
}
