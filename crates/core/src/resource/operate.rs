//! What people, and the safety net, may do to a record from outside its lifecycle.

use super::Resource;
use crate::answer::{Attributes, attribute};
use crate::control::Verdict;
use crate::group::Ticket;
use crate::ids::{OperationId, PhysicalId};
use crate::operation::{Context, Operation, Outcome, Phase};
use crate::request::{Kind, Request};
use crate::settings::REVISION_ATTRIBUTE;
use crate::time::Time;
use crate::view::OperationView;

impl Resource {
    /// Each operation, with its ticket while it is in a queue.
    pub fn views(&self, now: Time) -> impl Iterator<Item = (OperationView, Option<Ticket>)> {
        self.operations.iter().map(move |op| {
            let is_queued = op.is_running() && matches!(op.phase, Phase::Queued { .. });
            (self.view_of(op, now), op.ticket(&self.key).filter(|_| is_queued))
        })
    }

    pub(super) fn view_of(&self, op: &Operation, now: Time) -> OperationView {
        let id =
            [op.subject(), op.target].into_iter().find_map(|key| self.physicals[key].id.as_ref());
        op.view(&self.key, id, self.execution.as_deref(), now)
    }

    /// Fails every running operation, because the backend cannot go on with them (rule 13).
    /// Returns whether there were any.
    pub fn halt(&mut self, reason: &str, now: Time) -> bool {
        let running = self.operations_where(Operation::is_running);
        for id in &running {
            self.with(id, |this, op| this.give_up(op, reason.to_owned(), now));
        }
        self.advance(now);
        !running.is_empty()
    }

    /// Records a request that the backend could not take in time, and fails it unless it needs no
    /// handler. One that was taken after all is left to run.
    pub fn receive_failed(
        &mut self,
        request: &Request,
        context: &Context,
        reason: &str,
        now: Time,
    ) {
        let is_new = self.operation(&request.id).is_none();
        self.receive(request, context, now);
        if is_new {
            self.with(&request.id, |this, op| this.give_up(op, reason.to_owned(), now));
            self.advance(now);
        }
    }

    /// Polls now. The error says why it cannot.
    pub fn wake(&mut self, id: &OperationId, now: Time) -> Result<OperationView, String> {
        self.by_hand(id, now, |_, op| {
            // A booked turn is kept, or waking would jump the group's queue.
            if op.work.booking.is_none() {
                op.next_at = op.next_at.min(now);
            }
            Ok(())
        })
    }

    /// Ends an operation by hand, or stops waiting for the callback of one that has ended.
    pub fn decide(
        &mut self,
        id: &OperationId,
        verdict: &Verdict,
        now: Time,
    ) -> Result<OperationView, String> {
        self.by_hand(id, now, |this, op| {
            let outcome = match verdict {
                Verdict::Failed { reason } => Outcome::Failed(reason.clone()),
                Verdict::Succeeded { physical_resource_id, data, no_echo } => {
                    if op.is_running() && op.phase == Phase::Behind {
                        return Err(
                            "it is waiting for an earlier operation; end that one first".to_owned()
                        );
                    }
                    this.name_by_hand(op, physical_resource_id.as_deref(), now)?;
                    op.work.attributes.merge(&Attributes::new(&data.0, *no_echo));
                    Outcome::Succeeded
                }
            };
            op.work.ended_by_hand = true;
            op.note(now, "Ended by hand");
            match outcome {
                Outcome::Failed(reason) => this.give_up(op, reason, now),
                Outcome::Succeeded => this.end(op, outcome, now),
            }
            Ok(())
        })
    }

    /// Checks that the resource would have these attributes after this verdict. The error names
    /// those that it would lack.
    pub fn require_attributes(
        &self,
        id: &OperationId,
        verdict: &Verdict,
        names: &[String],
    ) -> Result<(), String> {
        let op = self.operation(id).filter(|op| op.is_running() && op.kind != Kind::Delete);
        let (Some(op), Verdict::Succeeded { data, .. }) = (op, verdict) else { return Ok(()) };
        let mut all = op.work.attributes.data.0.parse();
        all.extend(data.0.clone());
        // CloudFormation reads only top-level keys. A Ready resource follows dotted paths too.
        let has = |name: &str| match op.plan.expanded.ready {
            true => name == REVISION_ATTRIBUTE || attribute(&all, name).is_some(),
            false => all.contains_key(name),
        };
        let missing: Vec<_> = names.iter().map(String::as_str).filter(|name| !has(name)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(format!(
            "the template reads {}, and the stack would roll back for want of a value; give each in \
             --data, or pass --force",
            missing.join(", ")
        ))
    }

    fn name_by_hand(
        &mut self,
        op: &mut Operation,
        id: Option<&str>,
        now: Time,
    ) -> Result<(), String> {
        let is_unnamed = self.physicals[op.subject()].id.is_none() && op.kind != Kind::Delete;
        match id.map(PhysicalId::new) {
            Some(Some(id)) => self.name(op, &id, now),
            Some(None) => Err("a physical ID is 1 to 1024 bytes long".to_owned()),
            None if is_unnamed => {
                Err("no handler has named its physical ID yet; give one".to_owned())
            }
            None => Ok(()),
        }
    }

    fn by_hand(
        &mut self,
        id: &OperationId,
        now: Time,
        change: impl FnOnce(&mut Self, &mut Operation) -> Result<(), String>,
    ) -> Result<OperationView, String> {
        let changed = self.with(id, |this, op| match op.phase {
            Phase::Concluded => None,
            _ => Some(change(this, op).map(|()| this.view_of(op, now))),
        });
        let view = changed.flatten().unwrap_or_else(|| Err("it has already ended".to_owned()))?;
        self.advance(now);
        Ok(view)
    }
}
