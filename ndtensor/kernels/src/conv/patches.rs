//! Builds the table of pointers through which a block of output pixels reads its input.

use std::ops::Range;

use crate::Cpu;
use crate::cpu::blocks;
use crate::matrix::{RowTable, Split};
use crate::memory::Scratch;
use crate::window::{Axis, Geometry, Line};

/// With fewer channels than this, a piece for each tap is too short to be efficient.
const FEW_CHANNELS: usize = 48;
/// The floats of scratch that a block of rows may take for its table and its copies.
const MAX_TABLE_FLOATS: usize = 256 * 1024;

/// Takes some output pixels, their table, a group, and which of that group's panels to compute.
type Visitor<'a> = dyn Fn(Range<usize>, &RowTable, usize, Range<usize>) + Sync + 'a;

/// Describes the patches under a filter as rows of pieces (see [`RowTable`]).
pub(crate) struct Patches<'a> {
    geometry: &'a Geometry,
    input: &'a [f32],
    channels: usize,
    groups: usize,
    /// What padding reads: one line of the window.
    padding: &'a [f32],
    /// Whether a piece is a whole line of the window and not a single tap. Where padding cuts such
    /// pieces, they point into a padded copy of that stretch of the input.
    joined: bool,
    padded: bool,
}

impl<'a> Patches<'a> {
    pub fn new(
        geometry: &'a Geometry,
        input: &'a [f32],
        groups: usize,
        padding: &'a [f32],
    ) -> Self {
        let width = &geometry.width;
        let (channels, padded) = (padding.len() / width.size, width.is_padded());
        let joined = (groups == 1 && width.dilation == 1 && width.size > 1)
            && (!padded || (channels < FEW_CHANNELS && width.stride <= width.size));
        Self { geometry, input, channels, groups, padding, joined, padded }
    }

    /// Visits every block of pixels and group, in parallel. `split` counts the `panels` of each
    /// group one after the other.
    pub fn for_each_table(&self, cpu: &Cpu, split: &Split, panels: usize, visit: &Visitor) {
        let (pieces, group_inputs) = (self.pieces(), self.channels / self.groups);
        let piece_len = self.piece_taps() * group_inputs;
        let affordable = MAX_TABLE_FLOATS / (2 * pieces + self.copied_per_row()).max(1);
        let block_rows = split.block_rows.min(affordable.max(1));
        cpu.for_each(split.tasks(), |task| {
            let (rows, parts) = split.task(task);
            let mut table = Scratch::for_pointers(block_rows * pieces);
            let mut copies = Scratch::new(block_rows * self.copied_per_row());
            for block in blocks(rows, block_rows) {
                let pointers = &mut table.as_pointers()[..block.len() * pieces];
                if pieces > 0 {
                    self.fill(block.clone(), pointers, &mut copies);
                }
                for group in parts.start / panels..parts.end.div_ceil(panels) {
                    let left = RowTable {
                        pointers,
                        rows: block.len(),
                        piece_len,
                        shift: group * group_inputs,
                    };
                    let own = parts.start.saturating_sub(group * panels)
                        ..panels.min(parts.end - group * panels);
                    visit(block.clone(), &left, group, own);
                }
            }
        });
    }

    /// Visits the table of a few pixels, for the first group.
    pub fn with_table(&self, pixels: Range<usize>, visit: impl FnOnce(&RowTable)) {
        let rows = pixels.len();
        let mut table = Scratch::for_pointers(rows * self.pieces());
        let mut copies = Scratch::new(rows * self.copied_per_row());
        let pointers = table.as_pointers();
        self.fill(pixels, pointers, &mut copies);
        let piece_len = self.piece_taps() * self.channels / self.groups;
        visit(&RowTable { pointers, rows, piece_len, shift: 0 });
    }

    /// The taps in each piece.
    fn piece_taps(&self) -> usize {
        if self.joined { self.geometry.width.size } else { 1 }
    }

    /// The pieces in each row.
    fn pieces(&self) -> usize {
        if self.channels == 0 { 0 } else { self.geometry.taps() / self.piece_taps() }
    }

    /// The most elements that [`Self::fill`] copies for each row.
    fn copied_per_row(&self) -> usize {
        if self.joined && self.padded { self.geometry.taps() * self.channels } else { 0 }
    }

    /// Writes the table of some output pixels. It may point into `copies`.
    fn fill(&self, pixels: Range<usize>, table: &mut [*const f32], mut copies: &mut [f32]) {
        let Geometry { depth, height, width, .. } = self.geometry;
        let (rows, mut first_row) = (pixels.len(), 0);
        for (line, along) in self.geometry.segments(pixels) {
            let mut entry = first_row;
            for tap_z in 0..depth.size {
                for tap_y in 0..height.size {
                    let source = self.source(line, tap_z, tap_y);
                    for tap_x in 0..if self.joined { 1 } else { width.size } {
                        let pointers = &mut table[entry..][..along.len()];
                        let start = width.position(along.start, tap_x);
                        match source {
                            None => pointers.fill(self.padding.as_ptr()),
                            Some(source) if self.joined && self.padded => {
                                self.point_at_windows(source, start, pointers, &mut copies);
                            }
                            Some(source) => self.point_at_taps(source, start, pointers),
                        }
                        entry += rows;
                    }
                }
            }
            first_row += along.len();
        }
    }

    fn source(&self, line: Line, tap_z: usize, tap_y: usize) -> Option<&'a [f32]> {
        let len = self.geometry.width.input * self.channels;
        self.geometry.input_line(line, tap_z, tap_y).map(|index| &self.input[index * len..][..len])
    }

    fn point_at_taps(&self, source: &[f32], start: usize, pointers: &mut [*const f32]) {
        let Axis { stride, input, .. } = self.geometry.width;
        let mut x = start;
        for pointer in pointers {
            let inside = source.as_ptr().wrapping_add(x.wrapping_mul(self.channels));
            *pointer = if x < input { inside } else { self.padding.as_ptr() };
            x = x.wrapping_add(stride);
        }
    }

    /// Points at overlapping windows from `start` on. Those at either end may meet padding.
    fn point_at_windows(
        &self,
        source: &[f32],
        mut start: usize,
        pointers: &mut [*const f32],
        copies: &mut &mut [f32],
    ) {
        let Axis { size, stride, input, .. } = self.geometry.width;
        let is_inside = |index: &usize| {
            let x = start.wrapping_add(index * stride);
            x < input && size <= input - x
        };
        let first = (0..pointers.len()).find(is_inside).unwrap_or(pointers.len());
        let end = (first..pointers.len()).rfind(is_inside).map_or(first, |last| last + 1);
        let (rest, after) = pointers.split_at_mut(end);
        let (before, inside) = rest.split_at_mut(first);
        for part in [before, inside, after] {
            if !part.is_empty() {
                self.point_at_stretch(source, start, part, copies);
                start = start.wrapping_add(part.len() * stride);
            }
        }
    }

    /// Like [`Self::point_at_windows`], all in one copy if any of them meets padding.
    #[inline(always)]
    fn point_at_stretch(
        &self,
        source: &[f32],
        start: usize,
        pointers: &mut [*const f32],
        copies: &mut &mut [f32],
    ) {
        let Axis { size, stride, input, .. } = self.geometry.width;
        let (span, channels) = ((pointers.len() - 1) * stride + size, self.channels);
        let stretch = if start < input && span <= input - start {
            &source[start * channels..]
        } else {
            let copy = copies.split_off_mut(..span * channels).expect("the room was counted");
            let before = if start < input { 0 } else { start.wrapping_neg().min(span) };
            let source = &source[if start < input { start * channels } else { 0 }..];
            let (margin, rest) = copy.split_at_mut(before * channels);
            let (inside, end) = rest.split_at_mut(source.len().min(rest.len()));
            margin.fill(self.padding[0]);
            inside.copy_from_slice(&source[..inside.len()]);
            end.fill(self.padding[0]);
            copy
        };
        for (index, pointer) in pointers.iter_mut().enumerate() {
            *pointer = stretch.as_ptr().wrapping_add(index * stride * channels);
        }
    }
}
