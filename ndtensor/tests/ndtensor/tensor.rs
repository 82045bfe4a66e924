//! Storage, sharing, rearranging and comparing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Axis, Slice};
use ndtensor::{ByteString, Complex32, DType, Error, Tensor};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn impossible_sizes_are_errors() {
    for &dtype in DType::ALL {
        assert_refused(Tensor::zeros(dtype, &[1 << 32, 1 << 32]), "too large");
        assert_refused(Tensor::zeros(dtype, &[0, 1 << 63]), "too large");
        assert_refused(Tensor::zeros(dtype, &[1 << 57]), "out of memory");
    }
    assert_refused(Tensor::from_vec::<u8>(&[1 << 32, 1 << 32], vec![]), "too large");
    assert_refused(Tensor::from_vec(&[2, 2], vec![1, 2, 3]), "has 4 elements, but 3");
    assert_refused(Tensor::from_bytes(DType::F32, &[2], &[0; 7]), "takes 8 bytes, but 7");
    assert_refused(Tensor::from_bytes(DType::String, &[1], &[1; 24]), "string");
}

#[test]
fn own_buffers_are_aligned_to_cache_lines() {
    for len in (33..200).chain([5 << 20]) {
        let tensor = Tensor::zeros(DType::U8, &[len]).unwrap();
        assert_eq!(tensor.as_bytes().unwrap().as_ptr().addr() % 64, 0);
    }
}

#[test]
fn writes_never_show_in_other_tensors() {
    for len in [2, 50] {
        let original = counting(DType::String, &[len]);
        let mut part = original.rows(1..len).unwrap();
        part.as_mut_slice().unwrap()[0] = ByteString::from("a string too long to be held inline");
        assert_eq!(original, counting(DType::String, &[len]));

        let original = counting(DType::I64, &[len]);
        let mut copy = original.clone();
        copy.as_mut_slice::<i64>().unwrap()[1] = -1;
        assert!(original.is_unique() && copy.is_unique() && !copy.shares_data(&original));
        assert_eq!(copy.as_slice::<i64>().unwrap()[..2], [0, -1]);
        assert_eq!(original, counting(DType::I64, &[len]));
    }
}

#[test]
fn a_vec_goes_in_and_out_without_a_copy() {
    let values: Vec<i32> = (0..40).collect();
    let address = values.as_ptr();
    let part = Tensor::from_vec(&[4, 10], values).unwrap().rows(1..3).unwrap();
    let values = part.into_vec::<i32>().unwrap();
    assert_eq!((values.as_ptr(), values), (address, (10..30).collect()));
    assert_refused(Tensor::vector(vec![0i32; 40]).into_vec::<f32>(), "found int32");
}

struct Window(Arc<[u8]>, usize);

impl AsRef<[u8]> for Window {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1..][..64]
    }
}

#[test]
fn shared_bytes_are_used_in_place_only_if_aligned_and_never_written() {
    let bytes: Arc<[u8]> = (0..80).collect();
    for offset in 0..8 {
        let window = &bytes[offset..][..64];
        let mut tensor =
            Tensor::from_shared(DType::U32, &[16], Window(bytes.clone(), offset)).unwrap();
        assert_eq!(tensor.as_bytes().unwrap(), window);
        let in_place = tensor.as_bytes().unwrap().as_ptr() == window.as_ptr();
        assert_eq!(in_place, window.as_ptr().addr().is_multiple_of(4));

        tensor.as_mut_slice::<u32>().unwrap().fill(0);
        assert!(bytes.iter().copied().eq(0..80));
        assert_eq!(Arc::strong_count(&bytes), 1);
    }
}

#[test]
fn an_owner_that_changes_its_answer_is_asked_once() {
    struct Fickle([u8; 64], AtomicUsize);
    impl AsRef<[u8]> for Fickle {
        fn as_ref(&self) -> &[u8] {
            if self.1.fetch_add(1, Ordering::Relaxed) == 0 { &self.0 } else { &[] }
        }
    }
    let tensor = Tensor::from_shared(DType::U8, &[64], Fickle([7; 64], AtomicUsize::new(0)));
    assert_eq!(tensor.unwrap(), Tensor::full(&[64], 7u8).unwrap());
}

#[test]
fn bools_hold_only_zero_and_one() {
    let mut flags = Tensor::from_shared(DType::Bool, &[40], [0, 2].repeat(20)).unwrap();
    assert_eq!(flags.as_bytes().unwrap(), [0, 1].repeat(20));
    assert!(flags.as_bits_mut::<u8>().is_err());
    assert!(flags.as_bytes_mut().is_err());
    assert!(Tensor::scalar(2u8).as_bits::<bool>().is_err());
}

#[test]
fn bits_are_integers_of_the_same_width() {
    let mut tensor = Tensor::vector(vec![1f32, -2.0]);
    tensor.as_bits_mut::<i32>().unwrap()[1] &= i32::MAX;
    assert_eq!(tensor.as_slice::<f32>().unwrap(), [1.0, 2.0]);
    assert!(tensor.as_bits::<u64>().is_err());
    assert!(Tensor::scalar(1i32).as_bits::<f32>().is_err());
    assert!(Tensor::scalar(Complex32::ONE).as_bits::<u64>().is_err());
}

#[test]
fn any_tensor_of_one_element_is_a_scalar() {
    assert_eq!(Tensor::full(&[1, 1], 3u8).unwrap().to_scalar::<u8>().unwrap(), 3);
    assert!(matches!(Tensor::vector(vec![1, 2]).to_scalar::<i32>(), Err(Error::NotScalar { .. })));
}

#[test]
fn concat_names_what_does_not_fit() {
    let (wide, tall) = (counting(DType::I32, &[2, 3]), counting(DType::I32, &[3, 2]));
    assert_refused(Tensor::concat(&[] as &[Tensor], 0), "no tensors");
    assert_refused(Tensor::concat(&[wide.clone(), tall.clone()], 2), "axis 2");
    assert_refused(Tensor::concat(&[wide.clone(), tall], 0), "shape [3, 3], found [3, 2]");
    assert_refused(Tensor::concat(&[wide.clone(), Tensor::vector(vec![1, 2])], 1), "found [2]");
    assert_refused(Tensor::concat(&[wide, counting(DType::U32, &[2, 3])], 0), "uint32");
}

#[test]
fn closeness_is_relative_to_the_expected_value() {
    let close = |found: f64, expected: f64| {
        Tensor::scalar(found).is_close(&Tensor::scalar(expected), 0.5, 0.25)
    };
    assert!(close(1.0, 2.0) && !close(2.0, 1.0));
    assert!(close(0.25, 0.0) && !close(0.26, 0.0));
    assert!(close(f64::NAN, f64::NAN) && !close(f64::NAN, 1.0) && !close(1.0, f64::NAN));
    assert!(close(f64::INFINITY, f64::INFINITY) && !close(1.0, f64::INFINITY));
    assert!(!Tensor::scalar(100).is_close(&Tensor::scalar(101), 0.5, 2.0));
    assert!(!Tensor::scalar(1.0).is_close(&Tensor::vector(vec![1.0]), 0.5, 2.0));
    assert!(!Tensor::scalar(1f32).is_close(&Tensor::scalar(1f64), 0.5, 2.0));
    assert_ne!(Tensor::scalar(f32::NAN), Tensor::scalar(f32::NAN));
    assert_eq!(Tensor::scalar(0.0), Tensor::scalar(-0.0));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rows_agree_with_ndarray(shape in shapes(), start in 0..5usize, end in 0..6usize) {
        let rows = counting(DType::I32, &shape).rows(start..end);
        if shape.first().is_some_and(|&count| start <= end && end <= count) {
            let array = counting_array(&shape);
            assert_holds(&rows?, &array.slice_axis(Axis(0), Slice::from(start..end)).to_owned());
        } else {
            assert_refused(rows, "out of range");
        }
    }

    #[test]
    fn concat_agrees_with_ndarray(
        mut shape in shapes(),
        place: prop::sample::Index,
        lens in prop::collection::vec(0..4usize, 1..4),
    ) {
        shape.push(2);
        let axis = place.index(shape.len());
        let (mut tensors, mut arrays) = (Vec::new(), Vec::new());
        for len in lens {
            shape[axis] = len;
            tensors.push(counting(DType::I32, &shape));
            arrays.push(counting_array(&shape));
        }
        let views: Vec<_> = arrays.iter().map(|array| array.view()).collect();
        assert_holds(&Tensor::concat(&tensors, axis)?, &ndarray::concatenate(Axis(axis), &views)?);
    }

    #[test]
    fn any_dtype_can_be_split_and_joined(tensor in tensors(), place: prop::sample::Index) {
        let flat = tensor.reshape(&[tensor.len()])?;
        let cut = place.index(tensor.len() + 1);
        let joined = Tensor::concat(&[flat.rows(0..cut)?, flat.rows(cut..tensor.len())?], 0)?;
        prop_assert_eq!(joined.into_shape(tensor.shape())?, tensor);
    }

    #[test]
    fn byte_strings_behave_as_their_bytes(left: Vec<u8>, right: Vec<u8>) {
        let strings = [&left, &right].map(|bytes| ByteString::from(bytes.as_slice()));
        prop_assert_eq!(&*strings[0], left.as_slice());
        prop_assert_eq!(strings[0].cmp(&strings[1]), left.cmp(&right));
        prop_assert!(std::collections::HashSet::from(strings).contains(right.as_slice()));
    }
}
