//! Archives of arrays.

use std::io::Cursor;

use ndtensor::npz::{self, ReadOptions, WriteOptions};
use ndtensor::{DType, Error, Tensor};
use proptest::prelude::*;

use crate::support::*;

fn archive(compressed: bool, arrays: &[(String, Tensor)]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let arrays = arrays.iter().map(|(name, tensor)| (name, tensor));
    WriteOptions::new().compressed(compressed).write(&mut file, arrays).unwrap();
    file.into_inner()
}

#[test]
fn expansion_is_limited_for_the_whole_file() {
    let zeros = Tensor::zeros(DType::U8, &[100_000]).unwrap();
    let arrays = ["a", "b"].map(|name| (name.to_owned(), zeros.clone()));
    let read = |limit, file| ReadOptions::new().max_expansion(limit).read(Cursor::new(file));

    let refusal = read(150_000, archive(true, &arrays));
    assert!(matches!(refusal, Err(Error::ExpansionLimit { limit: 150_000 })));
    assert_eq!(read(201_000, archive(true, &arrays)).unwrap(), arrays);
    assert_eq!(read(0, archive(false, &arrays)).unwrap(), arrays);

    let strings = [("s".to_owned(), Tensor::zeros(DType::String, &[10_000]).unwrap())];
    let refusal = read(150_000, archive(false, &strings)).unwrap_err();
    assert!(matches!(refusal.innermost(), Error::ExpansionLimit { .. }));
}

#[test]
fn damage_never_changes_a_value() {
    let arrays = [("x".to_owned(), counting(DType::I16, &[3, 7]))];
    for compressed in [false, true] {
        for bytes in damaged(&archive(compressed, &arrays)) {
            let read = npz::read(Cursor::new(bytes)).unwrap_or_default();
            assert!(read.iter().all(|(_, tensor)| *tensor == arrays[0].1));
        }
    }
}

#[test]
fn names_are_unique() {
    let twice = [("x", Tensor::scalar(1)), ("x", Tensor::scalar(2))];
    assert_refused(npz::write(Cursor::new(Vec::new()), twice), "\"x\" is used twice");
}

#[test]
fn the_two_formats_are_told_apart() {
    let mut single = Vec::new();
    ndtensor::npy::write(&mut single, &Tensor::scalar(1)).unwrap();
    assert_refused(npz::read(Cursor::new(single)), "this is an npy file");
    assert_refused(ndtensor::npy::load(fixture_path("forms")), "such as an npz file");
}

#[test]
fn uncompressed_arrays_are_read_on_demand() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let arrays = ["a", "odd name"].map(|name| (name.to_owned(), counting(DType::F64, &[5000])));
    npz::save(&file, arrays.clone()).unwrap();
    let mapped = npz::map(&file).unwrap();
    assert!(mapped.iter().all(|(_, tensor)| !tensor.is_in_memory()) && mapped == arrays);
    assert_eq!(npz::map(fixture_path("forms")).unwrap(), fixture("forms"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn names_and_order_come_back(
        arrays in prop::collection::btree_map("[a-z/:. é\\\\]{0,6}(\\.npy)?", tensors(), 0..4),
        compressed: bool,
    ) {
        let arrays: Vec<_> = arrays.into_iter().rev().collect();
        prop_assert_eq!(npz::read(Cursor::new(archive(compressed, &arrays)))?, arrays);
    }
}
