//! Stack operations: forward, rollback, cleanup and deletion.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use longhaul_core::Kind;
use serde_json::{Map, Value};

use super::journal::{Holding, Phase};
use super::provision::{Change, Deployed, ROLE, Resources};
use super::stack::Status;
use super::template::{Declared, declarations, resolve};
use super::walk::walk;
use crate::cloud::Cloud;
use crate::executor::Latch;

const CLEANUP_TRIES: usize = 3;

pub(crate) struct Deployer {
    pub cloud: Rc<Cloud>,
    pub name: String,
    pub id: String,
    pub state: RefCell<State>,
    /// By logical ID and request type.
    pub failed_requests: RefCell<BTreeMap<(String, String), String>>,
}

#[derive(Default)]
pub(crate) struct State {
    pub resources: Resources,
    pub outputs: Value,
    /// What a rollback returns to. `None` until the stack has been created.
    stable: Option<Resources>,
    /// No longer the resource of their logical ID, and not yet deleted.
    strays: Vec<Deployed>,
}

/// A stack's status, and the reason if it is not the one that was asked for.
pub(crate) type Rest = (Status, Option<String>);

impl Deployer {
    pub async fn deploy(&self, template: &Value, rolls_back: bool, cancel: &Latch<String>) -> Rest {
        // The retry of a failed creation is an update of the stack.
        let is_first = self.status().is_none();
        self.enter(if is_first { Status::CreateInProgress } else { Status::UpdateInProgress });
        let declared = declarations(template);
        let follows = |a: &Rc<Declared>, b: &Rc<Declared>| a.needs.contains(&b.logical_id);
        let halt = rolls_back.then_some(cancel);
        let result = walk(&declared, follows, halt, |one| self.advance(one, cancel)).await;
        let outputs =
            result.and_then(|()| resolve(&template["Outputs"], &self.state.borrow().resources));
        let is_create = self.state.borrow().stable.is_none();
        let reason = match outputs {
            Ok(outputs) => {
                self.state.borrow_mut().outputs = outputs;
                if !is_first {
                    self.enter(Status::UpdateCompleteCleanupInProgress);
                }
                self.clean_up(|name| declared.iter().any(|one| one.logical_id == name)).await;
                return (
                    if is_create { Status::CreateComplete } else { Status::UpdateComplete },
                    None,
                );
            }
            Err(reason) => reason,
        };
        let (status, later_reason) = match (rolls_back, is_create) {
            (false, true) => (Status::CreateFailed, None),
            (false, false) => (Status::UpdateFailed, None),
            (true, true) => {
                if self.status() != Some(Status::DeleteInProgress) {
                    self.enter(Status::RollbackInProgress);
                }
                match self.empty().await {
                    Ok(()) => (Status::RollbackComplete, None),
                    Err(reason) => (Status::RollbackFailed, Some(reason)),
                }
            }
            (true, false) => self.roll_back().await,
        };
        (status, later_reason.or(Some(reason)))
    }

    pub async fn roll_back(&self) -> Rest {
        self.enter(Status::UpdateRollbackInProgress);
        self.cloud.lag(3000).await;
        let stable = self.state.borrow().stable.clone().expect("only an update can be rolled back");
        let wanted: Vec<&Deployed> = stable.values().collect();
        let follows =
            |a: &&Deployed, b: &&Deployed| a.declared.needs.contains(&b.declared.logical_id);
        let cancel = Latch::new();
        let halt = self.cloud.options.open_points.cancels_rollbacks.then_some(&cancel);
        if let Err(reason) = walk(&wanted, follows, halt, |one| self.restore(one, &cancel)).await {
            return (Status::UpdateRollbackFailed, Some(reason));
        }
        self.enter(Status::UpdateRollbackCompleteCleanupInProgress);
        self.clean_up(|name| stable.contains_key(name)).await;
        (Status::UpdateRollbackComplete, None)
    }

    pub async fn delete(&self) -> Rest {
        self.enter(Status::DeleteInProgress);
        match self.empty().await {
            Ok(()) => (Status::DeleteComplete, None),
            Err(reason) => (Status::DeleteFailed, Some(reason)),
        }
    }

    pub fn status(&self) -> Option<Status> {
        self.cloud.journal.borrow().status_at(&self.id, self.cloud.now())
    }

    pub fn enter(&self, status: Status) {
        if self.status() != Some(status) {
            self.cloud.note("stack", format_args!("{} is {status:?}", self.name));
            let entry = (self.cloud.now(), self.id.clone(), status);
            self.cloud.journal.borrow_mut().statuses.push(entry);
        }
    }

    /// The status may turn while requests of the cancelled operation are still on their way.
    pub fn show_the_cancel(&self) {
        match self.status() {
            Some(Status::CreateInProgress) => self.enter(Status::DeleteInProgress),
            Some(Status::UpdateInProgress) if self.cloud.options.open_points.turns_at_a_cancel => {
                self.enter(Status::UpdateRollbackInProgress)
            }
            _ => {}
        }
    }

    async fn empty(&self) -> Result<(), String> {
        self.cloud.lag(3000).await;
        self.remove_all(|_| false, Phase::Forward).await
    }

    async fn advance(&self, declared: &Rc<Declared>, cancel: &Latch<String>) -> Result<(), String> {
        let (name, open_points) = (&declared.logical_id, self.cloud.options.open_points);
        self.cloud.lag(1000).await;
        if let Some(reason) = cancel.get() {
            return Err(reason);
        }
        let properties = resolve(&declared.properties, &self.state.borrow().resources)?;
        let current = self.state.borrow().resources.get(name).cloned();
        match current {
            Some(current) if current.is_whole => {
                let failed = current.attempted.as_ref().filter(|failed| **failed != properties);
                let old = failed.filter(|_| open_points.retry_starts_from_failure);
                let old = old.unwrap_or(&current.properties).clone();
                let wanted = Deployed { declared: declared.clone(), ..current };
                return self.update(wanted, old, properties, Phase::Forward, cancel).await;
            }
            Some(failed) if open_points.retry_deletes_last => {
                self.state.borrow_mut().strays.push(failed)
            }
            Some(failed) => {
                self.remove(&failed, false, Phase::Forward).await?;
                self.state.borrow_mut().resources.remove(name);
                self.cloud.lag(3000).await;
            }
            None => {}
        }
        let (kind, phase, id, old_properties) = (Kind::Create, Phase::Forward, None, None);
        let change =
            Change { kind, phase, declared, id, properties: &properties, old_properties, cancel };
        let created = self.provision(change).await;
        let resource = Deployed {
            declared: declared.clone(),
            id: created.id,
            first_properties: Rc::new(properties.clone()),
            properties,
            attributes: created.outcome.clone().unwrap_or_else(|_| Map::new()),
            is_whole: created.outcome.is_ok(),
            attempted: None,
        };
        self.install(resource);
        created.outcome.map(drop)
    }

    /// Does nothing to a sound resource whose properties stay.
    async fn update(
        &self,
        mut resource: Deployed,
        old: Value,
        properties: Value,
        phase: Phase,
        cancel: &Latch<String>,
    ) -> Result<(), String> {
        if old == properties && resource.attempted.is_none() {
            self.install(resource);
            return Ok(());
        }
        let updated = self.provision(Change {
            kind: Kind::Update,
            phase,
            declared: &resource.declared,
            id: Some(&resource.id),
            properties: &properties,
            old_properties: Some(&old),
            cancel,
        });
        let updated = updated.await;
        let is_replaced = updated.id != resource.id;
        let successor = Deployed {
            id: updated.id,
            first_properties: match is_replaced {
                true => Rc::new(properties.clone()),
                false => resource.first_properties.clone(),
            },
            properties: properties.clone(),
            attributes: updated.outcome.clone().unwrap_or_default(),
            is_whole: updated.outcome.is_ok(),
            attempted: None,
            declared: resource.declared.clone(),
        };
        let (stays, stray) = if updated.outcome.is_ok() {
            if phase == Phase::Forward && self.cloud.options.open_points.cleans_up_in_old_order {
                let before = &self.state.borrow().resources[&resource.declared.logical_id];
                Rc::make_mut(&mut resource.declared).needs.clone_from(&before.declared.needs);
            }
            (successor, resource)
        } else {
            let is_untouched = is_replaced && !self.cloud.options.open_points.reverses_replacement;
            match phase {
                Phase::Forward if is_untouched => {}
                Phase::Forward => resource.attempted = Some(properties),
                _ => resource.attempted = Some(old),
            }
            (resource, self.undone(successor))
        };
        self.state.borrow_mut().strays.extend(is_replaced.then_some(stray));
        self.install(stays);
        updated.outcome.map(drop)
    }

    async fn restore(&self, stable: &Deployed, cancel: &Latch<String>) -> Result<(), String> {
        let open_points = self.cloud.options.open_points;
        self.cloud.lag(1000).await;
        if let Some(reason) = cancel.get() {
            return Err(reason);
        }
        let mut current = self.state.borrow().resources[&stable.declared.logical_id].clone();
        let mut old = current.attempted.clone().unwrap_or_else(|| current.properties.clone());
        // The rollback's own Update may have replaced it too, and is not undone.
        if current.id != stable.id && current.properties != stable.properties {
            let replacement = std::mem::replace(&mut current, stable.clone());
            self.state.borrow_mut().strays.push(self.undone(replacement));
            if !open_points.reverses_replacement {
                old = stable.properties.clone();
            }
        }
        let properties = match open_points.rollback_reads_attributes {
            true => resolve(&stable.declared.properties, &self.state.borrow().resources)?,
            false => stable.properties.clone(),
        };
        current.declared = stable.declared.clone();
        self.update(current, old, properties, Phase::Rollback, cancel).await
    }

    /// A replacement that the stack does not go on with.
    fn undone(&self, mut replacement: Deployed) -> Deployed {
        if self.cloud.options.open_points.undoes_replacement_as_a_deletion {
            let declared = Rc::make_mut(&mut replacement.declared);
            declared.retain_on_replace = declared.retain_on_delete;
        }
        replacement
    }

    fn holding(&self, one: &Deployed) -> Holding {
        Holding {
            at: self.cloud.now(),
            key: self.key(&one.declared.logical_id),
            id: one.id.clone(),
            properties: one.properties.clone(),
            first_properties: one.first_properties.clone(),
            is_whole: one.is_whole,
        }
    }

    fn install(&self, resource: Deployed) {
        let State { resources, strays, .. } = &mut *self.state.borrow_mut();
        let name = resource.declared.logical_id.clone();
        strays.retain(|stray| stray.declared.logical_id != name || stray.id != resource.id);
        resources.insert(name, resource);
    }

    async fn clean_up(&self, stays: impl Fn(&str) -> bool) {
        self.cloud.lag(3000).await;
        let _ = self.remove_all(stays, Phase::Cleanup).await;
        let mut state = self.state.borrow_mut();
        state.stable = Some(state.resources.clone());
    }

    /// Deletes the strays, and the resources that do not stay, dependents first.
    async fn remove_all(&self, stays: impl Fn(&str) -> bool, phase: Phase) -> Result<(), String> {
        let doomed: Vec<(Deployed, bool)> = {
            let State { resources, strays, .. } = &*self.state.borrow();
            let leaving = resources.values().filter(|one| !stays(&one.declared.logical_id));
            let strays = strays.iter().map(|stray| (stray.clone(), true));
            leaving.map(|one| (one.clone(), false)).chain(strays).collect()
        };
        let (deleted, dropped_one) = (RefCell::new(Vec::new()), RefCell::new(false));
        let a_relay_has_failed = Cell::new(false);
        // Only now can anything tell that a Delete has not really finished.
        let take_as_gone = |needing: Option<&String>| {
            let deleted = deleted.borrow();
            let gone = deleted.iter().filter(|(declared, _): &&(Rc<Declared>, usize)| {
                !*dropped_one.borrow() && needing.is_none_or(|name| declared.needs.contains(name))
            });
            let gone = gone.map(|(_, request)| (self.cloud.now(), *request));
            self.cloud.journal.borrow_mut().gone.extend(gone);
        };
        let follows = |(a, _): &(Deployed, bool), (b, _): &(Deployed, bool)| {
            b.declared.needs.contains(&a.declared.logical_id)
        };
        let work = async |(one, is_stray): &(Deployed, bool)| {
            let name = &one.declared.logical_id;
            // Once a relay has told the stack of a failure, `KeptItsRole` judges which roles must stay.
            let is_spare_role = one.declared.resource_type == ROLE && a_relay_has_failed.get();
            if one.is_native() && !is_stray && !is_spare_role {
                take_as_gone(Some(name));
            }
            match self.remove(one, *is_stray, phase).await {
                Ok(request) => {
                    deleted.borrow_mut().extend(request.map(|at| (one.declared.clone(), at)))
                }
                Err(_) if phase == Phase::Cleanup => *dropped_one.borrow_mut() = true,
                Err(reason) => {
                    if one.properties["Longhaul"]["Relay"].is_object() {
                        a_relay_has_failed.set(true);
                    }
                    return Err(reason);
                }
            }
            let mut state = self.state.borrow_mut();
            match is_stray {
                true => state
                    .strays
                    .retain(|other| other.id != one.id || other.declared.logical_id != *name),
                false => drop(state.resources.remove(name)),
            }
            Ok(())
        };
        walk(&doomed, follows, None, |one| work(one)).await?;
        take_as_gone(None);
        Ok(())
    }

    /// Returns the request that deleted it, if that took one.
    async fn remove(
        &self,
        one: &Deployed,
        is_stray: bool,
        phase: Phase,
    ) -> Result<Option<usize>, String> {
        let Deployed { declared, id, properties, .. } = one;
        if if is_stray { declared.retain_on_replace } else { declared.retain_on_delete } {
            self.cloud.note("stack", format_args!("{}: {id} is retained", declared.logical_id));
            self.cloud.journal.borrow_mut().retained.push(self.holding(one));
            return Ok(None);
        }
        let mut tries_left = if phase == Phase::Cleanup { CLEANUP_TRIES } else { 1 };
        loop {
            self.cloud.lag(2000).await;
            let (kind, id, old_properties, cancel) =
                (Kind::Delete, Some(&**id), None, &Latch::new());
            let change = Change { kind, phase, declared, id, properties, old_properties, cancel };
            let holding = self.holding(one);
            let deleted = self.provision(change).await;
            self.cloud.journal.borrow_mut().deleted.extend(deleted.request.map(|at| (at, holding)));
            tries_left -= 1;
            if deleted.outcome.is_ok() || tries_left == 0 {
                return deleted.outcome.map(|_| deleted.request);
            }
        }
    }

    /// Tells the journal what the stack holds, now that it has come to rest.
    pub fn take_stock(&self, status: Status) {
        let (state, mut journal) = (self.state.borrow(), self.cloud.journal.borrow_mut());
        let is_own = |one: &&Deployed| one.is_custom() && one.first_properties["Name"].is_string();
        let held = state.resources.values().chain(&state.strays).filter(is_own);
        journal.held.retain(|holding| holding.key.stack_id != self.id);
        journal.held.extend(held.map(|one| self.holding(one)));
        if status.is_stable() {
            journal
                .kept
                .extend(state.resources.values().filter(is_own).map(|one| self.holding(one)));
        }
    }
}
