//! Gradients through loops. The loop runs again to note each iteration's arguments, and then its
//! backward body runs on those, from the last to the first.

use std::sync::{Arc, Mutex};

use ops::control::Sweep;
use ops::movement::{pick, stack};
use ops::state::list::gradient::{SumOf, ZerosOf};
use ops::util::resolve_axis;
use runtime::{Args, Body, Context, Kind, Op, OpResult, Operand, Outputs, Value, lock};

use crate::activity::settle;
use crate::backward::Backward;
use crate::control::{backward_body, refuse_effects, with_bodies};
use crate::wiring::Wiring;

pub fn through_loop(at: &Backward, wiring: Wiring) -> OpResult<()> {
    at.node.bodies.iter().try_for_each(|body| refuse_effects(body))?;
    let (parameters, results) =
        settle(&wiring, at.node, &Vec::from_iter((0..at.inputs.len()).map(|slot| at.wants(slot))))?;
    let slots = Vec::from_iter((0..parameters.len()).filter(|&slot| parameters[slot]));
    let outputs = Vec::from_iter(
        (0..at.outputs.len())
            .filter(|output| results.get(wiring.first_result + output) == Some(&true)),
    );
    let results = Vec::from_iter(outputs.iter().map(|output| wiring.first_result + output));
    let backward = backward_body(at, &at.node.bodies[wiring.body], &slots, &results)?;

    let cotangents = outputs.iter().map(|&output| Some(at.totals.or_zeros(at.outputs[output])));
    let inputs = Vec::from_iter(at.inputs.iter().copied().chain(cotangents));
    let op = LoopGradient { forward: at.op()?, wiring, slots: slots.clone(), outputs };
    let op = at.sheet().node(Kind::Compute(Arc::new(op)), slots.len());
    at.give_each(
        slots,
        at.sheet().add(with_bodies(op, [&at.node.bodies[..], &[backward]].concat()), &inputs),
    );
    Ok(())
}

/// Operands: the loop's, then a cotangent for each of `outputs`. Bodies: the loop's, then the backward
/// one. Results: the gradients for `slots`.
#[derive(Debug)]
struct LoopGradient {
    forward: Arc<dyn Op>,
    wiring: Wiring,
    slots: Vec<usize>,
    outputs: Vec<usize>,
}

impl Op for LoopGradient {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (Wiring { carried, scanned, stacked, .. }, count) =
            (&self.wiring, args.len() - self.outputs.len());
        let (backward, held) = (args.body(args.bodies.len() - 1)?, cx.held_bytes);
        let mut iterations = self.replay(args, cx, count)?;
        let (total, is_carried) = (iterations.len(), |slot: &usize| carried.contains(slot));
        let place = |sweep: &Sweep, iteration| {
            if sweep.is_reversed { total - 1 - iteration } else { iteration }
        };

        let mut state = Vec::from_iter(
            (0..self.slots.iter().filter(|slot| is_carried(slot)).count())
                .map(|at| args.take_value(count + at)),
        );
        let (first_stacked, mut parts) = (state.len(), vec![Vec::new(); self.slots.len()]);
        while let Some(mut arguments) = iterations.pop() {
            arguments.append(&mut state);
            for (at, output) in self.outputs.iter().enumerate().skip(first_stacked) {
                let (sweep, cotangent) =
                    (&stacked[output - carried.len()], args.tensor(count + at)?);
                let axis = resolve_axis(sweep.axis, cotangent.rank())?;
                arguments.push(pick(cx, cotangent, axis, place(sweep, iterations.len()))?.into());
            }
            let mut gradients = Vec::new();
            backward.call(cx, &mut arguments.into_iter(), &mut gradients)?;
            for ((slot, parts), gradient) in self.slots.iter().zip(&mut parts).zip(gradients) {
                match parts.pop_if(|_| *slot >= carried.end + scanned.len()) {
                    Some(sum) => parts.extend(cx.run(&SumOf, [sum, gradient])?.0),
                    None if is_carried(slot) => state.push(gradient),
                    None => parts.push(gradient),
                }
            }
        }
        cx.held_bytes = held;

        let mut state = state.into_iter();
        let gradient = |(&slot, mut parts): (&usize, Vec<Value>)| match scanned
            .get(slot.wrapping_sub(carried.end))
        {
            _ if is_carried(&slot) => Ok(state.next().unwrap_or_default()),
            _ if parts.is_empty() => Ok(cx.run(&ZerosOf, [args.value(slot).clone()])?.0.remove(0)),
            Some(sweep) => {
                let slices =
                    (0..total).map(|index| parts[total - 1 - place(sweep, index)].tensor());
                Ok(stack(cx, &slices.collect::<OpResult<Vec<_>>>()?, sweep.axis)?.into())
            }
            None => Ok(parts.remove(0)),
        };
        self.slots.iter().zip(parts).map(gradient).collect()
    }
}

impl LoopGradient {
    /// The arguments of each iteration.
    fn replay(&self, args: &Args, cx: &mut Context, count: usize) -> OpResult<Vec<Vec<Value>>> {
        let recorder = Arc::new(Recorder {
            body: Arc::clone(&args.bodies[self.wiring.body]),
            calls: Mutex::default(),
        });
        let mut bodies = args.bodies[..args.bodies.len() - 1].to_vec();
        bodies[self.wiring.body] = Arc::clone(&recorder) as Arc<dyn Body>;
        let mut values = Vec::from_iter((0..count).map(|slot| args.value(slot).clone()));
        let places = Vec::from_iter((0..count as u32).map(Operand::LastUse));
        let mut own = Args::new(&places, &[], &mut values);
        own.bodies = &bodies;
        self.forward.run(&mut own, cx)?;
        Ok(std::mem::take(&mut lock(&recorder.calls)))
    }
}

struct Recorder {
    body: Arc<dyn Body>,
    calls: Mutex<Vec<Vec<Value>>>,
}

impl Body for Recorder {
    fn call(
        &self,
        cx: &mut Context,
        arguments: &mut dyn ExactSizeIterator<Item = Value>,
        results: &mut Vec<Value>,
    ) -> OpResult<()> {
        let (arguments, mut calls) = (Vec::from_iter(arguments), lock(&self.calls));
        // What an iteration shares with the one before takes no more memory.
        let address = |value: &Value| Some(value.tensor().ok()?.as_bytes().ok()?.as_ptr());
        let is_new = |(at, value): &(usize, &Value)| {
            calls.last().is_none_or(|last| address(&last[*at]) != address(value))
        };
        let bytes: usize =
            arguments.iter().enumerate().filter(is_new).map(|(_, value)| value.held_bytes()).sum();
        cx.held_bytes = cx.held_bytes.saturating_add(bytes + size_of_val(&arguments[..]));
        cx.check_run_memory()?;
        calls.try_reserve(1)?;
        calls.push(arguments.clone());
        self.body.call(cx, &mut arguments.into_iter(), results)
    }

    /// So that no iteration is made only for trial.
    fn is_pure(&self) -> bool {
        false
    }
}
