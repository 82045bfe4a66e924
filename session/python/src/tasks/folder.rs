//! What all tasks share.

use std::path::PathBuf;

use pyo3::prelude::*;
use tensorill_tasks::{Folder, Result};

/// A model's folder or repository, its variant, and the number of threads.
#[derive(FromPyObject)]
pub struct Location(PathBuf, Option<String>, usize);

impl Location {
    pub fn open(self) -> Result<Folder> {
        let folder = Folder::open(self.0)?.threads(self.2);
        self.1.iter().try_fold(folder, |folder, name| folder.variant(name))
    }
}

/// Calls a builder's method for each of the named fields that is given.
macro_rules! with_given {
    ($builder:expr, $given:expr, $($field:ident),+) => {{
        let mut builder = $builder;
        $(if let Some(value) = $given.$field {
            builder = builder.$field(value);
        })+
        builder
    }};
}
pub(super) use with_given;
