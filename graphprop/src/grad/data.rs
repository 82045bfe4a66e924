//! Tensors whose memory is used again from one step of training to the next, and loops over them.

use std::ops::{AddAssign, Deref};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ndtensor::{DType, Element, Recycler, Tensor};
use tensorill_kernels::sparse::Real;
use tensorill_kernels::{Cpu, Unary, unary_in_place};

use crate::Result;
use crate::passing::with_float;

/// The allocator itself keeps smaller buffers at hand.
const RECYCLED_BYTES: usize = 16 << 10;
/// A long sum is taken in blocks of this many rows, whatever the number of threads.
const SUM_BLOCK: usize = 1024;

pub(super) trait Float: Real + Element + num_traits::Float + AddAssign {
    fn of(value: f64) -> Self;

    fn as_f64(self) -> f64;

    fn exp_all(cpu: &Cpu, values: &mut [Self]);
}

impl Float for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }

    fn as_f64(self) -> f64 {
        self.into()
    }

    fn exp_all(cpu: &Cpu, values: &mut [Self]) {
        unary_in_place(cpu, Unary::Exp, values);
    }
}

impl Float for f64 {
    fn of(value: f64) -> Self {
        value
    }

    fn as_f64(self) -> f64 {
        self
    }

    fn exp_all(_: &Cpu, values: &mut [Self]) {
        values.iter_mut().for_each(|value| *value = value.exp());
    }
}

pub(super) struct Machine {
    pub cpu: Cpu,
    pub dtype: DType,
    pub buffers: Mutex<Recycler>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A tensor of its machine's dtype, whose memory goes back there when the last clone is dropped.
#[derive(Clone)]
pub(super) struct Data {
    pub tensor: Tensor,
    pub machine: Arc<Machine>,
}

impl Drop for Data {
    fn drop(&mut self) {
        if self.byte_len() >= RECYCLED_BYTES && self.is_unique() {
            lock(&self.machine.buffers)
                .give(std::mem::replace(&mut self.tensor, Tensor::scalar(0)));
        }
    }
}

impl Deref for Data {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.tensor
    }
}

impl Data {
    pub fn cpu(&self) -> &Cpu {
        &self.machine.cpu
    }

    /// Another tensor on the same machine.
    pub fn with(&self, tensor: Tensor) -> Self {
        Self { tensor, machine: Arc::clone(&self.machine) }
    }

    /// A tensor with stale contents, all of which the caller must write.
    pub fn alloc(&self, shape: &[usize]) -> Result<Self> {
        let bytes = shape.iter().fold(self.dtype().size(), |bytes, &len| bytes.saturating_mul(len));
        Ok(self.with(match bytes >= RECYCLED_BYTES {
            true => lock(&self.machine.buffers).take(self.dtype(), shape)?,
            false => Tensor::zeros(self.dtype(), shape)?,
        }))
    }

    pub fn zeros(&self, shape: &[usize]) -> Result<Self> {
        let mut zeros = self.alloc(shape)?;
        self.cpu().for_each_rows(zeros.tensor.as_bytes_mut()?, 1, 1, |_, bytes| bytes.fill(0));
        Ok(zeros)
    }

    pub fn into_shape(mut self, shape: &[usize]) -> Result<Self> {
        self.tensor = self.tensor.reshape(shape)?;
        Ok(self)
    }

    /// Changes each value, in place if no other tensor shares them.
    pub fn map<T: Float>(self, change: impl Fn(T) -> T + Sync) -> Result<Self> {
        self.update(|_, old, new: &mut [T]| match old {
            Some(old) => new.iter_mut().zip(old).for_each(|(new, &old)| *new = change(old)),
            None => new.iter_mut().for_each(|value| *value = change(*value)),
        })
    }

    /// As [`Self::map`], with the value at the same place of `other`.
    pub fn zip<T: Float>(self, other: &Tensor, change: impl Fn(T, T) -> T + Sync) -> Result<Self> {
        let other = other.as_slice::<T>()?;
        self.update(|start, old, new: &mut [T]| {
            let pairs = new.iter_mut().zip(&other[start..]);
            match old {
                Some(old) => pairs.zip(old).for_each(|((new, &b), &a)| *new = change(a, b)),
                None => pairs.for_each(|(value, &b)| *value = change(*value, b)),
            }
        })
    }

    /// Calls `fill` on runs of the result, with their start, and the old values unless those are in place.
    pub fn update<T: Float>(
        mut self,
        fill: impl Fn(usize, Option<&[T]>, &mut [T]) + Sync,
    ) -> Result<Self> {
        const RUN: usize = 16 << 10;
        let shared = (!self.is_unique()).then(|| self.alloc(self.shape())).transpose()?;
        let old = shared.map(|fresh| std::mem::replace(&mut self, fresh));
        let (old, machine) =
            (old.as_ref().map(|old| old.as_slice()).transpose()?, self.machine.clone());
        machine.cpu.for_each_chunk(self.tensor.as_mut_slice()?, RUN, |run, new| {
            fill(run * RUN, old.map(|old| &old[run * RUN..][..new.len()]), new);
        });
        Ok(self)
    }

    pub fn scaled(self, factor: f64) -> Result<Self> {
        with_float!(self.dtype(), T => self.map(|value: T| value * T::of(factor)))
    }

    /// Sums over the axes that broadcasting from `shape` would have made.
    pub fn sum_to(mut self, shape: &[usize]) -> Result<Self> {
        let added = self.rank().saturating_sub(shape.len());
        for axis in 0..self.rank() {
            let wanted = axis.checked_sub(added).map_or(1, |axis| shape[axis]);
            if wanted == 1 && self.shape()[axis] != 1 {
                self = with_float!(self.dtype(), T => self.sum_axis::<T>(axis))?;
            }
        }
        self.into_shape(shape)
    }

    fn sum_axis<T: Float>(&self, axis: usize) -> Result<Self> {
        let (len, inner) = (self.shape()[axis], self.shape()[axis + 1..].iter().product::<usize>());
        let mut shape = self.shape().to_vec();
        shape[axis] = len.div_ceil(SUM_BLOCK).max(1);
        let (values, blocks, mut sums) = (self.as_slice::<T>()?, shape[axis], self.zeros(&shape)?);
        let cost = inner * len.min(SUM_BLOCK);
        self.cpu().for_each_rows(sums.tensor.as_mut_slice::<T>()?, inner, cost, |numbers, sums| {
            for (number, sum) in numbers.zip(sums.chunks_exact_mut(inner)) {
                let (outer, first) = (number / blocks, number % blocks * SUM_BLOCK);
                let terms =
                    &values[(outer * len + first) * inner..][..SUM_BLOCK.min(len - first) * inner];
                terms.chunks_exact(inner).for_each(|term| add_to(sum, term));
            }
        });
        if blocks == 1 { Ok(sums) } else { sums.sum_axis::<T>(axis) }
    }
}

pub(super) fn add_to<T: Float>(totals: &mut [T], values: &[T]) {
    totals.iter_mut().zip(values).for_each(|(total, &value)| *total += value);
}
