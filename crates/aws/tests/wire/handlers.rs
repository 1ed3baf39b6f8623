use longhaul_core::Secret;
use longhaul_core::handler::{MachineRun, Refusal, Reply};
use longhaul_engine::ports::Handlers;

use crate::server::{Act, SECRET, Server, aws_at, closed_port, error, ok, respond};

pub fn event() -> Secret<String> {
    Secret::new(format!("{SECRET:?}"))
}

/// A second request would succeed, so every test also shows that none is made.
async fn invoke(act: Act) -> Reply {
    Server::following([act, ok()]).aws().invoke("f", &event()).await
}

pub fn run() -> MachineRun {
    MachineRun { machine: "arn:aws:states:us-east-1:0:stateMachine:m".into(), name: "run".into() }
}

#[tokio::test]
async fn a_result_is_told_from_an_error_by_its_header() {
    let payload = || Secret::new(b"1".to_vec());
    let header = "x-amz-function-error: Unhandled".to_owned();
    assert_eq!(invoke(respond(200, 1)).await, Reply::Returned(payload()));
    assert_eq!(
        invoke(Act::Respond { status: 200, header, body: "1".into() }).await,
        Reply::Raised(payload())
    );
}

#[tokio::test]
async fn a_call_that_may_have_arrived_is_lost_and_not_repeated() {
    assert_eq!(invoke(Act::HangUp).await, Reply::Lost);
    assert_eq!(invoke(respond(504, "<html>Gateway Timeout</html>")).await, Reply::Lost);
}

#[tokio::test]
async fn a_service_error_does_not_prove_that_nothing_ran() {
    for (status, code) in [(500, "InternalFailure"), (503, "ServiceUnavailable")] {
        assert_eq!(invoke(error(status, code)).await, Reply::Lost);
        let aws = Server::following([error(status, code), ok()]).aws();
        assert_eq!(aws.start_machine(&run(), &event()).await, Reply::Lost);
    }
}

#[tokio::test]
async fn a_call_is_never_written_to_a_connection_that_may_have_died() {
    let aws = Server::answering(|_| Act::RespondThenDie).aws();
    for _ in 0..2 {
        assert_eq!(aws.invoke("f", &event()).await, Reply::Returned(Secret::new(b"{}".to_vec())));
        assert_eq!(aws.start_machine(&run(), &event()).await, Reply::Pending);
    }
}

#[tokio::test]
async fn a_call_that_never_connected_did_not_run() {
    let (_held, origin) = closed_port();
    let reply = aws_at(&origin).invoke("f", &event()).await;
    assert!(
        matches!(&reply, Reply::Refused(Refusal::Busy(cause)) if cause.starts_with("no connection")),
        "{reply:?}"
    );
}

#[tokio::test]
async fn refusals_that_pass_are_busy() {
    for (status, code) in [
        (429, "TooManyRequestsException"),
        (409, "ResourceConflictException"),
        (502, "ResourceNotReadyException"),
        (408, "AnErrorOfNextYear"),
    ] {
        assert_eq!(invoke(error(status, code)).await, Reply::Refused(Refusal::Busy(code.into())));
    }
}

#[tokio::test]
async fn refusals_that_last_quote_only_messages_about_the_function() {
    let rejected = |text: &str| Refusal::Rejected(text.into());
    for (status, code, refusal) in [
        (403, "AccessDeniedException", Refusal::Denied),
        (404, "ResourceNotFoundException", Refusal::Missing),
        (400, "InvalidRequestContentException", rejected("InvalidRequestContentException")),
        (502, "KMSDisabledException", rejected("KMSDisabledException: about hunter2")),
    ] {
        assert_eq!(invoke(error(status, code)).await, Reply::Refused(refusal));
    }
}

#[tokio::test]
async fn a_machine_that_was_started_before_is_pending() {
    let server = Server::following([error(400, "ExecutionAlreadyExists"), Act::HangUp, ok()]);
    let aws = server.aws();
    assert_eq!(aws.start_machine(&run(), &event()).await, Reply::Pending);
    assert_eq!(aws.start_machine(&run(), &event()).await, Reply::Lost);
}

#[tokio::test]
async fn a_machine_that_is_not_running_counts_as_stopped() {
    let codes = ["ExecutionDoesNotExist", "ValidationException", "AccessDeniedException"];
    let aws = Server::following(codes.map(|code| error(400, code))).aws();
    assert_eq!(aws.stop_machine(&run()).await, Ok(()));
    assert_eq!(aws.stop_machine(&run()).await, Ok(()));
    let fault = aws.stop_machine(&run()).await.unwrap_err();
    assert_eq!(fault.0, "Step Functions StopExecution failed: AccessDeniedException");
}

#[tokio::test]
async fn a_machine_whose_key_is_denied_is_stopped_without_a_cause() {
    let server = Server::following([error(400, "KmsAccessDeniedException"), ok()]);
    assert_eq!(server.aws().stop_machine(&run()).await, Ok(()));
    let has_cause: Vec<_> =
        server.requests().iter().map(|r| r.json()["cause"].is_string()).collect();
    assert_eq!(has_cause, [true, false]);
}
