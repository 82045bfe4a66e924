//! The values of constants.

use std::cell::Cell;
use std::ops::Range;

use ndtensor::{ByteString, DType, MappedFile, Tensor};

use super::sparse::densify;
use super::tensor::Declared;
use crate::error::item;
use crate::flatbuffer::{File, Table};
use crate::schema::Element;
use crate::schema::field::{buffer, model};
use crate::{Error, Result};

pub struct Buffers<'a> {
    file: &'a File,
    places: Vec<Range<usize>>,
    /// The memory that constants have taken, and how far that may go past the file's size.
    expansion: Cell<usize>,
    limit: usize,
}

impl<'a> Buffers<'a> {
    pub fn read(file: &'a File, root: Table, limit: usize) -> Result<Self> {
        let size = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        // A model past 2 GiB has its weights after the tables. An offset of 1 is a placeholder.
        let places =
            root.tables(model::BUFFERS, |table| match table.number(buffer::OFFSET, 0)? {
                0 | 1 => table.vector(buffer::DATA, 1),
                offset => file.range(size(offset), size(table.number(buffer::SIZE, 0)?)),
            })?;
        Ok(Self { file, places, expansion: Cell::new(0), limit })
    }

    pub fn place(&self, buffer: u32) -> Result<Range<usize>> {
        if buffer == 0 { Ok(0..0) } else { item(&self.places, buffer, "buffer").cloned() }
    }

    /// The value of a tensor that no op gives.
    pub fn constant(&self, tensor: &Declared) -> Result<Tensor> {
        let ((shape, len), place) = (tensor.fixed_shape()?, self.place(tensor.buffer)?);
        let has_data = !place.is_empty() || len == 0 || tensor.sparsity.is_some();
        let Some(dtype) = tensor.dtype().filter(|_| has_data) else {
            return Err(tensor.invalid("it is read before it has a value"));
        };
        let value = match tensor.sparsity {
            _ if len == 0 => Tensor::zeros(dtype, &shape),
            Some(sparsity) if tensor.element != Element::Int4 && dtype != DType::String => {
                self.spend(len, dtype.size())?;
                return densify(tensor, sparsity, dtype, self.file.bytes(place)?);
            }
            Some(_) => return Err(tensor.invalid("its type cannot be sparse")),
            None if dtype == DType::String => {
                let texts = strings(self.file.bytes(place)?);
                Tensor::from_vec(&shape, texts.ok_or_else(|| tensor.invalid("bad strings"))?)
            }
            None if tensor.element == Element::Int4 => {
                self.spend(place.len(), 2)?;
                let pairs = self.file.source.read(place)?.into_iter().map(u8::cast_signed);
                let numbers = pairs.flat_map(|pair| [pair << 4 >> 4, pair >> 4]);
                Tensor::from_vec(&shape, numbers.take(len).collect())
            }
            None => {
                // Some writers pad their buffers.
                let bytes = place.len().min(len.saturating_mul(dtype.size()));
                if dtype == DType::Bool || bytes < MappedFile::MIN_LAZY_BYTES {
                    self.spend(bytes, 1)?;
                }
                self.file.source.tensor(dtype, &shape, place.start..place.start + bytes)
            }
        };
        value.map_err(|error| tensor.invalid(error))
    }

    /// The first value of state: zeros, or the integers that stand for them.
    pub fn zeros(&self, tensor: &Declared) -> Result<Tensor> {
        let (shape, len) = tensor.fixed_shape()?;
        let dtype = tensor.dtype().ok_or_else(|| tensor.invalid("its type cannot be state"))?;
        self.spend(len, dtype.size().max(size_of::<i64>()))?;
        let zeros = match &tensor.quantization {
            Some(meaning) => {
                Tensor::full(&shape, meaning.zero_points[0]).and_then(|x| x.cast(dtype))
            }
            None => Tensor::zeros(dtype, &shape),
        };
        zeros.map_err(|error| tensor.invalid(error))
    }

    fn spend(&self, count: usize, size: usize) -> Result<()> {
        self.expansion.set(self.expansion.get().saturating_add(count.saturating_mul(size)));
        match self.expansion.get().saturating_sub(self.file.source.len()) <= self.limit {
            true => Ok(()),
            false => Err(Error::TooLarge { limit: self.limit }),
        }
    }
}

/// The buffer holds a count, where each string starts, where the last ends, and then the strings.
fn strings(bytes: &[u8]) -> Option<Vec<ByteString>> {
    let (count, offsets) = bytes.as_chunks().0.split_first()?;
    let number = |word: &[u8; 4]| u32::from_le_bytes(*word) as usize;
    let string = |ends: &[[u8; 4]]| Some(bytes.get(number(&ends[0])..number(&ends[1]))?.into());
    offsets.get(..=number(count))?.windows(2).map(string).collect()
}
