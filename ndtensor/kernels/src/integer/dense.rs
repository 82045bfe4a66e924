//! Integer products and convolutions, through the same tables and tiles as those of floats.

#![allow(unsafe_code)]

use super::Encoding;
use super::output::{Block, Sink};
use super::weights::{Layout, Weights};
use super::words::Words;
use crate::Cpu;
use crate::conv::Patches;
use crate::matrix::{RowTable, Split, multiply_words};
use crate::memory::Scratch;
use crate::simd::dispatch;
use crate::window::Geometry;

/// The sums of this many rows and one panel stay in the nearest cache.
const BLOCK_ROWS: usize = 48;

/// # Safety
/// The input and the sink must have the geometry's pixels, at least one for the sink, and the
/// weights' channels.
pub(super) unsafe fn run(
    cpu: &Cpu,
    weights: &Weights,
    geometry: &Geometry,
    input: &[u8],
    encoding: &Encoding,
    sink: &Sink,
) {
    let (words, cpu) = (&weights.words, &Words::multiplier(cpu));
    let Layout { groups, group_inputs, group_outputs, group_words, depth, panel_width, .. } =
        weights.layout;
    let are_words = *words == Words::Bytes && !encoding.signed && group_inputs.is_multiple_of(4);
    let mut copy;
    let converted: &[f32] = match bytemuck::try_cast_slice(input) {
        Ok(as_they_are) if are_words => as_they_are,
        _ => {
            copy = Scratch::new(input.len() / group_inputs.max(1) * group_words);
            cpu.for_each_rows(&mut copy, group_words, group_words, |rows, target| {
                let bytes = &input[rows.start * group_inputs..rows.end * group_inputs];
                words.convert(cpu, bytes, encoding, [rows.start, group_inputs], target);
            });
            &copy
        }
    };
    let mut padding = Scratch::new(geometry.width.size * groups * group_words);
    padding.fill(words.zeros(encoding));

    let patches = Patches::new(geometry, converted, groups, &padding);
    let (pixels, panels) = (geometry.pixels(), weights.layout.panels());
    let mut split = Split::new(cpu, pixels, depth, groups * group_outputs, groups * panels);
    split.block_rows = split.block_rows.min(BLOCK_ROWS);
    patches.for_each_table(cpu, &split, panels, &|rows, left, group, own_panels| {
        let mut sums = Scratch::new(rows.len() * panel_width);
        let (mut zero_points, mut row_sums) = ([0; BLOCK_ROWS], [0; BLOCK_ROWS]);
        let mut corrections = [None; 2];
        if *words == Words::Bytes {
            let zero_points = &mut zero_points[..rows.len().min(encoding.zero_points.len())];
            for (zero_point, row) in zero_points.iter_mut().zip(rows.clone()) {
                *zero_point = encoding.zero_point(row).into();
            }
            if !weights.row_factors.is_empty() {
                // SAFETY: the table's pieces are readable.
                unsafe { add_up_rows(cpu, left, &mut row_sums) };
                // The bytes that fill up words are no part of the sum.
                let fillers = (4 * depth - geometry.taps() * group_inputs) as i32;
                for (sum, row) in row_sums.iter_mut().zip(rows.clone()) {
                    *sum = sum.wrapping_sub(fillers.wrapping_mul(encoding.zero_point(row).into()));
                }
                corrections[1] = Some((&row_sums[..rows.len()], &weights.row_factors[..]));
            }
            corrections[0] = Some((&*zero_points, &weights.column_terms[..]));
        }
        for index in own_panels {
            let (columns, panel) = weights.panel(group * panels + index);
            sink.prefetch(rows.clone(), &columns);
            // SAFETY: the table covers the filter, `multiplier` has checked for VNNI, and tasks have
            // disjoint rows or panels.
            unsafe {
                multiply_words(cpu, left, &panel, *words == Words::Halves, &mut sums);
                weights.spills[group * panels + index].add_products(
                    cpu,
                    left,
                    &mut sums,
                    panel.stride,
                );
                let (stride, rows) = (panel.stride, rows.clone());
                sink.store(
                    cpu,
                    &Block { sums: &sums, are_floats: false, stride, rows, columns, corrections },
                );
            }
        }
    });
}

/// Adds the bytes of each row of a table to `sums`.
unsafe fn add_up_rows(cpu: &Cpu, table: &RowTable, sums: &mut [i32]) {
    dispatch!(cpu, V => for pointers in table.pointers.chunks_exact(table.rows) {
        for (sum, pointer) in sums.iter_mut().zip(pointers) {
            // SAFETY: passed on to the caller.
            let piece = unsafe { std::slice::from_raw_parts(pointer.add(table.shift), table.piece_len) };
            for word in piece {
                let pairs = (word.to_bits() & 0x00ff_00ff) + (word.to_bits() >> 8 & 0x00ff_00ff);
                *sum = sum.wrapping_add(((pairs & 0xffff) + (pairs >> 16)) as i32);
            }
        }
    });
}
