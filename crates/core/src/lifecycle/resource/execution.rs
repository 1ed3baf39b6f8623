//! The execution that drives the record, and the sweep that notices when none does (rule 13).

use std::time::Duration;

use super::Resource;
use crate::base::raw::Raw;
use crate::base::time::{Time, hours, minutes, seconds};
use crate::lifecycle::driver::{Expressions, identity_of};
use crate::lifecycle::operation::Operation;
use crate::record::inventory::PhysicalKey;

/// How late an execution may be before the sweep starts another.
const SWEEP_GRACE: Duration = seconds(45);
/// How long the sweep then gives that one, which may be waiting for a free function.
const SWEEP_PAUSE: Duration = minutes(3);
/// After `--disable-rollback`, a replaced resource can look retained and still get a Delete. Its
/// `Private` is kept this long.
const LATE_DELETE: Duration = hours(24);

/// What the execution that drives a record does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// An operation needs attention then.
    Poll(Time),
    /// Only effects are left, the next of them due then.
    Signal(Time),
    /// There is nothing to do, or another execution does it.
    Done,
}

impl Resource {
    /// Makes `execution` the one that drives the record. A callback may have started it, so
    /// operations that wait for one look again. Returns whether another was driving it.
    pub fn take_over(&mut self, execution: &str, now: Time) -> bool {
        self.operations.iter_mut().for_each(|op| op.check_mailbox(now));
        self.shared.execution.replace(execution.to_owned()).is_some_and(|other| other != execution)
    }

    /// Names the execution about to be started, so that its failure is recognised even before its
    /// first step. One that is already driving goes on until that step.
    pub fn reserve_for(&mut self, execution: &str) {
        if !self.is_idle() {
            self.shared.execution.get_or_insert_with(|| execution.to_owned());
        }
    }

    /// Whether all that is left may well be done before an execution would have begun. This only
    /// chooses the way to `poll`, so a wrong guess changes no outcome.
    pub fn is_quick_work(&self) -> bool {
        self.is_driven_by(None)
            && self.call.is_none()
            && self.shared.hold.limits().next().is_none()
            && self.operations.iter().all(|op| op.is_ended() || op.may_end_at_once())
    }

    /// `None` is a `poll` that `start` has invoked. It drives the record only while no execution does.
    pub fn is_driven_by(&self, execution: Option<&str>) -> bool {
        self.shared.execution.as_deref() == execution
    }

    pub fn next_for(&self, execution: Option<&str>) -> Next {
        match self.wake_at().filter(|_| self.is_driven_by(execution)) {
            Some(at) if self.operations.have_all_ended() => Next::Signal(at),
            Some(at) => Next::Poll(at),
            None => Next::Done,
        }
    }

    /// The next time that cannot wait for a call in flight to return.
    pub fn alarm_at(&self) -> Option<Time> {
        let warnings = self.operations.iter().filter_map(Operation::warns_at);
        self.limits().chain(warnings).chain(self.shared.outbox.next_due()).min()
    }

    /// The times that CloudFormation's own clocks set.
    fn limits(&self) -> impl Iterator<Item = Time> {
        self.operations.limits().chain(self.shared.hold.limits())
    }

    /// How long its next step has been due.
    pub fn stalled_for(&self, now: Time) -> Duration {
        self.wake_at().map_or(Duration::ZERO, |at| now.since(at))
    }

    /// When the sweep should look at the record.
    pub fn due_at(&self) -> Option<Time> {
        let repeat_at = self.shared.outbox.next_repeat_due();
        [self.stranded_at(), repeat_at, self.forgets_retained_at()].into_iter().flatten().min()
    }

    fn forgets_retained_at(&self) -> Option<Time> {
        let has_any = self.is_idle() && self.values_to_forget().next().is_some();
        has_any.then(|| self.shared.history.last_request_at() + LATE_DELETE)
    }

    /// Returns whether the record was overdue. Unless it is idle now, it needs a new execution.
    pub fn sweep(&mut self, now: Time) -> bool {
        let is_overdue = self.stranded_at().is_some_and(|at| at <= now);
        if self.forgets_retained_at().is_some_and(|at| at <= now) {
            for (key, identity) in self.values_to_forget().collect::<Vec<_>>() {
                self.shared.inventory.forget_values(key, identity);
            }
        }
        self.shared.outbox.add_due_repeats(now);
        if is_overdue {
            self.swept_at = Some(now);
            self.tick(Expressions::Avoided, now);
        }
        is_overdue
    }

    /// A run keeps its identity, or a namesake in another account or region would be taken for it.
    fn values_to_forget(&self) -> impl Iterator<Item = (PhysicalKey, Option<Raw>)> {
        self.shared.inventory.retained().filter_map(|(key, physical)| {
            let identity = identity_of(physical);
            physical.has_values_beside(identity.as_ref()).then_some((key, identity))
        })
    }

    fn wake_at(&self) -> Option<Time> {
        let next_call = match &self.call {
            Some(lease) => Some(lease.until()),
            None => self.operations.next_caller().map(|(_, at)| at),
        };
        next_call.into_iter().chain(self.alarm_at()).min()
    }

    /// When it is plain that no execution is driving the record.
    fn stranded_at(&self) -> Option<Time> {
        let stranded =
            (self.wake_at()? + SWEEP_GRACE).max(self.swept_at.unwrap_or_default() + SWEEP_PAUSE);
        // A response has only the margin left, and a signal's handle may be about to expire, so
        // neither can sit out the sweep's pause.
        let urgent = self.limits().chain(self.shared.outbox.next_answer_due());
        urgent.map(|limit| limit + seconds(5)).chain([stranded]).min()
    }
}
