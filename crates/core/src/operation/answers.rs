//! A request cannot be held any longer, or comes to collect an outcome (rule 3).

use super::{Cause, Operation};
use crate::answer::Attributes;
use crate::inventory::{Inventory, Scope};
use crate::kind::Kind;
use crate::outcome::Outcome;
use crate::raw::RawObject;
use crate::responder::{Content, HeldRequest};
use crate::secret::Secret;
use crate::settings::{REVISION_ATTRIBUTE, Rollback};
use crate::shared::Shared;
use crate::time::Time;

impl Operation {
    /// Holds a request until the operation ends, which it may have done already.
    pub fn hold(&mut self, request: HeldRequest, shared: &mut Shared, now: Time) {
        self.responder.hold(request);
        let Some(ending) = self.state.ending() else {
            return self.note(now, "CloudFormation is waiting again");
        };
        let outcome = match &ending.outcome {
            Outcome::Succeeded => Outcome::Succeeded,
            Outcome::Failed(reason) => Outcome::Failed(format!(
                "This failure is from {}; one more retry runs the handler again. {reason}",
                ending.at
            )),
        };
        let content = self.final_content(self.scope);
        self.responder.answer_all(&outcome, &content, shared, now);
    }

    /// Answers the requests that are due, and the work goes on. The error is the reason to fail with:
    /// a SUCCESS would not fit.
    pub fn answer_overdue(&mut self, shared: &mut Shared, now: Time) -> Result<(), String> {
        let has_handle = self.responder.handle().is_some();
        let is_optimistic =
            self.plan.is_optimistic && has_handle && self.work.configured_at().is_some();
        let due_by = if is_optimistic { Time::MAX } else { now };
        while let Some(request) = self.responder.overdue(due_by).cloned() {
            let is_in_place = self.scope.replacement().is_none();
            if has_handle && self.kind == Kind::Update && self.plan.replaces && is_in_place {
                // Rule 7: CloudFormation learns of a replacement from this response, or never.
                self.scope = shared.inventory.add_replacement(self.scope, self.namer());
            }
            let content = self.content_so_far(&shared.inventory);
            let outcome = match self.what_holds_the_stack(&request, shared) {
                Some(holder) => {
                    self.responder.check_fit(&content, &shared.inventory)?;
                    self.note(now, &format!("Answered SUCCESS early; {holder}"));
                    Outcome::Succeeded
                }
                None => {
                    self.note(now, "Answered FAILED: still running");
                    Outcome::Failed(self.still_running_reason(&request, &shared.key))
                }
            };
            self.responder.answer_early(&request, &outcome, &content, shared, now);
        }
        Ok(())
    }

    /// What makes it safe to answer SUCCESS before the end, if anything does.
    fn what_holds_the_stack(&self, request: &HeldRequest, shared: &Shared) -> Option<&'static str> {
        if self.kind == Kind::Delete {
            // A replacement's cleanup deletes no relay.
            let relays_follow =
                request.relay().is_some() || shared.inventory.is_the_only_one(self.scope.target());
            let mut later = request.relay().unwrap_or(0) + 1..=self.plan.expanded.relays;
            let has_next = later.any(|index| shared.history.has_relay(index));
            return (relays_follow && has_next).then_some("a relay holds the stack");
        }
        if self.cause == Cause::Rollback {
            // After SUCCESS, CloudFormation would delete the resource that is being replaced.
            let is_in_place = !self.plan.replaces && self.scope.replacement().is_none();
            return (self.plan.rollback == Rollback::Background && is_in_place)
                .then_some("the rollback goes on in the background");
        }
        self.responder.handle().map(|_| "the wait condition holds the stack")
    }

    pub(super) fn final_content(&self, scope: Scope) -> Content {
        self.content(scope, self.work.attributes().clone())
    }

    /// Until the end, the last good attributes show through those of the work in progress.
    fn content_so_far(&self, inventory: &Inventory) -> Content {
        let mut attributes = match self.kind {
            Kind::Delete => Attributes::default(),
            Kind::Create | Kind::Update => inventory[self.scope.latest()].attributes().clone(),
        };
        attributes.merge(self.work.attributes());
        self.content(self.scope, attributes)
    }

    fn content(&self, scope: Scope, mut attributes: Attributes) -> Content {
        // Under the transform, the Ready resource gives the attributes. It needs only to be updated.
        if self.plan.expanded.ready && self.kind != Kind::Delete {
            let revision = RawObject::default().with(REVISION_ATTRIBUTE, &self.id);
            attributes = Attributes { data: Secret::new(revision), no_echo: false };
        }
        Content { operation: self.id.clone(), kind: self.kind, scope, attributes }
    }
}
