//! Loops that count their iterations and stack what each iteration gives.

use graphpass::Fact;
use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, Value, bail, ensure, to_size};

use crate::movement::stack;

/// Operands: the most iterations and a condition (both optional), carried values, captured values.
///
/// The body takes the iteration's number and then all but the first of those. It gives the condition,
/// the carried values and the scanned ones. The results are the last two, the scanned ones stacked.
#[derive(Debug)]
pub struct Loop {
    pub carried: usize,
    /// What is declared of each scanned value, for a loop that makes no iteration.
    pub scanned: Vec<Fact>,
}

impl Op for Loop {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let trip_count = if args.has(0) { args.int(0)? } else { i64::MAX };
        let condition = args.optional(1)?.cloned().unwrap_or_else(|| Tensor::scalar(true));
        let mut state = vec![Value::from(condition)];
        state.extend((0..self.carried).map(|index| args.take_value(2 + index)));
        let captured = (2 + self.carried..args.len()).map(|index| args.value(index).clone());

        let mut stacks = Stacks::new(&self.scanned);
        let mut arguments = Vec::new();
        let mut iteration = 0;
        while iteration < trip_count && state[0].tensor()?.to_scalar::<bool>()? {
            arguments.push(Tensor::scalar(iteration).into());
            // Moved in, so that a sequence grows in place.
            arguments.append(&mut state);
            arguments.extend(captured.clone());
            args.body(0)?.call(cx, &mut arguments.drain(..), &mut state)?;
            stacks.push_last(cx, &mut state, 1 + self.carried)?;
            iteration += 1;
        }
        let stacked = stacks.finish(cx, |cx| {
            let first = [Tensor::scalar(0i64).into()].into_iter();
            trial(args, cx, first.chain(state.clone()).chain(captured).collect())
        })?;
        Ok(state.into_iter().skip(1).chain(stacked.into_iter().map(Value::from)).collect())
    }
}

/// The results of an iteration that is not really made, which tell their dtypes and shapes.
pub fn trial(args: &Args, cx: &mut Context, arguments: Vec<Value>) -> Vec<Value> {
    let (body, mut results) = (args.body(0).ok().filter(|body| body.is_pure()), Vec::new());
    let failed =
        body.is_none_or(|body| body.call(cx, &mut arguments.into_iter(), &mut results).is_err());
    if failed { Vec::new() } else { results }
}

/// The scanned values of the iterations so far.
pub struct Stacks<'a> {
    declared: &'a [Fact],
    stacks: Vec<Vec<Tensor>>,
    /// What they add to the memory that the run holds.
    bytes: usize,
}

impl<'a> Stacks<'a> {
    pub fn new(declared: &'a [Fact]) -> Self {
        Self { declared, stacks: vec![Vec::new(); declared.len()], bytes: 0 }
    }

    /// Takes an iteration's scanned values, which follow the first `kept` of its results.
    pub(crate) fn push_last(
        &mut self,
        cx: &mut Context,
        results: &mut Vec<Value>,
        kept: usize,
    ) -> OpResult<()> {
        let (given, wanted) = (results.len(), kept + self.stacks.len());
        ensure!(given == wanted, "its body gives {given} results, not {wanted}");
        for (stack, value) in self.stacks.iter_mut().zip(results.drain(kept..)) {
            let bytes = value.byte_len() + size_of::<Tensor>();
            (self.bytes, cx.held_bytes) = (self.bytes + bytes, cx.held_bytes.saturating_add(bytes));
            stack.try_reserve(1)?;
            stack.push(value.into_tensor()?);
        }
        cx.check_run_memory()
    }

    pub fn reverse(&mut self, index: usize) {
        self.stacks[index].reverse();
    }

    /// Each stack as one tensor. `trial` is asked for an iteration's results only if there was no iteration,
    /// and the declarations leave a dtype or a rank open.
    pub fn finish(
        self,
        cx: &mut Context,
        trial: impl FnOnce(&mut Context) -> Vec<Value>,
    ) -> OpResult<Vec<Tensor>> {
        cx.held_bytes = cx.held_bytes.saturating_sub(self.bytes);
        if self.stacks.iter().all(|stack| !stack.is_empty()) {
            let join = |parts: &Vec<Tensor>| stack(cx, &parts.iter().collect::<Vec<_>>(), 0);
            return self.stacks.iter().map(join).collect();
        }
        let is_open = |fact: &Fact| fact.dtype().is_none() || fact.rank().is_none();
        let samples = if self.declared.iter().any(is_open) { trial(cx) } else { Vec::new() };
        let sample =
            |index: usize| samples.get((samples.len() + index).checked_sub(self.declared.len())?);
        let empty = |(index, declared)| match sample(index) {
            Some(Value::Tensor(sample)) if is_open(declared) => {
                empty_stack(&Fact::of_tensor(sample))
            }
            _ => empty_stack(declared),
        };
        self.declared.iter().enumerate().map(empty).collect()
    }
}

/// Sizes that are not known count as 0, as in ONNX Runtime.
fn empty_stack(part: &Fact) -> OpResult<Tensor> {
    let Some(dtype) = part.dtype() else {
        bail!("it makes no iteration, and a result has no dtype")
    };
    let sizes = part.shape().unwrap_or_default().iter().map(|dim| dim.known().unwrap_or(0));
    Ok(Tensor::zeros(
        dtype,
        &[0].into_iter().chain(sizes).map(to_size).collect::<OpResult<Dims>>()?,
    )?)
}
