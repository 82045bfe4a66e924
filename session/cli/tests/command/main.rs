//! The `tensorill` command, as a user or a script meets it.

mod bad_input;
#[cfg(unix)]
mod files;
mod inspect;
mod optimize;
mod process;
mod run;
mod support;
mod tables;
#[cfg(feature = "tasks")]
mod tasks;
