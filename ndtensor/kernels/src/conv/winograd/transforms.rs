//! Takes blocks of inputs and weights to Winograd's points, and blocks of results back.

#![allow(unsafe_code)]

use std::ops::Range;

use super::points::{
    MAX_POINTS, Points, outputs, points, transform_input, transform_output, transform_weights,
};
use super::{MAX_BLOCK_TILES, Planes, Winograd, guard, outputs_from};
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::{Panel, Sums};
use crate::simd::{Vector, dispatch, prefetch_far};
use crate::window::Geometry;

/// Calls a method that is generic over the vector type and the window's height and width.
macro_rules! for_window {
    ($plan:ident.$method:ident($($argument:expr),*)) => {
        dispatch!($plan.cpu, V => match $plan.window {
            [3, _] => $plan.$method::<V, 3, 3>($($argument),*),
            [_, 3] => $plan.$method::<V, 1, 3>($($argument),*),
            [_, 4] => $plan.$method::<V, 1, 4>($($argument),*),
            _ => $plan.$method::<V, 1, 5>($($argument),*),
        })
    };
}

impl Winograd<'_> {
    /// Fills a row of each plane for each tile, and says of each tile whether the algorithm suits it.
    /// Each pass of channels has its own planes.
    ///
    /// # Safety
    /// Those rows must be the caller's to write.
    pub(super) unsafe fn transform_inputs(
        &self,
        tiles: Range<usize>,
        planes: Planes,
    ) -> [bool; MAX_BLOCK_TILES] {
        // SAFETY: passed on to the caller.
        unsafe { for_window!(self.inputs(tiles, planes)) }
    }

    /// Fills a row of each plane for each channel.
    ///
    /// # Safety
    /// Those rows must be the caller's to write.
    pub(super) unsafe fn transform_weights(
        &self,
        panel: &Panel,
        channels: Range<usize>,
        planes: Planes,
    ) {
        // SAFETY: passed on to the caller.
        unsafe { for_window!(self.weights(panel, channels, planes)) }
    }

    /// Writes some columns of the suitable tiles' outputs, through the epilogue.
    ///
    /// # Safety
    /// Those outputs must be the caller's to write.
    pub(super) unsafe fn transform_outputs(
        &self,
        tiles: Range<usize>,
        is_even: &[bool],
        planes: Planes,
        columns: Range<usize>,
        target: &Target,
    ) {
        // SAFETY: passed on to the caller.
        unsafe { for_window!(self.outputs(tiles, is_even, planes, columns, target)) }
    }

    /// A tile's image, and its first output's place in that image.
    #[inline(always)]
    pub(super) fn locate(&self, tile: usize, [down, across]: [usize; 2]) -> [usize; 3] {
        let (line, column) = (tile / self.grid[1], tile % self.grid[1]);
        // With dilation, a tile takes every so many pixels, and its neighbours those between.
        let first = |index: usize, step: usize, gap: usize| match gap {
            1 => index * step,
            _ => index / gap * gap * step + index % gap,
        };
        let Geometry { height, width, .. } = self.geometry;
        [
            line / self.grid[0],
            first(line % self.grid[0], down, height.dilation),
            first(column, across, width.dilation),
        ]
    }

    #[inline(always)]
    unsafe fn inputs<V: Vector, const H: usize, const W: usize>(
        &self,
        tiles: Range<usize>,
        planes: Planes,
    ) -> [bool; MAX_BLOCK_TILES] {
        let mut is_even = [true; MAX_BLOCK_TILES];
        let Geometry { height, width, .. } = *self.geometry;
        let ([down, across], step) = (const { points(H) }, const { outputs([H, W]) });
        let (channels, plane_len) = (self.channels / self.segments, planes.plane_len);
        let (line_gap, gap) = (height.dilation, width.dilation);
        let (reach, by_pixel) = (((self.segments - 1) * W + across - 1) * gap, gap * channels);
        for (row, tile) in tiles.enumerate() {
            let [image, top, left] = self.locate(tile, step);
            let (top, left) = (height.position(top, 0), width.position(left, 0));
            let first_line = (image * height.input).wrapping_add(top);
            let corner = first_line.wrapping_mul(width.input).wrapping_add(left);
            let mut source = self.input.as_ptr().wrapping_add(corner.wrapping_mul(channels));
            let inside = left < width.input && reach < width.input - left;
            if !inside && self.segments > 1 {
                is_even[row] = false;
                for (pass, channels) in blocks(0..self.channels, self.pass_len).enumerate() {
                    for point in 0..down * across {
                        // SAFETY: there is a plane for each point. Stale values could be slow ones.
                        unsafe {
                            planes
                                .at(pass * down * across + point, row)
                                .write_bytes(0, channels.len())
                        };
                    }
                }
                continue;
            }
            let (mut pass, mut channel, mut probe) = (0, 0, V::zero());
            let mut largest = V::zero();
            let mut segment_end = channels;
            for part in blocks(0..self.channels, V::LANES) {
                if H == 1 && part.start == segment_end {
                    // The part's channel goes on counting, which makes up for one pixel.
                    source = source.wrapping_add(W * by_pixel - channels);
                    segment_end += channels;
                }
                let mut lines = [[V::zero(); MAX_POINTS]; MAX_POINTS];
                for i in 0..down {
                    let first =
                        source.wrapping_add(i * line_gap * width.input * channels + part.start);
                    // What no earlier tile has read of the next one.
                    for j in 0..if i + 1 >= H { step[1] } else { 0 } {
                        prefetch_far(first.wrapping_add((across + j) * by_pixel));
                    }
                    let mut line = [V::zero(); MAX_POINTS];
                    if top.wrapping_add(i * line_gap) < height.input {
                        for j in 0..across {
                            let pixel = first.wrapping_add(j * by_pixel);
                            if inside || left.wrapping_add(j * gap) < width.input {
                                // SAFETY: the pixel lies in the input, and has these channels.
                                line[j] = unsafe { V::load_first(pixel, part.len()) };
                            }
                        }
                    }
                    let mut in_line = line[0].abs();
                    for j in 1..across {
                        in_line = in_line.at_least(line[j].abs());
                    }
                    largest = largest.at_least(in_line);
                    lines[i] = transform_input(across, line);
                }
                let target = planes.at(pass * down * across, row).wrapping_add(channel);
                for j in 0..across {
                    let values = transform_input(down, column(&lines, j));
                    for i in 0..down {
                        // SAFETY: there is a plane for each point, and its rows are whole vectors.
                        unsafe { values[i].store(target.add((i * across + j) * plane_len)) };
                    }
                    // Each input adds to one of the four corner points, so a NaN shows there.
                    if j == 0 || j + 1 == across {
                        probe = probe + (values[0] + values[down - 1]);
                    }
                }
                channel += V::LANES;
                if channel == self.pass_len {
                    (pass, channel) = (pass + 1, 0);
                }
            }
            let weakest = self.weakest_anchor::<V, H, W>(image, [top, left]);
            is_even[row] = probe.sum().is_finite() && guard::is_even(widest_lane(largest), weakest);
        }
        is_even
    }

    /// The least, over a tile's anchor pixels, of the largest magnitude among a pixel's channels.
    #[inline(always)]
    fn weakest_anchor<V: Vector, const H: usize, const W: usize>(
        &self,
        image: usize,
        [top, left]: [usize; 2],
    ) -> f32 {
        let Geometry { height, width, .. } = self.geometry;
        let [down, across] = const { points(H) };
        let (mut weakest, channels) = (f32::INFINITY, self.channels / self.segments);
        for &i in &guard::anchors(down, H)[..H.min(2)] {
            let line = image * height.input + guard::nearest_input(height, top, i);
            for j in guard::anchors(across, W) {
                let x = guard::nearest_input(width, left, j);
                let pixel = &self.input[(line * width.input + x) * channels..][..channels];
                let mut largest = V::zero();
                for part in pixel.chunks(V::LANES) {
                    largest = largest.at_least(V::read(part).abs());
                }
                weakest = weakest.min(widest_lane(largest));
            }
        }
        weakest
    }

    #[inline(always)]
    unsafe fn weights<V: Vector, const H: usize, const W: usize>(
        &self,
        panel: &Panel,
        channels: Range<usize>,
        planes: Planes,
    ) {
        let [down, across] = const { points(H) };
        let (inputs, size) = (self.channels / self.segments, self.geometry.width.size);
        let (tap_len, plane_len) = (inputs * panel.stride, planes.plane_len);
        let Panel { start, stride, .. } = *panel;
        for (row, channel) in channels.enumerate() {
            let target = planes.at(0, row);
            let (first, channel) =
                if W == 4 { (channel / inputs * W, channel % inputs) } else { (0, channel) };
            for at in (0..stride).step_by(V::LANES) {
                // SAFETY: the panel has a row for each tap and channel, and is no wider than the planes.
                unsafe {
                    let mut columns = [[V::zero(); MAX_POINTS]; W];
                    for x in 0..W {
                        let mut taps = [V::zero(); H];
                        // The last segment is filled up with zeros.
                        for y in 0..if W == 4 && first + x >= size { 0 } else { H } {
                            taps[y] = V::load(
                                start.add((y * W + first + x) * tap_len + channel * stride + at),
                            );
                        }
                        columns[x] = transform_weights(down, taps);
                    }
                    for i in 0..down {
                        let values = transform_weights(across, column(&columns, i));
                        for j in 0..across {
                            values[j].store(target.add((i * across + j) * plane_len + at));
                        }
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn outputs<V: Vector, const H: usize, const W: usize>(
        &self,
        tiles: Range<usize>,
        is_even: &[bool],
        planes: Planes,
        columns: Range<usize>,
        target: &Target,
    ) {
        let ([down, across], step) = (const { points(H) }, const { outputs([H, W]) });
        let Geometry { height: rows, width: pixels, .. } = self.geometry;
        let (height, width, gap) = (rows.output, pixels.output, pixels.dilation);
        let by_line = rows.dilation * width;
        let plane_len = planes.plane_len;
        let mut halfway = [[V::zero(); MAX_POINTS]; MAX_POINTS];
        for (row, tile) in tiles.enumerate() {
            if !is_even[row] {
                continue;
            }
            let [image, top, left] = self.locate(tile, step);
            let (lines, pixels) =
                (outputs_from(rows, top, step[0]), outputs_from(pixels, left, step[1]));
            let corner = target.at((image * height + top) * width + left, columns.start);
            let line_at = |y: usize| corner.at(y * by_line, 0).every_nth_row(gap);
            let source = planes.at(0, row);
            // SAFETY: there is a plane for each point, and only outputs that exist are written.
            unsafe {
                for part in blocks(0..columns.len(), V::LANES) {
                    for j in 0..across {
                        let mut sums = [V::zero(); MAX_POINTS];
                        for i in 0..down {
                            sums[i] =
                                V::load(source.add((i * across + j) * plane_len + part.start));
                        }
                        let values = transform_output(down, step[0], sums);
                        for y in 0..step[0] {
                            halfway[y][j] = values[y];
                        }
                    }
                    for y in 0..lines {
                        line_at(y).at(step[1], part.start).prefetch(step[1], V::LANES);
                        let line = transform_output(across, step[1], halfway[y]);
                        Sums::finish_pixels(
                            line,
                            &line_at(y).at(0, part.start),
                            pixels.min(step[1]),
                            part.len(),
                        );
                    }
                }
                if target.activation.needs_pass() {
                    for y in 0..lines {
                        line_at(y).activate(self.cpu, pixels, columns.len());
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn widest_lane<V: Vector>(magnitudes: V) -> f32 {
    magnitudes.fold(
        #[inline(always)]
        |a, b| a.at_least(b),
    )
}

#[inline(always)]
fn column<V: Vector, const N: usize>(rows: &[Points<V>; N], j: usize) -> [V; N] {
    let mut column = [V::zero(); N];
    for i in 0..N {
        column[i] = rows[i][j];
    }
    column
}
