//! What people and other systems are shown of an operation. It holds no URL, property, `Data`,
//! `State` or `Private`. Its JSON is a public format: events and the CLI both print it.

use serde::{Deserialize, Serialize};

use crate::ids::{OperationId, PhysicalId, ResourceKey};
use crate::kind::Kind;

/// Times are RFC 3339.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct OperationView {
    pub operation_id: OperationId,
    #[serde(flatten)]
    pub resource: ResourceKey,
    pub stack_name: String,
    pub resource_type: String,
    pub request_type: Kind,
    pub is_rollback: bool,
    pub status: Status,
    /// Why it failed.
    pub reason: Option<String>,
    /// The real ID, once it is known.
    pub physical_resource_id: Option<PhysicalId>,
    pub handlers: Vec<HandlerView>,
    pub started_at: String,
    /// When the first call returned.
    pub configured_at: Option<String>,
    pub ended_at: Option<String>,
    pub deadline: String,
    pub next_call_at: Option<String>,
    pub elapsed_seconds: u64,
    pub polls: u32,
    pub progress: Option<String>,
    pub group: Option<String>,
    /// Counts from 1.
    pub place_in_queue: Option<u64>,
    /// The last error that was tried again.
    pub last_error: Option<String>,
    /// Its failure cannot fail the stack, so an alarm must tell of it.
    pub in_background: bool,
    /// The name of the backend's execution that drives it.
    pub execution: Option<String>,
    pub timeline: Vec<TimelineEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    /// For an earlier operation's call to end.
    Waiting,
    /// For a slot in its group.
    Queued,
    /// Its first call has not returned.
    Starting,
    Running,
    Succeeded,
    Failed,
}

impl OperationView {
    /// Oldest first. Times are whole seconds, and a rollback may begin in its Update's.
    pub fn start_order(&self) -> (String, bool) {
        (self.started_at.clone(), self.is_rollback)
    }
}

impl Status {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct HandlerView {
    /// `OnEvent`, `IsComplete`, `StateMachine` or `Callback`.
    pub setting: String,
    /// A function's name or ARN, or the ARN of a state machine's execution.
    pub target: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct TimelineEntry {
    pub at: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Milestone {
    Started,
    Configured,
    Succeeded,
    Failed,
}

/// The `detail-type` of the event that comes once, at four fifths of an operation's timeout.
pub const NEAR_DEADLINE: &str = "Operation Near Deadline";

impl Milestone {
    /// The `detail-type` of its EventBridge event.
    pub fn detail_type(self) -> &'static str {
        match self {
            Self::Started => "Operation Started",
            Self::Configured => "Operation Configured",
            Self::Succeeded => "Operation Succeeded",
            Self::Failed => "Operation Failed",
        }
    }
}
