//! One run of a job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::kept::{Kept, Source};
use super::refresh::{Basis, Earlier};
use crate::base::arn::Arn;
use crate::base::ids::{Digest, PhysicalId};
use crate::base::json::Object;
use crate::base::raw::Raw;
use crate::base::secret::Secret;
use crate::cloudformation::answer::Attributes;
use crate::control::view::{JobLog, JobRun};
use crate::job::{ALL_ATTRIBUTES, Definition, Document, Job};
use crate::lifecycle::driver::Exchange;
use crate::record::inventory::Physical;

/// It is written with the record at every poll.
const MAX_KEPT_BYTES: usize = 32 * 1024;
/// CloudWatch's limit for the name of a group or a stream.
const MAX_LOG_NAME_BYTES: usize = 512;

/// It is its operation's `State` and its resource's `Private`, so its JSON is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Run {
    pub id: String,
    pub physical_id: PhysicalId,
    #[serde(flatten)]
    pub place: Place,
    /// The properties that it was started for, or last updated to.
    pub work: Option<Digest>,
    /// That of the operation that started it, which may have named it by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// The ID of the service's last retry of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
    /// `Start` may have returned something that was there before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_foreign: bool,
    /// No `Start` made it: there is none, or it was passed over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_there: bool,
    /// Set by the first Update that starts no other run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_succeeded: bool,
    /// Of its properties under `ReplaceOn`, for a job that has the key `Update`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fixed: BTreeMap<String, Digest>,
    /// A later `Start` may have run on it again with no reply, or was passed over and gave it new attributes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_changed: bool,
    /// Until a poll has seen a run, "not found" may only mean that it does not show yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub seen: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    logs: Vec<JobLog>,
    /// Format 3. A run of 0.2.0 gets it from the old properties of its next Update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Earlier>,
    #[serde(flatten)]
    pub kept: Kept,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Place {
    pub role: Option<String>,
    pub region: Option<String>,
}

impl Place {
    pub fn of(job: &Job, stack_id: &str) -> Self {
        let of_stack = || Some(Arn::parse(stack_id)?.region.to_owned());
        Self { role: job.role.clone(), region: job.region.clone().or_else(of_stack) }
    }

    /// Whether both are one region of one account.
    pub fn is(&self, other: &Self) -> bool {
        self.region == other.region && self.account() == other.account()
    }

    pub fn account(&self) -> Option<&str> {
        Some(Arn::parse(self.role.as_deref()?)?.account)
    }
}

impl Run {
    pub fn new(id: String, physical_id: PhysicalId, place: Place, work: &Digest) -> Self {
        Self {
            id,
            physical_id,
            place,
            work: Some(work.clone()),
            token: None,
            retry: None,
            may_be_foreign: false,
            was_there: false,
            has_succeeded: false,
            fixed: BTreeMap::new(),
            may_be_changed: false,
            seen: false,
            logs: Vec::new(),
            basis: None,
            earlier: None,
            kept: Kept::default(),
        }
    }

    pub fn read(state: &Raw) -> Option<Self> {
        state.parse()
    }

    /// The last run that had the resource's ID.
    pub fn of(physical: &Physical) -> Option<Self> {
        Self::read(physical.private()?).filter(|run| Some(&run.physical_id) == physical.id())
    }

    /// For a resource that no `Start` made.
    pub fn known_by_id(physical: &Physical, place: Place, work: &Digest) -> Option<Self> {
        let id = physical.id().filter(|_| !physical.has_default_id)?;
        Some(Self::new(id.as_str().to_owned(), id.clone(), place, work))
    }

    pub fn into_identity(self) -> Self {
        Self { logs: Vec::new(), basis: None, earlier: None, kept: Kept::nothing(), ..self }
    }

    pub fn view(&self) -> JobRun {
        JobRun {
            id: self.latest_id().to_owned(),
            region: self.place.region.clone(),
            account: self.place.account().map(str::to_owned),
            logs: self.logs.clone(),
        }
    }

    pub fn latest_id(&self) -> &str {
        self.retry.as_ref().unwrap_or(&self.id)
    }

    /// Whether it was started for these properties.
    pub fn is_for(&self, work: &Digest) -> bool {
        self.work.as_ref() == Some(work)
    }

    /// What no `Start` made gets only a `Delete` with `Always`, or that of a job with nothing else.
    pub fn gets_the_delete_of(&self, definition: &Definition) -> bool {
        definition.delete.as_ref().is_some_and(|delete| {
            !self.was_there || delete.always_runs || definition.deletes_only_with_its_stack()
        })
    }

    pub fn is_too_large(&self) -> bool {
        Raw::of(self).text().len() > MAX_KEPT_BYTES
    }

    /// A Delete mostly brings the run's properties itself, so those are the first to make room. The
    /// error continues a sentence that starts with the job's name.
    pub fn fitted(&mut self) -> Result<Raw, String> {
        if self.is_too_large() {
            self.kept.forget(Source::Properties);
        }
        let raw = Raw::of(self);
        match raw.text().len() {
            ..=MAX_KEPT_BYTES => Ok(raw),
            size => Err(format!(
                "reads {size} bytes of Start and Poll in later steps; the limit is {MAX_KEPT_BYTES}, \
                 so name smaller members"
            )),
        }
    }

    /// Keeps where its logs are, if its recipe can tell from this poll.
    pub fn keep_logs(&mut self, job: &Job, document: &Document) {
        let name = |expression| {
            document.text(expression).ok()?.filter(|it| it.len() <= MAX_LOG_NAME_BYTES)
        };
        let logs = job.recipe().into_iter().flat_map(|recipe| &recipe.logs).filter_map(|place| {
            Some(JobLog { group: name(&place.group)?, stream_prefix: name(&place.stream_prefix)? })
        });
        let logs: Vec<_> = logs.collect();
        if !logs.is_empty() {
            self.logs = logs;
        }
    }
}

/// The run is the operation's for its later calls, and the resource's for its Delete.
pub(super) fn keep(mut run: Run, exchange: &mut Exchange) -> Result<(), String> {
    let result = run.fitted().map(drop);
    for source in [Source::Poll, Source::Update, Source::Start] {
        let is_there = source != Source::Update || !run.kept.value(source).is_null();
        if is_there && run.fitted().is_err() {
            run.kept.forget(source);
        }
    }
    let raw = Raw::of(&run);
    // A run that was named too late is not the resource's, and its `Private` has been dropped.
    let is_in_place = exchange.target.id() == Some(&run.physical_id);
    if is_in_place || exchange.work.state().is_none() || exchange.work.private().is_some() {
        exchange.work.private = Secret::new(Some(raw.clone()));
    }
    exchange.work.state = Secret::new(Some(raw));
    result
}

/// A value that is not there yet, or not at all, is left out.
pub(super) fn attributes<'a>(
    job: &Job,
    source: &Document,
    data: impl IntoIterator<Item = (&'a String, Value)>,
) -> Attributes {
    let mut known = Object::new();
    for (name, value) in data {
        match value {
            Value::Object(all) if name == ALL_ATTRIBUTES => known.extend(all),
            _ if name == ALL_ATTRIBUTES => {}
            value => drop(known.insert(name.to_owned(), value)),
        }
    }
    known.retain(|_, value| !value.is_null());
    Attributes::new(&known, job.definition.data_holds_a_secret(source))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs_in(value: &Value) -> Vec<&Value> {
        match value {
            Value::Object(all) if all.contains_key("PhysicalId") => vec![value],
            Value::Object(all) => all.values().flat_map(runs_in).collect(),
            Value::Array(all) => all.iter().flat_map(runs_in).collect(),
            _ => Vec::new(),
        }
    }

    /// A record holds a run as opaque JSON, so it would open whole though a field had a new name.
    #[test]
    fn every_released_run_is_read_whole() {
        let second = include_str!("../../../../tests/golden/format-2.jsonl");
        let third = include_str!("../../../../tests/golden/format-3.jsonl");
        for file in [second, third] {
            let records = file.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            let records = records.collect();
            let runs = runs_in(&records);
            assert!(runs.len() >= 10);
            for stored in runs {
                let read = serde_json::json!(Run::read(&Raw::of(stored)).unwrap());
                for (field, value) in stored.as_object().unwrap() {
                    // Only 0.2.0 reads that one. A rollback now goes by `PhysicalId` and `Work`.
                    assert!(&read[field] == value || field == "InPlace", "{field}");
                }
            }
        }
    }
}
