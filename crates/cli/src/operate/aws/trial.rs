//! The requests with which `verify` deploys its stacks, looks at them and removes them.

use std::collections::BTreeMap;

use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::{Capability, DeploymentConfig, DeploymentConfigMode, Tag};
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_sfn::types::ExecutionStatus;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::deploy::as_parameters;
use super::{Session, Stack};
use crate::operate::{CliError, Result, Sent};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Standard,
    Express,
    NoRollback,
}

/// One create or update.
pub struct Trial<'a> {
    pub template: String,
    pub parameters: BTreeMap<String, String>,
    pub tags: &'a BTreeMap<String, String>,
    pub role: Option<&'a str>,
    pub mode: Mode,
    /// With it, CloudFormation knows a request that it has already taken.
    pub token: String,
}

/// The stack's ID, or why CloudFormation refuses the request.
pub type Taken = std::result::Result<String, String>;

/// CreateStack and UpdateStack take the same input, in types of their own.
macro_rules! send {
    ($request:expr, $trial:expr, $action:literal) => {{
        let Trial { template, parameters, tags, role, mode, token } = $trial;
        let tag = |(key, value)| Tag::builder().key(key).value(value).build();
        let express = DeploymentConfig::builder().mode(DeploymentConfigMode::Express).build();
        let request = $request
            .template_body(template)
            .set_parameters(Some(as_parameters(parameters)))
            .set_tags(Some(tags.iter().map(tag).collect()))
            .set_role_arn(role.map(str::to_owned))
            .set_disable_rollback((*mode == Mode::NoRollback).then_some(true))
            .set_deployment_config((*mode == Mode::Express).then_some(express))
            .capabilities(Capability::CapabilityIam)
            .capabilities(Capability::CapabilityAutoExpand)
            .client_request_token(token);
        match request.send().await {
            Err(error)
                if matches!(error.code(), Some("ValidationError" | "InvalidParameterValue")) =>
            {
                Ok(Err(error.message().unwrap_or_default().to_owned()))
            }
            sent => Ok(Ok(sent.of($action)?.stack_id.unwrap_or_default())),
        }
    }};
}

impl Session {
    pub async fn try_create(&self, name: &str, trial: &Trial<'_>) -> Result<Taken> {
        let create = self.cloudformation.create_stack().stack_name(name);
        send!(create, trial, "cloudformation:CreateStack")
    }

    pub async fn try_update(&self, stack_id: &str, trial: &Trial<'_>) -> Result<Taken> {
        let update = self.cloudformation.update_stack().stack_name(stack_id);
        send!(update, trial, "cloudformation:UpdateStack")
    }

    /// Only a stack that is `DELETE_FAILED` can retain anything.
    pub async fn remove_stack(&self, stack_id: &str, retained: &[String]) -> Result<()> {
        let delete = self.cloudformation.delete_stack().stack_name(stack_id);
        let retained = (!retained.is_empty()).then(|| retained.to_vec());
        let sent = delete.set_retain_resources(retained).send().await;
        sent.map(drop).of("cloudformation:DeleteStack")
    }

    pub async fn all_stacks(&self) -> Result<Vec<Stack>> {
        let all = self.cloudformation.describe_stacks().into_paginator().items().send();
        let stacks = all.try_collect().await.of("cloudformation:ListStacks")?;
        Ok(stacks.into_iter().map(Stack::from).collect())
    }

    /// The ARN and status of a state machine's executions, oldest first.
    pub async fn executions(&self, machine: &str) -> Result<Vec<(String, ExecutionStatus)>> {
        let sent = self.sfn.list_executions().state_machine_arn(machine).send().await;
        let mut all = sent.of("states:ListExecutions")?.executions;
        all.sort_by_key(|execution| execution.start_date);
        Ok(all.into_iter().map(|execution| (execution.execution_arn, execution.status)).collect())
    }

    /// A function's error counts as one that may pass, as IAM refuses a new role for a while.
    pub async fn invoke<T: DeserializeOwned>(&self, function: &str, event: &Value) -> Result<T> {
        let invoke = self.lambda.invoke().function_name(function);
        let sent = invoke.payload(Blob::new(event.to_string())).send().await;
        let reply = sent.of("lambda:InvokeFunction")?.payload.unwrap_or_default().into_inner();
        serde_json::from_slice(&reply).map_err(|_| {
            let error: Value = serde_json::from_slice(&reply).unwrap_or_default();
            let cause = error["errorMessage"].as_str().unwrap_or("its reply is not understood");
            CliError::Transient(format!("the function {function} failed: {cause}"))
        })
    }
}
