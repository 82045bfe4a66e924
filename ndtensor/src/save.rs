//! Replacing a file safely.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// As [`fs::write`], but the file appears whole or not at all, so it may also replace one that is
/// mapped. A link is followed, and an existing file keeps its permissions.
pub fn save_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    save(path.as_ref(), |file| Ok(file.write_all(bytes)?))
}

pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    in_file(path, |path| Ok(Draft::write(path, write)?.keep()?))
}

/// [`save_bytes`] in two steps, for files that are streamed or that must appear together. A pipe or
/// a device is not replaced, but written to in the first step.
#[must_use]
pub struct Draft(Option<(NamedTempFile, PathBuf)>);

impl Draft {
    /// Fills a temporary file beside `path`.
    pub fn write<E: From<io::Error>>(
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
    ) -> Result<Self, E> {
        let fill = |file: &File| -> Result<(), E> {
            let mut writer = BufWriter::new(file);
            write(&mut writer)?;
            Ok(writer.flush()?)
        };
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            let mut target = File::create(path)?;
            let mut draft = tempfile::tempfile()?;
            fill(&draft)?;
            draft.rewind()?;
            io::copy(&mut draft, &mut target)?;
            return Ok(Self(None));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        fill(draft.as_file())?;
        Ok(Self(Some((draft, path))))
    }

    /// Gives the file its name.
    pub fn keep(self) -> io::Result<()> {
        if let Some((draft, path)) = self.0 {
            draft.persist(path)?;
        }
        Ok(())
    }
}

/// Runs `work`, and names the file in its error.
pub(crate) fn in_file<T>(path: &Path, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    work(path).map_err(|error| Error::InFile { path: path.to_owned(), error: Box::new(error) })
}
