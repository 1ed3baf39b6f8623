//! What an operator may ask of the backend, and what it replies. The CLI sends a [`Command`] to the
//! `signal` function, so it needs no access to records and never sees a secret.

use serde::{Deserialize, Serialize};

use crate::ids::OperationId;
use crate::json::Object;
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
