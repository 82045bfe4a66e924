//! A file of named tensors that are listed first, and read one by one.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{DType, Error, Result, Tensor, files};

/// The table of contents of an npz file, a safetensors file or a set of safetensors shards, which
/// the `open` of each format's module gives.
///
/// A tensor is read only when it is asked for, so one that is not supported refuses no other.
/// Reading fails once the file has been rewritten.
///
/// ```
/// # #[cfg(feature = "safetensors")] {
/// # use ndtensor::{DType, Tensor, safetensors};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.safetensors");
/// safetensors::save(&path, [("bias", Tensor::from([0.5f32])), ("step", Tensor::from(7u8))])?;
///
/// let archive = safetensors::open(&path)?;
/// let bias = &archive.entries()[0];
/// assert_eq!((bias.name(), bias.dtype(), bias.shape()), ("bias", Some(DType::F32), Some(&[1][..])));
/// assert_eq!(archive.load("step")?.to_scalar::<u8>()?, 7);
/// # }
/// # Ok::<(), ndtensor::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Archive {
    path: PathBuf,
    entries: Vec<Entry>,
    places: HashMap<String, usize>,
    metadata: BTreeMap<String, String>,
}

impl Archive {
    pub(crate) fn new(
        path: &Path,
        entries: Vec<Entry>,
        metadata: BTreeMap<String, String>,
    ) -> Result<Self> {
        files::check_unique(entries.iter().map(Entry::name))?;
        let places = entries.iter().map(|entry| entry.name.clone()).zip(0..).collect();
        Ok(Self { path: path.to_owned(), entries, places, metadata })
    }

    /// Every tensor, in the file's order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry of this name.
    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.places.get(name).map(|&place| &self.entries[place])
    }

    /// Reads the tensor of this name.
    pub fn load(&self, name: &str) -> Result<Tensor> {
        let missing = |_: &Path| self.get(name).ok_or_else(|| Error::NoSuchEntry(name.to_owned()));
        files::in_file(&self.path, missing)?.load()
    }

    /// The free text of a safetensors file, or of all the shards. An npz file has none.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }
}

/// One tensor of an [`Archive`].
#[derive(Clone)]
pub struct Entry {
    pub(crate) path: Arc<Path>,
    pub(crate) name: String,
    pub(crate) dtype: Option<DType>,
    pub(crate) shape: Option<Vec<usize>>,
    pub(crate) read: Arc<dyn Fn() -> Result<Tensor> + Send + Sync>,
}

impl Entry {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its dtype, or `None` if no tensor can hold it. [`load`](Self::load) then says why.
    pub fn dtype(&self) -> Option<DType> {
        self.dtype
    }

    /// Its shape, or `None` if its header cannot be read.
    pub fn shape(&self) -> Option<&[usize]> {
        self.shape.as_deref()
    }

    /// Reads it into memory.
    pub fn load(&self) -> Result<Tensor> {
        files::in_file(&self.path, |_| files::in_entry(&self.name, (self.read)()))
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, dtype, shape, .. } = self;
        f.debug_tuple("Entry").field(name).field(dtype).field(shape).finish()
    }
}
