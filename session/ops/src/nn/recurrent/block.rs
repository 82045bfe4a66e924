//! An LSTM with one joint weight matrix, which gives the value of every gate at every step.

use ndtensor::DType;
use runtime::{Args, Context, Op, OpResult, Outputs, Packed, bail, ensure, halves_via_f32};
use tensorill_kernels::{Epilogue, Matrix, MatrixMut, PackedMatrix};

use super::lstm::LstmCell;
use super::{ADD_TO_OUTPUT, shaped};
use crate::util::Weights;

/// Operands: inputs, cell state, hidden state, weights, the peepholes of the input, forget and
/// output gates, bias, and the number of steps. Without that, the inputs have no time axis.
///
/// Results: input gate, cell state, forget gate, output gate, candidate, the cell's output, and
/// hidden state. They are zero after the last step.
#[derive(Debug)]
pub struct BlockLstm {
    pub cell: LstmCell,
    pub uses_peepholes: bool,
    pub packed: [Packed<PackedMatrix>; 2],
}

impl Op for BlockLstm {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, first_cell] = args.tensors()?;
        halves_via_f32!(self, args, cx, x.dtype());
        let (steps, batch, features, units) = match (x.shape(), first_cell.shape()) {
            (&[batch, features], &[_, units]) if !args.has(8) => (1, batch, features, units),
            (&[len, batch, features], &[_, units]) if args.has(8) => {
                let steps = args.int(8)?;
                ensure!((0..=len as i64).contains(&steps), "{steps} steps do not fit {len} inputs");
                (steps as usize, batch, features, units)
            }
            _ => bail!("the inputs or the states have the wrong rank"),
        };
        let width = units.saturating_mul(4);
        let mut cell = shaped(args, 1, "the cell state", &[batch, units])?.to_vec();
        let mut hidden = shaped(args, 2, "the hidden state", &[batch, units])?.to_vec();
        let weights = shaped(args, 3, "the weights", &[features + units, width])?;
        let peephole = |index| shaped(args, index, "a peephole", &[units]);
        let peepholes = if self.uses_peepholes {
            Some([peephole(4)?, peephole(6)?, peephole(5)?])
        } else {
            None
        };
        let bias =
            Epilogue { bias: Some(shaped(args, 7, "the bias", &[width])?), ..Epilogue::NONE };

        let shape = [&x.shape()[..x.rank() - 1], &[units]].concat();
        let mut results =
            (0..7).map(|_| cx.zeros(DType::F32, &shape)).collect::<OpResult<Vec<_>>>()?;
        if cell.is_empty() {
            return Ok(results.into_iter().collect());
        }
        let (cpu, (for_input, for_hidden)) = (cx.cpu, weights.split_at(features * width));
        let [for_input, for_hidden] =
            [(0, for_input, features), (1, for_hidden, units)].map(|(at, data, rows)| {
                Weights::new(&self.packed[at], (args, 3), cx, Matrix::new(data, rows, width))
            });
        let mut gates = cx.alloc(DType::F32, &[steps, batch, width])?;
        let (sums, rows) = (gates.as_mut_slice::<f32>()?, steps * batch);
        for_input.multiply(
            cpu,
            Matrix::new(x.as_slice()?, rows, features),
            &bias,
            MatrixMut::new(sums, rows, width),
        );

        let mut targets = results
            .iter_mut()
            .map(|result| Ok(result.as_mut_slice::<f32>()?.chunks_mut(units)))
            .collect::<OpResult<Vec<_>>>()?;
        let mut squashed = vec![0.0; units];
        for sums in sums.chunks_mut(batch * width) {
            cx.check_interrupt()?;
            let output = MatrixMut::new(sums, batch, width);
            for_hidden.multiply(cpu, Matrix::new(&hidden, batch, units), &ADD_TO_OUTPUT, output);
            let states = cell.chunks_mut(units).zip(hidden.chunks_mut(units));
            for (row, (cell, hidden)) in sums.chunks_mut(width).zip(states) {
                self.cell.step(cpu, row, peepholes, cell, hidden);
                squashed.copy_from_slice(cell);
                self.cell.functions[2].apply(cpu, None, &mut squashed);
                let [input, output, forget, candidate] = self.cell.order.split(row);
                let values = [input, cell, forget, output, candidate, &mut squashed, hidden];
                for (target, values) in targets.iter_mut().filter_map(Iterator::next).zip(values) {
                    target.copy_from_slice(values);
                }
            }
        }
        cx.recycle(gates);
        Ok(results.into_iter().collect())
    }
}
