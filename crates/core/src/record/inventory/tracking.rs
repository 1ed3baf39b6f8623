//! What CloudFormation knows of each physical resource, as its requests and the responses show.
//!
//! ```text
//! IdNotSent ──a response carries its ID──▶ IdSent ──a request names it──▶ InStack
//!                                            └──rollback──▶ RolledBack ──Delete──▲
//! any of them ──the stack moves on without it──▶ LeftStack
//! ```

use std::time::Duration;

use super::Inventory;
use super::physical::{Existence, Origin, Physical, PhysicalKey, Tracking};
use crate::base::ids::{Digest, OperationId, PhysicalId};
use crate::base::time::{Time, minutes, seconds};
use crate::cloudformation::request::{Action, Request};
use crate::cloudformation::stack::StackStatus;

/// How long after a Create's response a Delete with an invented ID still means that Create.
/// CloudFormation may cancel just before the response lands. Later than this, the Delete may as well
/// be for a Create that has not come yet, and the earlier resource one that was retained.
const CANCEL_RACE: Duration = minutes(2);

/// Responses.
impl Inventory {
    /// The ID that CloudFormation is given for `key`, chosen once: the real ID, unless there is none
    /// yet or CloudFormation already knows another resource by it.
    pub fn choose_cfn_id(&mut self, key: PhysicalKey) -> PhysicalId {
        let id = self[key].best_id();
        let is_taken = self.all().any(|(_, it)| !it.is_deleted() && it.cfn_id() == Some(id));
        let chosen = if is_taken { self[key].stand_in.clone() } else { id.clone() };
        self.entry(key).cfn_id.get_or_insert(chosen).clone()
    }

    pub fn note_id_sent(&mut self, key: PhysicalKey, at: Time) {
        if self.get(key).is_some_and(|physical| physical.tracking == Tracking::IdNotSent) {
            self.entry(key).tracking = Tracking::IdSent(at);
        }
    }

    /// A Ready resource came with its ID, so CloudFormation got the response.
    pub fn note_id_received(&mut self, key: PhysicalKey) {
        if let Tracking::IdNotSent | Tracking::IdSent(_) = self[key].tracking {
            self.entry(key).tracking = Tracking::InStack;
        }
    }
}

/// Creates.
impl Inventory {
    pub fn add_for_create(&mut self, request: &Request) -> PhysicalKey {
        let key = self.add(Physical {
            issued_at: request.url().issued_at(),
            ..Physical::new(Origin::Create, &request.id, &request.properties.declared)
        });
        self.note_stack_holds_only(key);
        key
    }

    /// The retry has had no response, whatever the first try was told.
    pub fn note_create_retried(&mut self, key: PhysicalKey) {
        self.entry(key).tracking = Tracking::IdNotSent;
    }
}

/// Updates.
impl Inventory {
    /// Adds a resource that CloudFormation holds and the record does not know.
    pub fn add_unknown(&mut self, id: &PhysicalId, declared: &Digest) -> PhysicalKey {
        self.add(Physical::unknown(id, declared))
    }

    pub fn note_update_request(&mut self, key: PhysicalKey, id: &PhysicalId, request: &Request) {
        let physical = self.entry(key);
        physical.tracking = Tracking::InStack;
        physical.cfn_id = Some(id.clone());
        physical.declared = request.properties.declared.clone();
        physical.issued_at = request.url().issued_at();
        // A retry asks for its replacement again, so no rollback that is older undoes that one.
        let declared = &request.properties.declared;
        for replacement in self.entries.values_mut().filter(|it| it.replaces(key, declared)) {
            if let Tracking::IdNotSent | Tracking::IdSent(_) = replacement.tracking {
                replacement.issued_at = request.url().issued_at();
            }
        }
    }

    /// CloudFormation finishes its cleanup before it starts again, so whatever else it held is no
    /// longer in the stack.
    pub fn note_stack_holds_only(&mut self, kept: PhysicalKey) {
        for (_, other) in self.entries.iter_mut().filter(|(key, _)| **key != kept) {
            (other.tracking, other.may_be_restored) = (Tracking::LeftStack, false);
        }
    }

    /// The stack goes on with `key`, so the resource that it replaced was deleted or retained.
    pub fn note_replacement_stands(&mut self, key: PhysicalKey) {
        if let Origin::Replacing(original) = self[key].origin
            && let Some(original) = self.entries.get_mut(&original)
        {
            original.tracking = Tracking::LeftStack;
        }
    }

    /// Whether `original` has a finished replacement that the stack may hold.
    pub fn has_been_replaced(&self, original: PhysicalKey) -> bool {
        self.all().any(|(_, it)| {
            it.origin == Origin::Replacing(original)
                && it.exists()
                && it.last_work_succeeded()
                && matches!(it.tracking, Tracking::IdSent(_) | Tracking::InStack)
        })
    }

    /// Whether `original` has a replacement with these properties.
    pub fn was_replaced(&self, original: PhysicalKey, declared: &Digest) -> bool {
        self.newest(|physical| physical.replaces(original, declared)).is_some()
    }
}

/// Rollbacks.
impl Inventory {
    /// The resource that `key` replaced, if it exists and the stack still holds it.
    pub fn intact_original_of(&self, key: PhysicalKey) -> Option<PhysicalKey> {
        let Origin::Replacing(original) = self[key].origin else { return None };
        let physical = self.get(original)?;
        (physical.exists() && physical.tracking == Tracking::InStack).then_some(original)
    }

    /// `key` is back in the stack, by a new run or by what was taken for a rollback.
    pub fn note_perhaps_retained(&mut self, key: PhysicalKey) {
        self.entry(key).is_perhaps_retained = true;
    }

    /// Only the response shows this, as the work that was to restore `key` may give another ID.
    pub fn note_restored(&mut self, key: PhysicalKey) {
        self.entry(key).was_restored = true;
    }

    /// A rollback that came for `named` restores `target` to these properties.
    pub fn note_rollback(&mut self, named: PhysicalKey, target: PhysicalKey, declared: &Digest) {
        self.entry(target).declared = declared.clone();
        if target != named && self[named].id.is_none() {
            self.entry(named).tracking = Tracking::RolledBack;
        }
    }

    /// The replacement of `original` whose ID had not been sent when the rollback was signed.
    /// CloudFormation will never delete it.
    pub fn replacement_sent_too_late(
        &self,
        original: PhysicalKey,
        declared: &Digest,
        rollback: &Request,
    ) -> Option<PhysicalKey> {
        let rolled_back_by = rollback.url().issued_at().map(|issued_at| issued_at + seconds(1));
        self.newest(|physical| {
            let is_too_late = match physical.tracking {
                Tracking::IdNotSent => physical.cfn_id.is_some(),
                Tracking::IdSent(at) => rolled_back_by.is_some_and(|by| by <= at),
                Tracking::RolledBack | Tracking::InStack | Tracking::LeftStack => false,
            };
            is_too_late && physical.replaces(original, declared) && !physical.is_deleted()
        })
    }

    /// A replacement whose ID was sent in time is left to CloudFormation's cleanup.
    pub fn note_replacement_rolled_back(
        &mut self,
        original: PhysicalKey,
        declared: &Digest,
        rollback: &Request,
    ) {
        let is_sent = |physical: &Physical| matches!(physical.tracking, Tracking::IdSent(_));
        if let Some(key) = self.newest(|it| it.replaces(original, declared) && is_sent(it)) {
            let physical = self.entry(key);
            (physical.tracking, physical.issued_at) =
                (Tracking::RolledBack, rollback.url().issued_at());
        }
    }

    /// A rollback that the original's Delete has overtaken still shows that the stack did not keep
    /// the replacement. Returns whether `late` is such a one.
    pub fn note_late_rollback(&mut self, late: &Request) -> bool {
        let Action::Update { id, old } = &late.action else { return false };
        let Some(original) = self.by_cfn_id(id) else { return false };
        let is_undone = self.all().any(|(_, it)| {
            (it.replaces(original, &old.declared) && matches!(it.tracking, Tracking::IdSent(_)))
                && it.issued_at.is_some_and(|at| Some(at) < late.url().issued_at())
        });
        if is_undone {
            self.note_replacement_rolled_back(original, &old.declared, late);
        }
        is_undone
    }

    /// Takes a replacement that CloudFormation never got out of the stack. Returns the ID of the
    /// operation that is to delete it, unless it existed before its Update.
    pub fn take_for_cleanup(&mut self, key: PhysicalKey) -> Option<OperationId> {
        let physical = self.entry(key);
        physical.tracking = Tracking::LeftStack;
        (!physical.is_reused).then(|| OperationId::derive(&["cleanup", physical.stand_in.as_str()]))
    }

    /// Whether it took the ID of a resource that was due to go, and was not seen to. It gets no
    /// cleanup, as it may be that very resource, but nobody has retained it either.
    pub fn has_cut_a_delete_short(&self, key: PhysicalKey) -> bool {
        let physical = &self[key];
        let older = self.all().rfind(|(other, it)| *other < key && it.id == physical.id);
        (physical.is_reused && !physical.is_perhaps_retained)
            && older.is_some_and(|(_, it)| it.had_a_delete)
    }

    /// The stack has moved on, so a rolled-back replacement that is still here will get no Delete.
    /// Returns the IDs to report.
    pub fn write_off_rolled_back(
        &mut self,
        may_be_made: impl Fn(PhysicalKey) -> bool,
    ) -> Vec<PhysicalId> {
        let rolled_back = self.all().rev().filter(|(_, it)| it.tracking == Tracking::RolledBack);
        let keys: Vec<_> = rolled_back.map(|(key, _)| key).collect();
        keys.into_iter().filter_map(|key| self.write_off(key, may_be_made(key))).collect()
    }

    /// Whether this Update began a deployment after a replacement's rollback.
    pub fn has_moved_on_with(&self, update: &Request) -> bool {
        let is_back = |it: &Physical| it.declared == update.properties.declared;
        !self.all().any(|(_, it)| it.tracking == Tracking::InStack && is_back(it))
            && self.all().any(|(_, it)| {
                it.tracking == Tracking::RolledBack
                    && it.issued_at.is_some_and(|at| Some(at) < update.url().issued_at())
            })
    }

    /// The resource was either retained or forgotten, and Longhaul cannot tell which. Returns the ID
    /// to report, unless the alarm will name its operation instead.
    fn write_off(&mut self, key: PhysicalKey, may_be_made: bool) -> Option<PhysicalId> {
        let physical = self.entry(key);
        physical.tracking = Tracking::LeftStack;
        let is_reported_by_operation =
            physical.id.is_none() && !physical.failures.possible_leaks.is_empty();
        ((physical.exists() || may_be_made) && !is_reported_by_operation)
            .then(|| physical.best_id().clone())
    }
}

/// Deletes.
impl Inventory {
    /// The Create that CloudFormation cancelled, if that is what this Delete of an unknown ID means.
    /// The error is an ID to report: it may be that Create's, but it may as well be retained.
    pub fn cancelled_create(
        &mut self,
        delete: &Request,
        id: &PhysicalId,
        stack: StackStatus,
    ) -> Result<Option<PhysicalKey>, PhysicalId> {
        let Some(key) = self.newest(|it| it.origin == Origin::Create) else { return Ok(None) };
        let (created, issued_at) = (&self[key], delete.url().issued_at());
        // A stand-in names its own Create, and this is not it.
        if id.is_stand_in() || (issued_at.is_some() && issued_at < created.issued_at) {
            return Ok(None);
        }
        let could_be_its = delete.requester.key.could_have_invented(id)
            && created.declared == delete.properties.declared;
        // A stack that was never complete has retained nothing. A handle is made for one Create, so
        // a Delete that names the same one settles it too.
        let is_certain = |sent_at| {
            stack == StackStatus::RollingBackCreate
                || issued_at
                    .is_some_and(|it| delete.handle.is_some() || it <= sent_at + CANCEL_RACE)
        };
        match created.tracking {
            Tracking::IdNotSent => Ok(Some(key)),
            Tracking::IdSent(at) if could_be_its && is_certain(at) => Ok(Some(key)),
            Tracking::IdSent(_) if could_be_its => self.write_off(key, false).map_or(Ok(None), Err),
            _ => Ok(None),
        }
    }

    /// Adds an entry for an ID that CloudFormation made up for a Create that never arrived.
    pub fn add_invented(&mut self, id: &PhysicalId, declared: &Digest) -> PhysicalKey {
        self.add(Physical { existence: Existence::NotCreated, ..Physical::unknown(id, declared) })
    }

    pub fn note_delete_request(&mut self, key: PhysicalKey, id: &PhysicalId, request: &Request) {
        let physical = self.entry(key);
        physical.issued_at = physical.issued_at.max(request.url().issued_at());
        if let Tracking::IdNotSent | Tracking::IdSent(_) | Tracking::RolledBack = physical.tracking
        {
            physical.tracking = Tracking::InStack;
            physical.cfn_id = Some(id.clone());
        }
    }

    /// Whether the stack may hold a resource beside `key` whose Delete has yet to end.
    pub fn has_another_to_delete(&self, key: PhysicalKey) -> bool {
        self.all().any(|(other, it)| {
            (other != key && it.is_intact())
                && it.cfn_id.is_some()
                && it.tracking != Tracking::LeftStack
        })
    }

    /// The Delete of a replacement is either the resource's last, or a rollback's cleanup. The stack's
    /// status says which, and so whether the stack still holds the original.
    pub fn note_what_is_deleted(&mut self, key: PhysicalKey, delete: &Request, stack: StackStatus) {
        // A deployment has completed, so what a new run took back is the stack's own again.
        for physical in self.entries.values_mut().filter(|_| stack == StackStatus::Deploying) {
            let has_succeeded = physical.last_work_succeeded();
            physical.is_perhaps_retained &= !(physical.is_reused && has_succeeded);
        }
        // No rollback deletes what it restored. So that was an Update, cancelled on its way.
        let is_a_job = delete.settings().job().is_some();
        if stack == StackStatus::CleaningUpRollback && self[key].was_restored && is_a_job {
            self.note_perhaps_retained(key);
        }
        let Origin::Replacing(original) = self[key].origin else { return };
        let has_succeeded = self[key].last_work_succeeded();
        let is_newest = self.newest(|it| !it.is_deleted()) == Some(key);
        let Some(original) = self.entries.get_mut(&original).filter(|it| it.is_intact()) else {
            return;
        };
        match stack {
            StackStatus::Deploying | StackStatus::Deleting if has_succeeded && is_newest => {
                (original.tracking, original.may_be_restored) = (Tracking::LeftStack, false)
            }
            StackStatus::CleaningUpRollback => original.tracking = Tracking::InStack,
            StackStatus::Unreadable => original.may_be_restored = true,
            _ => {}
        }
    }
}

impl Physical {
    fn is_intact(&self) -> bool {
        self.exists() && !self.had_a_delete
    }

    fn replaces(&self, original: PhysicalKey, declared: &Digest) -> bool {
        self.origin == Origin::Replacing(original) && self.declared == *declared
    }
}
