//! What each setting accepts.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::Value;

use super::section::{GENERATED, Parsed, Section};
use super::{
    Adopt, Driver, Extras, Generated, MAX_CONCURRENCY, MAX_TIMEOUT, MIN_PAUSE, PROPERTY, Polling,
    Problem, Rate, Reading, Rollback, Settings, Throttle, Timeouts, generated, max_timeout,
};
use crate::arn::Arn;
use crate::duration;
use crate::ids::PhysicalId;
use crate::job::{self, Job};
use crate::kind::Kind;
use crate::secret::Secret;

const DRIVERS: [&str; 4] = ["OnEvent", "StateMachine", "Callback", "Job"];
/// The settings that a user may leave out.
pub const OPTIONAL: &[&str] = &[
    "IsComplete",
    "Timeouts",
    "WaitHandle",
    "Polling",
    "Throttle",
    "Optimistic",
    "ReplaceOn",
    "Rollback",
    "Trigger",
    "Adopt",
    "KeepId",
    "OnCancel",
    "Role",
    "Region",
    "Allow",
];
/// The first ten of [`OPTIONAL`]. The length is part of the type, so this list cannot grow.
pub const OPTIONS: [&str; 10] = *OPTIONAL.first_chunk().unwrap();

pub(super) fn read(value: &Value) -> (Reading, Generated) {
    let (errors, warnings) = (RefCell::default(), RefCell::default());
    let root = Section::root(value, &[&DRIVERS[..], OPTIONAL, &GENERATED].concat(), &errors);
    let is_passive = root.has("Ready") || root.has("Relay") || root.has("Link");
    let mut settings = Settings {
        driver: if is_passive { None } else { driver(&root) },
        timeouts: timeouts(&root),
        wait_handle: root.scalar("WaitHandle", |url| Ok(Secret::new(url.to_owned()))),
        polling: polling(&root, &warnings),
        throttle: throttle(&root),
        optimistic: root.scalar("Optimistic", flag).unwrap_or_default(),
        replace_on: root.names("ReplaceOn"),
        rollback: root.scalar("Rollback", rollback).unwrap_or_default(),
        adopt: adopt(&root),
        ..Settings::default()
    };
    let generated = generated::read(&root, &mut settings);
    check_extras(&root, &settings);
    (Reading { settings, errors: errors.take(), warnings: warnings.take() }, generated)
}

pub(super) fn extras(value: &Value) -> Extras {
    let ignored = RefCell::default();
    let root = Section::root(value, &[], &ignored);
    let is_only_job = DRIVERS.into_iter().all(|key| key == "Job" || !root.has(key));
    Extras {
        keep_id: root.scalar("KeepId", flag).unwrap_or_default(),
        on_cancel: root.scalar("OnCancel", function),
        job: root.scalar("Role", role).filter(|_| is_only_job).and_then(|_| Job::parse(value)),
    }
}

fn check_extras(root: &Section, settings: &Settings) {
    if root.scalar("KeepId", flag) == Some(true) {
        let replacing = [("ReplaceOn", !settings.replace_on.is_empty()), ("Job", root.has("Job"))];
        for (other, _) in replacing.into_iter().filter(|(_, is_set)| *is_set) {
            let fault =
                format!("cannot be set with {other}, since a replacement needs a new ID; keep one");
            root.report("KeepId", fault);
        }
    }
    for (key, needed) in
        [("OnCancel", "OnEvent"), ("Role", "Job"), ("Region", "Job"), ("Allow", "Job")]
    {
        if root.has(key) && !root.has(needed) {
            root.report(key, format!("goes with {needed}; remove it"));
        }
    }
    root.scalar("OnCancel", function);
    root.scalar("Role", role);
    root.scalar("Region", region);
    let Some(job) = root.raw("Job") else { return };
    job::check(job).into_iter().for_each(|(path, message)| root.report(&path, message));
    if !root.has("Role") {
        let fix = match root.has("Allow") {
            true => {
                "the transform makes it from Allow, so add `Transform: Longhaul`, or deploy the output of `longhaul expand`"
            }
            false => "give the role that the job runs as, or list what it may use in Allow",
        };
        root.report("Role", format!("missing; {fix}"));
    }
}

fn driver(root: &Section) -> Option<Driver> {
    let named: Vec<_> = DRIVERS.into_iter().filter(|key| root.has(key)).collect();
    let (key, fault) = match (&named[..], root.has("IsComplete")) {
        (["OnEvent"], has_is_complete) => {
            let on_event = root.scalar("OnEvent", function);
            let is_complete = root.scalar("IsComplete", function);
            let driver =
                Driver::Functions { on_event: on_event?, is_complete: is_complete.clone() };
            return (is_complete.is_some() == has_is_complete).then_some(driver);
        }
        (["StateMachine"], false) => {
            return root.scalar("StateMachine", machine).map(|arn| Driver::StateMachine { arn });
        }
        (["Callback"], false) => {
            return root.scalar("Callback", function).map(|function| Driver::Callback { function });
        }
        (["Job"], false) => return None,
        ([], _) => {
            (PROPERTY, "names no handler; set OnEvent, StateMachine, Callback or Job".to_owned())
        }
        ([other], _) => ("IsComplete", format!("goes with OnEvent, not {other}; remove it")),
        ([first, second, ..], _) => (*second, format!("cannot be set with {first}; keep one")),
    };
    root.report(key, fault);
    None
}

fn timeouts(root: &Section) -> Timeouts {
    let section = root.section("Timeouts", &["Create", "Update", "Delete"]);
    let [create, update, delete] = [Kind::Create, Kind::Update, Kind::Delete].map(|kind| {
        section.scalar(&kind.to_string(), span(Duration::from_millis(1), max_timeout(kind)))
    });
    Timeouts { create, update, delete }
}

fn polling<'a>(root: &Section<'a>, warnings: &'a RefCell<Vec<Problem>>) -> Polling {
    let section = root.section("Polling", &["NoWait", "Interval", "MaxInterval", "TolerateErrors"]);
    let no_wait = section.reporting_to(warnings).scalar("NoWait", |text| {
        whole(0..=u32::MAX)(text).map_err(|fault| format!("{fault}, so the default is used"))
    });
    Polling {
        no_wait,
        interval: section.scalar("Interval", span(MIN_PAUSE, MAX_TIMEOUT)),
        max_interval: section.scalar("MaxInterval", span(MIN_PAUSE, MAX_TIMEOUT)),
        tolerate_errors: section.scalar("TolerateErrors", whole(0..=u32::MAX)).unwrap_or(0),
    }
}

fn throttle(root: &Section) -> Option<Throttle> {
    let section = root.section("Throttle", &["Group", "Rate", "Burst", "Concurrency"]);
    if !section.is_present() {
        return None;
    }
    if section.has("Burst") && !section.has("Rate") {
        section.report("Burst", "needs a Rate beside it, such as 5/s".to_owned());
    }
    let burst = section.scalar("Burst", whole(1..=10_000)).unwrap_or(1);
    let rate = section.scalar("Rate", interval_ms).map(|interval_ms| Rate { interval_ms, burst });
    let concurrency = section.scalar("Concurrency", whole(1..=MAX_CONCURRENCY));
    Some(Throttle { group: section.required("Group", group)?, rate, concurrency })
}

fn adopt(root: &Section) -> Option<Adopt> {
    let section = root.section("Adopt", &["Id", "Data"]);
    if !section.is_present() {
        return None;
    }
    let data = section.raw("Data").map(Value::as_object);
    if data == Some(None) {
        section.report("Data", "is not a map; write it like {Endpoint: db.internal}".to_owned());
    }
    let data = Secret::new(data.flatten().cloned().unwrap_or_default());
    Some(Adopt { id: section.required("Id", physical_id)?, data })
}

pub(super) fn flag(text: &str) -> Parsed<bool> {
    text.to_lowercase().parse().map_err(|_| "is neither true nor false".to_owned())
}

fn rollback(text: &str) -> Parsed<Rollback> {
    match text.to_lowercase().as_str() {
        "wait" => Ok(Rollback::Wait),
        "background" | "hold" => Ok(Rollback::Background),
        _ => Err("is not wait, background or hold".to_owned()),
    }
}

pub(super) fn whole(range: RangeInclusive<u32>) -> impl Fn(&str) -> Parsed<u32> {
    move |text| {
        let digits = text.strip_suffix(".0").unwrap_or(text);
        digits.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            match (range.start(), range.end()) {
                (least, &u32::MAX) => format!("is not a whole number of {least} or more"),
                (least, most) => format!("is not a whole number from {least} to {most}"),
            }
        })
    }
}

fn span(least: Duration, most: Duration) -> impl Fn(&str) -> Parsed<Duration> {
    move |text| match duration::parse(text).map_err(|error| error.to_string())? {
        span if span < least => {
            Err(format!("is too short; use at least {}", duration::format(least)))
        }
        span if span > most => {
            Err(format!("is over the limit; use at most {}", duration::format(most)))
        }
        span => Ok(span),
    }
}

fn interval_ms(rate: &str) -> Parsed<u64> {
    let per_call = rate.split_once('/').and_then(|(count, period)| {
        let period = duration::parse(period).or_else(|_| duration::parse(&format!("1{period}")));
        Some(period.ok()?.as_secs_f64() * 1000.0 / count.trim().parse::<f64>().ok()?)
    });
    match per_call {
        Some(millis) if (1.0..=3_600_000.0).contains(&millis) => Ok(millis.ceil() as u64),
        Some(_) => Err("is out of range; use a rate from 1/h to 1000/s".to_owned()),
        None => Err("is not a rate; write it like 5/s or 100/m".to_owned()),
    }
}

pub(super) fn name(text: &str, max_bytes: usize, marks: &str) -> Option<String> {
    let is_name = (1..=max_bytes).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    is_name.then(|| text.to_owned())
}

fn function(text: &str) -> Parsed<String> {
    name(text, 256, "-_.:$")
        .filter(|name| !name.starts_with("arn:") || name.contains(":function:"))
        .ok_or_else(|| {
            "is not a Lambda function's name or ARN; use !GetAtt Function.Arn".to_owned()
        })
}

fn machine(text: &str) -> Parsed<String> {
    name(text, 256, "-_.:+!@()='")
        .filter(|arn| arn.starts_with("arn:") && arn.contains(":stateMachine:"))
        .ok_or_else(|| "is not a state machine's ARN; use !Ref StateMachine".to_owned())
}

fn role(text: &str) -> Parsed<String> {
    name(text, 2048, "-_.:/+=,@")
        .filter(|arn| {
            Arn::parse(arn).is_some_and(|arn| arn.service == "iam") && arn.contains(":role/")
        })
        .ok_or_else(|| "is not a role's ARN; use !GetAtt Role.Arn".to_owned())
}

fn region(text: &str) -> Parsed<String> {
    name(text, 32, "-")
        .filter(|region| region.contains('-') && region.ends_with(|c: char| c.is_ascii_digit()))
        .ok_or_else(|| "is not a region; write it like eu-west-1".to_owned())
}

fn group(text: &str) -> Parsed<String> {
    name(text, 128, "-_.:/ ")
        .ok_or_else(|| "is not a name; use up to 128 letters, digits and - _ . : /".to_owned())
}

pub(super) fn physical_id(text: &str) -> Parsed<PhysicalId> {
    PhysicalId::new(text).ok_or_else(|| "is not a physical ID of 1 to 1024 bytes".to_owned())
}
