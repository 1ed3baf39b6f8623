//! A record's operations, oldest first, and the questions that concern more than one of them.

use std::ops::{Index, IndexMut};

use crate::base::ids::{OperationId, PhysicalId};
use crate::base::kind::Kind;
use crate::base::time::Time;
use crate::cloudformation::answer::Attributes;
use crate::handler::Reply;
use crate::lifecycle::operation::{Cause, Operation, State};
use crate::record::inventory::{Inventory, PhysicalKey};
use crate::record::lease::{Lease, Purpose};

/// An operation that has finished is no longer listed, but keeps its position until
/// [`Operations::drop_finished`] at the end of the step.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Operations(Vec<Operation>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position(usize);

impl Operations {
    pub fn iter(&self) -> impl Iterator<Item = &Operation> {
        self.0.iter().filter(|op| !op.can_be_dropped())
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Operation> {
        self.0.iter_mut().filter(|op| !op.can_be_dropped())
    }

    pub fn positions(&self, matches: impl Fn(&Operation) -> bool) -> Vec<Position> {
        let listed = self.0.iter().enumerate().filter(|(_, op)| !op.can_be_dropped());
        listed.filter(|(_, op)| matches(op)).map(|(index, _)| Position(index)).collect()
    }

    pub fn find(&self, id: &OperationId) -> Option<Position> {
        self.0.iter().position(|op| !op.can_be_dropped() && op.id() == id).map(Position)
    }

    pub fn push(&mut self, operation: Operation) -> Position {
        self.0.push(operation);
        Position(self.0.len() - 1)
    }

    pub fn drop_finished(&mut self) {
        self.0.retain(|op| !op.can_be_dropped());
    }

    pub fn have_all_ended(&self) -> bool {
        self.iter().all(Operation::is_ended)
    }

    pub fn is_any_draining(&self) -> bool {
        self.iter().any(|op| matches!(op.state(), State::Draining { .. }))
    }

    /// The operation whose call is due first, and when that is.
    pub fn next_caller(&self) -> Option<(Position, Time)> {
        let callers = self.0.iter().enumerate();
        let calls = callers.filter_map(|(index, op)| Some((Position(index), op.next_call_at()?)));
        calls.min_by_key(|(_, at)| *at)
    }

    /// When held requests must be answered, handles given up, and active operations failed.
    pub fn limits(&self) -> impl Iterator<Item = Time> {
        let active = self.active().flat_map(|op| op.responder().limits().chain([op.cut_off_at()]));
        active.chain(self.iter().filter_map(Operation::sends_outcome_by))
    }

    pub fn active(&self) -> impl Iterator<Item = &Operation> {
        self.iter().filter(|op| op.is_active())
    }

    /// The last good attributes of a resource, under those of any work in progress.
    pub fn attributes_so_far(&self, key: PhysicalKey, inventory: &Inventory) -> Attributes {
        let mut attributes = inventory[key].attributes.clone();
        let on_it = self.iter().filter(|op| op.scope().latest() == key);
        on_it.filter_map(Operation::attributes).for_each(|newer| attributes.merge(newer));
        attributes
    }

    /// Whether `op` may make the very resource that a Delete is removing. It then waits for that.
    pub fn must_wait_for_a_delete(&self, op: &Operation, inventory: &Inventory) -> bool {
        self.active().any(|other| {
            let deletes_unnamed = other.kind() == Kind::Delete
                && inventory[other.scope().target()].failures.include_an_unnamed_create();
            (op.cause() == Cause::Request && other.is_own_cleanup())
                || (op.kind() == Kind::Create && deletes_unnamed)
        })
    }

    /// Whether CloudFormation is waiting for the Delete of another physical resource. A stack that is
    /// deleted after a failed rollback deletes the original and its replacement side by side.
    pub fn has_sibling_delete(&self, op: &Operation) -> bool {
        self.active().any(|other| {
            other.kind() == Kind::Delete
                && other.responder().owes_an_answer()
                && other.scope().target() != op.scope().target()
        })
    }

    /// After a rollback or a Delete, CloudFormation may delete the role that Longhaul's own cleanup of
    /// a job needs. So they wait for that cleanup, for as long as they can.
    pub fn must_keep_a_role_alive(&self, op: &Operation, now: Time) -> bool {
        let is_followed_by_deletes = op.cause() == Cause::Rollback
            || (op.kind(), op.cause()) == (Kind::Delete, Cause::Request);
        is_followed_by_deletes
            && !op.is_due(now)
            && self.active().any(|other| other.is_own_cleanup() && other.is_a_job())
    }

    /// What a failed operation left may live on in a newer resource, and must not be deleted with
    /// `key`. A Delete does not wait for that newer one to be named, so this is settled before it.
    pub fn protect_newer_resources(&self, key: PhysicalKey, inventory: &mut Inventory) {
        let mut updates = self.active().filter(|op| op.scope().target() == key);
        if let Some(replacement) = updates.find_map(|op| op.scope().replacement()) {
            inventory.separate(key, replacement);
        }
        if inventory[key].failures.include_a_create() && self.has_newer_than(key, inventory) {
            inventory.note_created_again(key);
        }
    }

    /// Whether the stack has a newer resource, or is about to. A Create that is blocked will wait.
    fn has_newer_than(&self, failed: PhysicalKey, inventory: &Inventory) -> bool {
        inventory.all().filter(|(key, _)| *key > failed).any(|(key, newer)| {
            let is_making_it = |op: &Operation| {
                let will_wait = op.kind() == Kind::Create && *op.state() == State::Blocked;
                op.scope().target() == key && op.kind() != Kind::Delete && !will_wait
            };
            // A success given by hand puts it in use, though its failed Create stays on the list.
            let is_in_use = newer.was_made() || (newer.exists() && newer.last_work_succeeded());
            is_in_use || self.active().any(is_making_it)
        })
    }

    /// For a Delete that may have reached no handler: the resource that may still exist.
    pub fn undeleted_by(
        &self,
        op: &Operation,
        call: Option<&Lease>,
        inventory: &Inventory,
    ) -> Option<PhysicalId> {
        let key = op.scope().target();
        let may_exist = inventory[key].exists()
            || self.may_be_making(key, call.filter(|it| it.operation != *op.id()));
        let is_due = op.kind() == Kind::Delete && !op.leaves_alone(&inventory[key]);
        (is_due && op.may_have_reached_no_handler() && may_exist)
            .then(|| inventory[key].best_id().clone())
    }

    /// Whether a handler may be making the resource. The inventory learns of it only at the end.
    pub fn may_be_making(&self, key: PhysicalKey, call: Option<&Lease>) -> bool {
        // A first call is counted only when it returns. A look-up ahead of it makes nothing.
        let starting = call.filter(|it| it.purpose == Purpose::Start);
        self.iter().any(|op| {
            op.scope().latest() == key
                && (op.has_reached_a_handler()
                    || (starting.is_some_and(|it| it.operation == *op.id())
                        && op.was_made(&Reply::Lost)))
        })
    }
}

impl FromIterator<Operation> for Operations {
    fn from_iter<I: IntoIterator<Item = Operation>>(operations: I) -> Self {
        Self(operations.into_iter().collect())
    }
}

impl Index<Position> for Operations {
    type Output = Operation;

    fn index(&self, Position(index): Position) -> &Operation {
        &self.0[index]
    }
}

impl IndexMut<Position> for Operations {
    fn index_mut(&mut self, Position(index): Position) -> &mut Operation {
        &mut self.0[index]
    }
}
