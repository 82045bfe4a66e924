//! Products of two operands that both change from call to call.

#![allow(unsafe_code)]

use std::ops::Range;

use super::dot::{Columns, multiply_columns, prefers_dots};
use super::pack::pack_panel;
use super::panels::panel_width;
use super::table::MAX_BLOCK_ROWS;
use super::tile::{Panel, TILE_ROWS, Upcoming, multiply_panel};
use super::{RowTable, Split};
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::memory::Scratch;
use crate::{Cpu, Epilogue, Matrix, MatrixMut};

/// The rows of the right operand that are packed at a time.
const PACKED_DEPTH: usize = 256;
/// The rows of a wide right operand that are read side by side, where they lie.
const STREAMED_DEPTH: usize = 16;
/// Rows no further apart than this are as good as packed.
const NEAR_STRIDE: usize = 128;

/// Sets `output` to `epilogue(left * right)`, packing as it goes where that pays.
///
/// # Panics
/// If the shapes disagree.
pub fn matmul_unpacked(
    cpu: &Cpu,
    left: Matrix,
    right: Matrix,
    epilogue: &Epilogue,
    output: MatrixMut,
) {
    assert_eq!(left.columns, right.rows, "the operands' inner sizes differ");
    assert_eq!((output.rows, output.columns), (left.rows, right.columns), "wrong output shape");
    let target = Target::new(output, epilogue);
    // SAFETY: the shapes agree.
    unsafe { multiply_unpacked(cpu, left, right, &target) }
}

/// # Safety
/// The operands' inner sizes must agree, and the target must have the shape of their product.
pub(crate) unsafe fn multiply_unpacked(cpu: &Cpu, left: Matrix, right: Matrix, target: &Target) {
    let (rows, depth, columns) = (left.rows, right.rows, right.columns);
    if rows == 0 || columns == 0 {
        return;
    }
    let narrow = prefers_dots(cpu.level(), depth, depth, columns);
    let mut copy;
    let mut right = right;
    if narrow && right.row_stride != 1 {
        copy = Scratch::new(depth * columns);
        pack_panel(cpu, &right.transposed(), None, 1, &mut copy, depth);
        right = Matrix::new(&copy, columns, depth).transposed();
    }
    let by_dots = narrow || (right.row_stride == 1 && rows <= 4 && depth >= 32);

    let width = panel_width(cpu.level(), columns);
    let split = Split::new(cpu, rows, depth, columns, columns.div_ceil(width));
    cpu.for_each(split.tasks(), |task| {
        let (rows, panels) = split.task(task);
        let part = panels.start * width..columns.min(panels.end * width);
        let right = right.part(0..depth, part.clone());
        let block_rows = MAX_BLOCK_ROWS / TILE_ROWS * TILE_ROWS;
        RowTable::for_blocks(cpu, &left, rows, block_rows, |row, table| {
            let target = target.at(row, part.start);
            // SAFETY: the shapes agree, and tasks have disjoint rows or columns.
            unsafe {
                if by_dots {
                    let (start, stride) = (right.address(0, 0), right.column_stride);
                    let right = Columns { start, stride, count: right.columns };
                    multiply_columns(cpu, table, &right, &target);
                } else {
                    multiply_by_tiles(
                        cpu,
                        table,
                        &right,
                        width,
                        left.rows <= 2 * TILE_ROWS,
                        &target,
                    );
                }
            }
        });
    });
}

/// Computes `batch` products of one shape into consecutive row-major matrices in `output`.
/// `operands` gives the left and the right matrix of each, so it decides what is broadcast.
///
/// # Panics
/// If the shapes disagree with each other or with the output's length.
pub fn matmul_batched<'a>(
    cpu: &Cpu,
    batch: usize,
    operands: &(dyn Fn(usize) -> (Matrix<'a>, Matrix<'a>) + Sync),
    output: &mut [f32],
) {
    if output.is_empty() {
        return;
    }
    let (left, right) = operands(0);
    let (rows, columns) = (left.rows, right.columns);
    let len = rows.saturating_mul(columns);
    assert_eq!(len.checked_mul(batch), Some(output.len()), "wrong output length");
    let multiply = |cpu: &Cpu, indices: Range<usize>, outputs: &mut [f32]| {
        for (index, output) in indices.zip(outputs.chunks_exact_mut(len)) {
            let (left, right) = operands(index);
            matmul_unpacked(
                cpu,
                left,
                right,
                &Epilogue::NONE,
                MatrixMut::new(output, rows, columns),
            );
        }
    };
    if batch.is_multiple_of(cpu.threads()) || batch >= 4 * cpu.threads() {
        let cost = len.saturating_mul(left.columns / 4 + 1);
        cpu.for_each_rows(output, len, cost, |indices, part| {
            multiply(&cpu.serial(), indices, part)
        });
    } else {
        multiply(cpu, 0..batch, output);
    }
}

/// # Safety
/// Each row of the table must have `right.rows` readable elements, and those rows of the target
/// must be the caller's to write in `right.columns` columns.
unsafe fn multiply_by_tiles(
    cpu: &Cpu,
    left: &RowTable,
    right: &Matrix,
    width: usize,
    few_rows: bool,
    target: &Target,
) {
    let lanes = cpu.level().lanes();
    let near = right.row_stride <= NEAR_STRIDE;
    let in_place = right.column_stride == 1 && (near || few_rows);
    let pass_depth = if in_place && !near { STREAMED_DEPTH } else { PACKED_DEPTH };
    let needs_copy = !in_place || !right.columns.is_multiple_of(lanes);
    let mut copy = Scratch::new(if needs_copy { pass_depth * width } else { 0 });
    // An empty sum still takes one pass, for the epilogue.
    for depth in blocks(0..right.rows.max(1), pass_depth) {
        let depth = depth.start..depth.end.min(right.rows);
        let pass = target.for_pass(depth.start == 0, depth.end == right.rows);
        for columns in blocks(0..right.columns, width) {
            let part = right.part(depth.clone(), columns.clone());
            let (start, stride) = if in_place && columns.len().is_multiple_of(lanes) {
                (part.address(0, 0), part.row_stride)
            } else {
                pack_panel(cpu, &part, None, 1, &mut copy, width);
                (copy.as_ptr(), width)
            };
            let panel = Panel { start, stride, columns: columns.len(), upcoming: Upcoming::NONE };
            // SAFETY: the panel's rows are whole vectors, and the caller vouches for the rest.
            unsafe { multiply_panel(cpu, left, depth.clone(), &panel, &pass.at(0, columns.start)) };
        }
    }
}
