//! Integer weights, packed into panels of words.

#![allow(unsafe_code)]

use std::ops::Range;

use super::Encoding;
use super::spills::Spills;
use super::words::Words;
use crate::matrix::{Panel, Upcoming, panel_width};
use crate::memory::{Aligned, SharedMut, try_vec};
use crate::window::volume;
use crate::{Cpu, Filter, Level, OutOfMemory};

const MAX_PANEL_WIDTH: usize = Level::Avx512.tile_vectors() * Level::Avx512.lanes();

#[derive(Debug)]
pub(super) struct Weights {
    pub words: Words,
    pub layout: Layout,
    data: Aligned,
    /// For each panel.
    pub spills: Vec<Spills>,
    /// For [`Words::Bytes`], minus each column's sum: it is multiplied by the left zero point.
    pub column_terms: Vec<i32>,
    /// For [`Words::Bytes`], minus each column's zero point as a signed byte: it is multiplied by
    /// the left row's sum. Empty if all are zero.
    pub row_factors: Vec<i32>,
}

/// Each group has its own panels, with a row for each tap and word of input channels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub groups: usize,
    pub group_inputs: usize,
    pub group_outputs: usize,
    /// The words that hold a group's input channels.
    pub group_words: usize,
    pub depth: usize,
    pub panel_width: usize,
    lanes: usize,
}

impl Layout {
    /// The panels of each group.
    pub fn panels(&self) -> usize {
        self.group_outputs.div_ceil(self.panel_width)
    }

    /// The output channels of a panel, which is counted over all groups, and its part of the data.
    fn locate(&self, index: usize) -> (Range<usize>, Range<usize>) {
        let (group, first) = (index / self.panels(), index % self.panels() * self.panel_width);
        let count = self.panel_width.min(self.group_outputs - first);
        let start = (group * self.group_outputs.next_multiple_of(self.lanes) + first) * self.depth;
        let channel = group * self.group_outputs + first;
        (channel..channel + count, start..start + count.next_multiple_of(self.lanes) * self.depth)
    }

    /// Fills a zeroed panel, and subtracts each column's values from its term.
    fn pack(
        &self,
        words: Words,
        filter: &Filter<u8>,
        encoding: &Encoding,
        columns: Range<usize>,
        panel: &mut [u32],
        terms: &mut [i32],
    ) {
        let (mut bytes, mut zero_points) = ([0; MAX_PANEL_WIDTH], [0; MAX_PANEL_WIDTH]);
        let (bytes, flip) = (&mut bytes[..columns.len()], encoding.flip());
        for (zero_point, column) in zero_points.iter_mut().zip(columns.clone()) {
            *zero_point = i32::from(encoding.zero_point(column));
        }
        for (row, target) in panel.chunks_exact_mut(panel.len() / self.depth).enumerate() {
            let (tap, first) = (row / self.group_words, row % self.group_words * words.values());
            for (position, input) in (first..self.group_inputs).take(words.values()).enumerate() {
                let start = tap * filter.tap_stride + input * filter.input_stride;
                let source = &filter.weights[start + columns.start * filter.output_stride..];
                if filter.output_stride == 1 {
                    bytes.copy_from_slice(&source[..columns.len()]);
                } else {
                    for (column, byte) in bytes.iter_mut().enumerate() {
                        *byte = source[column * filter.output_stride];
                    }
                }
                let shift = position * 32 / words.values();
                let results = target.iter_mut().zip(&mut *terms);
                for ((word, term), (byte, zero_point)) in
                    results.zip(bytes.iter().zip(&zero_points))
                {
                    let value = i32::from(byte ^ flip) - zero_point;
                    *term = term.wrapping_sub(value);
                    let part = match words {
                        Words::Bytes => u32::from(byte ^ flip ^ 0x80),
                        Words::Halves => u32::from(value as u16),
                    };
                    *word |= part << shift;
                }
            }
        }
    }
}

impl Weights {
    pub fn new(cpu: &Cpu, filter: &Filter<u8>, encoding: &Encoding) -> Result<Self, OutOfMemory> {
        let cpu = Words::multiplier(cpu);
        let words = Words::for_filter(cpu.level(), filter, encoding);
        let (lanes, channels) = (cpu.level().lanes(), filter.output_channels);
        let (group_inputs, group_outputs) = (filter.group_inputs(), filter.group_outputs());
        let (groups, group_words) = (filter.groups, group_inputs.div_ceil(words.values()));
        let depth = volume(&[filter.taps(), group_words]);
        let panel_width = panel_width(cpu.level(), group_outputs);
        let layout =
            Layout { groups, group_inputs, group_outputs, group_words, depth, panel_width, lanes };
        let mut data = Aligned::for_weights(
            &cpu,
            volume(&[groups, group_outputs.div_ceil(lanes), lanes, depth]),
        )?;
        let mut column_terms = try_vec::<i32>(channels)?;
        column_terms.resize(channels, 0);

        let (shared, terms) = (SharedMut::new(&mut data), SharedMut::new(&mut column_terms));
        let mut spills = try_vec(groups * layout.panels())?;
        spills.resize(groups * layout.panels(), Spills::default());
        cpu.for_each_rows(&mut spills, 1, volume(&[depth, panel_width, 16]), |panels, spills| {
            for (index, spills) in panels.zip(spills).filter(|_| depth > 0) {
                let (columns, place) = layout.locate(index);
                // SAFETY: each panel has its own columns, and its own part of the data.
                let (panel, terms) = unsafe { (shared.slice(place), terms.slice(columns.clone())) };
                let panel = bytemuck::cast_slice_mut(panel);
                layout.pack(words, filter, encoding, columns, panel, terms);
                if (cpu.level(), words) == (Level::Avx2, Words::Bytes) {
                    *spills = Spills::take_from(panel, panel.len() / depth);
                }
            }
        });

        let mut row_factors = Vec::new();
        let factors = (0..channels).map(|column| 128 - i32::from(encoding.zero_point(column)));
        if words == Words::Bytes && factors.clone().any(|factor| factor != 0) {
            row_factors = try_vec(channels)?;
            row_factors.extend(factors);
        }
        Ok(Self { words, layout, data, spills, column_terms, row_factors })
    }

    /// The output channels of a panel, which is counted over all groups, and its rows.
    pub fn panel(&self, index: usize) -> (Range<usize>, Panel) {
        let (columns, place) = self.layout.locate(index);
        let words = self.data[place].as_ptr_range();
        let stride = columns.len().next_multiple_of(self.layout.lanes);
        let upcoming = Upcoming { start: words.end, len: stride * self.layout.depth };
        (columns, Panel { start: words.start, stride, columns: stride, upcoming })
    }
}
