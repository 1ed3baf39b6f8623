//! The `longhaul` command.

mod operate;
mod starter;
mod templates;
mod testing;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

#[derive(Parser)]
#[command(name = "longhaul", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// The name of the backend's stack
    #[arg(long, global = true, value_name = "NAME", env = "LONGHAUL_BACKEND")]
    #[arg(default_value = "longhaul", display_order = 100)]
    backend: String,

    #[command(flatten)]
    account: operate::Account,
}

#[derive(Subcommand)]
enum Command {
    /// Print a template as the Longhaul macro would leave it
    Expand(templates::expand::Args),
    /// Find mistakes and risks in templates before they are deployed
    Check(templates::check::Args),
    /// Run a resource's handlers through rollbacks, retries and deletes, with no stack
    Test(Box<testing::Args>),
    /// Write a small project to start from
    Init(starter::Init),
    /// Print the types of events and results, or the settings' JSON Schema
    Types { language: starter::Types },
    /// List the built-in job recipes, or print one
    Jobs(templates::jobs::Args),
    #[command(flatten)]
    Operate(operate::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let Cli { command, backend, account } = Cli::parse();
    let outcome = match command {
        Command::Expand(args) => templates::expand::run(args, &backend),
        Command::Check(args) => templates::check::run(args, &backend),
        Command::Test(args) => Ok(testing::run(*args, &account, &backend)),
        Command::Init(args) => starter::init(args, &backend),
        Command::Types { language } => starter::types(language),
        Command::Jobs(args) => templates::jobs::run(args),
        Command::Operate(command) => Ok(operate::run(command, &account, &backend)),
        Command::Completions { shell } => Ok(print_completions(shell)),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn print_completions(shell: clap_complete::Shell) -> ExitCode {
    // Given a pipe that has been closed, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "longhaul", &mut script);
    io::stdout().write_all(&script).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Cli::command().debug_assert();
    }
}
