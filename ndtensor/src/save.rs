//! Replacing a file safely.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

static LISTENER: OnceLock<fn(&Path)> = OnceLock::new();

/// As [`fs::write`], but the file appears whole or not at all. A link is followed, and an existing
/// file keeps its permissions. A pipe, a device or a name such as `/dev/stdout` is appended to.
pub fn save_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    save(path.as_ref(), |file| Ok(file.write_all(bytes)?))
}

pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    in_file(path, |path| Ok(Draft::write(path, write)?.keep()?))
}

/// [`save_bytes`] in two steps, for files that are streamed or that must appear together. What is
/// appended to, and not replaced, is written in the first step.
///
/// ```
/// # use std::io::Write;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("labels.txt");
/// let draft = ndtensor::Draft::write(&path, |file| writeln!(file, "cat"))?;
/// assert!(!path.exists());
/// draft.keep()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "cat\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub struct Draft(Option<(NamedTempFile, PathBuf)>);

impl Draft {
    /// Fills a temporary file beside `path`.
    pub fn write<E: From<io::Error>>(
        path: &Path,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), E>,
    ) -> Result<Self, E> {
        let fill = |file: &File| -> Result<(), E> {
            let mut writer = BufWriter::new(file);
            write(&mut writer)?;
            Ok(writer.flush()?)
        };
        let path = Self::destination(path)?;
        if Self::is_stream(&path) {
            let mut target = open_stream(&path)?;
            let mut draft = tempfile::tempfile()?;
            fill(&draft)?;
            draft.rewind()?;
            io::copy(&mut draft, &mut target)?;
            return Ok(Self(None));
        }
        let draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |name| {
            LISTENER.get().inspect(|listener| listener(name));
            File::create_new(name)
        })?;
        if let Ok(existing) = fs::metadata(&path) {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        fill(draft.as_file())?;
        Ok(Self(Some((draft, path))))
    }

    /// Gives the file its name.
    pub fn keep(self) -> io::Result<()> {
        if let Some((draft, path)) = self.0 {
            draft.persist(path)?;
        }
        Ok(())
    }

    /// Whether saving to `path` appends to a pipe, a device or an open file, and makes no new one.
    pub fn is_stream(path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|existing| !existing.is_file())
            || Self::destination(path).is_ok_and(|path| is_descriptor(&path))
    }

    /// The absolute name that saving to `path` writes, whether or not that file exists yet.
    ///
    /// ```
    /// # use ndtensor::Draft;
    /// let path = Draft::destination("./scores.npy".as_ref())?;
    /// assert_eq!(path, std::env::current_dir()?.canonicalize()?.join("scores.npy"));
    /// assert!(!Draft::is_stream(&path));
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn destination(path: &Path) -> io::Result<PathBuf> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
                return Ok(path);
            };
            if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let folder = folder.canonicalize()?;
            let entry = folder.join(name);
            match fs::read_link(&entry) {
                Ok(target) if !is_descriptor(&entry) => path = folder.join(target),
                _ => return Ok(entry),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }

    /// Has `listener` told of each temporary file before it is made, so that a command can remove
    /// it when a signal comes. Only the first call counts.
    ///
    /// ```
    /// # use std::{path::PathBuf, sync::Mutex};
    /// # let folder = tempfile::tempdir()?;
    /// static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    /// ndtensor::Draft::announce_to(|path| DRAFTS.lock().unwrap().push(path.into()));
    /// ndtensor::save_bytes(folder.path().join("labels.txt"), b"cat")?;
    /// assert_eq!(DRAFTS.lock().unwrap().len(), 1);
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn announce_to(listener: fn(&Path)) {
        LISTENER.get_or_init(|| listener);
    }
}

/// Whether a path, whose folder is canonical, stands for a file that is open already.
fn is_descriptor(path: &Path) -> bool {
    path.parent().is_some_and(|folder| {
        folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd")
    })
}

fn open_stream(path: &Path) -> io::Result<File> {
    // Opened anew, it would have a position of its own, and later prints would overwrite the data.
    #[cfg(unix)]
    if path.parent() == Path::new("/dev/fd").canonicalize().ok().as_deref() {
        use std::os::fd::AsFd;
        if path.ends_with("1") {
            io::stdout().flush()?;
            return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
        } else if path.ends_with("2") {
            return Ok(io::stderr().as_fd().try_clone_to_owned()?.into());
        }
    }
    File::options().append(true).open(path)
}

/// Runs `work`, and names the file in its error.
pub(crate) fn in_file<T>(path: &Path, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    work(path).map_err(|error| Error::InFile { path: path.to_owned(), error: Box::new(error) })
}
