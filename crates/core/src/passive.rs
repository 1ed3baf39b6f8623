//! The resources that the transform adds. They call no handler, and are answered from the record of
//! the resource that they speak for.

use serde_json::Value;

use crate::answer::{Attributes, Response, attribute};
use crate::ids::PhysicalId;
use crate::kind::Kind;
use crate::operations::Operations;
use crate::request::Request;
use crate::secret::Secret;
use crate::settings::Passive;
use crate::shared::Shared;

/// The body of the response.
pub(crate) fn answer(
    request: &Request,
    passive: &Passive,
    operations: &Operations,
    shared: &mut Shared,
) -> Secret<String> {
    let requester = &request.requester;
    let own_id = requester.physical_id.clone().unwrap_or_else(|| PhysicalId::stand_in(&request.id));
    let found = match (passive, request.kind()) {
        (Passive::Relay { index, .. }, kind) => {
            if !request.generated.is_hold_relay {
                shared.history.note_relay(*index, kind != Kind::Delete);
            }
            Ok((own_id, Attributes::default()))
        }
        (Passive::Ready { .. }, Kind::Delete) => Ok((own_id, Attributes::default())),
        (Passive::Ready { id, attributes, .. }, _) => ready(id, attributes, operations, shared),
    };
    found
        .and_then(|(id, attributes)| Response { requester, id: &id }.succeeded(&attributes))
        .unwrap_or_else(|reason| request.refusal(&reason))
}

/// The real ID, and those of the attributes that exist. One may be read only under a condition that
/// is false, and CloudFormation names any that it misses.
fn ready(
    id: &PhysicalId,
    names: &[String],
    operations: &Operations,
    shared: &mut Shared,
) -> Result<(PhysicalId, Attributes), String> {
    let key = shared.inventory.by_cfn_id(id).ok_or_else(|| {
        format!(
            "Longhaul has no record of {} with the ID {id}; check that it uses the same \
             ServiceToken, then change its Longhaul.Trigger.",
            shared.key.logical_id
        )
    })?;
    shared.inventory.note_id_received(key);
    let all = operations.attributes_so_far(key, &shared.inventory);
    let data = all.data.0.parse();
    let read = names.iter().filter_map(|name| Some((name.clone(), flat(attribute(&data, name)?))));
    Ok((shared.inventory[key].best_id().clone(), Attributes::new(&read.collect(), all.no_echo)))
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
