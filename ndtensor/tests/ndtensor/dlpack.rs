//! DLPack, with the dlpark crate on the other side, and with tensors described by hand.
#![allow(unsafe_code)]

use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use dlpark::allocation::dynamic::Initialized;
use dlpark::{DlpackFlags, ManagedTensorBase, TryFromDlpack, ffi};
use ndarray::{ArrayD, ArrayViewD};
use ndtensor::dlpack::*;
use ndtensor::{DType, Device, Result, Tensor};
use proptest::prelude::*;

use crate::support::*;

fn from_dlpark<Theirs: ManagedTensorBase, Ours: Abi>(array: ArrayD<i32>) -> Tensor {
    let described: Initialized<Theirs> = Box::new(array).try_into().unwrap();
    // SAFETY: dlpark describes the array that it owns, and both structs are the same C type.
    let managed = unsafe {
        Managed::<Ours>::from_raw(NonNull::new(described.finish().into_raw()).unwrap().cast())
    };
    Tensor::from_dlpack(managed).unwrap()
}

fn to_dlpark<Theirs: ManagedTensorBase>(ours: Managed<impl Abi>) -> dlpark::Managed<Theirs> {
    // SAFETY: the tensor is valid and owned, and both structs are the same C type.
    unsafe { dlpark::Managed::from_raw(ours.into_raw().as_ptr().cast()) }.unwrap()
}

fn read<Theirs: ManagedTensorBase>(theirs: &dlpark::Managed<Theirs>) -> ArrayViewD<'_, i32> {
    // SAFETY: nothing writes to the tensor.
    unsafe { ArrayViewD::try_from_dlpack(theirs, ()) }.unwrap()
}

#[test]
fn compact_tensors_cross_without_a_copy() {
    let array = counting_array(&[4, 5]);
    let address = array.as_ptr();
    let tensor = from_dlpark::<ffi::DLManagedTensor, DLManagedTensor>(array);
    let theirs: dlpark::versioned::Dlpack = to_dlpark(tensor.into_dlpack().unwrap());
    assert_eq!((read(&theirs).as_ptr(), theirs.flags()), (address, DlpackFlags::READ_ONLY));
}

#[test]
fn consumers_may_write_only_to_what_nobody_shares() {
    let tensor = counting(DType::I32, &[20]);
    let address = tensor.as_slice::<i32>().unwrap().as_ptr();
    let copy: dlpark::legacy::Dlpack = to_dlpark(tensor.clone().into_dlpack_legacy().unwrap());
    assert_ne!(read(&copy).as_ptr(), address);

    let shared = tensor.clone().into_dlpack().unwrap();
    assert!(!tensor.is_unique());
    drop(shared);
    let theirs: dlpark::versioned::Dlpack = to_dlpark(tensor.into_dlpack().unwrap());
    assert_eq!((read(&theirs).as_ptr(), theirs.flags()), (address, DlpackFlags::empty()));
}

#[test]
fn an_export_is_freed_by_its_consumer() {
    let bytes: Arc<[u8]> = Arc::new([0; 64]);
    let tensor = Tensor::from_shared(DType::U8, &[64], bytes.clone()).unwrap();
    let theirs: dlpark::versioned::Dlpack = to_dlpark(tensor.into_dlpack().unwrap());
    assert_eq!(Arc::strong_count(&bytes), 2);
    drop(theirs);
    assert_eq!(Arc::strong_count(&bytes), 1);
}

#[test]
fn dtypes_have_their_codes() {
    use DType::*;
    use ffi::DLDataTypeCode as Code;
    let codes = [
        (I16, Code::INT),
        (U64, Code::UINT),
        (F16, Code::FLOAT),
        (BF16, Code::BFLOAT),
        (C128, Code::COMPLEX),
        (Bool, Code::BOOL),
    ];
    for (dtype, code) in codes {
        let tensor = Tensor::empty(&[3], (dtype, Device::cpu(2))).unwrap();
        let theirs: dlpark::versioned::Dlpack = to_dlpark(tensor.into_dlpack().unwrap());
        let theirs = theirs.validate_export().unwrap();
        assert_eq!(
            (theirs.dtype().code, usize::from(theirs.dtype().bits)),
            (code, 8 * dtype.size())
        );
        assert_eq!(theirs.device().device_id, 2);
    }
}

/// Lends twenty `i32`s as a 4 by 4 tensor, and counts the calls to its deleter.
struct Producer {
    values: [i32; 20],
    shape: [i64; 2],
    deleted: AtomicUsize,
}

unsafe extern "C" fn count_deletion(this: *mut DLManagedTensorVersioned) {
    // SAFETY: `Producer::check` boxed the struct, and its counter outlives the tensor.
    let deleted = unsafe { &*Box::from_raw(this).manager_ctx.cast::<AtomicUsize>() };
    deleted.fetch_add(1, Ordering::Relaxed);
}

impl Producer {
    /// `inspect` sees the import and how often the deleter has run by then.
    fn check(
        edit: impl FnOnce(&mut DLManagedTensorVersioned),
        inspect: impl FnOnce(Result<Tensor>, usize),
    ) {
        let values = std::array::from_fn(|n| n as i32);
        let producer = Self { values, shape: [4, 4], deleted: AtomicUsize::new(0) };
        let mut described = DLManagedTensorVersioned {
            version: DLPackVersion { major: 1, minor: 99 },
            manager_ctx: (&raw const producer.deleted).cast_mut().cast(),
            deleter: Some(count_deletion),
            flags: DLManagedTensorVersioned::READ_ONLY,
            dl_tensor: DLTensor {
                data: producer.values.as_ptr().cast_mut().cast(),
                device: DLDevice { device_type: 1, device_id: 2 },
                ndim: 2,
                dtype: DLDataType { code: 0, bits: 32, lanes: 1 },
                shape: producer.shape.as_ptr().cast_mut(),
                strides: ptr::null_mut(),
                byte_offset: 0,
            },
        };
        edit(&mut described);
        // SAFETY: the producer outlives the import, and edits only make faults that are detected.
        let managed = unsafe { Managed::from_raw(Box::leak(Box::new(described)).into()) };
        let imported = Tensor::from_dlpack(managed);
        inspect(imported, producer.deleted.load(Ordering::Relaxed));
        assert_eq!(producer.deleted.load(Ordering::Relaxed), 1);
    }
}

#[test]
fn the_deleter_waits_for_the_last_clone() {
    Producer::check(
        |managed| managed.dl_tensor.byte_offset = 8,
        |tensor, deleted| {
            let last_row = tensor.unwrap().rows(3..4).unwrap();
            assert_eq!((deleted, last_row.device()), (0, Device::cpu(2)));
            assert_eq!(last_row.as_slice::<i32>().unwrap(), [14, 15, 16, 17]);
        },
    );
}

#[test]
fn copied_imports_are_deleted_at_once() {
    Producer::check(
        |managed| managed.dl_tensor.strides = [0i64, 2].as_ptr().cast_mut(),
        |tensor, deleted| {
            assert_eq!(deleted, 1);
            assert_eq!(tensor.unwrap().to_vec::<i32>().unwrap(), [0, 2, 4, 6].repeat(4));
        },
    );
    Producer::check(
        |managed| managed.dl_tensor.byte_offset = 1,
        |tensor, deleted| {
            let bytes: Vec<u8> = (0..20).flat_map(i32::to_ne_bytes).collect();
            assert_eq!((tensor.unwrap().as_bytes().unwrap(), deleted), (&bytes[1..65], 1));
        },
    );
}

#[test]
fn refused_imports_are_deleted_once() {
    type Edit = fn(&mut DLManagedTensorVersioned);
    let faults: [(Edit, &str); 10] = [
        (|m| m.version.major = 2, "version 2.99"),
        (|m| m.dl_tensor.device.device_type = 2, "cuda:2"),
        (|m| m.dl_tensor.device.device_type = 99, "device type 99"),
        (|m| m.dl_tensor.dtype.lanes = 4, "4 lanes"),
        (|m| m.dl_tensor.dtype.code = 7, "code 7"),
        (|m| m.dl_tensor.ndim = -1, "negative rank"),
        (|m| m.dl_tensor.shape = ptr::null_mut(), "shape is null"),
        (|m| m.dl_tensor.shape = [4i64, -1].as_ptr().cast_mut(), "[4, -1]"),
        (|m| m.dl_tensor.strides = [i64::MIN, 1].as_ptr().cast_mut(), "overflow"),
        (|m| m.dl_tensor.data = ptr::null_mut(), "data is null"),
    ];
    for (edit, words) in faults {
        Producer::check(edit, |tensor, _| assert_refused(tensor, words));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn imports_any_layout(array in strided_arrays()) {
        let versioned = from_dlpark::<ffi::DLManagedTensorVersioned, DLManagedTensorVersioned>;
        assert_holds(&versioned(array.clone()), &array);
        assert_holds(&from_dlpark::<ffi::DLManagedTensor, DLManagedTensor>(array.clone()), &array);
    }

    #[test]
    fn exports_any_shape(shape in shapes()) {
        let (tensor, array) = (counting(DType::I32, &shape), counting_array(&shape));
        let versioned: dlpark::versioned::Dlpack = to_dlpark(tensor.clone().into_dlpack()?);
        let legacy: dlpark::legacy::Dlpack = to_dlpark(tensor.into_dlpack_legacy()?);
        if array.is_empty() {
            let described = versioned.validate_export()?;
            prop_assert!(described.data_ptr().is_null() && described.ndim() == shape.len());
        } else {
            prop_assert_eq!(read(&versioned), array.view());
            prop_assert_eq!(read(&legacy), array.view());
        }
    }

    #[test]
    fn every_dtype_but_string_comes_back(tensor in tensors()) {
        let exported = tensor.clone().into_dlpack();
        if tensor.dtype() == DType::String {
            assert_refused(exported, "string");
        } else {
            prop_assert_eq!(Tensor::from_dlpack(exported?)?, tensor);
        }
    }
}
