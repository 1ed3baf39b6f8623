//! The life of an operation: what each input does in each state.
//!
//! [`Resource::step`] is the whole protocol. For example, CloudFormation cancels an Update by sending
//! its rollback. The Update is `Superseded`: it is answered FAILED and drains, while the rollback is
//! `Blocked`. If its last call names a replacement, [`Resource::drain`] starts a cleanup of that.

use super::Resource;
use crate::base::ids::PhysicalId;
use crate::base::kind::Kind;
use crate::base::time::Time;
use crate::cloudformation::address::AnswerUrl;
use crate::cloudformation::outcome::{Code, Outcome, Reason};
use crate::cloudformation::request::Request;
use crate::control::leftover::Finding;
use crate::control::view::Milestone;
use crate::handler::Reply;
use crate::lifecycle::driver::{Decision, Expressions, FirstMove, Interruption, Then};
use crate::lifecycle::operation::{Because, Operation, State};
use crate::lifecycle::operations::Position;
use crate::record::held_request::HeldRequest;
use crate::record::inventory::{Naming, PhysicalKey, Scope, WrongId};
use crate::record::lease::Lease;

/// What can happen to an operation.
pub(super) enum Input<'a> {
    /// Time has passed, or another operation has changed.
    Tick(Expressions),
    /// A retry or a relay comes for the outcome.
    Request(HeldRequest),
    /// A link brings the handle of the wait condition with this index.
    Link { request: &'a Request, index: u32, handle: &'a AnswerUrl },
    /// The call in flight is over.
    Reply(&'a Lease, &'a Reply),
    /// The call in flight has outlasted the time that the backend waits.
    Overrun(&'a Lease),
    /// A newer request has made it obsolete, for this reason.
    Superseded(&'a str),
    /// The backend cannot go on with it, for this reason.
    GiveUp(String),
    /// A person ends it with the CLI.
    Verdict(Outcome),
}

impl Resource {
    pub(super) fn step(&mut self, at: Position, input: Input, now: Time) {
        use State::{Blocked, Draining, Ended, Queued, Running};

        let (op, shared) = (&mut self.operations[at], &mut self.shared);
        if op.can_be_dropped() {
            return;
        }
        match (input, op.state()) {
            (Input::Tick(expressions), Blocked) => {
                if !self.operations.is_any_draining() {
                    self.start(at, expressions, now);
                }
                self.keep_time(at, now);
            }
            (Input::Tick(Expressions::Evaluated), Running { .. }) => {
                while let Some(decision) =
                    self.operations[at].step_with_no_call(&self.shared.inventory, now)
                {
                    self.follow(at, decision, false, now);
                }
                self.keep_time(at, now);
            }
            (Input::Tick(_), Queued { .. } | Running { .. }) => self.keep_time(at, now),
            (Input::Tick(_), Draining { .. }) => self.drain(at, now),

            (Input::Request(request), _) => op.hold(request, shared, now),
            (Input::Link { request, index, handle }, _) => {
                op.take_link(request, index, handle, shared, now);
                if op.can_be_dropped() {
                    self.clean_up_after(at, now);
                }
            }

            (Input::Reply(lease, reply), Queued { .. } | Running { .. } | Draining { .. }) => {
                let was_made = op.was_made(reply);
                let decision = op.take_reply(lease, reply, &shared.inventory, now);
                self.follow(at, decision, was_made, now);
            }
            (Input::Overrun(lease), Queued { .. } | Running { .. } | Draining { .. }) => {
                if let Some(reason) = op.overran(lease, &shared.inventory, now) {
                    let outcome = op.interrupt(Interruption::GivenUp, reason, self.call.as_ref());
                    self.end(at, outcome, now);
                }
            }

            (Input::Superseded(reason), Blocked | Queued { .. } | Running { .. }) => {
                let reason = Code::Superseded.because(reason);
                let outcome = op.interrupt(Interruption::Superseded, reason, self.call.as_ref());
                op.end_with(outcome, Because::ItIsSuperseded, shared, now);
                op.drop_collector();
                self.drain(at, now);
            }
            (Input::Superseded(_), Draining { .. }) => {
                op.send_outcome(Scope::of(op.scope().target()), shared, now);
                op.drop_collector();
                self.drain(at, now);
            }
            (Input::Superseded(_), Ended(_)) => {
                op.drop_collector();
                self.clean_up_after(at, now);
            }

            (Input::GiveUp(reason), Blocked | Queued { .. } | Running { .. }) => {
                self.give_up(at, Interruption::GivenUp, Code::BackendFailed.because(reason), now);
                // The backend may be unable to stop a job, so the answer does not wait for that.
                let op = &mut self.operations[at];
                op.send_outcome(op.scope(), &mut self.shared, now);
            }
            (Input::GiveUp(_), Draining { .. }) => {
                op.send_outcome(op.scope(), shared, now);
                self.drain(at, now);
            }

            (Input::Verdict(mut outcome), Blocked | Queued { .. } | Running { .. }) => {
                if let Outcome::Failed(mut reason) = outcome {
                    self.report_if_undeleted(at, &mut reason.message, now);
                    let op = &mut self.operations[at];
                    outcome = op.interrupt(Interruption::Cancelled, reason, self.call.as_ref());
                }
                self.operations[at].end_with(outcome, Because::OfAPerson, &mut self.shared, now);
                self.drain(at, now);
            }
            (Input::Verdict(_), Draining { .. }) => {
                op.stop_draining_by_hand();
                op.send_outcome(op.scope(), shared, now);
                self.drain(at, now);
            }

            // An operation in these states has no call in flight.
            (Input::Reply(..) | Input::Overrun(_), Blocked | Ended(_)) => {}
            (Input::Tick(_) | Input::GiveUp(_) | Input::Verdict(_), Ended(_)) => {}
        }
    }

    /// A new operation is `Blocked` until the next tick.
    pub(super) fn admit(&mut self, operation: Operation, now: Time) -> Position {
        operation.publish(Milestone::Started, &mut self.shared, now);
        self.operations.push(operation)
    }

    fn start(&mut self, at: Position, expressions: Expressions, now: Time) {
        let target = self.operations[at].scope().target();
        if self.operations[at].kind() == Kind::Delete {
            self.operations.protect_newer_resources(target, &mut self.shared.inventory);
        }
        let (op, inventory) = (&self.operations[at], &self.shared.inventory);
        match op.first_move(&self.shared, expressions) {
            FirstMove::Undecided => {}
            FirstMove::Skip(_)
            | FirstMove::SkipRollback
            | FirstMove::Reuse(_)
            | FirstMove::LeaveBehind(_)
            | FirstMove::Refresh(_)
            | FirstMove::ReadAgain(_)
                if self.operations.must_keep_a_role_alive(op, now) => {}
            FirstMove::LeaveBehind(why) => {
                let id = inventory[target].best_id().clone();
                self.shared.report_left_behind(why, op.id(), id, now);
                self.operations[at].note(now, "No call is made: see `longhaul leftovers`");
                self.end(at, Outcome::Succeeded, now);
            }
            FirstMove::Skip(why) => {
                self.operations[at].note(now, &format!("No handler is called: {why}"));
                self.operations[at].keep_attributes(&inventory[target].attributes);
                self.end(at, Outcome::Succeeded, now);
            }
            FirstMove::SkipRollback => {
                let (op, inventory) = (&mut self.operations[at], &mut self.shared.inventory);
                if !inventory[target].is_settled_at(&op.change().work) {
                    inventory.restore_state(target, &op.change().to);
                }
                op.note(now, "No handler is called: Rollback is skip");
                op.keep_attributes(&inventory[target].attributes);
                self.end(at, Outcome::Succeeded, now);
            }
            FirstMove::Reuse(finished) => {
                self.operations[at].reuse(&finished, inventory, now);
                let named = self.name(at, &finished.id, now).map_err(|wrong| wrong.as_reason());
                self.end(at, named.into(), now);
            }
            FirstMove::Refresh(refreshed) => {
                self.operations[at].note(now, "No call is made: the job's last run stands");
                self.operations[at].refresh(refreshed);
                self.end(at, Outcome::Succeeded, now);
            }
            FirstMove::ReadAgain(run) => {
                self.operations[at].note(now, "No run is started: the job's Data is read again");
                self.operations[at].keep_attributes(&inventory[target].attributes);
                self.operations[at].read_again(*run, now);
            }
            FirstMove::Refuse(reason) => {
                self.give_up(at, Interruption::GivenUp, Code::InvalidRequest.because(reason), now)
            }
            FirstMove::Adopt(id) => {
                self.operations[at].note(now, "No handler is called: the resource is adopted");
                let outcome = self.name(at, &id, now).map_err(|wrong| wrong.as_reason()).into();
                self.end(at, outcome, now);
            }
            FirstMove::Call if self.operations.must_wait_for_a_delete(op, inventory) => {}
            FirstMove::Call => self.operations[at].unblock(inventory, now),
        }
    }

    /// Rules 2 to 4: the deadline, and requests and handles that cannot be held any longer.
    fn keep_time(&mut self, at: Position, now: Time) {
        let has_sibling_delete = self.operations.has_sibling_delete(&self.operations[at]);
        let op = &mut self.operations[at];
        if op.is_active() && op.cut_off_at() <= now {
            let reason = Code::TimedOut.because(op.timed_out_reason());
            self.give_up(at, Interruption::TimedOut, reason, now);
        } else if let Err(too_large) = op.answer_overdue(has_sibling_delete, &mut self.shared, now)
        {
            let outcome = op.interrupt(Interruption::GivenUp, too_large, self.call.as_ref());
            self.end(at, outcome, now);
        } else {
            op.warn_of_deadline(&mut self.shared, now);
        }
    }

    /// Acts on what the driver has made of a reply.
    fn follow(&mut self, at: Position, decision: Decision, was_made: bool, now: Time) {
        let decision = match decision.id.as_ref().map(|id| self.name(at, id, now)) {
            Some(Err(wrong)) => {
                if let Some((why, id)) = wrong.leftover().filter(|_| !decision.is_id_doubtful) {
                    self.shared.report_left_behind(why, self.operations[at].id(), id.clone(), now);
                }
                decision.with_wrong_id(wrong.as_reason())
            }
            Some(Ok(())) | None => decision,
        };
        if let Some(why) = decision.leftover {
            let op = &self.operations[at];
            let id = self.shared.inventory[op.scope().target()].best_id().clone();
            self.shared.report_left_behind(why, op.id(), id, now);
        }
        if let Some((key, private)) = decision.also_changes {
            self.shared.inventory.set_private(key, private);
            self.shared.inventory.note_failed_work(key, &self.operations[at].change().work);
        }
        if decision.is_configured {
            self.operations[at].note_configured(&mut self.shared, now);
        }
        match decision.next {
            Then::CallAt(time) => self.operations[at].call_again(time, was_made, now),
            Then::GiveUp(reason) if self.operations[at].is_active() => {
                self.give_up(at, Interruption::GivenUp, reason, now)
            }
            Then::GiveUp(_) => self.operations[at].note_work_is_over(),
            Then::End(outcome) => {
                if outcome == Outcome::Succeeded {
                    self.operations[at].note_late_success(&mut self.shared, now);
                }
                self.answer(at, outcome, now);
                self.operations[at].note_work_is_over();
                self.drain(at, now);
            }
        }
    }

    /// Records an ID that a handler or a person gave.
    pub(super) fn name(&mut self, at: Position, id: &PhysicalId, now: Time) -> Result<(), WrongId> {
        let naming = self.operations[at].judge_id(id, &self.shared.inventory)?;
        // An Update that has ended puts nothing back in use.
        let keeps_the_entry = matches!(naming, Naming::ReplacedByKnown(_));
        let is_moot = keeps_the_entry && !self.operations[at].is_active();
        if let Some(reused) = naming.reused().filter(|_| !is_moot) {
            // A Delete that has yet to begin makes no call for an entry that is taken over.
            let may_call = |op: &Operation| keeps_the_entry || *op.state() != State::Blocked;
            for delete in self.operations.positions(|op| op.is_delete_of(reused) && may_call(op)) {
                let reason = "Stopped, because a handler has named this physical resource again.";
                self.step(delete, Input::Superseded(reason), now);
            }
        }
        self.operations[at].record_id(id, naming, &mut self.shared.inventory);
        Ok(())
    }

    fn give_up(&mut self, at: Position, why: Interruption, mut reason: Reason, now: Time) {
        if self.operations[at].next_try(now).is_none() {
            self.report_if_undeleted(at, &mut reason.message, now);
        }
        let outcome = self.operations[at].interrupt(why, reason, self.call.as_ref());
        self.end(at, outcome, now);
    }

    /// A stack that is cleaning up drops a resource whose Delete fails, and still ends well. So a
    /// Delete that no handler is known to have got is reported, in its reason and by the alarm.
    fn report_if_undeleted(&mut self, at: Position, reason: &mut String, now: Time) {
        let op = &self.operations[at];
        if let Some(id) =
            self.operations.undeleted_by(op, self.call.as_ref(), &self.shared.inventory)
        {
            let is_calling = self.call.as_ref().is_some_and(|call| call.operation == *op.id());
            let was_called = is_calling || op.has_reached_a_handler();
            let fate = if was_called { "may still exist" } else { "still exists" };
            *reason = format!("{}. {id} {fate}.", reason.trim_end_matches('.'));
            self.shared.report_left_behind(Finding::DeleteNotMade, op.id(), id, now);
        }
    }

    pub(super) fn end(&mut self, at: Position, outcome: Outcome, now: Time) {
        self.answer(at, outcome, now);
        self.drain(at, now);
    }

    /// Only the first outcome counts. A cleanup that fails is followed by its next try.
    fn answer(&mut self, at: Position, outcome: Outcome, now: Time) {
        let op = &mut self.operations[at];
        if !op.is_active() {
            return;
        }
        match op.next_try(now).filter(|_| outcome != Outcome::Succeeded) {
            None => op.end_with(outcome, Because::OfItsWork, &mut self.shared, now),
            Some(next_try) => {
                op.end_with(outcome, Because::ItIsTriedAgain, &mut self.shared, now);
                self.admit(next_try, now);
            }
        }
    }

    /// Rule 10: from `Draining` to `Ended`, once nothing of the operation is left running.
    fn drain(&mut self, at: Position, now: Time) {
        let op = &mut self.operations[at];
        let has_call_in_flight =
            self.call.as_ref().is_some_and(|lease| lease.operation == *op.id());
        let is_over = !has_call_in_flight && op.stop_work(&mut self.shared, now);
        if is_over || op.sends_outcome_by().is_some_and(|by| by <= now) {
            op.send_outcome(op.scope(), &mut self.shared, now);
        }
        if is_over {
            op.record_result(&mut self.shared, now);
            if op.can_be_dropped() {
                self.clean_up_after(at, now);
            }
        }
    }

    fn clean_up_after(&mut self, at: Position, now: Time) {
        let op = &self.operations[at];
        if let Some(replacement) = op.unsent_replacement(&self.shared.inventory) {
            self.clean_up(replacement, &op.clone(), now);
        }
    }

    /// The one Delete that Longhaul makes on its own (rule 7). CloudFormation never got the ID of
    /// this replacement, so it will never delete it.
    pub(super) fn clean_up(&mut self, replacement: PhysicalKey, update: &Operation, now: Time) {
        let cleanup = self.shared.inventory.take_for_cleanup(replacement);
        let inventory = &self.shared.inventory;
        // The retry of an unnamed Create may have named the very resource that the stack holds.
        if inventory[update.scope().target()].failures.include_a_create_perhaps_in_use() {
            let id = inventory[replacement].best_id().clone();
            self.shared.report_left_behind(Finding::PerhapsInUse, update.id(), id, now);
        } else if let Some(id) = cleanup.filter(|id| self.operations.find(id).is_none()) {
            self.admit(update.cleanup(id, replacement, now), now);
        } else if update.is_a_job() && inventory.has_cut_a_delete_short(replacement) {
            let id = inventory[replacement].best_id().clone();
            self.shared.report_left_behind(Finding::RolledBack, update.id(), id, now);
        }
    }
}
