//! What the file formats have in common: naming the tensor in an error.

use std::collections::HashSet;

pub(crate) use crate::save::{in_file, save};
use crate::{Error, Result};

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
