use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Effect, Notice, Outbox};
use crate::stored;

impl From<Outbox> for stored::Outbox {
    fn from(Outbox { effects, deferred, added }: Outbox) -> Self {
        Self { chores: effects.into_iter().map(Into::into).collect(), deferred, added }
    }
}

impl From<stored::Outbox> for Outbox {
    fn from(stored::Outbox { chores, deferred, added }: stored::Outbox) -> Self {
        Self { effects: chores.into_iter().map(effect).collect(), deferred, added }
    }
}

impl From<Effect> for stored::Chore {
    fn from(effect: Effect) -> Self {
        let Effect {
            operation,
            task,
            number,
            due_at,
            attempts,
            until,
            carries,
            notice,
            details,
            finding,
        } = effect;
        Self {
            operation,
            task,
            number,
            due_at,
            attempts,
            until,
            tells: carries.map(Into::into),
            is_correction: notice == Notice::Correction,
            is_near_deadline: notice == Notice::NearDeadline,
            details,
            finding,
        }
    }
}

fn effect(chore: stored::Chore) -> Effect {
    let notice = match (chore.is_correction, chore.is_near_deadline) {
        (true, _) => Notice::Correction,
        (_, true) => Notice::NearDeadline,
        _ => Notice::Milestone,
    };
    let stored::Chore {
        operation,
        task,
        number,
        due_at,
        attempts,
        until,
        tells,
        details,
        finding,
        ..
    } = chore;
    Effect {
        operation,
        task,
        number,
        due_at,
        attempts,
        until,
        carries: tells.map(Into::into),
        notice,
        details,
        finding,
    }
}

impl Serialize for Effect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        stored::Chore::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Effect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        stored::Chore::deserialize(deserializer).map(effect)
    }
}
