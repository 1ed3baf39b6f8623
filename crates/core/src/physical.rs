//! The physical resources behind one logical ID, and the map between the IDs that CloudFormation
//! holds and the real ones (rule 5).

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::answer::Attributes;
use crate::ids::{Digest, OperationId, PhysicalId};
use crate::raw::Raw;
use crate::secret::Secret;
use crate::time::Time;
use crate::unfinished::Unfinished;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct PhysicalKey(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Physical {
    pub origin: Origin,
    pub existence: Existence,
    pub standing: Standing,
    /// The real ID, once a handler has named it.
    pub id: Option<PhysicalId>,
    /// The ID that CloudFormation was told, if it has been.
    pub alias: Option<PhysicalId>,
    /// Its alias if it must be announced before it is named.
    pub stand_in: PhysicalId,
    /// Its real ID is a default, as no handler lived to name one.
    pub is_guessed: bool,
    /// It existed before the operation that named it, so it is never Longhaul's to clean up.
    pub is_reused: bool,
    /// The properties that CloudFormation last sent for it.
    pub declared: Digest,
    /// When the newest request for it was signed.
    pub issued_at: Option<Time>,
    /// The last operation on it that reached a handler.
    pub last_work: Option<LastWork>,
    pub attributes: Attributes,
    pub private: Secret<Option<Raw>>,
    /// What `private` was before Updates that failed, and may have meant a replacement, set it.
    pub private_before_failures: Secret<Option<Raw>>,
    pub unfinished: Unfinished,
    /// A Delete of it has ended, in whatever way, so no other request need come for it.
    pub had_a_delete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Origin {
    Create,
    Replacing(PhysicalKey),
    /// A request named it before any record did.
    Found,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Existence {
    /// No handler can have made anything for it.
    Nothing,
    /// It exists, or may.
    Exists,
    /// Deleted, or taken over by a newer entry with the same real ID.
    Gone,
}

/// What CloudFormation knows of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Standing {
    Unheard,
    /// An answer with its alias was delivered then or, for a replacement, first tried.
    /// CloudFormation may have stopped listening.
    Told(Time),
    /// A replacement that it was told of, before it rolled back to the original. If it heard, it
    /// deletes this in its cleanup.
    Doubtful,
    /// CloudFormation has sent a request for it.
    Held,
    /// The stack has moved on without deleting it, as under `Retain`.
    Released,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LastWork {
    pub work: Digest,
    pub succeeded: bool,
}

impl Physical {
    pub fn new(origin: Origin, operation: &OperationId, declared: &Digest) -> Self {
        Self {
            origin,
            existence: Existence::Nothing,
            standing: Standing::Unheard,
            id: None,
            alias: None,
            stand_in: PhysicalId::stand_in(operation),
            is_guessed: false,
            is_reused: false,
            declared: declared.clone(),
            issued_at: None,
            last_work: None,
            attributes: Attributes::default(),
            private: Secret::default(),
            private_before_failures: Secret::default(),
            unfinished: Unfinished::default(),
            had_a_delete: false,
        }
    }

    /// One that CloudFormation holds and no record knows. A stand-in is never taken for a real ID.
    pub fn found(id: &PhysicalId, declared: &Digest) -> Self {
        let is_real = !id.is_stand_in();
        Self {
            existence: if is_real { Existence::Exists } else { Existence::Nothing },
            standing: Standing::Held,
            id: is_real.then(|| id.clone()),
            alias: Some(id.clone()),
            stand_in: id.clone(),
            ..Self::new(Origin::Found, &OperationId::derive(&[]), declared)
        }
    }

    /// The real ID, or the best there is.
    pub fn best_id(&self) -> &PhysicalId {
        self.id.as_ref().unwrap_or(&self.stand_in)
    }

    pub fn is_unnamed(&self) -> bool {
        self.id.is_none() || self.is_guessed
    }

    /// Rule 9.
    pub fn is_settled_at(&self, work: &Digest) -> bool {
        self.last_work.as_ref().is_some_and(|last| last.succeeded && last.work == *work)
    }

    /// No request is to come for it. A failed Create's Delete may come after its retry has begun.
    pub fn has_left_the_stack(&self) -> bool {
        let was_never_made =
            self.existence == Existence::Nothing && matches!(self.origin, Origin::Replacing(_));
        self.existence == Existence::Gone
            || (was_never_made && self.standing != Standing::Held)
            || (self.standing == Standing::Released && !self.unfinished.lists_a_create())
    }

    pub fn bury(&mut self) {
        self.existence = Existence::Gone;
        self.forget_values();
    }

    fn forget_values(&mut self) {
        self.attributes = Attributes::default();
        self.private = Secret::default();
        self.private_before_failures = Secret::default();
        self.unfinished.forget_failures();
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Physicals {
    entries: BTreeMap<PhysicalKey, Physical>,
    added: u32,
}

impl Physicals {
    /// Enough to recognise late requests, and to keep a record small after years of replacements.
    const MAX_FORMER: usize = 16;

    pub fn add(&mut self, physical: Physical) -> PhysicalKey {
        self.added += 1;
        self.entries.insert(PhysicalKey(self.added), physical);
        PhysicalKey(self.added)
    }

    pub fn get(&self, key: PhysicalKey) -> Option<&Physical> {
        self.entries.get(&key)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = (PhysicalKey, &Physical)> {
        self.entries.iter().map(|(key, physical)| (*key, physical))
    }

    pub fn newest(&self, matches: impl Fn(&Physical) -> bool) -> Option<PhysicalKey> {
        self.all().rev().find(|(_, physical)| matches(physical)).map(|(key, _)| key)
    }

    /// What CloudFormation means by `id`.
    pub fn known_as(&self, id: &PhysicalId) -> Option<PhysicalKey> {
        self.newest(|physical| physical.alias.as_ref() == Some(id))
            .or_else(|| self.newest(|physical| physical.stand_in == *id))
            .or_else(|| self.newest(|physical| physical.id.as_ref() == Some(id)))
    }

    /// The entry that stands for the real ID now.
    pub fn really(&self, id: &PhysicalId) -> Option<PhysicalKey> {
        self.newest(|physical| {
            physical.existence != Existence::Gone && physical.id.as_ref() == Some(id)
        })
    }

    /// The alias of `key`, chosen now if it has none: its real ID, unless CloudFormation already
    /// knows another resource by that.
    pub fn announce(&mut self, key: PhysicalKey) -> PhysicalId {
        let id = self[key].best_id();
        let is_taken = self.all().any(|(_, other)| {
            other.existence != Existence::Gone && other.alias.as_ref() == Some(id)
        });
        let alias = if is_taken { self[key].stand_in.clone() } else { id.clone() };
        self[key].alias.get_or_insert(alias).clone()
    }

    /// CloudFormation finishes its cleanup before it starts again, so whatever else it held is
    /// no longer in the stack.
    pub fn release_all_but(&mut self, kept: PhysicalKey) {
        for (_, other) in self.entries.iter_mut().filter(|(key, _)| **key != kept) {
            other.standing = Standing::Released;
        }
    }

    /// The stack goes on with `key`, so the one that it replaced was deleted or retained.
    pub fn release_original_of(&mut self, key: PhysicalKey) {
        if let Origin::Replacing(original) = self[key].origin
            && let Some(original) = self.entries.get_mut(&original)
        {
            original.standing = Standing::Released;
        }
    }

    /// Whether CloudFormation may hold no other: deleting `key` is then no replacement's cleanup.
    pub fn is_the_only_one(&self, key: PhysicalKey) -> bool {
        let mut in_stack = self.all().filter(|(_, physical)| {
            physical.alias.is_some()
                && physical.existence != Existence::Gone
                && physical.standing != Standing::Released
        });
        in_stack.next().is_some_and(|(only, _)| only == key) && in_stack.next().is_none()
    }

    /// Only while no operation holds a key.
    pub fn forget_old(&mut self) {
        let former = self.all().rev().filter(|(_, physical)| {
            physical.existence == Existence::Gone || physical.standing == Standing::Released
        });
        for key in former.skip(Self::MAX_FORMER).map(|(key, _)| key).collect::<Vec<_>>() {
            self.entries.remove(&key);
        }
        // The record may have to stay after the newest is deleted, since a rollback's cleanup looks
        // the same. It need not keep the secrets of those that were retained earlier.
        if self.all().next_back().is_some_and(|(_, newest)| newest.existence == Existence::Gone) {
            let retained = self.entries.values_mut().filter(|it| it.has_left_the_stack());
            retained.filter(|it| !it.had_a_delete).for_each(Physical::forget_values);
        }
    }
}

/// An operation's keys are always present: loading a record checks them.
impl Index<PhysicalKey> for Physicals {
    type Output = Physical;

    fn index(&self, key: PhysicalKey) -> &Physical {
        &self.entries[&key]
    }
}

impl IndexMut<PhysicalKey> for Physicals {
    fn index_mut(&mut self, key: PhysicalKey) -> &mut Physical {
        self.entries.get_mut(&key).expect("an operation's physical resource is in its record")
    }
}
