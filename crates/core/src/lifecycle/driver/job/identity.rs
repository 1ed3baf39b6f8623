//! Which run a physical resource stands for. A run is known by its account, its region and its ID.

use serde_json::Value;

use super::delete::has_a_delete_step;
use super::inputs::Inputs;
use super::refresh::Basis;
use super::run::{Place, Run};
use crate::base::ids::PhysicalId;
use crate::base::kind::Kind;
use crate::base::raw::Raw;
use crate::cloudformation::request::Properties;
use crate::job::{Repeat, Step};
use crate::record::history::LastUpdate;
use crate::record::inventory::{Physical, PhysicalKey};

impl Inputs<'_> {
    /// Whether this ID, in the job's account and region, is that run's.
    fn means(self, id: &str, run: &Run) -> bool {
        run.id == id && self.is_in_the_place_of(run)
    }

    /// The runs of all resources that the record knows and that may still be there, newest first.
    fn known_runs(self) -> impl Iterator<Item = Run> {
        let all = self.inventory.all().rev();
        let kept = all.filter(|(_, it)| !it.is_deleted() || it.is_perhaps_retained);
        kept.filter_map(|(_, physical)| Run::of(physical))
    }

    /// The run with this ID in the job's place, if it belongs to this resource. One that was retained
    /// does not any more.
    pub(super) fn own_run(self, id: &str) -> Option<Run> {
        let held = self.inventory.held_with(self.target).filter_map(Run::of);
        // A handler may have made what the stack holds, before the resource became a job.
        let inherited = Run::known_by_id(self.target, self.place(), self.towards)
            .filter(|_| self.kind == Kind::Update && self.earlier_run().is_none());
        held.chain(inherited).find(|run| self.means(id, run))
    }

    /// If every run gets a new ID, a known one means that `Start` has started nothing. The text
    /// continues a sentence that starts with the job's name.
    pub(super) fn why_not_new(self, id: &str) -> Option<String> {
        let definition = &self.job.definition;
        let start = definition.start.as_ref().filter(|_| self.job.has_new_ids())?;
        let is_it = |run: Run| self.means(id, &run);
        // An older run's Delete may have taken effect unseen, and freed its name.
        let may_be_freed = |physical: &Physical| {
            let was_replaced = self.kind == Kind::Update && physical != self.target;
            let has_a_delete = definition.delete.is_some() || has_a_delete_step(physical);
            start.repeat() == Repeat::Unsafe
                && (physical.had_a_delete || (was_replaced && has_a_delete))
        };
        let standing = self.inventory.all().filter(|(_, it)| !it.is_deleted() && !may_be_freed(it));
        let is_known = standing.filter_map(|(_, physical)| Run::of(physical)).any(is_it);
        // A service may remember a token after its run was cleaned up. But if `Delete` has freed a
        // name, a new run may have it again.
        let may_revive = start.token_parameter().is_some()
            || (start.repeat() != Repeat::Unsafe && definition.delete.is_none());
        let mut deleted = self.inventory.all().filter(|(_, it)| it.is_deleted());
        // An entry that keeps no place is known by its ID alone, until a newer one takes that ID over.
        let last =
            self.inventory.all().rfind(|(_, it)| it.id().is_some_and(|it| it.as_str() == id));
        let was_known = deleted.any(|(key, physical)| match Run::of(physical) {
            Some(run) => is_it(run),
            None => last.is_some_and(|(last, _)| last == key),
        });
        (is_known || (may_revive && was_known)).then(|| {
            let token = start.token_parameter().unwrap_or("the token or name of its Start");
            format!(
                "did not run again, as {} answered with the earlier run {id}. Change {token} with \
                 every Update, or leave it out.",
                start.call
            )
        })
    }

    /// After `--disable-rollback`, a `Start` may give the name of a resource that was replaced, and
    /// that a rollback can still restore.
    pub(super) fn other_run_that_may_be_changed(self, start: &Step) -> Option<(PhysicalKey, Raw)> {
        let mut others = self.inventory.all().filter(|(_, it)| it.exists() && *it != self.target);
        others.find_map(|(key, it)| Some((key, self.run_that_may_be_changed(start, Run::of(it))?)))
    }

    /// A `Start` with no reply may have run again on a resource, if it gave the resource's name. This
    /// is that resource's run, marked so that a rollback does not take it to stand.
    pub(super) fn run_that_may_be_changed(self, start: &Step, run: Option<Run>) -> Option<Raw> {
        let mut run = run.filter(|run| self.is_in_the_place_of(run))?;
        let keeps_the_id = !self.job.has_new_ids()
            && match self.new_run(&Value::Null) {
                Ok(new) => new.id == run.id,
                Err(_) => names(&self.call(start, None).ok()?["Parameters"], &run.id),
            };
        (run.may_be_changed, run.has_succeeded) = (true, false);
        run.fitted().ok().filter(|_| keeps_the_id)
    }

    /// One thing has one physical ID, or a cleanup of the other ID would delete it. Two things have
    /// two, as CloudFormation sees a replacement only if the ID differs.
    pub(super) fn physical_id_for(self, id: &str) -> Result<PhysicalId, String> {
        let is_same = |run: &Run| self.means(id, run);
        let is_taken = |run: Run| run.physical_id.as_str() == id;
        // One that was named too late is known only by its operation's failure.
        let runs = || self.known_runs().chain(self.target.failures.states().filter_map(Run::read));
        let physical_id = match self.earlier_run().into_iter().chain(runs()).find(is_same) {
            Some(run) => Some(run.physical_id),
            None if runs().any(is_taken) => {
                let (account, region) =
                    (self.job.account().unwrap_or_default(), self.place().region);
                PhysicalId::new(&format!("{id}@{account}:{}", region.unwrap_or_default()))
            }
            None => PhysicalId::new(id),
        };
        physical_id.ok_or_else(|| {
            format!("got an Id of {} bytes; the limit is {}", id.len(), PhysicalId::MAX_BYTES)
        })
    }
}

/// Whether a parameter is the ID or, if that is an ARN or a URL, its last part.
fn names(parameters: &Value, id: &str) -> bool {
    match parameters {
        Value::String(text) => id
            .strip_suffix(text.as_str())
            .is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '/'])),
        Value::Array(items) => items.iter().any(|item| names(item, id)),
        Value::Object(members) => members.values().any(|member| names(member, id)),
        _ => false,
    }
}

/// What is kept of a deleted or retained run: enough to tell it from a namesake in another account or region.
pub(crate) fn identity_of(physical: &Physical) -> Option<Raw> {
    Some(Raw::of(&Run::of(physical)?.into_identity()))
}

/// The resource's run, completed from a request that says what properties the resource has.
///
/// An adopted resource gets its run in this way, and a run of 0.2.0 gets what that release did not
/// store. A change of `Delete` alone starts no run, so it too reaches the run here.
pub(crate) fn recall(
    physical: &Physical,
    properties: &Properties,
    stack_id: &str,
    last_update: Option<&LastUpdate>,
) -> Option<Raw> {
    let job = properties.settings().job().filter(|_| !physical.is_deleted())?;
    let mut run = Run::of(physical).or_else(|| {
        // Its last work was for this job and made no run, so it was adopted, or ended by hand.
        let is_adopted = physical.is_settled_at(&properties.work);
        Run::known_by_id(physical, Place::of(job, stack_id), &properties.work)
            .filter(|_| is_adopted)
    })?;
    run.token = run.token.or(physical.added_by().map(|id| id.token()));
    let is_its_definition = run.is_for(&properties.work)
        && last_update.is_none_or(|last| {
            let started_it = last.succeeded && last.may_have_changed_target;
            last.to == properties.declared
                && (started_it || physical.added_by().is_some_and(|id| last.is_operation(&id)))
        });
    run.kept.list_paths(&job.definition, is_its_definition);
    if run.is_for(&properties.work) {
        run.basis.get_or_insert_with(|| Basis::of(&job.definition));
        // After a failure, a request with no `Delete` may come from an earlier try's template.
        if job.definition.delete.is_some() || !physical.last_work_failed() {
            run.kept.keep_request(&job.definition, properties.own.0.clone());
        }
    }
    run.fitted().ok()
}
