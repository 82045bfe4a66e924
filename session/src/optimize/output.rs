//! An optimised model, and its way to disk.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphpass::{Graph, NamedOp, Report};

use crate::frontend::Container;
use crate::{Error, Result};

/// What an [`Optimizer`](crate::Optimizer) made of a model.
#[derive(Clone)]
pub struct Optimized {
    file: Arc<dyn Container>,
    report: Report,
    /// What the original needs besides its own file, which alone may be replaced.
    sources: Vec<PathBuf>,
}

impl Optimized {
    pub(super) fn new(
        mut file: Box<dyn Container>,
        graph: Graph<NamedOp>,
        mut report: Report,
        sources: Vec<PathBuf>,
    ) -> Result<Self> {
        file.set_graph(graph)?;
        report.nodes_after = file.count_nodes(file.graph());
        let sources = sources.iter().filter_map(|source| source.canonicalize().ok()).collect();
        Ok(Self { file: file.into(), report, sources })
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
            let message = format!("cannot overwrite {path}: the model needs that file");
            return Err(Error::format(crate::ErrorKind::InvalidRequest, message, None));
        }
        self.file.save(path)
    }
}

impl fmt::Debug for Optimized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Optimized").field("nodes", &self.graph().len()).finish_non_exhaustive()
    }
}
