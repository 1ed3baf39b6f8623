//! One Create, Update or Delete, from its request to the end of its last call.

mod plan;
mod report;

use serde::{Deserialize, Serialize};

pub(crate) use self::plan::Plan;
use self::plan::is_default;
pub use self::plan::{CallbackAddress, Context};
use crate::address::AnswerUrl;
use crate::answer::{Asker, Attributes};
use crate::group::{Booking, Ticket};
use crate::handler::MachineRun;
use crate::handler::result::Notes;
use crate::ids::{Digest, OperationId, ResourceKey};
use crate::physical::PhysicalKey;
use crate::raw::{Raw, RawObject};
use crate::request::{Kind, Request};
use crate::secret::Secret;
use crate::settings::Driver;
use crate::time::{Time, minutes, seconds};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub id: OperationId,
    pub kind: Kind,
    pub cause: Cause,
    pub arrived_at: Time,
    pub plan: Plan,
    pub event: Secret<RawObject>,
    pub change: Change,

    pub target: PhysicalKey,
    /// The physical resource that an Update puts in the target's place.
    pub successor: Option<PhysicalKey>,

    pub phase: Phase,
    /// When its next call is due.
    pub next_at: Time,
    pub work: Work,
    /// Set once. The operation stays until its last call has been waited out.
    pub outcome: Option<Outcome>,

    /// The requests that are being held.
    pub waiters: Vec<Waiter>,
    /// A fresh handle that has not been signalled.
    pub handle: Option<AnswerUrl>,
    /// CloudFormation was told SUCCESS, which fixed whether an Update is a replacement (rule 7).
    pub promised: bool,
    pub claim: Claim,
    pub timeline: Vec<(Time, String)>,
    /// How many cleanups of the same resource failed before this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub earlier_tries: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Cause {
    Request,
    Rollback,
    /// The Delete of a replacement that CloudFormation never heard of (rule 7).
    Cleanup,
}

/// Digests of the properties: see [`crate::request::Properties`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub from: Option<Digest>,
    pub to: Digest,
    pub work: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// An earlier operation has yet to wind down.
    Behind,
    /// It needs a slot in its group.
    Queued {
        place: Option<u64>,
    },
    /// Its first call has not returned.
    Starting,
    Polling,
    AwaitingCallback {
        if_empty: IfEmpty,
    },
    /// Its state machine was told to stop, and may yet turn out to have finished.
    Stopping {
        until: Time,
    },
    /// Nothing of it is running.
    Quiet,
    /// Its effects are recorded. It stays only for a [`Claim`].
    Concluded,
}

/// A classic function may call back and then fail, so its mailbox is read before its fate counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum IfEmpty {
    Wait,
    CallAgain,
    Fail(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Succeeded,
    Failed(String),
}

/// Who may yet come for the outcome, CloudFormation having been answered without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Claim {
    None,
    /// The same request again, after "still running".
    Retry,
    Relay,
    /// A relay has reported the failure. The next one to come runs the Delete again.
    RelayRetry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Waiter {
    pub request: OperationId,
    pub asker: Asker,
    pub answer_by: Time,
    /// When CloudFormation stops listening.
    pub gives_up_at: Time,
    /// Its place in the chain, if it is a relay's.
    pub relay: Option<u32>,
}

/// What the handlers have done so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Work {
    /// How often the first call may have run.
    pub first_calls: u32,
    /// The first call ran once and raised, so it made nothing (rule 6).
    pub raised_at_once: bool,
    pub began_at: Option<Time>,
    pub configured_at: Option<Time>,
    pub ended_at: Option<Time>,
    /// `OnEvent`'s result.
    pub result: Secret<RawObject>,
    pub attributes: Attributes,
    pub state: Secret<Option<Raw>>,
    pub private: Secret<Option<Raw>>,
    pub progress: Option<String>,
    pub polls: u32,
    pub made_last_poll: bool,
    pub trouble: Trouble,
    pub joined_queue: bool,
    /// Its next call's turn at the group's rate.
    pub booking: Option<Booking>,
    /// An operator ended it, so no callback is waited out.
    pub ended_by_hand: bool,
    /// How many of the latest polls returned no key `IsComplete`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub polls_without_key: u32,
    /// When a malformed callback was first seen.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rejected_at: Option<Time>,
}

/// What has gone wrong since a call last returned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trouble {
    pub errors: u32,
    pub crashes: u32,
    pub refusals: u32,
    pub denied_since: Option<Time>,
    pub last: Option<String>,
}

impl Waiter {
    pub fn new(request: &Request, relay: Option<u32>, now: Time) -> Self {
        Self {
            request: request.id.clone(),
            asker: request.asker.clone(),
            answer_by: request.answer_by(now),
            gives_up_at: request.sent_at(now) + request.service_timeout.duration(),
            relay,
        }
    }
}

impl Change {
    pub fn of(request: &Request) -> Self {
        let from = request.action.old().map(|old| old.declared.clone());
        Self {
            from,
            to: request.properties.declared.clone(),
            work: request.properties.work.clone(),
        }
    }
}

impl Operation {
    pub fn new(request: &Request, target: PhysicalKey, context: &Context, now: Time) -> Self {
        let mut operation = Self {
            id: request.id.clone(),
            kind: request.kind(),
            cause: Cause::Request,
            arrived_at: now,
            plan: Plan::new(&request.properties, &request.reading, request.kind(), context),
            event: request.handler_event(),
            change: Change::of(request),
            target,
            successor: None,
            phase: Phase::Behind,
            next_at: now,
            work: Work::default(),
            outcome: None,
            waiters: vec![Waiter::new(request, None, now)],
            handle: None,
            promised: false,
            claim: Claim::None,
            timeline: Vec::new(),
            earlier_tries: 0,
        };
        operation.note(now, &format!("{} requested", request.kind()));
        for warning in &request.reading.warnings {
            operation.note(now, &format!("Warning: {warning}"));
        }
        operation
    }

    /// A Delete of `target` by this operation's handlers, with its properties and no one waiting.
    pub fn deletion(&self, id: OperationId, target: PhysicalKey, now: Time) -> Self {
        let mut event = self.event.clone();
        event.0.remove("OldResourceProperties");
        Self {
            kind: Kind::Delete,
            cause: Cause::Cleanup,
            arrived_at: now,
            plan: self.plan.for_cleanup(id.as_str()),
            event,
            change: Change { from: None, ..self.change.clone() },
            target,
            successor: None,
            phase: Phase::Behind,
            next_at: now,
            work: Work::default(),
            outcome: None,
            waiters: Vec::new(),
            handle: None,
            promised: false,
            claim: Claim::None,
            timeline: Vec::new(),
            earlier_tries: 0,
            id,
        }
    }

    pub fn is_running(&self) -> bool {
        self.outcome.is_none()
    }

    /// It has ended, but something that it started may not have.
    pub fn is_winding_down(&self) -> bool {
        self.outcome.is_some() && self.phase != Phase::Concluded
    }

    pub fn reached_a_handler(&self) -> bool {
        self.work.first_calls > 0
    }

    /// The physical resource that it leaves behind.
    pub fn subject(&self) -> PhysicalKey {
        self.successor.unwrap_or(self.target)
    }

    pub fn deadline(&self) -> Time {
        self.arrived_at + self.plan.timeout
    }

    /// Brings the deadline forward, so that the last poll and the signal come before the handle
    /// expires. The signal gets twice the poll's time, which lets the sweep send it after a crash.
    pub fn fit_to_handle(&mut self, now: Time) {
        let Some(expiry) = self.handle.as_ref().and_then(AnswerUrl::expires_at) else { return };
        let life = expiry.since(self.arrived_at);
        let usable = life.saturating_sub(self.plan.last_poll_time() * 3).max(life / 2);
        if usable < self.plan.timeout {
            self.plan.full_timeout = Some(self.plan.timeout);
            self.plan.timeout = seconds(usable.as_secs());
            let deadline = self.deadline();
            self.note(
                now,
                &format!("The WaitHandle ends at {expiry}, so the deadline is {deadline}"),
            );
        }
    }

    /// After `--disable-rollback`, a failed Create may be retried as an Update.
    pub fn become_create(&mut self, now: Time) {
        self.kind = Kind::Create;
        if let Some(timeout) = self.plan.create_timeout.take() {
            (self.plan.timeout, self.plan.full_timeout) = (timeout, None);
            self.fit_to_handle(now);
        }
    }

    /// Whether CloudFormation waits for the outcome, or may come back for it.
    pub fn is_awaited(&self) -> bool {
        !self.waiters.is_empty() || self.handle.is_some() || self.claim != Claim::None
    }

    /// Longhaul tries its own Delete three times, as CloudFormation does in a cleanup.
    pub fn is_tried_again_if_it_fails(&self) -> bool {
        self.cause == Cause::Cleanup
            && self.earlier_tries < 2
            && !self.is_awaited()
            && !self.work.ended_by_hand
    }

    /// It failed so long ago that whoever retries now has most likely mended the cause.
    pub fn has_stale_failure(&self, now: Time) -> bool {
        matches!(self.outcome, Some(Outcome::Failed(_)))
            && self.work.ended_at.is_some_and(|at| at + minutes(10) < now)
    }

    /// When it fails whatever happens: the deadline, plus time for one last look where one is due.
    pub fn cut_off_at(&self) -> Time {
        match self.phase {
            Phase::Queued { .. } | Phase::Polling | Phase::AwaitingCallback { .. }
                if !self.work.made_last_poll =>
            {
                self.deadline() + self.plan.last_poll_time()
            }
            _ => self.deadline(),
        }
    }

    /// Whether an operation that has ended still waits for its callback: until one look at the
    /// mailbox after it has closed, which the longest function may put off.
    pub fn waits_for_callback(&self, now: Time) -> bool {
        !self.work.ended_by_hand && !self.work.made_last_poll && now < self.deadline() + minutes(20)
    }

    /// Moves the next call to `at`, or to the deadline if that is still ahead and comes first.
    pub fn call_at(&mut self, at: Time, now: Time) {
        self.next_at = if now < self.deadline() { at.min(self.deadline()) } else { at };
    }

    pub fn keep_notes(&mut self, notes: &Notes, now: Time) {
        if notes.state.is_some() {
            self.work.state = Secret::new(notes.state.clone());
        }
        if notes.private.is_some() {
            self.work.private = Secret::new(notes.private.clone());
        }
        if let Some(line) = notes.progress.as_ref().filter(|_| notes.progress != self.work.progress)
        {
            self.note_progress(now, line);
            self.work.progress = Some(line.clone());
        }
    }

    pub fn machine_run(&self) -> Option<MachineRun> {
        let Ok(Driver::StateMachine { arn }) = &self.plan.driver else { return None };
        Some(MachineRun { machine: arn.clone(), name: format!("longhaul-{}", self.id) })
    }

    pub fn ticket(&self, resource: &ResourceKey) -> Option<Ticket> {
        let throttle = self.plan.throttle.as_ref()?;
        Some(Ticket {
            group: throttle.group.clone(),
            arrived_at: self.arrived_at,
            operation: self.id.clone(),
            resource: resource.clone(),
            limit: throttle.concurrency,
            // A call that starts at the deadline may run for another quarter of an hour.
            expires_at: self.deadline() + minutes(30),
        })
    }
}
