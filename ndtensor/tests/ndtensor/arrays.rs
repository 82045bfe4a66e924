//! Conversions to and from ndarray.

use ndtensor::{DType, Tensor};
use proptest::prelude::*;

use crate::support::*;

#[test]
fn row_major_arrays_are_never_copied() {
    let array = counting_array(&[4, 5]);
    let address = array.as_ptr();
    let mut tensor = Tensor::try_from(array).unwrap();
    tensor.view_mut::<i32>().unwrap()[[1, 2]] = -1;
    assert_eq!(tensor.view::<i32>().unwrap().as_ptr(), address);
    assert_eq!(tensor.as_slice::<i32>().unwrap()[7], -1);
    assert_eq!(tensor.into_array::<i32>().unwrap().as_ptr(), address);
}

#[test]
fn views_check_the_type() {
    assert_refused(counting(DType::I32, &[2]).view::<f32>(), "found int32");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_layout_converts_both_ways(array in strided_arrays()) {
        assert_holds(&Tensor::try_from(array.view())?, &array);
        let tensor = Tensor::try_from(array.clone())?;
        assert_holds(&tensor, &array);
        prop_assert_eq!(tensor.view::<i32>()?, array.view());
        prop_assert_eq!(tensor.into_array::<i32>()?, array);
    }
}
