#!/usr/bin/env python3
"""Breaks the lifecycle's rules in turn, and shows that the seeded histories catch each.

It works on a temporary copy of the tree. Every breakage is compiled into one binary, behind a
variable of the environment, so that there is only one build to wait for.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[2]
SEEDS = 50_000
"""The search stops at the first failure. An extension past a wait condition takes over 10,000."""


class Mutation(NamedTuple):
    rule: int | None
    """Its number in the lifecycle, or none for a rule of jobs and OnCancel."""
    breakage: str
    function: str
    """Its name, with its first parameters if another function of the core has that name too."""
    code: str
    """What that function now does first."""
    check: str
    """The check that must notice."""
    is_quick: bool = False
    """It is one of the few that `make test` runs, as an early seed catches it."""
    is_of_steps: bool = False
    """Only the histories of `simulate --steps` reach it."""
    first_seed: int = 0
    """Where the search starts, if too few histories reach it. Look again if the seeds change."""


REPORT_A_SUCCESS = (
    "if self.kind == Kind::Create && self.has_succeeded() {"
    "let id = shared.inventory[self.scope.latest()].id().cloned();"
    "self.report_left_running(id, shared, now); }"
)

MUTATIONS = [
    Mutation(
        2,
        "a handle is never given up for the next",
        "hand_over(&mut self, operation",
        "self.handle = None; return;",
        "Protocol",
    ),
    Mutation(
        2,
        "a link passes while the work goes on",
        "take_link",
        "let (done, held) = (&Outcome::Succeeded, HeldRequest::new(link, None, now));"
        "held.respond_passively(done, &self.id, shared, now);"
        "self.responder.take_handle(index, handle, now);"
        "return self.responder.signal(done, (&self.id, now), self.work.attributes(), shared, now);",
        "WaitedForTheWork",
    ),
    Mutation(
        3,
        "hold relays pass at once",
        "keeps_hold_relays_waiting",
        "return false;",
        "WaitedForTheWork",
    ),
    Mutation(
        3,
        "a Delete is left to hold relays that do not exist",
        "is_covered_by_hold_relays",
        "return self.kind == Kind::Delete;",
        "WaitedForTheWork",
    ),
    Mutation(
        4, "extend goes past the last wait condition", "held_until", "return None;", "Protocol"
    ),
    Mutation(
        4,
        "a Create that is retried as an Update keeps the Update's timeout",
        "become_create",
        "self.plan.create_timeout = None;",
        "GivenItsTime",
    ),
    Mutation(
        3,
        "a request is held past its ServiceTimeout",
        "answer_by",
        "return now + self.service_timeout.duration() * 2;",
        "AnsweredInTime",
    ),
    Mutation(
        3,
        "SUCCESS comes early though nothing holds the stack",
        "what_holds_the_stack",
        'return Some("");',
        "WaitedForTheWork",
        is_quick=True,
    ),
    Mutation(
        5,
        "handlers get CloudFormation's ID, not the real one",
        "best_id",
        "if let Some(id) = &self.cfn_id { return id; }",
        "RealIds",
    ),
    Mutation(
        5,
        "an invented ID is not traced to its Create",
        "cancelled_create",
        "return Ok(None);",
        "NothingLeaked",
    ),
    Mutation(
        6,
        "the Delete after a failed Create makes no call",
        "needs_no_call",
        "let failures = shared.inventory[self.scope.target()].failures.clone();"
        'if self.kind == Kind::Delete && failures.include_a_create() { return Some(""); }',
        "NothingLeaked",
    ),
    Mutation(
        7,
        "a cancelled replacement is not deleted",
        "clean_up",
        "return;",
        "NothingLeaked",
        is_quick=True,
    ),
    Mutation(
        7,
        "an Update in place is answered with a new ID",
        "settle_success",
        "if self.kind == Kind::Update && self.scope.replacement().is_none() {"
        "self.scope = inventory.add_replacement(self.scope, self.namer()); return Ok(()); }",
        "NothingDestroyed",
    ),
    Mutation(
        7,
        "a request for an original goes to its replacement",
        "by_cfn_id",
        "let (newest, _) = self.all().next_back()?;"
        "if self.all().any(|(_, it)| it.cfn_id() == Some(id)) { return Some(newest); }",
        "NothingDestroyed",
    ),
    Mutation(
        7,
        "a replacement that no handler will look for is not reported",
        "take_leftovers",
        "return Vec::new();",
        "NothingLeaked",
    ),
    Mutation(
        7,
        "a failed Update is reported though a handler has dealt with it",
        "dismiss",
        "self.list.clear(); return;",
        "NoFalseAlarm",
    ),
    Mutation(
        7,
        "a resource that is in use is reported",
        "record_result",
        REPORT_A_SUCCESS,
        "NoFalseAlarm",
    ),
    Mutation(
        8,
        "the rollback of a later Update goes back to a replaced resource",
        "original_to_restore",
        "let original = shared.inventory.intact_original_of(named);"
        "if original.is_some_and(|it| shared.inventory[it].declared == request.properties.declared)"
        "{ return original; }",
        "NothingDestroyed",
        first_seed=30_210_000,
    ),
    Mutation(
        10,
        "a newer request does not stop the running one",
        "supersede",
        "return;",
        "OneCallAtATime",
    ),
    Mutation(
        10,
        "a Create that comes after its own Delete is run",
        "is_late",
        "return false;",
        "NothingLeaked",
    ),
    Mutation(
        10,
        "a poll that start invoked overlooks the call in flight",
        "withdraw_call",
        "if self.is_driven_by(None) { self.call = None; }",
        "OneCallAtATime",
    ),
    Mutation(
        11,
        "an event that comes twice is taken for new",
        "response_to",
        "return None;",
        "AnsweredOneWay",
    ),
    Mutation(
        None,
        "a rollback starts a run that replaces the original",
        "first_move(&self, shared",
        "if self.cause == Cause::Rollback { return FirstMove::Call; }",
        "StartedOnce",
    ),
    Mutation(
        None,
        "Stop is never sent",
        "applies",
        "if step.name == crate::job::StepName::Stop { return Ok(false); }",
        "Stopped",
    ),
    Mutation(
        None,
        "the next operation does not wait for a Stop to take effect",
        "stopped",
        "return super::nothing_runs();",
        "OneCallAtATime",
    ),
    Mutation(
        None,
        "a run that Find returns is taken without proof",
        "found",
        "if let Ok(response) = &result { return self.begin_run(job, response, exchange); }",
        "NothingDestroyed",
    ),
    Mutation(
        None,
        "a Start with no reply counts as refused",
        "started",
        "if let Err(Error::Lost(reason)) = &result { return failed(reason.clone()); }",
        "NothingLeaked",
    ),
    Mutation(
        None,
        "the first poll counts as success",
        "conclude",
        "return Some(super::succeeded());",
        "WaitedForTheWork",
    ),
    Mutation(
        None,
        "a Start with no reply is always repeated",
        "repeat_by",
        "return None;",
        "StartedOnce",
        is_quick=True,
    ),
    Mutation(
        None,
        "a poll's passing error fails the job",
        "poll_failed",
        'return self.give_up("no".to_owned(), exchange);',
        "FailedForAReason",
        is_quick=True,
    ),
    Mutation(
        None, "a run that is in use is reported", "record_result", REPORT_A_SUCCESS, "NoFalseAlarm"
    ),
    Mutation(
        None,
        "a run is known by its ID alone, in any account or region",
        "physical_id_for",
        "return PhysicalId::new(id).ok_or_else(String::new);",
        "NothingLeaked",
    ),
    Mutation(
        None,
        "a Delete goes without the values that were not stored",
        "require_own_values",
        "return Ok(());",
        "NothingDestroyed",
        is_quick=True,
    ),
    Mutation(
        None,
        "a run that may have been retained is deleted",
        "note_perhaps_retained",
        "return;",
        "NothingDestroyed",
    ),
    Mutation(
        None,
        "a retained run returns to the stack, though the stack is not rolling back",
        "parse(status: &str",
        "return Self::Unknown;",
        "WaitedForTheWork",
    ),
    Mutation(
        None,
        "a Delete lists its run, and does not delete it",
        "spare",
        "return Some(FirstMove::LeaveBehind(Finding::NotMadeByARun));",
        "WaitedForTheWork",
    ),
    Mutation(
        None,
        "the stack's status is never read",
        "needs_stack_status",
        "return false;",
        "WaitedForTheWork",
    ),
    Mutation(
        None,
        "the alarm fires, but no leftover is listed",
        "leftover_change",
        "return None;",
        "NothingLeaked",
    ),
    Mutation(
        None,
        "a role's relay passes while the job still needs the role",
        "keeps_hold_relays_waiting",
        "return false;",
        "KeptItsRole",
    ),
    Mutation(
        None,
        "an OnCancel that raises is called again",
        "on_cancel_ended",
        "if matches!(reply, Reply::Raised(_)) { return Decision::call_at(exchange.now); }",
        "StartedOnce",
    ),
    Mutation(
        None,
        "the step Update is never rolled back",
        "must_undo",
        "if inputs.job.definition.update.is_some() { return false; }",
        "WaitedForTheWork",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "an Update with no reply counts as done",
        "updated",
        "if let Err(Error::Lost(_)) = &result { return super::succeeded(); }",
        "WaitedForTheWork",
        is_of_steps=True,
    ),
    Mutation(
        None, "Update: skip starts a run", "skips", "return false;", "StartedOnce", is_of_steps=True
    ),
    Mutation(
        None,
        "what Start did not make is deleted",
        "spare",
        "if inputs.earlier_run().is_some_and(|run| run.was_there) { return None; }",
        "NothingDestroyed",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "While ends after its first call",
        "end_round",
        "if result.is_ok() { return super::succeeded(); }",
        "WaitedForTheWork",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "a job with only a Delete runs it in a cleanup",
        "for_delete(mut self",
        "self.plan.is_stack_leaving = true; return self;",
        "NothingDestroyed",
        is_quick=True,
        is_of_steps=True,
    ),
    Mutation(
        None,
        "For is not waited for",
        "end_of_pause",
        "return None;",
        "WaitedForTheWork",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "a job times out as soon as its Start is recorded",
        "deadline(&self",
        "if self.is_a_job() && self.has_reached_a_handler() { return self.arrived_at; }",
        "FailedForAReason",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "OncePer repeats a run that has succeeded",
        "instead_of_a_call",
        "if self.plan.once.keeps_its_run { return None; }",
        "StartedOnce",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "OncePer keeps a run that has failed",
        "finished(&self, ending",
        "if self.plan.once.keeps_its_run && !self.has_succeeded() { return Some(Finished {"
        "work: self.change.work.clone(), operation: self.id.clone(), ended_at: ending.at,"
        "id: inventory[self.scope.latest()].id()?.clone(), attributes: Default::default(),"
        "private: Secret::new(self.work.private().cloned()) }); }",
        "WaitedForTheWork",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "Rollback: skip runs the job in a rollback",
        "is_skipped_rollback",
        "return false;",
        "StartedOnce",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "Rollback: skip repeats the work that was rolled back",
        "instead_of_a_call",
        "if self.is_irreversible() { return None; }",
        "StartedOnce",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "Rollback: skip takes a deliberate revert for a rollback",
        "recognise",
        "let (from, to) = (&old.declared, &request.properties.declared);"
        "if request.settings().rollback == crate::settings::Rollback::Skip"
        "&& shared.history.last_update().is_some_and(|it| it.went(to, from)) { return true; }",
        "WaitedForTheWork",
        is_of_steps=True,
    ),
    Mutation(
        None,
        "an Update stops a rollback in the background, with no alarm",
        "announce",
        "let operation = view.operation_id.clone();"
        "let view = Box::new(OperationView { in_background: false, ..view });"
        "let task = Task::Announce { milestone, view };"
        "return self.add(&operation, task, now + ANNOUNCE_WITHIN, now);",
        "Protocol",
        first_seed=61_044_900,
    ),
]


def copy_tree(copy: Path) -> None:
    ignore = shutil.ignore_patterns("target", "node_modules", "incremental", ".*")
    # With new times on the sources, cargo rebuilds them and keeps the dependencies.
    shutil.copytree(CHECKOUT, copy, ignore=ignore, copy_function=shutil.copy, dirs_exist_ok=True)
    built = CHECKOUT / "target/simulation"
    if built.exists():
        shutil.copytree(built, copy / "target/simulation", ignore=shutil.ignore_patterns("incr*"))


def plant(copy: Path, index: int, mutation: Mutation) -> None:
    signature = re.compile(rf"fn {re.escape(mutation.function)}\b[^{{;]*\{{")
    sources = (copy / "crates/core/src").rglob("*.rs")
    found = [path for path in sources if signature.search(path.read_text())]
    if len(found) != 1:
        sys.exit(f"The core has {len(found)} functions named {mutation.function}, not one.")
    switch = f'if std::env::var("MUTATION").as_deref() == Ok("{index}") {{ {mutation.code} }}'
    found[0].write_text(signature.sub(lambda match: match[0] + switch, found[0].read_text(), 1))


def first_failure(copy: Path, mutation: str, *options: str) -> str | None:
    command = [str(copy / "target/simulation/simulate"), "--max-failures", "1", *options]
    environment = {**os.environ, "MUTATION": mutation}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return next((line for line in run.stdout.splitlines() if line.startswith("seed ")), None)


def main() -> int:
    parser = argparse.ArgumentParser(description="Plant bugs, and see the histories catch each.")
    parser.add_argument("--quick", action="store_true", help="plant them all, but run only a few")
    parser.add_argument("--only", default="", help="run those whose description has this pattern")
    parser.add_argument("--from", dest="first", type=int, help="the first seed")
    parser.add_argument("--seeds", type=int, default=SEEDS, help="the most seeds for each")
    args = parser.parse_args()
    chosen = [
        (at, it)
        for at, it in enumerate(MUTATIONS)
        if (it.is_quick or not args.quick) and re.search(args.only, it.breakage)
    ]
    if not chosen:
        parser.error(f"no planted bug matches {args.only}")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        copy_tree(copy)
        for index, mutation in enumerate(MUTATIONS):
            plant(copy, index, mutation)
        build = "cargo build -q -p longhaul-simulation --profile simulation --bin simulate"
        environment = {**os.environ, "CARGO_TARGET_DIR": str(copy / "target")}
        subprocess.run(build.split(), cwd=copy, env=environment, check=True)

        missed = 0
        for index, mutation in chosen:
            campaign = [] if mutation.rule else ["--steps" if mutation.is_of_steps else "--jobs"]
            options = [*campaign, "--only", mutation.check]
            first = mutation.first_seed if args.first is None else args.first
            seeds = [f"--from={first}", f"--seeds={args.seeds}"]
            failure = first_failure(copy, str(index), *seeds, *options)
            rule = f"Rule {mutation.rule}" if mutation.rule else "Jobs"
            print(f"{rule}: {mutation.breakage}\n  {failure or 'MISSED':.150}", flush=True)
            if failure is None:
                missed += 1
                continue
            seed = re.findall(r"\d+", failure)[0]
            if already := first_failure(copy, "none", f"--from={seed}", "--seeds=1", *campaign):
                sys.exit(f"With nothing broken, that history fails already: {already}")
        print(f"Caught {len(chosen) - missed} of {len(chosen)}.")
        return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
