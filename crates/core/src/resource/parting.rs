//! What a failed operation left may live on in a newer physical resource. It must not be deleted
//! with the older one.

use super::Resource;
use crate::operation::{Cause, Operation, Phase};
use crate::physical::{Existence, Physical, PhysicalKey};
use crate::request::Kind;

impl Resource {
    /// `original` has a replacement, which may be what its failed Updates made and spoke of.
    pub(super) fn part(&mut self, original: PhysicalKey, replacement: PhysicalKey) {
        let original = &mut self.physicals[original];
        original.unfinished.note_replacement();
        let inherited = original.private.0.clone();
        if let Some(own) = original.private_before_failures.0.take() {
            original.private.0 = Some(own);
        }
        let private = &mut self.physicals[replacement].private.0;
        *private = private.take().or(inherited);
    }

    /// The replacement that was named is the original after all. If it was promised, the
    /// original's cleanup may be under way, and the handler may yet name another.
    pub(super) fn rejoin(&mut self, op: &Operation) {
        if !op.promised
            && let Some(key) = self.own_successor(op)
            && let Some(inherited) = self.physicals[key].private.0.take()
        {
            self.physicals[op.target].private.0 = Some(inherited);
        }
    }

    /// A cleanup does not wait for what follows `key` to be named, and a second Create is not
    /// recorded as replacing the first.
    pub(super) fn part_before_deleting(&mut self, key: PhysicalKey) {
        let mut updates = self.operations.iter().filter(|op| op.target == key && op.is_running());
        if let Some(replacement) = updates.find_map(|op| op.successor) {
            self.part(key, replacement);
        }
        if self.physicals[key].unfinished.lists_a_create() && self.was_created_again(key) {
            self.physicals[key].unfinished.note_replacement();
        }
    }

    /// Such work waits until that Delete has ended.
    pub(super) fn may_make_what_is_being_deleted(&self, op: &Operation) -> bool {
        self.operations.iter().filter(|other| other.is_running()).any(|other| {
            let deletes_unnamed = other.kind == Kind::Delete
                && self.physicals[other.target].unfinished.lists_an_unnamed_create();
            (op.cause == Cause::Request && other.cause == Cause::Cleanup)
                || (op.kind == Kind::Create && deletes_unnamed)
        })
    }

    /// Whether the stack has a newer resource, or is about to. A Create that has not begun will wait.
    fn was_created_again(&self, failed: PhysicalKey) -> bool {
        self.physicals.all().filter(|(key, _)| *key > failed).any(|(key, newer)| {
            let is_making_it = |op: &Operation| {
                let will_wait = op.kind == Kind::Create && op.phase == Phase::Behind;
                op.target == key && op.kind != Kind::Delete && op.is_running() && !will_wait
            };
            was_made(newer) || self.operations.iter().any(is_making_it)
        })
    }
}

/// Not so one whose Create failed, or a replacement that failed before it was named.
fn was_made(physical: &Physical) -> bool {
    physical.existence == Existence::Exists
        && !physical.unfinished.lists_a_create()
        && physical.id.is_some()
}
