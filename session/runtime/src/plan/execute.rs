//! The executor.

use std::mem;

use ndtensor::Tensor;

use super::{Action, Plan, Step};
use crate::{
    Args, Body, Context, Dims, Error, Fault, Op, OpResult, Operand, Outputs, ScalarOp, Value,
    ensure,
};

impl Plan {
    /// Runs the plan, and appends its results to `results`. A result in an untaken branch is dead.
    pub fn run(
        &self,
        cx: &mut Context,
        arguments: &mut dyn Iterator<Item = Value>,
        results: &mut Vec<Value>,
    ) -> Result<(), Error> {
        cx.check_interrupt()?;
        let held_outside = cx.held_bytes;
        let mut slots = cx.borrow_slots(self.slot_count);
        let mut frame = Frame { constants: &self.constants, slots: &mut slots };
        for (argument, &slot) in arguments.zip(&self.parameters) {
            frame.store(cx, slot, argument);
        }
        // A failed run drops its slots, as some are still live.
        frame.run_steps(cx, &self.steps)?;
        let mut args = frame.args(&self.results);
        results.extend((0..self.results.len()).map(|index| args.take_value(index)));
        cx.return_slots(slots);
        cx.held_bytes = held_outside;
        Ok(())
    }
}

impl Body for Plan {
    fn call(
        &self,
        cx: &mut Context,
        arguments: &mut dyn ExactSizeIterator<Item = Value>,
        results: &mut Vec<Value>,
    ) -> OpResult<()> {
        let (given, wanted) = (arguments.len(), self.parameters.len());
        ensure!(given == wanted, "its body takes {wanted} arguments, but is given {given}");
        Ok(self.run(cx, arguments, results)?)
    }

    fn is_pure(&self) -> bool {
        self.is_pure
    }
}

struct Frame<'a> {
    constants: &'a [Value],
    slots: &'a mut [Value],
}

impl Frame<'_> {
    fn run_steps(&mut self, cx: &mut Context, steps: &[Step]) -> Result<(), Error> {
        for step in steps {
            if !step.guards.iter().any(|&slot| self.slot(slot).is_dead())
                && let Err(fault) = self.run_step(cx, step)
            {
                return Err(self.blame(step, fault));
            }
            for &slot in &step.expiring {
                self.expire(cx, slot);
            }
        }
        Ok(())
    }

    #[cold]
    fn blame(&mut self, step: &Step, fault: Fault) -> Error {
        let args = self.args(&step.operands);
        let operands = (0..args.len()).map(|index| args.value(index).to_string());
        fault.blame(&step.origin, operands.collect())
    }

    #[inline(always)]
    fn run_step(&mut self, cx: &mut Context, step: &Step) -> OpResult<()> {
        match &step.action {
            Action::Compute(op, short_cut) => {
                if short_cut.and_then(|op| self.run_on_scalars(cx, step, op)).is_none() {
                    self.run_op(cx, step, &**op)?;
                }
            }
            Action::Forward => self.forward(cx, step, 0, 0),
            Action::Nothing => {}
            Action::Switch => {
                let predicate = self.args(&step.operands).tensor(1)?.to_scalar::<bool>()?;
                self.forward(cx, step, 0, usize::from(predicate));
            }
            Action::Merge => {
                let args = self.args(&step.operands);
                let Some(live) = (0..args.len()).find(|&index| args.has(index)) else {
                    return Ok(());
                };
                self.forward(cx, step, live, 0);
                if let Some(&slot @ Some(_)) = step.outputs.get(1) {
                    self.store(cx, slot, Tensor::scalar(live as i32).into());
                }
            }
            Action::Loop { body, carried } => loop {
                self.run_steps(cx, body)?;
                if carried.iter().all(|&slot| self.slot(slot).is_dead()) {
                    break;
                }
                cx.check_interrupt()?;
            },
        }
        if let Some(slot) = step.done {
            self.slots[slot as usize].set(Value::Done);
        }
        Ok(())
    }

    #[inline(always)]
    fn run_on_scalars(&mut self, cx: &Context, step: &Step, op: ScalarOp) -> Option<()> {
        let (&[Some(slot)], None) = (&step.outputs[..], &cx.recorder) else { return None };
        let args = self.args(&step.operands);
        op.apply(args.value(0), args.value(1))?.write_to(&mut self.slots[slot as usize]);
        Some(())
    }

    #[inline(never)]
    fn run_op(&mut self, cx: &mut Context, step: &Step, op: &dyn Op) -> OpResult<()> {
        cx.check_interrupt()?;
        cx.step_bytes = 0;
        let held_before = self.held_in(&step.expiring);
        let mut args = self.args(&step.operands);
        args.bodies = &step.bodies;
        let Outputs(mut outputs) = match cx.recorder {
            None => op.run(&mut args, cx)?,
            Some(_) => run_recorded(cx, step, op, &mut args)?,
        };
        let taken = held_before.saturating_sub(self.held_in(&step.expiring));
        cx.held_bytes = cx.held_bytes.saturating_sub(taken);
        let needed = step.outputs.len();
        ensure!(outputs.len() >= needed, "it gave {} results, not {needed}", outputs.len());
        for (index, output) in outputs.iter_mut().enumerate() {
            cx.check_text(output)?;
            self.store(cx, step.outputs.get(index).copied().flatten(), mem::take(output));
        }
        cx.step_bytes = 0;
        cx.check_run_memory()
    }

    #[inline(always)]
    fn forward(&mut self, cx: &mut Context, step: &Step, operand: usize, output: usize) {
        match (step.operands.get(operand), step.outputs.get(output)) {
            (Some(&Operand::LastUse(from)), Some(&Some(to))) => {
                let value = mem::take(&mut self.slots[from as usize]);
                self.slots[to as usize].set(value);
            }
            (_, Some(&slot @ Some(_))) => {
                let value = self.args(&step.operands).value(operand).clone();
                self.store(cx, slot, value);
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn expire(&mut self, cx: &mut Context, slot: u32) {
        let value = &mut self.slots[slot as usize];
        match value.held_bytes() {
            _ if value.is_dead() => {}
            0 => *value = Value::Dead,
            bytes => {
                cx.held_bytes = cx.held_bytes.saturating_sub(bytes);
                cx.discard(mem::take(value));
            }
        }
    }

    #[inline]
    fn held_in(&self, slots: &[u32]) -> usize {
        let mut bytes = 0usize;
        for &slot in slots {
            bytes = bytes.saturating_add(self.slot(slot).held_bytes());
        }
        bytes
    }

    #[inline(always)]
    fn store(&mut self, cx: &mut Context, slot: Option<u32>, value: Value) {
        match slot {
            Some(slot) => {
                cx.held_bytes = cx.held_bytes.saturating_add(value.held_bytes());
                self.slots[slot as usize].set(value);
            }
            None => cx.discard(value),
        }
    }

    #[inline]
    fn slot(&self, slot: u32) -> &Value {
        &self.slots[slot as usize]
    }

    #[inline]
    fn args<'s>(&'s mut self, operands: &'s [Operand]) -> Args<'s> {
        Args::new(operands, self.constants, self.slots)
    }
}

#[cold]
fn run_recorded(cx: &mut Context, step: &Step, op: &dyn Op, args: &mut Args) -> OpResult<Outputs> {
    let shape = |value: &Value| value.shape().map(Dims::from_slice).unwrap_or_default();
    let operands: Vec<Dims> = (0..args.len()).map(|index| shape(args.value(index))).collect();
    let span = cx.recorder.as_ref().map(|recorder| recorder.begin());
    let outputs = op.run(args, cx)?;
    if let (Some(recorder), Some(span)) = (&mut cx.recorder, span) {
        recorder.end(span, &step.origin, op.name(), cx.step_bytes, || {
            let operands: Vec<&[usize]> = operands.iter().map(|shape| &shape[..]).collect();
            let result = outputs.0.first().map(shape).unwrap_or_default();
            let shown: String =
                operands.iter().take(3).map(|shape| format!("{shape:?} ")).collect();
            (format!("{shown}-> {result:?}"), op.flops(&operands, &result))
        });
    }
    Ok(outputs)
}
