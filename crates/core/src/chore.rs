//! Effects that a record owes the world. They are saved before they are carried out, so a crash
//! repeats them and never loses them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::address::AnswerUrl;
use crate::group::Ticket;
use crate::handler::MachineRun;
use crate::ids::{OperationId, PhysicalId, ResourceKey};
use crate::physical::PhysicalKey;
use crate::schedule::backoff;
use crate::secret::Secret;
use crate::time::{Time, seconds};
use crate::view::{Milestone, OperationView};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chore {
    pub operation: OperationId,
    pub task: Task,
    pub(crate) number: u32,
    pub(crate) due_at: Time,
    pub(crate) attempts: u32,
    /// After this it no longer counts.
    pub(crate) until: Time,
    /// The physical resource whose alias an answer tells.
    pub(crate) tells: Option<PhysicalKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Respond {
        url: AnswerUrl,
        body: Secret<String>,
    },
    Signal {
        url: AnswerUrl,
        body: Secret<String>,
    },
    /// The same signal once more, in case the first came before its wait condition existed.
    SignalAgain {
        url: AnswerUrl,
        body: Secret<String>,
    },
    StopMachine(MachineRun),
    ReportLeftBehind {
        resource: ResourceKey,
        id: PhysicalId,
        /// What the operation came for, if `id` stands for something else that it may have made.
        original: Option<PhysicalId>,
    },
    LeaveGroup(Ticket),
    AdmitWaiters {
        group: String,
    },
    ReturnTurn {
        group: String,
        step: Duration,
    },
    Announce {
        milestone: Milestone,
        view: Box<OperationView>,
    },
}

/// How an attempt at a chore went.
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

impl Task {
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Respond { .. } | Self::Signal { .. })
    }
}

impl Chore {
    /// How long others leave a chore to whoever took it.
    pub(crate) const HELD_FOR: Duration = seconds(8);

    pub fn is_first_attempt(&self) -> bool {
        self.attempts == 0
    }

    pub(crate) fn retry_pause(&self) -> Duration {
        let jitter = self.operation.jitter(self.attempts);
        backoff(self.attempts, Duration::from_millis(200), seconds(30), jitter)
    }
}
