//! The ways into ops: a run of a plan, and work on constants ahead of time.

use std::sync::Arc;

use ndtensor::Tensor;
use tensorill_kernels::catch_out_of_memory;

use crate::workspace::Workspace;
use crate::{
    Cache, Context, Error, Op, OpResult, Plan, Recorder, Result, RunOptions, Runtime, Value,
};

const DEAD: &str = "it is dead, as it lies in a branch that was not taken";

impl Runtime {
    /// Runs a plan. `fetches` names its results, for errors. What is `carried` comes last among
    /// its parameters and its results.
    pub fn run(
        &self,
        (plan, fetches): (&Plan, &[String]),
        (mut tensors, carried): (Vec<Tensor>, &mut Vec<Arc<Cache>>),
        options: &RunOptions,
        recorder: Option<&mut Recorder>,
    ) -> Result<Vec<Tensor>> {
        let (mut workspace, mut results) = (self.workspaces.take(), Vec::new());
        let mut cx = Context::new(self, &mut workspace);
        (cx.watch, cx.recorder) = (options.watch(), recorder);
        let (count, first_carried) = (tensors.len() + carried.len(), fetches.len() - carried.len());
        let ran = self.enter(|| {
            let mut fed =
                tensors.drain(..).map(Value::from).chain(carried.drain(..).map(Value::from));
            plan.run(&mut cx, &mut (0..count).map(|_| fed.next().unwrap_or_default()), &mut results)
        });
        let fetched = ran.and_then(|()| {
            let mut results = results.into_iter().zip(fetches).enumerate();
            results.try_for_each(|(place, (value, name))| match value {
                Value::Tensor(tensor) if place >= first_carried => {
                    carried.push(Arc::new(tensor.into()));
                    Ok(())
                }
                Value::Object(_) if value.cache().is_some() => {
                    carried.extend(value.into_object());
                    Ok(())
                }
                Value::Tensor(tensor) => {
                    tensors.push(tensor);
                    Ok(())
                }
                Value::Object(object) if let Some(tensor) = object.as_tensor() => {
                    tensors.push(tensor);
                    Ok(())
                }
                Value::Object(_) => Err(Error::fetch(name, format!("it is {value}, not a tensor"))),
                _ => Err(Error::fetch(name, DEAD)),
            })
        });
        workspace.buffers.lend(&mut tensors);
        self.workspaces.give(workspace);
        fetched.map(|()| tensors)
    }

    /// Runs a plan whose parameters and results may be objects.
    pub fn run_values(
        &self,
        plan: &Plan,
        values: Vec<Value>,
        options: &RunOptions,
        recorder: Option<&mut Recorder>,
    ) -> Result<Vec<Value>> {
        let (mut workspace, mut results) = (self.workspaces.take(), Vec::new());
        let mut cx = Context::new(self, &mut workspace);
        (cx.watch, cx.recorder) = (options.watch(), recorder);
        let ran = self.enter(|| plan.run(&mut cx, &mut values.into_iter(), &mut results));
        self.workspaces.give(workspace);
        ran.map(|()| results)
    }

    /// Runs a plan of no parameters, in which no tensor may pass `max_bytes`.
    pub fn evaluate(&self, plan: &Plan, max_bytes: usize) -> Result<Vec<Tensor>> {
        let mut results = Vec::new();
        let work = |cx: &mut Context| {
            Ok(plan.run(cx, &mut [].into_iter(), &mut results).map(|()| results)?)
        };
        self.compute(max_bytes, work).map_err(|fault| Error::InvalidGraph(fault.to_string()))
    }

    /// An op's results, unless it fails or they would be much larger than its operands.
    pub fn fold(&self, op: &dyn Op, operands: Vec<Option<Tensor>>) -> Option<Vec<Tensor>> {
        const ALWAYS_SMALL_BYTES: usize = 1 << 20;
        // Enough to widen 4-bit weights to f32.
        const MAX_GROWTH: usize = 8;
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

    /// Every op runs inside this.
    fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_out_of_memory(|| self.subnormals.scope(work)).map_err(|_| Error::OutOfMemory)?
    }
}
