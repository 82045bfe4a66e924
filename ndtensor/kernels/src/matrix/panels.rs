//! A right operand cut into panels of columns, each of which a tile reads from start to end.

#![allow(unsafe_code)]

use std::ops::Range;

use super::RowTable;
use super::pack::pack_panel;
use super::tile::{Panel, Upcoming, multiply_panel};
use crate::epilogue::Target;
use crate::memory::SharedMut;
use crate::{Cpu, Level, Matrix};

/// The floats of a panel that are taken through a block of rows at a time.
const PASS_FLOATS: usize = 32 * 1024;

/// What is fetched from memory while a block of rows is multiplied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fetch {
    Nothing,
    /// The next pass's part of the right operand.
    Weights,
    /// The next block of rows.
    Rows,
}

/// Where the panels of a matrix lie in its packed data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    rows: usize,
    columns: usize,
    /// The columns in each panel but the last.
    width: usize,
    lanes: usize,
}

impl Layout {
    #[inline]
    pub fn new(level: Level, rows: usize, columns: usize) -> Self {
        Self { rows, columns, width: panel_width(level, columns), lanes: level.lanes() }
    }

    /// The floats that the panels take; `usize::MAX` if that overflows.
    pub fn len(&self) -> usize {
        let padded = self.columns.checked_next_multiple_of(self.lanes);
        self.rows.saturating_mul(padded.unwrap_or(usize::MAX))
    }

    /// The columns in each panel but the last.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn panels(&self) -> usize {
        self.columns.div_ceil(self.width)
    }

    /// Fills `data` from a matrix of this shape. [`pack_panel`] explains `scale` and `taps`.
    pub fn pack(
        &self,
        cpu: &Cpu,
        matrix: &Matrix,
        scale: Option<&[f32]>,
        taps: usize,
        data: &mut [f32],
    ) {
        let (rows, data) = (self.rows, SharedMut::new(data));
        let panels = if rows == 0 { 0 } else { self.panels() };
        cpu.for_each_range(panels, rows.saturating_mul(4 * self.width), |panels| {
            for (columns, stride) in panels.map(|index| self.locate(index)) {
                // SAFETY: each panel has its own part of the data.
                let target =
                    unsafe { data.slice(columns.start * rows..(columns.start + stride) * rows) };
                let scale = scale.map(|scale| &scale[columns.clone()]);
                pack_panel(cpu, &matrix.part(0..rows, columns), scale, taps, target, stride);
            }
        });
    }

    /// The columns of a panel, and the distance between its rows.
    #[inline]
    fn locate(&self, index: usize) -> (Range<usize>, usize) {
        let columns = index * self.width..self.columns.min((index + 1) * self.width);
        let stride = (columns.len() + self.lanes - 1) & !(self.lanes - 1);
        (columns, stride)
    }

    /// The columns of a panel, and its rows.
    #[inline]
    pub fn panel(&self, data: &[f32], index: usize) -> (Range<usize>, Panel) {
        let (columns, stride) = self.locate(index);
        let start = data[columns.start * self.rows..].as_ptr();
        let panel = Panel { start, stride, columns: columns.len(), upcoming: Upcoming::NONE };
        (columns, panel)
    }

    /// Multiplies a block of rows by some panels.
    ///
    /// # Safety
    /// `data` must have this layout, for this level. Each row of the table must have an element for
    /// each row of the panels, and those rows of the target must be the caller's to write in the
    /// panels' columns.
    pub unsafe fn multiply(
        &self,
        cpu: &Cpu,
        left: &RowTable,
        data: &[f32],
        panels: Range<usize>,
        fetch: Fetch,
        target: &Target,
    ) {
        let pass_depth = match self.rows * self.width {
            ..=PASS_FLOATS => self.rows,
            floats => self.rows.div_ceil(floats.div_ceil(PASS_FLOATS)),
        };
        let mut next_rows = Upcoming::NONE;
        if fetch == Fetch::Rows {
            next_rows = left.upcoming();
            next_rows.len = next_rows.len.div_ceil(panels.len());
        }
        for index in panels {
            let (columns, mut panel) = self.panel(data, index);
            let target = target.at(0, columns.start);
            let mut done = 0;
            loop {
                let depth = done..self.rows.min(done + pass_depth);
                let len = depth.len() * panel.stride;
                let next = panel.start.wrapping_add(len);
                panel.upcoming =
                    if fetch == Fetch::Weights { Upcoming { start: next, len } } else { next_rows };
                panel.upcoming.translate();
                let pass = target.for_pass(done == 0, depth.end == self.rows);
                done = depth.end;
                // SAFETY: the panel holds these rows, and the caller vouches for the rest.
                unsafe { multiply_panel(cpu, left, depth, &panel, &pass) };
                if done == self.rows {
                    break;
                }
                panel.start = next;
            }
            next_rows.start = next_rows.start.wrapping_add(next_rows.len);
        }
    }
}

/// The width that covers `columns` with the fewest panels, and those as even as can be.
#[inline]
pub(crate) fn panel_width(level: Level, columns: usize) -> usize {
    let vectors = columns.div_ceil(level.lanes()).max(1);
    vectors.div_ceil(vectors.div_ceil(level.tile_vectors())) * level.lanes()
}
