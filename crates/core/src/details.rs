//! What is shown of an operation besides its [`OperationView`], which cannot grow without breaking
//! the programs that build one. The JSON of both is one object.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::ids::{OperationId, PhysicalId};
use crate::kind::Kind;
use crate::view::{OperationView, Status};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DetailedView {
    #[serde(flatten)]
    pub view: OperationView,
    #[serde(flatten)]
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
#[non_exhaustive]
pub struct Details {
    /// Of an Update that has named a new resource, and of the Delete that follows it.
    pub replacement: Option<Replacement>,
    pub job_run: Option<JobRun>,
    /// What `ElapsedSeconds` is likely to reach, once such work has run three times.
    pub expected_seconds: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Replacement {
    /// The Update's.
    pub operation_id: OperationId,
    pub old_physical_resource_id: PhysicalId,
    pub new_physical_resource_id: PhysicalId,
    pub old_status: OldStatus,
    /// All of this in words.
    pub summary: String,
}

/// What has become of a resource that was replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum OldStatus {
    /// Its Delete is still to come or to end, or it is retained.
    NotDeleted,
    Deleted,
    DeleteFailed,
    /// Its Delete called no handler, as under `Adopt` or for a job with no `Delete`.
    DeleteSkipped,
    /// The new resource was deleted instead, as after a rollback.
    Kept,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct JobRun {
    pub id: String,
    pub region: Option<String>,
    pub account: Option<String>,
    /// Empty unless its recipe knows them and a poll has shown them.
    pub logs: Vec<JobLog>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct JobLog {
    pub group: String,
    pub stream_prefix: String,
}

impl Replacement {
    pub(crate) fn new(
        update: OperationId,
        (old, new): (&PhysicalId, &PhysicalId),
        old_status: OldStatus,
    ) -> Self {
        Self {
            operation_id: update,
            old_physical_resource_id: old.clone(),
            new_physical_resource_id: new.clone(),
            old_status,
            summary: String::new(),
        }
    }

    /// The same, with its summary as it reads in this operation's view.
    pub(crate) fn worded_for(self, view: &OperationView) -> Self {
        let (old, new) = (&self.old_physical_resource_id, &self.new_physical_resource_id);
        let verb = match (view.request_type, view.status) {
            (Kind::Delete, _) if self.old_status == OldStatus::Kept => "was to replace",
            (Kind::Delete, _) | (_, Status::Succeeded) => "replaced",
            (_, Status::Failed) => "was to replace",
            _ => "is replacing",
        };
        let fate = match self.old_status {
            OldStatus::NotDeleted => "has not been deleted".to_owned(),
            OldStatus::Deleted => "has been deleted".to_owned(),
            OldStatus::DeleteFailed => "has not been deleted, as its Delete failed".to_owned(),
            OldStatus::DeleteSkipped => {
                "was left as it is: its Delete called no handler".to_owned()
            }
            OldStatus::Kept => format!("has not been deleted, but {new} has"),
        };
        Self { summary: format!("{verb} {old} by {new}; {old} {fate}"), ..self }
    }
}

impl DetailedView {
    /// For a Delete that has settled a replacement: the Update whose view is now out of date.
    pub fn outdated_update(&self) -> Option<&OperationId> {
        let replacement = self.details.replacement.as_ref()?;
        (self.request_type == Kind::Delete && replacement.old_status != OldStatus::NotDeleted)
            .then_some(&replacement.operation_id)
    }

    /// Takes what `other` knows of the old resource. Returns whether that is news.
    pub fn learn_from(&mut self, other: &Self) -> bool {
        let (Some(own), Some(known)) = (&mut self.details.replacement, &other.details.replacement)
        else {
            return false;
        };
        // Nothing that comes later undoes a deletion.
        let is_news = own.old_physical_resource_id == known.old_physical_resource_id
            && own.old_status != OldStatus::Deleted
            && ![OldStatus::NotDeleted, own.old_status].contains(&known.old_status);
        if is_news {
            let old_status = known.old_status;
            *own = Replacement { old_status, ..own.clone() }.worded_for(&self.view);
        }
        is_news
    }

    /// The same operation, once it has changed.
    pub fn changed_to(mut self, view: OperationView) -> Self {
        self.details.replacement = self.details.replacement.map(|it| it.worded_for(&view));
        Self { view, ..self }
    }

    /// Oldest first. Times are whole seconds, so within one the usual order of requests decides.
    pub fn order(&self) -> (String, u8) {
        let rank = match self.request_type {
            Kind::Create => 0,
            Kind::Update => 1 + u8::from(self.is_rollback),
            Kind::Delete => 3,
        };
        (self.started_at.clone(), rank)
    }
}

impl From<OperationView> for DetailedView {
    fn from(view: OperationView) -> Self {
        Self { view, details: Details::default() }
    }
}

impl Deref for DetailedView {
    type Target = OperationView;

    fn deref(&self) -> &OperationView {
        &self.view
    }
}
