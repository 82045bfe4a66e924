//! Each family of cases is kept as one zip file, and unpacked into `target/cases` for use.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{Case, files_below, root};

const ARCHIVES: &str = env!("CARGO_MANIFEST_DIR");

/// The folder of the unpacked cases. A family is unpacked anew whenever its archive has changed.
pub fn folder() -> Result<PathBuf> {
    let folder = root().join("target/cases");
    fs::create_dir_all(&folder)?;
    // Several test programs may start at once.
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    let archives = files_below(ARCHIVES.as_ref())?.into_iter();
    for archive in archives.filter(|file| file.extension().is_some_and(|kind| kind == "zip")) {
        let family = folder.join(archive.strip_prefix(ARCHIVES)?).with_extension("");
        let bytes = fs::read(&archive)?;
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&bytes).to_string();
        let stamp = family.with_extension("stamp");
        if !family.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&hash) {
            fs::remove_dir_all(&family).ok();
            let unpacked =
                ZipArchive::new(Cursor::new(bytes)).and_then(|mut zip| zip.extract(&family));
            unpacked.with_context(|| format!("cannot unpack {}", archive.display()))?;
            fs::write(stamp, hash)?;
        }
    }
    Ok(folder)
}

/// Writes the archives from what is in [`folder`] now. The same files give the same bytes.
pub fn pack() -> Result<()> {
    let folder = root().join("target/cases");
    let family_of = |case: Case| {
        let parts: Vec<_> = case.folder.strip_prefix(&folder).ok()?.iter().collect();
        // TensorFlow's cases are many, and have a family for each suite.
        Some(parts.iter().take(if *parts.first()? == "tf" { 2 } else { 1 }).collect())
    };
    let families: BTreeSet<PathBuf> =
        Case::find(&folder)?.into_iter().filter_map(family_of).collect();
    for family in families {
        let archive = Path::new(ARCHIVES).join(&family).with_extension("zip");
        fs::create_dir_all(archive.parent().context("an archive lies in a folder")?)?;
        ndtensor::save_bytes(&archive, &zipped(&folder.join(family))?)?;
    }
    Ok(())
}

fn zipped(folder: &Path) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files_below(folder)? {
        zip.start_file_from_path(file.strip_prefix(folder)?, SimpleFileOptions::DEFAULT)?;
        zip.write_all(&fs::read(file)?)?;
    }
    Ok(zip.finish()?.into_inner())
}
