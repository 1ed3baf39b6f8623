//! Each request is answered: in time, in one way, in a form that CloudFormation takes, and with a
//! failure only when something failed.

use serde_json::Value;

use super::causes::has_cause;
use super::{Check, Evidence, Findings, label};
use crate::aws::Put;
use crate::cloud::Clock;
use crate::cloudformation::Request;

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    for (index, request) in evidence.requests() {
        let mut add =
            |check, text: &str| findings.add(check, format!("{} {text}", label(index, request)));
        let answers = evidence.buckets.puts(request.url());
        let signals = evidence.own_signals(request);
        let due_at = request.sent_at + request.service_timeout();
        match answers.first() {
            None => add(Check::AnsweredInTime, "was never answered"),
            Some(answer) if answer.at > due_at && request.abandoned_at.is_none() => {
                add(Check::AnsweredInTime, &format!("was answered late, at {}", Clock(answer.at)));
            }
            Some(_) => {}
        }
        if !all_agree(answers, &["Status", "PhysicalResourceId", "Data", "NoEcho"]) {
            add(Check::AnsweredOneWay, "got two different answers");
        }
        let is_from_first = |signal: &&Put| signal.body["UniqueId"] == signals[0].body["UniqueId"];
        if !all_agree(signals.iter().filter(is_from_first), &["Status", "Data"]) {
            add(Check::AnsweredOneWay, "had its handle signalled in two different ways");
        }
        if let Some(fault) = answers.iter().find_map(|answer| answer_fault(request, answer)) {
            add(Check::Protocol, &format!("got an answer with {fault}"));
        }
        let is_text = |signal: &Put, key: &&str| signal.body[*key].is_string();
        let keys = ["Status", "UniqueId", "Data", "Reason"];
        if !signals.iter().all(|signal| keys.iter().all(|key| is_text(signal, key))) {
            add(Check::Protocol, "had its handle sent a signal that is not four strings");
        }
        let heeded = evidence.heeded_answer(request).into_iter();
        let mut failures =
            heeded.chain(signals.first()).filter(|put| put.body["Status"] != "SUCCESS");
        if let Some(failure) =
            failures.find(|failure| !has_cause(evidence, evidence.subject_of(index), failure))
        {
            let text =
                format!("failed for no cause that the model knows: {}", failure.body["Reason"]);
            add(Check::FailedForAReason, &text);
        }
    }
}

fn all_agree<'a>(puts: impl IntoIterator<Item = &'a Put>, keys: &[&str]) -> bool {
    let mut puts = puts.into_iter();
    let Some(first) = puts.next() else { return true };
    puts.all(|put| keys.iter().all(|key| put.body[*key] == first.body[*key]))
}

fn answer_fault(request: &Request, answer: &Put) -> Option<&'static str> {
    let (body, event) = (&answer.body, &request.event);
    let length = |key: &str| body[key].as_str().map_or(0, str::len);
    let echoes = |key: &str| body[key] == event[key];
    let faults = [
        (answer.bytes > 4096, "over 4,096 bytes"),
        (body["Status"] != "SUCCESS" && body["Status"] != "FAILED", "no Status"),
        (body["Status"] == "FAILED" && length("Reason") == 0, "no Reason"),
        (body.get("Reason").is_some_and(Value::is_null), "a null Reason"),
        (!(1..=1024).contains(&length("PhysicalResourceId")), "no usable PhysicalResourceId"),
        (!["StackId", "RequestId", "LogicalResourceId"].into_iter().all(echoes), "another's IDs"),
        (event["RequestType"] == "Delete" && !echoes("PhysicalResourceId"), "a changed ID"),
    ];
    faults.into_iter().find_map(|(is_at_fault, fault)| is_at_fault.then_some(fault))
}
