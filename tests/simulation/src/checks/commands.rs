//! An operation that the operator has ended is over.

use longhaul_core::control::CommandReply;
use longhaul_core::view::Status;

use super::{Check, Evidence, Findings, job_label};

pub(super) fn check(evidence: &Evidence, findings: &mut Findings) {
    for order in evidence.orders {
        let (Some((id, _)), Some((replied_at, CommandReply::Operation(shown)))) =
            (order.ends(), &order.reply)
        else {
            continue;
        };
        let Some(&index) = evidence.ledger.by_operation.get(id) else { continue };
        let job = &evidence.ledger.jobs[index];
        let mut add = |text| findings.add(Check::Obeyed, format!("{} {text}", job_label(job)));
        if evidence.is_called_after(job, *replied_at) {
            add("was called after it had been ended by hand");
        }
        match shown.status {
            Status::Failed if evidence.was_told_as_a_success(index) => {
                add("was failed by hand, but passed as a success");
            }
            Status::Failed | Status::Succeeded => {}
            _ => add("ran on after it had been ended by hand"),
        }
    }
}
