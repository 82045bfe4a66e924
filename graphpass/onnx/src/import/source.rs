//! The bytes of the model's file and of its external data.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use tensorill_protobuf::Source;

use crate::{Error, LoadOptions, Result};

pub(crate) fn open(path: &Path, on_demand: bool) -> Result<Source> {
    Source::open(path, on_demand).map_err(|error| Error::unreadable(path, error))
}

/// The files next to a model, each opened once.
pub(super) struct ExternalFiles {
    folder: Option<PathBuf>,
    options: LoadOptions,
    opened: HashMap<PathBuf, Source>,
    /// The data from memory that has been asked for.
    taken: HashSet<PathBuf>,
}

impl ExternalFiles {
    pub fn new(folder: Option<&Path>, options: &LoadOptions) -> Self {
        // The folder of a bare file name is the empty path, which cannot be resolved.
        let folder = folder.map(|folder| Path::new(".").join(folder));
        ExternalFiles {
            folder,
            options: options.clone(),
            opened: HashMap::new(),
            taken: HashSet::new(),
        }
    }

    /// The file, and whether it is opened for the first time.
    pub fn open(&mut self, location: &str) -> Result<(Source, bool)> {
        if let Some((key, data)) =
            self.options.external_data.get_key_value(&Path::new(".").join(location))
        {
            return Ok((data.clone(), self.taken.insert(key.clone())));
        }
        let path = self.resolve(location)?;
        if let Some(source) = self.opened.get(&path) {
            return Ok((source.clone(), false));
        }
        let source = open(&path, self.options.map_files)?;
        self.opened.insert(path, source.clone());
        Ok((source, true))
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.opened.keys().cloned().collect()
    }

    /// The regular file that `location` names. With all links followed, it must be in the folder.
    fn resolve(&self, location: &str) -> Result<PathBuf> {
        let needs_folder = || Error::NeedsFolder { location: location.into() };
        let outside = || Error::OutsideFolder { location: location.into() };
        let folder = self.folder.as_deref().ok_or_else(needs_folder)?;
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(location).components().all(descends) {
            return Err(outside());
        }
        let path = folder.join(location);
        let unreadable = |error| Error::Read { path: path.components().collect(), error };
        let real = path.canonicalize().map_err(unreadable)?;
        if !tensorill_protobuf::is_in_model_folder(
            &real,
            &folder.canonicalize().map_err(unreadable)?,
        ) {
            return Err(outside());
        }
        if !real.is_file() {
            return Err(unreadable(io::Error::other("not a regular file")));
        }
        Ok(real)
    }
}
