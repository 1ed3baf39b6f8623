//! `verify`: deploys small stacks through the backend, and judges what happens to them.
//!
//! `scenarios` lists the steps. `player` takes them, and gathers what is `seen`. `checks` and `notes`
//! judge that, with no I/O.

mod checks;
mod cleanup;
mod estimate;
mod notes;
mod player;
mod report;
mod run;
mod scenario;
mod scenarios;
mod seen;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use futures_util::{StreamExt, stream};
use longhaul_core::duration;

use self::cleanup::{Cleaner, Ending};
use self::estimate::Estimate;
use self::player::Player;
use self::report::Report;
use self::run::{PREFIX, Run};
use self::scenario::Scenario;
use super::aws::Backend;
use super::finding::{ok, skipped, warning};
use super::install::key_and_value;
use super::output::{confirm, counted, warn};
use super::{CliError, Format, Result, doctor};
use crate::interrupt::Interrupt;

/// A stack may occupy `start`, `poll` and its handler at once.
const FUNCTIONS_A_STACK: usize = 3;
/// Between the starts of two scenarios, so that their requests and cold starts do not come at once.
const STAGGER: std::time::Duration = std::time::Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Verify {
    /// Make only these checks
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = check_names())]
    only: Vec<String>,

    /// The service role with which CloudFormation deploys the stacks
    #[arg(long, value_name = "ARN", value_parser = arn)]
    role_arn: Option<String>,

    /// The permissions boundary of every role in the stacks
    #[arg(long, value_name = "ARN", value_parser = arn)]
    permissions_boundary: Option<String>,

    /// A further tag for the stacks and their resources
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = tag)]
    tags: Vec<(String, String)>,

    /// What stands in for CloudFormation's hour, from 30s to 5m
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = service_timeout)]
    service_timeout: u64,

    /// Write the results here too, with no account ID, ARN or URL
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Only delete what this run left, or else what all runs left that ended over an hour ago
    #[arg(long, value_name = "RUN", value_parser = run_id, conflicts_with_all = ["only", "report", "tags", "role_arn", "permissions_boundary"])]
    clean: Option<Option<String>>,

    /// Do not ask
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    format: Format,
}

fn check_names() -> PossibleValuesParser {
    scenarios::all().iter().flat_map(Scenario::checks).collect::<Vec<_>>().into()
}

fn arn(text: &str) -> Result<String, &'static str> {
    let is_of_iam = text.starts_with("arn:") && text.split(':').nth(2) == Some("iam");
    is_of_iam
        .then(|| text.to_owned())
        .ok_or("give the whole ARN, such as arn:aws:iam::123456789012:…")
}

/// A stack's tags reach its functions and roles, and some checks need one that has not opted in.
fn tag(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = key_and_value(text)?;
    let is_reserved = key == "longhaul" || key.starts_with("longhaul-");
    (!is_reserved).then_some((key, value)).ok_or("that key is Longhaul's own; choose another")
}

fn run_id(text: &str) -> Result<String, &'static str> {
    let is_one = text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_one
        .then(|| text.to_lowercase())
        .ok_or("give the eight characters after longhaul-verify- in a stack's name")
}

fn service_timeout(text: &str) -> Result<u64, String> {
    let seconds = duration::parse(text).map_err(|fault| format!("it {fault}"))?.as_secs();
    (30..=300).contains(&seconds).then_some(seconds).ok_or("it must be from 30s to 5m".to_owned())
}

/// `options` end each command that it suggests.
pub async fn verify(args: Verify, backend: &Backend, options: &str) -> Result<ExitCode> {
    let place = format!("{} and {}", backend.session.account_id().await?, backend.session.region);
    let functions = usize::try_from(doctor::concurrency(&backend.session).await?).unwrap_or(0);
    let lanes = (functions / FUNCTIONS_A_STACK).max(1);
    let cleaner = Cleaner { backend, lanes, options };
    if let Some(run) = &args.clean {
        return clean(&args, run.as_deref(), &cleaner, &place).await;
    }
    let mut run = Run::new(&args, &backend.stack);
    let first = [scenarios::of_the_macro(), scenarios::tools()];
    let mut others = scenarios::others();
    if !args.only.is_empty() {
        others = others.into_iter().filter_map(|scenario| scenario.only(&args.only)).collect();
    }

    let can_run = |scenario: &&Scenario| run.lack(scenario.needs).is_none();
    let [before, beside] =
        [&first[..], &others].map(|all| all.iter().filter(can_run).collect::<Vec<_>>());
    let Estimate { stacks, minutes, cents } =
        Estimate::of(&before, &beside, lanes, run.service_timeout);
    let stacks = counted(stacks, "stack");
    warn(&format!(
        "This makes and deletes {stacks} named {PREFIX}-{}-*, in {place}. It takes about \
         {minutes} minutes and ${}.{:02}.",
        run.id,
        cents / 100,
        cents % 100
    ));
    if !args.yes {
        confirm("Go on?")?;
    }
    // A file that cannot be written is found out before the work.
    write(args.report.as_deref(), "")?;

    let checks = first.iter().chain(&others).flat_map(Scenario::checks);
    let report = Report::new(args.format, checks.chain([cleanup::CHECK]).collect());
    let (interrupt, id) = (Interrupt::default(), run.id.clone());
    let work = async {
        play(&mut run, (&first, &others, lanes), backend, &report, &interrupt).await;
        let ending = if interrupt.is_set.get() { Ending::CutShort } else { Ending::Finished };
        cleaner.clean_up(&id, ending, &[], &report).await
    };
    report.add(tokio::select! {
        biased;
        Err(error) = interrupt.watch() => {
            return Err(CliError::Permanent(format!("Ctrl-C cannot be caught: {error}")));
        }
        () = interrupt.again.notified() => {
            let fix = format!("run {}", cleaner.command(&id));
            warning("interrupted, so stacks are left", &fix).named(cleanup::CHECK)
        }
        cleaned = work => cleaned,
    });
    let code = report.finish();
    write(args.report.as_deref(), &format!("{:#}\n", report.for_the_public(backend)))?;
    if interrupt.is_set.get() { Err(CliError::Permanent("interrupted".to_owned())) } else { code }
}

async fn play(
    run: &mut Run,
    ([of_the_macro, tools], others, lanes): (&[Scenario; 2], &[Scenario], usize),
    backend: &Backend,
    report: &Report,
    interrupt: &Interrupt,
) {
    run.macros_run = Player { backend, run, report, interrupt }.play(of_the_macro).await.is_some();
    let Some(tools) = Player { backend, run, report, interrupt }.play(tools).await else {
        for check in others.iter().flat_map(Scenario::checks) {
            report.add(skipped("it needs the handler, which was not deployed").named(check));
        }
        return;
    };
    run.tools = tools.outputs;
    let player = Player { backend, run, report, interrupt };
    let staggered = stream::iter(others).then(async |scenario| {
        if !interrupt.is_set.get() {
            tokio::time::sleep(STAGGER).await;
        }
        scenario
    });
    staggered.for_each_concurrent(lanes, async |scenario| drop(player.play(scenario).await)).await;
}

/// A run that may still be going is removed only if it is named.
async fn clean(
    args: &Verify,
    named: Option<&str>,
    cleaner: &Cleaner<'_>,
    place: &str,
) -> Result<ExitCode> {
    let backend = cleaner.backend;
    let listed = backend.session.all_stacks().await?;
    let runs = match named {
        Some(run) => [(run.to_owned(), true)].into(),
        None => cleanup::runs(&listed, &backend.stack.name, jiff::Timestamp::now().as_second()),
    };
    let over: Vec<_> = runs
        .iter()
        .filter(|(_, is_over)| **is_over)
        .map(|(run, _)| run::stack_name(run, "*"))
        .collect();
    if !over.is_empty() {
        warn(&format!(
            "This deletes the stacks {} that `verify` made, in {place}.",
            over.join(", ")
        ));
        if !args.yes {
            confirm("Go on?")?;
        }
    }
    let report = Report::new(args.format, vec![cleanup::CHECK; runs.len().max(1)]);
    if runs.is_empty() {
        report.add(ok("No run on this backend has left a stack").named(cleanup::CHECK));
    }
    for (run, is_over) in runs {
        report.add(if is_over {
            cleaner.clean_up(&run, Ending::CutShort, &listed, &report).await
        } else {
            let detail =
                format!("the run {run} deployed within the last hour, and may still be going");
            let fix = format!("if it is not, run {}", cleaner.command(&run));
            warning(&detail, &fix).named(cleanup::CHECK)
        });
    }
    report.finish()
}

fn write(file: Option<&Path>, text: &str) -> Result<()> {
    let Some(file) = file else { return Ok(()) };
    std::fs::write(file, text).map_err(|error| {
        CliError::Usage(format!("--report: {} cannot be written: {error}", file.display()))
    })
}
