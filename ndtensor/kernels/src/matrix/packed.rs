//! Weights laid out once for the inner kernels, and the product with them.

use std::ops::Range;

use super::dot::{Columns, multiply_columns, prefers_dots};
use super::pack::pack_panel;
use super::tile::{Panel, multiply_panel};
use super::{RowTable, Split};
use crate::epilogue::Target;
use crate::memory::{Aligned, SharedMut};
use crate::{Cpu, Epilogue, Level, Matrix, MatrixMut, OutOfMemory};

/// The floats of a panel that are taken through a block of rows at a time.
const PASS_FLOATS: usize = 32 * 1024;
/// Smaller weights are not worth fetching ahead.
const MIN_FETCHED_FLOATS: usize = 8 * 1024;

/// Sets `output` to `epilogue(left * right)`.
///
/// # Panics
/// If the shapes disagree, or `right` was packed for another vector level.
pub fn matmul(
    cpu: &Cpu,
    left: Matrix,
    right: &PackedMatrix,
    epilogue: &Epilogue,
    mut output: MatrixMut,
) {
    assert_eq!(left.columns, right.rows, "the operands' inner sizes differ");
    assert_eq!((output.rows, output.columns), (left.rows, right.columns), "wrong output shape");
    let target = Target::new(&mut output, epilogue);
    // SAFETY: the shapes agree.
    unsafe { right.multiply_matrix(cpu, &left, &target) }
}

/// The right operand of [`matmul`], packed for one vector level.
#[derive(Debug)]
pub struct PackedMatrix {
    level: Level,
    rows: usize,
    columns: usize,
    /// The columns in each panel but the last; `None` if each column is contiguous instead.
    panel_width: Option<usize>,
    data: Aligned,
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
        let padded =
            if narrow { Some(columns) } else { columns.checked_next_multiple_of(level.lanes()) };
        let mut data = Aligned::zeroed(rows.saturating_mul(padded.unwrap_or(usize::MAX)))?;
        let width = if narrow { 1 } else { panel_width(level, columns) };

        let panels = if rows == 0 { 0 } else { columns.div_ceil(width) };
        let (len, shared) = (data.len(), SharedMut::new(&mut data));
        cpu.for_each_range(panels, 4 * rows.saturating_mul(width), |panels| {
            for panel in panels {
                let part = panel * width..columns.min((panel + 1) * width);
                // SAFETY: each panel has its own part of the data.
                let target =
                    unsafe { shared.slice(part.start * rows..len.min((panel + 1) * width * rows)) };
                let scale = scale.map(|scale| &scale[part.clone()]);
                let stride = target.len() / rows;
                pack_panel(cpu, &matrix.part(0..rows, part), scale, taps, target, stride);
            }
        });
        Ok(Self { level, rows, columns, panel_width: (!narrow).then_some(width), data })
    }

    pub(crate) fn is_in_panels(&self) -> bool {
        self.panel_width.is_some()
    }

    /// The number of parts by which the columns can be shared among tasks.
    #[inline]
    pub(crate) fn panels(&self) -> usize {
        self.panel_width.map_or(1, |width| self.columns.div_ceil(width))
    }

    /// The columns of a panel, and its rows.
    #[inline]
    pub(crate) fn panel(&self, index: usize) -> (Range<usize>, Panel) {
        let width = self.panel_width.expect("the matrix is packed in panels");
        let columns = index * width..self.columns.min((index + 1) * width);
        let panel = Panel {
            start: self.data[columns.start * self.rows..].as_ptr(),
            stride: (columns.len() + self.level.lanes() - 1) & !(self.level.lanes() - 1),
            columns: columns.len(),
            upcoming: std::ptr::null(),
        };
        (columns, panel)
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
        cpu.for_each(split.tasks(), |task| {
            let (rows, panels) = split.task(task);
            RowTable::for_blocks(cpu, left, rows, split.block_rows, |row, table| {
                // SAFETY: the shapes agree, and tasks have disjoint rows or panels.
                unsafe { self.multiply(cpu, table, panels.clone(), &target.at(row, 0)) }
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
        target: &Target,
    ) {
        assert_eq!(self.level, cpu.level(), "the weights were packed for another vector level");
        let Some(width) = self.panel_width else {
            let right =
                Columns { start: self.data.as_ptr(), stride: self.rows, count: self.columns };
            // SAFETY: passed on to the caller.
            return unsafe { multiply_columns(cpu, left, &right, target) };
        };
        let pass_depth = match self.rows * width {
            ..=PASS_FLOATS => self.rows,
            floats => self.rows.div_ceil(floats.div_ceil(PASS_FLOATS)),
        };
        for index in panels {
            let (columns, mut panel) = self.panel(index);
            let target = target.at(0, columns.start);
            let mut done = 0;
            loop {
                let depth = done..self.rows.min(done + pass_depth);
                let next = panel.start.wrapping_add(depth.len() * panel.stride);
                if self.data.len() >= MIN_FETCHED_FLOATS {
                    panel.upcoming = next;
                }
                let pass = target.for_pass(done == 0, depth.end == self.rows);
                done = depth.end;
                // SAFETY: the panel holds these rows, and the caller vouches for the rest.
                unsafe { multiply_panel(cpu, left, depth, &panel, &pass) };
                if done == self.rows {
                    break;
                }
                panel.start = next;
            }
        }
    }
}

/// The width that covers `columns` with the fewest panels, and those as even as can be.
#[inline]
pub(crate) fn panel_width(level: Level, columns: usize) -> usize {
    let vectors = columns.div_ceil(level.lanes()).max(1);
    vectors.div_ceil(vectors.div_ceil(level.tile_vectors())) * level.lanes()
}
