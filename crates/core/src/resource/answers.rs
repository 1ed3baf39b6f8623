//! Who is answered, when, and with which ID (rules 1 to 3, and 7).

use super::Resource;
use crate::answer::{self, Attributes, Response};
use crate::chore::{Chore, Task};
use crate::ids::{OperationId, PhysicalId};
use crate::operation::{Cause, Claim, Operation, Outcome, Waiter};
use crate::physical::PhysicalKey;
use crate::raw::RawObject;
use crate::request::Kind;
use crate::secret::Secret;
use crate::settings::{MAX_TIMEOUT, REVISION_ATTRIBUTE, Rollback};
use crate::time::{Time, hours, minutes};

impl Resource {
    /// Holds a request until the operation ends, which it may have done already.
    pub(super) fn hold(&mut self, op: &mut Operation, waiter: Waiter, now: Time) {
        op.waiters.push(waiter);
        match op.outcome.clone() {
            Some(Outcome::Failed(reason)) => {
                let failed_at = op.work.ended_at.unwrap_or(now);
                let reason = format!(
                    "This failure is from {failed_at}; one more retry runs the handler again. {reason}"
                );
                self.answer_all(op, &Outcome::Failed(reason), now);
            }
            Some(outcome) => self.answer_all(op, &outcome, now),
            None => op.note(now, "CloudFormation is waiting again"),
        }
    }

    pub(super) fn answer_all(&mut self, op: &mut Operation, outcome: &Outcome, now: Time) {
        for waiter in std::mem::take(&mut op.waiters) {
            let failed_on_relay = waiter.relay.is_some() && *outcome != Outcome::Succeeded;
            op.claim = if failed_on_relay { Claim::RelayRetry } else { Claim::None };
            self.answer(op, &waiter, outcome, now);
        }
    }

    /// Rule 3: answers the requests that cannot be held any longer, and the work goes on.
    pub(super) fn answer_overdue(&mut self, op: &mut Operation, now: Time) {
        let is_optimistic =
            op.plan.optimistic && op.handle.is_some() && op.work.configured_at.is_some();
        while let Some(position) =
            op.waiters.iter().position(|w| is_optimistic || w.answer_by <= now)
        {
            if op.handle.is_some()
                && op.kind == Kind::Update
                && op.plan.replaces
                && op.successor.is_none()
            {
                self.add_successor(op);
            }
            if let Some(holder) = self.takes_over(op, &op.waiters[position]) {
                if let Err(reason) = self.check_fit(op) {
                    return self.end(op, Outcome::Failed(reason), now);
                }
                let waiter = op.waiters.remove(position);
                op.note(now, &format!("Answered SUCCESS early; {holder}"));
                op.claim = if op.kind == Kind::Delete { Claim::Relay } else { Claim::None };
                self.answer(op, &waiter, &Outcome::Succeeded, now);
            } else {
                let waiter = op.waiters.remove(position);
                op.note(now, "Answered FAILED: still running");
                op.claim = if waiter.relay.is_some() { Claim::Relay } else { Claim::Retry };
                self.answer(op, &waiter, &Outcome::Failed(op.still_running_reason(&waiter)), now);
            }
        }
    }

    /// What makes it safe to answer SUCCESS before the end, if anything does.
    fn takes_over(&self, op: &Operation, waiter: &Waiter) -> Option<&'static str> {
        if op.kind == Kind::Delete {
            // A replacement's cleanup deletes no relay.
            let relays_follow = waiter.relay.is_some() || self.physicals.is_the_only_one(op.target);
            let has_next = (waiter.relay.unwrap_or(0)..op.plan.expanded.relays)
                .any(|index| !self.memory.dropped_relays.contains(&(index + 1)));
            return (relays_follow && has_next).then_some("a relay holds the stack");
        }
        if op.cause == Cause::Rollback {
            // After SUCCESS, CloudFormation would delete the resource that is being replaced.
            let is_in_place = !op.plan.replaces && op.successor.is_none();
            return (op.plan.rollback == Rollback::Background && is_in_place)
                .then_some("the rollback goes on in the background");
        }
        op.handle.is_some().then_some("the wait condition holds the stack")
    }

    /// Whether a SUCCESS fits every response that is held. The error is the reason to fail with.
    pub(super) fn check_fit(&self, op: &Operation) -> Result<(), String> {
        let subject = &self.physicals[op.subject()];
        let id = subject.alias.as_ref().unwrap_or(subject.best_id());
        op.waiters.iter().try_for_each(|waiter| self.success(op, waiter, id).map(drop))
    }

    fn answer(&mut self, op: &mut Operation, waiter: &Waiter, outcome: &Outcome, now: Time) {
        let tells = match (&waiter.asker.came_with, outcome) {
            (Some(_), _) if op.kind == Kind::Delete => None,
            // CloudFormation deletes a new ID that comes with FAILED, so it is told only of one
            // that this operation made.
            (Some(_), Outcome::Failed(_)) => self.own_successor(op),
            _ => Some(op.subject()),
        };
        let id = match (tells, &waiter.asker.came_with) {
            (None, Some(came_with)) => came_with.clone(),
            _ => self.physicals.announce(tells.unwrap_or(op.target)),
        };
        let body = match outcome {
            Outcome::Succeeded => self.success(op, waiter, &id),
            Outcome::Failed(reason) => Err(reason.clone()),
        };
        op.promised |= body.is_ok();
        let body = body
            .unwrap_or_else(|reason| Response { asker: &waiter.asker, id: &id }.failed(&reason));
        self.respond(&op.id, waiter, body, now).tells = tells;
    }

    fn success(
        &self,
        op: &Operation,
        waiter: &Waiter,
        id: &PhysicalId,
    ) -> Result<Secret<String>, String> {
        let response = Response { asker: &waiter.asker, id };
        if op.kind == Kind::Delete {
            // Nothing can read a deleted resource's Data, so its size is no reason to fail.
            return response
                .succeeded(&op.work.attributes)
                .or_else(|_| response.succeeded(&Attributes::default()));
        }
        if op.plan.expanded.ready {
            let revision = RawObject::default().with(REVISION_ATTRIBUTE, &op.id);
            return response.succeeded(&Attributes { data: Secret::new(revision), no_echo: false });
        }
        if op.work.ended_at.is_some() {
            return response.succeeded(&op.work.attributes);
        }
        let mut so_far = self.physicals[op.subject()].attributes.clone();
        so_far.merge(&op.work.attributes);
        response.succeeded(&so_far)
    }

    /// The last good attributes, under those of any work in progress.
    pub(super) fn attributes_so_far(&self, key: PhysicalKey) -> Attributes {
        let mut attributes = self.physicals[key].attributes.clone();
        for op in self.operations.iter().filter(|op| op.subject() == key) {
            if op.is_running() || op.outcome == Some(Outcome::Succeeded) {
                attributes.merge(&op.work.attributes);
            }
        }
        attributes
    }

    pub(super) fn respond(
        &mut self,
        operation: &OperationId,
        waiter: &Waiter,
        body: Secret<String>,
        now: Time,
    ) -> &mut Chore {
        self.memory.keep_answer(&waiter.request, &body, now);
        let task = Task::Respond { url: waiter.asker.url.clone(), body };
        self.outbox.add(operation, task, waiter.gives_up_at, now)
    }

    pub(super) fn signal(&mut self, op: &mut Operation, outcome: &Outcome, now: Time) {
        let Some(url) = op.handle.take() else { return };
        let body = match outcome {
            Outcome::Succeeded => answer::success_signal(&op.id, &op.work.attributes),
            Outcome::Failed(reason) => answer::failure_signal(&op.id, reason),
        };
        // The wait condition starts its own clock once the response is in.
        let condition_ends = op.arrived_at + hours(1) + MAX_TIMEOUT;
        let until = url.expires_at().map_or(condition_ends, |expiry| expiry.min(condition_ends));
        let owes_an_answer = self.outbox.next_response_due().is_some();
        if owes_an_answer || now < self.memory.last_answer_at + minutes(1) {
            // AWS implies, but does not promise, that a signal counts before its condition exists.
            let again = Task::SignalAgain { url: url.clone(), body: body.clone() };
            self.outbox.defer(&op.id, again, now + minutes(1));
        }
        self.outbox.add(&op.id, Task::Signal { url, body }, until, now);
    }
}
