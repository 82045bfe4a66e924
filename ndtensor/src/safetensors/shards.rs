//! A model in several files, with an index that says which holds each tensor.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Component, Path};

use serde_json::Value;

use crate::error::Format;
use crate::{Archive, Result, files};

const INDEX: Format = Format("safetensors index");

pub(super) fn list(index: &Path, list_shard: fn(&Path) -> Result<Archive>) -> Result<Archive> {
    let (mut entries, mut metadata) = (Vec::new(), BTreeMap::new());
    for (file, names) in read_index(index)? {
        let shard = files::in_file(&index.with_file_name(&file), list_shard)?;
        if let Some(name) = names.iter().filter(|name| shard.get(name).is_none()).min() {
            return Err(INDEX.malformed(format!("it puts {name:?} in {file}, which lacks it")));
        }
        entries.extend(shard.entries().iter().filter(|one| names.contains(one.name())).cloned());
        for (key, value) in shard.metadata() {
            metadata.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
    Archive::new(index, entries, metadata)
}

/// The names of the tensors in each shard.
fn read_index(path: &Path) -> Result<BTreeMap<String, HashSet<String>>> {
    let index: Value = serde_json::from_reader(BufReader::new(File::open(path)?))
        .map_err(|error| INDEX.malformed(error))?;
    let weights = index["weight_map"].as_object();
    let mut shards = BTreeMap::<_, HashSet<_>>::new();
    for (name, file) in weights.ok_or_else(|| INDEX.malformed("it has no \"weight_map\""))? {
        let descends =
            |part: Component<'_>| matches!(part, Component::Normal(_) | Component::CurDir);
        let Some(file) = file.as_str().filter(|file| Path::new(file).components().all(descends))
        else {
            return Err(INDEX.malformed(format!("{file} is no file in the index's folder")));
        };
        shards.entry(file.to_owned()).or_default().insert(name.clone());
    }
    Ok(shards)
}
