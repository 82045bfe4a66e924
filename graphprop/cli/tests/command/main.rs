//! The command, run from a shell as a user would. The conformance cases check its numbers.
#![cfg(unix)]

mod damage;
mod examples;
mod failures;
#[cfg(target_os = "linux")]
mod limits;
mod output;
mod results;
mod support;
mod training;
