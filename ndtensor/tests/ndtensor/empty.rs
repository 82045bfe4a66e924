//! `Tensor::empty`, devices, and copying slices in and out.

use ndtensor::{DType, Device, DeviceKind, Element, Error, Tensor};
use proptest::prelude::*;

use crate::support::{assert_refused, seeded};

#[test]
fn needs_at_least_one_axis() {
    assert!(Tensor::empty(&[4], ()).is_ok());
    assert!(Tensor::empty(&[4, 5, 6], ()).is_ok());
    assert!(matches!(Tensor::empty(&[], ()), Err(Error::NoAxes)));
}

#[test]
fn takes_dtype_and_device_in_either_order() {
    let describe =
        |tensor: ndtensor::Result<Tensor>| tensor.map(|t| (t.dtype(), t.device())).unwrap();
    for (dtype, device) in [("float32", Device::cpu(0)), ("int8", Device::cpu(3))] {
        let dtype: DType = dtype.parse().unwrap();
        assert_eq!(describe(Tensor::empty(&[4, 2], (dtype, device))), (dtype, device));
        assert_eq!(describe(Tensor::empty(&[4, 2], dtype)), (dtype, Device::cpu(0)));
        assert_eq!(describe(Tensor::empty(&[4, 2], device)), (DType::F32, device));
        assert_eq!(describe(Tensor::empty(&[4, 2], (device, dtype))), (dtype, device));
    }
}

#[test]
fn keeps_its_rank_and_shape() {
    let tensor = Tensor::empty(&[4, 5, 6], ()).unwrap();
    assert_eq!(tensor.rank(), 3);
    assert_eq!(tensor.shape(), [4, 5, 6]);
}

#[test]
fn keeps_the_id_of_its_cpu() {
    for id in [0, 2] {
        let tensor = Tensor::empty(&[4], Device::cpu(id)).unwrap();
        assert_eq!((tensor.device().kind(), tensor.device().id()), (DeviceKind::Cpu, id));
        let derived = tensor.rows(1..3).unwrap().cast(DType::I8).unwrap().reshape(&[1, 2]).unwrap();
        assert_eq!(derived.device(), Device::cpu(id));
    }
}

#[test]
fn refuses_other_devices() {
    assert_refused(Tensor::empty(&[4], Device::new(DeviceKind::Cuda, 1)), "cuda:1");
}

#[test]
fn keeps_the_name_of_its_dtype() {
    let names = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 \
                 bool float16 bfloat16 complex64 complex128 string";
    for name in names.split(' ') {
        let tensor = Tensor::empty(&[4], name.parse::<DType>().unwrap()).unwrap();
        assert_eq!(tensor.dtype().to_string(), name);
    }
    assert_refused("float32x4".parse::<DType>(), "float32x4");
}

#[test]
fn copying_checks_type_and_length() {
    let mut tensor = Tensor::empty(&[2], ()).unwrap();
    assert!(matches!(tensor.copy_from_slice(&[1, 2]), Err(Error::DTypeMismatch { .. })));
    assert!(matches!(tensor.copy_from_slice(&[1f32]), Err(Error::LengthMismatch { .. })));
    Tensor::empty(&[0], ()).unwrap().copy_from_slice::<f32>(&[]).unwrap();
}

fn check_copy<T: Element>(dtype: &str, data: &[T; 32]) {
    let mut tensor = Tensor::empty(&[4, 8], dtype.parse::<DType>().unwrap()).unwrap();
    tensor.copy_from_slice(data).unwrap();
    assert_eq!(tensor.to_vec::<T>().unwrap(), data);
}

macro_rules! copy_tests {
    ($($dtype:ident: $element:ty),*) => {
        mod copies_in_and_out {
            use super::*;
            proptest! {
                #![proptest_config(ProptestConfig { cases: 8, ..seeded() })]
                $(#[test]
                fn $dtype(data in any::<[$element; 32]>()) {
                    check_copy(stringify!($dtype), &data);
                })*
            }
        }
    };
}

copy_tests! {
    int8: i8, int16: i16, int32: i32, int64: i64, uint8: u8, uint16: u16, uint32: u32, uint64: u64,
    float32: f32, float64: f64
}
