//! What exists, and what was done to it. It knows only what handlers were sent.

use std::collections::BTreeMap;
use std::rc::Rc;

use longhaul_core::{Kind, ResourceKey, Time};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::plan::{Fate, Naming, Plan};
use crate::aws::Context;

type Planner = Rc<dyn Fn(&Value) -> Plan>;

#[derive(Default)]
pub(crate) struct Ledger {
    pub things: Vec<Thing>,
    pub jobs: Vec<Job>,
    pub by_operation: BTreeMap<String, usize>,
    pub planner: Option<Planner>,
    /// A retry picks up the database that a failed job made, and names it as its own.
    pub resumes: bool,
}

/// A database.
#[derive(Clone, Debug)]
pub struct Thing {
    pub id: String,
    pub name: String,
    pub owner: ResourceKey,
    /// When it was first handed to a Delete.
    pub deleted_at: Option<Time>,
    /// Its own Create or Update failed, and that or its rollback removed it again.
    pub(crate) was_undone: bool,
    /// The job that made it. One that was there before has none.
    pub(crate) maker: Option<usize>,
    /// The failed jobs that it was picked up from.
    pub(crate) earlier_makers: Vec<usize>,
}

impl Thing {
    pub(crate) fn new(id: String, name: String, owner: ResourceKey) -> Self {
        let (deleted_at, maker, earlier_makers) = Default::default();
        Self { id, name, owner, deleted_at, was_undone: false, maker, earlier_makers }
    }

    pub(crate) fn makers(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.earlier_makers.iter().copied().chain(self.maker)
    }
}

/// One operation's work.
#[derive(Clone, Debug)]
pub struct Job {
    pub operation_id: String,
    pub kind: Kind,
    pub resource: ResourceKey,
    /// Its first call's.
    pub event: Rc<Value>,
    pub plan: Plan,
    pub began_at: Time,
    pub ends_at: Time,
    pub(crate) naming: Naming,
    /// The thing that its request names.
    pub(crate) target: Option<usize>,
    /// That thing's real ID at the time.
    pub(crate) target_id: String,
    pub(crate) made: Option<usize>,
    pub(crate) first_calls: Vec<usize>,
    pub(crate) polls: Vec<usize>,
    /// The calls whose results gave the ID of what it made.
    pub(crate) named_in: Vec<usize>,
    /// When a classic handler sent its report.
    pub(crate) reported_at: Option<Time>,
}

impl Job {
    /// The thing that it changes.
    pub(crate) fn subject(&self) -> Option<usize> {
        self.made.or(self.target)
    }

    pub(crate) fn property(&self, name: &str) -> &str {
        self.event["ResourceProperties"][name].as_str().unwrap_or_default()
    }

    pub(crate) fn is_rollback(&self) -> bool {
        self.event["Longhaul"]["IsRollback"] == true
    }

    pub fn stand_in(&self) -> String {
        format!("longhaul-{}", self.operation_id)
    }

    /// Whether that is the ID of what it made, for as long as no handler has named another.
    pub(crate) fn goes_by(&self, id: &str) -> bool {
        self.event["RequestId"] == id || id.strip_prefix("longhaul-") == Some(&self.operation_id)
    }

    /// `Previous` and its `Earlier`.
    fn failures_told(&self) -> impl Iterator<Item = &Value> {
        let previous = &self.event["Longhaul"]["Previous"];
        previous["Earlier"].as_array().into_iter().flatten().chain([previous])
    }

    pub(crate) fn was_told_of(&self, failed: &Self) -> bool {
        self.failures_told().any(|failure| failure["OperationId"] == failed.operation_id)
    }

    /// As its first call was told.
    pub(crate) fn deadline(&self) -> Time {
        deadline_in(&self.event)
    }

    /// Whether the work was done by then, whatever the backend heard of it.
    pub(crate) fn is_done_by(&self, time: Time) -> bool {
        self.ends_at <= time && matches!(self.plan.fate, Fate::Succeeds | Fate::Crashes)
    }
}

impl Ledger {
    /// Handlers are idempotent: a repeated first call finds the job that it began.
    pub fn begin(&mut self, context: &Context) -> usize {
        let operation = text(&context.event["Longhaul"]["OperationId"]);
        let index =
            self.by_operation.get(operation).copied().unwrap_or_else(|| self.add_job(context));
        self.jobs[index].first_calls.push(context.call);
        index
    }

    fn add_job(&mut self, context: &Context) -> usize {
        let (event, index, now) = (&context.event, self.jobs.len(), context.now());
        let plan =
            self.planner.as_ref().map_or_else(|| Plan::declared_in(event), |plan| plan(event));
        let resource = ResourceKey::deserialize(&**event).expect("an event names its resource");
        let mut job = Job {
            operation_id: text(&event["Longhaul"]["OperationId"]).to_owned(),
            kind: Kind::deserialize(&event["RequestType"]).expect("an event has a type"),
            event: event.clone(),
            plan,
            began_at: now,
            ends_at: now + plan.takes,
            naming: Naming::deserialize(&event["ResourceProperties"]["Naming"]).unwrap_or_default(),
            target: self.find(&resource, event),
            target_id: String::new(),
            resource,
            made: None,
            first_calls: Vec::new(),
            polls: Vec::new(),
            named_in: Vec::new(),
            reported_at: None,
        };
        // The backend does not hear a Create raise after 14 minutes, so its retry is an Update.
        let was_undone = |thing: &Thing| {
            let maker = thing.maker.map(|maker| &self.jobs[maker]);
            // That retry may fail too, and undo what it made in the Create's place.
            let was_to_create =
                |it: &Job| it.kind == Kind::Create || (it.target.is_none() && thing.was_undone);
            thing.deleted_at.is_some()
                && maker.is_some_and(|it| was_to_create(it) && job.was_told_of(it))
        };
        if job.kind == Kind::Update && job.target.is_some_and(|it| was_undone(&self.things[it])) {
            job.target = None;
        }
        let Plan { takes, fate, .. } = plan;
        context.cloud.note("service", format_args!("{}: {fate:?}, takes {takes:?}", job.kind));
        if fate != Fate::IsRefused {
            job.made = self.pick_up(&job, index, context);
            self.abandon_previous(&job, context);
        }
        if let Some(target) = job.target.map(|target| &mut self.things[target]) {
            job.target_id = target.id.clone();
            // Naming it now would be a replacement, so one that was never named keeps its default.
            if job.kind == Kind::Update && job.made != job.target {
                target.id = text(&event["PhysicalResourceId"]).to_owned();
            }
        }
        // A Create that failed after its answer is retried as an Update, of what may not exist.
        if job.kind == Kind::Update && job.target.is_none() {
            job.naming = Naming::Never;
        }
        let is_renamed =
            job.target.is_some_and(|old| self.things[old].name != job.property("Name"));
        match (job.kind, job.target) {
            (Kind::Delete, Some(thing)) => self.hand_to_delete(thing, context),
            (Kind::Delete, None) => {}
            _ if fate == Fate::IsRefused || job.made.is_some() => {}
            (Kind::Update, Some(_)) if !is_renamed => {}
            _ => job.made = Some(self.make(&job, index, context)),
        }
        self.by_operation.insert(job.operation_id.clone(), index);
        self.jobs.push(job);
        index
    }

    /// A Create is told of no failure, so it goes by the name alone.
    fn pick_up(&mut self, job: &Job, index: usize, context: &Context) -> Option<usize> {
        let is_left_for_it = |thing: &Thing| {
            let Some(maker) = thing.maker.map(|maker| &self.jobs[maker]) else { return false };
            let is_retry = match job.kind {
                Kind::Create => maker.kind == Kind::Create,
                Kind::Update => {
                    job.target.is_some()
                        && thing.makers().any(|maker| job.was_told_of(&self.jobs[maker]))
                }
                Kind::Delete => false,
            };
            is_retry
                && thing.owner == job.resource
                && thing.name == job.property("Name")
                && thing.deleted_at.is_none()
                && job.event["PhysicalResourceId"] != thing.id
        };
        let found = self.things.iter().rposition(is_left_for_it).filter(|_| self.resumes)?;
        let thing = &mut self.things[found];
        context.cloud.note("service", format_args!("picks up {}", thing.id));
        thing.earlier_makers.extend(thing.maker.replace(index));
        Some(found)
    }

    fn make(&mut self, job: &Job, maker: usize, context: &Context) -> usize {
        let id = match job.naming {
            Naming::Never if job.kind == Kind::Update => {
                text(&job.event["PhysicalResourceId"]).to_owned()
            }
            Naming::Never => text(&job.event["RequestId"]).to_owned(),
            _ => format!("db-{}", self.things.len() + 1),
        };
        let is_same = |thing: &Thing| thing.id == id && thing.deleted_at.is_none();
        if let Some(same) = self.things.iter().position(is_same) {
            job.property("Name").clone_into(&mut self.things[same].name);
            return same;
        }
        let (name, owner) = (job.property("Name").to_owned(), job.resource.clone());
        context.cloud.note("service", format_args!("makes {id}, named {name}"));
        self.things.push(Thing { maker: Some(maker), ..Thing::new(id, name, owner) });
        self.things.len() - 1
    }

    /// By its ID. Failing that, a handler can know a thing by the request that made it.
    fn find(&self, owner: &ResourceKey, event: &Value) -> Option<usize> {
        let id = event["PhysicalResourceId"].as_str()?;
        let previous = &event["Longhaul"]["Previous"]["OperationId"];
        let maker = |thing: &Thing| thing.maker.map(|maker| &self.jobs[maker]);
        // A RequestId that has been used again no longer stands for what was deleted before.
        let is_superseded = |thing: &Thing| {
            let mut later = self.jobs.iter().skip(thing.maker.map_or(0, |maker| maker + 1));
            let is_its_create =
                |job: &Job| job.kind == Kind::Create && job.event["RequestId"] == id;
            thing.deleted_at.is_some() && later.any(is_its_create)
        };
        let is_it = |thing: &Thing| {
            thing.id == id || thing.makers().any(|maker| self.jobs[maker].goes_by(id))
        };
        let things = self.things.iter().enumerate();
        let found = things
            .filter(|(_, thing)| thing.owner == *owner && is_it(thing) && !is_superseded(thing));
        // A reused RequestId can stand for two. A retried Delete stays with the one it had.
        let retried = self.by_operation.get(text(previous)).map(|at| &self.jobs[*at]);
        let retried = retried.filter(|job| job.kind == Kind::Delete).and_then(|job| job.target);
        let rank = |(index, thing): &(usize, &Thing)| {
            let is_previous = retried == Some(*index)
                || maker(thing).is_some_and(|job| *previous == job.operation_id);
            (is_previous, thing.deleted_at.is_none(), *index)
        };
        found.max_by_key(rank).map(|(index, _)| index)
    }

    /// A replacement that the backend never heard of can only be found through `Previous`.
    fn abandon_previous(&mut self, job: &Job, context: &Context) {
        for failure in job.failures_told() {
            let maker = self.by_operation.get(text(&failure["OperationId"]));
            let made = maker.and_then(|at| self.jobs[*at].made);
            let is_unknown_to_the_stack = |thing: &usize| {
                failure["Result"]["PhysicalResourceId"] != self.things[*thing].id
                    && ![job.target, job.made].contains(&Some(*thing))
            };
            if let Some(thing) = made.filter(is_unknown_to_the_stack) {
                // A retry that picked it up may have given the stack a stand-in to retain.
                let made = &mut self.things[thing];
                let is_unnamed = made.makers().all(|at| self.jobs[at].named_in.is_empty());
                made.was_undone |= (job.is_rollback() && made.deleted_at.is_none())
                    && (is_unnamed && !made.earlier_makers.is_empty());
                self.hand_to_delete(thing, context);
            }
        }
    }

    pub fn hand_to_delete(&mut self, thing: usize, context: &Context) {
        let thing = &mut self.things[thing];
        context.cloud.note("service", format_args!("is to delete {}", thing.id));
        thing.deleted_at.get_or_insert(context.now());
    }

    /// The attributes of a job's database, once it is done.
    pub fn data(&self, job: &Job) -> Option<Map<String, Value>> {
        let endpoint = format!("{}:{}", self.things[job.subject()?].id, job.property("Size"));
        Some(Map::from_iter([("Endpoint".to_owned(), endpoint.into())]))
    }

    /// The job that last worked on the thing, as of `time`.
    pub fn last_job(&self, thing: usize, time: Time) -> Option<&Job> {
        let had_effect = |job: &&Job| job.plan.fate != Fate::IsRefused && job.began_at <= time;
        self.jobs.iter().filter(had_effect).rfind(|job| job.subject() == Some(thing))
    }
}

pub(crate) fn deadline_in(event: &Value) -> Time {
    let deadline = event["Longhaul"]["Deadline"].as_str().and_then(|text| text.parse().ok());
    Time::from_millis(deadline.map_or(0, jiff::Timestamp::as_millisecond))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
