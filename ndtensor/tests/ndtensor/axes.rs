//! Slicing, selecting, stacking and permuting, with ndarray as the twin.

use ndarray::{ArrayD, Axis, Slice};
use ndtensor::{DType, Tensor};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::*;

/// Compares with what `counting` holds at the offsets that ndarray moved there.
#[track_caller]
fn assert_moved(found: Tensor, source: &Tensor, offsets: ArrayD<i32>) {
    assert_eq!(found.shape(), offsets.shape());
    ndtensor::dispatch!(source.dtype(), T => {
        let all = source.as_slice::<T>().unwrap();
        let expected = offsets.iter().map(|&offset| &all[offset as usize]);
        assert!(found.as_slice::<T>().unwrap().iter().eq(expected));
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn parts_of_an_axis_are_ndarrays(
        tensor in tensors(),
        axis: Index,
        picks in prop::collection::vec(any::<Index>(), 2..6),
    ) {
        prop_assume!(tensor.rank() > 0);
        let (twin, axis) = (counting_array(tensor.shape()), axis.index(tensor.rank()));
        let len = tensor.len_of(axis)?;
        let [a, b] = [0, 1].map(|at| picks[at].index(len + 1));
        let range = a.min(b)..a.max(b);
        let expected = twin.slice_axis(Axis(axis), Slice::from(range.clone())).to_owned();
        assert_moved(tensor.slice_axis(axis, range)?, &tensor, expected);

        let indices: Vec<_> = picks.iter().filter(|_| len > 0).map(|pick| pick.index(len)).collect();
        assert_moved(tensor.select(axis, &indices)?, &tensor, twin.select(Axis(axis), &indices));
        for &index in &indices {
            let expected = twin.index_axis(Axis(axis), index).to_owned();
            assert_moved(tensor.index_axis(axis, index)?, &tensor, expected);
        }
    }

    #[test]
    fn permutations_are_ndarrays((tensor, axes) in tensors().prop_flat_map(|tensor| {
        let axes = Just(Vec::from_iter(0..tensor.rank())).prop_shuffle();
        (Just(tensor), axes)
    })) {
        let twin = counting_array(tensor.shape());
        assert_moved(tensor.transpose()?, &tensor, twin.clone().reversed_axes());
        assert_moved(tensor.permuted_axes(&axes)?, &tensor, twin.permuted_axes(axes));
    }

    #[test]
    fn stacks_and_elements_are_ndarrays(shape in shapes(), axis: Index) {
        let (axis, first) = (axis.index(shape.len() + 1), counting_array(&shape));
        let (tensor, second) = (counting(DType::I32, &shape), -&first);
        let negated = Tensor::from_vec(&shape, second.iter().copied().collect())?;
        let expected = ndarray::stack(Axis(axis), &[first.view(), second.view()])?;
        assert_holds(&Tensor::stack(&[&tensor, &negated], axis)?, &expected);
        for (index, value) in first.indexed_iter() {
            prop_assert_eq!(tensor.get::<i32>(ndarray::Dimension::slice(&index))?, value);
        }
    }
}

#[test]
fn a_transpose_of_several_tiles_is_ndarrays() {
    let expected = counting_array(&[37, 50]).reversed_axes();
    assert_holds(&counting(DType::I32, &[37, 50]).transpose().unwrap(), &expected);
}

#[test]
fn a_slice_that_lies_in_one_piece_shares_the_data() {
    let logits = counting(DType::F32, &[1, 9, 100]);
    let last = logits.index_axis(1, 8).unwrap();
    assert_eq!(last.as_slice::<f32>().unwrap().as_ptr(), logits.get(&[0, 8, 0]).unwrap());
}

#[test]
fn what_the_shape_lacks_is_named() {
    let table = counting(DType::I32, &[2, 3]);
    assert_refused(table.slice_axis(1, 2..=3), "2..4 is out of range for axis 1 of shape [2, 3]");
    assert_refused(table.slice_axis(2, ..), "axis 2 is out of range");
    assert_refused(table.rows(..=usize::MAX), "out of range");
    assert_refused(table.select(0, &[0, 2]), "index 2 is out of range for axis 0");
    assert_refused(table.select(2, &[]), "axis 2");
    assert_refused(table.index_axis(1, usize::MAX), "out of range");
    assert_refused(table.get::<i32>(&[1]), "an index for each axis");
    assert_refused(table.get::<f32>(&[1, 1]), "float32");
    assert_refused(table.permuted_axes(&[1, 1]), "named once");
    assert_refused(table.insert_axis(3), "axis 3");
    assert_refused(Tensor::stack(&[&table, &table.transpose().unwrap()], 0), "found [3, 2]");
    for shape in [&[-1, -1][..], &[-2, 3], &[-1, 4], &[0, -1], &[isize::MAX, isize::MAX, -1]] {
        assert_refused(table.reshape_inferring(shape), "cannot become");
    }
}

#[test]
fn rows_of_a_vec_are_taken_over_without_a_copy() {
    let rows = vec![[1.0f32, 2.0, 3.0]; 100];
    let start = rows.as_ptr().cast::<f32>();
    let tensor = Tensor::from(rows);
    assert_eq!((tensor.shape(), tensor.as_slice().unwrap().as_ptr()), (&[100, 3][..], start));
    assert_eq!(Tensor::from(Vec::<[[u8; 2]; 3]>::new()).shape(), [0, 3, 2]);
}
