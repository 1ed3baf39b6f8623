//! The events that Longhaul sends a handler, and the results that it accepts.
//!
//! `longhaul types rust` prints this file. It needs `serde`, with `derive`, and `serde_json`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Object = serde_json::Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RequestType {
    Create,
    Update,
    Delete,
}

/// What every handler gets. `P` is its properties, whose scalars are all strings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Event<P = Object> {
    pub request_type: RequestType,
    pub service_token: String,
    #[serde(rename = "ResponseURL")]
    pub response_url: String,
    pub stack_id: String,
    pub request_id: String,
    pub logical_resource_id: String,
    pub resource_type: String,
    pub resource_properties: P,
    /// Only on an Update.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_resource_properties: Option<P>,
    /// Absent in the first call of a Create.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub physical_resource_id: Option<String>,
    pub longhaul: Operation,
    /// For `IsComplete` and `OnCancel`: the rest of `OnEvent`'s result.
    #[serde(flatten)]
    pub passed_on: Object,
}

/// The `Longhaul` key of an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Operation {
    pub operation_id: String,
    /// The operation's ID as a UUID, for idempotency tokens.
    pub token: String,
    /// RFC 3339.
    pub deadline: String,
    /// 0 in the first call.
    pub poll: u32,
    pub is_rollback: bool,
    /// What this operation's last result set, or `{}`.
    pub state: Value,
    /// What any result for this resource last set, or `{}`.
    pub private: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Failure>,
    /// Only for `OnCancel`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    TimedOut,
    Cancelled,
    Superseded,
    GivenUp,
}

/// An operation that failed or was cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Failure {
    pub operation_id: String,
    pub request_type: RequestType,
    pub result: Object,
    pub state: Value,
    /// Only in the last failure: those before it, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Failure>,
}

/// What a handler returns, or a `Callback` function sends to its `ResponseURL`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct HandlerResult {
    /// From `IsComplete`. Only with `true` may it give `data`, `no_echo` or an ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_complete: Option<bool>,
    /// In a callback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// In a callback that fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub physical_resource_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_echo: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub longhaul: Option<Notes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Success,
    Failed,
}

/// The `Longhaul` key of a result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Notes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
    /// A duration, such as `30s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<String>,
}
