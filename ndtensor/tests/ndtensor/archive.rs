//! Listing a file, and reading its tensors one by one.

use std::fs::{self, File};
use std::io::Write;

use ::safetensors::Dtype;
use ::safetensors::tensor::TensorView;
use ndtensor::{DType, Entry, Tensor, npy, npz, safetensors};

use crate::support::*;

#[test]
fn numpys_archive_is_listed_as_it_loads() {
    let (archive, arrays) = (npz::open(fixture_path("casts")).unwrap(), fixture("casts"));
    assert_eq!(archive.entries().len(), arrays.len());
    for (entry, (name, tensor)) in archive.entries().iter().zip(&arrays) {
        assert_eq!(entry.name(), name);
        assert_eq!((entry.dtype(), entry.shape()), (Some(tensor.dtype()), Some(tensor.shape())));
        assert!(archive.load(name).unwrap().is_close(tensor, 0.0, 0.0));
    }
    assert_refused(archive.load("absent"), "casts.npz: there is no array \"absent\"");
}

#[test]
fn an_array_that_is_refused_refuses_no_other() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut zip = zip::ZipWriter::new(File::create(&file).unwrap());
    let refused = fixture("refused");
    for (word, bytes) in &refused {
        zip.start_file(format!("{word}.npy"), zip::write::SimpleFileOptions::DEFAULT).unwrap();
        zip.write_all(bytes.as_bytes().unwrap()).unwrap();
    }
    zip.start_file("good.npy", zip::write::SimpleFileOptions::DEFAULT).unwrap();
    npy::write(&mut zip, &[1, 2].into()).unwrap();
    zip.finish().unwrap();

    let archive = npz::open(&file).unwrap();
    assert_eq!(archive.load("good").unwrap(), [1, 2].into());
    assert_eq!(archive.get("datetime").unwrap().dtype(), None);
    assert_refused(archive.load("datetime"), "array \"datetime\": ");
}

#[test]
fn each_array_keeps_to_the_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let arrays = [("large", Tensor::from([0u8; 100_000])), ("small", [0u8; 100].into())];
    npz::WriteOptions::new().compressed(true).save(&file, arrays).unwrap();
    let archive = npz::ReadOptions::new().max_expansion(1000).open(&file).unwrap();
    assert_eq!(archive.load("small").unwrap().len(), 100);
    assert_refused(archive.load("large"), "limit of 1000 bytes");
}

fn shard(tensors: &[(&str, Dtype, &[u8])]) -> Vec<u8> {
    let views = tensors.iter().map(|&(name, dtype, data)| {
        (name, TensorView::new(dtype, vec![data.len()], data).unwrap())
    });
    ::safetensors::serialize(views, Some([("format".into(), "pt".into())].into())).unwrap()
}

#[test]
fn shards_are_listed_as_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let large = [3; 50_000];
    fs::write(path("1"), shard(&[("a", Dtype::U8, &large), ("f8", Dtype::F8_E4M3, &[0])])).unwrap();
    fs::write(path("2"), shard(&[("b", Dtype::I8, &[255]), ("a", Dtype::U8, &[9])])).unwrap();
    let open = |map: &str| {
        fs::write(path("index.json"), format!(r#"{{"weight_map": {map}}}"#)).unwrap();
        safetensors::open(path("index.json"))
    };

    let archive = open(r#"{"b": "2", "a": "1", "f8": "1"}"#).unwrap();
    let mut listed: Vec<_> =
        archive.entries().iter().map(|one| (one.name(), one.dtype())).collect();
    listed.sort();
    assert_eq!(listed, [("a", Some(DType::U8)), ("b", Some(DType::I8)), ("f8", None)]);
    assert_eq!(archive.get("f8").and_then(Entry::shape), Some(&[1][..]));
    assert_eq!(archive.metadata()["format"], "pt");
    assert_eq!(archive.load("b").unwrap(), [-1i8].into());
    assert_refused(archive.load("f8"), "F8_E4M3");

    assert_refused(open(r#"{"b": "1"}"#), "it puts \"b\" in 1, which lacks it");
    assert_refused(open(r#"{"b": "../2"}"#), "no file in the index's folder");
    assert_refused(open(r#"{"b": "3"}"#), "3: ");
    assert_refused(open("[]"), "weight_map");

    let loaded = archive.load("a").unwrap();
    fs::write(path("1"), "").unwrap();
    assert_eq!(loaded, large.into());
    assert_refused(archive.load("a"), "has changed");
}
