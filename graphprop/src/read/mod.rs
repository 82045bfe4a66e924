//! Reads a graph from an edge list, a Matrix Market file, an npy array or what
//! [`Graph::save`](crate::Graph::save) wrote, any of them gzipped. The format is told from the content, and edge ids follow the order of the file.
//!
//! **Edge lists** have a source and a destination on each line, separated by a comma, tab,
//! semicolon, bar or spaces, and perhaps quoted; a Markdown table will do. Further columns, empty
//! rows, a title, a header, and comments that begin with `#`, `%` or `//` are passed over. A header
//! such as `id,from,to` says which columns to take. Whole numbers are node ids as they stand, unless
//! you ask to [`relabel`](ReadOptions::relabel); names always are relabelled.
//!
//! **Further columns** are kept on request: see [`keep`](ReadOptions::keep) and
//! [`edge_types`](ReadOptions::edge_types). A `relation` or `predicate` between the ends always is.
//!
//! **Two sets of nodes** are what a header such as `userId,movieId` names, and the rows and columns
//! of a matrix that is not square. The destinations are then numbered after the sources, and a column
//! `rating` or `weight` is kept as [`WEIGHT`]. See [`GraphFile::node_types`].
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

mod archive;
mod array;
mod collector;
mod edge_list;
mod error;
mod file;
mod gzip;
mod lines;
mod matrix_market;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ndtensor::{DType, Tensor};

pub use self::error::ReadError;
pub use self::file::GraphFile;
use self::gzip::Decompressed;
use self::lines::{Line, Lines};
pub use crate::WEIGHT;

/// How to read a graph file. The defaults suit most.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    relabel: bool,
    node_count: Option<usize>,
    header: Option<bool>,
    columns: Option<[String; 2]>,
    /// Each column, and the feature that it becomes.
    kept: Vec<(String, String)>,
    edge_types: Option<String>,
    value_dtype: Option<DType>,
    bipartite: Option<bool>,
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

    /// Keeps an edge list's column of numbers as the edge feature of this name, such as [`WEIGHT`].
    ///
    /// ```
    /// use graphprop::{DType, WEIGHT, read::ReadOptions};
    ///
    /// let options = ReadOptions::new().keep("km", WEIGHT).value_dtype(DType::F32);
    /// let roads = options.read("from;to;km\n0;1;2,5\n".as_bytes())?.graph;
    /// assert_eq!(roads.edge_data().get(WEIGHT)?, &[2.5f32].into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn keep(mut self, column: impl Into<String>, feature: impl Into<String>) -> Self {
        self.kept.push((column.into(), feature.into()));
        self
    }

    /// Converts kept columns and a Matrix Market file's real values, which are otherwise `f64`.
    pub fn value_dtype(self, dtype: DType) -> Self {
        Self { value_dtype: Some(dtype), ..self }
    }

    /// Keeps an edge list's column as the edge feature [`EDGE_TYPE`](crate::EDGE_TYPE). Whole numbers
    /// stand as they are, and names are numbered in ascending order.
    pub fn edge_types(self, column: impl Into<String>) -> Self {
        Self { edge_types: Some(column.into()), ..self }
    }

    /// Reads each line as a source, the edge's type and a destination.
    ///
    /// ```
    /// let text = "ann likes bo\nbo knows ann\n";
    /// let file = graphprop::read::ReadOptions::new().triples().read(text.as_bytes())?;
    /// assert_eq!(file.edge_types, ["knows", "likes"]);
    /// assert_eq!(file.graph.edge_data().get(graphprop::EDGE_TYPE)?, &[1u32, 0].into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn triples(self) -> Self {
        self.columns("1", "3").edge_types("2")
    }

    /// Says whether the sources and the destinations are two sets of nodes, each with its own ids.
    pub fn bipartite(self, bipartite: bool) -> Self {
        Self { bipartite: Some(bipartite), ..self }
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
        let (is_archive, input) = begins_with(input, archive::MAGIC)?;
        if is_archive {
            self.refuse_columns("an npz file")?;
            return archive::read(input, self);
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
        match self.columns.is_some() || self.edge_types.is_some() || !self.kept.is_empty() {
            true => Err(ReadError::Format(format!("{format} has no columns to choose from"))),
            false => Ok(()),
        }
    }

    /// For a format that says nothing about its sets of nodes.
    fn plain_sides(&self) -> Option<[String; 2]> {
        (self.bipartite == Some(true)).then(unnamed_sides)
    }

    fn convert(&self, values: Tensor) -> Result<Tensor, ReadError> {
        Ok(values.cast(self.value_dtype.unwrap_or(DType::F64))?)
    }
}

fn unnamed_sides() -> [String; 2] {
    ["source".into(), "destination".into()]
}

/// Looks at the start of a stream, and gives the whole stream back.
fn begins_with(mut input: impl Read, magic: &[u8]) -> io::Result<(bool, impl Read)> {
    let mut start = Vec::new();
    input.by_ref().take(magic.len() as u64).read_to_end(&mut start)?;
    Ok((start == magic, io::Cursor::new(start).chain(input)))
}
