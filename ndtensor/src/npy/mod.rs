//! NumPy's `.npy` files, which hold one array.
//!
//! Versions 1 to 3 are read, in either byte order and in C or Fortran order. `S` strings are read
//! as their bytes and `U` strings as UTF-8. `bfloat16` has the type code `<V2`, as with the
//! `ml_dtypes` package. Pickled and structured arrays are refused.
//!
//! Strings are written as an `S` array. NumPy pads those with zero bytes, so it cannot hold a
//! string that ends in one, and writing such a string is an error.
//!
//! ```
//! use ndtensor::{Tensor, npy};
//!
//! let tensor = Tensor::from_vec(&[2, 2], vec![1.0f32, 2.0, 3.0, 4.0])?;
//! let mut file = Vec::new();
//! npy::write(&mut file, &tensor)?;
//! assert_eq!(npy::read(file.as_slice())?, tensor);
//! # Ok::<(), ndtensor::Error>(())
//! ```

pub(crate) mod data;
mod header;
mod item;
mod literal;

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

pub(crate) use self::header::Header;
use crate::error::Format;
use crate::{Result, Tensor, files};

const NPY: Format = Format("npy");

/// Reads the file at `path`. A header that claims more than the file holds is refused before
/// anything is allocated.
pub fn load(path: impl AsRef<Path>) -> Result<Tensor> {
    files::in_file(path.as_ref(), |path| {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        let header = Header::read(&mut file)?;
        data::read(&header, &mut file, metadata.is_file().then_some(metadata.len()))
    })
}

/// As [`load`], but data is read when it is first used, from a [`MappedFile`](crate::MappedFile).
/// Strings, Fortran order and foreign byte order are read at once all the same.
///
/// ```
/// # use ndtensor::{Tensor, npy};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("table.npy");
/// npy::save(&path, &Tensor::full(&[1000, 64], 0.5f32)?)?;
/// let table = npy::map(&path)?;
/// assert_eq!(table.index_axis(0, 999)?, [0.5f32; 64].into());
/// assert!(!table.is_in_memory());
/// # Ok::<(), ndtensor::Error>(())
/// ```
pub fn map(path: impl AsRef<Path>) -> Result<Tensor> {
    files::in_file(path.as_ref(), |path| {
        let file = crate::MappedFile::open(path)?;
        let header = Header::read(&mut file.reader())?;
        data::map(&header, &file, 0..file.len())
    })
}

/// Reads one array, and leaves the reader just past it. Memory grows with the bytes that arrive,
/// whatever the header claims.
pub fn read(mut reader: impl Read) -> Result<Tensor> {
    let header = Header::read(&mut reader)?;
    data::read(&header, &mut reader, None)
}

/// Writes the file at `path`, which appears whole or not at all.
pub fn save(path: impl AsRef<Path>, tensor: &Tensor) -> Result<()> {
    files::save(path.as_ref(), |file| write(file, tensor))
}

/// Writes one array, little-endian and in C order. Fails above NumPy's limit of 64 axes, and
/// for a string that ends in a zero byte.
pub fn write(mut writer: impl Write, tensor: &Tensor) -> Result<()> {
    let header = Header::describe(tensor)?;
    let mut writer = BufWriter::new(&mut writer as &mut dyn Write);
    writer.write_all(&header.to_bytes())?;
    data::write(&header, tensor, &mut writer)?;
    Ok(writer.flush()?)
}
