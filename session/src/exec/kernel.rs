//! The contract of everything that computes.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use ndtensor::Tensor;
use smallvec::SmallVec;

use super::{Args, Context, Object, OpResult, Value};

/// One op of the lowered set. It knows no file format: its fields say all that it does.
///
/// A kernel trusts nothing about its operands. It checks dtypes, ranks, sizes and indices, and
/// answers with a fault, never a panic.
pub(crate) trait Op: Any + Debug + Send + Sync {
    fn run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Outputs>;

    /// Whether it reads or writes state, or draws random numbers. Such a kernel is never folded,
    /// shared or fused, and keeps its place among its like.
    fn is_stateful(&self) -> bool {
        false
    }

    /// Whether fusion wants to see it even where its operands are constant, and folds it if need be.
    fn waits_for_fusion(&self) -> bool {
        false
    }

    /// Floating-point operations of one call, for profiles; 0 where they are beside the point.
    fn flops(&self, _operands: &[&[usize]], _result: &[usize]) -> u64 {
        0
    }

    /// What profiles call it.
    fn name(&self) -> &'static str {
        let path = std::any::type_name::<Self>();
        let path = path.split('<').next().unwrap_or(path);
        path.rsplit("::").next().unwrap_or(path)
    }
}

/// A kernel's results: `tensor.into()`, `[a, b].into()`, `Arc::new(list).into()`, or collected.
#[derive(Debug, Default)]
pub(crate) struct Outputs(pub(crate) SmallVec<[Value; 1]>);

impl Outputs {
    pub(crate) fn none() -> Self {
        Self::default()
    }

    pub(crate) fn push(&mut self, value: impl Into<Value>) {
        self.0.push(value.into());
    }

    pub(crate) fn into_first(self) -> OpResult<Tensor> {
        self.0.into_iter().next().unwrap_or_default().into_tensor()
    }
}

impl From<Value> for Outputs {
    #[inline]
    fn from(value: Value) -> Self {
        Self(SmallVec::from_buf([value]))
    }
}

impl From<Tensor> for Outputs {
    #[inline]
    fn from(tensor: Tensor) -> Self {
        Value::Tensor(tensor).into()
    }
}

impl<T: Object> From<Arc<T>> for Outputs {
    fn from(object: Arc<T>) -> Self {
        Value::from(object).into()
    }
}

impl<V: Into<Value>, const N: usize> From<[V; N]> for Outputs {
    fn from(values: [V; N]) -> Self {
        values.into_iter().collect()
    }
}

impl<V: Into<Value>> FromIterator<V> for Outputs {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(values.into_iter().map(Into::into).collect())
    }
}
