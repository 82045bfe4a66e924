//! Where results and warnings go.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match fill(io::stdout().lock(), write) {
        // The reader has all that it wanted.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("standard output"),
    }
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}

/// A text file that appears, whole, once it is kept. A pipe or a device is written to at once.
#[must_use]
pub struct Draft(Option<(NamedTempFile, PathBuf)>);

impl Draft {
    pub fn write(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let attempt = || -> io::Result<Self> {
            let existing = fs::metadata(path).ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                return fill(File::create(path)?, write).map(|()| Self(None));
            }
            let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = path.parent().unwrap_or(&path);
            let file = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
            if let Some(existing) = existing {
                file.as_file().set_permissions(existing.permissions())?;
            }
            fill(file.as_file(), write)?;
            Ok(Self(Some((file, path))))
        };
        attempt().with_context(|| path.display().to_string())
    }

    pub fn keep(self) -> Result<()> {
        if let Some((file, path)) = self.0 {
            let kept = file.persist(&path).map_err(io::Error::from);
            kept.with_context(|| path.display().to_string())?;
        }
        Ok(())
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
