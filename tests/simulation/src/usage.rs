//! What AWS would bill for.

use std::collections::BTreeMap;
use std::time::Duration;

use longhaul_core::Time;
use longhaul_engine::ports::Metric;

use crate::aws::Function;
use crate::faults::Effect;

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub requests: BTreeMap<Effect, u64>,
    /// DynamoDB's units, taking every record as one item: 4 KB a consistent read, 1 KB a write.
    pub read_units: u64,
    pub write_units: u64,
    /// Saves that put a record into the sweep's index, moved it there or took it out.
    pub index_updates: u64,
    pub largest_record: usize,
    pub invocations: BTreeMap<Function, u64>,
    pub function_time: BTreeMap<Function, Duration>,
    pub most_functions_at_once: usize,
    pub throttled_invocations: u64,
    pub executions: u64,
    pub transitions: u64,
    /// The most history events that one execution had.
    pub longest_history: u64,
    /// Time spent in Wait states and in sleeps that a function saw through.
    pub paused: Duration,
    pub(crate) metrics: Vec<(Time, Metric, u64)>,
}

impl Usage {
    pub fn count(&self, effect: Effect) -> u64 {
        self.requests.get(&effect).copied().unwrap_or(0)
    }

    pub fn table_requests(&self) -> u64 {
        use Effect::*;
        let records = [Load, Save, DueBy, Archive, ReadArchive];
        let others = [OpenMailbox, Deposit, Collect, ReadGroup, WriteGroup];
        let outlook = [ReadDurations, WriteDurations, Watch, ReadWatch];
        records.into_iter().chain(others).chain(outlook).map(|effect| self.count(effect)).sum()
    }

    pub fn metric(&self, metric: Metric) -> u64 {
        self.metrics.iter().filter(|(_, which, _)| *which == metric).map(|(.., value)| value).sum()
    }

    pub(crate) fn has_background_alarm_since(&self, time: Time) -> bool {
        let mut metrics = self.metrics.iter();
        metrics.any(|(at, metric, _)| *metric == Metric::BackgroundFailures && time <= *at)
    }

    pub(crate) fn read(&mut self, bytes: usize) {
        self.read_units += bytes.div_ceil(4096).max(1) as u64;
    }

    pub(crate) fn write(&mut self, bytes: usize) {
        self.write_units += bytes.div_ceil(1024).max(1) as u64;
    }
}
