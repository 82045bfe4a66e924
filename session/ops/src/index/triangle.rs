//! Keeping a band of each matrix's diagonals, and clearing the rest.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, bail, dispatch, ensure};

use crate::movement::fill;
use crate::util::{expect_rank, make_writable};

/// Operands: matrices, and how many diagonals to keep below and above the main one. A negative
/// number keeps all.
#[derive(Debug)]
pub struct Band;

impl Op for Band {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (_, rows, columns) = matrices(args.tensor(0)?)?;
        let (below, above) = (args.int(1)?, args.int(2)?);
        let fits = below <= rows as i64 && above <= columns as i64;
        ensure!(fits, "a band of {below} and {above} passes a matrix of {rows} by {columns}");
        let lowest = if below < 0 { i64::MIN } else { -below };
        let highest = if above < 0 { i64::MAX } else { above };
        Ok(keep_band(cx, args.take(0)?, lowest, highest)?.into())
    }
}

/// Operands: matrices, and optionally the number of the diagonal that bounds the triangle.
#[derive(Debug)]
pub struct Triangle {
    pub upper: bool,
}

impl Op for Triangle {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let edge = if args.has(1) { args.int(1)? } else { 0 };
        let (lowest, highest) = if self.upper { (edge, i64::MAX) } else { (i64::MIN, edge) };
        Ok(keep_band(cx, args.take(0)?, lowest, highest)?.into())
    }
}

/// A matrix shaped like its operand, with ones on one diagonal.
#[derive(Debug)]
pub struct Eye {
    pub diagonal: i64,
    /// `None` is the operand's.
    pub dtype: Option<DType>,
}

impl Op for Eye {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let like = args.tensor(0)?;
        expect_rank(like, 2, "the operand")?;
        let one = Tensor::scalar(1u8).cast(self.dtype.unwrap_or(like.dtype()))?;
        let ones = fill(cx, like.shape(), &one)?;
        Ok(keep_band(cx, ones, self.diagonal, self.diagonal)?.into())
    }
}

/// The batch axes, rows and columns of a tensor of matrices.
pub fn matrices(tensor: &Tensor) -> OpResult<(&[usize], usize, usize)> {
    match *tensor.shape() {
        [ref batch @ .., rows, columns] => Ok((batch, rows, columns)),
        ref shape => bail!("expected matrices, but got the shape {shape:?}"),
    }
}

/// Diagonals are numbered by column minus row.
fn keep_band(cx: &mut Context, mut data: Tensor, lowest: i64, highest: i64) -> OpResult<Tensor> {
    let (_, rows, columns) = matrices(&data)?;
    make_writable(cx, &mut data)?;
    let column = |row: usize, diagonal: i64| {
        diagonal.saturating_add(row as i64).clamp(0, columns as i64) as usize
    };
    dispatch!(data.dtype(), width, T => {
        cx.cpu.for_each_rows(data.as_bits_mut::<T>()?, columns, columns, |numbers, part| {
            for (number, row) in numbers.zip(part.chunks_exact_mut(columns)) {
                row[..column(number % rows, lowest)].fill(T::default());
                row[column(number % rows + 1, highest)..].fill(T::default());
            }
        });
    });
    Ok(data)
}
