//! `longhaul check`

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use longhaul_core::job::Objection;
use longhaul_template::{JobClaims, Problem, Severity};
use serde::Serialize;

use super::deployment::Deployment;
use super::files::{describe, load, print};
use crate::operate::{Result, output};
use crate::python;

#[derive(clap::Args)]
pub struct Args {
    /// Templates, in JSON or YAML; - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Print the problems as a JSON array
    #[arg(long)]
    json: bool,

    /// The backend's region, which a handler's ARN must be in
    #[arg(long, value_name = "NAME")]
    region: Option<String>,

    /// The backend's account, which a handler's ARN must be in
    #[arg(long, value_name = "ID")]
    account: Option<String>,

    #[command(flatten)]
    deployment: Deployment,
}

#[derive(Serialize)]
struct Finding<'a> {
    file: Cow<'a, str>,
    #[serde(flatten)]
    problem: &'a Problem,
}

pub fn run(args: Args, backend: &str) -> Result<ExitCode> {
    let mut options = args.deployment.options(backend);
    for (name, value) in [("AWS::Region", args.region), ("AWS::AccountId", args.account)] {
        options.parameters.extend(value.map(|value| (name.to_owned(), value)));
    }
    let read = args.files.iter().map(|file| match load(file) {
        Ok(template) => (template.check(&options), template.claims(&options)),
        Err(problem) => (vec![problem], Vec::new()),
    });
    let (problems, jobs): (Vec<_>, Vec<_>) = read.unzip();
    let mut objections = judge(&jobs).into_iter();
    let mut found = Vec::new();
    for ((file, problems), jobs) in args.files.iter().zip(problems).zip(&jobs) {
        let problems = JobClaims::report(problems, jobs.iter().zip(&mut objections));
        found.extend(problems.into_iter().map(|problem| (file, problem)));
    }
    let errors = found.iter().filter(|(_, problem)| problem.severity == Severity::Error).count();
    let report = if args.json {
        let findings: Vec<_> = found
            .iter()
            .map(|(file, problem)| Finding { file: file.to_string_lossy(), problem })
            .collect();
        serde_json::to_string_pretty(&findings).expect("plain data is valid JSON")
    } else {
        let lines: String = found.iter().map(|(file, problem)| describe(file, problem)).collect();
        let (files, warnings) = (args.files.len(), found.len() - errors);
        let [files, errors, warnings] =
            [(files, "template"), (errors, "error"), (warnings, "warning")]
                .map(|(count, noun)| output::counted(count, noun));
        format!("{lines}{files} checked: {errors}, {warnings}")
    };
    print(io::stdout(), &(report + "\n"))?;
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The objections to each job of each file. Python is slow to start, so it is asked once.
fn judge(files: &[Vec<JobClaims>]) -> Vec<Vec<Objection>> {
    let claims: Vec<_> = files.iter().flatten().map(|job| &job.claims).collect();
    if claims.is_empty() {
        return Vec::new();
    }
    python::ask_models("judge", &claims).unwrap_or_else(|cause| {
        output::warn(&format!("warning: jobs were not checked against AWS's models, as {cause}"));
        Vec::new()
    })
}
