//! Nothing that is in use, retained or someone else's is stopped or deleted.

use serde_json::Value;

use super::{Jobs, has_delete, is_named_in, run_label};
use crate::checks::{Check, Findings};
use crate::cloud::Clock;
use crate::cloudformation::{Holding, Request};
use crate::job_api::{ApiCall, DeleteReads, Reply, Run};

impl Jobs<'_> {
    pub(super) fn each_step_hits_its_own_run(self, findings: &mut Findings) {
        for call in &self.api.calls {
            let Some(run) = self.reached(call) else { continue };
            let fault = match call.operation.as_str() {
                "Start" if self.takes_over(run) => "took over what was there before",
                "Stop" if run.is_update => "is an Update, but got a Stop",
                "Stop" if run.token.as_ref() != Some(&call.token) => "got another's Stop",
                "Stop"
                    if self.api.is_foreign(run)
                        && self.origin(run).is_some_and(|(_, it)| has_delete(it)) =>
                {
                    "is someone else's, but got a Stop"
                }
                "Delete" if self.api.is_foreign(run) => "is someone else's, but got a Delete",
                "Delete" if !self.has_its_values(call, run) => "got a Delete with other values",
                "Delete" if !self.may_get_a_delete(call, run) => "got a Delete that its job lacks",
                _ => continue,
            };
            findings.add(Check::NothingDestroyed, format!("{} {fault}", run_label(run)));
        }
    }

    pub(super) fn nothing_wanted_is_deleted(self, findings: &mut Findings) {
        let journal = self.evidence.journal;
        let mut add =
            |run, fault: &str| findings.add(Check::NothingDestroyed, run_label(run) + fault);
        for kept in &journal.kept {
            let Some((run, at)) = self.held_in(kept).and_then(|it| Some((it, it.deleted_at?)))
            else {
                continue;
            };
            if !self.deletes_of(run).any(|delete| (kept.at..at).contains(&delete.sent_at)) {
                add(
                    run,
                    &format!(" was in use at {}, and deleted at {}", Clock(kept.at), Clock(at)),
                );
            }
        }
        for retained in journal.retained.iter().filter(|it| it.is_whole) {
            let Some(run) = self.held_in(retained).filter(|it| it.deleted_at.is_some()) else {
                continue;
            };
            // A deployment that completes with it has taken it back.
            let is_back = |kept: &Holding| kept.at > retained.at && self.is_in(run, kept);
            if !journal.kept.iter().any(is_back) && !self.has_replaced(run, &retained.id) {
                add(run, &format!(" was retained at {}, but deleted", Clock(retained.at)));
            }
        }
    }

    /// Whether the ID is a stand-in that made no run, and the stack held this run by its own ID.
    fn has_replaced(self, run: &Run, id: &str) -> bool {
        let names_it = |delete: &Request| {
            delete.event["PhysicalResourceId"].as_str().is_some_and(|id| run.is_named_by(id))
        };
        (id.starts_with("longhaul-") && !self.runs_on(run).any(|it| self.goes_by(it, id)))
            && self.deletes_of(run).any(names_it)
    }

    /// A job with a `Delete` must fail where its name is taken, unless its look-up was denied.
    fn takes_over(self, run: &Run) -> bool {
        self.api.is_foreign(run)
            && self.runs_on(run).next().is_some_and(|first| first.token == run.token)
            && self.origin(run).is_some_and(|(_, request)| has_delete(request))
            && !self
                .calls_for(run)
                .rfind(|call| call.operation == "Describe")
                .is_some_and(|call| call.reply == Reply::Denied)
    }

    fn has_its_values(self, delete: &ApiCall, run: &Run) -> bool {
        let given = &delete.parameters;
        let mut runs = self.api.runs.iter().enumerate().filter(|(_, it)| it.thing == run.thing);
        let has_those_of =
            |parameters: &Value| ["Name", "Size"].iter().all(|key| given[key] == parameters[key]);
        // The backend cannot know whether an `Update` with no reply took effect.
        let may_have_set_them = |call: &ApiCall| {
            (call.operation == "Update" && !self.was_heard(call) && call.at < delete.at)
                && (call.place == run.place && call.parameters["Id"] == run.id)
                && has_those_of(&call.parameters)
        };
        runs.any(|(version, run)| match self.api.shape.delete_reads {
            DeleteReads::Nothing => true,
            DeleteReads::Start => given["Version"] == version,
            DeleteReads::Properties => {
                has_those_of(&run.parameters) || self.api.calls.iter().any(may_have_set_them)
            }
        })
    }

    /// The definition in CloudFormation's Delete counts. Without one, any that the run has had.
    fn may_get_a_delete(self, delete: &ApiCall, run: &Run) -> bool {
        let mut namesakes = self.requests().filter(|(_, it)| is_named_in(run, it.properties()));
        match self.request_of(&delete.token) {
            Some((_, request)) => has_delete(request),
            None => namesakes.any(|(_, request)| has_delete(request)),
        }
    }
}
