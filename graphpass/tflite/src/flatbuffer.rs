//! Reads FlatBuffers' tables from a file, a page at a time, and checks each offset.

use std::cell::Cell;
use std::ops::Range;

use ndtensor::{DType, MappedFile, Tensor};

use crate::{Error, Result};

/// Tables may share their parts, so a small file can describe a vast model. Reading stops after
/// this many times its size.
const MAX_READS_OF_BYTE: usize = 16;

pub fn is_marked(file: &MappedFile) -> bool {
    file.read(4..8).is_ok_and(|mark| mark == b"TFL3")
}

pub struct File {
    pub source: MappedFile,
    /// All the bytes, of which only the pages that hold tables are ever read.
    pages: Tensor,
    budget: Cell<usize>,
}

impl File {
    pub fn new(source: MappedFile) -> Result<Self> {
        let len = source.len();
        let pages = source.tensor(DType::U8, &[len], 0..len)?;
        Ok(Self { source, pages, budget: len.saturating_mul(MAX_READS_OF_BYTE).into() })
    }

    pub fn root(&self) -> Result<Table<'_>> {
        self.table(self.follow(0)?)
    }

    /// The place of `len` bytes, if the file has them.
    pub fn range(&self, start: usize, len: usize) -> Result<Range<usize>> {
        let end = start.checked_add(len).filter(|&end| end <= self.source.len());
        end.map(|end| start..end).ok_or_else(|| Error::damaged("an offset leads past its end"))
    }

    pub fn bytes(&self, range: Range<usize>) -> Result<&[u8]> {
        let left = self.budget.get().checked_sub(range.len());
        self.budget.set(left.ok_or_else(|| Error::damaged("its tables overlap"))?);
        Ok(self.pages.as_bytes_in(range)?)
    }

    fn number<T: Number>(&self, at: usize) -> Result<T> {
        self.bytes(self.range(at, size_of::<T>())?).map(T::read)
    }

    /// Where the offset at this place leads.
    fn follow(&self, at: usize) -> Result<usize> {
        Ok(at.saturating_add(self.number::<u32>(at)? as usize))
    }

    fn table(&self, start: usize) -> Result<Table<'_>> {
        let back = self.number::<i32>(start)? as isize;
        let vtable = start.checked_sub_signed(back).unwrap_or(usize::MAX);
        let vtable = self.bytes(self.range(vtable, self.number::<u16>(vtable)?.into())?)?;
        // A vtable starts with its own size and the table's.
        Ok(Table { file: self, start, offsets: vtable.get(4..).unwrap_or_default().as_chunks().0 })
    }
}

/// A record whose fields are numbered, and may each be absent.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    file: &'a File,
    start: usize,
    offsets: &'a [[u8; 2]],
}

impl<'a> Table<'a> {
    /// A table of the same file with no field.
    pub fn empty(self) -> Self {
        Self { offsets: &[], ..self }
    }

    /// The fields that are present.
    pub fn fields(self) -> impl Iterator<Item = usize> {
        (0..self.offsets.len()).filter(move |&field| self.place(field).is_some())
    }

    pub fn number<T: Number>(self, field: usize, default: T) -> Result<T> {
        self.place(field).map_or(Ok(default), |at| self.file.number(at))
    }

    pub fn flag(self, field: usize) -> Result<bool> {
        Ok(self.number(field, 0u8)? != 0)
    }

    pub fn table(self, field: usize) -> Result<Option<Self>> {
        self.place(field).map(|at| self.file.table(self.file.follow(at)?)).transpose()
    }

    /// Where the elements of a vector are, each of `size` bytes. An absent vector is empty.
    pub fn vector(self, field: usize, size: usize) -> Result<Range<usize>> {
        let Some(at) = self.place(field) else { return Ok(0..0) };
        let start = self.file.follow(at)?;
        let count = self.file.number::<u32>(start)? as usize;
        self.file.range(start + 4, count.saturating_mul(size))
    }

    pub fn numbers<T: Number>(self, field: usize) -> Result<Vec<T>> {
        let bytes = self.file.bytes(self.vector(field, size_of::<T>())?)?;
        Ok(bytes.chunks_exact(size_of::<T>()).map(T::read).collect())
    }

    pub fn text(self, field: usize) -> Result<String> {
        Ok(String::from_utf8_lossy(self.file.bytes(self.vector(field, 1)?)?).into())
    }

    /// What `read` makes of each table of a vector.
    pub fn tables<T>(
        self,
        field: usize,
        mut read: impl FnMut(Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let places = self.vector(field, 4)?.step_by(4);
        places.map(|at| read(self.file.table(self.file.follow(at)?)?)).collect()
    }

    fn place(self, field: usize) -> Option<usize> {
        let offset = u16::from_le_bytes(*self.offsets.get(field)?);
        (offset != 0).then(|| self.start + usize::from(offset))
    }
}

pub trait Number: Sized {
    /// From exactly its own bytes.
    fn read(bytes: &[u8]) -> Self;
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        impl Number for $type {
            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|index| bytes[index]))
            }
        }
    )+};
}

numbers!(u8, u16, u32, i32, u64, i64, f32);
