//! A rollback is an Update with the two property maps of the last Update swapped.

use crate::inventory::PhysicalKey;
use crate::request::{Properties, Request};
use crate::shared::Shared;
use crate::time::Time;

/// Whether this Update of `named` is a rollback. If the record lacks the Update that it undoes, that
/// one is noted now.
pub(super) fn recognise(
    request: &Request,
    old: &Properties,
    named: PhysicalKey,
    shared: &mut Shared,
    now: Time,
) -> bool {
    let (from, to) = (&old.declared, &request.properties.declared);
    let last = shared.history.last_update();
    if from == to || last.is_some_and(|last| last.went(from, to)) {
        return false;
    }
    if last.is_some_and(|last| last.went(to, from)) {
        return true;
    }

    let (physical, handle) = (&shared.inventory[named], request.changed_handle());
    // The resource already has these properties, so the Update itself has not arrived.
    let overtook_its_update = physical.declared() == to;
    // With no history to go by, only a rollback brings back a handle that has expired.
    let brings_old_handle =
        physical.has_no_history() && handle.is_some_and(|it| it.has_expired(now));
    // After --disable-rollback, one rollback undoes several Updates, back to a spent handle. It may
    // start from any of them. A retry can bring a spent handle too, but never an older one.
    let undoes_several = handle.is_some_and(|handle| {
        let goes_back = last.is_some_and(|last| last.to() == from || last.from() == to)
            || old.names_newer_handle_than(handle);
        goes_back && shared.history.is_spent(handle, now)
    });

    if overtook_its_update {
        shared.history.note_missing(Some(to), from, request, now);
    }
    let is_rollback = overtook_its_update || brings_old_handle || undoes_several;
    if is_rollback {
        shared.history.note_update(None, (to, from), !overtook_its_update);
    }
    is_rollback
}

/// A rollback that comes for a replacement goes back to the original, which is still there.
///
/// After a clean success with no handle, the request could as well be a new Update to the old values,
/// with the original retained. That one is left to the handler. A job has none, and a new run could
/// replace the original, so a job always goes back.
pub(super) fn original_to_restore(
    request: &Request,
    old: &Properties,
    named: PhysicalKey,
    shared: &Shared,
) -> Option<PhysicalKey> {
    let original = shared.inventory.intact_original_of(named)?;
    let is_certain = !shared.history.last_update()?.succeeded()
        || request.changed_handle().is_some()
        || request.properties.extras().job.is_some();
    let was_replaced_just_now = [&old.declared, &request.properties.declared]
        .contains(&shared.inventory[original].declared());
    (is_certain && was_replaced_just_now).then_some(original)
}
