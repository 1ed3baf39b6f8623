//! How large a template may be.

use crate::problem::{Place, Problem};

/// The largest template that is read or printed: four times what CloudFormation takes.
pub const MAX_BYTES: usize = 4 << 20;

/// The most resources that a stack holds.
pub(crate) const MAX_RESOURCES: usize = 500;

/// Real templates stay under 30 levels. The bound is what makes recursion over a tree safe.
pub(crate) const MAX_DEPTH: usize = 100;

pub(crate) fn too_large(place: Option<Place>, subject: &str) -> Problem {
    Problem::unreadable(
        place,
        format!("{subject} over the size limit of {} MiB", MAX_BYTES >> 20),
        "CloudFormation takes 1 MB at most: split it into several stacks",
    )
}

pub(crate) fn too_deep(place: Place) -> Problem {
    Problem::unreadable(
        Some(place),
        format!("The nesting is deeper than the limit of {MAX_DEPTH} levels"),
        "Flatten the value, or pass it as a string",
    )
}
