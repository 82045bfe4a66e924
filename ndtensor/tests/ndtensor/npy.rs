//! Single arrays, against files that NumPy wrote.

use std::fs;
use std::io::Read;

use ndtensor::{ByteString, DType, Result, Tensor, npy};
use proptest::prelude::*;

use crate::support::*;

/// The npy files in a fixture, as NumPy wrote them.
fn raw_files(name: &str) -> Vec<(String, Vec<u8>)> {
    let mut archive = zip::ZipArchive::new(fs::File::open(fixture_path(name)).unwrap()).unwrap();
    let files = (0..archive.len()).map(|index| {
        let (mut entry, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.name().unwrap().replace(".npy", ""), bytes)
    });
    files.collect()
}

/// What each of the readers makes of a file.
fn read_every_way(bytes: &[u8]) -> Vec<Result<Tensor>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    vec![npy::read(bytes), npy::load(&file), npy::map(&file)]
}

fn to_bytes(tensor: &Tensor) -> Vec<u8> {
    let mut bytes = Vec::new();
    npy::write(&mut bytes, tensor).unwrap();
    bytes
}

fn file_with(dictionary: &str, data: &[u8]) -> Vec<u8> {
    let length = (dictionary.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00".as_slice(), &length, dictionary.as_bytes(), data].concat()
}

fn expected_form(name: &str) -> Tensor {
    if let Some((dtype, _)) = name.split_once('/') {
        return counting(dtype.parse().unwrap(), &[2, 3, 4]);
    }
    match name {
        "scalar" => Tensor::scalar(2.5f32),
        "scalar text" => Tensor::scalar(ByteString::from("word")),
        "empty" => counting(DType::I64, &[0, 3]),
        "empty text" => counting(DType::String, &[2, 0]),
        "bytes" => Tensor::vector(vec![ByteString::from(b"\xff\0\x01"), b"".into()]),
        _ => Tensor::vector(["", "naïve", "日本語", "a\0b", "🦀"].map(ByteString::from).to_vec()),
    }
}

#[test]
fn reads_every_form() {
    let files = raw_files("forms");
    assert_eq!(files.len(), 68);
    for ((name, bytes), (_, unzipped)) in files.iter().zip(fixture("forms")) {
        for tensor in read_every_way(bytes).into_iter().chain([Ok(unzipped)]) {
            assert_eq!(tensor.unwrap(), expected_form(name), "{name}");
        }
    }
}

#[test]
fn writes_the_bytes_that_numpy_does() {
    let is_plain =
        |name: &str| name.ends_with("/plain") || ["scalar", "empty", "bytes"].contains(&name);
    for (name, bytes) in raw_files("forms").iter().filter(|(name, _)| is_plain(name)) {
        assert_eq!(to_bytes(&expected_form(name)), *bytes, "{name}");
    }
}

#[test]
fn refuses_other_dtypes_by_name() {
    let files = fixture("refused");
    assert_eq!(files.len(), 5);
    for (word, file) in files {
        assert_refused(npy::read(file.as_bytes().unwrap()), &word);
    }
}

#[test]
fn reads_the_headers_of_other_writers() {
    let dictionary = "{ \"shape\":(1L,2L),\t'fortran_order' : True, \"descr\": 'u1'}\n";
    let tensor = npy::read(file_with(dictionary, &[0, 1]).as_slice()).unwrap();
    assert_eq!(tensor, counting(DType::U8, &[1, 2]));
}

#[test]
fn refuses_a_header_that_claims_too_much() {
    let claims = [
        ("<f4", "(1000000000000000,)", "cut short"),
        ("|S9", "(1000000000000000,)", "cut short"),
        ("<f4", "(4294967296, 4294967296)", "too large"),
        ("|S4611686018427387904", "(4,)", "too large"),
        ("<U4611686018427387904", "()", "string width"),
        ("|S0", "(1000000000,)", "width zero"),
        ("<f4", "(-1,)", "expected a dimension"),
        ("<U1", "()", "no character"),
    ];
    for (descr, shape, words) in claims {
        let dictionary =
            format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}");
        for result in read_every_way(&file_with(&dictionary, &[0xff; 8])) {
            assert_refused(result, words);
        }
    }
}

#[test]
fn a_damaged_file_is_refused_or_keeps_within_its_data() {
    let file = to_bytes(&counting(DType::String, &[3, 4]));
    for bytes in damaged(&file) {
        if let Ok(tensor) = npy::read(bytes.as_slice()) {
            assert!(bytes.len() == file.len() && tensor.len() <= 24);
        }
    }
}

#[test]
fn a_string_that_would_lose_its_last_byte_is_refused() {
    let strings = Tensor::vector(vec![ByteString::from("a"), b"ab\0".into()]);
    assert_refused(npy::write(Vec::new(), &strings), "string 1, which ends in a zero byte");
}

#[test]
fn a_failed_save_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, old) = (folder.path().join("a.npy"), Tensor::scalar(1));
    npy::save(&path, &old).unwrap();
    assert_refused(npy::save(&path, &counting(DType::U8, &[1; 65])), "a.npy: an array of 65 axes");
    assert_eq!(npy::load(&path).unwrap(), old);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["a.npy", "link.npy"].map(|name| folder.path().join(name));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();

    npy::save(&link, &Tensor::scalar(1)).unwrap();
    assert_eq!(npy::load(&path).unwrap(), Tensor::scalar(1));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_mapped_array_outlives_saving_over_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, tensor) = (folder.path().join("a.npy"), counting(DType::F64, &[5000]));
    npy::save(&path, &tensor).unwrap();
    let mapped = npy::map(&path).unwrap();
    npy::save(&path, &Tensor::scalar(0)).unwrap();

    assert!(!mapped.is_in_memory() && mapped == tensor);
    assert!(npy::map(&folder).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn arrays_follow_each_other_in_a_stream(first in tensors(), second in tensors()) {
        let bytes = [to_bytes(&first), to_bytes(&second)].concat();
        let mut stream = bytes.as_slice();
        prop_assert_eq!((npy::read(&mut stream)?, npy::read(&mut stream)?), (first, second));
        prop_assert!(stream.is_empty());
    }
}
