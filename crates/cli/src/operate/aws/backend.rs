//! The backend, as its stack's outputs describe it.

use aws_sdk_lambda::primitives::Blob;
use longhaul_core::OperationId;
use longhaul_core::control::{Command, NewerCommand, NewerReply, UNKNOWN_COMMAND};
use longhaul_core::details::DetailedView;
use longhaul_core::search::{Filter, IdPrefix};
use longhaul_core::view::Status;
use serde::Serialize;

use super::{Session, Stack};
use crate::operate::{CliError, version};

/// The most that a backend lists at once.
const MAX_LISTED: usize = 500;

#[derive(Default)]
pub struct Found {
    pub operations: Vec<DetailedView>,
    /// Why some may be missing.
    pub caveat: Option<String>,
}

pub struct Backend {
    pub stack: Stack,
    control_function: String,
    lambda: aws_sdk_lambda::Client,
}

impl Session {
    pub async fn backend(&self, name: &str) -> Result<Backend, CliError> {
        let stack = self.backend_stack(name).await?.ok_or_else(|| {
            CliError::Permanent(format!(
                "there is no backend {name} in {}; pass its stack's name as --backend, check \
                 --region and --profile, or install it with `longhaul install`",
                self.region
            ))
        })?;
        Backend::of(self, stack)
    }

    /// A stack set names its stacks at random, so its backend is found by its export. That stack
    /// is given the backend's name, which its functions and its handlers' tags have.
    pub async fn backend_stack(&self, name: &str) -> Result<Option<Stack>, CliError> {
        if let Some(stack) = self.stack(name).await? {
            return Ok(Some(stack));
        }
        let Some(id) = self.exporter(&format!("{name}-ServiceToken")).await else {
            return Ok(None);
        };
        let stack = self.stack(&id).await?;
        let stack = stack.filter(|stack| stack.parameters.contains_key("BackendName"));
        Ok(stack.map(|stack| Stack { name: name.to_owned(), ..stack }))
    }
}

impl Backend {
    pub fn of(session: &Session, stack: Stack) -> Result<Self, CliError> {
        let control_function = stack.outputs.get("ControlFunction").cloned().ok_or_else(|| {
            CliError::Permanent(format!(
                "the stack {} ({}) has no output ControlFunction, so it is not a working \
                 backend; pass the backend's stack as --backend",
                stack.name, stack.status
            ))
        })?;
        Ok(Backend { stack, control_function, lambda: session.lambda.clone() })
    }

    pub fn is_first_release(&self) -> bool {
        !self.stack.outputs.contains_key("Version")
    }

    /// It reads every running operation's record, so it misses none that has only just arrived.
    pub async fn list(
        &self,
        stack: Option<&str>,
        ended: bool,
        limit: usize,
    ) -> Result<Vec<DetailedView>, CliError> {
        match self.send(&Command::List { stack: stack.map(str::to_owned), ended, limit }).await? {
            NewerReply::Operations(views) => Ok(views),
            other => Err(unexpected_reply(other)),
        }
    }

    pub async fn search(&self, mut filter: Filter, limit: usize) -> Result<Found, CliError> {
        if let Some(found) =
            self.find(&NewerCommand::Search { filter: filter.clone(), limit }).await?
        {
            return Ok(found);
        }
        let ended = filter.wants(Status::Succeeded) || filter.wants(Status::Failed);
        if filter.statuses == Filter::UNENDED {
            // The backend applies this much itself.
            filter.statuses.clear();
        }
        let mut found =
            self.sift(filter.stack.as_deref(), ended, |view| filter.matches(view)).await?;
        found.caveat = found.caveat.filter(|_| found.operations.len() < limit);
        found.operations.truncate(limit);
        Ok(found)
    }

    /// All that it has of one stack, newest first.
    pub async fn of_stack(&self, id: &str, limit: usize) -> Result<Vec<DetailedView>, CliError> {
        let mut filter = Filter::default();
        filter.stack = Some(id.to_owned());
        Ok(self.search(filter, limit).await?.operations)
    }

    pub async fn with_prefix(&self, prefix: &IdPrefix) -> Result<Found, CliError> {
        match self.find(&NewerCommand::Match { prefix: prefix.clone() }).await? {
            Some(found) => Ok(found),
            None => {
                self.sift(None, true, |view| {
                    view.operation_id.as_str().starts_with(prefix.as_str())
                })
                .await
            }
        }
    }

    /// The latest operation of this resource in each of these stacks.
    pub async fn latest(&self, stacks: Vec<String>, logical_id: &str) -> Result<Found, CliError> {
        let command =
            NewerCommand::Latest { stacks: stacks.clone(), logical_id: logical_id.to_owned() };
        if let Some(found) = self.find(&command).await? {
            return Ok(found);
        }
        let mut latest = Found::default();
        for stack in &stacks {
            let found =
                self.sift(Some(stack), true, |view| view.resource.logical_id == logical_id).await?;
            latest.operations.extend(found.operations.into_iter().max_by_key(DetailedView::order));
            latest.caveat = latest.caveat.or(found.caveat);
        }
        Ok(latest)
    }

    pub async fn show(&self, id: &OperationId) -> Result<DetailedView, CliError> {
        self.ask(&Command::Show { operation_id: id.clone() }).await
    }

    /// For the commands that are about one operation.
    pub async fn ask(&self, command: &impl Serialize) -> Result<DetailedView, CliError> {
        match self.send(command).await? {
            NewerReply::Operation(view) => Ok(*view),
            other => Err(unexpected_reply(other)),
        }
    }

    /// For a command that an older backend has nothing like.
    pub async fn require(&self, command: &NewerCommand) -> Result<NewerReply, CliError> {
        self.send_if_known(command).await?.ok_or_else(|| {
            CliError::Refused(format!(
                "the backend {} is of release {}, which lacks this command; upgrade it with `longhaul install`",
                self.stack.name,
                version::as_reported(&self.stack)
            ))
        })
    }

    /// An older backend cannot search, so its newest operations are searched here.
    async fn sift(
        &self,
        stack: Option<&str>,
        ended: bool,
        matches: impl Fn(&DetailedView) -> bool,
    ) -> Result<Found, CliError> {
        let mut operations = self.list(stack, ended, MAX_LISTED).await?;
        let caveat = (operations.len() == MAX_LISTED).then(|| {
            format!("Only the newest {MAX_LISTED} operations were searched. Upgrade the backend with `longhaul install`.")
        });
        operations.retain(matches);
        Ok(Found { operations, caveat })
    }

    async fn find(&self, command: &NewerCommand) -> Result<Option<Found>, CliError> {
        match self.send_if_known(command).await? {
            Some(NewerReply::Found { operations, caveat }) => {
                Ok(Some(Found { operations, caveat }))
            }
            Some(other) => Err(unexpected_reply(other)),
            None => Ok(None),
        }
    }

    async fn send_if_known(&self, command: &NewerCommand) -> Result<Option<NewerReply>, CliError> {
        if self.is_first_release() {
            return Ok(None);
        }
        Ok(match self.send(command).await? {
            NewerReply::Refused(why) if why.starts_with(UNKNOWN_COMMAND) => None,
            reply => Some(reply),
        })
    }

    async fn send(&self, command: &impl Serialize) -> Result<NewerReply, CliError> {
        let payload = serde_json::to_vec(command).expect("a command is valid JSON");
        let invoke = self.lambda.invoke().function_name(&self.control_function);
        let output = invoke.payload(Blob::new(payload)).send().await;
        let output =
            output.map_err(|error| CliError::from_request("lambda:InvokeFunction", &error))?;
        let reply = output.payload.map(Blob::into_inner).unwrap_or_default();
        if output.function_error.is_some() {
            let error: serde_json::Value = serde_json::from_slice(&reply).unwrap_or_default();
            return Err(CliError::Transient(format!(
                "the backend failed ({}); try again, and see `longhaul logs` or the log group /aws/lambda/{}-signal",
                error["errorMessage"].as_str().unwrap_or("it crashed"),
                self.stack.name
            )));
        }
        serde_json::from_slice(&reply).map_err(|_| not_understood())
    }
}

pub fn unexpected_reply(reply: NewerReply) -> CliError {
    match reply {
        NewerReply::Refused(reason) => CliError::Refused(reason),
        _ => not_understood(),
    }
}

fn not_understood() -> CliError {
    CliError::Permanent(
        "the backend's reply is not understood; use the CLI of its release".to_owned(),
    )
}
