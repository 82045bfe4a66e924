//! Files on disk: external data, damage, and what a saved model keeps.

use std::fs;
use std::path::Path;

use super::*;
use crate::{Error, LoadOptions};

const COUNT: usize = 50_000;

fn weights() -> Tensor {
    Tensor::vector((0..COUNT).map(|index| index as f32).collect())
}

fn open_external(folder: &Path, location: &str, offset: usize, map: bool) -> Result<Model> {
    let tensor = proto::Tensor {
        dims: vec![COUNT as i64],
        data_type: 1,
        data_location: proto::EXTERNAL,
        external_data: vec![
            proto::Entry::new("location", location.into()),
            proto::Entry::new("offset", offset.to_string()),
        ],
        ..Default::default()
    };
    let path = folder.join("model.onnx");
    fs::write(&path, file_of_tensor(tensor).encode_to_vec()).unwrap();
    Model::open_with(path, &LoadOptions::new().map_files(map))
}

#[test]
fn external_data_is_read_at_any_offset() {
    for (offset, map) in [(0, true), (3, true), (8, false), (1, false)] {
        let folder = tempfile::tempdir().unwrap();
        let bytes = [&vec![0; offset], weights().as_bytes().unwrap(), b"tail"].concat();
        fs::write(folder.path().join("w.bin"), bytes).unwrap();
        let read = constant(&open_external(folder.path(), "./w.bin", offset, map).unwrap(), "w");
        assert_eq!(read, weights());
        assert!(open_external(folder.path(), "w.bin", offset + 8, map).is_err());
    }
}

#[test]
fn external_data_stays_inside_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("w.bin"));
    fs::create_dir(&folder).unwrap();
    fs::write(&outside, weights().as_bytes().unwrap()).unwrap();
    let mut locations = vec!["../w.bin", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
        std::os::unix::fs::symlink(root.path(), folder.join("up")).unwrap();
        locations.extend(["link", "up/w.bin"]);
    }
    for location in locations {
        let opened = open_external(&folder, location, 0, true);
        assert!(matches!(opened, Err(Error::OutsideFolder { .. })), "{location}");
    }
    let from_bytes = Model::from_bytes(fs::read(folder.join("model.onnx")).unwrap());
    assert!(matches!(from_bytes, Err(Error::NeedsFolder { .. })));
}

#[cfg(unix)]
#[test]
fn external_data_may_link_to_the_blobs_of_a_cache() {
    let root = tempfile::tempdir().unwrap();
    let (folder, blobs) = (root.path().join("snapshots/main/onnx"), root.path().join("blobs"));
    [&folder, &blobs].iter().for_each(|path| fs::create_dir_all(path).unwrap());
    fs::write(blobs.join("1"), weights().as_bytes().unwrap()).unwrap();
    std::os::unix::fs::symlink("../../../blobs/1", folder.join("w.bin")).unwrap();
    open_external(&folder, "w.bin", 0, true).unwrap();
}

fn annotated_file() -> proto::Model {
    let mut relu = plain("y = Relu x");
    (relu.name, relu.doc_string) = ("first".into(), "about the node".into());
    let main = proto::Graph { name: "net".into(), ..graph("x", vec![relu], "y") };
    let metadata_props = vec![proto::Entry::new("labels", "cat,dog".into())];
    proto::Model { metadata_props, producer_name: "maker".into(), ..file(main) }
}

#[test]
fn a_saved_model_keeps_names_and_metadata() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    load(&annotated_file()).unwrap().save(&path).unwrap();
    assert_eq!(
        proto::Model::decode_from_slice(&fs::read(path).unwrap()).unwrap(),
        annotated_file()
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_damaged_file_is_refused_or_can_be_written() {
    let bytes = annotated_file().encode_to_vec();
    assert!(Model::from_bytes(bytes[..bytes.len() - 1].to_vec()).is_err());
    for (place, value) in (0..bytes.len()).flat_map(|place| [0, 1, 0x7f, 0xff].map(|v| (place, v)))
    {
        let mut damaged = bytes.clone();
        damaged[place] = value;
        if let Ok(model) = Model::from_bytes(damaged) {
            model.to_bytes().unwrap();
        }
    }
}
