//! Who is answered for an operation, when, and with which ID (rules 1 to 3, and 7).

mod chain;
mod stored;

use serde::{Deserialize, Serialize};

pub(crate) use self::chain::{Chain, end_of_wait};
use crate::base::ids::{OperationId, PhysicalId};
use crate::base::kind::Kind;
use crate::base::secret::Secret;
use crate::base::time::{Time, hours, minutes};
use crate::cloudformation::address::AnswerUrl;
use crate::cloudformation::answer::{self, Attributes, Response};
use crate::cloudformation::outcome::{Code, Outcome, Reason};
use crate::record::held_request::HeldRequest;
use crate::record::inventory::{Inventory, PhysicalKey, Scope};
use crate::record::shared::Shared;
use crate::record::task::Task;
use crate::settings::MAX_TIMEOUT;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Responder {
    #[serde(rename = "waiters")]
    held: Vec<HeldRequest>,
    /// A fresh handle that has not been signalled.
    handle: Option<AnswerUrl>,
    /// The transform's wait conditions, until the last has had the outcome or CloudFormation has moved on.
    /// Format 2, unless it is at its last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chain: Option<Chain>,
    /// CloudFormation was answered SUCCESS, which fixed whether an Update is a replacement (rule 7).
    #[serde(rename = "promised")]
    has_promised: bool,
    #[serde(rename = "claim", with = "stored")]
    collector: Option<Collector>,
}

/// CloudFormation was answered before the work ended. This is the request that will collect the result.
/// A record stores these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Collector {
    /// The same request again, after "still running".
    Retry,
    /// The next relay's Delete.
    Relay,
    /// A relay has reported the failure. The next one to come runs the Delete again.
    RelayRetry,
}

/// What a response says of its operation.
pub(crate) struct Content {
    pub operation: OperationId,
    pub kind: Kind,
    pub scope: Scope,
    /// What goes with SUCCESS.
    pub attributes: Attributes,
    /// What goes instead if that does not fit. The rest is sent where it can be, because a later
    /// macro may read an attribute that the transform did not see.
    pub needed: Option<Attributes>,
}

impl HeldRequest {
    /// For a request that makes no operation.
    pub fn respond(self, body: Secret<String>, shared: &mut Shared, now: Time) {
        self.send(&self.id, body, None, shared, now);
    }

    /// For a Ready resource, which gives the ID and attributes of another, or the reason to fail with.
    pub fn respond_with(
        self,
        found: Result<(PhysicalId, Attributes), String>,
        shared: &mut Shared,
        now: Time,
    ) {
        let requester = &self.requester;
        match found
            .and_then(|(id, attributes)| Response { requester, id: &id }.succeeded(&attributes))
        {
            Ok(body) => self.respond(body, shared, now),
            Err(reason) => {
                self.respond_passively(&Outcome::failed(Code::Other, reason), &self.id, shared, now)
            }
        }
    }

    /// For a link or a relay, which has no attributes and keeps its own ID.
    pub fn respond_passively(
        &self,
        outcome: &Outcome,
        operation: &OperationId,
        shared: &mut Shared,
        now: Time,
    ) {
        let id =
            self.requester.physical_id.clone().unwrap_or_else(|| PhysicalId::stand_in(&self.id));
        let response = Response { requester: &self.requester, id: &id };
        let body = match outcome {
            Outcome::Succeeded => response.succeeded(&Attributes::default()),
            Outcome::Failed(reason) => Err(reason.message.clone()),
        };
        let body = body.unwrap_or_else(|reason| response.failed(&reason));
        self.send(operation, body, None, shared, now);
    }

    fn send(
        &self,
        operation: &OperationId,
        body: Secret<String>,
        carries: Option<PhysicalKey>,
        shared: &mut Shared,
        now: Time,
    ) {
        shared.history.keep_response(&self.id, &body, now);
        let task = Task::Respond { url: self.requester.url.clone(), body };
        shared.outbox.add(operation, task, self.times_out_at, now).carries = carries;
    }

    /// The error is the reason to fail with instead.
    fn success(&self, content: &Content, id: &PhysicalId) -> Result<Secret<String>, String> {
        let response = Response { requester: &self.requester, id };
        response
            .succeeded(&content.attributes)
            .or_else(|too_large| response.succeeded(content.needed.as_ref().ok_or(too_large)?))
    }
}

impl Responder {
    pub fn holding(request: HeldRequest, handle: Option<AnswerUrl>) -> Self {
        let collector = request.relay.map(|_| Collector::Relay);
        Self { held: vec![request], handle, collector, ..Self::default() }
    }

    /// Its handle, if it has one, is the first of `length`.
    pub fn in_a_chain(self, length: u32, sent_at: Time) -> Self {
        let first = self.handle.as_ref().filter(|_| length > 0);
        Self { chain: first.map(|handle| Chain::at(1, length, handle, sent_at)), ..self }
    }

    pub fn chain(&self) -> Option<Chain> {
        self.chain
    }

    pub fn hold(&mut self, request: HeldRequest) {
        self.held.push(request);
    }

    pub fn holds(&self, request: &OperationId) -> bool {
        self.held.iter().any(|held| held.id == *request)
    }

    pub fn handle(&self) -> Option<&AnswerUrl> {
        self.handle.as_ref()
    }

    pub fn has_promised(&self) -> bool {
        self.has_promised
    }

    pub fn collector(&self) -> Option<Collector> {
        self.collector
    }

    /// CloudFormation has moved on, so nothing will collect the result.
    pub fn drop_collector(&mut self) {
        (self.collector, self.chain) = (None, None);
    }

    /// Whether a retry, a relay or a link is still to come for the outcome.
    pub fn expects_a_request(&self) -> bool {
        self.collector.is_some() || self.chain.is_some()
    }

    pub fn owes_an_answer(&self) -> bool {
        !self.held.is_empty() || self.handle.is_some()
    }

    /// Whether CloudFormation waits for the outcome, or may come back for it.
    pub fn is_awaited(&self) -> bool {
        self.owes_an_answer() || self.expects_a_request()
    }

    /// When each held request must be answered, and the handle given up for the next.
    pub fn limits(&self) -> impl Iterator<Item = Time> {
        self.held.iter().map(|held| held.answer_by).chain(self.hands_over_at())
    }

    pub fn hands_over_at(&self) -> Option<Time> {
        self.handle.as_ref().and(self.chain)?.hands_over_at()
    }

    /// The first request that cannot be held past `time`.
    pub fn overdue(&self, time: Time) -> Option<&HeldRequest> {
        self.held.iter().find(|held| held.answer_by <= time)
    }

    /// Whether a SUCCESS fits every held request's response. The error is the reason to fail with.
    pub fn check_fit(&self, content: &Content, inventory: &Inventory) -> Result<(), Reason> {
        let latest = &inventory[content.scope.latest()];
        let id = latest.cfn_id().unwrap_or(latest.best_id());
        let fits = self.held.iter().try_for_each(|held| held.success(content, id).map(drop));
        fits.map_err(|reason| Code::ResponseTooLarge.because(reason))
    }

    /// Rule 3: answers one request while the work goes on. SUCCESS needs something else to hold the
    /// stack. FAILED says "still running".
    pub fn answer_early(
        &mut self,
        request: &HeldRequest,
        outcome: &Outcome,
        content: &Content,
        shared: &mut Shared,
        now: Time,
    ) {
        self.held.retain(|held| held.id != request.id);
        self.collector = match (outcome, request.relay) {
            (Outcome::Succeeded, _) => (content.kind == Kind::Delete).then_some(Collector::Relay),
            (Outcome::Failed(_), Some(_)) => Some(Collector::Relay),
            (Outcome::Failed(_), None) => Some(Collector::Retry),
        };
        self.answer(request, outcome, content, shared, now);
    }

    /// Rule 1: answers every held request with the outcome.
    pub fn answer_all(
        &mut self,
        outcome: &Outcome,
        content: &Content,
        shared: &mut Shared,
        now: Time,
    ) {
        for request in std::mem::take(&mut self.held) {
            let failed_on_relay = request.relay.is_some() && *outcome != Outcome::Succeeded;
            self.collector = failed_on_relay.then_some(Collector::RelayRetry);
            self.answer(&request, outcome, content, shared, now);
        }
    }

    fn answer(
        &mut self,
        request: &HeldRequest,
        outcome: &Outcome,
        content: &Content,
        shared: &mut Shared,
        now: Time,
    ) {
        let (id, carries) = id_for(request, outcome, content, &mut shared.inventory);
        let body = match outcome {
            Outcome::Succeeded => request.success(content, &id),
            Outcome::Failed(reason) => Err(reason.message.clone()),
        };
        self.has_promised |= body.is_ok();
        let response = Response { requester: &request.requester, id: &id };
        let body = body.unwrap_or_else(|reason| response.failed(&reason));
        request.send(&content.operation, body, carries, shared, now);
    }
}

/// Signals (rule 2). `operation` is its ID and the time of its arrival.
impl Responder {
    /// Signals the handle, if there is one. `attributes` are the operation's own.
    pub fn signal(
        &mut self,
        outcome: &Outcome,
        operation: (&OperationId, Time),
        attributes: &Attributes,
        shared: &mut Shared,
        now: Time,
    ) {
        let Some(url) = self.handle.take() else { return };
        let body = match outcome {
            Outcome::Succeeded => answer::success_signal(operation.0, attributes),
            Outcome::Failed(reason) => answer::failure_signal(operation.0, &reason.message),
        };
        self.send_signal(url, body, operation, shared, now);
        // No link follows a wait condition that fails, or the last one.
        self.chain.take_if(|chain| *outcome != Outcome::Succeeded || chain.is_at_its_last());
    }

    /// Lets the stack go on to the next wait condition, while the work goes on.
    pub fn hand_over(&mut self, operation: (&OperationId, Time), shared: &mut Shared, now: Time) {
        if let Some(url) = self.handle.take() {
            self.send_signal(url, answer::hand_over_signal(operation.0), operation, shared, now);
        }
    }

    /// Takes the handle that a link brings, unless the chain has gone past that link.
    pub fn take_handle(&mut self, index: u32, handle: &AnswerUrl, sent_at: Time) {
        if let Some(chain) = self.chain.filter(|chain| chain.current <= index) {
            self.chain = Some(Chain::at(index, chain.length, handle, sent_at));
            self.handle = Some(handle.clone());
        }
    }

    fn send_signal(
        &self,
        url: AnswerUrl,
        body: Secret<String>,
        (operation, arrived_at): (&OperationId, Time),
        shared: &mut Shared,
        now: Time,
    ) {
        // The wait condition starts its own clock once the response is in.
        let earliest_end = self.chain.map_or(arrived_at + MAX_TIMEOUT, |chain| chain.ends_at);
        let until = end_of_wait(&url, earliest_end + hours(1));
        let owes_a_response = shared.outbox.next_response_due().is_some();
        if owes_a_response || now < shared.history.last_response_at() + minutes(1) {
            // AWS implies, but does not promise, that a signal counts before its condition exists.
            let again = Task::SignalAgain { url: url.clone(), body: body.clone() };
            shared.outbox.defer_repeat(operation, again, now);
        }
        shared.outbox.add(operation, Task::Signal { url, body }, until, now);
    }
}

/// The ID for a response, and whose it is unless the response only echoes the request's.
fn id_for(
    request: &HeldRequest,
    outcome: &Outcome,
    content: &Content,
    inventory: &mut Inventory,
) -> (PhysicalId, Option<PhysicalKey>) {
    let own_replacement = inventory.own_replacement(content.scope, &content.operation);
    let key = match (&request.requester.physical_id, outcome, own_replacement) {
        (Some(id), ..) if content.kind == Kind::Delete => return (id.clone(), None),
        // CloudFormation deletes a new ID that comes with FAILED, so a failure gives only the ID of
        // a replacement that this operation made.
        (Some(id), Outcome::Failed(_), None) => return (id.clone(), None),
        _ => content.scope.latest(),
    };
    let id = inventory.choose_cfn_id(key);
    let came_for_another = request.requester.physical_id.as_ref().is_some_and(|it| *it != id);
    if came_for_another && key == content.scope.target() {
        inventory.note_restored(key);
    }
    (id, Some(key))
}
