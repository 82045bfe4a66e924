//! The cache that Hugging Face's own tools fill. Nothing is downloaded here.

use std::env;
use std::path::{Path, PathBuf};

use crate::config::read_text;
use crate::{Error, Result};

/// A name of the form `owner/model`, `owner/model/sub/folder` or, for the oldest, just `model`.
pub(super) struct Name<'a> {
    pub repository: &'a str,
    pub below: &'a str,
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a Path) -> Option<Self> {
        let name = name.to_str()?;
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let end = name.match_indices('/').nth(1).map_or(name.len(), |(place, _)| place);
        let (repository, below) = (&name[..end], name[end..].trim_start_matches('/'));
        name.split('/').all(is_word).then_some(Self { repository, below })
    }

    /// The folder of the main branch or, if only one other revision was downloaded, of that.
    pub fn find(&self) -> Result<PathBuf> {
        let cache = cache();
        let home = cache.join(format!("models--{}", self.repository.replace('/', "--")));
        let snapshots = home.join("snapshots");
        let snapshot = match read_text(&home.join("refs/main"))? {
            Some(revision) => Some(snapshots.join(revision.trim())),
            None => <[_; 1]>::try_from(super::entries(&snapshots)).ok().map(|[only]| only),
        };
        let folder =
            snapshot.map(|snapshot| snapshot.join(self.below).components().collect::<PathBuf>());
        (folder.filter(|folder| folder.is_dir()))
            .ok_or_else(|| Error::NotDownloaded { repository: self.repository.into(), cache })
    }
}

fn cache() -> PathBuf {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = || set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home =
        || set("HF_HOME").unwrap_or_else(|| caches().unwrap_or_default().join("huggingface"));
    set("HF_HUB_CACHE")
        .or_else(|| set("HUGGINGFACE_HUB_CACHE"))
        .unwrap_or_else(|| home().join("hub"))
}
