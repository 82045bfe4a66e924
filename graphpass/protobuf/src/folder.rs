//! Which files belong to a model. The formats and the session share this one rule.

use std::path::Path;

/// Whether a model in `folder` may read `file`. Both paths must be canonical.
///
/// Hugging Face's cache fills `REPOSITORY/snapshots/` with links to the files in
/// `REPOSITORY/blobs/`, so those belong to the model too. They may be links in turn, into the
/// `blobs/` that all the repositories of a cache share.
pub fn is_in_model_folder(file: &Path, folder: &Path) -> bool {
    let holds_blob = |snapshots: &Path| {
        let repository = snapshots.parent().filter(|_| snapshots.ends_with("snapshots"));
        repository.is_some_and(|repository| {
            let name = repository.file_name().unwrap_or_default().to_string_lossy();
            file.parent() == Some(&repository.join("blobs"))
                || name.contains("--") && file.starts_with(repository.with_file_name("blobs"))
        })
    };
    file.starts_with(folder) || folder.ancestors().skip(1).any(holds_blob)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_blobs_of_the_same_repository_or_cache_count() {
        for (file, folder, belongs) in [
            ("/m/variables/v", "/m", true),
            ("/m2/v", "/m", false),
            ("/r/blobs/1", "/r/snapshots/main/onnx", true),
            ("/r/blobs/1", "/r/other/main", false),
            ("/r/blobs/1", "/r/snapshots", false),
            ("/hub/blobs/ab/ab12", "/hub/models--a--b/snapshots/main/onnx", true),
            ("/hub/blobs/ab/ab12", "/hub/download/snapshots/main", false),
            ("/hub/token", "/hub/models--a--b/snapshots/main", false),
            ("/blobs/ab/ab12", "/hub/models--a--b/snapshots/main", false),
            ("/r/refs/main", "/r/snapshots/main", false),
            ("/other/blobs/1", "/r/snapshots/main", false),
        ] {
            let found = super::is_in_model_folder(file.as_ref(), folder.as_ref());
            assert_eq!(found, belongs, "{file} for {folder}");
        }
    }
}
