//! What all the plans of one session share.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use graphpass::{Evaluator, Graph, NamedOp, Operator};
use ndtensor::Tensor;
use rustc_hash::FxHashMap;
use tensorill_kernels::{Cpu, Subnormals, catch_out_of_memory};

use crate::custom::CustomOp;
use crate::exec::{Context, Fault, Object, Op, OpResult, Value, Workspace};
use crate::folder::Folder;
use crate::lower::Compiler;
use crate::ops::fused::WeightCache;
use crate::{Format, Limits};

pub(crate) struct Environment {
    pub(crate) format: Format,
    pub(crate) cpu: Cpu,
    pub(crate) limits: Limits,
    pub(crate) optimizes: bool,
    pub(crate) casts_feeds: bool,
    pub(crate) custom_ops: FxHashMap<String, CustomOp>,
    pub(crate) folder: Folder,
    /// Makes random ops repeatable, if the user set it.
    pub(crate) seed: Option<u64>,
    pub(crate) resources: Resources,
    pub(crate) weights: WeightCache,
}

impl Environment {
    /// Runs kernels as the model's framework does: TensorFlow's flush subnormal floats to zero.
    pub(crate) fn run_kernels<T>(
        &self,
        work: impl FnOnce() -> crate::Result<T>,
    ) -> crate::Result<T> {
        let subnormals = match self.format {
            #[cfg(feature = "tensorflow")]
            Format::TensorFlow => Subnormals::Flush,
            _ => Subnormals::Keep,
        };
        catch_out_of_memory(|| subnormals.scope(work)).map_err(|_| crate::Error::OutOfMemory)?
    }

    /// Runs a kernel on constants ahead of time, unless its results would be much larger than they.
    pub(crate) fn fold(
        &self,
        kernel: &dyn Op,
        operands: Vec<Option<Tensor>>,
    ) -> Option<Vec<Tensor>> {
        const ALWAYS_SMALL_BYTES: usize = 1 << 20;
        // Enough to widen 8-bit weights to f32.
        const MOST_GROWTH: usize = 4;
        let given: usize = operands.iter().flatten().map(Tensor::byte_len).sum();
        let max_bytes = given.saturating_mul(MOST_GROWTH).max(ALWAYS_SMALL_BYTES);
        self.compute(max_bytes, |cx| {
            let operands = operands.into_iter().map(|x| x.map(Value::from).unwrap_or_default());
            Some(cx.run(kernel, operands).ok()?.0.into_vec())
        })
    }

    fn compute(
        &self,
        max_bytes: usize,
        work: impl FnOnce(&mut Context<'_>) -> Option<Vec<Value>>,
    ) -> Option<Vec<Tensor>> {
        let limits = self.limits.tensor_bytes(max_bytes.min(self.limits.tensor_bytes));
        let work = || Ok(work(&mut Context::new(&self.cpu, limits, &mut Workspace::default())));
        let values = self.run_kernels(work).ok()??;
        values.into_iter().map(|value| value.into_tensor().ok()).collect()
    }
}

/// Folds by compiling and running a graph of one node, so there is no second interpreter.
impl Evaluator<NamedOp> for Environment {
    fn evaluate(
        &self,
        op: &NamedOp,
        inputs: &[Option<Tensor>],
        max_bytes: usize,
    ) -> Option<Vec<Tensor>> {
        // Quantised weights stay so: in a file for their size, and in a plan for integer products.
        if op.name() == "DequantizeLinear" {
            return None;
        }
        // A folded value would lose its quantised type.
        #[cfg(feature = "tensorflow")]
        if self.format == Format::TensorFlow {
            let types = tensorill_tensorflow::output_types(op).unwrap_or_default();
            if types.iter().any(|output| output.quantized_as().is_some()) {
                return None;
            }
        }
        let mut graph = Graph::new();
        let mut constant = |tensor: &Tensor| {
            let role = graphpass::Role::Constant(tensor.clone());
            graph.add("operand", NamedOp::new("Constant").with_role(role), &[]).into()
        };
        let operands: Vec<_> =
            inputs.iter().map(|input| input.as_ref().map(&mut constant)).collect();
        let node = graph.add_with_slots("folded", op.clone(), operands);
        (0..op.output_count()).for_each(|index| graph.add_result(node.port(index)));

        let plan =
            Compiler::compile(self, &graph, false).ok().filter(|plan| !plan.is_stateful())?;
        self.compute(max_bytes, |cx| {
            let mut results = Vec::new();
            plan.run(cx, [], &mut results).ok().map(|()| results)
        })
    }
}

/// Variables, tables and whatever else lasts from one run to the next, by name.
#[derive(Default)]
pub(crate) struct Resources(Mutex<FxHashMap<String, Arc<dyn Any + Send + Sync>>>);

impl Resources {
    pub(crate) fn get_or_create<T: Object>(
        &self,
        key: &str,
        create: impl FnOnce() -> T,
    ) -> OpResult<Arc<T>> {
        let mut resources = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let resource = resources.entry(key.to_owned()).or_insert_with(|| Arc::new(create()));
        Arc::clone(resource).downcast().map_err(|_| {
            Fault::new(format_args!("'{key}' already names a resource of another kind"))
        })
    }
}
