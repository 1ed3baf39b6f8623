//! A handler returns a physical ID (rules 5 and 7). The ID is judged first, and then recorded.

use super::physical::{Existence, Origin, Physical, PhysicalKey, Tracking};
use super::{Inventory, Scope};
use crate::base::ids::{Digest, OperationId, PhysicalId};
use crate::base::kind::Kind;
use crate::cloudformation::outcome::{Code, Reason};
use crate::control::leftover::Finding;

/// The operation that gives the ID.
#[derive(Clone, Copy)]
pub(crate) struct Namer<'a> {
    pub operation: &'a OperationId,
    pub kind: Kind,
    /// Its properties.
    pub declared: &'a Digest,
    /// CloudFormation was answered SUCCESS, which fixed whether an Update is a replacement.
    pub has_promised: bool,
    pub has_outcome: bool,
}

/// What an ID means.
#[derive(Clone, Copy)]
pub(crate) enum Naming {
    /// A Delete gave the ID that it came with.
    Unchanged,
    /// An Update gave the ID that it came with.
    InPlace,
    /// A Create named its resource. `older` is an entry that had the same real ID.
    Created { older: Option<PhysicalKey> },
    /// An Update named a new resource. `older` is an entry that had the same real ID.
    Replaced { older: Option<PhysicalKey> },
    /// An Update named another resource that CloudFormation knows.
    ReplacedByKnown(PhysicalKey),
}

/// An ID that fails its operation.
#[derive(thiserror::Error, Debug)]
pub(crate) enum WrongId {
    #[error(
        "A Delete cannot change the physical ID, but the handler returned {id} for {current}; \
         return the same ID, or none."
    )]
    ChangedByDelete { id: PhysicalId, current: PhysicalId },
    #[error(
        "The handler named the new physical ID {id} after CloudFormation had been told that the \
         resource is {told}. Neither is deleted. List the properties that cause a replacement in \
         Longhaul.ReplaceOn, or name the new ID before ServiceTimeout. If a helper such as \
         cfn-response or crhelper made the ID up, set Longhaul.KeepId."
    )]
    LateReplacement { id: PhysicalId, told: PhysicalId, finding: Option<Finding> },
    #[error(
        "CloudFormation was told that this Update replaces {original} with {promised}, but the \
         handler kept the old physical ID. Neither is deleted. Return a new ID when a \
         Longhaul.ReplaceOn property changes, or take that property off the list."
    )]
    NoReplacement { original: PhysicalId, promised: PhysicalId },
}

impl WrongId {
    pub fn as_reason(&self) -> Reason {
        let code = match self {
            Self::ChangedByDelete { .. } => Code::IdChangedOnDelete,
            Self::LateReplacement { .. } => Code::LateReplacement,
            Self::NoReplacement { .. } => Code::NoReplacement,
        };
        code.because(self.to_string())
    }

    /// A resource that no stack has heard of, so that no Delete will come for it.
    pub fn leftover(&self) -> Option<(Finding, &PhysicalId)> {
        match self {
            Self::LateReplacement { id, finding, .. } => Some(((*finding)?, id)),
            _ => None,
        }
    }
}

impl Naming {
    /// An entry whose resource is in use again, so that any Delete of it must stop.
    pub fn reused(self) -> Option<PhysicalKey> {
        match self {
            Self::Unchanged | Self::InPlace => None,
            Self::Created { older } | Self::Replaced { older } => older,
            Self::ReplacedByKnown(key) => Some(key),
        }
    }
}

impl Inventory {
    pub fn judge_id(&self, id: &PhysicalId, scope: Scope, by: Namer) -> Result<Naming, WrongId> {
        let target = &self[scope.target];
        let is_current = id == target.best_id();
        match by.kind {
            Kind::Create => Ok(Naming::Created {
                older: self.by_real_id(id).filter(|key| *key != scope.target),
            }),
            Kind::Update if is_current => Ok(Naming::InPlace),
            Kind::Update => self.judge_replacement(id, scope, by),
            Kind::Delete if is_current || target.id.is_none() || target.has_default_id => {
                Ok(Naming::Unchanged)
            }
            Kind::Delete => {
                Err(WrongId::ChangedByDelete { id: id.clone(), current: target.best_id().clone() })
            }
        }
    }

    fn judge_replacement(
        &self,
        id: &PhysicalId,
        scope: Scope,
        by: Namer,
    ) -> Result<Naming, WrongId> {
        let (own, latest) = (self.own_replacement(scope, by.operation), &self[scope.latest()]);
        // Nobody would hear of a cancelled Update's failure, so its replacement is cleaned up instead.
        if by.has_promised && !by.has_outcome && own.is_none() && latest.id() != Some(id) {
            // The retry of an unnamed Create may have named the very resource that the stack holds.
            let failures = &self[scope.target].failures;
            let finding = match failures.include_an_unnamed_create()
                || failures.include_a_create_perhaps_in_use()
            {
                true => Finding::PerhapsInUse,
                false => Finding::NamedTooLate,
            };
            return Err(WrongId::LateReplacement {
                id: id.clone(),
                told: latest.best_id().clone(),
                finding: self.by_real_id(id).is_none().then_some(finding),
            });
        }
        let older = self.by_real_id(id).filter(|key| Some(*key) != own);
        let was_answered = own.is_some_and(|key| self[key].cfn_id.is_some());
        Ok(match older {
            // A resource that CloudFormation knows keeps its ID, or a cleanup would delete it. If nobody
            // will hear of this Update, a Delete that is still to come must find the older entry.
            Some(key)
                if !was_answered
                    && (self[key].tracking != Tracking::LeftStack || by.has_outcome) =>
            {
                Naming::ReplacedByKnown(key)
            }
            older => Naming::Replaced { older },
        })
    }

    /// Returns the operation's scope from here on.
    pub fn record_id(
        &mut self,
        id: &PhysicalId,
        naming: Naming,
        mut scope: Scope,
        by: Namer,
    ) -> Scope {
        match naming {
            Naming::Unchanged => {}
            Naming::Created { older } => self.set_id(scope.target, id, older),
            Naming::InPlace => {
                self.return_private(scope, by);
                scope.replacement = self.withdraw_replacement(scope, by);
            }
            Naming::Replaced { older } => {
                if self.own_replacement(scope, by.operation).is_none() {
                    scope = self.add_replacement(scope, by);
                }
                self.set_id(scope.latest(), id, older);
                self.separate(scope.target, scope.latest());
            }
            Naming::ReplacedByKnown(key) => {
                self.withdraw_replacement(scope, by);
                scope.replacement = Some(key);
                self.separate(scope.target, key);
            }
        }
        scope
    }

    /// The replacement has only a stand-in until a handler names it.
    pub fn add_replacement(&mut self, scope: Scope, by: Namer) -> Scope {
        let replacement = Physical {
            issued_at: self[scope.target].issued_at,
            ..Physical::new(Origin::Replacing(scope.target), by.operation, by.declared)
        };
        Scope { replacement: Some(self.add(replacement)), ..scope }
    }

    /// Checks an Update that has succeeded against the replacement that CloudFormation was promised.
    pub fn settle_promise(&mut self, scope: &mut Scope) -> Result<(), WrongId> {
        let Some(key) = scope.replacement.take_if(|key| self[*key].id.is_none()) else {
            return Ok(());
        };
        let promised = self.choose_cfn_id(key);
        Err(WrongId::NoReplacement { original: self[scope.target].best_id().clone(), promised })
    }

    /// The replacement may be what the original's failed Updates made. So their `Private` goes to
    /// the replacement, and the original's Delete is no longer shown those failures.
    pub fn separate(&mut self, original: PhysicalKey, replacement: PhysicalKey) {
        let original = self.entry(original);
        original.failures.note_replacement();
        let inherited = original.private.0.clone();
        if let Some(own) = original.private_before_failures.0.take() {
            original.private.0 = Some(own);
        }
        let private = &mut self.entry(replacement).private.0;
        *private = private.take().or(inherited);
    }

    /// A second Create is not recorded as replacing the first, but it may have taken over its work.
    pub fn note_created_again(&mut self, key: PhysicalKey) {
        self.entry(key).failures.note_replacement();
    }

    /// Undoes [`Self::separate`]'s move of `Private`, as the Update is in place after all. If
    /// CloudFormation was already answered SUCCESS, `Private` stays on the replacement, because the
    /// original may be being deleted.
    fn return_private(&mut self, scope: Scope, by: Namer) {
        if !by.has_promised
            && let Some(key) = self.own_replacement(scope, by.operation)
            && let Some(inherited) = self.entry(key).private.0.take()
        {
            self.entry(scope.target).private.0 = Some(inherited);
        }
    }

    /// Returns a replacement that was promised. It stays in the scope, as the handler may still name it.
    fn withdraw_replacement(&mut self, scope: Scope, by: Namer) -> Option<PhysicalKey> {
        let own = self.own_replacement(scope, by.operation);
        if let Some(key) = own {
            let physical = self.entry(key);
            (physical.id, physical.existence) = (None, Existence::NotCreated);
        }
        own.filter(|_| by.has_promised)
    }

    /// One real ID has one entry. The older one counts as deleted, so its Delete calls no handler.
    fn set_id(&mut self, key: PhysicalKey, id: &PhysicalId, older: Option<PhysicalKey>) {
        // A Delete that made no call has left the resource in place.
        let last = self.newest(|physical| physical.id() == Some(id));
        let was_spared = last.is_some_and(|last| last != key && self[last].is_perhaps_retained);
        if let Some(older) = older {
            self.entry(older).mark_deleted();
        }
        let physical = self.entry(key);
        physical.is_reused |= older.is_some() || was_spared;
        physical.is_perhaps_retained |= was_spared;
        (physical.id, physical.existence) = (Some(id.clone()), Existence::Exists);
    }

    fn by_real_id(&self, id: &PhysicalId) -> Option<PhysicalKey> {
        self.newest(|physical| !physical.is_deleted() && physical.id() == Some(id))
    }
}
