//! A graph with its features as an npz file.

use std::io::{Cursor, Read};
use std::path::Path;

use ndtensor::{DType, Tensor, npz};

use super::{GraphFile, ReadError, ReadOptions, array};
use crate::{Graph, Result};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

impl Graph {
    /// Writes an npz file, which [`ReadOptions`] reads back whole. It appears whole or not at all.
    ///
    /// Its arrays are `edge_index` (`int64`, `[2, E]`), `num_nodes`, and each feature under `node.` or
    /// `edge.` and its name.
    ///
    /// ```
    /// # use graphprop::{Graph, read::ReadOptions};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("graph.npz");
    /// let mut graph = Graph::from_edges(3, [(0, 1)])?;
    /// graph.node_data_mut().insert("age", [7u8, 8, 9].into())?;
    /// graph.save(&path)?;
    /// assert_eq!(ReadOptions::new().load(&path)?.graph.node_data().row::<u8>("age", 2)?, [9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let count = Tensor::scalar(self.node_count() as i64);
        let mut arrays = vec![
            ("edge_index".to_owned(), self.relation().to_tensor()?),
            ("num_nodes".into(), count),
        ];
        for (domain, features) in [("node", self.node_data()), ("edge", self.edge_data())] {
            arrays.extend(
                features.iter().map(|(name, tensor)| (format!("{domain}.{name}"), tensor.clone())),
            );
        }
        Ok(npz::save(path, arrays)?)
    }
}

pub(super) fn read(mut input: impl Read, options: &ReadOptions) -> Result<GraphFile, ReadError> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes)?;
    let not_ours = |why: String| {
        ReadError::Format(format!(
            "this zip archive is no npz file with an edge_index ({why}); unpack or export the edges"
        ))
    };
    let mut arrays = npz::read(Cursor::new(bytes)).map_err(|error| not_ours(error.to_string()))?;
    let mut take =
        |wanted| arrays.iter().position(|(name, _)| name == wanted).map(|at| arrays.remove(at).1);
    let (edges, count) = (
        take("edge_index").ok_or_else(|| not_ours("it has other arrays".into()))?,
        take("num_nodes"),
    );
    let count = count.map(|count| count.cast(DType::U64)?.to_scalar::<u64>()).transpose()?;

    let mut options = options.clone();
    if options.relabel || options.bipartite == Some(true) {
        return Err(ReadError::Format("an npz file keeps its own numbering of the nodes".into()));
    }
    // Rows of features show that a count is real, as edges do.
    let is_backed = |count| {
        arrays.iter().any(|(name, rows)| name.starts_with("node.") && rows.len() as u64 >= count)
    };
    options.node_count =
        options.node_count.or(count.filter(|&count| is_backed(count)).map(|count| count as usize));
    let mut file = array::of_tensor(&edges, count, &options)?;
    for (name, tensor) in arrays {
        match name.split_once('.') {
            Some(("node", name)) => file.graph.node_data_mut().insert(name, tensor)?,
            Some(("edge", name)) => file.graph.edge_data_mut().insert(name, tensor)?,
            _ => {
                return Err(ReadError::Format(format!(
                    "the array {name:?} is named neither node.* nor edge.*"
                )));
            }
        }
    }
    Ok(file)
}
