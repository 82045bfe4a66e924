//! Weights laid out once for the inner kernels, and the product with them.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::dot::{Columns, multiply_columns, prefers_dots};
use super::pack::pack_panel;
use super::{Fetch, Layout, Panel, RowTable, Split};
use crate::epilogue::Target;
use crate::memory::Aligned;
use crate::{Cpu, Epilogue, Level, Matrix, MatrixMut, OutOfMemory};

/// From this many floats on, weights may not fit the second-level cache.
const MIN_ALTERNATED_FLOATS: usize = 96 * 1024;

/// Sets `output` to `epilogue(left * right)`.
///
/// # Panics
/// If the shapes disagree, or `right` was packed for another vector level.
pub fn matmul(
    cpu: &Cpu,
    left: Matrix,
    right: &PackedMatrix,
    epilogue: &Epilogue,
    output: MatrixMut,
) {
    assert_eq!(left.columns, right.rows, "the operands' inner sizes differ");
    assert_eq!((output.rows, output.columns), (left.rows, right.columns), "wrong output shape");
    let target = Target::new(output, epilogue);
    // SAFETY: the shapes agree.
    unsafe { right.multiply_matrix(cpu, &left, &target) }
}

/// The right operand of [`matmul`], packed for one vector level.
#[derive(Debug)]
pub struct PackedMatrix {
    level: Level,
    rows: usize,
    columns: usize,
    /// `None` if each column is contiguous instead.
    layout: Option<Layout>,
    data: Aligned,
    /// Whether the next product with a single row takes the panels last to first.
    backwards: AtomicBool,
}

impl PackedMatrix {
    /// Packs `matrix`, with each column multiplied by its entry in `column_scale`.
    pub fn new(
        cpu: &Cpu,
        matrix: Matrix,
        column_scale: Option<&[f32]>,
    ) -> Result<Self, OutOfMemory> {
        let narrow = prefers_dots(cpu.level(), matrix.rows, matrix.rows, matrix.columns);
        Self::pack(cpu, &matrix, column_scale, 1, narrow)
    }

    /// The number of rows, which the left operand has as columns.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Packs for dot products if `narrow`, and for tiles otherwise. [`pack_panel`] explains `taps`.
    pub(crate) fn pack(
        cpu: &Cpu,
        matrix: &Matrix,
        scale: Option<&[f32]>,
        taps: usize,
        narrow: bool,
    ) -> Result<Self, OutOfMemory> {
        let (level, rows, columns) = (cpu.level(), matrix.rows, matrix.columns);
        assert!(scale.is_none_or(|scale| scale.len() == columns), "one scale for each column");
        let layout = (!narrow).then(|| Layout::new(level, rows, columns));
        let len = layout.map_or(rows.saturating_mul(columns), |layout| layout.len());
        let mut data = Aligned::for_weights(cpu, len)?;
        if let Some(layout) = layout {
            layout.pack(cpu, matrix, scale, taps, &mut data);
        } else {
            for (column, target) in data.chunks_exact_mut(rows).enumerate() {
                let scale = scale.map(|scale| &scale[column..=column]);
                pack_panel(cpu, &matrix.part(0..rows, column..column + 1), scale, taps, target, 1);
            }
        }
        Ok(Self { level, rows, columns, layout, data, backwards: AtomicBool::new(false) })
    }

    pub(crate) fn is_in_panels(&self) -> bool {
        self.layout.is_some()
    }

    /// The number of parts by which the columns can be shared among tasks.
    #[inline]
    pub(crate) fn panels(&self) -> usize {
        self.layout.map_or(1, |layout| layout.panels())
    }

    /// The columns of a panel, and its rows.
    #[inline]
    pub(crate) fn panel(&self, index: usize) -> (Range<usize>, Panel) {
        self.layout.expect("the matrix is packed in panels").panel(&self.data, index)
    }

    /// Multiplies a whole matrix, on as many threads as suit it.
    ///
    /// # Safety
    /// `left` must have `self.rows()` columns, and the target the shape of the product.
    pub(crate) unsafe fn multiply_matrix(&self, cpu: &Cpu, left: &Matrix, target: &Target) {
        if left.rows == 0 || self.columns == 0 {
            return;
        }
        let split = Split::new(cpu, left.rows, self.rows, self.columns, self.panels());
        // A recurrent layer reads its weights over and over. Starting where the last product ended
        // finds that part still in the cache.
        let backwards = left.rows == 1
            && self.data.len() >= MIN_ALTERNATED_FLOATS
            && self.backwards.fetch_not(Relaxed);
        cpu.for_each(split.tasks(), |task| {
            let task = if backwards { cpu.mirrored(task, split.tasks()) } else { task };
            let (rows, panels) = split.task(task);
            RowTable::for_blocks(cpu, left, rows, split.block_rows, |row, table| {
                // SAFETY: the shapes agree, and tasks have disjoint rows or panels.
                let multiply = |panels| unsafe {
                    self.multiply(cpu, table, panels, split.fetch, &target.at(row, 0));
                };
                if backwards {
                    panels.clone().rev().for_each(|panel| multiply(panel..panel + 1));
                } else {
                    multiply(panels.clone());
                }
            });
        });
    }

    /// Multiplies a block of rows by some panels.
    ///
    /// # Safety
    /// Each row of the table must have `self.rows()` readable elements, and those rows of the
    /// target must be the caller's to write in the panels' columns.
    pub(crate) unsafe fn multiply(
        &self,
        cpu: &Cpu,
        left: &RowTable,
        panels: Range<usize>,
        fetch: Fetch,
        target: &Target,
    ) {
        assert_eq!(self.level, cpu.level(), "the weights were packed for another vector level");
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some(layout) = &self.layout {
                return layout.multiply(cpu, left, &self.data, panels, fetch, target);
            }
            let right =
                Columns { start: self.data.as_ptr(), stride: self.rows, count: self.columns };
            multiply_columns(cpu, left, &right, target);
        }
    }
}
