//! Running ops ahead of time, on constants.

use ndtensor::Tensor;

use crate::context::Context;
use crate::fault::OpResult;
use crate::op::Op;
use crate::runtime::Runtime;
use crate::value::Value;
use crate::workspace::Workspace;

impl Runtime {
    /// An op's results, unless it fails or they would be much larger than its operands.
    pub fn fold(&self, op: &dyn Op, operands: Vec<Option<Tensor>>) -> Option<Vec<Tensor>> {
        const ALWAYS_SMALL_BYTES: usize = 1 << 20;
        // Enough to widen 8-bit weights to f32.
        const MAX_GROWTH: usize = 4;
        let given: usize = operands.iter().flatten().map(Tensor::byte_len).sum();
        let max_bytes = given.saturating_mul(MAX_GROWTH).max(ALWAYS_SMALL_BYTES);
        let operands = operands.into_iter().map(|x| x.map(Value::from).unwrap_or_default());
        self.compute(max_bytes, |cx| Ok(cx.run(op, operands)?.0.into_vec())).ok()
    }

    /// Does work outside any run, in which no tensor may be larger than `max_bytes`.
    pub fn compute(
        &self,
        max_bytes: usize,
        work: impl FnOnce(&mut Context) -> OpResult<Vec<Value>>,
    ) -> OpResult<Vec<Tensor>> {
        let mut workspace = Workspace::default();
        let mut cx = Context::new(self, &mut workspace);
        cx.limits = self.limits.tensor_bytes(max_bytes.min(self.limits.tensor_bytes));
        self.enter(|| Ok(work(&mut cx)))??.into_iter().map(Value::into_tensor).collect()
    }
}
