//! The operations on a physical resource that failed or were cut short since one last succeeded.
//!
//! One that follows them may fail before its handler has dealt with them, or its call may be
//! recorded and never made. So a failure adds to the list, and only a handler's success clears it.

use serde::{Deserialize, Serialize};

use crate::ids::OperationId;
use crate::operation::Operation;
use crate::raw::{Raw, RawObject};
use crate::request::Kind;
use crate::secret::Secret;

/// Together they keep the record small, however many failures there are.
const MAX_EARLIER: usize = 8;
pub(crate) const MAX_EARLIER_VALUE_BYTES: usize = 8 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unfinished {
    /// Oldest first.
    failures: Vec<Failure>,
    /// Operations that may have made something that no Delete will name. Only a handler can find it.
    suspects: Vec<OperationId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Failure {
    operation: OperationId,
    kind: Kind,
    result: Secret<RawObject>,
    state: Secret<Raw>,
    made: Made,
}

/// What is known of the resource that a failed operation may have made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Made {
    /// It has the ID that its handler gave, or the operation was a Delete.
    Known,
    Unnamed,
    /// It was not named, and there is a newer resource, which may be the very same.
    PerhapsInUse,
}

impl Unfinished {
    pub fn add(&mut self, op: &Operation, is_unnamed: bool) {
        // The first ones most likely began the work, so it is the last that makes room.
        self.failures.truncate(MAX_EARLIER);
        if let Some(last) = self.failures.last_mut() {
            *last = last.cut_to(MAX_EARLIER_VALUE_BYTES);
        }
        self.failures.push(Failure {
            operation: op.id.clone(),
            kind: op.kind,
            result: op.work.result.clone(),
            state: Secret::new(op.work.state.0.clone().unwrap_or_else(Raw::empty_object)),
            made: if is_unnamed { Made::Unnamed } else { Made::Known },
        });
        if op.kind == Kind::Update && is_unnamed && !op.work.raised_at_once {
            self.suspects.push(op.id.clone());
        }
    }

    pub fn note_replacement(&mut self) {
        for failure in self.failures.iter_mut().filter(|failure| failure.made == Made::Unnamed) {
            failure.made = Made::PerhapsInUse;
            if failure.kind == Kind::Create {
                self.suspects.push(failure.operation.clone());
            }
        }
    }

    /// Whether the resource may be its own replacement, under another ID.
    pub fn may_live_on(&self) -> bool {
        self.failures.iter().any(Failure::is_create_perhaps_in_use)
    }

    /// `Longhaul.Previous` for an operation of this kind.
    pub fn previous(&self, kind: Kind, max_value_bytes: usize) -> Option<RawObject> {
        let mut newest_first =
            self.told_to(kind).rev().map(|failure| failure.cut_to(max_value_bytes).as_told());
        let mut previous = newest_first.next()?;
        let earlier: Vec<_> = newest_first.collect();
        if !earlier.is_empty() {
            previous.insert("Earlier", &earlier);
        }
        Some(previous)
    }

    /// The Delete may be the original's cleanup, and must not take the replacement with it.
    fn told_to(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Failure> {
        self.failures
            .iter()
            .filter(move |failure| kind != Kind::Delete || failure.made != Made::PerhapsInUse)
    }

    /// A handler has succeeded, so it has dealt with what it was told of.
    pub fn dismiss(&mut self, op: &Operation) {
        // Its success does not say whether it picked up a Create's work, or left it to the cleanup.
        let stays =
            |failure: &Failure| failure.is_create_perhaps_in_use() && op.successor.is_some();
        let dealt_with = self.told_to(op.kind).filter(|failure| !stays(failure));
        let dealt_with: Vec<_> = dealt_with.map(|failure| failure.operation.clone()).collect();
        self.suspects.retain(|suspect| !dealt_with.contains(suspect));
        self.failures.retain(stays);
    }

    /// The suspects stay: a Delete that succeeds without a call has not looked for them.
    pub fn forget_failures(&mut self) {
        self.failures.clear();
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Whether no handler has succeeded on the resource itself since its Create failed.
    pub fn lists_a_create(&self) -> bool {
        self.failures.iter().any(|failure| failure.kind == Kind::Create)
    }

    pub fn lists_an_unnamed_create(&self) -> bool {
        self.failures.iter().any(|it| it.kind == Kind::Create && it.made == Made::Unnamed)
    }

    pub fn take_suspects_never_to_be_told(&mut self, may_get_a_call: bool) -> Vec<OperationId> {
        let is_listed = |id: &OperationId| self.failures.iter().any(|it| it.operation == *id);
        self.suspects.extract_if(.., |suspect| !may_get_a_call || !is_listed(suspect)).collect()
    }
}

impl Failure {
    fn is_create_perhaps_in_use(&self) -> bool {
        self.kind == Kind::Create && self.made == Made::PerhapsInUse
    }

    fn as_told(&self) -> RawObject {
        RawObject::default()
            .with("OperationId", &self.operation)
            .with("RequestType", &self.kind)
            .with("Result", &self.result)
            .with("State", &self.state)
    }

    /// The ID stays, or a resource that was named would look like one that was not.
    fn cut_to(&self, max_value_bytes: usize) -> Self {
        let mut cut = self.clone();
        if cut.result.0.to_json().len() > max_value_bytes {
            cut.result.0.keep_only("PhysicalResourceId");
        }
        if cut.state.0.text().len() > max_value_bytes {
            cut.state.0 = Raw::empty_object();
        }
        cut
    }
}
