//! What an operator may ask of the backend, and what it replies. The CLI sends a [`Command`] to the
//! `signal` function, so it needs no access to records and never sees a secret.

use serde::{Deserialize, Serialize};

use crate::details::DetailedView;
use crate::group::GroupView;
use crate::ids::OperationId;
use crate::json::Object;
use crate::leftover::Leftover;
use crate::search::{Filter, IdPrefix};
use crate::secret::Secret;
use crate::time::Time;
use crate::view::OperationView;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "Command", rename_all_fields = "PascalCase")]
pub enum Command {
    /// Running operations, newest first; with `ended`, those of the last 30 days too. `stack` is a
    /// name or an ID.
    List {
        stack: Option<String>,
        ended: bool,
        limit: usize,
    },
    Show {
        operation_id: OperationId,
    },
    /// Fails the operation and stops its polling or state machine.
    Cancel {
        operation_id: OperationId,
    },
    /// Polls now.
    Wake {
        operation_id: OperationId,
    },
    /// Ends the operation as its handler would have.
    Signal {
        operation_id: OperationId,
        verdict: Verdict,
    },
}

/// A [`Command::Signal`] that is refused unless the resource will have these attributes.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Guarded {
    #[serde(flatten)]
    command: Command,
    required_attributes: Vec<String>,
}

/// The commands that came after the first release. [`Command`] cannot grow without breaking the
/// programs that match on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "Command", rename_all_fields = "PascalCase")]
#[non_exhaustive]
pub enum NewerCommand {
    /// Moves the deadline to this later time.
    Extend { operation_id: OperationId, deadline: Time },
    /// [`Command::List`] from the table's indexes, so that it reads little more than it returns.
    Search { filter: Filter, limit: usize },
    /// The operations whose IDs start so.
    Match { prefix: IdPrefix },
    /// The latest operation of this resource in each of these stacks that has one.
    Latest { stacks: Vec<String>, logical_id: String },
    /// One throttle group, or all.
    Groups { name: Option<String> },
    /// Newest first. `stack` is a name or an ID.
    Leftovers { stack: Option<String> },
    /// Takes a leftover off the list. `name` is its own ID or its physical ID.
    Dismiss { name: String },
}

impl Command {
    pub fn requiring(self, attributes: impl IntoIterator<Item = String>) -> Guarded {
        Guarded { command: self, required_attributes: attributes.into_iter().collect() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Verdict {
    Succeeded { physical_resource_id: Option<String>, data: Secret<Object>, no_echo: bool },
    Failed { reason: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommandReply {
    Operations(Vec<OperationView>),
    /// As it stands after the command.
    Operation(Box<OperationView>),
    /// Nothing was changed. The text gives the cause and the fix.
    Refused(String),
}

/// What the backend sends. Its JSON is also a [`CommandReply`]'s wherever that has the variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
#[non_exhaustive]
pub enum NewerReply {
    Operations(Vec<DetailedView>),
    Operation(Box<DetailedView>),
    Refused(String),
    /// `caveat` says why some may be missing.
    Found {
        operations: Vec<DetailedView>,
        caveat: Option<String>,
    },
    Groups {
        groups: Vec<GroupView>,
        caveat: Option<String>,
    },
    Leftovers {
        leftovers: Vec<Leftover>,
        caveat: Option<String>,
    },
}

/// The start of every release's refusal of a command that came after it.
pub const UNKNOWN_COMMAND: &str = "the backend does not know this command";
