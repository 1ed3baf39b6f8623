//! A request arrives: duplicates, Creates and superseding. Updates and Deletes have their own files.

use super::Resource;
use crate::answer::Attributes;
use crate::chore::Task;
use crate::duration;
use crate::ids::PhysicalId;
use crate::operation::{Change, Claim, Context, Operation, Outcome, Waiter};
use crate::physical::{Origin, Physical, Standing};
use crate::request::{Action, Kind, Request};
use crate::time::{Time, minutes, seconds};
use crate::view::Milestone;

impl Resource {
    /// Safe to repeat: the same event twice makes one operation (rule 11).
    pub fn receive(&mut self, request: &Request, context: &Context, now: Time) {
        if !self.answer_again(request, now) {
            self.memory.last_request_at = now;
            match (&request.settings().passive, &request.action) {
                (Some(passive), _) => self.receive_passive(request, passive, now),
                (None, Action::Create) => self.receive_create(request, context, now),
                (None, Action::Update { id, old }) => {
                    self.receive_update(request, id, old, context, now)
                }
                (None, Action::Delete { id }) => self.receive_delete(request, id, context, now),
            }
        }
        self.advance(now);
    }

    /// Returns whether the request is a duplicate. One that is still held needs nothing more.
    fn answer_again(&mut self, request: &Request, now: Time) -> bool {
        let Some(body) = self.memory.answer_to(&request.id).cloned() else {
            let mut waiters = self.operations.iter().flat_map(|op| &op.waiters);
            return self.operation(&request.id).is_some()
                || waiters.any(|w| w.request == request.id);
        };
        let task = Task::Respond { url: request.url().clone(), body };
        if !self.outbox.owes(&task) {
            self.outbox.add(&request.id, task, now + minutes(1), now);
        }
        true
    }

    fn receive_create(&mut self, request: &Request, context: &Context, now: Time) {
        let was_deleted = self.physicals.known_as(&PhysicalId::stand_in(&request.id)).is_some();
        if self.memory.is_overtaken(request, now) || was_deleted {
            return self.refuse_latecomer(request, now);
        }
        self.memory.saw(request);
        let change = Change::of(request);
        if self.attach(request, now, |op| {
            op.claim == Claim::Retry && op.kind == Kind::Create && op.change == change
        }) {
            return;
        }

        let target = self.physicals.add(Physical::new(Origin::Create, &request.id, &change.to));
        self.physicals[target].issued_at = request.url().issued_at();
        self.physicals.release_all_but(target);
        self.memory.last_update = None;
        // A Delete that CloudFormation gave up on may as well finish.
        self.supersede(request, now, |op| op.kind != Kind::Delete || !op.is_running());
        self.operations.iter_mut().for_each(|op| op.claim = Claim::None);

        let mut operation = Operation::new(request, target, context, now);
        operation.handle =
            request.handle.as_ref().and_then(|handle| self.memory.spend(handle, now));
        match &request.settings().adopt {
            Some(adopt) => operation.work.attributes = Attributes::new(&adopt.data.0, false),
            None => refuse_if_unwaitable(&mut operation, request, now),
        }
        operation.fit_to_handle(now);
        self.admit(operation, now);
    }

    /// Holds the request for an operation that is already doing the same, or hands it an outcome
    /// that nobody has heard yet (rule 3). Returns whether there was one.
    pub(super) fn attach(
        &mut self,
        request: &Request,
        now: Time,
        is_same: impl Fn(&Operation) -> bool,
    ) -> bool {
        let is_open = |op: &Operation| {
            op.is_running() || (op.claim == Claim::Retry && !op.has_stale_failure(now))
        };
        let Some(id) = self.operations_where(|op| is_open(op) && is_same(op)).pop() else {
            return false;
        };
        self.with(&id, |this, op| {
            if request.kind() == Kind::Create {
                // This Create is unanswered, whatever its first try was told.
                this.physicals[op.target].standing = Standing::Unheard;
            }
            this.hold(op, Waiter::new(request, None, now), now);
        });
        true
    }

    /// Rule 10.
    pub(super) fn supersede(
        &mut self,
        by: &Request,
        now: Time,
        is_obsolete: impl Fn(&Operation) -> bool,
    ) {
        let reason = format!("Superseded by a newer {} request, operation {}.", by.kind(), by.id);
        for id in self.operations_where(is_obsolete) {
            self.with(&id, |this, op| this.abandon(op, &reason, now));
        }
    }

    pub(super) fn admit(&mut self, operation: Operation, now: Time) {
        self.announce(&operation, Milestone::Started, now);
        self.operations.push(operation);
    }

    /// Fails it without waiting for, or disturbing, any other operation.
    pub(super) fn refuse(&mut self, operation: Operation, reason: String, now: Time) {
        let id = operation.id.clone();
        self.admit(operation, now);
        self.with(&id, |this, op| this.end(op, Outcome::Failed(reason), now));
    }

    /// No operation is made and no handle is signalled, as the stack has moved on.
    pub(super) fn refuse_latecomer(&mut self, request: &Request, now: Time) {
        let reason = format!(
            "This {} arrived after a newer request for the resource, so no handler was called.",
            request.kind()
        );
        self.respond(&request.id, &Waiter::new(request, None, now), request.refusal(&reason), now);
    }
}

/// Refuses work that the user says may take longer than anything can hold the stack for.
pub(super) fn refuse_if_unwaitable(operation: &mut Operation, request: &Request, now: Time) {
    let Some(timeout) = request.settings().timeouts.stated(request.kind()) else { return };
    let limit = request.service_timeout.duration();
    let too_long = format!("exceeds ServiceTimeout ({})", duration::format(limit));
    let fault = match &operation.handle {
        Some(handle) => {
            let Some(expiry) = handle.expires_at() else { return };
            // A handle lives a second under twelve hours, so it may fall short by a twelfth.
            let longest = expiry.since(now) * 12 / 11;
            if timeout <= longest {
                return;
            }
            let unit = if longest < minutes(1) { 1 } else { 60 };
            format!(
                "exceeds the life of the WaitHandle, which ends at {expiry}; the longest timeout \
                 that would do is {}. A handle's life starts at its creation, so give it the \
                 resource's own DependsOn",
                duration::format(seconds(longest.as_secs() / unit * unit))
            )
        }
        None if timeout <= limit => return,
        None if request.handle.is_none() => format!(
            "{too_long}, and there is no WaitHandle; add `Transform: Longhaul` to the template, \
             or pass a WaitConditionHandle as WaitHandle"
        ),
        None => format!(
            "{too_long}, and the WaitHandle was used before or has expired; rename the \
             WaitConditionHandle and the WaitCondition, or under the transform change Longhaul.Trigger"
        ),
    };
    if operation.plan.driver.is_ok() {
        let (kind, timeout) = (request.kind(), duration::format(timeout));
        operation.plan.driver =
            Err(format!("Longhaul settings: Timeouts.{kind}: {timeout} {fault}"));
    }
}
