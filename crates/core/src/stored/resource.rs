//! A whole record.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Resource;
use crate::lease::Lease;
use crate::operation::Operation;
use crate::shared::Shared;
use crate::stored;

/// The newest format that this release reads and writes.
pub const FORMAT: u32 = 2;

/// Quotes nothing from the record, unlike serde's own errors.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("the record has format {0}, from a newer release; deploy that release again")]
    Newer(u32),
    #[error("the record is damaged; restore its item from the table's point-in-time backup")]
    Damaged,
}

pub(super) fn read(json: &str) -> Result<Resource, Unreadable> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }

    serde_json::from_str(json).map_err(|_| match serde_json::from_str(json) {
        Ok(Header { format }) if format > FORMAT => Unreadable::Newer(format),
        _ => Unreadable::Damaged,
    })
}

fn needs_format_2(operation: &stored::Operation) -> bool {
    use stored::Driver::{Functions, Job};

    matches!(operation.plan.driver, Ok(Job { .. } | Functions { on_cancel: Some(_), .. }))
        || operation.chain.as_ref().is_some_and(|chain| chain.current < chain.length)
}

impl Serialize for Resource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Shared { key, inventory, history, hold, outbox, execution } = self.shared.clone();
        let call = self.call.clone().and_then(|lease| {
            let caller = &self.operations[self.operations.find(lease.operation())?];
            Some(lease.into_stored(caller.stored_purposes()))
        });
        let operations: Vec<_> = self.operations.iter().cloned().map(Into::into).collect();
        let hold = Option::<stored::Hold>::from(hold);
        let holds_a_relay = hold.as_ref().is_some_and(|hold| !hold.waiters.is_empty());
        let record = stored::Record {
            format: if holds_a_relay || operations.iter().any(needs_format_2) { 2 } else { 1 },
            key,
            physicals: inventory.into(),
            operations,
            call,
            outbox: outbox.into(),
            memory: history.into(),
            execution: execution.name().map(str::to_owned),
            swept_at: self.swept_at,
            hold,
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Resource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = stored::Record::deserialize(deserializer)?;
        if !(1..=FORMAT).contains(&record.format) {
            return Err(D::Error::custom("it has another format"));
        }
        let operations = record.operations.into_iter().map(Operation::try_from);
        let resource = Self {
            operations: operations.collect::<Result<_, _>>().map_err(D::Error::custom)?,
            call: record.call.map(Lease::from),
            shared: Shared {
                key: record.key,
                inventory: record.physicals.into(),
                history: record.memory.into(),
                hold: record.hold.map(Into::into).unwrap_or_default(),
                outbox: record.outbox.into(),
                execution: record.execution.into(),
            },
            swept_at: record.swept_at,
        };
        resource.check_invariants().map_err(D::Error::custom)?;
        Ok(resource)
    }
}
