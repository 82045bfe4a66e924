//! A block of nodes, its working memory, and sharing blocks among threads.

use std::ops::Range;
use std::sync::OnceLock;

use ndtensor::{DType, Tensor};
use tensorill_kernels::sparse::{self, Formula, Messages, Operand, Operation};
use tensorill_kernels::{Activation, Cpu, unary_in_place};

use crate::adjacency::Adjacency;
use crate::{Error, Reduction, Result};

const BLOCK_ROWS: usize = 96;
/// A task ends after the block that brings it to this many rows and edges.
const MAX_TASK_WORK: usize = 16 * 1024;

/// Consecutive rows of an adjacency, and the table whose rows they gather.
pub(super) struct Block<'a> {
    /// Serial, as blocks are what threads share out.
    pub cpu: &'a Cpu,
    pub rows: Range<usize>,
    pub adjacency: &'a Adjacency,
    pub table: &'a [f32],
    pub stride: usize,
    /// For a GCN, one over the root of each node's degree.
    pub scales: &'a [f32],
}

impl Block<'_> {
    pub fn offsets(&self) -> &[u32] {
        &self.adjacency.offsets[self.rows.start..=self.rows.end]
    }

    /// The table from `column` on, for each entry of the adjacency.
    pub fn neighbours(&self, column: usize) -> Operand<'_, f32> {
        let rows = &self.adjacency.neighbours;
        Operand { values: &self.table[column..], stride: self.stride, rows }
    }

    /// The block's own rows of the table.
    pub fn own(&self) -> &[f32] {
        &self.table[self.rows.start * self.stride..self.rows.end * self.stride]
    }

    /// Reduces the neighbours' first values, as many as `copy` takes.
    pub fn gather(&self, copy: &Formula, how: Reduction, out: &mut [f32]) {
        sparse::reduce(
            self.cpu,
            &Messages::copied(copy, self.neighbours(0)),
            self.offsets(),
            how.kernel(),
            out,
        );
    }

    /// Fills with NaN the row of each node that has a NaN among its neighbours' values.
    pub fn spread_nan(&self, out: &mut [f32]) {
        let has_nan = |&node: &u32| {
            self.table[node as usize * self.stride..][..self.stride].iter().any(|x| x.is_nan())
        };
        for (node, row) in self.rows.clone().zip(out.chunks_exact_mut(out.len() / self.rows.len()))
        {
            if self.adjacency.neighbours_of(node as u32).iter().any(has_nan) {
                row.fill(f32::NAN);
            }
        }
    }

    pub fn activate(&self, activation: Activation, values: &mut [f32]) {
        if activation != Activation::None {
            unary_in_place(self.cpu, activation.into(), values);
        }
    }
}

pub(super) fn add(totals: &mut [f32], values: &[f32]) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
}

pub(super) fn formula(operation: Operation, left: &[usize], right: &[usize]) -> Result<Formula> {
    let too_wide = |_| Error::Weights(format!("a layer of shape {left:?} is too wide"));
    Formula::new(operation, left, right, None).map_err(too_wide)
}

/// Aligned working memory, which grows to the most that was asked of it.
#[derive(Default)]
pub(super) struct Buffer(Option<Tensor>);

impl Buffer {
    /// The values are whatever was left there.
    pub fn take(&mut self, len: usize) -> Result<&mut [f32]> {
        let tensor = match self.0.take().filter(|tensor| tensor.len() >= len) {
            Some(tensor) => tensor,
            None => Tensor::zeros(DType::F32, &[len])?,
        };
        Ok(&mut self.0.insert(tensor).as_mut_slice()?[..len])
    }
}

/// The buffers that a layer may use while it works on one block.
pub(super) type Scratch = [Buffer; 3];

/// Fills `out` with `width` values for each segment of `offsets`, by calling `work` on blocks of
/// them. Threads share the blocks by their rows and edges, and each task has a state of its own.
pub(super) fn for_each_block<State: Default>(
    cpu: &Cpu,
    offsets: &[u32],
    width: usize,
    out: &mut [f32],
    work: impl Fn(Range<usize>, &mut State, &mut [f32]) -> Result<()> + Sync,
) -> Result<()> {
    let row_count = offsets.len() - 1;
    let work_before = |row: usize| row + offsets[row] as usize;
    let task_work = (work_before(row_count) / (4 * cpu.threads())).min(MAX_TASK_WORK);
    let mut cuts = vec![0];
    for row in (BLOCK_ROWS..row_count).step_by(BLOCK_ROWS) {
        if work_before(row) - work_before(cuts[cuts.len() - 1]) >= task_work {
            cuts.push(row);
        }
    }
    cuts.push(row_count);

    let bounds: Vec<usize> = cuts.iter().map(|row| row * width).collect();
    let failure = OnceLock::new();
    cpu.for_each_part(out, &bounds, |task, out| {
        let mut state = State::default();
        let starts = (cuts[task]..).step_by(BLOCK_ROWS);
        for (start, out) in starts.zip(out.chunks_mut(BLOCK_ROWS * width)) {
            if let Err(error) = work(start..start + out.len() / width, &mut state, out) {
                failure.get_or_init(|| error);
                return;
            }
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}
