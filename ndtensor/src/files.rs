//! What the file formats have in common: naming the place of an error, replacing a file safely,
//! and byte order.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use crate::{Error, Result, Tensor};

/// Runs `work`, and names the file in its error.
pub(crate) fn in_file<T>(path: &Path, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    work(path).map_err(|error| Error::InFile { path: path.to_owned(), error: Box::new(error) })
}

/// Names the tensor in an error.
pub(crate) fn in_entry<T>(name: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| Error::InEntry { name: name.to_owned(), error: Box::new(error) })
}

pub(crate) fn check_unique<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|&name| !seen.insert(name)) {
        Some(name) => Err(Error::DuplicateName(name.to_owned())),
        None => Ok(()),
    }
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

/// Reverses the bytes of each `size`-byte number.
pub(crate) fn swap_bytes(bytes: &mut [u8], size: usize) {
    bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
}

pub(crate) fn little_endian_bytes(tensor: &Tensor) -> Result<Cow<'_, [u8]>> {
    let mut bytes = Cow::Borrowed(tensor.as_bytes()?);
    if cfg!(target_endian = "big") {
        swap_bytes(bytes.to_mut(), tensor.dtype().component_size());
    }
    Ok(bytes)
}
