//! A model as its file describes it, before anything is compiled or run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use graphpass::{Effects, Graph, NamedOp, NodeId, Operator, Role, ValueType};
use lower::Folder;
use ndtensor::Tensor;

use crate::{Error, Limits, Metadata, Request, Result, Signature, TensorSpec};

/// Whose ops a graph is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A GraphDef or a SavedModel.
    #[cfg(feature = "tensorflow")]
    TensorFlow,
    /// An ONNX model.
    #[cfg(feature = "onnx")]
    Onnx,
    /// A TensorFlow Lite model.
    #[cfg(feature = "tflite")]
    TfLite,
}

/// A graph with what its file says about calling it. A [`Session`](crate::Session) runs one.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) format: Format,
    pub(crate) graph: Graph<NamedOp>,
    pub(crate) signatures: Vec<Signature>,
    /// The types of those inputs and outputs that are no tensors, by name.
    pub(crate) value_types: BTreeMap<String, ValueType>,
    pub(crate) metadata: Metadata,
    /// The scales and zero points of the signatures' tensors.
    pub(crate) quantization: BTreeMap<String, (f32, i64)>,
    /// Those that it was loaded under, which a session takes over.
    pub(crate) limits: Limits,
    pub(crate) folder: Folder,
    /// The files and checkpoint prefixes that its format gives it.
    pub(crate) parts: Vec<PathBuf>,
    /// The runs that restore its variables and fill its tables, with their feeds.
    pub(crate) setup: Vec<(Request, Vec<Tensor>)>,
}

impl Model {
    /// A model of just this graph, whose ops the format's crate has made.
    ///
    /// ```
    /// # use session::{Format, Model, Session};
    /// # let g = session::build::GraphBuilder::new();
    /// # let _ = g.constant(7).named("old");
    /// # let model = g.model()?;
    /// let mut graph = model.graph().clone();
    /// graph.rename(graph.find("old").unwrap(), "new");
    /// let session = Session::new(Model::from_graph(Format::TensorFlow, graph))?;
    /// assert_eq!(session.run(&[], &["new"])?, [7.into()]);
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn from_graph(format: Format, graph: Graph<NamedOp>) -> Self {
        let (signatures, metadata, quantization, limits, parts, setup) = Default::default();
        let (value_types, folder) = (BTreeMap::new(), Folder::NONE);
        Self {
            format,
            graph,
            signatures,
            value_types,
            metadata,
            quantization,
            limits,
            folder,
            parts,
            setup,
        }
    }

    /// Whose ops the graph is made of.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Where it came from, and what its author attached.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The graph, as it is in the file.
    pub fn graph(&self) -> &Graph<NamedOp> {
        &self.graph
    }

    /// The ways to call the model: the signatures of its file, or else its inputs and outputs.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The signature of this name.
    pub fn signature(&self, name: &str) -> Result<&Signature> {
        let names = self.signatures.iter().map(Signature::name);
        let found = self.signatures.iter().find(|signature| signature.name() == name);
        found.ok_or_else(|| Error::unknown_name("signature", name, names))
    }

    /// The signature called [`Signature::DEFAULT`], or else the only one.
    pub fn default_signature(&self) -> Result<&Signature> {
        match &self.signatures[..] {
            [only] => Ok(only),
            _ => self.signature(Signature::DEFAULT),
        }
    }

    /// The type of an input or an output that is a sequence, a map or an optional; `None` for a tensor.
    pub fn value_type(&self, name: &str) -> Option<&ValueType> {
        self.value_types.get(name)
    }

    /// The scale and the zero point of a quantised input or output of a TensorFlow Lite model. Each
    /// of its integers stands for `(integer - zero_point) * scale`.
    pub fn quantization(&self, spec: &TensorSpec) -> Option<(f32, i64)> {
        self.quantization.get(&spec.tensor).copied()
    }

    pub(crate) fn signature_of(&self, request: &Request) -> Result<Option<&Signature>> {
        let find = |name| match name {
            Signature::DEFAULT => self.default_signature(),
            _ => self.signature(name),
        };
        request.signature.as_deref().map(find).transpose()
    }

    /// The outputs of the nodes that nothing uses: what a GraphDef is for, as far as one can tell.
    ///
    /// ```
    /// let g = session::build::GraphBuilder::new();
    /// let _ = g.placeholder("x", session::DType::F32, &[]).tanh().named("y");
    /// assert_eq!(g.model()?.unconsumed_outputs(), ["y:0"]);
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn unconsumed_outputs(&self) -> Vec<String> {
        // A few bytes of a file can declare any number of outputs.
        const MAX_OF_NODE: usize = 1 << 16;
        let graph = &self.graph;
        let ends = graph.nodes().filter(|&node| !graph.is_used(node));
        // Stray placeholders, constants and assignments are outputs only if there is nothing else.
        let (computed, stray): (Vec<NodeId>, _) = ends.partition(|&node| {
            let op = graph.op(node);
            let is_state = op.yields_reference() || matches!(op.role(), Role::VariableHandle);
            let is_source = graph.inputs(node).is_empty() && op.effects() == Effects::Pure;
            op.output_count() > 0 && !is_state && !is_source
        });
        let names = |node: NodeId| {
            let outputs = graph.op(node).output_count().min(MAX_OF_NODE);
            (0..outputs).map(move |index| graph.port_name(node.port(index)))
        };
        (if computed.is_empty() { stray } else { computed }).into_iter().flat_map(names).collect()
    }
}
