//! Writing a SavedModel in TensorFlow 1's form, which TensorFlow 2 and TensorFlow Serving load too.

use std::fs;
use std::io;
use std::path::Path;

use buffa::MessageField;
use ndtensor::Tensor;

use super::saver::{self, Stored, find, refusal};
use crate::proto::{self, CollectionDef, CollectionEntry, MetaGraphDef, MetaInfoDef, NodeList};
use crate::{Checkpoint, Error, GraphDef, Result, Signature};

/// A SavedModel in the making, tagged `serve`.
///
/// ```
/// use ndtensor::DType;
/// use tensorill_tensorflow::{GraphDef, SavedModel, SavedModelWriter, Signature, TensorInfo};
///
/// let graph = GraphDef::from_bytes(r#"
///     node { name: "w" op: "VarHandleOp" attr { key: "dtype" value { type: DT_FLOAT } }
///            attr { key: "shape" value { shape {} } } }
///     node { name: "y" op: "ReadVariableOp" input: "w" attr { key: "dtype" value { type: DT_FLOAT } } }
/// "#)?;
/// let y = TensorInfo::new("weight", "y:0", DType::F32.into(), Some(vec![]));
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path().join("model");
/// SavedModelWriter::new(graph)
///     .signature(Signature::new("serving_default", vec![], vec![y]))
///     .variable("w", 0.5f32.into(), true)
///     .save(&folder)?;
/// assert!(SavedModel::open(&folder)?.restore().is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SavedModelWriter {
    graph_def: GraphDef,
    signatures: Vec<Signature>,
    variables: Vec<Stored>,
    init_op: Option<String>,
}

impl SavedModelWriter {
    /// A model of this graph, to which the ops that save and restore variables will be added.
    pub fn new(graph_def: GraphDef) -> Self {
        Self { graph_def, signatures: Vec::new(), variables: Vec::new(), init_op: None }
    }

    /// Adds a way to call the model. The defaults of its inputs are not written.
    pub fn signature(mut self, signature: Signature) -> Self {
        self.signatures.push(signature);
        self
    }

    /// Gives the value for a `VarHandleOp` node, and says whether TensorFlow is to train it.
    pub fn variable(mut self, node: impl Into<String>, value: Tensor, is_trainable: bool) -> Self {
        self.variables.push(Stored { node: node.into(), value, is_trainable });
        self
    }

    /// Names the node that runs once the variables are restored, such as to fill tables.
    pub fn init_op(mut self, node: impl Into<String>) -> Self {
        self.init_op = Some(node.into());
        self
    }

    /// Writes the folder, which appears whole or not at all.
    ///
    /// # Errors
    ///
    /// If a name is not in the graph, or the folder holds anything but a model that was saved so.
    pub fn save(mut self, folder: impl AsRef<Path>) -> Result<()> {
        let model = self.message()?;
        let bytes = proto::encode_binary(&model).map_err(|fault| refusal(fault.to_string()))?;
        let values: Vec<_> = self.variables.into_iter().map(|v| (v.node, v.value)).collect();
        replace_folder(folder.as_ref(), |new| {
            ndtensor::save_bytes(new.join("saved_model.pb"), &bytes).map_err(Error::Write)?;
            let variables = new.join("variables");
            fs::create_dir(&variables).map_err(unwritable(&variables))?;
            match values.is_empty() {
                true => Ok(()),
                false => Checkpoint::write(variables.join("variables"), &values),
            }
        })
    }

    fn message(&mut self) -> Result<proto::SavedModel> {
        self.graph_def.normalize()?;
        let graph = self.graph_def.graph_mut();
        let infos = self.signatures.iter().flat_map(|s| s.inputs.iter().chain(&s.outputs));
        for name in infos.map(|info| &info.tensor).chain(&self.init_op) {
            find(graph, name)?;
        }
        let mut meta = MetaGraphDef::default();
        if !self.variables.is_empty() {
            saver::add(graph, &self.variables, &mut meta)?;
        }
        if let Some(node) = &self.init_op {
            let node_list = NodeList { value: vec![node.clone()] }.into();
            let value = CollectionDef { node_list, ..CollectionDef::default() }.into();
            meta.collection_def.push(CollectionEntry { key: "saved_model_main_op".into(), value });
        }
        meta.signature_def = self.signatures.iter().map(Signature::encode).collect();
        let info = MetaInfoDef { tags: vec!["serve".into()], ..MetaInfoDef::default() };
        meta.meta_info_def = MessageField::some(info);
        meta.graph_def = MessageField::some(self.graph_def.to_proto()?);
        Ok(proto::SavedModel { saved_model_schema_version: 1, meta_graphs: vec![meta] })
    }
}

/// Fills a folder beside `folder`, and then swaps the two.
pub(super) fn replace_folder(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let target = folder.canonicalize().or_else(|_| std::path::absolute(folder));
    let target = target.map_err(unwritable(folder))?;
    let exists = target.exists();
    if exists {
        refuse_other_files(&target).map_err(unwritable(folder))?;
    }
    let parent = target.parent().unwrap_or(&target);
    let scratch = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent));
    let scratch = scratch.map_err(unwritable(folder))?;
    let [new, old] = ["new", "old"].map(|name| scratch.path().join(name));
    fs::create_dir(&new).map_err(unwritable(folder))?;
    fill(&new)?;
    if exists {
        fs::rename(&target, &old).map_err(unwritable(folder))?;
    }
    fs::rename(&new, &target).map_err(unwritable(folder)).inspect_err(|_| {
        if exists && fs::rename(&old, &target).is_err() {
            // It holds the only copy of the old model.
            let _ = scratch.keep();
        }
    })
}

/// What is replaced is deleted, so it must be only what we would have written.
fn refuse_other_files(folder: &Path) -> io::Result<()> {
    let only = |folder: &Path, own: [&str; 2]| {
        fs::read_dir(folder)?.try_for_each(|entry| match entry?.file_name() {
            name if own.iter().any(|own| name == *own) => Ok(()),
            name => Err(io::Error::other(format!("it holds {name:?}, which would be lost"))),
        })
    };
    only(folder, ["saved_model.pb", "variables"])?;
    match folder.join("variables") {
        inner if inner.exists() => {
            only(&inner, ["variables.index", "variables.data-00000-of-00001"])
        }
        _ => Ok(()),
    }
}

pub(super) fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| {
        Error::Write(ndtensor::Error::InFile {
            path: path.to_owned(),
            error: Box::new(error.into()),
        })
    }
}
