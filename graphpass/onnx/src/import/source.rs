//! The bytes of the model's file and of its external data.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use buffa::bytes::Bytes;
use ndtensor::{DType, MappedFile, Tensor};

use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Source {
    bytes: Bytes,
    mapping: Option<MappedFile>,
}

impl Source {
    pub fn open(path: &Path, map: bool) -> Result<Self> {
        let unreadable = |error| Error::Read { path: path.to_owned(), error };
        if !map {
            return Ok(Self::in_memory(fs::read(path).map_err(unreadable)?.into()));
        }
        let mapping = MappedFile::open(path).map_err(unreadable)?;
        Ok(Source { bytes: Bytes::from_owner(mapping.clone()), mapping: Some(mapping) })
    }

    pub fn in_memory(bytes: Bytes) -> Self {
        Source { bytes, mapping: None }
    }

    pub(super) fn bytes(&self) -> Bytes {
        self.bytes.clone()
    }

    /// Hands back the pages that parsing touched.
    pub(super) fn release_all(&self) {
        self.mapping.iter().for_each(|mapping| mapping.release(0..self.bytes.len()));
    }

    /// A tensor of `data`, which stays in this file if it is part of it.
    pub(super) fn tensor(
        &self,
        dtype: DType,
        shape: &[usize],
        data: Bytes,
    ) -> ndtensor::Result<Tensor> {
        match self.mapping.as_ref().and_then(|file| Some((file, file.range_of(&data)?))) {
            Some((file, range)) => file.tensor(dtype, shape, range),
            None => Tensor::from_shared(dtype, shape, data),
        }
    }
}

pub(super) fn is_aligned(data: &[u8], dtype: DType) -> bool {
    data.as_ptr().addr().is_multiple_of(dtype.size())
}

/// The files next to a model, each opened once.
pub(super) struct ExternalFiles {
    folder: Option<PathBuf>,
    map: bool,
    opened: HashMap<PathBuf, Source>,
}

impl ExternalFiles {
    pub fn new(folder: Option<&Path>, map: bool) -> Self {
        // The folder of a bare file name is the empty path, which cannot be resolved.
        let folder = folder.map(|folder| Path::new(".").join(folder));
        ExternalFiles { folder, map, opened: HashMap::new() }
    }

    /// The file, and whether it is opened for the first time.
    pub fn open(&mut self, location: &str) -> Result<(Source, bool)> {
        let path = self.resolve(location)?;
        if let Some(source) = self.opened.get(&path) {
            return Ok((source.clone(), false));
        }
        let source = Source::open(&path, self.map)?;
        self.opened.insert(path, source.clone());
        Ok((source, true))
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
        if !graphpass::is_in_model_folder(&real, &folder.canonicalize().map_err(unreadable)?) {
            return Err(outside());
        }
        if !real.is_file() {
            return Err(unreadable(io::Error::other("not a regular file")));
        }
        Ok(real)
    }
}
