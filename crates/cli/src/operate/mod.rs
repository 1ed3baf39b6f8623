//! The commands that work on a deployed backend.

mod aws;
mod doctor;
mod error;
mod follow;
mod install;
mod operations;
pub mod output;
mod render;
#[cfg(test)]
mod samples;
mod version;

use std::process::ExitCode;

use clap::Subcommand;

pub use self::aws::{Account, Session};
pub use self::error::CliError;
use self::output::Format;

#[derive(Subcommand)]
pub enum Command {
    /// List operations, newest first
    List(operations::List),
    /// Show an operation: its progress, deadline, timeline and logs
    Show(operations::Target),
    /// Follow a stack's operations until the stack settles
    Watch(follow::Watch),
    /// Fail an operation and stop its polling or state machine
    Cancel(operations::Cancel),
    /// Give an operation more time
    Extend(operations::Extend),
    /// Poll an operation now
    Wake(operations::Target),
    /// End an operation by hand, as its handler would have
    Signal(operations::Signal),
    /// Retry a rollback or delete that is "still running", until it ends
    Resume(follow::Resume),
    /// Check the backend and its version, the account's concurrency and handlers' tags
    Doctor(doctor::Doctor),
    /// Install the backend in an account and region, or upgrade it
    Install(install::Install),
    /// Delete the backend, and keep its records
    Uninstall(install::Uninstall),
}

pub fn run(command: Command, account: &Account, backend: &str) -> ExitCode {
    let work = async {
        let session = Session::open(account).await?;
        match command {
            Command::List(args) => operations::list(args, &session.backend(backend).await?).await,
            Command::Show(args) => operations::show(args, &session.backend(backend).await?).await,
            Command::Cancel(args) => {
                operations::cancel(args, &session.backend(backend).await?).await
            }
            Command::Extend(args) => {
                operations::extend(args, &session.backend(backend).await?).await
            }
            Command::Wake(args) => operations::wake(args, &session.backend(backend).await?).await,
            Command::Signal(args) => {
                operations::signal(args, &session, &session.backend(backend).await?).await
            }
            Command::Watch(args) => follow::watch(args, &session, backend).await,
            Command::Resume(args) => follow::resume(args, &session, backend).await,
            Command::Doctor(args) => doctor::run(args, &session, backend).await,
            Command::Install(args) => install::install(args, &session, backend).await,
            Command::Uninstall(args) => install::uninstall(args, &session, backend).await,
        }
    };
    block_on(work)
}

/// Runs a command, and prints its error.
pub fn block_on(work: impl Future<Output = Result<ExitCode, CliError>>) -> ExitCode {
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| CliError::Permanent(format!("the CLI cannot start: {error}")))
        .and_then(|runtime| runtime.block_on(work));
    outcome.unwrap_or_else(|error| {
        output::warn(&format!("error: {error}"));
        error.exit_code()
    })
}
