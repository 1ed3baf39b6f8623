//! What a chain of wait conditions told CloudFormation, as if it had been one.

use longhaul_core::Kind;

use super::Evidence;
use crate::aws::Put;
use crate::cloudformation::{Request, number};

impl Evidence<'_> {
    /// What gave the request's outcome after its answer: the first handle that got more than a
    /// hand-over, or a link that failed.
    pub(super) fn signals(&self, request: &Request) -> &[Put] {
        let outcome = |member: &Request| {
            let answers = self.buckets.puts(member.url());
            let has_failed = answers.first().is_some_and(|put| put.body["Status"] != "SUCCESS");
            let puts =
                if member.is_link() && has_failed { answers } else { self.own_signals(member) };
            puts.first().is_some_and(|put| !put.is_a_hand_over()).then_some(puts)
        };
        outcome(request).or_else(|| self.links_of(request).find_map(outcome)).unwrap_or_default()
    }

    pub(super) fn own_signals(&self, request: &Request) -> &[Put] {
        request.fresh_handle().map_or(&[], |handle| self.buckets.puts(handle))
    }

    /// The handle of the wait condition after which the stack goes on.
    pub(super) fn last_handle<'a>(&'a self, request: &'a Request) -> Option<&'a str> {
        let waits = request.waits();
        match waits {
            _ if request.is_link() => None,
            0 | 1 => request.fresh_handle(),
            _ => self
                .links_of(request)
                .find(|it| number(&it.settings()["Link"]["Index"]) == Some(waits))?
                .fresh_handle(),
        }
    }

    /// For a link, the request whose work it waits for. For any other, that request itself.
    pub(super) fn subject_of(&self, index: usize) -> usize {
        let link = &self.journal.requests[index];
        let is_its = |request: &Request| self.links_of(request).any(|it| it.url() == link.url());
        link.is_link()
            .then(|| self.journal.requests.iter().position(is_its))
            .flatten()
            .unwrap_or(index)
    }

    fn links_of<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = &'a Request> {
        let answer = self
            .heeded_answer(request)
            .filter(|_| request.waits() > 1 && request.fresh_handle().is_some());
        let revision =
            answer.map(|put| &put.body["Data"]["LonghaulRevision"]).filter(|it| it.is_string());
        revision.into_iter().flat_map(|revision| {
            let is_its = move |link: &&Request| {
                link.kind == Kind::Create && link.settings()["Link"]["Revision"] == *revision
            };
            self.journal.requests.iter().filter(is_its)
        })
    }
}

impl Request {
    fn is_link(&self) -> bool {
        !self.settings()["Link"].is_null()
    }
}
