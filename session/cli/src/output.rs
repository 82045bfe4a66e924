//! Writing to a terminal, or to a pipe that may be closed.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

/// Writes to standard output. A reader that has seen enough, as `head` has, is no failure.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(printable(text).as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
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
