//! The only files that a running model can reach: those in its own folder, and only to read them.

use std::path::{Path, PathBuf};

use runtime::{ErrorKind, Fault, OpResult, bail, ensure};

#[derive(Clone, Debug)]
pub struct Folder {
    /// Canonical. A model that came from bytes has none.
    pub path: Option<PathBuf>,
    pub maps_files: bool,
}

impl Folder {
    pub const NONE: Self = Self { path: None, maps_files: false };

    /// The file that a string tensor names. A relative name starts from the folder.
    pub fn file(&self, name: &[u8]) -> OpResult<PathBuf> {
        let path = self.confine(as_path(name)?)?;
        ensure!(path.is_file(), "{} is not a file", path.display());
        Ok(path)
    }

    /// As [`Self::file`], for the common start of several files' names.
    pub fn prefix(&self, name: &[u8]) -> OpResult<PathBuf> {
        let path = as_path(name)?;
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(stem)) => Ok(self.confine(parent)?.join(stem)),
            _ => bail!("'{}' names no files", path.display()),
        }
    }

    fn confine(&self, path: &Path) -> OpResult<PathBuf> {
        let shown = path.display();
        let Some(folder) = &self.path else {
            bail!("cannot read {shown}: a model that has no folder of its own may read no file");
        };
        let real = folder.join(path).canonicalize().map_err(unreadable(path))?;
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

#[cfg(unix)]
fn as_path(name: &[u8]) -> OpResult<&Path> {
    Ok(Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name)))
}

#[cfg(not(unix))]
fn as_path(name: &[u8]) -> OpResult<&Path> {
    str::from_utf8(name).map(Path::new).map_err(Fault::new)
}
