//! `poll`: makes the calls that are due, and tells the state machine how long to wait.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use longhaul_core::handler::{Call, CallId, MAX_CALL, Reply};
use longhaul_core::time::{hours, seconds};
use longhaul_core::{Effect, Next as Due, Resource, ResourceKey, Time};

use crate::effects::ALL;
use crate::ports::{Platform, Result};
use crate::session::Session;
use crate::{Engine, Next, PollEvent, Step};

/// A call begun later than this might outlast the function's own 15 minutes.
const CALLS_BEGIN_WITHIN: Duration = seconds(35);
/// A Wait ends at least this long before a poll is due, as the function takes time to reach.
const WAIT_ENDS_EARLY: Duration = Duration::from_millis(100);
/// A Wait state cannot count less than this, so the function always sleeps through it.
const SHORTEST_WAIT: Duration = seconds(1).saturating_add(WAIT_ENDS_EARLY);
/// So that an execution that has been replaced finds out, and ends.
const LONGEST_WAIT: Duration = hours(1);
/// While a function's timeout is unknown, its lost call is waited out for longer than most operations have.
const LOOK_UP_AGAIN_AFTER: Duration = seconds(120);
/// Only a function with a timeout above the usual limit can run for longer.
const USUAL_LONGEST_RUN: Duration = Duration::from_secs(15 * 60);
/// A turn is at most 9 history events, which leaves 16,000 of the 25,000 for retries.
const MAX_TURNS: u32 = 1000;

impl<P: Platform> Engine<P> {
    /// Returns the next step, if an execution has asked.
    pub async fn poll(&self, event: PollEvent) -> Result<Option<Step>> {
        match event {
            // To save transitions, the state machine looks at `Next` only at every third turn.
            PollEvent::Task(step) if step.next == Next::Done => Ok(Some(step)),
            PollEvent::Task(step) => {
                let due = self.drive(&step.resource, Some(&step)).await?;
                Ok(Some(self.next_step(&step, due).await))
            }
            PollEvent::Direct { resource } => self.poll_directly(&resource).await.map(|()| None),
        }
    }

    /// Does what an execution's first step would, and starts an execution only for what is left.
    /// After a crash, Lambda invokes it again, and the sweep stands behind that.
    async fn poll_directly(&self, key: &ResourceKey) -> Result<()> {
        match self.drive(key, None).await {
            Ok(Due::Done) => return Ok(()),
            Ok(_) => {}
            // An execution tries again sooner than Lambda does.
            Err(fault) => self.report("poll", &fault),
        }
        self.launch_patiently(&Step::first(key, self.platform.random())).await
    }

    /// Goes on until the record has nothing to do that is worth waiting for here.
    async fn drive(&self, key: &ResourceKey, step: Option<&Step>) -> Result<Due> {
        let execution = step.map(|step| step.execution.as_str());
        let stop_at = self.platform.now() + CALLS_BEGIN_WITHIN;
        let mut session = Session::new(&self.platform, key);
        let mut newcomer = step.filter(|step| step.turn == 0);
        let mut finished: Option<(CallId, Reply)> = None;
        let mut samples = Vec::new();
        // Each request starts an execution, and the function of the one before may still be asleep.
        // If these slept too, a row of relays would use up a small account's functions.
        let has_just_taken_over = Cell::new(false);
        loop {
            let id = CallId(format!("{:032x}", self.platform.random()));
            // A refusal may mean that the account has no function to spare, so this one makes room.
            let was_refused = matches!(finished, Some((_, Reply::Refused(_))));
            // One write records the last call's reply and begins the next call.
            let decide = |resource: &mut Resource, now: Time| {
                if let Some(step) = newcomer {
                    has_just_taken_over.set(resource.take_over(&step.execution, now));
                }
                let sample =
                    finished.as_ref().and_then(|(id, reply)| resource.finish_call(id, reply, now));
                resource.withdraw_call(&id);
                let drives = resource.is_driven_by(execution);
                if !drives && finished.is_none() {
                    return (None, Vec::new(), None);
                }
                resource.advance(now);
                let call =
                    if drives && now < stop_at { resource.begin_call(&id, now) } else { None };
                (call, resource.take_effects(ALL, now), sample)
            };
            let (call, effects, sample) = loop {
                match session.commit(decide).await {
                    // Giving up a reply would mean calling the handler again.
                    Err(fault)
                        if finished.is_some() && self.platform.now() < stop_at + MAX_CALL =>
                    {
                        self.report("record a reply", &fault);
                    }
                    committed => break committed?,
                }
            };
            let had_call = finished.take().is_some();
            newcomer = None;
            samples.extend(sample);

            if let Some(call) = call {
                has_just_taken_over.set(false);
                finished = Some((id, self.attend(&mut session, &call, effects).await));
                continue;
            }
            let was_replaced = !session.resource().is_driven_by(execution);
            if had_call && was_replaced && !session.resource().is_idle() {
                // The newer execution is waiting this call out, and need not wait any longer.
                self.wake(key).await.unwrap_or_else(|fault| self.report("hand over", &fault));
            }
            self.carry_out(&mut session, effects, ALL).await?;
            self.bound_foreign_call(&mut session, execution).await?;
            for sample in samples.drain(..) {
                self.learn(&sample).await;
            }
            if !was_replaced {
                self.inquire(&mut session).await?;
            }

            let now = self.platform.now();
            // A turn of the state machine costs as much as 35 s of this function.
            let may_sleep =
                !has_just_taken_over.get() && session.resource().may_keep_a_function_waiting();
            let sleeps_through =
                |at: Time| at.max(now) < stop_at && (at <= now + SHORTEST_WAIT || may_sleep);
            match session.resource().next_for(execution) {
                Due::Poll(at) if was_refused => {
                    let whole_seconds = at + Duration::from_millis(999) + WAIT_ENDS_EARLY;
                    let alarm = session.resource().alarm_at().unwrap_or(whole_seconds);
                    return Ok(Due::Poll(whole_seconds.min(alarm)));
                }
                Due::Poll(at) if sleeps_through(at) => {
                    self.platform.sleep_until(at).await;
                }
                Due::Poll(at) if session.resource().unbounded_call().is_some() => {
                    return Ok(Due::Poll(at.min(now + LOOK_UP_AGAIN_AFTER)));
                }
                due => return Ok(due),
            }
        }
    }

    /// Makes a call, and keeps the record's other appointments while it lasts (rule 3).
    async fn attend(
        &self,
        session: &mut Session<'_, P>,
        call: &Call,
        effects: Vec<Effect>,
    ) -> Reply {
        let mut reply = pin!(self.make(call));
        let mut effects = Some(effects);
        loop {
            let upkeep = async {
                let done = match effects.take() {
                    Some(effects) => self.carry_out(session, effects, ALL).await,
                    None => self.settle(session, ALL, Resource::advance).await,
                };
                if let Err(fault) = done {
                    self.report("attend to the record during a call", &fault);
                }
            };
            if let Either::Left((reply, upkeep)) = select(reply.as_mut(), pin!(upkeep)).await {
                upkeep.await;
                return reply;
            }
            let Some(alarm) = session.resource().alarm_at() else { return reply.await };
            if let Some(reply) = self.until(alarm, reply.as_mut()).await {
                return reply;
            }
        }
    }

    /// A call that this function is not attending may have lost its caller.
    async fn bound_foreign_call(
        &self,
        session: &mut Session<'_, P>,
        execution: Option<&str>,
    ) -> Result<()> {
        let resource = session.resource();
        if !resource.is_driven_by(execution) {
            return Ok(());
        }
        let (overrun, unbounded) = (resource.overrun_callback(), resource.unbounded_call());
        if let Some((id, mailbox)) = overrun
            && self.platform.collect(&mailbox).await?.is_some()
        {
            // The function may run on after its callback, so the next call still waits that long.
            return session.commit(|resource, _| resource.bound_call(&id, USUAL_LONGEST_RUN)).await;
        }
        let Some((id, function)) = unbounded else { return Ok(()) };
        for pause in [0, 200, 800].map(Duration::from_millis) {
            self.platform.sleep_until(self.platform.now() + pause).await;
            if let Ok(limit) = self.platform.time_limit(&function).await {
                return session.commit(|resource, _| resource.bound_call(&id, limit)).await;
            }
        }
        Ok(())
    }

    /// A Wait state counts whole seconds, so it is rounded down and the function sleeps the rest.
    pub(crate) async fn next_step(&self, step: &Step, due: Due) -> Step {
        let (next, at) = match due {
            Due::Poll(at) => (Next::Poll, at - WAIT_ENDS_EARLY),
            Due::Signal(at) => (Next::Signal, at + Duration::from_millis(999)),
            Due::Done => return step.then(Next::Done, 0),
        };
        if step.turn >= MAX_TURNS && self.wake(&step.resource).await.is_ok() {
            return step.then(Next::Done, 0);
        }
        step.then(next, at.since(self.platform.now()).min(LONGEST_WAIT).as_secs())
    }
}
