//! NumPy's `.npz` files: zip archives of named [`npy`](crate::npy) arrays, compressed or not.
//!
//! Arrays come and go as lists of names and tensors, in the file's order.
//!
//! ```
//! use ndtensor::{Tensor, npz};
//! use std::io::Cursor;
//!
//! let mut file = Cursor::new(Vec::new());
//! npz::write(&mut file, [("x", Tensor::vector(vec![1, 2])), ("rate", Tensor::scalar(0.5))])?;
//!
//! let arrays = npz::read(file)?;
//! assert_eq!(arrays[1], ("rate".to_owned(), Tensor::scalar(0.5)));
//! # Ok::<(), ndtensor::Error>(())
//! ```

mod reader;
mod writer;

use std::borrow::Borrow;
use std::io::{Read, Seek, Write};
use std::path::Path;

use zip::result::ZipError;

pub use self::reader::ReadOptions;
pub use self::writer::WriteOptions;
use crate::error::Format;
use crate::{Archive, Error, Result, Tensor};

const NPZ: Format = Format("npz");
const SUFFIX: &str = ".npy";

/// Reads the file at `path`, with the default [`ReadOptions`].
pub fn load(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    ReadOptions::new().load(path)
}

/// Maps the file at `path`, with the default [`ReadOptions`].
pub fn map(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    ReadOptions::new().map(path)
}

/// Lists the file at `path`, to read arrays by name, with the default [`ReadOptions`].
///
/// ```
/// # use ndtensor::{Tensor, npz};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("data.npz");
/// npz::save(&path, [("x", Tensor::from([[0.5, 1.5]])), ("y", Tensor::from([1]))])?;
/// assert_eq!(npz::open(&path)?.load("y")?, [1].into());
/// # Ok::<(), ndtensor::Error>(())
/// ```
pub fn open(path: impl AsRef<Path>) -> Result<Archive> {
    ReadOptions::new().open(path)
}

/// Reads an archive, with the default [`ReadOptions`].
pub fn read(reader: impl Read + Seek) -> Result<Vec<(String, Tensor)>> {
    ReadOptions::new().read(reader)
}

/// Writes the file at `path` uncompressed. It appears whole or not at all.
pub fn save(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Tensor>)>,
) -> Result<()> {
    WriteOptions::new().save(path, arrays)
}

/// Writes an archive uncompressed.
pub fn write(
    writer: impl Write + Seek,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Borrow<Tensor>)>,
) -> Result<()> {
    WriteOptions::new().write(writer, arrays)
}

fn zip_error(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => error.into(),
        other => NPZ.malformed(other),
    }
}
