//! The executor.

use std::mem;

use ndtensor::Tensor;

use super::{Action, Plan, Step};
use crate::Error;
use crate::exec::{Args, Context, Dims, Kernel, OpResult, Operand, Outputs, Value, ensure};

impl Plan {
    /// Runs the plan, and appends its results to `results`. A result in an untaken branch is dead.
    pub(crate) fn run(
        &self,
        cx: &mut Context<'_>,
        arguments: impl IntoIterator<Item = Value>,
        results: &mut impl Extend<Value>,
    ) -> Result<(), Error> {
        cx.check_interrupt()?;
        let held_outside = cx.held_bytes;
        let mut slots = cx.borrow_slots(self.slot_count);
        let mut frame = Frame { constants: &self.constants, slots: &mut slots };
        for (argument, &slot) in arguments.into_iter().zip(&self.parameters) {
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

struct Frame<'a> {
    constants: &'a [Value],
    slots: &'a mut [Value],
}

impl Frame<'_> {
    fn run_steps(&mut self, cx: &mut Context<'_>, steps: &[Step]) -> Result<(), Error> {
        for step in steps {
            // Counted first, as the step may take these values.
            let expiring_bytes: usize =
                step.expiring.iter().map(|&slot| self.slot(slot).byte_len()).sum();
            if !step.guards.iter().any(|&slot| self.slot(slot).is_dead()) {
                self.run_step(cx, step).map_err(|fault| {
                    let args = self.args(&step.operands);
                    let operands = (0..args.len()).map(|index| args.value(index).to_string());
                    step.origin.blame(fault, operands.collect())
                })?;
            }
            for &slot in &step.expiring {
                cx.discard(mem::take(&mut self.slots[slot as usize]));
            }
            cx.held_bytes = cx.held_bytes.saturating_sub(expiring_bytes);
        }
        Ok(())
    }

    #[inline]
    fn run_step(&mut self, cx: &mut Context<'_>, step: &Step) -> OpResult<()> {
        match &step.action {
            Action::Kernel(kernel) => self.run_kernel(cx, step, &**kernel)?,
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
            self.slots[slot as usize] = Value::Done;
        }
        Ok(())
    }

    #[inline]
    fn run_kernel(
        &mut self,
        cx: &mut Context<'_>,
        step: &Step,
        kernel: &dyn Kernel,
    ) -> OpResult<()> {
        cx.check_interrupt()?;
        cx.step_bytes = 0;
        let mut args = self.args(&step.operands);
        let Outputs(mut outputs) = match cx.recorder {
            None => kernel.run(&mut args, cx)?,
            Some(_) => run_recorded(cx, step, kernel, &mut args)?,
        };
        let needed = step.outputs.len();
        ensure!(outputs.len() >= needed, "it gave {} results, not {needed}", outputs.len());
        for (index, output) in outputs.iter_mut().enumerate() {
            self.store(cx, step.outputs.get(index).copied().flatten(), mem::take(output));
        }
        cx.step_bytes = 0;
        cx.check_run_memory()
    }

    #[inline]
    fn forward(&mut self, cx: &mut Context<'_>, step: &Step, operand: usize, output: usize) {
        if let Some(&slot @ Some(_)) = step.outputs.get(output) {
            let value = self.args(&step.operands).take_value(operand);
            self.store(cx, slot, value);
        }
    }

    #[inline]
    fn store(&mut self, cx: &mut Context<'_>, slot: Option<u32>, value: Value) {
        match slot {
            Some(slot) => {
                cx.held_bytes = cx.held_bytes.saturating_add(value.byte_len());
                self.slots[slot as usize] = value;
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
fn run_recorded(
    cx: &mut Context<'_>,
    step: &Step,
    kernel: &dyn Kernel,
    args: &mut Args<'_>,
) -> OpResult<Outputs> {
    let shape =
        |value: &Value| value.tensor().map(|x| Dims::from_slice(x.shape())).unwrap_or_default();
    let operands: Vec<Dims> = (0..args.len()).map(|index| shape(args.value(index))).collect();
    let span = cx.recorder.as_ref().map(|recorder| recorder.begin());
    let outputs = kernel.run(args, cx)?;
    if let (Some(recorder), Some(span)) = (&mut cx.recorder, span) {
        recorder.end(span, &step.origin, kernel.name(), || {
            let operands: Vec<&[usize]> = operands.iter().map(|shape| &shape[..]).collect();
            let result = outputs.0.first().map(shape).unwrap_or_default();
            let shown: String =
                operands.iter().take(3).map(|shape| format!("{shape:?} ")).collect();
            (format!("{shown}-> {result:?}"), kernel.flops(&operands, &result))
        });
    }
    Ok(outputs)
}
