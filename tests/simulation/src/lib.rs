//! Longhaul's real engine and state machine, in a model of AWS, on a virtual clock.
//!
//! ```
//! use longhaul_simulation::*;
//!
//! let world = World::default();
//! let stack = world.stack("shop");
//! let database = Database::polled().timeouts("8h").takes(Create, hours(7));
//!
//! let ending = stack.deploy(Template::of(database).expanded()).is(CreateComplete);
//!
//! assert!(ending.took > hours(7));
//! world.check();
//! ```

mod aws;
mod checks;
mod cloud;
mod cloudformation;
mod executor;
mod faults;
mod history;
mod job_api;
mod operator;
mod service;
mod snapshot;
mod templates;
mod trace;
mod usage;
mod world;

pub use longhaul_core::Kind::{self, Create, Delete, Update};
pub use longhaul_core::Time;
pub use longhaul_core::time::{hours, minutes, seconds};

pub use aws::{Call, Context, Function, Outcome, Put};
pub use checks::{Check, Violation};
pub use cloud::{EPOCH, Options, SERVICE_TOKEN, Summaries};
pub use cloudformation::Status::*;
pub use cloudformation::{Ending, OpenPoints, Phase, Request, Stack, StackEvent, Status};
pub use faults::{Effect, Faults, Mishap};
pub use history::{Campaign, Family, History};
pub use service::{Fate, Job, MACHINE, Naming, Plan};
pub use snapshot::Snapshot;
pub use templates::{Database, Template};
pub use usage::Usage;
pub use world::World;
