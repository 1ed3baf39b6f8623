//! What each reply to a call means for its operation (rules 4 and 12).

use std::time::Duration;

use super::Resource;
use super::calls::{Lease, Purpose};
use super::ending::default_id;
use crate::handler::callback::{Rejection, reported_failure};
use crate::handler::error::{FunctionError, machine_failure};
use crate::handler::result::HandlerResult;
use crate::handler::{Refusal, Reply};
use crate::ids::PhysicalId;
use crate::operation::{IfEmpty, Operation, Outcome, Phase, Trouble};
use crate::request::Kind;
use crate::schedule::backoff;
use crate::settings::Driver;
use crate::text;
use crate::time::{Time, minutes, seconds};
use crate::view::Milestone;

/// How long a denial is put down to a tag that IAM has not seen yet. AWS states no bound.
const DENIAL_GRACE: Duration = minutes(1);
/// How long the sender of a malformed callback has to correct it.
const CORRECTION_TIME: Duration = minutes(3);
const MAX_CRASHES: u32 = 3;
/// A callback starts an execution by itself. This is in case that fails.
const MAILBOX_INTERVAL: Duration = minutes(2);

/// Where a reply leaves the work.
enum Turn {
    Continue(Phase, Time),
    Done(Outcome),
    /// It cannot be followed any further, though it may still be running.
    GiveUp(String),
}

fn failed(reason: String) -> Turn {
    Turn::Done(Outcome::Failed(reason))
}

impl Resource {
    /// An operation that has ended still takes its last reply, which may name a resource.
    pub(super) fn take_reply(
        &mut self,
        op: &mut Operation,
        lease: &Lease,
        reply: &Reply,
        now: Time,
    ) {
        let was_made = !matches!(reply, Reply::Refused(_) | Reply::Deferred(_));
        if !matches!(reply, Reply::Deferred(_)) {
            op.work.booking = None;
        }
        if was_made && lease.purpose.is_first_call() {
            op.work.first_calls += 1;
            op.work.raised_at_once = false;
            op.work.began_at.get_or_insert(lease.since);
        }
        if was_made {
            op.work.trouble.denied_since = None;
        }
        op.work.made_last_poll |= was_made && op.deadline() <= lease.since;

        let turn =
            if op.outcome == Some(Outcome::Succeeded) && lease.purpose != Purpose::StartMachine {
                Turn::Done(Outcome::Succeeded)
            } else {
                self.interpret(op, lease, reply, now)
            };
        match turn {
            Turn::Continue(phase, at) => {
                op.phase = phase;
                // A call that began before the deadline was not the last poll.
                let is_late = was_made && op.is_running() && op.deadline() <= now;
                op.call_at(if is_late { now } else { at }, now);
            }
            Turn::GiveUp(reason) if op.is_running() => self.give_up(op, reason, now),
            Turn::GiveUp(_) => op.phase = Phase::Quiet,
            Turn::Done(outcome) => {
                op.phase = Phase::Quiet;
                self.end(op, outcome, now);
            }
        }
    }

    /// A poll is made again once the call has been waited out. A classic function has run, so from
    /// here on only its callback counts.
    pub(super) fn overran(&mut self, op: &mut Operation, lease: &Lease, now: Time) {
        if lease.purpose == Purpose::CallbackFunction {
            let news = format!(
                "{} ran for over 14 minutes, and may have timed out",
                who(op, lease.purpose)
            );
            op.note(now, &format!("{news}; waiting for its callback"));
            op.work.trouble.last = Some(text::line(&news, 300));
            op.phase = Phase::AwaitingCallback { if_empty: IfEmpty::Wait };
        }
        op.work.trouble.crashes += u32::from(lease.purpose == Purpose::IsComplete);
        if op.work.trouble.crashes > MAX_CRASHES.max(op.plan.tolerate_errors)
            && op.is_running()
            && lease.purpose == Purpose::IsComplete
        {
            let reason = format!(
                "{} did not return within 14 minutes; it must not wait for the job.",
                who(op, lease.purpose)
            );
            self.give_up(op, reason, now);
        }
        if lease.purpose == Purpose::OnEvent {
            let reason = format!(
                "{} did not return within 14 minutes; start the job there, and wait for it in IsComplete.",
                who(op, lease.purpose)
            );
            self.end(op, Outcome::Failed(reason), now);
        }
    }

    fn interpret(&mut self, op: &mut Operation, lease: &Lease, reply: &Reply, now: Time) -> Turn {
        let who = who(op, lease.purpose);
        match (lease.purpose, reply) {
            (_, Reply::Deferred(booking)) => {
                Turn::Continue(op.phase.clone(), op.keep_booking(*booking, now))
            }
            // A new execution takes a moment to show, as a new tag does.
            (Purpose::DescribeMachine, Reply::Refused(Refusal::Missing)) => {
                refused(op, &who, &Refusal::Denied, now)
            }
            (_, Reply::Refused(refusal)) => refused(op, &who, refusal, now),

            (Purpose::Queue, Reply::Admitted) if op.deadline() <= now => {
                Turn::Continue(Phase::Queued { place: Some(1) }, now)
            }
            (Purpose::Queue, Reply::Admitted) => {
                op.work.trouble = Trouble::default();
                Turn::Continue(Phase::Starting, now)
            }
            (Purpose::Queue, Reply::Queued { place }) => {
                op.work.trouble = Trouble::default();
                Turn::Continue(Phase::Queued { place: *place }, op.deadline())
            }

            (Purpose::CallbackFunction, _) if op.phase != Phase::Starting => {
                Turn::Continue(op.phase.clone(), now)
            }
            (Purpose::CallbackFunction, _) => self.callback_function_ended(op, &who, reply, now),
            (Purpose::ReadMailbox, Reply::Pending) => mailbox_is_empty(op, now),
            (Purpose::ReadMailbox, Reply::Returned(content)) => match Rejection::read(&content.0) {
                Some(rejection) => self.callback_was_rejected(op, &who, rejection, now),
                None => self.called_back(op, lease, &content.0, now),
            },

            (Purpose::StartMachine, Reply::Pending) => {
                op.work.trouble = Trouble::default();
                self.configured(op, now);
                Turn::Continue(Phase::Polling, next_poll(op, lease, now))
            }
            (Purpose::DescribeMachine, Reply::Pending) if !op.is_running() => {
                op.work.trouble = Trouble::default();
                Turn::Continue(op.phase.clone(), now + seconds(1))
            }
            (Purpose::DescribeMachine, Reply::Pending) => {
                op.work.polls += 1;
                op.work.trouble = Trouble::default();
                Turn::Continue(Phase::Polling, next_poll(op, lease, now))
            }
            (_, Reply::MachineFailed { status, error, cause }) => failed(format!(
                "{who} {}",
                machine_failure(status, error.as_deref(), cause.0.as_deref())
            )),

            (_, Reply::Returned(payload)) => {
                self.returned(op, lease, &payload.0, now).unwrap_or_else(failed)
            }
            (_, Reply::Raised(payload)) => {
                raised(op, lease, &who, &FunctionError::read(&payload.0), now)
            }
            // The fault is Lambda's or the backend's, and a poll is safe to repeat.
            (Purpose::IsComplete, _) => {
                try_again(op, &format!("{who} was called, but its reply was lost"), now)
            }
            _ => crashed(op, lease, format!("{who} was called, but its reply was lost"), now),
        }
    }

    /// The error is the reason to fail with.
    fn returned(
        &mut self,
        op: &mut Operation,
        lease: &Lease,
        payload: &[u8],
        now: Time,
    ) -> Result<Turn, String> {
        let who = who(op, lease.purpose);
        let may_name = may_name(op, lease.purpose);
        let mut result = match HandlerResult::read(payload) {
            Ok(result) => result,
            Err(bad) => {
                if let Some(id) = bad.id.filter(|_| may_name) {
                    self.name(op, &id, now)?;
                }
                return Err(format!("{who} {}", bad.fault));
            }
        };
        op.work.trouble = Trouble::default();
        op.keep_notes(&result.notes, now);
        for warning in result.warnings() {
            op.warn(now, &format!("{} {warning}", who.split(' ').next().unwrap_or_default()));
        }
        let next_at = |op: &Operation| {
            result.notes.retry_after.map_or_else(|| next_poll(op, lease, now), |pause| now + pause)
        };

        if lease.purpose == Purpose::IsComplete {
            op.work.polls += 1;
            op.work.polls_without_key =
                if result.lacks_is_complete() { op.work.polls_without_key + 1 } else { 0 };
            if !result.is_complete().map_err(|fault| format!("{who} {fault}"))? {
                return Ok(Turn::Continue(Phase::Polling, next_at(op)));
            }
        }
        op.work.attributes.merge(&result.attributes);
        op.work.result.0.merge(&(&result.members).into());
        let is_unnamed = op.kind == Kind::Create && self.physicals[op.target].id.is_none();
        let id = result.id.take().filter(|_| may_name).or(is_unnamed.then(|| default_id(op)));
        id.map_or(Ok(()), |id| self.name(op, &id, now))?;

        if lease.purpose == Purpose::OnEvent {
            self.configured(op, now);
            if let Ok(Driver::Functions { is_complete: Some(_), .. }) = op.plan.driver {
                return Ok(Turn::Continue(Phase::Polling, next_at(op)));
            }
        }
        Ok(Turn::Done(Outcome::Succeeded))
    }

    fn called_back(&mut self, op: &mut Operation, lease: &Lease, body: &[u8], now: Time) -> Turn {
        let Some(reason) = reported_failure(body) else {
            return self.returned(op, lease, body, now).unwrap_or_else(failed);
        };
        let id = match HandlerResult::read(body) {
            Ok(result) => {
                op.keep_notes(&result.notes, now);
                op.work.attributes.merge(&result.attributes);
                op.work.result.0.merge(&(&result.members).into());
                result.id
            }
            Err(bad) => bad.id,
        };
        op.work.trouble = Trouble::default();
        let reason = format!("{} reported FAILED: {reason}", who(op, lease.purpose));
        self.callback_failed(op, reason, id, now)
    }

    fn callback_was_rejected(
        &mut self,
        op: &mut Operation,
        who: &str,
        Rejection { fault, id }: Rejection,
        now: Time,
    ) -> Turn {
        let reason = format!("{who} sent a malformed callback: {fault}");
        let fails_at = *op.work.rejected_at.get_or_insert(now) + CORRECTION_TIME;
        match &op.phase {
            Phase::AwaitingCallback { if_empty: IfEmpty::Fail(error) } => {
                self.callback_failed(op, format!("{reason}. {error}"), id, now)
            }
            _ if fails_at <= now || op.deadline() <= now => {
                self.callback_failed(op, reason, id, now)
            }
            _ => {
                op.warn(now, &format!("Unless it is corrected by {fails_at}, this fails: {fault}"));
                op.work.trouble.last = Some(text::line(&reason, 300));
                Turn::Continue(Phase::AwaitingCallback { if_empty: IfEmpty::Wait }, fails_at)
            }
        }
    }

    /// The ID is still recorded, so that what it names is deleted.
    fn callback_failed(
        &mut self,
        op: &mut Operation,
        reason: String,
        id: Option<PhysicalId>,
        now: Time,
    ) -> Turn {
        let is_unnamed = op.kind == Kind::Create && self.physicals[op.target].id.is_none();
        let id = id.filter(|_| may_name(op, Purpose::ReadMailbox));
        failed(match id.or(is_unnamed.then(|| default_id(op))) {
            // It may be only the log stream that cfn-response puts in place of a missing ID.
            Some(id) if self.name(op, &id, now).is_err() => format!(
                "{reason} (It gave the physical ID {id}. If that is a new resource, delete it.)"
            ),
            _ => reason,
        })
    }

    fn configured(&mut self, op: &mut Operation, now: Time) {
        if op.is_running() {
            op.work.configured_at = Some(now);
            op.phase = match op.plan.callback {
                Some(_) => Phase::AwaitingCallback { if_empty: IfEmpty::Wait },
                None => Phase::Polling,
            };
            op.note(now, "The first call returned");
            self.announce(op, Milestone::Configured, now);
        }
    }

    fn callback_function_ended(
        &mut self,
        op: &mut Operation,
        who: &str,
        reply: &Reply,
        now: Time,
    ) -> Turn {
        let if_empty = match reply {
            Reply::Returned(_) => {
                op.work.trouble = Trouble::default();
                self.configured(op, now);
                IfEmpty::Wait
            }
            Reply::Raised(payload) => {
                let error = FunctionError::read(&payload.0);
                if error.is_throttling() && op.plan.throttle.is_some() {
                    op.work.trouble.last = Some(text::line(&format!("{who} {error}"), 300));
                    IfEmpty::CallAgain
                } else {
                    op.work.raised_at_once = op.work.first_calls == 1 && !error.is_crash();
                    IfEmpty::Fail(format!("{who} {error}"))
                }
            }
            _ if op.work.trouble.crashes < MAX_CRASHES => {
                op.work.trouble.crashes += 1;
                // It may have started work that will call back, so an ended operation waits for that.
                if op.is_running() { IfEmpty::CallAgain } else { IfEmpty::Wait }
            }
            _ => IfEmpty::Fail(format!("{who} was called, but its reply was lost")),
        };
        Turn::Continue(Phase::AwaitingCallback { if_empty }, now)
    }
}

/// CloudFormation ignores a Delete's ID, and the CDK Provider checks only `OnEvent`'s.
fn may_name(op: &Operation, purpose: Purpose) -> bool {
    match op.kind {
        Kind::Create => true,
        Kind::Update => !op.plan.keep_id,
        Kind::Delete => !matches!(purpose, Purpose::ReadMailbox | Purpose::IsComplete),
    }
}

fn mailbox_is_empty(op: &mut Operation, now: Time) -> Turn {
    match op.phase.clone() {
        Phase::AwaitingCallback { if_empty: IfEmpty::Fail(reason) } => failed(reason),
        Phase::AwaitingCallback { if_empty: IfEmpty::CallAgain } => {
            op.work.trouble.refusals += 1;
            Turn::Continue(Phase::Starting, now + retry_pause(op, op.work.trouble.refusals))
        }
        phase => Turn::Continue(phase, now + MAILBOX_INTERVAL),
    }
}

fn raised(op: &mut Operation, lease: &Lease, who: &str, error: &FunctionError, now: Time) -> Turn {
    let (is_poll, reason) = (lease.purpose == Purpose::IsComplete, format!("{who} {error}"));
    if error.is_throttling() && (is_poll || op.plan.throttle.is_some()) {
        return try_again(op, &reason, now);
    }
    if !is_poll {
        op.work.raised_at_once = op.work.first_calls == 1 && !error.is_crash();
        return failed(reason);
    }
    if error.is_crash() {
        return crashed(op, lease, reason, now);
    }
    op.work.polls += 1;
    op.work.trouble.errors += 1;
    if op.work.trouble.errors > op.plan.tolerate_errors {
        return failed(reason);
    }
    remember(op, &reason, now);
    Turn::Continue(Phase::Polling, next_poll(op, lease, now).max(now + seconds(1)))
}

/// The call was cut off, or its caller was.
fn crashed(op: &mut Operation, lease: &Lease, reason: String, now: Time) -> Turn {
    // Longhaul's own look-ups are retried for as long as the operation lasts.
    if lease.purpose.is_first_call() || lease.purpose == Purpose::IsComplete {
        op.work.trouble.crashes += 1;
    }
    let tolerated = if lease.purpose == Purpose::IsComplete { op.plan.tolerate_errors } else { 0 };
    if op.work.trouble.crashes > MAX_CRASHES.max(tolerated) && op.is_running() {
        return Turn::GiveUp(reason);
    }
    remember(op, &reason, now);
    Turn::Continue(op.phase.clone(), now + retry_pause(op, op.work.trouble.crashes))
}

fn refused(op: &mut Operation, who: &str, refusal: &Refusal, now: Time) -> Turn {
    let missing = format!(
        "{who} is missing or untagged. Check that it exists, and that it has the tag `longhaul` \
         with the value `{}`.",
        op.plan.backend
    );
    match refusal {
        Refusal::Busy(code) => try_again(op, &format!("{who} could not be reached: {code}"), now),
        Refusal::Denied
            if now < *op.work.trouble.denied_since.get_or_insert(now) + DENIAL_GRACE =>
        {
            let waiting = format!(
                "{who} is missing or untagged, or IAM has yet to see its tag. Waiting up to a minute \
                 for IAM."
            );
            remember(op, &waiting, now);
            Turn::Continue(op.phase.clone(), now + retry_pause(op, 2))
        }
        Refusal::Denied | Refusal::Missing => Turn::GiveUp(missing),
        Refusal::Rejected(why) => Turn::GiveUp(format!("{who} could not be called: {why}")),
    }
}

fn try_again(op: &mut Operation, reason: &str, now: Time) -> Turn {
    op.work.trouble.refusals += 1;
    remember(op, reason, now);
    Turn::Continue(op.phase.clone(), now + retry_pause(op, op.work.trouble.refusals))
}

/// At least a second, so that the pause is a Wait state and frees the function.
fn retry_pause(op: &Operation, failures: u32) -> Duration {
    let jitter = op.id.jitter(op.work.polls.wrapping_mul(64).wrapping_add(failures));
    backoff(failures, seconds(2), seconds(20), jitter)
}

fn remember(op: &mut Operation, error: &str, now: Time) {
    if op.work.trouble.last.replace(text::line(error, 300)).is_none() {
        op.note(now, &format!("Trying again: {error}"));
    }
}

fn next_poll(op: &Operation, lease: &Lease, now: Time) -> Time {
    let began_at = op.work.began_at.unwrap_or(op.arrived_at);
    op.plan.schedule.next_poll(op.work.polls, began_at, lease.since, now)
}

/// The setting and its value, as a reason names them.
fn who(op: &Operation, purpose: Purpose) -> String {
    match (&op.plan.driver, purpose) {
        (_, Purpose::Queue) | (Err(_), _) => "The group's queue".to_owned(),
        (Ok(Driver::Functions { is_complete: Some(name), .. }), Purpose::IsComplete) => {
            format!("IsComplete ({name})")
        }
        (Ok(Driver::Functions { on_event, .. }), _) => format!("OnEvent ({on_event})"),
        (Ok(Driver::StateMachine { arn }), _) => format!("StateMachine ({arn})"),
        (Ok(Driver::Callback { function }), _) => format!("Callback ({function})"),
    }
}
