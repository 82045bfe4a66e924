//! Reading checkpoints and other files from the model's folder.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use ndtensor::{ByteString, DType, Tensor};
use ops::state::Unreadable;
use runtime::{
    Args, Context, Effects, ErrorKind, Fault, Object, Op, OpResult, Outputs, ensure, lock,
};
use tensorill_tensorflow::{Checkpoint, Reader};

use crate::folder::{Folder, unreadable};

/// Operands: a checkpoint's prefix, the names of tensors, and the slice wanted of each.
#[derive(Debug)]
pub struct Restore {
    pub folder: Folder,
    /// `None` for one that no tensor can hold, which must not keep the others from loading.
    pub dtypes: Vec<Option<DType>>,
    pub last: Arc<LastCheckpoint>,
}

impl Op for Restore {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [prefix, names, slices] = args.tensors()?;
        let (names, slices) = (names.as_slice::<ByteString>()?, slices.as_slice::<ByteString>()?);
        let count = self.dtypes.len();
        ensure!([names.len(), slices.len()] == [count; 2], "it needs {count} names and slices");
        let prefix = self.folder.prefix(&prefix.to_scalar::<ByteString>()?)?;
        let checkpoint = self.last.open(prefix, self.folder.maps_files)?;
        let mut outputs = Outputs::none();
        for ((name, slice), &dtype) in names.iter().zip(slices).zip(&self.dtypes) {
            cx.check_interrupt()?;
            let Some(dtype) = dtype else {
                outputs.push(Arc::new(Unreadable));
                continue;
            };
            let saved = checkpoint.slice(&name.to_string(), &slice.to_string());
            let saved = saved.map_err(damaged)?;
            ensure!(saved.dtype() == dtype, "'{name}' was saved as {}, not {dtype}", saved.dtype());
            outputs.push(saved);
        }
        Ok(outputs)
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Older graphs restore each variable by an op of its own, and the index should be read once.
#[derive(Debug, Default)]
pub struct LastCheckpoint(Mutex<Option<(PathBuf, SystemTime, Arc<Checkpoint>)>>);

impl LastCheckpoint {
    fn open(&self, prefix: PathBuf, maps_files: bool) -> OpResult<Arc<Checkpoint>> {
        let index = prefix.with_added_extension("index");
        let written =
            fs::metadata(&index).and_then(|file| file.modified()).map_err(unreadable(&index))?;
        let mut last = lock(&self.0);
        if let Some((path, time, checkpoint)) = &*last
            && (path, *time) == (&prefix, written)
        {
            return Ok(Arc::clone(checkpoint));
        }
        let checkpoint = Reader::new().map_files(maps_files).checkpoint(&prefix);
        let checkpoint = Arc::new(checkpoint.map_err(damaged)?);
        *last = Some((prefix, written, Arc::clone(&checkpoint)));
        Ok(checkpoint)
    }
}

impl Object for LastCheckpoint {
    fn kind(&self) -> &'static str {
        "a checkpoint"
    }
}

/// The contents of the file that operand 0 names, as one string.
#[derive(Debug)]
pub struct ReadFile(pub Folder);

impl Op for ReadFile {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let path = self.0.file(&args.tensor(0)?.to_scalar::<ByteString>()?)?;
        let len = fs::metadata(&path).map_err(unreadable(&path))?.len();
        cx.reserve(DType::U8, &[usize::try_from(len).unwrap_or(usize::MAX)])?;
        Ok(Tensor::scalar(ByteString::from(fs::read(&path).map_err(unreadable(&path))?)).into())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

fn damaged(error: tensorill_tensorflow::Error) -> Fault {
    match error {
        tensorill_tensorflow::Error::Io { path, error } => unreadable(&path)(error),
        _ => Fault::caused_by(ErrorKind::InvalidModel, error.to_string(), error),
    }
}
