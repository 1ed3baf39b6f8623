//! What must hold after any history. The checks compare what CloudFormation was told with what the
//! handlers did, and read none of the backend's records.

mod alarms;
mod answers;
mod calls;
mod causes;
mod leaks;
mod leftovers;
mod resources;
mod waiting;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use longhaul_core::Time;
use longhaul_core::view::Milestone;

use crate::aws::{Buckets, Call, Put};
use crate::cloud::{Clock, Cloud};
use crate::cloudformation::{Journal, Request};
use crate::service::{Job, Ledger, Thing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "PascalCase")]
pub enum Check {
    /// AWS would have refused something, or a handler was sent nonsense.
    Protocol,
    AnsweredInTime,
    AnsweredOneWay,
    FailedForAReason,
    WaitedForTheWork,
    NothingLeaked,
    NothingDestroyed,
    NoFalseAlarm,
    RealIds,
    OneCallAtATime,
    StartedOnce,
    NothingLeftOver,
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub check: Check,
    pub text: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.check, self.text)
    }
}

struct Evidence<'a> {
    cloud: &'a Cloud,
    journal: &'a Journal,
    ledger: &'a Ledger,
    buckets: &'a Buckets,
    calls: &'a [Call],
    /// For each job, the request that it was begun for. One that Longhaul began itself has none.
    origins: Vec<Option<usize>>,
}

#[derive(Default)]
struct Findings(Vec<Violation>);

impl Findings {
    fn add(&mut self, check: Check, text: String) {
        self.0.push(Violation { check, text });
    }
}

pub(crate) fn all(cloud: &Cloud) -> Vec<Violation> {
    let (journal, ledger) = (&*cloud.journal.borrow(), &*cloud.ledger.borrow());
    let (buckets, calls) = (&*cloud.buckets.borrow(), &cloud.handlers.borrow().calls);
    let evidence =
        Evidence { cloud, journal, ledger, buckets, calls, origins: origins(journal, ledger) };
    let mut findings = Findings::default();
    cloud.breaches.borrow().iter().for_each(|text| findings.add(Check::Protocol, text.clone()));
    for check in [
        answers::check,
        waiting::check,
        resources::check,
        alarms::check,
        calls::check,
        leftovers::check,
    ] {
        check(&evidence, &mut findings);
    }
    findings.0
}

fn origins(journal: &Journal, ledger: &Ledger) -> Vec<Option<usize>> {
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for (index, request) in journal.requests.iter().enumerate() {
        by_id.entry(request.event["RequestId"].as_str()).or_default().push((index, request));
    }
    let origin = |job: &Job| {
        let is_it = |(_, request): &&(usize, &Request)| {
            let has =
                |name| request.properties()[name].as_str().unwrap_or("") == job.property(name);
            request.kind == job.kind
                && request.sent_at <= job.began_at
                && has("Name")
                && has("Size")
        };
        by_id.get(&job.event["RequestId"].as_str())?.iter().rfind(is_it).map(|(index, _)| *index)
    };
    ledger.jobs.iter().map(origin).collect()
}

impl Evidence<'_> {
    fn requests(&self) -> impl DoubleEndedIterator<Item = (usize, &Request)> {
        self.journal.requests.iter().enumerate()
    }

    /// The later requests for the same resource.
    fn requests_after(&self, index: usize) -> impl Iterator<Item = &Request> {
        let resource = &self.journal.requests[index].resource;
        self.journal.requests[index + 1..].iter().filter(move |later| later.resource == *resource)
    }

    fn signals(&self, request: &Request) -> &[Put] {
        request.fresh_handle().map_or(&[], |handle| self.buckets.puts(handle))
    }

    /// The answer that CloudFormation acted on.
    fn heeded_answer(&self, request: &Request) -> Option<&Put> {
        self.buckets.puts(request.url()).first().filter(|_| request.abandoned_at.is_none())
    }

    fn job_of(&self, request: usize) -> Option<&Job> {
        self.origins
            .iter()
            .position(|origin| *origin == Some(request))
            .map(|job| &self.ledger.jobs[job])
    }

    fn faults(&self, during: Range<Time>) -> usize {
        self.cloud.mishaps.borrow().iter().filter(|at| during.contains(at)).count()
    }

    /// Whether the backend surely heard the thing's ID before `time`.
    fn was_named(&self, thing: usize, time: Time) -> bool {
        let Thing { maker, named_in, .. } = &self.ledger.things[thing];
        let maker = maker.filter(|_| !named_in.is_empty()).map(|maker| &self.ledger.jobs[maker]);
        maker.is_some_and(|job| self.has_succeeded(job)) || self.was_named_in_a_reply(thing, time)
    }

    fn has_succeeded(&self, job: &Job) -> bool {
        self.cloud.published.borrow().iter().any(|(milestone, view)| {
            *milestone == Milestone::Succeeded && view.operation_id.as_str() == job.operation_id
        })
    }

    fn was_named_in_a_reply(&self, thing: usize, time: Time) -> bool {
        let thing = &self.ledger.things[thing];
        let was_heard = |call: &Call| {
            let is_direct = ["on-event", "is-complete", "all-at-once"].contains(&&*call.function);
            is_direct && !call.caller_disturbed.get() && call.ended_at.is_some_and(|end| end < time)
        };
        thing.named_in.iter().any(|call| was_heard(&self.calls[*call]))
    }
}

fn label(index: usize, request: &Request) -> String {
    format!("#{index} {} {}", request.kind, request.resource.logical_id)
}

fn job_label(job: &Job) -> String {
    format!("the {} {:.6} of {}", job.kind, job.operation_id, Clock(job.began_at))
}
