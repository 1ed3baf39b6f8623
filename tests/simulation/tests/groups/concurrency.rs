//! `Concurrency`.

use std::time::Duration;

use longhaul_simulation::*;
use serde_json::json;

use crate::scene::*;

fn ten_minutes(limit: usize) -> Database {
    job(minutes(10), json!({"Concurrency": limit}))
        .setting("Polling", json!({"NoWait": 0, "Interval": "2m"}))
        .timeouts("11h")
}

/// Fifty jobs, each in a stack of its own, five seconds apart.
fn fifty(limit: usize, options: Options) -> Scene {
    let scene = Scene::new(options, Api::default());
    let begin = |number| {
        let stack = scene.world.stack(&format!("stack-{number}"));
        let template = Template::default().with(&format!("Job{number:02}"), ten_minutes(limit));
        stack.begin_deploy(template.expanded());
        scene.world.run_for(seconds(5));
        stack
    };
    scene.complete(&(0..50).map(begin).collect::<Vec<_>>());
    scene
}

/// How long each freed slot stood empty, in seconds.
fn handovers(jobs: &[crate::scene::Job], limit: usize) -> Vec<f64> {
    let mut ends: Vec<_> = jobs.iter().map(|job| job.ended.unwrap()).collect();
    ends.sort();
    ends.iter().zip(&jobs[limit..]).map(|(end, next)| span(&[*end, next.began])).collect()
}

/// By when the backend recorded them, as a crash of `start` delays a request by a minute.
fn arrivals(scene: &Scene) -> Vec<(String, String)> {
    let views = scene.world.published().into_iter().map(|(_, view)| view);
    let mut arrivals: Vec<_> =
        views.map(|view| (view.started_at, view.resource.logical_id)).collect();
    arrivals.retain(|(_, logical_id)| logical_id.len() == "Job00".len());
    arrivals.sort();
    arrivals.dedup();
    arrivals
}

fn fifty_jobs_keep_to(limit: usize) {
    for weather in Weather::ALL {
        let mut all_handovers = Vec::new();
        for seed in SEEDS.take(4) {
            let scene = fifty(limit, weather.options(seed));
            let (jobs, arrivals) = (scene.jobs(), arrivals(&scene));
            assert_eq!((jobs.len(), arrivals.len(), most_in_flight(&jobs)), (50, 50, limit));

            // A fault may hold up a first call after its slot is given, but not for a whole job.
            let grace = match weather {
                Weather::Calm => Duration::ZERO,
                Weather::Slow => seconds(6),
                Weather::Stormy => minutes(2),
            };
            let began =
                |name: &String| jobs.iter().find(|job| job.logical_id == *name).unwrap().began;
            let requests = scene.world.requests();
            for (place, (arrived, earlier)) in arrivals.iter().enumerate() {
                // Nor is a free slot kept for one that a fault has so far kept from the queue.
                let request = requests.iter().find(|it| it.resource.logical_id == *earlier);
                let is_in_line_by = request.unwrap().sent_at + grace;
                for (_, later) in arrivals[place..].iter().filter(|(at, _)| at > arrived) {
                    assert!(
                        began(earlier) <= began(later) + grace || began(later) < is_in_line_by,
                        "{later} overtook {earlier}: {weather:?}, seed {seed}"
                    );
                }
            }
            all_handovers.extend(handovers(&jobs, limit));
        }
        let label = format!("Concurrency {limit}, {weather:?}: seconds that a slot stood empty");
        let slow = all_handovers.iter().filter(|took| **took > 2.0).count();
        println!("{label}: over 2 in {slow} of {}", all_handovers.len());
        let most = match weather {
            Weather::Calm => 2.0,
            // A single request may be held up for three seconds.
            Weather::Slow => 2.0 + 3.0,
            Weather::Stormy => 180.0,
        };
        assert!(worst(&label, all_handovers) <= most);
    }
}

#[test]
fn fifty_ten_minute_jobs_run_ten_at_a_time_in_order() {
    fifty_jobs_keep_to(10);
}

#[test]
fn fifty_ten_minute_jobs_run_one_at_a_time_in_order() {
    fifty_jobs_keep_to(1);
}

const MISHAPS: [Mishap; 4] =
    [Mishap::CrashBefore, Mishap::CrashAfter, Mishap::Fail, Mishap::FailAfter];

/// Tells the story undisturbed, and then with each mishap at each of the requests that it made.
fn at_every_step(mishaps: &[Mishap], story: impl Fn(&Scene, &str)) {
    let calm = Scene::calm();
    story(&calm, "undisturbed");
    for place in 0..calm.world.usage().requests.values().sum() {
        for mishap in mishaps {
            let scene = Scene::calm();
            scene.world.arrange_at(place, *mishap);
            story(&scene, &format!("{mishap:?} at {place}"));
        }
    }
}

#[test]
fn no_slot_is_lost_whichever_step_goes_wrong() {
    let polled_once = job(seconds(10), json!({"Concurrency": 1}))
        .setting("Polling", json!({"NoWait": 0, "Interval": "10s"}));
    at_every_step(&[&MISHAPS[..], &[Mishap::Delay(seconds(15))]].concat(), |scene, mishaps| {
        let took = scene.deploy(1, 3, &polled_once);
        assert_eq!(most_in_flight(&scene.jobs()), 1, "{mishaps}");
        assert!(took < minutes(3), "{mishaps}: {took:?}");
    });
}

#[test]
fn nobody_sleeps_beside_a_free_slot_whichever_step_goes_wrong() {
    let long = job(minutes(15), json!({"Concurrency": 6}))
        .setting("Polling", json!({"NoWait": 0, "Interval": "15m"}));
    at_every_step(&MISHAPS, |scene, mishaps| {
        scene.begin("Job", 6, &long);
        scene.world.run_for(minutes(5));
        assert_eq!(scene.jobs().len(), 6, "{mishaps}");
    });
}

#[test]
fn the_sweep_starts_an_operation_that_got_a_slot_but_was_never_woken() {
    let scene = Scene::calm();
    let one = job(minutes(1), json!({"Concurrency": 1}));
    let first = scene.begin("First", 1, &one);
    scene.world.run_for(seconds(10));
    let second = scene.begin("Second", 1, &one);
    scene.world.run_for(seconds(10));
    scene.world.outage(&[Effect::Launch]);
    scene.world.run_for(minutes(2));
    scene.world.outage(&[]);

    assert!(scene.complete(&[first, second]) < minutes(8));
}

#[test]
fn the_strictest_concurrency_holds_while_its_member_is_at_work_and_no_longer() {
    let scene = Scene::calm();
    let mut stacks = Vec::new();
    for (name, count, takes, limits) in [
        ("Before", 5, 1, json!({"Concurrency": 5})),
        ("Strict", 1, 5, json!({"Concurrency": 2})),
        ("Silent", 3, 1, json!({})),
        ("After", 12, 1, json!({"Concurrency": 5})),
    ] {
        stacks.push(scene.begin(name, count, &job(minutes(takes), limits)));
        scene.world.run_for(seconds(5));
    }
    scene.complete(&stacks);

    let jobs = scene.jobs();
    let strict = jobs.iter().find(|job| job.logical_id == "Strict0").unwrap();
    let (mut during, mut after) = (jobs.clone(), jobs.clone());
    during.retain(|job| job.ended > Some(strict.began) && Some(job.began) < strict.ended);
    after.retain(|job| Some(job.began) > strict.ended);
    assert_eq!((most_in_flight(&during), most_in_flight(&after)), (2, 5));
}

#[test]
fn a_rate_and_a_concurrency_hold_together() {
    for seed in SEEDS {
        let scene = Scene::new(Weather::Stormy.options(seed), Api::allowing(2));
        scene.deploy(2, 15, &job(seconds(30), json!({"Rate": "2/s", "Concurrency": 4})));
        assert_eq!((most_in_flight(&scene.jobs()), scene.throttled()), (4, 0));
    }
}
