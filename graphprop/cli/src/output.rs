//! Where results and remarks go.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use graphprop::ndtensor;
use serde_json::Value;

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match fill(io::stdout().lock(), write) {
        // The reader has all that it wanted.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("standard output"),
    }
}

/// Prints named figures, as one JSON object or one on each line.
pub fn figures(figures: Vec<(impl Into<String>, Value)>, as_json: bool) -> Result<()> {
    let mut figures = figures.into_iter().map(|(name, value)| (name.into(), value));
    print(|out| match as_json {
        true => writeln!(out, "{}", Value::Object(figures.collect())),
        false => figures
            .try_for_each(|(name, value)| writeln!(out, "{:16}{value}", name.replace('_', " "))),
    })
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}

pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "note: {message}");
}

/// A file that appears, whole, once it is kept.
#[must_use]
pub struct Draft<'a>(ndtensor::Draft, &'a Path);

impl<'a> Draft<'a> {
    pub fn write(
        path: &'a Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let draft = ndtensor::Draft::write(path, |file| write(file));
        Ok(Self(draft.with_context(|| path.display().to_string())?, path))
    }

    pub fn keep(self) -> Result<()> {
        self.0.keep().with_context(|| self.1.display().to_string())
    }
}

fn fill(
    target: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffered = BufWriter::new(target);
    write(&mut buffered)?;
    buffered.flush()
}
