//! The record of one logical resource: the unit of consistency, and the home of every decision.
//!
//! Each public method takes an input and `now`, and leaves the record ready to be saved.

mod answers;
mod calls;
mod clock;
mod delete;
mod ending;
mod format;
mod grouping;
mod left_behind;
mod memory;
mod naming;
mod operate;
mod outbox;
mod parting;
mod passive;
mod receive;
mod replies;
mod update;

use serde::{Deserialize, Serialize};

use self::calls::Lease;
pub use self::clock::Next;
pub use self::format::{FORMAT, Unreadable};
use self::memory::Memory;
use self::outbox::Outbox;
use crate::ids::{OperationId, ResourceKey};
use crate::operation::{Claim, Operation, Phase};
use crate::physical::Physicals;
use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    format: u32,
    key: ResourceKey,
    physicals: Physicals,
    operations: Vec<Operation>,
    /// The one call in flight (rule 10).
    call: Option<Lease>,
    outbox: Outbox,
    memory: Memory,
    /// The one execution that drives it, while there is anything to drive.
    execution: Option<String>,
    swept_at: Option<Time>,
}

impl Resource {
    pub fn new(key: ResourceKey) -> Self {
        Self {
            format: FORMAT,
            key,
            physicals: Physicals::default(),
            operations: Vec::new(),
            call: None,
            outbox: Outbox::default(),
            memory: Memory::default(),
            execution: None,
            swept_at: None,
        }
    }

    pub fn key(&self) -> &ResourceKey {
        &self.key
    }

    /// Nothing runs, and nothing is owed.
    pub fn is_idle(&self) -> bool {
        self.outbox.is_empty() && self.operations.iter().all(|op| op.phase == Phase::Concluded)
    }

    fn operation(&self, id: &OperationId) -> Option<&Operation> {
        self.operations.iter().find(|op| op.id == *id)
    }

    fn operations_where(&self, matches: impl Fn(&Operation) -> bool) -> Vec<OperationId> {
        self.operations.iter().filter(|op| matches(op)).map(|op| op.id.clone()).collect()
    }

    /// Lends out an operation beside the rest of the record, and drops it if that finishes it.
    fn with<T>(
        &mut self,
        id: &OperationId,
        change: impl FnOnce(&mut Self, &mut Operation) -> T,
    ) -> Option<T> {
        let position = self.operations.iter().position(|op| op.id == *id)?;
        let mut operation = self.operations.remove(position);
        let result = change(self, &mut operation);
        if operation.phase != Phase::Concluded || operation.claim != Claim::None {
            self.operations.insert(position.min(self.operations.len()), operation);
        }
        Some(result)
    }
}
