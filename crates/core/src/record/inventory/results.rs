//! What an operation leaves behind once nothing of it is running (rules 6 and 7).

use super::failures::{Failure, Made};
use super::physical::{Existence, LastWork, Origin, Physical, PhysicalKey, Tracking};
use super::{Inventory, Scope};
use crate::base::ids::{Digest, OperationId, PhysicalId};
use crate::base::kind::Kind;
use crate::base::raw::{Raw, RawObject};
use crate::base::secret::Secret;
use crate::cloudformation::answer::Attributes;

/// What the handlers of an operation did.
pub(crate) struct WorkReport<'a> {
    pub operation: &'a OperationId,
    pub kind: Kind,
    pub scope: Scope,
    /// The properties that they worked towards.
    pub work: &'a Digest,
    pub succeeded: bool,
    /// CloudFormation was answered SUCCESS.
    pub has_promised: bool,
    /// The first call ran once and raised, so it made nothing (rule 6).
    pub made_nothing: bool,
    /// An Update may have made a replacement that only a later handler can find.
    pub may_replace_unseen: bool,
    /// The ID of a Create that names none.
    pub default_id: PhysicalId,
    pub result: &'a Secret<RawObject>,
    pub attributes: &'a Attributes,
    pub state: Option<&'a Raw>,
    pub private: Option<&'a Raw>,
}

impl Inventory {
    pub fn note_delete_ended(&mut self, key: PhysicalKey, succeeded: bool) {
        let physical = self.entry(key);
        physical.had_a_delete = true;
        if succeeded {
            physical.mark_deleted();
        }
    }

    /// A handler has succeeded after it was shown the earlier failures.
    pub fn dismiss_failures(&mut self, scope: Scope, kind: Kind) {
        self.entry(scope.target).failures.dismiss(kind, scope.replacement.is_some());
        if let Some(replacement) = scope.replacement {
            self.entry(replacement).failures.clear();
        }
    }

    /// An Update has succeeded in place on a resource that its Create never named. What a failed retry
    /// named as new may be that very resource, so it gets no Delete. Returns the IDs of those.
    pub fn spare_lookalikes(&mut self, key: PhysicalKey) -> Vec<PhysicalId> {
        if !self[key].failures.include_a_create_perhaps_in_use() {
            return Vec::new();
        }
        let lookalikes = self.all().filter(|(_, it)| {
            it.origin == Origin::Replacing(key) && it.exists() && !it.had_a_delete
        });
        let named = lookalikes.filter_map(|(key, it)| Some((key, it.id.clone()?)));
        let (keys, ids): (Vec<_>, Vec<_>) = named.unzip();
        keys.into_iter().for_each(|key| self.entry(key).mark_deleted());
        ids
    }

    pub fn record_work(&mut self, report: &WorkReport) {
        let physical = self.entry(report.scope.latest());
        if physical.was_never_created() && !report.made_nothing {
            physical.existence = Existence::Exists;
        }
        if !physical.exists() {
            return;
        }
        if report.kind == Kind::Create && physical.id.is_none() {
            physical.id = Some(report.default_id.clone());
            physical.has_default_id = true;
        }
        physical.last_work =
            Some(LastWork { work: report.work.clone(), succeeded: report.succeeded });
        physical.record_private(report);
        if report.succeeded {
            physical.attributes = report.attributes.clone();
        } else {
            physical.record_failure(report);
        }
    }

    pub fn set_private(&mut self, key: PhysicalKey, private: Raw) {
        self.entry(key).private.0 = Some(private);
    }

    /// `key` counts as having had this work, though no handler was called for it.
    pub fn note_settled(&mut self, key: PhysicalKey, work: &Digest) {
        self.entry(key).last_work = Some(LastWork { work: work.clone(), succeeded: true });
    }

    /// A failed Update named a replacement, but may as well have worked on `key`.
    pub fn note_failed_work(&mut self, key: PhysicalKey, work: &Digest) {
        self.entry(key).last_work = Some(LastWork { work: work.clone(), succeeded: false });
    }

    /// The possible leaks that no handler will be shown again, of the resources that are at rest.
    /// Each is a failed operation, with the ID of the resource that it came for.
    pub fn take_leftovers(
        &mut self,
        is_at_rest: impl Fn(PhysicalKey) -> bool,
    ) -> Vec<(OperationId, PhysicalId)> {
        let leaky = self.all().filter(|(_, it)| !it.failures.possible_leaks.is_empty());
        let keys: Vec<_> = leaky.map(|(key, _)| key).filter(|key| is_at_rest(*key)).collect();
        let mut leftovers = Vec::new();
        for key in keys {
            let original = self.original_id(key);
            let physical = self.entry(key);
            let may_get_a_call = !physical.had_a_delete && physical.tracking != Tracking::LeftStack;
            let operations = physical.failures.take_final_leaks(may_get_a_call).into_iter();
            leftovers.extend(operations.map(|operation| (operation, original.clone())));
        }
        leftovers
    }

    /// A replacement that was never named has only the ID of what it was to replace.
    fn original_id(&self, key: PhysicalKey) -> PhysicalId {
        let physical = &self[key];
        let replaced = match physical.origin {
            Origin::Replacing(original) if physical.id.is_none() => self.get(original),
            _ => None,
        };
        replaced.unwrap_or(physical).best_id().clone()
    }
}

impl Physical {
    fn record_private(&mut self, report: &WorkReport) {
        let is_in_place = report.scope.replacement.is_none();
        if report.succeeded {
            self.private_before_failures.0 = None;
        } else if (report.kind == Kind::Update && is_in_place && report.may_replace_unseen)
            && report.private.is_some()
        {
            let before = self.private.0.clone().unwrap_or_else(Raw::empty_object);
            self.private_before_failures.0.get_or_insert(before);
        }
        // An unnamed replacement keeps no inherited value, which would point its Delete at the original.
        let kept = self.private.0.take().filter(|_| is_in_place || self.id.is_some());
        self.private.0 = report.private.cloned().or(kept);
    }

    fn record_failure(&mut self, report: &WorkReport) {
        let is_unnamed = match report.kind {
            Kind::Create => {
                let returned = report.result.0.string("PhysicalResourceId");
                self.id() == Some(&report.default_id)
                    && returned.as_deref() != Some(report.default_id.as_str())
            }
            Kind::Update => {
                report.may_replace_unseen
                    && (report.scope.replacement.is_none() || self.id.is_none())
            }
            Kind::Delete => false,
        };
        let failure = Failure {
            operation: report.operation.clone(),
            kind: report.kind,
            result: report.result.clone(),
            state: Secret::new(report.state.cloned().unwrap_or_else(Raw::empty_object)),
            made: if is_unnamed { Made::Unnamed } else { Made::Known },
            was_promised: report.has_promised,
        };
        self.failures
            .add(failure, report.kind == Kind::Update && is_unnamed && !report.made_nothing);
    }
}
