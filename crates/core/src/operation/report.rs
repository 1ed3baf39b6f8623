//! An operation in words: its timeline, its view and the reasons that it gives.

use super::{Cause, Operation, Outcome, Phase, Waiter};
use crate::ids::{PhysicalId, ResourceKey};
use crate::request::Kind;
use crate::settings::Driver;
use crate::time::Time;
use crate::view::{HandlerView, OperationView, Status, TimelineEntry};
use crate::{duration, text};

/// The whole record is written at every poll, so the timeline stays short.
const MAX_TIMELINE: usize = 16;
const MAX_PROGRESS_ENTRIES: usize = 5;
const PROGRESS: &str = "Progress: ";

impl Operation {
    pub fn note(&mut self, now: Time, entry: &str) {
        if self.timeline.len() >= MAX_TIMELINE {
            self.timeline.remove(MAX_TIMELINE / 2);
        }
        self.timeline.push((now, text::line(entry, 200)));
    }

    /// A handler repeats its mistake at every poll, so each warning is noted once.
    pub fn warn(&mut self, now: Time, warning: &str) {
        let entry = text::line(&format!("Warning: {warning}"), 200);
        if self.timeline.iter().all(|(_, earlier)| *earlier != entry) {
            self.note(now, &entry);
        }
    }

    pub(super) fn note_progress(&mut self, now: Time, line: &str) {
        let is_progress = |(_, entry): &(Time, String)| entry.starts_with(PROGRESS);
        if self.timeline.iter().filter(|entry| is_progress(entry)).count() >= MAX_PROGRESS_ENTRIES
            && let Some(oldest) = self.timeline.iter().position(is_progress)
        {
            self.timeline.remove(oldest);
        }
        self.note(now, &format!("{PROGRESS}{line}"));
    }

    /// "Create", or "Rollback" for an Update that is one.
    pub fn title(&self) -> String {
        if self.cause == Cause::Rollback { "Rollback".to_owned() } else { self.kind.to_string() }
    }

    pub fn timed_out_reason(&self) -> String {
        let group = self.plan.throttle.as_ref().map_or("", |throttle| &throttle.group);
        let place_at_rate = self.work.booking.map(|booking| booking.place(self.deadline()));
        let stage = match self.phase {
            Phase::Behind => {
                " while it waited for an earlier operation's call or callback".to_owned()
            }
            Phase::Queued { place: Some(place) } => {
                format!(" in the queue of group {group}, at place {place} in line")
            }
            Phase::Queued { place: None } => format!(" in the queue of group {group}"),
            Phase::Starting | Phase::Polling if place_at_rate.is_some() => format!(
                " in the queue of group {group}, at about place {} in line for its Rate",
                place_at_rate.unwrap_or(1)
            ),
            Phase::Starting => " before its first call returned".to_owned(),
            Phase::AwaitingCallback { .. } => " with no callback".to_owned(),
            _ => String::new(),
        };
        format!(
            "{} timed out after {}{stage}.{}{} {} Operation {}.",
            self.title(),
            duration::format(self.plan.timeout),
            self.latest_news(),
            self.missing_key(),
            self.time_out_advice(),
            self.id,
        )
    }

    fn missing_key(&self) -> String {
        let what = match self.work.polls_without_key {
            0 => return String::new(),
            count if count == self.work.polls => "never came".to_owned(),
            count => format!("was missing from the last {count} results"),
        };
        format!(r#" The key "IsComplete" {what}; return {{"IsComplete": true}} at the end."#)
    }

    fn time_out_advice(&self) -> String {
        match self.plan.full_timeout {
            None => format!("Raise Longhaul.Timeouts.{} if it needs longer.", self.kind),
            Some(full) => format!(
                "Its deadline was {}, short of the full {}, because the WaitHandle expires.",
                self.deadline(),
                duration::format(full)
            ),
        }
    }

    pub fn still_running_reason(&self, waiter: &Waiter) -> String {
        let stack = waiter.asker.key.stack_name();
        let advice = if self.cause == Cause::Rollback || self.kind == Kind::Delete {
            format!("To keep waiting, run `longhaul resume {stack}`")
        } else {
            format!(
                "Longhaul answers {} early, so that the answer arrives in time. To wait for longer, \
                 add the Longhaul transform or a WaitHandle; after --disable-rollback, deploying \
                 again keeps waiting",
                duration::format(waiter.gives_up_at.since(waiter.answer_by))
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

    fn latest_news(&self) -> String {
        let news = [("progress", &self.work.progress), ("error", &self.work.trouble.last)];
        let sentence =
            |(what, text): (_, &Option<_>)| Some(format!(" Last {what}: {}.", text.as_ref()?));
        news.into_iter().filter_map(sentence).collect()
    }

    pub fn view(
        &self,
        resource: &ResourceKey,
        physical_id: Option<&PhysicalId>,
        execution: Option<&str>,
        now: Time,
    ) -> OperationView {
        let resource_type = self.event.0.string("ResourceType");
        let has_next_call =
            self.is_running() && matches!(self.phase, Phase::Starting | Phase::Polling);
        OperationView {
            operation_id: self.id.clone(),
            resource: resource.clone(),
            stack_name: resource.stack_name().to_owned(),
            resource_type: text::line(&resource_type.unwrap_or_default(), 128),
            request_type: self.kind,
            is_rollback: self.cause == Cause::Rollback,
            status: self.status(),
            reason: match &self.outcome {
                Some(Outcome::Failed(reason)) => Some(reason.clone()),
                _ => None,
            },
            physical_resource_id: physical_id.cloned(),
            handlers: self.handlers(),
            started_at: self.arrived_at.to_string(),
            configured_at: self.work.configured_at.map(|at| at.to_string()),
            ended_at: self.work.ended_at.map(|at| at.to_string()),
            deadline: self.deadline().to_string(),
            next_call_at: has_next_call.then(|| self.next_at.to_string()),
            elapsed_seconds: self.work.ended_at.unwrap_or(now).since(self.arrived_at).as_secs(),
            polls: self.work.polls,
            progress: self.work.progress.clone(),
            group: self.plan.throttle.as_ref().map(|throttle| throttle.group.clone()),
            place_in_queue: None,
            last_error: self.work.trouble.last.clone(),
            in_background: !self.is_awaited() && self.cause != Cause::Request,
            execution: execution.map(str::to_owned),
            timeline: self
                .timeline
                .iter()
                .map(|(at, text)| TimelineEntry { at: at.to_string(), text: text.clone() })
                .collect(),
        }
    }

    fn status(&self) -> Status {
        match (&self.outcome, &self.phase) {
            (Some(Outcome::Succeeded), _) => Status::Succeeded,
            (Some(Outcome::Failed(_)), _) => Status::Failed,
            (None, Phase::Behind) => Status::Waiting,
            (None, Phase::Queued { .. }) => Status::Queued,
            (None, Phase::Starting) => Status::Starting,
            (None, _) => Status::Running,
        }
    }

    fn handlers(&self) -> Vec<HandlerView> {
        let named = match &self.plan.driver {
            Ok(Driver::Functions { on_event, is_complete }) => {
                vec![("OnEvent", Some(on_event.clone())), ("IsComplete", is_complete.clone())]
            }
            Ok(Driver::StateMachine { .. }) => {
                vec![("StateMachine", self.machine_run().map(|run| run.execution_arn()))]
            }
            Ok(Driver::Callback { function }) => vec![("Callback", Some(function.clone()))],
            Err(_) => Vec::new(),
        };
        let view = |(setting, target): (&str, Option<String>)| {
            Some(HandlerView { setting: setting.to_owned(), target: target? })
        };
        named.into_iter().filter_map(view).collect()
    }
}
