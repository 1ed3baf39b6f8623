//! Every earlier operation has drained. Does this one need a handler (rules 6, 8 and 9)?

use super::state::Due;
use super::{Cause, Operation, State};
use crate::base::kind::Kind;
use crate::base::time::{Time, minutes};
use crate::cloudformation::answer::Attributes;
use crate::lifecycle::driver::{Expressions, FirstMove, Refreshed, Run};
use crate::record::inventory::{Inventory, Physical, Scope};
use crate::record::shared::Shared;

impl Operation {
    pub fn first_move(&self, shared: &Shared, expressions: Expressions) -> FirstMove {
        let target = &shared.inventory[self.scope.target()];
        if self.is_skipped_rollback(target) {
            return FirstMove::SkipRollback;
        }
        match (self.needs_no_call(shared), &self.plan.run, &self.plan.adopted) {
            (Some(why), ..) => FirstMove::Skip(why),
            (None, Err(reason), _) => FirstMove::Refuse(reason.clone()),
            (None, Ok(_), Some(id)) if self.kind == Kind::Create => FirstMove::Adopt(id.clone()),
            (None, Ok(run), _) => {
                match run.driver().first_move(&self.event(&shared.inventory), expressions) {
                    FirstMove::Call => self.instead_of_a_call(shared).unwrap_or(FirstMove::Call),
                    other => other,
                }
            }
        }
    }

    fn needs_no_call(&self, shared: &Shared) -> Option<&'static str> {
        let target = &shared.inventory[self.scope.target()];
        let update_changed_nothing =
            shared.history.last_update().is_some_and(|update| !update.may_have_changed_target)
                && !target.was_moved_from(&self.change.work);
        match (self.kind, self.cause) {
            (Kind::Delete, _) | (_, Cause::Rollback) if !target.exists() => Some("nothing exists"),
            (Kind::Delete, _)
                if target.id().is_some() && self.plan.adopted.as_ref() == target.id() =>
            {
                Some("Adopt names this resource")
            }
            (Kind::Delete, _) if target.failures.include_a_create_perhaps_in_use() => {
                Some("its Create never named it, and it may be the one that its retry made")
            }
            (Kind::Update, _) if self.rolls_back_a_renewal(shared) => {
                Some("a rollback is no deployment, and the Update ran only because of Always")
            }
            (Kind::Update, _) if self.is_outdated(target) => None,
            (Kind::Update, Cause::Rollback) if update_changed_nothing => {
                Some("the Update left this resource as it was")
            }
            (Kind::Update, _) if target.is_settled_at(&self.change.work) => Some("nothing changed"),
            _ => None,
        }
    }

    /// Whether it is the rollback of an Update that ran only because of `Always`.
    pub(super) fn rolls_back_a_renewal(&self, shared: &Shared) -> bool {
        let last = shared.history.last_update().zip(self.change.from.as_ref());
        self.cause == Cause::Rollback
            && last
                .is_some_and(|(last, from)| last.only_renewed && last.went(&self.change.to, from))
    }

    /// For an operation that calls no handler: it answers with the attributes that the resource has.
    pub fn keep_attributes(&mut self, attributes: &Attributes) {
        if self.kind != Kind::Delete {
            self.work.add_attributes(attributes);
        }
    }

    /// Whether its job's definition has changed in a way that needs no new run.
    fn is_outdated(&self, target: &Physical) -> bool {
        matches!(&self.plan.run, Ok(Run::Job(job)) if job.is_outdated(target, &self.change.work))
    }

    /// Whether `target` was there before its job, so that a Delete has nothing to do.
    pub fn leaves_alone(&self, target: &Physical) -> bool {
        matches!(&self.plan.run, Ok(Run::Job(job)) if job.leaves_alone(target))
    }

    /// Whether an Update of `target` has work that takes time.
    pub(super) fn has_work_on(&self, target: &Physical) -> bool {
        match (&self.plan.run, target.is_settled_at(&self.change.work)) {
            (Ok(Run::Job(job)), true) => job.waits_again(target, &self.change.work),
            (Ok(Run::Job(job)), false) => !job.skips(target, self.plan.replaces),
            (_, is_settled) => !is_settled,
        }
    }

    pub fn refresh(&mut self, refreshed: Refreshed) {
        self.work.refresh(refreshed);
    }

    /// From `Blocked` to `Running`. A read replaces nothing, and takes no place in a group.
    pub fn read_again(&mut self, run: Run, now: Time) {
        (self.plan.replaces, self.plan.throttle) = (false, None);
        self.state = State::Running { run, due: Due::at(now) };
    }

    /// From `Blocked` to `Queued`, or to `Running` if it is in no group.
    pub fn unblock(&mut self, inventory: &Inventory, now: Time) {
        if inventory[self.scope.target()].was_never_created() {
            self.become_create(now);
        }
        let due = Due::at(match self.cause {
            // What made the last try fail gets a moment to pass.
            Cause::Cleanup { earlier_tries: 1.., .. } => {
                now + (self.plan.timeout / 10).min(minutes(1))
            }
            _ => now,
        });
        match self.plan.throttle {
            Some(_) => self.state = State::Queued { place: None, due },
            None => self.run_from(due),
        }
    }

    pub(super) fn run_from(&mut self, due: Due) {
        if let Ok(run) = &self.plan.run {
            self.state = State::Running { run: run.clone(), due };
        }
    }

    /// After `--disable-rollback`, a failed Create may be retried as an Update.
    pub(super) fn become_create(&mut self, now: Time) {
        self.kind = Kind::Create;
        // While it was blocked, CloudFormation may have been promised a replacement. It makes that one.
        self.scope = Scope::of(self.scope.latest());
        if let Some(timeout) = self.plan.create_timeout.take() {
            // The deadline that `longhaul extend` has granted still holds.
            let timeout = match self.plan.extended_by.is_zero() {
                true => timeout,
                false => self.plan.timeout.max(timeout + self.plan.extended_by),
            };
            (self.plan.timeout, self.plan.full_timeout) = (timeout, None);
            self.fit_to_handle(now);
        }
    }
}
