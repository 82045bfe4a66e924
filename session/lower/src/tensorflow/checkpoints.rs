//! Saving and restoring, in both of TensorFlow's formats.

use std::sync::Arc;

use runtime::{OpResult, bail};
use tensorill_tensorflow::DataType;

use super::own_ops::files::{LastCheckpoint, Restore};
use super::own_ops::saving::{MergeCheckpoints, Save, ShardName};
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("MergeV2Checkpoints", merge),
    ("Restore RestoreSlice", restore_one),
    ("RestoreV2", |n| restore(n, types(n, "dtypes")?)),
    ("Save", |n| save(n, "T", false)),
    ("SaveSlices", |n| save(n, "T", true)),
    ("SaveV2", |n| save(n, "dtypes", true)),
    ("ShardedFilename", |n| n.direct(ShardName)),
    ("ShardedFilespec", |n| Ok(vec![n.emit(ShardName, [n.optional(0), None, n.optional(1)])])),
];

fn last(n: &Node) -> OpResult<Arc<LastCheckpoint>> {
    n.environment().resources.get_or_create("checkpoint", LastCheckpoint::default)
}

fn types(n: &Node, attr: &str) -> OpResult<Vec<DataType>> {
    match DataType::list_of_attr(n.attr(attr)?) {
        Some(types) => Ok(types),
        None => bail!("the attribute '{attr}' is not a list of types"),
    }
}

fn restore(n: &Node, types: Vec<DataType>) -> OpResult<Ports> {
    let dtypes = types.into_iter().map(DataType::dtype).collect();
    n.direct(Restore { folder: n.environment().folder.clone(), dtypes, last: last(n)? })
}

fn restore_one(n: &Node) -> OpResult<Ports> {
    // It only says where to look first.
    n.ignore(&["preferred_shard"]);
    match DataType::of_attr(n.attr("dt")?) {
        Some(data_type) => restore(n, vec![data_type]),
        None => bail!("the attribute 'dt' is not a type"),
    }
}

fn save(n: &Node, types_attr: &str, has_slices: bool) -> OpResult<Ports> {
    if let Some(other) = types(n, types_attr)?.iter().find(|saved| saved.dtype().is_none()) {
        bail!("a tensor of {other} cannot be saved");
    }
    let mut inputs: Vec<_> = n.inputs()?.into_iter().map(Some).collect();
    if !has_slices {
        inputs.insert(inputs.len().min(2), None);
    }
    let (folder, is_v1) = (n.environment().folder.clone(), n.op().name() != "SaveV2");
    Ok(n.emit_many(Save { folder, is_v1, last: last(n)? }, inputs, 0))
}

fn merge(n: &Node) -> OpResult<Ports> {
    n.direct(MergeCheckpoints {
        folder: n.environment().folder.clone(),
        skips_missing: n.attr_or("allow_missing_files", false)?,
        removes_folders: n.attr("delete_old_dirs")?,
        last: last(n)?,
    })
}
