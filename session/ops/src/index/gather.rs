//! Reading the parts of a tensor that indices name.

use ndtensor::{Element, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch};
use tensorill_kernels::Cpu;

use super::indexing::{Bounds, Indexing, Picks};
use crate::util::{copy_cost, with_short_len};

/// Operands: data, indices, and optionally the axis, which is otherwise 0.
#[derive(Clone, Copy, Debug)]
pub struct Gather {
    pub indexing: Indexing,
    pub bounds: Bounds,
}

impl Gather {
    /// NumPy's `take`, for indices that must lie in `0..size`.
    pub const STRICT: Self =
        Self { indexing: Indexing::Axis { batch_dims: 0 }, bounds: Bounds::Strict };

    pub fn gather(
        self,
        cx: &mut Context,
        data: &Tensor,
        indices: &Tensor,
        axis: i64,
    ) -> OpResult<Tensor> {
        let picks = Picks::new(cx, data.shape(), indices, (self.indexing, axis), self.bounds)?;
        let mut result = cx.alloc(data.dtype(), &picks.shape)?;
        let offsets = picks.offsets.as_slice()?;
        if is_worth_reading_in_parts(data, &picks) {
            read_picks(cx.cpu, result.as_bytes_mut()?, data, &picks, offsets)?;
        } else {
            dispatch!(data.dtype(), width, T => {
                copy_picks::<T>(cx.cpu, result.as_bits_mut()?, data.as_bits()?, &picks, offsets)
            });
        }
        cx.recycle(picks.offsets);
        Ok(result)
    }
}

impl Op for Gather {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, indices] = args.tensors()?;
        let axis = if args.has(2) { args.int(2)? } else { 0 };
        Ok(self.gather(cx, data, indices, axis)?.into())
    }
}

/// Picks along the last axis by indices of any shape. A vector counts as a matrix of one row.
#[derive(Debug)]
pub struct Columns;

impl Op for Columns {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [data, indices] = args.tensors()?;
        let data = if data.rank() == 1 { &data.reshape(&[1, data.len()])? } else { data };
        Ok(Gather::STRICT.gather(cx, data, &indices.reshape(&[indices.len()])?, -1)?.into())
    }
}

/// Whether these are a few rows of a table that is still in its file, such as an embedding.
fn is_worth_reading_in_parts(data: &Tensor, picks: &Picks) -> bool {
    const MIN_RUN_BYTES: usize = 32;
    !data.is_in_memory()
        && picks.block_len == data.len()
        && picks.run_len * data.dtype().size() >= MIN_RUN_BYTES
        && picks.count * picks.run_len < data.len() / 2
}

fn read_picks(
    cpu: &Cpu,
    result: &mut [u8],
    table: &Tensor,
    picks: &Picks,
    offsets: &[i64],
) -> OpResult<()> {
    let width = table.dtype().size();
    let len = picks.run_len * width;
    let read = |start: usize| table.as_bytes_in(start * width..start * width + len);
    let rows = offsets.iter().map(|&offset| usize::try_from(offset).ok().map(read).transpose());
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    cpu.for_each_rows(result, len, copy_cost(picks.run_len), |range, result| {
        for (target, row) in result.chunks_exact_mut(len).zip(&rows[range]) {
            match row {
                Some(row) => target.copy_from_slice(row),
                None => target.fill(0),
            }
        }
    });
    Ok(())
}

fn copy_picks<T: Element>(cpu: &Cpu, result: &mut [T], data: &[T], picks: &Picks, offsets: &[i64]) {
    let &Picks { count, blocks_per_batch, run_len, block_len, .. } = picks;
    cpu.for_each_rows(result, run_len, copy_cost(picks.run_len), |runs, mut result| {
        let (mut block, mut first) = (runs.start / count, runs.start % count);
        let (mut batch, mut left) = (block / blocks_per_batch, runs.len());
        while left > 0 {
            let taken = (count - first).min(left);
            let (part, rest) = result.split_at_mut(taken * run_len);
            let offsets = &offsets[batch * count + first..][..taken];
            copy_from_block(part, &data[block * block_len..], offsets, run_len);
            (result, left, block, first) = (rest, left - taken, block + 1, 0);
            batch += usize::from(block == (batch + 1) * blocks_per_batch);
        }
    });
}

#[inline]
fn copy_from_block<T: Element>(result: &mut [T], block: &[T], offsets: &[i64], len: usize) {
    with_short_len!(len => for (run, &offset) in result.chunks_exact_mut(len).zip(offsets) {
        match usize::try_from(offset) {
            Ok(start) => run.clone_from_slice(&block[start..][..len]),
            Err(_) => run.fill(T::default()),
        }
    });
}
