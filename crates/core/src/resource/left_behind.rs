//! What may outlive its stack and is not Longhaul's to delete is reported to a person.

use super::Resource;
use crate::chore::Task;
use crate::ids::{OperationId, PhysicalId};
use crate::operation::{Operation, Outcome, Phase};
use crate::physical::{Existence, Origin, PhysicalKey, Standing};
use crate::request::{Kind, Request};
use crate::time::Time;

impl Resource {
    /// Fails an operation that the backend cannot go on with. A stack that is cleaning up drops a
    /// resource whose Delete fails, and still ends well, so one that no handler got is reported.
    pub(super) fn give_up(&mut self, op: &mut Operation, mut reason: String, now: Time) {
        if let Some(id) = self.undeleted_by(op).filter(|_| !op.is_tried_again_if_it_fails()) {
            reason = format!("{}. {id} still exists.", reason.trim_end_matches('.'));
            self.raise_alarm(&op.id, id, None, now);
        }
        self.end(op, Outcome::Failed(reason), now);
    }

    fn undeleted_by(&self, op: &Operation) -> Option<PhysicalId> {
        let physical = &self.physicals[op.target];
        // A first call is counted only when it returns.
        let in_flight = self.call.as_ref().filter(|lease| lease.purpose.is_first_call());
        let may_make_it = |other: &Operation| {
            other.subject() == op.target
                && (other.reached_a_handler()
                    || in_flight.is_some_and(|lease| lease.operation == other.id))
        };
        let may_exist =
            physical.existence == Existence::Exists || self.operations.iter().any(may_make_it);
        (op.kind == Kind::Delete && op.is_running() && !op.reached_a_handler() && may_exist)
            .then(|| physical.best_id().clone())
    }

    /// The stack has moved on, so a rolled-back replacement that is still here will get no Delete.
    pub(super) fn report_doubtful(&mut self, request: &Request, now: Time) {
        while let Some(key) =
            self.physicals.newest(|physical| physical.standing == Standing::Doubtful)
        {
            self.report_left_behind(key, request, now);
        }
    }

    /// It was either retained or forgotten, and Longhaul cannot tell which.
    pub(super) fn report_left_behind(&mut self, key: PhysicalKey, request: &Request, now: Time) {
        let physical = &mut self.physicals[key];
        physical.standing = Standing::Released;
        let is_reported_as_suspect = physical.id.is_none() && physical.unfinished.has_suspects();
        if physical.existence == Existence::Exists && !is_reported_as_suspect {
            let id = physical.best_id().clone();
            self.raise_alarm(&request.id, id, None, now);
        }
    }

    /// Reports the failed operations that no handler may be told of again, by their stand-ins.
    pub(super) fn report_suspects(&mut self, now: Time) {
        let is_worked_on =
            |key| self.operations.iter().any(|op| op.target == key && op.phase != Phase::Concluded);
        let suspected = self.physicals.all().filter(|(_, it)| it.unfinished.has_suspects());
        let at_rest = suspected.map(|(key, _)| key).filter(|key| !is_worked_on(*key));
        for key in at_rest.collect::<Vec<_>>() {
            let physical = &mut self.physicals[key];
            let may_get_a_call = !physical.had_a_delete && physical.standing != Standing::Released;
            for suspect in physical.unfinished.take_suspects_never_to_be_told(may_get_a_call) {
                let original = Some(self.original_id(key));
                self.raise_alarm(&suspect, PhysicalId::stand_in(&suspect), original, now);
            }
        }
    }

    /// A stand-in that was never named has only the ID of what it was to replace.
    fn original_id(&self, key: PhysicalKey) -> PhysicalId {
        let physical = &self.physicals[key];
        let replaced = match physical.origin {
            Origin::Replacing(original) if physical.id.is_none() => self.physicals.get(original),
            _ => None,
        };
        replaced.unwrap_or(physical).best_id().clone()
    }

    pub(super) fn raise_alarm(
        &mut self,
        operation: &OperationId,
        id: PhysicalId,
        original: Option<PhysicalId>,
        now: Time,
    ) {
        let task = Task::ReportLeftBehind { resource: self.key.clone(), id, original };
        self.outbox.add(operation, task, now, now);
    }
}
