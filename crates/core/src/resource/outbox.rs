//! The chores that a record owes, and their retries (rule 14).

use serde::{Deserialize, Serialize};

use super::Resource;
use crate::chore::{Attempt, Chore, Task};
use crate::ids::OperationId;
use crate::physical::{Origin, Standing};
use crate::time::{Time, minutes};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Outbox {
    chores: Vec<Chore>,
    /// Left to the sweep, so that no execution waits for them.
    deferred: Vec<(Time, OperationId, Task)>,
    added: u32,
}

impl Outbox {
    pub fn add(
        &mut self,
        operation: &OperationId,
        task: Task,
        until: Time,
        now: Time,
    ) -> &mut Chore {
        self.added = self.added.wrapping_add(1);
        self.chores.push(Chore {
            operation: operation.clone(),
            task,
            number: self.added,
            due_at: now,
            attempts: 0,
            until,
            tells: None,
        });
        let last = self.chores.len() - 1;
        &mut self.chores[last]
    }

    pub fn defer(&mut self, operation: &OperationId, task: Task, until: Time) {
        self.deferred.push((until, operation.clone(), task));
    }

    pub fn next_deferred(&self) -> Option<Time> {
        self.deferred.iter().map(|(at, ..)| *at).min()
    }

    pub fn add_deferred(&mut self, now: Time) {
        // A repeat is of no use until a while after the signal itself, which a crash may hold up.
        for (at, operation, _) in &mut self.deferred {
            let is_its_signal = |chore: &Chore| {
                chore.operation == *operation && matches!(chore.task, Task::Signal { .. })
            };
            if self.chores.iter().any(is_its_signal) {
                *at = now + minutes(1);
            }
        }
        let due: Vec<_> = self.deferred.extract_if(.., |(at, ..)| *at <= now).collect();
        for (_, operation, task) in due {
            self.add(&operation, task, now + minutes(60), now);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.chores.is_empty()
    }

    pub fn owes(&self, task: &Task) -> bool {
        self.chores.iter().any(|chore| chore.task == *task)
    }

    pub fn next_due(&self) -> Option<Time> {
        self.chores.iter().filter(|chore| self.is_free(chore)).map(|chore| chore.due_at).min()
    }

    pub fn next_response_due(&self) -> Option<Time> {
        let is_response = |chore: &&Chore| matches!(chore.task, Task::Respond { .. });
        self.chores.iter().filter(is_response).map(|chore| chore.due_at).min()
    }

    /// A signal follows its operation's response (rule 2).
    fn is_free(&self, chore: &Chore) -> bool {
        let is_its_response = |other: &Chore| {
            other.operation == chore.operation && matches!(other.task, Task::Respond { .. })
        };
        !matches!(chore.task, Task::Signal { .. } | Task::SignalAgain { .. })
            || !self.chores.iter().any(is_its_response)
    }
}

impl Resource {
    /// The chores that are due and `wanted`. Others leave them to the caller for a while.
    pub fn take_chores(&mut self, wanted: impl Fn(&Task) -> bool, now: Time) -> Vec<Chore> {
        let mut taken = Vec::new();
        for position in 0..self.outbox.chores.len() {
            let chore = &self.outbox.chores[position];
            if chore.due_at <= now && wanted(&chore.task) && self.outbox.is_free(chore) {
                taken.push(Chore { due_at: now, ..chore.clone() });
                self.outbox.chores[position].due_at = now + Chore::HELD_FOR;
            }
        }
        // An answer can arrive without that ever being recorded. The stack may then retain the
        // replacement that it names, so from the first attempt Longhaul does not delete it.
        for chore in &taken {
            let told = chore.tells.and_then(|key| self.physicals.get(key));
            if told.is_some_and(|told| matches!(told.origin, Origin::Replacing(_))) {
                self.mark_told(chore);
            }
        }
        taken
    }

    fn mark_told(&mut self, taken: &Chore) {
        if taken.due_at < taken.until
            && let Some(key) = taken.tells
            && self.physicals.get(key).is_some_and(|told| told.standing == Standing::Unheard)
        {
            self.physicals[key].standing = Standing::Told(taken.due_at);
        }
    }

    pub fn next_chore_at(&self) -> Option<Time> {
        self.outbox.next_due()
    }

    /// Returns whether the chore has been given up.
    pub fn finish_chore(&mut self, taken: &Chore, attempt: Attempt, now: Time) -> bool {
        let chores = &mut self.outbox.chores;
        let Some(position) = chores.iter().position(|chore| chore.number == taken.number) else {
            return false;
        };
        if attempt == Attempt::TryAgain && now < taken.until {
            let chore = &mut chores[position];
            chore.attempts += 1;
            chore.due_at = now + chore.retry_pause();
            return false;
        }
        chores.remove(position);
        if matches!(taken.task, Task::Signal { .. }) {
            let repeats = self.outbox.deferred.iter_mut();
            for (at, ..) in repeats.filter(|(_, operation, _)| *operation == taken.operation) {
                *at = now + minutes(1);
            }
        }
        if attempt == Attempt::Done && matches!(taken.task, Task::Respond { .. }) {
            self.memory.last_answer_at = now;
            self.mark_told(taken);
        }
        self.advance(now);
        attempt != Attempt::Done
    }
}
