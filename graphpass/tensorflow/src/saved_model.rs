//! A SavedModel: a graph, its signatures, and the steps that bring it to life.

mod revise;
mod saver;
mod write;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use graphpass::{Graph, NamedOp, Port};

use crate::error::Fault;
use crate::proto::{self, AssetFileDef, CollectionDef, MetaGraphDef};
use crate::{Error, GraphDef, Reader, Result, Signature};
pub use write::SavedModelWriter;

const FORMAT: &str = "TensorFlow SavedModel";
const FILE_NAMES: [&str; 2] = ["saved_model.pb", "saved_model.pbtxt"];
const INIT_SIGNATURE: &str = "__saved_model_init_op";
const TRAIN_SIGNATURE: &str = "__saved_model_train_op";

/// One graph of a SavedModel, from TensorFlow 1, TensorFlow 2 or Keras.
///
/// Before a [signature](Self::signatures) is called, whoever runs the graph runs the
/// [restore op](Self::restore) and then the [init op](Self::init_op), feeding both the
/// [assets](Self::assets).
#[derive(Clone, Debug)]
pub struct SavedModel {
    folder: PathBuf,
    tags: Vec<String>,
    tensorflow_version: String,
    graph_def: GraphDef,
    signatures: Vec<Signature>,
    assets: Vec<FileFeed>,
    restore: Option<Restore>,
    init_op: Option<String>,
}

/// A tensor that is to be fed a file's path, as a scalar string.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileFeed {
    /// The tensor's name.
    pub tensor: String,
    /// The path, which lies in the model's folder.
    pub path: PathBuf,
}

/// How a SavedModel loads its variables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restore {
    /// The name of the node to run.
    pub op: String,
    /// The prefix of the [`Checkpoint`](crate::Checkpoint), and where to feed it.
    pub checkpoint: FileFeed,
}

impl SavedModel {
    /// Reads a SavedModel, given its folder or the `saved_model.pb` or `.pbtxt` in it. [`Reader`]
    /// has options. The variables are not read: see [`restore`](Self::restore).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Reader::new().saved_model(path)
    }

    /// As [`open`](Self::open), with other settings.
    pub fn open_with(path: impl AsRef<Path>, options: &Reader) -> Result<Self> {
        options.saved_model(path)
    }

    /// Whether a path is one for [`open`](Self::open): a folder, or a SavedModel's main file.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or_default();
        path.is_dir() || FILE_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
    }

    /// The model's folder, as an absolute path.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The tags of the graph that was read, such as `serve`.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// The version of TensorFlow that wrote it.
    pub fn tensorflow_version(&self) -> &str {
        &self.tensorflow_version
    }

    /// The graph.
    pub fn graph_def(&self) -> &GraphDef {
        &self.graph_def
    }

    /// The graph alone.
    pub fn into_graph_def(self) -> GraphDef {
        self.graph_def
    }

    /// The ways to call the model, sorted by name.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The signature of this name, such as `serving_default`.
    pub fn signature(&self, name: &str) -> Option<&Signature> {
        self.signatures.iter().find(|signature| signature.name == name)
    }

    /// The files that the graph reads, such as vocabularies.
    pub fn assets(&self) -> &[FileFeed] {
        &self.assets
    }

    /// How to load the variables, if there are any.
    pub fn restore(&self) -> Option<&Restore> {
        self.restore.as_ref()
    }

    /// The name of the node that fills the lookup tables, if there is one.
    pub fn init_op(&self) -> Option<&str> {
        self.init_op.as_deref()
    }

    pub(crate) fn read(reader: &Reader, path: &Path) -> Result<Self> {
        let (folder, file) = locate(path)?;
        let source = reader.open_member(&file)?;
        let malformed = |fault: Fault| source.is_not(FORMAT, fault);
        let (model, payloads) = source.decode::<proto::SavedModel>(FORMAT, &proto::SAVED_MODEL)?;
        if model.meta_graphs.is_empty() {
            return Err(malformed("it holds no graph".into()));
        }
        let mut meta = choose(model.meta_graphs, reader.tags.as_deref())?;

        let mut tensors = reader.tensor_decoder(&payloads);
        let signatures =
            meta.signature_def.drain(..).map(|entry| Signature::decode(entry, &mut tensors));
        let mut signatures = signatures.collect::<Result<Vec<_>, _>>().map_err(malformed)?;
        signatures.sort_by(|a, b| a.name.cmp(&b.name));
        let init_op = init_op(&meta, &signatures);
        signatures
            .retain(|signature| ![INIT_SIGNATURE, TRAIN_SIGNATURE].contains(&&*signature.name));

        let assets = asset_defs(&meta).map_err(malformed)?;
        let assets =
            assets.iter().map(|asset| asset_feed(&folder, asset)).collect::<Result<_>>()?;
        let restore = restore(&folder, &meta);
        let info = meta.meta_info_def.take().unwrap_or_default();
        let ops = info.stripped_op_list.into_option().unwrap_or_default().op;
        let graph = meta.graph_def.take().unwrap_or_default();
        let mut graph_def = GraphDef::import(reader, payloads, graph, Some(ops))?;
        if let Some(restore) = &restore {
            restore_originals(graph_def.graph_mut(), &restore.op);
        }
        let (tags, tensorflow_version) = (info.tags, info.tensorflow_version);
        Ok(SavedModel {
            folder,
            tags,
            tensorflow_version,
            graph_def,
            signatures,
            assets,
            restore,
            init_op,
        })
    }
}

/// The model's folder and its main file.
fn locate(path: &Path) -> Result<(PathBuf, PathBuf)> {
    let (folder, file) = if path.is_dir() {
        let file = FILE_NAMES.iter().map(|name| path.join(name)).find(|file| file.exists());
        let reason = "the folder holds no saved_model.pb or saved_model.pbtxt".into();
        (
            path,
            file.ok_or(Error::Format { file: path.display().to_string(), format: FORMAT, reason })?,
        )
    } else {
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        (parent.unwrap_or(Path::new(".")), path.to_owned())
    };
    Ok((folder.canonicalize().map_err(Error::io(path))?, file))
}

fn choose(mut graphs: Vec<MetaGraphDef>, tags: Option<&[String]>) -> Result<MetaGraphDef> {
    let wanted = tags.map_or_else(|| vec!["serve".to_owned()], <[String]>::to_vec);
    let set: BTreeSet<_> = wanted.iter().collect();
    let found =
        graphs.iter().position(|graph| BTreeSet::from_iter(&graph.meta_info_def.tags) == set);
    match found.or((tags.is_none() && graphs.len() == 1).then_some(0)) {
        Some(index) => Ok(graphs.swap_remove(index)),
        None => {
            let found = graphs.iter().map(|graph| graph.meta_info_def.tags.clone()).collect();
            Err(Error::NoSuchTags { wanted, found })
        }
    }
}

fn collection<'a>(meta: &'a MetaGraphDef, name: &str) -> Option<&'a CollectionDef> {
    meta.collection_def.iter().find(|entry| entry.key == name).map(|entry| &*entry.value)
}

fn init_op(meta: &MetaGraphDef, signatures: &[Signature]) -> Option<String> {
    let signature = signatures.iter().find(|signature| signature.name == INIT_SIGNATURE);
    let in_collection = |name| collection(meta, name)?.node_list.value.first();
    let name = signature
        .and_then(|signature| Some(&signature.outputs.first()?.tensor))
        .or_else(|| in_collection("saved_model_main_op"))
        .or_else(|| in_collection("legacy_init_op"))?;
    Some(node_name(name))
}

fn restore(folder: &Path, meta: &MetaGraphDef) -> Option<Restore> {
    let saver = meta.saver_def.as_option()?;
    let path = folder.join("variables").join("variables");
    path.with_extension("index").exists().then(|| Restore {
        op: node_name(&saver.restore_op_name),
        checkpoint: FileFeed { tensor: saver.filename_tensor_name.clone(), path },
    })
}

/// Given a Keras 3 model, `tf.saved_model.save` writes a restore op that fills copies of the
/// variables, while the signatures read the originals. This points it at the originals.
fn restore_originals(graph: &mut Graph<NamedOp>, restore: &str) -> Option<()> {
    let restore = graph.find(restore)?;
    for (slot, copy) in graph.inputs(restore).to_vec().into_iter().enumerate() {
        let is_filled = |variable| {
            let mut users = graph.consumers(variable).iter().map(|inlet| inlet.node);
            users.any(|user| user == restore || graph.op(user).name() == "AssignVariableOp")
        };
        let original = copy.and_then(|copy| initialized_from(graph, copy));
        if let Some(original) = original.filter(|&original| !is_filled(original)) {
            graph.set_input(restore, slot, original);
        }
    }
    Some(())
}

/// The variable whose value is the initial value of another.
fn initialized_from(graph: &Graph<NamedOp>, variable: Port) -> Option<Port> {
    let is = |node, op| graph.op(node).name() == op;
    let assign = graph.consumers(variable).iter().find(|user| is(user.node, "AssignVariableOp"))?;
    let read = graph.input(assign.node, 1).filter(|value| is(value.node, "ReadVariableOp"))?;
    graph.input(read.node, 0).filter(|source| is(source.node, "VarHandleOp"))
}

/// Where an op is meant, some writers name its first output.
fn node_name(name: &str) -> String {
    name.split_once(':').map_or(name, |(node, _)| node).to_owned()
}

fn asset_defs(meta: &MetaGraphDef) -> Result<Vec<AssetFileDef>, Fault> {
    let open = |any: &proto::AnyAsset| match any.expanded_asset.as_option() {
        Some(asset) => Ok(asset.clone()),
        None => proto::decode_binary(any.value.clone()),
    };
    match collection(meta, "saved_model_assets") {
        Some(assets) if meta.asset_file_def.is_empty() => {
            assets.any_list.value.iter().map(open).collect()
        }
        _ => Ok(meta.asset_file_def.clone()),
    }
}

fn asset_feed(folder: &Path, asset: &AssetFileDef) -> Result<FileFeed> {
    let name = Path::new(&asset.filename);
    let path = folder.join("assets").join(name);
    let stays_below =
        name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    // A missing asset is an error only for the op that reads it.
    let links_out = path
        .canonicalize()
        .is_ok_and(|real| !tensorill_protobuf::is_in_model_folder(&real, folder));
    if !stays_below || links_out {
        return Err(Error::AssetOutside { name: asset.filename.clone() });
    }
    Ok(FileFeed { tensor: asset.tensor_info.name.clone(), path })
}
