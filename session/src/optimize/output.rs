//! An optimised model, and its way to disk.

use std::fmt;
use std::path::{Path, PathBuf};

use graphpass::{Graph, NamedOp, Report};

use crate::load::Wrapper;
use crate::{Error, Result};

/// What an [`Optimizer`](crate::Optimizer) made of a model.
#[derive(Clone)]
pub struct Optimized {
    file: Wrapper,
    report: Report,
    /// What the original needs besides its own file, which alone may be replaced.
    sources: Vec<PathBuf>,
}

impl Optimized {
    pub(super) fn new(
        mut file: Wrapper,
        graph: Graph<NamedOp>,
        mut report: Report,
        sources: Vec<PathBuf>,
    ) -> Result<Self> {
        match file {
            #[cfg(feature = "tensorflow")]
            Wrapper::TensorFlow { ref mut file, .. } => {
                *file.graph_mut() = graph;
                file.normalize().map_err(Error::format)?;
            }
            #[cfg(feature = "onnx")]
            Wrapper::Onnx(ref mut file) => *file.graph_mut() = graph,
        }
        report.nodes_after = file.count_nodes(file.graph());
        let sources = sources.iter().filter_map(|source| source.canonicalize().ok()).collect();
        Ok(Self { file, report, sources })
    }

    /// The new graph. Its parameters are the inputs, and its named results the outputs.
    pub fn graph(&self) -> &Graph<NamedOp> {
        self.file.graph()
    }

    /// What each pass did. For ONNX, the totals leave out inputs and constants, which are no nodes
    /// of the file.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Writes the file, whole or not at all. A GraphDef is written as text if `path` ends in
    /// `.pbtxt`. An ONNX model past 2 GiB gets a second file for its weights.
    ///
    /// # Errors
    ///
    /// If writing fails, the name is that of another format, or it is one of the
    /// [files](crate::Model::files) that the original needs.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if path.canonicalize().is_ok_and(|real| self.sources.contains(&real)) {
            let path = path.display();
            return Err(Error::format(format!(
                "cannot overwrite {path}: the model needs that file"
            )));
        }
        let ends_in =
            |wanted: &str| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(wanted));
        let misnamed = |what: &str| -> Result<()> {
            Err(Error::format(format!("{} is no name for {what}", path.display())))
        };
        match self.file {
            #[cfg(feature = "tensorflow")]
            Wrapper::TensorFlow { .. } if ends_in("onnx") => {
                misnamed("a GraphDef, and a model is not converted to another format")
            }
            #[cfg(feature = "tensorflow")]
            Wrapper::TensorFlow { .. } if tensorill_tensorflow::SavedModel::is_at(path) => {
                misnamed("a GraphDef, which is one file and no SavedModel: try frozen.pb")
            }
            #[cfg(feature = "tensorflow")]
            Wrapper::TensorFlow { ref file, .. } => file.save(path).map_err(Error::format),
            #[cfg(feature = "onnx")]
            Wrapper::Onnx(_) if ends_in("pb") || ends_in("pbtxt") => {
                misnamed("an ONNX model, and a model is not converted to another format")
            }
            #[cfg(feature = "onnx")]
            Wrapper::Onnx(ref file) => file.save(path).map_err(Error::format),
        }
    }
}

impl fmt::Debug for Optimized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Optimized").field("nodes", &self.graph().len()).finish_non_exhaustive()
    }
}
