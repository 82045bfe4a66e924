//! What a file holds around its graph. Running needs none of it, and writing the file back does.

use graphpass::{Dialect, Graph, NamedOp};

#[derive(Clone)]
pub(crate) enum Wrapper {
    #[cfg(feature = "tensorflow")]
    TensorFlow { file: Box<tensorill_tensorflow::GraphDef>, is_saved_model: bool },
    #[cfg(feature = "onnx")]
    Onnx(Box<tensorill_onnx::Model>),
}

impl Wrapper {
    pub(crate) fn is_saved_model(&self) -> bool {
        match *self {
            #[cfg(feature = "tensorflow")]
            Self::TensorFlow { is_saved_model, .. } => is_saved_model,
            #[cfg(feature = "onnx")]
            Self::Onnx(_) => false,
        }
    }

    /// It is empty until one is put in.
    pub(crate) fn graph(&self) -> &Graph<NamedOp> {
        match *self {
            #[cfg(feature = "tensorflow")]
            Self::TensorFlow { ref file, .. } => file.graph(),
            #[cfg(feature = "onnx")]
            Self::Onnx(ref file) => file.graph(),
        }
    }

    pub(crate) fn dialect(&self) -> Box<dyn Dialect<NamedOp>> {
        match *self {
            #[cfg(feature = "tensorflow")]
            Self::TensorFlow { .. } => Box::new(tensorill_tensorflow::TensorFlow),
            #[cfg(feature = "onnx")]
            Self::Onnx(ref file) => Box::new(file.dialect()),
        }
    }

    /// How many of a graph's nodes this format calls nodes.
    pub(crate) fn count_nodes(&self, graph: &Graph<NamedOp>) -> usize {
        match *self {
            #[cfg(feature = "tensorflow")]
            Self::TensorFlow { .. } => graph.len(),
            #[cfg(feature = "onnx")]
            Self::Onnx(_) => {
                let is_data = |node: graphpass::NodeId| {
                    graph.is_parameter(node) || graph.constant(node.into()).is_some()
                };
                graph.nodes().filter(|&node| !is_data(node)).count()
            }
        }
    }
}
