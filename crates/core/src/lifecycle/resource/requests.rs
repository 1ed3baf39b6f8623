//! What each kind of request does to the record.

use super::Resource;
use super::transitions::Input;
use crate::base::kind::Kind;
use crate::base::time::{Time, minutes};
use crate::cloudformation::outcome::{Code, Outcome};
use crate::cloudformation::request::{Properties, Request};
use crate::cloudformation::stack::StackStatus;
use crate::context::Context;
use crate::control::leftover::Finding;
use crate::lifecycle::classify::{Intent, classify};
use crate::lifecycle::driver::{UpdateOfARun, has_run_to_delete, recall, was_there};
use crate::lifecycle::operation::Operation;
use crate::lifecycle::passive;
use crate::record::held_request::HeldRequest;
use crate::record::inventory::PhysicalKey;
use crate::record::shared::Shared;
use crate::record::task::Task;

impl Resource {
    pub(super) fn take_request(&mut self, request: &Request, context: &Context, now: Time) {
        let held = |relay| HeldRequest::new(request, relay, now);
        match classify(request, context.stack, &self.operations, &mut self.shared, now) {
            Intent::Duplicate => self.respond_again(request, now),
            // No operation is made and no handle is signalled, as the stack has moved on.
            Intent::Late => {
                let inventory = &mut self.shared.inventory;
                if inventory.note_late_rollback(request)
                    || (request.kind() == Kind::Update && inventory.has_moved_on_with(request))
                {
                    self.report_rolled_back(request, now);
                }
                let reason = format!(
                    "This {} arrived after a newer request for the resource, so no handler was called.",
                    request.kind()
                );
                held(None).respond(request.refusal(&reason), &mut self.shared, now);
            }
            Intent::Attach { to, relay } => self.step(to, Input::Request(held(relay)), now),
            Intent::Create => self.create(request, context, now),
            Intent::Update { old, target } => self.update(request, old, target, context, now),
            Intent::Rollback { update, named, target } => {
                self.roll_back(request, update, (named, target), context, now);
            }
            Intent::Delete { target } => self.delete(request, target, context, now),
            Intent::DeleteAgain { failed, relay } => {
                self.operations[failed].drop_collector();
                self.admit(self.operations[failed].again_for_relay(request, relay, now), now);
            }
            Intent::Link { to, index, handle } => {
                self.step(to, Input::Link { request, index, handle }, now);
            }
            Intent::IdleLink(outcome) => {
                held(None).respond_passively(&outcome, &request.id, &mut self.shared, now);
            }
            Intent::Hold { index } => {
                let held_for =
                    self.operations.iter_mut().filter(|op| op.keeps_hold_relays_waiting());
                held_for.for_each(|op| op.note(now, &format!("Relay {index} holds the stack")));
                // A needless wait costs five minutes, and a role that goes too soon costs the Delete.
                let is_leaving =
                    matches!(context.stack, StackStatus::Deleting | StackStatus::Unreadable);
                // A deployment gets past a failed Update by trying it again, or by removing the resource.
                let may_be_removed = context.stack == StackStatus::Deploying
                    && self.shared.history.last_update().is_some_and(|last| !last.succeeded);
                let expects_a_delete =
                    has_run_to_delete(&self.shared.inventory, is_leaving || may_be_removed);
                if index == 1 && expects_a_delete {
                    self.shared.hold.expect_a_delete(now);
                }
                // A run that is still being stopped is not in the inventory yet.
                let has_a_delete = |op: &Operation| op.is_a_job() && op.kind() == Kind::Delete;
                if index == 1 && (expects_a_delete || self.operations.active().any(has_a_delete)) {
                    self.shared.hold.is_stack_leaving = is_leaving;
                }
                self.shared.hold.add(held(Some(index)), &self.shared.inventory, now);
            }
            Intent::Passive(passive) => passive::take(request, passive, &mut self.shared, now),
        }
    }

    /// A duplicate of a request that is still held needs nothing.
    fn respond_again(&mut self, request: &Request, now: Time) {
        let Some(body) = self.shared.history.response_to(&request.id).cloned() else { return };
        let task = Task::Respond { url: request.url().clone(), body };
        if !self.shared.outbox.contains(&task) {
            self.shared.outbox.add(&request.id, task, now + minutes(1), now);
        }
    }

    fn create(&mut self, request: &Request, context: &Context, now: Time) {
        self.report_rolled_back(request, now);
        let target = self.shared.inventory.add_for_create(request);
        self.shared.history.forget_update();
        self.shared.hold.begin_deployment();
        // A Delete that CloudFormation gave up on may as well finish.
        self.supersede(request, now, |op| op.kind() != Kind::Delete || !op.is_active());
        self.operations.iter_mut().for_each(Operation::drop_collector);
        for delete in self.operations.active().filter(|op| op.is_a_job()) {
            self.shared.inventory.note_delete_ended(delete.scope().target(), false);
        }

        let handle = request.handle.as_ref().and_then(|it| self.shared.history.spend(it, now));
        let create = Operation::new(request, target, handle, context, now);
        self.admit(create.for_create(request, now), now);
    }

    fn update(
        &mut self,
        request: &Request,
        old: &Properties,
        target: PhysicalKey,
        context: &Context,
        now: Time,
    ) {
        self.recall_run(target, old);
        let of_a_run = UpdateOfARun::of(request, old, &self.shared.inventory[target]);
        if let Some(run) = of_a_run.and_then(UpdateOfARun::noting_old_values) {
            self.shared.inventory.set_private(target, run);
        }
        self.shared.hold.begin_deployment();
        let (inventory, history) = (&mut self.shared.inventory, &mut self.shared.history);
        let handle = request.changed_handle().and_then(|handle| history.spend(handle, now));
        let interrupts = self.operations.active().any(|op| op.scope().includes(target));
        let update = Operation::new(request, target, handle, context, now);
        let update = update.for_update(request, old, &inventory[target], interrupts, now);
        let refusal = update.refusal();
        if update.is_irreversible() {
            inventory.note_state_before_update(target, &old.declared);
        }

        // Even a refused Update shows that the one before it stands, so its rollback must not go back
        // to an original that was retained.
        if history.last_update().is_some_and(|last| last.succeeded) {
            inventory.note_replacement_stands(target);
        }
        let change = (&old.declared, &request.properties.declared);
        let follows_a_failure = !inventory[target].was_made()
            || history.last_update().is_some_and(|last| last.leaves_failed(&old.declared));
        let changes_target = interrupts && refusal.is_none();
        history.note_update(Some(&request.id), change, changes_target, follows_a_failure);
        let is_in_order = !interrupts && inventory[target].is_settled_at(&old.work);
        if is_in_order && request.properties.only_renews(old) {
            history.note_update_only_renews();
        }

        self.report_rolled_back(request, now);
        if let Some(reason) = refusal {
            // It fails without waiting for any other operation, or disturbing one.
            let at = self.admit(update, now);
            return self.end(at, Outcome::failed(Code::InvalidRequest, reason), now);
        }
        self.shared.inventory.note_stack_holds_only(target);
        self.supersede(request, now, |op| op.scope().includes(target));
        self.admit(update, now);
    }

    fn roll_back(
        &mut self,
        request: &Request,
        update: &Properties,
        (named, target): (PhysicalKey, PhysicalKey),
        context: &Context,
        now: Time,
    ) {
        let rollback = Operation::new(request, target, None, context, now);
        let mut rollback = rollback.for_rollback(request, update, &self.shared.inventory[target]);
        self.shared.inventory.note_rollback(named, target, &request.properties.declared);

        if self.is_already_under_way(&rollback) {
            rollback.keep_attributes(
                &self.operations.attributes_so_far(target, &self.shared.inventory),
            );
            let at = self.admit(rollback, now);
            return self.end(at, Outcome::Succeeded, now);
        }
        self.supersede(request, now, |op| {
            op.scope().includes(target) || op.scope().includes(named)
        });
        let inventory = &self.shared.inventory;
        if let Some(key) = inventory.replacement_sent_too_late(named, &update.declared, request) {
            self.clean_up(key, &rollback.undone_update(update, context), now);
        }
        self.shared.inventory.note_replacement_rolled_back(named, &update.declared, request);
        self.admit(rollback, now);
    }

    /// Whether the Update changed nothing, and an earlier operation is already applying the rollback's
    /// properties, as a rollback in the background does. That work goes on (rule 8).
    fn is_already_under_way(&self, rollback: &Operation) -> bool {
        let Some(update) = self.shared.history.last_update() else { return false };
        !update.may_have_changed_target
            && self.operations.active().any(|op| {
                op.kind() != Kind::Delete
                    && op.scope().latest() == rollback.scope().target()
                    && op.change().work == rollback.change().work
                    && !update.is_operation(op.id())
            })
    }

    fn delete(&mut self, request: &Request, target: PhysicalKey, context: &Context, now: Time) {
        self.recall_run(target, &request.properties);
        self.report_rolled_back(request, now);
        self.shared.hold.forget_failure();
        // The role's relays follow only one run's Delete, so they may come after another's has failed.
        if context.stack == StackStatus::Deleting
            && request.settings().job().is_some_and(|job| job.definition.delete.is_some())
            && self.shared.inventory.has_another_to_delete(target)
        {
            self.shared.hold.is_stack_leaving = true;
        }
        // The cleanup of a replaced resource shows that its Update can no longer be rolled back.
        let (inventory, history) = (&self.shared.inventory, &mut self.shared.history);
        if history
            .last_update()
            .is_some_and(|it| it.succeeded && inventory.was_replaced(target, &it.to))
        {
            history.forget_update();
        }
        // Once CloudFormation has a replacement, deleting the original is no reason to stop making it.
        self.supersede(request, now, |op| {
            op.scope().latest() == target
                || (op.scope().target() == target && !op.responder().has_promised())
        });
        let delete = Operation::new(request, target, None, context, now);
        self.admit(delete.for_delete(request, context.stack, now), now);
    }

    fn recall_run(&mut self, key: PhysicalKey, properties: &Properties) {
        let Shared { key: resource, inventory, history, .. } = &mut self.shared;
        let last_update = history.last_update();
        if let Some(run) = recall(&inventory[key], properties, &resource.stack_id, last_update) {
            inventory.set_private(key, run);
        }
    }

    /// Rule 10.
    fn supersede(&mut self, by: &Request, now: Time, is_obsolete: impl Fn(&Operation) -> bool) {
        let reason = format!("Superseded by a newer {} request, operation {}.", by.kind(), by.id);
        for at in self.operations.positions(is_obsolete) {
            self.step(at, Input::Superseded(&reason), now);
        }
    }

    fn report_rolled_back(&mut self, request: &Request, now: Time) {
        let may_be_made = |key| self.operations.may_be_making(key, self.call.as_ref());
        for id in self.shared.inventory.write_off_rolled_back(may_be_made) {
            if !was_there(&self.shared.inventory, &id) {
                self.shared.report_left_behind(Finding::RolledBack, &request.id, id, now);
            }
        }
    }
}
