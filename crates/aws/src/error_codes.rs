//! What each error of Invoke, StartExecution and DescribeExecution means for the call.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// The handler did not run, and the cause passes by itself.
    Transient,
    /// The handler may have run.
    OutcomeUnknown,
    Denied,
    NotFound,
    TooLarge,
    /// The handler is set up wrongly. The message is about its configuration, never about the event.
    Misconfigured,
    /// The request is refused for good. The message may quote the event.
    Invalid,
}

/// The status alone misleads: Lambda gives 502 for a deleted subnet, and 409 for code that is
/// still being provisioned. So it decides only for a code that no model lists.
pub(crate) fn meaning(status: u16, code: &str) -> Meaning {
    match code {
        "CodeArtifactUserDeletedException"
        | "CodeArtifactUserPendingException"
        | "EC2ThrottledException"
        | "EC2UnexpectedException"
        | "EFSMountTimeoutException"
        | "ENILimitReachedException"
        | "ENINotReadyException"
        | "ExecutionLimitExceeded"
        | "ExpiredTokenException"
        | "KmsThrottlingException"
        | "RequestExpired"
        | "RequestTimeoutException"
        | "ResourceConflictException"
        | "ResourceNotReadyException"
        | "S3FilesMountTimeoutException"
        | "SnapStartNotReadyException"
        | "SnapStartRegenerationFailureException"
        | "SnapStartTimeoutException"
        | "SubnetIPAddressLimitReachedException"
        | "ThrottlingException"
        | "TooManyRequestsException" => Meaning::Transient,

        // EFSIOException says that Lambda stopped a running instance of the function.
        "EFSIOException" | "ServiceException" => Meaning::OutcomeUnknown,

        "AccessDenied" | "AccessDeniedException" => Meaning::Denied,

        "ExecutionDoesNotExist" | "ResourceNotFoundException" | "StateMachineDoesNotExist" => {
            Meaning::NotFound
        }

        "RequestTooLargeException" | "SerializedRequestEntityTooLargeException" => {
            Meaning::TooLarge
        }

        "CodeArtifactUserFailedException"
        | "EC2AccessDeniedException"
        | "EFSMountConnectivityException"
        | "EFSMountFailureException"
        | "InvalidRuntimeException"
        | "InvalidSecurityGroupIDException"
        | "InvalidSubnetIDException"
        | "InvalidZipFileException"
        | "KMSAccessDeniedException"
        | "KMSDisabledException"
        | "KMSInvalidStateException"
        | "KMSNotFoundException"
        | "KmsAccessDeniedException"
        | "KmsInvalidStateException"
        | "ModeNotSupportedException"
        | "NoPublishedVersionException"
        | "RecursiveInvocationException"
        | "S3FilesMountConnectivityException"
        | "S3FilesMountFailureException"
        | "ServiceQuotaExceededException"
        | "SnapStartException"
        | "StateMachineDeleting"
        | "StateMachineTypeNotSupported" => Meaning::Misconfigured,

        "DurableExecutionAlreadyStartedException"
        | "InvalidArn"
        | "InvalidExecutionInput"
        | "InvalidName"
        | "InvalidParameterValueException"
        | "InvalidRequestContentException"
        | "UnsupportedMediaTypeException"
        | "ValidationException" => Meaning::Invalid,

        _ => match status {
            408 | 429 => Meaning::Transient,
            500.. => Meaning::OutcomeUnknown,
            _ => Meaning::Invalid,
        },
    }
}
