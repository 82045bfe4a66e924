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
