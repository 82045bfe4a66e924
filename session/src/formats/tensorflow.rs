//! A GraphDef, or a SavedModel with its signatures and the runs that bring it to life.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use graphpass::{Dialect, Fact, Graph, NamedOp, PassManager, Report};
use lower::{Environment, Folder, RuleSet};
use ndtensor::{ByteString, Tensor};
use ops::state::Variable;
use tensorill_kernels::Subnormals;
use tensorill_tensorflow::{self as tf, FileFeed, GraphDef, Reader, SavedModel, TensorInfo};

use crate::freeze::{self, Frozen};
use crate::frontend::{Container, Frontend, Opened, has_extension, misnamed};
use crate::load_options::SharedBytes;
use crate::tensorflow_error::sorted;
use crate::{Format, LoadOptions, Metadata, Model, Request, Result, Signature, TensorSpec};

const SAVED_MODEL_FILES: [&str; 4] =
    ["saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb"];

pub(super) struct TensorFlow;

impl Frontend for TensorFlow {
    fn format(&self) -> Format {
        Format::TensorFlow
    }

    /// Its files go by any name.
    fn claims(&self, path: &Path) -> bool {
        !is_named_for_another_format(path) || path.is_dir()
    }

    fn find_in(&self, folder: &Path) -> Option<PathBuf> {
        let is_saved_model = SAVED_MODEL_FILES[..2].iter().any(|name| folder.join(name).exists());
        let mut usual =
            ["model.savedmodel", "model.graphdef"].into_iter().map(|name| folder.join(name));
        if is_saved_model { Some(folder.to_owned()) } else { usual.find(|path| path.exists()) }
    }

    fn open(&self, path: &Path, options: &LoadOptions) -> Result<Opened> {
        let is_saved_model = SavedModel::is_at(path);
        let around = |file: &GraphDef| File { file: file.with_graph(Graph::new()), is_saved_model };
        let (around, mut model) = if is_saved_model {
            let file = SavedModel::open_with(path, &reader(options)).map_err(sorted)?;
            (around(file.graph_def()), Model::from(file))
        } else {
            let file = GraphDef::open_with(path, &reader(options)).map_err(sorted)?;
            let absolute = std::path::absolute(path).ok();
            let path = absolute.and_then(|path| path.parent()?.canonicalize().ok());
            (around(&file), Model { folder: Folder { path, ..Folder::NONE }, ..file.into() })
        };
        model.folder.maps_files = options.map_files;
        Ok((model, Some(Box::new(around))))
    }

    fn read(&self, bytes: SharedBytes, options: &LoadOptions) -> Result<Model> {
        Ok(GraphDef::from_shared(bytes, &reader(options)).map_err(sorted)?.into())
    }

    fn dialect(&self, _: &Graph<NamedOp>) -> Box<dyn Dialect<NamedOp>> {
        Box::new(tf::TensorFlow)
    }

    fn rules(&self) -> &'static RuleSet {
        &lower::tensorflow::RULES
    }

    fn subnormals(&self) -> Subnormals {
        Subnormals::Flush
    }

    /// As `Session.run` does.
    fn truncates_feeds(&self) -> bool {
        true
    }

    /// A folded value would lose its quantised type.
    fn may_fold(&self, op: &NamedOp) -> bool {
        let outputs = tf::output_types(op).unwrap_or_default();
        outputs.iter().all(|output| output.quantized_as().is_none())
    }

    fn variable(
        &self,
        environment: &Environment,
        op: &NamedOp,
        node: &str,
    ) -> Option<Arc<Variable>> {
        lower::tensorflow::variable_of(environment, op, node).ok()?
    }

    fn freeze(&self, graph: &mut Graph<NamedOp>, environment: &Environment) -> Result<Frozen> {
        freeze::variables::freeze(graph, environment)
    }
}

struct File {
    file: GraphDef,
    is_saved_model: bool,
}

impl Container for File {
    fn must_freeze(&self) -> bool {
        self.is_saved_model
    }

    fn dialect(&self) -> Box<dyn Dialect<NamedOp>> {
        Box::new(tf::TensorFlow)
    }

    fn freeze(
        &self,
        passes: PassManager<'_, NamedOp>,
        graph: &mut Graph<NamedOp>,
        environment: &Environment,
    ) -> Result<Report> {
        freeze::file::run(passes, graph, environment)
    }

    fn set_graph(&mut self, graph: Graph<NamedOp>) -> Result<()> {
        *self.file.graph_mut() = graph;
        self.file.normalize().map_err(sorted)
    }

    fn graph(&self) -> &Graph<NamedOp> {
        self.file.graph()
    }

    fn save(&self, path: &Path) -> Result<()> {
        if is_named_for_another_format(path) {
            misnamed(path, "a GraphDef, and a model is not converted to another format")
        } else if SavedModel::is_at(path) {
            misnamed(path, "a GraphDef, which is one file and no SavedModel: try frozen.pb")
        } else {
            self.file.save(path).map_err(sorted)
        }
    }
}

fn is_named_for_another_format(path: &Path) -> bool {
    has_extension(path, "onnx") || has_extension(path, "tflite")
}

fn reader(options: &LoadOptions) -> Reader {
    let reader = Reader::new()
        .map_files(options.map_files)
        .max_expansion(options.limits.tensor_bytes)
        .max_nesting(options.limits.nesting);
    options.tags.iter().fold(reader, Reader::tags)
}

impl From<GraphDef> for Model {
    fn from(file: GraphDef) -> Self {
        Self::from_graph(Format::TensorFlow, file.into_graph())
    }
}

impl From<SavedModel> for Model {
    fn from(file: SavedModel) -> Self {
        let restore = file.restore().map(|restore| (&*restore.op, Some(&restore.checkpoint)));
        let init = file.init_op().map(|op| (op, None));
        let run = |(op, checkpoint)| setup_run(op, file.assets().iter().chain(checkpoint));
        let setup = restore.into_iter().chain(init).map(run).collect();
        let folder =
            Folder { path: Some(file.folder().to_owned()), maps_files: true, writable: None };
        let saved = file.signatures().to_vec();

        let fed = file.assets().iter().chain(file.restore().map(|restore| &restore.checkpoint));
        let own = SAVED_MODEL_FILES.map(|name| file.folder().join(name));
        let parts = fed.map(|feed| feed.path.clone()).chain(own).collect();

        let metadata = Metadata {
            producer: "tensorflow".into(),
            producer_version: file.tensorflow_version().into(),
            tags: file.tags().to_vec(),
            ..Metadata::default()
        };
        let mut model = Model { folder, setup, metadata, parts, ..file.into_graph_def().into() };
        for signature in saved {
            for input in &signature.inputs {
                give_default(&mut model.graph, input);
            }
            let [inputs, outputs] = [signature.inputs, signature.outputs]
                .map(|infos| infos.into_iter().map(spec).collect());
            model.signatures.push(Signature { name: signature.name, inputs, outputs });
        }
        model
    }
}

fn setup_run<'a>(op: &str, files: impl Iterator<Item = &'a FileFeed>) -> (Request, Vec<Tensor>) {
    let (mut request, mut paths) = (Request::new().target(op), Vec::new());
    for file in files {
        request = request.feed(&file.tensor);
        paths.push(Tensor::scalar(ByteString::from(file.path.as_os_str().as_encoded_bytes())));
    }
    (request, paths)
}

fn spec(info: TensorInfo) -> TensorSpec {
    let fact = Fact::UNKNOWN.with_dtype(info.data_type.dtype());
    let fact = info.shape.into_iter().fold(fact, Fact::with_shape);
    TensorSpec { name: info.key, tensor: info.tensor, fact }
}

/// Turns the placeholder of an input that has a default value into one that need not be fed.
fn give_default(graph: &mut Graph<NamedOp>, input: &TensorInfo) -> Option<()> {
    let value = input.default.clone()?;
    let node = graph.find_tensor(&input.tensor).map(|port| port.node);
    let node = node.filter(|&node| graph.is_parameter(node))?;
    let op = NamedOp::new("PlaceholderWithDefault")
        .with_attr("shape", graph.op(node).attr("shape")?.clone());
    let op = tf::complete_op(&op, &[value.dtype().into()]).ok()?;
    let default =
        graph.add(format!("{}/default", graph.name(node)), tf::TensorFlow.constant(value)?, &[]);
    graph.remove_parameter(node);
    graph.replace_op(node, op);
    graph.set_input(node, 0, default.port(0));
    Some(())
}
