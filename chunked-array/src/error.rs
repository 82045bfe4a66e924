//! What can go wrong with a chunked array.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on a [`ChunkedArray`](crate::ChunkedArray) was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// Chunks must have room for something.
    #[error("the chunk size must be at least 1")]
    ZeroChunkSize,
    /// An address outside the chunks.
    #[error(
        "there is no slot {offset} in chunk {chunk}: {chunk_count} chunks hold {chunk_size} each"
    )]
    NoSuchSlot { chunk: usize, offset: usize, chunk_count: usize, chunk_size: usize },
    /// More slots were to become elements than lie past the last element.
    #[error("cannot advance by {count} with {available} slots left")]
    TooFewSlots { count: usize, available: usize },
    /// A slice to copy into has the wrong length.
    #[error("expected a slice of length {expected}, found {found}")]
    LengthMismatch { expected: usize, found: usize },
    /// The elements do not make whole rows.
    #[error("{len} elements do not make rows of {row_len}")]
    PartialRow { len: usize, row_len: usize },
    /// The allocator refused, or the size overflowed.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
}
