//! The commands that work on a template and need no AWS account.

pub mod check;
pub mod deployment;
pub mod expand;
pub mod files;
pub mod jobs;
