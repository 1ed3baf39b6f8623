//! The alarm names only what a person may have to stop or delete.

use longhaul_core::time::{minutes, seconds};
use longhaul_core::{Kind, Time};
use serde_json::Value;

use super::{JOB, Jobs, is_stand_in_of};
use crate::checks::leaks::is_in_doubt;
use crate::checks::{Check, Findings};
use crate::cloud::{Alarm, Clock, EPOCH};
use crate::cloudformation::Request;
use crate::job_api::{ApiCall, Reply, Run};

impl Jobs<'_> {
    pub(super) fn no_alarm_is_false(self, findings: &mut Findings) {
        let alarms = self.evidence.cloud.left_behind.borrow();
        for alarm in alarms.iter().filter(|alarm| alarm.resource.logical_id == JOB) {
            let raised_at = self.evidence.earliest_raising(alarm);
            let named = |run: &&Run| run.began_at <= alarm.at && self.goes_by(run, &alarm.id);
            let runs: Vec<_> = self.own_runs().filter(named).collect();
            if self.may_have_started_unseen(alarm, raised_at)
                || runs.iter().any(|run| self.needs_a_person(run, alarm, raised_at))
            {
                continue;
            }
            let fault = match runs.is_empty() {
                true => "no run can have started",
                false => "its run had ended, and was in use or gone",
            };
            let text = format!("{} was reported at {}, though {fault}", alarm.id, Clock(alarm.at));
            findings.add(Check::NoFalseAlarm, text);
        }
    }

    /// A Delete that succeeds after all takes its run's ID off the list. A fault may lose that change.
    pub(super) fn no_deleted_run_is_listed(self, findings: &mut Findings) {
        let (evidence, table) = (self.evidence, self.evidence.cloud.table.borrow());
        for leftover in table.leftovers().filter(|it| it.reason.starts_with("Its Delete")) {
            let id = leftover.physical_resource_id.as_str();
            let mut deletes = self
                .requests()
                .map(|(_, it)| it)
                .filter(|it| it.kind == Kind::Delete && it.event["PhysicalResourceId"] == id);
            let has_succeeded = |last: &Request| {
                let answer =
                    evidence.heeded_answer(last).filter(|it| it.body["Status"] == "SUCCESS");
                answer.is_some_and(|answer| !last.was_held_to_the_end(answer))
                    && self.has_made_calls(last)
            };
            if evidence.faults(EPOCH..evidence.cloud.now()) == 0
                // A later run with the same ID is another matter.
                && self.own_runs().filter(|run| run.is_named_by(id)).count() == 1
                && deletes.next_back().is_some_and(has_succeeded)
            {
                findings.add(Check::NoFalseAlarm, format!("{id} was deleted, but is still listed"));
            }
        }
    }

    /// Whether it is the ID of an operation whose `Start` may have acted, and whose run was not seen.
    fn may_have_started_unseen(self, alarm: &Alarm, raised_at: Time) -> bool {
        let mut requests = self.requests().map(|(_, request)| request).filter(|request| {
            alarm.id.strip_prefix("longhaul-") == Some(request.operation_id())
                || request.event["RequestId"] == alarm.id
                // The retry of a Create that made nothing goes by that Create's stand-in.
                || (request.kind == Kind::Update
                    && alarm.id.starts_with("longhaul-")
                    && request.event["PhysicalResourceId"] == alarm.id)
        });
        requests.any(|request| {
            let stand_in = format!("longhaul-{}", request.operation_id());
            let calls = || self.api.calls.iter().filter(|it| is_stand_in_of(&it.token, &stand_in));
            let has_shown_it = |call: &ApiCall| {
                (call.reply == Reply::Response && self.was_heard(call))
                    && self.evidence.calls[call.invocation].was_heard_by(raised_at)
                    && self.reached(call).is_some_and(|run| run.token.as_ref() == Some(&call.token))
            };
            // A function may die between recording a call and making it.
            let is_open = |call: &ApiCall| {
                !self.was_heard(call)
                    || !self.evidence.calls[call.invocation].was_heard_by(raised_at)
            };
            let may_be_lost = calls().any(|it| it.operation == "Start" && is_open(it))
                || self.evidence.faults(request.sent_at..alarm.at) > 0;
            may_be_lost && !calls().any(has_shown_it)
        })
    }

    fn needs_a_person(self, run: &Run, alarm: &Alarm, raised_at: Time) -> bool {
        // Another function may time a Delete out while its last reply is being recorded.
        let recorded_by = raised_at - seconds(1);
        self.may_run_on(run, raised_at)
            || (!self.was_seen_to_go(run, recorded_by) && !self.is_surely_wanted(run, alarm.at))
    }

    /// A run with no `Stop` is meant to run on. One that may be someone else's is not followed.
    fn may_run_on(self, run: &Run, time: Time) -> bool {
        let saw_its_end = |call: &ApiCall| {
            (call.operation == "Get" && call.reply == Reply::Response && run.ends_at <= call.at)
                && self.evidence.calls[call.invocation].was_heard_by(time)
        };
        (self.api.shape.has_stop && !run.is_update)
            && !self.calls_for(run).any(saw_its_end)
            && (time < run.ends_at + minutes(2)
                || self.has_met_trouble(run)
                || self.may_seem_foreign(run))
    }

    pub(super) fn was_seen_to_go(self, run: &Run, time: Time) -> bool {
        let shows_it = |call: &ApiCall| match self.api.shape.awaits_delete {
            // A Delete that finds no run proves little, as a new one may be slow to show.
            true => call.operation == "Get" && call.reply == Reply::Refused("NotFound"),
            false => call.operation == "Delete" && call.reply == Reply::Response,
        };
        run.gone_at.is_some_and(|gone_at| {
            self.api.calls.iter().any(|call| {
                (gone_at <= call.at && call.place == run.place && call.parameters["Id"] == run.id)
                    && shows_it(call)
                    && self.evidence.calls[call.invocation].was_heard_by(time)
            })
        })
    }

    /// Whether a stack rests with it or has retained it, and nothing has suggested otherwise.
    fn is_surely_wanted(self, run: &Run, time: Time) -> bool {
        let journal = self.evidence.journal;
        let kept = journal.kept.iter().filter(|kept| time <= kept.at);
        kept.chain(&journal.retained).any(|it| self.is_in(run, it) && run.began_at <= it.at)
            && !self.deletes_of(run).any(|delete| delete.sent_at <= time)
            && !self.runs_on(run).any(|run| {
                self.origin(run).is_some_and(|(index, _)| is_in_doubt(self.evidence, index))
            })
            // Under `OncePer`, a later Update may have it as its replacement, with no run of its own.
            && !self.requests().any(|(index, request)| {
                let answer = self.evidence.heeded_answer(request);
                let id = answer.and_then(|it| it.body["PhysicalResourceId"].as_str());
                (request.settings()["OncePer"] != Value::Null && id.is_some_and(|id| run.is_named_by(id)))
                    && is_in_doubt(self.evidence, index)
            })
    }
}
