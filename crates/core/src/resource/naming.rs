//! A handler names a physical resource (rules 5 and 7).

use super::Resource;
use crate::ids::{OperationId, PhysicalId};
use crate::operation::Operation;
use crate::physical::{Existence, Origin, Physical, PhysicalKey, Standing};
use crate::request::Kind;
use crate::secret::Secret;
use crate::time::Time;

impl Resource {
    /// The error is the reason to fail with.
    pub(super) fn name(
        &mut self,
        op: &mut Operation,
        id: &PhysicalId,
        now: Time,
    ) -> Result<(), String> {
        let current = self.physicals[op.target].best_id().clone();
        match op.kind {
            Kind::Create => self.identify(op.target, id, now),
            Kind::Delete if *id == current || self.physicals[op.target].is_unnamed() => {}
            Kind::Delete => {
                return Err(format!(
                    "A Delete cannot change the physical ID, but the handler returned {id} for \
                     {current}; return the same ID, or none."
                ));
            }
            Kind::Update if *id == current => {
                self.rejoin(op);
                self.withdraw_successor(op);
            }
            Kind::Update => return self.name_successor(op, id, now),
        }
        Ok(())
    }

    fn name_successor(
        &mut self,
        op: &mut Operation,
        id: &PhysicalId,
        now: Time,
    ) -> Result<(), String> {
        let own = self.own_successor(op);
        let told = own.is_some_and(|key| self.physicals[key].alias.is_some());
        // Once it is cancelled, nobody would hear of a failure, so the replacement is cleaned up.
        let is_bound = op.promised && op.is_running();
        if is_bound && own.is_none() && self.physicals[op.subject()].id.as_ref() != Some(id) {
            // It speaks of the new resource, and the rollback is for the old one.
            op.work.private = Secret::default();
            return Err(format!(
                "The handler named the new physical ID {id} after CloudFormation had been told \
                 that the resource is {}. Neither is deleted. List the properties that cause a \
                 replacement in Longhaul.ReplaceOn, or name the new ID before ServiceTimeout. If a \
                 helper such as cfn-response or crhelper made the ID up, set Longhaul.KeepId.",
                self.physicals[op.subject()].best_id(),
            ));
        }
        // A resource that CloudFormation knows keeps its alias, or a cleanup would delete it.
        let known = self.physicals.really(id).filter(|key| Some(*key) != own && !told);
        match known.filter(|key| self.physicals[*key].standing != Standing::Released) {
            Some(key) => {
                self.withdraw_successor(op);
                self.stop_deleting(key, now);
                op.successor = Some(key);
            }
            None => {
                let key = own.unwrap_or_else(|| self.add_successor(op));
                self.identify(key, id, now);
            }
        }
        self.part(op.target, op.subject());
        Ok(())
    }

    pub(super) fn add_successor(&mut self, op: &mut Operation) -> PhysicalKey {
        let successor = Physical::new(Origin::Replacing(op.target), &op.id, &op.change.to);
        *op.successor.insert(self.physicals.add(successor))
    }

    /// The successor, if this operation brought it into the record.
    pub(super) fn own_successor(&self, op: &Operation) -> Option<PhysicalKey> {
        op.successor.filter(|key| self.physicals[*key].stand_in == PhysicalId::stand_in(&op.id))
    }

    /// The Update is in place after all. If CloudFormation was promised otherwise, the handler may
    /// still name a new ID, so that is judged at the end.
    fn withdraw_successor(&mut self, op: &mut Operation) {
        if let Some(key) = self.own_successor(op) {
            self.physicals[key].id = None;
            self.physicals[key].existence = Existence::Nothing;
            if op.promised {
                return;
            }
        }
        op.successor = None;
    }

    /// One real ID has one entry. An older one is buried, so that its Delete calls no handler.
    fn identify(&mut self, key: PhysicalKey, id: &PhysicalId, now: Time) {
        if let Some(older) = self.physicals.really(id).filter(|older| *older != key) {
            self.stop_deleting(older, now);
            self.physicals[older].bury();
            self.physicals[key].is_reused = true;
        }
        self.physicals[key].id = Some(id.clone());
        self.physicals[key].existence = Existence::Exists;
    }

    fn stop_deleting(&mut self, key: PhysicalKey, now: Time) {
        for id in self.operations_where(|op| op.kind == Kind::Delete && op.target == key) {
            let reason = "Stopped, because a handler has named this physical resource again.";
            self.with(&id, |this, op| this.abandon(op, reason, now));
        }
    }

    /// Checks a successful Update against a replacement that CloudFormation was promised.
    pub(super) fn keeps_promise(&mut self, op: &mut Operation) -> Result<(), String> {
        let Some(key) = op.successor.filter(|key| self.physicals[*key].id.is_none()) else {
            return Ok(());
        };
        op.successor = None;
        let promised = self.physicals.announce(key);
        Err(format!(
            "CloudFormation was told that this Update replaces {} with {promised}, but the handler kept \
             the old physical ID. Neither is deleted. Return a new ID when a Longhaul.ReplaceOn \
             property changes, or take that property off the list.",
            self.physicals[op.target].best_id(),
        ))
    }

    /// The one Delete that Longhaul makes on its own: of a replacement that CloudFormation never
    /// heard of, and so will never delete.
    pub(super) fn clean_up(&mut self, forward: &Operation, replacement: PhysicalKey, now: Time) {
        let physical = &mut self.physicals[replacement];
        physical.standing = Standing::Released;
        let id = OperationId::derive(&["cleanup", physical.stand_in.as_str()]);
        let (is_reused, named) = (physical.is_reused, physical.best_id().clone());
        // The retry of an unnamed Create may have named the very resource that the stack holds.
        if self.physicals[forward.target].unfinished.may_live_on() {
            self.raise_alarm(&forward.id, named, None, now);
        } else if !is_reused && self.operation(&id).is_none() {
            let mut cleanup = forward.deletion(id, replacement, now);
            cleanup.note(
                now,
                "Deleting a replacement that was cancelled before CloudFormation heard of it",
            );
            self.admit(cleanup, now);
        }
    }

    /// A new operation, since a handler may remember that the last one's ID failed.
    pub(super) fn clean_up_again(&mut self, failed: &Operation, now: Time) {
        let id = OperationId::derive(&["cleanup", failed.id.as_str()]);
        let mut again = failed.deletion(id, failed.target, now);
        again.earlier_tries = failed.earlier_tries + 1;
        again.note(
            now,
            &format!("Deleting the replacement again, as operation {} failed", failed.id),
        );
        self.admit(again, now);
    }
}
