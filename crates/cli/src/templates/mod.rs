//! The commands that work on a template and need no AWS account.

pub mod check;
mod deployment;
pub mod expand;
mod files;
pub mod jobs;
