//! What belongs to one run: its memory, its limits and its clock.

use std::any::Any;

use ndtensor::{DType, Element, Tensor};
use tensorill_kernels::Cpu;

use crate::fault::{Fault, OpResult};
use crate::headroom::Headroom;
use crate::profile::Recorder;
use crate::run_options::Watch;
use crate::runtime::Runtime;
use crate::value::Value;
use crate::weights::WeightStore;
use crate::workspace::Workspace;
use crate::{Error, ErrorKind, Limits, ensure};

pub struct Context<'a> {
    pub cpu: &'a Cpu,
    pub recorder: Option<&'a mut Recorder>,
    pub watch: Option<Watch<'a>>,
    pub weights: &'a WeightStore,
    /// What ops keep from one call to the next within this run, each under its own address.
    pub memos: Vec<(usize, Box<dyn Any>)>,
    pub(super) limits: Limits,
    headroom: Headroom,
    workspace: &'a mut Workspace,
    /// Bytes in the slots of the running plans. Views count again, so this errs on the high side.
    pub held_bytes: usize,
    /// Bytes that the running step has allocated and not given back.
    pub step_bytes: usize,
}

impl<'a> Context<'a> {
    pub fn new(runtime: &'a Runtime, workspace: &'a mut Workspace) -> Self {
        Self {
            cpu: &runtime.cpu,
            recorder: None,
            watch: None,
            weights: &runtime.weights,
            memos: Vec::new(),
            limits: runtime.limits,
            headroom: Headroom::default(),
            workspace,
            held_bytes: 0,
            step_bytes: 0,
        }
    }

    /// A tensor with stale contents, every element of which the caller must write.
    #[inline]
    pub fn alloc(&mut self, dtype: DType, shape: &[usize]) -> OpResult<Tensor> {
        let bytes = self.count(dtype, shape)?;
        let mut tensor = self.workspace.buffers.take(dtype, shape)?;
        self.headroom.spend(bytes, 0)?;
        // Poison, so that tests notice an op that would leak what an earlier run left here.
        if cfg!(debug_assertions) && dtype == DType::Bool {
            tensor.as_mut_slice()?.fill(true);
        } else if cfg!(debug_assertions) && dtype != DType::String {
            tensor.as_bytes_mut()?.fill(0xFF);
        }
        Ok(tensor)
    }

    /// Reads weights that are needed this once. Those of a file go into a passing copy, which no
    /// limit applies to, so that they stay out of the process's memory.
    pub fn with_weights<R>(
        &mut self,
        weights: &Tensor,
        read: impl FnOnce(&Tensor) -> OpResult<R>,
    ) -> OpResult<R> {
        if weights.is_in_memory() {
            return read(weights);
        }
        let mut copy = self.workspace.buffers.take(weights.dtype(), weights.shape())?;
        weights.copy_bytes_to(0, copy.as_bytes_mut()?)?;
        let result = read(&copy);
        // A larger buffer would stay idle beside the packed weights.
        if copy.byte_len() <= 4 << 20 {
            self.workspace.buffers.give(copy);
        }
        result
    }

    /// A tensor of zeros, falses or empty strings.
    pub fn zeros(&mut self, dtype: DType, shape: &[usize]) -> OpResult<Tensor> {
        let mut tensor = self.alloc(dtype, shape)?;
        crate::dispatch!(dtype, width, T => tensor.as_bits_mut::<T>()?.fill(T::default()));
        Ok(tensor)
    }

    /// A tensor of the values that an iterator gives, of which there must be enough.
    pub fn collect<T: Element>(
        &mut self,
        shape: &[usize],
        values: impl IntoIterator<Item = T>,
    ) -> OpResult<Tensor> {
        let mut tensor = self.alloc(T::DTYPE, shape)?;
        let places = tensor.as_mut_slice::<T>()?;
        let written = places.iter_mut().zip(values).map(|(place, value)| *place = value).count();
        ensure!(written == places.len(), "{written} values cannot fill the shape {shape:?}");
        Ok(tensor)
    }

    /// `tensor` as `dtype`; the same tensor if it has that dtype already.
    pub fn cast(&mut self, tensor: &Tensor, dtype: DType) -> OpResult<Tensor> {
        if tensor.dtype() == dtype {
            return Ok(tensor.clone());
        }
        let mut result = self.alloc(dtype, tensor.shape())?;
        tensor.cast_into(&mut result)?;
        Ok(result)
    }

    /// Checks that the limits and the system leave room for such a tensor, and counts it. Call it
    /// before sizing memory other than [`Self::alloc`]'s (a `Vec`, a string) by an operand's *values*.
    #[inline]
    pub fn reserve(&mut self, dtype: DType, shape: &[usize]) -> OpResult<()> {
        let bytes = self.count(dtype, shape)?;
        self.check_headroom(bytes)
    }

    /// Checks that the system has room for an allocation that cannot fail, and for a passing copy.
    #[inline]
    pub fn check_headroom(&mut self, bytes: usize) -> OpResult<()> {
        self.headroom.spend(bytes, self.step_bytes.max(bytes).saturating_add(bytes))
    }

    /// Checks that the limits leave room for such a tensor, counts it, and gives its size.
    #[inline]
    pub fn count(&mut self, dtype: DType, shape: &[usize]) -> OpResult<usize> {
        let bytes = shape.iter().fold(dtype.size(), |bytes, &size| bytes.saturating_mul(size));
        self.step_bytes = self.step_bytes.saturating_add(bytes);
        if bytes > self.limits.tensor_bytes {
            return Err(self.tensor_too_large(dtype, shape));
        }
        self.check_run_memory().map(|()| bytes)
    }

    /// Copies of a string share its text, so they cost nothing until an op works on each of them.
    #[inline]
    pub(crate) fn check_text(&self, value: &Value) -> OpResult<()> {
        let (bytes, limit) = (value.text_bytes(), self.limits.tensor_bytes);
        if bytes > limit {
            return Err(past_limit(format_args!(
                "{bytes} bytes of text are past the limit of {limit} bytes for one tensor"
            )));
        }
        Ok(())
    }

    #[inline]
    pub fn check_run_memory(&self) -> OpResult<()> {
        let limit = self.limits.run_bytes;
        if self.held_bytes.saturating_add(self.step_bytes) > limit {
            return Err(past_limit(format_args!(
                "the run needs more memory than its limit of {limit} bytes"
            )));
        }
        Ok(())
    }

    #[cold]
    fn tensor_too_large(&self, dtype: DType, shape: &[usize]) -> Fault {
        let limit = self.limits.tensor_bytes;
        past_limit(format_args!(
            "a {dtype} tensor of shape {shape:?} is past the limit of {limit} bytes for one tensor"
        ))
    }

    /// Hands back a temporary, so that its buffer is used again.
    #[inline]
    pub fn recycle(&mut self, tensor: Tensor) {
        self.step_bytes = self.step_bytes.saturating_sub(tensor.byte_len());
        self.workspace.buffers.give(tensor);
    }

    /// Fails once the run is cancelled or out of time. Steps that can take long for their operands'
    /// size call this now and then.
    #[inline]
    pub fn check_interrupt(&self) -> Result<(), Error> {
        self.watch.as_ref().map_or(Ok(()), Watch::check)
    }

    #[inline]
    pub fn discard(&mut self, value: Value) {
        if let Value::Tensor(tensor) = value {
            self.workspace.buffers.give(tensor);
        }
    }

    /// At least `count` dead slots.
    pub(crate) fn borrow_slots(&mut self, count: usize) -> Vec<Value> {
        let mut slots = self.workspace.idle_slots.pop().unwrap_or_default();
        if slots.len() < count {
            slots.resize(count, Value::Dead);
        }
        slots
    }

    /// Takes back slots that are all dead again.
    pub(crate) fn return_slots(&mut self, slots: Vec<Value>) {
        self.workspace.idle_slots.push(slots);
    }
}

#[cold]
fn past_limit(message: std::fmt::Arguments<'_>) -> Fault {
    Fault::of_kind(ErrorKind::Limit, message)
}
