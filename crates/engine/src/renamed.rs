//! Names that an earlier release exported from `ports`.

/// Deprecated: renamed to [`Delivery`](super::Delivery). Rust cannot warn of a re-export's use.
pub use super::Delivery as Courier;
