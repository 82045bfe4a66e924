//! An ONNX model, whose inputs and outputs make its one signature.

use std::path::{Path, PathBuf};

use graphpass::{Dialect, Graph, NamedOp, NodeId, Operator, Port, ValueType};
use lower::RuleSet;

use crate::frontend::{Container, Frontend, Opened, has_extension, misnamed};
use crate::load_options::SharedBytes;
use crate::{
    Error, ErrorKind, Format, LoadOptions, Metadata, Model, Result, Signature, TensorSpec,
};

pub(super) struct Onnx;

impl Frontend for Onnx {
    fn format(&self) -> Format {
        Format::Onnx
    }

    fn claims(&self, path: &Path) -> bool {
        has_extension(path, "onnx") && !path.is_dir()
    }

    fn find_in(&self, folder: &Path) -> Option<PathBuf> {
        Some(folder.join("model.onnx")).filter(|file| file.is_file())
    }

    fn open(&self, path: &Path, options: &LoadOptions) -> Result<Opened> {
        let file = tensorill_onnx::Model::open_with(path, &onnx_options(options));
        let mut file = Box::new(file.map_err(|error| match error {
            tensorill_onnx::Error::NotOnnx { .. } => {
                let message = format!("{} is {error}", path.display());
                Error::format(ErrorKind::InvalidModel, message, Some(error.into()))
            }
            _ => sorted(error),
        })?);
        Ok((take_model(&mut file), Some(file)))
    }

    fn read(&self, bytes: SharedBytes, options: &LoadOptions) -> Result<Model> {
        let file = tensorill_onnx::Model::from_bytes_with(bytes, &onnx_options(options));
        Ok(file.map_err(sorted)?.into())
    }

    fn dialect(&self, graph: &Graph<NamedOp>) -> Box<dyn Dialect<NamedOp>> {
        // Each op is read by its own version, so any that the importer takes would do.
        const OLDEST_OPSET: i64 = 7;
        let standard = graph.nodes().map(|node| graph.op(node)).filter(|op| op.domain().is_empty());
        let opset = standard.map(NamedOp::version).fold(OLDEST_OPSET, i64::max);
        Box::new(tensorill_onnx::OnnxDialect::new(opset))
    }

    fn rules(&self) -> &'static RuleSet {
        &lower::onnx::RULES
    }
}

impl Container for tensorill_onnx::Model {
    fn dialect(&self) -> Box<dyn Dialect<NamedOp>> {
        Box::new(self.dialect())
    }

    fn count_nodes(&self, graph: &Graph<NamedOp>) -> usize {
        let is_data =
            |node: NodeId| graph.is_parameter(node) || graph.constant(node.into()).is_some();
        graph.nodes().filter(|&node| !is_data(node)).count()
    }

    fn set_graph(&mut self, graph: Graph<NamedOp>) -> Result<()> {
        *self.graph_mut() = graph;
        Ok(())
    }

    fn graph(&self) -> &Graph<NamedOp> {
        self.graph()
    }

    fn save(&self, path: &Path) -> Result<()> {
        if ["pb", "pbtxt", "tflite"].iter().any(|other| has_extension(path, other)) {
            return misnamed(path, "an ONNX model, and a model is not converted to another format");
        }
        self.save(path).map_err(sorted)
    }
}

fn onnx_options(options: &LoadOptions) -> tensorill_onnx::LoadOptions {
    let own = tensorill_onnx::LoadOptions::new()
        .map_files(options.map_files)
        .max_expansion(options.limits.tensor_bytes)
        .max_nesting(options.limits.nesting);
    let data = options.external_data.iter().cloned();
    data.fold(own, |own, (location, bytes)| own.external_data(location, bytes))
}

fn sorted(error: tensorill_onnx::Error) -> Error {
    use tensorill_onnx::Error::*;
    let message = error.to_string();
    let (kind, source) = match error {
        Read { error, .. } | Write { error, .. } => (ErrorKind::Io, error.into()),
        TooDeep { .. } | TooLarge { .. } | PastProtobufLimit => (ErrorKind::Limit, error.into()),
        OpsetTooNew { .. } | UnsupportedType { .. } => (ErrorKind::Unsupported, error.into()),
        _ => (ErrorKind::InvalidModel, error.into()),
    };
    Error::format(kind, message, Some(source))
}

impl From<tensorill_onnx::Model> for Model {
    fn from(mut file: tensorill_onnx::Model) -> Self {
        take_model(&mut file)
    }
}

/// Leaves the file without its graph.
fn take_model(file: &mut tensorill_onnx::Model) -> Model {
    let graph = file.graph();
    let input = |&node: &NodeId| {
        let (name, checked) = (graph.port_name(node.into()), graph.op(node).output_fact(0));
        // An input that is declared with no axes takes any shape, but is shown as it is declared.
        let declared = Some(file.declared_type(&name)).filter(|fact| fact.rank() == Some(0));
        let fact = declared.filter(|_| checked.rank().is_none()).unwrap_or(checked);
        TensorSpec { tensor: name.clone(), name, fact }
    };
    let inputs: Vec<_> = graph.parameters().iter().map(input).collect();
    // After passes, an output may come from a tensor of another name.
    let output = |(index, &port): (usize, &Port)| {
        let name = graph.result_name(index).map_or_else(|| graph.port_name(port), Into::into);
        TensorSpec { tensor: graph.port_name(port), fact: file.declared_type(&name), name }
    };
    let outputs: Vec<_> = graph.results().iter().enumerate().map(output).collect();
    let value_type = |spec: &TensorSpec| match file.declared_value_type(&spec.name)? {
        ValueType::Tensor(_) => None,
        other => Some((spec.name.clone(), other)),
    };
    let value_types = inputs.iter().chain(&outputs).filter_map(value_type).collect();
    let signatures = vec![Signature { name: Signature::DEFAULT.into(), inputs, outputs }];
    let parts = file.data_files().to_vec();
    let metadata = Metadata {
        producer: file.producer().0.into(),
        producer_version: file.producer().1.into(),
        description: file.description().into(),
        domain: file.domain().into(),
        model_version: file.version(),
        graph_name: file.graph_name().into(),
        graph_description: file.graph_description().into(),
        properties: file.metadata().map(|(key, value)| (key.into(), value.into())).collect(),
        ..Metadata::default()
    };
    Model {
        signatures,
        value_types,
        metadata,
        parts,
        ..Model::from_graph(Format::Onnx, std::mem::take(file.graph_mut()))
    }
}
