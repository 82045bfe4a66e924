//! Takes blocks of inputs and weights to Winograd's points, and blocks of results back.

use std::ops::Range;

use super::points::{
    POINTS, outputs, points, transform_input, transform_output, transform_weights,
};
use super::{Planes, Winograd};
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::matrix::{Panel, Sums};
use crate::simd::{Vector, dispatch};
use crate::window::Geometry;

/// Calls a method that is generic over the vector type and the window's height and width.
macro_rules! for_window {
    ($plan:ident.$method:ident($($argument:expr),*)) => {
        dispatch!($plan.cpu, V => match ($plan.geometry.height.size, $plan.geometry.width.size) {
            (3, _) => $plan.$method::<V, 3, 3>($($argument),*),
            (_, 3) => $plan.$method::<V, 1, 3>($($argument),*),
            _ => $plan.$method::<V, 1, 5>($($argument),*),
        })
    };
}

impl Winograd<'_> {
    /// Fills a row of each plane for each tile.
    pub(super) fn transform_inputs(&self, tiles: Range<usize>, planes: &mut Planes) {
        for_window!(self.inputs(tiles, planes));
    }

    /// Fills a row of each plane for each channel, with one line of the points.
    pub(super) fn transform_weights(
        &self,
        panel: &Panel,
        channels: Range<usize>,
        line: usize,
        planes: &mut Planes,
    ) {
        for_window!(self.weights(panel, channels, line, planes));
    }

    /// Writes some columns of the tiles' outputs, through the epilogue.
    ///
    /// # Safety
    /// Those outputs must be the caller's to write.
    pub(super) unsafe fn transform_outputs(
        &self,
        tiles: Range<usize>,
        planes: &mut Planes,
        columns: Range<usize>,
        target: &Target,
    ) {
        // SAFETY: passed on to the caller.
        unsafe { for_window!(self.outputs(tiles, planes, columns, target)) }
    }

    /// A tile's image, and its first output's place in that image.
    #[inline(always)]
    fn locate<const H: usize, const W: usize>(&self, tile: usize) -> [usize; 3] {
        let (line, across) = (tile / self.grid[1], tile % self.grid[1]);
        [line / self.grid[0], line % self.grid[0] * outputs(H), across * outputs(W)]
    }

    #[inline(always)]
    fn inputs<V: Vector, const H: usize, const W: usize>(
        &self,
        tiles: Range<usize>,
        planes: &mut Planes,
    ) {
        let Geometry { height, width, .. } = *self.geometry;
        let (channels, plane_len) = (self.channels, planes.plane_len);
        for (row, tile) in tiles.enumerate() {
            let [image, top, left] = self.locate::<H, W>(tile);
            let (top, left) = (height.position(top, 0), width.position(left, 0));
            let target = planes.at(0, row);
            for part in blocks(0..channels, V::LANES) {
                let mut lines = [[V::zero(); POINTS]; POINTS];
                for i in 0..points(H) {
                    let y = top.wrapping_add(i);
                    if y >= height.input {
                        continue;
                    }
                    for j in 0..POINTS {
                        let x = left.wrapping_add(j);
                        if x < width.input {
                            let at = ((image * height.input + y) * width.input + x) * channels
                                + part.start;
                            // SAFETY: the pixel lies in the input, and has these channels.
                            lines[i][j] =
                                unsafe { V::load_first(self.input.as_ptr().add(at), part.len()) };
                        }
                    }
                    lines[i] = transform_input::<V, W>(lines[i]);
                }
                for j in 0..POINTS {
                    let values = transform_input::<V, H>(column(&lines, j));
                    for i in 0..points(H) {
                        // SAFETY: there is a plane for each point, and its rows are whole vectors.
                        unsafe {
                            values[i].store(target.add((i * POINTS + j) * plane_len + part.start))
                        };
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn weights<V: Vector, const H: usize, const W: usize>(
        &self,
        panel: &Panel,
        channels: Range<usize>,
        line: usize,
        planes: &mut Planes,
    ) {
        // With a constant line, the arithmetic of the other lines falls away.
        match if H == 1 { 0 } else { line } {
            0 => self.weight_line::<V, H, W, 0>(panel, channels, planes),
            1 => self.weight_line::<V, H, W, 1>(panel, channels, planes),
            2 => self.weight_line::<V, H, W, 2>(panel, channels, planes),
            3 => self.weight_line::<V, H, W, 3>(panel, channels, planes),
            4 => self.weight_line::<V, H, W, 4>(panel, channels, planes),
            _ => self.weight_line::<V, H, W, 5>(panel, channels, planes),
        }
    }

    #[inline(always)]
    fn weight_line<V: Vector, const H: usize, const W: usize, const LINE: usize>(
        &self,
        panel: &Panel,
        channels: Range<usize>,
        planes: &mut Planes,
    ) {
        let (tap_len, plane_len) = (self.channels * panel.stride, planes.plane_len);
        let (first, row_len, Panel { start, stride, .. }) =
            (planes.at(0, 0), planes.row_len, *panel);
        for (row, channel) in channels.enumerate() {
            for at in (0..stride).step_by(V::LANES) {
                // SAFETY: the panel has a row for each tap and channel, and is no wider than the planes.
                unsafe {
                    let source = start.add(channel * stride + at);
                    let mut line = [V::zero(); W];
                    for x in 0..W {
                        let mut taps = [V::zero(); H];
                        for y in 0..H {
                            taps[y] = V::load(source.add((y * W + x) * tap_len));
                        }
                        line[x] = transform_weights(taps)[LINE];
                    }
                    let values = transform_weights(line);
                    for j in 0..POINTS {
                        values[j].store(first.add(j * plane_len + row * row_len + at));
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn outputs<V: Vector, const H: usize, const W: usize>(
        &self,
        tiles: Range<usize>,
        planes: &mut Planes,
        columns: Range<usize>,
        target: &Target,
    ) {
        let (height, width) = (self.geometry.height.output, self.geometry.width.output);
        let plane_len = planes.plane_len;
        for (row, tile) in tiles.enumerate() {
            let [image, top, left] = self.locate::<H, W>(tile);
            let (lines, pixels) = (outputs(H).min(height - top), outputs(W).min(width - left));
            let corner = target.at((image * height + top) * width + left, columns.start);
            let source = planes.at(0, row);
            // SAFETY: there is a plane for each point, and only outputs that exist are written.
            unsafe {
                for part in blocks(0..columns.len(), V::LANES) {
                    let mut across = [[V::zero(); POINTS]; POINTS];
                    for j in 0..POINTS {
                        for i in 0..points(H) {
                            across[j][i] =
                                V::load(source.add((i * POINTS + j) * plane_len + part.start));
                        }
                        across[j] = transform_output::<V, H>(across[j]);
                    }
                    for y in 0..lines {
                        let line = transform_output::<V, W>(column(&across, y));
                        let target = corner.at(y * width, part.start);
                        if pixels == outputs(W) && W == 3 {
                            Sums::finish_all(
                                [[line[0]], [line[1]], [line[2]], [line[3]]],
                                &target,
                                part.len(),
                            );
                        } else {
                            Sums::finish_pixels(&line[..pixels], &target, part.len());
                        }
                    }
                }
                for y in 0..if target.activation.needs_pass() { lines } else { 0 } {
                    corner.at(y * width, 0).activate(self.cpu, pixels, columns.len());
                }
            }
        }
    }
}

#[inline(always)]
fn column<V: Vector>(square: &[[V; POINTS]; POINTS], j: usize) -> [V; POINTS] {
    [square[0][j], square[1][j], square[2][j], square[3][j], square[4][j], square[5][j]]
}
