//! One physical resource.

use serde::{Deserialize, Serialize};

use super::failures::Failures;
use super::irreversible::Irreversible;
use crate::base::ids::{Digest, OperationId, PhysicalId};
use crate::base::raw::Raw;
use crate::base::secret::Secret;
use crate::base::time::Time;
use crate::cloudformation::answer::Attributes;

/// An entry's place in the inventory. A later entry has a greater key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PhysicalKey(pub(super) u32);

/// The inventory lends it out only to be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Physical {
    pub(super) origin: Origin,
    pub(super) existence: Existence,
    #[serde(rename = "standing")]
    pub(super) tracking: Tracking,
    /// The real ID, once a handler has named it.
    pub(super) id: Option<PhysicalId>,
    /// The ID by which CloudFormation knows it, once that has been chosen.
    #[serde(rename = "alias")]
    pub(super) cfn_id: Option<PhysicalId>,
    /// What CloudFormation is given if it must be answered before a handler has named the resource.
    pub(super) stand_in: PhysicalId,
    /// `id` is only the default, because the Create ended before a handler returned.
    #[serde(rename = "is_guessed")]
    pub has_default_id: bool,
    /// It existed before the operation that named it, so it is never Longhaul's to clean up.
    pub(super) is_reused: bool,
    /// It may have been retained before it came back into the stack, so no Delete of it makes a call.
    #[serde(default, skip_serializing_if = "crate::format::is_default")]
    pub is_perhaps_retained: bool,
    /// A response went back to its ID, from that of its replacement.
    #[serde(default, skip_serializing_if = "crate::format::is_default")]
    pub(super) was_restored: bool,
    /// Its replacement got a Delete while the stack's status could not be read, perhaps in a rollback.
    #[serde(default, skip_serializing_if = "crate::format::is_default")]
    pub(super) may_be_restored: bool,
    /// The properties that CloudFormation last sent for it.
    pub declared: Digest,
    /// When the newest request for it was signed.
    pub issued_at: Option<Time>,
    /// The last operation on it that reached a handler.
    pub(super) last_work: Option<LastWork>,
    pub attributes: Attributes,
    pub(super) private: Secret<Option<Raw>>,
    /// `private` as it was before failed Updates set it. They may have meant a replacement.
    pub(super) private_before_failures: Secret<Option<Raw>>,
    #[serde(rename = "unfinished")]
    pub failures: Failures,
    #[serde(default, skip_serializing_if = "crate::format::is_default")]
    pub irreversible: Irreversible,
    /// A Delete of it has ended, or CloudFormation has given it up, so no other request need come for it.
    pub had_a_delete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Origin {
    Create,
    Replacing(PhysicalKey),
    /// A request named it, and the record had no entry for that ID.
    #[serde(rename = "Found")]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Existence {
    /// No handler can have made anything for it.
    #[serde(rename = "Nothing")]
    NotCreated,
    /// It exists, or may.
    Exists,
    /// It was deleted, or a newer entry has taken over its real ID.
    #[serde(rename = "Gone")]
    Deleted,
}

/// What CloudFormation knows of a physical resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Tracking {
    /// No response has carried its ID.
    #[serde(rename = "Unheard")]
    IdNotSent,
    /// A response with its ID was delivered then or, for a replacement, first tried.
    /// CloudFormation may already have stopped listening.
    #[serde(rename = "Told")]
    IdSent(Time),
    /// A replacement whose ID was sent, and whose Update was then rolled back. If CloudFormation got
    /// the ID, it deletes the replacement in its cleanup.
    #[serde(rename = "Doubtful")]
    RolledBack,
    /// CloudFormation has sent a request for it.
    #[serde(rename = "Held")]
    InStack,
    /// The stack has moved on without deleting it, as under `Retain`.
    #[serde(rename = "Released")]
    LeftStack,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LastWork {
    pub work: Digest,
    pub succeeded: bool,
}

impl Physical {
    pub(super) fn new(origin: Origin, operation: &OperationId, declared: &Digest) -> Self {
        Self {
            origin,
            existence: Existence::NotCreated,
            tracking: Tracking::IdNotSent,
            id: None,
            cfn_id: None,
            stand_in: PhysicalId::stand_in(operation),
            has_default_id: false,
            is_reused: false,
            is_perhaps_retained: false,
            was_restored: false,
            may_be_restored: false,
            declared: declared.clone(),
            issued_at: None,
            last_work: None,
            attributes: Attributes::default(),
            private: Secret::default(),
            private_before_failures: Secret::default(),
            failures: Failures::default(),
            irreversible: Irreversible::default(),
            had_a_delete: false,
        }
    }

    /// One that CloudFormation holds and the record does not know. A stand-in is never a real ID.
    pub(super) fn unknown(id: &PhysicalId, declared: &Digest) -> Self {
        let is_real = !id.is_stand_in();
        Self {
            existence: if is_real { Existence::Exists } else { Existence::NotCreated },
            tracking: Tracking::InStack,
            id: is_real.then(|| id.clone()),
            cfn_id: Some(id.clone()),
            stand_in: id.clone(),
            ..Self::new(Origin::Unknown, &OperationId::derive(&[]), declared)
        }
    }

    pub fn id(&self) -> Option<&PhysicalId> {
        self.id.as_ref()
    }

    /// The real ID, or else the stand-in.
    pub fn best_id(&self) -> &PhysicalId {
        self.id.as_ref().unwrap_or(&self.stand_in)
    }

    /// The operation that brought it into the record.
    pub fn added_by(&self) -> Option<OperationId> {
        self.stand_in.operation()
    }

    pub fn cfn_id(&self) -> Option<&PhysicalId> {
        self.cfn_id.as_ref()
    }

    pub fn private(&self) -> Option<&Raw> {
        self.private.0.as_ref()
    }

    pub fn exists(&self) -> bool {
        self.existence == Existence::Exists
    }

    pub fn was_never_created(&self) -> bool {
        self.existence == Existence::NotCreated
    }

    pub fn is_deleted(&self) -> bool {
        self.existence == Existence::Deleted
    }

    /// CloudFormation took it to be made in full, and the stack has moved on without deleting it.
    pub fn may_be_retained(&self) -> bool {
        let has_left = self.tracking == Tracking::LeftStack && !self.had_a_delete;
        let is_whole =
            self.added_by().is_none_or(|maker| !self.failures.was_answered_failed(&maker));
        self.is_perhaps_retained || (has_left && is_whole)
    }

    pub fn is_replacement(&self) -> bool {
        matches!(self.origin, Origin::Replacing(_))
    }

    /// It has only a stand-in, and no Create can be retried to name it.
    pub fn is_only_a_stand_in(&self) -> bool {
        self.id.is_none() && self.origin != Origin::Create
    }

    /// The record knows nothing of it but the ID in the present request.
    pub fn has_no_history(&self) -> bool {
        self.tracking == Tracking::InStack
            && self.origin == Origin::Unknown
            && self.issued_at.is_none()
    }

    pub fn last_work_succeeded(&self) -> bool {
        self.last_work.as_ref().is_some_and(|last| last.succeeded)
    }

    /// The properties of its last work, if that succeeded.
    pub fn last_success(&self) -> Option<&Digest> {
        self.last_work.as_ref().filter(|last| last.succeeded).map(|last| &last.work)
    }

    pub fn last_work_failed(&self) -> bool {
        self.last_work.as_ref().is_some_and(|last| !last.succeeded)
    }

    /// Rule 9: the last work on it was towards these properties, and succeeded.
    pub fn is_settled_at(&self, work: &Digest) -> bool {
        self.last_work.as_ref().is_some_and(|last| last.succeeded && last.work == *work)
    }

    /// Whether the last handler that was called for it failed, or worked towards other properties.
    pub fn was_moved_from(&self, work: &Digest) -> bool {
        self.last_work.is_some() && !self.is_settled_at(work)
    }

    /// A handler has made and named it, and its Create did not fail.
    pub fn was_made(&self) -> bool {
        self.exists() && !self.failures.include_a_create() && self.id.is_some()
    }

    pub(super) fn mark_deleted(&mut self) {
        self.existence = Existence::Deleted;
        self.forget_values();
    }

    pub fn has_values_beside(&self, private: Option<&Raw>) -> bool {
        self.private() != private || self.attributes != Attributes::default()
    }

    pub(super) fn forget_values(&mut self) {
        self.attributes = Attributes::default();
        self.private = Secret::default();
        self.private_before_failures = Secret::default();
        self.failures.clear();
        self.irreversible = Irreversible::default();
    }
}
