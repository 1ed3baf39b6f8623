//! Names that an earlier release exported.

use crate::outbox::{Attempt, Effect};
use crate::resource::Resource;
use crate::task::Task;
use crate::time::Time;

#[deprecated = "renamed to `Effect`"]
pub type Chore = Effect;

impl Resource {
    #[deprecated = "renamed to `take_effects`"]
    pub fn take_chores(&mut self, wanted: impl Fn(&Task) -> bool, now: Time) -> Vec<Effect> {
        self.take_effects(wanted, now)
    }

    #[deprecated = "renamed to `next_effect_at`"]
    pub fn next_chore_at(&self) -> Option<Time> {
        self.next_effect_at()
    }

    #[deprecated = "renamed to `finish_effect`"]
    pub fn finish_chore(&mut self, taken: &Effect, attempt: Attempt, now: Time) -> bool {
        self.finish_effect(taken, attempt, now)
    }

    #[deprecated = "renamed to `reserve_for`"]
    pub fn expect(&mut self, execution: &str) {
        self.reserve_for(execution);
    }
}
