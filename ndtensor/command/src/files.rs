//! Keeping a command's outputs off its inputs, and off each other.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use ndtensor::Draft;

/// The files of one command line, each with what a message should call it.
///
/// An input that an output may update in place is simply left out.
///
/// ```
/// let output = Some("names.csv");
/// let files = tensorill_command::Files::default().reads("--graph", ["edges.csv"]);
/// files.writes("--save-names", output).check()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Files {
    inputs: Vec<(&'static str, PathBuf)>,
    outputs: Vec<(&'static str, PathBuf)>,
}

impl Files {
    /// Adds files that must survive.
    pub fn reads(
        mut self,
        role: &'static str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Self {
        self.inputs.extend(paths.into_iter().map(|path| (role, path.as_ref().to_owned())));
        self
    }

    /// Adds files that will be written.
    pub fn writes(
        mut self,
        role: &'static str,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Self {
        self.outputs.extend(paths.into_iter().map(|path| (role, path.as_ref().to_owned())));
        self
    }

    /// Fails if an output is one of the other files, under whatever name.
    pub fn check(&self) -> io::Result<()> {
        for (index, (role, path)) in self.outputs.iter().enumerate() {
            let Some(identity) = Identity::of(path) else { continue };
            let mut others = self.inputs.iter().chain(&self.outputs[..index]);
            if let Some((other_role, other)) =
                others.find(|(_, other)| Identity::of(other).as_ref() == Some(&identity))
            {
                let (path, other) = (path.display(), other.display());
                return Err(io::Error::other(format!(
                    "{role} {path} would overwrite {other_role} {other}: they are the same file"
                )));
            }
        }
        Ok(())
    }
}

/// Whether what is saved at `path` goes to standard output, where nothing else may then be printed.
pub fn is_standard_output(path: &Path) -> bool {
    let inode_of = |path: &Path| inode(&fs::metadata(path).ok()?);
    path != Path::new("/dev/null")
        && inode_of(path).is_some_and(|file| Some(file) == inode_of("/dev/stdout".as_ref()))
}

#[derive(PartialEq)]
enum Identity {
    Inode((u64, u64)),
    Path(PathBuf),
}

impl Identity {
    /// A pipe or a device has none, as writing to it destroys nothing.
    fn of(path: &Path) -> Option<Self> {
        match fs::metadata(path) {
            Ok(file) if !file.is_file() => None,
            file => (file.ok().and_then(|file| inode(&file)).map(Self::Inode))
                .or_else(|| Draft::destination(path).ok().map(Self::Path)),
        }
    }
}

#[cfg(unix)]
fn inode(file: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> Option<(u64, u64)> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn one_file_is_known_under_all_its_names() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::write(at("a"), "").unwrap();
        fs::write(at("b"), "").unwrap();
        fs::create_dir(at("sub")).unwrap();
        fs::hard_link(at("a"), at("hard")).unwrap();
        for (target, link) in [("a", "soft"), (".", "here"), ("new", "dangling")] {
            symlink(target, at(link)).unwrap();
        }
        for (first, second, is_same) in [
            ("a", "sub/../a", true),
            ("a", "hard", true),
            ("soft", "here/a", true),
            ("new", "here/new", true),
            ("new", "dangling", true),
            ("a", "b", false),
            ("new", "sub/new", false),
            ("/dev/null", "/dev/null", false),
        ] {
            let files = Files::default().writes("--output", [at(second)]);
            for files in [files.clone().reads("x", [at(first)]), files.writes("x", [at(first)])] {
                assert_eq!(files.check().is_err(), is_same, "{first} and {second}");
            }
        }
    }
}
