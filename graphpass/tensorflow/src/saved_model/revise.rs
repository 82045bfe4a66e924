//! Writing a copy of a SavedModel in which some variables have new values.

use std::fs;
use std::path::{Path, PathBuf};

use graphpass::{Graph, NamedOp, Operator, Port};
use ndtensor::{ByteString, Tensor};
use tensorill_protobuf::is_in_model_folder;

use super::saver::{find, refusal};
use super::write::{replace_folder, unwritable};
use super::{FILE_NAMES, SavedModel};
use crate::{Checkpoint, Result};

impl SavedModel {
    /// Writes a copy of the model and its assets, whole or not at all, in which the variables of
    /// these nodes have these values.
    ///
    /// # Errors
    ///
    /// If the checkpoint holds no whole value of that dtype and shape for a variable, or the folder
    /// holds other files than a model's graph and variables.
    pub fn save_with_variables(
        &self,
        folder: impl AsRef<Path>,
        values: &[(String, Tensor)],
    ) -> Result<()> {
        let restore = self.restore.as_ref().ok_or_else(|| refusal("it has no variables".into()))?;
        let old = Checkpoint::open(&restore.checkpoint.path)?;
        let entry = |key: &str| Ok((key.to_owned(), old.tensor(key)?));
        let mut entries = old.names().map(entry).collect::<Result<Vec<_>>>()?;
        let graph = self.graph_def.graph();
        for (node, value) in values {
            let key = key_of(graph, find(graph, node)?);
            let fits = |old: &Tensor| (old.dtype(), old.shape()) == (value.dtype(), value.shape());
            match entries.iter_mut().find(|(name, old)| Some(name) == key.as_ref() && fits(old)) {
                Some((_, old)) => *old = value.clone(),
                None => return Err(refusal(format!("its checkpoint has no place for `{node}`"))),
            }
        }

        // A fingerprint would be of the old values, and no loader needs one.
        let own =
            FILE_NAMES.iter().chain(&["keras_metadata.pb"]).map(|name| self.folder.join(name));
        let assets = self.assets.iter().map(|asset| asset.path.clone());
        replace_folder(folder.as_ref(), |new| {
            for file in own.chain(assets).filter(|file| file.exists()) {
                let stays = |real: PathBuf| is_in_model_folder(&real, &self.folder);
                let name = file.strip_prefix(&self.folder).ok();
                let name = name.filter(|_| file.canonicalize().is_ok_and(stays));
                let outside = || refusal(format!("{} leads out of its folder", file.display()));
                let copy = new.join(name.ok_or_else(outside)?);
                let made = copy.parent().map_or(Ok(()), fs::create_dir_all);
                made.and_then(|()| fs::copy(&file, &copy)).map_err(unwritable(&file))?;
            }
            let variables = new.join("variables");
            fs::create_dir_all(&variables).map_err(unwritable(&variables))?;
            Checkpoint::write(variables.join("variables"), &entries)
        })
    }
}

/// The name in the checkpoint of what is restored into a variable, here or in a function.
fn key_of(graph: &Graph<NamedOp>, variable: Port) -> Option<String> {
    graph.consumers(variable).iter().find_map(|user| {
        let op = graph.op(user.node);
        match op.name() {
            "Assign" | "AssignVariableOp" => restored_key(graph, graph.input(user.node, 1)?),
            "PartitionedCall" | "StatefulPartitionedCall" => {
                let body = *op.bodies().first()?;
                key_of(body, (*body.parameters().get(user.slot)?).into())
            }
            _ => None,
        }
    })
}

fn restored_key(graph: &Graph<NamedOp>, value: Port) -> Option<String> {
    let source = |port: &Port| graph.input(port.node, 0);
    // A file's graph may have a cycle.
    let mut sources = std::iter::successors(Some(value), source).take(graph.len());
    let restored = sources.find(|port| graph.op(port.node).name() != "Identity")?;
    if graph.op(restored.node).name() != "RestoreV2" {
        return None;
    }
    let keys = graph.constant(graph.input(restored.node, 1)?)?;
    String::from_utf8(keys.as_slice::<ByteString>().ok()?.get(restored.index)?.to_vec()).ok()
}
