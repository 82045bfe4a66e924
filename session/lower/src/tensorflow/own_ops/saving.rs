//! Writing checkpoints, in the folder that the user has named for that.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ndtensor::{ByteString, Tensor};
use runtime::{Args, Context, Effects, ErrorKind, Fault, Op, OpResult, Outputs, ensure};
use tensorill_tensorflow::{Checkpoint, Error};

use super::files::{LastCheckpoint, damaged};
use crate::folder::{Folder, unwritable};

/// Operands: a checkpoint's prefix, the names of tensors, optionally the slice that each is of a
/// larger one, and then the tensors.
#[derive(Debug)]
pub struct Save {
    pub folder: Folder,
    pub is_v1: bool,
    pub last: Arc<LastCheckpoint>,
}

impl Op for Save {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let prefix = self.folder.to_write(&args.tensor(0)?.to_scalar::<ByteString>()?)?;
        let (names, tensors) = (texts(args.tensor(1)?)?, args.rest(3)?);
        let count = tensors.len();
        let slices = args.optional(2)?.map_or_else(|| Ok(vec![""; count]), texts)?;
        ensure!([names.len(), slices.len()] == [count; 2], "it needs {count} names and slices");
        let parts = (0..count).map(|at| (names[at], slices[at], tensors[at]));
        write(&prefix, &self.last, || match self.is_v1 {
            true => Checkpoint::write_v1(&prefix, parts),
            false => Checkpoint::write_slices(&prefix, parts),
        })?;
        Ok(Outputs::none())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Operands: the prefixes of checkpoints, and that of the one which takes their place.
#[derive(Debug)]
pub struct MergeCheckpoints {
    pub folder: Folder,
    pub skips_missing: bool,
    /// Whether the folders that this leaves empty go too.
    pub removes_folders: bool,
    pub last: Arc<LastCheckpoint>,
}

impl Op for MergeCheckpoints {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [sources, merged] = args.tensors()?;
        let merged = self.folder.to_write(&merged.to_scalar::<ByteString>()?)?;
        let (mut parts, mut spent) = (Vec::new(), Vec::new());
        for name in sources.as_slice::<ByteString>()? {
            cx.check_interrupt()?;
            let prefix = self.folder.to_write(name)?;
            if self.skips_missing && !prefix.with_added_extension("index").exists() {
                continue;
            }
            let part = Checkpoint::open(&prefix).map_err(damaged)?;
            spent.extend(part.files().filter(|_| prefix != merged));
            parts.push(part);
        }
        ensure!(!parts.is_empty(), "there is no checkpoint to merge");
        write(&merged, &self.last, || Checkpoint::merge(&merged, &parts))?;
        drop(parts);
        // As in TensorFlow, what cannot be removed does no harm.
        for file in &spent {
            let _ = fs::remove_file(file);
            let folder = file.parent().filter(|&at| Some(at) != self.folder.writable.as_deref());
            let _ = folder.filter(|_| self.removes_folders).map(fs::remove_dir);
        }
        Ok(Outputs::none())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Operands: a prefix, optionally a shard's number, and how many shards there are. Without the
/// number, the result is a pattern for all of them.
#[derive(Debug)]
pub struct ShardName;

impl Op for ShardName {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let prefix = args.tensor(0)?.to_scalar::<ByteString>()?;
        let shard = if args.has(1) { format!("{:05}", args.int(1)?) } else { "?????".into() };
        let suffix = format!("-{shard}-of-{:05}", args.int(2)?);
        Ok(Tensor::scalar(ByteString::from([&prefix[..], suffix.as_bytes()].concat())).into())
    }
}

fn texts(tensor: &Tensor) -> OpResult<Vec<&str>> {
    let texts = tensor.as_slice::<ByteString>()?.iter().map(|text| {
        str::from_utf8(text).map_err(|_| Fault::new(format_args!("'{text}' is not UTF-8")))
    });
    texts.collect()
}

fn write(
    prefix: &Path,
    last: &LastCheckpoint,
    write: impl FnOnce() -> Result<(), Error>,
) -> OpResult<()> {
    prefix.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable(prefix))?;
    last.change(write).map_err(|error| match error {
        Error::Write(_) => Fault::caused_by(ErrorKind::Io, error.to_string(), error),
        _ => damaged(error),
    })
}
