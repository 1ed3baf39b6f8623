//! An operation begun under one release finishes under the next.
//!
//! Each fixture holds the backend's state in the middle of a story, what came in afterwards, and
//! how the story ended. Once a release has stored such records, its fixtures must stay as they
//! are: add new ones beside them with `cargo test -p longhaul-simulation --profile simulation
//! --test lifecycle -- --ignored capture`, which writes only those that are missing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::*;

#[derive(Serialize, Deserialize)]
struct Fixture {
    snapshot: Snapshot,
    later_requests: Vec<(Time, Value)>,
    /// Where a callback is still to be sent.
    callback_url: Option<String>,
    /// By URL.
    later_answers: BTreeMap<String, Value>,
    later_work: Vec<Value>,
    /// No story raises an alarm before its snapshot.
    left_behind: Vec<String>,
}

const JOB_FUNCTION: &str = "longhaul-job";

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")
}

/// With handlers that remember nothing, so that a record is all there is to go by.
fn new_world(seed: u64) -> World {
    let world = World::with(Options { seed, ..Options::default() });
    let result = |call: &Context| {
        let name = &call.event["ResourceProperties"]["Name"];
        json!({"PhysicalResourceId": name, "Data": {"Endpoint": name}, "Longhaul": {"Private": name}})
    };
    world.handler("on-event", async move |call| {
        call.sleep(seconds(30)).await;
        let takes =
            &call.event["ResourceProperties"]["Takes"][call.event["RequestType"].as_str().unwrap()];
        let mut result = result(&call);
        result["Longhaul"]["State"] =
            (call.now().millis() + takes.as_str().map_or(0, |ms| ms.parse().unwrap())).into();
        Outcome::Return(result)
    });
    world.handler("is-complete", async |call| {
        let until = call.event["Longhaul"]["State"].as_i64().unwrap();
        Outcome::Return(json!({"IsComplete": call.now().millis() >= until}))
    });
    world.handler(MACHINE, async move |call| {
        if call.event["RequestType"] == "Create" {
            call.sleep((EPOCH + hours(2)).since(call.now())).await;
        }
        Outcome::Return(result(&call))
    });
    world.handler(JOB_FUNCTION, async |call| {
        call.sleep(seconds(10)).await;
        let given = &call.event["Parameters"];
        let is_running = given["Id"] == "slow" && call.now() < EPOCH + minutes(80);
        let is_purging = call.now() < EPOCH + minutes(20);
        let response = match call.event["Operation"].as_str().unwrap() {
            "Start" => json!({"Id": given["Size"]}),
            "Get" => json!({"State": if is_running { "RUNNING" } else { "DONE" }, "Rows": 7}),
            "Items" if is_purging => json!({"Keys": [call.now().millis() / 60_000]}),
            _ => json!({}),
        };
        Outcome::Return(json!({"Response": response}))
    });
    always(&world, "classic", Value::Null);
    world
}

fn finish(world: &World, callback_url: Option<&str>) {
    if let Some(url) = callback_url {
        world.run_for(minutes(5));
        world.put_callback(url, r#"{"Status": "SUCCESS", "PhysicalResourceId": "orders"}"#);
    }
    world.settle();
}

fn gist(put: &Put) -> Value {
    json!([put.body["Status"], put.body["PhysicalResourceId"], put.body["Data"]])
}

/// A handler's Creates are left out: one whose call is lost with the old function is made again. So
/// are a job's reads, and the repeats of its other calls.
fn later_work(world: &World, after: Time) -> Vec<Value> {
    let calls = world.calls().into_iter().filter(|call| call.at >= after);
    let (of_jobs, calls): (Vec<_>, Vec<_>) = calls.partition(|call| call.function == JOB_FUNCTION);
    let mut of_jobs: Vec<_> = (of_jobs.iter().map(|call| &call.event))
        .filter(|event| event["Operation"] != "Get" && event["Operation"] != "Items")
        .map(|event| json!([event["Token"], event["Operation"], event["Parameters"]]))
        .collect();
    of_jobs.dedup();
    let calls = (calls.into_iter())
        .filter(|call| call.function != "is-complete" && call.request_type() != "Create");
    let gist = |call: Call| {
        json!([
            call.operation_id(),
            call.request_type(),
            call.physical_id(),
            call.event["Longhaul"]["Private"],
            call.event["Longhaul"]["Previous"]
        ])
    };
    calls.map(gist).chain(of_jobs).collect()
}

#[test]
fn every_stored_record_opens_and_runs_to_the_end_that_it_had() {
    let paths: Vec<_> =
        fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= STORIES.len());
    for path in paths {
        let fixture: Fixture = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let (world, taken_at) = (new_world(1), fixture.snapshot.at);
        fixture.later_answers.keys().for_each(|url| world.expect_answers_at(url));

        world.restore(fixture.snapshot);
        for (time, event) in fixture.later_requests {
            world.run_for(time.since(world.now()));
            world.deliver(event);
        }
        finish(&world, fixture.callback_url.as_deref());

        assert!(!fixture.later_answers.is_empty());
        for (url, answer) in &fixture.later_answers {
            assert_eq!(world.puts(url).first().map(gist).as_ref(), Some(answer), "{path:?}");
        }
        assert_eq!(later_work(&world, taken_at), fixture.later_work, "{path:?}");
        assert_eq!(world.left_behind(), fixture.left_behind, "{path:?}");
        world.check();
    }
}

/// Runs a story, and returns a snapshot from the middle of it.
type Story = fn(&World, &Stack) -> Snapshot;

const STORIES: [(&str, Story); 25] = [
    ("first-call-in-flight", |world, stack| {
        stack.begin_deploy(Template::of(Database::polled()));
        after(world, seconds(10))
    }),
    ("polling-with-the-request-held", |world, stack| {
        stack.begin_deploy(Template::of(long(slow_database())).waiting_for("Db", ""));
        after(world, minutes(20))
    }),
    ("replacing-behind-a-wait-condition", |world, stack| {
        stack.deploy(Template::of(long(slow_database())).with_app().expanded());
        stack
            .begin_deploy(Template::of(long(slow_database()).named("other")).with_app().expanded());
        after(world, minutes(70))
    }),
    ("state-machine-running", |world, stack| {
        stack.begin_deploy(Template::of(long(Database::by_state_machine())).waiting_for("Db", ""));
        after(world, minutes(70))
    }),
    ("state-machine-being-stopped", |world, stack| {
        world.outage(&[Effect::StopMachine]);
        stack.begin_deploy(Template::of(Database::by_state_machine()).failing_after(minutes(1)));
        after(world, seconds(90))
    }),
    ("awaiting-a-callback", |world, stack| {
        stack.begin_deploy(Template::of(long(Database::by_callback())).waiting_for("Db", ""));
        after(world, minutes(70))
    }),
    ("queued-in-a-group", |world, stack| {
        let throttle = json!({"Group": "api", "Concurrency": 1});
        let member = Database::polled().setting("Throttle", throttle).takes(Create, minutes(5));
        stack.begin_deploy(Template::of(&member).with("Other", member.named("other")));
        after(world, minutes(2))
    }),
    ("delete-behind-a-cancelled-create", |world, stack| {
        stack.begin_deploy(Template::of(Database::by_callback()).failing_after(minutes(1)));
        after(world, minutes(2))
    }),
    ("rollback-waiting-for-a-retry", |world, stack| {
        stack.deploy(Template::of(long(slow_database())).waiting_for("Db", "1"));
        let update = Template::of(long(slow_database()).sized("large")).waiting_for("Db", "2");
        stack.deploy(update.failing_after(minutes(5))).is(UpdateRollbackFailed);
        let snapshot = after(world, hours(2));
        stack.continue_rollback().is(UpdateRollbackComplete);
        snapshot
    }),
    ("update-and-rollback-both-failed", |world, stack| {
        let database = Database::polled().timeouts("2m").takes(Update, minutes(10));
        stack.deploy(Template::of(&database));
        stack.deploy(Template::of(database.sized("large"))).is(UpdateRollbackFailed);
        let snapshot = after(world, hours(1));
        stack.delete().is(DeleteComplete);
        snapshot
    }),
    ("alarm-owed-after-a-failed-delete", |world, stack| {
        let database = Database::polled().timeouts("2m").takes(Update, minutes(10));
        let database = database.takes(Delete, minutes(10));
        stack.deploy(Template::of(&database));
        stack.deploy(Template::of(database.sized("large"))).is(UpdateRollbackFailed);
        stack.begin_delete();
        once_stored(world, "ReportLeftBehind")
    }),
    ("unnamed-create-named-by-its-retry", |world, stack| {
        let database = Database::by_state_machine().timeouts("90m");
        stack.deploy_without_rollback(Template::of(&database).waiting_for("Db", "1"));
        stack.begin_deploy(Template::of(database).waiting_for("Db", "2"));
        once_stored(world, "PerhapsInUse")
    }),
    ("delete-handed-to-a-relay", |world, stack| {
        stack.deploy(Template::of(long(slow_database())).expanded());
        stack.begin_delete();
        after(world, minutes(70))
    }),
    ("first-of-several-wait-conditions", |world, stack| {
        let database = slow_database().setting("Timeouts.Create", "30h").takes(Create, hours(26));
        stack.begin_deploy(Template::of(database).expanded());
        after(world, hours(3))
    }),
    ("rollback-held-by-a-relay", |world, stack| {
        let database = long(slow_database()).setting("Rollback", "hold");
        stack.deploy(Template::of(&database).expanded());
        stack.begin_deploy(
            Template::of(database.sized("large")).expanded().failing_after(minutes(5)),
        );
        after(world, minutes(70))
    }),
    ("on-cancel-still-to-come", |world, stack| {
        let database = long(slow_database()).setting("OnCancel", "classic");
        stack.begin_deploy(Template::of(database).failing_after(minutes(10)).expanded());
        after(world, minutes(5))
    }),
    ("update-with-a-forecast", |world, stack| {
        let database = Database::polled().takes(Update, minutes(10));
        for size in ["a", "b", "c", "d"] {
            stack.deploy(Template::of(database.clone().sized(size)));
        }
        stack.begin_deploy(Template::of(database));
        after(world, minutes(5))
    }),
    ("answer-owed", |world, stack| {
        world.outage(&[Effect::Put]);
        stack.begin_deploy(Template::of(Database::polled()));
        after(world, minutes(2))
    }),
    ("at-rest", |world, stack| {
        stack.deploy(Template::of(Database::polled()));
        let snapshot = after(world, hours(24));
        stack.deploy(Template::of(Database::polled().timeouts("30m"))).is(UpdateComplete);
        stack.delete().is(DeleteComplete);
        snapshot
    }),
    ("job-running-and-then-deleted", |world, stack| {
        let job = job("slow").setting("Job.Delete", by_id("etl:Delete"));
        stack.begin_deploy(Template::of(job.setting("Timeouts.Create", "3h")).expanded());
        let snapshot = after(world, minutes(70));
        stack.wait().is(CreateComplete);
        world.run_for(hours(1));
        stack.delete().is(DeleteComplete);
        snapshot
    }),
    ("job-failure-held-for-its-stop", |world, stack| {
        world.run_for(minutes(60));
        stack.begin_deploy(Template::of(job("slow").setting("Timeouts.Create", "10m")));
        after(world, minutes(15))
    }),
    ("job-pausing", |world, stack| {
        stack.begin_deploy(Template::of(job("quick").setting("Job.For", "30m")));
        after(world, minutes(10))
    }),
    ("delete-between-its-rounds", |world, stack| {
        let job = job("quick").setting("Job.Delete", by_id("etl:Delete"));
        let job = job.setting("Job.Delete.Read", by_id("etl:Items"));
        let job = job.setting("Job.Delete.While", "Read.Keys").setting("Timeouts.Delete", "50m");
        stack.deploy(Template::of(job)).is(CreateComplete);
        stack.begin_delete();
        after(world, minutes(5))
    }),
    ("run-still-to-be-kept", |world, stack| {
        let template = |size| Template::of(job(size).setting("OncePer", "db-1"));
        stack.begin_deploy(template("first"));
        let snapshot = once_stored(world, "KeepRun");
        stack.wait().is(CreateComplete);
        for size in ["second", "first"] {
            world.run_for(hours(1));
            stack.deploy(template(size)).is(UpdateComplete);
        }
        snapshot
    }),
    ("update-whose-rollback-was-skipped", |world, stack| {
        let database = Database::polled().setting("Rollback", "skip");
        stack.deploy(Template::of(&database));
        let update = || Template::of(database.clone().sized("large"));
        stack.deploy(update().failing_after(minutes(10))).is(UpdateRollbackComplete);
        let snapshot = after(world, hours(1));
        stack.deploy(update()).is(UpdateComplete);
        snapshot
    }),
];

/// Its run has the ID `size`. The run `slow` ends 80 minutes into the story, and any other at once.
fn job(size: &str) -> Database {
    let definition = json!({
        "Start": {"Call": "etl:Start"},
        "Id": "Start.Id",
        "NewIds": true,
        "Poll": by_id("etl:Get"),
        "Succeeded": "Poll.State == 'DONE'",
        "Failed": "Poll.State == 'FAILED'",
        "Data": {"Rows": "Poll.Rows"},
        "Stop": by_id("etl:Stop"),
    });
    let role = "arn:aws:iam::111122223333:role/etl";
    Database::driven_by(json!({"Job": definition, "Role": role})).sized(size)
}

fn by_id(call: &str) -> Value {
    json!({"Call": call, "With": {"Id": "Id"}})
}

fn long(database: Database) -> Database {
    [Create, Update, Delete]
        .into_iter()
        .fold(database.timeouts("3h"), |db, kind| db.takes(kind, minutes(140)))
}

fn after(world: &World, duration: std::time::Duration) -> Snapshot {
    world.run_for(duration);
    let snapshot = world.snapshot();
    world.outage(&[]);
    snapshot
}

/// For a state that lasts only a moment.
fn once_stored(world: &World, word: &str) -> Snapshot {
    let mut snapshots = (0..100_000).map(|_| after(world, std::time::Duration::from_millis(2)));
    let is_stored = |snapshot: &Snapshot| json!(snapshot).to_string().contains(word);
    snapshots.find(is_stored).expect("the story should get there within 200 s")
}

#[test]
#[ignore = "writes the fixtures that are missing"]
fn capture() {
    for (name, story) in STORIES {
        let path = folder().join(format!("{name}.json"));
        if path.exists() {
            continue;
        }
        let world = new_world(0);
        let stack = world.stack("shop");
        let snapshot = story(&world, &stack);
        let classic_call = world.calls_to("classic").pop();
        let callback_url =
            classic_call.and_then(|call| Some(call.event["ResponseURL"].as_str()?.to_owned()));
        finish(&world, callback_url.as_deref());
        stack.wait();
        world.settle();

        let requests = world.requests();
        let handles =
            requests.iter().filter_map(|request| request.settings()["WaitHandle"].as_str());
        let later_answer = |url: &str| {
            let put = world.puts(url).into_iter().next().filter(|put| put.at >= snapshot.at)?;
            Some((url.to_owned(), gist(&put)))
        };
        let later = requests.iter().filter(|request| request.sent_at >= snapshot.at);
        let fixture = Fixture {
            later_requests: later
                .map(|request| (request.sent_at, (*request.event).clone()))
                .collect(),
            callback_url,
            later_answers: requests
                .iter()
                .map(Request::url)
                .chain(handles)
                .filter_map(later_answer)
                .collect(),
            later_work: later_work(&world, snapshot.at),
            left_behind: world.left_behind(),
            snapshot,
        };
        fs::create_dir_all(folder()).unwrap();
        fs::write(path, serde_json::to_string_pretty(&fixture).unwrap() + "\n").unwrap();
    }
}
