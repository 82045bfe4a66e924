#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod cells;
mod columns;
mod header;
mod numbers;
mod reader;
mod records;
#[cfg(test)]
mod tests;
mod writer;

use ndtensor::DType;
pub use reader::{Batch, Reader};
pub use writer::{Output, Writer};

/// What a batch has one tensor for.
#[derive(Clone, Debug)]
pub struct Field {
    /// What its columns are found by.
    pub name: String,
    /// The tensor's dtype.
    pub dtype: DType,
    /// How many columns it takes, if that is known.
    pub width: Option<usize>,
    /// What an empty cell stands for among floats.
    pub missing: f64,
}

/// What the file cannot tell, or need not.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What stands between cells.
    pub separator: Option<u8>,
    /// What stands before a number's fraction: a point or a comma.
    pub decimal: Option<u8>,
    /// Whether a row names the columns. If none does, they are called 1, 2 and so on.
    pub has_header: Option<bool>,
    /// In order, the columns of the one field that is not found by its name.
    pub columns: Vec<String>,
    /// Columns that come with each batch as text, and that no field takes but by name.
    pub keep: Vec<String>,
    /// Columns that no field takes but by name.
    pub skip: Vec<String>,
}

/// Why a table cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Tensor(#[from] ndtensor::Error),
    /// The columns are not those that are needed.
    #[error("{0}")]
    Columns(String),
    #[error("line {line} {problem}")]
    Line { line: u64, problem: String },
    #[error("line {line}, column '{column}': {cell:?} {problem}")]
    Cell { line: u64, column: String, cell: String, problem: String },
}

type Result<T, E = Error> = std::result::Result<T, E>;
