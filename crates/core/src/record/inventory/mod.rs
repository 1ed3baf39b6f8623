//! The physical resources behind one logical ID, and what CloudFormation knows of each. Only this
//! module changes either.
//!
//! - `tracking`: what CloudFormation's requests, and the responses to them, show (rules 5 and 7).
//! - `naming`: a handler returns an ID.
//! - `results`: an operation has ended.
//! - `irreversible`: what a rollback that is skipped goes back to.
//! - `replacements`: what `longhaul show` says of them.

mod failures;
mod irreversible;
mod naming;
mod physical;
mod replacements;
mod results;
mod tracking;

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Deserialize, Serialize};

pub(crate) use self::failures::MAX_EARLIER_VALUE_BYTES;
pub(crate) use self::naming::{Namer, Naming, WrongId};
use self::physical::{Origin, Tracking};
pub(crate) use self::physical::{Physical, PhysicalKey};
pub(crate) use self::results::WorkReport;
use crate::base::ids::{OperationId, PhysicalId};
use crate::base::raw::Raw;

/// Enough to recognise late requests, and to keep a record small after years of replacements.
const MAX_FORMER: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inventory {
    entries: BTreeMap<PhysicalKey, Physical>,
    added: u32,
}

/// The physical resources that one operation works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Scope {
    target: PhysicalKey,
    #[serde(rename = "successor")]
    replacement: Option<PhysicalKey>,
}

impl Scope {
    pub fn of(target: PhysicalKey) -> Self {
        Self { target, replacement: None }
    }

    /// The one that the operation came for.
    pub fn target(self) -> PhysicalKey {
        self.target
    }

    /// The one that an Update puts in the target's place.
    pub fn replacement(self) -> Option<PhysicalKey> {
        self.replacement
    }

    /// The one that the stack holds if the operation succeeds.
    pub fn latest(self) -> PhysicalKey {
        self.replacement.unwrap_or(self.target)
    }

    pub fn includes(self, key: PhysicalKey) -> bool {
        self.target == key || self.replacement == Some(key)
    }
}

impl Inventory {
    pub fn get(&self, key: PhysicalKey) -> Option<&Physical> {
        self.entries.get(&key)
    }

    /// Oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = (PhysicalKey, &Physical)> {
        self.entries.iter().map(|(key, physical)| (*key, physical))
    }

    /// What CloudFormation means by `id`.
    pub fn by_cfn_id(&self, id: &PhysicalId) -> Option<PhysicalKey> {
        self.newest(|physical| physical.cfn_id() == Some(id))
            .or_else(|| self.newest(|physical| physical.stand_in == *id))
            .or_else(|| self.newest(|physical| physical.id() == Some(id)))
    }

    /// The replacement, if `operation` brought it into the record. It may instead have named a
    /// resource that the stack already knew.
    pub fn own_replacement(&self, scope: Scope, operation: &OperationId) -> Option<PhysicalKey> {
        scope.replacement.filter(|key| self[*key].stand_in == PhysicalId::stand_in(operation))
    }

    /// Whether `key` is the only resource that may be in the stack. If so, its Delete is not the
    /// cleanup after a replacement.
    pub fn is_the_only_one(&self, key: PhysicalKey) -> bool {
        // After --disable-rollback, a stack that retried a replacement can still go back to the original.
        if let Origin::Replacing(original) = self[key].origin
            && let Some(original) = self.get(original).filter(|it| !it.is_deleted())
            && (self[key].last_work_failed() || original.may_be_restored)
        {
            return false;
        }
        let mut in_stack = self.all().filter(|(_, physical)| {
            physical.cfn_id.is_some()
                && !physical.is_deleted()
                && physical.tracking != Tracking::LeftStack
        });
        in_stack.next().is_some_and(|(only, _)| only == key) && in_stack.next().is_none()
    }

    /// Those that still belong to the logical resource, when an operation comes for `target`. What a
    /// failed try left is among them, as its retry takes that up.
    pub fn held_with<'a>(&'a self, target: &'a Physical) -> impl Iterator<Item = &'a Physical> {
        let is_failed_try = move |physical: &Physical| match physical.origin {
            Origin::Replacing(original) => {
                self.get(original) == Some(target) && physical.last_work_failed()
            }
            Origin::Create | Origin::Unknown => physical.failures.include_a_create(),
        };
        self.all().rev().map(|(_, physical)| physical).filter(move |physical| {
            let is_taken_up = is_failed_try(physical) && !physical.may_be_retained();
            physical.exists() && (physical.tracking != Tracking::LeftStack || is_taken_up)
        })
    }

    /// Whether no request is to come for any of them.
    pub fn has_left_the_stack(&self) -> bool {
        self.all().all(|(key, _)| self.gets_no_more_requests(key))
    }

    fn gets_no_more_requests(&self, key: PhysicalKey) -> bool {
        let physical = &self[key];
        // When a Create is retried, the first one's Delete may come at any time after that.
        let may_be_a_first_try = physical.failures.include_a_create()
            || (physical.origin == Origin::Create
                && self.newest(|other| other.origin == Origin::Replacing(key)).is_none());
        let is_unused_stand_in = physical.was_never_created() && physical.is_replacement();
        // The stack may have gone back to it, from a replacement whose retries failed too.
        let may_be_restored = physical.may_be_restored
            || self.all().next_back().is_some_and(|(_, newest)| {
                newest.origin == Origin::Replacing(key) && newest.last_work_failed()
            });
        physical.is_deleted()
            || (is_unused_stand_in && physical.tracking != Tracking::InStack)
            || (physical.tracking == Tracking::LeftStack && !may_be_a_first_try && !may_be_restored)
    }

    /// Call this only while no operation holds a key.
    pub fn forget_old(&mut self) {
        let former = self.all().rev().filter(|(_, physical)| {
            physical.is_deleted() || physical.tracking == Tracking::LeftStack
        });
        for key in former.skip(MAX_FORMER).map(|(key, _)| key).collect::<Vec<_>>() {
            self.entries.remove(&key);
        }
    }

    /// The older resources that seem retained, once the newest is deleted. Their secrets can be
    /// dropped, even if the record has to stay.
    pub fn retained(&self) -> impl Iterator<Item = (PhysicalKey, &Physical)> {
        let is_deleted = self.all().next_back().is_some_and(|(_, newest)| newest.is_deleted());
        self.all().filter(move |(key, it)| {
            // After --disable-rollback, the Delete of a failed replacement may come with its stack's.
            let awaits_a_delete = it.is_replacement() && it.exists() && !it.may_be_retained();
            is_deleted && self.gets_no_more_requests(*key) && !it.had_a_delete && !awaits_a_delete
        })
    }

    pub fn forget_values(&mut self, key: PhysicalKey, kept: Option<Raw>) {
        let physical = self.entry(key);
        physical.forget_values();
        physical.private.0 = kept;
    }

    fn add(&mut self, physical: Physical) -> PhysicalKey {
        self.added += 1;
        self.entries.insert(PhysicalKey(self.added), physical);
        PhysicalKey(self.added)
    }

    fn newest(&self, matches: impl Fn(&Physical) -> bool) -> Option<PhysicalKey> {
        self.all().rev().find(|(_, physical)| matches(physical)).map(|(key, _)| key)
    }

    fn entry(&mut self, key: PhysicalKey) -> &mut Physical {
        self.entries.get_mut(&key).expect("an operation's physical resource is in its record")
    }
}

/// An operation's keys are always present: loading a record checks them.
impl Index<PhysicalKey> for Inventory {
    type Output = Physical;

    fn index(&self, key: PhysicalKey) -> &Physical {
        &self.entries[&key]
    }
}
