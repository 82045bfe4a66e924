//! An op's operands.

use std::fmt::Display;
use std::mem;
use std::sync::Arc;

use ndtensor::{DType, Element, Tensor};

use crate::context::Context;
use crate::fault::{Fault, OpResult};
use crate::value::{Dims, Ints, Object, Value};
use crate::{ErrorKind, ensure};

/// A function, a branch or a loop's body, ready to run.
pub trait Body: Send + Sync {
    /// Appends its results to `results`.
    fn call(
        &self,
        cx: &mut Context,
        arguments: &mut dyn ExactSizeIterator<Item = Value>,
        results: &mut Vec<Value>,
    ) -> OpResult<()>;

    fn is_pure(&self) -> bool;
}

/// Where a step finds one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// An optional operand that was left out.
    Absent,
    Constant(u32),
    Slot(u32),
    /// A slot that nothing reads after this step, so its value may be taken.
    LastUse(u32),
}

pub struct Args<'a> {
    operands: &'a [Operand],
    constants: &'a [Value],
    slots: &'a mut [Value],
    /// The node's bodies, in the order in which its rule gave them.
    pub bodies: &'a [Arc<dyn Body>],
}

impl<'a> Args<'a> {
    #[inline]
    pub fn new(operands: &'a [Operand], constants: &'a [Value], slots: &'a mut [Value]) -> Self {
        Self { operands, constants, slots, bodies: &[] }
    }

    pub fn body(&self, index: usize) -> OpResult<&'a dyn Body> {
        self.bodies.get(index).map(|body| &**body).ok_or_else(|| Fault::new("it lacks a body"))
    }

    #[inline]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.operands.len()
    }

    #[inline]
    pub fn value(&self, index: usize) -> &Value {
        match self.operands.get(index) {
            None | Some(Operand::Absent) => &Value::Dead,
            Some(&Operand::Constant(at)) => &self.constants[at as usize],
            Some(&(Operand::Slot(at) | Operand::LastUse(at))) => &self.slots[at as usize],
        }
    }

    /// Moves the value out if this is its last use, so that it can be changed in place, and
    /// shares it otherwise. Check the operands first: a fault cannot describe one that is gone.
    #[inline]
    pub fn take_value(&mut self, index: usize) -> Value {
        match self.operands.get(index) {
            Some(&Operand::LastUse(at)) => mem::take(&mut self.slots[at as usize]),
            _ => self.value(index).clone(),
        }
    }

    /// [`Self::take_value`] for a tensor.
    #[inline]
    pub fn take(&mut self, index: usize) -> OpResult<Tensor> {
        self.take_value(index).into_tensor()
    }

    /// Whether [`Self::take`] would give a tensor that can be written without a copy.
    #[inline]
    pub fn is_spare(&self, index: usize) -> bool {
        matches!(self.operands.get(index), Some(Operand::LastUse(_)))
            && matches!(self.value(index), Value::Tensor(tensor) if tensor.is_unique())
    }

    #[inline]
    pub fn tensor(&self, index: usize) -> OpResult<&Tensor> {
        self.value(index).tensor()
    }

    /// The shape of a tensor or of a cache.
    #[inline]
    pub fn shape(&self, index: usize) -> OpResult<&[usize]> {
        self.value(index).shape()
    }

    /// An operand and its elements, if it is a tensor of f32 that is not empty.
    #[inline]
    pub fn floats(&self, index: usize) -> Option<(&Tensor, &[f32])> {
        let Value::Tensor(tensor) = self.value(index) else { return None };
        let is_usable = tensor.dtype() == DType::F32 && !tensor.is_empty();
        Some((tensor, is_usable.then(|| tensor.as_slice().ok())??))
    }

    /// The first `N` operands: `let [x, y] = args.tensors()?`.
    #[inline]
    pub fn tensors<const N: usize>(&self) -> OpResult<[&Tensor; N]> {
        let mut tensors = [self.tensor(0)?; N];
        for (index, tensor) in tensors.iter_mut().enumerate().skip(1) {
            *tensor = self.tensor(index)?;
        }
        Ok(tensors)
    }

    /// The operands from `first` on.
    pub fn rest(&self, first: usize) -> OpResult<smallvec::SmallVec<[&Tensor; 8]>> {
        (first..self.len()).map(|index| self.tensor(index)).collect()
    }

    #[inline]
    pub fn has(&self, index: usize) -> bool {
        !self.value(index).is_dead()
    }

    /// Whether the operand is the same tensor in every run of this step.
    pub fn is_constant(&self, index: usize) -> bool {
        matches!(self.operands.get(index), Some(Operand::Constant(_)))
    }

    pub fn optional(&self, index: usize) -> OpResult<Option<&Tensor>> {
        self.has(index).then(|| self.tensor(index)).transpose()
    }

    pub fn object<T: Object>(&self, index: usize) -> OpResult<&T> {
        self.value(index).object()
    }

    /// The elements of an operand of any integer dtype and any shape.
    pub fn ints(&self, index: usize) -> OpResult<Ints> {
        ints(self.tensor(index)?)
    }

    /// The one element of an operand of any integer dtype.
    pub fn int(&self, index: usize) -> OpResult<i64> {
        match self.ints(index)?[..] {
            [value] => Ok(value),
            ref values => Err(not_one(index, values.len())),
        }
    }

    /// An integer operand read as sizes, none of which may be negative.
    pub fn dims(&self, index: usize) -> OpResult<Dims> {
        let sizes = self.ints(index)?;
        ensure!(sizes.iter().all(|&size| size >= 0), "the sizes {sizes:?} include a negative one");
        sizes.iter().map(|&size| to_size(size)).collect()
    }

    /// The one element of a numeric operand, cast to `T`.
    pub fn scalar<T: Element>(&self, index: usize) -> OpResult<T> {
        let tensor = self.tensor(index)?;
        match tensor.len() {
            1 => Ok(tensor.cast(T::DTYPE)?.to_scalar()?),
            len => Err(not_one(index, len)),
        }
    }
}

/// The elements of a tensor of any integer dtype.
pub fn ints(tensor: &Tensor) -> OpResult<Ints> {
    match tensor.dtype() {
        DType::I64 => Ok(Ints::from_slice(tensor.as_slice()?)),
        DType::I32 => Ok(tensor.as_slice::<i32>()?.iter().map(|&x| i64::from(x)).collect()),
        dtype if dtype.is_integer() => Ok(Ints::from_slice(tensor.cast(DType::I64)?.as_slice()?)),
        dtype => Err(Fault::new(format_args!("expected integers, but got {dtype}"))),
    }
}

/// A size that a model gives. `as usize` would wrap it around where addresses have 32 bits.
#[inline]
pub fn to_size<T: Copy + Display + TryInto<usize>>(size: T) -> OpResult<usize> {
    size.try_into().map_err(|_| out_of_range(&size))
}

#[cold]
fn out_of_range(size: &dyn Display) -> Fault {
    let message = format_args!("the size {size} does not fit in {} bits", usize::BITS);
    Fault::of_kind(ErrorKind::Limit, message)
}

#[cold]
fn not_one(index: usize, len: usize) -> Fault {
    Fault::new(format_args!("operand {index} must hold one value, but holds {len}"))
}
