//! The effects that a record owes, and their retries (rule 14). An effect is saved before it is
//! carried out, so a crash repeats it and never loses it.

mod effect;
mod stored;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::effect::{Attempt, Effect};
use crate::base::ids::OperationId;
use crate::base::time::{Time, minutes, seconds};
use crate::control::leftover::Finding;
use crate::control::view::{Milestone, OperationView};
use crate::record::task::Task;

/// How long other functions leave an effect to the one that took it.
const TAKEN_FOR: Duration = seconds(8);
const ANNOUNCE_WITHIN: Duration = minutes(10);
const REPEAT_SIGNAL_AFTER: Duration = minutes(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outbox {
    #[serde(rename = "chores")]
    effects: Vec<Effect>,
    /// Repeats of signals. The sweep sends them, so that no execution waits for them.
    deferred: Vec<(Time, OperationId, Task)>,
    added: u32,
}

impl Outbox {
    /// The task is tried again until `until`, or a few times if crashes have used up that time.
    pub fn add(
        &mut self,
        operation: &OperationId,
        task: Task,
        until: Time,
        now: Time,
    ) -> &mut Effect {
        self.added = self.added.wrapping_add(1);
        self.effects.push(Effect {
            operation: operation.clone(),
            task,
            number: self.added,
            due_at: now,
            attempts: 0,
            until,
            carries: None,
            finding: None,
        });
        self.effects.last_mut().expect("it has just been added")
    }

    pub fn announce(
        &mut self,
        milestone: Milestone,
        view: OperationView,
        now: Time,
    ) -> &mut Effect {
        let operation = view.operation_id.clone();
        let task = Task::Announce { milestone, view: Box::new(view) };
        self.add(&operation, task, now + ANNOUNCE_WITHIN, now)
    }

    pub fn correct(&mut self, view: OperationView, now: Time) -> &mut Effect {
        let operation = view.operation_id.clone();
        self.add(&operation, Task::Correct(Box::new(view)), now + ANNOUNCE_WITHIN, now)
    }

    pub fn defer_repeat(&mut self, operation: &OperationId, task: Task, now: Time) {
        self.deferred.push((now + REPEAT_SIGNAL_AFTER, operation.clone(), task));
    }

    pub fn add_due_repeats(&mut self, now: Time) {
        // A crash may hold up the signal itself, and a repeat is of use only a while after that.
        let signals = self.effects.iter().filter(|it| matches!(it.task, Task::Signal { .. }));
        for operation in signals.map(|signal| signal.operation.clone()).collect::<Vec<_>>() {
            self.postpone_repeat(&operation, now);
        }
        let due: Vec<_> = self.deferred.extract_if(.., |(at, ..)| *at <= now).collect();
        for (_, operation, task) in due {
            self.add(&operation, task, now + minutes(60), now);
        }
    }

    fn postpone_repeat(&mut self, operation: &OperationId, now: Time) {
        for (at, ..) in self.deferred.iter_mut().filter(|(_, of, _)| of == operation) {
            *at = now + REPEAT_SIGNAL_AFTER;
        }
    }

    /// The effects that are due and `wanted`.
    pub fn take(&mut self, wanted: impl Fn(&Task) -> bool, now: Time) -> Vec<Effect> {
        let mut taken = Vec::new();
        for position in 0..self.effects.len() {
            let effect = &self.effects[position];
            if effect.due_at <= now && wanted(&effect.task) && self.may_send(effect) {
                taken.push(Effect { due_at: now, ..effect.clone() });
                self.effects[position].due_at = now + TAKEN_FOR;
            }
        }
        taken
    }

    /// `false` if the effect is to be tried again, or another function has finished it.
    pub fn finish(&mut self, taken: &Effect, attempt: Attempt, now: Time) -> bool {
        let position = self.effects.iter().position(|effect| effect.number == taken.number);
        let Some(position) = position else { return false };
        if attempt == Attempt::TryAgain && taken.may_be_retried(now) {
            let effect = &mut self.effects[position];
            effect.attempts += 1;
            effect.due_at = now + effect.retry_pause();
            return false;
        }
        self.effects.remove(position);
        if matches!(taken.task, Task::Signal { .. }) {
            self.postpone_repeat(&taken.operation, now);
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.effects.is_empty()
    }

    pub fn contains(&self, task: &Task) -> bool {
        self.effects.iter().any(|effect| effect.task == *task)
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.effects.iter().map(|effect| &effect.task)
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.effects.iter().filter_map(|effect| effect.finding)
    }

    pub fn next_due(&self) -> Option<Time> {
        self.effects.iter().filter(|it| self.may_send(it)).map(|effect| effect.due_at).min()
    }

    pub fn next_response_due(&self) -> Option<Time> {
        self.effects.iter().filter(|it| it.is_response()).map(|effect| effect.due_at).min()
    }

    /// When the next response or signal is due.
    pub fn next_answer_due(&self) -> Option<Time> {
        let answers = self.effects.iter().filter(|it| it.task.is_answer() && self.may_send(it));
        answers.map(|effect| effect.due_at).min()
    }

    pub fn next_repeat_due(&self) -> Option<Time> {
        self.deferred.iter().map(|(at, ..)| *at).min()
    }

    /// A signal follows its operation's response (rule 2).
    fn may_send(&self, effect: &Effect) -> bool {
        let is_its_response =
            |other: &Effect| other.operation == effect.operation && other.is_response();
        !matches!(effect.task, Task::Signal { .. } | Task::SignalAgain { .. })
            || !self.effects.iter().any(is_its_response)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_that_has_passed_is_not_returned_again() {
        let (mut outbox, now) = (Outbox::default(), Time::default());
        let task = Task::ReturnTurn { group: "api".to_owned(), step: seconds(1) };
        let effect = outbox.add(&OperationId::derive(&[]), task, now, now).clone();

        outbox.finish(&effect, Attempt::TryAgain, now);

        assert!(outbox.is_empty());
    }
}
