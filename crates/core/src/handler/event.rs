//! The event that a handler is sent: the CDK Provider's, plus the key `Longhaul`.

use super::MAX_MACHINE_INPUT_BYTES;
use crate::arn::Arn;
use crate::operation::{CallbackAddress, Cause, Operation, Phase};
use crate::physical::{Physical, Physicals};
use crate::raw::{Raw, RawObject};
use crate::request::Kind;
use crate::secret::Secret;
use crate::settings::{Driver, PROPERTY};
use crate::unfinished::MAX_EARLIER_VALUE_BYTES;

/// A classic handler's PUT to this fails with a host name that gives the fix.
const NO_RESPONSE_URL: &str = "https://use-the-callback-setting.invalid/Longhaul.Callback";

pub(crate) fn event(operation: &Operation, physicals: &Physicals) -> Secret<String> {
    let mut event = operation.event.0.clone();
    let is_poll = operation.phase == Phase::Polling;
    event.insert("RequestType", &operation.kind);
    event.merge(&operation.work.result.0);

    let physical = if is_poll { named(operation, physicals) } else { &physicals[operation.target] };
    if operation.kind == Kind::Create {
        // It may have come as an Update of something that was never created.
        event.remove("OldResourceProperties");
        event.remove("PhysicalResourceId");
    }
    if operation.kind != Kind::Create || is_poll {
        event.insert("PhysicalResourceId", physical.best_id());
    }

    let url = operation.plan.callback.as_ref().map_or(NO_RESPONSE_URL.into(), CallbackAddress::url);
    event.insert("ResponseURL", &url);
    if let Ok(Driver::Callback { function }) = &operation.plan.driver {
        pose_as_provider(&mut event, function);
    }
    let mut with_previous_cut_to = |max_value_bytes| {
        let notes = notes(operation, physicals, is_poll, max_value_bytes);
        event.insert(PROPERTY, &notes);
        event.to_json()
    };
    let mut text = with_previous_cut_to(usize::MAX);
    // What a failure left must not keep every later execution, the Delete's too, from starting.
    for max_value_bytes in [MAX_EARLIER_VALUE_BYTES, 0] {
        if operation.machine_run().is_some() && text.len() > MAX_MACHINE_INPUT_BYTES {
            text = with_previous_cut_to(max_value_bytes);
        }
    }
    Secret::new(text)
}

/// A classic function may invoke its event's `ServiceToken` to carry on past Lambda's 15 minutes.
fn pose_as_provider(event: &mut RawObject, function: &str) {
    let arns = ["ServiceToken", "StackId"].map(|key| event.string(key).unwrap_or_default());
    let Some(here) = arns.iter().find_map(|arn| Arn::parse(arn)) else { return };
    let own_arn = here.resolve(function);
    event.insert("ServiceToken", &own_arn);
    for key in ["ResourceProperties", "OldResourceProperties"] {
        if let Some(properties) = event.object(key) {
            event.insert(key, &properties.with("ServiceToken", &own_arn));
        }
    }
}

/// The successor, unless it is a stand-in that no handler has named.
fn named<'a>(operation: &Operation, physicals: &'a Physicals) -> &'a Physical {
    let subject = &physicals[operation.subject()];
    if subject.id.is_some() { subject } else { &physicals[operation.target] }
}

fn notes(
    operation: &Operation,
    physicals: &Physicals,
    is_poll: bool,
    max_value_bytes: usize,
) -> RawObject {
    let (work, target) = (&operation.work, &physicals[operation.target]);
    let newest_first = [&work.private, &physicals[operation.subject()].private, &target.private];
    let private = newest_first.into_iter().find_map(|private| private.0.as_ref());
    let mut notes = RawObject::default()
        .with("OperationId", &operation.id)
        .with("Deadline", &operation.deadline().to_string())
        .with("Poll", &if is_poll { work.polls + 1 } else { 0 })
        .with("IsRollback", &(operation.cause == Cause::Rollback))
        .with("State", &or_empty(work.state.0.as_ref()))
        .with("Private", &or_empty(private));
    if let Some(previous) = target.unfinished.previous(operation.kind, max_value_bytes) {
        notes.insert("Previous", &previous);
    }
    notes
}

fn or_empty(value: Option<&Raw>) -> Raw {
    value.cloned().unwrap_or_else(Raw::empty_object)
}
