//! An operation ends in three steps: CloudFormation is answered at once; whatever it started is
//! waited out; and only then is its effect on the physical resource recorded.

use super::Resource;
use crate::answer::MAX_RESPONSE_BYTES;
use crate::chore::Task;
use crate::ids::PhysicalId;
use crate::operation::{Cause, Claim, IfEmpty, Operation, Outcome, Phase};
use crate::physical::{Existence, LastWork, Physical};
use crate::raw::Raw;
use crate::request::Kind;
use crate::text;
use crate::time::{Time, hours, minutes};
use crate::view::Milestone;

impl Resource {
    /// Only the first outcome counts.
    pub(super) fn end(&mut self, op: &mut Operation, outcome: Outcome, now: Time) {
        if op.is_running() {
            let is_retried = outcome != Outcome::Succeeded && op.is_tried_again_if_it_fails();
            // The next try takes the outcome, so that only the last failure raises the alarm.
            op.claim = if is_retried { Claim::Retry } else { op.claim };
            self.report(op, outcome, now);
            if is_retried {
                op.claim = Claim::None;
                self.clean_up_again(op, now);
            }
        }
        self.wind_down(op, now);
    }

    /// Ends an operation that CloudFormation has left behind, or drops its unclaimed outcome.
    pub(super) fn abandon(&mut self, op: &mut Operation, reason: &str, now: Time) {
        if op.is_running() {
            // Nobody would hear of a replacement now, so the answer names none.
            let successor = op.successor.take();
            self.report(op, Outcome::Failed(reason.to_owned()), now);
            op.successor = successor;
        }
        op.claim = Claim::None;
        match op.phase {
            Phase::Concluded => self.clean_up_after(op, now),
            _ => self.wind_down(op, now),
        }
    }

    fn report(&mut self, op: &mut Operation, outcome: Outcome, now: Time) {
        op.work.ended_at = Some(now);
        let checked = match outcome {
            Outcome::Succeeded => self.keeps_promise(op).and_then(|()| self.check_fit(op)),
            Outcome::Failed(reason) => Err(text::line(&reason, MAX_RESPONSE_BYTES)),
        };
        let (outcome, milestone) = match checked {
            Ok(()) => (Outcome::Succeeded, Milestone::Succeeded),
            Err(reason) => (Outcome::Failed(reason), Milestone::Failed),
        };
        op.note(now, &format!("{milestone:?}"));
        op.outcome = Some(outcome.clone());
        self.announce(op, milestone, now);
        self.answer_all(op, &outcome, now);
        self.signal(op, &outcome, now);
    }

    /// Rule 10: concludes an ended operation once nothing of it is left running.
    pub(super) fn wind_down(&mut self, op: &mut Operation, now: Time) {
        if self.call.as_ref().is_some_and(|lease| lease.operation == op.id) {
            return;
        }
        let machine = op.machine_run().filter(|_| op.reached_a_handler());
        match (&op.phase, machine) {
            (Phase::Concluded, _) => {}
            (Phase::AwaitingCallback { .. }, _) if op.waits_for_callback(now) => {}
            // A call whose reply was lost was to be repeated, but its work may still call back.
            (Phase::Starting, _)
                if op.plan.callback.is_some()
                    && op.work.trouble.crashes > 0
                    && op.waits_for_callback(now) =>
            {
                (op.phase, op.next_at) = (Phase::AwaitingCallback { if_empty: IfEmpty::Wait }, now);
            }
            (Phase::Stopping { until }, _) if now < *until => {}
            (Phase::Starting | Phase::Polling, Some(run)) => {
                self.outbox.add(&op.id, Task::StopMachine(run), now + hours(1), now);
                op.phase = Phase::Stopping { until: now + minutes(5) };
                op.next_at = now;
            }
            _ => self.conclude(op, now),
        }
    }

    fn conclude(&mut self, op: &mut Operation, now: Time) {
        op.phase = Phase::Concluded;
        let succeeded = op.outcome == Some(Outcome::Succeeded);
        self.physicals[op.target].had_a_delete |= op.kind == Kind::Delete;
        if succeeded {
            self.dismiss_failures(op);
        }
        if op.kind == Kind::Delete && succeeded {
            self.physicals[op.target].bury();
        } else if op.reached_a_handler()
            || (succeeded && (op.kind == Kind::Create || op.work.ended_by_hand))
        {
            self.record_work(op, succeeded);
        }
        // cfn-response names a new ID whenever it is given none, so in a failure that proves nothing.
        let is_in_place = op.successor.is_none() || (op.plan.callback.is_some() && !succeeded);
        let touched = (op.reached_a_handler() || op.work.ended_by_hand) && is_in_place;
        if touched && op.successor.is_some() {
            let last_work = LastWork { work: op.change.work.clone(), succeeded };
            self.physicals[op.target].last_work = Some(last_work);
        }
        if let Some(forward) = &mut self.memory.last_update {
            if forward.operation.as_ref() == Some(&op.id) {
                forward.succeeded = succeeded;
                forward.touched |= touched;
            } else if op.cause == Cause::Rollback && op.change.to == forward.from {
                // A rollback that has run and failed is not skipped when it is retried.
                forward.touched |= op.reached_a_handler();
            }
        }
        self.leave_group(op, now);
        if op.claim == Claim::None {
            self.clean_up_after(op, now);
        }
    }

    fn dismiss_failures(&mut self, op: &Operation) {
        // A person's word is no sign that they were dealt with, and nor is a machine's mere start.
        let has_returned = op.work.configured_at.is_some() && op.machine_run().is_none();
        if op.reached_a_handler() && (has_returned || !op.work.ended_by_hand) {
            self.physicals[op.target].unfinished.dismiss(op);
            if let Some(successor) = op.successor {
                self.physicals[successor].unfinished.forget_failures();
            }
        }
    }

    fn record_work(&mut self, op: &Operation, succeeded: bool) {
        let physical = &mut self.physicals[op.subject()];
        // Rule 6: only a first call that raised, once, is known to have made nothing.
        if physical.existence == Existence::Nothing && !op.work.raised_at_once {
            physical.existence = Existence::Exists;
        }
        if physical.existence != Existence::Exists {
            return;
        }
        if op.kind == Kind::Create && physical.id.is_none() {
            physical.id = Some(default_id(op));
            physical.is_guessed = true;
        }
        physical.last_work = Some(LastWork { work: op.change.work.clone(), succeeded });
        record_private(physical, op, succeeded);
        if succeeded {
            physical.attributes = op.work.attributes.clone();
        } else {
            let is_unnamed = match op.kind {
                Kind::Create => {
                    let default = default_id(op);
                    let returned = op.work.result.0.string("PhysicalResourceId");
                    returned.as_deref() != Some(default.as_str()) && physical.id == Some(default)
                }
                Kind::Update if op.plan.keep_id => false,
                Kind::Update => op.successor.is_none() || physical.id.is_none(),
                Kind::Delete => false,
            };
            physical.unfinished.add(op, is_unnamed);
        }
    }

    fn clean_up_after(&mut self, op: &Operation, now: Time) {
        if let Some(key) = self.own_successor(op)
            && self.physicals[key].alias.is_none()
            && self.physicals[key].id.is_some()
        {
            self.clean_up(op, key, now);
        }
    }

    pub(super) fn announce(&mut self, op: &Operation, milestone: Milestone, now: Time) {
        let view = Box::new(self.view_of(op, now));
        self.outbox.add(&op.id, Task::Announce { milestone, view }, now + minutes(10), now);
    }
}

fn record_private(subject: &mut Physical, op: &Operation, succeeded: bool) {
    let set = op.work.private.0.clone();
    if succeeded {
        subject.private_before_failures.0 = None;
    } else if op.kind == Kind::Update && op.successor.is_none() && set.is_some() {
        let before = subject.private.0.clone().unwrap_or_else(Raw::empty_object);
        subject.private_before_failures.0.get_or_insert(before);
    }
    // In the Delete of a replacement that has no ID, the original's would point at the original.
    let is_unnamed_replacement = op.successor.is_some() && subject.id.is_none();
    let kept = subject.private.0.take().filter(|_| !is_unnamed_replacement);
    subject.private.0 = set.or(kept);
}

/// The CDK Provider's ID for a Create whose handler names none.
pub(super) fn default_id(op: &Operation) -> PhysicalId {
    let request_id = op.event.0.string("RequestId").and_then(|id| PhysicalId::new(&id));
    request_id.unwrap_or_else(|| PhysicalId::stand_in(&op.id))
}
