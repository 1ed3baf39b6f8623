//! The SDK's errors, reduced to what is safe to repeat. A service's message may quote the request,
//! so as a rule only its code is kept.

use std::error::Error as _;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use longhaul_core::handler::{Refusal, Reply};
use longhaul_core::text;
use longhaul_engine::ports::Fault;

use crate::error_codes::{Meaning, meaning};
use crate::transport::Broken;

#[derive(Debug)]
pub(crate) enum Failure {
    Service { status: u16, code: String, message: String },
    Transport(Broken),
}

impl<E: ProvideErrorMetadata> From<SdkError<E, HttpResponse>> for Failure {
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        let maybe_sent = |cause| Self::Transport(Broken::MaybeSent(cause));
        match error {
            SdkError::ServiceError(error) => match error.err().code() {
                Some(code) => Self::Service {
                    status: error.raw().status().as_u16(),
                    code: text::line(code, 100),
                    message: text::line(error.err().message().unwrap_or_default(), 500),
                },
                None => Self::uncoded(error.raw().status().as_u16()),
            },
            SdkError::DispatchFailure(error) => error
                .as_connector_error()
                .and_then(|error| error.source()?.downcast_ref::<Broken>())
                // Anything else failed before it reached the transport.
                .map_or_else(Self::unbuilt, |broken| Self::Transport(broken.clone())),
            SdkError::ConstructionFailure(_) => Self::unbuilt(),
            SdkError::TimeoutError(_) => maybe_sent("no response in time"),
            _ => maybe_sent("the response is malformed"),
        }
    }
}

impl Failure {
    fn unbuilt() -> Self {
        Self::Transport(Broken::NeverSent("the request could not be built".to_owned()))
    }

    fn uncoded(status: u16) -> Self {
        match status {
            400..500 => {
                Self::Service { status, code: format!("HTTP {status}"), message: String::new() }
            }
            // Not the service's own word: a gateway in front of it may have given up on a call
            // that went through.
            _ => Self::Transport(Broken::MaybeSent("an error response that names no cause")),
        }
    }

    pub(crate) fn is(&self, expected: &str) -> bool {
        matches!(self, Self::Service { code, .. } if code == expected)
    }

    /// `action` is like `DynamoDB PutItem`.
    pub(crate) fn fault(&self, action: &str) -> Fault {
        match self {
            Self::Service { code, .. } => Fault(format!("{action} failed: {code}")),
            Self::Transport(broken) => Fault(format!("{action} failed: {broken}")),
        }
    }

    /// What a failed call of a handler comes to.
    pub(crate) fn reply(self) -> Reply {
        match self {
            Self::Transport(Broken::MaybeSent(_)) => Reply::Lost,
            Self::Service { status, code, .. }
                if meaning(status, &code) == Meaning::OutcomeUnknown =>
            {
                // `Lost` has no room for the code.
                tracing::warn!(code, "a call failed, and its handler may have run");
                Reply::Lost
            }
            other => Reply::Refused(other.refusal()),
        }
    }

    /// For a request that changes nothing, so that it does not matter whether it arrived.
    pub(crate) fn refusal(self) -> Refusal {
        let (status, code, message) = match self {
            Self::Service { status, code, message } => (status, code, message),
            Self::Transport(broken) => return Refusal::Busy(broken.to_string()),
        };
        match meaning(status, &code) {
            Meaning::Transient | Meaning::OutcomeUnknown => Refusal::Busy(code),
            Meaning::Denied => Refusal::Denied,
            Meaning::NotFound => Refusal::Missing,
            Meaning::TooLarge => {
                Refusal::Rejected(format!("{code}: the event is over Lambda's limit of 6 MB"))
            }
            Meaning::Misconfigured => Refusal::Rejected(format!("{code}: {message}")),
            Meaning::Invalid => Refusal::Rejected(code),
        }
    }
}

/// For `map_err`.
pub(crate) fn fault<E: Into<Failure>>(action: &'static str) -> impl FnOnce(E) -> Fault {
    move |error| error.into().fault(action)
}

/// `None` if the request failed with the code `expected`.
pub(crate) fn unless<T>(
    expected: &str,
    action: &str,
    result: Result<T, impl Into<Failure>>,
) -> Result<Option<T>, Fault> {
    match result.map_err(Into::into) {
        Ok(output) => Ok(Some(output)),
        Err(failure) if failure.is(expected) => Ok(None),
        Err(failure) => Err(failure.fault(action)),
    }
}
