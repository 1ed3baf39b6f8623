//! An operation in words: its view, its events and the reasons that it gives.

use super::{Cause, Operation, State};
use crate::base::duration;
use crate::base::ids::ResourceKey;
use crate::base::kind::Kind;
use crate::base::text;
use crate::base::time::Time;
use crate::control::view::{
    Milestone, OldStatus, OperationView, Replacement, Status, TimelineEntry,
};
use crate::lifecycle::driver::Stage;
use crate::record::held_request::HeldRequest;
use crate::record::inventory::{Inventory, Scope};
use crate::record::shared::Shared;

/// Reasons.
impl Operation {
    pub fn timed_out_reason(&self) -> String {
        let hint = self.state.run().and_then(|run| run.driver().time_out_hint(&self.work));
        let advice = match self.plan.full_timeout {
            None => format!("Raise Longhaul.Timeouts.{} if it needs longer.", self.kind),
            Some(full) => format!(
                "Its deadline was {}, short of the full {}, because the WaitHandle expires.",
                self.deadline(),
                duration::format(full)
            ),
        };
        format!(
            "{} timed out after {}{}.{}{} {advice} Operation {}.",
            self.title(),
            duration::format(self.plan.timeout),
            self.where_it_timed_out(),
            self.latest_news(),
            hint.map(|hint| format!(" {hint}")).unwrap_or_default(),
            self.id,
        )
    }

    fn where_it_timed_out(&self) -> String {
        let group = self.plan.throttle.as_ref().map_or("", |throttle| &throttle.group);
        let in_queue = format!(" in the queue of group {group}");
        match (&self.state, self.stage(), self.membership.booking) {
            (State::Blocked, ..) => {
                " while it waited for an earlier operation's call or callback".to_owned()
            }
            (State::Queued { place: Some(place), .. }, ..) => {
                format!("{in_queue}, at place {place} in line")
            }
            (State::Queued { place: None, .. }, ..) => in_queue,
            (_, Some(Stage::AwaitingCallback), _) => " with no callback".to_owned(),
            (.., Some(booking)) => {
                let place = booking.place(self.deadline());
                format!("{in_queue}, at about place {place} in line for its Rate")
            }
            (_, Some(Stage::Starting), None) => " before its first call returned".to_owned(),
            _ => String::new(),
        }
    }

    pub(super) fn still_running_reason(&self, request: &HeldRequest, key: &ResourceKey) -> String {
        let resume = format!("To keep waiting, run `longhaul resume {}`", key.stack_name());
        let advice = if self.cause == Cause::Rollback && !self.plan.may_roll_back_unawaited {
            format!("{resume}; with Longhaul.Rollback: hold, the stack waits by itself")
        } else if self.cause == Cause::Rollback || self.kind == Kind::Delete {
            resume
        } else {
            format!(
                "Longhaul answers {} early, so that the answer arrives in time. To wait for longer, \
                 add the Longhaul transform or a WaitHandle; after --disable-rollback, deploying \
                 again keeps waiting",
                duration::format(request.margin())
            )
        };
        format!(
            "{} is still running, and CloudFormation's ServiceTimeout is about to end. {advice}. \
             The work goes on until {}; see `longhaul show {}`.{}",
            self.title(),
            self.deadline(),
            self.id,
            self.latest_news(),
        )
    }

    /// "Create", or "Rollback" for an Update that is one.
    pub(super) fn title(&self) -> String {
        if self.cause == Cause::Rollback { "Rollback".to_owned() } else { self.kind.to_string() }
    }

    pub(super) fn resource_type(&self) -> String {
        self.event.0.string("ResourceType").unwrap_or_default()
    }

    pub(super) fn latest_news(&self) -> String {
        let error = self.work.last_error().map(|it| it.message.as_str());
        let news = [("progress", self.work.progress()), ("error", error)];
        news.into_iter()
            .filter_map(|(what, text)| {
                Some(format!(" Last {what}: {}.", text?.trim_end_matches('.')))
            })
            .collect()
    }
}

/// Views and events.
impl Operation {
    pub fn publish(&self, milestone: Milestone, shared: &mut Shared, now: Time) {
        shared.outbox.announce(milestone, self.view(shared, now), now);
    }

    pub fn view(&self, shared: &Shared, now: Time) -> OperationView {
        self.view_of(self.scope, shared, now)
    }

    fn replacement(&self, scope: Scope, inventory: &Inventory) -> Option<Replacement> {
        let status = match (self.kind, self.status()) {
            (Kind::Create | Kind::Update, _) => {
                return inventory.replacement_made(scope, &self.id, self.plan.adopted.as_ref());
            }
            (_, Status::Succeeded) if self.has_done_work() => OldStatus::Deleted,
            // An earlier Delete has settled it.
            (_, Status::Succeeded) if !inventory[scope.target()].exists() => return None,
            (_, Status::Succeeded) => OldStatus::DeleteSkipped,
            (_, Status::Failed) => OldStatus::DeleteFailed,
            _ => OldStatus::NotDeleted,
        };
        inventory.replacement_cleaned_up(scope.target(), status)
    }

    pub(super) fn view_of(&self, scope: Scope, shared: &Shared, now: Time) -> OperationView {
        let id = |key| shared.inventory[key].id();
        let (driver, ending) = (self.planned_driver(), self.state.ending());
        let reason = ending.and_then(|ending| ending.outcome.reason());
        let is_calling = matches!(self.stage(), Some(Stage::Starting | Stage::Polling));
        let entry =
            |(at, text): &(Time, String)| TimelineEntry { at: at.to_string(), text: text.clone() };
        let view = OperationView {
            operation_id: self.id.clone(),
            resource: shared.key.clone(),
            stack_name: shared.key.stack_name().to_owned(),
            resource_type: text::line(&self.resource_type(), 128),
            request_type: self.kind,
            is_rollback: self.cause == Cause::Rollback,
            status: self.status(),
            reason: reason.map(|it| it.message.clone()),
            reason_code: reason.map(|it| it.code),
            physical_resource_id: id(scope.latest()).or(id(scope.target())).cloned(),
            handlers: driver.map(|driver| driver.views(&self.id)).unwrap_or_default(),
            started_at: self.arrived_at.to_string(),
            configured_at: self.work.configured_at().map(|at| at.to_string()),
            ended_at: ending.map(|ending| ending.at.to_string()),
            deadline: self.deadline().to_string(),
            next_call_at: self.next_call_at().filter(|_| is_calling).map(|at| at.to_string()),
            elapsed_seconds: ending.map_or(now, |it| it.at).since(self.arrived_at).as_secs(),
            polls: self.work.polls(),
            progress: self.work.progress().map(str::to_owned),
            group: self.plan.throttle.as_ref().map(|throttle| throttle.group.clone()),
            place_in_queue: None,
            last_error: self.work.last_error().map(|it| it.message.clone()),
            last_error_code: self.work.last_error().map(|it| it.code),
            was_answered_still_running: self.was_answered_still_running,
            in_background: !self.responder.is_awaited() && self.cause != Cause::Request,
            execution: shared.execution.clone(),
            timeline: self.timeline.entries().iter().map(entry).collect(),
            replacement: None,
            job_run: driver.and_then(|driver| driver.job_run(&self.work)),
            expected_seconds: self.expected().map(|expected| expected.as_secs()),
            reused: self.plan.once.reused.clone(),
        };
        let replacement = self.replacement(scope, &shared.inventory).map(|it| it.worded_for(&view));
        OperationView { replacement, ..view }
    }

    fn status(&self) -> Status {
        match self.state {
            State::Blocked => Status::Waiting,
            State::Queued { .. } => Status::Queued,
            State::Running { .. } if self.stage() == Some(Stage::Starting) => Status::Starting,
            State::Running { .. } => Status::Running,
            State::Draining { .. } | State::Ended(_) if self.has_succeeded() => Status::Succeeded,
            State::Draining { .. } | State::Ended(_) => Status::Failed,
        }
    }
}
