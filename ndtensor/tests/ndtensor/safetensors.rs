//! The safetensors format, with its owners' crate on the other side.

use ::safetensors::tensor::TensorView;
use ::safetensors::{Dtype, SafeTensors};
use ndtensor::{DType, Result, Tensor, safetensors};
use proptest::prelude::*;

use crate::support::*;

fn to_bytes(tensors: &[(&str, Tensor)]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    safetensors::write(&mut bytes, tensors.iter().cloned()).map(|()| bytes)
}

fn read_every_way(bytes: &[u8]) -> Vec<Result<Vec<(String, Tensor)>>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    vec![safetensors::read(bytes), safetensors::load(&file), safetensors::map(&file)]
}

fn theirs(dtype: Dtype, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let view = TensorView::new(dtype, shape.to_vec(), data).unwrap();
    let notes = [("format".to_owned(), "pt".to_owned())];
    ::safetensors::serialize([("w", view)], Some(notes.into())).unwrap()
}

#[test]
fn agrees_with_the_reference_on_every_dtype() {
    use Dtype::*;
    let stored = [BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64];
    for (stored, &dtype) in stored.into_iter().zip(DType::ALL) {
        let tensor = counting(dtype, &[5, 8]);
        let data = tensor.as_bytes().unwrap();
        for read in read_every_way(&theirs(stored, &[5, 8], data)) {
            assert_eq!(read.unwrap(), [("w".to_owned(), tensor.clone())]);
        }
        let ours = to_bytes(&[("w", tensor.clone())]).unwrap();
        let view = SafeTensors::deserialize(&ours).unwrap().tensor("w").unwrap();
        assert_eq!(view, TensorView::new(stored, vec![5, 8], data).unwrap());
    }
}

#[test]
fn metadata_is_written_back() {
    let contents = safetensors::Contents::read(theirs(Dtype::U8, &[1], &[7]).as_slice()).unwrap();
    let mut ours = Vec::new();
    contents.write(&mut ours).unwrap();
    let (_, header) = SafeTensors::read_metadata(&ours).unwrap();
    assert_eq!(header.metadata(), &Some([("format".to_owned(), "pt".to_owned())].into()));
    assert_eq!(safetensors::read(ours.as_slice()).unwrap(), contents.tensors);
}

#[test]
fn names_what_either_side_lacks() {
    let one = Tensor::scalar(1);
    assert_refused(to_bytes(&[("s", counting(DType::String, &[1]))]), "\"s\": the dtype string");
    assert_refused(to_bytes(&[("__metadata__", one.clone())]), "__metadata__");
    assert_refused(to_bytes(&[("x", one.clone()), ("x", one)]), "used twice");
    assert_refused(safetensors::read(theirs(Dtype::F8_E4M3, &[1], &[0]).as_slice()), "F8_E4M3");
}

#[test]
fn refuses_a_header_that_claims_too_much() {
    let header =
        r#"{"w":{"dtype":"U8","shape":[1000000000000000],"data_offsets":[0,1000000000000000]}}"#;
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[0; 8]].concat();
    for result in read_every_way(&file) {
        assert_refused(result, "invalid safetensors data");
    }
}

#[test]
fn a_damaged_file_is_refused_or_keeps_its_size() {
    for bytes in damaged(&to_bytes(&[("w", counting(DType::I16, &[3, 7]))]).unwrap()) {
        let read = safetensors::read(bytes.as_slice()).unwrap_or_default();
        assert!(read.iter().all(|(_, tensor)| tensor.byte_len() == 42));
    }
}

#[test]
fn mapped_tensors_are_read_on_demand() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tensor = counting(DType::F64, &[5000]);
    safetensors::save(&file, [("a", &tensor), ("b", &tensor)]).unwrap();
    let mapped = safetensors::map(&file).unwrap();
    assert_eq!(mapped[0].1, tensor);
    std::fs::write(&file, "").unwrap();
    assert_eq!(mapped[0].1, tensor);
    assert!(mapped[1].1.as_bytes().is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn tensors_come_back(mut tensors in prop::collection::btree_map(".{0,6}", tensors(), 0..5)) {
        tensors.retain(|_, tensor| !matches!(tensor.dtype(), DType::String | DType::C128));
        let mut bytes = Vec::new();
        safetensors::write(&mut bytes, &tensors)?;
        let read = safetensors::read(bytes.as_slice())?;
        prop_assert_eq!(std::collections::BTreeMap::from_iter(read), tensors);
    }
}
