//! The operations on a physical resource that failed or were cut short since one last succeeded.
//!
//! One that follows them may fail before its handler has dealt with them, or its call may be
//! recorded and never made. So a failure adds to the list, and only a success clears it.

use serde::{Deserialize, Serialize};

use crate::ids::OperationId;
use crate::operation::Operation;
use crate::raw::{Raw, RawObject};
use crate::request::Kind;
use crate::secret::Secret;

/// Together they keep `Earlier` within half of a state machine's input, so that failures cannot
/// pile up until no Delete can start.
const MAX_EARLIER: usize = 8;
const MAX_EARLIER_VALUE_BYTES: usize = 8 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unfinished {
    /// Oldest first.
    failures: Vec<Failure>,
    /// Updates that may have made a replacement without naming it. Only a handler can find that.
    suspects: Vec<OperationId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Failure {
    operation: OperationId,
    kind: Kind,
    result: Secret<Raw>,
    state: Secret<Raw>,
}

impl Unfinished {
    pub fn add(&mut self, op: &Operation) {
        // The first ones began the work; those after them are retries of its undoing.
        self.failures.truncate(MAX_EARLIER);
        if let Some(last) = self.failures.last_mut() {
            last.drop_large_values();
        }
        self.failures.push(Failure {
            operation: op.id.clone(),
            kind: op.kind,
            result: Secret::new(Raw::of(&op.work.result)),
            state: Secret::new(op.work.state.0.clone().unwrap_or_else(Raw::empty_object)),
        });
        if op.kind == Kind::Update && op.successor.is_none() && !op.work.raised_at_once {
            self.suspects.push(op.id.clone());
        }
    }

    /// `Longhaul.Previous` for the next operation.
    pub fn previous(&self) -> Option<RawObject> {
        let (last, earlier) = self.failures.split_last()?;
        let mut previous = last.as_told();
        if !earlier.is_empty() {
            let newest_first: Vec<_> = earlier.iter().rev().map(Failure::as_told).collect();
            previous.insert("Earlier", &newest_first);
        }
        Some(previous)
    }

    /// The suspects stay: a Delete that succeeds without a call has not looked for them.
    pub fn forget_failures(&mut self) {
        self.failures.clear();
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub fn take_suspects(&mut self) -> Vec<OperationId> {
        std::mem::take(&mut self.suspects)
    }

    /// A handler that was told of them has succeeded.
    pub fn clear_suspects(&mut self) {
        self.suspects.clear();
    }
}

impl Failure {
    fn as_told(&self) -> RawObject {
        RawObject::default()
            .with("OperationId", &self.operation)
            .with("RequestType", &self.kind)
            .with("Result", &self.result)
            .with("State", &self.state)
    }

    fn drop_large_values(&mut self) {
        for value in [&mut self.result.0, &mut self.state.0] {
            if value.text().len() > MAX_EARLIER_VALUE_BYTES {
                *value = Raw::empty_object();
            }
        }
    }
}
