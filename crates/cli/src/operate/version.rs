//! The backend's version, which is an output of its stack.

use semver::Version;

use super::aws::Stack;

/// The only release without that output.
const FIRST_RELEASE: &str = "0.1.0";

pub fn of_cli() -> Version {
    env!("CARGO_PKG_VERSION").parse().expect("cargo accepts only semantic versions")
}

pub fn as_reported(backend: &Stack) -> &str {
    backend.outputs.get("Version").map_or(FIRST_RELEASE, String::as_str)
}

pub fn of_backend(backend: &Stack) -> Option<Version> {
    as_reported(backend).parse().ok()
}
