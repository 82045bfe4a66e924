//! Sample tensors, strategies and assertions that several modules use.

use std::fmt::Debug;

use ndarray::{ArrayD, Axis, Slice};
use ndtensor::{ByteString, DType, Result, Tensor};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// 0, 1, 2... in any dtype; strings are the numbers' digits.
pub fn counting(dtype: DType, shape: &[usize]) -> Tensor {
    let numbers = 0..shape.iter().product::<usize>() as i64;
    if dtype == DType::String {
        let strings = numbers.map(|n| ByteString::from(n.to_string()));
        return Tensor::from_vec(shape, strings.collect()).unwrap();
    }
    Tensor::from_vec(shape, numbers.collect()).unwrap().cast(dtype).unwrap()
}

pub fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(prop_oneof![1 => 0..2usize, 5 => 1..5usize], 0..7)
}

pub fn tensors() -> impl Strategy<Value = Tensor> {
    (prop::sample::select(DType::ALL), shapes()).prop_map(|(dtype, shape)| counting(dtype, &shape))
}

pub fn counting_array(shape: &[usize]) -> ArrayD<i32> {
    ArrayD::from_shape_vec(shape, (0..).take(shape.iter().product()).collect()).unwrap()
}

/// Owned arrays that are sliced, reversed and transposed in place.
pub fn strided_arrays() -> impl Strategy<Value = ArrayD<i32>> {
    let edit = (0..6usize, 0..2usize, prop::sample::select(&[1, 1, 2, -1, -2]), any::<bool>());
    (shapes(), prop::collection::vec(edit, 0..3)).prop_map(|(shape, edits)| {
        let mut array = counting_array(&shape);
        for (axis, start, step, swap) in edits.into_iter().filter(|edit| edit.0 < shape.len()) {
            let start = start.min(array.len_of(Axis(axis))) as isize;
            array.slice_axis_inplace(Axis(axis), Slice::new(start, None, step));
            array.swap_axes(axis, if swap { 0 } else { axis });
        }
        array
    })
}

#[track_caller]
pub fn assert_holds(tensor: &Tensor, expected: &ArrayD<i32>) {
    assert_eq!(tensor.shape(), expected.shape());
    assert_eq!(tensor.to_vec::<i32>().unwrap(), expected.iter().copied().collect::<Vec<_>>());
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{words:?} is not in {message:?}");
}

/// An archive that `tests/data/generate.py` wrote with NumPy.
#[cfg(feature = "npy")]
pub fn fixture_path(name: &str) -> String {
    format!("{}/tests/data/{name}.npz", env!("CARGO_MANIFEST_DIR"))
}

#[cfg(feature = "npy")]
pub fn fixture(name: &str) -> Vec<(String, Tensor)> {
    ndtensor::npz::load(fixture_path(name)).unwrap()
}

/// Each way to cut `file` short, and to change one of its bytes in one of three ways.
#[cfg(any(feature = "npy", feature = "safetensors"))]
pub fn damaged(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..file.len()).flat_map(|at| {
        let changed = [0x01, 0x08, 0xff].map(|mask| {
            let mut copy = file.to_vec();
            copy[at] ^= mask;
            copy
        });
        changed.into_iter().chain([file[..at].to_vec()])
    })
}
