//! Writing to a terminal, or to a pipe that may be closed.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

/// Writes to standard output. A reader that has seen enough, as `head` has, is no failure.
pub fn print(text: &str) -> Result<()> {
    unless_closed(write(&printable(text)))
}

/// Writes the text as it is, and fails if the reader has left, so that work for it can end.
pub fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.context("cannot write to standard output")
}

/// Takes a closed pipe for success.
pub fn unless_closed(outcome: Result<()>) -> Result<()> {
    let kind = outcome.as_ref().err().and_then(|why| why.downcast_ref()).map(io::Error::kind);
    if kind == Some(io::ErrorKind::BrokenPipe) { Ok(()) } else { outcome }
}

/// As [`print()`], but to standard error if one of the `saved` files went to standard output.
pub fn print_beside<'a>(saved: impl IntoIterator<Item = &'a PathBuf>, text: &str) -> Result<()> {
    if saved.into_iter().any(|path| tensorill_command::is_standard_output(path)) {
        note(text);
        return Ok(());
    }
    print(text)
}

/// Writes to standard error what the command can do without.
pub fn note(text: &str) {
    let _ = io::stderr().write_all(printable(text).as_bytes());
}

/// Names come from files, and must not be able to steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
