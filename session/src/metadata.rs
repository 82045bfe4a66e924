//! What a file says about its model.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// Where a model came from, and what its author attached. What a format lacks is empty.
///
#[doc = include_str!("doc_model.md")]
/// let model = session::Model::from_bytes(session::Format::Onnx, bytes)?;
/// assert_eq!(model.metadata().producer, "tensorill");
/// assert_eq!(model.metadata().properties.get("labels"), None);
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// The file or the SavedModel's folder that was opened.
    pub path: Option<PathBuf>,
    /// The number of its folder, if it was the highest in a folder of versions.
    pub version: Option<u64>,
    /// The program that wrote it.
    pub producer: String,
    /// That program's version.
    pub producer_version: String,
    /// An ONNX model's `doc_string`.
    pub description: String,
    /// An ONNX model's namespace, such as `com.example`.
    pub domain: String,
    /// The number that an ONNX model's author gave this version of it, or 0.
    pub model_version: i64,
    /// The name of an ONNX model's main graph.
    pub graph_name: String,
    /// That graph's `doc_string`.
    pub graph_description: String,
    /// An ONNX model's keys and values, such as the names of its classes.
    pub properties: BTreeMap<String, String>,
    /// The tags of the graph that was taken from a SavedModel.
    pub tags: Vec<String>,
}
