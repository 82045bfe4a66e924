//! A checkpoint in two data files, with partitioned variables.

use ndarray::{Array2, s};
use ndtensor::{ByteString, DType, Tensor};
use tensorill_tensorflow::{Checkpoint, Reader};

use crate::{assert_mentions, data, scratch_data};

fn matrix() -> Array2<f32> {
    Array2::from_shape_fn([4, 70], |(row, column)| (row * 70 + column) as f32)
}

#[test]
fn whole_tensors_are_put_together_from_their_slices() {
    for mapped in [true, false] {
        let checkpoint = Reader::new().map_files(mapped).checkpoint(data("partitioned")).unwrap();
        let tensor = |name| checkpoint.tensor(name).unwrap();
        assert!(checkpoint.names().eq(["flags", "matrix", "step", "words"]));
        assert_eq!(checkpoint.describe("matrix"), Some((DType::F32.into(), vec![4, 70])));
        assert_eq!(tensor("matrix"), matrix().try_into().unwrap());
        assert_eq!(tensor("flags"), Tensor::vector(vec![true, false, true]));
        assert_eq!(tensor("step"), Tensor::scalar(-7i64));
        let words: [&[u8]; 4] = [b"one", b"", &[b'x'; 200], b"\xff"];
        assert_eq!(tensor("words"), Tensor::vector(words.map(ByteString::from).into()));
    }
}

#[test]
fn any_slice_can_be_read_however_it_was_saved() {
    let checkpoint = Checkpoint::open(data("partitioned")).unwrap();
    let rows =
        [("-:0,24", s![0..4, 0..24]), ("1,2:20,45", s![1..3, 20..65]), ("3,0:-", s![3..3, 0..70])];
    for (slice, ranges) in rows {
        let expected = Tensor::try_from(matrix().slice(ranges)).unwrap();
        assert_eq!(checkpoint.slice("matrix", &format!("4 70 {slice}")).unwrap(), expected);
    }
    assert_eq!(checkpoint.slice("flags", "3 1,2").unwrap(), Tensor::vector(vec![false, true]));
}

#[test]
fn a_wrong_request_is_explained() {
    let checkpoint = Checkpoint::open(data("partitioned")).unwrap();
    let rows = [
        ("bias", "", "no tensor of that name"),
        ("matrix", "4 71 -:-", "has the shape [4, 70]"),
        ("matrix", "4 70 2,3:-", "does not fit"),
        ("matrix", "4 70 all", "not a shape followed by a slice"),
    ];
    for (name, slice, cause) in rows {
        assert_mentions(checkpoint.slice(name, slice).unwrap_err(), &[name, cause]);
    }
}

#[test]
fn a_changed_byte_in_any_data_file_fails_a_checksum() {
    for (shard, name) in [(0, "matrix"), (1, "words")] {
        let scratch = scratch_data();
        let path = scratch.path().join(format!("partitioned.data-0000{shard}-of-00002"));
        let mut bytes = std::fs::read(&path).unwrap();
        bytes[100] ^= 1;
        std::fs::write(&path, bytes).unwrap();
        let checkpoint = Checkpoint::open(scratch.path().join("partitioned")).unwrap();
        assert_mentions(checkpoint.tensor(name).unwrap_err(), &[name, "checksum"]);
    }
}

fn files_in(folder: &std::path::Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string());
    let mut names: Vec<_> = names.map(Result::unwrap).collect();
    names.sort();
    names
}

#[test]
fn what_is_written_is_read_back() {
    use DType::*;
    let values = Tensor::try_from(matrix()).unwrap();
    let dtypes = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128];
    let mut tensors = dtypes.map(|dtype| (dtype.to_string(), values.cast(dtype).unwrap())).to_vec();
    let words: [&[u8]; 3] = [b"", &[b'x'; 200], b"\xff"];
    tensors.push(("words".into(), Tensor::vector(words.map(ByteString::from).into())));
    tensors.push(("empty".into(), Tensor::zeros(F32, &[0, 3]).unwrap()));
    tensors.push(("long".into(), Tensor::vector((0..100_000).collect::<Vec<i32>>())));
    tensors.extend((0..5000).map(|step| (format!("steps/{step}"), Tensor::scalar(step))));
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("all");
    for count in [0, 3, tensors.len()] {
        Checkpoint::write(&prefix, &tensors[..count]).unwrap();
        let checkpoint = Checkpoint::open(&prefix).unwrap();
        assert_eq!(checkpoint.names().count(), count);
        for (name, tensor) in &tensors[..count] {
            assert_eq!(&checkpoint.tensor(name).unwrap(), tensor);
        }
        assert_eq!(files_in(folder.path()), ["all.data-00000-of-00001", "all.index"]);
    }
}

#[test]
fn a_merge_keeps_slices_and_may_replace_its_source() {
    let scratch = scratch_data();
    let prefix = scratch.path().join("partitioned");
    let old = Checkpoint::open(&prefix).unwrap();
    Checkpoint::merge(&prefix, std::slice::from_ref(&old)).unwrap();
    let new = Checkpoint::open(&prefix).unwrap();
    assert!(old.names().all(|name| new.tensor(name).unwrap() == old.tensor(name).unwrap()));
    assert!(!files_in(scratch.path()).iter().any(|name| name.ends_with("of-00002")));
}

#[test]
fn a_failed_write_leaves_the_old_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let (prefix, old) = (folder.path().join("model"), Tensor::scalar(1));
    Checkpoint::write(&prefix, &[("w".into(), old.clone())]).unwrap();
    std::fs::create_dir(folder.path().join("model.data-00001-of-00002")).unwrap();
    let pair = Tensor::vector(vec![1, 2]);
    let rows: [(&[(&str, &str)], &str); 7] = [
        (&[("w", ""), ("w", "")], "twice"),
        (&[("", "")], "empty"),
        (&[("w", "4 0,2"), ("w", "4 1,2")], "overlap"),
        (&[("w", "4 0,2"), ("w", "5 2,2")], "not of one tensor"),
        (&[("w", "4 0,3")], "its slice has [3]"),
        (&[("w", "4")], "not a shape followed by a slice"),
        (&[("w", "")], "cannot write"),
    ];
    for (slices, cause) in rows {
        let slices = slices.iter().map(|&(name, place)| (name, place, &pair));
        assert_mentions(Checkpoint::write_slices(&prefix, slices).unwrap_err(), &[cause]);
        assert_eq!(Checkpoint::open(&prefix).unwrap().tensor("w").unwrap(), old);
    }
}
