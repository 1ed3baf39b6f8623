//! One thing that a record owes the world.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::ids::OperationId;
use crate::base::time::{Time, seconds};
use crate::control::leftover::{Finding, LeftoverChange};
use crate::pacing::schedule::backoff;
use crate::record::inventory::PhysicalKey;
use crate::record::task::Task;

const MIN_ATTEMPTS: u32 = 5;

/// A task in the outbox, with its retries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "crate::format::Chore", into = "crate::format::Chore")]
pub struct Effect {
    pub operation: OperationId,
    pub task: Task,
    pub(super) number: u32,
    pub(super) due_at: Time,
    pub(super) attempts: u32,
    /// When it is given up.
    pub(super) until: Time,
    /// The physical resource whose ID a response carries.
    pub(crate) carries: Option<PhysicalKey>,
    /// Why the task's physical resource goes on the list of leftovers, or off it.
    pub(crate) finding: Option<Finding>,
}

/// How an attempt at an effect went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    Done,
    TryAgain,
    Hopeless,
}

impl Attempt {
    /// Of a PUT to S3, which says 400 to a slow upload and 409 to a concurrent one.
    pub fn of_status(status: u16) -> Self {
        match status {
            200..=299 => Self::Done,
            400 | 408 | 409 | 429 | 500.. => Self::TryAgain,
            _ => Self::Hopeless,
        }
    }
}

impl Effect {
    pub fn is_first_attempt(&self) -> bool {
        self.attempts == 0
    }

    pub fn leftover_change(&self, now: Time) -> Option<LeftoverChange> {
        let (resource, ids) = match &self.task {
            Task::ReportLeftBehind { resource, id, original } => {
                (resource, (id, original.as_ref()))
            }
            Task::Announce { view, .. } | Task::Correct(view) if self.finding.is_some() => {
                (&view.resource, (view.physical_resource_id.as_ref()?, None))
            }
            _ => return None,
        };
        Some(LeftoverChange::new(self.finding, &self.operation, resource, ids, now))
    }

    pub(crate) fn is_response(&self) -> bool {
        matches!(self.task, Task::Respond { .. })
    }

    /// For a response that was taken while it could still count: whose ID it carries, and when.
    pub(crate) fn sent_id(&self) -> Option<(PhysicalKey, Time)> {
        self.carries.filter(|_| self.due_at < self.until).map(|key| (key, self.due_at))
    }

    /// Crashes can use up its time before it has really been tried. An answer is then of no use, and
    /// a turn that has passed must not be returned.
    pub(super) fn may_be_retried(&self, now: Time) -> bool {
        let expires = self.task.is_answer() || matches!(self.task, Task::ReturnTurn { .. });
        now < self.until || (!expires && self.attempts + 1 < MIN_ATTEMPTS)
    }

    pub(super) fn retry_pause(&self) -> Duration {
        let jitter = self.operation.jitter(self.attempts);
        backoff(self.attempts, Duration::from_millis(200), seconds(30), jitter)
    }
}
