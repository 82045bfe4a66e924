//! A loop over the slices of some tensors.

use graphpass::Fact;
use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Op, OpResult, Operand, Outputs, Value, bail, ensure};

use super::counted_loop::{Stacks, trial};
use crate::movement::{concat, pick, stack, transpose};
use crate::util::resolve_axis;

/// The axis along which a tensor is read or written, and from which end.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    pub axis: i64,
    pub is_reversed: bool,
}

/// Operands: states, the tensors to scan, captured values.
///
/// The body takes the same, but a slice of each scanned tensor, and gives new states and slices of
/// the outputs. The results are the last states and the outputs.
#[derive(Debug)]
pub struct Scan {
    pub states: usize,
    pub inputs: Vec<Sweep>,
    pub outputs: Vec<Sweep>,
    /// What is declared of a slice of each output, for a scan that makes no iteration.
    pub declared: Vec<Fact>,
}

impl Op for Scan {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let mut state: Vec<Value> = (0..self.states).map(|index| args.take_value(index)).collect();
        let input = |(index, sweep): (usize, &Sweep)| {
            let tensor = args.tensor(self.states + index)?;
            Ok((tensor, resolve_axis(sweep.axis, tensor.rank())?, sweep.is_reversed))
        };
        let inputs: Vec<_> = self.inputs.iter().enumerate().map(input).collect::<OpResult<_>>()?;
        let mut lengths = inputs.iter().map(|&(tensor, axis, _)| tensor.shape()[axis]);
        let iterations = lengths.next().unwrap_or(0);
        ensure!(lengths.all(|len| len == iterations), "the scanned axes differ in length");
        let captured = (self.states + inputs.len()..args.len()).map(|at| args.value(at).clone());

        let mut stacks = Stacks::new(&self.declared);
        let mut arguments = Vec::new();
        for iteration in 0..iterations {
            arguments.append(&mut state);
            for &(tensor, axis, is_reversed) in &inputs {
                let index = if is_reversed { iterations - 1 - iteration } else { iteration };
                arguments.push(pick(cx, tensor, axis, index)?.into());
            }
            arguments.extend(captured.clone());
            args.body(0)?.call(cx, &mut arguments.drain(..), &mut state)?;
            stacks.push_last(cx, &mut state, self.states)?;
        }
        for (index, _) in self.outputs.iter().enumerate().filter(|(_, sweep)| sweep.is_reversed) {
            stacks.reverse(index);
        }
        let stacked = stacks.finish(cx, |cx| {
            let mut arguments = state.clone();
            for &(tensor, axis, _) in &inputs {
                let shape = [&tensor.shape()[..axis], &tensor.shape()[axis + 1..]].concat();
                arguments.extend(cx.zeros(tensor.dtype(), &shape).ok().map(Value::from));
            }
            arguments.extend(captured);
            trial(args, cx, arguments)
        })?;
        for (output, sweep) in stacked.iter().zip(&self.outputs) {
            let mut order: Dims = (1..output.rank()).collect();
            order.insert(resolve_axis(sweep.axis, output.rank())?, 0);
            state.push(transpose(cx, output, &order)?.into());
        }
        Ok(state.into_iter().collect())
    }
}

/// A scan along axis 0 for each entry of a batch, which all but the captured values have as their
/// first axis. An optional first operand gives each entry's length, past which outputs are zero.
#[derive(Debug)]
pub struct BatchedScan(pub Scan);

impl Op for BatchedScan {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (states, batched) = (self.0.states, self.0.states + self.0.inputs.len());
        let &[batch @ 1..=usize::MAX, longest, ..] = args.tensor(1 + states)?.shape() else {
            bail!("a scanned tensor needs a batch that is not empty, and a sequence axis");
        };
        let lengths = if args.has(0) { args.dims(0)? } else { Dims::new() };
        let fits =
            !args.has(0) || (lengths.len() == batch && lengths.iter().all(|&n| n <= longest));
        ensure!(fits, "the lengths {lengths:?} do not fit {batch} sequences of {longest}");

        let mut results = vec![Vec::new(); states + self.0.outputs.len()];
        for entry in 0..batch {
            let len = lengths.get(entry).copied().unwrap_or(longest);
            let mut operands = Vec::new();
            for index in 0..batched {
                let tensor = args.tensor(1 + index)?;
                ensure!(tensor.shape().first() == Some(&batch), "the operands' batches differ");
                let part = pick(cx, tensor, 0, entry)?;
                operands.push(if index < states { part } else { part.rows(0..len)? }.into());
            }
            operands.extend((1 + batched..args.len()).map(|index| args.value(index).clone()));
            let places: Vec<_> = (0..operands.len() as u32).map(Operand::LastUse).collect();
            let mut own = Args::new(&places, &[], &mut operands);
            own.bodies = args.bodies;
            let outputs = self.0.run(&mut own, cx)?.0;
            for (index, (list, output)) in results.iter_mut().zip(outputs).enumerate() {
                let output = output.into_tensor()?;
                list.try_reserve(1)?;
                list.push(if index < states { output } else { padded(cx, &output, longest)? });
            }
        }
        results.iter().map(|list| stack(cx, &list.iter().collect::<Vec<_>>(), 0)).collect()
    }
}

fn padded(cx: &mut Context, x: &Tensor, len: usize) -> OpResult<Tensor> {
    let mut rest = Dims::from_slice(x.shape());
    rest[0] = len - rest[0];
    let zeros = cx.zeros(x.dtype(), &rest)?;
    concat(cx, &[x, &zeros], 0)
}
