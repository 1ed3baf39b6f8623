//! The relays of `Rollback: hold` (rule 3), and those that keep a job's role.
//!
//! Each deployment has its own, so CloudFormation deletes some in every cleanup, one after another:
//! the new ones after a rollback, and the old ones after an update. A relay's Delete is held for as
//! long as a rollback, a Delete or a job of the resource goes on.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::ids::{OperationId, PhysicalId};
use crate::base::time::{Time, minutes};
use crate::cloudformation::answer::late_failure;
use crate::cloudformation::outcome::{Code, Outcome};
use crate::cloudformation::request::Properties;
use crate::record::held_request::HeldRequest;
use crate::record::inventory::{Inventory, PhysicalKey};
use crate::settings::Ready;

/// CloudFormation may delete a replaced run beside the relays of its role, and not before them. It also
/// leaves a few minutes between its tries. So the relays wait this long for a Delete that may come.
const DELETE_COMES_WITHIN: Duration = minutes(5);

/// The hold relays of one template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HoldRelays {
    pub count: u32,
    /// How long one can be held. The transform gives them the resource's own `ServiceTimeout`.
    pub each: Duration,
}

impl HoldRelays {
    pub fn of(properties: &Properties) -> Option<Self> {
        let (count, each) =
            (properties.settings().expanded.hold_relays, properties.service_timeout().hold());
        (count > 0).then_some(Self { count, each })
    }
}

/// The requests that wait for the work, and belong to no operation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hold {
    /// The relays. Format 2, unless it is empty.
    #[serde(rename = "waiters")]
    waiting: Vec<HeldRequest>,
    /// How many relays have come in this deployment.
    used: u32,
    /// A failure in the background that no relay has reported.
    failure: Option<String>,
    #[serde(default, skip_serializing_if = "crate::format::is_default")]
    pub readies: Readies,
    /// Until then a job's Delete may come, and need the role that the relays keep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expects_delete_until: Option<Time>,
    /// The relays may have come in the stack's deletion, in which every run is due a Delete.
    #[serde(default, skip_serializing_if = "crate::format::is_default")]
    pub is_stack_leaving: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kept_role: Option<KeptRole>,
}

/// A run's Delete has failed in the stack's deletion, beside or just before the relays of its role. The
/// next try needs that role, so those relays fail too until the run is gone. Later ones come only if a
/// person has retained these.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct KeptRole {
    run: PhysicalKey,
    last_relay: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Readies {
    /// The requests of Ready resources, which `ready` answers. Format 3, unless it is empty.
    pub waiters: Vec<HeldReady>,
    /// The last operation that failed after it had answered SUCCESS, and its reason. The record
    /// may have dropped that operation by the time that its Ready resource asks.
    late_failure: Option<(OperationId, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeldReady {
    #[serde(rename = "waiter")]
    pub request: HeldRequest,
    #[serde(flatten)]
    pub ready: Ready,
}

impl Hold {
    pub fn begin_deployment(&mut self) {
        (self.used, self.failure, self.is_stack_leaving, self.kept_role) = (0, None, false, None);
    }

    pub fn add(&mut self, relay: HeldRequest, inventory: &Inventory, now: Time) {
        if self.run_kept_by(&relay, inventory).is_some() {
            self.expect_a_delete(now);
        }
        self.used = self.used.max(relay.relay.unwrap_or_default());
        self.waiting.push(relay);
    }

    pub fn note_delete_failed(&mut self, run: PhysicalKey, relays: Option<HoldRelays>, now: Time) {
        self.expect_a_delete(now);
        // It may fail before the first relay has come, or between two.
        let is_next_to_come =
            self.kept_role.is_none() && (self.used == 0 || self.reach(relays, now).is_some());
        if self.is_stack_leaving && (self.has_relays() || is_next_to_come) {
            let last_relay = self.used + u32::from(!self.has_relays());
            self.kept_role = Some(KeptRole { run, last_relay });
        }
    }

    fn run_kept_by<'a>(
        &self,
        relay: &HeldRequest,
        inventory: &'a Inventory,
    ) -> Option<&'a PhysicalId> {
        let kept = self.kept_role.filter(|kept| relay.relay <= Some(kept.last_relay))?;
        inventory.get(kept.run).filter(|run| run.exists())?.id()
    }

    pub fn has_relays(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn holds(&self, request: &OperationId) -> bool {
        self.requests().any(|held| held.id == *request)
    }

    /// Until when those of `relays` that are waiting, or are still to come after `from`, can hold the
    /// stack. `None` if there are no such relays.
    pub fn reach(&self, relays: Option<HoldRelays>, from: Time) -> Option<Time> {
        let HoldRelays { count, each } = relays?;
        let to_come = count.saturating_sub(self.used);
        let reach =
            self.waiting.iter().map(|held| held.answer_by).fold(from, Time::max) + each * to_come;
        (to_come > 0 || self.has_relays()).then_some(reach)
    }

    pub fn expect_a_delete(&mut self, now: Time) {
        self.expects_delete_until = Some(now + DELETE_COMES_WITHIN);
    }

    pub fn expect_no_delete(&mut self) {
        self.expects_delete_until = None;
    }

    pub fn still_expects_a_delete(&mut self, now: Time) -> bool {
        self.expects_delete_until.take_if(|until| *until <= now);
        self.expects_delete_until.is_some()
    }

    pub fn note_failure(&mut self, reason: String) {
        self.failure = Some(reason);
    }

    /// A relay that fails while its stack is being deleted would stop that.
    pub fn forget_failure(&mut self) {
        self.failure = None;
    }

    pub fn note_late_failure(&mut self, operation: &OperationId, reason: &str) {
        self.readies.late_failure = Some((operation.clone(), late_failure(reason)));
    }

    pub fn late_failure_of(&self, ready: &Ready) -> Option<String> {
        let (operation, reason) = self.readies.late_failure.as_ref()?;
        (ready.revision.as_ref() == Some(operation)).then(|| reason.clone())
    }

    /// When each waiting request must be answered.
    pub fn limits(&self) -> impl Iterator<Item = Time> {
        let for_a_delete = self.expects_delete_until.filter(|_| self.has_relays());
        self.requests().map(|held| held.answer_by).chain(for_a_delete)
    }

    fn requests(&self) -> impl Iterator<Item = &HeldRequest> {
        self.waiting.iter().chain(self.readies.waiters.iter().map(|held| &held.request))
    }

    /// The relays to answer now. A failure is reported once, so CloudFormation's next try removes
    /// the relay.
    pub fn release(
        &mut self,
        work_goes_on: bool,
        inventory: &Inventory,
        now: Time,
    ) -> Vec<(HeldRequest, Outcome)> {
        let is_due = |relay: &mut HeldRequest| !work_goes_on || relay.answer_by <= now;
        let due: Vec<_> = self.waiting.extract_if(.., is_due).collect();
        let with_outcome = |relay: HeldRequest| {
            let failure = (!work_goes_on).then(|| self.take_failure(&relay, inventory)).flatten();
            (relay, failure.map_or(Outcome::Succeeded, |it| Outcome::failed(Code::Other, it)))
        };
        due.into_iter().map(with_outcome).collect()
    }

    fn take_failure(&mut self, relay: &HeldRequest, inventory: &Inventory) -> Option<String> {
        self.failure.take().or_else(|| {
            let id = self.run_kept_by(relay, inventory)?;
            Some(format!(
                "The job's role is kept, as the Delete of {id} failed. Delete the stack again. To \
                 leave {id} behind, retain this resource too."
            ))
        })
    }
}
