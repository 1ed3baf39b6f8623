//! Records that a release wrote, with the views and the due time that it gave for each. Those of
//! format 1 hold its every variant, and every optional field both set and unset. Those of format 2
//! add the variants and fields that release 0.2.0 wrote in 3,000 seeded histories. Those of
//! format 3 add what release 0.3.0 wrote in the stories of `races` and `recipes`.

use std::collections::BTreeSet;

use longhaul_core::handler::{CallId, Refusal, Reply, Target};
use longhaul_core::{Attempt, Digest, Next, Resource, Secret, Task, Time};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

const FORMAT_1: &str = include_str!("format-1.jsonl");
const FORMAT_2: &str = include_str!("format-2.jsonl");
const FORMAT_3: &str = include_str!("format-3.jsonl");
const FILES: [&str; 3] = [FORMAT_1, FORMAT_2, FORMAT_3];

#[derive(Deserialize)]
struct Golden {
    at: Time,
    due_at: Option<Time>,
    record: Box<RawValue>,
    views: Value,
}

impl Golden {
    fn all() -> impl Iterator<Item = (usize, Self)> {
        let lines = FILES.into_iter().flat_map(str::lines);
        (1..).zip(lines.map(|line| serde_json::from_str(line).unwrap()))
    }

    fn open(&self) -> Resource {
        Resource::from_json(&Secret::new(self.record.get().to_owned())).unwrap()
    }
}

/// An operation that has concluded makes no more calls, so its schedule says nothing.
fn content(record: &str) -> Value {
    let mut record: Value = serde_json::from_str(record).unwrap();
    let operations = record["operations"].as_array_mut().unwrap();
    for operation in operations.iter_mut().filter(|operation| operation["phase"] == "Concluded") {
        operation["next_at"].take();
        operation["work"]["made_last_poll"].take();
    }
    record
}

#[test]
fn the_files_are_as_they_were_released() {
    let digests = FILES.map(|file| Digest::of(&file.lines().collect::<Vec<_>>()));
    assert_eq!(
        digests.each_ref().map(Digest::as_str),
        [
            "1b4f053bad28407b788c7b7a1e986965",
            "e14a91b703a61a73769c7e6c0790cbc3",
            "108575d34f86727ae79027d6d7ec28cb"
        ],
        "add a new file for a new format"
    );
}

#[test]
fn every_record_opens_whole() {
    for (line, golden) in Golden::all() {
        let resource = golden.open();

        let mut expected = content(golden.record.get());
        // An earlier release must not take over a job, as it would not know the rules for its run.
        if golden.record.get().contains(r#""driver":{"Ok":{"Job":"#) {
            expected["format"] = 3.into();
        }
        assert_eq!(content(resource.to_json().expose()), expected, "{line}");
        let mut views: Vec<_> = resource.views(golden.at).map(|(view, _)| json!(view)).collect();
        // A view may gain fields.
        for (index, view) in views.iter_mut().filter_map(Value::as_object_mut).enumerate() {
            view.retain(|key, _| golden.views[index].get(key).is_some());
        }
        assert_eq!(json!(views), golden.views, "{line}");
        // The first release let a signal wait for the sweep's pause, which a handle may not outlast.
        if golden.record.get().contains(r#""task":{"Signal":"#) {
            assert!(resource.due_at().is_some() && resource.due_at() <= golden.due_at, "{line}");
        } else {
            assert_eq!(resource.due_at(), golden.due_at, "{line}");
        }
    }
}

/// Release 0.2.0 could store it, but no golden record has it, and a new name would drop it unseen.
#[test]
fn keep_id_has_its_released_name() {
    let mut records = Golden::all().map(|(_, golden)| content(golden.record.get()));
    let mut record = records.find(|it| it["operations"][0]["phase"] == "Polling").unwrap();
    record["operations"][0]["plan"]["keep_id"] = true.into();

    let resource = Resource::from_json(&Secret::new(record.to_string())).unwrap();

    assert_eq!(content(resource.to_json().expose())["operations"][0]["plan"]["keep_id"], true);
}

/// The records hold only some codes, and one that had a new name would be read as no code.
#[test]
fn every_code_has_its_released_name() {
    let codes = "INVALID_REQUEST HANDLER_MISSING_OR_UNTAGGED HANDLER_NOT_CALLABLE HANDLER_FAILED \
        HANDLER_CRASHED HANDLER_TIMED_OUT HANDLER_OVERRAN REPLY_LOST UNAVAILABLE BAD_RESULT \
        RESPONSE_TOO_LARGE ID_CHANGED_ON_DELETE LATE_REPLACEMENT NO_REPLACEMENT JOB_FAILED \
        TIMED_OUT SUPERSEDED ENDED_BY_HAND BACKEND_FAILED";
    let mut records = Golden::all().map(|(_, golden)| json!(golden.record));
    let mut record = records.find(|it| it["operations"][0]["reason_code"].is_string()).unwrap();
    for code in codes.split(' ') {
        record["operations"][0]["reason_code"] = code.into();

        let resource = Resource::from_json(&Secret::new(record.to_string())).unwrap();

        assert_eq!(content(resource.to_json().expose())["operations"][0]["reason_code"], code);
    }
}

#[test]
fn every_record_runs_to_its_end_and_answers_all_who_wait() {
    for (line, golden) in Golden::all() {
        let mut owed = BTreeSet::new();
        for operation in content(golden.record.get())["operations"].as_array().unwrap() {
            let requests = operation["waiters"].as_array().unwrap().iter();
            let urls = requests.map(|it| &it["asker"]["url"]).chain([&operation["handle"]]);
            owed.extend(urls.filter_map(|url| url.as_str().map(str::to_owned)));
        }
        for relay in
            content(golden.record.get())["hold"]["waiters"].as_array().into_iter().flatten()
        {
            owed.extend(relay["asker"]["url"].as_str().map(str::to_owned));
        }

        let (mut resource, mut now) = (golden.open(), golden.at);
        resource.take_over("driver", now);
        for _ in 0..100 {
            resource.advance(now);
            for effect in resource.take_effects(|_| true, now) {
                if let Task::Respond { url, .. } | Task::Signal { url, .. } = &effect.task {
                    owed.remove(url.expose());
                }
                resource.finish_effect(&effect, Attempt::Done, now);
            }
            if let Some(call) = resource.begin_call(&CallId("call".into()), now) {
                resource.finish_call(&call.id, &success(&call.target), now);
            }
            if let Next::Poll(at) | Next::Signal(at) = resource.next_for(Some("driver")) {
                now = now.max(at);
            }
        }

        assert!(resource.is_idle() && owed.is_empty(), "{line}: {owed:?}");
    }
}

fn success(target: &Target) -> Reply {
    match target {
        Target::Queue { .. } => Reply::Admitted,
        Target::StartMachine { .. } => Reply::Pending,
        // The made-up API of the histories is not at hand, so a job ends by being refused.
        Target::Function { name, .. } if name == "longhaul-job" => {
            Reply::Refused(Refusal::Rejected("no such API".to_owned()))
        }
        _ => Reply::Returned(Secret::new(br#"{"IsComplete": true, "Status": "SUCCESS"}"#.to_vec())),
    }
}
