//! A test has one operation at a time, so it leaves `Throttle` out and needs no groups.

use std::time::Duration;

use longhaul_core::group::{Advance, Holder, Learned, Pace, Slots, Stated, Ticket};
use longhaul_core::{OperationId, Time};
use longhaul_engine::ports::{Fault, Groups};

use super::Memory;

fn no_groups<T>() -> Result<T, Fault> {
    Err(Fault("a test has no throttle groups".to_owned()))
}

impl Groups for Memory<'_> {
    async fn pace(&self, _: &str) -> Result<Pace, Fault> {
        no_groups()
    }

    async fn advance(&self, _: &str, _: Advance) -> Result<Option<Time>, Fault> {
        no_groups()
    }

    async fn return_turn(&self, _: &str, _: Duration) -> Result<(), Fault> {
        no_groups()
    }

    async fn state_rate(&self, _: &str, _: Stated) -> Result<(), Fault> {
        no_groups()
    }

    async fn learn_rate(&self, _: &str, _: Learned, _: Option<Learned>) -> Result<(), Fault> {
        no_groups()
    }

    async fn slots(&self, _: &str) -> Result<Slots, Fault> {
        no_groups()
    }

    async fn admit(&self, _: &str, _: &Holder, _: u64) -> Result<bool, Fault> {
        no_groups()
    }

    async fn release(&self, _: &str, _: &OperationId) -> Result<(), Fault> {
        no_groups()
    }

    async fn enqueue(&self, _: &Ticket) -> Result<(), Fault> {
        no_groups()
    }

    async fn dequeue(&self, _: &Ticket) -> Result<(), Fault> {
        no_groups()
    }

    async fn first_in_queue(&self, _: &str) -> Result<Option<Ticket>, Fault> {
        no_groups()
    }

    async fn queued_before(&self, _: &Ticket) -> Result<Vec<Ticket>, Fault> {
        no_groups()
    }
}
