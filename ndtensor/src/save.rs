//! Replacing a file safely.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use crate::{Error, Result};

/// As [`fs::write`], but the file appears whole or not at all, so it may also replace one that is
/// mapped. A link is followed, and an existing file keeps its permissions.
pub fn save_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    save(path.as_ref(), |file| Ok(file.write_all(bytes)?))
}

/// Writes a file that appears whole or not at all. A link is followed, an existing file keeps its
/// permissions, and a pipe or a device is written to, not replaced.
pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    let fill = |file: &File| -> Result<()> {
        let mut writer = BufWriter::new(file);
        write(&mut writer)?;
        Ok(writer.flush()?)
    };
    in_file(path, |path| {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            let mut target = File::create(path)?;
            let mut draft = tempfile::tempfile()?;
            fill(&draft)?;
            draft.rewind()?;
            io::copy(&mut draft, &mut target)?;
            return Ok(());
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        fill(draft.as_file())?;
        draft.persist(&path).map_err(io::Error::from)?;
        Ok(())
    })
}

/// Runs `work`, and names the file in its error.
pub(crate) fn in_file<T>(path: &Path, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    work(path).map_err(|error| Error::InFile { path: path.to_owned(), error: Box::new(error) })
}
