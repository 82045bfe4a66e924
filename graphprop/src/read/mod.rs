//! Reads a graph from an edge list, a Matrix Market file or an npy array, any of them gzipped. The
//! format is told from the content, and edge ids follow the order of the file.
//!
//! **Edge lists** have a source and a destination on each line, separated by a comma, tab,
//! semicolon, bar or spaces, and perhaps quoted; a Markdown table will do. Further columns, empty
//! rows, a title, a header, and comments that begin with `#`, `%` or `//` are passed over. A header
//! such as `id,from,to` says which columns to take. Whole numbers are node ids as they stand, unless
//! you ask to [`relabel`](ReadOptions::relabel); names always are relabelled.
//!
//! Text that could be another graph, such as triples, a matrix or an adjacency list, is refused.
//! Each of the `Unclear` variants of [`ReadError`] names the option that settles it.
//!
//! **Matrix Market** entry `i j` is the edge from `i - 1` to `j - 1`. In a symmetric matrix, each
//! entry off the diagonal also gives the opposite edge, after all the stored ones. The values become
//! the edge feature [`WEIGHT`], as `f64` unless they are complex.
//!
//! **An npy array** holds integers, of shape `[2, E]` or else `[E, 2]`.
//!
//! **Limits.** Text is UTF-8, or UTF-16 with a byte-order mark, in lines of at most 1 MiB. See
//! also [`ReadError::AbsurdId`], [`ReadOptions::max_expansion`] and [`ReadOptions::max_edges`].
//!
//! ```
//! use graphprop::read::ReadOptions;
//!
//! let text = "Source;Target;Weight\nAsh;Birch;0,5\nBirch;\"Cedar; red\";2\n";
//! let file = ReadOptions::new().read(text.as_bytes())?;
//! assert_eq!(file.graph.edges().collect::<Vec<_>>(), [(0, 1), (1, 2)]);
//! assert_eq!(file.names.unwrap(), ["Ash", "Birch", "Cedar; red"]);
//! # Ok::<(), graphprop::read::ReadError>(())
//! ```

mod array;
mod collector;
mod edge_list;
mod error;
mod gzip;
mod lines;
mod matrix_market;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use self::error::ReadError;
use self::gzip::Decompressed;
use self::lines::{Line, Lines};
use crate::Graph;
pub use crate::WEIGHT;

/// A graph as read from a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GraphFile {
    /// The graph.
    pub graph: Graph,
    /// If the nodes were relabelled, what the file calls each.
    pub names: Option<Vec<String>>,
}

/// How to read a graph file. The defaults suit most.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    relabel: bool,
    node_count: Option<usize>,
    header: Option<bool>,
    columns: Option<[String; 2]>,
    comments: Option<Vec<String>>,
    max_edges: Option<usize>,
    max_expansion: Option<u64>,
}

impl ReadOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the ids of an edge list or an array as names, whatever they look like, and numbers
    /// them from 0 in order of first appearance. A Matrix Market file keeps its numbering.
    pub fn relabel(self, relabel: bool) -> Self {
        Self { relabel, ..self }
    }

    /// Sets the number of nodes, which is otherwise the highest id plus one. That also allows ids
    /// which would be refused as [absurd](ReadError::AbsurdId).
    pub fn node_count(self, count: usize) -> Self {
        Self { node_count: Some(count), ..self }
    }

    /// Says whether an edge list has a header, which is otherwise worked out.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Picks an edge list's columns, each by its name in the header or by its number from 1.
    pub fn columns(self, source: impl Into<String>, destination: impl Into<String>) -> Self {
        Self { columns: Some([source.into(), destination.into()]), ..self }
    }

    /// Says what an edge list's comments begin with; with no marks, it has none. The default is
    /// `#`, `%` and `//`, and an error for such a line if it could be an edge too.
    pub fn comments(self, marks: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { comments: Some(marks.into_iter().map(Into::into).collect()), ..self }
    }

    /// Refuses a file of more edges, which bounds the memory that a compressed one can take. The
    /// default is all that ids can number, `u32::MAX`.
    pub fn max_edges(self, count: usize) -> Self {
        Self { max_edges: Some(count), ..self }
    }

    /// How many times its size a gzipped file may expand to, once it is past 32 MiB of text or
    /// 256 MiB of an array. The default is 100.
    pub fn max_expansion(self, factor: u64) -> Self {
        Self { max_expansion: Some(factor), ..self }
    }

    /// Reads the file at `path`. An error does not name the file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<GraphFile, ReadError> {
        self.read(File::open(path)?)
    }

    /// Reads a stream to its end. It need not be buffered.
    pub fn read(&self, mut input: impl Read) -> Result<GraphFile, ReadError> {
        match begins_with(&mut input, gzip::MAGIC)? {
            (true, input) => self.read_plain(&mut Decompressed::new(input, self.max_expansion)),
            (false, mut input) => self.read_plain(&mut input),
        }
    }

    fn read_plain(&self, input: &mut dyn Read) -> Result<GraphFile, ReadError> {
        let (is_array, input) = begins_with(input, array::MAGIC)?;
        if is_array {
            self.refuse_columns("an npy array")?;
            return array::read(input, self);
        }
        let (mut lines, mut first) = (Lines::new(input), Line::default());
        if lines.read(&mut first)? {
            if matrix_market::is_banner(&first) {
                self.refuse_columns("a Matrix Market file")?;
                return matrix_market::read(&first, lines, self);
            }
            lines.unread(first);
        }
        edge_list::read(lines, self)
    }

    fn refuse_columns(&self, format: &str) -> Result<(), ReadError> {
        match self.columns {
            Some(_) => Err(ReadError::Format(format!("{format} has no columns to choose from"))),
            None => Ok(()),
        }
    }
}

/// Looks at the start of a stream, and gives the whole stream back.
fn begins_with(mut input: impl Read, magic: &[u8]) -> io::Result<(bool, impl Read)> {
    let mut start = Vec::new();
    input.by_ref().take(magic.len() as u64).read_to_end(&mut start)?;
    Ok((start == magic, io::Cursor::new(start).chain(input)))
}
