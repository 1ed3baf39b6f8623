//! The backend, as its stack's outputs describe it.

use aws_sdk_lambda::primitives::Blob;
use longhaul_core::control::{Command, CommandReply};
use longhaul_core::view::OperationView;
use serde::Serialize;

use super::{Session, Stack};
use crate::operate::CliError;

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

    pub async fn list(
        &self,
        stack: Option<&str>,
        ended: bool,
        limit: usize,
    ) -> Result<Vec<OperationView>, CliError> {
        match self.send(&Command::List { stack: stack.map(str::to_owned), ended, limit }).await? {
            CommandReply::Operations(views) => Ok(views),
            other => Err(unexpected_reply(other)),
        }
    }

    /// For the commands that are about one operation.
    pub async fn ask(&self, command: &impl Serialize) -> Result<OperationView, CliError> {
        match self.send(command).await? {
            CommandReply::Operation(view) => Ok(*view),
            other => Err(unexpected_reply(other)),
        }
    }

    async fn send(&self, command: &impl Serialize) -> Result<CommandReply, CliError> {
        let payload = serde_json::to_vec(command).expect("a command is valid JSON");
        let invoke = self.lambda.invoke().function_name(&self.control_function);
        let output = invoke.payload(Blob::new(payload)).send().await;
        let output =
            output.map_err(|error| CliError::from_request("lambda:InvokeFunction", &error))?;
        let reply = output.payload.map(Blob::into_inner).unwrap_or_default();
        if output.function_error.is_some() {
            let error: serde_json::Value = serde_json::from_slice(&reply).unwrap_or_default();
            return Err(CliError::Transient(format!(
                "the backend failed ({}); try again, and see the log group /aws/lambda/{}-signal",
                error["errorMessage"].as_str().unwrap_or("it crashed"),
                self.stack.name
            )));
        }
        serde_json::from_slice(&reply).map_err(|_| not_understood())
    }
}

fn unexpected_reply(reply: CommandReply) -> CliError {
    match reply {
        CommandReply::Refused(reason) => CliError::Refused(reason),
        _ => not_understood(),
    }
}

fn not_understood() -> CliError {
    CliError::Permanent(
        "the backend's reply is not understood; use the CLI of its release".to_owned(),
    )
}
