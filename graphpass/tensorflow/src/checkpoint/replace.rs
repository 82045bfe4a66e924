//! Putting a checkpoint's files in place, so that the prefix always names a whole checkpoint.
//!
//! Only one file can be renamed at a time, and the new data file usually has the old one's name. So
//! the new checkpoint first takes over as one of two shards, whose names are free, and then moves.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ndtensor::Draft;

use super::write::Bundle;
use super::{data_suffix, member, read_index};
use crate::{Error, Result};

pub(super) fn replace(prefix: &Path, mut bundle: Bundle) -> Result<()> {
    let index = member(prefix, ".index");
    let data = |shard, count| member(prefix, &data_suffix(shard, count));
    let commit = |bundle: &Bundle, count| {
        let bytes = bundle.index(count).map_err(Error::in_checkpoint(prefix))?;
        save(&index, |file| Ok(file.write_all(&bytes)?))
    };
    let mut old_count = shard_count(&index)?;
    if old_count == 1 {
        create(&data(0, 2), |file| bundle.write_data(file))?;
        create(&data(1, 2), |_| Ok(()))?;
        commit(&bundle, 2)?;
        remove(&data(0, 1))?;
        if fs::hard_link(data(0, 2), data(0, 1)).is_err() {
            save(&data(0, 1), |file| bundle.write_data(file))?;
        }
        old_count = 2;
    } else {
        create(&data(0, 1), |file| bundle.write_data(file))?;
    }
    commit(&bundle, 1)?;
    // The new checkpoint is whole, whether or not these go.
    let _ = (0..old_count).try_for_each(|shard| fs::remove_file(data(shard, old_count)));
    Ok(())
}

/// How many data files the checkpoint that is there has: none if it is missing or damaged.
fn shard_count(index: &Path) -> Result<i32> {
    if !has_file(index)? {
        return Ok(0);
    }
    let file = fs::read(index).map_err(Error::io(index))?;
    Ok(read_index(&file).map_or(0, |(count, _)| count))
}

/// For a checkpoint that is one file.
pub(super) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    has_file(path)?;
    save(path, |file| Ok(file.write_all(bytes)?))
}

/// Refuses a link or a device, through which a write could land anywhere.
fn has_file(path: &Path) -> Result<bool> {
    match fs::symlink_metadata(path) {
        Ok(entry) if entry.is_file() => Ok(true),
        Ok(_) => Err(unwritable(path)(io::Error::other("it is not a regular file"))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(unwritable(path)(error)),
    }
}

/// For a name that no checkpoint relies on. A link there is replaced, and not followed.
fn create(path: &Path, write: impl FnOnce(&mut dyn Write) -> ndtensor::Result<()>) -> Result<()> {
    remove(path)?;
    save(path, write)
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(path)(error)),
        _ => Ok(()),
    }
}

/// The bytes reach the disk before the name does.
fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> ndtensor::Result<()>) -> Result<()> {
    let draft = Draft::write(path, |file| -> ndtensor::Result<()> {
        write(file)?;
        file.flush()?;
        Ok(file.get_ref().sync_data()?)
    });
    draft.map_err(unwritable(path))?.keep().map_err(unwritable(path))
}

fn unwritable<E: Into<ndtensor::Error>>(path: &Path) -> impl FnOnce(E) -> Error {
    let path = PathBuf::from(path);
    |error| Error::Write(ndtensor::Error::InFile { path, error: Box::new(error.into()) })
}
