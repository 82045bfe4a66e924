//! Builds the table of pointers through which a block of output pixels reads its input.

use std::ops::Range;

use crate::window::{Axis, Geometry, Line};

/// With fewer channels than this, a piece for each tap is too short to be efficient.
const FEW_CHANNELS: usize = 32;

/// Describes the patches under a filter as rows of pieces (see [`crate::matrix::RowTable`]).
pub(super) struct Patches<'a, T> {
    geometry: &'a Geometry,
    input: &'a [T],
    channels: usize,
    /// What padding reads: one line of the window.
    padding: &'a [T],
    /// Whether a piece is a whole line of the window and not a single tap. Where padding cuts such
    /// pieces, they point into a padded copy of that stretch of the input.
    joined: bool,
    padded: bool,
}

impl<'a, T: Copy> Patches<'a, T> {
    pub fn new(geometry: &'a Geometry, input: &'a [T], groups: usize, padding: &'a [T]) -> Self {
        let width = &geometry.width;
        let (channels, padded) = (padding.len() / width.size, width.is_padded());
        let joined = (groups == 1 && width.dilation == 1 && width.size > 1)
            && (!padded || (channels < FEW_CHANNELS && width.stride <= width.size));
        Self { geometry, input, channels, padding, joined, padded }
    }

    /// The taps in each piece.
    pub fn piece_taps(&self) -> usize {
        if self.joined { self.geometry.width.size } else { 1 }
    }

    /// The pieces in each row.
    pub fn pieces(&self) -> usize {
        self.geometry.taps() / self.piece_taps()
    }

    /// The most elements that [`Self::fill`] copies for each row.
    pub fn copied_per_row(&self) -> usize {
        if self.joined && self.padded { self.geometry.taps() * self.channels } else { 0 }
    }

    /// Writes the table of some output pixels. It may point into `copies`.
    pub fn fill(&self, pixels: Range<usize>, table: &mut [*const T], mut copies: &mut [T]) {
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
                                self.point_at_stretch(source, start, pointers, &mut copies);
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

    fn source(&self, line: Line, tap_z: usize, tap_y: usize) -> Option<&'a [T]> {
        let len = self.geometry.width.input * self.channels;
        self.geometry.input_line(line, tap_z, tap_y).map(|index| &self.input[index * len..][..len])
    }

    fn point_at_taps(&self, source: &[T], start: usize, pointers: &mut [*const T]) {
        let Axis { stride, input, .. } = self.geometry.width;
        let mut x = start;
        for pointer in pointers {
            let inside = source.as_ptr().wrapping_add(x.wrapping_mul(self.channels));
            *pointer = if x < input { inside } else { self.padding.as_ptr() };
            x = x.wrapping_add(stride);
        }
    }

    /// Points at overlapping windows from `start` on, in a copy if any of them meets padding.
    fn point_at_stretch(
        &self,
        source: &[T],
        start: usize,
        pointers: &mut [*const T],
        copies: &mut &mut [T],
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
