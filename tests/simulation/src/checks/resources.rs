//! All that a handler made is in a stack or was handed to a Delete, and nothing is both.

use std::time::Duration;

use longhaul_core::{Kind, ResourceKey, Time};
use serde_json::Value;

use super::leaks::may_be_left;
use super::{Check, Evidence, Findings, job_label};
use crate::aws::Put;
use crate::cloud::Clock;
use crate::cloudformation::Phase;
use crate::service::{MACHINE, Thing};

/// How long an answer may take from the decision to send it.
pub(super) const PUT_IN_FLIGHT: Duration = Duration::from_secs(5);
/// How long a fault may hold up an answer, until the sweep sends it.
pub(super) const PUT_HELD_UP: Duration = Duration::from_secs(5 * 60);

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    let (journal, ledger, now) = (evidence.journal, evidence.ledger, evidence.cloud.now());
    let is =
        |thing: &Thing, key: &ResourceKey, name: &Value| thing.owner == *key && *name == thing.name;
    let places = journal.held.iter().chain(&journal.retained);
    let mut places: Vec<_> = places.map(|it| (&it.key, it.name())).collect();
    // Places go by name, so one that may be left must not take the place of a namesake.
    let alive = ledger.things.iter().filter(|thing| thing.deleted_at.is_none());
    for thing in alive.filter(|thing| !may_be_left(evidence, thing)) {
        match places.iter().position(|(key, name)| is(thing, key, name)) {
            Some(place) => drop(places.swap_remove(place)),
            None => findings.add(Check::NothingLeaked, format!("{} is in no stack", thing.id)),
        }
    }

    let kept = journal.kept.iter().map(|it| (it.at, &it.key, it.name()));
    let spared = journal.retained.iter().filter(|it| {
        let mut namesakes = evidence.living(&it.key, it.name(), it.at).peekable();
        let was_undone =
            namesakes.peek().is_some() && namesakes.all(|at| ledger.things[at].was_undone);
        (it.is_whole && !was_undone)
            && evidence.was_made_by(&it.key, it.name(), it.at)
            && evidence.was_made_as_last_asked(&it.key, it.name())
    });
    for (time, key, name) in kept.chain(spared.map(|it| (now, &it.key, it.name()))) {
        let existed = ledger.things.iter().any(|thing| is(thing, key, name) && !thing.was_undone);
        if existed && evidence.living(key, name, time).next().is_none() {
            let time = Clock(time);
            let text =
                format!("{name} was still wanted at {time}, but had been handed to a Delete");
            findings.add(Check::NothingDestroyed, text);
        }
    }

    for job in ledger.jobs.iter().filter(|job| job.kind != Kind::Create) {
        let (id, label) = (&job.event["PhysicalResourceId"], job_label(job));
        let Some(index) = job.target else {
            if job.kind == Kind::Update && job.event["Longhaul"]["Previous"].is_null() {
                findings.add(Check::RealIds, format!("{label} was for {id}, which is unknown"));
            }
            continue;
        };
        let thing = &ledger.things[index];
        let private = &job.event["Longhaul"]["Private"]["Of"];
        // One that a retry picked up in place goes by its old ID, too, until that retry succeeds.
        let makers = || thing.makers().filter(|maker| ledger.jobs[*maker].began_at < job.began_at);
        let maker =
            makers().rfind(|maker| ledger.jobs[*maker].goes_by(id.as_str().unwrap_or_default()));
        let maker = maker.or_else(|| makers().next_back());
        let maker = maker.filter(|maker| {
            ledger.jobs[*maker].target != Some(index) || evidence.was_told_as_a_success(*maker)
        });
        let was_named = maker.is_some_and(|maker| evidence.has_named(maker, job.began_at));
        // The operator can give an ID, but no `Private`.
        let was_named_by_hand = maker.is_some_and(|maker| evidence.was_told_as_a_success(maker));
        // If a Create reuses a `RequestId` and its call is never made, the handler takes its default
        // ID for the database of the earlier Create, which is gone.
        let has_a_reused_id = || {
            evidence.requests().any(|(_, create)| {
                create.kind == Kind::Create
                    && create.event["RequestId"] == *id
                    && thing.deleted_at.is_some_and(|at| at < create.sent_at)
            })
        };
        let is_wrong = ((was_named || was_named_by_hand) && *id != job.target_id)
            || (was_named && *private != job.target_id);
        if is_wrong && !has_a_reused_id() {
            let text =
                format!("{label} of {} had the ID {id} and {private}'s Private", job.target_id);
            findings.add(Check::RealIds, text);
        }
        // The Delete of a stack is the last that anything hears of it, so `kept` cannot tell.
        let is_misnamed = || {
            evidence.requests().any(|(index, update)| {
                let kept_id = |put: &Put| {
                    put.body["PhysicalResourceId"] == update.event["PhysicalResourceId"]
                };
                let updated = update.event["PhysicalResourceId"].as_str().unwrap_or_default();
                update.resource == job.resource
                    && (update.event["OldResourceProperties"]["Name"] == thing.name
                        || updated == thing.id
                        || thing.makers().any(|maker| ledger.jobs[maker].goes_by(updated))
                        || evidence.broke_promise(index))
                    && update.properties()["Name"] == job.property("Name")
                    && evidence
                        .heeded_answer(update)
                        .is_some_and(|put| put.body["Status"] == "SUCCESS" && kept_id(put))
            })
        };
        if job.kind == Kind::Delete
            && job.property("Name") != thing.name
            && !is_misnamed()
            && !has_a_reused_id()
        {
            let text = format!("{label} was for {}, but got {}", job.property("Name"), thing.id);
            findings.add(Check::NothingDestroyed, text);
        }
    }

    for (job, origin) in ledger.jobs.iter().zip(&evidence.origins) {
        let adopted = origin.map(|origin| &journal.requests[origin].settings()["Adopt"]["Id"]);
        if job.kind == Kind::Delete && adopted == Some(&job.event["PhysicalResourceId"]) {
            let text = format!("{} was for the ID that Adopt names", job_label(job));
            findings.add(Check::NothingDestroyed, text);
        }
    }

    for (index, request) in evidence.requests() {
        if let Some(id) = evidence.database_swapped_in_by(index) {
            let in_use = &request.event["PhysicalResourceId"];
            let text =
                format!("rollback #{index} gave up {in_use} for {id}, which it had replaced");
            findings.add(Check::NothingDestroyed, text);
        }
    }
}

impl Evidence<'_> {
    /// The older database that a rollback went back to, though the `Name` had not changed. The
    /// cleanup then deletes the one in use.
    fn database_swapped_in_by(&self, index: usize) -> Option<&Value> {
        let request = &self.journal.requests[index];
        let answer = self.heeded_answer(request).filter(|put| put.body["Status"] == "SUCCESS")?;
        let id = &answer.body["PhysicalResourceId"];
        let was_held = self.journal.requests[..index].iter().any(|earlier| {
            earlier.resource == request.resource && earlier.event["PhysicalResourceId"] == *id
        });
        let is_swap = (request.kind, request.phase) == (Kind::Update, Phase::Rollback)
            && request.event["OldResourceProperties"]["Name"] == request.properties()["Name"]
            && request.event["PhysicalResourceId"] != *id;
        (is_swap && was_held).then_some(id)
    }

    /// Whether a handler replaced a resource that `ReplaceOn` did not mark, and said so only after
    /// CloudFormation had to be answered with the old ID.
    pub(super) fn broke_promise(&self, index: usize) -> bool {
        let request = &self.journal.requests[index];
        let (Some(job), Some(answer)) =
            (self.job_of(index), self.buckets.puts(request.url()).first())
        else {
            return false;
        };
        let is_held_up = self.faults(answer.at - PUT_HELD_UP..answer.at) > 0;
        let decided_at = answer.at - if is_held_up { PUT_HELD_UP } else { PUT_IN_FLIGHT };
        request.kind == Kind::Update
            && (request.settings()["ReplaceOn"].is_null()
                || request.event["OldResourceProperties"]["Name"] == request.properties()["Name"])
            && answer.body["PhysicalResourceId"] == request.event["PhysicalResourceId"]
            && job.made.is_some()
            && !self.has_named_in_a_reply(job, decided_at)
    }

    /// An early SUCCESS may stand for nothing, with only a later namesake ever made and deleted.
    fn was_made_by(&self, owner: &ResourceKey, name: &Value, time: Time) -> bool {
        self.ledger.things.iter().any(|thing| {
            let began_at = thing.makers().next().map(|maker| self.ledger.jobs[maker].began_at);
            thing.owner == *owner && *name == thing.name && began_at <= Some(time)
        })
    }

    /// The same, with only an earlier one.
    fn was_made_as_last_asked(&self, owner: &ResourceKey, name: &Value) -> bool {
        let asked = self.journal.requests.iter().rposition(|request| {
            request.resource == *owner
                && request.kind != Kind::Delete
                && request.phase == Phase::Forward
                && request.properties()["Name"] == *name
        });
        asked.is_none_or(|asked| {
            let sent_at = self.journal.requests[asked].sent_at;
            !self.was_only_promised(asked) && self.living(owner, name, sent_at).next().is_some()
        })
    }

    /// Whether an Update was answered with the stand-in of a replacement that no handler began.
    fn was_only_promised(&self, index: usize) -> bool {
        let request = &self.journal.requests[index];
        let id =
            self.heeded_answer(request).and_then(|put| put.body["PhysicalResourceId"].as_str());
        request.kind == Kind::Update
            && self.job_of(index).is_none()
            && id.is_some_and(|id| {
                id.starts_with("longhaul-")
                    && request.event["PhysicalResourceId"] != id
                    && !self.ledger.jobs.iter().any(|job| job.goes_by(id))
            })
    }

    /// The databases of this name that no Delete had been handed by `time`.
    pub(super) fn living(
        &self,
        owner: &ResourceKey,
        name: &Value,
        time: Time,
    ) -> impl Iterator<Item = usize> {
        let is_it = move |thing: &Thing| {
            thing.owner == *owner
                && *name == thing.name
                && thing.deleted_at.is_none_or(|deleted_at| deleted_at > time)
        };
        self.ledger
            .things
            .iter()
            .enumerate()
            .filter(move |(_, thing)| is_it(thing))
            .map(|(at, _)| at)
    }

    /// Whether the made-up service manages the resource. A test's own handlers may keep no ledger.
    pub(super) fn is_in_ledger(&self, owner: &ResourceKey, properties: &Value) -> bool {
        let settings = &properties["Longhaul"];
        let drivers = [&settings["OnEvent"], &settings["StateMachine"], &settings["Callback"]];
        let is_own = |name| drivers.iter().any(|driver| **driver == name);
        properties.get("Name").is_some()
            && (self.ledger.jobs.iter().any(|job| job.resource == *owner)
                || (self.cloud.options.judge_failures
                    && ["on-event", "all-at-once", MACHINE, "classic"].into_iter().any(is_own)))
    }
}
