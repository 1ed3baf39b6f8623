//! Longhaul's decisions. There is no I/O, clock or randomness here: a record, an input and `now`
//! go in, and the next record comes out, with the effects that it owes.
//!
//! ```text
//!  Request ──receive──▶ Resource ◀──finish_call── Reply        (a handler's)
//!                        │  │  └────begin_call──▶ Call
//!                        │  └───────take_chores─▶ Chore        (an answer, a signal, an event)
//!                        └──────────next_for────▶ Next         (when to look again)
//!
//!  An operation:  Behind ─▶ Queued ─▶ Starting ─▶ Polling ──────────▶ Concluded
//!                    │                    └─────▶ AwaitingCallback ──▶    ▲
//!                    └──────────────── needs no handler ──────────────────┘
//! ```
//!
//! - A [`Request`] is one event from CloudFormation. It is *held* until it is answered.
//! - An *operation* is the work that a request starts. It may outlast the request.
//! - A [`Resource`] is the record of one logical resource: its operations, the *physical*
//!   resources behind it, and the answers that it owes.
//! - A *handle* is a wait condition's URL, which holds the stack once the request cannot.
//!
//! Comments cite the rules by their numbers in `docs/lifecycle.md`.

mod address;
mod answer;
mod arn;
mod chore;
pub mod control;
pub mod duration;
pub mod group;
pub mod handler;
mod ids;
mod json;
mod operation;
mod physical;
mod raw;
mod request;
mod resource;
mod schedule;
mod secret;
pub mod settings;
pub mod text;
pub mod time;
mod unfinished;
pub mod view;

pub use address::{AnswerUrl, BadOrigin, UrlPolicy};
pub use answer::MAX_RESPONSE_BYTES;
pub use chore::{Attempt, Chore, Task};
pub use ids::{Digest, NotAnOperationId, OperationId, PhysicalId, ResourceKey};
pub use json::MAX_DEPTH;
pub use operation::{CallbackAddress, Context};
pub use request::{Kind, Request, Unusable};
pub use resource::{FORMAT, Next, Resource, Unreadable};
pub use secret::Secret;
pub use time::{ServiceTimeout, Time};
