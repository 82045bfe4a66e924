//! Reading checkpoints and other files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use ndtensor::{ByteString, DType, Tensor};
use ops::state::Unreadable;
use runtime::{
    Args, Context, Effects, ErrorKind, Fault, Object, Op, OpResult, Outputs, ensure, lock,
};
use tensorill_tensorflow::{Checkpoint, Reader};

use crate::folder::{Folder, unreadable};

/// Operands: a checkpoint's prefix, the names of tensors, and the slice wanted of each, which
/// one tensor may go without.
#[derive(Debug)]
pub struct Restore {
    pub folder: Folder,
    /// `None` for one that no tensor can hold, which must not keep the others from loading.
    pub dtypes: Vec<Option<DType>>,
    pub last: Arc<LastCheckpoint>,
}

impl Op for Restore {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [prefix, names] = args.tensors()?;
        let (names, whole) = (names.as_slice::<ByteString>()?, [ByteString::default()]);
        let slices = args.optional(2)?.map_or(Ok(&whole[..]), Tensor::as_slice)?;
        let count = self.dtypes.len();
        ensure!([names.len(), slices.len()] == [count; 2], "it needs {count} names and slices");
        let checkpoint = self.last.open(&self.folder, &prefix.to_scalar::<ByteString>()?)?;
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
pub struct LastCheckpoint(Mutex<Option<(Stamps, Arc<Checkpoint>)>>);

/// A checkpoint's index or its V1 files, and when each was written.
type Stamps = Vec<(PathBuf, SystemTime)>;

impl LastCheckpoint {
    /// `name` is a prefix, or else a pattern for the files of a V1 checkpoint.
    fn open(&self, folder: &Folder, name: &[u8]) -> OpResult<Arc<Checkpoint>> {
        let mut last = lock(&self.0);
        let prefix = folder.prefix(name, |prefix| is_v2(prefix) || !matching(prefix).is_empty())?;
        let v1_files = if is_v2(&prefix) { Vec::new() } else { matching(&prefix) };
        let index = v1_files.is_empty().then(|| prefix.with_added_extension("index"));
        let stamp = |path: &PathBuf| {
            let written = fs::metadata(path).and_then(|file| file.modified());
            Ok((path.clone(), written.map_err(unreadable(path))?))
        };
        let stamps = v1_files.iter().chain(&index).map(stamp).collect::<OpResult<Stamps>>()?;
        if let Some((_, checkpoint)) = last.as_ref().filter(|(known, _)| *known == stamps) {
            return Ok(Arc::clone(checkpoint));
        }
        let checkpoint = match index {
            Some(_) => Reader::new().map_files(folder.maps_files).checkpoint(&prefix),
            None => Checkpoint::open_v1(&v1_files),
        };
        let checkpoint = Arc::new(checkpoint.map_err(damaged)?);
        *last = Some((stamps, Arc::clone(&checkpoint)));
        Ok(checkpoint)
    }

    /// Runs `write` while the session opens and writes no other checkpoint. The last one is
    /// forgotten, as file times are too coarse to tell two quick writes apart.
    pub(super) fn change<T>(&self, write: impl FnOnce() -> T) -> T {
        let mut last = lock(&self.0);
        *last = None;
        write()
    }
}

fn is_v2(prefix: &Path) -> bool {
    prefix.with_added_extension("index").exists()
}

/// The files whose names fit the last part of `pattern`, which may have `?` and `*`.
fn matching(pattern: &Path) -> Vec<PathBuf> {
    let wanted = pattern.file_name().unwrap_or_default().as_encoded_bytes();
    let entries = pattern.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let fitting = entries.flatten().filter(|at| fits(at.file_name().as_encoded_bytes(), wanted));
    let mut files: Vec<_> = fitting.map(|at| at.path()).filter(|path| path.is_file()).collect();
    files.sort_unstable();
    files
}

fn fits(name: &[u8], pattern: &[u8]) -> bool {
    // The lengths of the starts of the name that the pattern so far can stand for, ascending.
    let mut ends = vec![0];
    for &wanted in pattern {
        let Some(&first) = ends.first() else { return false };
        let step = |&end: &usize| (wanted == b'?' || wanted == name[end]).then_some(end + 1);
        ends = match wanted {
            b'*' => (first..=name.len()).collect(),
            _ => ends.iter().filter(|&&end| end < name.len()).filter_map(step).collect(),
        };
    }
    ends.last() == Some(&name.len())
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

pub(super) fn damaged(error: tensorill_tensorflow::Error) -> Fault {
    match error {
        tensorill_tensorflow::Error::Io { path, error } => unreadable(&path)(error),
        _ => Fault::caused_by(ErrorKind::InvalidModel, error.to_string(), error),
    }
}
