//! A made-up database service, the handlers that manage it, and a ledger of what really exists.
//!
//! A database has a `Name`, whose change replaces it, and a `Size`, which changes in place. Its
//! attribute `Endpoint` is `{ID}:{Size}`.

mod drivers;
mod ledger;
mod plan;

pub use self::drivers::MACHINE;
pub(crate) use self::drivers::{FUNCTIONS, deploy_handlers};
pub(crate) use self::ledger::Ledger;
pub(crate) use self::ledger::deadline_in;
pub use self::ledger::{Job, Thing};
pub use self::plan::{Fate, Naming, Plan};
