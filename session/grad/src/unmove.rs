//! The gradient of any op that only moves elements.
//!
//! The op runs again on its elements' numbers, which shows where each result came from.

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use ops::index::{Bounds, Combine, Scatter};
use ops::state::list::gradient::{map_tensors, pair_tensors};
use runtime::{Args, Context, Op, OpResult, Outputs};

/// Operands: the op's, and then a cotangent or nothing for each of its results. Results: the gradient
/// for each operand that is `data`.
#[derive(Debug)]
pub struct Unmove {
    pub op: Arc<dyn Op>,
    pub operands: usize,
    pub data: Vec<usize>,
}

impl Op for Unmove {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        // 0 is what the op fills in by itself.
        let (mut operands, mut count) =
            (Vec::from_iter((0..self.operands).map(|slot| args.value(slot).clone())), 0);
        for &slot in &self.data {
            operands[slot] = map_tensors(&operands[slot], Some(DType::F64), &mut |x| {
                count += x.len();
                cx.collect(x.shape(), (count - x.len() + 1..).map(|number| number as f64))
            })?;
        }
        let origins = cx.run(&*self.op, operands)?;

        let (mut totals, add) =
            (None::<Tensor>, Scatter { bounds: Bounds::Skip, ..Scatter::rows(Combine::Add) });
        for (origins, slot) in origins.0.iter().zip(self.operands..args.len()) {
            pair_tensors(origins, args.value(slot), &mut |origins, cotangent| {
                let numbers = cx.collect(
                    &[origins.len()],
                    origins.as_slice::<f64>()?.iter().map(|&number| number as i64 - 1),
                )?;
                let totals = match &mut totals {
                    Some(totals) => totals,
                    none => none.insert(cx.zeros(cotangent.dtype(), &[count])?),
                };
                add.scatter(cx, totals, &numbers, &cotangent.reshape(&[origins.len()])?, 0)
            })?;
        }

        let mut end = 0;
        let mut next = |x: &Tensor| {
            end += x.len();
            match &totals {
                Some(totals) => Ok(totals.rows(end - x.len()..end)?.into_shape(x.shape())?),
                None => cx.zeros(x.dtype(), x.shape()),
            }
        };
        self.data.iter().map(|&slot| map_tensors(args.value(slot), None, &mut next)).collect()
    }
}
