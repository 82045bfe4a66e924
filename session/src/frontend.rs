//! All that differs from one file format to the next. No stage tests for a format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphpass::{Dialect, Graph, NamedOp, PassManager, Report};
use lower::{Environment, RuleSet};
use ops::state::Variable;
use tensorill_kernels::Subnormals;

use crate::freeze::Frozen;
use crate::load_options::SharedBytes;
use crate::{Format, LoadOptions, Model, Result};

/// A model, and the rest of its file if that can be written back.
pub(crate) type Opened = (Model, Option<Box<dyn Container>>);

pub(crate) trait Frontend: Sync {
    fn format(&self) -> Format;

    /// Whether the path's name says that it is this format's.
    fn claims(&self, path: &Path) -> bool;

    /// The model of this format that a folder is, or holds under its usual name.
    fn find_in(&self, folder: &Path) -> Option<PathBuf>;

    fn open(&self, path: &Path, options: &LoadOptions) -> Result<Opened>;

    fn read(&self, bytes: SharedBytes, options: &LoadOptions) -> Result<Model>;

    /// How the passes make new ops for this graph.
    fn dialect(&self, graph: &Graph<NamedOp>) -> Box<dyn Dialect<NamedOp>>;

    fn rules(&self) -> &'static RuleSet;

    fn subnormals(&self) -> Subnormals {
        Subnormals::Keep
    }

    /// Whether a feed that is no signature's input has its fractions dropped.
    fn truncates_feeds(&self) -> bool {
        false
    }

    /// Whether a constant can stand for each of the op's results.
    fn may_fold(&self, _op: &NamedOp) -> bool {
        true
    }

    /// The session's variable that a node stands for.
    fn variable(&self, _: &Environment, _op: &NamedOp, _node: &str) -> Option<Arc<Variable>> {
        None
    }

    /// Turns the variables that a cut graph only reads into constants.
    fn freeze(&self, _graph: &mut Graph<NamedOp>, _environment: &Environment) -> Result<Frozen> {
        Ok(Frozen::default())
    }
}

/// What a file holds around its graph. Running needs none of it, and writing the file back does.
pub(crate) trait Container: Send + Sync {
    /// Whether its state lies outside the graph, so that it can only be written back frozen.
    fn must_freeze(&self) -> bool {
        false
    }

    fn dialect(&self) -> Box<dyn Dialect<NamedOp>>;

    /// Runs the passes on a graph that is to hold the session's state as constants.
    fn freeze(
        &self,
        mut passes: PassManager<'_, NamedOp>,
        graph: &mut Graph<NamedOp>,
        _: &Environment,
    ) -> Result<Report> {
        Ok(passes.run(graph)?)
    }

    /// How many of a graph's nodes this format calls nodes.
    fn count_nodes(&self, graph: &Graph<NamedOp>) -> usize {
        graph.len()
    }

    fn set_graph(&mut self, graph: Graph<NamedOp>) -> Result<()>;

    /// The graph that was last set.
    fn graph(&self) -> &Graph<NamedOp>;

    fn save(&self, path: &Path) -> Result<()>;
}

#[cfg(any(feature = "onnx", feature = "tensorflow", feature = "tflite"))]
pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

#[cfg(any(feature = "onnx", feature = "tensorflow"))]
pub(crate) fn misnamed(path: &Path, what: &str) -> Result<()> {
    Err(crate::Error::format(
        crate::ErrorKind::InvalidRequest,
        format!("{} is no name for {what}", path.display()),
        None,
    ))
}
