//! Someone who deploys, cancels, retries and deletes a stack, at random.

use std::time::Duration;

use fastrand::Rng;
use longhaul_core::Kind;
use longhaul_core::time::{hours, seconds};

use super::design::{ADOPTED_ID, Design, Form, Siblings};
use super::operator::step_in;
use super::setting::Setting;
use super::{Tally, percent, pick};
use crate::aws::Put;
use crate::cloudformation::{Ending, Request, Stack, Status};
use crate::faults::up_to;
use crate::job_api::{Once, Updates};
use crate::world::World;

/// Enough for a rollback or a Delete that needs one retry an hour.
const MAX_RETRIES: u32 = 16;

pub(super) struct User<'a> {
    world: &'a World,
    setting: &'a Setting,
    rng: Rng,
    tally: &'a mut Tally,
    stack: Stack,
    edits: u32,
    /// All that it has deployed, or tried to.
    designs: Vec<Design>,
}

impl<'a> User<'a> {
    pub fn new(world: &'a World, setting: &'a Setting, rng: Rng, tally: &'a mut Tally) -> Self {
        Self {
            world,
            setting,
            rng,
            tally,
            stack: world.stack("shop"),
            edits: 0,
            designs: Vec::new(),
        }
    }

    pub fn live(mut self) {
        let mut tried = Design::first(self.setting, &mut self.rng);
        self.count(match self.setting.job() {
            Some(shape) => format!("job {:?}", shape.repeat),
            None => format!("driver {:?}", self.setting.driver),
        });
        let steps = self.setting.steps();
        let has = [
            (steps.has_no_start, "no Start"),
            (steps.updates == Updates::Skipped, "Update: skip"),
            (steps.pause.is_some(), "For"),
            (steps.once == Some(Once::Per), "OncePer"),
            (steps.once == Some(Once::Skip), "Rollback: skip"),
        ];
        for (_, what) in has.into_iter().filter(|(has_it, _)| *has_it) {
            self.count(format!("jobs with {what}"));
        }
        let is_day_long = self.setting.open_points.day_long_handles;
        self.count(format!("handles of {} hours", if is_day_long { 24 } else { 12 }));
        if tried.adopts {
            self.count("adoptions".to_owned());
            self.world.existing_database(&self.stack, "Db", ADOPTED_ID, "n0");
        }
        let (mut deployed, mut status) = (tried, self.deploy(tried, true));
        let has_a_job = self.setting.job().is_some();
        for _ in 0..self.rng.u32(0..if has_a_job { 6 } else { 4 }) {
            self.pause();
            self.edits += 1;
            status = match status {
                Status::UpdateFailed if percent(&mut self.rng, 30) => {
                    self.retry(Stack::continue_rollback)
                }
                Status::UpdateRollbackFailed => self.retry(Stack::continue_rollback),
                Status::CreateFailed | Status::UpdateFailed
                    if has_a_job && percent(&mut self.rng, 70) =>
                {
                    let stable = (status == Status::UpdateFailed).then_some(deployed);
                    tried = self.way_out_of_failure(tried, stable);
                    self.deploy(tried, false)
                }
                Status::CreateFailed | Status::UpdateFailed => {
                    tried = tried.retriggered(self.edits, self.setting, &mut self.rng);
                    self.deploy(tried, false)
                }
                Status::UpdateRollbackComplete
                    if percent(&mut self.rng, if steps.once.is_some() { 70 } else { 30 }) =>
                {
                    self.deploy(tried, true)
                }
                _ if status.is_stable()
                    && has_a_job
                    && self.edits > 1
                    && percent(&mut self.rng, 35) =>
                {
                    self.count("returns to an earlier template".to_owned());
                    tried = pick(&mut self.rng, &self.designs).repeated(self.edits);
                    self.deploy(tried, true)
                }
                _ if status.is_stable() => {
                    tried = deployed.edited(self.edits, self.setting, &mut self.rng);
                    self.deploy(tried, true)
                }
                _ => break,
            };
            if matches!(status, Status::CreateComplete | Status::UpdateComplete) {
                deployed = tried;
            }
        }
        if status != Status::RollbackComplete && percent(&mut self.rng, 70) {
            self.pause();
            self.retry(Stack::delete);
        }
    }

    /// After `--disable-rollback`: on to a new template, or back to any that has been tried.
    fn way_out_of_failure(&mut self, failed: Design, stable: Option<Design>) -> Design {
        let (setting, edit) = (self.setting, self.edits);
        let next = match (self.rng.u32(..3), stable) {
            (0, Some(stable)) => {
                self.count("returns to the last good template without a rollback".to_owned());
                return stable.repeated(edit);
            }
            (1, _) => failed.edited(edit, setting, &mut self.rng),
            _ => pick(&mut self.rng, &self.designs).repeated(edit),
        };
        // A wait condition that has failed fails again, unless the transform gives it a new handle.
        match next.form {
            Form::Expanded => next.retriggered(edit, setting, &mut self.rng),
            _ => next,
        }
    }

    fn deploy(&mut self, design: Design, may_roll_back: bool) -> Status {
        self.designs.push(design);
        self.count(format!("form {:?}", design.form));
        self.world.cloud.note("user", format_args!("{design:?}"));
        let (roll, moment) = (self.rng.u32(..100), self.moment());
        // A sibling's rollback matters only in a deployment that fails, so more of these do.
        let is_fragile = self.setting.has_fragile_sibling;
        let is_doomed = (is_fragile || self.setting.steps().once.is_some())
            && self.edits > 0
            && percent(&mut self.rng, 30);
        let siblings = Siblings {
            fail_after: (roll < 12 || is_doomed).then_some(moment),
            fail_rollback_after: is_fragile.then(|| self.moment()),
        };
        let template = design.template(self.setting, siblings);
        let keeps_failure_from = if self.setting.keeps_failures { 50 } else { 90 };
        self.call_the_operator();
        let ending = if !may_roll_back || roll >= keeps_failure_from {
            self.stack.deploy_without_rollback(template)
        } else {
            self.stack.begin_deploy(template);
            match roll {
                12..26 => self.stack.wait_for(moment).unwrap_or_else(|| self.stack.cancel()),
                _ => self.stack.wait(),
            }
        };
        let is_complete = matches!(ending.status, Status::CreateComplete | Status::UpdateComplete);
        if is_complete && design.has_database && design.form != Form::ByHand {
            self.inspect_app(design);
        }
        self.record(&ending)
    }

    /// The operator comes at some time in what the user does next, or in its rollback.
    fn call_the_operator(&mut self) {
        if self.setting.has_operator && percent(&mut self.rng, 70) {
            let (cloud, after) = (&self.world.cloud, self.moment() * self.rng.u32(1..=2));
            cloud.executor.spawn(step_in(cloud.clone(), after, self.rng.fork()));
        }
    }

    /// A dependent must have been given the final attributes of the real database.
    fn inspect_app(&self, design: Design) {
        if self.rests_on_a_background_rollback() {
            return;
        }
        let (app, ledger) = (self.stack.properties("App"), self.world.cloud.ledger.borrow());
        let name = design.full_name(self.setting);
        let mut things = ledger.things.iter().filter(|thing| thing.owner.logical_id == "Db");
        let is_right = things.any(|thing| {
            (thing.name == name && thing.deleted_at.is_none())
                && app["Endpoint"] == format!("{}:s{}", thing.id, design.size)
                && (design.form != Form::Expanded || app["Database"] == thing.id)
        });
        let (steps, size) = (self.setting.steps(), format!("s{}", design.size));
        let is_computed = steps.has_no_start && app["Endpoint"] == size;
        let is_of_a_run = self.world.cloud.job_api.borrow().as_ref().is_some_and(|api| {
            let now = self.world.now();
            let reusable =
                api.runs.iter().filter(|it| steps.once.is_some() && it.has_succeeded_by(now));
            api.standing(now).chain(reusable).any(|run| {
                (run.name() == name
                    && run.place == design.edition.place
                    && (run.parameters["Size"] == size || steps.may_keep_the_size()))
                    && app["Endpoint"] == run.endpoint()
                    && (design.form != Form::Expanded
                        || app["Database"].as_str().is_some_and(|id| run.is_named_by(id)))
            })
        });
        if !is_right && !is_of_a_run && !is_computed {
            self.world
                .cloud
                .breach(format!("a dependent of {name}, size s{}, has {app}", design.size));
        }
    }

    /// Whether the backend has had no Update since a rollback that it let go. Nothing has then asked
    /// it for the attributes that the rollback ends with. A replacement that was only deleted again
    /// asks for none either. It has cut the rollback short, so the alarm must have been raised.
    fn rests_on_a_background_rollback(&self) -> bool {
        let cloud = &self.world.cloud;
        let (journal, buckets) = (cloud.journal.borrow(), cloud.buckets.borrow());
        let (held, usage) = (self.stack.physical_id("Db"), cloud.usage.borrow());
        let was_undone_with_the_alarm = |request: &Request| {
            let gave_another_id = |answer: &Put| answer.body["PhysicalResourceId"] != held;
            (request.event["PhysicalResourceId"] == held)
                && buckets.puts(request.url()).first().is_some_and(gave_another_id)
                && usage.has_background_alarm_since(request.sent_at)
        };
        let last = journal.requests.iter().rfind(|it| {
            (it.resource.logical_id == "Db" && it.kind != Kind::Delete)
                && !was_undone_with_the_alarm(it)
        });
        last.is_some_and(|last| {
            buckets.puts(last.url()).first().is_some_and(|it| journal.lets_a_rollback_go(last, it))
        })
    }

    /// As a rule it goes on until the operation succeeds. Sometimes the user gives up.
    fn retry(&mut self, operation: fn(&Stack) -> Ending) -> Status {
        let mut retries = if percent(&mut self.rng, 85) { MAX_RETRIES } else { 0 };
        loop {
            self.call_the_operator();
            let status = self.record(&operation(&self.stack));
            if retries == 0
                || !matches!(status, Status::UpdateRollbackFailed | Status::DeleteFailed)
            {
                return status;
            }
            retries -= 1;
            self.world.run_for(up_to(self.setting.service_timeout, &mut self.rng));
        }
    }

    fn pause(&mut self) {
        self.world.run_for(match self.rng.u32(..100) {
            0..4 => hours(50),
            4..30 => up_to(self.setting.long_timeout, &mut self.rng),
            _ => seconds(2),
        });
    }

    /// When in a deployment something interrupts it: most often where the backend is busy.
    fn moment(&mut self) -> Duration {
        match self.rng.u32(..4) {
            0 => seconds(2) + up_to(seconds(8), &mut self.rng),
            1 => self.setting.hold() + up_to(seconds(10), &mut self.rng),
            2 => up_to(self.setting.hold(), &mut self.rng),
            _ => self.setting.long_timeout.mul_f64(self.rng.f64() / 2.0),
        }
    }

    fn record(&mut self, ending: &Ending) -> Status {
        let length = if ending.took > self.setting.service_timeout { "long" } else { "short" };
        self.count(format!("{:?}, {length}", ending.status));
        ending.status
    }

    fn count(&mut self, what: String) {
        *self.tally.entry(what).or_default() += 1;
    }
}
