//! What a request means. CloudFormation says only Create, Update or Delete: not whether it is a
//! duplicate, a retry, a rollback or too late, nor which resource an invented ID stands for.
//!
//! Classifying also records what the request shows, such as the ID that CloudFormation holds. It
//! changes no operation.

mod rollback;

use crate::base::ids::PhysicalId;
use crate::base::kind::Kind;
use crate::base::time::Time;
use crate::cloudformation::address::AnswerUrl;
use crate::cloudformation::outcome::{Code, Outcome};
use crate::cloudformation::request::{Action, Change, Properties, Request};
use crate::cloudformation::stack::StackStatus;
use crate::control::leftover::Finding;
use crate::lifecycle::driver::was_there;
use crate::lifecycle::operation::Operation;
use crate::lifecycle::operations::{Operations, Position};
use crate::record::inventory::PhysicalKey;
use crate::record::responder::Collector;
use crate::record::shared::Shared;
use crate::settings::{Link, Passive};

pub(crate) enum Intent<'a> {
    /// The same event has come before (rule 11).
    Duplicate,
    /// CloudFormation has since sent a newer request (rule 10).
    Late,
    /// A retry or a relay, which waits for this operation or collects its outcome (rule 3).
    Attach {
        to: Position,
        relay: Option<u32>,
    },
    Create,
    Update {
        old: &'a Properties,
        target: PhysicalKey,
    },
    /// It came for `named`. If that is a replacement, `target` may be the original.
    Rollback {
        update: &'a Properties,
        named: PhysicalKey,
        target: PhysicalKey,
    },
    Delete {
        target: PhysicalKey,
    },
    /// A relay's Delete comes after this one has failed.
    DeleteAgain {
        failed: Position,
        relay: u32,
    },
    /// A link brings the handle of this operation's next wait condition (rule 2).
    Link {
        to: Position,
        index: u32,
        handle: &'a AnswerUrl,
    },
    /// A link with nothing to bring, or nobody to bring it to. It gets this answer.
    IdleLink(Outcome),
    /// A cleanup deletes this relay of `Rollback: hold`.
    Hold {
        index: u32,
    },
    /// For a resource that the transform added, which is answered from the record.
    Passive(&'a Passive),
}

pub(crate) fn classify<'a>(
    request: &'a Request,
    stack: StackStatus,
    operations: &Operations,
    shared: &mut Shared,
    now: Time,
) -> Intent<'a> {
    let is_its_own = |op: &Operation| *op.id() == request.id || op.responder().holds(&request.id);
    if shared.history.response_to(&request.id).is_some()
        || shared.hold.holds(&request.id)
        || operations.iter().any(is_its_own)
    {
        return Intent::Duplicate;
    }
    shared.history.note_arrival(now);
    let stack = request.status_of(stack, now);
    let mut classifier = Classifier { request, stack, operations, shared, now };
    match (&request.settings().passive, &request.action) {
        (Some(passive), _) => classifier.passive(passive),
        (None, Action::Create) => classifier.create(),
        (None, Action::Update { id, old }) => classifier.update(id, old),
        (None, Action::Delete { id }) => classifier.delete(id),
    }
}

struct Classifier<'a, 'r> {
    request: &'a Request,
    stack: StackStatus,
    operations: &'r Operations,
    shared: &'r mut Shared,
    now: Time,
}

impl<'a> Classifier<'a, '_> {
    fn create(&mut self) -> Intent<'a> {
        let Shared { inventory, history, .. } = &mut *self.shared;
        let was_deleted = inventory.by_cfn_id(&PhysicalId::stand_in(&self.request.id)).is_some();
        if history.is_late(self.request, self.now) || was_deleted {
            return Intent::Late;
        }
        history.note_signature(self.request);

        let change = Change::of(self.request);
        let Some(to) = self.retry_of(|op| is_create_still_running(op) && *op.change() == change)
        else {
            return Intent::Create;
        };
        self.shared.inventory.note_create_retried(self.operations[to].scope().target());
        Intent::Attach { to, relay: None }
    }

    fn update(&mut self, id: &PhysicalId, old: &'a Properties) -> Intent<'a> {
        let known = self.shared.inventory.by_cfn_id(id);
        if self.shared.history.is_late(self.request, self.now)
            || known.is_some_and(|key| self.follows_its_delete(key))
        {
            return Intent::Late;
        }
        self.shared.history.note_signature(self.request);
        let named = known.unwrap_or_else(|| self.shared.inventory.add_unknown(id, &old.declared));
        let is_rollback =
            rollback::recognise(self.request, old, named, self.stack, self.shared, self.now);
        self.shared.inventory.note_update_request(named, id, self.request);

        let change = Change::of(self.request);
        let retried = self.retry_of(|op| {
            // After --disable-rollback, a Create that was still running may be retried as an Update.
            let is_retried_create = is_create_still_running(op) && op.change().to == change.to;
            (*op.change() == change || is_retried_create) && op.scope().includes(named)
        });
        match retried {
            Some(to) => Intent::Attach { to, relay: None },
            None if is_rollback => {
                let (request, stack) = (self.request, self.stack);
                let original =
                    rollback::original_to_restore(request, old, named, stack, self.shared);
                Intent::Rollback { update: old, named, target: original.unwrap_or(named) }
            }
            None => Intent::Update { old, target: named },
        }
    }

    fn delete(&mut self, id: &PhysicalId) -> Intent<'a> {
        let target = self.deleted_resource(id);
        let (physical, issued_at) =
            (&self.shared.inventory[target], self.request.url().issued_at());
        let is_late =
            issued_at.is_some() && issued_at < physical.issued_at && !physical.is_deleted();
        self.shared.inventory.note_delete_request(target, id, self.request);
        self.shared.inventory.note_what_is_deleted(target, self.request, self.stack);
        self.shared.history.note_signature(self.request);
        match self.retry_of(|op| op.is_delete_of(target)) {
            Some(to) => Intent::Attach { to, relay: None },
            None if is_late => Intent::Late,
            None => Intent::Delete { target },
        }
    }

    fn passive(&self, passive: &'a Passive) -> Intent<'a> {
        let handed_to_relays = self.operations.positions(|op| {
            matches!(op.responder().collector(), Some(Collector::Relay | Collector::RelayRetry))
        });
        match (passive, self.request.kind(), handed_to_relays.last()) {
            (Passive::Link(link), ..) => self.link(link),
            (&Passive::Hold { index, .. }, Kind::Delete, _) => Intent::Hold { index },
            (&Passive::Relay { index, .. }, Kind::Delete, Some(&delete)) => {
                match self.operations[delete].keeps_outcome_for(Collector::Relay, self.now) {
                    true => Intent::Attach { to: delete, relay: Some(index) },
                    false => Intent::DeleteAgain { failed: delete, relay: index },
                }
            }
            _ => Intent::Passive(passive),
        }
    }

    fn link(&self, link: &Link) -> Intent<'a> {
        if self.request.kind() != Kind::Create {
            return Intent::IdleLink(Outcome::Succeeded);
        }
        let is_chained = |at: &Position| self.operations[*at].responder().chain().is_some();
        let chained = self.operations.find(&link.operation).filter(is_chained);
        let fault = match (chained, &self.request.handle) {
            // A retry after `--disable-rollback` may come days after the handle was made.
            (_, Some(handle)) if handle.has_expired(self.now) => {
                "This link's WaitHandle has expired".to_owned()
            }
            (Some(to), Some(handle)) => return Intent::Link { to, index: link.index, handle },
            (None, _) => {
                format!("Operation {} of {} is not waited for any more", link.operation, link.of)
            }
            (_, None) => "This link's WaitHandle is not a wait handle's URL".to_owned(),
        };
        let reason = format!("{fault}; change Longhaul.Trigger, and deploy again.");
        Intent::IdleLink(Outcome::failed(Code::InvalidRequest, reason))
    }

    /// The newest operation that is doing the same work, or has an outcome that nobody has heard.
    fn retry_of(&self, is_same: impl Fn(&Operation) -> bool) -> Option<Position> {
        let is_open =
            |op: &Operation| op.is_active() || op.keeps_outcome_for(Collector::Retry, self.now);
        self.operations.positions(|op| is_open(op) && is_same(op)).pop()
    }

    fn follows_its_delete(&self, key: PhysicalKey) -> bool {
        let physical = &self.shared.inventory[key];
        let is_being_deleted = self.operations.active().any(|op| op.is_delete_of(key));
        physical.is_deleted()
            || (is_being_deleted && self.request.url().issued_at() <= physical.issued_at)
    }

    /// Rule 5: the resource that a Delete means.
    fn deleted_resource(&mut self, id: &PhysicalId) -> PhysicalKey {
        let (request, shared) = (self.request, &mut *self.shared);
        if let Some(key) = shared.inventory.by_cfn_id(id) {
            return key;
        }
        match shared.inventory.cancelled_create(request, id, self.stack) {
            Ok(Some(key)) => return key,
            Ok(None) => {}
            Err(id) if was_there(&shared.inventory, &id) => {}
            Err(id) => {
                shared.report_left_behind(Finding::PerhapsRetained, &request.id, id, self.now)
            }
        }
        let declared = &request.properties.declared;
        if !shared.key.could_have_invented(id) {
            return shared.inventory.add_unknown(id, declared);
        }
        shared.history.note_missing(None, declared, request, self.now);
        shared.inventory.add_invented(id, declared)
    }
}

/// A Create that CloudFormation was told is "still running".
fn is_create_still_running(op: &Operation) -> bool {
    op.kind() == Kind::Create && op.responder().collector() == Some(Collector::Retry)
}
