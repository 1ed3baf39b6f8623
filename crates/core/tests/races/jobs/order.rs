//! CloudFormation may delete a job's role as soon as it has its answer, so the run is stopped first.

use super::*;

fn timed_out(service_timeout: &str) -> Story {
    let mut properties = job("small", &[("/Timeouts/Create", json!("10m"))]);
    properties["ServiceTimeout"] = service_timeout.into();
    let mut story = creating(&properties);
    story.starts("A");
    story.wait_minutes(12);
    story.is("RUNNING");
    story.aws("Stop", ok());
    story
}

#[test]
fn a_failure_is_sent_once_the_run_has_stopped() {
    let mut story = timed_out("3600");
    story.is("RUNNING");
    assert_eq!(story.responses.len(), 0);

    story.is("STOPPED");

    assert_eq!(story.outcome(), ("FAILED", "A"));
}

#[test]
fn a_failure_is_sent_in_time_though_the_run_goes_on() {
    let mut story = timed_out("1200");

    (0..4).for_each(|_| drop(story.is("RUNNING")));

    assert_eq!(story.outcome(), ("FAILED", "A"));
    assert!(story.last("Reason").contains("is being stopped"), "{}", story.last("Reason"));
}

#[test]
fn a_job_that_is_being_stopped_cannot_be_declared_a_success() {
    let mut story = timed_out("3600");

    let result = story.signal_success(None);

    assert!(result.unwrap_err().contains("has already failed"));
}
