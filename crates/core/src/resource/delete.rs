//! A Delete arrives: which physical resource does it mean (rule 5)?

use std::time::Duration;

use super::Resource;
use crate::ids::PhysicalId;
use crate::operation::{Context, Operation};
use crate::physical::{Existence, Origin, Physical, PhysicalKey, Standing};
use crate::request::{Kind, Request};
use crate::time::{Time, minutes};

/// How long after a Create's answer a Delete with an invented ID still means that Create.
/// CloudFormation may cancel just before the answer lands. Later than this, the Delete may as well
/// be for a Create that has not come yet, and the earlier resource one that was retained.
const CANCEL_RACE: Duration = minutes(2);

impl Resource {
    pub(super) fn receive_delete(
        &mut self,
        request: &Request,
        id: &PhysicalId,
        context: &Context,
        now: Time,
    ) {
        let target = self.deleted_by(request, id, now);
        let issued_at = request.url().issued_at();
        let physical = &mut self.physicals[target];
        let is_stale = issued_at.is_some() && issued_at < physical.issued_at;
        physical.issued_at = physical.issued_at.max(issued_at);
        self.memory.saw(request);
        if self.attach(request, now, |op| op.kind == Kind::Delete && op.target == target) {
            return;
        }
        if is_stale && self.physicals[target].existence != Existence::Gone {
            return self.refuse_latecomer(request, now);
        }
        self.report_doubtful(request, now);
        // The cleanup of a replaced resource shows that its Update can no longer be rolled back.
        self.memory.last_update.take_if(|last| {
            last.succeeded
                && self.physicals.all().any(|(_, other)| {
                    other.origin == Origin::Replacing(target) && other.declared == last.to
                })
        });
        // Once CloudFormation has a replacement, deleting the old resource is no reason to stop it.
        self.supersede(request, now, |op| {
            op.subject() == target || (op.target == target && !op.promised)
        });
        let operation = Operation::new(request, target, context, now);
        self.admit(operation, now);
    }

    fn deleted_by(&mut self, request: &Request, id: &PhysicalId, now: Time) -> PhysicalKey {
        let key = self.physicals.known_as(id).or_else(|| self.cancelled_create(request, id, now));
        let key = key.unwrap_or_else(|| {
            let mut found = Physical::found(id, &request.properties.declared);
            if self.key.could_have_invented(id) {
                found.existence = Existence::Nothing;
                self.memory.expect(None, &request.properties.declared, request, now);
            }
            self.physicals.add(found)
        });
        let physical = &mut self.physicals[key];
        if let Standing::Unheard | Standing::Told(_) | Standing::Doubtful = physical.standing {
            physical.standing = Standing::Held;
            physical.alias = Some(id.clone());
        }
        key
    }

    fn cancelled_create(
        &mut self,
        request: &Request,
        id: &PhysicalId,
        now: Time,
    ) -> Option<PhysicalKey> {
        let key = self.physicals.newest(|physical| physical.origin == Origin::Create)?;
        let (created, issued_at) = (&self.physicals[key], request.url().issued_at());
        // A stand-in names its own Create, and this is not it.
        if id.is_stand_in() || (issued_at.is_some() && issued_at < created.issued_at) {
            return None;
        }
        let could_be_its =
            self.key.could_have_invented(id) && created.declared == request.properties.declared;
        match created.standing {
            Standing::Unheard => Some(key),
            Standing::Told(at) if could_be_its => {
                // A handle is made for one Create, so naming the same one settles it.
                if issued_at.is_some_and(|issued_at| {
                    request.handle.is_some() || issued_at <= at + CANCEL_RACE
                }) {
                    return Some(key);
                }
                self.report_left_behind(key, request, now);
                None
            }
            _ => None,
        }
    }
}
