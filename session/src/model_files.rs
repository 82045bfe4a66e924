//! The files that a model needs, which nothing that is made from it may overwrite.

use std::fs;
use std::path::{Path, PathBuf};

use ndtensor::{ByteString, Tensor};

use crate::Model;

/// No path is longer, and a vocabulary of more words is no list of files.
const MAX_BYTES: usize = 4096;
const MAX_NAMES: usize = 64;

impl Model {
    /// The files that the model needs, apart from a GraphDef's or an ONNX model's own: external
    /// data, the parts of a SavedModel, and what the graph's constants or these `feeds` name.
    ///
    #[doc = include_str!("doc_model.md")]
    /// let model = session::Model::from_bytes(session::Format::Onnx, bytes)?;
    /// assert!(model.files([]).is_empty());
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn files<'a>(&self, feeds: impl IntoIterator<Item = &'a Tensor>) -> Vec<PathBuf> {
        let mut names = self.parts.clone();
        if let Some(folder) = &self.folder.path {
            let graphs = self.graph.with_bodies().into_iter();
            let constants = graphs.flat_map(|x| x.nodes().filter_map(|at| x.constant(at.into())));
            for tensor in constants.chain(feeds.into_iter().cloned()) {
                names.extend(possible_names(&tensor).map(|name| folder.join(name)));
            }
        }
        names.sort_unstable();
        names.dedup();
        let checkpoints: Vec<_> =
            names.iter().flat_map(|name| checkpoint_at(name)).flatten().collect();
        names.into_iter().filter(|name| name.is_file()).chain(checkpoints).collect()
    }
}

fn possible_names(tensor: &Tensor) -> impl Iterator<Item = &str> {
    let texts = tensor.as_slice::<ByteString>().ok().filter(|texts| texts.len() <= MAX_NAMES);
    let short = texts.into_iter().flatten().filter(|text| text.len() <= MAX_BYTES);
    short.filter_map(|text| str::from_utf8(text).ok())
}

/// The index and the shards of the checkpoint with this prefix, if there is one.
fn checkpoint_at(prefix: &Path) -> Option<Vec<PathBuf>> {
    let index = Some(prefix.with_added_extension("index")).filter(|index| index.is_file())?;
    let start = [prefix.file_name()?.as_encoded_bytes(), b".data-"].concat();
    let entries = fs::read_dir(prefix.parent()?).ok()?.flatten();
    let shards = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(&start));
    Some(shards.map(|shard| shard.path()).chain([index]).collect())
}
