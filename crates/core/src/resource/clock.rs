//! What the passing of time does to a record, and when it next needs attention.

use std::time::Duration;

use super::Resource;
use crate::operation::{Cause, Operation, Outcome, Phase};
use crate::physical::Existence;
use crate::request::Kind;
use crate::time::{Time, hours, minutes, seconds};

/// How late an execution may be before the sweep starts another.
const SWEEP_GRACE: Duration = seconds(45);
/// How long the sweep then gives that one, which may be waiting for a free function.
const SWEEP_PAUSE: Duration = minutes(3);
const TOMBSTONE_LIFE: Duration = hours(30 * 24);

/// What the execution that drives a record does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// An operation needs attention then.
    Poll(Time),
    /// Only chores are left, the next of them due then.
    Signal(Time),
    /// There is nothing to do, or another execution does it.
    Done,
}

impl Resource {
    /// Does all that is due by `now` and needs no call.
    pub fn advance(&mut self, now: Time) {
        self.expire_call(now);
        // Ending one operation can free another, or start a cleanup.
        let mut before = None;
        while before.as_ref() != Some(&self.phases()) {
            before = Some(self.phases());
            for id in self.operations_where(|op| op.phase != Phase::Concluded) {
                self.with(&id, |this, op| this.advance_operation(op, now));
            }
        }
        self.report_suspects(now);
        if self.is_idle() {
            self.execution = None;
            self.swept_at = None;
            if self.operations.is_empty() {
                self.physicals.forget_old();
            }
        }
    }

    fn phases(&self) -> Vec<(Time, Phase)> {
        self.operations.iter().map(|op| (op.arrived_at, op.phase.clone())).collect()
    }

    fn advance_operation(&mut self, op: &mut Operation, now: Time) {
        if !op.is_running() {
            return self.wind_down(op, now);
        }
        if op.phase == Phase::Behind && !self.operations.iter().any(Operation::is_winding_down) {
            self.begin(op, now);
        }
        if op.is_running() && op.cut_off_at() <= now {
            self.give_up(op, op.timed_out_reason(), now);
        }
        self.answer_overdue(op, now);
    }

    /// Decides whether an operation needs a handler, now that all before it have concluded.
    fn begin(&mut self, op: &mut Operation, now: Time) {
        if op.kind == Kind::Delete {
            self.part_before_deleting(op.target);
        }
        if let Some(why) = self.needs_no_call(op) {
            op.note(now, &format!("No handler is called: {why}"));
            op.work.attributes = self.physicals[op.target].attributes.clone();
            if op.kind == Kind::Delete {
                op.work.attributes = Default::default();
            }
            return self.end(op, Outcome::Succeeded, now);
        }
        if let Err(reason) = &op.plan.driver {
            return self.give_up(op, reason.clone(), now);
        }
        if let (Kind::Create, Some(id)) = (op.kind, op.plan.adopted.clone()) {
            op.note(now, "No handler is called: the resource is adopted");
            let named = self.name(op, &id, now);
            return self.end(op, named.map_or_else(Outcome::Failed, |()| Outcome::Succeeded), now);
        }
        if self.may_make_what_is_being_deleted(op) {
            return;
        }
        if self.physicals[op.target].existence == Existence::Nothing {
            op.become_create(now);
        }
        op.phase = if op.plan.throttle.is_some() {
            Phase::Queued { place: None }
        } else {
            Phase::Starting
        };
        // What made the last try fail gets a moment to pass.
        let pause = op.plan.last_poll_time().min(op.plan.timeout / 10);
        op.next_at = if op.earlier_tries > 0 { now + pause } else { now };
    }

    fn needs_no_call(&self, op: &Operation) -> Option<&'static str> {
        let physical = &self.physicals[op.target];
        let exists = physical.existence == Existence::Exists;
        let is_untouched = self.memory.last_update.as_ref().is_some_and(|forward| !forward.touched)
            && physical.last_work.as_ref().is_none_or(|last| last.work == op.change.work);
        match (op.kind, op.cause) {
            (Kind::Delete, _) | (_, Cause::Rollback) if !exists => Some("nothing exists"),
            (Kind::Delete, _) if op.plan.adopted.is_some() && op.plan.adopted == physical.id => {
                Some("Adopt names this resource")
            }
            (Kind::Delete, _) if physical.unfinished.may_live_on() => {
                Some("its Create never named it, and it may be the one that its retry made")
            }
            (Kind::Update, Cause::Rollback) if is_untouched => {
                Some("the Update left this resource as it was")
            }
            (Kind::Update, _) if physical.is_settled_at(&op.change.work) => Some("nothing changed"),
            _ => None,
        }
    }

    /// Makes `execution` the one that drives the record. Whatever started it may have been a
    /// callback, so operations that wait for one look again.
    pub fn take_over(&mut self, execution: &str, now: Time) {
        self.execution = Some(execution.to_owned());
        for op in &mut self.operations {
            if matches!(op.phase, Phase::AwaitingCallback { .. }) {
                op.next_at = op.next_at.min(now);
            }
        }
    }

    /// Names the execution about to be started, so that its failure is recognised even before its
    /// first step. One that is already driving goes on until that step.
    pub fn expect(&mut self, execution: &str) {
        if !self.is_idle() {
            self.execution.get_or_insert_with(|| execution.to_owned());
        }
    }

    pub fn is_driven_by(&self, execution: &str) -> bool {
        self.execution.as_deref() == Some(execution)
    }

    pub fn next_for(&self, execution: &str) -> Next {
        let has_work = self.operations.iter().any(|op| op.phase != Phase::Concluded);
        match self.wake_at().filter(|_| self.is_driven_by(execution)) {
            Some(at) if has_work => Next::Poll(at),
            Some(at) => Next::Signal(at),
            None => Next::Done,
        }
    }

    /// The next time that cannot wait for a call in flight to return.
    pub fn alarm_at(&self) -> Option<Time> {
        self.limits().chain(self.outbox.next_due()).min()
    }

    /// When held requests must be answered, and running operations failed.
    fn limits(&self) -> impl Iterator<Item = Time> {
        self.operations.iter().filter(|op| op.is_running()).flat_map(|op| {
            op.waiters.iter().map(|waiter| waiter.answer_by).chain([op.cut_off_at()])
        })
    }

    fn wake_at(&self) -> Option<Time> {
        let next_call = match &self.call {
            Some(lease) => Some(lease.until),
            None => self.next_caller().map(|op| op.next_at),
        };
        next_call.into_iter().chain(self.alarm_at()).min()
    }

    /// When the sweep should look at the record.
    pub fn due_at(&self) -> Option<Time> {
        self.stranded_at().into_iter().chain(self.outbox.next_deferred()).min()
    }

    /// When it is plain that no execution is driving the record (rule 13).
    fn stranded_at(&self) -> Option<Time> {
        let stranded =
            (self.wake_at()? + SWEEP_GRACE).max(self.swept_at.unwrap_or_default() + SWEEP_PAUSE);
        // A response has only the margin left, so it cannot sit out the sweep's pause.
        let urgent = self.limits().chain(self.outbox.next_response_due());
        urgent.map(|limit| limit + seconds(5)).chain([stranded]).min()
    }

    /// Returns whether it was overdue. Unless it is idle now, it needs a new execution.
    pub fn sweep(&mut self, now: Time) -> bool {
        let is_overdue = self.stranded_at().is_some_and(|at| at <= now);
        self.outbox.add_deferred(now);
        if is_overdue {
            self.swept_at = Some(now);
            self.advance(now);
        }
        is_overdue
    }

    /// How long its next step has been due.
    pub fn stalled_for(&self, now: Time) -> Duration {
        self.wake_at().map_or(Duration::ZERO, |at| now.since(at))
    }

    /// A record outlives its last physical resource only to recognise late requests.
    pub fn expires_at(&self) -> Option<Time> {
        let is_empty = self.physicals.all().all(|(_, physical)| physical.has_left_the_stack());
        (is_empty && self.is_idle()).then(|| self.memory.last_request_at + TOMBSTONE_LIFE)
    }
}
