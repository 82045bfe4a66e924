//! The entries that make tensors, and that reach their shapes and numbers.

use std::ffi::c_int;

use crate::allocator::Allocator;
use crate::border::{Array, Out};
use crate::memory_info::MemoryInfo;
use crate::status::{Result, Status};
use crate::tensor::CTensor;
use crate::types::{TensorType, code_of, dtype_of};
use crate::value::Value;

pub fn allocate(
    from: Allocator,
    sizes: Array<i64>,
    rank: usize,
    dtype: c_int,
) -> Result<Box<Value>> {
    Ok(Box::new(CTensor::allocate(from, dtype_of(dtype)?, sizes.slice(rank)?)?.into()))
}

pub fn borrow(
    place: &MemoryInfo,
    data: Array<u8>,
    len: usize,
    sizes: Array<i64>,
    rank: usize,
    dtype: c_int,
) -> Result<Box<Value>> {
    let tensor = CTensor::borrow((data, len), dtype_of(dtype)?, sizes.slice(rank)?, *place, None);
    Ok(Box::new(tensor?.into()))
}

pub fn take_over(
    deleter: Allocator,
    data: Array<u8>,
    len: usize,
    sizes: Array<i64>,
    rank: usize,
    dtype: c_int,
) -> Result<Box<Value>> {
    let (dtype, sizes, place) = (dtype_of(dtype)?, sizes.slice(rank)?, *deleter.info()?);
    Ok(Box::new(CTensor::borrow((data, len), dtype, sizes, place, Some(deleter))?.into()))
}

pub fn start(value: &Value) -> Result<*mut u8> {
    Ok(value.tensor()?.numbers()?.start)
}

pub fn byte_len(value: &Value) -> Result<usize> {
    Ok(value.tensor()?.numbers()?.len)
}

pub fn at(value: &Value, index: Array<i64>, rank: usize) -> Result<*mut u8> {
    let (tensor, index) = (value.tensor()?, index.slice(rank)?);
    let (sizes, axes) = (&tensor.sizes, || index.iter().zip(&tensor.sizes));
    if rank != sizes.len() || axes().any(|(at, &size)| !(0..size).contains(at)) {
        return Err(Status::invalid(format!("{index:?} is no index into the shape {sizes:?}")));
    }
    let offset = axes().fold(0, |offset, (at, size)| offset * size + at) as usize;
    Ok(start(value)?.wrapping_add(offset * tensor.dtype.size()))
}

pub fn place(value: &Value) -> Result<&MemoryInfo> {
    Ok(&value.tensor()?.place)
}

pub fn tensor_type(value: &Value) -> Result<Box<TensorType>> {
    Ok(Box::new(value.tensor()?.tensor_type()))
}

/// Gives the rank, and sizes that live as long as the value.
pub fn type_in_place(value: &Value, dtype: Out<c_int>, sizes: Out<*const i64>) -> Result<usize> {
    let tensor = value.tensor()?;
    dtype.write(code_of(Some(tensor.dtype)));
    sizes.write(if tensor.sizes.is_empty() { std::ptr::null() } else { tensor.sizes.as_ptr() });
    Ok(tensor.sizes.len())
}
