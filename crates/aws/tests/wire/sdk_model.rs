//! Longhaul's lists of error codes and domains, against the SDK that `Cargo.lock` names.
//!
//! The SDK has no API that lists either, so these tests read its generated source.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use longhaul_core::UrlPolicy;
use longhaul_core::handler::{Refusal, Reply};
use longhaul_engine::ports::Handlers;
use serde_json::Value;

use crate::handlers::{event, run};
use crate::server::{SECRET, Server, error};

static METADATA: LazyLock<Value> = LazyLock::new(|| {
    let arguments = "metadata --locked --format-version 1 --filter-platform host-tuple";
    let output = Command::new(env!("CARGO")).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
});

fn source(package: &str, file: &str) -> String {
    let mut packages = METADATA["packages"].as_array().unwrap().iter();
    let manifest = &packages.find(|found| found["name"] == package).unwrap()["manifest_path"];
    std::fs::read_to_string(Path::new(manifest.as_str().unwrap()).with_file_name(file)).unwrap()
}

/// In lower case, because the SDK writes `Ec2` for `EC2`.
fn modelled_errors(package: &str, operation: &str) -> BTreeSet<String> {
    let source = source(package, &format!("src/operation/{operation}.rs"));
    let variants = source.lines().filter_map(|line| line.split_once("(crate::types::error::"));
    let names = variants.map(|(name, _)| name.trim().to_lowercase());
    names.filter(|name| name.chars().all(char::is_alphanumeric)).collect()
}

#[derive(Clone, Copy)]
enum Expected {
    Busy,
    Lost,
    Missing,
    Started,
    TooLarge,
    RejectedWithMessage,
    Rejected,
}

use Expected::*;

impl Expected {
    fn reply(self, code: &str) -> Reply {
        Reply::Refused(match self {
            Lost => return Reply::Lost,
            Started => return Reply::Pending,
            Busy => Refusal::Busy(code.into()),
            Missing => Refusal::Missing,
            TooLarge => {
                Refusal::Rejected(format!("{code}: the event is over Lambda's limit of 6 MB"))
            }
            RejectedWithMessage => Refusal::Rejected(format!("{code}: about {SECRET}")),
            Rejected => Refusal::Rejected(code.into()),
        })
    }
}

/// An HTTP status, a code, and what a call that gets them comes to.
type Case = (u16, &'static str, Expected);

const INVOKE: &[Case] = &[
    (409, "CodeArtifactUserDeletedException", Busy),
    (409, "CodeArtifactUserFailedException", RejectedWithMessage),
    (409, "CodeArtifactUserPendingException", Busy),
    (409, "DurableExecutionAlreadyStartedException", Rejected),
    (502, "EC2AccessDeniedException", RejectedWithMessage),
    (502, "EC2ThrottledException", Busy),
    (502, "EC2UnexpectedException", Busy),
    (410, "EFSIOException", Lost),
    (408, "EFSMountConnectivityException", RejectedWithMessage),
    (403, "EFSMountFailureException", RejectedWithMessage),
    (408, "EFSMountTimeoutException", Busy),
    (502, "ENILimitReachedException", Busy),
    (502, "ENINotReadyException", Busy),
    (400, "InvalidParameterValueException", Rejected),
    (400, "InvalidRequestContentException", Rejected),
    (502, "InvalidRuntimeException", RejectedWithMessage),
    (502, "InvalidSecurityGroupIDException", RejectedWithMessage),
    (502, "InvalidSubnetIDException", RejectedWithMessage),
    (502, "InvalidZipFileException", RejectedWithMessage),
    (502, "KMSAccessDeniedException", RejectedWithMessage),
    (502, "KMSDisabledException", RejectedWithMessage),
    (502, "KMSInvalidStateException", RejectedWithMessage),
    (502, "KMSNotFoundException", RejectedWithMessage),
    (400, "ModeNotSupportedException", RejectedWithMessage),
    (400, "NoPublishedVersionException", RejectedWithMessage),
    (400, "RecursiveInvocationException", RejectedWithMessage),
    (413, "RequestTooLargeException", TooLarge),
    (409, "ResourceConflictException", Busy),
    (404, "ResourceNotFoundException", Missing),
    (502, "ResourceNotReadyException", Busy),
    (408, "S3FilesMountConnectivityException", RejectedWithMessage),
    (403, "S3FilesMountFailureException", RejectedWithMessage),
    (408, "S3FilesMountTimeoutException", Busy),
    (413, "SerializedRequestEntityTooLargeException", TooLarge),
    (500, "ServiceException", Lost),
    (402, "ServiceQuotaExceededException", RejectedWithMessage),
    (400, "SnapStartException", RejectedWithMessage),
    (409, "SnapStartNotReadyException", Busy),
    (409, "SnapStartRegenerationFailureException", Busy),
    (408, "SnapStartTimeoutException", Busy),
    (502, "SubnetIPAddressLimitReachedException", Busy),
    (429, "TooManyRequestsException", Busy),
    (415, "UnsupportedMediaTypeException", Rejected),
];

const START_EXECUTION: &[Case] = &[
    (400, "ExecutionAlreadyExists", Started),
    (400, "ExecutionLimitExceeded", Busy),
    (400, "InvalidArn", Rejected),
    (400, "InvalidExecutionInput", Rejected),
    (400, "InvalidName", Rejected),
    (400, "KmsAccessDeniedException", RejectedWithMessage),
    (400, "KmsInvalidStateException", RejectedWithMessage),
    (400, "KmsThrottlingException", Busy),
    (400, "StateMachineDeleting", RejectedWithMessage),
    (400, "StateMachineDoesNotExist", Missing),
    (400, "ValidationException", Rejected),
];

const DESCRIBE_EXECUTION: &[Case] = &[
    (400, "ExecutionDoesNotExist", Missing),
    (400, "InvalidArn", Rejected),
    (400, "KmsAccessDeniedException", RejectedWithMessage),
    (400, "KmsInvalidStateException", RejectedWithMessage),
    (400, "KmsThrottlingException", Busy),
];

#[test]
fn every_error_in_the_model_has_a_case() {
    for (package, operation, cases) in [
        ("aws-sdk-lambda", "invoke", INVOKE),
        ("aws-sdk-sfn", "start_execution", START_EXECUTION),
        ("aws-sdk-sfn", "describe_execution", DESCRIBE_EXECUTION),
    ] {
        let listed = cases.iter().map(|(_, code, _)| code.to_lowercase()).collect();
        let modelled = modelled_errors(package, operation);
        let differing: Vec<_> = modelled.symmetric_difference(&listed).collect();
        assert!(
            differing.is_empty(),
            "{operation}: see to {differing:?} here and in error_codes.rs"
        );
    }
}

#[tokio::test]
async fn every_error_gives_its_reply() {
    let aws = |status, code| Server::answering(move |_| error(status, code)).aws();
    for &(status, code, expected) in INVOKE {
        assert_eq!(aws(status, code).invoke("f", &event()).await, expected.reply(code));
    }
    for &(status, code, expected) in START_EXECUTION {
        assert_eq!(aws(status, code).start_machine(&run(), &event()).await, expected.reply(code));
    }
    for &(status, code, expected) in DESCRIBE_EXECUTION {
        assert_eq!(aws(status, code).describe_machine(&run()).await, expected.reply(code));
    }
}

#[test]
fn answers_go_to_the_domain_of_the_regions_partition_and_to_no_other() {
    let source = source("aws-sdk-s3", "src/endpoint_lib.rs");
    let (_, literal) = source.split_once("new_from_json(b").unwrap();
    // The escapes in this Rust literal are JSON's too.
    let json = serde_json::Deserializer::from_str(literal).into_iter::<String>().next().unwrap();
    let data: Value = serde_json::from_str(&json.unwrap()).unwrap();
    let partitions = data["partitions"].as_array().unwrap();
    assert!(partitions.len() >= 8);

    let domain_of =
        |partition: &Value| partition["outputs"]["dnsSuffix"].as_str().map(String::from);
    for partition in partitions {
        let names = partition["regions"].as_object().unwrap().keys();
        for region in names.filter(|name| !name.ends_with("-global")) {
            let policy = UrlPolicy::new(region, "").unwrap();
            let admits = |domain: &String| {
                let url =
                    format!("https://cloudformation-waitcondition-{region}.s3.{region}.{domain}/a");
                policy.admit(&url).is_some()
            };
            let admitted: BTreeSet<_> =
                partitions.iter().filter_map(domain_of).filter(admits).collect();
            assert_eq!(admitted, domain_of(partition).into_iter().collect(), "{region}");
        }
    }
}
