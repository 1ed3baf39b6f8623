//! What a record remembers of past requests, to tell a new one from a duplicate, a latecomer or a
//! rollback.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::address::AnswerUrl;
use crate::ids::{Digest, OperationId};
use crate::operation::Change;
use crate::request::Request;
use crate::secret::Secret;
use crate::time::{Time, hours};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Memory {
    receipts: Vec<Receipt>,
    spent_handles: Vec<(Digest, Option<Time>)>,
    missing: Vec<Missing>,
    /// When the newest request was signed.
    newest: Option<Time>,
    pub last_update: Option<ForwardUpdate>,
    pub last_request_at: Time,
    /// When an answer was last decided on or delivered. A crash can put minutes between the two.
    pub last_answer_at: Time,
    /// Relays that were deleted with no Delete to hold. After an update that failed without
    /// rollback, the resource's properties may still count them.
    #[serde(default)]
    pub dropped_relays: BTreeSet<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Receipt {
    request: OperationId,
    at: Time,
    answer: Secret<String>,
}

/// A request that has not come, though its Delete or its rollback has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Missing {
    from: Option<Digest>,
    to: Digest,
    undone_at: Time,
    undoing_issued_at: Option<Time>,
}

/// The last Update that was not a rollback.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ForwardUpdate {
    pub operation: Option<OperationId>,
    pub from: Digest,
    pub to: Digest,
    /// It may have changed the physical resource that it came for.
    pub touched: bool,
    pub succeeded: bool,
}

impl Memory {
    const MAX_RECEIPTS: usize = 64;
    const MAX_SPENT_HANDLES: usize = 32;

    pub fn answer_to(&self, request: &OperationId) -> Option<&Secret<String>> {
        self.receipts
            .iter()
            .find(|receipt| receipt.request == *request)
            .map(|receipt| &receipt.answer)
    }

    /// Kept for as long as Lambda can hold back an event.
    pub fn keep_answer(&mut self, request: &OperationId, answer: &Secret<String>, now: Time) {
        self.receipts.retain(|receipt| now < receipt.at + hours(6));
        if self.receipts.len() >= Self::MAX_RECEIPTS {
            self.receipts.remove(0);
        }
        self.receipts.push(Receipt { request: request.clone(), at: now, answer: answer.clone() });
        self.last_answer_at = now;
    }

    /// Returns the handle if no operation has used it and it has not expired (rule 2).
    pub fn spend(&mut self, handle: &AnswerUrl, now: Time) -> Option<AnswerUrl> {
        self.spent_handles.retain(|(_, expiry)| expiry.is_none_or(|expiry| now < expiry));
        if self.is_spent(handle, now) {
            return None;
        }
        if self.spent_handles.len() >= Self::MAX_SPENT_HANDLES {
            self.spent_handles.remove(0);
        }
        self.spent_handles.push((handle.digest(), handle.expires_at()));
        Some(handle.clone())
    }

    pub fn is_spent(&self, handle: &AnswerUrl, now: Time) -> bool {
        let digest = handle.digest();
        handle.expires_at().is_some_and(|expiry| expiry <= now)
            || self.spent_handles.iter().any(|(spent, _)| *spent == digest)
    }

    pub fn saw(&mut self, request: &Request) {
        self.newest = self.newest.max(request.url().issued_at());
    }

    /// Notes that `undoing` undoes a request that never came: a Create if `from` is `None`.
    pub fn expect(&mut self, from: Option<&Digest>, to: &Digest, undoing: &Request, now: Time) {
        self.missing.retain(|missing| missing.from.as_ref() != from || missing.to != *to);
        self.missing.push(Missing {
            from: from.cloned(),
            to: to.clone(),
            undone_at: now,
            undoing_issued_at: undoing.url().issued_at(),
        });
    }

    /// Whether CloudFormation has moved past this Create or Update (rule 10). Signatures are
    /// precise only to the second, and some URLs have none, so expected latecomers count too.
    pub fn is_overtaken(&mut self, request: &Request, now: Time) -> bool {
        let (issued_at, change) = (request.url().issued_at(), Change::of(request));
        self.missing.retain(|missing| now < missing.undone_at + hours(1));
        let expected = self.missing.iter().position(|missing| {
            missing.from == change.from
                && missing.to == change.to
                && issued_at <= missing.undoing_issued_at
        });
        expected.map(|position| self.missing.remove(position)).is_some()
            || (issued_at.is_some() && issued_at < self.newest)
    }
}
