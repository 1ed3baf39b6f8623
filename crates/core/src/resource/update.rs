//! An Update arrives. CloudFormation does not say whether it is a rollback, so that is worked out.

use super::Resource;
use super::memory::ForwardUpdate;
use super::receive::refuse_if_unwaitable;
use crate::ids::PhysicalId;
use crate::operation::{Cause, Change, Claim, Context, Operation, Outcome, Plan};
use crate::physical::{Existence, Origin, Physical, PhysicalKey, Standing};
use crate::request::{Kind, Properties, Request};
use crate::time::{Time, seconds};

impl Resource {
    pub(super) fn receive_update(
        &mut self,
        request: &Request,
        id: &PhysicalId,
        old: &Properties,
        context: &Context,
        now: Time,
    ) {
        let known = self.physicals.known_as(id);
        if self.memory.is_overtaken(request, now)
            || known.is_some_and(|key| self.follows_its_delete(request, key))
        {
            return self.refuse_latecomer(request, now);
        }
        self.memory.saw(request);
        let came_for =
            known.unwrap_or_else(|| self.physicals.add(Physical::found(id, &old.declared)));
        let is_rollback = self.recognise_rollback(request, old, came_for, now);

        let physical = &mut self.physicals[came_for];
        physical.standing = Standing::Held;
        physical.alias = Some(id.clone());
        physical.declared = request.properties.declared.clone();
        physical.issued_at = request.url().issued_at();

        let change = Change::of(request);
        if self.attach(request, now, |op| {
            // After --disable-rollback, a Create that was still running may be retried as an Update.
            let is_retried_create =
                op.kind == Kind::Create && op.claim == Claim::Retry && op.change.to == change.to;
            (op.change == change || is_retried_create)
                && [op.target, op.subject()].contains(&came_for)
        }) {
            return;
        }
        let mut operation = Operation::new(request, came_for, context, now);
        operation.plan.replaces =
            old.differ_in(&request.properties, &request.settings().replace_on);
        if is_rollback {
            operation.cause = Cause::Rollback;
            operation.plan.allow_for(old, &request.properties);
            self.receive_rollback(operation, request, old, context, now);
        } else {
            self.receive_forward(operation, request, old, now);
        }
    }

    fn follows_its_delete(&self, request: &Request, key: PhysicalKey) -> bool {
        let physical = &self.physicals[key];
        let is_deleting =
            |op: &Operation| op.kind == Kind::Delete && op.target == key && op.is_running();
        physical.existence == Existence::Gone
            || (self.operations.iter().any(is_deleting)
                && request.url().issued_at() <= physical.issued_at)
    }

    /// A rollback swaps the two property maps of the last forward Update, seen or not.
    fn recognise_rollback(
        &mut self,
        request: &Request,
        old: &Properties,
        key: PhysicalKey,
        now: Time,
    ) -> bool {
        let (from, to) = (&old.declared, &request.properties.declared);
        if from == to {
            return false;
        }
        match &self.memory.last_update {
            Some(last) if last.from == *to && last.to == *from => return true,
            Some(last) if last.from == *from && last.to == *to => return false,
            _ => {}
        }
        let physical = &self.physicals[key];
        let missed_its_forward = physical.declared == *to;
        // With no history to go by, only a rollback brings back a handle that has expired.
        let brings_old_handle = physical.standing == Standing::Held
            && physical.origin == Origin::Found
            && physical.issued_at.is_none()
            && request.handle.as_ref().is_some_and(|handle| {
                !old.names_handle(handle) && handle.expires_at().is_some_and(|expiry| expiry <= now)
            });
        // After --disable-rollback, one rollback undoes several Updates, back to a spent handle.
        let undoes_several = self.memory.last_update.as_ref().is_some_and(|last| last.to == *from)
            && request.handle.as_ref().is_some_and(|handle| {
                !old.names_handle(handle) && self.memory.is_spent(handle, now)
            });
        if missed_its_forward {
            self.memory.expect(Some(to), from, request, now);
        }
        let is_rollback = missed_its_forward || brings_old_handle || undoes_several;
        if is_rollback {
            self.memory.last_update = Some(ForwardUpdate {
                operation: None,
                from: to.clone(),
                to: from.clone(),
                touched: !missed_its_forward,
                succeeded: false,
            });
        }
        is_rollback
    }

    fn receive_forward(
        &mut self,
        mut operation: Operation,
        request: &Request,
        old: &Properties,
        now: Time,
    ) {
        let target = operation.target;
        let handle = request.handle.as_ref().filter(|handle| !old.names_handle(handle));
        operation.handle = handle.and_then(|handle| self.memory.spend(handle, now));

        let concerns_target = |op: &Operation| [op.target, op.subject()].contains(&target);
        let interrupts = self.operations.iter().any(|op| concerns_target(op) && op.is_running());
        let physical = &self.physicals[target];
        if interrupts || !physical.is_settled_at(&operation.change.work) {
            refuse_if_unwaitable(&mut operation, request, now);
        }
        operation.fit_to_handle(now);
        if physical.existence == Existence::Nothing {
            operation.plan.create_timeout = Some(request.settings().timeouts.of(Kind::Create));
        }
        if physical.id.is_none() && physical.origin != Origin::Create {
            operation.plan.driver = Err(format!(
                "{} stands in for a resource that was never named, so it cannot be updated; \
                 roll the stack back first.",
                physical.stand_in
            ));
        }
        if let Some(fault) = changed_adoption(request, old, physical) {
            operation.plan.driver = Err(format!(
                "Longhaul settings: {fault}. Adopt only counts when a resource is created: \
                 remove it, or adopt under a new logical ID."
            ));
        }
        let refusal = operation.plan.driver.clone().err();
        // Even a refused Update shows that the one before it stands, so its rollback must not go
        // back to an original that was retained.
        if self.memory.last_update.as_ref().is_some_and(|last| last.succeeded) {
            self.physicals.release_original_of(target);
        }
        self.memory.last_update = Some(ForwardUpdate {
            operation: Some(operation.id.clone()),
            from: old.declared.clone(),
            to: operation.change.to.clone(),
            touched: interrupts && refusal.is_none(),
            succeeded: false,
        });
        match refusal {
            Some(reason) => self.refuse(operation, reason, now),
            None => {
                self.report_doubtful(request, now);
                self.physicals.release_all_but(target);
                self.supersede(request, now, concerns_target);
                self.admit(operation, now);
            }
        }
    }

    fn receive_rollback(
        &mut self,
        mut operation: Operation,
        request: &Request,
        old: &Properties,
        context: &Context,
        now: Time,
    ) {
        let came_for = operation.target;
        operation.target = self.replaced_original(request, old, came_for).unwrap_or(came_for);
        let target = operation.target;
        self.physicals[target].declared = operation.change.to.clone();
        if target != came_for && self.physicals[came_for].id.is_none() {
            self.physicals[came_for].standing = Standing::Doubtful;
        }

        if self.is_already_on_its_way(&operation) {
            operation.work.attributes = self.attributes_so_far(target);
            let id = operation.id.clone();
            self.admit(operation, now);
            self.with(&id, |this, op| this.end(op, Outcome::Succeeded, now));
            return;
        }
        self.supersede(request, now, |op| {
            [op.target, op.subject()].iter().any(|key| [target, came_for].contains(key))
        });
        if let Some(unheard) = self.unheard_replacement(request, old, came_for) {
            let mut forward = operation.clone();
            forward.plan = Plan::new(old, &old.reading(), Kind::Delete, context);
            forward.event.0.insert("ResourceProperties", &old.own);
            self.clean_up(&forward, unheard, now);
        }
        if let Some(told) = self.physicals.newest(|physical| {
            physical.origin == Origin::Replacing(came_for)
                && physical.declared == old.declared
                && matches!(physical.standing, Standing::Told(_))
        }) {
            self.physicals[told].standing = Standing::Doubtful;
        }
        self.admit(operation, now);
    }

    /// A rollback that comes for a replacement goes back to the original, which is still there.
    /// After a clean success with no handle it could as well be a new Update to the old values,
    /// with the original retained; that one is left to the handler.
    fn replaced_original(
        &self,
        request: &Request,
        old: &Properties,
        key: PhysicalKey,
    ) -> Option<PhysicalKey> {
        let Origin::Replacing(original) = self.physicals[key].origin else { return None };
        let is_certain = !self.memory.last_update.as_ref()?.succeeded
            || request.handle.as_ref().is_some_and(|handle| !old.names_handle(handle));
        let physical = self.physicals.get(original)?;
        let is_intact =
            physical.existence == Existence::Exists && physical.standing == Standing::Held;
        let was_replaced_just_now =
            physical.declared == old.declared || physical.declared == request.properties.declared;
        (is_certain && is_intact && was_replaced_just_now).then_some(original)
    }

    /// The forward Update was refused beside earlier work towards these same properties, such as a
    /// rollback in the background. That work goes on (rule 8).
    fn is_already_on_its_way(&self, rollback: &Operation) -> bool {
        let Some(forward) = self.memory.last_update.as_ref().filter(|forward| !forward.touched)
        else {
            return false;
        };
        self.operations.iter().any(|op| {
            op.is_running()
                && op.kind != Kind::Delete
                && op.subject() == rollback.target
                && op.change.work == rollback.change.work
                && Some(&op.id) != forward.operation.as_ref()
        })
    }

    /// A replacement whose answer had not been delivered when CloudFormation began to roll back.
    fn unheard_replacement(
        &self,
        rollback: &Request,
        old: &Properties,
        key: PhysicalKey,
    ) -> Option<PhysicalKey> {
        let rolled_back_by = rollback.url().issued_at().map(|issued_at| issued_at + seconds(1));
        self.physicals.newest(|physical| {
            let is_unheard = match physical.standing {
                Standing::Unheard => physical.alias.is_some(),
                Standing::Told(at) => rolled_back_by.is_some_and(|by| by <= at),
                Standing::Doubtful | Standing::Held | Standing::Released => false,
            };
            is_unheard
                && physical.origin == Origin::Replacing(key)
                && physical.declared == old.declared
                && physical.existence != Existence::Gone
        })
    }
}

/// Ignoring it would leave the user believing that the stack holds what `Adopt` now says.
fn changed_adoption(request: &Request, old: &Properties, physical: &Physical) -> Option<String> {
    let adopt = request.settings().adopt.as_ref()?;
    let before = old.reading().settings.adopt.filter(|before| before.id == adopt.id);
    let was_replaced = before.is_some() && matches!(physical.origin, Origin::Replacing(_));
    if *physical.best_id() != adopt.id && !was_replaced {
        return Some(format!(
            "Adopt.Id is {}, but the resource is {}",
            adopt.id,
            physical.best_id()
        ));
    }
    before.filter(|before| before.data != adopt.data).map(|_| "Adopt.Data has changed".to_owned())
}
