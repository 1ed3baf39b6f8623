//! A rollback is an Update with the two property maps of the last Update swapped. So is a deliberate
//! revert, and only the stack's status tells the two apart.

use crate::base::time::Time;
use crate::cloudformation::request::{Properties, Request};
use crate::cloudformation::stack::StackStatus;
use crate::record::inventory::PhysicalKey;
use crate::record::shared::Shared;

/// Whether this Update of `named` is a rollback. If the record lacks the Update that it undoes, that
/// one is noted now.
pub(super) fn recognise(
    request: &Request,
    old: &Properties,
    named: PhysicalKey,
    stack: StackStatus,
    shared: &mut Shared,
    now: Time,
) -> bool {
    let (from, to) = (&old.declared, &request.properties.declared);
    let last = shared.history.last_update();
    // An Update that was cancelled on its way is read under this status too, so it only confirms.
    let is_rolling_back = stack == StackStatus::RollingBackUpdate;
    // After --disable-rollback, the Update that failed last may have gone back to these properties.
    if from == to {
        return is_rolling_back;
    }
    // An Update that was cancelled on its way would bring a fresh handle.
    let is_certain = is_rolling_back
        && request.handle.as_ref().is_some_and(|handle| shared.history.is_spent(handle, now));
    if stack == StackStatus::Deploying || (!is_certain && last.is_some_and(|it| it.went(from, to)))
    {
        return false;
    }
    // After --disable-rollback, a rollback goes back past the properties that failed.
    let follows_a_failure = last.is_some_and(|last| last.followed_a_failure);
    if last.is_some_and(|last| last.went(to, from)) {
        return is_rolling_back || !follows_a_failure;
    }

    let (physical, handle) = (&shared.inventory[named], request.changed_handle());
    // The resource already has these properties, so the Update itself has not arrived.
    let overtook_its_update = physical.declared == *to;
    // With no history to go by, only a rollback brings back a handle that has expired.
    let brings_old_handle =
        physical.has_no_history() && handle.is_some_and(|it| it.has_expired(now));
    // After --disable-rollback, one rollback undoes several Updates, back to a spent handle. It may
    // start from any of them. A retry can bring a spent handle too, but never an older one.
    let brings_spent_handle = handle.is_some_and(|handle| {
        let goes_back = last.is_some_and(|last| last.to == *from || last.from == *to)
            || old.names_newer_handle_than(handle);
        goes_back && shared.history.is_spent(handle, now)
    });
    let undoes_several =
        is_certain || brings_spent_handle || (is_rolling_back && follows_a_failure);

    if overtook_its_update {
        shared.history.note_missing(Some(to), from, request, now);
    }
    let is_rollback = overtook_its_update || brings_old_handle || undoes_several;
    if is_rollback {
        shared.history.note_update(None, (to, from), !overtook_its_update, false);
    }
    is_rollback
}

/// A rollback that comes for a replacement goes back to the original, which is still there.
///
/// After a clean success with no handle, and with no word from the stack, the request could as well
/// be a new Update to the old values, with the original retained. That one is left to the handler. A
/// job has none, and a new run could replace the original. So a job goes back, and the original is
/// never deleted.
pub(super) fn original_to_restore(
    request: &Request,
    old: &Properties,
    named: PhysicalKey,
    stack: StackStatus,
    shared: &mut Shared,
) -> Option<PhysicalKey> {
    let work = &request.properties.work;
    let original = shared.inventory.intact_original_of(named).filter(|key| {
        let last_sent = &shared.inventory[*key].declared;
        // If the replacement has these properties, a later Update is undone. The original is then
        // there only because it was retained, or its cleanup failed.
        let is_repeat = *last_sent == request.properties.declared
            && !shared.inventory[named].is_settled_at(work);
        *last_sent == old.declared || is_repeat
    });
    // A new run could never restore it. This is rather an Update that was cancelled on its way.
    let has_new_ids = request.settings().job().is_some_and(|job| job.has_new_ids());
    let original =
        original.filter(|key| !has_new_ids || shared.inventory[*key].is_settled_at(work))?;
    let is_certain = stack == StackStatus::RollingBackUpdate
        || !shared.history.last_update()?.succeeded
        || request.changed_handle().is_some();
    if !is_certain {
        request.settings().job()?;
        shared.inventory.note_perhaps_retained(original);
    }
    Some(original)
}
