//! The only files that a running model can reach: it reads those in its own folder, and writes
//! checkpoints only in one that the user names.

use std::path::{Component, Path, PathBuf};

use runtime::{ErrorKind, Fault, OpResult, bail, ensure};

#[derive(Clone, Debug)]
pub struct Folder {
    /// Canonical. A model that came from bytes has none.
    pub path: Option<PathBuf>,
    /// Canonical.
    pub writable: Option<PathBuf>,
    pub maps_files: bool,
}

impl Folder {
    pub const NONE: Self = Self { path: None, writable: None, maps_files: false };

    /// The file that a string tensor names. A relative name starts from the folder.
    pub fn file(&self, name: &[u8]) -> OpResult<PathBuf> {
        let path = self.confine(as_path(name)?)?;
        ensure!(path.is_file(), "{} is not a file", path.display());
        Ok(path)
    }

    /// As [`Self::file`], for the common start of a checkpoint's files' names. One that `is_there`
    /// in the writable folder comes first.
    pub fn prefix(&self, name: &[u8], is_there: impl Fn(&Path) -> bool) -> OpResult<PathBuf> {
        let path = as_path(name)?;
        let (Some(parent), Some(stem)) = (path.parent(), path.file_name()) else {
            bail!("'{}' names no files", path.display());
        };
        match self.to_write(name) {
            Ok(written) if is_there(&written) => Ok(written),
            Ok(written) => Ok(self.confine(parent).map_or(written, |own| own.join(stem))),
            Err(_) => Ok(self.confine(parent)?.join(stem)),
        }
    }

    /// Where a file of this name may be written, in folders that need not exist yet. A relative
    /// name starts from the writable folder. The writer must not follow a link at the last part.
    pub fn to_write(&self, name: &[u8]) -> OpResult<PathBuf> {
        let path = as_path(name)?;
        let shown = path.display();
        let Some(folder) = &self.writable else {
            return Err(Fault::of_kind(
                ErrorKind::InvalidRequest,
                format_args!(
                    "cannot write {shown}: a model may write no file unless it is given a folder \
                     for that, with `SessionBuilder::write_folder` or `--write-folder`"
                ),
            ));
        };
        let whole = folder.join(path);
        let mut parents = whole.ancestors().skip(1);
        let existing = parents.find(|parent| parent.symlink_metadata().is_ok()).unwrap_or(&whole);
        let real = existing.canonicalize().map_err(unwritable(path))?;
        let mut new = whole.components().skip(existing.components().count()).peekable();
        ensure!(
            real.starts_with(folder)
                && new.peek().is_some()
                && new.clone().all(|part| matches!(part, Component::Normal(_))),
            "cannot write {shown}: it is outside {}, the folder that the model may write in",
            folder.display()
        );
        Ok(new.fold(real, |path, part| path.join(part)))
    }

    fn confine(&self, path: &Path) -> OpResult<PathBuf> {
        let shown = path.display();
        let Some(folder) = &self.path else {
            bail!("cannot read {shown}: a model that has no folder of its own may read no file");
        };
        // TensorFlow starts from the current folder, which will do if it leads into the model's.
        let from_here =
            |error| path.canonicalize().ok().filter(|at| at.starts_with(folder)).ok_or(error);
        let real = folder.join(path).canonicalize().or_else(from_here).map_err(unreadable(path))?;
        let is_valid = tensorill_protobuf::is_in_model_folder(&real, folder);
        ensure!(is_valid, "cannot read {shown}: it is outside the model's folder");
        Ok(real)
    }
}

pub fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Fault {
    move |error| {
        Fault::caused_by(ErrorKind::Io, format!("cannot read {}: {error}", path.display()), error)
    }
}

pub fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> Fault {
    move |error| {
        Fault::caused_by(ErrorKind::Io, format!("cannot write {}: {error}", path.display()), error)
    }
}

#[cfg(unix)]
fn as_path(name: &[u8]) -> OpResult<&Path> {
    Ok(Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name)))
}

#[cfg(not(unix))]
fn as_path(name: &[u8]) -> OpResult<&Path> {
    str::from_utf8(name).map(Path::new).map_err(Fault::new)
}
