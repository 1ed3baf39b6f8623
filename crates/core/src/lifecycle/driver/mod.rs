//! The kinds of handler. A driver knows its next call, what a reply means, and how to stop.
//!
//! To add a kind, implement [`Driver`] in a new file here, and give it a variant of [`Run`]. The
//! compiler then asks for its stored form. Read its setting in `settings/parse.rs`, and build it in
//! [`Run::new`]. A call that is not a Lambda Invoke also needs a [`Target`], which the engine makes.

mod callback;
mod event;
mod exchange;
mod functions;
mod job;
mod state_machine;
mod stored;
mod work;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::callback::Callback;
pub(crate) use self::event::Event;
pub(crate) use self::exchange::{Exchange, Policy};
use self::functions::Functions;
use self::job::JobRun;
pub(crate) use self::job::{
    NextPage, Preparation, Refreshed, Rounds, Step as JobStep, UpdateOfARun, has_own_run,
    has_run_of, has_run_to_delete, has_undeleted_run, identity_of, is_read_alike, recall,
    was_there,
};
use self::state_machine::StateMachine;
pub(crate) use self::work::Work;
use crate::base::ids::{OperationId, PhysicalId};
use crate::base::kind::Kind;
use crate::base::raw::Raw;
use crate::base::time::Time;
use crate::cloudformation::outcome::{Outcome, Reason};
use crate::context::CallbackAddress;
use crate::control::leftover::Finding;
use crate::control::view::HandlerView;
use crate::handler::{Mailbox, Reply, Target};
use crate::pacing::end_event::RunKey;
use crate::record::finished::Finished;
use crate::record::inventory::PhysicalKey;
use crate::record::task::Task;
use crate::settings::{Handler, HandlerSetting};

/// An operation's handlers, and how far they have got.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Run {
    Functions(Functions),
    StateMachine(StateMachine),
    Callback(Callback),
    Job(Box<JobRun>),
}

impl Run {
    /// A run that has made no call. The error is the reason to fail with.
    pub fn new(handler: Handler, callback: Option<CallbackAddress>) -> Result<Self, String> {
        Ok(match handler {
            Handler::Functions { on_event, is_complete, on_cancel } => {
                Self::Functions(Functions::new(on_event, is_complete, on_cancel))
            }
            Handler::StateMachine(arn) => Self::StateMachine(StateMachine::new(arn)),
            Handler::Callback(function) => Self::Callback(Callback::new(function, callback)?),
            Handler::Job(job) => Self::Job(JobRun::new(job).into()),
        })
    }

    /// Whether the work is done once its first calls have returned.
    pub fn ends_with_its_calls(&self, kind: Kind) -> bool {
        match self {
            Self::Functions(functions) => functions.is_complete.is_none(),
            Self::StateMachine(_) | Self::Callback(_) => false,
            Self::Job(run) if kind == Kind::Delete => run.job.definition.delete_poll.is_none(),
            Self::Job(run) => {
                run.job.definition.poll.is_none() && run.job.definition.pause.is_none()
            }
        }
    }

    pub fn driver(&self) -> &dyn Driver {
        match self {
            Self::Functions(driver) => driver,
            Self::StateMachine(driver) => driver,
            Self::Callback(driver) => driver,
            Self::Job(driver) => driver.as_ref(),
        }
    }

    pub fn driver_mut(&mut self) -> &mut dyn Driver {
        match self {
            Self::Functions(driver) => driver,
            Self::StateMachine(driver) => driver,
            Self::Callback(driver) => driver,
            Self::Job(driver) => driver.as_mut(),
        }
    }
}

pub(crate) trait Driver {
    /// Each handler's setting and value, the first call's first.
    fn handlers(&self) -> Vec<(HandlerSetting, &str)>;

    fn stage(&self) -> Stage;

    /// Asked once, before the operation is queued or makes any call.
    fn first_move(&self, _event: &Event, _expressions: Expressions) -> FirstMove {
        FirstMove::Call
    }

    fn next_call(&self, event: &Event) -> Option<Target>;

    /// How long its next call can take, if that is known without asking Lambda.
    fn longest_call(&self, _event: &Event) -> Option<Duration> {
        None
    }

    /// Whether the call reached the user's code or AWS, or may have.
    fn was_made(&self, reply: &Reply, _kind: Kind) -> bool {
        reply.was_made()
    }

    /// An operation that has ended still takes its last reply, which may name a resource.
    fn take_reply(&mut self, reply: &Reply, exchange: &mut Exchange) -> Decision;

    /// The call has outlasted the time that the backend waits, and may still be running. Returns a
    /// reason if that fails the operation. [`Reply::Lost`] follows when the lease ends.
    fn overran(&mut self, _exchange: &mut Exchange) -> Option<Reason> {
        None
    }

    /// The operation is about to fail before its work has ended. Returns a sentence for the reason,
    /// on what becomes of that work.
    fn interrupt(&mut self, _interrupted: &Interrupted) -> Option<String> {
        None
    }

    /// The operation has ended and no call is in flight. Asked until it gives [`Stop::Done`].
    fn stop(&mut self, _stopping: &Stopping) -> Stop {
        Stop::Done
    }

    /// What `longhaul show` lists.
    fn views(&self, _operation: &OperationId) -> Vec<HandlerView> {
        let view =
            |(setting, target): (_, &str)| HandlerView { setting, target: target.to_owned() };
        self.handlers().into_iter().map(view).collect()
    }

    /// The run of a job, once it has started.
    fn job_run(&self, _work: &Work) -> Option<crate::control::view::JobRun> {
        None
    }

    /// A sentence for the reason of a time-out, if the driver has seen a likely cause.
    fn time_out_hint(&self, _work: &Work) -> Option<String> {
        None
    }

    /// The run that it polls, if the backend gets an event when that ends.
    fn run_with_an_end_event(&self, _event: &Event) -> Option<RunKey> {
        None
    }

    /// Whether its polls reach the user's code, and so count towards the group's `Rate`.
    fn polls_are_paced(&self) -> bool {
        false
    }

    /// Whether the first call only sets the user's code going, and returns before any of it has run.
    fn starts_asynchronously(&self) -> bool {
        false
    }

    /// Whether it raises the alarm itself for work whose ID it never learns.
    fn reports_unnamed_work(&self) -> bool {
        false
    }

    /// Whether a new ID in a failure may be one that a helper library made up.
    fn may_make_up_ids(&self) -> bool {
        false
    }

    /// Where its callback waits, if it has one.
    fn mailbox(&self) -> Option<Mailbox> {
        None
    }

    /// Replaces the secrets in a run that was copied from another operation.
    fn renew(&mut self, _operation: &OperationId) {}
}

/// What a run is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Its first call has not returned.
    Starting,
    Polling,
    AwaitingCallback,
    /// It was told to stop, and may yet turn out to have finished.
    Stopping,
}

pub(crate) enum FirstMove {
    Call,
    /// The operation succeeds with no call, for this reason.
    Skip(&'static str),
    /// A rollback succeeds with no call, and with what the stack had before its Update.
    SkipRollback,
    /// The operation succeeds with no call, and answers as this work did.
    Reuse(Box<Finished>),
    /// An Update succeeds with no call, and with these attributes.
    Refresh(Refreshed),
    /// An Update does no work, and this run reads its attributes.
    ReadAgain(Box<Run>),
    /// No call can be made, for this reason.
    Refuse(String),
    /// A Create takes over this resource.
    Adopt(PhysicalId),
    /// A Delete succeeds with no call, and a person is told that the resource is still there.
    LeaveBehind(Finding),
    /// That takes an expression, so the operation stays blocked until `poll` looks.
    Undecided,
}

/// Whether a step may evaluate a job's expressions. The safety net does not, so that it can answer
/// even if one of them is what made the backend fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Expressions {
    Evaluated,
    Avoided,
}

/// An operation that is about to fail, as its driver needs to know it.
pub(crate) struct Interrupted<'a> {
    pub why: Interruption,
    pub kind: Kind,
    /// Its first call has been made, or is in flight.
    pub may_have_begun: bool,
    pub work: &'a Work,
}

/// Why an operation ended before its work did. `OnCancel` gets it as `Longhaul.Cause`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Interruption {
    TimedOut,
    /// By a person, with the CLI.
    Cancelled,
    Superseded,
    /// The backend could not go on with it.
    GivenUp,
}

/// What a reply means for the operation.
pub(crate) struct Decision {
    /// The physical ID to record.
    pub id: Option<PhysicalId>,
    /// The ID came with a failure, and may be one that a helper library made up.
    pub is_id_doubtful: bool,
    /// The first call has returned, so the work is under way.
    pub is_configured: bool,
    /// A person is told that the resource is still there.
    pub leftover: Option<Finding>,
    /// Another resource that the call may have worked on, with its new `Private`.
    pub also_changes: Option<(PhysicalKey, Raw)>,
    pub next: Then,
}

pub(crate) enum Then {
    CallAt(Time),
    /// Nothing of the work is running any more.
    End(Outcome),
    /// The work cannot be followed any further, though it may still be running.
    GiveUp(Reason),
}

impl Decision {
    pub fn call_at(at: Time) -> Self {
        Then::CallAt(at).into()
    }

    /// The inventory has refused the ID, for this reason.
    pub fn with_wrong_id(self, wrong_id: Reason) -> Self {
        match (self.next, self.id) {
            (Then::End(Outcome::Failed(reason)), Some(id)) if self.is_id_doubtful => {
                Self::fail(reason.code.because(format!(
                    "{} (It gave the physical ID {id}. If that is a new resource, delete it.)",
                    reason.message
                )))
            }
            (Then::End(_), _) => Self::fail(wrong_id),
            // The work is under way, and must be stopped if it can be.
            (Then::CallAt(_) | Then::GiveUp(_), _) => Then::GiveUp(wrong_id).into(),
        }
    }

    fn fail(reason: Reason) -> Self {
        Then::End(Outcome::Failed(reason)).into()
    }

    fn configured(self) -> Self {
        Self { is_configured: true, ..self }
    }

    fn naming(self, id: Option<PhysicalId>) -> Self {
        Self { id, ..self }
    }
}

impl From<Then> for Decision {
    fn from(next: Then) -> Self {
        Self {
            id: None,
            is_id_doubtful: false,
            is_configured: false,
            leftover: None,
            also_changes: None,
            next,
        }
    }
}

/// An operation that has ended, as its driver needs to know it.
pub(crate) struct Stopping<'a> {
    pub operation: &'a OperationId,
    pub kind: Kind,
    pub work: &'a Work,
    /// A person has declared that it succeeded.
    pub has_succeeded: bool,
    pub deadline: Time,
    /// A person ended it, or its poll at the deadline has been made.
    pub has_stopped_waiting: bool,
    pub now: Time,
}

pub(crate) enum Stop {
    /// There is nothing more to wait for.
    Done,
    /// The work may still be running, and cannot be stopped, so a person is told. This is its ID.
    LeftRunning(Option<PhysicalId>),
    /// The next call is already scheduled.
    Wait,
    /// Make the next call now, and carry out this task within the given time.
    PollNow(Option<(Task, Duration)>),
}
