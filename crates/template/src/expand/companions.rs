//! The resources that are added around a long one.
//!
//! ```text
//! dependencies <- DbHandle<hash> <- Db <- DbWait<hash> <- DbReady <- dependents
//! dependencies <- DbRelay2 <- DbRelay1 <- Db
//! ```

use std::time::Duration;

use longhaul_core::settings::{MAX_TIMEOUT, REVISION_ATTRIBUTE};
use longhaul_core::time::minutes;

use super::after::After;
use super::names::Names;
use super::plan::Plan;
use super::rewire::Redirect;
use crate::fingerprint::digest;
use crate::node::{Node, Value};
use crate::problem::Problem;
use crate::resource::{HANDLE_TYPE, READY_TYPE, RELAY_TYPE, WAIT_TYPE};

/// The last poll starts at the deadline and may run for 14 minutes. The wait condition outlasts it,
/// so that the stack shows Longhaul's reason for a time-out and not its own.
const GRACE: Duration = minutes(20);

/// The Ready resource. The caller orders it after the wait condition, once that has its name.
pub(super) fn ready(id: &str, resource: &Node, target: Redirect) -> Node {
    let mut settings = Node::map([
        ("Of", id.into()),
        ("Id", reference(id)),
        (
            "Revision",
            Node::map([("Fn::GetAtt", Node::list([id.into(), REVISION_ATTRIBUTE.into()]))]),
        ),
    ]);
    if !target.attributes.is_empty() {
        settings.set("Attributes", Node::list(target.attributes.into_values()));
    }
    backend_resource(READY_TYPE, resource, Node::map([("Ready", settings)]))
}

/// Points `resource` at its handle and relays. Returns the relays, the handle and the wait condition.
pub(super) fn attach(
    plan: &Plan,
    resource: &mut Node,
    dependencies: &After,
    names: &mut Names,
) -> Result<Vec<(String, Node)>, Problem> {
    let mut added = relays(plan, resource, dependencies, names)?;
    let mut expanded = Node::empty_map();
    if let Some(wait) = &plan.wait {
        // The handle's URL may expire 12 hours after its creation, so it is made as late as can be.
        let handle = declare(HANDLE_TYPE, resource, None, dependencies)?;
        let timeout = wait.longest.map_or(MAX_TIMEOUT, |longest| MAX_TIMEOUT.min(longest + GRACE));
        let timeout = timeout.as_secs().to_string();
        let facts = [
            wait.fingerprint.clone(),
            handle.clone(),
            timeout.as_str().into(),
            Node::number(plan.relays),
        ];
        let hash = hex::encode_upper(&digest(&Node::list(facts))[..6]);
        let handle_id = names.unique_id(&plan.id, &format!("Handle{hash}"));
        let properties =
            Node::map([("Handle", reference(&handle_id)), ("Timeout", timeout.as_str().into())]);
        let condition = declare(WAIT_TYPE, resource, Some(properties), &After::only(&plan.id))?;
        set_setting(resource, "WaitHandle", reference(&handle_id));
        expanded.set("Ready", Value::Bool(true).into());
        added.push((handle_id, handle));
        added.push((names.unique_id(&plan.id, &format!("Wait{hash}")), condition));
    }
    if plan.relays > 0 {
        expanded.set("Relays", Node::number(plan.relays));
    }
    set_setting(resource, "Expanded", expanded);
    Ok(added)
}

/// About how much of the template the companions of `resource` repeat.
pub(super) fn copied_bytes(plan: &Plan, resource: &Node, dependencies: &After) -> usize {
    let each = backend_resource(RELAY_TYPE, resource, plan.id.as_str().into()).size();
    each * (plan.relays as usize + 1) + dependencies.size()
}

/// CloudFormation deletes relays after the resource, one at a time, and only then its dependencies.
fn relays(
    plan: &Plan,
    resource: &mut Node,
    dependencies: &After,
    names: &mut Names,
) -> Result<Vec<(String, Node)>, Problem> {
    let ids: Vec<_> =
        (1..=plan.relays).map(|k| names.unique_id(&plan.id, &format!("Relay{k}"))).collect();
    let mut relays = Vec::new();
    for (position, id) in ids.iter().enumerate() {
        let settings =
            [("Of", plan.id.as_str().into()), ("Index", Node::number(position as u64 + 1))];
        let mut relay =
            backend_resource(RELAY_TYPE, resource, Node::map([("Relay", Node::map(settings))]));
        match ids.get(position + 1) {
            Some(next) => After::only(next).apply(&mut relay)?,
            None => dependencies.apply(&mut relay)?,
        }
        relays.push((id.clone(), relay));
    }
    if let Some(first) = ids.first() {
        After::only(first).apply(resource)?;
    }
    Ok(relays)
}

fn backend_resource(kind: &str, beside: &Node, settings: Node) -> Node {
    let shared = ["ServiceToken", "ServiceTimeout"]
        .into_iter()
        .filter_map(|key| Some((key, beside.at(&["Properties", key])?.clone())));
    let mut resource = header(kind, beside);
    resource.set("Properties", Node::map(shared.chain([("Longhaul", settings)])));
    resource
}

fn declare(
    kind: &str,
    beside: &Node,
    properties: Option<Node>,
    after: &After,
) -> Result<Node, Problem> {
    let mut resource = header(kind, beside);
    after.apply(&mut resource)?;
    if let Some(properties) = properties {
        resource.set("Properties", properties);
    }
    Ok(resource)
}

/// A companion takes the resource's condition. It has nothing to retain, so it takes no policies.
pub(super) fn header(kind: &str, beside: &Node) -> Node {
    let condition = beside.get("Condition").map(|condition| ("Condition", condition.clone()));
    Node::map([("Type", kind.into())].into_iter().chain(condition))
}

fn set_setting(resource: &mut Node, key: &str, value: Node) {
    if let Some(settings) = resource.at_mut(&["Properties", "Longhaul"]) {
        settings.set(key, value);
    }
}

fn reference(id: &str) -> Node {
    Node::map([("Ref", id.into())])
}
