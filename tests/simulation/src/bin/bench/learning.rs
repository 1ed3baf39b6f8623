//! Jobs whose durations are drawn by seed, each run as the first of its kind and as the fourth.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use longhaul_simulation::*;
use serde_json::{Map, Value, json};

use crate::{CALL, bill, ended};

const EARLIER_RUNS: usize = 3;

type Draw = fn(&mut Rng) -> Duration;

/// Each with its number of seeds. A job of days takes a second to simulate.
const WORK: [(&str, u64, Draw); 8] = [
    ("10 min", 200, |rng| about(minutes(10), rng)),
    ("30 min", 200, |rng| about(minutes(30), rng)),
    ("55 min", 200, |rng| about(minutes(55), rng)),
    ("10 or 40 min", 200, |rng| about(minutes(if rng.bool() { 10 } else { 40 }), rng)),
    ("a long tail", 200, |rng| long_tail(minutes(10), rng)),
    ("2 h", 40, |rng| about(hours(2), rng)),
    ("10 h", 10, |rng| about(hours(10), rng)),
    ("6 days", 2, |rng| about(hours(6 * 24), rng)),
];

fn about(usual: Duration, rng: &mut Rng) -> Duration {
    usual.mul_f64(0.9 + 0.2 * rng.f64())
}

/// Pareto's distribution: one job in four takes over twice the least, and one in a hundred ten times.
fn long_tail(least: Duration, rng: &mut Rng) -> Duration {
    least.div_f64((1.0 - rng.f64()).sqrt()).min(hours(11))
}

/// For each kind of work, its runs.
pub fn by_work() -> Value {
    let series = |(name, seeds, draw): (&str, u64, Draw)| {
        let pairs = (0..seeds).map(|seed| first_and_fourth(draw, &mut Rng::with_seed(seed)));
        let (first, fourth): (Vec<_>, Vec<_>) = pairs.unzip();
        (name.to_owned(), json!({"never_seen": first, "seen": fourth}))
    };
    thread::scope(|scope| {
        let workers = WORK.map(|work| scope.spawn(move || series(work)));
        workers.into_iter().map(|worker| worker.join().expect("a series")).collect::<Map<_, _>>()
    })
    .into()
}

/// The same job, with no earlier run and after three.
fn first_and_fourth(draw: Draw, rng: &mut Rng) -> (Value, Value) {
    let (takes, experienced) = (draw(rng), world(Summaries::Kept));
    for _ in 0..EARLIER_RUNS {
        run(&experienced, draw(rng));
    }
    (run(&world(Summaries::Kept), takes), run(&experienced, takes))
}

/// Jobs from 2 s to 4 h, of a kind that has always taken half an hour.
pub fn unexpected() -> Vec<Value> {
    let mut rng = Rng::with_seed(0);
    let durations = (0..200).map(|_| seconds(2).mul_f64(7200_f64.powf(rng.f64())));
    durations.map(|takes| run(&world(Summaries::Saying([minutes(30); 3])), takes)).collect()
}

/// For each of some state machines, the seconds from its end to CloudFormation's answer.
pub fn told_by_event() -> Vec<f64> {
    let delay = |seed| {
        let world = World::with(Options { seed, jitter: true, ..Options::default() });
        let takes = about(minutes(30), &mut Rng::with_seed(seed));
        let database = Database::by_state_machine().timeouts("50m").takes(Create, takes);
        world.stack("bench").deploy(Template::of(database)).is(CreateComplete);
        let answer = world.answer(&world.requests()[0]).expect("an answer");
        answer.at.since(world.jobs()[0].ends_at).as_secs_f64()
    };
    (0..50).map(delay).collect()
}

fn world(summaries: Summaries) -> World {
    World::with(Options { narrate: false, summaries, ..Options::default() })
}

/// One more Create in a new stack, and what it alone was billed.
fn run(world: &World, takes: Duration) -> Value {
    let before = bill(world);
    world.plan_jobs(move |_| Plan { takes, first_call: CALL, poll: CALL, ..Plan::default() });
    let timeout = if takes < hours(11) { "11h" } else { "7d" };
    let template = Template::of(Database::polled().setting("Timeouts.Create", timeout)).expanded();
    world.stack(&format!("bench{}", world.jobs().len())).deploy(template).is(CreateComplete);
    world.settle();

    let mut own = bill(world);
    for (name, total) in own.as_object_mut().expect("an object") {
        if let (Some(total_now), Some(earlier)) = (total.as_f64(), before[name].as_f64())
            && !name.starts_with("largest")
        {
            *total = json!(total_now - earlier);
        }
    }
    let (job, last_poll) = (world.jobs().pop(), world.calls().pop());
    let delay = ended(&last_poll.expect("a poll")).since(job.expect("a job").ends_at);
    (own["seconds"], own["delay_seconds"]) =
        (json!(takes.as_secs_f64()), json!(delay.as_secs_f64()));
    own
}
