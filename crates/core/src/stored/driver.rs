//! Format 1 spreads a run over its operation's `plan`, `phase` and `work`.

use super::callback::{self, WithoutCallback};
use super::work::Retries;
use super::{Callback, Functions, Run, StateMachine, Work, functions, state_machine};
use crate::context::CallbackAddress;
use crate::settings::Driver;
use crate::stored::{self, IfEmpty, Phase, Purpose};

impl Run {
    /// The plan's `driver` and `callback`.
    pub fn into_stored_plan(self) -> (Driver, Option<CallbackAddress>) {
        match self {
            Self::Functions(Functions { on_event, is_complete, .. }) => {
                (Driver::Functions { on_event, is_complete }, None)
            }
            Self::StateMachine(StateMachine { arn, .. }) => (Driver::StateMachine { arn }, None),
            Self::Callback(Callback { function, address, .. }) => {
                (Driver::Callback { function }, Some(address))
            }
        }
    }

    /// The names of its first call and of its poll.
    pub fn stored_purposes(&self) -> [Purpose; 2] {
        match self {
            Self::Functions(_) => [Purpose::OnEvent, Purpose::IsComplete],
            Self::StateMachine(_) => [Purpose::StartMachine, Purpose::DescribeMachine],
            Self::Callback(_) => [Purpose::CallbackFunction, Purpose::ReadMailbox],
        }
    }

    /// Returns the phase, and writes what else the run's step holds into `work`.
    pub fn store_step(self, work: &mut stored::Work) -> Phase {
        match self {
            Self::Functions(Functions { step, .. }) => match step {
                functions::Step::OnEvent => Phase::Starting,
                functions::Step::IsComplete { polls_without_key } => {
                    work.polls_without_key = polls_without_key;
                    Phase::Polling
                }
            },
            Self::StateMachine(StateMachine { step, .. }) => match step {
                state_machine::Step::Start => Phase::Starting,
                state_machine::Step::Describe => Phase::Polling,
                state_machine::Step::Stopping { until } => Phase::Stopping { until },
            },
            Self::Callback(Callback { step, .. }) => match step {
                callback::Step::Invoke => Phase::Starting,
                callback::Step::ReadMailbox { without_callback, rejected_at } => {
                    work.rejected_at = rejected_at;
                    let if_empty = match without_callback {
                        WithoutCallback::KeepWaiting => IfEmpty::Wait,
                        WithoutCallback::InvokeAgain => IfEmpty::CallAgain,
                        WithoutCallback::Fail(reason) => IfEmpty::Fail(reason),
                    };
                    Phase::AwaitingCallback { if_empty }
                }
            },
        }
    }

    /// Moves a run that has made no call to its stored step. `None` if it has no such step.
    pub fn at_stored_step(mut self, phase: Phase, work: &stored::Work) -> Option<Self> {
        match (&mut self, phase) {
            (_, Phase::Starting) => {}
            (Self::Functions(run), Phase::Polling) => {
                run.step =
                    functions::Step::IsComplete { polls_without_key: work.polls_without_key };
            }
            (Self::StateMachine(run), Phase::Polling) => run.step = state_machine::Step::Describe,
            (Self::StateMachine(run), Phase::Stopping { until }) => {
                run.step = state_machine::Step::Stopping { until };
            }
            (Self::Callback(run), Phase::AwaitingCallback { if_empty }) => {
                let without_callback = match if_empty {
                    IfEmpty::Wait => WithoutCallback::KeepWaiting,
                    IfEmpty::CallAgain => WithoutCallback::InvokeAgain,
                    IfEmpty::Fail(reason) => WithoutCallback::Fail(reason),
                };
                run.step =
                    callback::Step::ReadMailbox { without_callback, rejected_at: work.rejected_at };
            }
            _ => return None,
        }
        Some(self)
    }
}

/// The fields that belong to the operation's state and group are left for it to fill.
impl From<Work> for stored::Work {
    fn from(work: Work) -> Self {
        let Retries { errors, crashes, refusals, denied_since, last_error } = work.retries;
        Self {
            first_calls: work.first_calls,
            raised_at_once: work.made_nothing,
            began_at: work.began_at,
            configured_at: work.configured_at,
            result: work.result,
            attributes: work.attributes.into(),
            state: work.state,
            private: work.private,
            progress: work.progress,
            polls: work.polls,
            trouble: stored::Trouble { errors, crashes, refusals, denied_since, last: last_error },
            ended_at: None,
            ended_by_hand: false,
            made_last_poll: false,
            joined_queue: false,
            booking: None,
            polls_without_key: 0,
            rejected_at: None,
        }
    }
}

impl From<stored::Work> for Work {
    fn from(work: stored::Work) -> Self {
        let stored::Trouble { errors, crashes, refusals, denied_since, last } = work.trouble;
        Self {
            first_calls: work.first_calls,
            made_nothing: work.raised_at_once,
            began_at: work.began_at,
            configured_at: work.configured_at,
            result: work.result,
            attributes: work.attributes.into(),
            state: work.state,
            private: work.private,
            progress: work.progress,
            polls: work.polls,
            retries: Retries { errors, crashes, refusals, denied_since, last_error: last },
        }
    }
}
