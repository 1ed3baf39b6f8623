//! The resources that the transform adds. They call no handler, and answer from this record.

use serde_json::Value;

use super::Resource;
use crate::answer::{Attributes, Response, attribute};
use crate::ids::PhysicalId;
use crate::operation::{Cause, Claim, Waiter};
use crate::physical::Standing;
use crate::request::{Kind, Request};
use crate::settings::Passive;
use crate::time::Time;

impl Resource {
    pub(super) fn receive_passive(&mut self, request: &Request, passive: &Passive, now: Time) {
        let own_id =
            request.asker.came_with.clone().unwrap_or_else(|| PhysicalId::stand_in(&request.id));
        let found = match (passive, request.kind()) {
            (Passive::Relay { index, .. }, Kind::Delete) if self.relay(request, *index, now) => {
                return;
            }
            (Passive::Relay { index, .. }, kind) => {
                match kind {
                    Kind::Delete => self.memory.dropped_relays.insert(*index),
                    Kind::Create | Kind::Update => self.memory.dropped_relays.remove(index),
                };
                Ok((own_id, Attributes::default()))
            }
            (Passive::Ready { id, attributes, .. }, Kind::Create | Kind::Update) => {
                self.ready(id, attributes)
            }
            _ => Ok((own_id, Attributes::default())),
        };
        let body = found
            .and_then(|(id, attributes)| {
                Response { asker: &request.asker, id: &id }.succeeded(&attributes)
            })
            .unwrap_or_else(|reason| request.refusal(&reason));
        self.respond(&request.id, &Waiter::new(request, None, now), body, now);
    }

    /// The real ID, and those of the attributes that exist: one may be read only under a
    /// condition that is false, and CloudFormation names any that it misses.
    fn ready(
        &mut self,
        id: &PhysicalId,
        names: &[String],
    ) -> Result<(PhysicalId, Attributes), String> {
        let key = self.physicals.known_as(id).ok_or_else(|| {
            format!(
                "Longhaul has no record of {} with the ID {id}; check that it uses the same \
                 ServiceToken, then change its Longhaul.Trigger.",
                self.key.logical_id
            )
        })?;
        if let Standing::Unheard | Standing::Told(_) = self.physicals[key].standing {
            // Only an answer that CloudFormation heard can have given it this ID.
            self.physicals[key].standing = Standing::Held;
        }
        let all = self.attributes_so_far(key);
        let data = all.data.0.parse();
        let read =
            names.iter().filter_map(|name| Some((name.clone(), flat(attribute(&data, name)?))));
        let attributes = Attributes::new(&read.collect(), all.no_echo);
        Ok((self.physicals[key].best_id().clone(), attributes))
    }

    /// Holds a relay for the Delete that was handed over. Returns whether there is one.
    fn relay(&mut self, request: &Request, index: u32, now: Time) -> bool {
        let handed_over =
            self.operations_where(|op| matches!(op.claim, Claim::Relay | Claim::RelayRetry));
        let Some(id) = handed_over.last() else { return false };
        let waiter = Waiter::new(request, Some(index), now);
        self.with(id, |this, op| {
            if op.claim == Claim::Relay && !op.has_stale_failure(now) {
                return this.hold(op, waiter, now);
            }
            op.claim = Claim::None;
            let mut again = op.deletion(request.id.clone(), op.target, now);
            again.note(now, "Delete requested again by a relay");
            again.cause = Cause::Request;
            again.claim = Claim::Relay;
            again.waiters.push(waiter);
            this.admit(again, now);
        });
        true
    }
}

/// `Fn::GetAtt` gives strings and lists of them, so anything deeper becomes JSON text.
fn flat(value: &Value) -> Value {
    let is_nested = |value: &Value| value.is_object() || value.is_array();
    match value {
        Value::Array(items) if !items.iter().any(is_nested) => value.clone(),
        _ if is_nested(value) => value.to_string().into(),
        _ => value.clone(),
    }
}
