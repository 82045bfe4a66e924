//! Rotary position embedding that a model spells out.

use ndtensor::{DType, Tensor};
use ops::nn::source_index;
use runtime::{Args, Context, OpResult};

use super::FastPath;

/// `x * cosines + concat(-back, front) * sines`, where `x` is cut into halves along its last axis.
///
/// Operands: `x`, the cosines and the sines.
#[derive(Debug)]
pub struct RotateHalves {
    pub half: usize,
    /// The axes of the two slices and of the concatenation, which are expected to be the last.
    pub axes: [i64; 3],
}

impl FastPath for RotateHalves {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let [Some((x, values)), Some((table, cosines)), Some((other, sines))] =
            [0, 1, 2].map(|at| args.floats(at))
        else {
            return Ok(None);
        };
        let (half, size) = (self.half, 2 * self.half);
        let (Some(rows), Some(table_rows)) =
            (x.shape().strip_suffix(&[size]), table.shape().strip_suffix(&[size]))
        else {
            return Ok(None);
        };
        let mut pairs = table_rows.iter().rev().zip(rows.iter().rev());
        let fits = table.shape() == other.shape()
            && table.rank() <= x.rank()
            && pairs.all(|(own, size)| *own == 1 || own == size)
            && self.axes.iter().all(|&axis| axis == -1 || axis == rows.len() as i64);
        if !fits {
            return Ok(None);
        }
        let mut result = cx.alloc(DType::F32, x.shape())?;
        cx.cpu.for_each_rows(result.as_mut_slice::<f32>()?, size, size, |range, part| {
            for (row, outputs) in range.zip(part.chunks_exact_mut(size)) {
                let start = source_index(row, rows, table_rows) * size;
                let [own, cosines, sines] =
                    [&values[row * size..], &cosines[start..], &sines[start..]]
                        .map(|all| (&all[..half], &all[half..][..half]));
                let (front, back) = outputs.split_at_mut(half);
                for (at, (front, back)) in (0..half).zip(front.iter_mut().zip(back)) {
                    *front = own.0[at] * cosines.0[at] - own.1[at] * sines.0[at];
                    *back = own.1[at] * cosines.1[at] + own.0[at] * sines.1[at];
                }
            }
        });
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        "Rotary"
    }
}
